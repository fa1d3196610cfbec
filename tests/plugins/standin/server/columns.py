"""Column types. DuckDB forgets lengths, digits of seconds and case rules, so the stand-ins remember those."""

from dataclasses import dataclass, field, replace

import pyarrow as pa
from sqlglot import exp

T = exp.DataType.Type
DECLARED_FAMILIES = {
    **dict.fromkeys([T.VARCHAR, T.CHAR, T.TEXT], "text"),
    **dict.fromkeys([T.BINARY, T.VARBINARY, T.BLOB], "binary"),
    **dict.fromkeys([T.TIMESTAMP, T.TIMESTAMPNTZ], "timestamp"),
    **dict.fromkeys([T.TIMESTAMPTZ, T.TIMESTAMPLTZ], "zoned"),
    T.TIME: "time",
}


@dataclass(frozen=True)
class Column:
    name: str
    family: str
    size: int | None = None  # Bits of an integer, digits of a decimal, or the declared length.
    scale: int = 0
    declared: exp.DataType.Type | None = None
    ignores_case: bool = False


@dataclass
class Index:
    name: str | None
    columns: list[str]
    kind: str  # In the warehouse's own terms.
    unique: bool = False
    engine_name: str = ""  # Of the DuckDB index that enforces it.


@dataclass
class Table:
    columns: list[Column] = field(default_factory=list)
    hybrid: bool = False
    primary_index: list[str] = field(default_factory=list)
    indexes: list[Index] = field(default_factory=list)
    grants: set[tuple[str, str]] = field(default_factory=set)  # Each is a privilege and its holder.
    policy_column: str | None = None
    is_view: bool = False
    query: str = ""  # Of a view, as it was written.
    is_secure: bool = False
    column_rules: dict[str, str] = field(default_factory=dict)  # The SQL of each column's policy or tag.
    clauses: list[str] = field(default_factory=list)  # The same for the whole table.
    cluster_by: str = ""
    reclusters: bool = True

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name.upper() == name.upper()), None)


def from_arrow(name, kind, second_digits):
    if pa.types.is_integer(kind):
        return Column(name, "integer", kind.bit_width)
    if pa.types.is_decimal(kind):
        return Column(name, "decimal", kind.precision, kind.scale)
    if pa.types.is_timestamp(kind):
        return Column(name, "zoned" if kind.tz else "timestamp", scale=second_digits)
    if pa.types.is_time(kind):
        return Column(name, "time", scale=second_digits)
    for family in ("floating", "boolean", "date", "binary"):
        if getattr(pa.types, "is_" + family)(kind):
            return Column(name, family)
    return Column(name, "text")


def from_declaration(name, data_type, second_digits, ignores_case=False):
    family = DECLARED_FAMILIES.get(data_type.this, "")
    size = int(data_type.expressions[0].name) if family and data_type.expressions else None
    scale = 0 if family in ("text", "binary") else second_digits if size is None else size
    return Column(name, family, size, scale, data_type.this, ignores_case)


def declarations(statement, tables, second_digits):
    """What the statement's casts and column definitions, then its tables, declare for each column name."""
    found = []
    for node in statement.find_all(exp.Alias, exp.ColumnDef, exp.AlterColumn):
        if isinstance(node, exp.ColumnDef) and node.kind:
            rule = node.find(exp.CaseSpecificColumnConstraint)
            found.append(from_declaration(node.name, node.kind, second_digits, bool(rule and rule.args.get("not_"))))
        elif isinstance(node, exp.AlterColumn):
            found.append(from_declaration(node.name, node.args["dtype"], second_digits))
        elif isinstance(node.this, exp.Cast):
            found.append(from_declaration(node.alias, node.this.to, second_digits))
    found += [column for table in tables for column in table.columns]
    return {column.name.upper(): column for column in reversed(found)}


def describe(schema, declared, second_digits):
    """The columns of a DuckDB result, each with the detail declared for its name if that is of the same family."""
    columns = []
    for arrow_field in schema:
        column = from_arrow(arrow_field.name, arrow_field.type, second_digits)
        known = declared.get(column.name.upper())
        fits = known and known.declared and known.family == column.family
        columns.append(replace(known, name=column.name) if fits else column)
    return columns
