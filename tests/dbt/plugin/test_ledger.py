"""What Sluice adds to dbt: tests of each batch, guards for history, and rebuilds that are all or nothing."""

from twins import FRAGILE, days


def test_a_failed_full_refresh_leaves_the_old_table(twins):
    twins.model(
        "m",
        FRAGILE,
    )
    twins.run()
    before = twins.content("sluice")
    twins.sql("update raw.events set edition = case when id = 9 then 0 else 2 end")
    outcome = twins.dbt("run --full-refresh")
    assert (outcome.results["m"]["status"], outcome.days("m")) == ("error", [])
    assert twins.content("sluice") == before
    twins.edit(3)
    twins.run("retry")
    assert twins.editions("m") == "333333"


def test_a_batch_that_fails_a_test_is_never_visible(twins):
    columns = [
        {"name": "id", "data_tests": ["not_null", "unique"]},
        {"name": "edition", "data_tests": [{"accepted_values": {"values": [1, 2], "quote": False}}]},
        {"name": "ts", "data_tests": [{"accepted_values": {"values": ["2000-01-01"], "config": {"severity": "warn"}}}]},
    ]
    twins.write("models/schema.yml", {"models": [{"name": "m", "columns": columns}]})
    twins.model("m", meta={"sluice": {"test_batches": True}})
    twins.run()
    twins.edit(2)
    twins.sql("update raw.events set id = null where id = 4; update raw.events set id = 12 where id = 13")
    twins.sql("update raw.events set edition = 9 where id = 20")
    outcome = twins.dbt(f"run {days(1, 7)}")
    assert outcome.days("m", "failed") == [2, 4, 6]
    assert all(test in outcome.log for test in ("not_null_m_id", "unique_m_id", "accepted_values_m_edition"))
    assert twins.editions("m") == "212121"


def test_settings(duckdb):
    duckdb.model("off", meta={"sluice": {"enabled": False}})
    duckdb.model("typo", meta={"sluice": {"enable": False}})
    duckdb.model("aside", meta={"sluice": {"state_schema": "state"}})
    outcome = duckdb.dbt("run")
    assert "off" not in outcome.said
    assert "did you mean `enabled`" in outcome.results["typo"]["message"]
    assert duckdb.tables("sluice") == ["aside", "off"]
    assert "sluice_ledger" in duckdb.tables("state")


def test_a_changed_day_is_loaded_and_frozen_days_outlast_a_rebuild(twins):
    config = {"event_time": "ts", "meta": {"sluice": {"changes": "checksum"}}}
    twins.write("models/sources.yml", {"sources": [{"name": "raw", "tables": [{"name": "events", "config": config}]}]})
    twins.model("m", meta={"sluice": {"frozen_before": "2024-01-02", "max_shrink": 0.5}})
    twins.run()
    twins.sql("update raw.events set edition = 2 where id between 8 and 11")
    outcome = twins.run()
    assert "1 changed" in outcome.said
    assert twins.editions("m") == "112111"

    twins.sql("delete from raw.events where id < 4")
    twins.edit(3)
    twins.run("run --full-refresh")
    assert twins.editions("m") == "133333"
    twins.sql("delete from raw.events where id between 8 and 10")
    assert "max_shrink" in twins.run().said
    assert "max_shrink" in twins.dbt(f"run {days(3, 4)}").log
    assert twins.sql("select count(*) from sluice.m") == [(24,)]
    assert twins.editions("m") == "133333"

    twins.model("m", sql_header="select 1;", meta={"sluice": {"frozen_before": "2024-01-02"}})
    assert "would ignore meta.sluice.frozen_before" in twins.dbt("run --full-refresh").log
    assert twins.editions("m") == "133333"


def test_a_guard_lets_dbt_run_where_there_are_no_rows_to_lose(duckdb):
    duckdb.model("m", meta={"sluice": {"max_shrink": 0.5}})
    for _ in range(2):
        duckdb.both("run --empty", today=2, declined="--empty")
    duckdb.both(today=2)
    assert "would ignore meta.sluice.max_shrink" in duckdb.dbt("run --empty", today=2).log
    assert duckdb.editions("m") == "11"
