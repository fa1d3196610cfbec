"""The latest figures of each benchmark, kept as JSON in target/bench/."""

import json
from dataclasses import asdict

from bench.harness import ROOT, Bench, Figure

FOLDER = ROOT / "target/bench"


class NotMeasured(Exception):
    pass


def save(name: str, bench: Bench) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    record = {"repeats": bench.repeats, "figures": [asdict(figure) for figure in bench.figures]}
    (FOLDER / f"{name}.json").write_text(json.dumps(record, indent=1))


def load(name: str) -> dict[str, Figure]:
    """By the figures' names."""
    file = FOLDER / f"{name}.json"
    if not file.exists():
        raise NotMeasured(f"run ./dev bench --peers {name}")
    return {figure["name"]: Figure(**figure) for figure in json.loads(file.read_text())["figures"]}


def load_with_peers(name: str) -> dict[str, Figure]:
    figures = load(name)
    if not any("SQLMesh" in figure for figure in figures):
        raise NotMeasured(f"{name} last ran without the peers; run ./dev bench --peers {name}")
    return figures
