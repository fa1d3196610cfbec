"""The Sluice process that serves a dbt command. Each line between the two is a JSON object.

The plugin asks for turns, such as the load of a model. During one the engine makes calls, which the thread that asked
answers, and the last of which is `end`.
"""

from __future__ import annotations

import contextvars
import itertools
import json
import queue
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

PROGRAM = Path(__file__).parent / "engine" / "bin" / "sluice"
SECONDS_BETWEEN_CHECKS = 0.05

Message = dict[str, Any]


def start_thread(work: Callable[[], None]) -> threading.Thread:
    """The thread has this one's context, in which dbt keeps the invocation for its log."""
    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    return thread


class Engine:
    def __init__(self, take: Callable[[Message], None]) -> None:
        """`take` gets the calls that belong to no turn, and must not wait."""
        # In a session of its own, so that Ctrl-C reaches only dbt, which decides what stops.
        self._process = subprocess.Popen(
            [PROGRAM, "--serve-dbt"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._turns: dict[int, queue.SimpleQueue[Message]] = {}
        self._reader = start_thread(lambda: self._read(take))

    def _read(self, take: Callable[[Message], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for call in map(json.loads, lines):
                if "turn" not in call:
                    take(call)
                elif calls := self._turns.get(call["turn"]):
                    calls.put(call)

    def turn(self, request: Message, is_stopping: Callable[[], bool] = bool) -> Iterator[Message]:
        """Gives the calls of the turn. The last is always `end`, which has an `error` if the turn has failed."""
        number = next(self._numbers)
        calls = self._turns[number] = queue.SimpleQueue()
        self.tell({**request, "turn": number})
        call = {"call": ""}
        while call["call"] != "end":
            if is_stopping():
                self.tell({})  # It cancels its statements and tidies up, for which it goes on calling.
            try:
                call = calls.get(timeout=SECONDS_BETWEEN_CHECKS)
            except queue.Empty:
                if self._reader.is_alive() or not calls.empty():
                    continue
                call = {"call": "end", "error": f"Sluice ended with status {self._process.wait()}"}
            if call["call"] == "end":
                del self._turns[number]
            yield call

    def ask(self, request: Message, send: Callable[[str], Message] | None = None) -> Message:
        """The end of a turn whose only calls are statements for `send`."""
        for call in self.turn(request):
            if call["call"] == "send" and send:
                self.tell({**send(call["sql"]), "id": call["id"]})
        return call

    def answer(self, call: Message, work: Callable[[], Message | None]) -> None:
        try:
            answer = work() or {}
        except Exception as error:
            answer = {"failure": str(error) or type(error).__name__}
        self.tell({**answer, "id": call["id"]})

    def tell(self, message: Message) -> None:
        assert self._process.stdin
        # If it has ended, `turn` says so.
        with self._lock, suppress(BrokenPipeError, ValueError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def close(self) -> None:
        assert self._process.stdin
        with self._lock, suppress(BrokenPipeError):
            self._process.stdin.close()
        self._process.wait()
        self._reader.join()
