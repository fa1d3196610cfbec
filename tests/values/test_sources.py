"""SQLite's spellings of time, names that differ by letter case, and drivers that damage text."""

import unittest
from datetime import datetime

from tests.values.databases import DuckDb, MariaDb, Postgres, Project, Sqlite

HOURLY = "batch_size = 'hour'\nbegin = 2024-01-31T00:00:00\nend = 2024-01-31T12:00:00\n"


class Sources(unittest.TestCase):
    def test_sqlite_times_land_in_their_windows_however_they_are_spelled(self):
        source, target = Sqlite(), DuckDb()
        source.rows("CREATE TABLE t (id INTEGER, at DATETIME); CREATE INDEX by_time ON t (at)")
        spellings = {
            "2024-01-31": "00:00",
            "2024-01-31T09:30": "09:30",
            "2024-01-31 09:59:59.9999": "09:59:59.9999",
            "2024-01-31T10:00:00.000Z": "10:00",
            "2024-01-30 23:30:00.5-10:00": "09:30:00.5",
            1706693400: "09:30",
            2460340.75: "06:00",
        }
        for id, spelling in enumerate(spellings):
            source.rows("INSERT INTO t VALUES (?, ?)", (id, spelling))
        project = Project(target, source)
        project.copy("t", HOURLY, "event_time = 'at'", name="windowed")
        project.copy("t", HOURLY + "steps = [{ filter = 'id >= 0' }]", "event_time = 'at'", name="filtered")
        project.copy("t", source_keys="partition_key = 'at'", name="keyed")
        project.succeed("run")
        project.succeed("run", "--event-time-start", "2024-01-31T09:00", "--event-time-end", "2024-01-31T10:00")
        project.succeed("run", "--select", "keyed", "--partition", "2024-01-31 09:30:00.5")
        wanted = [datetime.fromisoformat(f"2024-01-31 {time}") for time in spellings.values()]
        for table in ("windowed", "filtered", "keyed"):
            self.assertEqual(target.column(f'SELECT "at" FROM marts.{table} ORDER BY id'), wanted, table)

    def test_a_computed_sqlite_column_is_an_event_time(self):
        source, target = Sqlite(), DuckDb()
        source.rows(
            "CREATE TABLE t (at DATETIME); INSERT INTO t VALUES ('2024-01-31 09:30'); CREATE VIEW v AS "
            "SELECT strftime('%Y%m%d%H', at) + 0 AS hour, CAST(strftime('%s', at) AS INTEGER) AS seconds FROM t"
        )
        project = Project(target, source)
        project.copy("v", HOURLY, "event_time = 'hour'\nevent_time_format = '%Y%m%d%H'", name="by_hour")
        project.copy("v", HOURLY, "event_time = 'seconds'\nevent_time_format = '%s'", name="by_seconds")
        project.succeed("run")
        for table in ("by_hour", "by_seconds"):
            self.assertEqual(target.rows(f"FROM marts.{table}"), [("2024013109", 1706693400)])

    def test_columns_that_differ_by_letter_case_both_arrive(self):
        source, target = Postgres(), DuckDb()
        source.rows('CREATE TABLE raw.t AS SELECT 1 AS id, 2 AS "ID"')
        for database, twin in ((source, "ID"), (target, "ID_1")):
            project = Project(database, source)
            project.copy("t")
            project.copy("t", source_keys="partition_key = 'ID'", name="keyed")
            project.copy("t", "steps = [{ rename = { ID = 'other' } }, { filter = 'id = 1' }]", name="renamed")
            project.succeed("run")
            self.assertEqual(database.cells("marts.t"), {"id": ["1"], twin: ["2"]})
            self.assertEqual(list(database.cells("marts.keyed").values()), [["1"], ["2"]])
            self.assertEqual(database.cells("marts.renamed"), {"id": ["1"], "other": ["2"]})
        project.copy("t", "steps = [{ filter = '\"ID\" = 2' }]", name="unclear")
        self.assertIn("rename `ID`", project.refusal("run", "--select", "unclear"))

    def test_a_known_server_needs_no_dialect(self):
        source, target = MariaDb(), DuckDb()
        source.rows(
            "CREATE TABLE raw.t (id INT, at TIMESTAMP); INSERT INTO raw.t VALUES (1, from_unixtime(1706693400))"
        )
        project = Project(target, source)
        project.toml = project.toml.replace('dialect = "mariadb"', 'driver = "MariaDB Unicode"')
        project.copy("t")
        project.succeed("run")
        self.assertEqual(target.cells("marts.t")["at"], ["2024-01-31 09:30:00+00"])

    def test_debug_and_conform_catch_a_driver_that_cuts_text(self):
        project = Project(MariaDb())
        project.succeed("debug")
        # The wide calls of MariaDB's driver 3.1 miscount Ø.
        project.toml += "wide_calls = true\n"
        self.assertIn("Østfold", project.refusal("debug"))
        self.assertIn("Unicode", project.refusal("conform", "--only", "types"))

    def test_a_partition_value_with_a_nul_is_refused(self):
        source = DuckDb()
        source.rows("CREATE TABLE raw.t AS FROM (VALUES (1, 'a'), (2, 'a' || chr(0) || 'b')) v (id, k)")
        project = Project(DuckDb(), source)
        project.copy("t", source_keys="partition_key = 'k'")
        self.assertIn("'a\\0b' has a NUL", project.refusal("run"))
