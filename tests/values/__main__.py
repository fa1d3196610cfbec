"""Usage: python -m tests.values PROGRAM [unittest's arguments]. Runs these tests with the test tools' Python."""

import os
import sys
from pathlib import Path

SKIPPED = 4

python = Path(os.environ.get("SLUICE_VENV", ".venv")) / "bin/python"
if not python.exists():
    print("the test tools are not installed; run ./dev test")
    sys.exit(SKIPPED)
os.environ["SLUICE"] = str(Path(sys.argv[1]).resolve())
modules = [f"tests.values.{file.stem}" for file in sorted(Path(__file__).parent.glob("test_*.py"))]
os.execv(python, [str(python), "-B", "-m", "unittest", *sys.argv[2:], *modules])
