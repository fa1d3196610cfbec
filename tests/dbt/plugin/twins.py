"""One dbt project with two targets: dbt alone builds the schema `plain`, and dbt with Sluice builds `sluice`."""

import json
import os
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from unittest import mock

from dbt.cli.main import dbtRunner
from dbt.deprecations import reset_deprecations
from dbt.materializations.incremental.microbatch import MicrobatchBuilder

from scripts.postgres_server import HOST, USER

EVENTS = "{{ source('raw', 'events') }}"
COPY = f"select id, ts, edition from {EVENTS}"
# A batch fails if it has a row of edition 0.
FRAGILE = f"select id, ts, cast(edition || case edition when 0 then 'x' else '' end as int) as edition from {EVENTS}"
THREADS = 4
FILL = {"sluice": {"fill_gaps": True}}


class Postgres:
    kind = "postgres"
    key = {"unique_key": "id"}  # noqa: RUF012

    def __init__(self, server, name):
        self.login = {"host": HOST, "port": server.port, "user": USER, "password": server.password, "dbname": name}

    def let_go(self):
        pass

    def connect(self):
        import psycopg2

        connection = psycopg2.connect(**self.login)
        connection.autocommit = True
        return connection

    def sql(self, text):
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(text)
            return cursor.fetchall() if cursor.description else []


class DuckDB:
    kind = "duckdb"
    key = {}  # noqa: RUF012

    def __init__(self, path):
        self.login = {"path": str(path)}

    def let_go(self):
        """dbt-duckdb keeps the file locked for as long as its process lives."""
        from dbt.adapters.duckdb.connections import DuckDBConnectionManager

        if environment := DuckDBConnectionManager._ENV:
            environment.close()
        DuckDBConnectionManager.close_all_connections()

    def sql(self, text):
        import duckdb

        with duckdb.connect(self.login["path"]) as connection:
            return connection.execute(text).fetchall()


@dataclass
class Outcome:
    success: bool
    results: dict
    events: list

    @property
    def said(self):
        return "\n".join(event.info.msg for event in self.events if event.info.msg.startswith("Sluice: "))

    @property
    def log(self):
        return "\n".join(event.info.msg for event in self.events if event.info.level != "debug")

    @property
    def reused(self):
        return sorted(
            name for name, result in self.results.items() if result["adapter_response"].get("code") == "REUSED"
        )

    def days(self, model, outcome="successful"):
        return sorted(int(start[8:10]) for start, _ in self.results[model]["batch_results"][outcome])

    def summary(self):
        return self.success, {
            name: (
                result["status"].replace("reused", "success"),
                result["batch_results"] and {k: sorted(v) for k, v in result["batch_results"].items()},
            )
            for name, result in self.results.items()
        }


def days(first, end):
    return f"--event-time-start 2024-01-{first:02} --event-time-end 2024-01-{end:02}"


class Twins:
    def __init__(self, folder, database, prefix=""):
        self.folder, self.database, self.sql = folder, database, database.sql
        output = {"type": database.kind, **database.login, "threads": THREADS}
        outputs = {name: {**output, "schema": prefix + name} for name in ("plain", "sluice")}
        # By itself, dbt 1.9 deadlocks once every thread has a model that waits for its concurrent batches.
        outputs["plain"]["threads"] = 16
        self.write("profiles.yml", {"test": {"target": "sluice", "outputs": outputs}})
        self.write("dbt_project.yml", {"name": "test", "profile": "test"})
        tables = [{"name": "events", "config": {"event_time": "ts"}}]
        self.write("models/sources.yml", {"sources": [{"name": "raw", "tables": tables}]})
        # Four rows on each of 1 to 9 January.
        rows = ", ".join(
            f"({n}, cast('2024-01-{n // 4 + 1:02} {n % 4 * 7:02}:00:00' as timestamp), 1)" for n in range(36)
        )
        self.sql("create schema raw")
        self.sql("create table raw.events (id int, ts timestamp, edition int)")
        self.sql(f"insert into raw.events values {rows}")

    def write(self, path, content):
        file = self.folder / path
        file.parent.mkdir(exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def model(self, name, sql=COPY, **config):
        if "materialized" not in config:
            batches = {"event_time": "ts", "batch_size": "day", "begin": "2024-01-01"}
            config = {
                "materialized": "incremental",
                "incremental_strategy": "microbatch",
                **batches,
                **self.database.key,
                **config,
            }
        arguments = ", ".join(f"{key}={value!r}" for key, value in config.items())
        self.write(f"models/{name}.sql", f"{{{{ config({arguments}) }}}}\n{sql}\n")

    def words(self, command, target):
        words = [*command.split(), "--project-dir", self.folder, "--profiles-dir", self.folder]
        return [*map(str, words), "--target", target, "--target-path", str(self.folder / f"target-{target}")]

    def dbt(self, command, today=6, target="sluice", plugin=None):
        """As if it were some time on that day of January."""
        events = []
        reset_deprecations()  # Those of an earlier test would trip --warn-error.
        ceiling = MicrobatchBuilder.build_end_time

        def end_time(builder):
            return ceiling(builder) if builder.event_time_end else datetime(2024, 1, today + 1, tzinfo=UTC)

        is_on = target == "sluice" if plugin is None else plugin
        with (
            mock.patch.dict(os.environ, SLUICE_DBT="" if is_on else "off"),
            mock.patch.object(MicrobatchBuilder, "build_end_time", end_time),
        ):
            words = [*self.words(command, target), "--log-level", "none", "--log-level-file", "none"]
            ran = dbtRunner(callbacks=[events.append]).invoke(words)
        if ran.exception:
            raise ran.exception
        results = json.loads((self.folder / f"target-{target}/run_results.json").read_text())["results"]
        return Outcome(ran.success, {result["unique_id"].split(".")[2]: result for result in results}, events)

    def run(self, command="run", **how):
        outcome = self.dbt(command, **how)
        assert outcome.success, outcome.log
        return outcome

    def both(self, command="run", today=6, succeeds=True, declined=""):
        """Both must report the same, and leave the same tables."""
        plain, ours = (self.dbt(command, today, target) for target in ("plain", "sluice"))
        assert plain.success == succeeds, plain.log
        assert ours.summary() == plain.summary(), ours.log
        assert not plain.said
        assert not [event for event in ours.events if event.info.level == "warn" and "Sluice" in event.info.msg]
        assert (declined or "loading") in ours.said, ours.log
        assert declined or "dbt runs" not in ours.said, ours.said
        self.check_same()
        return ours

    def reused(self, command="run", succeeds=True):
        """The names of what is reused. Both must report the same, and leave the same tables."""
        plain, ours = (self.dbt(command, target=target) for target in ("plain", "sluice"))
        assert plain.success == succeeds, plain.log
        assert ours.summary() == plain.summary(), ours.log
        self.check_same()
        return " ".join(ours.reused)

    def tables(self, schema):
        found = self.sql(f"select table_name from information_schema.tables where lower(table_schema) = '{schema}'")
        return sorted(name.lower() for (name,) in found)

    def content(self, schema):
        def columns(table):
            return self.sql(
                "select column_name, data_type, character_maximum_length, is_nullable from information_schema.columns "
                f"where lower(table_schema) = '{schema}' and lower(table_name) = '{table}' order by ordinal_position"
            )

        return {
            table: (columns(table), sorted(map(repr, self.sql(f"select * from {schema}.{table}"))))
            for table in self.tables(schema)
            if not table.startswith(("sluice_ledger", "sluice_gate", "sluice_lease"))
        }

    def check_same(self):
        ours, plain = self.content("sluice"), self.content("plain")
        # dbt-duckdb 1.10 leaves its backup behind after a full refresh.
        for table in ours.keys() | {name for name in plain if not name.endswith("__dbt_backup")}:
            assert ours.get(table) == plain.get(table), f"{table}: {ours.get(table)} != {plain.get(table)}"

    def editions(self, table):
        """Of each day from the first, with - for a day that has no rows."""
        found = dict(self.sql(f"select cast(extract(day from ts) as int), min(edition) from sluice.{table} group by 1"))
        return "".join(str(found.get(day, "-")) for day in range(1, max(found, default=0) + 1))

    def each(self, statement):
        """Runs a statement in which {0} stands for the schema, once for each."""
        for schema in ("plain", "sluice"):
            self.sql(statement.format(schema))

    def edit(self, edition):
        self.sql(f"update raw.events set edition = {edition}")
