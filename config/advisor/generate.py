"""Writes usage/: SYNTHETIC Snowflake usage for a small account that does not exist. Every figure is made up.

`orders` is rebuilt whole twice a day, and other queries queue behind it. On 2 March it becomes incremental. The
queues shrink but stay, so a second cluster is still worth having.
"""

import csv
import json
import random
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

FIRST_DAY = datetime(2026, 2, 1, tzinfo=UTC)
FIX = datetime(2026, 3, 2, tzinfo=UTC)
DAYS = 38
GB = 2**30
SIZES = {"TRANSFORM_WH": "Large", "REPORTING_WH": "Medium"}

views: dict[str, list[dict[str, object]]] = defaultdict(list)
chance = random.Random(7)


def add(view: str, **row: object) -> None:
    views[view].append(
        {name.upper(): f"{v:%Y-%m-%d %H:%M:%S}.000 +0000" if isinstance(v, datetime) else v for name, v in row.items()}
    )


def query(at: datetime, warehouse: str, model: str, kind: str, sql: str, seconds: int, queued: int, rows: int) -> None:
    comment = {"app": "sluice", "node_id": f"model.shop.{model}", "invocation_id": f"{at:%m%d%H}"}
    query_id = uuid.UUID(int=chance.getrandbits(128))
    add(
        "query_history",
        query_id=query_id,
        query_hash=f"{model}_{kind}".lower(),
        query_parameterized_hash=f"{model}_{kind}".lower(),
        query_text=f"/* {json.dumps(comment)} */ {sql}",
        query_type=kind,
        session_id=1,
        user_name="LOADER",
        role_name="TRANSFORMER",
        warehouse_name=warehouse,
        warehouse_size=SIZES[warehouse],
        start_time=at,
        execution_status="SUCCESS",
        total_elapsed_time=(seconds + queued) * 1000,
        execution_time=seconds * 1000,
        queued_overload_time=queued * 1000,
        queued_provisioning_time=0,
        query_load_percent=100,
        bytes_scanned=seconds * GB // 50,
        bytes_spilled_to_local_storage=0,
        bytes_spilled_to_remote_storage=0,
        rows_inserted=rows,
    )
    add("query_attribution_history", query_id=query_id, credits_attributed_compute=round(seconds * 8 / 3600, 4))


def rebuild(at: datetime, warehouse: str, model: str, seconds: int, queued: int, rows: int) -> None:
    sql = "create table analytics.sluice_build_1 as select ..."
    query(at, warehouse, model, "CREATE_TABLE_AS_SELECT", sql, seconds + chance.randrange(10), queued, rows)


def meter(at: datetime, warehouse: str, compute: float, idle_share: float) -> None:
    add(
        "warehouse_metering_history",
        warehouse_name=warehouse,
        start_time=at,
        credits_used=round(compute * 1.02, 4),
        credits_used_compute=compute,
        credits_attributed_compute_queries=round(compute * (1 - idle_share), 4),
    )
    add(
        "warehouse_events_history",
        warehouse_name=warehouse,
        timestamp=at + timedelta(minutes=40),
        event_name="SUSPEND_WAREHOUSE",
        event_reason="WAREHOUSE_AUTOSUSPEND",
    )


def one_run(at: datetime, day: int) -> None:
    fixed = at >= FIX
    if fixed:
        query(at, "TRANSFORM_WH", "orders", "INSERT", "insert into analytics.orders select ...", 45, 20, 250_000)
    else:
        rebuild(at, "TRANSFORM_WH", "orders", 1200, 60, 400_000_000 + day * 500_000)
    rebuild(at + timedelta(minutes=1), "TRANSFORM_WH", "customers", 60, 25 if fixed else 90, 2_000_000)
    rebuild(at + timedelta(minutes=25), "REPORTING_WH", "daily_revenue", 20, 0, 900 + day)
    meter(at, "TRANSFORM_WH", 0.5 if fixed else 3.0, 0.1)
    meter(at, "REPORTING_WH", 0.7, 0.9)


def describe_account() -> None:
    for name, size in SIZES.items():
        add(
            "warehouses",
            name=name,
            size=size,
            type="STANDARD",
            auto_suspend=60 if name == "TRANSFORM_WH" else 600,
            auto_resume="true",
            scaling_policy="STANDARD",
            min_cluster_count=1,
            max_cluster_count=1,
            resource_constraint="STANDARD_GEN_1",
        )
    orders = {"table_catalog": "SHOP", "table_schema": "ANALYTICS", "table_name": "ORDERS"}
    add("tables", **orders, row_count=418_000_000, clustering_key="")
    add("table_storage_metrics", **orders, active_bytes=38 * GB)
    for position, (name, kind) in enumerate([("ORDER_ID", "NUMBER"), ("UPDATED_AT", "TIMESTAMP_NTZ")], 1):
        add("columns", **orders, column_name=name, data_type=kind, ordinal_position=position)
    add("key_probes", **orders, column_name="ORDER_ID", null_count=0, duplicate_count=0)
    add("sessions", session_id=1, client_environment=json.dumps({"APPLICATION": "sluice"}))
    add(
        "table_query_pruning_history",
        interval_start_time=FIRST_DAY,
        database_name="SHOP",
        schema_name="ANALYTICS",
        table_name="ORDERS",
        partitions_scanned=40,
        partitions_pruned=2400,
    )
    add(
        "access_history",
        query_id=views["query_history"][0]["QUERY_ID"],
        direct_objects_accessed=json.dumps([{"objectName": "SHOP.RAW.ORDERS"}]),
        base_objects_accessed=json.dumps([{"objectName": "SHOP.RAW.ORDERS"}]),
        objects_modified="[]",
    )


def main() -> None:
    for day in range(DAYS):
        for hour in (2, 14):
            one_run(FIRST_DAY + timedelta(days=day, hours=hour), day)
    describe_account()
    folder = Path(__file__).parent / "usage"
    folder.mkdir(exist_ok=True)
    for view, rows in views.items():
        with (folder / f"{view}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
