"""32 days of several sizes on several threads, with the time that each tool says its batches took."""

from statistics import median

from bench.contest import Contest, entrants
from bench.databases import Database, DuckDb, private_postgres
from bench.harness import Bench, Figure
from bench.tools.sluice import Sluice
from bench.workload import Workload

DAYS = 32
ROWS_PER_DAY = (1, 1000, 10_000, 50_000)
THREADS = (1, 4, 8)
COLUMNS = ("overall", "sum of batches", "mean batch", "lost to concurrency")


def figure_name(rows: int, threads: int, tool: str, column: str) -> str:
    return f"{rows:,} rows, {threads} threads, {tool}: {column}"


def measure_size(bench: Bench, database: Database, rows: int) -> None:
    contest = Contest(bench, database, Workload(DAYS, rows))
    tools = [contest.enter(kind) for kind in entrants(bench)]
    serial_sum: dict[str, float] = {}
    for threads in THREADS:
        for tool in tools:
            overall, sums = [], []
            # Repeating the peers would take longer than all the other benchmarks together.
            for _ in range(bench.repeats if isinstance(tool, Sluice) else 1):
                timing = contest.restate(tool, threads)
                overall.append(timing.seconds)
                sums.append(sum(tool.batch_seconds(timing)))
            total = median(sums)
            lost = 1 - serial_sum.setdefault(tool.name, total) / total
            values = (median(overall), total, total / DAYS * 1000, lost * 100)
            for column, value, unit in zip(COLUMNS, values, ("s", "s", "ms", "%"), strict=True):
                bench.report(Figure(figure_name(rows, threads, tool.name, column), value, unit))


def duckdb(bench: Bench) -> None:
    """DuckDB, 32 days of 1 to 50,000 rows on 1, 4 and 8 threads"""
    for rows in ROWS_PER_DAY:
        measure_size(bench, DuckDb(bench.new_folder()), rows)


def postgres_locks(bench: Bench) -> None:
    """The same grid on PostgreSQL with table locks"""
    for rows in ROWS_PER_DAY:
        with private_postgres(table_locks=True) as database:
            measure_size(bench, database, rows)
