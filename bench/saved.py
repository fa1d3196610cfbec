"""The latest figures of each benchmark, kept as JSON in target/bench/."""

import json
from dataclasses import asdict

from bench.harness import ROOT, Bench, Figure

FOLDER = ROOT / "target/bench"


def save(name: str, bench: Bench) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    record = {"repeats": bench.repeats, "figures": [asdict(figure) for figure in bench.figures]}
    (FOLDER / f"{name}.json").write_text(json.dumps(record, indent=1))


def load(name: str) -> dict[str, Figure]:
    """By the figures' names."""
    file = FOLDER / f"{name}.json"
    if not file.exists():
        raise SystemExit(f"{file} is missing; run ./dev bench --peers {name}")
    return {figure["name"]: Figure(**figure) for figure in json.loads(file.read_text())["figures"]}
