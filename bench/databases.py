"""The databases that tools are compared on. Each can save its state and go back to it."""

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.installs import duckdb_shell
from scripts.postgres_server import HOST, USER, Server, postgres_server


class Database(ABC):
    # Sluice, dbt and SQLMesh all know the database by this name.
    kind: str
    table_locks = False

    @abstractmethod
    def login(self) -> dict[str, str | int]:
        """The keys of a connection, as Sluice and dbt spell them."""

    @abstractmethod
    def shell(self) -> list[str]:
        """The database's own client, which prints bare values, stops at an error, and takes `-f FILE`."""

    @abstractmethod
    def save(self, name: str) -> None:
        """First does the housekeeping that new rows leave, so that no tool pays for it."""

    @abstractmethod
    def restore(self, name: str) -> None: ...

    def sql(self, text: str) -> str:
        return subprocess.run(self.shell(), input=text, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class DuckDb(Database):
    kind = "duckdb"

    def __init__(self, folder: Path) -> None:
        self.file = folder / "warehouse.duckdb"

    def login(self) -> dict[str, str | int]:
        return {"path": str(self.file)}

    def shell(self) -> list[str]:
        return [str(duckdb_shell()), "-no-init", "-batch", "-bail", "-list", "-noheader", str(self.file)]

    def save(self, name: str) -> None:
        self.sql("CHECKPOINT")
        shutil.copy(self.file, self.file.with_name(f"{name}.saved"))

    def restore(self, name: str) -> None:
        self.file.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        shutil.copy(self.file.with_name(f"{name}.saved"), self.file)
        # Or the tool's first commit would wait for the whole copy to reach the disk.
        with self.file.open("rb") as file:
            os.fsync(file.fileno())


class Postgres(Database):
    kind = "postgres"

    def __init__(self, server: Server, table_locks: bool) -> None:
        self.server = server
        self.table_locks = table_locks

    def login(self) -> dict[str, str | int]:
        server = self.server
        return {"host": HOST, "port": server.port, "user": USER, "password": server.password, "database": USER}

    def shell(self) -> list[str]:
        return self.server.psql()

    def save(self, name: str) -> None:
        self.sql("VACUUM (FREEZE, ANALYZE)")
        self.copy(USER, f"saved {name}")

    def restore(self, name: str) -> None:
        self.copy(f"saved {name}", USER)

    def copy(self, source: str, target: str) -> None:
        self.server.sql(
            f"""
            SET client_min_messages = warning;
            DROP DATABASE IF EXISTS "{target}";
            CREATE DATABASE "{target}" TEMPLATE "{source}" STRATEGY FILE_COPY;
            """,
            database="postgres",
        )


@contextmanager
def private_postgres(table_locks: bool = False) -> Iterator[Postgres]:
    with postgres_server(table_locks) as server:
        yield Postgres(server, table_locks)
