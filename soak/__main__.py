"""Drives Sluice through seeded faults, and exits with 1 if it breaks a guarantee.

Then it removes the fence, and the transaction, and exits with 1 unless it catches each.
"""

import argparse
import itertools
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from soak.campaign import SITES, Campaign, Scenario, Score
from soak.checks import Violation
from soak.postgres_site import REMOVALS
from soak.workloads import WORKLOADS

# Only a run that wakes after a takeover, or a commit that arrives late, meets the fence.
FENCED_KINDS = ("stop, unlock, resume", "late commit")
CONTROL_SCENARIOS = 30


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    add = parser.add_argument
    add("--faults", type=int, default=1000, help="stop once this many have fired (default: 1000)")
    add("--seed", type=int, default=0, help="the first scenario's seed; the next ones count up (default: 0)")
    add("--site", action="append", choices=SITES, help="only on this warehouse")
    add("--workload", action="append", choices=[w.name for w in WORKLOADS], metavar="NAME", help="only %(choices)s")
    add("--keep-going", action="store_true", help="do not stop at the first violation")
    add("--replay", type=int, metavar="SEED", help="play one scenario, and show all that Sluice said")
    add("--without", choices=REMOVALS, help="with --replay on PostgreSQL, remove this safeguard")
    add("--program", type=Path, default=Path(__file__).parent.parent / "build/bin/sluice", help="the Sluice to test")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be at least 1")
    if options.without and (options.replay is None or not on_postgres(Scenario.of(options.replay))):
        parser.error("--without needs --replay, with the seed of a scenario on PostgreSQL")
    if not options.program.is_file():
        parser.error(f"{options.program} does not exist; build it with ./dev build")
    return options


def on_postgres(scenario: Scenario) -> bool:
    return scenario.site.startswith("postgres")


def scenarios_from(seed: int) -> Iterator[Scenario]:
    return map(Scenario.of, itertools.count(seed))


def violation_in(campaign: Campaign, scenario: Scenario, without: str | None = None) -> str | None:
    try:
        campaign.play(scenario, without)
    except Violation as violation:
        replay = f"./dev soak --replay {scenario.seed}" + (f" --without {without}" if without else "")
        return f"seed {scenario.seed}, {scenario.workload.name} on {scenario.site}: {violation}\n  replay: {replay}"
    return None


def show(campaign: Campaign, violation: str | None) -> None:
    print(*campaign.transcript, f"VIOLATION at {violation}" if violation else "No violation.", sep="\n", flush=True)


def show_score(score: Score, violations: int, seconds: float) -> None:
    print(f"{'':<28}", *(f"{site:>20}" for site in SITES))
    for kind in sorted({kind for _, kind in score.fired}):
        print(f"{kind:<28}", *(f"{score.fired[site, kind] if kind in SITES[site] else '-':>20}" for site in SITES))
    print(f"{score.fired.total()} faults fired in {score.scenarios} scenarios and {seconds:.0f} s")
    print(f"{score.missed} more never fired, and are not counted")
    print(f"{score.reads} snapshots were checked")
    print(f"{score.swept_by_next_run} runs succeeded but could not clean up, said so, and were swept by the next run")
    print(f"{violations} violations", flush=True)


def holds(campaign: Campaign, scenarios: Iterable[Scenario], faults: int, keep_going: bool) -> bool:
    start = time.monotonic()
    violations = 0
    for scenario in scenarios:
        if violation := violation_in(campaign, scenario):
            violations += 1
            show(campaign, violation)
        fired = campaign.score.fired.total()
        if fired >= faults or (violation and not keep_going):
            break
        if campaign.score.scenarios % 50 == 0:
            print(f"{fired} faults by seed {scenario.seed}", file=sys.stderr, flush=True)
    show_score(campaign.score, violations, time.monotonic() - start)
    return violations == 0


def catches_removal(campaign: Campaign, safeguard: str) -> bool:
    """Only wrong rows count. Recipes are left out, as their cursors cannot even start without a transaction."""
    suitable = (
        scenario
        for scenario in scenarios_from(0)
        if on_postgres(scenario) and not scenario.workload.is_recipe and scenario.kinds[0] in FENCED_KINDS
    )
    for scenario in itertools.islice(suitable, CONTROL_SCENARIOS):
        violation = violation_in(campaign, scenario, safeguard)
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
            violation = violation_in(campaign, Scenario.of(options.replay), options.without)
            show(campaign, violation)
            return 1 if violation else 0
        chosen = (
            scenario
            for scenario in scenarios_from(options.seed)
            if (not options.site or scenario.site in options.site)
            and (not options.workload or scenario.workload.name in options.workload)
        )
        passed = holds(campaign, chosen, options.faults, options.keep_going)
        return 0 if passed and all(catches_removal(campaign, safeguard) for safeguard in REMOVALS) else 1


if __name__ == "__main__":
    sys.exit(main())
