"""A random history of a project: dbt commands, and what happens to the source, the tables and the code between them."""

import random
from dataclasses import dataclass

from soak.dbt.project import BATCHES, SHAPES, SOURCE, Model, Project, random_project

IDS_PER_DAY = 10


@dataclass(frozen=True)
class Step:
    project: Project
    today: int  # Of January 2024.
    before: list[str]  # Statements of other people's. One may fail, as when its table does not exist yet.
    command: list[str]
    is_wheel_off: bool  # Then dbt runs alone on both sides, as before the wheel was installed.


def date(day: int) -> str:
    return f"2024-01-{day:02}"


def arrivals(rng: random.Random, day: int) -> list[str]:
    hours = sorted(rng.sample(range(24), rng.choice([0, 2, 3, 3])))
    rows = [f"({IDS_PER_DAY * day + n}, '{date(day)} {hour:02}:00:00', {n + 1})" for n, hour in enumerate(hours)]
    return [f"insert into raw.events values {', '.join(rows)}"] if rows else []


def event(rng: random.Random, project: Project, today: int) -> str:
    day, name = rng.randint(1, today), rng.choice(project.batched)
    recent = rng.randint(max(today - 2, 1), today)
    table = f"an.{name}"
    events = [
        (3, "update raw.events set amount = amount + 1 where amount > 0"),
        (2, f"delete from raw.events where ts < '{date(day)} 12:00:00'"),
        (1, f"delete from raw.events where id = {IDS_PER_DAY * recent}"),
        (1, f"update raw.events set ts = '{date(today)} 01:30:00' where id = {IDS_PER_DAY * day + 1}"),
        (2, f"update raw.events set amount = 0 where id = {IDS_PER_DAY * recent}"),
        (1, f"update raw.events set amount = 13 where id = {IDS_PER_DAY * today}"),
        (2, f"delete from {table} where ts < '{date(day)}'"),
        (1, f"delete from {table} where id % 2 = 0"),
        (1, f"update {table} set amount = 77"),
        (1, f"insert into {table} (id, ts, amount) values (999, '{date(day)} 05:00:00', 5)"),
        (1, f"truncate {table}"),
        (1, f"drop table {table} cascade"),
        (1, f"alter table {table} add column remark text"),
        (2, f"create view other.on_{name} as select * from {table}"),
    ]
    if project.adapter == "postgres":
        events += [
            (1, f"create materialized view other.sum_of_{name} as select sum(amount) from {table}"),
            (1, f"grant select, insert on {table} to reader"),
            (1, f"alter table {table} add check (amount < 4) not valid"),
        ]
    return rng.choices([sql for _, sql in events], [weight for weight, _ in events])[0]


def command(rng: random.Random, project: Project, today: int, was_edited: bool) -> list[str]:
    words = [rng.choice(["run", "run", "build"])]
    if rng.random() < 0.25:
        first = rng.randint(1, today)
        words += ["--event-time-start", date(first), "--event-time-end", date(rng.randint(first, today) + 1)]
    flags = [
        (0.5 if was_edited else 0.15, ["--full-refresh"]),
        (0.05, ["--empty"]),
        (0.3, ["--warn-error"]),
        (0.25 if len(project.models) > 1 else 0, ["--select", rng.choice(project.batched)]),
    ]
    return words + [word for chance, flag in flags if rng.random() < chance for word in flag]


def random_history(seed: int) -> list[Step]:
    rng = random.Random(seed)
    project, today = random_project(rng), rng.randint(2, 4)
    before = [sql for day in range(1, today + 1) for sql in arrivals(rng, day)]
    steps: list[Step] = []
    for number in range(rng.randint(3, 5)):
        was_edited = number > 0 and rng.random() < 0.25
        project = project.edited(rng) if was_edited else project
        before += [event(rng, project, today) for _ in range(rng.choice([0, 1, 1, 2]) if number else 0)]
        words = command(rng, project, today, was_edited)
        steps.append(Step(project, today, before, words, rng.random() < (0.05 if number else 0.25)))
        is_poisoned = any("amount = 0" in sql or "amount = 13" in sql for sql in before)
        before = []
        if is_poisoned:
            before = ["update raw.events set amount = 2 where amount in (0, 13)"]
            if rng.random() < 0.5:
                steps.append(Step(project, today, before, ["retry"], False))
                before = []
        for _ in range(rng.choice([0, 0, 1, 1, 3])):
            today += 1
            before += arrivals(rng, today)
    return steps


def outage() -> list[Step]:
    """No run for some days, which leaves a gap under dbt."""
    model = Model(SHAPES["copy"].replace("INPUT", SOURCE), {**BATCHES, "unique_key": "id"})
    project = Project("postgres", {"first": model})
    rows = ["insert into raw.events values (1, '2024-01-02', 1)"]
    return [Step(project, 1, [], ["run"], False), Step(project, 4, rows, ["run"], False)]
