"""A plain project: a staging view over a year of orders, and 15 tables that are all written as whole-table SQL."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from bench.databases import Database
from bench.harness import toml_keys, write_files
from bench.tools.dbt import project_files

ORDERS = 3_000_000
THREADS = 4
VIEW = "select id, ts, cast(ts as date) as day, customer, product, amount, is_returned from raw.events"
# <name> stands for another model.
TABLES = {
    "customers": "select customer, upper(region) as region from raw.customers",
    "products": "select product, upper(kind) as kind from raw.products",
    "orders": "select o.*, region, kind from <staged> o join <customers> using (customer) "
    "join <products> using (product)",
    "returns": "select id, day, customer, -amount as amount from <staged> where is_returned",
    "movements": "select id, day, customer, amount from <staged> union all select * from <returns>",
    "ranked": "select id, day, customer, rank() over (partition by day order by amount desc) as place from <staged>",
    "balances": "select id, day, sum(amount) over (partition by day, customer order by id) as total from <movements>",
    "top_orders": "select day, customer, id from <ranked> where place = 1",
    "daily": "select day, count(*) as orders, sum(amount) as revenue from <orders> group by 1",
    "daily_regions": "select day, region, sum(amount) as revenue from <orders> group by 1, 2",
    "daily_kinds": "select day, kind, sum(amount) as revenue from <orders> group by 1, 2",
    "daily_net": "select day, sum(amount) as net from <movements> group by 1",
    "monthly": "select date_trunc('month', day) as month, sum(revenue) as revenue from <daily> group by 1",
    "monthly_regions": "select date_trunc('month', day) as month, region, sum(revenue) as revenue "
    "from <daily_regions> group by 1, 2",
    "lifetime": "select customer, region, count(*) as orders, sum(amount) as spent from <orders> group by 1, 2",
}
# The same, but that its two window functions look at all of a customer's days.
ACROSS_DAYS = {
    **TABLES,
    "ranked": "select id, day, customer, rank() over (partition by customer order by ts) as place from <staged>",
    "balances": "select id, day, sum(amount) over (partition by customer order by day) as total from <movements>",
}
# The counts of rows stay as they are, which is the dearest case for the checks.
CHANGE_EVERYTHING = """
    UPDATE raw.events SET amount = amount + 1;
    UPDATE raw.customers SET region = region || '!';
    UPDATE raw.products SET kind = kind || '!';
"""


def orders(first: int, end: int, in_a_year: int) -> str:
    return f"""
        SELECT cast(n AS int) AS id,
          timestamp '2023-01-01' + n * interval '{365 * 86_400_000_000 // in_a_year} microseconds' AS ts,
          n * cast(7919 AS bigint) % 50000 AS customer, cast(n % 2000 AS int) AS product, cast(n % 97 AS int) AS amount,
          n % 11 = 0 AS is_returned
        FROM generate_series({first}, {end - 1}) numbers (n)"""


def create_sources(count: int = ORDERS) -> str:
    return f"""
        CREATE SCHEMA raw;
        CREATE TABLE raw.events AS {orders(0, count, count)};
        CREATE TABLE raw.customers AS SELECT n AS customer, 'region ' || n % 12 AS region
          FROM generate_series(0, 49999) numbers (n);
        CREATE TABLE raw.products AS SELECT n AS product, 'kind ' || n % 30 AS kind
          FROM generate_series(0, 1999) numbers (n);"""


def change_two_days(count: int = ORDERS) -> str:
    """One new day, and one old day that is corrected."""
    return f"""
        INSERT INTO raw.events {orders(count, count + count // 365, count)};
        UPDATE raw.events SET amount = amount + 1 WHERE ts >= '2023-03-05' AND ts < '2023-03-06';"""


def digest_of_tables(database: Database) -> str:
    row = "hashtext(t::text)" if database.kind == "postgres" else "hash(t)"
    each = [f"SELECT '{name}', count(*), sum({row}) FROM analytics.{name} t" for name in TABLES]
    return database.sql(" UNION ALL ".join(each) + " ORDER BY 1")


def templated(tables: Mapping[str, str]) -> dict[str, str]:
    """For dbt, and for Sluice's own projects."""
    models = {name: "{{ config(materialized='table') }}\n" + sql for name, sql in tables.items()}
    return {
        f"models/{name}.sql": re.sub(r"<(\w+)>", r"{{ ref('\1') }}", sql).replace(
            "raw.events", "{{ source('raw', 'events') }}"
        )
        for name, sql in {**models, "staged": VIEW}.items()
    }


def for_dbt(folder: Path, database: Database, tables: Mapping[str, str] = TABLES) -> Path:
    login = {"type": database.kind, **database.login(), "schema": "analytics", "threads": THREADS}
    write_files(folder, {**project_files(login), **templated(tables)})
    return folder


def for_sluice(folder: Path, database: Database) -> Path:
    keys = toml_keys({"adapter": database.kind, **database.login(), "schema": "analytics", "threads": THREADS})
    config = f'[project]\nname = "bench"\n[connections.bench]\n{keys}[sources.raw.events]\n'
    write_files(folder, {"sluice.toml": config, **templated(TABLES)})
    return folder


def for_sqlmesh(folder: Path, database: Database) -> Path:
    connection = {"type": database.kind, **database.login(), "register_comments": False, "concurrent_tasks": THREADS}
    config = {"gateways": {"bench": {"connection": connection}}, "model_defaults": {"dialect": database.kind}}
    models = {
        f"models/{name}.sql": f"MODEL (name analytics.{name}, kind {'FULL' if name in TABLES else 'VIEW'});\n"
        + re.sub(r"<(\w+)>", r"analytics.\1", sql)
        for name, sql in {**TABLES, "staged": VIEW}.items()
    }
    write_files(folder, {"config.yaml": json.dumps(config), **models})
    return folder
