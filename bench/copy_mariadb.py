"""Copying a table from MariaDB to DuckDB with a recipe, beside the dump that MariaDB's own client makes."""

import subprocess
from functools import partial
from pathlib import Path

from bench.copy_rows import PEERS, TOTALS
from bench.harness import TOOLS, Bench, Figure, Project, Timing, expect, timed
from scripts.mariadb_server import Server, mariadb_server

FLOOR = "the client's dump to /dev/null"


def fill(server: Server, rows: int) -> str:
    """The table of the PostgreSQL benchmark, with a primary key. Returns its totals."""
    return server.sql(f"""
        CREATE OR REPLACE SCHEMA shop CHARACTER SET utf8mb4; USE shop;
        CREATE TABLE parts (id BIGINT PRIMARY KEY, subtype VARCHAR(20), name VARCHAR(40), qty INT, price DECIMAL(12, 2),
                            received DATETIME(6));
        SET unique_checks = 0, foreign_key_checks = 0;
        INSERT INTO parts SELECT seq, concat('type ', seq % 30), concat('part number ', seq), seq % 100,
                                 seq % 10000 / 100, '2024-01-01' + INTERVAL seq SECOND FROM seq_1_to_{rows};
        {TOTALS.format("parts")};
    """).replace("\t", "|")


def dump(server: Server, folder: Path) -> Timing:
    to_nowhere = ["sh", "-c", '"$@" > /dev/null', "sh"]
    return timed([*to_nowhere, *server.client(), "--quick", "--execute=SELECT * FROM shop.parts"], folder)


def copy(bench: Bench, server: Server, totals: str) -> Timing:
    database = bench.folder / "copy.duckdb"
    database.unlink(missing_ok=True)
    toml = f"""
        project.target = "duck"
        [connections.duck]
        adapter = "duckdb"
        path = "{database}"
        schema = "main"
        settings.memory_limit = "256MB"
        [connections.mariadb]
        {server.connection_keys()}
        [sources.shop.parts]
        connection = "mariadb"
        [recipes.parts]
        source = "shop.parts"
        """
    timing = Project(bench.new_folder(), toml, {}).sluice("run")
    check: list[str | Path] = [TOOLS, PEERS, "check", database, "parts"]
    expect(subprocess.run(check, check=True, capture_output=True, text=True).stdout.strip(), totals, "the copy")
    return timing


def compare(bench: Bench) -> None:
    """Up to 10 million rows from MariaDB to a DuckDB file that may use 256 MB"""
    with mariadb_server() as server:
        for millions in (2, 10):
            totals = fill(server, millions * 1_000_000)
            floor, ours = bench.interleaved(
                {FLOOR: partial(dump, server, bench.folder), "Sluice": partial(copy, bench, server, totals)}
            ).values()
            title = f"{millions} million to DuckDB"
            bench.report(Figure(f"{title}: {FLOOR}", floor.seconds, "s"))
            bench.report(Figure(f"{title}: Sluice", ours.seconds, "s"))
            bench.report(Figure(f"{title}: Sluice: over the floor", ours.seconds / floor.seconds, "x", ("at most", 2)))
            bench.report(Figure(f"{title}: Sluice: peak memory", ours.peak_mb, "MB", ("at most", 512)))
