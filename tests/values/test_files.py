"""Files as sources. The rows are compared with what Python wrote, and a file that must not be read is garbage."""

import json
import re
import unittest
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow
from pyarrow import parquet

from tests.values.databases import DuckDb, MariaDb, Postgres, Project, new_folder

FORMATS = ("parquet", "csv", "jsonl")
DAILY = "batch_size = 'day'\nbegin = 2024-01-01\nend = 2024-01-05\n"
NOTES = ('Østfold, "高"', "", "two\nlines", "007", None, " padded ")


def day(number):
    start = datetime(2024, 1, number)
    return [
        {"id": number * 100 + at, "ts": start + timedelta(hours=4 * at), "amount": at + 0.25, "note": note}
        for at, note in enumerate(NOTES)
    ]


def csv_field(value):
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    return "" if value is None else str(value)


class Landing:
    def __init__(self, pattern, source_keys="", keys="", target=None):
        self.target = target or DuckDb()
        self.project = Project(self.target)
        # The project's own path is no pattern.
        self.project.folder = new_folder() / "it's [a] *project"
        self.project.toml += (
            f"[recipes.events]\nsource = 'landing.events'\n{keys}\n"
            f"[sources.landing.events]\npath = 'landing/{pattern}'\n{source_keys}\n"
        )

    def path(self, name):
        file = self.project.folder / "landing" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def write(self, name, rows):
        file = self.path(name)
        if file.suffix == ".csv":
            lines = [",".join(rows[0]), *(",".join(map(csv_field, row.values())) for row in rows)]
            file.write_text("\n".join(lines) + "\n")
        elif file.suffix == ".jsonl":
            file.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
        else:
            columns = ", ".join(f'unnest(${at + 1}) AS "{name}"' for at, name in enumerate(rows[0]))
            self.parquet(name, f"SELECT {columns}", [[row[name] for row in rows] for name in rows[0]])

    def parquet(self, name, query, parameters=None):
        plain = new_folder() / "rows.parquet"
        duckdb.sql(query, params=parameters).write_parquet(str(plain))
        self.path(name).write_bytes(plain.read_bytes())

    def spoil(self, name):
        self.path(name).write_bytes(b"PAR1\xff\x00 half a file")

    def rows(self, columns="id, ts, amount, note"):
        return [tuple(row) for row in self.target.rows(f"SELECT {columns} FROM marts.events ORDER BY 1")]


def tuples(*days):
    return [tuple(row.values()) for number in days for row in day(number)]


class Files(unittest.TestCase):
    def test_each_format_is_copied_in_windows_and_follows_its_changes(self):
        for ending in FORMATS:
            with self.subTest(ending):
                landing = Landing(f"*.{ending}", "event_time = 'ts'\nchanges = 'checksum'", DAILY)
                landing.write(f"a1.{ending}", day(1) + day(2))
                landing.write(f"a[1].{ending}", day(3))
                landing.write(f"b.{ending}", day(4))
                landing.spoil(f".b.{ending}")
                landing.project.succeed("debug")
                landing.project.succeed("run")
                self.assertEqual(landing.rows(), tuples(1, 2, 3, 4))

                landing.write(f"a1.{ending}", day(1) + day(2)[:2])
                landing.write(f"late.{ending}", [day(2)[5]])
                self.assertIn("1 batch,", landing.project.succeed("run"))
                self.assertEqual(landing.rows(), tuples(1) + [tuples(2)[at] for at in (0, 1, 5)] + tuples(3, 4))
                landing.project.succeed("verify")

    def test_files_load_into_other_databases(self):
        for target in (Postgres, MariaDb):
            landing = Landing("*.csv", "event_time = 'ts'", DAILY, target())
            landing.write("a.csv", day(1))
            landing.project.succeed("run")
            cells = landing.target.cells("marts.events")
            self.assertEqual((cells["note"], cells["amount"]), (list(NOTES), [str(row["amount"]) for row in day(1)]))

    def test_history_outlives_its_files(self):
        landing = Landing("*.parquet", "event_time = 'ts'\nchanges = 'checksum'", DAILY)
        for number in (1, 2, 3, 4):
            landing.write(f"{number}.parquet", day(number))
        landing.project.succeed("run")
        landing.path("1.parquet").unlink()
        landing.path("3.parquet").unlink()
        landing.project.succeed("run")
        landing.project.succeed("run", "--full-refresh")
        self.assertEqual(landing.rows(), tuples(1, 2, 4))
        for number in (2, 4):
            landing.path(f"{number}.parquet").unlink()
        self.assertIn("no file matches landing/*.parquet", landing.project.refusal("run", "--full-refresh"))
        self.assertEqual(landing.rows(), tuples(1, 2, 4))

    def test_a_window_reads_only_its_own_folder(self):
        for ending in FORMATS:
            with self.subTest(ending):
                landing = Landing(f"**/*.{ending}", "event_time = 'day'", DAILY)
                for number in (1, 2, 3):
                    landing.write(f"day=2024-01-0{number}/part.{ending}", day(number))
                landing.spoil(f"day=2024-01-04/part.{ending}")
                landing.project.succeed("run", "--event-time-start", "2024-01-01", "--event-time-end", "2024-01-03")
                self.assertIn(f"landing/day=2024-01-04/part.{ending}", landing.project.refusal("run"))
                self.assertEqual(landing.rows(), tuples(1, 2, 3))
                landing.write(f"day=2024-01-04/part.{ending}", day(4))
                landing.project.succeed("retry")
                self.assertEqual(landing.rows("day, id"), [(row[1].date(), row[0]) for row in tuples(1, 2, 3, 4)])

    def test_a_window_reads_only_the_files_that_overlap_it(self):
        landing = Landing("*.csv", "event_time = 'ts'\ncolumn_types = { id = 'bigint' }", DAILY)
        for number in (1, 2, 3, 4):
            landing.write(f"{number}.csv", day(number))
        plan = landing.project.succeed(
            "plan", "--sql", "--event-time-start", "2024-01-02", "--event-time-end", "2024-01-03"
        )
        self.assertEqual([f"{number}.csv" in plan for number in (1, 2, 3, 4)], [False, True, False, False])

    def test_folders_are_partitions(self):
        folders = {"01": "01", "a%2Fb%20c": "a/b c", "it's": "it's", "__HIVE_DEFAULT_PARTITION__": None}
        for ending in FORMATS:
            with self.subTest(ending):
                landing = Landing(f"*/*.{ending}", "partition_key = 'region'\nchanges = 'checksum'")
                for number, folder in enumerate(folders, start=1):
                    landing.write(f"region={folder}/part.{ending}", day(number)[:1])
                landing.project.succeed("run")
                self.assertEqual(
                    landing.rows("id, region"), list(zip((100, 200, 300, 400), folders.values(), strict=True))
                )

                landing.path(f"region=it's/part.{ending}").unlink()
                landing.write(f"region=01/part.{ending}", day(1)[:2])
                landing.project.succeed("run")
                self.assertEqual(landing.rows("id"), [(100,), (101,), (200,), (400,)])

    def test_a_bad_file_fails_only_its_own_partition(self):
        landing = Landing("*/*.parquet", "partition_key = 'region'")
        landing.write("region=a/part.parquet", day(1))
        landing.write("region=b/part.parquet", day(2))
        landing.project.succeed("run")
        landing.write("region=a/part.parquet", day(3))
        landing.spoil("region=b/part.parquet")
        landing.project.succeed("run", "--partition", "a")
        self.assertIn("region=b/part.parquet", landing.project.refusal("run"))
        self.assertEqual(landing.rows(), tuples(2, 3))

    def test_a_file_that_does_not_fit_fails_by_name_and_loses_nothing(self):
        row = day(3)[0]
        misfits = {
            "extra": [row | {"extra": 1}],
            "renamed": [{"id": 1, "ts": row["ts"], "total": 1.5, "note": "x"}],
            "word": [row | {"amount": "oops"}],
            "time": [row | {"ts": "yesterday"}],
        }
        for ending in FORMATS:
            landing = Landing(f"*.{ending}")
            landing.write(f"day1.{ending}", day(1))
            landing.write(f"day2.{ending}", day(2))
            landing.project.succeed("run")
            for name, rows in [*misfits.items(), ("broken", None)]:
                with self.subTest(ending=ending, name=name):
                    landing.write(f"a-bad.{ending}", rows) if rows else landing.spoil(f"a-bad.{ending}")
                    self.assertIn(f"landing/a-bad.{ending}", landing.project.refusal("run"))
                    self.assertEqual(landing.rows(), tuples(1, 2))

    def test_a_column_in_column_types_may_be_missing(self):
        for ending in FORMATS:
            with self.subTest(ending):
                landing = Landing(f"*.{ending}", "column_types = { extra = 'integer' }")
                landing.write(f"1.{ending}", day(1)[:1])
                landing.write(f"2.{ending}", [dict(reversed(day(2)[0].items())) | {"extra": 7}])
                landing.project.succeed("run")
                self.assertEqual(landing.rows("id, amount, extra"), [(100, 0.25, None), (200, 0.25, 7)])

    def test_a_value_beyond_the_sample_is_never_rounded(self):
        for late in ("1.5", "007", "1,000"):
            with self.subTest(late):
                landing = Landing("*.csv")
                landing.path("n.csv").write_text("id;n\n" + "1;2\n" * 30_000 + f"2;{late}\n")
                self.assertRegex(landing.project.refusal("run"), f"landing/n.csv: column `n` has `{late}`")
                landing.project.toml += "column_types = { n = 'text' }\n"
                landing.project.succeed("run")
                self.assertEqual(landing.rows("id, n")[-1], (2, late))

    def test_an_unclosed_quote_among_many_files_is_noticed(self):
        landing = Landing("*.csv")
        for number in range(200):
            landing.path(f"{number:03}.csv").write_text(f"id,note\n{number},x\n")
        landing.path("199.csv").write_text('id,note\n1,"x\n2,y\n')
        self.assertIn("landing/199.csv", landing.project.refusal("run"))

    def test_csv_as_people_save_it(self):
        clean = "id,day,amount,note\n1,2024-01-31,1.5,é\n2,2024-02-01,2.25,b\n"
        variants = {
            "marked": ("\ufeff" + clean.replace("\n", "\r\n")).encode(),
            "utf-16": clean.encode("utf-16"),
            "european": "id;day;amount;note\n1;31.01.2024;1,5;é\n2;01.02.2024;2,25;b\n".encode(),
            "tabs": clean.upper().replace(",", "\t").replace("É", "é").replace("B", "b").encode(),
            "empty rows": (clean.replace("é\n", "é\n\n,,,\n") + "\n").encode(),
            "title": ("Sales report\n\n\n" + clean).replace("\n", "\r\n").encode(),
            "padded": clean.replace(",", ", ").encode(),
            "excel": ("sep=;\n" + clean.replace(",", ";")).encode(),
        }
        for name, content in variants.items():
            with self.subTest(name):
                landing = Landing("*.csv")
                landing.path("sales.csv").write_bytes(content)
                landing.project.succeed("run")
                wanted = [(1, date(2024, 1, 31), Decimal("1.5"), "é"), (2, date(2024, 2, 1), Decimal("2.25"), "b")]
                self.assertEqual(landing.rows("*"), wanted)
        landing.path("sales.csv").write_text("id,day,amount,note\n1,01/02/2024,1.5,a\n")
        self.assertIn("the day or the month first", landing.project.refusal("run"))

    def test_json_keeps_its_own_types(self):
        landing = Landing("*.jsonl")
        rows = [
            {"id": 2**63 + 1, "code": "12", "a/b": 0.1 + 0.2, "on": True, "more": {"k": [1, None]}},
            {"id": 1, "a/b": 1e-300},
        ]
        landing.path("a.jsonl").write_text("\ufeff" + "".join(json.dumps(row) + "\r\n\r\n" for row in rows))
        landing.path("empty.jsonl").write_text("")
        landing.project.succeed("run")
        self.assertEqual(
            landing.rows('id, code, "a/b", "on", more'),
            [(1, None, 1e-300, None, None), (2**63 + 1, "12", 0.1 + 0.2, True, '{"k":[1,null]}')],
        )

    def test_parquet_types_widen_only_where_no_value_changes(self):
        landing = Landing("*.parquet")
        landing.parquet("1.parquet", "SELECT 1::BIGINT AS n, [1, NULL] AS list")
        landing.parquet("2.parquet", "SELECT 2.5::DOUBLE AS N, [3] AS list")
        landing.project.succeed("run")
        self.assertEqual(landing.rows("*"), [(1, [1, None]), (2.5, [3])])
        landing.parquet("3.parquet", f"SELECT {2**53 + 1} AS n, [4] AS list")
        self.assertIn(f"3.parquet: column `n` has `{2**53 + 1}`", landing.project.refusal("run"))

    def test_a_parquet_file_s_statistics_lose_no_row(self):
        landing = Landing("*.parquet", "event_time = 'day'\nevent_time_format = '%Y-%m-%d'", DAILY)
        for number in (2, 3):
            landing.parquet(f"{number}.parquet", f"SELECT '2024-01-0{number}' AS day")
        landing.project.succeed("run")
        self.assertEqual(landing.rows("day"), [("2024-01-02",), ("2024-01-03",)])

    def test_parquet_types_that_duckdb_would_change_are_refused(self):
        def write(name, values, kind):
            parquet.write_table(pyarrow.table({"a": pyarrow.array(values, kind)}), landing.path(name))

        landing = Landing("*.parquet")
        write("1.parquet", [Decimal("1.50")], pyarrow.decimal256(50, 2))
        self.assertIn("1.parquet: column `a` has over 38 digits", landing.project.refusal("run"))
        write("0.parquet", [None], pyarrow.null())
        write("1.parquet", [1_704_067_200_123_456_000], pyarrow.timestamp("ns", "UTC"))
        landing.project.toml += re.search(r"column_types = \{.*?\}", landing.project.refusal("run"))[0]
        landing.project.succeed("run")
        self.assertEqual(landing.rows("a::VARCHAR"), [("2024-01-01 00:00:00.123456+00",), (None,)])

    def test_a_nan_is_a_partition(self):
        landing = Landing("*.parquet", "partition_key = 'k'\nchanges = 'checksum'")
        parquet.write_table(pyarrow.table({"k": [1.0, float("nan")]}), landing.path("a.parquet"))
        landing.project.succeed("run")
        self.assertEqual(landing.rows("k::VARCHAR"), [("1.0",), ("nan",)])

    def test_a_declared_json_number_keeps_its_digits(self):
        landing = Landing("*.jsonl", "column_types = { a = 'decimal(20,2)', b = 'text' }")
        landing.path("a.jsonl").write_text('{"in": {"a": 1.5}, "a": 12345678901234567.89, "b": 1.10}\n')
        landing.project.succeed("run")
        self.assertEqual(landing.rows("a, b"), [(Decimal("12345678901234567.89"), "1.10")])

    def test_files_that_could_be_misread_are_refused(self):
        for ending, good, bad in (
            ("csv", "id;v\n1;1,5\n", "id,v\n2,1.234\n"),
            ("csv", "id\tv\n1\t1,5\n", "id\tv\n2\t1.234\n"),
            ("csv", "id,v\n1,x\n", "2,y\n3,z\n"),
            ("jsonl", '{"v": 1}\n{"v": 2}\n', '{"v": "12"}\n'),
        ):
            with self.subTest(bad):
                landing = Landing(f"*.{ending}")
                landing.path(f"a.{ending}").write_text(good)
                landing.path(f"b.{ending}").write_text(bad)
                self.assertIn(f"landing/b.{ending}", landing.project.refusal("run"))

    def test_links_are_followed_and_a_broken_one_fails(self):
        landing = Landing("**/*.csv")
        landing.write("1.csv", day(1))
        landing.write("../elsewhere/2.csv", day(2))
        landing.path("linked").symlink_to("../elsewhere")
        landing.project.succeed("run")
        landing.path("3.csv").symlink_to("gone.csv")
        self.assertIn("landing/3.csv", landing.project.refusal("run"))
        self.assertEqual(landing.rows(), tuples(1, 2))
