"""Between any two databases, each value arrives exactly, or the copy fails by column and names steps that work."""

import itertools
import json
import unittest

from tests.values.databases import DuckDb, MariaDb, Postgres, Project, Sqlite
from tests.values.samples import AWKWARD, ORDINARY, same

KEYS = 4


def literal(database, type, value):
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return database.binary(value)
    text = database.text(repr(value) if isinstance(value, float) else value)
    return f"CAST({text} AS {type})" if isinstance(database, DuckDb | Postgres) else text


def table_sql(database, name, columns):
    """`columns` gives each column's type and values. Short ones are filled with NULL."""
    types = [type for type, _ in columns.values()]
    definitions = ", ".join(f"{column} {type}" for column, type in zip(columns, types, strict=True))
    statements = [f"CREATE TABLE {database.schema}.{name} (id int primary key, {definitions})"]
    for id, row in enumerate(itertools.zip_longest(*(values for _, values in columns.values()))):
        values = ", ".join(literal(database, type, value) for type, value in zip(types, row, strict=True))
        statements.append(f"INSERT INTO {database.schema}.{name} VALUES ({id}, {values})")
    return ";\n".join(statements) + ";\n"


class Matrix(unittest.TestCase):
    def check_same(self, wanted, found, kinds):
        for column, (type, kind) in kinds.items():
            with self.subTest(type=type):
                self.assertEqual(len(found[column]), len(wanted[column]))
                pairs = zip(wanted[column], found[column], strict=True)
                wrong = [(str(one)[:80], str(other)[:80]) for one, other in pairs if not same(kind, one, other)]
                self.assertEqual(wrong, [])

    def check_ordinary(self, source, target):
        samples = {f"c{at}": sample for at, sample in enumerate(ORDINARY[type(source)])}
        keyed = {name: each for name, each in samples.items() if each.is_key}
        source.rows(
            table_sql(source, "every", {name: (each.type, [*each.values, None]) for name, each in samples.items()})
            + "".join(
                table_sql(source, name, {name: (each.type, [*each.values[:KEYS], None])})
                for name, each in keyed.items()
            )
        )
        project = Project(target, source)
        project.copy("every")
        project.copy("every", "steps = [{ filter = 'id >= 0' }]", name="filtered")
        for name in keyed:
            project.copy(name, source_keys=f"partition_key = '{name}'")
        project.succeed("run")
        # The second run must find each partition's old rows.
        project.succeed("run", "--exclude", "every", "filtered")
        kinds = {name: (each.type, each.kind) for name, each in samples.items()}
        wanted = source.cells(f"{source.schema}.every")
        for table in ("every", "filtered"):
            with self.subTest(table=table):
                self.check_same(wanted, target.cells(f"marts.{table}"), kinds)
        for name, sample in keyed.items():
            with self.subTest(table="by key"):
                first = [*wanted[name][: min(KEYS, len(sample.values))], None]
                self.check_same({name: first}, target.cells(f"marts.{name}"), {name: kinds[name]})

    def check_awkward(self, source, target):
        cases = {f"odd{at}": case for at, case in enumerate(AWKWARD[type(source)])}
        source.rows("".join(table_sql(source, name, {"reading": (case[0], case[2:])}) for name, case in cases.items()))
        project = Project(target, source)
        for name in cases:
            project.copy(name)
        project.attempt("run")
        results = json.loads((project.folder / "target/run_results.json").read_text())
        failed = {each["name"]: json.dumps(each) for each in results["models"] if each["status"] != "success"}
        for name, (_, kind, *_) in cases.items():
            if name in failed:
                self.assertIn("reading", failed[name])
                project.copy(name, "steps = [{ filter = 'id = 0' }]", name=f"{name}_without")
                # No text of PostgreSQL's holds a NUL.
                if kind != "text":
                    project.copy(name, "steps = [{ cast = { reading = 'VARCHAR' } }]", name=f"{name}_as_text")
        if failed:
            project.succeed("run", "--exclude", *cases)
        for name, (type_name, kind, *_) in cases.items():
            wanted, kinds = source.cells(f"{source.schema}.{name}"), {"reading": (type_name, kind)}
            if name not in failed:
                self.check_same(wanted, target.cells(f"marts.{name}"), kinds)
                continue
            self.check_same({"reading": wanted["reading"][:1]}, target.cells(f"marts.{name}_without"), kinds)
            if kind != "text":
                self.check_same(wanted, target.cells(f"marts.{name}_as_text"), kinds)


def add_test(check, source, target):
    def test(self):
        getattr(self, f"check_{check}")(source(), target())

    setattr(Matrix, f"test_{check}_{source.__name__}_to_{target.__name__}".lower(), test)


for each in itertools.product(
    ("ordinary", "awkward"), (DuckDb, Postgres, MariaDb, Sqlite), (DuckDb, Postgres, MariaDb)
):
    add_test(*each)
