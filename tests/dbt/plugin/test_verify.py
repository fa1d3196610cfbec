"""`sluice verify` on dbt's own incremental models, whose mended tables must be those of a full refresh."""

import json
import subprocess

from twins import COPY

NEW_ROWS = COPY + " {% if is_incremental() %} where ts > (select max(ts) from {{ this }}) {% endif %}"


def verify(twins, *flags):
    twins.database.let_go()
    folders = ["--project-dir", twins.folder, "--profiles-dir", twins.folder]
    done = subprocess.run(
        ["sluice", "verify", "--format", "json", *flags, *folders], capture_output=True, text=True, check=False
    )
    assert done.stdout, done.stderr
    models = {each["name"]: each for each in json.loads(done.stdout)["models"]}
    assert done.returncode == any(each["status"] in ("differs", "error") for each in models.values())
    return models


def test_each_kind_of_drift_is_reported_and_mended(twins):
    twins.model("keyed", NEW_ROWS, materialized="incremental", incremental_strategy="delete+insert", unique_key="id")
    twins.model("added", NEW_ROWS, materialized="incremental", incremental_strategy="append")
    twins.model("batched")
    twins.run(today=9)
    for statement in (
        "insert into raw.events values (100, '2024-01-03 01:00:00', 1), (101, '2024-01-09 23:00:00', 1)",
        "delete from raw.events where id = 20",
        "update raw.events set edition = 2 where id in (9, 10)",
        "insert into sluice.keyed select * from sluice.keyed where id = 12",
        "insert into sluice.keyed values (null, '2024-01-05', 1)",
    ):
        twins.sql(statement)
    found = verify(twins)
    assert found["keyed"]["keys"] == {
        "late": 1,
        "deleted": 1,
        "changed": 2,
        "duplicate": 1,
        "null_key": 1,
        "pending": 1,
    }
    assert found["keyed"]["changed_by_column"] == {"edition": 2}
    assert found["added"]["keys"] == {"late": 3, "deleted": 3, "pending": 1}
    assert (found["batched"]["missing"], found["batched"]["days"]) == (3, ["2024-01-03", "2024-01-06"])

    assert {each["status"] for each in verify(twins, "--fix").values()} == {"fixed"}
    twins.run(today=9)
    twins.run(today=9, target="plain")
    twins.check_same()


def test_purged_history_is_kept_unless_erasing_is_allowed(twins):
    twins.model("keyed", NEW_ROWS, materialized="incremental", unique_key="id", full_refresh=False)
    twins.run()
    twins.sql("delete from raw.events where ts < '2024-01-04 12:00:00' or id = 30")
    assert verify(twins, "--fix")["keyed"]["keys"] == {"purged": 14, "deleted": 1}
    assert twins.sql("select count(*) from sluice.keyed") == [(35,)]
    verify(twins, "--fix", "--allow-erase")
    assert twins.sql("select count(*) from sluice.keyed") == [(21,)]


def test_a_purge_that_no_row_is_older_than_stops_the_fix(twins):
    months = (
        "select date_trunc('month', ts + interval '25 days') as month, count(*) as n from (" + COPY + ") e group by 1"
    )
    twins.model("monthly", months, materialized="incremental", incremental_strategy="delete+insert", unique_key="month")
    twins.model("timeless", "select id from (" + COPY + ") e", materialized="incremental", unique_key="id")
    twins.run()
    before = twins.sql("select * from sluice.monthly order by 1"), twins.sql("select count(*) from sluice.timeless")
    twins.sql("delete from raw.events where ts < '2024-01-02'")
    assert all("--allow-erase" in each["message"] for each in verify(twins, "--fix").values())
    assert (
        twins.sql("select * from sluice.monthly order by 1"),
        twins.sql("select count(*) from sluice.timeless"),
    ) == before


def test_a_column_of_the_clock_is_not_mended_over(duckdb):
    duckdb.model(
        "stamped", NEW_ROWS.replace("edition", "edition, now() as loaded"), materialized="incremental", unique_key="id"
    )
    duckdb.run()
    assert "--ignore" in verify(duckdb, "--fix")["stamped"]["message"]
    assert verify(duckdb, "--ignore", "loaded")["stamped"]["status"] == "same"
