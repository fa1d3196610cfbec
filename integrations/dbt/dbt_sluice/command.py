"""One dbt command, with one engine for all of its models and tests."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from dbt.task.run import MicrobatchBatchRunner, MicrobatchModelRunner
from dbt_common.invocation import get_invocation_id

from dbt_sluice import handover, reuse, statements
from dbt_sluice.engine import Engine, Message
from dbt_sluice.links import Links
from dbt_sluice.microbatch import Declined, Model
from dbt_sluice.node import BUILT
from dbt_sluice.notes import debug, say
from dbt_sluice.project import Project, is_microbatch, own_settings, seconds
from dbt_sluice.sessions import Sessions
from dbt_sluice.settings import SettingError, read_settings, setting

# dbt's own materializations of these kinds write nothing but the node's own relation.
PLAIN_MATERIALIZATIONS = {"table", "view", "incremental", "materialized_view", "seed", "snapshot", "test"}
WRITE_NOTHING = {"unit_test", "exposure", "saved_query"}


def passes_rows_on(node: Any) -> bool:
    return node.config.get("materialized") in ("view", "ephemeral")


def decline(node: Any, reason: str) -> None:
    if reason:
        say(f"dbt runs {node.name}, because {' '.join(reason.split())}")


class NodeState(threading.local):
    is_rendering = False
    has_written = False  # While it was rendered.


class Command:
    writes = True

    def __init__(self, task: Any, adapter: Any) -> None:
        self.task = task
        self.project = Project(task.config, task.manifest, adapter)
        self.selected = {node.unique_id: node for node in task._flattened_nodes}
        self.sessions = Sessions(self.project, lambda: self._tell({"do": "free_session"}))
        self.verdicts: dict[str, Message] = {}
        self.summary = ""
        self._links: Links | None = None
        self._refusal = ""  # Why there is no engine.
        self._state = NodeState()
        self._subjects = [
            node
            for node in self.selected.values()
            if reuse.is_subject(node) and not reuse.is_opted_out(self.project, node)
        ]
        self._read = {
            key: node
            for subject in self._subjects
            for key, node in self.project.behind(subject, lambda each: not passes_rows_on(each)).items()
        }
        self._read_in_order: set[str] = set()
        self._has_odd_sessions = False
        self._loaded_at = 0
        self._end_hook_statements: list[str] | None = None
        self._started = time.time()
        self._main = threading.current_thread()

    def needs_engine(self) -> bool:
        loads = (node for node in self.selected.values() if node.resource_type == "model" and is_microbatch(node))
        return bool(self._subjects) or any(setting(own_settings(node), "enabled") for node in loads)

    # ---- Before and after the nodes ----

    def start(self) -> None:
        connections = self.project.adapter.connections
        connections.open, connections.add_query = self.sessions.open, self._observing(connections.add_query)
        try:
            self._links = Links(Engine(self._take), self.sessions)
            subjects = self._subjects_and_their_readers()
            answer = self._links.engine.ask({**self._start_request(), "subjects": list(subjects)})
            self._refusal = answer.get("error", "")
            self._read_in_order = self.project.ancestors_of([subjects[key] for key in answer.get("order_readers", [])])
        except OSError as error:
            self._refusal = f"its program does not start: {error}"
        except (AttributeError, TypeError) as error:
            self._refusal = f"this dbt is not as Sluice knows it: {error}"
        if self._refusal:
            self.close()
        if self._refusal and self._subjects:
            say(f"nothing is reused, because {' '.join(self._refusal.split())}")

    def _subjects_and_their_readers(self) -> dict[str, Any]:
        found, graph = {node.unique_id for node in self._subjects}, self.task.graph.graph
        keys = list(found)
        for key in keys:
            keys += (new := [each for each in graph.successors(key) if each not in found])
            found.update(new)
        nodes = filter(None, map(self.project.manifest.nodes.get, keys))
        return {reuse.subject_id(self.project, node): node for node in nodes if reuse.is_subject(node)}

    def _start_request(self) -> Message:
        project, args = self.project, self.task.config.args
        named = ("EVENT_TIME_START", "EVENT_TIME_END", "FULL_REFRESH", "EMPTY", "SAMPLE")
        is_plain = not any(getattr(args, flag, None) for flag in named)
        microbatch = [node for node in self.selected.values() if node.resource_type == "model" and is_microbatch(node)]
        tables = [node for node in self._subjects if node.resource_type == "model"]
        return {
            "do": "start",
            "project": project.config.project_name,
            "target": project.config.target_name,
            "adapter": project.adapter.type(),
            "database": project.config.credentials.database,
            "threads": 1 if getattr(args, "SINGLE_THREADED", False) else project.config.threads,
            "ledger": project.ledger_schema,
            "writes": self.writes,
            "is_plain": is_plain,
            "microbatch": [
                {**project.describe(node, []), "claims": self._likely_batches(node) if is_plain else []}
                for node in microbatch
            ],
            "relations": [name for node in (*tables, *self._read.values()) if (name := node.relation_name)],
        }

    def _likely_batches(self, node: Any) -> list[list[int]]:
        runner = MicrobatchModelRunner(self.task.config, self.project.adapter, node, 0, 0)
        runner.set_parent_task(self.task)
        if not setting(own_settings(node), "enabled") or not runner._is_incremental(node):
            return []
        return [[seconds(start), seconds(end)] for start, end in runner.get_batches(node).values()]

    def _take(self, call: Message) -> None:
        if call["call"] == "log":
            say(f"{call['model']}: {call['message']}" if "model" in call else call["message"])
        elif self._links:
            self._links.take(call)

    def _tell(self, notice: Message) -> None:
        if self._links:
            self._links.engine.tell(notice)

    def ask(self, request: Message) -> Message:
        return self._links.engine.ask(request) if self._links else {"error": self._refusal}

    def before_end_hooks(self) -> None:
        self._end_hook_statements = []

    def finish(self) -> None:
        if not self._links:
            return
        sent = self._end_hook_statements or []
        accepts_grants = all(map(statements.only_grants, sent)) and not all(map(statements.only_reads, sent))
        self.sessions.mark(is_idle=True)
        if error := self.ask({"do": "finish", "accepts_grants": accepts_grants}).get("error"):
            say(f"the next run can reuse nothing that this one built, because {' '.join(error.split())}")
        self.summary = self.ask(self._results_request()).get("summary", "")

    def close(self) -> None:
        if links := self._links:
            links.engine.close()
            links.close()
        self._links = None
        for name in ("open", "add_query"):
            vars(self.project.adapter.connections).pop(name, None)

    def folder(self) -> Path:
        return Path(self.task.config.project_target_path).resolve() / "sluice"

    def _results_request(self) -> Message:
        results = {}
        for result in self.task.node_results:
            node = result.node
            if node.resource_type != "model":
                continue
            began = min((each.started_at for each in result.timing if each.started_at), default=None)
            results[self.project.name_of(node)] = {
                "status": "success" if result.status in BUILT else str(result.status),
                "message": result.message or "",
                "rows": max(result.adapter_response.get("rows_affected") or 0, 0),
                "started": max(seconds(began) + began.microsecond / 1e6 - self._started, 0) if began else 0,
                "elapsed": result.execution_time,
                **({"verdict": self.verdicts[node.unique_id]} if node.unique_id in self.verdicts else {}),
            }
        return {
            "do": "results",
            "folder": str(self.folder()) if self.task.args.write_json else None,
            "invocation_id": get_invocation_id(),
            "full_refresh": bool(getattr(self.task.config.args, "FULL_REFRESH", False)),
            "nodes": self.project.describe_models(),
            "results": results,
            "tests": [verdict for key, verdict in self.verdicts.items() if key not in self.project.models],
        }

    # ---- Each node ----

    def _observing(self, add_query: Callable[..., Any]) -> Callable[..., Any]:
        def observed(sql: str, *more: Any, **named: Any) -> Any:
            if self._end_hook_statements is not None and threading.current_thread() is self._main:
                self._end_hook_statements.append(sql)
            if self.project.warehouse.keeps_sessions and statements.changes_session(sql):
                self._has_odd_sessions = True
            if self._state.is_rendering and not statements.only_reads(sql):
                self._state.has_written = True
                if not self.writes:
                    return add_query("select 1 where false")
            return add_query(sql, *more, **named)

        return observed

    def render_and_run(self, runner: Any, by_dbt: Callable[[], Any]) -> Any:
        self.sessions.mark(is_idle=False)
        if self.sessions.opened_at() < self._loaded_at:
            self.sessions.see_all_commits()
        self._state.is_rendering, self._state.has_written = True, False
        try:
            return by_dbt()
        finally:
            if self._state.has_written and self.writes:
                self._tell({"do": "forget_all"})
            self._state.is_rendering = False
            self.sessions.mark(is_idle=True)

    def run(self, runner: Any, node: Any, manifest: Any, by_dbt: Callable[[], Any]) -> Any:
        """Returns the node's result."""
        self._state.is_rendering = False
        if isinstance(runner, MicrobatchBatchRunner) or node.resource_type in WRITE_NOTHING:
            return by_dbt()
        if reuse.is_subject(node):
            subject = reuse.Subject(runner, node, manifest, self.sessions)
            verdict = self.check(subject)
            if verdict["is_reused"]:
                return subject.reused()
            if verdict["is_watched"] and self._links:
                return subject.build(self._links.engine, verdict, by_dbt, partial(self.note_written, node))
        try:
            if isinstance(runner, MicrobatchModelRunner):
                return self._load(Model(runner, node, manifest, self.sessions), by_dbt)
            return by_dbt()
        finally:
            self.note_written(node, is_made=sys.exc_info()[0] is None)

    def check(self, subject: reuse.Subject) -> Message:
        try:
            read_settings(subject.own_settings)
        except SettingError as error:
            raise subject.failure(str(error)) from None
        reasons = [
            (self._state.has_written, "its Jinja writes while it is rendered"),
            (self._has_odd_sessions, "a hook has changed the settings of a session"),
        ]
        obstacle = next((reason for applies, reason in reasons if applies), subject.obstacle())
        key = subject.node.unique_id
        if obstacle or not self._links:
            verdict = reuse.built_anyway(obstacle or self._refusal)
        else:
            verdict = subject.check(self._links.engine, key in self._read, key in self._read_in_order)
        self.verdicts[key] = verdict
        debug(f"{subject.node.name} is {'reused' if verdict['is_reused'] else 'not reused'}: {verdict['reason']}")
        return verdict

    def _load(self, model: Model, by_dbt: Callable[[], Any]) -> Any:
        try:
            has_new_inputs = self.project.warehouse.keeps_sessions and bool(
                self.project.behind(model.node).keys() & self.selected.keys()
            )
            result = handover.run_model(model, self._links, self._refusal, has_new_inputs)
            if self.project.warehouse.keeps_sessions and self.task.graph.graph.out_degree(model.node.unique_id):
                self._loaded_at = time.monotonic_ns()
            return result
        except Declined as declined:
            decline(model.node, str(declined))
        return by_dbt()

    def may_write_anything(self, node: Any) -> bool:
        return bool(
            node.config.get("materialized") not in PLAIN_MATERIALIZATIONS
            or getattr(node, "language", "sql") != "sql"
            or any(map(node.config.get, ("pre_hook", "post_hook", "sql_header")))
            or self.project.overriding_macro(node)
        )

    def note_written(self, node: Any, is_made: bool = True) -> None:
        if self.writes and self.may_write_anything(node):
            self._tell({"do": "forget_all"})
        elif node.resource_type != "test" or node.should_store_failures:
            query = node.compiled_code if node.config.get("materialized") == "view" and is_made else ""
            table = str(self.project.relation_of(node))
            self._tell({"do": "written" if self.writes else "expected", "table": table, "query": query})
