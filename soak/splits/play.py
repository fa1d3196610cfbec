"""One random project, run after each of some random edits."""

import json
import random
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from scripts.postgres_server import HOST, USER, Server
from soak import clients
from soak.checks import Violation
from soak.project import PATIENCE_SECONDS
from soak.splits.data import ZONES, random_edit, set_up
from soak.splits.queries import Rows, random_query

ROUNDS = 6


class Database(Protocol):
    is_shared: bool  # Others can write while Sluice runs.

    def keys(self) -> str: ...
    def client(self) -> AbstractContextManager[clients.Client]: ...


class Postgres:
    is_shared = True

    def __init__(self, server: Server, port: int) -> None:
        self.server, self.port = server, port
        login = f"host={HOST} port={server.port} user={USER} password={server.password} dbname={USER}"
        self.session = clients.Postgres(f"{login} options='-c client_min_messages=error -c jit=off'")
        self.session.query(f"drop schema if exists analytics, raw cascade; alter database {USER} set jit = off")
        self.session.query("vacuum")

    def keys(self) -> str:
        login = {"host": HOST, "port": self.port, "user": USER, "password": self.server.password, "database": USER}
        return 'adapter = "postgres"\nsslmode = "disable"\n' + "".join(
            f"{k} = {json.dumps(v)}\n" for k, v in login.items()
        )

    @contextmanager
    def client(self) -> Iterator[clients.Client]:
        yield self.session


@dataclass
class DuckDB:
    file: Path
    is_shared: bool = False

    def keys(self) -> str:
        return f'adapter = "duckdb"\npath = "{self.file}"\n'

    def client(self) -> AbstractContextManager[clients.Client]:
        return clients.duckdb(self.file, read_only=False)


class Play:
    def __init__(self, program: Path, folder: Path, database: Database, seed: int, score: Counter[str]) -> None:
        self.program, self.folder, self.database, self.score = program, folder, database, score
        self.rng = random.Random(seed)
        self.zone = self.rng.choice(ZONES)
        self.models: dict[str, Rows] = {}
        self.tables: list[str] = []
        self.edits: list[str] = []
        self.run_seconds = 0.0

    def write_models(self, tables: int) -> None:
        (self.folder / "models").mkdir()
        while len(self.tables) < tables:
            name = f"m{len(self.models)}"
            rows = self.models[name] = random_query(self.rng, self.models, self.rng.choice([1, 1, 2, 2, 3]))
            kind = "view" if self.rng.random() < 0.15 else "table"
            self.tables += [name] * (kind == "table")
            sql = re.sub(r"analytics\.(\w+)", r"{{ ref('\1') }}", rows.sql)
            (self.folder / f"models/{name}.sql").write_text(f"{{{{ config(materialized='{kind}') }}}} {sql}")

    def send(self, sql: str) -> None:
        self.edits.append(sql)
        with self.database.client() as client:
            client.query(sql)

    def start(self, *words: str) -> subprocess.Popen[str]:
        project = f'[project]\nname = "splits"\ntarget = "main"\ntimezone = "{self.zone}"\n'
        (self.folder / "sluice.toml").write_text(
            f'{project}[connections.main]\nschema = "analytics"\nthreads = 3\n{self.database.keys()}'
        )
        return subprocess.Popen(
            [self.program, "run", *words], cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def finish(self, run: subprocess.Popen[str]) -> None:
        with run:
            output = run.communicate(timeout=PATIENCE_SECONDS)[0]
        if run.returncode != 0:
            raise Violation(f"failed: a run ended with status {run.returncode}\n{output[-3000:]}")

    def disturb(self) -> None:
        """A run that is killed, one of only some models, or one during which the inputs change."""
        kind = self.rng.choice(["kills", "kills", "partial runs", "edits during a run"])
        if kind == "partial runs":
            self.finish(self.start("--select", *self.rng.sample(self.tables, len(self.tables) // 3)))
        elif kind == "kills":
            with self.start() as run:
                time.sleep(self.rng.random() * self.run_seconds)
                if run.poll() is not None:
                    return
                run.kill()
        elif self.database.is_shared:
            run = self.start()
            for _ in range(3):
                time.sleep(self.rng.random() * self.run_seconds / 3)
                if "analytics." not in (edit := random_edit(self.rng, self.tables)):
                    self.send(edit)
            self.finish(run)
        else:
            return
        self.score[kind] += 1

    def run_and_check(self, rewrite: dict[str, str]) -> None:
        started = time.monotonic()
        self.finish(self.start())
        self.run_seconds = time.monotonic() - started
        results = json.loads((self.folder / "target/run_results.json").read_text())["models"]
        verdicts = {each["name"]: each["reuse"] for each in results if "reuse" in each}
        with self.database.client() as client:
            client.query(f"set timezone = '{self.zone}'")
            for name in self.tables:
                verdict, sql = verdicts[name], rewrite.get(name, self.models[name].sql)
                table, whole = f"select * from analytics.{name}", f"select * from ({sql}) whole"
                if client.query(
                    f"select 1 from (({table} except all {whole}) union all ({whole} except all {table})) d"
                ):
                    raise Violation(
                        f"wrong table: {name} in {self.zone}, {verdict}\n  {sql}\n  after {self.edits[-6:]}"
                    )
                how = "reloaded " + verdict["split"].split(" on ")[0] if "reloaded" in verdict else "built whole"
                self.score["reused" if verdict["reused"] else how] += 1
                self.score["reloads that fell back to a build"] += "in place" in verdict.get("whole_because", "")

    def play(self, rewrite: dict[str, str]) -> None:
        """`rewrite` has the SQL that the warehouse really runs for a model, if that is other SQL."""
        self.send(set_up(self.rng))
        self.edits.clear()
        self.run_and_check(rewrite)
        for _ in range(ROUNDS):
            for _ in range(self.rng.choice([1, 1, 2, 3])):
                self.send(random_edit(self.rng, self.tables))
            if self.rng.random() < 0.25:
                self.disturb()
                self.send(random_edit(self.rng, self.tables))
            if self.rng.random() < 0.05:
                self.zone = self.rng.choice(ZONES)
            self.run_and_check(rewrite)
        self.score["queries"] += len(self.tables)
