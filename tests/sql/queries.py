"""Usage: queries.py SEED COUNT. Prints random queries as JSON, in several dialects, with what sqlglot sees in them.

Every query has the columns id, ts, k and n, as the tables a, b and c do. Many only look as if they kept days apart.
"""

import json
import random
import sys

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

DAY = "cast({} as date)"
KEYS = (
    "ts",
    DAY.format("ts"),
    "date_trunc('day', ts)",
    "date_trunc('month', ts)",
    "k",
    "k, ts",
    "extract(hour from ts)",
)
TIMES = ("ts", "ts", "ts", "date_trunc('hour', ts)", "date_trunc('day', ts)", "ts + interval '9 hours'")
CONDITIONS = (
    "x.ts = y.ts",
    "x.k = y.k",
    f"{DAY.format('x.ts')} = {DAY.format('y.ts')} and x.k = y.k",
    "x.ts = y.ts or x.k = y.k",
    "not x.ts = y.ts and x.id = y.n",
    "x.ts between y.ts and y.ts + interval '1 day' and x.k = y.k",
)


def query(rng, depth):
    if depth == 0:
        return f"select * from {rng.choice('abc')}"
    x, y = (f"({query(rng, rng.randrange(depth))}) {alias}" for alias in "xy")
    key, time, on = rng.choice(KEYS), rng.choice(TIMES), rng.choice(CONDITIONS)
    join, side = rng.choice(("", "", "left", "left", "right", "full")), rng.choice("xxy")
    grouped, table = rng.choice(KEYS[:4]), rng.choice("abc")
    return rng.choice(
        (
            f"select id, {time} as ts, k, case when n > 2 then n else -n end as n from {x} where k <> 1 or n in (1, 2)",
            f"select min(id) as id, {grouped} as ts, k, sum(n) as n from {x} group by {rng.choice((grouped, 2))}, k",
            f"select max(id) as id, min(ts) as ts, max(k) as k, count(*) as n from {x} group by {key}",
            f"select id, ts, k, sum(n) over (partition by {key}) as n from {x}",
            f"select id, ts, k, sum(n) over w as n from {x} window w as (partition by {key} order by id)",
            f"select distinct 0 as id, {time} as ts, k, 1 as n from {x}",
            f"select x.id, {side}.ts, y.k, x.n + y.n as n from {x} {join} join {y} on {on}",
            f"select x.* from {x}, {y} where {on}",
            f"select x.* from {x} {join} join {y} using ({rng.choice(('ts', 'id'))})",
            f"select * from {x} where {rng.choice(('', 'not'))} exists (select 1 from {table} y where {on})",
            f"select * from {x} where n >= (select avg(y.n) from {y})",
            f"select * from {x} {rng.choice(('union', 'union all', 'except'))} select id, ts, k, n from {y}",
            f"with t as (select * from {x}) select x.* from t x join t y on {on}",
            f"select * from {x} order by n, id, ts, k limit 7",
        )
    )


def tables_in(tree):
    sources = (source for scope in traverse_scope(tree) for source in scope.sources.values())
    return sorted({source.name for source in sources if isinstance(source, exp.Table)})


def case(rng):
    sql = query(rng, rng.randint(1, 3))
    tree = sqlglot.parse_one(sql, "duckdb")
    quiet = {"unsupported_level": sqlglot.ErrorLevel.IGNORE}
    spellings = [tree.sql(dialect, **quiet) for dialect in ("duckdb", "postgres", "snowflake", "teradata")]
    return {"sql": sql, "spellings": spellings, "tables": tables_in(tree), "has_window": bool(tree.find(exp.Window))}


if __name__ == "__main__":
    generator = random.Random(int(sys.argv[1]))
    json.dump([case(generator) for _ in range(int(sys.argv[2]))], sys.stdout)
