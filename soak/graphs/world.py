"""One project's warehouse, its source, and the runs that work on it, each in a fresh folder."""

import itertools
import json
import random
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from soak.checks import Violation
from soak.clients import NoSuchTable
from soak.graphs.project import BEGIN, SOURCE, Model, Project
from soak.postgres_site import PostgresSite
from soak.project import HANG, PATIENCE_SECONDS, Outcome, Process

HOURS_BETWEEN_ROWS = 5
LEASE_SECONDS = 3
# No window is longer, so from this long after a purge every batch can be loaded again.
LONGEST_WINDOW = timedelta(days=2)


class World:
    def __init__(self, program: Path, folder: Path, site: PostgresSite, project: Project, rng: random.Random) -> None:
        self.program = program
        self.site = site
        self.project = project
        self.rng = rng
        self.folders = (folder / str(number) for number in itertools.count())
        self.transcript: list[str] = []
        self.outputs: dict[int, Path] = {}
        # Where the runs connect, unless a fault is to strike them.
        self.port = site.server.port
        self.now = datetime(BEGIN.year, BEGIN.month, BEGIN.day)
        self.rows = 0
        self.feed_is_down = False
        self.purged_before: datetime | None = None
        self.is_zoned = rng.random() < 0.5
        self.query(
            "DROP SCHEMA IF EXISTS analytics, state, raw, dev CASCADE; CREATE SCHEMA raw; CREATE TABLE raw.events "
            f"(id bigint, ts {'timestamptz' if self.is_zoned else 'timestamp'}, kind text, amount numeric)"
        )

    def query(self, sql: str) -> list[tuple[str, ...]]:
        with self.site.client() as client:
            return client.query(f"SET TimeZone = '{self.project.zone}'; {sql}")

    def advance(self, hours: int) -> None:
        """Moves the project's clock on, and adds the source's rows up to then."""
        self.now += timedelta(hours=hours)
        if self.feed_is_down:
            return
        self.query(
            f"INSERT INTO raw.events SELECT n, timestamp '{BEGIN}' + (n + 3) * interval '{HOURS_BETWEEN_ROWS} hours', "
            f"chr(97 + n % 3), n % 11 FROM generate_series({self.rows}, 2000) n "
            f"WHERE timestamp '{BEGIN}' + (n + 3) * interval '{HOURS_BETWEEN_ROWS} hours' < '{self.now}'"
        )
        self.rows = int(self.query("SELECT max(id) + 1 FROM raw.events")[0][0])

    def purge(self, before: datetime) -> None:
        """Notes what the models that read the source hold of those rows, which they must keep from here on."""
        self.purged_before = before
        for root in self.project.roots():
            self.query(f"CREATE TABLE raw.kept_{root} AS SELECT * FROM analytics.{root} WHERE ts < '{before}'")
        self.query(f"DELETE FROM raw.events WHERE ts < '{before}'")

    @property
    def intact_from(self) -> datetime:
        """Rows that change from this time on lie in windows that the source still has whole."""
        return self.purged_before + LONGEST_WINDOW if self.purged_before else datetime(BEGIN.year, BEGIN.month, 1)

    def command(self, *words: str) -> list[str]:
        return [*words, "--now", str(self.now)]

    @contextmanager
    def start(self, words: Sequence[str], port: int | None = None) -> Iterator[Process]:
        folder = next(self.folders)
        (folder / "models").mkdir(parents=True)
        keys = self.site.keys(port or self.port).replace("lease_seconds = 300", f"lease_seconds = {LEASE_SECONDS}")
        (folder / "sluice.toml").write_text(self.project.toml(f"threads = 3\nretries = 3\nretry_delay_ms = 2\n{keys}"))
        for model in self.project.models:
            (folder / f"models/{model.name}.sql").write_text(model.sql())
        output = (folder / "output").open("w+")
        with (
            output,
            subprocess.Popen([self.program, *words], cwd=folder, stdout=output, stderr=output, text=True) as run,
        ):
            self.transcript.append(f"[{run.pid}] sluice {' '.join(words)}")
            self.outputs[run.pid] = folder / "output"
            try:
                yield run
            finally:
                run.kill()

    def finish(self, process: Process, may_be_killed: bool = False) -> Outcome:
        try:
            status = process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise Violation(HANG) from None
        finally:
            output = self.outputs[process.pid].read_text()
            self.transcript.append(f"[{process.pid}] exit {process.returncode}\n{output}")
        if status not in (0, 1, 2) and not (may_be_killed and status == -9):
            raise Violation(f"crash: Sluice ended with status {status}")
        return Outcome(status, output)

    def sluice(self, words: Sequence[str]) -> Outcome:
        with self.start(words) as process:
            return self.finish(process)

    def succeed(self, words: Sequence[str]) -> str:
        outcome = self.sluice(words)
        if outcome.status != 0:
            raise Violation(f"failed: `{' '.join(words)}` did not succeed, with no fault and no other run")
        return outcome.output

    def last_results(self) -> Any:
        """Of the run that was started last."""
        return json.loads((list(self.outputs.values())[-1].parent / "target/run_results.json").read_text())

    def contents(self, names: Iterable[str]) -> dict[str, list[tuple[str, ...]]]:
        return {name: self.query(f"SELECT t::text FROM analytics.{name} t ORDER BY 1") for name in names}

    def gives_other_rows(self, one: str, other: str) -> bool:
        return bool(self.query(f"(({one}) EXCEPT ALL ({other})) UNION ALL (({other}) EXCEPT ALL ({one})) LIMIT 1"))

    def differs(self, model: Model) -> bool:
        """Whether its table is not what its SQL gives on its parent's present rows, with the history that is purged."""
        table, direct = f"SELECT id, ts, kind, amount FROM analytics.{model.name}", model.direct_sql()
        if self.purged_before and model.parent == SOURCE:
            # The window in which the purge ended keeps its rows, whatever edits have done to the amounts since.
            amount = f"CASE WHEN ts < '{self.purged_before}' OR ts >= '{self.intact_from}' THEN amount END"
            direct = f"{direct} UNION ALL SELECT * FROM raw.kept_{model.name}"
            table, direct = (f"SELECT id, ts, kind, {amount} FROM ({rows}) r" for rows in (table, direct))
        return self.gives_other_rows(table, direct)

    def has_a_row_twice(self, model: Model) -> bool:
        key = "id" if model.kind == "batches by key" else "id, ts"
        try:
            return bool(self.query(f"SELECT 1 FROM analytics.{model.name} GROUP BY {key} HAVING count(*) > 1"))
        except NoSuchTable:
            return False

    def leftovers(self) -> list[str]:
        found = self.query("SELECT tablename FROM pg_tables WHERE tablename ~ '^sluice_(stage|build|flags)'")
        return [name for (name,) in found]
