"""A loopback proxy for the campaign's own server, which can hold, cut or change any one statement.

It speaks PostgreSQL's protocol, and mariadb_proxy.py teaches it MariaDB's.
"""

import functools
import re
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Literal

from scripts.postgres_server import HOST

# Long enough for the client to connect again and repeat its transaction.
LATE_SECONDS = 0.08
# The label and the transaction's settings, which come before the statement in its request.
PREAMBLE = re.compile(r"\s*(/\*.*?\*/\s*)?(BEGIN; )?(SET (LOCAL|TRANSACTION) [^;]*; )*", re.DOTALL)
# How many of these there are depends on timing, so they would make a seed's point wander.
UNCOUNTED = re.compile(r"SET |SHOW |DO GET_LOCK|UPDATE \S+ SET renewed_ms", re.IGNORECASE)

# As a step, every statement that is not one of these.
ANY_WRITE = "write"
READS = ("select", "with", "set", "show")

Verdict = Literal["pass", "cut", "deliver late"]


@dataclass
class Breakpoint:
    """Holds a statement, or its reply, until it is given a verdict."""

    step: str
    skip: int
    holds_reply: bool
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)
    verdict: Verdict = "pass"

    def release(self, verdict: Verdict = "pass") -> None:
        if not self.released.is_set():
            self.verdict = verdict
            self.released.set()

    def hold(self) -> Verdict:
        self.reached.set()
        self.released.wait()
        return self.verdict


def receive(peer: socket.socket, size: int) -> bytes:
    data = peer.recv(size, socket.MSG_WAITALL) if size else b""
    if len(data) < size:
        raise ConnectionError
    return data


def receive_message(peer: socket.socket, tag_size: int = 1) -> bytes:
    """A tag, a length that counts itself, and a body. A connection's first message has no tag."""
    head = receive(peer, tag_size + 4)
    return head + receive(peer, int.from_bytes(head[tag_size:]) - 4)


def ask(server: socket.socket, sql: str) -> bytes:
    """The whole reply: up to ReadyForQuery, a request for COPY's rows, or the end of the connection."""
    body = sql.encode() + b"\0"
    server.sendall(b"Q" + (len(body) + 4).to_bytes(4) + body)
    reply = [b""]
    with suppress(ConnectionError):
        while not reply[-1].startswith((b"Z", b"G")):
            reply.append(receive_message(server))
    return b"".join(reply)


class Proxy:
    """Serves one run and its rivals. A step is a request's first word, or `commit` if it ends with that."""

    def __init__(self, server_port: int, rewrite: Callable[[str], str], after_write: Callable[[], None]) -> None:
        self.server_port = server_port
        self.rewrite = rewrite
        self.after_write = after_write
        self.listener = socket.create_server((HOST, 0))
        self.port: int = self.listener.getsockname()[1]
        self.breakpoint: Breakpoint | None = None
        self.down = False
        self.statements: list[str] = []
        self.steps: list[str] = []
        self.lock = threading.Lock()
        self.sessions: list[threading.Thread] = []

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Ends when every statement that was sent has been dealt with."""
        acceptor = threading.Thread(target=self.accept, daemon=True)
        acceptor.start()
        try:
            yield
        finally:
            if self.breakpoint:
                self.breakpoint.release()
            self.listener.shutdown(socket.SHUT_RDWR)
            acceptor.join()
            self.listener.close()
            for session in self.sessions:
                session.join()

    def accept(self) -> None:
        with suppress(OSError):
            while True:
                session = threading.Thread(target=self.serve, args=[self.listener.accept()[0]], daemon=True)
                self.sessions.append(session)
                session.start()

    def serve(self, client: socket.socket) -> None:
        with client, suppress(OSError), socket.create_connection((HOST, self.server_port)) as server:
            for peer in (client, server):
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server.sendall(receive_message(client, tag_size=0))
            while True:
                ready = select.select([server, client], [], [])[0][0]
                message = receive_message(ready)
                if self.down:
                    return
                if ready is server:
                    client.sendall(message)
                elif message.startswith(b"Q"):
                    self.relay(message[5:-1].decode(), client, functools.partial(ask, server))
                else:
                    server.sendall(message)

    def count(self, step: str) -> Breakpoint | None:
        with self.lock:
            point = self.breakpoint
            if point and point.step == ANY_WRITE and step not in READS:
                step = ANY_WRITE
            due = point is not None and point.step == step and self.steps.count(step) == point.skip
            self.steps.append(step)
            return point if due else None

    def relay(self, sql: str, client: socket.socket, send: Callable[[str], bytes]) -> None:
        self.statements.append(sql)
        bare = PREAMBLE.sub("", sql, count=1).partition("\n/* {")[0]
        step = "commit" if bare.endswith("COMMIT") else re.split(r"\W", bare, maxsplit=1)[0].lower()
        point = None if UNCOUNTED.match(bare) else self.count(step)
        verdict = point.hold() if point and not point.holds_reply else "pass"
        if verdict == "cut":
            raise ConnectionError
        if verdict == "deliver late":
            client.shutdown(socket.SHUT_RDWR)
            time.sleep(LATE_SECONDS)
        reply = send(self.rewrite(sql))
        if step not in READS:
            self.after_write()
        if point and point.holds_reply and point.hold() == "cut":
            raise ConnectionError
        client.sendall(reply)
