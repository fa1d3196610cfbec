"""Runs a SQL script in the DuckDB library that Sluice uses: python -m bench.duckdb_script DATABASE SQL."""

import ctypes
import sys
from pathlib import Path


def run(database: str, sql: str) -> None:
    library = ctypes.CDLL(str(Path(sys.base_prefix) / "lib/libduckdb.so"))
    library.duckdb_result_error.restype = ctypes.c_char_p
    instance, connection = ctypes.c_void_p(), ctypes.c_void_p()
    result = (ctypes.c_uint64 * 6)()
    if library.duckdb_open(database.encode(), ctypes.byref(instance)):
        sys.exit(f"cannot open {database}")
    library.duckdb_connect(instance, ctypes.byref(connection))
    if library.duckdb_query(connection, sql.encode(), result):
        sys.exit(library.duckdb_result_error(result).decode())
    library.duckdb_destroy_result(result)
    library.duckdb_disconnect(ctypes.byref(connection))
    library.duckdb_close(ctypes.byref(instance))


if __name__ == "__main__":
    run(*sys.argv[1:])
