"""Sluice's own commands in a dbt project. dbt renders the models and connects, and builds nothing."""

from __future__ import annotations

import argparse
import json
import sys
import threading
from collections.abc import Callable
from datetime import datetime
from typing import Any

from dbt.artifacts.schemas.results import RunStatus
from dbt.artifacts.schemas.run import RunResult
from dbt.cli.main import dbtRunner
from dbt.task.run import MicrobatchModelRunner, RunTask

from dbt_sluice import patches, reuse, verify
from dbt_sluice.command import WRITE_NOTHING, Command
from dbt_sluice.engine import Message
from dbt_sluice.gaps import counted
from dbt_sluice.microbatch import Model
from dbt_sluice.node import Node

SUMMARIES = {
    "plan": "Show what `dbt run` would do, and why.",
    "status": "Show which tables are current, and which batches each microbatch model has.",
    "report": "Write target/sluice/report.html, a page about the last dbt command and each model's batches.",
    "undo": "Put back the rows that the last dbt command replaced, in the microbatch models that have undo_for.",
    "verify": "Compare each incremental model with what a full refresh would give. Exits with 1 if one differs.",
}
DBT_FLAGS = ("--log-level", "none", "--no-write-json", "--no-send-anonymous-usage-stats")
ACTIONS = {"table": "rebuild", "view": "create_view"}
# The keys of a verdict, with their names in a plan.
SHOWN = {
    "is_reused": "reused",
    "reason": "reason",
    "is_provisional": "provisional",
    "split": "split",
    "whole_because": "whole_because",
    "windows": "reloaded",
}


def time_text(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def nothing_done(node: Any) -> Any:
    thread = threading.current_thread().name
    return RunResult(
        node=node,
        status=RunStatus.Success,
        timing=[],
        thread_id=thread,
        execution_time=0,
        adapter_response={},
        message=None,
        failures=None,
    )


class Rehearsal(Command):
    """Goes through a command's nodes in dbt's order, and notes what would be done with each."""

    writes = False

    def __init__(self, options: argparse.Namespace, task: Any, adapter: Any) -> None:
        super().__init__(task, adapter)
        self._options = options
        self._steps: dict[str, Message] = {}
        self.answer: Message = {}

    def needs_engine(self) -> bool:
        return True

    def render_and_run(self, runner: Any, by_dbt: Callable[[], Any]) -> Any:
        try:
            return super().render_and_run(runner, by_dbt)
        except Exception as error:  # Its Jinja may read a table that the run would have built by then.
            self._note(runner.node, action="unknown", unchecked=" ".join(str(error).split()))
            return nothing_done(runner.node)

    def run(self, runner: Any, node: Any, manifest: Any, by_dbt: Callable[[], Any]) -> Any:
        self._state.is_rendering = False
        if reuse.is_subject(node):
            verdict = self.check(reuse.Subject(runner, node, manifest, self.sessions))
            action = "reload" if verdict.get("windows") else ACTIONS.get(node.config.materialized, "run")
            shown = {name: verdict[key] for key, name in SHOWN.items() if key in verdict and verdict[key] != ""}
            self._note(node, action="reuse" if verdict["is_reused"] else action, reuse=shown, reasons=verdict["lines"])
        elif isinstance(runner, MicrobatchModelRunner):
            model = Model(runner, node, manifest, self.sessions)
            model.look()
            batches = [{"start": time_text(start), "end": time_text(end)} for start, end in model.windows]
            self._note(node, action="rebuild" if model.rebuilds else "load", batches=batches)
        elif node.resource_type not in WRITE_NOTHING:
            self._note(node, action=ACTIONS.get(node.config.get("materialized"), "run"))
        return nothing_done(node)

    def _note(self, node: Any, **step: Any) -> None:
        kind = str(node.config.get("materialized") or node.resource_type)
        self._steps[node.unique_id] = {"name": self.project.name_of(node), "materialized": kind, "batches": [], **step}
        if step["action"] != "reuse" and hasattr(node, "schema") and (kind != "view" or node.compiled_code):
            self.note_written(node)

    def finish(self) -> None:
        options, project = self._options, self.project
        if self._refusal:
            self.answer = {"error": self._refusal}
        elif options.command == "plan":
            steps = [self._steps[key] for key in self.selected if key in self._steps]
            about = {"project": project.config.project_name, "target": project.config.target_name}
            plan = {**about, "adapter": project.adapter.type(), "models": steps}
            self.answer = {"text": json.dumps(plan, indent=2) + "\n" if options.format == "json" else plan_text(plan)}
        else:
            names = {key: project.name_of(node) for key, node in self.selected.items() if key in self._steps}
            request = {
                "do": "show",
                "what": options.command,
                "format": options.format,
                "request": options.request,
                "dry_run": options.dry_run,
                "folder": str(self.folder()),
                "nodes": project.describe_models(),
                "selected": list(names.values()),
                "verdicts": {names[key]: verdict for key, verdict in self.verdicts.items()},
            }
            self.answer = self.ask(request)


class Check(Command):
    """Goes through a command's nodes in dbt's order, and verifies the incremental models. It needs no engine."""

    writes = False

    def __init__(self, options: argparse.Namespace, task: Any, adapter: Any) -> None:
        super().__init__(task, adapter)
        self._options = options
        self._results: dict[str, Message] = {}
        self.answer: Message = {}

    def needs_engine(self) -> bool:
        return True

    def start(self) -> None:
        connections = self.project.adapter.connections
        connections.add_query = self._observing(connections.add_query)

    def render_and_run(self, runner: Any, by_dbt: Callable[[], Any]) -> Any:
        node = runner.node
        if not verify.is_verified(node) and not node.is_ephemeral_model:
            return nothing_done(node)
        node.config.full_refresh = True
        try:
            return super().render_and_run(runner, by_dbt)
        except Exception as error:
            self._results[node.unique_id] = {"status": "error", "message": " ".join(str(error).split())}
            return nothing_done(node)

    def run(self, runner: Any, node: Any, manifest: Any, by_dbt: Callable[[], Any]) -> Any:
        self._state.is_rendering = False
        model = (Model if isinstance(runner, MicrobatchModelRunner) else Node)(runner, node, manifest, self.sessions)
        self._results[node.unique_id] = verify.Verification(model, self._options).run()
        return nothing_done(node)

    def finish(self) -> None:
        results = [
            {"name": self.project.name_of(node), **self._results[key]}
            for key, node in self.selected.items()
            if key in self._results
        ]
        text = "".join(map(verify.result_text, results)) or "No incremental model is selected.\n"
        self.answer = {
            "text": json.dumps({"models": results}, indent=2) + "\n" if self._options.format == "json" else text,
            "exit": int(any(each["status"] in ("differs", "error") for each in results)),
        }


def step_text(step: Message) -> str:
    name, kind, batches = step["name"], step["materialized"], step["batches"]
    if step["action"] == "unknown":
        return f"{name}: {kind}\n  - dbt cannot render it yet: {step['unchecked']}\n"
    if batches:
        ranges = f"{batches[0]['start']} to {batches[-1]['end']}".replace("T00:00:00Z", "")
        return f"{name}: {counted(len(batches))}{', as a full refresh' * (step['action'] == 'rebuild')}\n  {ranges}\n"
    if "reuse" not in step:
        return f"{name}: {kind}\n"
    headline = {"reuse": "reused", "reload": step["reuse"].get("split")}.get(step["action"], kind)
    lines = [line.replace("built", "run", 1) for line in step["reasons"]] if kind == "test" else step["reasons"]
    return f"{name}: {headline}\n" + "".join(f"  - {line}\n" for line in lines)


def plan_text(plan: Message) -> str:
    title = f"Plan for {plan['project']} on {plan['target']} ({plan['adapter']})\n"
    return "\n".join([title, *map(step_text, plan["models"])])


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog=f"sluice {words[0]}",
        description=f"{SUMMARIES[words[0]]} Runs no hook, and changes no table unless it is asked to.",
        epilog="Any other flag is dbt's, such as --select, --target, --vars or --full-refresh.",
        allow_abbrev=False,
    )
    parser.set_defaults(command=words[0], build=False, format="text", request="", dry_run=False)
    if words[0] == "undo":
        parser.add_argument("--request", default="", metavar="ID", help="this request, and not the last that kept rows")
        parser.add_argument("--dry-run", action="store_true", help="only show what would be put back")
    if words[0] == "plan":
        parser.add_argument("--build", action="store_true", help="plan `dbt build`, with its seeds and tests")
    if words[0] == "verify":
        parser.add_argument("--fix", action="store_true", help="mend the rows that differ, in one transaction a model")
        parser.add_argument("--allow-erase", action="store_true", help="also delete what the inputs have purged")
        parser.add_argument("--ignore", nargs="+", default=[], metavar="COLUMN", help="do not compare these columns")
    if words[0] != "report":
        parser.add_argument("--format", choices=("text", "json"), help="how to print the result")
    options, dbt_words = parser.parse_known_args(words[1:])

    rehearsals: list[Rehearsal | Check] = []

    def rehearse(task: Any, adapter: Any) -> Command:
        rehearsals.append((Check if options.command == "verify" else Rehearsal)(options, task, adapter))
        return rehearsals[-1]

    patches.install()
    patches.Current.make_command = rehearse
    RunTask.create_schemas = lambda *_: None
    RunTask.safe_run_hooks = lambda *_: RunStatus.Success
    result = dbtRunner().invoke(["build" if options.build else "run", *DBT_FLAGS, *dbt_words])

    answer = rehearsals[0].answer if rehearsals else {}
    if error := result.exception or answer.get("error") or (not answer and "no model is selected"):
        print(f"error: {error}", file=sys.stderr)
        return 1 if rehearsals else 2
    print(answer["text"], end="")
    return int(answer.get("exit", 0))
