"""`sluice undo` in a dbt project."""

import subprocess


def test_a_microbatch_model_gets_its_rows_back(twins):
    twins.model("batched", meta={"sluice": {"undo_for": "1 day"}})
    twins.run(today=9)
    good = twins.sql("select * from sluice.batched order by 1")
    twins.sql("update raw.events set edition = 7")
    twins.run(today=9)
    assert twins.sql("select * from sluice.batched order by 1") != good
    twins.database.let_go()
    subprocess.run(["sluice", "undo", "--project-dir", twins.folder, "--profiles-dir", twins.folder], check=True)
    assert twins.sql("select * from sluice.batched order by 1") == good
