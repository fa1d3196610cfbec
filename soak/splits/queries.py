"""Random queries that DuckDB and PostgreSQL both take. Many only look as if they kept days apart.

Every query gives an integer `id`, two times `t` and `u`, and two small integers `k` and `v`, and has one right result.
"""

import random
from dataclasses import dataclass

MOST_ROWS = 3_000
SOURCE_ROWS = 300
# A comment that marks the key of a window function, for the control to take out.
KEY_MARKS = ("/*(*/", "/*)*/")


@dataclass(frozen=True)
class Rows:
    sql: str
    size: int  # At most about so many.


def same_day(rng: random.Random, column: str) -> str:
    """The time as it is, or rounded down."""
    unit = rng.choice(["hour", "day", "day", "day", "week", "month", "quarter"])
    forms = ["{}", "{}", "cast({} as date)", "{}::date", "cast({} as timestamp)", f"date_trunc('{unit}', {{}})"]
    return rng.choice(forms).format(column)


def other_day(rng: random.Random, column: str) -> str:
    """What looks like that, and may lie in another day."""
    forms = [
        "{} + interval '3 hours'",
        "cast({} as date) + 5",
        "cast(cast({} as timestamp) as timestamp(0))",
        "cast({} as timestamptz)",
        "cast({} as timestamptz) at time zone 'Asia/Tokyo'",
        "coalesce({}, date '2018-12-05')",
        "case when v > 3 then {} end",
        "least({}, date '2019-01-04')",
        "date_trunc('month', date_trunc('week', {}))",
    ]
    return rng.choice(forms).format(column)


def time(rng: random.Random, column: str) -> str:
    return other_day(rng, column) if rng.random() < 0.12 else same_day(rng, column)


def source(rng: random.Random) -> Rows:
    first, second = rng.choices(["ts", "tz", "day", "other"], [3, 3, 3, 1], k=2)
    key = rng.choice(["id", "id", "0"])
    return Rows(f"select {key} as id, {first} as t, {second} as u, k, v from raw.{rng.choice('ab')}", SOURCE_ROWS)


def projection(rng: random.Random, rows: Rows) -> Rows:
    forms = [
        f"select id, {time(rng, 't')} as t, u, k, v from (ROWS) x",
        f"select id, {time(rng, 'u')} as t, t as u, k, (v + k) % 7 as v from (ROWS) x",
        "select * from (ROWS) x where v <> 2 or t is null",
        "select x.* from (ROWS) x where u > t or k = 1",
        "with y as (ROWS) select * from y order by v",
        "with y (id, u, t, k, v) as (ROWS) select id, t, u, k, v from y",
        "select id, t, u, k, v from (ROWS) x (id, u, t, v, k)",
        "select id % 40 as id, t, u, k, v from (ROWS) x",
        f"select distinct 0 as id, {same_day(rng, 't')} as t, cast(t as date) as u, k, 1 as v from (ROWS) x",
    ]
    return Rows(rng.choice(forms).replace("ROWS", rows.sql), rows.size)


def grouping(rng: random.Random, rows: Rows) -> Rows:
    day = same_day(rng, "t")
    total = "cast(sum(v) % 7 as int) as v"
    forms = [
        f"select min(id) as id, {day} as t, max(u) as u, k, {total} from (ROWS) x group by 2, 4",
        f"select 0 as id, min(t) as t, max(t) as u, k, {total} from (ROWS) x group by {day}, k",
        f"select 0 as id, {day} as t, min(t) as u, 1 as k, {total} from (ROWS) x group by 2 having count(*) > 1",
        f"select 0 as id, max(u) as t, {day} as u, 1 as k, {total} from (ROWS) x group by 3",
        f"select id, max(t) as t, min(u) as u, min(k) as k, {total} from (ROWS) x group by id",
        f"select 0 as id, max(t) as t, min(t) as u, k, {total} from (ROWS) x group by k",
        f"select 0 as id, t, t as u, k, {total} from (ROWS) x group by k, rollup (t)",
        f"select 0 as id, t, u, 1 as k, {total} from (ROWS) x group by grouping sets ((t), (u))",
    ]
    return Rows(rng.choices(forms, [4, 2, 2, 1, 1, 1, 1, 1])[0].replace("ROWS", rows.sql), rows.size)


def comparison(rng: random.Random, rows: Rows) -> Rows:
    key = rng.choice([time(rng, "t")] * 4 + [same_day(rng, "u"), "id", "k"])
    over = f"partition by {KEY_MARKS[0]}{key}, {KEY_MARKS[1]}k % 2 order by v, id"
    order = "id, t, u, k, v"
    forms = [
        f"select id, t, u, k, cast(rank() over ({over}) % 7 as int) as v from (ROWS) x",
        f"select id, t, u, k, cast(sum(v) over w % 7 as int) as v from (ROWS) x window w as ({over})",
        f"select {order} from (select *, row_number() over ({over}, {order}) as n from (ROWS) x) y where n = 1",
        "select id, t, u, k, cast(sum(v) over (order by t) % 7 as int) as v from (ROWS) x",
        f"select id, t, u, k, cast((count(*) over () + rank() over ({over})) % 7 as int) as v from (ROWS) x",
        f"select * from (ROWS) x order by v, {order} limit 150",
        f"select distinct on ({key}) * from (ROWS) x order by {key}, {order}",
    ]
    return Rows(rng.choices(forms, [4, 2, 3, 1, 1, 1, 1])[0].replace("ROWS", rows.sql), rows.size)


def with_dimension(rng: random.Random, rows: Rows) -> Rows:
    join = rng.choice(["join", "join", "left join", "left join", "right join", "full join"])
    forms = [
        f"select id, t, u, x.k, (v + label) % 7 as v from (ROWS) x {join} raw.dim d on d.k = x.k",
        f"select id, t, since as u, k, label as v from (ROWS) x {join} raw.dim using (k)",
        f"select id, t, u, d.k, v from raw.dim d {join} (ROWS) x on d.k = x.k and v > 4",
        "select * from (ROWS) x where v > (select min(label) from raw.dim)",
    ]
    return Rows(rng.choice(forms).replace("ROWS", rows.sql), rows.size)


def with_itself(rng: random.Random, rows: Rows) -> Rows:
    forms = [
        "select * from y where v >= (select sum(v) % 5 from y)",
        "select * from y where cast(t as date) > (select cast(max(t) as date) - 200 from y)",
        "select y.id, y.t, y.u, y.k, n as v from y "
        "join (select k, cast(sum(v) % 7 as int) n from y group by k) z using (k)",
        "select id, y.t, u, k, n as v from y "
        "join (select t, cast(sum(v) % 7 as int) n from y group by t) z on z.t = y.t",
        "select * from y where not exists (select 1 from y z where z.id = y.id + 4 and z.v = y.v)",
    ]
    return Rows(f"with y as ({rows.sql}) {rng.choice(forms)}", rows.size)


def joined(rng: random.Random, left: Rows, right: Rows) -> Rows:
    """The right side has one row for each value that it is joined by."""
    key = rng.choice(["cast({} as date)"] * 4 + ["{}", "date_trunc('month', {})"])
    totals = f"(select {key.format('t')} as t, cast(sum(v) % 7 as int) as n from ({right.sql}) r group by 1) y"
    join = rng.choice(["join", "join", "left join", "left join", "right join", "full join"])
    own = key.format(rng.choice(["x.t", "x.t", "x.t", "x.u"]))
    shown = rng.choice(["x.t", "x.t", "y.t", "coalesce(x.t, y.t)"])
    items = f"id, {shown} as t, u, k, (coalesce(v, 1) + coalesce(n, 2)) % 7 as v"
    rounded = f"(select id, {key.format('t')} as t, u, k, v from ({left.sql}) l) x"
    odd = rng.choice([f"y.t = {own} + interval '5 days'", f"(y.t = {own} or y.t is null)", f"not y.t <> {own}"])
    forms = [
        f"select {items} from ({left.sql}) x {join} {totals} on y.t = {own}",
        f"select {items} from ({left.sql}) x, {totals} where {own} = y.t and v < 6",
        f"select id, t, u, k, coalesce(n, v) as v from {rounded} {join} {totals} using (t)",
        f"select {items} from ({left.sql}) x {rng.choice(['join', 'left join'])} {totals} on {odd}",
    ]
    return Rows(rng.choices(forms, [4, 1, 2, 1])[0], left.size + right.size)


def combined(rng: random.Random, left: Rows, right: Rows) -> Rows:
    operator = rng.choice(["union all"] * 4 + ["union", "except", "intersect"])
    items = rng.choice(["*", "*", "*", "id, u, t, k, v", "id, cast(null as date), u, k, v"])
    return Rows(f"select * from ({left.sql}) x {operator} select {items} from ({right.sql}) y", left.size + right.size)


def random_query(rng: random.Random, models: dict[str, Rows], depth: int) -> Rows:
    if depth == 0:
        small = [name for name, rows in models.items() if rows.size <= MOST_ROWS // 4]
        if not small or rng.random() < 0.6:
            return source(rng)
        name = rng.choice(small)
        return Rows(f"select * from analytics.{name}", models[name].size)
    rows = random_query(rng, models, depth - 1)
    if rng.random() < 0.3:
        return rng.choice([joined, combined])(rng, rows, random_query(rng, models, rng.randrange(depth)))
    return rng.choices([projection, grouping, comparison, with_dimension, with_itself], [4, 3, 3, 2, 1])[0](rng, rows)
