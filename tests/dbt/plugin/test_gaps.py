"""Old batches that dbt does not go back to: how Sluice reports them, and with fill_gaps, which it may add."""

import re
import shlex

from dbt.cli.main import dbtRunner
from twins import EVENTS, FILL, FRAGILE, days

PARENT = "{{ ref('parent') }}"
CHILD = f"select id, ts, edition from {PARENT}"


def restate_parent(twins, first, end):
    twins.edit(2)
    twins.run(f"run --select parent {days(first, end)}")


def test_gaps_are_reported_with_a_command_that_loads_them(twins):
    twins.model("parent")
    twins.model("child", CHILD)
    twins.run(today=3)
    restate_parent(twins, 2, 3)
    twins.run(f"run --select parent {days(4, 7)}")
    outcome = twins.run("run --select child --warn-error")
    assert (outcome.days("child"), twins.editions("child")) == ([5, 6], "111-22")
    (line,) = [line for line in outcome.said.splitlines() if "not up to date" in line]
    assert "(1 stale, 1 missing)" in line
    for command in re.split(" && ", line[line.index("dbt run ") :]):
        assert dbtRunner().invoke([*shlex.split(command)[1:], "--log-level", "none"]).success
    assert twins.editions("child") == "121222"
    assert "not up to date" not in twins.run("run --select child").said


def test_a_table_is_adopted_and_then_its_gaps_are_filled(twins):
    twins.model("parent", meta=FILL)
    twins.model("passed", f"select * from {PARENT}", materialized="view", event_time="ts")
    twins.model("child", "select id, ts, edition from {{ ref('passed') }}", meta=FILL)
    twins.run(f"run {days(2, 5)}", plugin=False)
    twins.edit(2)
    # The child comes first, and must not take its parent's adoption for a change.
    assert twins.run("run --select child", today=4).days("child") == [3, 4]
    outcome = twins.run(today=4)
    assert "adopted 3 batches" in outcome.said
    assert (outcome.days("parent"), outcome.days("child")) == ([3, 4], [3, 4])
    assert "3 missing" in twins.run(today=9).said
    assert twins.editions("child") == "-12222222"

    twins.edit(3)
    twins.run(f"run --select parent {days(5, 6)}")
    assert twins.run("run --select child", today=9).days("child") == [5, 8, 9]
    assert twins.editions("child") == "-12232222"


def test_what_dbt_has_loaded_without_sluice_is_no_gap(duckdb):
    duckdb.model("m", meta=FILL)
    duckdb.run(today=2)
    duckdb.run(f"run {days(3, 6)}", plugin=False)
    assert duckdb.run(today=8).days("m") == [6, 7, 8]


def test_deleted_rows_stay_deleted(twins):
    twins.model("parent")
    twins.model("child", CHILD, meta=FILL)
    twins.run(plugin=False)
    twins.sql("delete from sluice.child where id between 4 and 7")
    twins.run()
    twins.run(f"run {days(3, 5)}")
    twins.sql("delete from sluice.child where id = 9")
    restate_parent(twins, 2, 5)
    for _ in range(2):
        assert "bring back" in twins.run("run --select child").said
    assert twins.sql("select count(*) from sluice.child where id between 4 and 7 or id = 9") == [(0,)]
    # A key shows that the fourth day has lost no row.
    assert twins.editions("child") == ("1-1211" if twins.database.key else "1-1111")


def test_an_added_batch_spares_newer_rows_and_meets_no_hook(postgres):
    postgres.sql("create table raw.notes (note text)")
    note = "insert into raw.notes values ('{{ model.batch and model.batch.id }}')"
    orders = "select case when id % 4 = 0 then 0 else id end as id, ts, edition from {{ source('raw', 'events') }}"
    postgres.model("m", orders, meta=FILL, pre_hook=note, post_hook=note)
    postgres.run(today=1)
    assert postgres.run().days("m") == [2, 3, 4, 5, 6]
    assert postgres.sql("select ts::date::text from sluice.m where id = 0") == [("2024-01-06",)]
    assert postgres.sql("select count(*) from sluice.m") == [(19,)]
    assert postgres.sql("select string_agg(right(note, 1), '' order by note) from raw.notes") == [("1156",)]


def test_models_that_get_no_added_batch(duckdb):
    duckdb.model("protected", meta=FILL, full_refresh=False)
    duckdb.model("masked", meta=FILL, post_hook="update {{ this }} set edition = 9")
    shifted = "case id when 7 then ts + interval '5 hours' else ts end"
    duckdb.model("shifted", f"select id, {shifted} as ts, edition from {EVENTS}", meta=FILL)
    duckdb.run(today=1)
    said = duckdb.run(today=4).said
    assert all(reason in said for reason in ("full_refresh: false", "post-hook", "outside its window"))
    assert [duckdb.editions(name) for name in ("protected", "masked", "shifted")] == ["1-11", "9-99", "1-11"]


def test_history_outlasts_a_purged_parent(twins):
    day = "cast('{{ model.batch.event_time_start if model.batch }}' as timestamp)"
    twins.model("parent")
    counts = f"select cast(extract(day from {day}) as int) as id, {day} as ts, count(*) as edition from {PARENT}"
    twins.model("child", counts, meta=FILL)
    twins.run(today=7)
    twins.sql("delete from raw.events where id < 10 or id = 17")
    twins.run("run --select parent --full-refresh", today=7)
    assert "may no longer have" in twins.run(today=7).said
    assert twins.editions("child") == "4444344"


def test_dbts_batches_do_not_depend_on_the_added_ones(postgres):
    postgres.model("parent", FRAGILE, meta=FILL)
    postgres.model("child", CHILD)
    postgres.run(today=1)
    postgres.sql("update raw.events set edition = 0 where id = 4")
    outcome = postgres.run("run --warn-error", today=5)
    assert "0x" in outcome.said
    assert (postgres.editions("parent"), postgres.editions("child")) == ("1-111", "1--11")
    postgres.edit(2)
    postgres.run(today=5)
    assert postgres.editions("parent") == "12122"
