"""Runs the benchmarks, and exits with 1 if one misses its target. Targets are ratios within one run."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import (
    advisor,
    changes,
    copy_mariadb,
    copy_rows,
    dbt_plugin,
    dbt_reuse,
    grid,
    mock_snowflake,
    overhead,
    postgres_locks,
    restating,
    saved,
    scaling,
    undo,
    windows,
)
from bench.daily import overlap, remote, statements
from bench.harness import Bench

# Each function's docstring is its title.
BENCHMARKS: dict[str, Callable[[Bench], None]] = {
    "dbt-plugin": dbt_plugin.restate,
    "dbt-windows": windows.under_dbt,
    "dbt-windows-duckdb": windows.on_duckdb,
    "windows": windows.natively,
    "dbt-reuse": dbt_reuse.on_postgres,
    "dbt-statements": dbt_reuse.on_the_stand_in,
    "daily": remote.daily,
    "statements": statements.statements,
    "chain": overlap.chain,
    "beside-backfill": overlap.beside_backfill,
    "undo": undo.restatement,
    "changes": changes.three_days,
    "fingerprints": changes.fingerprints,
    "mock-threads": mock_snowflake.threads,
    "mock-wide": mock_snowflake.wide,
    "postgres-locks": postgres_locks.restate,
    "duckdb": restating.duckdb,
    "duckdb-merged": restating.duckdb_merged,
    "postgres": restating.postgres,
    "postgres-merged": restating.postgres_merged,
    "idle": overhead.idle,
    "plan": overhead.plan,
    "grid-duckdb": grid.duckdb,
    "grid-locks": grid.postgres_locks,
    "scale-models": scaling.models,
    "scale-batches": scaling.batches,
    "scale-history": scaling.history,
    "copy": copy_rows.compare,
    "copy-floor": copy_rows.beside_the_floor,
    "copy-mariadb": copy_mariadb.compare,
    "advisor-csv": advisor.from_csv,
    "advisor-parquet": advisor.from_parquet,
}


def main() -> int:
    listing = "\n".join(f"  {name:<16} {run.__doc__}" for name, run in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog=f"benchmarks:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="the benchmarks to run (default: all)")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median (default: 3)")
    parser.add_argument("--peers", action="store_true", help="install dbt, SQLMesh and SQLBuild, and run them too")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")

    missed = False
    for name in options.names or BENCHMARKS:
        print(f"\n{name}: {BENCHMARKS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="sluice-bench-") as folder:
            bench = Bench(Path(folder), options.repeats, options.peers)
            BENCHMARKS[name](bench)
        saved.save(name, bench)
        missed = missed or any(figure.missed for figure in bench.figures)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
