"""Snowflake's masking policies, tags and secure views, and GET_DDL, which shows them. They hide nothing here."""

import re

from snowflake_catalog import ALTER, RELATION, exact_name
from sqlglot import exp
from warehouse import NAME, text_result

RULE = r"(MASKING POLICY \S+|TAG .*)"
SCRIPTED = (
    ("GET_DDL", r"SELECT GET_DDL\('(TABLE|SCHEMA)', '(.*)'\)", "get_ddl"),
    ("SET MASKING POLICY", rf"{ALTER} MODIFY COLUMN ({NAME}) SET {RULE}", "set_column_rule"),
    ("SET TAG", rf"{ALTER} SET (TAG .*)", "set_tag"),
    ("SET SECURE", rf"{ALTER} SET SECURE", "set_secure"),
    (
        "VIEW ... COPY GRANTS",
        rf"CREATE OR REPLACE (SECURE )?VIEW ({RELATION})(?: \(([^\n]*?)\))? COPY GRANTS (WITH [^\n]*? )?AS (.*)",
        "replace_view",
    ),
)


def as_shown(rule: str) -> str:
    return "WITH " + re.sub(r"^TAG (.*)", r"TAG (\1)", rule)


def shown_name(name: str) -> str:
    return name if re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) else exp.to_identifier(name, quoted=True).sql()


class DefinitionStatements:
    """The part of a session that answers SCRIPTED."""

    def set_column_rule(self, relation: str, column: str, rule: str) -> None:
        self.known_table(relation).column_rules[exact_name(column)] = as_shown(rule)

    def set_tag(self, relation: str, tag: str) -> None:
        self.known_table(relation).clauses.append(as_shown(tag))

    def set_secure(self, relation: str) -> None:
        self.known_table(relation).is_secure = True

    def replace_view(
        self, secure: str | None, relation: str, columns: str | None, clauses: str | None, query: str
    ) -> None:
        self.statement(f"CREATE OR REPLACE VIEW {relation} COPY GRANTS AS {query}")
        view = self.known_table(relation)
        view.is_secure, view.clauses = bool(secure), [clauses.strip()] if clauses else []
        view.column_rules = {
            exact_name(name): rule for name, rule in re.findall(rf"({NAME}) (WITH [^,]*)", columns or "")
        }
        if policy := re.search(r"ROW ACCESS POLICY \w+ ON \((\w+)\)", clauses or ""):
            view.policy_column = policy[1]

    def get_ddl(self, kind: str, literal: str):
        name = literal.replace("''", "'").replace("\\\\", "\\")
        if kind == "TABLE":
            self.known_table(name)
            keys = [self.key_of(exp.to_table(name, dialect="snowflake"))]
        else:
            keys = [key for key in list(self.warehouse.tables) if key[:2] == self.place_key(kind, name)]
        stored = self.duck.execute(
            "SELECT table_name, column_name, concat_ws(' ', if(is_nullable, NULL, 'NOT NULL'), 'DEFAULT ' || "
            "column_default) FROM duckdb_columns() WHERE schema_name = ?",
            [keys[0][1] if keys else ""],
        ).fetchall()
        rules = {(table, column): rule for table, column, rule in stored}
        tables = [(key[2], table) for key in keys if (table := self.warehouse.tables.get(key))]
        return text_result(["ddl"], [["\n".join(self.ddl_of(name, table, rules) for name, table in tables)]])

    def ddl_of(self, name: str, table, rules: dict[tuple[str, str], str]) -> str:
        items = [
            f"{shown_name(column.name)} {'' if table.is_view else self.type_name(column)} "
            f"{rules.get((name, column.name), '')} {table.column_rules.get(column.name, '')}".strip()
            for column in table.columns
        ]
        words = {"PRIMARY": "primary key", "UNIQUE": "unique"}
        items += [f"{words[key.kind]} ({', '.join(key.columns)})" for key in table.indexes if key.kind in words]
        kind = "secure view" if table.is_secure else "view" if table.is_view else "TABLE"
        clustering = f" cluster by ({table.cluster_by})" if table.cluster_by else ""
        columns = ",\n\t".join(items)
        query = f" as {table.query}" if table.is_view else ""
        clauses = " ".join(table.clauses)
        return f"create or replace {kind} {shown_name(name)}{clustering}(\n\t{columns}\n) {clauses}{query};"
