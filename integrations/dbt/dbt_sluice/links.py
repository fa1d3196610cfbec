"""Carries Sluice's statements over dbt's connections. dbt ties a connection to a thread, so each link has one."""

from __future__ import annotations

import contextvars
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from dbt_sluice.engine import Engine, Message
from dbt_sluice.internals import Model, Session

# Sluice repeats a cancel until the statement ends, and on Snowflake each is a statement too.
SECONDS_BETWEEN_CANCELS = 1


def start_thread(work: Callable[[], None]) -> threading.Thread:
    """The thread has this one's context, in which dbt keeps the invocation and the node for its log."""
    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    return thread


def cell(value: object) -> str | None:
    if isinstance(value, bool):
        return "true" if value else "false"
    return None if value is None else str(value)


def root_cause(error: BaseException) -> BaseException:
    """dbt wraps the driver's error, which has the codes."""
    cause = error.__cause__ or error.__context__
    return root_cause(cause) if cause and type(error).__module__.startswith("dbt") else error


class Link:
    def __init__(self, engine: Engine, model: Model, opening: Message) -> None:
        self._engine = engine
        self._model = model
        self._calls: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._busy: Session | None = None
        self._cancelled_at = -float("inf")
        self._thread = start_thread(lambda: self._serve(opening))

    def take(self, call: Message) -> None:
        if call["call"] != "cancel":
            self._calls.put(call)
        elif (session := self._busy) and time.monotonic() - self._cancelled_at > SECONDS_BETWEEN_CANCELS:
            self._cancelled_at = time.monotonic()
            with suppress(Exception):  # The connection may be gone, which ends the statement too.
                self._model.warehouse.cancel(session.handle)

    def close(self) -> None:
        self.take({"call": "cancel"})
        self.take({"call": "close"})
        self._thread.join()

    def _serve(self, opening: Message) -> None:
        session = Session(self._model, opening["link"])
        try:
            self._engine.answer(opening, session.open)
            while (call := self._calls.get())["call"] == "send":
                self._engine.answer(call, lambda: self._send(session, call["sql"]))
        finally:
            session.close()

    def _send(self, session: Session, sql: str) -> Message:
        self._busy = session
        try:
            changed, columns, rows = session.send(sql)
            return {"changed": changed, "columns": columns, "rows": [[cell(value) for value in row] for row in rows]}
        except Exception as error:
            cause = root_cause(error)
            return {
                # dbt's message, from which it has taken values that may be private.
                "error": str(getattr(error, "msg", error)) or type(cause).__name__,
                "sqlstate": getattr(cause, "pgcode", None) or getattr(cause, "sqlstate", None) or "",
                "native_code": getattr(cause, "errno", None) or 0,
                "lost": self._model.warehouse.is_lost(session.handle, cause),
            }
        finally:
            self._busy = None


class Links:
    CALLS = frozenset({"open", "send", "cancel", "close"})

    def __init__(self, engine: Engine, model: Model) -> None:
        self._engine = engine
        self._model = model
        self._links: dict[int, Link] = {}

    def take(self, call: Message) -> None:
        if call["call"] == "open":
            self._links[call["link"]] = Link(self._engine, self._model, call)
        else:
            self._links[call["link"]].take(call)

    def close(self) -> None:
        for link in self._links.values():
            link.close()
