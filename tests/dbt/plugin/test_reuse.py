"""Tables and tests that are left as they are, beside dbt alone, which builds and runs them all."""

import json
import subprocess
import sys
from types import ModuleType
from unittest import mock

import pytest
from dbt.task.run import ModelRunner
from twins import EVENTS, THREADS, days

TOTAL = "select sum(edition) as total from {{ ref('passed') }}"


def shop(twins, **config):
    twins.model("slim", f"select id, edition from {EVENTS}", materialized="table", **config)
    twins.model("passed", "select * from {{ ref('slim') }}", materialized="view")
    twins.model("total", TOTAL, materialized="table")
    return twins


def sluice(twins, *words):
    twins.database.let_go()
    folders = [
        "--project-dir",
        str(twins.folder),
        "--profiles-dir",
        str(twins.folder),
        "--target-path",
        "target-sluice",
    ]
    done = subprocess.run(["sluice", *words, *folders], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_tables_are_reused_until_their_rows_would_differ(twins):
    assert shop(twins).reused() == ""
    assert twins.reused("run --warn-error") == "slim total"
    outcome = twins.run()
    assert outcome.log.splitlines()[-1].startswith("Sluice: Reused 2 of 2 tables, which saved about ")
    assert outcome.results["slim"]["status"] == ("success" if "1.9." in outcome.log else "reused")
    twins.edit(2)
    assert twins.reused() == ""
    twins.sql("update raw.events set ts = null where id = 1")
    assert twins.reused() == "total"
    assert twins.reused("run --full-refresh") == ""
    twins.model("passed", "select id, 2 * edition as edition from {{ ref('slim') }}", materialized="view")
    assert twins.reused() == "slim"
    twins.each("update {}.total set total = 0")
    assert twins.reused() == "slim"
    assert twins.reused("run --empty") == ""
    assert twins.reused() == ""


def test_a_test_that_passed_is_reused_and_one_that_failed_is_not(twins):
    shop(twins).write("tests/positive.sql", "select * from {{ ref('passed') }} where edition < 1")
    twins.reused("build")
    assert twins.reused("build") == "positive slim total"
    assert twins.reused("test") == "positive"
    twins.edit(0)
    assert twins.reused("build --exclude total", succeeds=False) == ""
    assert twins.reused("test", succeeds=False) == ""


def test_the_order_of_rows_counts_upstream_of_a_test_that_depends_on_it(postgres):
    first = "select * from (select id from {{ ref('passed') }} limit 1) as first where id <> 0"
    shop(postgres).write("tests/first.sql", first)
    postgres.reused("build")
    postgres.sql("update raw.events set id = id where id = 0")
    postgres.reused("build", succeeds=False)


def test_a_seed_that_is_loaded_again_does_not_rebuild_its_readers(twins):
    twins.write("seeds/rates.csv", "id,rate\n1,5\n")
    twins.model("priced", "select * from {{ ref('rates') }}", materialized="table")
    twins.reused("build")
    assert twins.reused("build") == "priced"
    twins.write("seeds/rates.csv", "id,rate\n1,6\n")
    assert twins.reused("build") == ""


def test_a_table_follows_a_microbatch_model(twins):
    twins.model("passed")
    twins.model("total", TOTAL, materialized="table")
    twins.reused()
    assert twins.reused() == "total"
    twins.edit(2)
    assert twins.reused() == ""


def test_what_writes_during_the_command_is_seen(twins):
    bump = "update {{ ref('slim') }} set edition = edition + 1"
    shop(twins).model("early", "select count(*) as n from {{ ref('slim') }}", materialized="table")
    late = "select sum(edition) as n from {{ ref('slim') }} -- {{ ref('writer') }}"
    twins.model("late", late, materialized="table")
    commit = "; commit" if twins.database.kind == "postgres" else ""
    writers = [("", {}), ("", {"post_hook": bump}), ("", {}), (f'{{% do run_query(render("{bump}{commit}")) %}}', {})]
    for jinja, config in writers:
        twins.model(
            "writer",
            "select 1 as n -- {{ ref('early') }} {{ ref('total') }} {{ ref('slim') }}\n" + jinja,
            materialized="view",
            **config,
        )
        twins.reused()
        twins.reused()


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"meta": {"sluice": {"reuse": False}}}, "meta.sluice turns reuse off"),
        ({"pre_hook": "select 1"}, "it has a hook"),
        ({"sql_header": "select 1;"}, "it sets `sql_header`"),
    ],
)
def test_a_table_that_cannot_be_proved_is_built_and_its_children_are_reused(duckdb, config, reason):
    shop(duckdb, **config).reused()
    assert duckdb.reused() == "total"
    results = json.loads((duckdb.folder / "target-sluice/sluice/run_results.json").read_text())
    assert {model["name"]: model.get("reuse", {}).get("reason") for model in results["models"]}["slim"] == reason


def test_a_macro_that_takes_part_in_the_build_ends_reuse(duckdb):
    shop(duckdb).reused()
    body = "create table {{ relation }} as select *, 1 as more from ({{ sql }})"
    duckdb.write(
        "macros/m.sql",
        f"{{% macro create_table_as(temporary, relation, sql, language) %}} {body} {{% do kwargs %}} {{% endmacro %}}",
    )
    assert duckdb.reused() == duckdb.reused() == ""


def test_grants_and_indexes_end_as_dbt_leaves_them(postgres):
    project = {
        "name": "test",
        "profile": "test",
        "on-run-end": "grant select on {{ target.schema }}.total to pg_monitor",
    }
    shop(postgres, grants={"select": ["pg_monitor"]}, indexes=[{"columns": ["id"]}]).write("dbt_project.yml", project)
    state = (
        "select relname, relacl::text, (select count(*) from pg_index where indrelid = oid) from pg_class "
        "where relnamespace = '{}'::regnamespace and relname in ('slim', 'total') order by 1"
    )
    postgres.reused()
    assert postgres.reused() == "slim total"
    for change in (
        "revoke select on {}.slim from pg_monitor",
        "grant insert on {}.total to public",
        "create index on {}.slim (edition)",
        "create table {0}.parent (id int); alter table {0}.slim inherit {0}.parent",
    ):
        postgres.each(change)
        postgres.reused()
        assert postgres.sql(state.format("sluice")) == postgres.sql(state.format("plain"))


def test_the_time_zone_of_the_session_counts(postgres):
    postgres.model("zoned", f"select (ts at time zone 'UTC')::date as day from {EVENTS}", materialized="table")
    postgres.reused()
    postgres.sql(f"alter database {postgres.database.login['dbname']} set timezone = 'Asia/Tokyo'")
    assert postgres.reused() == ""


def test_a_row_that_comes_during_the_build_and_then_goes_is_not_kept(postgres):
    from dbt_sluice.reuse import Subject

    build = Subject.build

    def after_an_insert(*arguments):
        postgres.sql("insert into raw.events values (99, null, 1)")
        return build(*arguments)

    postgres.model("slim", f"select id from {EVENTS}", materialized="table")
    with mock.patch.object(Subject, "build", after_an_insert):
        postgres.run()
    postgres.sql("delete from raw.events where id = 99")
    assert postgres.reused() == ""


@pytest.mark.parametrize("limit", [1, 2, THREADS + 1])
def test_a_limit_on_sessions_only_slows_a_command_down(postgres, limit):
    name, login = f"limited_{limit}", postgres.database.login
    postgres.sql(f"create role {name} login password 'x' connection limit {limit}; grant pg_read_all_data to {name}")
    postgres.sql(f"grant create on database {login['dbname']} to {name}")
    profiles = json.loads((postgres.folder / "profiles.yml").read_text())
    profiles["test"]["outputs"]["sluice"].update(user=name, password="x")
    shop(postgres).write("profiles.yml", profiles)
    for number in range(THREADS):
        postgres.model(f"m{number}")
    assert "dbt runs" not in postgres.both().said
    assert postgres.reused() == "slim total"


def test_it_stands_aside_for_dbt_state(duckdb):
    execute, module = ModelRunner.execute, ModuleType("dbt_state.plugin")

    def replaced(*arguments):
        return execute(*arguments)

    replaced.__module__ = module.__name__
    with mock.patch.dict(sys.modules, {module.__name__: module}), mock.patch.object(ModelRunner, "execute", replaced):
        assert shop(duckdb).run().said == "Sluice: dbt-state is active, so Sluice leaves this command to it"
    assert duckdb.tables("sluice") == ["passed", "slim", "total"]


def test_plan_status_and_report_need_only_the_project(postgres):
    def plan(*flags):
        return {
            model["name"]: model for model in json.loads(sluice(postgres, "plan", "--format", "json", *flags))["models"]
        }

    shop(postgres).model("m", pre_hook="select 1")
    assert "total: table\n  - built because " in sluice(postgres, "plan")
    assert postgres.tables("sluice") == []
    postgres.run(f"run {days(1, 4)}")
    planned = plan(*days(2, 4).split())
    assert [planned[name]["action"] for name in ("slim", "passed", "total")] == ["reuse", "create_view", "reuse"]
    assert [batch["start"][:10] for batch in planned["m"]["batches"]] == ["2024-01-02", "2024-01-03"]
    assert len(plan("--select", "m")["m"]["batches"]) == 2

    postgres.edit(2)
    status = sluice(postgres, "status")
    assert "raw.events has changed" in status and "2024-01-04" in status and "outdated" not in status
    assert plan()["total"]["reuse"]["provisional"]
    sluice(postgres, "report")
    assert '"20240103"' in (postgres.folder / "target-sluice/sluice/report.html").read_text()
