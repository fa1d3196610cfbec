"""What is being loaded when a fault strikes. Each workload makes the table `m`, and some a whole project round it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Row(NamedTuple):
    id: str
    day: str
    kind: str  # Empty for NULL.
    version: str

    @property
    def hour(self) -> str:
        return f"{self.day} {int(self.id) * 5 % 24:02}:00:00"


def events(version: int, ids: Iterable[int], kinds: tuple[str, ...]) -> list[Row]:
    return [Row(str(n), f"2024-01-0{1 + n % 4}", kinds[n % 3], str(version)) for n in ids]


# Between the two, rows leave, change and arrive on every day, one partition leaves, and another arrives.
OLD_SOURCE = events(1, range(12), ("A", "GONE", ""))
# The oldest row stays, or the source would look purged.
NEW_SOURCE = events(2, (0, *range(5, 19)), ("A", "NEW", ""))


def fill_source(rows: list[Row]) -> str:
    values = ", ".join(f"({r.id}, '{r.day}', '{r.hour}', NULLIF('{r.kind}', ''), {r.version})" for r in rows)
    return f"""CREATE SCHEMA IF NOT EXISTS raw; DROP TABLE IF EXISTS raw.events;
               CREATE TABLE raw.events (id INTEGER, day DATE, hour TIMESTAMP, kind VARCHAR(8), version INTEGER);
               INSERT INTO raw.events VALUES {values}"""


QUERY = "select id, day, hour, kind, version from {{ source('raw', 'events') }}"
EVERY_DAY = ("--event-time-start", "2024-01-01", "--event-time-end", "2024-01-05")
NOW = ("--now", "2024-01-05")


@dataclass(frozen=True)
class Companion:
    """Another table of the project, which ends with the source's rows too."""

    name: str
    toml: str
    query: str = ""
    unit: Callable[[Row], object] = lambda row: "the table"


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
    # Whether its rows go straight into a publish, where no stage is needed.
    streams: bool = False
    companions: tuple[Companion, ...] = ()

    @property
    def tables(self) -> list[str]:
        return ["m", *(companion.name for companion in self.companions)]

    @property
    def has_recipe(self) -> bool:
        return self.is_recipe or bool(self.companions)

    @property
    def is_recipe(self) -> bool:
        return self.toml.startswith("[recipes")

    @property
    def is_hourly(self) -> bool:
        return HOURS in self.toml

    @property
    def source_toml(self) -> str:
        return f'[sources.raw.events]\nevent_time = "{"hour" if self.is_hourly else "day"}"\n{KINDS}'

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


def recipe(step: str, name: str = "m", source: str = "raw.events") -> str:
    return f'[recipes.{name}]\nsource = "{source}"\nsteps = [{step}]\n'


def copy(name: str, step: str, unit: Callable[[Row], object] = lambda row: "the table") -> Companion:
    return Companion(name, recipe(step, name, "erp.events"), unit=unit)


def mode(name: str) -> tuple[str, ...]:
    return ("--mode", name)


def day(row: Row) -> str:
    return row.day


def hour(row: Row) -> str:
    return row.hour


def kind(row: Row) -> str:
    return row.kind


DAYS = 'event_time = "day"\nbatch_size = "day"\nbegin = 2024-01-01\nend = 2024-01-05\n'
# Only a model with many batches lets them share a commit.
HOURS = DAYS.replace('"day"', '"hour"')
HOURLY_BATCHES = 96
KINDS = 'partition_key = "kind"\n'
DAILY = incremental("microbatch", DAYS)
HOURLY = incremental("microbatch", HOURS)
REBUILD = ("--full-refresh",)
# The recipes read PostgreSQL through a connection of their own, whatever the target is.
ERP_SOURCE = f'[sources.erp.events]\nconnection = "erp"\nschema = "raw"\n{KINDS}'
PROJECT = (
    copy("copied", '{ filter = "id >= 0" }', kind),
    copy("copied_again", '{ filter = "version > 0" }', kind),
    copy("rekeyed", '{ upper = ["kind"] }'),
    copy("deduplicated", '{ deduplicate = ["id"] }'),
    Companion("child", DAILY.replace("models.m", "models.child"), "select * from {{ ref('m') }}", day),
    Companion(
        "joined",
        '[models.joined]\nmaterialized = "table"\n',
        "select c.* from {{ ref('child') }} c join {{ ref('copied') }} r on r.id = c.id and r.version = c.version",
    ),
)

WORKLOADS = [
    # A short campaign plays only these first few, so each publishes in another way.
    Workload("recipe-by-partition", recipe('{ filter = "id >= 0" }'), (), kind, streams=True),
    Workload("staged", DAILY, EVERY_DAY + mode("staged"), day),
    Workload("hourly", HOURLY, EVERY_DAY + mode("concurrent"), hour),
    Workload("project", DAILY, EVERY_DAY, day, companions=PROJECT),
    Workload("rebuild", DAILY, REBUILD),
    Workload("partitions", incremental("partition", KINDS), (), kind),
    Workload("concurrent", DAILY, EVERY_DAY + mode("concurrent"), day),
    Workload("serial", DAILY, EVERY_DAY + mode("serial"), day),
    Workload("insert-only", DAILY, mode("insert-only"), day, loaded_before=False, repeatable=False),
    Workload("delete-first", DAILY, EVERY_DAY + mode("delete-first"), day),
    Workload("first-load", DAILY, (), day, loaded_before=False),
    Workload("rebuild-staged", DAILY, REBUILD + mode("staged")),
    Workload("hourly-first-load", HOURLY, (), hour, loaded_before=False),
    Workload("hourly-rebuild", HOURLY, REBUILD),
    Workload("project-rebuild", DAILY, REBUILD, companions=PROJECT),
    Workload("project-first-load", DAILY, (), day, loaded_before=False, companions=PROJECT),
    Workload("table", '[models.m]\nmaterialized = "table"\n'),
    Workload("audited-table", '[models.m]\nmaterialized = "table"\naudits.not_null = ["id"]\n'),
    Workload("append", incremental("append"), keeps="all", repeatable=False),
    Workload("merge", incremental("merge", 'unique_key = "id"\n'), keeps="other keys"),
    Workload("partitions-rebuild", incremental("partition", KINDS), REBUILD),
    Workload("partitions-by-day", incremental("partition", KINDS + DAYS), EVERY_DAY, lambda row: (row.day, row.kind)),
    Workload("recipe-changing-key", recipe('{ upper = ["kind"] }'), streams=True),
    Workload(
        "recipe-by-day", recipe('{ filter = "id >= 0" }') + DAYS + "partition_key = []\n", EVERY_DAY, day, streams=True
    ),
    Workload("recipe-without-key", recipe("") + "partition_key = []\n", streams=True),
    Workload("recipe-of-all-rows", recipe('{ deduplicate = ["id"] }')),
]
