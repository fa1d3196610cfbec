"""What Sluice adds to dbt: adoption, gaps, stale windows, tests of each batch, and rebuilds that are all or nothing."""

from twins import FRAGILE, days

CHILD = "select id, ts, edition from {{ ref('passed') }}"


def add_chain(twins):
    twins.model("parent")
    twins.model("passed", "select * from {{ ref('parent') }}", materialized="view", event_time="ts")
    twins.model("child", CHILD)


def test_a_table_is_adopted_and_then_its_gaps_are_filled(twins):
    add_chain(twins)
    twins.run(f"run {days(2, 5)}", plugin=False)
    twins.edit(2)
    # The child comes first, and must not take its parent's adoption for a change.
    assert twins.run("run --select child", today=4).days("child") == [3, 4]
    outcome = twins.run(today=4)
    assert "adopted 3 batches" in outcome.said
    assert (outcome.days("parent"), outcome.days("child")) == ([3, 4], [3, 4])
    outcome = twins.run(today=9)
    assert "3 missing" in outcome.said
    assert twins.editions("child") == "-12222222"
    assert "without Sluice" not in twins.run(today=9).said


def test_a_restated_parent_makes_its_child_stale(twins):
    add_chain(twins)
    twins.run()
    twins.edit(2)
    twins.run(f"run --select parent {days(2, 3)}")
    assert twins.run("run --select child").days("child") == [2, 5, 6]
    assert twins.editions("child") == "121111"
    twins.model("child", CHILD, meta={"sluice": {"fill_gaps": False}})
    assert twins.run("run --select child", today=9).days("child") == [8, 9]


def test_what_dbt_does_without_sluice_is_noticed(twins):
    twins.model("m")
    twins.run(today=4)
    twins.edit(2)
    twins.run(today=5, plugin=False)
    twins.run(today=6, plugin=False)
    outcome = twins.run(today=8)
    assert "written without Sluice" in outcome.said
    assert outcome.days("m") == [6, 7, 8]
    twins.run(f"run --full-refresh {days(3, 6)}", plugin=False)
    twins.edit(3)
    assert twins.run(today=8).days("m") == [1, 2, 6, 7, 8]
    assert twins.editions("m") == "33222333"


def test_an_old_batch_does_not_take_back_a_key_in_silence(postgres):
    postgres.model("parent")
    postgres.model("latest", "select id % 4 as id, ts, edition from {{ ref('parent') }}")
    postgres.run()
    postgres.run(f"run --select parent {days(2, 3)}")
    assert '--event-time-start "2024-01-03 00:00:00"' in postgres.run().said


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
    twins.sql("delete from raw.events where id between 8 and 11")
    assert "max_shrink" in twins.dbt("run").log
    assert twins.editions("m") == "133333"

    twins.model("m", sql_header="select 1;", meta={"sluice": {"frozen_before": "2024-01-02"}})
    assert "would ignore meta.sluice.frozen_before" in twins.dbt("run --full-refresh").log
    assert twins.editions("m") == "133333"
