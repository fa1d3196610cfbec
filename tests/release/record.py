"""Records what a released Sluice stores, as text. README.md says how it is run."""

import argparse
import json
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from soak.clients import duckdb

NOW = ("--now", "2024-04-02")
LAST_DAY = "2026-03-09"
EVENTS = """CREATE SCHEMA raw; CREATE TABLE raw.hooks (said VARCHAR);
    CREATE TABLE raw.events AS SELECT n AS id, to_timestamp(1711668600 + n * 28800) AS ts,
        ['a', 'b', NULL][1 + n % 3] AS kind, 1 AS version FROM range(12) t(n)"""
# Partition a is larger than the spool.
PARTS = """CREATE SCHEMA erp; CREATE TABLE erp.parts AS
    SELECT n AS id, if(n < 16, 'a', 'b') AS kind, ' part ' || n AS name, 1 AS version FROM range(20) t(n)"""


def write(database: Path, sql: str) -> None:
    with duckdb(database, read_only=False) as client:
        client.query(sql)


def dump(database: Path) -> str:
    """The database as SQL. A fence's slots that are alike share a statement."""
    with duckdb(database, read_only=True) as client:
        schemas = client.query(
            "SELECT DISTINCT schema_name FROM duckdb_tables() WHERE schema_name <> 'main' ORDER BY 1"
        )
        lines = [f"CREATE SCHEMA {schema};" for (schema,) in schemas]
        for name, labels in client.query("SELECT type_name, labels.array_to_string(' ') FROM duckdb_types()"):
            if labels:
                lines.append(f"CREATE TYPE {name} AS ENUM {tuple(labels.split())};")
        for schema, name, create in client.query(
            "SELECT schema_name, table_name, sql FROM duckdb_tables() ORDER BY 1, 2"
        ):
            table = f'{schema}."{name}"'
            lines.append(create)
            columns = client.query(f"SELECT column_name, column_type FROM (DESCRIBE {table})")
            cells = [literal(*column) for column in columns]
            if name.startswith(("sluice_fence_", "sluice_lease_", "sluice_gate")):
                rest = f"concat_ws(', ', {', '.join(cells[1:])})"
                runs = f"SELECT *, slot_id - rank() OVER (PARTITION BY {rest} ORDER BY slot_id) AS run FROM {table}"
                alike = f"SELECT min(slot_id) AS first, max(slot_id) + 1, {rest} FROM ({runs}) GROUP BY 3, run"
                for first, end, values in client.query(f"{alike} ORDER BY first"):
                    lines.append(f"INSERT INTO {table} SELECT *, {values} FROM range({first}, {end});")
            elif rows := client.query(f"SELECT concat_ws(',', {', '.join(cells)}) FROM {table}"):
                lines.append(f"INSERT INTO {table} VALUES\n" + ",\n".join(f"({row})" for (row,) in rows) + ";")
        lines += [sql for (sql,) in client.query("SELECT sql FROM duckdb_views() WHERE NOT internal")]
    return "\n".join(lines) + "\n"


def literal(column: str, type_name: str) -> str:
    """SQL that spells the column's value as a literal."""
    text = f'"{column}"::VARCHAR'
    if type_name not in ("BIGINT", "INTEGER", "BOOLEAN"):
        text = f"'''' || replace({text}, '''', '''''') || ''''"
    return f"coalesce({text}, 'NULL')"


class Recording:
    """A copy of a project to run in, and the folder that keeps what the runs store."""

    def __init__(self, program: Path, project: Path, scratch: Path) -> None:
        self.program = program
        self.kept = project / "stored"
        shutil.rmtree(self.kept, ignore_errors=True)
        self.folder = Path(shutil.copytree(project, scratch / project.name))

    def sluice(self, *words: str, status: int = 0, fault: str | None = None) -> str:
        settings = self.folder / "sluice.toml"
        plain = settings.read_text()
        if fault:
            settings.write_text(plain.replace("retries = 0", f"retries = 0\nfaults = [{json.dumps(fault)}]"))
        done = subprocess.run([self.program, *words], cwd=self.folder, capture_output=True, text=True)
        settings.write_text(plain)
        if done.returncode != status:
            raise SystemExit(f"sluice {' '.join(words)} exited with {done.returncode}:\n{done.stderr}")
        return done.stdout

    def keep(self, name: str, text: str) -> None:
        """Without the names of this host and this folder."""
        (self.kept / name).parent.mkdir(parents=True, exist_ok=True)
        text = re.sub(rf" {re.escape(socket.gethostname())} (\d+) [0-9a-f]+ ", r" elsewhere \1 0123456789abcdef ", text)
        (self.kept / name).write_text(text.replace(str(self.folder), "/project"))

    def keep_file(self, name: str, file: str) -> None:
        self.keep(name, (self.folder / file).read_text())


def record_shop(shop: Recording) -> None:
    main, erp = shop.folder / "main.duckdb", shop.folder / "source.duckdb"
    write(main, EVENTS)
    write(erp, PARTS)
    shop.sluice("run", *NOW, "--vars", "least=1")
    shop.keep_file("finished/run_results.json", "target/run_results.json")
    shop.keep_file("finished/last_request.json", "target/last_request.json")

    write(main, "UPDATE raw.events SET version = 2")
    write(erp, "UPDATE erp.parts SET version = 2")
    alone = (*NOW, "--vars", "least=1", "--threads", "1")
    for name, words, status, fault in [
        ("rebuild", ("-s", "rebuilt", "merged", "--full-refresh"), 1, "at=evaluate batch=20240331"),
        ("partitions", ("-s", "parts"), 1, "at=record skip=1"),
        ("restatement", ("-s", "daily+", "--event-time-start", "2024-03-30"), -9, "at=insert skip=1 action=kill"),
    ]:
        shop.sluice("run", *words, *alone, status=status, fault=fault)
        shop.keep_file(f"{name}/last_request.json", "target/last_request.json")
        if name == "rebuild":
            shop.keep_file(f"{name}/run_results.json", "target/run_results.json")

    batched = ("by_kind", "daily", "rebuilt", "rolling")
    shop.keep("plan.json", shop.sluice("plan", "-s", *batched, *NOW, "--vars", "least=1", "--format", "json"))
    shop.keep("main.sql", dump(main))
    shop.keep("source.sql", dump(erp))
    shop.keep_file("runs.jsonl", ".sluice/main/runs.jsonl")


def record_advised(advised: Recording, example: Path) -> None:
    usage = ("--usage-dir", str(shutil.copytree(example / "usage", advised.folder / "usage")))
    orders = advised.folder / "models/orders.sql"
    fixed = orders.read_text()
    shutil.copy(example / "models/orders.sql", orders)
    advised.sluice("advise", *usage, "--as-of", "2026-03-01")
    orders.write_text(fixed)
    advised.sluice("advise", *usage, "--as-of", "2026-03-02", "--dismiss", "TRANSFORM_WH", "--reason", "month end")
    state = advised.folder / ".sluice/prod"
    advised.keep("usage.sql", dump(state / "usage.duckdb"))
    for file in state.rglob("*.json"):
        advised.keep(str(file.relative_to(state)), file.read_text())
    # A later export: the last day of each long file, and the short ones whole.
    queries = (example / "usage/query_history.csv").read_text().splitlines()
    marks = [LAST_DAY, *(row.split(",")[0] for row in queries if LAST_DAY in row)]
    for file in (example / "usage").iterdir():
        header, *rows = file.read_text().splitlines(keepends=True)
        latest = [row for row in rows if any(mark in row for mark in marks)]
        advised.keep(f"latest/{file.name}", header + "".join(latest or rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the released sluice")
    parser.add_argument("source", type=Path, help="the release's source tree")
    parser.add_argument("folder", type=Path, help="the release's folder in tests/release")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        program = options.program.resolve()
        record_shop(Recording(program, options.folder / "shop", Path(scratch)))
        if (advised := options.folder / "advised").exists():
            record_advised(Recording(program, advised, Path(scratch)), options.source / "config/advisor")


if __name__ == "__main__":
    main()
