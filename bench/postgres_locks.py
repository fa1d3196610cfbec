"""Restating daily batches on a real PostgreSQL that has been given Snowflake's lock rule."""

import subprocess
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta

from bench.harness import Bench, Figure, Project, Timing, expect
from scripts.postgres_server import Server, postgres_server

DAYS = 32
THREADS = 8
EVALUATE_SECONDS = 0.5
ROWS_PER_DAY = 100
BEGIN = date(2024, 1, 1)
POLL_SECONDS = 0.01


@contextmanager
def polling(server: Server, query: str) -> Iterator[Counter[str]]:
    """Counts the answers that a reader gets while the block runs. An error is an answer too."""
    answers: Counter[str] = Counter()
    done = threading.Event()
    pipe = subprocess.PIPE
    with subprocess.Popen(server.psql(), stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True) as reader:

        def poll() -> None:
            assert reader.stdin and reader.stdout
            while reader.poll() is None and not done.wait(POLL_SECONDS):
                print(f"{query};", file=reader.stdin, flush=True)
                answers[reader.stdout.readline().strip()] += 1

        thread = threading.Thread(target=poll)
        thread.start()
        try:
            yield answers
        finally:
            done.set()
            thread.join()


def make_project(bench: Bench, server: Server) -> Project:
    return Project(
        bench.folder,
        f"""
        project.name = "bench"
        [connections.postgres]
        {server.connection_keys()}
        schema = "analytics"
        threads = {THREADS}
        retries = 0
        capabilities.delete_lock = "table"
        [models.m]
        materialized = "incremental"
        incremental_strategy = "microbatch"
        event_time = "day"
        batch_size = "day"
        begin = {BEGIN}
        end = {BEGIN + timedelta(DAYS)}
        """,
        {
            "m": f"with pause as materialized (select pg_sleep({EVALUATE_SECONDS})) "
            "select timestamptz '{{ model.batch.event_time_start }}'::date as day, n, version "
            f"from pause, public.source, generate_series(1, {ROWS_PER_DAY}) n"
        },
    )


def restate(bench: Bench) -> None:
    """32 batches of 0.5 s on 8 threads, on PostgreSQL with table locks and a polling reader"""
    with postgres_server(table_locks=True) as server:
        server.sql("CREATE TABLE source AS SELECT 1 AS version")
        project = make_project(bench, server)
        project.sluice("run")
        rows = str(DAYS * ROWS_PER_DAY)

        def run(*flags: str) -> Timing:
            server.sql("UPDATE source SET version = version + 1")
            timing = project.sluice("run", "--event-time-start", str(BEGIN), *flags)
            expect(server.sql("SELECT count(*) FROM analytics.m JOIN source USING (version)"), rows, "rows restated")
            return timing

        with polling(server, "SELECT count(*) FROM analytics.m") as answers:
            staged = bench.median(run)
        per_worker = run("--mode", "concurrent")

    expect(answers[rows] > 0, True, "the reader ran")
    floor = DAYS * EVALUATE_SECONDS / THREADS
    bench.report(Figure("each worker replaces its own batch (--mode concurrent)", per_worker.seconds, "s"))
    bench.report(Figure("as planned (staged)", staged.seconds, "s"))
    bench.report(Figure(f"over the floor of {floor} s", staged.seconds / floor, "x", ("at most", 1.3)))
    holes = answers.total() - answers[rows]
    bench.report(Figure(f"of {answers.total()} reads, those that saw a hole", holes, "", ("at most", 0)))
