"""Carries Sluice's statements over dbt's connections. dbt ties a connection to a thread, so each link has one."""

from __future__ import annotations

import queue
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dbt.context.providers import generate_runtime_model_context

from dbt_sluice.engine import Engine, Message, start_thread
from dbt_sluice.node import Node
from dbt_sluice.project import Project
from dbt_sluice.sessions import LINK_NAME, Sessions

# Sluice repeats a cancel until the statement ends, and on Snowflake each is a statement too.
SECONDS_BETWEEN_CANCELS = 1


def cell(value: object) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    return None if value is None else str(value)


def root_cause(error: BaseException) -> BaseException:
    """dbt wraps the driver's error, which has the codes."""
    cause = error.__cause__ or error.__context__
    return root_cause(cause) if cause and type(error).__module__.startswith("dbt") else error


def reply_to(project: Project, send: Callable[[], Any]) -> Message:
    """`send` runs a statement on this thread's connection, and returns its cursor."""
    try:
        cursor = send()
        columns = [column[0] for column in cursor.description or []]
        rows = [[cell(value) for value in row] for row in cursor.fetchall()] if columns else []
        return {"changed": -1 if cursor.rowcount is None else cursor.rowcount, "columns": columns, "rows": rows}
    except Exception as error:
        cause = root_cause(error)
        connection = project.adapter.connections.get_thread_connection()
        return {
            # dbt's message, from which it has taken values that may be private.
            "error": str(getattr(error, "msg", error)) or type(cause).__name__,
            "sqlstate": getattr(cause, "pgcode", None) or getattr(cause, "sqlstate", None) or "",
            "native_code": getattr(cause, "errno", None) or 0,
            "lost": connection.state != "open" or project.warehouse.is_lost(connection.handle, cause),
        }


def run_statement(project: Project, sql: str) -> Any:
    connections = project.adapter.connections
    if not project.warehouse.comments_statements:
        sql = connections._add_query_comment(sql)
    return connections.add_query(sql, auto_begin=False)[1]


class Link:
    def __init__(self, links: Links, opening: Message) -> None:
        self._links = links
        self._project = links.sessions.project
        self._calls: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._handle: Any = None
        self._is_busy = False
        self._cancelled_at = -float("inf")
        self._model: Node | None = None
        self._undo: list[Callable[[], Any]] = []
        self._thread = start_thread(lambda: self._serve(opening))

    def take(self, call: Message) -> None:
        if call["call"] != "cancel":
            self._calls.put(call)
        elif self._is_busy and time.monotonic() - self._cancelled_at > SECONDS_BETWEEN_CANCELS:
            self._cancelled_at = time.monotonic()
            with suppress(Exception):  # The connection may be gone, which ends the statement too.
                self._project.warehouse.cancel(self._handle)

    def close(self) -> None:
        self.take({"call": "cancel"})
        self.take({"call": "close"})
        self._thread.join()

    def _serve(self, opening: Message) -> None:
        engine, connections = self._links.engine, self._project.adapter.connections
        try:
            engine.answer(opening, lambda: self._open(opening["link"]))
            while (call := self._calls.get())["call"] == "send":
                engine.answer(call, lambda: self._send(call))
        finally:
            connection = connections.get_if_exists()
            connections.clear_thread_connection()
            with suppress(Exception):  # It may be broken, and the server rolls back in any case.
                connections.close(connection)
            self._links.sessions.note_closed()

    def _open(self, number: int) -> None:
        if header := self._project.adapter.connections.query_header:
            header.reset()
        self._handle = self._project.adapter.acquire_connection(f"{LINK_NAME}{number}").handle
        self._project.warehouse.lend(self._handle)

    def _send(self, call: Message) -> Message:
        def send() -> Any:
            if (model := self._links.models.get(call["node"])) and model is not self._model:
                self._work_for(model)
            return run_statement(self._project, call["sql"])

        self._is_busy = True
        reply = reply_to(self._project, send)
        self._is_busy = False
        if call["sql"] in self._links.counts:
            self._links.counts[call["sql"]] = reply.get("changed", 0)
        return reply

    def _work_for(self, model: Node) -> None:
        """Gives the session the model's query comment, and on Snowflake its warehouse and its tag."""
        adapter, node = self._project.adapter, model.node
        while self._undo:
            self._undo.pop()()
        if adapter.connections.query_header:
            adapter.connections.query_header.set(node.unique_id, node)
        if model.config("snowflake_warehouse"):
            warehouse = adapter.pre_model_hook(node.config)
            self._undo.append(lambda: adapter.post_model_hook(node.config, warehouse))
        if model.config("query_tag") and model.warehouse.keeps_sessions:
            macros = generate_runtime_model_context(node, self._project.config, model.manifest)
            tag = macros["set_query_tag"]()
            self._undo.append(lambda: macros["unset_query_tag"](tag))
        self._model = model


class Links:
    def __init__(self, engine: Engine, sessions: Sessions) -> None:
        self.engine, self.sessions = engine, sessions
        self.models: dict[str, Node] = {}  # Those that are being loaded, by the engine's labels.
        self.counts: dict[str, int] = {}  # A statement that is put here gets its count of rows.
        self._links: dict[int, Link] = {}

    def take(self, call: Message) -> None:
        if call["call"] == "open":
            self._links[call["link"]] = Link(self, call)
        else:
            self._links[call["link"]].take(call)

    def close(self) -> None:
        for link in self._links.values():
            link.close()
