"""A private MariaDB on loopback, for tests and the fault campaign. Its data is thrown away when it stops.

As a program it prints `PORT PASSWORD` for the user `sluice`, and serves until its standard input closes.
"""

import getpass
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from scripts.postgres_server import HOST, START_SECONDS, USER, free_port, stop_with_parent

# A commit reaches the operating system, and so survives a kill of the server.
SETTINGS = [
    "--innodb-flush-log-at-trx-commit=2",
    "--innodb-log-file-size=16M",
    "--skip-name-resolve",
    "--debug-no-sync",
]


def program(name: str) -> str:
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if found is None:
        raise RuntimeError(
            "MariaDB is not installed; install mariadb-server-core, mariadb-client-core and odbc-mariadb"
        )
    return found


class Server:
    def __init__(self, folder: Path, settings: Sequence[str] = ()) -> None:
        self.folder = folder
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.process: subprocess.Popen[bytes] | None = None
        self.options = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}", *SETTINGS]
        # Servers that share a folder for temporary tables remove each other's.
        self.options += [f"--tmpdir={folder}", *settings]

    def create(self) -> None:
        subprocess.run(
            [program("mariadb-install-db"), *self.options, "--skip-test-db"], check=True, capture_output=True
        )
        (self.folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS {USER}@'{HOST}' IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {USER}@'{HOST}' WITH GRANT OPTION;\n"
        )
        self.start()

    def start(self) -> None:
        log = self.folder / "log"
        listening = [f"--bind-address={HOST}", f"--port={self.port}", f"--socket={self.folder / 'socket'}"]
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [program("mariadbd"), *self.options, *listening, f"--init-file={self.folder / 'init.sql'}"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=stop_with_parent,
            )
        deadline = time.monotonic() + START_SECONDS
        while b"ready for connections" not in log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"MariaDB did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.01)

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def crash(self) -> None:
        self.stop()
        self.start()

    def client(self) -> list[str]:
        """The command line of a client that prints bare values."""
        login = [f"--host={HOST}", f"--port={self.port}", f"--user={USER}", f"--password={self.password}"]
        return [program("mariadb"), "--no-defaults", "-NB", "--default-character-set=utf8mb4", *login]

    def sql(self, text: str) -> str:
        return subprocess.run(self.client(), input=text, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def connection_keys(self) -> str:
        """For a connection in sluice.toml."""
        keys = {"dialect": "mariadb", "host": HOST, "port": self.port, "user": USER, "password": self.password}
        return "\n".join(f"{key} = {json.dumps(value)}" for key, value in {"adapter": "odbc", **keys}.items())


@contextmanager
def mariadb_server(*settings: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="sluice-mariadb-") as folder:
        server = Server(Path(folder), settings)
        try:
            server.create()
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with mariadb_server() as running:
        print(running.port, running.password, flush=True)
        sys.stdin.read()
