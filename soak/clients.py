"""Queries through libpq, libmariadb and libduckdb, with no process to start."""

import ctypes
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_uint64, c_void_p
from pathlib import Path
from typing import Protocol

from scripts.postgres_server import HOST, USER, installation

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


@functools.cache
def libmariadb() -> ctypes.CDLL:
    """The ODBC driver's package brings it."""
    library = ctypes.CDLL(str(next(Path("/usr/lib").glob("*-linux-gnu/libmariadb.so.3"))))
    for function in (library.mysql_init, library.mysql_real_connect, library.mysql_store_result):
        function.restype = c_void_p
    library.mysql_error.restype = c_char_p
    library.mysql_fetch_row.restype = ctypes.POINTER(c_char_p)
    return library


class MariaDb:
    """One session, which connects again after it was lost. It takes the checks' SQL as PostgreSQL does."""

    SPELLINGS = (
        ("AS VARCHAR)", "AS CHAR)"),
        ("AS BIGINT)", "AS SIGNED)"),
        ("hour TIMESTAMP", "hour DATETIME"),
    )

    def __init__(self, port: int, password: str, lock_wait_seconds: int) -> None:
        self.login = (HOST.encode(), USER.encode(), password.encode(), None, port, None, c_uint64(0))
        self.lock_wait_seconds = lock_wait_seconds
        self.handle = c_void_p()

    def close(self) -> None:
        libmariadb().mysql_close(self.handle)
        self.handle = c_void_p()

    def query(self, sql: str) -> Rows:
        maria = libmariadb()
        if not self.handle:
            self.handle = c_void_p(maria.mysql_init(None))
            if not maria.mysql_real_connect(self.handle, *self.login):
                raise self.failure()
            self.query(f"SET lock_wait_timeout = {self.lock_wait_seconds}")
        for standard, own in self.SPELLINGS:
            sql = sql.replace(standard, own)
        rows = []
        for statement in sql.split(";"):
            if maria.mysql_query(self.handle, statement.encode()) != 0:
                raise self.failure()
            if result := c_void_p(maria.mysql_store_result(self.handle)):
                while row := maria.mysql_fetch_row(result):
                    rows.append(
                        tuple((row[column] or b"").decode() for column in range(maria.mysql_num_fields(result)))
                    )
                maria.mysql_free_result(result)
            elif maria.mysql_errno(self.handle) != 0:
                raise self.failure()
        return rows

    def failure(self) -> QueryError:
        code, message = libmariadb().mysql_errno(self.handle), libmariadb().mysql_error(self.handle).decode()
        if 2000 <= code < 3000:
            self.close()
            return Unavailable(message)
        # 1412 is for a table that is newer than the statement's snapshot.
        return (
            NoSuchTable(message)
            if code == 1146
            else Unavailable(message)
            if code in (1205, 1412)
            else QueryError(message)
        )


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
