"""Copying a table between PostgreSQL and DuckDB with a recipe, beside PostgreSQL's own COPY and three libraries."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.harness import TOOLS, Bench, Figure, Project, Target, Timing, expect, timed
from scripts.postgres_server import HOST, USER, Server, installation, postgres_server

PEERS = Path(__file__).with_name("copy_peers.py")
COLUMNS = "id bigint, subtype varchar(20), name varchar(40), qty int, price numeric(12, 2), received timestamp"
TOTALS = "SELECT count(*), sum(id), sum(price), sum(length(name)) FROM {}"
FLOOR = "binary COPY to /dev/null"
TARGETS: dict[str, Target] = {"Sluice, by key": ("at most", 1.7), "Sluice, with no key": ("at most", 2)}


class Copying:
    """`subtype` has 30 values and no index."""

    def __init__(self, bench: Bench, server: Server) -> None:
        self.bench = bench
        self.server = server
        self.database = bench.folder / "copy.duckdb"
        self.totals = ""

    def fill(self, rows: int) -> None:
        self.totals = self.server.sql(f"""
            SET client_min_messages = warning;
            DROP TABLE IF EXISTS parts;
            CREATE UNLOGGED TABLE parts ({COLUMNS});
            INSERT INTO parts SELECT n, 'type ' || n % 30, 'part number ' || n, n % 100, n % 10000 / 100.0,
                                     timestamp '2024-01-01' + n * interval '1 second' FROM generate_series(1, {rows}) n;
            VACUUM (FREEZE, ANALYZE) parts;
            CHECKPOINT;
            {TOTALS.format("parts")};
        """)

    def recipe(self, target: str, source: str, keys: str = "") -> Callable[[], Timing]:
        toml = f"""
            project.target = "{target}"
            [connections.duck]
            adapter = "duckdb"
            path = "{self.database}"
            schema = "main"
            settings.memory_limit = "256MB"
            [connections.postgres]
            {self.server.connection_keys()}
            schema = "back"
            [sources.{source}.parts]
            connection = "{"duck" if target == "postgres" else "postgres"}"
            [recipes.parts]
            source = "{source}.parts"
            {keys}
            """
        return partial(Project(self.bench.new_folder(), toml, {}).sluice, "run")

    def psql(self, *commands: str) -> Timing:
        return timed([*self.server.psql(), *(f"--command={each}" for each in commands)], self.bench.folder)

    def peer(self, tool: str, argument: str) -> Timing:
        # arrow-odbc needs unixODBC.
        libraries = {"LD_LIBRARY_PATH": str(installation() / "lib")} if tool == "arrow-odbc" else None
        return timed([TOOLS, PEERS, tool, self.database, argument], self.bench.folder, libraries)

    def into_duckdb(self, copy: Callable[[], Timing]) -> Timing:
        self.database.unlink(missing_ok=True)
        timing = copy()
        check: list[str | Path] = [TOOLS, PEERS, "check", self.database, "parts"]
        expect(
            subprocess.run(check, check=True, capture_output=True, text=True).stdout.strip(), self.totals, "the copy"
        )
        return timing

    def into_postgres(self, copy: Callable[[], Timing]) -> Timing:
        self.server.sql("SET client_min_messages = warning; DROP SCHEMA IF EXISTS back CASCADE; CHECKPOINT")
        timing = copy()
        expect(self.server.sql(TOTALS.format("back.parts")), self.totals, "the copy")
        return timing

    def out_of_postgres(self, rows: int, with_peers: bool = True) -> None:
        server = self.server
        odbc = (
            f"Driver={installation() / 'lib/psqlodbca.so'};Server={HOST};Port={server.port};UID={USER};"
            f"PWD={server.password};Database={USER};UseDeclareFetch=1;Fetch=10000"
        )
        url = f"postgresql://{USER}:{server.password}@{HOST}:{server.port}/{USER}"
        tools: dict[str, Callable[[], Timing]] = {
            "ADBC": partial(self.peer, "adbc", url),
            "ConnectorX": partial(self.peer, "connectorx", url),
            "arrow-odbc": partial(self.peer, "arrow-odbc", odbc),
            "Sluice, with a step": self.recipe("duck", "public", 'steps = [{ trim = ["name"] }]'),
            "Sluice, by key": self.recipe("duck", "public", 'partition_key = "subtype"'),
            "Sluice, with no key": self.recipe("duck", "public"),
        }
        measures: dict[str, Callable[[], Timing]] = {
            name: partial(self.into_duckdb, copy) for name, copy in tools.items() if with_peers or name in TARGETS
        }
        timings = self.bench.interleaved(
            {FLOOR: partial(self.psql, r"\copy parts to /dev/null (format binary)"), **measures}
        )
        for name, timing in timings.items():
            title = f"{rows // 1_000_000} million to DuckDB: {name}"
            self.bench.report(Figure(title, timing.seconds, "s"))
            if name != FLOOR:
                ratio = timing.seconds / timings[FLOOR].seconds
                self.bench.report(Figure(f"{title}: over the floor", ratio, "x", TARGETS.get(name)))
                self.bench.report(
                    Figure(
                        f"{title}: peak memory", timing.peak_mb, "MB", ("at most", 512) if "Sluice" in name else None
                    )
                )

    def back_to_postgres(self, rows: int) -> None:
        self.into_duckdb(self.recipe("duck", "public"))
        self.peer("csv", "parts.csv")
        create = f"CREATE SCHEMA back; CREATE TABLE back.parts ({COLUMNS})"
        floor, ours = self.bench.interleaved(
            {
                "floor": partial(
                    self.into_postgres, partial(self.psql, create, r"\copy back.parts from parts.csv csv")
                ),
                "Sluice": partial(self.into_postgres, self.recipe("postgres", "main")),
            }
        ).values()
        title = f"{rows // 1_000_000} million to PostgreSQL"
        self.bench.report(Figure(f"{title}: psql's copy of a CSV", floor.seconds, "s"))
        self.bench.report(Figure(f"{title}: Sluice", ours.seconds, "s"))
        self.bench.report(
            Figure(f"{title}: Sluice: over the floor", ours.seconds / floor.seconds, "x", ("at most", 1.2))
        )
        self.bench.report(Figure(f"{title}: Sluice: peak memory", ours.peak_mb, "MB", ("at most", 512)))


def compare(bench: Bench) -> None:
    """Up to 10 million rows between PostgreSQL and a DuckDB file that may use 256 MB"""
    with postgres_server() as server:
        copying = Copying(bench, server)
        copying.fill(1_000_000)
        copying.back_to_postgres(1_000_000)
        copying.fill(2_000_000)
        copying.out_of_postgres(2_000_000)
        copying.fill(10_000_000)
        copying.out_of_postgres(10_000_000)
        copying.back_to_postgres(10_000_000)


def beside_the_floor(bench: Bench) -> None:
    """2 million rows from PostgreSQL to DuckDB, beside psql's binary COPY alone"""
    with postgres_server() as server:
        copying = Copying(bench, server)
        copying.fill(2_000_000)
        copying.out_of_postgres(2_000_000, with_peers=False)
