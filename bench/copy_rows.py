"""Copying a partitioned table from PostgreSQL to DuckDB with a recipe, beside arrow-odbc and ConnectorX."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.harness import TOOLS, Bench, Figure, Project, Timing, expect, timed
from scripts.postgres_server import HOST, USER, Server, installation, postgres_server

SIZES = (1_000_000, 10_000_000)
PARTITIONS = 30
PEERS = Path(__file__).with_name("copy_peers.py")


def fill(server: Server, rows: int) -> str:
    """Returns the totals that every copy must have."""
    tables = "".join(
        f"CREATE UNLOGGED TABLE p{n} PARTITION OF parts FOR VALUES IN ('type {n}');" for n in range(PARTITIONS)
    )
    return server.sql(f"""
        SET client_min_messages = warning;
        DROP TABLE IF EXISTS parts;
        CREATE TABLE parts (id bigint, subtype varchar(20), name varchar(40), qty int, price numeric(12, 2),
                            received timestamp) PARTITION BY LIST (subtype);
        {tables}
        INSERT INTO parts SELECT n, 'type ' || n % {PARTITIONS}, 'part number ' || n, n % 100, n % 10000 / 100.0,
                                 timestamp '2024-01-01' + n * interval '1 second' FROM generate_series(1, {rows}) n;
        VACUUM (FREEZE, ANALYZE) parts;
        SELECT count(*), sum(id), sum(price), sum(length(name)) FROM parts;
    """)


def compare(bench: Bench) -> None:
    """1 and 10 million rows from PostgreSQL to a DuckDB file that may use 256 MB"""
    database = bench.folder / "copy.duckdb"

    def checked(copy: Callable[[], Timing], totals: str) -> Timing:
        database.unlink(missing_ok=True)
        timing = copy()
        check: list[str | Path] = [TOOLS, PEERS, "check", database, "parts"]
        expect(subprocess.run(check, check=True, capture_output=True, text=True).stdout.strip(), totals, "the copy")
        return timing

    with postgres_server() as server:
        project = Project(
            bench.folder,
            f"""
            project.target = "duck"
            [connections.duck]
            adapter = "duckdb"
            path = "{database.name}"
            schema = "main"
            settings.memory_limit = "256MB"
            [connections.postgres]
            {server.connection_keys()}
            [sources.public.parts]
            connection = "postgres"
            partition_key = "subtype"
            [recipes.parts]
            source = "public.parts"
            """,
            {},
        )
        odbc = (
            f"Driver={installation() / 'lib/psqlodbca.so'};Server={HOST};Port={server.port};UID={USER};"
            f"PWD={server.password};Database={USER};UseDeclareFetch=1;Fetch=10000"
        )
        unixodbc = {"LD_LIBRARY_PATH": str(installation() / "lib")}
        url = f"postgresql://{USER}:{server.password}@{HOST}:{server.port}/{USER}"
        tools: dict[str, Callable[[], Timing]] = {
            "Sluice": lambda: project.sluice("run"),
            "arrow-odbc": lambda: timed([TOOLS, PEERS, "arrow-odbc", database, odbc], bench.folder, unixodbc),
            "ConnectorX": lambda: timed([TOOLS, PEERS, "connectorx", database, url], bench.folder),
        }

        ours = []
        for rows in SIZES:
            totals = fill(server, rows)
            timings = bench.interleaved({name: partial(checked, copy, totals) for name, copy in tools.items()})
            for name, timing in timings.items():
                bench.report(Figure(f"{rows:,} rows: {name}", timing.seconds, "s"))
                bench.report(
                    Figure("  peak memory", timing.peak_mb, "MB", ("at most", 512) if name == "Sluice" else None)
                )
            ours.append(timings["Sluice"].seconds)
            bench.report(
                Figure(
                    "arrow-odbc's time over Sluice's", timings["arrow-odbc"].seconds / ours[-1], "x", ("at least", 1)
                )
            )
        bench.report(Figure("Sluice's time for 10x the rows", ours[1] / ours[0], "x", ("at most", 11)))
