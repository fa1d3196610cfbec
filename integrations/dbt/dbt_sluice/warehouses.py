"""What differs between the dbt adapters that the plugin knows."""

from __future__ import annotations

from typing import Any


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Warehouse:
    """`handle` is always the driver's own connection."""

    # dbt runs a batch and its hooks in one transaction.
    has_transactions = True
    # A batch is merged by unique_key, so it can change the rows of another.
    merges = False
    # dbt keeps a session from one batch to the next.
    keeps_sessions = False
    # The adapter puts dbt's query comment on each statement by itself.
    comments_statements = False
    names_database = True
    # A session is a login to a server, which may limit them.
    has_logins = True
    # The adapter cannot see a table's grants when it watches it.
    hides_grants = False
    # Its strategy's statements can take a batch's query in place of a table.
    inlines_batches = False
    # Gives the number of the open transaction, as the adapter's watch does for a table's creator.
    transaction_query = ""

    def fold(self, plain_name: str) -> str:
        """How the catalog spells a name that was written without quotes."""
        return plain_name

    def mark_query(self, table: str, event_time: str) -> str:
        """A query whose result changes when the table is written."""
        raise NotImplementedError

    def views_query(self, table: str, schema: str, name: str) -> str:
        """A query for the schema and name of each view that reads a table, however indirectly. It may be empty."""
        return ""

    def hash_of(self, columns: list[str]) -> str:
        """An expression that is another for any other values, and is never NULL."""
        raise NotImplementedError

    def temporary(self, table: Any, name: str) -> str:
        """The name for a temporary table that belongs with this one."""
        return name

    def lock_statement(self, table: str) -> str:
        """Keeps other writers out of the table until the transaction ends. It may be empty."""
        return ""

    def lend(self, handle: Any) -> None:
        """Makes each statement commit by itself."""

    def settle(self, handle: Any) -> None:
        """Commits a transaction that the driver began unasked."""

    def cancel(self, handle: Any) -> None:
        raise NotImplementedError

    def is_lost(self, handle: Any, error: BaseException) -> bool:
        return False


class Postgres(Warehouse):
    merges = True
    names_database = False
    transaction_query = "select hashtextextended(mod(txid_current(), 4294967296)::text, 0)"

    def mark_query(self, table: str, event_time: str) -> str:
        return f"select count(*), sum(xmin::text::bigint) from {table}"

    def views_query(self, table: str, schema: str, name: str) -> str:
        return f"""with recursive readers(oid) as (
              select to_regclass({literal(table)})::oid
              union
              select rule.ev_class from readers
              join pg_depend on refobjid = readers.oid and classid = 'pg_rewrite'::regclass
              join pg_rewrite rule on rule.oid = objid)
            select nspname::text, relname::text from readers join pg_class using (oid)
            join pg_namespace on pg_namespace.oid = relnamespace where relkind = 'v'"""

    def hash_of(self, columns: list[str]) -> str:
        return f"md5(row({', '.join(columns)})::text)"

    def lock_statement(self, table: str) -> str:
        return f"lock table {table} in exclusive mode"

    def lend(self, handle: Any) -> None:
        from psycopg2 import extensions

        handle.commit()  # The profile's role is set in a transaction.
        handle.autocommit = True
        # Sluice reads the server's own text, as of arrays.
        types = tuple(set(extensions.string_types) - set(extensions.BOOLEAN.values))
        extensions.register_type(extensions.new_type(types, "SLUICE_TEXT", lambda text, _: text), handle)

    def settle(self, handle: Any) -> None:
        handle.commit()

    def cancel(self, handle: Any) -> None:
        handle.cancel()

    def is_lost(self, handle: Any, error: BaseException) -> bool:
        return bool(handle.closed)


class DuckDB(Warehouse):
    has_logins = False

    def mark_query(self, table: str, event_time: str) -> str:
        return f"select count(*), sum(hash(sluice_rows)) from {table} as sluice_rows"

    def views_query(self, table: str, schema: str, name: str) -> str:
        # DuckDB keeps a view as text, and no record of what it reads.
        mention = r"""'(\b' || regexp_escape(home) || '"?\.|(from|join) )"?' || regexp_escape(name) || '\b'"""
        return f"""with recursive readers(home, name) as (
              select {literal(schema)}, {literal(name)}
              union
              select schema_name, view_name from duckdb_views(), readers
              where not internal and regexp_matches(sql, {mention}, 'i'))
            select home, name from readers"""

    def hash_of(self, columns: list[str]) -> str:
        texts = ", ".join(f"coalesce(md5(cast({each} as varchar)), '-')" for each in columns)
        return f"md5(concat({texts}))"

    def cancel(self, handle: Any) -> None:
        handle.cursor().interrupt()


class Snowflake(Warehouse):
    has_transactions = False
    keeps_sessions = True
    comments_statements = True
    hides_grants = True
    inlines_batches = True

    def fold(self, plain_name: str) -> str:
        return plain_name.upper()

    def mark_query(self, table: str, event_time: str) -> str:
        # Snowflake answers these from metadata, and they show any deletion that no insert has made up for.
        return f"select count(*), min({event_time}), max({event_time}) from {table}"

    def hash_of(self, columns: list[str]) -> str:
        return f"hash({', '.join(columns)})"

    def temporary(self, table: Any, name: str) -> str:
        return str(table.replace_path(identifier=name.upper()))

    def cancel(self, handle: Any) -> None:
        handle.cursor().execute(f"select system$cancel_all_queries({handle.session_id})")

    def is_lost(self, handle: Any, error: BaseException) -> bool:
        from snowflake.connector import errors

        return bool(handle.is_closed()) or isinstance(error, (errors.OperationalError, errors.InterfaceError))


KNOWN: dict[str, Warehouse] = {"duckdb": DuckDB(), "postgres": Postgres(), "snowflake": Snowflake()}
