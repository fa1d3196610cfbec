"""How Sluice's time and memory grow with ten times the models, the batches and the ledger's history. On DuckDB."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from bench.contest import Contest
from bench.databases import DuckDb
from bench.harness import Bench, Figure, Project, Timing, expect, run_results
from bench.tools.sluice import Sluice
from bench.workload import SCHEMA, Workload

LEDGER = f"{SCHEMA}.sluice_ledger"
# Early enough that a million hours have passed.
BEGIN = datetime(1900, 1, 1)

# Given a size, sets up a project of that size and returns a way to time one command on it.
Case = Callable[[Bench, int], Callable[[], Timing]]


def growth(bench: Bench, what: str, case: Case, size: int, once: bool = False) -> None:
    """`what` has a place for the size."""
    measures = {what.format(n): case(bench, n) for n in (size, 10 * size)}
    timings = {name: measure() for name, measure in measures.items()} if once else bench.interleaved(measures)
    for name, timing in timings.items():
        bench.report_timing(name, timing)
    (_, small), (name, large) = timings.items()
    bench.report(Figure(f"{name}: growth in time", large.seconds / small.seconds, "x", ("at most", 12)))
    bench.report(Figure(f"{name}: growth in memory", large.peak_mb / small.peak_mb, "x", ("at most", 12)))


def chains(bench: Bench, workload: Workload) -> Sluice:
    return Contest(bench, DuckDb(bench.new_folder()), workload).unbuilt(Sluice)


def plan_models(bench: Bench, models: int) -> Callable[[], Timing]:
    return chains(bench, Workload(32, 1, models=models)).plan


def run_models(bench: Bench, models: int) -> Callable[[], Timing]:
    sluice = chains(bench, Workload(2, 1, models=models))

    def run() -> Timing:
        sluice.database.restore("source")
        timing = sluice.command("run")
        expect([model["rows"] for model in run_results(sluice.folder)["models"]], [2] * models, "rows loaded")
        return timing

    return run


class Hourly:
    """One model with a row for each hourly batch."""

    def __init__(self, bench: Bench, batches: int) -> None:
        folder = bench.new_folder()
        self.batches = batches
        self.database = DuckDb(folder)
        self.project = Project(
            folder,
            f"""
            [connections.bench]
            adapter = "duckdb"
            path = "{self.database.file.name}"
            schema = "{SCHEMA}"
            [models.m]
            materialized = "incremental"
            incremental_strategy = "microbatch"
            event_time = "hour"
            batch_size = "hour"
            begin = {BEGIN.isoformat()}
            end = {(BEGIN + timedelta(hours=batches)).isoformat()}
            """,
            {"m": "select timestamptz '{{ model.batch.event_time_start }}' as hour"},
        )
        self.database.save("start")

    def sluice(self, *words: str) -> Timing:
        self.database.restore("start")
        return self.project.sluice(*words)

    def plan(self, due: int) -> Timing:
        timing = self.sluice("plan", "--format", "json")
        expect(len(json.loads(timing.output)["models"][0]["batches"]), due, "batches planned")
        return timing

    def run(self, due: int) -> Timing:
        timing = self.sluice("run")
        expect(run_results(self.project.folder)["models"][0]["rows"], due, "rows loaded")
        rows = self.database.sql(f"SELECT count(*), count(DISTINCT hour) FROM {SCHEMA}.m")
        expect(rows, f"{self.batches}|{self.batches}", "rows and hours in the table")
        return timing


def with_history(bench: Bench, entries: int) -> Hourly:
    """The ledger of a real load of 1,000 batches, repeated as if they had been restated again and again."""
    hourly = Hourly(bench, 1000)
    hourly.run(due=1000)
    hourly.database.sql(f"""
        INSERT INTO {LEDGER} SELECT entry.* REPLACE (commit_sequence + again * 1000000 AS commit_sequence)
        FROM {LEDGER} AS entry, range(1, {entries // 1000}) AS repeats (again) WHERE entry_kind = 'publication'""")
    expect(
        int(hourly.database.sql(f"SELECT count(*) FROM {LEDGER} WHERE entry_kind = 'publication'")), entries, "entries"
    )
    hourly.database.save("start")
    return hourly


def models(bench: Bench) -> None:
    """Planning and running 10x the models"""
    growth(bench, "plan {:,} models", plan_models, 1000)
    growth(bench, "run {:,} models", run_models, 100, once=True)


def batches(bench: Bench) -> None:
    """10x the batches: planning up to a million, and running up to 100,000"""
    growth(bench, "plan {:,} batches", lambda bench, n: partial(Hourly(bench, n).plan, due=n), 100_000)
    growth(bench, "run {:,} batches", lambda bench, n: partial(Hourly(bench, n).run, due=n), 10_000, once=True)


def history(bench: Bench) -> None:
    """Planning and running over 10x the ledger entries; the run compacts them"""
    growth(bench, "plan over {:,} entries", lambda bench, n: partial(with_history(bench, n).plan, due=0), 100_000)
    growth(bench, "run over {:,} entries", lambda bench, n: partial(with_history(bench, n).run, due=0), 100_000)
