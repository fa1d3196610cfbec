"""Drives Sluice through seeded faults, and exits with 1 if it breaks a guarantee, or if the faults do not fire.

Then it removes the fence, and the transaction, and exits with 1 unless it catches each.
"""

import argparse
import itertools
import math
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from soak.campaign import SITES, Campaign, Played, Scenario, Score
from soak.postgres_site import REMOVALS
from soak.rivals import STOP_AND_UNLOCK
from soak.workloads import WORKLOADS

# Only a run that wakes after a takeover, or a commit that arrives late, meets the fence.
FENCED_KINDS = (STOP_AND_UNLOCK, "late commit")
CONTROL_SCENARIOS = 30
# Fewer do not pay for starting another PostgreSQL.
FAULTS_PER_JOB = 100


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    add = parser.add_argument
    add("--faults", type=int, default=1000, help="stop once this many have fired (default: 1000)")
    add("--seed", type=int, default=0, help="the first scenario's seed; the next ones count up (default: 0)")
    add("--site", action="append", choices=SITES, help="only on this warehouse")
    add("--workload", action="append", choices=[w.name for w in WORKLOADS], metavar="NAME", help="only %(choices)s")
    add("--jobs", type=int, help="processes that share the scenarios (default: one a core, for a long campaign)")
    add("--keep-going", action="store_true", help="do not stop a job at its first violation")
    add("--replay", type=int, metavar="SEED", help="play one scenario, and show all that Sluice said")
    add("--without", choices=REMOVALS, help="with --replay on PostgreSQL, remove this safeguard")
    add("--program", type=Path, default=Path(__file__).parent.parent / "build/bin/sluice", help="the Sluice to test")
    options = parser.parse_args()
    if options.jobs is None:
        options.jobs = min(len(os.sched_getaffinity(0)), math.ceil(options.faults / FAULTS_PER_JOB))
    if options.faults < 1 or options.jobs < 1:
        parser.error("--faults and --jobs must be at least 1")
    if options.without and (options.replay is None or not on_postgres(Scenario.of(options.replay))):
        parser.error("--without needs --replay, with the seed of a scenario on PostgreSQL")
    if not options.program.is_file():
        parser.error(f"{options.program} does not exist; build it with ./dev build")
    return options


def on_postgres(scenario: Scenario) -> bool:
    return scenario.site.startswith("postgres")


def scenarios_from(seed: int) -> Iterator[Scenario]:
    return map(Scenario.of, itertools.count(seed))


def show(played: Played) -> None:
    verdict = f"VIOLATION at {played.violation}" if played.violation else "No violation."
    print("\n".join([*played.transcript, verdict]), flush=True)


def show_score(score: Score, seconds: float) -> None:
    """The table is Markdown, as docs/fault-campaign.md has it."""
    table = [["Fault", *SITES], ["---"] * (1 + len(SITES))]
    for kind in sorted({kind for _, kind in score.fired}, key=str.lower):
        table.append([kind, *(str(score.fired[site, kind]) if kind in SITES[site] else "" for site in SITES)])
    for name, *counts in table:
        cells = (count.rjust(len(site)) for count, site in zip(counts, SITES, strict=True))
        print(f"| {name:<27} | {' | '.join(cells)} |")
    print(f"{score.fired.total()} faults fired in {score.scenarios} scenarios and {seconds:.0f} s")
    print(f"{score.on_shared_commits} struck runs that share commits, and {score.on_streams} runs that stream")
    print(f"{score.on_projects} struck projects of several models and recipes")
    print(f"{score.missed.total()} more never fired, and are not counted")
    print(f"{score.reads} snapshots were checked")
    print(f"{score.swept_by_next_run} runs succeeded but could not clean up, said so, and were swept by the next run")
    print(f"{score.violations} violations", flush=True)


def play_share(campaign: Campaign, options: argparse.Namespace, job: int) -> Score:
    """The jobs take the chosen scenarios in turn, and each fires its share of the faults."""
    chosen = (
        scenario
        for scenario in scenarios_from(options.seed)
        if (not options.site or scenario.site in options.site)
        and (not options.workload or scenario.workload.name in options.workload)
    )
    score = Score()
    for scenario in itertools.islice(chosen, job, None, options.jobs):
        played = campaign.play(scenario)
        score += played.score
        if played.violation:
            show(played)
        if score.fired.total() * options.jobs >= options.faults or (played.violation and not options.keep_going):
            break
        if score.misfires():
            break
        if score.scenarios % 50 == 0:
            print(f"job {job + 1}: {score.fired.total()} faults by seed {scenario.seed}", file=sys.stderr, flush=True)
    return score


def play_share_apart(options: argparse.Namespace, job: int) -> Score:
    with ExitStack() as resources:
        return play_share(Campaign(options.program.resolve(), resources), options, job)


def holds(campaign: Campaign, options: argparse.Namespace) -> bool:
    start = time.monotonic()
    # Forked, so that the other jobs also clean up on SIGTERM.
    with multiprocessing.get_context("fork").Pool(max(1, options.jobs - 1)) as pool:
        others = pool.starmap_async(play_share_apart, [(options, job) for job in range(1, options.jobs)], chunksize=1)
        own = play_share(campaign, options, 0)
        score = sum(others.get(), own)
    show_score(score, time.monotonic() - start)
    misfires = score.misfires()
    if score.fired.total() < options.faults and not score.violations:
        misfires.append(f"it gave up before {options.faults} faults had fired")
    for misfire in misfires:
        print(f"FAILED: {misfire}")
    return score.violations == 0 and not misfires


def catches_removal(campaign: Campaign, safeguard: str) -> bool:
    """Only wrong rows count. Recipes are left out, as their snapshots cannot even start without a transaction."""
    suitable = (
        scenario
        for scenario in scenarios_from(0)
        if on_postgres(scenario) and not scenario.workload.has_recipe and scenario.kinds[0] in FENCED_KINDS
    )
    for scenario in itertools.islice(suitable, CONTROL_SCENARIOS):
        violation = campaign.play(scenario, safeguard).violation
        if violation and "not atomic" in violation:
            print(f"Without the {safeguard}, the campaign fails as it should, at {violation}", flush=True)
            return True
    print(f"FAILED: without the {safeguard}, {CONTROL_SCENARIOS} scenarios showed no wrong rows")
    return False


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with ExitStack() as resources:
        campaign = Campaign(options.program.resolve(), resources)
        if options.replay is not None:
            played = campaign.play(Scenario.of(options.replay), options.without)
            show(played)
            return 1 if played.violation else 0
        passed = holds(campaign, options)
        return 0 if passed and all(catches_removal(campaign, safeguard) for safeguard in REMOVALS) else 1


if __name__ == "__main__":
    sys.exit(main())
