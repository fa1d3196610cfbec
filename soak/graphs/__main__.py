"""Plays random projects on PostgreSQL through seeded faults, and exits with 1 if a table is wrong after exit 0.

Then it keeps Sluice from recording restatements, and exits with 1 unless it catches that.
"""

import argparse
import itertools
import multiprocessing
import random
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from scripts.postgres_server import postgres_server
from soak.checks import Violation
from soak.graphs.play import Score
from soak.graphs.project import random_project
from soak.graphs.upkeep import Upkeep
from soak.graphs.world import World
from soak.postgres_site import PostgresSite
from soak.proxy import Proxy

CONTROL_SCENARIOS = 20
Sites = tuple[PostgresSite, PostgresSite]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev soak graphs", description=__doc__)
    add = parser.add_argument
    add("--faults", type=int, default=1000, help="stop once this many have fired (default: 1000)")
    add("--seed", type=int, default=0, help="the first scenario's seed; the next ones count up (default: 0)")
    add("--jobs", type=int, default=1, help="processes that share the scenarios (default: 1)")
    add("--keep-going", action="store_true", help="do not stop a job at its first violation")
    add("--replay", type=int, metavar="SEED", help="play one scenario, and show all that Sluice said")
    add("--program", type=Path, default=Path(__file__).parents[2] / "build/bin/sluice", help="the Sluice to test")
    options = parser.parse_args()
    if options.faults < 1 or options.jobs < 1:
        parser.error("--faults and --jobs must be at least 1")
    if not options.program.is_file():
        parser.error(f"{options.program} does not exist; build it with ./dev build")
    return options


@contextmanager
def sites() -> Iterator[Sites]:
    with postgres_server() as server:
        yield PostgresSite(server, table_locks=False), PostgresSite(server, table_locks=True)


def without_restatements(sql: str) -> str:
    return sql.replace('"restates":true', '"restates":false')


def play(program: Path, both: Sites, seed: int, rewrite: Callable[[str], str] | None = None) -> tuple[Score, str, str]:
    """The score, the violation if there was one, and the transcript."""
    rng, score, violation = random.Random(seed), Score(scenarios=1), ""
    with tempfile.TemporaryDirectory(prefix="sluice-graph-") as folder, ExitStack() as resources:
        world = World(program.resolve(), Path(folder), both[seed % 2], random_project(rng), rng)
        world.transcript.append(f"{world.project}")
        if rewrite:
            proxy = Proxy(world.port, rewrite, lambda: None)
            resources.enter_context(proxy.serving())
            world.port = proxy.port
        try:
            Upkeep(world, rewrite or str, score).play()
        except Violation as broken:
            score.violations = 1
            violation = f"seed {seed}: {broken}"
    return score, violation, "\n".join(world.transcript)


def play_share(options: argparse.Namespace, job: int) -> Score:
    total = Score()
    with sites() as both:
        for seed in itertools.count(options.seed + job, options.jobs):
            score, violation, transcript = play(options.program, both, seed)
            total += score
            if violation:
                print(
                    f"{transcript}\nVIOLATION at {violation}\n  replay: ./dev soak graphs --replay {seed}", flush=True
                )
            if total.fired.total() * options.jobs >= options.faults or (violation and not options.keep_going):
                break
            if total.scenarios > options.faults:
                raise RuntimeError("the faults do not fire")
    return total


def show_score(score: Score, seconds: float) -> None:
    for title, counts in (("Fault", score.fired), ("Round", score.rounds)):
        print(f"| {title} | Count |\n|---|---|")
        print("\n".join(f"| {name} | {count} |" for name, count in counts.most_common()), end="\n\n")
    print(f"{score.fired.total()} faults fired in {score.scenarios} projects and {seconds:.0f} s")
    print(f"{score.tables_compared} tables were compared with their SQL")
    print(f"{score.cures} times a run stopped for an edit or a doubt, and the command that it named was run")
    print(f"{score.violations} violations", flush=True)


def catches_removal(program: Path) -> bool:
    with sites() as both:
        for seed in range(CONTROL_SCENARIOS):
            violation = play(program, both, seed, without_restatements)[1]
            if "wrong table" in violation:
                print(f"Without the record of restatements, the campaign fails as it should, at {violation}")
                return True
    print(f"FAILED: without the record of restatements, {CONTROL_SCENARIOS} projects showed no wrong rows")
    return False


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if options.replay is not None:
        with sites() as both:
            _, violation, transcript = play(options.program, both, options.replay)
        print(transcript, f"VIOLATION at {violation}" if violation else "No violation.", sep="\n")
        return 1 if violation else 0
    start = time.monotonic()
    # Forked, so that the jobs also clean up on SIGTERM.
    with multiprocessing.get_context("fork").Pool(options.jobs) as pool:
        score = sum(pool.starmap(play_share, [(options, job) for job in range(options.jobs)], chunksize=1), Score())
    show_score(score, time.monotonic() - start)
    return 0 if score.violations == 0 and catches_removal(options.program) else 1


if __name__ == "__main__":
    sys.exit(main())
