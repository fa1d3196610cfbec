"""Random projects of tables, views and tests, and histories that change anything that a table can depend on."""

import random
from dataclasses import replace
from typing import Any

from soak.dbt.history import Step, arrivals
from soak.dbt.project import BATCHES, SOURCE, Model, Project

# Each gives the columns id, ts and amount. Only INPUT and OTHER are known to dbt.
SHAPES = [
    "select id, ts, amount from INPUT",
    "select id, ts, amount + {{ var('more', 0) }} as amount from INPUT where id % 2 = 0",
    "select id, cast(null as timestamp) as ts, 1 as amount from INPUT",
    "select min(id) as id, date_trunc('day', ts) as ts, max(amount) as amount from INPUT group by 2",
    "select id, ts, cast(row_number() over (order by id, ts, amount) as int) as amount from INPUT",
    "select id, ts, cast(rank() over (partition by cast(ts as date) order by amount) as int) as amount from INPUT",
    "select id, ts, amount from INPUT union all select id + 100, ts, amount from OTHER",
    "select id, ts, amount * factor as amount from INPUT cross join raw.factors",
    "select id, ts, amount + (select max(factor) from raw.outer_view) as amount from INPUT",
    "with factors as (select 2 as factor) select id, ts, amount from INPUT where id > (select factor from factors)",
    "select id, ts, raw.bump(cast(amount as int)) as amount from INPUT",
    "select id, cast(ts at time zone 'UTC' as timestamp) as ts, amount from INPUT",
    "select id, ts, amount + cast((select count(*) from raw.parts) as int) as amount from INPUT",
    "select id, ts, length(cast(mood as text)) as amount from INPUT cross join raw.moods",
]
TESTS = [
    "select * from INPUT where amount > 6",
    "select id from INPUT group by id having count(*) > 1",
    "select * from INPUT, raw.factors where factor > 3",
]
SET_UP = [
    # Enough old days for a table to be reloaded in some of them.
    "insert into raw.events select 1000 + 8 * n, timestamp '2023-11-01' + n * interval '19 hours', n % 3 + 1 "
    "from generate_series(0, 59) days (n)",
    "create table raw.factors as select 1 as factor",
    "create table raw.spare as select 5 as factor",
    "create view raw.inner_view as select factor from raw.factors",
    "create view raw.outer_view as select factor from raw.inner_view",
    "create type raw.mood as enum ('sad', 'happy')",
    "create table raw.moods as select cast('sad' as raw.mood) as mood",
]
BUMP = {
    "postgres": "create or replace function raw.bump(n int) returns int immutable return n + {}",
    "duckdb": "create or replace macro raw.bump(n) as n + {}",
}
PARTS = {
    "postgres": "create table raw.parts (n int) partition by list (n); "
    "create table raw.part_1 partition of raw.parts for values in (1); "
    "create table raw.part_2 partition of raw.parts for values in (2); insert into raw.parts values (1), (2)",
    "duckdb": "create table raw.parts as select 1 as n",
}
ZONE = {"postgres": "alter role current_user set timezone = '{}'", "duckdb": "set global timezone = '{}'"}


def shape(rng: random.Random, shapes: list[str], earlier: list[str]) -> str:
    def pick() -> str:
        return f"{{{{ ref('{rng.choice(earlier)}') }}}}" if earlier else SOURCE

    return rng.choice(shapes).replace("INPUT", pick()).replace("OTHER", pick())


def random_config(rng: random.Random, adapter: str, is_first: bool) -> dict[str, Any]:
    kind = rng.choices(["table", "view", "ephemeral", "incremental"], [7, 2, 0 if is_first else 0.5, 0.5])[0]
    is_postgres = adapter == "postgres" and kind == "table"
    options = [
        # Every other model comes after the first, so none races with its hook.
        (0.15 * is_first, "post_hook", "update raw.factors set factor = factor % 3 + 1"),
        (0.15 * is_postgres, "indexes", [{"columns": ["id"]}]),
        (0.15 * is_postgres, "grants", {"select": ["reader"]}),
        (0.05 * is_postgres, "unlogged", True),
    ]
    return {"materialized": kind, **{key: value for chance, key, value in options if rng.random() < chance}}


def random_project(rng: random.Random) -> Project:
    adapter = "postgres" if rng.random() < 0.6 else "duckdb"
    models: dict[str, Model] = {}
    if rng.random() < 0.15:
        key = {"unique_key": "id"} if adapter == "postgres" else {}
        models["t0"] = Model(f"select id, ts, amount from {SOURCE}", {**BATCHES, **key})
    for number in range(len(models), rng.randint(2, 4)):
        models[f"t{number}"] = Model(shape(rng, SHAPES, list(models)), random_config(rng, adapter, not models))
    tests = {
        f"test_{number}": Model(shape(rng, TESTS, list(models)), {"severity": rng.choice(["error", "warn"])})
        for number in range(rng.randint(0, 2))
    }
    return Project(adapter, {**models, **tests})


def model_names(project: Project) -> list[str]:
    return [name for name in project.models if not name.startswith("test_")]


def edited(rng: random.Random, project: Project) -> Project:
    names = model_names(project)
    name = rng.choice(names)
    model, earlier = project.models[name], names[: names.index(name)]
    edits = [replace(model, sql=model.sql + " -- edited\n")]
    if "batch_size" not in model.config:
        edits += [
            replace(model, sql=shape(rng, SHAPES, earlier)),
            replace(model, config=random_config(rng, project.adapter, not earlier)),
        ]
    return replace(project, models={**project.models, name: rng.choice(edits)})


def event(rng: random.Random, project: Project) -> str:
    table, number = f"an.{rng.choice(model_names(project))}", rng.randint(1, 4)
    old = 1000 + 8 * rng.randrange(60)
    if rng.random() < 0.4:
        return rng.choice(
            [
                f"update raw.events set amount = {number + 3} where id = {old}",
                f"update raw.events set ts = ts + interval '{number} days' where id = {old}",
                f"update raw.events set ts = null where id = {old}",
                f"delete from raw.events where id = {old}",
                f"insert into raw.events values ({old + number}, '2023-12-2{number} 23:30:00', {number})",
            ]
        )
    events = [
        "update raw.events set amount = amount + 1",
        "update raw.events set amount = amount",
        "update raw.events set amount = 3 - amount where amount < 3",
        "update raw.events set ts = ts + interval '1 minute'",
        "delete from raw.events where id = (select min(id) from raw.events)",
        "create table raw.kept as select * from raw.events; truncate raw.events; "
        "insert into raw.events select * from raw.kept; drop table raw.kept",
        "alter table raw.events alter amount type bigint",
        f"update raw.factors set factor = {number}",
        "alter table raw.factors rename to old; alter table raw.spare rename to factors; "
        "alter table raw.old rename to spare",
        f"create or replace view raw.inner_view as select factor + {number} as factor from raw.factors",
        "create or replace view raw.inner_view as select factor from raw.spare",
        "update raw.spare set factor = factor + 1",
        BUMP[project.adapter].format(number),
        ZONE[project.adapter].format(rng.choice(["UTC", "Asia/Tokyo"])),
        "insert into raw.parts values (1)",
        f"update {table} set amount = 77",
        f"delete from {table} where id % 2 = 0",
        f"insert into {table} (id) values (999)",
        f"truncate {table}",
        f"drop table {table} cascade",
        f"alter table {table} add column remark text",
        f"alter table {table} rename column amount to other",
    ]
    if project.adapter == "postgres":
        events += [
            "alter table raw.parts detach partition raw.part_2",
            "truncate raw.part_1",
            "alter type raw.mood rename value 'sad' to 'gloomy'",
            f"grant insert on {table} to reader",
            f"revoke select on {table} from reader",
            f"create index on {table} (amount)",
            f"alter table {table} add check (amount < 4) not valid",
            f"vacuum full {table}",
        ]
    return rng.choice(events)


def command(rng: random.Random, project: Project) -> list[str]:
    flags = [
        (0.05, ["--full-refresh"]),
        (0.03, ["--empty"]),
        (0.1, ["--vars", "{more: 1}"]),
        (0.2, ["--select", rng.choice(model_names(project)) + "+"]),
    ]
    if rng.random() < 0.1:
        return ["test"]
    return [rng.choice(["run", "build"]), *(word for chance, flag in flags if rng.random() < chance for word in flag)]


def random_table_history(seed: int) -> list[Step]:
    rng = random.Random(seed)
    project = random_project(rng)
    before = [*SET_UP, BUMP[project.adapter].format(0), PARTS[project.adapter], *arrivals(rng, 1), *arrivals(rng, 2)]
    steps = [Step(project, 2, before, ["build"], False)]
    for _ in range(rng.randint(2, 4)):
        project = edited(rng, project) if rng.random() < 0.25 else project
        before = [event(rng, project) for _ in range(rng.choice([0, 1, 1, 2]))]
        steps.append(Step(project, 2, before, command(rng, project), rng.random() < 0.05))
    return steps


def changed_source() -> list[Step]:
    project = Project("postgres", {"t0": Model(f"select * from {SOURCE}", {"materialized": "table"})})
    rows = ["insert into raw.events values (1, '2024-01-02', 1)"]
    return [Step(project, 1, [], ["run"], False), Step(project, 1, rows, ["run"], False)]
