"""Teradata's rights, secondary indexes and row-level security, and the views in DBC that show them."""

import contextlib

from columns import Index
from locks import WRITE
from sqlglot import exp
from warehouse import NAME, NativeError

TABLE = rf"({NAME}\.{NAME})"
COLUMNS = r"\(([^()]*)\)"
SCRIPTED = (
    ("GRANT", rf"GRANT (\w+) ON {TABLE} TO ({NAME})", "grant"),
    ("REVOKE", rf"REVOKE (\w+) ON {TABLE} FROM ({NAME})", "revoke"),
    ("CREATE INDEX", rf"CREATE (UNIQUE )?INDEX ({NAME})? ?{COLUMNS} ON {TABLE}", "create_index"),
    ("DROP INDEX", rf"DROP INDEX (?:({NAME})|{COLUMNS}) ON {TABLE}", "drop_index"),
    ("ADD CONSTRAINT", rf"ALTER TABLE {TABLE} ADD (?:CONSTRAINT ({NAME}) )?(PRIMARY KEY|UNIQUE) ?{COLUMNS}", "add_key"),
    ("DROP CONSTRAINT", rf"ALTER TABLE {TABLE} DROP CONSTRAINT ({NAME})", "drop_key"),
    ("ADD ... CONSTRAINT", rf"ALTER TABLE {TABLE} ADD ({NAME}) CONSTRAINT", "add_security_column"),
)
VIEWS = {
    "IndicesV": "IndexNumber INTEGER, IndexType TEXT, UniqueFlag TEXT, IndexName TEXT, ColumnName TEXT",
    "AllRightsV": "UserName TEXT, AccessRight TEXT, ColumnName TEXT",
    "AllRoleRightsV": "RoleName TEXT, AccessRight TEXT, ColumnName TEXT",
    "ColumnsV": "ColumnName TEXT, ConstraintId INTEGER, Nullable TEXT, DefaultValue TEXT, ConstraintCount INTEGER",
    "Table_LevelConstraintsV": "ConstraintText TEXT",
}
USERS, ROLES = ("PUBLIC", "AUDITOR", 'ODD "ROLE"; --'), ("ANALYST",)
RIGHTS = {"SELECT": "R ", "INSERT": "I ", "UPDATE": "U ", "DELETE": "D "}


def upper_name(text):
    return exp.parse_identifier(text.strip(), dialect="teradata").name.upper()


def column_set(text):
    return sorted(map(upper_name, text.split(",")))


def view_rows(view, table):
    """Without the database and the table's name. ETL, who made the table, has every right."""
    if view == "IndicesV":
        primary = [(1, "P", "N", None, column) for column in table.primary_index]
        return primary + [
            (4 * number, index.kind, "NY"[index.unique], index.name, column)
            for number, index in enumerate(table.indexes, 1)
            for column in index.columns
        ]
    if view == "ColumnsV":
        required = [(name, None, "N", None, 0) for name in table.column_rules]
        return [(table.policy_column, 1, "Y", None, 0)] if table.policy_column else required
    if view == "Table_LevelConstraintsV":
        return []
    held = [*table.grants, *((privilege, "ETL") for privilege in RIGHTS)]
    return [(who, RIGHTS[what], "All") for what, who in held if (who in ROLES) == (view == "AllRoleRightsV")]


class CatalogStatements:
    """The part of a session that answers SCRIPTED."""

    def fill_views(self, sql):
        """Brings the views that the query reads up to date."""
        for view in (view for view in VIEWS if f"DBC.{view}" in sql):
            tables = [(key, table) for key, table in list(self.warehouse.tables.items()) if key[0] in sql.upper()]
            rows = [(*key, *row) for key, table in tables for row in view_rows(view, table)]
            self.duck.execute(f"CREATE OR REPLACE TEMP TABLE {view} (DatabaseName TEXT, TableName TEXT, {VIEWS[view]})")
            if rows:
                self.duck.executemany(f"INSERT INTO temp.main.{view} VALUES ({', '.join('?' * len(rows[0]))})", rows)
            sql = sql.replace(f"DBC.{view}", f"temp.main.{view}")
        return sql

    def known_table(self, name):
        key = self.key_of(exp.to_table(name, dialect="teradata"))
        if key not in self.warehouse.tables:
            raise NativeError(3807, f"Object '{name}' does not exist.")
        self.lock(key, WRITE)
        return self.warehouse.tables[key]

    def grant(self, privilege, name, grantee):
        if upper_name(grantee) not in USERS + ROLES or grantee.upper() == '"PUBLIC"':
            raise NativeError(3802, f"Database '{grantee}' does not exist.")
        self.known_table(name).grants.add((privilege.upper(), upper_name(grantee)))

    def revoke(self, privilege, name, grantee):
        self.known_table(name).grants.discard((privilege.upper(), upper_name(grantee)))

    def add_index(self, name, index):
        indexes = self.known_table(name).indexes
        for other in indexes:
            if (
                other.columns == index.columns
                or (index.name and other.name == index.name)
                or other.kind == index.kind == "K"
            ):
                raise NativeError(3534, "Another index already exists, using the same columns or the same name.")
        index.engine_name = f"index_{next(self.warehouse.session_ids)}"
        self.enforce(name, index)
        indexes.append(index)

    def create_index(self, unique, index_name, columns, name):
        self.add_index(name, Index(index_name and upper_name(index_name), column_set(columns), "S", bool(unique)))

    def add_key(self, name, key_name, kind, columns):
        kind = "U" if kind.upper() == "UNIQUE" else "K"
        self.add_index(name, Index(key_name and upper_name(key_name), column_set(columns), kind, unique=True))

    def drop_index(self, index_name, columns, name):
        indexes = self.known_table(name).indexes
        found = [
            i for i in indexes if (i.columns == column_set(columns) if columns else i.name == upper_name(index_name))
        ]
        if not found:
            raise NativeError(3526, "The specified index does not exist.")
        self.stop_enforcing(name, found[0])
        indexes.remove(found[0])

    def drop_key(self, name, key_name):
        self.drop_index(key_name, None, name)

    def add_security_column(self, name, column):
        self.alter(name, f"ADD {column} SMALLINT")
        self.known_table(name).policy_column = column

    # DuckDB enforces the unique indexes.

    def enforce(self, name, index):
        if index.unique:
            columns = ", ".join(exp.to_identifier(column, quoted=True).sql() for column in index.columns)
            self.on_duckdb(f"CREATE UNIQUE INDEX {index.engine_name} ON {name} ({columns})", True)

    def stop_enforcing(self, name, index):
        if index.unique:
            self.on_duckdb(f'DROP INDEX "{exp.to_table(name, dialect="teradata").db}".{index.engine_name}', True)

    @contextlib.contextmanager
    def indexes_set_aside(self, name, new_name=None):
        """DuckDB neither alters nor renames a table that has an index."""
        indexes = self.known_table(name).indexes
        for index in indexes:
            self.stop_enforcing(name, index)
        yield
        for index in indexes:
            self.enforce(new_name or name, index)
