"""`sluice advise` from nothing, against DuckDB doing no more than loading the same files. The usage is synthetic."""

import json
import shutil
import sys
from pathlib import Path

from bench.harness import ROOT, Bench, Figure, Project, Timing, expect, timed

MODELS = 500
AS_OF = "2026-03-01"

# Over 60 days, a third of the queries build 500 models on 4 warehouses, and the rest read them on 4 others. Every
# query has an access row, and two in three have an attribution row. Every 50th model is slow, queues and spills.
QUERIES = """
CREATE VIEW queries AS
SELECT *, 'SHOP.ANALYTICS.M' || model AS relation, is_build AND model % 50 = 0 AS is_slow,
       'WH_' || (model % 4 + CASE WHEN is_build THEN 0 ELSE 4 END) AS warehouse
FROM (SELECT n, md5(n::VARCHAR)::UUID::VARCHAR AS id, n % 3 = 0 AS is_build, (hash(n) % {models})::INTEGER AS model,
             (hash(n + 1) % 1000)::INTEGER AS noise, n * 60 * 24 // {rows} AS hour,
             DATE '{as_of}' - INTERVAL 60 DAYS + to_milliseconds(n * 60 * 86400000 // {rows}) AS moment
      FROM range({rows}) AS numbers (n));
CREATE MACRO objects(name) AS '[{{"columns":[{{"columnId":1,"columnName":"ID"}}],"objectDomain":"Table","objectId":7,'
  || '"objectName":"' || name || '"}}]';
CREATE VIEW tables AS
SELECT 'SHOP' AS table_catalog, 'ANALYTICS' AS table_schema, 'M' || m AS table_name FROM range({models}) AS models (m);
"""

VIEWS = {
    "query_history": """
        SELECT id AS query_id, md5(is_build || relation) AS query_hash, md5(relation) AS query_parameterized_hash,
          CASE WHEN is_build THEN 'create or replace transient table ' || relation || ' as (select id, updated_at, '
            || 'sum(amount) as amount from shop.raw.events group by 1, 2) /* {"app": "dbt", "dbt_version": "1.11.0", '
            || '"target_name": "prod", "invocation_id": "run' || hour || '", "node_id": "model.shop.m' || model
            || '"} */'
          ELSE 'select id, amount from ' || relation || ' where id = ' || n || ' order by updated_at' END AS query_text,
          CASE WHEN is_build THEN 'CREATE_TABLE_AS_SELECT' ELSE 'SELECT' END AS query_type, n // 100 AS session_id,
          'USER_' || noise % 40 AS user_name, 'ROLE_' || noise % 5 AS role_name, warehouse AS warehouse_name,
          'Medium' AS warehouse_size, stamp(moment) AS start_time, 'SUCCESS' AS execution_status,
          CASE WHEN is_slow THEN 400000 ELSE 900 END + noise AS execution_time,
          CASE WHEN warehouse = 'WH_0' THEN 800 + noise ELSE 0 END AS queued_overload_time,
          execution_time + queued_overload_time AS total_elapsed_time, 0 AS queued_provisioning_time,
          100 AS query_load_percent, noise * 1000003::BIGINT AS bytes_scanned,
          CASE WHEN is_slow THEN noise * 1000003::BIGINT ELSE 0 END AS bytes_spilled_to_local_storage,
          0 AS bytes_spilled_to_remote_storage, CASE WHEN is_build THEN 1000000 + hour ELSE 0 END AS rows_inserted
        FROM queries""",
    "query_attribution_history": """
        SELECT id AS query_id, noise / 1e6 AS credits_attributed_compute FROM queries WHERE noise % 3 > 0""",
    "access_history": """
        SELECT id AS query_id,
          objects(CASE WHEN is_build THEN 'SHOP.RAW.EVENTS' ELSE relation END) AS direct_objects_accessed,
          direct_objects_accessed AS base_objects_accessed,
          CASE WHEN is_build THEN objects(relation) ELSE '[]' END AS objects_modified
        FROM queries""",
    "warehouse_metering_history": f"""
        SELECT 'WH_' || w AS warehouse_name, stamp(DATE '{AS_OF}' - to_hours(h)) AS start_time, 4.1 AS credits_used,
          4.0 AS credits_used_compute, 3.6 AS credits_attributed_compute_queries
        FROM range(8) AS warehouses (w), range(1440) AS hours (h)""",
    "warehouses": """
        SELECT 'WH_' || w AS name, 'Medium' AS size, 60 AS auto_suspend, 1 AS min_cluster_count, 1 AS max_cluster_count
        FROM range(8) AS warehouses (w)""",
    "table_storage_metrics": "SELECT *, 5000000000 AS active_bytes FROM tables",
    "columns": """
        SELECT * FROM tables, (VALUES ('ID', 'NUMBER', 1), ('UPDATED_AT', 'TIMESTAMP_NTZ', 2))
          AS each_column (column_name, data_type, ordinal_position)""",
}

# Snowflake's console writes times as text with an offset. In Parquet they have a type.
STAMPS = {"csv": "strftime(t, '%Y-%m-%d %H:%M:%S.%g') || ' +0000'", "parquet": "t"}


def duckdb(database: Path | str, sql: str) -> Timing:
    return timed([sys.executable, "-m", "bench.duckdb_script", database, sql], ROOT)


class Account:
    def __init__(self, folder: Path, rows: int, file_format: str) -> None:
        self.project = Project(
            folder,
            'project.name = "shop"\n[connections.prod]\nadapter = "snowflake"\nschema = "analytics"\n',
            {f"m{m}": "{{ config(materialized='table') }} select 1" for m in range(MODELS)},
        )
        (folder / "usage").mkdir()
        self.files = {view: folder / "usage" / f"{view}.{file_format}" for view in VIEWS}
        duckdb(
            ":memory:",
            QUERIES.format(rows=rows, models=MODELS, as_of=AS_OF)
            + f"CREATE MACRO stamp(t) AS {STAMPS[file_format]};"
            + "".join(f"COPY ({VIEWS[view]}) TO '{file}';" for view, file in self.files.items()),
        )

    def load(self) -> Timing:
        database = self.project.folder / "loaded.duckdb"
        timing = duckdb(
            database, "".join(f"CREATE TABLE {view} AS FROM '{file}';" for view, file in self.files.items())
        )
        database.unlink()
        return timing

    def advise_again(self) -> Timing:
        timing = self.project.sluice("advise", "--usage-dir", "usage", "--as-of", AS_OF)
        signals = json.loads((self.project.folder / f".sluice/prod/history/{AS_OF}.json").read_text())["signals"]
        expect(sum(s["signal_id"] == "convert_to_incremental" for s in signals), MODELS // 50, "slow models found")
        expect([s["tier"] for s in signals if s["signal_id"] == "overload_enable_mcw"], [2], "the warehouse's tier")
        return timing

    def advise(self) -> Timing:
        shutil.rmtree(self.project.folder / ".sluice", ignore_errors=True)
        return self.advise_again()


def compare(bench: Bench, millions: int, file_format: str) -> float:
    name = f"{millions} million queries"
    account = Account(bench.folder / str(millions), millions * 1_000_000, file_format)
    # The large account takes long enough to time once.
    loaded = bench.median(account.load) if millions == 1 else account.load()
    advised = bench.median(account.advise) if millions == 1 else account.advise()
    bench.report(Figure(f"{name}: DuckDB loads the files", loaded.seconds, "s"))
    bench.report(Figure(f"{name}: advise, from an empty store", advised.seconds, "s"))
    bench.report(Figure(f"{name}: advise again, with the files unchanged", account.advise_again().seconds, "s"))
    bench.report(Figure(f"{name}: advise over load", advised.seconds / loaded.seconds, "x", ("at most", 3)))
    bench.report(Figure(f"{name}: peak memory", advised.peak_mb, "MB", ("at most", 2000)))
    shutil.rmtree(account.project.folder)
    return advised.seconds


def scale(bench: Bench, file_format: str) -> None:
    small = compare(bench, 1, file_format)
    bench.report(Figure("growth from 1 to 10 million", compare(bench, 10, file_format) / small, "x", ("at most", 11)))


def from_csv(bench: Bench) -> None:
    """Advice from CSV exports of 1 and 10 million queries (synthetic; needs 10 GB of disk)"""
    scale(bench, "csv")


def from_parquet(bench: Bench) -> None:
    """The same from Parquet (synthetic)"""
    scale(bench, "parquet")
