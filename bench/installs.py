"""The programs that Sluice is compared with. Each is installed from bench/pins/ when it is first needed."""

import subprocess
from functools import cache
from pathlib import Path

from bench.harness import ROOT, VENV

PINS = ROOT / "bench/pins"


@cache
def installed(name: str) -> Path:
    """The virtual environment that has what bench/pins/NAME.txt lists."""
    folder = Path(f"{VENV}-{name}")
    script = 'source scripts/python_tools.sh && ensure_venv "$@"'
    if subprocess.run(["bash", "-c", script, "bash", folder, PINS / f"{name}.txt"], cwd=ROOT).returncode != 0:
        raise SystemExit(2)
    return folder


def duckdb_shell() -> Path:
    """The program itself: the package's own command would add Python's start to every time."""
    return next(installed("shell").glob("lib/*/site-packages/duckdb_cli/duckdb"))
