"""Makes the wheel from a Sluice that is already built, and prints its path."""

import argparse
import os
import sys
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from scripts.bundle import ROOT

# What a package index takes by default.
MOST_BYTES = 100_000_000


def build_wheel(build: Path, folder: Path) -> Path:
    os.environ["SLUICE_BUILD"] = str(build)
    (made,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    wheel = Path(made)
    if wheel.stat().st_size > MOST_BYTES:
        sys.exit(f"wheel: {wheel} has {wheel.stat().st_size:,} bytes, and may have {MOST_BYTES:,}")
    return wheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    print(build_wheel(options.build.resolve(), options.folder.resolve()))


if __name__ == "__main__":
    main()
