"""A model or a test whose turn has come, on the thread that dbt gave it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dbt.artifacts.schemas.results import RunStatus
from dbt_common.exceptions import DbtRuntimeError

from dbt_sluice.notes import say
from dbt_sluice.project import own_settings
from dbt_sluice.sessions import Sessions

REUSED = getattr(RunStatus, "Reused", RunStatus.Success)
BUILT = (RunStatus.Success, REUSED)
# What these configs ask for is not in a model's query.
FOREIGN_CONFIGS = ("sql_header", "catalog", "catalog_name", "external_volume", "partitioned_by", "sorted_by")


class Node:
    def __init__(self, runner: Any, node: Any, manifest: Any, sessions: Sessions) -> None:
        self.runner, self.node, self.manifest, self.adapter = runner, node, manifest, runner.adapter
        self.sessions, self.project, self.warehouse = sessions, sessions.project, sessions.project.warehouse
        self.own_settings = own_settings(node)
        self.relation = self.project.relation_of(node).incorporate(type="table")
        self.table = str(self.relation)

    def config(self, key: str) -> Any:
        return self.node.config.get(key)

    def cached(self) -> Any:
        """Its table or view as dbt listed it, if there is one."""
        return self.adapter.get_relation(self.relation.database, self.relation.schema, self.relation.identifier)

    def why_unusual(self) -> str:
        """Why its table is not just the rows of its query. Empty if it is."""
        config = next((key for key in FOREIGN_CONFIGS if self.config(key)), "")
        has_pointer = getattr(self.runner, "_should_create_latest_version_pointer", lambda _: False)
        reasons = [
            (self.node.language != "sql", "it is not a SQL model"),
            (config, f"it sets `{config}`"),
            (str(self.config("table_format")).lower() == "iceberg", "it is an Iceberg table"),
            (self.project.is_remote_duckdb(self.node), "its database is not a DuckDB file"),
            (has_pointer(self.node), "it has a latest_version_pointer"),
        ]
        return next((reason for applies, reason in reasons if applies), "")

    def say(self, message: str, is_error: bool = False) -> None:
        say(f"{self.node.name}: {message}", is_error)

    def failure(self, message: str) -> Exception:
        error: Exception = DbtRuntimeError(message)
        return error

    @contextmanager
    def own_transaction(self) -> Iterator[None]:
        """Leaves the model's own connection with no lock, and closed unless the adapter keeps it."""
        with self.sessions.marked(is_idle=False):
            connection = self.adapter.connections.get_thread_connection()
            try:
                yield
                if connection.state == "open":
                    self.warehouse.settle(connection.handle)
            finally:
                if connection.state == "open":
                    self.adapter.release_connection()
                    self.adapter.acquire_connection(self.node.unique_id)

    def query(self, sql: str) -> list[Any]:
        return list(self.adapter.execute(sql, fetch=True)[1].rows)
