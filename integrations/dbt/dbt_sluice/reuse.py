"""Asks the engine whether a table or a test can be reused, or a table reloaded by window, and tells it of the rest."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from dbt.artifacts.schemas.results import RunStatus, TestStatus
from dbt.artifacts.schemas.run import RunResult
from dbt.context.providers import generate_runtime_model_context
from dbt.version import __version__ as dbt_version

from dbt_sluice.engine import Engine, Message
from dbt_sluice.links import reply_to, run_statement
from dbt_sluice.node import REUSED, Node
from dbt_sluice.notes import debug
from dbt_sluice.project import Project, own_settings
from dbt_sluice.settings import setting

# These say nothing of a table's rows or shape.
IDLE_CONFIGS = {"tags", "meta", "docs", "group", "access", "enabled", "snowflake_warehouse", "query_tag"}


def is_subject(node: Any) -> bool:
    return bool(node.resource_type == "test" or (node.resource_type == "model" and node.config.materialized == "table"))


def is_opted_out(project: Project, node: Any) -> bool:
    """A test follows the models that it reads."""
    tested = [project.models.get(key) for key in node.depends_on.nodes] if node.resource_type == "test" else []
    return not all(setting(own_settings(each), key) for each in (node, *tested) if each for key in ("reuse", "enabled"))


def subject_id(project: Project, node: Any) -> str:
    return f"{node.unique_id} {project.relation_of(node)}"


def built_anyway(reason: str) -> Message:
    unchecked = {"is_reused": False, "is_watched": False, "is_provisional": False, "saves": 0}
    return {**unchecked, "reason": reason, "lines": [f"built because {reason}"]}


class Subject(Node):
    """A table model or a data test."""

    _is_in_transaction = False  # One of the engine's.

    @property
    def is_test(self) -> bool:
        return bool(self.node.resource_type == "test")

    def obstacle(self) -> str:
        """Why dbt's work on it may do more than its SQL says. Empty if it cannot."""
        macro = self.project.overriding_macro(self.node)
        reasons = [
            (is_opted_out(self.project, self.node), "meta.sluice turns reuse off"),
            (self.config("pre_hook") or self.config("post_hook"), "it has a hook"),
            (macro, f"the macro {macro} changes how dbt runs it"),
            (self.is_test and self.node.should_store_failures, "it stores its failures"),
        ]
        return next((reason for applies, reason in reasons if applies), self.why_unusual())

    def check(self, engine: Engine, has_readers: bool, is_read_in_order: bool) -> Message:
        connection = self.adapter.connections.get_thread_connection()
        if connection.transaction_open:  # Its Jinja has read something, and the check must see the present.
            self.adapter.connections.commit()
        is_refresh = getattr(self.runner.config.args, "FULL_REFRESH", False) or self.config("full_refresh")
        request = {
            "do": "check",
            "table": "" if self.is_test else self.table,
            "sql": self._sql(),
            "settings": self._settings(),
            "forced_by": "this is a full refresh" if is_refresh else "",
            "has_readers": has_readers,
            "is_read_in_order": is_read_in_order,
            "whole_because": 'meta.sluice has reuse: "whole"' if setting(self.own_settings, "reuse") == "whole" else "",
            "has_declared_types": not self.is_test and bool(self.node.config.contract.enforced),
        }
        verdict = self._ask(engine, request)
        return built_anyway(f"it could not be checked: {verdict['error']}") if "error" in verdict else verdict

    def reused(self) -> Any:
        return self._result(TestStatus.Pass if self.is_test else REUSED, "REUSED", "REUSED", 0)

    def _result(self, status: Any, code: str, message: str, rows: int) -> Any:
        return RunResult(
            node=self.node,
            status=status,
            timing=[],
            thread_id=threading.current_thread().name,
            execution_time=0,
            message=None if self.is_test else message,
            adapter_response={"_message": message, "code": code, "rows_affected": rows},
            failures=0 if self.is_test else None,
            batch_results=None,
        )

    def build(self, engine: Engine, verdict: Message, run: Callable[[], Any], note_written: Callable[[], None]) -> Any:
        if verdict["needs_new_session"]:
            self.sessions.see_all_commits()
        if verdict["windows"] and (result := self._reload(engine, verdict)):
            return result
        verdict["saves"] = 0
        started = time.perf_counter()
        creator = ""
        has_transaction = not getattr(self.project.config.credentials, "autocommit", False)
        if self.warehouse.transaction_query and has_transaction and not self.is_test:
            # This begins the transaction in which dbt creates the table.
            creator = str(self.adapter.execute(self.warehouse.transaction_query, auto_begin=True, fetch=True)[1][0][0])
        try:
            result = run()
        finally:
            note_written()
        if result.status in (RunStatus.Success, TestStatus.Pass):
            rows = result.adapter_response.get("rows_affected") if creator else None
            took = time.perf_counter() - started
            self._ask(engine, {"do": "built", "took": took, "rows": rows or -1, "creator": creator})
        return result

    def _reload(self, engine: Engine, verdict: Message) -> Any:
        """None if that has failed. dbt then builds the table, and gives its own error if the SQL is at fault."""
        request = {"do": "reload", "table": self.table, "sql": self._sql().rstrip().rstrip(";")}
        with self._as_the_model():
            done = self._ask(engine, {**request, "conditions": verdict["conditions"], "columns": verdict["columns"]})
        if "error" in done:
            debug(f"{self.node.name} is built whole, as its reload failed: {done['error']}")
            verdict.update(windows="", whole_because="its windows could not be replaced in place")
            return None
        verdict["saves"] = max(verdict["saves"] - done["took"], 0)
        return self._result(RunStatus.Success, "RELOAD", f"RELOAD {done['rows']}", done["rows"])

    @contextmanager
    def _as_the_model(self) -> Iterator[None]:
        """On Snowflake, gives the session the model's warehouse and tag."""
        with ExitStack() as undo:
            undo.callback(self.adapter.post_model_hook, self.node.config, self.adapter.pre_model_hook(self.node.config))
            if self.config("query_tag") and self.warehouse.keeps_sessions:
                macros = generate_runtime_model_context(self.node, self.project.config, self.manifest)
                undo.callback(macros["unset_query_tag"], macros["set_query_tag"]())
            yield

    def _ask(self, engine: Engine, request: Message) -> Message:
        request = {**request, "subject": subject_id(self.project, self.node), "attachments": self._grants()}
        return engine.ask({**request, "session": self.sessions.opened_at()}, self._send)

    def _send(self, sql: str) -> Message:
        """Leaves the connection outside any transaction, as dbt expects to find it."""
        connection = self.adapter.connections.get_thread_connection()

        def send() -> Any:
            if not self._is_in_transaction:
                self.warehouse.settle(connection.handle)
            self._is_in_transaction |= sql.startswith("BEGIN")
            try:
                return run_statement(self.project, sql)
            finally:
                self._is_in_transaction &= sql not in ("COMMIT", "ROLLBACK")
                if not self._is_in_transaction:
                    self.warehouse.settle(connection.handle)

        reply = reply_to(self.project, send)
        if reply.get("lost"):
            self._is_in_transaction = False
            self.adapter.connections.close(connection)
            self.adapter.acquire_connection(self.node.unique_id)
        return reply

    def _sql(self) -> str:
        if not self.is_test:
            return str(self.node.compiled_code)
        count, warn_if, error_if = map(self.config, ("fail_calc", "warn_if", "error_if"))
        limit = "" if self.config("limit") is None else f" limit {self.config('limit')}"
        return f"select {count} {warn_if}, {count} {error_if} from (\n{self.node.compiled_code}\n{limit}) tested"

    def _settings(self) -> str:
        node = self.node
        config = {key: value for key, value in node.config.to_dict().items() if key not in IDLE_CONFIGS}
        parts = [dbt_version, config, [hook.raw_code for hook in self.project.run_end_hooks]]
        if not self.is_test and (self.config("persist_docs") or node.config.contract.enforced):
            parts += [node.description, [each.to_dict() for each in (*node.columns.values(), *node.constraints)]]
        return json.dumps(parts, sort_keys=True, default=str)

    def _grants(self) -> str:
        if not self.warehouse.hides_grants or self.is_test or not self.config("grants") or not self.cached():
            return ""
        rows = self.query(f"show grants on {self.table}")
        return str(sorted((row["privilege"], row["granted_to"], row["grantee_name"]) for row in rows))
