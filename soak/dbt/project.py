"""A random dbt project: one or two microbatch models on one source, and what reads them."""

import random
from dataclasses import dataclass, field, replace
from typing import Any

SOURCE = "{{ source('raw', 'events') }}"
# A batch fails if it has a row whose amount is 0.
AMOUNT = "cast(amount || case amount when 0 then 'x' else '' end as int)"
BATCH_START = "cast('{{ model.batch.event_time_start if model.batch }}' as timestamp)"
ROWS_SO_FAR = "{% if is_incremental() %} (select count(*) from {{ this }}) {% else %} 0 {% endif %}"

BATCHES = {
    "materialized": "incremental",
    "incremental_strategy": "microbatch",
    "event_time": "ts",
    "batch_size": "day",
    "begin": "2024-01-01",
}

# Each gives the columns id, ts and amount, so that any can read any other.
SHAPES = {
    "copy": f"select id, ts, {AMOUNT} as amount from INPUT",
    "moving keys": f"select id % 4 as id, max(ts) as ts, max({AMOUNT}) as amount from INPUT group by 1",
    "daily total": f"select cast(extract(day from {BATCH_START}) as int) as id, {BATCH_START} as ts, "
    f"cast(1 + coalesce(sum({AMOUNT}), 0) as int) as amount from INPUT",
    "stray rows": f"select id, ts + interval '9 hours' as ts, {AMOUNT} as amount from INPUT",
    "null keys": f"select nullif(id, 11) as id, ts, {AMOUNT} as amount from INPUT",
    "reads itself": f"select id, ts, cast({AMOUNT} + {ROWS_SO_FAR} as int) as amount from INPUT",
}
PIVOT = f"pivot (select id, ts, {AMOUNT} as amount, 'k' || id // 15 as kind from INPUT) on kind using count(*)"
EXTRAS = [
    "",
    ", 1 as added",
    ", 1 as renamed",
    ", cast('ab' as varchar(2)) as word",
    ", cast('abcd' as varchar(4)) as word",
    ", cast(1 as bigint) as added",
    "{% if model.batch and model.batch.event_time_start.day is even %}, 2 as on_even_days {% endif %}",
    ", {{ 1 if is_incremental() else 0 }} as was_incremental",
]

NOTE = (
    "insert into raw.notes values ('WHEN {{ this.name }} {{ model.batch and model.batch.id }} {{ is_incremental() }}')"
)
PRE_HOOKS: list[Any] = [
    NOTE.replace("WHEN", "before"),
    {"sql": NOTE.replace("WHEN", "outside"), "transaction": False},
    "{% if model.batch and is_incremental() %} delete from {{ this }} "
    "where ts >= '{{ model.batch.event_time_start }}' {% endif %}",
    "{% if is_incremental() %} delete from {{ this }} where ts < '2024-01-02' {% endif %}",
]
POST_HOOKS: list[Any] = [
    NOTE.replace("WHEN", "after"),
    "insert into raw.notes select 'rows ' || count(*) from {{ this }}",
    "delete from {{ this }} where id % 5 = 1",
    "update {{ this }} set amount = amount + 1000 where amount < 1000",
    # It fails while the table has a row whose amount is 13.
    "insert into raw.notes select cast(cast('x' || amount as int) as text) from {{ this }} where amount = 13",
]
POSTGRES_POST_HOOKS: list[Any] = [
    "create index if not exists {{ this.name }}_by_amount on {{ this }} (amount)",
    {"sql": "analyze {{ this }}", "transaction": False},
]


@dataclass(frozen=True)
class Model:
    sql: str
    config: dict[str, Any]
    extra: str = ""

    def text(self, meta: dict[str, Any]) -> str:
        config = {**self.config, "meta": meta} if meta and "batch_size" in self.config else self.config
        arguments = ", ".join(f"{key}={value!r}" for key, value in config.items())
        sql = f"select * {self.extra} from ({self.sql}) as shaped" if self.extra else self.sql
        return f"{{{{ config({arguments}) }}}}\n{sql}\n"


@dataclass(frozen=True)
class Project:
    adapter: str
    models: dict[str, Model] = field(default_factory=dict)

    @property
    def batched(self) -> list[str]:
        return [name for name, model in self.models.items() if "batch_size" in model.config]

    def edited(self, rng: random.Random) -> "Project":
        name = rng.choice(self.batched)
        model = self.models[name]
        edit = replace(model, extra=rng.choice([extra for extra in EXTRAS if extra != model.extra]))
        return replace(self, models={**self.models, name: edit})


def microbatch(rng: random.Random, adapter: str, source: str) -> Model:
    is_postgres = adapter == "postgres"
    config: dict[str, Any] = {
        **BATCHES,
        "batch_size": "month" if rng.random() < 0.05 else "day",
        "lookback": rng.choice([0, 1, 1, 2]),
        "on_schema_change": rng.choice(
            ["ignore", "append_new_columns", "sync_all_columns", "sync_all_columns", "fail"]
        ),
    }
    options = [
        (0.3, "pre_hook", rng.sample(PRE_HOOKS, rng.randint(1, 2))),
        (0.4, "post_hook", rng.sample(POST_HOOKS + POSTGRES_POST_HOOKS * is_postgres, rng.randint(1, 2))),
        (0.15, "full_refresh", rng.random() < 0.3),
        (1.0 * is_postgres, "unique_key", rng.choice(["id", "id", ["id", "ts"]])),
        (0.2 * is_postgres, "indexes", [{"columns": ["id"], "unique": rng.random() < 0.5}]),
        (0.2 * is_postgres, "grants", {"select": ["reader"]}),
        (0.1 * is_postgres, "merge_exclude_columns", ["amount"]),
        (0.1 * (not is_postgres), "incremental_predicates", ["amount < 5"]),
    ]
    config.update((key, value) for chance, key, value in options if rng.random() < chance)
    shapes = [*SHAPES.values(), SHAPES["copy"], SHAPES["moving keys"], *([] if is_postgres else [PIVOT] * 2)]
    extra = rng.choice(EXTRAS) if rng.random() < 0.3 else ""
    return Model(rng.choice(shapes).replace("INPUT", source), config, extra)


def random_project(rng: random.Random) -> Project:
    adapter = "postgres" if rng.random() < 0.7 else "duckdb"
    models = {"first": microbatch(rng, adapter, SOURCE)}

    def add_reader(name: str, of: str, **config: Any) -> None:
        models[name] = Model(f"select * from {{{{ ref('{of}') }}}}", config)

    if rng.random() < 0.4:
        if rng.random() < 0.4:
            add_reader("passed", "first", materialized=rng.choice(["view", "table"]), event_time="ts")
        models["second"] = microbatch(rng, adapter, f"{{{{ ref('{list(models)[-1]}') }}}}")
    if rng.random() < 0.5:
        kinds = ["view", "materialized_view"] if adapter == "postgres" else ["view"]
        add_reader("top", list(models)[-1], materialized=rng.choice(kinds))
    return Project(adapter, models)
