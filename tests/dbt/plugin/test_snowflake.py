"""Real dbt-snowflake and Snowflake's connector, against the stand-in."""

import pytest
from twins import COPY, Twins, days

from bench.daily.standin import snowflake_stand_in

pytest.importorskip("dbt.adapters.snowflake")


class Snowflake:
    kind = "snowflake"
    key = {}  # noqa: RUF012

    def __init__(self, server):
        self.login, self.sql = server.connector_login, server.sql


@pytest.fixture
def stand_in(tmp_path):
    with snowflake_stand_in(tmp_path) as server:
        yield server


def rows(twins, schema):
    return twins.sql(f"select id, ts, edition from sluice.by_{schema}.m order by id")


def test_dbt_snowflake_gives_the_same_rows(stand_in, tmp_path):
    # The stand-in's views cannot read from a schema that has its database's name.
    twins = Twins(tmp_path, Snowflake(stand_in), prefix="by_")
    twins.model("m", COPY, post_hook="delete from {{ this }} where id = 5")
    for edition, command in enumerate(("run", f"run {days(2, 5)}", "run", "run --full-refresh"), start=2):
        twins.edit(edition)
        plain = twins.run(f"{command} --threads 1", target="plain")
        stand_in.take_counts()
        ours = twins.run(command)
        sent = "\n".join(stand_in.take_counts()[0]).upper()
        assert "loading" in ours.said and "dbt runs" not in ours.said
        assert ours.summary() == plain.summary()
        assert rows(twins, "sluice") == rows(twins, "plain") != []
        assert "BEGIN NAME" in sent and "ALTER SESSION" not in sent
    assert "SLUICE_BUILD_" in sent


def second_runs(stand_in, twins):
    """The statements and the logins of each side."""
    sent, logins = {}, {}
    for target in ("plain", "sluice"):
        twins.run("run --threads 1", today=2, target=target)
        stand_in.take_counts()
        twins.run("run --threads 1", today=3, target=target)
        sent[target], logins[target] = stand_in.take_counts()
    return sent, logins


def test_the_statements_of_a_days_run(stand_in, tmp_path):
    twins = Twins(tmp_path, Snowflake(stand_in))
    twins.model("m")
    sent, logins = second_runs(stand_in, twins)
    assert {target: len(each) for target, each in sent.items()} == {"plain": 17, "sluice": 30}, sent["sluice"]
    # dbt logs in once or twice, by whether a new thread gets the id of one that has ended. Sluice adds two, or
    # three if it has had to close a session that it needs again, to stay within `threads` plus one.
    assert logins["sluice"] <= 5
    for name in ("second", "third"):
        twins.model(name)
    more, _ = second_runs(stand_in, twins)
    assert len(more["sluice"]) - len(sent["sluice"]) <= len(more["plain"]) - len(sent["plain"])


def test_a_large_table_is_reloaded_by_day_in_one_transaction(stand_in, tmp_path):
    twins = Twins(tmp_path, Snowflake(stand_in), prefix="by_")
    for _ in range(9):
        twins.sql("insert into raw.events select id + 100, ts, edition from raw.events")
    twins.model("m", COPY, materialized="table")
    twins.run()
    twins.sql("update raw.events set edition = 2 where id = 5")
    stand_in.take_counts()
    assert twins.run().results["m"]["message"] == "RELOAD 2048"
    sent = [sql.split()[0].upper() for sql in stand_in.take_counts()[0]]
    assert "BEGIN DELETE INSERT COMMIT" in " ".join(sent)
    twins.run(target="plain")
    assert sorted(rows(twins, "sluice")) == sorted(rows(twins, "plain"))


def test_unchanged_tables_are_reused_without_reading_a_row(stand_in, tmp_path):
    twins = Twins(tmp_path, Snowflake(stand_in), prefix="by_")
    twins.model("passed", COPY, materialized="view")
    twins.model("m", "select * from {{ ref('passed') }}", materialized="table")
    for number in range(12):
        twins.model(f"t{number}", "select * from {{ ref('m') }}", materialized="table")
    sent, _ = second_runs(stand_in, twins)
    assert len(sent["sluice"]) < len(sent["plain"]), sent["sluice"]
    assert not [sql for sql in sent["sluice"] if "HASH(" in sql or "create or replace transient table" in sql]
    twins.edit(2)
    twins.run(target="plain")
    assert twins.run().reused == []
    assert rows(twins, "sluice") == rows(twins, "plain")
    twins.sql("delete from sluice.by_sluice.m where id = 1")
    assert len(twins.run().reused) == 12
    assert rows(twins, "sluice") == rows(twins, "plain")
