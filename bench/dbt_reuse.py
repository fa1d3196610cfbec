"""Plain dbt projects, with the wheel installed and without."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench import shop
from bench.daily.graph import CHANGE_SOURCE, CREATE_SOURCE, Model, chains, check_rows
from bench.daily.standin import snowflake_stand_in
from bench.daily.tools import Dbt
from bench.databases import private_postgres
from bench.dbt_plugin import install_wheel
from bench.harness import Bench, Figure, Target, Timing, expect, timed
from bench.installs import installed
from bench.tools.dbt import FLAGS
from bench.tools.tool import PEER_ENVIRONMENT

ALONE, WITH_WHEEL = "dbt", "dbt with the wheel"


def run(python: Path | None, folder: Path) -> Timing:
    return timed([*([python] if python else []), installed("dbt") / "bin/dbt", "run", *FLAGS], folder, PEER_ENVIRONMENT)


def on_postgres(bench: Bench) -> None:
    """`dbt run` of 15 tables over 3 million rows on PostgreSQL, with the wheel and without"""
    pythons = {ALONE: None, WITH_WHEEL: install_wheel(bench.new_folder())}
    with private_postgres() as database:
        folder = shop.for_dbt(bench.new_folder(), database)
        database.sql(shop.create_sources())
        database.save("empty")
        # The rows of each case, as the first tool left them.
        rows: dict[str, str] = {}

        def measure(case: str, state: str, python: Path | None) -> Timing:
            database.restore(state)
            timing = run(python, folder)
            found = shop.digest_of_tables(database)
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
        database.sql(shop.CHANGE_EVERYTHING)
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
