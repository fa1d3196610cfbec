"""The campaign on a real MariaDB, through the odbc adapter. There DDL commits, and a DELETE waits for every row."""

from collections.abc import Callable

from scripts.mariadb_server import Server
from scripts.postgres_server import HOST, USER
from soak import rivals
from soak.clients import MariaDb
from soak.mariadb_proxy import MariaDbProxy
from soak.project import Project
from soak.proxied_site import ProxiedSite
from soak.proxy import Proxy
from soak.site import Fault
from soak.workloads import NEW_SOURCE, OLD_SOURCE, fill_source


class MariaDbSite(ProxiedSite):
    def __init__(self, server: Server) -> None:
        super().__init__()
        self.server = server
        self.admin = MariaDb(server.port, server.password, lock_wait_seconds=60)
        # It must not wait for a lock, since the proxy holds the lock's owner until the read is over.
        self.watcher = MariaDb(server.port, server.password, lock_wait_seconds=0)

    def keys(self, port: int, fault: Fault | None = None) -> str:
        return f"""adapter = "odbc"
            dialect = "mariadb"
            host = "{HOST}"
            port = {port}
            user = "{USER}"
            password = "{self.server.password}"
            setup = ["SET innodb_lock_wait_timeout = 1, lock_wait_timeout = 1"]
            {rivals.lease_key(fault)}
            """

    def new_proxy(self, after_write: Callable[[], None]) -> Proxy:
        return MariaDbProxy(self.server.port, str, after_write)

    def prepare(self, project: Project) -> None:
        with self.client() as client:
            client.query("DROP SCHEMA IF EXISTS analytics")
            if project.workload.loaded_before:
                client.query(fill_source(OLD_SOURCE))
                self.connect(project, self.server.port)
                project.load_elsewhere()
            client.query(fill_source(NEW_SOURCE))
