"""Teradata in ANSI mode as its ODBC driver shows it, over DuckDB. docs/teradata.md says what this cannot check."""

import contextlib
import datetime as dt
import re
from dataclasses import replace
from types import MappingProxyType

import columns
import duckdb
import teradata_catalog
import teradata_sql
from columns import Column, T, Table
from locks import READ, ROW, WRITE
from sqlglot import exp
from teradata_catalog import CatalogStatements
from warehouse import NAME, NativeError, Result, Session, Warehouse, read_parameters, without_label

# Statements that sqlglot does not parse: how the docs name each, its pattern, and the method that answers.
SCRIPTED = (
    *teradata_catalog.SCRIPTED,
    ("SET TIME ZONE", r"SET TIME ZONE INTERVAL '00:00' HOUR TO MINUTE", "use_utc"),
    ("SET SESSION CHARACTER SET", r"SET SESSION CHARACTER SET UNICODE PASS THROUGH ON", "pass_through"),
    ("RENAME TABLE", rf"RENAME TABLE ({NAME}\.{NAME}) TO ({NAME}\.{NAME})", "rename"),
    ("ALTER TABLE", rf"ALTER TABLE ({NAME}\.{NAME}) ((?:ADD|DROP) .*)", "alter"),
)
# Four AMPs. The user has 1,000,000 bytes of spool on each, and the profile, which wins, has 250,000.
DICTIONARY = """
    CREATE SCHEMA dbc;
    CREATE VIEW dbc.DatabasesV AS SELECT schema_name AS DatabaseName FROM duckdb_schemas();
    CREATE VIEW dbc.TablesV AS
        SELECT schema_name AS DataBaseName, table_name AS TableName, 'T' AS TableKind FROM duckdb_tables()
        UNION ALL SELECT schema_name, view_name, 'V' FROM duckdb_views();
    CREATE VIEW dbc.TablesVX AS FROM dbc.TablesV;
    CREATE TABLE dbc.PartitioningConstraintsV (DatabaseName TEXT, TableName TEXT, ConstraintText TEXT);
    CREATE TABLE dbc.DiskSpaceV AS
        SELECT range AS Vproc, 'ETL' AS DatabaseName, 1000000 AS MaxSpool, 250000 AS MaxProfileSpool FROM range(4);
"""
MOST_REQUEST_BYTES = 1 << 20
# A stored timestamp keeps the offset that it came with, which DuckDB forgets. Any offset but zero tests the client.
STORED_ZONE = dt.timezone(dt.timedelta(hours=2))


def widened(old: Column, new: Column) -> Column:
    """ADD changes a column that exists only where no row has to be rewritten."""
    if not (old.declared == new.declared == T.VARCHAR and new.size >= old.size):
        raise NativeError(3558, f"Cannot alter the specified attribute(s) for {old.name}.")
    return replace(old, size=new.size)


class Teradata(Warehouse):
    unchecked = (*(label for label, _, _ in SCRIPTED), *teradata_sql.RESPELLED, "DBC", "HASHROW")
    states = MappingProxyType(
        {2631: "40001", 3598: "40001", 3110: "HY008", 3706: "42000", 3707: "42000", 3722: "25000", 3802: "42S02"}
        | {3803: "42S01", 3807: "42S02", 8017: "28000", 2801: "23000"}
    )

    def __init__(self):
        super().__init__()
        self.duck = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        self.duck.execute(DICTIONARY + teradata_sql.MACROS)
        self.latin_columns = set()
        names = [
            Column(name, "text", 128, declared=T.VARCHAR, ignores_case=True) for name in ("DatabaseName", "TableName")
        ]
        for view in (
            "DatabasesV",
            "TablesV",
            "TablesVX",
            "PartitioningConstraintsV",
            "DiskSpaceV",
            *teradata_catalog.VIEWS,
        ):
            self.tables["DBC", view.upper()] = Table(names)

    def open_session(self, keys):
        if not (keys.get("dbcname") and keys.get("uid") and keys.get("pwd")):
            raise NativeError(8017, "The UserId, Password or Account is invalid.")
        if (keys.get("sessionmode"), keys.get("characterset")) != ("ANSI", "UTF8"):
            raise NativeError(0, "the stand-in knows only ANSI mode and UTF8", "HYC00")
        return TeradataSession(self, self.duck.cursor())

    def diagnostic(self, error):
        message = f"[Teradata][ODBC Teradata Driver][Teradata Database]({-error.code}){error.detail}"
        return error.state or self.states.get(error.code, "HY000"), -error.code, message

    def odbc_description(self, column):
        size, scale = column.size, column.scale
        fraction = scale + 1 if scale else 0
        match column.family:
            case "integer":
                kinds = {8: ("BYTEINT", -6, 3), 16: ("SMALLINT", 5, 5), 32: ("INTEGER", 4, 10)}
                kind = kinds.get(size, ("BIGINT", -5, 19))
            case "decimal":
                kind = "DECIMAL", 3, size
            case "text" if column.declared == T.TEXT:
                kind = "CLOB", -10, 1_048_544_000
            case "text":
                # An expression is described as 255 characters, however long it is.
                kind = ("CHAR", -8, size or 1) if column.declared == T.CHAR else ("VARCHAR", -9, size or 255)
            case "binary":
                kind = ("BLOB", -4, 2_097_088_000) if column.declared == T.BLOB else ("VARBYTE", -3, size or 64_000)
            case "time":
                kind = "TIME", 92, 8 + fraction
            case "timestamp":
                kind = "TIMESTAMP", 93, 19 + fraction
            case "zoned":
                kind = "TIMESTAMP WITH TIME ZONE", 93, 25 + fraction
            case "floating":
                kind = "FLOAT", 6, 15
            case "date":
                kind = "DATE", 91, 10
            case _:
                raise NativeError(3706, "Syntax error: a condition is not a value.")
        return column.name, *kind, scale

    def presented(self, value, column):
        with contextlib.suppress(OverflowError):
            if value and column.family == "zoned":
                return value.astimezone(STORED_ZONE)
        return value


class TeradataSession(CatalogStatements, Session):
    CANCELLED, LOCK_REFUSED, DEADLOCK = 3110, 7423, 2631
    SECOND_DIGITS = 6

    def __init__(self, warehouse, duck):
        super().__init__(warehouse, duck)
        duck.execute("SET SESSION TimeZone = 'America/New_York'")
        self.after_ddl = False
        self.takes_any_character = False

    def key_of(self, table):
        return table.db.upper(), table.name.upper()

    def react(self, error):
        """In ANSI mode, other errors leave the transaction open, with its locks."""
        if error.code in (self.CANCELLED, self.LOCK_REFUSED, self.DEADLOCK):
            self.rollback()

    def rollback(self):
        self.after_ddl = False
        super().rollback()

    def prepare(self, sql):
        def describe(text):
            statement = teradata_sql.parse(text)[0]
            return self.query(statement, evaluate=False) if isinstance(statement, exp.Query) else Result()

        return self.request(sql, describe)

    def execute(self, sql, parameters):
        sql = without_label(sql)
        if self.after_ddl:
            raise NativeError(3722, "Only a COMMIT WORK or null statement is legal after a DDL Statement.")
        self.check_size_and_characters(sql, parameters)
        self.check_character_sets(sql)
        self.in_transaction = not self.autocommit
        for _, pattern, method in SCRIPTED:
            if match := re.fullmatch(pattern, sql, re.IGNORECASE):
                return self.define(lambda: getattr(self, method)(*match.groups()))  # noqa: B023
        statements = teradata_sql.parse(sql)
        if len(statements) == 1:
            return self.statement(statements[0], parameters)
        if not all(isinstance(each, exp.Insert | exp.Update | exp.Delete) for each in statements):
            raise NativeError(3576, "Data definition not valid unless solitary.")
        return self.all_or_nothing(statements)

    def all_or_nothing(self, statements):
        earlier, self.in_transaction = len(self.journal or ()), True
        try:
            results = [self.statement(each, []) for each in statements]
        except NativeError:
            if self.autocommit:
                self.rollback()
            elif self.journal:
                del self.journal[earlier:]
                self.replay()
            raise
        if self.autocommit:
            self.commit()
        return results[-1]

    def check_character_sets(self, sql: str) -> None:
        """CAST does not convert between them. A name that was once declared LATIN counts as LATIN in any table."""
        latin = self.warehouse.latin_columns
        latin.update(name.upper() for name in re.findall(r"(\w+) \S+ CHARACTER SET LATIN", sql))
        for name in re.findall(r'CAST\((?:SUBSTR\()?"(\w+)"[\d, )]* AS \S+ CHARACTER SET UNICODE\)', sql):
            if name.upper() in latin:
                raise NativeError(5355, "The arguments of the CAST function must be of the same character data type.")

    def check_size_and_characters(self, sql, parameters):
        values = [sql, *(value for array in parameters for value in array if isinstance(value, str | bytes))]
        size = sum(len(value.encode() if isinstance(value, str) else value) for value in values)
        if size > MOST_REQUEST_BYTES and parameters and len(parameters[0]) > 1:
            raise NativeError(0, "SQL request exceeds maximum allowed length of 1 MB", "22001")
        texts = (value for value in values if isinstance(value, str))
        if not self.takes_any_character and any(max(text, default="") > "\uffff" for text in texts):
            raise NativeError(6706, "The string contains an untranslatable character.")

    def statement(self, statement, parameters):
        if isinstance(statement, exp.Query):
            return self.query(statement)
        if isinstance(statement, exp.Set) and statement.find(exp.QueryBand):
            return self.define(lambda: self.check_band(statement.find(exp.QueryBand).name))
        if isinstance(statement, exp.Create | exp.Drop):
            return self.define(lambda: self.create_or_drop(statement))
        if not isinstance(statement, exp.Insert | exp.Update | exp.Delete | exp.Merge):
            raise NativeError(3706, "Syntax error: this statement is not known.")
        target = statement.this.find(exp.Table)
        self.lock(self.key_of(target), ROW if self.is_single_row(statement, target) else WRITE)
        self.lock_sources(statement, but=target)
        if parameters:
            read_parameters(statement)
        counts = self.on_duckdb(teradata_sql.to_duckdb(statement, self.declarations(statement)), True, parameters)
        return Result(changed=counts.column(0)[0].as_py())

    def query(self, statement, evaluate=True):
        declared = self.declarations(statement)
        sql = self.fill_views(teradata_sql.to_duckdb(statement, declared))
        if evaluate:
            self.lock_sources(statement)
        return self.to_result(self.on_duckdb(sql if evaluate else f"FROM ({sql}) LIMIT 0"), declared)

    def is_single_row(self, statement, target):
        """Whether Teradata would lock a row hash: VALUES, or equality on the whole primary index."""
        if isinstance(statement, exp.Insert):
            return isinstance(statement.expression, exp.Values)
        where, index = (
            statement.args.get("where"),
            self.warehouse.tables.get(self.key_of(target), Table()).primary_index,
        )
        if not where or not index or where.find(exp.Or):
            return False
        return set(index) <= {test.this.name.upper() for test in where.find_all(exp.EQ)}

    def lock_sources(self, statement, but=None):
        for table in statement.find_all(exp.Table):
            if table is not but and table.db and table.db.upper() != "DBC":
                self.lock(self.key_of(table), READ)

    def on_duckdb(self, sql, changes=False, parameters=()):
        try:
            return self.run(self.with_parameters(parameters, lambda: self.duck.execute(sql).to_arrow_table()), changes)
        except duckdb.Error as error:
            message = str(error).split("\n")[0]
            for pattern, code in (
                (r"already exists", 3803),
                (r"[Dd]uplicate", 2803),
                (r"is of type View", 3853),
                (r"is of type Table", 3854),
                (r"[Ss]chema .* does not exist", 3802),
                (r"(Table|View) with name .* does not exist", 3807),
                (r"Binder|Catalog|Parser", 5628),
            ):
                if re.search(pattern, message):
                    raise NativeError(code, message) from None
            if re.search(r"Could not convert string .* to INT", message):
                message = "The format or data contains a bad character."
            raise NativeError(2620, message) from None

    # DDL, which session settings count as

    def define(self, work):
        work()
        self.after_ddl = self.in_transaction
        return Result()

    def create_or_drop(self, statement):
        table = statement.find(exp.Table, bfs=False)
        if statement.args["kind"] == "DATABASE":
            self.on_duckdb(f"CREATE SCHEMA {table.sql('duckdb')}", True)
            return
        key, declared = self.key_of(table), self.declarations(statement)
        if isinstance(statement, exp.Drop) or statement.args.get("replace") or key not in self.warehouse.tables:
            self.lock(key, WRITE)
        self.on_duckdb(teradata_sql.to_duckdb(statement, declared), True)
        if isinstance(statement, exp.Drop):
            self.warehouse.tables.pop(key, None)
            self.duck.execute("DELETE FROM dbc.PartitioningConstraintsV WHERE (DatabaseName, TableName) = (?, ?)", key)
            return
        described = self.to_result(self.on_duckdb(f"FROM {table.sql('duckdb')} LIMIT 0"), declared).columns
        index = statement.find(exp.Index)
        indexed = [column.name.upper() for column in index.find_all(exp.Column)] if index else []
        grants = self.warehouse.tables.get(key, Table()).grants  # REPLACE VIEW keeps them.
        required = {
            column.name: "NOT NULL"
            for column in statement.find_all(exp.ColumnDef)
            if column.find(exp.NotNullColumnConstraint)
        }
        self.warehouse.tables[key] = Table(described, primary_index=indexed, grants=grants, column_rules=required)
        if ranges := statement.find(exp.RangeN):
            constraint = f"CHECK (({ranges.sql('teradata')}) BETWEEN 1 AND 65535)"
            self.duck.execute("INSERT INTO dbc.PartitioningConstraintsV VALUES (?, ?, ?)", [*key, constraint])

    def alter(self, name, changes):
        table = exp.to_table(name, dialect="teradata")
        self.lock(self.key_of(table), WRITE)
        known = self.warehouse.tables[self.key_of(table)]
        for verb, column in re.findall(r"(ADD|DROP) (.*?)(?=, (?:ADD|DROP) |$)", changes):
            if verb == "DROP":
                dropped = known.column(exp.parse_identifier(column).name)
                if any(dropped.name.upper() in index.columns for index in known.indexes):
                    raise NativeError(3557, f"Column {dropped.name} is an index column and cannot be dropped.")
                known.columns.remove(dropped)
            else:
                definition = teradata_sql.parse(f"CREATE TABLE t ({column})")[0]
                (added,) = columns.declarations(definition, [], self.SECOND_DIGITS).values()
                if old := known.column(added.name):
                    known.columns[known.columns.index(old)] = widened(old, added)
                    continue
                known.columns.append(added)
                column = teradata_sql.to_duckdb(definition, {}).partition("(")[2][:-1]
            with self.indexes_set_aside(name):
                self.on_duckdb(f"ALTER TABLE {table.sql('duckdb')} {verb} COLUMN {column}", True)

    def rename(self, old_name, new_name):
        old, new = (exp.to_table(name, dialect="teradata") for name in (old_name, new_name))
        with self.indexes_set_aside(old_name, new_name):
            self.on_duckdb(f"ALTER TABLE {old.sql('duckdb')} RENAME TO {new.this.sql('duckdb')}", True)
        self.warehouse.tables[self.key_of(new)] = self.warehouse.tables.pop(self.key_of(old))

    def check_band(self, band):
        pairs = [pair.partition("=") for pair in band.split(";")[:-1]]
        names = {name for name, _, _ in pairs}
        well_formed = all(sign and len(name) <= 128 and len(value) <= 256 for name, sign, value in pairs)
        if not (band.endswith(";") and well_formed and len(names) == len(pairs) and len(band) <= 2048):
            raise NativeError(6984, "The query band is not valid.")

    def use_utc(self):
        self.duck.execute("SET SESSION TimeZone = 'UTC'")

    def pass_through(self):
        self.takes_any_character = True
