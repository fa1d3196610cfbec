"""With Sluice and without, dbt reports the same and leaves the same tables."""

import pytest
from twins import COPY, EVENTS, FRAGILE, days

MACROS = """
{% macro kind() %} {{ 'later' if is_incremental() else 'first' }} {% endmacro %}
{% macro rows_so_far() %}
  {% if is_incremental() %} (select count(*) from {{ this }}) {% else %} 0 {% endif %}
{% endmacro %}
{% macro note(what) %}
  insert into {{ target.schema }}.notes
  values ('{{ what }} {{ this.name }} {{ model.batch and model.batch.id }}')
{% endmacro %}
"""
# dbt alone then loads in order. With --threads 1 in its place, dbt 1.9 deadlocks on DuckDB.
IN_ORDER = "{{ config(concurrent_batches=false if target.name == 'plain' else none) }}"
NOTES = "create schema {0}; create table {0}.notes (note text)"


def test_a_project_of_many_shapes(twins):
    twins.write("macros/all.sql", MACROS)
    twins.model("copied")
    twins.model("passed", "select * from {{ ref('copied') }}", materialized="view", event_time="ts")
    twins.model("inlined", "select * from {{ ref('passed') }}", materialized="ephemeral", event_time="ts")
    twins.model("child", "select id, ts, edition from {{ ref('inlined') }} -- a last comment")
    twins.model("total", "select count(*) as n from {{ ref('child') }}", materialized="table")
    twins.model(
        "rendered",
        """{% set most = run_query('select max(edition) from raw.events')[0][0] if execute else 0 %}
           select id, ts, {{ most }} as most, {{ var('factor', 3) }} as factor,
           cast('{{ kind() | trim }}' as text) as kind,
           {% for n in range(2) %} id + {{ n }} as plus_{{ n }}, {% endfor %}
           cast('{{ model.batch.id }} 100% é' as text) as batch from """
        + EVENTS,
    )
    twins.model("zoned", f"select id, ts, cast(cast(ts || '+00' as timestamptz) as date) as day from {EVENTS}")
    for name, hours in (("later", 5), ("earlier", -5)):
        twins.model(name, f"select id, ts + interval '{hours} hours' as ts from {EVENTS}", concurrent_batches=False)
    twins.model("filtered", incremental_predicates=["edition < 3"] if twins.database.kind == "duckdb" else [])
    twins.both("build")

    twins.edit(2)
    twins.sql("delete from raw.events where id = 21; update raw.events set ts = '2024-01-07 01:00' where id = 2")
    twins.both("run", today=7)
    assert twins.editions("child")[:5] == "11111"
    twins.edit(3)
    twins.both(f"run {days(2, 5)}")
    assert twins.editions("child")[:5] == "13331"
    twins.both("run --full-refresh", today=8)
    assert twins.editions("child") == "33333333"


def test_a_model_that_reads_itself_loads_in_order(twins):
    twins.write("macros/all.sql", MACROS)
    twins.model(
        "counted",
        "select id, ts, cast({{ rows_so_far() }} as bigint) as before from " + EVENTS,
        concurrent_batches=False,
    )
    twins.both()
    twins.both(f"run {days(2, 4)}")
    twins.both("run --full-refresh", declined="it uses `this`")


def test_this_in_a_macro_is_found_and_the_last_batch_wins_a_key(postgres):
    postgres.write("macros/all.sql", MACROS)
    postgres.model("counted", "select id, ts, cast({{ rows_so_far() }} as bigint) as before from " + EVENTS)
    # The earlier a batch, the slower it is.
    postgres.model("latest", f"select id % 4 as id, ts from {EVENTS} where pg_sleep((24 - id) / 1000.0) is not null")
    postgres.both()
    assert postgres.sql("select min(ts)::date::text from sluice.latest") == [("2024-01-06",)]


def test_hooks(twins):
    twins.write("macros/all.sql", MACROS)
    for schema in ("plain", "sluice"):
        twins.sql(NOTES.format(schema))
    pre = ["{{ note('before') }}", "{% if is_incremental() %} delete from {{ this }} where id = 0 {% endif %}"]
    post = ["{{ note('after') }}", "update {{ this }} set edition = -edition where id = 5"]
    twins.model(
        "hooked",
        FRAGILE,
        pre_hook=pre,
        post_hook=post,
    )
    twins.both()
    twins.both(today=7)
    twins.both("run --full-refresh")
    # The pre-hooks are rolled back with the first batch.
    twins.edit(0)
    twins.both(succeeds=False)
    assert twins.sql("select count(*) from sluice.hooked where id = 0") == [(1,)]


@pytest.mark.parametrize("policy", ["ignore", "fail", "append_new_columns", "sync_all_columns"])
def test_a_schema_change(twins, policy):
    twins.model(
        "changed", f"select id, ts, edition, cast('a' as varchar(2)) as word from {EVENTS}", on_schema_change=policy
    )
    twins.both(today=3)
    kept = "edition, " if policy == "ignore" else ""
    twins.model(
        "changed",
        f"select id, ts, {kept}cast('abcd' as varchar(4)) as word, 7 as added from {EVENTS}",
        on_schema_change=policy,
    )
    twins.both(today=4, succeeds=policy != "fail")


def test_contracts_grants_indexes_and_docs(postgres):
    postgres.sql("do $$ begin create role reader; exception when duplicate_object then null; end $$")
    columns = [
        {"name": "id", "data_type": "int", "description": "It's the key", "constraints": [{"type": "primary_key"}]},
        {"name": "ts", "data_type": "timestamp"},
        {"name": "edition", "data_type": "int", "constraints": [{"type": "not_null"}]},
    ]
    postgres.write("models/schema.yml", {"models": [{"name": "m", "description": "A copy", "columns": columns}]})
    config = {
        "contract": {"enforced": True},
        "on_schema_change": "fail",
        "grants": {"select": ["reader"]},
        "persist_docs": {"relation": True, "columns": True},
        "unlogged": True,
    }
    facts = """select relpersistence, obj_description(oid), col_description(oid, 1),
        has_table_privilege('reader', oid, 'select'),
        (select array_agg(indkey::text || indisunique order by 1) from pg_index where indrelid = oid)
        from pg_class where oid = '{}.m'::regclass"""
    for command, column in (("run", "ts"), ("run --full-refresh", "edition")):
        postgres.model("m", indexes=[{"columns": [column]}], **config)
        postgres.both(command)
        assert postgres.sql(facts.format("sluice")) == postgres.sql(facts.format("plain"))
        assert postgres.sql(facts.format("sluice"))[0][:4] == ("u", "A copy", "It's the key", True)
    columns[0]["data_type"] = "text"
    postgres.write("models/schema.yml", {"models": [{"name": "m", "columns": columns}]})
    postgres.model("m", contract={"enforced": True}, on_schema_change="fail")
    assert "contract" in postgres.both(succeeds=False).log
    postgres.model("m", f"select id, ts, 'x' as edition from {EVENTS}", **config)
    assert "contract" in postgres.both(succeeds=False).log


def test_indexes_after_a_full_refresh_on_duckdb(duckdb):
    for command, column in (("run", "ts"), ("run --full-refresh", "edition")):
        duckdb.model("m", indexes=[{"columns": [column]}])
        duckdb.run(command)
    assert duckdb.sql("select expressions from duckdb_indexes()") == [("[edition]",)]


def test_failed_batches_are_retried(twins):
    twins.model(
        "m",
        FRAGILE,
    )
    twins.model("child", "select * from {{ ref('m') }}")
    twins.edit(0)
    twins.both(succeeds=False)
    assert "m" not in twins.tables("sluice")
    twins.sql("update raw.events set edition = 1 where id not in (9, 17)")
    outcome = twins.both(succeeds=False)
    assert (outcome.results["m"]["status"], outcome.days("m", "failed")) == ("partial success", [3, 5])
    assert "0x" in outcome.log
    twins.edit(2)
    twins.both("retry")
    assert twins.editions("child") == "112121"


@pytest.mark.parametrize(
    ("command", "config", "reason"),
    [
        ("run --empty", {}, "--empty"),
        ("run", {"sql_header": "select 1;"}, "it sets `sql_header`"),
        ("run", {"sql": "{% do run_query('delete from raw.events where id = 0') %}" + COPY}, "its Jinja may write"),
    ],
)
def test_dbt_runs_what_sluice_cannot_promise(duckdb, command, config, reason):
    duckdb.model("m", **config)
    assert len(duckdb.both(command, declined=reason).said.splitlines()) == 1
    assert duckdb.tables("sluice") == ["m"]


def test_batches_are_reported_by_dbts_events(postgres):
    postgres.model("m")
    names = {"NodeStart", "LogStartLine", "LogStartBatch", "LogBatchResult", "LogModelResult", "NodeFinished"}
    plain, ours = (
        sorted(
            (event.info.name, event.data.node_info.node_status, getattr(event.data, "batch_index", 0))
            for event in postgres.run(target=target).events
            if event.info.name in names
        )
        for target in ("plain", "sluice")
    )
    assert ours == plain


def test_old_batches_are_left_alone(postgres):
    clear = (
        "{% if model.batch and is_incremental() %} delete from {{ this }} "
        "where ts >= '{{ model.batch.event_time_start }}' {% endif %}"
    )
    postgres.model("parent")
    postgres.model("cleared", "select * from {{ ref('parent') }}", pre_hook=clear)
    postgres.model("latest", "select id % 4 as id, ts, edition from {{ ref('parent') }}", full_refresh=False)
    postgres.run(today=4, target="plain"), postgres.run(today=4, plugin=False)
    postgres.both(today=4)
    postgres.edit(2)
    postgres.both(f"run --select parent {days(2, 3)}")
    postgres.each("delete from {0}.parent where ts < '2024-01-02'")
    postgres.both("run --warn-error", today=7)
    assert (postgres.editions("parent"), postgres.editions("cleared")) == ("-211-22", "1111-22")
    assert postgres.editions("latest") == "------2"


def test_a_full_refresh_treats_views_and_indexes_as_dbt_does(postgres):
    hook = "create index by_edition on {{ this }} (edition)"
    postgres.model("m", post_hook=hook)
    postgres.model("listed", "select * from {{ ref('m') }}", materialized="view")
    postgres.model("summed", "select sum(edition) from {{ ref('m') }}", materialized="materialized_view")
    postgres.both(today=3)
    postgres.each("create view {0}.by_hand as select id from {0}.m; alter table {0}.m add check (edition < 2)")
    postgres.edit(2)
    postgres.model("m", f"select id as key, ts, edition, 1 as added from {EVENTS}", post_hook=hook, unique_key="key")
    postgres.both("run --full-refresh", today=3)
    assert postgres.tables("sluice")[:2] == ["listed", "m"]
    assert postgres.sql("select * from sluice.summed") == [(24,)]
    assert postgres.sql("select schemaname from pg_indexes where indexname = 'by_edition' order by 1") == [
        ("plain",),
        ("sluice",),
    ]


@pytest.mark.parametrize("policy", ["append_new_columns", "sync_all_columns"])
def test_each_batch_may_have_other_columns(duckdb, policy):
    kinds = f"(select ts, 'k' || id // 6 as kind from {EVENTS})"
    duckdb.model("m", f"{IN_ORDER} pivot {kinds} on kind using count(*)", on_schema_change=policy)
    duckdb.both(today=2)
    duckdb.both(f"run {days(3, 7)}")
    assert duckdb.sql("select sum(k3) from sluice.m") == [(6,)]


def test_what_fails_with_a_batch_is_rolled_back_with_it(twins):
    check = "select cast('x' || edition as int) from {{ this }} where edition = 2"
    twins.model("checked", post_hook=check)
    twins.model("narrowed", FRAGILE, on_schema_change="sync_all_columns")
    twins.both(today=2)
    twins.model("narrowed", f"select id, ts from ({FRAGILE}) t where edition > 0", on_schema_change="sync_all_columns")
    twins.sql("update raw.events set edition = case when id = 0 then 0 when id = 4 then 2 else 3 end")
    twins.both(today=2, succeeds=False)
    assert twins.sql("select distinct edition from sluice.checked where id >= 4") == [(1,)]
    assert twins.editions("narrowed") == "11"


def test_every_batch_is_tried(postgres):
    postgres.model("m", FRAGILE)
    postgres.sql("update raw.events set edition = 0 where id between 4 and 31")
    postgres.both("run --threads 1", today=9, succeeds=False)
    assert postgres.editions("m") == "1-------1"


def test_a_model_that_reads_itself_through_a_view_loads_in_order(twins):
    twins.model("m", f"with m as (select id, ts, cast(0 as bigint) as before from {EVENTS}) select * from m")
    twins.both(today=1)
    twins.both("run --full-refresh", today=1)
    twins.each("create view {0}.seen as select id from {0}.m")
    counted = "(select count(*) from {{ target.schema }}.seen)"
    twins.model("m", f"{IN_ORDER} select id, ts, {counted} as before from {EVENTS}")
    twins.both(f"run {days(2, 6)}")
    assert twins.sql("select max(before) from sluice.m") == [(16,)]


@pytest.mark.parametrize("hook", ["pre_hook", "post_hook"])
def test_a_hook_may_drop_the_tables_that_are_no_models(postgres, hook):
    tidy = """do $$ declare name text; begin
        for name in select tablename from pg_tables where schemaname = '{{ this.schema }}' and tablename <> 'm' loop
          execute format('drop table {{ this.schema }}.%I', name);
        end loop; end $$"""
    postgres.model("m", **{hook: tidy})
    postgres.both(today=3)
    postgres.edit(2)
    postgres.both("run --full-refresh", today=3)
    assert postgres.editions("m") == "222"
