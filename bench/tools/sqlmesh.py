"""SQLMesh's INCREMENTAL_BY_TIME_RANGE models, with its state in the same database, as Sluice's is."""

import json
import re
from datetime import timedelta

from bench.harness import Timing, expect, timed
from bench.installs import installed
from bench.tools.tool import PEER_ENVIRONMENT, Tool
from bench.workload import BEGIN, COLUMN_TYPES, SCHEMA, SOURCE, TABLE

PLAN = ["plan", "--no-prompts", "--skip-tests", "--skip-linter"]


class SqlMesh(Tool):
    name = "SQLMesh"

    def files(self) -> dict[str, str]:
        workload = self.workload
        login = {"database" if key == "path" else key: value for key, value in self.database.login().items()}
        config = {
            "gateways": {"bench": {"connection": {"type": self.database.kind, **login, "register_comments": False}}},
            "default_gateway": "bench",
            "model_defaults": {"dialect": self.database.kind, "start": str(BEGIN)},
        }
        files = {"config.yaml": json.dumps(config)}
        for name, parent in workload.parents().items():
            query = workload.query(f"{SCHEMA}.{parent}" if parent else SOURCE, "ts BETWEEN @start_ts AND @end_ts")
            # SQLMesh's end is the last day to load.
            files[f"models/{name}.sql"] = f"""
                MODEL (name {SCHEMA}.{name}, end '{workload.end - timedelta(1)}',
                       kind INCREMENTAL_BY_TIME_RANGE (time_column ts, batch_size {workload.days_per_query}));
                {query}"""
        files["external_models.yaml"] = json.dumps([{"name": SOURCE, "columns": COLUMN_TYPES}])
        return files

    def command(self, *words: str, threads: int = 1) -> Timing:
        environment = {**PEER_ENVIRONMENT, "SQLMESH__GATEWAYS__BENCH__CONNECTION__CONCURRENT_TASKS": str(threads)}
        return timed([installed("sqlmesh") / "bin/sqlmesh", *words], self.folder, environment)

    def create(self) -> None:
        self.command(*PLAN, "--auto-apply", "--empty-backfill")

    def stored_table(self) -> str:
        schema = f"sqlmesh__{SCHEMA}"
        table = self.database.sql(f"SELECT table_name FROM information_schema.tables WHERE table_schema = '{schema}'")
        return f"{schema}.{table}"

    def restate(self, threads: int) -> Timing:
        return self.command(*PLAN, "--auto-apply", "--restate-model", TABLE, threads=threads)

    def batch_seconds(self, restatement: Timing) -> list[float]:
        return [float(s) for s in re.findall(r"^\[ *\d+/\d+\] .* ([\d.]+)s *$", restatement.output, re.MULTILINE)]

    def idle(self) -> Timing:
        return self.command("run", "--skip-janitor")

    def plan(self) -> Timing:
        timing = self.command(*PLAN, "--explain")
        # It names the first and the last, and counts the rest.
        hidden = re.search(r"Backfill models.*?(\d+) more", timing.output, re.DOTALL)
        expect(hidden and int(hidden[1]) + 2, self.workload.models, "models in SQLMesh's plan")
        return timing
