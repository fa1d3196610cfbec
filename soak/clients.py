"""Queries through the libpq and libduckdb of the build environment, with no process to start and nothing to install."""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_uint64, c_void_p
from pathlib import Path
from typing import Protocol

from scripts.postgres_server import installation

Rows = list[tuple[str, ...]]


class Client(Protocol):
    def query(self, sql: str) -> Rows:
        """Every value as text, and NULL as empty text."""


class QueryError(RuntimeError):
    pass


class NoSuchTable(QueryError):
    pass


class Unavailable(QueryError):
    """The table is locked against readers, or the server is away."""


def load(name: str, results: dict[str, type]) -> ctypes.CDLL:
    library = ctypes.CDLL(str(installation() / "lib" / name))
    for function, result in results.items():
        getattr(library, function).restype = result
    return library


@functools.cache
def libpq() -> ctypes.CDLL:
    pointers: dict[str, type] = dict.fromkeys(["PQconnectdb", "PQexec"], c_void_p)
    return load("libpq.so", pointers | dict.fromkeys(["PQgetvalue", "PQresultErrorField", "PQerrorMessage"], c_char_p))


@functools.cache
def libduckdb() -> ctypes.CDLL:
    return load("libduckdb.so", {"duckdb_value_varchar": c_void_p, "duckdb_result_error": c_char_p})


class Postgres:
    """One session, which connects again after it was lost."""

    SUCCESS = (1, 2)  # PGRES_COMMAND_OK and PGRES_TUPLES_OK
    SQLSTATE = ord("C")

    def __init__(self, login: str) -> None:
        self.login = login
        self.handle = c_void_p()

    def close(self) -> None:
        libpq().PQfinish(self.handle)
        self.handle = c_void_p()

    def query(self, sql: str) -> Rows:
        pq = libpq()
        if not self.handle:
            self.handle = c_void_p(pq.PQconnectdb(self.login.encode()))
        result = c_void_p(pq.PQexec(self.handle, sql.encode()))
        try:
            if pq.PQresultStatus(result) not in self.SUCCESS:
                raise self.failure(pq.PQresultErrorField(result, self.SQLSTATE))
            columns = range(pq.PQnfields(result))
            return [tuple(pq.PQgetvalue(result, r, c).decode() for c in columns) for r in range(pq.PQntuples(result))]
        finally:
            pq.PQclear(result)

    def failure(self, state: bytes | None) -> QueryError:
        message = libpq().PQerrorMessage(self.handle).decode()
        if libpq().PQstatus(self.handle) != 0:
            self.close()
            return Unavailable(message)
        if state in (b"42P01", b"3F000"):
            return NoSuchTable(message)
        return Unavailable(message) if state == b"55P03" else QueryError(message)


class DuckDB:
    def __init__(self, connection: c_void_p) -> None:
        self.connection = connection

    def query(self, sql: str) -> Rows:
        duck = libduckdb()
        result = (c_uint64 * 6)()  # duckdb_result
        try:
            if duck.duckdb_query(self.connection, sql.encode(), result) != 0:
                message = duck.duckdb_result_error(result).decode()
                raise NoSuchTable(message) if "does not exist" in message else QueryError(message)
            columns, rows = range(duck.duckdb_column_count(result)), range(duck.duckdb_row_count(result))
            return [tuple(self.value(result, column, row) for column in columns) for row in rows]
        finally:
            duck.duckdb_destroy_result(result)

    @staticmethod
    def value(result: object, column: int, row: int) -> str:
        text = c_void_p(libduckdb().duckdb_value_varchar(result, c_uint64(column), c_uint64(row)))
        value = ctypes.string_at(text).decode() if text else ""
        libduckdb().duckdb_free(text)
        return value


@contextmanager
def duckdb(file: Path, read_only: bool) -> Iterator[DuckDB]:
    """Read-only, it leaves a killed run's write-ahead log for the next run to recover."""
    duck = libduckdb()
    config, database, connection, problem = c_void_p(), c_void_p(), c_void_p(), c_char_p()
    duck.duckdb_create_config(byref(config))
    duck.duckdb_set_config(config, b"threads", b"1")
    duck.duckdb_set_config(config, b"autoinstall_known_extensions", b"false")
    duck.duckdb_set_config(config, b"access_mode", b"read_only" if read_only else b"read_write")
    try:
        if duck.duckdb_open_ext(bytes(file), byref(database), config, byref(problem)) != 0:
            raise QueryError(problem.value)
        duck.duckdb_connect(database, byref(connection))
        yield DuckDB(connection)
    finally:
        duck.duckdb_disconnect(byref(connection))
        duck.duckdb_close(byref(database))
        duck.duckdb_destroy_config(byref(config))
