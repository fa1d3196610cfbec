"""Usage: run.py SUFFIX WHEELS [PYTEST ARG...]

Installs the wheel in a new environment that sees the dbt of .venv-SUFFIX, and runs this folder's tests there.
"""

import sys
from pathlib import Path

from scripts.wheel_environment import wheel_beside_dbt

suffix, wheels, *more = sys.argv[1:]
with wheel_beside_dbt(suffix, Path(wheels)) as environment:
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={environment.folder / 'tests'}"]
    sys.exit(int(environment.run_module("pytest", *options, str(Path(__file__).parent), *more) != 0))
