"""Random projects, and the SQL that computes each of their tables directly.

Every model has the source's four columns, so that any can read any other.
"""

import random
from dataclasses import dataclass, field, replace
from datetime import date

# The first of a month and a Monday, so that no row is rounded down to before it.
# Clocks in New York go forward on the 14th.
BEGIN = date(2021, 3, 1)
ZONES = ("UTC", "Europe/Rome", "Asia/Tokyo", "America/New_York")
SOURCE = "raw.events"
SIZES = ("day", "day", "2 days", "12 hours")

COPY = "select id, ts, kind, amount + {offset} as amount from {parent} p"
ROLLUP = (
    "select min(id) as id, date_trunc('%s', ts) as ts, kind, sum(amount) + {offset} as amount "
    "from {parent} p group by 2, 3"
)
RUNNING = "select id, ts, kind, sum(amount) over (order by ts, id) + {offset} as amount from {parent} p"
ROLLING = (
    "select id, ts, kind, {offset} + (select sum(q.amount) from {parent} q "
    "where q.ts <= p.ts and q.ts > p.ts - interval '1 day') as amount from {parent} p"
)
OWN_PAST = (
    "select id, ts, kind, amount + {offset} {{% if is_incremental() %}} + (select count(*) + sum(amount) % 7 "
    "from (select amount from {{{{ this }}}} where ts < '{{{{ model.batch.event_time_start }}}}' union all select 0) t)"
    " - 1 {{% endif %}} as amount from {parent} p"
)
# The same from the table itself: if every row passes, then by induction all are right.
OWN_PAST_DIRECTLY = (
    "select id, ts, kind, amount + {offset} + (select count(*) + coalesce(sum(amount), 0) % 7 from {table} t "
    "where t.ts < date_trunc('day', p.ts)) as amount from {parent} p"
)
NEW_ROWS = (
    COPY + " {{% if is_incremental() %}} where ts >= (select max(ts) from {{{{ this }}}}) - interval '3 days' "
    "{{% endif %}}"
)


@dataclass(frozen=True)
class Shape:
    strategy: str
    sql: str = COPY
    direct: str = ""
    keys: str = ""
    has_time: bool = True
    # Each day's new rows change older rows of it.
    is_coarse: bool = False
    # It is right only if each day's new rows leave its parent's older rows alone.
    needs_fine_parent: bool = False

    @property
    def has_windows(self) -> bool:
        return self.strategy == "microbatch" or "begin" in self.keys


SHAPES = {
    "batches": Shape("microbatch"),
    # A row that moves to a new window leaves an old one.
    "batches by key": Shape("microbatch", keys='unique_key = "id"', is_coarse=True),
    "view": Shape("view"),
    "view without time": Shape("view", has_time=False),
    "table": Shape("table"),
    "merge": Shape("merge", keys='unique_key = "id"'),
    "merge of new rows": Shape("merge", NEW_ROWS, COPY, 'unique_key = "id"', needs_fine_parent=True),
    "daily view": Shape("view", ROLLUP % "day"),
    "monthly view": Shape("view", ROLLUP % "month", is_coarse=True),
    "weekly table": Shape("table", ROLLUP % "week", is_coarse=True),
    "running view": Shape("view", RUNNING, needs_fine_parent=True),
    "running table": Shape("table", RUNNING, needs_fine_parent=True),
    "rolling": Shape("microbatch", ROLLING, keys='reads = {{ "{parent}" = {{ before = "2 days" }} }}'),
    "own past": Shape("microbatch", OWN_PAST, OWN_PAST_DIRECTLY),
    "partitions": Shape("partition", keys='partition_key = "kind"'),
    "partitions by day": Shape("partition", keys='partition_key = "kind"\nbegin = {begin}'),
}
WITH_WINDOWS = [name for name, shape in SHAPES.items() if shape.has_windows]


@dataclass(frozen=True)
class Model:
    name: str
    kind: str
    parent: str
    size: str = "day"
    lookback: int = 1
    offset: int = 0
    renamed_from: str = ""

    @property
    def shape(self) -> Shape:
        return SHAPES[self.kind]

    def sql(self) -> str:
        parent = "{{ source('raw', 'events') }}" if self.parent == SOURCE else f"{{{{ ref('{self.parent}') }}}}"
        return self.shape.sql.format(parent=parent, offset=self.offset)

    def direct_sql(self, schema: str = "analytics", parent_schema: str = "analytics") -> str:
        parent = self.parent if self.parent == SOURCE else f"{parent_schema}.{self.parent}"
        sql = self.shape.direct or self.shape.sql
        return sql.format(parent=parent, offset=self.offset, table=f"{schema}.{self.name}")

    def toml(self) -> str:
        shape = self.shape
        lines = [f"[models.{self.name}]", shape.keys.format(parent=self.parent, begin=BEGIN)]
        if shape.strategy in ("view", "table"):
            lines.append(f'materialized = "{shape.strategy}"')
        else:
            lines.append(f'materialized = "incremental"\nincremental_strategy = "{shape.strategy}"')
        if self.renamed_from:
            lines.append(f'renamed_from = "{self.renamed_from}"')
        if shape.has_time:
            lines.append('event_time = "ts"')
        if shape.strategy == "microbatch":
            lines.append(f"begin = {BEGIN}")
        if shape.has_windows:
            lines.append(f'batch_size = "{self.size}"\nlookback = {self.lookback}')
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Project:
    models: tuple[Model, ...]
    zone: str
    state_schema: str = ""
    # The source's rows get a new time when they are updated.
    keys_move: bool = False
    keeps_undo: bool = False
    by_name: dict[str, Model] = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "by_name", {model.name: model for model in self.models})

    def lineage(self, name: str) -> list[Model]:
        """The model, and then its ancestors."""
        return [] if name == SOURCE else [self.by_name[name], *self.lineage(self.by_name[name].parent)]

    def roots(self) -> list[str]:
        return [model.name for model in self.models if model.parent == SOURCE]

    def may_read(self, kind: str, parent: str) -> bool:
        shape, line = SHAPES[kind], self.lineage(parent)
        if shape.strategy == "partition" and line and line[0].shape.strategy != "partition":
            return False
        if self.keys_move and (shape.strategy in ("merge", "partition") or not line):
            # Without `changes`, no model's readers see a row leave a merge's past.
            return kind == "batches by key"
        if kind == "batches by key":
            return False
        # Sluice sees no change in a source, so only models that are restated when it changes may read it.
        if not line:
            return kind in ("batches", "partitions by day", "own past", "partitions")
        if shape.has_windows and not line[0].shape.has_time:
            return False
        return not (shape.needs_fine_parent and any(model.shape.is_coarse for model in line))

    def with_model(self, model: Model) -> "Project":
        return replace(self, models=tuple(model if each.name == model.name else each for each in self.models))

    def with_name(self, old: str, new: str) -> "Project":
        def renamed(model: Model) -> Model:
            if model.name == old:
                return replace(model, name=new, renamed_from=old)
            return replace(model, parent=new) if model.parent == old else model

        return replace(self, models=tuple(map(renamed, self.models)))

    def toml(self, connection: str) -> str:
        return "\n".join(
            [
                f'[project]\nname = "graph"\ntarget = "db"\ntimezone = "{self.zone}"',
                f'[connections.db]\nschema = "analytics"\nstate_schema = "{self.state_schema}"\n{connection}',
                f'undo_for = "{int(self.keeps_undo)} days"',
                f'[connections.dev]\nschema = "dev"\n{connection}',
                '[sources.raw.events]\nevent_time = "ts"\npartition_key = "kind"',
                *(model.toml() for model in self.models),
            ]
        )


def random_project(rng: random.Random) -> Project:
    project = Project((), rng.choice(ZONES), rng.choice(("", "", "state")), rng.random() < 0.25, rng.random() < 0.5)
    count = rng.randint(4, 7)
    while len(project.models) < count:
        # Mostly chains, and half of the models in windows, so that changes have far to travel.
        parent = rng.choice([SOURCE, *(model.name for model in project.models + 3 * project.models[-1:])])
        kind = rng.choice(WITH_WINDOWS if rng.random() < 0.3 else list(SHAPES))
        if project.may_read(kind, parent):
            size = "day" if kind == "own past" else rng.choice(SIZES)
            model = Model(f"m{len(project.models) + 1}", kind, parent, size, rng.randint(0, 2))
            project = replace(project, models=(*project.models, model))
    return project


def edited(project: Project, rng: random.Random, is_purged: bool) -> tuple[Project, str]:
    """The project after one edit, and what that was."""
    model = rng.choice(project.models)
    match rng.choice(("sql", "sql", "size", "kind", "zone", "state")):
        case "size" if model.shape.has_windows and model.kind != "own past":
            size = rng.choice(SIZES)
            return project.with_model(replace(model, size=size)), f"{model.name} gets batch_size {size}"
        case "kind" if model.kind in ("batches", "table"):
            kind = "table" if model.kind == "batches" and model.parent != SOURCE else "batches"
            if project.may_read(kind, model.parent):
                return project.with_model(replace(model, kind=kind)), f"{model.name} becomes {kind}"
        # Rows that cannot be loaded again cannot be cut by another clock.
        case "zone" if not is_purged:
            zone = rng.choice(ZONES)
            return replace(project, zone=zone), f"the zone becomes {zone}"
        case "state" if not project.state_schema:
            return replace(project, state_schema="state"), "the connection gets a state_schema"
    return project.with_model(replace(model, offset=model.offset + 1)), f"the SQL of {model.name} changes"
