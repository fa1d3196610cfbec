"""Runs random table models after random edits to their inputs, and exits with 1 if a table is not what its SQL gives.

Then it has Sluice take window functions to keep days apart that do not, and exits with 1 unless it catches that.
"""

import argparse
import multiprocessing
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from scripts.postgres_server import Server, postgres_server
from soak.checks import Violation
from soak.proxy import Proxy
from soak.splits.play import DuckDB, Play, Postgres
from soak.splits.queries import KEY_MARKS

TABLES_IN_A_PROJECT = 25
CONTROL_PROJECTS = 10


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev soak splits", description=__doc__)
    add = parser.add_argument
    add("--queries", type=int, default=5000, help=f"in projects of {TABLES_IN_A_PROJECT} (default: 5000)")
    add("--seed", type=int, default=0, help="the first project's; even ones use PostgreSQL, odd ones DuckDB")
    add("--jobs", type=int, default=1, help="processes that share the projects (default: 1)")
    add("--program", type=Path, default=Path(__file__).parents[2] / "build/bin/sluice", help="the Sluice to test")
    return parser.parse_args()


def without_keys(sql: str) -> str:
    """Sluice reads a window function with its key, and the warehouse runs it without."""
    return re.sub(".*?".join(map(re.escape, KEY_MARKS)), "", sql)


def play(program: Path, server: Server, seed: int, score: Counter[str], loosened_at: int | None = None) -> str:
    """The violation, if there was one. `loosened_at` is the port of a proxy that applies `without_keys`."""
    with tempfile.TemporaryDirectory(prefix="sluice-splits-") as name:
        postgres = Postgres(server, loosened_at or server.port)
        project = Play(
            program.resolve(), Path(name), DuckDB(Path(name) / "soak.duckdb") if seed % 2 else postgres, seed, score
        )
        project.write_models(TABLES_IN_A_PROJECT)
        try:
            with closing(postgres.session):
                project.play(
                    {name: without_keys(rows.sql) for name, rows in project.models.items()} if loosened_at else {}
                )
        except Violation as broken:
            score["violations"] += 1
            return f"seed {seed}: {broken}"
    return ""


def play_share(options: argparse.Namespace, job: int) -> Counter[str]:
    score: Counter[str] = Counter()
    with postgres_server() as server:
        for seed in range(options.seed + job, options.seed - (-options.queries // TABLES_IN_A_PROJECT), options.jobs):
            if violation := play(options.program, server, seed, score):
                print(f"VIOLATION at {violation}\n  replay: ./dev soak splits --queries 1 --seed {seed}", flush=True)
    return score


def catches_loosened_rule(program: Path) -> bool:
    with postgres_server() as server:
        proxy = Proxy(server.port, without_keys, lambda: None)
        with proxy.serving():
            for seed in range(0, 2 * CONTROL_PROJECTS, 2):
                if "'reloaded'" in play(program, server, seed, Counter(), proxy.port):
                    print(
                        f"With the rule for window functions loosened, the campaign fails as it should, at seed {seed}"
                    )
                    return True
    print(f"FAILED: with the rule for window functions loosened, {CONTROL_PROJECTS} projects showed no wrong rows")
    return False


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    start = time.monotonic()
    score = Counter(violations=0)
    # Forked, so that the jobs also clean up on SIGTERM.
    with multiprocessing.get_context("fork").Pool(options.jobs) as pool:
        for share in pool.starmap(play_share, [(options, job) for job in range(options.jobs)], chunksize=1):
            score.update(share)
    print(
        *(f"{count:7} {what}" for what, count in sorted(score.items())),
        f"in {time.monotonic() - start:.0f} s",
        sep="\n",
    )
    if not score["reloaded by day"]:
        print("FAILED: no table was reloaded by day, so too little was compared")
    return 0 if score["reloaded by day"] and not score["violations"] and catches_loosened_rule(options.program) else 1


if __name__ == "__main__":
    sys.exit(main())
