"""Faults on a real PostgreSQL, placed by the proxy, with a reader looking after every write."""

import re
import resource
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from scripts.postgres_server import HOST, USER, Server
from soak.checks import Reader, Snapshot, Violation
from soak.clients import Client, Postgres, Unavailable
from soak.project import PATIENCE_SECONDS, Process, Project
from soak.proxy import Breakpoint, Proxy
from soak.site import Attempt, Fault, FaultKind
from soak.workloads import NEW_SOURCE, OLD_SOURCE, fill_source

SHORT_LEASE_SECONDS = 1

KINDS = {
    "kill -9": FaultKind(weight=5),
    "SIGTERM": FaultKind(),
    "stop, unlock, resume": FaultKind(weight=3),
    "stop, lease expires, resume": FaultKind(weight=1),
    "dropped connection": FaultKind(weight=3, survivable=True),
    "lost commit reply": FaultKind(step="commit", survivable=True),
    "late commit": FaultKind(step="commit", survivable=True),
    "outage": FaultKind(),
    "server restart": FaultKind(weight=1),
    "racing run": FaultKind(weight=3),
    "failed artifact": FaultKind(weight=1),
}

# Each takes one safeguard out of Sluice's statements on their way to the server.
REMOVALS: dict[str, Callable[[str], str]] = {
    "fence": lambda sql: re.sub(r" AND commit_sequence < \d+ AND lease_epoch = \d+ AND lease_owner = .*", "", sql),
    "transaction": lambda sql: re.sub(r"\b(BEGIN|COMMIT|ROLLBACK)$", "RESET geqo", sql),
}


class PostgresSite:
    kinds = KINDS

    def __init__(self, server: Server, table_locks: bool) -> None:
        self.server = server
        self.table_locks = table_locks
        self.database = "table_locks" if table_locks else "row_locks"
        server.create_database(self.database, table_locks)
        login = f"host={HOST} port={server.port} user={USER} password={server.password} dbname={self.database}"
        self.admin = Postgres(f"{login} options='-c client_min_messages=error'")
        # It must not wait for a lock, since the proxy holds the lock's owner until the read is over.
        self.watcher = Postgres(f"{login} options='-c client_min_messages=error -c lock_timeout=1'")
        self.watching = threading.Lock()
        self.without: str | None = None
        self.prepared = 0
        self.kept: set[str] = set()
        # Hashing the password 4,096 times is most of what a connection costs.
        self.admin.query(f"SET scram_iterations = 1; ALTER ROLE {USER} PASSWORD '{server.password}'")

    def keys(self, port: int, lease_seconds: int = 300) -> str:
        return f"""adapter = "postgres"
            host = "{HOST}"
            port = {port}
            user = "{USER}"
            password = "{self.server.password}"
            database = "{self.database}"
            sslmode = "disable"
            lock_timeout_ms = 1000
            lease_seconds = {lease_seconds}
            capabilities.delete_lock = "{"table" if self.table_locks else "row"}"
            """

    @contextmanager
    def client(self) -> Iterator[Client]:
        # A restart may have ended the session.
        with suppress(Unavailable):
            self.admin.query("SELECT 1")
        yield self.admin

    def prepare(self, project: Project) -> None:
        with self.client() as client:
            client.query("DROP SCHEMA IF EXISTS analytics CASCADE")
            self.prepared += 1
            if self.prepared % 25 == 0:
                # Or the catalog, and the log that a restart replays, would keep growing.
                client.query("VACUUM")
                client.query("CHECKPOINT")
            start = "before_" + project.workload.name.replace("-", "_")
            if start in self.kept:
                copy_schema(client, start, "analytics")
                return
            if project.workload.loaded_before:
                client.query(fill_source(OLD_SOURCE))
                project.connect(self.keys(self.server.port))
                project.load_elsewhere()
                copy_schema(client, "analytics", start)
                self.kept.add(start)
            client.query(fill_source(NEW_SOURCE))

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

        proxy = Proxy(self.server.port, REMOVALS[self.without] if self.without else str, watch)
        expires = fault is not None and fault.kind == "stop, lease expires, resume"
        project.connect(self.keys(proxy.port, SHORT_LEASE_SECONDS) if expires else self.keys(proxy.port))
        if fault:
            proxy.breakpoint = Breakpoint(fault.step, fault.skip, fault.after)
        with proxy.serving(), project.start(*words) as process:
            fired = False
            if fault and (point := proxy.breakpoint) and reaches(process, point):
                self.strike(fault, project, process, proxy, point)
                point.release()
                fired = True
            outcome = project.finish(process, may_be_killed=fault is not None and fault.kind == "kill -9")
        if problems:
            raise problems[0]
        if fault and fault.kind == "failed artifact":
            fired = "cannot write" in outcome.output
        return Attempt(outcome, fired, proxy.steps)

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
                run_rival(project, fault, point.release if fault.variant % 2 else lambda: None)
            case "stop, unlock, resume" | "stop, lease expires, resume":
                process.send_signal(signal.SIGSTOP)
                if fault.kind == "stop, unlock, resume":
                    project.sluice("unlock")
                else:
                    time.sleep(SHORT_LEASE_SECONDS + 0.05)
                run_rival(project, fault, lambda: None)
                process.send_signal(signal.SIGCONT)
            case _:
                raise ValueError(fault.kind)


def copy_schema(client: Client, source: str, copy: str) -> None:
    client.query(f"CREATE SCHEMA {copy}")
    for (table,) in client.query(f"SELECT tablename FROM pg_tables WHERE schemaname = '{source}'"):
        old, new = f"{source}.{table}", f"{copy}.{table}"
        client.query(f"CREATE TABLE {new} (LIKE {old} INCLUDING ALL); INSERT INTO {new} TABLE {old}")


def reaches(process: Process, point: Breakpoint) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not point.reached.wait(0.01):
        if process.poll() is not None:
            return False
        if time.monotonic() > deadline:
            raise Violation(f"hang: Sluice did not end within {PATIENCE_SECONDS} s")
    return True


def run_rival(project: Project, fault: Fault, once_started: Callable[[], None]) -> None:
    """A new request from another folder, or a `retry` of the very request that is still running."""
    is_new = project.workload.repeatable and fault.variant // 2 % 2 == 1
    rival = project.elsewhere() if is_new else project
    with rival.start(*(rival.request() if is_new else ["retry"])) as process:
        once_started()
        rival.finish(process)
