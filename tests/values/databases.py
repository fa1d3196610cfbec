"""Four databases, each read and written through its own client, and a project that copies between them."""

import atexit
import json
import os
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import duckdb

from scripts.mariadb_server import mariadb_server
from scripts.postgres_server import postgres_server

CLEANUP = ExitStack()
atexit.register(CLEANUP.close)


def new_folder():
    return Path(CLEANUP.enter_context(tempfile.TemporaryDirectory(prefix="sluice-values-")))


@cache
def server_of(start, *settings):
    return CLEANUP.enter_context(start(*settings))


class Database:
    """Sources are in the schema `raw`, and copies in `marts`. Both start empty."""

    schema = "raw"
    quote = '"'

    def cells(self, table):
        """Each column's values in the order of `id`: bytes for a binary column, and otherwise the database's text."""
        types = self.types(table)
        values = ", ".join(self.as_hex(f"{self.quote}{name}{self.quote}", kind) for name, kind in types.items())
        rows = self.rows(f"SELECT {values} FROM {table} ORDER BY id")

        def value(cell, kind):
            if cell in (None, "NULL"):
                return None
            return bytes.fromhex(cell) if self.is_binary(kind) else bytes.fromhex(cell).decode()

        return {name: [value(row[at], kind) for row in rows] for at, (name, kind) in enumerate(types.items())}

    def types(self, table):
        schema, name = table.split(".")
        return dict(
            self.rows(
                f"SELECT column_name, {self.type_column} FROM information_schema.columns "
                f"WHERE table_schema = '{schema}' AND table_name = '{name}' ORDER BY ordinal_position"
            )
        )

    def is_binary(self, kind):
        return any(word in kind.lower() for word in ("blob", "binary", "bytea"))

    def column(self, query):
        return [row[0] for row in self.rows(query)]


class DuckDb(Database):
    type_column = "data_type"

    def __init__(self):
        self.file = new_folder() / "warehouse.duckdb"
        self.rows("CREATE SCHEMA raw")

    def keys(self):
        return f'adapter = "duckdb"\npath = "{self.file}"'

    def rows(self, sql):
        with duckdb.connect(self.file, config={"storage_compatibility_version": "v1.2.0"}) as connection:
            return connection.execute(f"SET TimeZone = 'UTC'; {sql}").fetchall()

    def text(self, value):
        return f"decode(from_hex('{value.encode().hex()}'))"

    def binary(self, value):
        return f"from_hex('{value.hex()}')"

    def as_hex(self, column, kind):
        return f"hex({column})" if kind == "BLOB" else f"hex({column}{'::DOUBLE' * (kind == 'FLOAT')}::VARCHAR)"


class Postgres(Database):
    type_column = "data_type"

    def __init__(self):
        self.server = server_of(postgres_server)
        self.rows("DROP SCHEMA IF EXISTS raw, marts CASCADE; CREATE SCHEMA raw")

    def keys(self):
        return self.server.connection_keys()

    def rows(self, sql):
        printed = self.server.sql(f"SET client_min_messages = warning; SET timezone = 'UTC'; {sql}")
        return [line.split("|") for line in printed.splitlines()]

    def text(self, value):
        return f"convert_from({self.binary(value.encode())}, 'UTF8')"

    def binary(self, value):
        return f"decode('{value.hex()}', 'hex')"

    def as_hex(self, column, kind):
        text = f"convert_to(format('%s', {column}{'::float8' * (kind == 'real')}), 'UTF8')"
        return f"CASE WHEN {column} IS NULL THEN 'NULL' ELSE encode({column if kind == 'bytea' else text}, 'hex') END"


class MariaDb(Database):
    type_column = "column_type"
    quote = "`"

    def __init__(self, *settings):
        self.server = server_of(mariadb_server, *settings)
        self.rows(
            "SET foreign_key_checks = 0; DROP SCHEMA IF EXISTS marts; DELETE FROM mysql.tables_priv WHERE db = 'marts';"
            "FLUSH PRIVILEGES; CREATE OR REPLACE SCHEMA raw CHARACTER SET utf8mb4"
        )

    def keys(self):
        return self.server.connection_keys()

    def rows(self, sql):
        printed = self.server.sql(f"SET time_zone = '+00:00', sql_mode = 'NO_AUTO_CREATE_USER'; {sql}")
        return [line.split("\t") for line in printed.splitlines()]

    def text(self, value):
        return f"CONVERT({self.binary(value.encode())} USING utf8mb4)"

    def binary(self, value):
        return f"x'{value.hex()}'"

    def is_binary(self, kind):
        return super().is_binary(kind) or kind in ("bit(64)", "point")

    def as_hex(self, column, kind):
        if self.is_binary(kind):
            return f"HEX(CAST({column} AS BINARY))"
        value = {"float": f"CAST({column} AS DOUBLE)", "bit(1)": f"{column} + 0"}.get(kind, column)
        return f"HEX(CAST({value} AS CHAR CHARACTER SET utf8mb4))"


class Sqlite(Database):
    schema = "main"

    def __init__(self):
        self.file = new_folder() / "source.db"

    def keys(self):
        return f'adapter = "odbc"\ndialect = "sqlite"\ndatabase = "{self.file}"'

    def rows(self, sql, parameters=()):
        with closing(sqlite3.connect(self.file)) as connection, connection:
            if ";" in sql.rstrip(";"):
                return connection.executescript(sql).fetchall()
            return connection.execute(sql, parameters).fetchall()

    def text(self, value):
        return f"CAST({self.binary(value.encode())} AS TEXT)"

    def binary(self, value):
        return f"x'{value.hex()}'"

    def cells(self, table):
        names = [row[1] for row in self.rows(f"PRAGMA table_info({table.split('.')[1]})")]
        rows = self.rows(f"SELECT * FROM {table} ORDER BY id")
        return {
            name: [repr(row[at]) if isinstance(row[at], int | float) else row[at] for row in rows]
            for at, name in enumerate(names)
        }


class Project:
    def __init__(self, target, source=None):
        self.folder = new_folder()
        self.source = source
        self.toml = f'[project]\ntarget = "main"\n[connections.main]\nschema = "marts"\n{target.keys()}\n'
        if source is not None:
            self.toml += f"[connections.source]\n{source.keys()}\n"

    def copy(self, table, keys="", source_keys="", name=None):
        name = name or table
        self.toml += (
            f'[sources.{name}.{table}]\nconnection = "source"\nschema = "{self.source.schema}"\n{source_keys}\n'
            f'[recipes.{name}]\nsource = "{name}.{table}"\n{keys}\n'
        )

    def model(self, name, sql, **config):
        settings = ", ".join(f"{key}={json.dumps(value)}" for key, value in config.items())
        (self.folder / "models").mkdir(exist_ok=True)
        (self.folder / f"models/{name}.sql").write_text(f"{{{{ config({settings}) }}}}\n{sql}")

    def command(self, *arguments):
        (self.folder / "sluice.toml").write_text(self.toml)
        return [os.environ["SLUICE"], *arguments, "--project-dir", self.folder]

    def attempt(self, *arguments):
        return subprocess.run(self.command(*arguments), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def succeed(self, *arguments):
        done = self.attempt(*arguments)
        said = "\n".join(line for line in done.stdout.splitlines() if " info " not in line and " success " not in line)
        assert done.returncode == 0, f"exit {done.returncode}: {said[-3000:]}"
        return done.stdout

    def refusal(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode in (1, 2), done.stdout
        return done.stdout
