"""The other ways to copy PostgreSQL's table `parts` into a DuckDB file. Runs in the benchmarks' own environment."""

import sys

import duckdb

QUERY = "SELECT * FROM parts"
CHECK = "SELECT count(*), sum(id), sum(price::DECIMAL(12, 2)), sum(length(name)) FROM {}"


def main(tool: str, database: str, argument: str) -> None:
    target = duckdb.connect(database, config={"memory_limit": "256MB"})
    if tool == "check":
        print(*target.execute(CHECK.format(argument)).fetchall()[0], sep="|")
        return
    if tool == "csv":
        target.table("parts").write_csv(argument, header=False)
        return
    if tool == "arrow-odbc":
        import arrow_odbc

        reader = arrow_odbc.read_arrow_batches_from_odbc(QUERY, argument, batch_size=10_000)
        target.register("source", reader.into_pyarrow_record_batch_reader())
    elif tool == "adbc":
        from adbc_driver_postgresql import dbapi

        cursor = dbapi.connect(argument, autocommit=True).cursor()
        cursor.execute(QUERY)
        target.register("source", cursor.fetch_record_batch())
    else:
        import connectorx

        target.register("source", connectorx.read_sql(argument, QUERY, return_type="arrow_stream"))
    target.execute("CREATE TABLE parts AS FROM source")
    target.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
