"""Compares the two plays of each history. It runs where dbt and the wheel are installed."""

import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

from scripts.postgres_server import postgres_server
from soak.dbt.databases import DuckDB, Postgres
from soak.dbt.history import Step, outage, random_history
from soak.dbt.options import parse_options
from soak.dbt.play import Outcome, Player
from soak.dbt.shortcuts import take_shortcuts
from soak.dbt.tables import changed_source, random_table_history

PROGRESS_EVERY = 25
NOTES = "raw.notes"


def failed_rebuilds(step: Step, asked: Step, plain: Outcome) -> list[str]:
    """The tables that dbt had begun to replace when a batch failed. `asked` is the step that a retry repeats."""
    return [
        f"an.{name}"
        for name in step.project.batched
        if step.project.models[name].config.get("full_refresh", "--full-refresh" in asked.command)
        and plain.statuses.get(name) == "partial success"
        and f"an.{name}" in plain.before
    ]


def differences(plain: Outcome, ours: Outcome) -> list[str]:
    found = [
        f"{what}: dbt alone has {theirs}, and with the wheel {own}"
        for what, theirs, own in [
            ("exit status", plain.exit_status, ours.exit_status),
            ("results", plain.statuses, ours.statuses),
            *((name, plain.after.get(name), ours.after.get(name)) for name in sorted({*plain.after, *ours.after})),
        ]
        if theirs != own
    ]
    return found or ([] if plain.batches == ours.batches else [f"batches: {plain.batches}, and {ours.batches}"])


def kept_old_rows(plain: Outcome, ours: Outcome, tables: list[str]) -> bool:
    """The one difference allowed: the command has failed, and each relation is as dbt left it, or as it was."""
    others = {*plain.after, *ours.after} - {NOTES, *tables}
    return (
        plain.exit_status == ours.exit_status == 1
        and all(ours.after.get(table) == ours.before[table] for table in tables)
        and all(ours.after.get(name) in (plain.after.get(name), ours.before.get(name)) for name in others)
        and Counter(ours.after[NOTES].rows) <= Counter(plain.after[NOTES].rows)
    )


def kept_views(plain: Outcome, ours: Outcome) -> bool:
    """On PostgreSQL a rebuild drops the views on a table. Those that dbt did not make again are there after a reuse."""
    more = {name: ours.after[name] for name in ours.after.keys() - plain.after.keys()}
    are_old_views = all(view.kind == "vp" and name in ours.before for name, view in more.items())
    rest = replace(ours, after={name: each for name, each in ours.after.items() if name not in more})
    return bool(more) and ours.reused + ours.reloaded > 0 and are_old_views and not differences(plain, rest)


def compare(players: dict[str, Player], steps: list[Step], score: Counter[str], is_verbose: bool = False) -> str:
    """The first difference, if there is one."""
    player = players[steps[0].project.adapter]
    score.update(["histories", f"on {steps[0].project.adapter}"])
    plays = zip(steps, player.play(steps, has_wheel=False), player.play(steps, has_wheel=True), strict=True)
    for number, (step, plain, ours) in enumerate(plays):
        if is_verbose:
            print(step, "dbt alone:", *plain.log, "with the wheel:", *ours.log, "", sep="\n")
        score["commands"] += 1
        score["that dbt fails"] += plain.exit_status != 0
        score["models that Sluice loaded"] += sum(line.startswith("Sluice:") and "loading" in line for line in ours.log)
        score["that it left to dbt"] += sum(line.startswith("Sluice: dbt runs") for line in ours.log)
        score["tables and tests reused"] += ours.reused
        score["tables reloaded by window"] += ours.reloaded
        if not (found := differences(plain, ours)):
            continue
        if kept_views(plain, ours):
            score["ended at a view that dbt alone dropped"] += 1
            return ""
        tables = failed_rebuilds(step, steps[number - 1] if step.command == ["retry"] else step, plain)
        if tables and kept_old_rows(plain, ours, tables):
            score["ended at a failed full refresh that kept the old rows"] += 1
            return ""
        score["differences"] += 1
        return f"command {number + 1}, dbt {' '.join(step.command)}:\n  " + "\n  ".join(found)
    return ""


def catches_added_batches(players: dict[str, Player]) -> bool:
    players["postgres"].meta = {"sluice": {"fill_gaps": True}}
    is_caught = "an.first" in compare(players, outage(), Counter())
    print(f"control: a batch that Sluice adds with fill_gaps {'is' if is_caught else 'is NOT'} caught as a difference")
    return is_caught


def catches_blind_reuse(players: dict[str, Player]) -> bool:
    def check(subject: Any, *_: Any) -> dict[str, Any]:
        return {"is_reused": bool(subject.cached()), "is_watched": False, "reason": "", "saves": 0}

    with mock.patch("dbt_sluice.reuse.Subject.check", check):
        is_caught = "an.t0" in compare(players, changed_source(), Counter())
    print(f"control: a table that is reused without proof {'is' if is_caught else 'is NOT'} caught as a difference")
    return is_caught


def history_of(seed: int) -> list[Step]:
    return random_history(seed) if seed % 4 == 0 else random_table_history(seed)


def main() -> int:
    options = parse_options()
    take_shortcuts()
    score, started = Counter(differences=0), time.monotonic()
    with tempfile.TemporaryDirectory(prefix="sluice-dbt-") as name, postgres_server() as server:
        folder = Path(name)
        databases = {"postgres": Postgres(server), "duckdb": DuckDB(folder / "soak.duckdb")}
        players = {adapter: Player(folder / adapter, database) for adapter, database in databases.items()}
        is_replay = options.replay is not None
        seeds = [options.replay] if is_replay else list(range(options.seed, options.seed + options.histories))
        for seed in seeds:
            if difference := compare(players, history_of(seed), score, is_verbose=is_replay):
                print(f"seed {seed}, {difference}", flush=True)
            if score["histories"] % PROGRESS_EVERY == 0 or seed == seeds[-1]:
                counts = ", ".join(f"{count} {what}" for what, count in score.items())
                print(f"{counts}, in {time.monotonic() - started:.0f} s", flush=True)
        if score["differences"] or is_replay:
            return int(score["differences"] > 0)
        if not score["models that Sluice loaded"] or not score["tables and tests reused"]:
            print("Sluice loaded no model or reused no table, so too little was compared")
            return 1
        return 0 if catches_blind_reuse(players) and catches_added_batches(players) else 1


if __name__ == "__main__":
    sys.exit(main())
