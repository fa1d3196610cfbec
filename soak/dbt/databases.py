"""The two warehouses, read through their own drivers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import psycopg2

from scripts.postgres_server import HOST, USER, Server

SCHEMAS = ("other", "an", "raw")
STATE_TABLES = ("sluice_ledger", "sluice_gate", "sluice_lease_")


@dataclass
class Relation:
    kind: str
    columns: list[Any]
    properties: list[Any]
    rows: list[str]


Contents = dict[str, Relation]


class Database:
    profile: dict[str, Any]
    error: type[Exception]

    def sql(self, text: str) -> list[Any]:
        raise NotImplementedError

    def describe(self) -> list[Any]:
        """The schema, name, kind, columns and other properties of each table and view."""
        raise NotImplementedError

    def reset(self) -> None:
        for schema in SCHEMAS:
            self.sql(f"drop schema if exists {schema} cascade")
        self.sql("create schema raw; create schema other; create table raw.notes (note text)")
        self.sql("create table raw.events (id int, ts timestamp, amount int)")

    def attempt(self, text: str) -> None:
        try:
            self.sql(text)
        except self.error:
            return

    def contents(self) -> Contents:
        """Of all but Sluice's ledger. A stage or a rebuild that is left behind counts."""
        return {
            f"{schema}.{name}": Relation(kind, columns, sorted(properties or []), self._rows(f'{schema}."{name}"'))
            for schema, name, kind, columns, properties in self.describe()
            if not name.startswith(STATE_TABLES)
        }

    def _rows(self, relation: str) -> list[str]:
        try:
            return sorted(" ".join(map(str, row)) for row in self.sql(f"select * from {relation}"))
        except self.error:  # DuckDB keeps a view whose table has gone or changed.
            return ["cannot be read"]


class Postgres(Database):
    error = psycopg2.Error

    def __init__(self, server: Server) -> None:
        login = {"host": HOST, "port": server.port, "user": USER, "password": server.password, "dbname": USER}
        self.profile = {"type": "postgres", **login}
        self._connection = psycopg2.connect(**login)
        self._connection.autocommit = True
        self.sql("create role reader")

    def sql(self, text: str) -> list[Any]:
        with self._connection.cursor() as cursor:
            cursor.execute(text)
            return list(cursor.fetchall()) if cursor.description else []

    def reset(self) -> None:
        super().reset()
        self.sql("alter role current_user reset timezone")
        self.sql("vacuum pg_class, pg_attribute, pg_depend, pg_type")  # The server has no autovacuum.

    def describe(self) -> list[Any]:
        return self.sql(f"""
            select nspname, relname, relkind::text || relpersistence::text,
              array(select attname || ' ' || format_type(atttypid, atttypmod) from pg_attribute
                    where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum),
              array(select indisunique || regexp_replace(pg_get_indexdef(indexrelid), '.* USING', '') from pg_index
                    where indrelid = c.oid
                    union all select pg_get_constraintdef(oid) from pg_constraint where conrelid = c.oid
                    union all select grantee::regrole || ' ' || privilege_type from aclexplode(relacl)
                    where grantee <> relowner)
            from pg_class c join pg_namespace n on n.oid = relnamespace
            where nspname in {SCHEMAS} and relkind in ('r', 'v', 'm')""")


class DuckDB(Database):
    error = duckdb.Error

    def __init__(self, path: Path) -> None:
        self.profile = {"type": "duckdb", "path": str(path)}
        self._connection = duckdb.connect(str(path))

    def sql(self, text: str) -> list[Any]:
        return list(self._connection.execute(text).fetchall())

    def reset(self) -> None:
        super().reset()
        self.sql("set global timezone = 'UTC'")

    def describe(self) -> list[Any]:
        return self.sql(f"""
            select table_schema, table_name, table_type,
              list(column_name || ' ' || data_type order by ordinal_position), null
            from information_schema.tables join information_schema.columns using (table_schema, table_name)
            where table_schema in {SCHEMAS} group by all""")
