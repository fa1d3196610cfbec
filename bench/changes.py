"""Finding and loading the days that changed, beside the restatement that is otherwise needed to be right."""

from datetime import timedelta
from functools import partial

from bench.contest import NEW, OLD, PEERS, Contest, report
from bench.databases import Database, DuckDb, private_postgres
from bench.harness import Bench, Figure, Timing, expect, run_results, timed, write_files
from bench.tools.sluice import Sluice
from bench.workload import BEGIN, COLUMNS, SOURCE, Workload

THREADS = 4
CHANGED_DAYS = (9, 200, 361)
BY_HAND = {
    "duckdb": f"sum(hash({COLUMNS}))",
    "postgres": "sum(hashtextextended(events::text, 0))",
}


class Tracking(Sluice):
    def files(self) -> dict[str, str]:
        files = super().files()
        return {**files, "sluice.toml": files["sluice.toml"] + 'changes = "checksum"\n'}


def three_days(bench: Bench) -> None:
    """PostgreSQL, 365 days that cost 0.1 s each, of which three have changed"""
    with private_postgres() as database:
        contest = Contest(bench, database, Workload(365, 1000, pause_seconds=0.1))
        sluice = contest.unbuilt(Tracking)
        days = ", ".join(f"'{BEGIN + timedelta(day)}'" for day in CHANGED_DAYS)
        edit = f"UPDATE {SOURCE} SET amount = amount + {{}} WHERE ts::date IN ({days})"
        database.sql(edit.format(OLD - NEW))
        sluice.create()
        database.sql(edit.format(NEW - OLD))
        database.save(sluice.name)

        def run() -> Timing:
            timing = contest.attempt(sluice, partial(sluice.command, "run", "--threads", str(THREADS)))
            loaded = sorted(batch["id"] for batch in run_results(sluice.folder)["models"][0]["batches"])
            expect(loaded, [f"{BEGIN + timedelta(day):%Y%m%d}" for day in CHANGED_DAYS], "the days loaded")
            return timing

        peers = [contest.enter(kind) for kind in PEERS if bench.peers]
        restatements = {peer.name: partial(contest.restate, peer, THREADS) for peer in peers}
        report(bench, bench.interleaved({sluice.name: run, **restatements}), peer_over=("at least", 10))


def scan_seconds(bench: Bench, database: Database, rows: int) -> tuple[float, float]:
    """Times a whole run that finds no change, and the grouped query in the database's own shell."""
    workload = Workload(365, rows // 365, days_per_query=365)
    database.sql(f"CREATE SCHEMA IF NOT EXISTS raw; DROP TABLE IF EXISTS {SOURCE}")
    database.sql(f"CREATE TABLE {SOURCE} AS {workload.events(NEW)}")
    sluice = Tracking(bench.new_folder(), database, workload)
    sluice.command("run", "--full-refresh")
    database.save("loaded")
    database.restore("loaded")
    query = f"SELECT ts::date, count(*), {BY_HAND[database.kind]} FROM {SOURCE} GROUP BY 1;"
    write_files(sluice.folder, {"by_hand.sql": query})

    def run() -> Timing:
        timing = sluice.idle()
        expect(run_results(sluice.folder)["models"][0]["batches"], [], "batches loaded")
        return timing

    def by_hand() -> Timing:
        timing = timed([*database.shell(), "-f", "by_hand.sql"], sluice.folder)
        expect(len(timing.output.splitlines()), workload.days, "groups")
        return timing

    timings = bench.interleaved({"a run": run, "by hand": by_hand})
    name = f"{database.kind}, {rows:,} rows"
    for who, timing in timings.items():
        bench.report(Figure(f"{name}: {who}", timing.seconds, "s"))
    return timings["a run"].seconds, timings["by hand"].seconds


def scans(bench: Bench, database: Database, rows: int) -> None:
    small, _ = scan_seconds(bench, database, rows // 10)
    large, by_hand = scan_seconds(bench, database, rows)
    bench.report(Figure(f"{database.kind}: over the query by hand", large / by_hand, "x", ("at most", 1.3)))
    bench.report(Figure(f"{database.kind}: growth for 10x the rows", large / small, "x", ("at most", 11)))


def fingerprints(bench: Bench) -> None:
    """A run that checksums a year and finds no change, beside the same grouped query by hand"""
    scans(bench, DuckDb(bench.folder), 36_500_000)
    with private_postgres() as database:
        scans(bench, database, 3_650_000)
