"""Restating daily batches on the emulated Snowflake. Every figure here is emulated."""

import json
from datetime import date, timedelta

from bench.harness import Bench, Figure, Project, Timing, expect, run_results

LATENCY_MS = 50
EVALUATE_MS = 500
ROWS_PER_DAY = 100
BEGIN = date(1998, 7, 1)
# Planning, the lease, and about nine publishes of six statements each.
FIXED_STATEMENTS = 80


class Restatement:
    def __init__(self, bench: Bench, days: int) -> None:
        self.days = days
        self.project = Project(
            bench.folder,
            f"""
            project.name = "bench"
            [connections.mock]
            adapter = "duckdb-mock"
            path = "mock.duckdb"
            schema = "analytics"
            emulate = "snowflake"
            latency_ms = {LATENCY_MS}
            evaluate_ms = {EVALUATE_MS}
            statement_log = "statements.jsonl"
            retries = 0
            [models.m]
            materialized = "incremental"
            incremental_strategy = "microbatch"
            event_time = "day"
            batch_size = "day"
            begin = {BEGIN}
            end = {BEGIN + timedelta(days)}
            """,
            {
                "m": "select cast(timestamptz '{{ model.batch.event_time_start }}' as date) as day, n "
                f"from range({ROWS_PER_DAY}) t(n)"
            },
        )
        self.log = bench.folder / "statements.jsonl"
        self.project.sluice("run", "--threads", "64", "--mode", "staged")

    def run(self, threads: int) -> Timing:
        self.log.unlink()
        timing = self.project.sluice("run", "--event-time-start", str(BEGIN), "--threads", str(threads))
        expect(run_results(self.project.folder)["models"][0]["rows"], self.days * ROWS_PER_DAY, "rows loaded")
        return timing

    def report_statements(self, bench: Bench) -> None:
        sent = sum(json.loads(line)["step"] != "connect" for line in self.log.read_text().splitlines())
        bench.report(Figure("statements beyond 2 a batch", sent - 2 * self.days, "", ("at most", FIXED_STATEMENTS)))


def threads(bench: Bench) -> None:
    """32 batches of 0.5 s at 50 ms a statement, from 1 to 8 threads (emulated)"""
    restatement = Restatement(bench, days=32)
    serial = restatement.run(threads=1)
    parallel = bench.median(lambda: restatement.run(threads=8))
    bench.report(Figure("1 thread", serial.seconds, "s"))
    bench.report(Figure("8 threads", parallel.seconds, "s"))
    bench.report(Figure("speed-up", serial.seconds / parallel.seconds, "x", ("at least", 7)))
    restatement.report_statements(bench)


def wide(bench: Bench) -> None:
    """1,000 such batches on 64 threads, with retries off so that a lock-waiter error would fail (emulated)"""
    restatement = Restatement(bench, days=1000)
    timing = bench.median(lambda: restatement.run(threads=64))
    floor = restatement.days * (EVALUATE_MS + LATENCY_MS) / 1000 / 64
    bench.report(Figure("64 threads", timing.seconds, "s"))
    bench.report(Figure("over batches x 0.55 s / threads", timing.seconds / floor, "x", ("at most", 1.25)))
    restatement.report_statements(bench)
