"""Snowflake as its ODBC driver shows it, over fakesnow. docs/snowflake.md says what this can and cannot check."""

import datetime as dt
import re
import uuid
from collections import Counter, defaultdict
from string import Template
from types import MappingProxyType

import duckdb
import fakesnow.cursor
import fakesnow.transforms
import snowflake.connector.errors
import snowflake_catalog
import snowflake_definitions
import sqlglot
from columns import Index, T, Table
from fakesnow.instance import FakeSnow
from locks import WRITE
from snowflake_catalog import RELATION, ROLES, CatalogStatements, exact
from snowflake_definitions import DefinitionStatements
from sqlglot import exp
from warehouse import NAME, NativeError, Result, Session, Warehouse, read_parameters, text_result, without_label

DATABASE = "SLUICE"
WAREHOUSES = ("SMALL_WH", "LARGE_WH")
SESSION_PARAMETERS = re.compile(
    r"ABORT_DETACHED_QUERY|AUTOCOMMIT|(BINARY|DATE|TIME|TIMESTAMP)_INPUT_FORMAT|(HYBRID_TABLE_)?LOCK_TIMEOUT|QUERY_TAG"
    r"|QUOTED_IDENTIFIERS_IGNORE_CASE|READ_LATEST_WRITES|STATEMENT_TIMEOUT_IN_SECONDS|TIMEZONE"
    r"|TIMESTAMP_TZ_OUTPUT_FORMAT"
)
MOST_SHOWN = 10_000
UNSIZED_TEXT, UNSIZED_BINARY = 134_217_728, 67_108_864

# Statements that fakesnow does not run as they are: how the docs name each, its pattern, and the method that answers.
SCRIPTED = (
    ("->>", r"(SHOW .*?)\s*->>.*", "pipe"),
    (
        "SHOW ... LIMIT ... FROM",
        r"(SHOW (?:OBJECTS|TABLES) .*?IN SCHEMA .*?)(?: LIMIT (\d+)(?: FROM '(.*)')?)?",
        "show_page",
    ),
    ("ALTER SESSION SET", r"ALTER SESSION SET (.*)", "alter_session"),
    ("USE WAREHOUSE", rf"USE WAREHOUSE ({NAME})", "use_warehouse"),
    ("BEGIN NAME", r"BEGIN(?: TRANSACTION)?(?: NAME (\w+))?", "begin"),
    ("SHOW PARAMETERS", r"SHOW PARAMETERS LIKE 'READ_CONSISTENCY_MODE' IN ACCOUNT", "show_read_consistency"),
    ("SHOW TRANSACTIONS", r"SHOW TRANSACTIONS", "show_transactions"),
    ("SYSTEM$ABORT_SESSION", r"SELECT SYSTEM\$ABORT_SESSION\((\d+)\)", "abort_session"),
    ("SYSTEM$ABORT_TRANSACTION", r"SELECT SYSTEM\$ABORT_TRANSACTION\((-?\d+)\)", "abort_transaction"),
    ("SYSTEM$LAST_CHANGE_COMMIT_TIME", r"SELECT SYSTEM\$LAST_CHANGE_COMMIT_TIME\('(.*)'\)", "last_change"),
    ("TO_TIMESTAMP_LTZ", r"SELECT CURRENT_ROLE\(\), CURRENT_USER\(\), CURRENT_DATABASE\(\).*", "session_facts"),
    ("DESCRIBE TABLE", rf"DESCRIBE TABLE ({RELATION})", "describe_table"),
    ("DESCRIBE RESULT", r"DESCRIBE RESULT LAST_QUERY_ID\(\)", "describe_result"),
    ("CREATE HYBRID TABLE", r"CREATE HYBRID (TABLE .*)", "create_hybrid"),
    ("CLONE ... COPY GRANTS", rf"(CREATE [A-Z ]*TABLE )({RELATION}) CLONE ({RELATION}) COPY GRANTS", "clone"),
    ("CLUSTER BY", rf"ALTER TABLE ({RELATION}) CLUSTER BY \((.*)\)", "cluster"),
    ("NULL_IF", rf"(COPY INTO ({RELATION}) .*)", "copy_into"),
    ("RESUME RECLUSTER", rf"ALTER TABLE ({RELATION}) RESUME RECLUSTER", "resume_recluster"),
    ("RESULT_SCAN", r"(SELECT .* FROM )TABLE\(RESULT_SCAN\(LAST_QUERY_ID\(-2\)\)\)(.*)", "result_scan"),
    *snowflake_catalog.SCRIPTED,
    *snowflake_definitions.SCRIPTED,
)


def mend_fakesnow():
    """Fills the gaps in fakesnow that would hide a lost digit, or fail on an awkward name."""
    transforms = fakesnow.transforms
    as_integer, as_timestamp = transforms.integer_precision, transforms.to_timestamp

    def has_nanoseconds(node):
        return node.this == T.TIMESTAMPNTZ and node.expressions and int(node.expressions[0].name) > 6

    def exact_type(node):
        if not isinstance(node, exp.DataType) or not node.expressions:
            return as_integer(node)
        if has_nanoseconds(node):
            return exp.DataType(this=T.TIMESTAMP_NS)
        return exp.DataType(this=T.VARBINARY) if node.this == T.BINARY else node

    def exact_cast(node):
        return node if isinstance(node, exp.Cast) and has_nanoseconds(node.to) else as_timestamp(node)

    # fakesnow would make every TIMESTAMP_NTZ a plain timestamp before `exact_type` saw it.
    as_plain = transforms.timestamp_ntz
    transforms.timestamp_ntz = lambda node: node if has_nanoseconds(node) else as_plain(node)
    transforms.integer_precision, transforms.to_timestamp = exact_type, exact_cast
    transforms.extract_text_length = lambda node: node  # columns.py keeps the lengths.
    for message in ("SQL_CREATED_TABLE", "SQL_CREATED_VIEW", "SQL_DROPPED"):
        setattr(fakesnow.cursor, message, Template(fakesnow.cursor.SQL_SUCCESS))


def type_name(column):
    match column.family:
        case "integer":
            return "NUMBER(38,0)"
        case "decimal":
            return f"NUMBER({column.size},{column.scale})"
        case "text":
            return f"VARCHAR({column.size or (16_777_216 if column.declared else UNSIZED_TEXT)})"
        case "binary":
            return f"BINARY({column.size or (8_388_608 if column.declared else UNSIZED_BINARY)})"
        case "time":
            return f"TIME({column.scale})"
        case "timestamp":
            return f"TIMESTAMP_NTZ({column.scale})"
        case "zoned":
            return f"TIMESTAMP_{'TZ' if column.declared == T.TIMESTAMPTZ else 'LTZ'}({column.scale})"
    return "FLOAT" if column.family == "floating" else column.family.upper()


class Snowflake(Warehouse):
    unchecked = (*(label for label, _, _ in SCRIPTED), "CURRENT_ROLE()", "CURRENT_WAREHOUSE()", "is_hybrid")
    cancel_reports_failure = True  # As driver 3.x may, although the cancel worked.
    states = MappingProxyType(
        {604: "HY008", 606: "57P03", 625: "57014", 630: "57014", 904: "42000", 1003: "42000", 2002: "42710"}
        | {2003: "42S02", 2043: "02000", 3001: "42501", 390100: "28000", 100035: "22007"}
    )

    def __init__(self):
        super().__init__()
        mend_fakesnow()
        self.has_cached_token = False
        self.future_grants = defaultdict(set)  # By place and kind of object.
        self.managed_schemas = set()
        self.changes = Counter()  # The commits that have written each table.
        self.fake = FakeSnow(create_schema_on_connect=False)
        self.fake.duck_conn.execute("SET GLOBAL autoinstall_known_extensions = false; SET GLOBAL threads = 1")
        self.fake.connect(DATABASE).close()

    def open_session(self, keys):
        private_key = "priv_key_base64" if keys.get("priv_key_base64") else "priv_key_file"
        needed = {"": "pwd", "SNOWFLAKE_JWT": private_key, "OAUTH": "token", "PROGRAMMATIC_ACCESS_TOKEN": "token"}
        if keys.get("authenticator", "").upper() == "EXTERNALBROWSER":
            # Without the token cache, each login opens a browser.
            if not (self.has_cached_token and keys.get("client_store_temporary_credential") == "true"):
                self.statements.append("a browser opens")
            self.has_cached_token = True
        elif not keys.get("server") or not keys.get(needed.get(keys.get("authenticator", "").upper())):
            raise NativeError(390100, "Incorrect username or password was specified.")
        with self.changed:
            connection = self.fake.connect(keys.get("database", "").strip('"'), paramstyle="qmark")
        return SnowflakeSession(self, connection, keys)

    def diagnostic(self, error):
        return error.state or self.states.get(error.code, "HY000"), error.code, f"{error.code:06}: {error.detail}"

    def odbc_description(self, column):
        """The three kinds of timestamp look alike, and text is described by its limit."""
        name, *sizes = re.findall(r"\w+", type_name(column))
        sql_type = {"NUMBER": 3, "FLOAT": 8, "VARCHAR": 12, "BINARY": -2, "BOOLEAN": -7, "DATE": 91, "TIME": 92}
        if column.family in ("timestamp", "zoned"):
            return column.name, "TIMESTAMP", 93, 20 + column.scale, column.scale
        size = 9 + column.scale if name == "TIME" else sizes[0] if sizes else {"FLOAT": 15, "DATE": 10}.get(name, 1)
        shown = {"NUMBER": "DECIMAL", "FLOAT": "DOUBLE"}.get(name, name)
        return column.name, shown, sql_type[name], size, column.scale

    def presented(self, value, column):
        """A zoned timestamp arrives in the session's zone, without its offset."""
        return value.replace(tzinfo=None) if isinstance(value, dt.datetime) else value


class SnowflakeSession(CatalogStatements, DefinitionStatements, Session):
    CANCELLED, LOCK_REFUSED, DEADLOCK, SESSION_GONE = 604, 625, 625, 390111
    SECOND_DIGITS = 9
    most_waiters = 20
    lock_timeout = 43_200
    type_name = staticmethod(type_name)

    def __init__(self, warehouse, connection, keys):
        super().__init__(warehouse, connection._duck_conn)
        self.connection = connection
        connection.variables.inline_variables = lambda sql: sql  # It takes $name for a variable even inside a string.
        connection.schema_set = True  # Every table is named with its schema.
        self.duck.execute("SET SESSION TimeZone = 'America/Los_Angeles'")
        # A role or a warehouse that the user lacks does not stop the login.
        self.role = next((role for role in ROLES if role == keys.get("role", "PUBLIC").upper()), None)
        self.compute = next((name for name in WAREHOUSES if name == keys.get("warehouse", "SMALL_WH").upper()), None)
        self.transaction_name = None
        self.written = set()
        self.last_columns = []
        self.last_results = [None, None]  # As Arrow tables, for the statements that fakesnow ran.
        self.result = None

    def key_of(self, table):
        parts = [table.args.get(part) for part in ("catalog", "db", "this")]
        catalog, schema, name = (exact(part) if isinstance(part, exp.Identifier) else "" for part in parts)
        return catalog or self.connection.database, schema, name

    def react(self, error):
        if error.code in (390111, 390114):
            self.ended_with = error.code
            self.rollback()

    def prepare(self, sql):
        """The real driver runs DDL here, and not at SQLExecute."""
        statement = self.parse(sql)
        if isinstance(statement, exp.Create | exp.Drop | exp.Alter):
            return self.request(sql, self.execute, [])
        if isinstance(statement, exp.Query):
            return self.request(f"SELECT * FROM (\n{sql}\n) LIMIT 0", self.execute, [])
        return Result()

    def execute(self, sql, parameters):
        sql = without_label(sql)
        self.parameters = parameters
        self.result = None
        result = self.dispatch(sql)
        self.last_results = [self.last_results[1], self.result]
        self.last_columns = result.columns
        return result

    def dispatch(self, sql):
        if sql.upper() in ("COMMIT", "ROLLBACK"):
            return self.end_transaction(sql.upper())
        for _, pattern, method in SCRIPTED:
            if match := re.fullmatch(pattern, sql, re.IGNORECASE | re.DOTALL):
                return getattr(self, method)(*match.groups()) or Result()
        return self.statement(sql)

    # Statements that fakesnow runs

    def parse(self, sql):
        try:
            statements = [each for each in sqlglot.parse(sql, read="snowflake") if each]
        except sqlglot.errors.SqlglotError as error:
            raise NativeError(1003, f"SQL compilation error: {error}") from None
        if len(statements) != 1:
            raise NativeError(
                8, f"Actual statement count {len(statements)} did not match the desired statement count 1"
            )
        if isinstance(statements[0], exp.Command):
            raise NativeError(1003, f"SQL compilation error: syntax error in {sql}")
        return statements[0]

    def statement(self, sql):
        statement = self.parse(sql)
        self.check_letter_case(statement)
        declared = self.declarations(statement)
        is_ddl = isinstance(statement, exp.Create | exp.Drop | exp.Alter)
        is_dml = isinstance(statement, exp.Insert | exp.Update | exp.Delete | exp.Merge)
        if is_ddl:
            self.commit()
            self.check_new_scales(statement)
        elif is_dml and not self.autocommit:
            self.in_transaction = True
        if (is_ddl or is_dml) and not isinstance(statement, exp.Insert):
            key = self.key_of(statement.find(exp.Table, bfs=False))
            if is_ddl or not self.warehouse.tables.get(key, Table()).hybrid:
                self.lock(key, WRITE)
        written = sql
        if self.rewrite(statement):
            sql = statement.sql("snowflake")
        cursor = self.on_fakesnow(sql, changes=is_dml)
        if (is_ddl or is_dml) and (table := statement.find(exp.Table, bfs=False)):
            (self.written if self.in_transaction else self.warehouse.changes).update([self.key_of(table)])
        if is_dml:
            return Result(changed=cursor.rowcount)
        if is_ddl:
            self.remember(statement, declared)
            if isinstance(statement, exp.Create) and statement.args.get("kind") == "VIEW":
                query = re.search(r"\sas\s*([\s(]*(?:select|with|--|/\*).*)", written, re.IGNORECASE | re.DOTALL)
                self.warehouse.tables[self.key_of(table)].query = query[1].rstrip().rstrip(";") + "\n" if query else ""
        self.result = cursor._arrow_table
        result = self.to_result(self.result, declared)
        return self.complete_listing(statement, result) if isinstance(statement, exp.Show) else result

    def check_letter_case(self, statement):
        """DuckDB would find a table under any spelling."""
        for key in map(self.key_of, statement.find_all(exp.Table)):
            known = list(self.warehouse.tables)
            if key not in known and any(str(key).upper() == str(other).upper() for other in known):
                raise NativeError(2003, f"Object '{'.'.join(key)}' does not exist or not authorized.")

    def check_new_scales(self, statement: exp.Expression) -> None:
        """DuckDB would change a column to any type."""
        for change in statement.find_all(exp.AlterColumn):
            old, new = self.warehouse.tables[self.key_of(statement.this)].column(change.name), change.args["dtype"]
            if new.this == T.DECIMAL and int(new.expressions[1].name) != old.scale:
                raise NativeError(2108, f"cannot change column {old.name}: the scale of a number stays as it is")

    def rewrite(self, statement):
        """Replaces what only the session knows, and what DuckDB spells otherwise. True if anything changed."""
        if self.parameters:
            read_parameters(statement)
        nodes = list(statement.find_all(exp.CurrentRole, exp.CurrentWarehouse, exp.CollateColumnConstraint))
        for node in nodes:
            if isinstance(node, exp.CollateColumnConstraint):
                node.set("this", exp.var("NOCASE"))
            else:
                value = self.role if isinstance(node, exp.CurrentRole) else self.compute
                node.replace(exp.cast(exp.convert(value), "VARCHAR"))
        # sqlglot would round the seconds.
        seconds = [node for node in statement.find_all(exp.Extract) if node.name.upper() == "EPOCH_SECOND"]
        for node in seconds:
            node.set("expression", exp.TimestampTrunc(this=node.expression, unit=exp.var("SECOND")))
        calls = self.answer_system_calls(statement)
        return self.apply_policies(statement) or bool(nodes or seconds or calls or self.parameters)

    def answer_system_calls(self, statement):
        """Puts the values of GET_DDL and the commit time in their place, and spells out the * of an array."""
        answers = {"GET_DDL": self.get_ddl, "SYSTEM$LAST_CHANGE_COMMIT_TIME": self.last_change}
        calls = [node for node in statement.find_all(exp.Anonymous) if node.name.upper() in answers]
        for call in calls:
            answer = answers[call.name.upper()](*(each.this for each in call.expressions))
            call.replace(exp.convert(answer.values[0][0]))
        for array in [node for node in statement.find_all(exp.Array) if node.find(exp.Star)]:
            table = self.warehouse.tables[self.key_of(array.find_ancestor(exp.Select).find(exp.Table))]
            cells = ", ".join(
                f"""COALESCE(CAST("{column.name}" AS VARCHAR), 'undefined')""" for column in table.columns
            )
            calls.append(array.parent.replace(sqlglot.parse_one(f"CONCAT_WS(',', {cells})", read="snowflake")))
        return calls

    def on_fakesnow(self, sql, changes=False):
        work = self.with_parameters(self.parameters, lambda: self.connection.cursor().execute(sql))
        try:
            return self.run(work, changes)
        except snowflake.connector.errors.Error as error:
            # fakesnow gives every catalog error the code of a missing table, and a missing column that of a schema.
            code = 2002 if "already exists" in error.raw_msg else 904 if error.errno == 2043 else error.errno
            raise NativeError(code, error.raw_msg) from None
        except duckdb.Error as error:
            raise NativeError(100035, str(error)) from None
        finally:
            self.connection.results_cache.clear()

    def remember(self, statement, declared):
        tables, table = self.warehouse.tables, statement.find(exp.Table, bfs=False)
        key = self.key_of(table)
        if statement.args.get("kind") not in ("TABLE", "VIEW"):
            return
        if isinstance(statement, exp.Drop):
            tables.pop(key, None)
        elif rename := statement.find(exp.AlterRename):
            tables[self.key_of(rename.this)] = tables.pop(key)
        elif not (statement.args.get("exists") and key in tables):
            schema = self.duck.execute(f"FROM {table.sql('duckdb')} LIMIT 0").to_arrow_table()
            old, kind = tables.get(key, Table()), statement.args["kind"]
            if not isinstance(statement, exp.Alter):
                grants = old.grants if statement.find(exp.CopyGrantsProperty) else self.future_grants(key, kind)
                cluster = statement.find(exp.ClusterProperty)
                cluster_by = ", ".join(each.sql() for each in cluster.expressions) if cluster else ""
                tables[key] = Table(grants=grants, is_view=kind == "VIEW", cluster_by=cluster_by)
            tables[key].columns = self.to_result(schema, declared).columns

    def complete_listing(self, show, result):
        scope, names = show.args.get("scope"), [column.name for column in result.columns]
        if show.args.get("scope_kind") != "SCHEMA" or not {"is_hybrid", "cluster_by"} & set(names):
            return result
        _, catalog, schema = self.key_of(scope)
        schema, catalog = (schema, catalog) if schema else (catalog, "")
        known = "FROM duckdb_schemas() WHERE schema_name = ?"
        if not self.duck.execute(known, [schema]).fetchall():
            raise NativeError(2043, "Object does not exist, or operation cannot be performed.")
        keys = [(catalog or self.connection.database, schema, name) for name in result.values[names.index("name")]]
        tables = [self.warehouse.tables.get(key, Table()) for key in keys]
        for name, values in (
            ("is_hybrid", ["NY"[table.hybrid] for table in tables]),
            ("cluster_by", [table.cluster_by and f"LINEAR({table.cluster_by})" for table in tables]),
            ("automatic_clustering", ["ON" if table.cluster_by and table.reclusters else "OFF" for table in tables]),
        ):
            if name in names:
                result.values[names.index(name)] = values
        kinds = result.values[names.index("kind")]
        result.values[names.index("rows")] = [
            None if "VIEW" in kind else self.stored_rows(key) for key, kind in zip(keys, kinds, strict=True)
        ]
        return result

    def stored_rows(self, key):
        try:
            table = exp.table_(*reversed(key), quoted=True).sql("duckdb")
            return self.duck.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0]
        except duckdb.CatalogException:
            return 0  # Another session has just dropped it.

    # Statements answered here

    def pipe(self, show):
        """It runs as a script, for which the driver may open no cursor."""
        self.dispatch(show)

    def show_page(self, show, limit, after):
        """A schema whose name ends in _CROWDED has as many more tables as one SHOW can give."""
        shown = self.statement(show)
        names = [column.name for column in shown.columns]
        rows = [dict(zip(names, row, strict=True)) for row in zip(*shown.values, strict=True)]
        if show.endswith('_CROWDED"') and " LIKE " not in show:
            rows += [{"name": f"A{number:05}", "kind": "TABLE"} for number in range(MOST_SHOWN)]
        rows = sorted((row for row in rows if row["name"] > (after or "")), key=lambda row: row["name"])
        rows = rows[: min(int(limit or MOST_SHOWN), MOST_SHOWN)]
        shown.values = [[row.get(name) for row in rows] for name in names]
        return shown

    def result_scan(self, select, order):
        """Snowflake does not promise the first order, so this gives the reverse."""
        rows = self.last_results[0][::-1]
        self.duck.register("scanned", rows.rename_columns([f"c{n + 1}" for n in range(rows.num_columns)]))
        query = sqlglot.transpile(
            re.sub(r"\$(\d+)", r"c\1", select) + "scanned" + order, read="snowflake", write="duckdb"
        )[0]
        return self.to_result(self.duck.execute(query).to_arrow_table(), {})

    def alter_session(self, assignments):
        pair = r"\s*(\w+) = ('(?:[^'\\]|''|\\.)*'|\w+)\s*,?"
        if not re.fullmatch(f"(?:{pair})+", assignments):
            raise NativeError(1003, "SQL compilation error: syntax error")
        values = dict(re.findall(pair, assignments))
        for name in values:
            if not SESSION_PARAMETERS.fullmatch(name):
                raise NativeError(1006, f"invalid parameter '{name}'")
        if "TIMEZONE" in values:
            self.duck.execute(f"SET SESSION TimeZone = {values['TIMEZONE']}")
        self.lock_timeout = int(values.get("LOCK_TIMEOUT", self.lock_timeout))

    def use_warehouse(self, name):
        name = exact(exp.parse_identifier(name, dialect="snowflake"))
        if name not in WAREHOUSES:
            raise NativeError(2043, "Object does not exist, or operation cannot be performed.")
        self.compute = name

    def begin(self, name):
        if not self.in_transaction:
            self.in_transaction, self.transaction_name = True, name.upper() if name else str(uuid.uuid4())

    def session_facts(self):
        (zone,) = self.duck.execute("SELECT current_setting('TimeZone')").fetchone()
        return text_result(["role", "zone"], [[self.role, zone]])

    def show_read_consistency(self):
        return text_result(["key", "value"], [["READ_CONSISTENCY_MODE", "SESSION"]])

    def show_transactions(self):
        sessions = [session for session in list(self.warehouse.sessions.values()) if session.in_transaction]
        rows = [(str(-session.id), "ETL", str(session.id), session.transaction_name) for session in sessions]
        return text_result(["id", "user", "session", "name"], rows)

    def abort_session(self, session_id):
        if session := self.warehouse.sessions.get(int(session_id)):
            session.end(self.SESSION_GONE)
        return text_result(["status"], [["session terminated"]])

    def abort_transaction(self, transaction_id):
        if session := self.warehouse.sessions.get(-int(transaction_id)):
            session.cancel()
            with session.busy:
                session.rollback()
        return text_result(["status"], [["aborted"]])

    def last_change(self, relation):
        return text_result(
            ["token"], [[str(self.warehouse.changes[self.key_of(exp.to_table(relation, dialect="snowflake"))])]]
        )

    def commit(self):
        super().commit()
        self.warehouse.changes.update(self.written)
        self.written.clear()

    def describe_table(self, relation):
        self.last_columns = self.statement(f"SELECT * FROM {relation} LIMIT 0").columns
        return self.describe_result()

    def describe_result(self):
        return text_result(
            ["name", "type", "kind"], [(column.name, type_name(column), "COLUMN") for column in self.last_columns]
        )

    def create_hybrid(self, rest):
        create = self.parse("CREATE " + rest)
        if not create.find(exp.PrimaryKey):
            raise NativeError(391405, "Primary key is required for hybrid tables.")
        key = [exact(name) for name in create.find(exp.PrimaryKey).find_all(exp.Identifier)]
        if any(exact(each.this) in key and each.kind.this == T.TIMESTAMPTZ for each in create.find_all(exp.ColumnDef)):
            raise NativeError(391404, "TIMESTAMP_TZ is not supported in a primary key.")
        query, table = create.args.pop("expression", None), create.find(exp.Table)
        is_new = self.key_of(table) not in self.warehouse.tables
        self.statement(create.sql("snowflake"))
        if is_new:
            self.warehouse.tables[self.key_of(table)].hybrid = True
            self.warehouse.tables[self.key_of(table)].indexes.append(Index("SYS_PRIMARY", key, "PRIMARY", unique=True))
        if query:
            self.statement(f"INSERT INTO {table.sql('snowflake')} {query.sql('snowflake')}")

    def clone(self, create, target, source):
        """The clone has its source's policies, tags and clustering key, but does not recluster."""
        built = self.known_table(source)
        self.statement(f"{create}{target} COPY GRANTS AS SELECT * FROM {source}")
        new = self.known_table(target)
        new.clauses, new.column_rules = list(built.clauses), dict(built.column_rules)
        new.cluster_by, new.reclusters = built.cluster_by, False

    def cluster(self, relation, expressions):
        self.commit()
        self.known_table(relation).cluster_by = expressions

    def resume_recluster(self, relation):
        self.commit()
        self.known_table(relation).reclusters = True

    def copy_into(self, sql, relation):
        """Instants would take the session's offset, which DuckDB cannot store. So they are refused outside UTC."""
        columns = self.known_table(relation).columns
        zone = self.duck.execute("SELECT current_setting('TimeZone')").fetchall()[0][0]
        if zone != "UTC" and any(column.declared == T.TIMESTAMPTZ for column in columns):
            raise NativeError(100035, f"the stand-in cannot store the offset of {zone}")
        result = self.statement(sql.replace(" NULL_IF = ()", ""))
        for name in (f'"{column.name}"' for column in columns if column.family == "text" and "NULL_IF" not in sql):
            self.statement(rf"UPDATE {relation} SET {name} = NULL WHERE {name} = '\\N'")
        return result
