"""The tables that the random queries read, and random edits to them."""

import random
from datetime import date, timedelta

from soak.splits.queries import SOURCE_ROWS

# Sao Paulo had no midnight on 2018-11-04, and Havana had two. Nuuk's 2024-03-30 ended at 23:00.
ZONES = ["UTC", "America/Sao_Paulo", "America/Havana", "America/Nuuk", "Asia/Kolkata"]
CLOCK_CHANGES = ["2018-11-03", "2018-11-04", "2019-02-16", "2019-02-17", "2019-03-10", "2024-03-30", "2024-03-31"]
DAYS = [str(date(2018, 1, 4) + timedelta(days=10 * n)) for n in range(72)] + CLOCK_CHANGES * 2
TIMES = ["00:00:00", "00:30:00", "03:30:00", "04:30:00", "12:00:00", "23:30:00", "23:59:59.7"]
TIME_COLUMNS = ("ts", "tz", "day", "other")


def random_time(rng: random.Random, column: str, day: str) -> str:
    if rng.random() < 0.02:
        return "null"
    return f"'{day}'" if column == "day" else f"'{day} {rng.choice(TIMES)}{'+00' * (column == 'tz')}'"


def random_row(rng: random.Random, number: int) -> str:
    day = rng.choice(DAYS)
    times = [random_time(rng, column, rng.choice(DAYS) if column == "other" else day) for column in TIME_COLUMNS]
    return f"({number}, {', '.join(times)}, {rng.randrange(6)}, {rng.randrange(7)})"


def set_up(rng: random.Random) -> str:
    statements = ["create schema raw", "create table raw.dim (k int, label int, since date)"]
    statements += [f"insert into raw.dim values ({k}, {k % 3}, '{rng.choice(DAYS)}')" for k in range(1, 8)]
    for table in "ab":
        rows = ", ".join(random_row(rng, 4 * number - 100) for number in range(SOURCE_ROWS))
        statements += [
            f"create table raw.{table} (id int, ts timestamp, tz timestamptz, day date, other timestamp, k int, v int)",
            f"insert into raw.{table} values {rows}",
        ]
    return "; ".join(statements)


def random_edit(rng: random.Random, tables: list[str]) -> str:
    table, column, number = f"raw.{rng.choice('ab')}", rng.choice(TIME_COLUMNS), 4 * rng.randrange(SOURCE_ROWS) - 100
    day = rng.choice(DAYS + CLOCK_CHANGES * 4)
    edits = [
        (5, f"insert into {table} values {random_row(rng, number + 1)}"),
        (5, f"update {table} set v = (v + 3) % 7 where id = {number}"),
        (4, f"update {table} set v = (v + 1) % 7, k = (k + 1) % 6 where day = '{day}'"),
        (4, f"update {table} set {column} = {random_time(rng, column, day)} where id = {number}"),
        (2, f"update {table} set {column} = null where id = {number}"),
        (1, f"update {table} set v = (v + 2) % 7 where {column} is null"),
        (1, f"update {table} set id = {number + 2} where id = {4 * rng.randrange(SOURCE_ROWS)}"),
        (3, f"delete from {table} where id = {number}"),
        (2, f"delete from {table} where day = '{day}'"),
        (1, f"update {table} set v = v where k = 1"),
        (1, f"update raw.dim set label = label + 1 where k = {rng.randrange(1, 6)}"),
        (1, f"delete from analytics.{rng.choice(tables)} where v = 3"),
    ]
    return rng.choices([sql for _, sql in edits], [weight for weight, _ in edits])[0]
