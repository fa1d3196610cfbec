"""Turns the figures saved by `./dev bench --peers` into the chart and the tables of docs/benchmarks.md.

Each table is printed, and replaces the one that follows its `<!-- table: NAME -->` line in the page. What lacks
its figures stays as it is, and the exit status is then 1.
"""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from bench import chart, saved
from bench.harness import ROOT, Figure, rounded

PAGE = ROOT / "docs/benchmarks.md"
CHART = ROOT / "docs/benchmarks.svg"
TOOLS = ("Sluice", "dbt", "SQLMesh")
WORKLOADS = {
    "postgres-locks": "PostgreSQL with table locks, 32 x 0.5 s",
    "duckdb": "DuckDB, 365 days x 1,000 rows",
    "postgres": "PostgreSQL, 32 days x 50,000 rows",
    "idle": "Nothing to do",
    "plan": "Plan 1,000 models",
    "duckdb-merged": "DuckDB, 365 days in one query",
    "postgres-merged": "PostgreSQL, 32 days in one query",
}
CHARTED = ("duckdb", "duckdb-merged", "postgres", "postgres-merged", "postgres-locks", "plan")


def amount(figure: Figure) -> str:
    return f"{rounded(figure.value)}{'' if figure.unit in ('x', '%', '') else ' '}{figure.unit}"


def cell(figure: Figure | None) -> str:
    if figure is None:
        return ""
    if figure.target is None:
        return amount(figure)
    direction, bound = figure.target
    text = f"{amount(figure)} ({direction} {bound:g}"
    return f"**{text}: missed)**" if figure.missed else f"{text})"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    header, *body = (f"| {' | '.join(row)} |\n" for row in [heads, *rows])
    return "".join([header, "|---" * len(heads) + "|\n", *body])


def by_workload(heads: Sequence[str], names: Sequence[str]) -> str:
    rows = [
        [f"{title} (`{benchmark}`)", *(cell(saved.load_with_peers(benchmark).get(name)) for name in names)]
        for benchmark, title in WORKLOADS.items()
    ]
    return table(["Workload", *heads], rows)


def times() -> str:
    heads = [*TOOLS, "SQLBuild", "Floor", "Sluice over the floor", "Fastest peer over Sluice"]
    return by_workload(heads, [*TOOLS, "SQLBuild", "floor", "Sluice over the floor", "the faster peer over Sluice"])


def memory() -> str:
    return by_workload([*TOOLS, "Floor"], [f"{tool}: peak memory" for tool in (*TOOLS, "floor")])


def locks() -> str:
    rows = [row for row in listed("postgres-locks") if row[1].startswith(("Sluice: reads", "Sluice with"))]
    return table(["Benchmark", "Figure", "Result"], rows + listed("mock-threads", "mock-wide"))


def daily() -> str:
    figures = saved.load_with_peers("daily")
    tools = ["Sluice", "Sluice, given a range", "dbt", "SQLMesh", "SQLBuild"]
    rows = [
        ["Time", *(cell(figures[tool]) for tool in tools), cell(figures["the faster peer over Sluice"])],
        ["Round trips", *(cell(figures[f"{tool}: round trips"]) for tool in tools), ""],
    ]
    return table(["", *tools, "Fastest peer over Sluice"], rows)


def statements() -> str:
    figures = saved.load("statements")
    names = [name.removeprefix("Sluice: ") for name in figures if name.startswith("Sluice: ")]
    rows = [[name.capitalize(), *(cell(figures.get(f"{tool}: {name}")) for tool in TOOLS[:2])] for name in names]
    return table(["Statements, or logins", *TOOLS[:2]], rows)


def listed(*benchmarks: str) -> list[list[str]]:
    return [[f"`{name}`", figure.name, cell(figure)] for name in benchmarks for figure in saved.load(name).values()]


def overlap() -> str:
    return table(["Benchmark", "Figure", "Result"], listed("chain", "beside-backfill"))


def changes() -> str:
    rows = [row for row in listed("changes", "fingerprints") if not row[1].endswith("peak memory")]
    return table(["Benchmark", "Figure", "Result"], rows)


def copy(benchmark: str) -> str:
    figures = saved.load(benchmark)
    times = [name for name, figure in figures.items() if figure.unit == "s"]
    columns = ("", ": over the floor", ": peak memory")
    rows = [[*name.split(": "), *(cell(figures.get(name + column)) for column in columns)] for name in times]
    return table(["Rows", "Tool", "Time", "Over the floor", "Peak memory"], rows)


def figures(benchmark: str) -> str:
    return table(["Figure", "Result"], [row[1:] for row in listed(benchmark)])


def scaling() -> str:
    rows = []
    for benchmark in ("scale-models", "scale-batches", "scale-history"):
        figures = list(saved.load(benchmark).values())
        # In the order that scaling.growth reports them.
        for start in range(0, len(figures), 6):
            time, peak, time_10x, peak_10x, *growth = figures[start : start + 6]
            sizes = [f"{amount(time)}, {amount(peak)}", f"{amount(time_10x)}, {amount(peak_10x)}"]
            rows.append([f"`{benchmark}`", time_10x.name, *sizes, *map(cell, growth)])
    return table(["Benchmark", "Work", "A tenth of it", "All of it", "Growth in time", "Growth in memory"], rows)


TABLES: dict[str, Callable[[], str]] = {
    **{name: partial(figures, name) for name in ("dbt-plugin", "dbt-reuse", "dbt-statements", "undo")},
    "windows": lambda: table(["Benchmark", "Figure", "Result"], listed("dbt-windows", "windows", "dbt-windows-duckdb")),
    "daily": daily,
    "statements": statements,
    "overlap": overlap,
    "changes": changes,
    "times": times,
    "memory": memory,
    "locks": locks,
    "scaling": scaling,
    "copy": partial(copy, "copy"),
    "copy-mariadb": partial(copy, "copy-mariadb"),
}


def seconds(benchmark: str) -> dict[str, float]:
    figures = saved.load_with_peers(benchmark)
    return {tool: figures[tool].value for tool in ("Sluice", "floor", "SQLBuild", "SQLMesh", "dbt") if tool in figures}


def write_table(name: str) -> None:
    text = f"<!-- table: {name} -->\n{TABLES[name]()}"
    print(text)
    page, places = re.subn(rf"<!-- table: {name} -->\n(\|.*\n)*", text, PAGE.read_text())
    if places != 1:
        raise SystemExit(f"{PAGE} must have the line <!-- table: {name} --> once")
    PAGE.write_text(page)


def write_chart() -> None:
    CHART.write_text(chart.svg({WORKLOADS[benchmark]: seconds(benchmark) for benchmark in CHARTED}))


def main() -> int:
    status = 0
    writers: dict[str, Callable[[], None]] = {name: partial(write_table, name) for name in TABLES}
    for name, write in {**writers, "chart": write_chart}.items():
        try:
            write()
        except saved.NotMeasured as reason:
            print(f"{name} is unchanged: {reason}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
