"""SQLBuild's microbatch models. It needs DuckDB 2, so here it runs only on PostgreSQL, one batch at a time."""

import json
from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from bench.harness import Timing, timed, toml_keys
from bench.installs import installed
from bench.tools.tool import PEER_ENVIRONMENT, Loader
from bench.workload import BEGIN, MODEL, SCHEMA

CURSOR = "materialized incremental, cursor ts, cursor_type timestamp, cursor_grain day"


def microbatch(parent: str) -> str:
    return f"""{CURSOR}, incremental_strategy delete_insert, incremental_mode microbatch, microbatch_strategy watermark,
        cursor_watermark_mode all, batch_size 1d, cursor_inputs ({parent} (column ts, roles [filter, watermark]))"""


def project_files(login: Mapping[str, Any]) -> dict[str, str]:
    project = toml_keys({"name": "bench", "adapter": "postgres", "default_target": "bench"})
    connection = toml_keys({"dbname" if key == "database" else key: value for key, value in login.items()})
    target = toml_keys({"connection": "bench", "database": login["database"], "schema": SCHEMA})
    source = {"name": "events", "description": "Events", "schema": "raw", "table": "events"}
    return {
        "sqlbuild_project.toml": f"{project}[connections.bench]\n{connection}[targets.bench]\n{target}",
        "sources/raw.yml": json.dumps({"sources": [source]}),
    }


def build(folder: Path, threads: int, first: date, last: date) -> Timing:
    flags = [f"--concurrency={threads}", f"--start-cursor-ts={first}T00:00:00", f"--end-cursor-ts={last}T00:00:00"]
    command = [installed("sqlbuild") / "bin/sqb", "build", "--no-tests", "--no-audits", *flags]
    return timed([str(word) for word in command], folder, PEER_ENVIRONMENT)


class SqlBuild(Loader):
    name = "SQLBuild"

    def files(self) -> dict[str, str]:
        query = self.workload.query('__source("events")')
        model = f'MODEL (description "A copy", {microbatch("events")});\n{query}'
        return {
            **project_files(self.database.login()),
            f"models/{MODEL}.sql": model,
        }

    def create(self) -> None:
        build(self.folder, 1, BEGIN, BEGIN)

    def restate(self, threads: int) -> Timing:
        return build(self.folder, threads, BEGIN, self.workload.end - timedelta(1))
