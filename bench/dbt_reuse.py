"""Plain dbt projects, with the wheel installed and without."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench.daily.graph import CHANGE_SOURCE, CREATE_SOURCE, Model, chains, check_rows
from bench.daily.standin import snowflake_stand_in
from bench.daily.tools import Dbt
from bench.databases import Postgres, private_postgres
from bench.dbt_plugin import install_wheel
from bench.harness import Bench, Figure, Target, Timing, expect, timed, write_files
from bench.installs import installed
from bench.tools.dbt import FLAGS, project_files
from bench.tools.tool import PEER_ENVIRONMENT

ORDERS = 3_000_000
SOURCES = f"""
    CREATE SCHEMA raw;
    CREATE TABLE raw.events AS SELECT n AS id, timestamp '2024-01-01' + n * interval '10 seconds' AS ts,
      n * 7919::bigint % 50000 AS customer, n % 2000 AS product, n % 97 AS amount, n % 11 = 0 AS is_returned
    FROM generate_series(1, {ORDERS}) n;
    CREATE TABLE raw.customers AS SELECT n AS customer, 'region ' || n % 12 AS region FROM generate_series(0, 49999) n;
    CREATE TABLE raw.products AS SELECT n AS product, 'kind ' || n % 30 AS kind FROM generate_series(0, 1999) n;
"""
# The counts of rows stay as they are, which is the dearest case for the checks.
CHANGE_EVERYTHING = """
    UPDATE raw.events SET amount = amount + 1;
    UPDATE raw.customers SET region = region || '!';
    UPDATE raw.products SET kind = kind || '!';
"""
VIEW = (
    "select id, ts, cast(ts as date) as day, customer, product, amount, is_returned from {{ source('raw', 'events') }}"
)
TABLES = {
    "customers": "select customer, upper(region) as region from raw.customers",
    "products": "select product, upper(kind) as kind from raw.products",
    "orders": "select o.*, region, kind from <staged> o join <customers> using (customer) "
    "join <products> using (product)",
    "returns": "select id, day, customer, -amount as amount from <staged> where is_returned",
    "movements": "select id, day, customer, amount from <staged> union all select * from <returns>",
    "ranked": "select id, customer, rank() over (partition by customer order by ts) as place from <staged>",
    "balances": "select id, customer, sum(amount) over (partition by customer order by day) as total from <movements>",
    "first_orders": "select customer, id from <ranked> where place = 1",
    "daily": "select day, count(*) as orders, sum(amount) as revenue from <orders> group by 1",
    "daily_regions": "select day, region, sum(amount) as revenue from <orders> group by 1, 2",
    "daily_kinds": "select day, kind, sum(amount) as revenue from <orders> group by 1, 2",
    "daily_net": "select day, sum(amount) as net from <movements> group by 1",
    "monthly": "select date_trunc('month', day) as month, sum(revenue) as revenue from <daily> group by 1",
    "monthly_regions": "select date_trunc('month', day), region, sum(revenue) from <daily_regions> group by 1, 2",
    "lifetime": "select customer, region, count(*) as orders, sum(amount) as spent from <orders> group by 1, 2",
}
ALONE, WITH_WHEEL = "dbt", "dbt with the wheel"


def run(python: Path | None, folder: Path) -> Timing:
    return timed([*([python] if python else []), installed("dbt") / "bin/dbt", "run", *FLAGS], folder, PEER_ENVIRONMENT)


def shop(folder: Path, database: Postgres) -> Path:
    def text(sql: str) -> str:
        return "{{ config(materialized='table') }}\n" + sql.replace("<", "{{ ref('").replace(">", "') }}")

    login = {"type": "postgres", **database.login(), "schema": "analytics", "threads": 4}
    models = {f"models/{name}.sql": text(sql) for name, sql in TABLES.items()}
    write_files(folder, {**project_files(login), **models, "models/staged.sql": VIEW})
    return folder


def on_postgres(bench: Bench) -> None:
    """`dbt run` of 15 tables over 3 million rows on PostgreSQL, with the wheel and without"""
    pythons = {ALONE: None, WITH_WHEEL: install_wheel(bench.new_folder())}
    each_table = [f"SELECT '{name}', count(*), sum(hashtext(t::text)) FROM analytics.{name} t" for name in TABLES]
    sums = " UNION ALL ".join(each_table) + " ORDER BY 1"
    with private_postgres() as database:
        folder = shop(bench.new_folder(), database)
        database.sql(SOURCES)
        database.save("empty")
        # The rows of each case, as the first tool left them.
        rows: dict[str, str] = {}

        def measure(case: str, state: str, python: Path | None) -> Timing:
            database.restore(state)
            timing = run(python, folder)
            found = database.sql(sums)
            expect(found, rows.setdefault(case, found), f"the tables after {case}")
            return timing

        def compare(case: str, state: str) -> float:
            timings = bench.interleaved({name: partial(measure, case, state, each) for name, each in pythons.items()})
            for name, timing in timings.items():
                bench.report(Figure(f"{case}: {name}", timing.seconds, "s"))
            return timings[WITH_WHEEL].seconds / timings[ALONE].seconds

        bench.report(Figure("the first run: over dbt", compare("the first run", "empty"), "x", ("at most", 1.2)))
        database.save("built")
        bench.report(Figure("nothing changed: speed-up", 1 / compare("nothing changed", "built"), "x", ("at least", 5)))
        database.restore("built")
        database.sql(CHANGE_EVERYTHING)
        database.save("changed")
        bench.report(Figure("all changed: over dbt", compare("all changed", "changed"), "x", ("at most", 1.2)))


def second_run(bench: Bench, python: Path | None, models: Sequence[Model], change: str) -> list[str]:
    folder = bench.new_folder()
    with snowflake_stand_in(folder) as server:
        for statement in CREATE_SOURCE:
            server.sql(statement)
        Dbt(folder, "snowflake", server.connector_login, models)
        run(python, folder)
        server.sql(change)
        server.take_counts()
        run(python, folder)
        sent, _ = server.take_counts()
        check_rows(models, lambda query: int(server.sql(query)[0][0]), ALONE if python is None else WITH_WHEEL)
    return sent


def on_the_stand_in(bench: Bench) -> None:
    """Statements of a `dbt run` on the stand-in for Snowflake, with the wheel and without (emulated)"""
    python = install_wheel(bench.new_folder())
    cases: list[tuple[str, list[Model], str, Callable[[int], Target]]] = [
        ("200 unchanged tables", chains(20, ["table"] * 10), "SELECT 1", lambda alone: ("under", alone)),
        ("20 microbatch models", chains(10, ["microbatch"] * 2), CHANGE_SOURCE, lambda alone: ("at most", alone)),
        ("one microbatch model", chains(1, ["microbatch"]), CHANGE_SOURCE, lambda _: ("at most", 30)),
    ]
    for case, models, change, target in cases:
        alone, ours = (second_run(bench, each, models, change) for each in (None, python))
        bench.report(Figure(f"{case}: {ALONE}", len(alone), ""))
        bench.report(Figure(f"{case}: {WITH_WHEEL}", len(ours), "", target(len(alone))))
        if models[0].kind == "table":
            scans = [
                sql for sql in ours if any(f"from sluice.{name}" in sql.lower() for name in ("raw.", "analytics.c"))
            ]
            bench.report(Figure(f"{case}: those that read a table's rows", len(scans), "", ("at most", 0)))
