"""The campaign on a real PostgreSQL."""

import re
from collections.abc import Callable

from scripts.postgres_server import HOST, USER, Server
from soak import rivals
from soak.clients import Client, Postgres
from soak.project import Project
from soak.proxied_site import ProxiedSite
from soak.proxy import Proxy
from soak.site import Fault
from soak.workloads import NEW_SOURCE, OLD_SOURCE, fill_source

# Each takes one safeguard out of Sluice's statements on their way to the server.
REMOVALS: dict[str, Callable[[str], str]] = {
    "fence": lambda sql: re.sub(r" AND commit_sequence < \d+ AND lease_epoch = \d+ AND lease_owner = '[^']*'", "", sql),
    "transaction": lambda sql: re.sub(r"\b(BEGIN(?=; SET )|COMMIT$|ROLLBACK$)", "RESET geqo", sql),
}


class PostgresSite(ProxiedSite):
    server: Server

    def __init__(self, server: Server, table_locks: bool) -> None:
        super().__init__()
        self.server = server
        self.table_locks = table_locks
        self.database = "table_locks" if table_locks else "row_locks"
        server.create_database(self.database, table_locks)
        login = f"host={HOST} port={server.port} user={USER} password={server.password} dbname={self.database}"
        self.admin = Postgres(f"{login} options='-c client_min_messages=error'")
        # It must not wait for a lock, since the proxy holds the lock's owner until the read is over.
        self.watcher = Postgres(f"{login} options='-c client_min_messages=error -c lock_timeout=1'")
        self.without: str | None = None
        self.prepared = 0
        self.kept: set[str] = set()
        # Hashing the password 4,096 times is most of what a connection costs.
        self.admin.query(f"SET scram_iterations = 1; ALTER ROLE {USER} PASSWORD '{server.password}'")

    def keys(self, port: int, fault: Fault | None = None) -> str:
        return f"""adapter = "postgres"
            host = "{HOST}"
            port = {port}
            user = "{USER}"
            password = "{self.server.password}"
            database = "{self.database}"
            sslmode = "disable"
            lock_timeout_ms = 1000
            {rivals.lease_key(fault)}
            capabilities.delete_lock = "{"table" if self.table_locks else "row"}"
            """

    def new_proxy(self, after_write: Callable[[], None]) -> Proxy:
        return Proxy(self.server.port, REMOVALS[self.without] if self.without else str, after_write)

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
                self.connect(project, self.server.port)
                project.load_elsewhere()
                copy_schema(client, "analytics", start)
                self.kept.add(start)
            client.query(fill_source(NEW_SOURCE))


def copy_schema(client: Client, source: str, copy: str) -> None:
    client.query(f"CREATE SCHEMA {copy}")
    for (table,) in client.query(f"SELECT tablename FROM pg_tables WHERE schemaname = '{source}'"):
        old, new = f"{source}.{table}", f"{copy}.{table}"
        client.query(f"CREATE TABLE {new} (LIKE {old} INCLUDING ALL); INSERT INTO {new} TABLE {old}")
