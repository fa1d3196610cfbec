"""What every benchmark shares: timed commands, scratch projects, and results compared with their targets."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

ROOT = Path(__file__).resolve().parent.parent
SLUICE = ROOT / "build/bin/sluice"
# The Python that has bench/requirements.txt.
TOOLS = Path(os.environ.get("SLUICE_BENCH_VENV", ROOT / ".venv-bench")) / "bin/python"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float


def timed(command: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None = None) -> Timing:
    """Runs a command from start to exit, and raises with its output if it fails."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, env={**os.environ, **(env or {})}, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            output.seek(0)
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{output.read()[-4000:]}")
    return Timing(seconds, usage.ru_maxrss / 1024)


class Project:
    """A Sluice project in a folder of its own."""

    def __init__(self, folder: Path, toml: str, models: Mapping[str, str]) -> None:
        self.folder = folder
        (folder / "models").mkdir(parents=True)
        (folder / "sluice.toml").write_text(toml)
        for name, sql in models.items():
            (folder / "models" / f"{name}.sql").write_text(sql)

    def sluice(self, *words: str) -> Timing:
        return timed([SLUICE, *words], self.folder)

    def results(self) -> dict[str, Any]:
        results: dict[str, Any] = json.loads((self.folder / "target/run_results.json").read_text())
        return results


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    target: tuple[Literal["at least", "at most"], float] | None = None

    @property
    def missed(self) -> bool:
        if self.target is None:
            return False
        direction, bound = self.target
        return self.value < bound if direction == "at least" else self.value > bound

    def __str__(self) -> str:
        line = f"  {self.name:<58} {self.value:>10,.{0 if self.value >= 100 else 2}f} {self.unit:<3}"
        if self.target is not None:
            line += f" target: {self.target[0]} {self.target[1]:g}: {'MISSED' if self.missed else 'met'}"
        return line.rstrip()


@dataclass
class Bench:
    """One benchmark's scratch folder, and the figures it has reported."""

    folder: Path
    repeats: int
    figures: list[Figure] = field(default_factory=list)

    def median(self, measure: Callable[[], Timing]) -> Timing:
        timings = [measure() for _ in range(self.repeats)]
        return Timing(statistics.median(t.seconds for t in timings), statistics.median(t.peak_mb for t in timings))

    def report(self, figure: Figure) -> None:
        self.figures.append(figure)
        print(figure, flush=True)


def expect(actual: object, expected: object, what: str) -> None:
    """A fast run that did the wrong thing is not a result."""
    if actual != expected:
        raise RuntimeError(f"{what}: expected {expected}, got {actual}")
