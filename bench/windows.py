"""The plain project after one new day and one corrected old day."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from bench import shop
from bench.databases import Database, DuckDb, private_postgres
from bench.dbt_plugin import install_wheel
from bench.dbt_reuse import ALONE, WITH_WHEEL, run
from bench.harness import SLUICE, Bench, Figure, Target, Timing, expect, timed
from bench.installs import installed
from bench.tools.sqlmesh import PLAN
from bench.tools.tool import PEER_ENVIRONMENT

Run = Callable[[], Timing]


def after_two_days(
    bench: Bench, database: Database, runs: Mapping[str, Run], title: str, target: Target = None
) -> None:
    """Each starts from the state that is saved under its name. The last is ours, and its tables are left."""
    digests: list[str] = []

    def measure(name: str) -> Timing:
        database.restore(name)
        timing = runs[name]()
        digests.append(shop.digest_of_tables(database))
        expect(digests[-1], digests[0], f"the tables after {name}")
        return timing

    timings = bench.interleaved({name: partial(measure, name) for name in runs})
    for name, timing in timings.items():
        bench.report(Figure(f"{title}: {name}", timing.seconds, "s"))
    peer, ours = timings.values()
    bench.report(Figure(f"{title}: speed-up", peer.seconds / ours.seconds, "x", target))


def prepare(database: Database, first_run: Run, names: list[str], orders: int = shop.ORDERS) -> None:
    database.restore("empty")
    first_run()
    database.sql(shop.change_two_days(orders))
    for name in names:
        database.save(name)


def share_written(database: Database) -> float:
    """The percentage of the tables' rows that a later transaction wrote than any row of the source."""
    newest = database.sql("SELECT max(xmin::text::bigint) FROM raw.events")
    rows = " UNION ALL ".join(f"SELECT xmin::text::bigint AS writer FROM analytics.{name}" for name in shop.TABLES)
    return float(database.sql(f"SELECT 100 * avg((writer > {newest})::int) FROM ({rows}) t"))


def under_dbt(bench: Bench) -> None:
    """`dbt run` of 15 plain tables on PostgreSQL after two days have changed, with the wheel and without"""
    python = install_wheel(bench.new_folder())
    with private_postgres() as database:
        database.sql(shop.create_sources())
        database.save("empty")
        for title, tables in (("two days", shop.TABLES), ("with window functions across days", shop.ACROSS_DAYS)):
            folder = shop.for_dbt(bench.new_folder(), database, tables)
            runs = {ALONE: partial(run, None, folder), WITH_WHEEL: partial(run, python, folder)}
            prepare(database, runs[WITH_WHEEL], list(runs))
            is_main = tables is shop.TABLES
            after_two_days(
                bench if is_main else replace(bench, repeats=1),
                database,
                runs,
                title,
                ("at least", 3) if is_main else None,
            )
            bench.report(
                Figure(f"{title}: rows written", share_written(database), "%", ("at most", 2) if is_main else None)
            )


def natively(bench: Bench) -> None:
    """The same as a project of Sluice's own, beside SQLMesh"""
    with private_postgres() as database:
        database.sql(shop.create_sources())
        database.save("empty")
        folder = shop.for_sqlmesh(bench.new_folder(), database)

        def sqlmesh(*flags: str) -> Timing:
            return timed(
                [installed("sqlmesh") / "bin/sqlmesh", *PLAN, "--auto-apply", *flags], folder, PEER_ENVIRONMENT
            )

        sluice = partial(timed, [SLUICE, "run"], shop.for_sluice(bench.new_folder(), database))
        prepare(database, sqlmesh, ["SQLMesh"])
        prepare(database, sluice, ["Sluice"])
        runs = {"SQLMesh": partial(sqlmesh, "--restate-model", "analytics.staged"), "Sluice": sluice}
        after_two_days(bench, database, runs, "two days")


def on_duckdb(bench: Bench) -> None:
    """The same under dbt on DuckDB, with ten times the rows"""
    python, database = install_wheel(bench.new_folder()), DuckDb(bench.new_folder())
    database.sql(shop.create_sources(10 * shop.ORDERS))
    database.save("empty")
    folder = shop.for_dbt(bench.new_folder(), database)
    runs = {ALONE: partial(run, None, folder), WITH_WHEEL: partial(run, python, folder)}
    prepare(database, runs[WITH_WHEEL], list(runs), 10 * shop.ORDERS)
    after_two_days(replace(bench, repeats=1), database, runs, "two days")
