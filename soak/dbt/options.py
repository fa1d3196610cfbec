"""Plays seeded random dbt projects and histories with the wheel and without, and exits with 1 if they differ.

Then it has Sluice reuse a table without proof, and add batches of its own, and exits with 1 unless it catches both.
"""

import argparse
from pathlib import Path


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev soak dbt", description=__doc__)
    add = parser.add_argument
    add("--histories", type=int, default=500, help="how many to play (default: 500)")
    add("--seed", type=int, default=0, help="the first history's seed; the next ones count up (default: 0)")
    add("--replay", type=int, metavar="SEED", help="play one history, and show all that dbt said")
    add("--wheels", type=Path, required=True, help="the folder with the wheel to test (default: one that is built now)")
    options = parser.parse_args()
    if options.histories < 1:
        parser.error("--histories must be at least 1")
    return options
