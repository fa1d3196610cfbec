import itertools

import pytest
from twins import DuckDB, Postgres, Twins

from scripts.postgres_server import postgres_server
from soak.dbt.shortcuts import take_shortcuts

take_shortcuts()
numbers = itertools.count()


@pytest.fixture(scope="session")
def server():
    with postgres_server() as started:
        yield started


@pytest.fixture
def postgres(server, tmp_path):
    name = f"test_{next(numbers)}"
    server.create_database(name, table_locks=True)
    # Days must be those of dbt's sessions, which are not in UTC.
    server.sql(f"alter database {name} set timezone = 'America/New_York'")
    return Twins(tmp_path, Postgres(server, name))


@pytest.fixture
def duckdb(tmp_path):
    return Twins(tmp_path, DuckDB(tmp_path / "warehouse.duckdb"))


@pytest.fixture(params=["postgres", "duckdb"])
def twins(request):
    return request.getfixturevalue(request.param)
