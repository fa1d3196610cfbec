"""MariaDB as a target that others have added to, and as a large or changing source."""

import os
import subprocess
import unittest

from tests.values.databases import DuckDb, MariaDb, Postgres, Project, new_folder

EVENTS = "select id, ts, amount from raw.events"
DAILY = {
    "materialized": "incremental",
    "incremental_strategy": "microbatch",
    "event_time": "ts",
    "batch_size": "day",
    "begin": "2024-01-01",
    "end": "2024-01-04",
}


class OnMariaDb(unittest.TestCase):
    def setUp(self):
        self.db = MariaDb()
        self.db.rows(
            "CREATE TABLE raw.events (id INT NOT NULL, ts DATETIME, amount INT NOT NULL DEFAULT 3); USE raw;"
            "INSERT INTO events SELECT seq, '2024-01-01' + INTERVAL seq * 12 HOUR, 1 FROM seq_0_to_5"
        )
        self.project = Project(self.db)
        self.project.toml += "[sources.raw.events]\nevent_time = 'ts'\n"

    def table(self, sql=EVENTS, **config):
        self.project.model("m", sql, materialized="table", **config)

    def daily(self, **config):
        self.project.model("m", "select * from {{ source('raw', 'events') }} e", **DAILY, **config)

    def definition(self, table="marts.m"):
        return self.db.rows(f"SHOW CREATE TABLE {table}")[0][1]

    def total(self):
        return int(self.db.column("SELECT sum(amount) FROM marts.m")[0])

    def tearDown(self):
        self.assertEqual(self.db.rows("SHOW TABLES FROM marts LIKE 'sluice\\_build%'"), [])


class Rebuilds(OnMariaDb):
    def test_keys_checks_defaults_and_options_are_kept(self):
        self.table()
        self.project.succeed("run")
        self.db.rows(
            "ALTER TABLE marts.m ADD PRIMARY KEY (id), ADD INDEX `by, ts` (ts), ADD CHECK (amount > 0), "
            "MODIFY amount INT NOT NULL DEFAULT 7 COMMENT 'it''s (', ADD twice INT AS (amount * 2), COMMENT 'hello' "
            "PARTITION BY HASH (id) PARTITIONS 2"
        )
        before = self.definition()
        self.db.rows("UPDATE raw.events SET amount = 2")
        self.project.succeed("run")
        self.assertEqual((self.definition(), self.total()), (before, 12))

        self.table("select id, 'x' as more, ts, amount from raw.events")
        self.project.succeed("run")
        self.assertEqual([line for line in self.definition().split("\\n") if "`more`" not in line], before.split("\\n"))
        for sql in (f"{EVENTS} union all {EVENTS}", "select id, ts, 0 as amount from raw.events", "select 1 as amount"):
            self.table(sql)
            self.assertIn("left as it was", self.project.refusal("run"))
            self.assertEqual(self.total(), 12)

    def test_the_sources_constraints_are_not_taken_for_the_tables_own(self):
        self.table("select distinct id, amount from raw.events limit 9")
        self.project.succeed("run")
        self.table("select id, date(null) as amount from raw.events")
        self.project.succeed("run")

    def test_triggers_and_foreign_keys_stay_and_nothing_cascades(self):
        self.daily()
        self.project.succeed("run")
        self.db.rows(
            "ALTER TABLE marts.m ADD PRIMARY KEY (id);"
            "CREATE TRIGGER marts.doubled BEFORE INSERT ON marts.m FOR EACH ROW SET NEW.amount = NEW.amount * 2;"
            "CREATE TABLE raw.child (id INT, FOREIGN KEY (id) REFERENCES marts.m (id) ON DELETE CASCADE);"
            "INSERT INTO raw.child VALUES (1), (NULL)"
        )
        self.project.succeed("run", "--full-refresh")
        self.assertEqual((self.total(), self.db.column("SELECT count(*) FROM raw.child")), (12, ["2"]))
        self.assertIn("REFERENCES `marts`.`m`", self.definition("raw.child"))
        self.table(f"{EVENTS} where id <> 1")
        self.assertIn("would lose their parent", self.project.refusal("run", "--full-refresh"))
        self.table("select id, ts, amount / 3 as amount from raw.events")
        self.assertIn("its column amount cannot hold", self.project.refusal("run", "--full-refresh"))
        self.assertEqual((self.total(), self.db.column("SELECT count(*) FROM raw.child")), (12, ["2"]))

    def test_a_foreign_key_that_sluice_cannot_see_keeps_its_table(self):
        self.table()
        self.project.succeed("run")
        self.db.rows(
            f"CREATE OR REPLACE USER narrow IDENTIFIED BY '{self.db.server.password}'; GRANT ALL ON marts.* TO narrow;"
            "GRANT SELECT ON raw.events TO narrow; ALTER TABLE marts.m ADD PRIMARY KEY (id);"
            "CREATE TABLE raw.child (id INT, FOREIGN KEY (id) REFERENCES marts.m (id));"
            "UPDATE raw.events SET amount = 2"
        )
        self.project.toml = self.project.toml.replace('user = "sluice"', 'user = "narrow"')
        self.assertIn("a foreign key points at the table", self.project.refusal("run"))
        self.assertEqual(self.total(), 6)
        self.assertIn("REFERENCES `marts`.`m`", self.definition("raw.child"))
        self.db.rows("GRANT SELECT ON raw.child TO narrow")
        self.project.succeed("run")
        self.assertEqual(self.total(), 12)

    def test_hooks_that_add_keys_run_any_number_of_times(self):
        hooks = [
            "alter table {{ this }} add primary key (id), add index (ts), add constraint positive check (amount > 0)",
            "create unique index pair on {{ this }} (id, ts)",
            "create trigger marts.t before update on {{ this }} for each row set new.amount = 1",
        ]
        self.table(post_hook=hooks)
        self.project.succeed("run")
        before = self.definition()
        self.project.succeed("run")
        self.assertEqual(self.definition(), before)
        self.table(post_hook="create unique index pair on {{ this }} (ts, amount)")
        self.project.succeed("run")
        self.assertIn("`pair` (`ts`,`amount`)", self.definition())

    def test_a_view_keeps_its_security(self):
        self.project.model("m", EVENTS, materialized="view")
        self.project.succeed("run")
        self.db.rows("CREATE OR REPLACE USER bob; GRANT SELECT ON raw.* TO bob")
        options = "SELECT security_type, check_option, definer FROM information_schema.views WHERE table_name = 'm'"
        self.db.rows(f"ALTER DEFINER = bob SQL SECURITY DEFINER VIEW marts.m AS {EVENTS} WITH LOCAL CHECK OPTION")
        self.project.succeed("run", "--full-refresh")
        self.assertEqual(self.db.rows(options), [["DEFINER", "LOCAL", "bob@%"]])
        self.db.rows(f"ALTER SQL SECURITY INVOKER VIEW marts.m AS {EVENTS}")
        self.project.succeed("run", "--full-refresh")
        self.table()
        self.assertIn("DROP VIEW", self.project.refusal("run", "--full-refresh"))
        self.assertEqual(self.db.column(options), ["INVOKER"])

    def test_a_widened_column_keeps_its_attributes(self):
        self.daily(on_schema_change="sync_all_columns")
        self.project.succeed("run")
        self.db.rows(
            "ALTER TABLE marts.m MODIFY amount INT NOT NULL DEFAULT 7; ALTER TABLE raw.events MODIFY amount BIGINT"
        )
        self.project.succeed("run", "--event-time-start", "2024-01-01")
        self.assertIn("`amount` bigint(20) NOT NULL DEFAULT 7", self.definition())

    def test_an_engine_that_cannot_roll_back_is_refused(self):
        self.daily()
        self.project.succeed("run")
        self.db.rows("ALTER TABLE marts.m ENGINE = MyISAM; UPDATE raw.events SET amount = 2")
        self.assertIn("ENGINE = InnoDB", self.project.refusal("run", "--event-time-start", "2024-01-01"))
        self.assertEqual(self.total(), 6)


class Access(OnMariaDb):
    def readers(self):
        return self.db.column(
            "SELECT concat(user, '@', host) FROM mysql.tables_priv WHERE db = 'marts' "
            "AND concat(table_priv, column_priv) LIKE '%Select%' ORDER BY 1"
        )

    def test_grants_are_given_and_revoked(self):
        self.db.rows("CREATE OR REPLACE USER bob, eve, ann@localhost; CREATE OR REPLACE ROLE staff")
        self.table(grants={"select": ["bob", "staff", "ann@localhost"]})
        self.project.succeed("run")
        self.assertEqual(self.readers(), ["ann@localhost", "bob@%", "staff@"])
        self.db.rows("GRANT SELECT (id) ON marts.m TO eve")
        self.table(grants={"select": ["bob"]})
        self.project.succeed("run")
        self.assertEqual(self.readers(), ["bob@%"])
        self.table(grants={"select": ["bob", "nobody"]})
        self.project.refusal("run")
        self.assertEqual(self.db.rows("SELECT 1 FROM mysql.user WHERE user = 'nobody'"), [])

    def test_indexes_follow_the_model(self):
        indexed = "SELECT column_name, non_unique FROM information_schema.statistics WHERE table_name = 'm' ORDER BY 1"
        sql = "select id, repeat('x', 9000) as note, amount from raw.events"
        self.table(sql, indexes=[{"columns": ["id"], "unique": True}, {"columns": ["note", "amount"]}])
        for _ in range(2):
            self.project.succeed("run")
            self.assertEqual(self.db.rows(indexed), [["amount", "1"], ["id", "0"], ["note", "1"]])
        self.table(sql, indexes=[{"columns": ["amount"], "unique": True}])
        self.assertIn("Duplicate", self.project.refusal("run"))
        self.table(sql, indexes=[{"columns": ["amount"]}])
        self.project.succeed("run")
        self.assertEqual(self.db.rows(indexed), [["amount", "1"]])

    def test_several_long_texts_can_be_grouped(self):
        self.db.rows("CREATE TABLE raw.t (a TEXT, b TEXT, c TEXT); INSERT INTO raw.t VALUES (1, 2, 3), (4, 5, 6)")
        self.table("select a, b, c, count(*) as amount from raw.t group by a, b, c")
        self.project.succeed("run")
        self.assertEqual(self.total(), 2)

    def test_verify_compares_text_exactly(self):
        self.table("select id, concat(repeat('x', 2000), 'kit🍎') as word from raw.events")
        for change in ("upper(word)", "concat(word, ' ')", "replace(word, '🍎', '🍐')"):
            self.project.succeed("run")
            self.project.succeed("verify")
            self.db.rows(f"UPDATE marts.m SET word = {change} WHERE id = 1")
            self.assertEqual(self.project.attempt("verify").returncode, 1)


class Servers(unittest.TestCase):
    def test_tls_is_used_and_names_may_be_folded(self):
        pem = new_folder() / "server.pem"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
        subprocess.run([*request, "-keyout", f"{pem}.key", "-out", pem], check=True, capture_output=True)
        db = MariaDb(f"--ssl-cert={pem}", f"--ssl-key={pem}.key", "--lower-case-table-names=1")
        project = Project(db)
        cipher = (
            "select variable_value as used from information_schema.session_status where variable_name = 'SSL_CIPHER'"
        )
        project.model("Cipher", cipher, materialized="table")
        for _ in range(2):
            project.succeed("run")
        self.assertEqual(db.column("SELECT used <> '' FROM marts.cipher"), ["1"])

    def test_tls_can_be_required(self):
        project = Project(MariaDb())
        project.toml += 'odbc = { SSLVERIFY = "1" }\n'
        self.assertIn("SSL", project.refusal("debug"))


class Copies(unittest.TestCase):
    def test_pages_hold_each_row_once_whatever_the_key(self):
        source, target = MariaDb(), DuckDb()
        project = Project(target, source)
        keys = {
            "whole": ", PRIMARY KEY (id)",
            "paired": ", UNIQUE (word, id)",
            "timed": ", PRIMARY KEY (ts, raw)",
            "bare": "",
        }
        for name, key in keys.items():
            source.rows(
                f"USE raw; CREATE TABLE {name} (id BIGINT NOT NULL, word VARCHAR(9) NOT NULL, ts DATETIME(6) NOT NULL, "
                f"raw VARBINARY(9) NOT NULL, note TEXT, hidden INT INVISIBLE DEFAULT 7{key}) SELECT seq AS id, "
                "elt(seq % 4 + 1, 'a', 'A', 'Ø''', 'a ') AS word, '2024-01-01' + INTERVAL seq % 3 MICROSECOND AS ts, "
                "unhex(hex(seq)) AS raw, repeat('x', 2000) AS note FROM seq_1_to_5000"
            )
            project.copy(name)
        project.succeed("run")
        for name in keys:
            found = target.rows(f"SELECT count(*), count(DISTINCT id), sum(hidden) FROM marts.{name}")
            self.assertEqual(found, [(5000, 5000, 35000)], name)

    def test_memory_does_not_grow_with_the_source(self):
        source = MariaDb()
        source.rows("USE raw; CREATE TABLE t (PRIMARY KEY (id)) SELECT seq AS id FROM seq_1_to_1000")
        source.rows("ALTER TABLE raw.t ADD note LONGTEXT AS (repeat('x', 4000))")
        project = Project(Postgres(), source)
        project.copy("t")

        def peak_mb():
            with subprocess.Popen(project.command("run"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
                _, status, used = os.wait4(run.pid, 0)
            self.assertEqual(status, 0)
            return used.ru_maxrss // 1024

        small = peak_mb()
        source.rows("USE raw; INSERT INTO t (id) SELECT seq FROM seq_1001_to_50000")
        self.assertLess(peak_mb(), small + 100)

    def test_a_row_that_moves_during_the_copy_is_copied_once(self):
        source, target = MariaDb(), DuckDb()
        source.rows(
            "CREATE TABLE raw.t (id INT PRIMARY KEY, k INT, INDEX (k));"
            "INSERT INTO raw.t VALUES (1, 1), (2, 1), (3, 2);"
            "CREATE VIEW raw.v AS SELECT id, k, get_lock('gate', 60) AS opened FROM raw.t"
        )
        project = Project(target, source)
        project.copy("v", source_keys="partition_key = 'k'")
        client = [*source.server.client(), "--unbuffered"]
        with subprocess.Popen(client, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as gate:
            print("SELECT get_lock('gate', 0);", file=gate.stdin, flush=True)
            gate.stdout.readline()
            run = subprocess.Popen(
                project.command("run", "--threads", "1"), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            while not source.rows("SELECT 1 FROM information_schema.processlist WHERE state = 'User lock'"):
                self.assertIsNone(run.poll())
            source.rows("UPDATE raw.t SET k = 3 - k WHERE id IN (1, 3)")
        said, _ = run.communicate()
        self.assertEqual(run.returncode, 0, said)
        self.assertEqual(target.rows("SELECT id, k FROM marts.v ORDER BY id"), [(1, 1), (2, 1), (3, 2)])

    def test_wide_tables_fit(self):
        source, target = Postgres(), MariaDb()
        project = Project(target, source)
        for count, length in ((45, 50), (70, 255), (300, 5)):
            columns = ", ".join(f"repeat('🙂', {length})::varchar({length}) AS c{at}" for at in range(count))
            source.rows(f"CREATE TABLE raw.t{count} AS SELECT 1 AS id, {columns}")
            project.copy(f"t{count}")
        project.succeed("run")
        project.succeed("verify")
        for table in ("t45", "t70", "t300"):
            self.assertEqual(target.cells(f"marts.{table}"), source.cells(f"raw.{table}"))

    def test_a_filter_may_name_a_zero_date_in_any_way(self):
        source, target = MariaDb(), DuckDb()
        source.rows(
            "CREATE TABLE raw.t (id INT, day DATE);"
            "INSERT INTO raw.t VALUES (1, '2024-01-31'), (2, 0), (3, '1999-01-01')"
        )
        project = Project(target, source)
        filters = {"day > '2000-1-1'": [1], "year(day) > 0": [1, 3], "day <> '0000-00-00'": [1, 3]}
        for at, condition in enumerate(filters):
            project.copy("t", f'steps = [{{ filter = "{condition}" }}]', name=f"m{at}")
        project.succeed("run")
        for at, ids in enumerate(filters.values()):
            self.assertEqual(target.column(f"SELECT id FROM marts.m{at} ORDER BY id"), ids)
            self.assertEqual(target.types(f"marts.m{at}")["day"], "DATE")
        project.copy("t", "steps = [{ filter = \"day < '2000-01-01'\" }]", name="kept")
        self.assertIn("column day has the value '0000-00-00'", project.refusal("run", "--select", "kept"))
