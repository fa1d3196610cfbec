"""A new Python environment that has the wheel installed, and sees a dbt that ./dev has installed."""

import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = "lib/python3*/site-packages"
SKIPPED = 4


@dataclass
class Environment:
    folder: Path

    def run_module(self, module: str, *words: str) -> int:
        variables = {
            "PATH": f"{self.folder / 'bin'}:{os.defpath}",
            "HOME": str(self.folder),
            "SLUICE_VENV": os.environ.get("SLUICE_VENV", str(ROOT / ".venv")),
            "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
            "DO_NOT_TRACK": "1",
        }
        return subprocess.run([self.folder / "bin/python", "-B", "-m", module, *words], env=variables).returncode


@contextmanager
def wheel_beside_dbt(suffix: str, wheels: Path) -> Iterator[Environment]:
    """The dbt is that of .venv-SUFFIX. Without it the program exits, with ctest's status for a skip except in CI."""
    with_dbt = Path(f"{os.environ.get('SLUICE_VENV', ROOT / '.venv')}-{suffix}").absolute()
    if not (with_dbt / ".sluice-requirements.txt").exists():
        print(f"dbt is not in {with_dbt}; ./dev test installs it")
        sys.exit(1 if os.environ.get("CI") == "true" else SKIPPED)
    with tempfile.TemporaryDirectory(prefix="sluice-wheel-") as name:
        folder = Path(name)
        venv.create(folder, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", str(folder / "bin/python"), "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "--quiet", "--no-index", "--find-links", wheels, "dbt-sluice"], check=True)
        (next(folder.glob(PACKAGES)) / "dbt.pth").write_text(f"{next(with_dbt.glob(PACKAGES))}\n{ROOT}\n")
        yield Environment(folder)
