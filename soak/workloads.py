"""What is being loaded when a fault strikes. Each workload makes the table `m`, whose right rows are known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Row(NamedTuple):
    id: str
    day: str
    kind: str  # Empty for NULL.
    version: str


def events(version: int, ids: range, kinds: tuple[str, ...]) -> list[Row]:
    return [Row(str(n), f"2024-01-0{1 + n % 4}", kinds[n % 3], str(version)) for n in ids]


# Between the two, rows leave, change and arrive on every day, one partition leaves, and another arrives.
OLD_SOURCE = events(1, range(12), ("A", "GONE", ""))
NEW_SOURCE = events(2, range(4, 19), ("A", "NEW", ""))


def fill_source(rows: list[Row]) -> str:
    values = ", ".join(f"({r.id}, DATE '{r.day}', NULLIF('{r.kind}', ''), {r.version})" for r in rows)
    return f"""CREATE SCHEMA IF NOT EXISTS raw; DROP TABLE IF EXISTS raw.events;
               CREATE TABLE raw.events (id INTEGER, day DATE, kind VARCHAR(8), version INTEGER);
               INSERT INTO raw.events VALUES {values}"""


QUERY = "select id, day, kind, version from {{ source('raw', 'events') }}"
SOURCE = '[sources.raw.events]\nevent_time = "day"\npartition_key = "kind"\n'
EVERY_DAY = ("--event-time-start", "2024-01-01", "--event-time-end", "2024-01-05")
NOW = ("--now", "2024-01-05")


@dataclass(frozen=True)
class Workload:
    name: str
    toml: str
    flags: tuple[str, ...] = ()
    # Rows with one value of this must change together.
    unit: Callable[[Row], object] = lambda row: "the table"
    loaded_before: bool = True
    keeps: Literal["nothing", "all", "other keys"] = "nothing"
    # Whether a second request with the same flags is accepted, and gives the same rows.
    repeatable: bool = True

    @property
    def is_recipe(self) -> bool:
        return self.toml.startswith("[recipes")

    @property
    def shows_gaps(self) -> bool:
        return "delete-first" in self.flags

    @property
    def before(self) -> list[Row]:
        return OLD_SOURCE if self.loaded_before else []

    @property
    def after(self) -> list[Row]:
        new_ids = {row.id for row in NEW_SOURCE}
        kept = {"nothing": [], "all": self.before, "other keys": [r for r in self.before if r.id not in new_ids]}
        return kept[self.keeps] + NEW_SOURCE


def incremental(strategy: str, keys: str = "") -> str:
    return f'[models.m]\nmaterialized = "incremental"\nincremental_strategy = "{strategy}"\n{keys}'


def recipe(step: str) -> str:
    return f'[recipes.m]\nsource = "raw.events"\nsteps = [{step}]\n'


def mode(name: str) -> tuple[str, ...]:
    return ("--mode", name)


def day(row: Row) -> str:
    return row.day


def kind(row: Row) -> str:
    return row.kind


DAYS = 'event_time = "day"\nbatch_size = "day"\nbegin = 2024-01-01\nend = 2024-01-05\n'
KINDS = 'partition_key = "kind"\n'
DAILY = incremental("microbatch", DAYS)
REBUILD = ("--full-refresh",)

WORKLOADS = [
    Workload("serial", DAILY, EVERY_DAY + mode("serial"), day),
    Workload("insert-only", DAILY, mode("insert-only"), day, loaded_before=False, repeatable=False),
    Workload("concurrent", DAILY, EVERY_DAY + mode("concurrent"), day),
    Workload("staged", DAILY, EVERY_DAY + mode("staged"), day),
    Workload("delete-first", DAILY, EVERY_DAY + mode("delete-first"), day),
    Workload("first-load", DAILY, (), day, loaded_before=False),
    Workload("rebuild", DAILY, REBUILD),
    Workload("rebuild-staged", DAILY, REBUILD + mode("staged")),
    Workload("table", '[models.m]\nmaterialized = "table"\n'),
    Workload("append", incremental("append"), keeps="all", repeatable=False),
    Workload("merge", incremental("merge", 'unique_key = "id"\n'), keeps="other keys"),
    Workload("partitions", incremental("partition", KINDS), (), kind),
    Workload("partitions-rebuild", incremental("partition", KINDS), REBUILD),
    Workload("partitions-by-day", incremental("partition", KINDS + DAYS), EVERY_DAY, lambda row: (row.day, row.kind)),
    Workload("recipe-by-partition", recipe('{ filter = "id >= 0" }'), (), kind),
    Workload("recipe-changing-key", recipe('{ upper = ["kind"] }')),
    Workload("recipe-of-all-rows", recipe('{ deduplicate = ["id"] }')),
]
