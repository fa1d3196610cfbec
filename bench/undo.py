"""What it costs to keep the rows that a restatement replaces."""

from functools import partial

from bench.contest import Contest
from bench.databases import DuckDb, private_postgres
from bench.harness import Bench, Figure, expect
from bench.tools.sluice import Sluice
from bench.workload import Workload

THREADS = 4


class Keeping(Sluice):
    name = "Sluice, with undo"

    def files(self) -> dict[str, str]:
        files = super().files()
        return {**files, "sluice.toml": files["sluice.toml"] + '\n[defaults]\nundo_for = "7 days"\n'}


def restatement(bench: Bench) -> None:
    """A restatement of 32 days of 50,000 rows on PostgreSQL and DuckDB, with undo_for and without"""
    with private_postgres() as postgres:
        for database in (postgres, DuckDb(bench.new_folder())):
            contest = Contest(bench, database, Workload(32, 50_000))
            plain, keeping = contest.enter(Sluice), contest.enter(Keeping)
            timings = bench.interleaved(
                {tool.name: partial(contest.restate, tool, THREADS) for tool in (plain, keeping)}
            )
            contest.restate(keeping, THREADS)
            expect("1,600,000 rows back" in keeping.command("undo").output, True, "the rows that were kept")
            for name, timing in timings.items():
                bench.report(Figure(f"{database.kind}: {name}", timing.seconds, "s"))
            ratio = timings[keeping.name].seconds / timings[plain.name].seconds
            bench.report(Figure(f"{database.kind}: with over without", ratio, "x", ("at most", 1.5)))
