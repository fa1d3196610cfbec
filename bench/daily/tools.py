"""One graph as a project for each tool. A day's run redoes yesterday and today, in a query each."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from bench.daily.graph import BEGIN, COLUMNS, IS_RECENT, SCHEMA, THREADS, TODAY, YESTERDAY, Model
from bench.harness import SLUICE, Timing, timed, toml_keys, write_files
from bench.installs import installed
from bench.tools import dbt, sqlbuild, sqlmesh
from bench.tools.tool import PEER_ENVIRONMENT

DBT_CONFIG = {
    "view": "materialized='view'",
    "table": "materialized='table'",
    "microbatch": "materialized='incremental', incremental_strategy='microbatch', batch_size='day', lookback=1, "
    f"begin='{BEGIN}'",
    "merge": "materialized='incremental', incremental_strategy='merge', unique_key='id'",
}


def dbt_style(model: Model, more_config: str = "") -> str:
    relation = f"ref('{model.parent}')" if model.parent else "source('raw', 'events')"
    recent = f"{{% if is_incremental() %}} where {IS_RECENT} {{% endif %}}" if model.kind == "merge" else ""
    config = f"config({DBT_CONFIG[model.kind]}, event_time='ts'{more_config})"
    return f"{{{{ {config} }}}}\nselect {COLUMNS} from {{{{ {relation} }}}} {recent}"


class Project(ABC):
    name: str

    def __init__(self, folder: Path, adapter: str, login: Mapping[str, Any], models: Sequence[Model]) -> None:
        self.folder, self.adapter, self.login = folder, adapter, login
        write_files(folder, {**self.settings(), **{f"models/{m.name}.sql": self.sql(m) for m in models}})

    @abstractmethod
    def settings(self) -> dict[str, str]:
        """The files other than models, by path."""

    @abstractmethod
    def sql(self, model: Model) -> str: ...

    @abstractmethod
    def daily_run(self) -> Timing: ...

    def first_run(self) -> None:
        self.daily_run()


class Sluice(Project):
    name = "Sluice"

    def settings(self) -> dict[str, str]:
        keys = toml_keys({"adapter": self.adapter, **self.login, "schema": SCHEMA, "threads": THREADS})
        return {"sluice.toml": f'[connections.bench]\n{keys}[sources.raw.events]\nevent_time = "ts"\n'}

    def sql(self, model: Model) -> str:
        return dbt_style(model)

    def daily_run(self) -> Timing:
        return timed([SLUICE, "run"], self.folder)


class SluiceWithRange(Sluice):
    """As Airflow runs it."""

    name = "Sluice, given a range"

    def first_run(self) -> None:
        """It leaves yesterday open, as the range would otherwise be a restatement."""
        timed([SLUICE, "run", "--now", f"{YESTERDAY}T12:00"], self.folder)

    def daily_run(self) -> Timing:
        bounds = ["--event-time-start", str(YESTERDAY), "--event-time-end", str(TODAY + timedelta(1))]
        return timed([SLUICE, "run", *bounds], self.folder)


class Dbt(Project):
    name = "dbt"

    def settings(self) -> dict[str, str]:
        return dbt.project_files({"type": self.adapter, **self.login, "schema": SCHEMA, "threads": THREADS})

    def sql(self, model: Model) -> str:
        # dbt-postgres merges each batch on a key.
        return dbt_style(model, ", unique_key='id'" if (self.adapter, model.kind) == ("postgres", "microbatch") else "")

    def daily_run(self) -> Timing:
        return dbt.command(self.folder, "run")


class SqlMesh(Project):
    name = "SQLMesh"

    def settings(self) -> dict[str, str]:
        connection = {"type": self.adapter, **self.login, "register_comments": False, "concurrent_tasks": THREADS}
        config = {
            "gateways": {"bench": {"connection": connection}},
            "default_gateway": "bench",
            "model_defaults": {"dialect": self.adapter, "start": str(BEGIN), "allow_partials": True},
        }
        source = {"name": "raw.events", "columns": {"id": "int", "ts": "timestamp", "amount": "int"}}
        return {"config.yaml": json.dumps(config), "external_models.yaml": json.dumps([source])}

    def sql(self, model: Model) -> str:
        kind = {
            "view": "VIEW",
            "table": "FULL",
            "microbatch": "INCREMENTAL_BY_TIME_RANGE (time_column ts, batch_size 1, lookback 1)",
            "merge": "INCREMENTAL_BY_UNIQUE_KEY (unique_key id, lookback 1)",
        }[model.kind]
        relation = f"{SCHEMA}.{model.parent}" if model.parent else "raw.events"
        window = "WHERE ts BETWEEN @start_ts AND @end_ts" if kind.startswith("INCREMENTAL") else ""
        return f"MODEL (name {SCHEMA}.{model.name}, kind {kind});\nSELECT {COLUMNS} FROM {relation} {window}"

    def command(self, *words: str) -> Timing:
        return timed([installed("sqlmesh") / "bin/sqlmesh", *words], self.folder, PEER_ENVIRONMENT)

    def first_run(self) -> None:
        self.command(*sqlmesh.PLAN, "--auto-apply")

    def daily_run(self) -> Timing:
        return self.command("run", "--skip-janitor", "--ignore-cron")


class SqlBuild(Project):
    name = "SQLBuild"

    def settings(self) -> dict[str, str]:
        return sqlbuild.project_files(self.login)

    def sql(self, model: Model) -> str:
        parent = model.parent or "events"
        config = {
            "view": "materialized view",
            "table": "materialized table",
            "microbatch": sqlbuild.microbatch(parent),
            "merge": f"{sqlbuild.CURSOR}, incremental_strategy merge, unique_key [id], cursor_inputs ({parent} ts)",
        }[model.kind]
        relation = f'{"__ref" if model.parent else "__source"}("{parent}")'
        return f'MODEL (description "A copy", {config});\nSELECT {COLUMNS} FROM {relation}'

    def first_run(self) -> None:
        sqlbuild.build(self.folder, THREADS, BEGIN, TODAY)

    def daily_run(self) -> Timing:
        return sqlbuild.build(self.folder, THREADS, YESTERDAY, TODAY)
