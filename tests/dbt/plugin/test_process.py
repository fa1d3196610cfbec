"""The wheel's program, and dbt as a process: its sessions, its signals and its death."""

import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest
from twins import EVENTS, FILL, THREADS, days

# A batch waits here for as long as the test holds the lock.
GATED = f"select id, ts, edition from {EVENTS} where pg_advisory_xact_lock_shared(7) is not null"
WAITING = "select count(*) from pg_stat_activity where wait_event = 'advisory' and datname = current_database()"
SESSIONS = "select count(*) - 2 from pg_stat_activity where datname = current_database()"


def test_the_program_runs_with_nothing_else_installed(tmp_path):
    def sluice(*words):
        return subprocess.run(["sluice", *words], cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    sluice("init", "demo")
    assert "daily_revenue" in sluice("run", "--project-dir", "demo")
    assert all(name in sluice("adapters") for name in ("duckdb", "postgres", "snowflake", "teradata"))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def held_restatement(postgres):
    """Yields once every thread is evaluating a batch."""
    postgres.model("m", GATED, meta=FILL)
    postgres.run(f"run {days(1, 10)}")
    postgres.edit(2)
    with closing(postgres.database.connect()) as gate:
        gate.cursor().execute("select pg_advisory_lock(7)")
        command = [
            sys.executable,
            "-c",
            "from dbt.cli.main import cli; cli()",
            *postgres.words(f"run {days(1, 10)}", "sluice"),
        ]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as dbt:
            try:
                wait_until(lambda: postgres.sql(WAITING)[0][0] >= THREADS)
                yield dbt, gate
            finally:
                dbt.kill()


def test_batches_overlap_within_dbts_threads(postgres):
    with held_restatement(postgres) as (dbt, gate):
        assert postgres.sql(WAITING) == [(THREADS,)]
        assert postgres.sql(SESSIONS)[0][0] <= THREADS + 1
        assert postgres.editions("m") == "111111111"
        gate.close()
        dbt.communicate()
        assert dbt.returncode == 0
    assert postgres.editions("m") == "222222222"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_restatement_is_finished_by_the_next_run(postgres, number):
    with held_restatement(postgres) as (dbt, _):
        dbt.send_signal(number)
        dbt.communicate()
        assert dbt.returncode != 0
        if number == signal.SIGINT:
            assert postgres.sql(WAITING) == [(0,)]
            assert list(postgres.content("sluice")) == ["m"]
    assert postgres.editions("m") == "111111111"
    postgres.run(today=9)
    assert postgres.editions("m") == "222222222"


def test_a_table_that_appears_after_dbt_has_looked_is_left_alone(duckdb):
    duckdb.model("m")
    duckdb.write(
        "dbt_project.yml",
        {"name": "test", "profile": "test", "on-run-start": ["create table sluice.m as from raw.events"]},
    )
    assert "run it again" in duckdb.dbt("run").results["m"]["message"]
    assert duckdb.editions("m") == "111111111"
