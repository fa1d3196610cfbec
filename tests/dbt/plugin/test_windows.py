"""Plain tables of which only some days are reloaded, beside dbt alone, which builds them whole."""

import json

from test_reuse import sluice
from twins import EVENTS


def reloaded(twins):
    plain, ours = (twins.dbt("run", target=target) for target in ("plain", "sluice"))
    assert ours.summary() == plain.summary(), ours.log
    twins.check_same()
    responses = {name: result["adapter_response"] for name, result in ours.results.items()}
    return {name: each["rows_affected"] for name, each in responses.items() if each.get("code") == "RELOAD"}


def test_only_the_changed_days_are_reloaded(twins):
    twins.model("staged", f"select *, cast(ts as date) as day from {EVENTS}", materialized="view")
    twins.model("facts", "select * from {{ ref('staged') }} -- all of it", materialized="table")
    twins.model("daily", "select day, sum(edition) as n from {{ ref('facts') }} group by 1", materialized="table")
    twins.model("asked", "select * from {{ ref('facts') }}", materialized="table", meta={"sluice": {"reuse": "whole"}})
    assert reloaded(twins) == {}
    for edition in (2, 3):
        twins.sql(f"update raw.events set edition = {edition} where id = 5")
        plan = sluice(twins, "plan")
        assert "facts: by day on ts\n  - reloads 1 of 9 days (2024-01-02), because raw.events has changed" in plan
        assert "daily: by day on day" in plan
        assert reloaded(twins) == {"facts": 4, "daily": 1}
    assert "by day on ts" in json.dumps(
        json.loads((twins.folder / "target-sluice/sluice/run_results.json").read_text())
    )
    assert twins.reused() == "asked daily facts"


def test_a_reload_that_fails_gives_the_error_of_dbt_and_keeps_the_rows(twins):
    twins.model("facts", f"select ts, cast(repeat('1', edition) as int) as n from {EVENTS}", materialized="table")
    reloaded(twins)
    twins.sql("update raw.events set edition = 20 where id = 5")
    assert reloaded(twins) == {}
    twins.sql("update raw.events set edition = 2 where id = 5")
    assert reloaded(twins) == {"facts": 4}


def test_a_contract_keeps_its_types_and_its_order(twins):
    columns = [{"name": "edition", "data_type": "bigint"}, {"name": "day", "data_type": "date"}]
    model = {"name": "facts", "config": {"contract": {"enforced": True}}, "columns": columns}
    twins.write("models/facts.yml", {"models": [model]})
    twins.model(
        "facts",
        f"select cast(ts as date) as day, cast(edition as bigint) as edition from {EVENTS}",
        materialized="table",
    )
    reloaded(twins)
    twins.sql("update raw.events set edition = 2 where id = 5")
    assert reloaded(twins) == {"facts": 4}
