"""Faults on a real server, placed by the proxy, with a reader looking after every write."""

import resource
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from scripts import mariadb_server, postgres_server
from soak import rivals
from soak.checks import Reader, Snapshot
from soak.clients import Client, MariaDb, Postgres, Unavailable
from soak.project import Process, Project, reaches
from soak.proxy import Breakpoint, Proxy
from soak.site import STAGE_PREFIX, Attempt, Fault, FaultKind

BROKEN_LINK = r"SQLSTATE (08|57P)|trying again"
KINDS = {
    "kill -9": FaultKind(weight=5, kills=True),
    "SIGTERM": FaultKind(sign="stopping"),
    rivals.STOP_AND_UNLOCK: FaultKind(weight=3),
    rivals.STOP_PAST_LEASE: FaultKind(weight=1),
    "dropped connection": FaultKind(weight=3, survivable=True, sign=BROKEN_LINK),
    "lost commit reply": FaultKind(step="commit", survivable=True, sign=BROKEN_LINK),
    "late commit": FaultKind(step="commit", survivable=True, sign=BROKEN_LINK),
    "outage": FaultKind(sign=BROKEN_LINK),
    "server restart": FaultKind(weight=1, sign=BROKEN_LINK),
    "racing run": FaultKind(weight=3),
    "failed artifact": FaultKind(weight=1, sign="cannot write"),
}


class ProxiedSite(ABC):
    kinds = KINDS
    overwrites = False
    server: postgres_server.Server | mariadb_server.Server
    admin: Postgres | MariaDb
    watcher: Postgres | MariaDb

    def __init__(self) -> None:
        self.watching = threading.Lock()

    @abstractmethod
    def keys(self, port: int, fault: Fault | None = None) -> str:
        """For a connection in sluice.toml."""

    @abstractmethod
    def new_proxy(self, after_write: Callable[[], None]) -> Proxy: ...

    def connect(self, project: Project, port: int, fault: Fault | None = None) -> None:
        project.connect(self.keys(port, fault), erp_keys=self.keys(port))

    @contextmanager
    def client(self) -> Iterator[Client]:
        # A restart may have ended the session.
        with suppress(Unavailable):
            self.admin.query("SELECT 1")
        yield self.admin

    def attempt(self, project: Project, words: Sequence[str], fault: Fault | None, reader: Reader | None) -> Attempt:
        problems: list[Exception] = []

        def watch() -> None:
            if reader is None:
                return
            with self.watching:
                try:
                    reader.check(Snapshot.read(self.watcher))
                except Unavailable:
                    pass
                except Exception as problem:  # Raised again below, in the scenario's thread.
                    problems.append(problem)

        proxy = self.new_proxy(watch)
        self.connect(project, proxy.port, fault)
        if fault:
            proxy.breakpoint = Breakpoint(fault.step, fault.skip, fault.after)
        with proxy.serving(), project.start(*words) as process:
            fired = False
            if fault and (point := proxy.breakpoint) and reaches(process, point.reached.wait):
                self.strike(fault, project, process, proxy, point)
                point.release()
                fired = True
            outcome = project.finish(process, may_be_killed=fault is not None and fault.kind == "kill -9")
        if problems:
            raise problems[0]
        fired = fired and fault is not None and KINDS[fault.kind].shows_in(outcome)
        return Attempt(outcome, fired, proxy.steps, any(STAGE_PREFIX in sql for sql in proxy.statements))

    def strike(self, fault: Fault, project: Project, process: Process, proxy: Proxy, point: Breakpoint) -> None:
        match fault.kind:
            case "kill -9":
                process.kill()
                process.wait()
                # A statement that had left the process may still arrive.
                point.release("cut" if fault.variant % 2 else "pass")
            case "SIGTERM":
                process.terminate()
            case "dropped connection" | "lost commit reply":
                point.release("cut")
            case "late commit":
                point.release("deliver late")
            case "outage":
                proxy.down = True
                point.release("cut")
            case "server restart":
                self.server.crash()
                with self.watching:
                    self.watcher.close()
            case "failed artifact":
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (16, 16))
            case "racing run":
                # Released, the two run side by side. Held, the second runs wholly between two of the first's steps.
                rivals.run_rival(project, fault, point.release if fault.variant % 2 else lambda: None)
            case rivals.STOP_AND_UNLOCK | rivals.STOP_PAST_LEASE:
                rivals.stop_for_rival(project, fault, process)
            case _:
                raise ValueError(fault.kind)
