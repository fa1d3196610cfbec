"""Keeps the sessions of dbt and Sluice together within dbt's `threads` plus one, or within what the server allows."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from dbt_sluice.project import Project

LINK_NAME = "Sluice "
TOO_MANY = re.compile(r"too many (connections|clients)|connection slots", re.IGNORECASE)
SECONDS_BETWEEN_LOOKS = 0.02
# A server takes a moment to notice that a session has closed.
SECONDS_BETWEEN_TRIES = 0.1
TRIES = 3
# dbt's main thread opens sessions to cancel the others, so it must not wait for them.
MAIN_THREAD_WAITS_SECONDS = 0.3


def is_link(connection: Any) -> bool:
    return str(connection.name).startswith(LINK_NAME)


class Sessions:
    """A session that is needed takes the place of an idle one, or waits for one to end."""

    def __init__(self, project: Project, close_idle_link: Callable[[], None]) -> None:
        self.project = project
        self._manager = project.adapter.connections
        self._close_idle_link = close_idle_link
        self._limit = project.config.threads + 1
        self._main = threading.current_thread()
        self._changed = threading.Condition()
        self._held = {id(each): each for each in self._manager.thread_connections.values() if each.state == "open"}
        self._opening: set[int] = set()
        self._idle = set(self._held)
        self._opened_at: dict[int, int] = {}
        self._open: Callable[[Any], Any] = self._manager.open

    def open(self, connection: Any) -> Any:
        """Takes the place of the adapter's."""
        if connection.state == "open" or not self.project.warehouse.has_logins:
            return self._open(connection)
        refusals = 0
        while True:
            self._take_place(connection)
            try:
                self._opened_at[id(connection)] = time.monotonic_ns()
                return self._open(connection)
            except Exception as error:
                refusals += 1
                if not TOO_MANY.search(str(error)) or (refusals >= TRIES and not self._accept_limit(connection)):
                    raise
            finally:
                with self._changed:
                    self._opening.discard(id(connection))
            time.sleep(SECONDS_BETWEEN_TRIES)

    def _others(self, connection: Any) -> list[Any]:
        self._held = {key: each for key, each in self._held.items() if each.state == "open" or key in self._opening}
        return [each for each in self._held.values() if each is not connection]

    def _accept_limit(self, connection: Any) -> bool:
        """Whether it is worth waiting. The engine waits for its own sessions by itself."""
        with self._changed:
            others = self._others(connection)
            self._limit = max(1, len(others))
            return any(not (is_link(each) and is_link(connection)) for each in others)

    def _take_place(self, connection: Any) -> None:
        is_main = threading.current_thread() is self._main
        deadline = time.monotonic() + (MAIN_THREAD_WAITS_SECONDS if is_main else float("inf"))
        with self._changed:
            while len(others := self._others(connection)) >= self._limit and time.monotonic() < deadline:
                if idle := next((each for each in others if id(each) in self._idle), None):
                    self._manager.close(idle)
                    continue
                if not is_link(connection):
                    self._close_idle_link()
                elif all(map(is_link, others)) and self._limit <= self.project.config.threads:
                    break  # The server's own refusal tells the engine.
                self._changed.wait(SECONDS_BETWEEN_LOOKS)
            self._held[id(connection)] = connection
            self._opening.add(id(connection))

    def note_closed(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def mark(self, is_idle: bool) -> bool:
        """Says whether this thread's session may be closed for another. Returns what held before."""
        connection = self._manager.get_if_exists()
        if connection is None:
            return True
        with self._changed:
            was_idle = id(connection) in self._idle
            (self._idle.add if is_idle else self._idle.discard)(id(connection))
            self._changed.notify_all()
        if not is_idle:
            self._manager.set_connection_name(connection.name)  # So that it opens again, if it was closed.
        return was_idle

    @contextmanager
    def marked(self, is_idle: bool) -> Iterator[None]:
        before = self.mark(is_idle)
        try:
            yield
        finally:
            self.mark(before)

    def opened_at(self) -> int:
        """When this thread's session was opened, by the monotonic clock. Now, if it is yet to be."""
        connection = self._manager.get_if_exists()
        is_open = connection is not None and connection.state == "open"
        return self._opened_at.get(id(connection), 0) if is_open else time.monotonic_ns()

    def see_all_commits(self) -> None:
        """A session that stays open may miss what the others have committed."""
        connection = self._manager.get_if_exists()
        if self.project.warehouse.keeps_sessions and connection is not None:
            self._manager.close(connection)
            self._manager.set_connection_name(connection.name)
