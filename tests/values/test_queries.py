"""A query in place of a source's table, against the same query in the source's own client."""

import unittest

from tests.values.databases import DuckDb, MariaDb, Postgres, Project, Sqlite

QUERY = "select t.id, t.ts, t.share, k.kind from {0}.t t join {0}.k k on k.id = t.id % 2 where t.id <> 3 -- why\n;"
DAILY = "batch_size = 'day'\nbegin = 2024-01-01\nend = 2024-01-06\n"


def fill(database):
    schema = database.schema
    database.rows(f"CREATE TABLE {schema}.t (id INTEGER, ts TIMESTAMP NULL, share DOUBLE PRECISION)")
    database.rows(f"CREATE TABLE {schema}.k (id INTEGER, kind VARCHAR(9))")
    database.rows(f"INSERT INTO {schema}.k VALUES (0, 'Østfold'), (1, 'odd')")
    rows = ", ".join(f"({id}, '2024-01-0{id} 09:00:00', {id / 7!r}e0)" for id in range(1, 6))
    database.rows(f"INSERT INTO {schema}.t VALUES {rows}")


def declare(project, name, keys, connection="source"):
    query = QUERY.format((project.source or DuckDb).schema)
    project.toml += f"[sources.q.{name}]\nconnection = '{connection}'\nsql = '''{query}'''\n{keys}\n"


class Queries(unittest.TestCase):
    def test_a_query_is_copied_whole_by_partition_and_by_window(self):
        for kind in (DuckDb, Postgres, MariaDb, Sqlite):
            with self.subTest(kind.__name__):
                source, target = kind(), DuckDb()
                fill(source)
                project = Project(target, source)
                watched = "" if kind is Sqlite else "\nchanges = 'checksum'"
                copies = {
                    "whole": ("", ""),
                    "keyed": ("partition_key = 'kind'", ""),
                    "timed": ("event_time = 'ts'", DAILY),
                }
                for name, (source_keys, keys) in copies.items():
                    declare(project, name, source_keys + watched)
                    project.toml += f"[recipes.{name}]\nsource = 'q.{name}'\n{keys}"
                project.succeed("debug")
                for _ in range(2 if watched else 1):
                    project.succeed("run")
                    given = source.rows(QUERY.format(source.schema))
                    wanted = sorted((int(id), float(share), kind) for id, _, share, kind in given)
                    self.assertEqual(len(wanted), 4)
                    for name in copies:
                        self.assertEqual(target.rows(f"SELECT id, share, kind FROM marts.{name} ORDER BY 1"), wanted)
                    source.rows(f"UPDATE {source.schema}.t SET share = 9 WHERE id = 2")

    def test_a_model_reads_a_query_on_its_own_connection(self):
        target = Postgres()
        fill(target)
        project = Project(target)
        declare(project, "joined", "event_time = 'ts'", "main")
        source = "{{ source('q', 'joined') }}"
        project.model("shown", f"select joined.id from {source}", materialized="view")
        batches = dict(incremental_strategy="microbatch", event_time="ts", batch_size="day", begin="2024-01-01")
        project.model("daily", f"select j.* from {source} j", materialized="incremental", end="2024-01-06", **batches)
        project.succeed("run")
        for name in ("shown", "daily"):
            self.assertEqual(target.column(f"SELECT id FROM marts.{name} ORDER BY 1"), list("1245"))

        # An edit of the query is an edit of its readers, and the rows that it leaves out were not purged.
        project.toml = project.toml.replace("t.id <> 3", "t.id > 2")
        self.assertIn("--allow-erase", project.refusal("run", "--outdated"))
        project.succeed("run", "--outdated", "--allow-erase")
        self.assertEqual(target.column("SELECT id FROM marts.daily ORDER BY 1"), list("345"))
