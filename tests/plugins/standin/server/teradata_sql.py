"""Checks Teradata SQL with sqlglot's parser and a few rules of its own, and translates it for DuckDB."""

import re

import sqlglot
from columns import T
from sqlglot import exp
from sqlglot.dialects.teradata import Teradata
from sqlglot.tokens import TokenType
from warehouse import NativeError

# Syntax that sqlglot does not parse, and that is respelled before it sees the statement.
RESPELLED = ("'...'XB", "(CASESPECIFIC)", "(NOT CASESPECIFIC)", "CAST(... CHARACTER SET UNICODE)")
LEXEMES = re.compile(
    r"""(?P<text>'[^']*(?:''[^']*)*')(?P<suffix>XB|\ \((?:NOT\ )?CASESPECIFIC\))?
      | (?P<charset>\ CHARACTER\ SET\ \w+)(?=\)) | "[^"]*" | --[^\n]* | /\*.*?\*/""",
    re.VERBOSE | re.DOTALL,
)
# Some of the reserved words that other warehouses allow as names.
RESERVED = re.compile(
    r"ACCOUNT|AT|BYTES?|COUNT|CS|CT|CV|DATE|DAY|DUAL|ERROR|FORMAT|HASH|HOUR|INDEX|KEY|LOCK|LOG|MINUTE|MODE|MONTH|NEW"
    r"|NUMBER|OBJECTS?|OLD|PERCENT|POSITION|RANK|REQUEST|RESULT|ROLE|ROWS?|SAMPLE|SECOND|SESSION|SUMMARY|TIME"
    r"|TIMESTAMP|TITLE|TYPE|VALUES?|WORK|YEAR|ZONE",
    re.IGNORECASE,
)
FOREIGN_TOKENS = {TokenType.LIMIT, TokenType.DCOLON, TokenType.TRUE, TokenType.FALSE, TokenType.BOOLEAN}
MACROS = """
    CREATE MACRO hashamp() AS 3;
    CREATE MACRO hashrow(v) AS CASE WHEN v IS NULL OR rtrim(v::VARCHAR) IN ('', '0') THEN 0
        ELSE hash(upper(rtrim(v::VARCHAR))) >> 32 END;
    CREATE MACRO from_bytes(h, base) AS h::VARCHAR;
    CREATE MACRO char2hexint(v) AS hex(v);
    CREATE MACRO hashbucket(h) AS (h % 1048576)::INTEGER;
    CREATE MACRO not_casespecific(v) AS v;
    CREATE MACRO uncut(v, n) AS CASE WHEN length(rtrim(v::VARCHAR)) > n
        THEN error('Right truncation of string data') ELSE v::VARCHAR END;
"""


class Dialect(Teradata):
    """Tells apart the types that sqlglot merges or lacks."""

    class Tokenizer(Teradata.Tokenizer):
        NESTED_COMMENTS = False
        KEYWORDS = Teradata.Tokenizer.KEYWORDS | {
            "BYTEINT": TokenType.TINYINT,
            "VARBYTE": TokenType.VARBINARY,
            "BLOB": TokenType.BLOB,
            "FLOAT": TokenType.DOUBLE,
            "REAL": TokenType.DOUBLE,
        }


def respell(match):
    if match["charset"]:
        return ""
    if not match["suffix"]:
        return match[0]
    function = {"XB": "from_hex", " (NOT CASESPECIFIC)": "not_casespecific"}.get(match["suffix"], "")
    return f"{function}({match['text']})" if function else match["text"]


def parse(sql):
    """The statements of a request."""
    sql = LEXEMES.sub(respell, sql)
    try:
        tokens = Dialect().tokenize(sql)
        statements = [each for each in Dialect().parser().parse(tokens, sql) if each]
    except sqlglot.errors.SqlglotError as error:
        raise NativeError(3706, f"Syntax error: {error}") from None
    for token in tokens:
        if token.token_type in FOREIGN_TOKENS or (token.token_type == TokenType.TEXT and token.text.upper() != "CLOB"):
            raise NativeError(3706, f"Syntax error: expected something before '{token.text}'.")
    for statement in statements:
        for node in statement.walk():
            check(node)
    return statements


def check(node):
    """sqlglot accepts what any dialect has. These are the rules of Teradata's that matter to the adapter."""
    if isinstance(node, exp.Command | exp.Transaction):
        raise NativeError(3706, "Syntax error: this statement is not known.")
    if isinstance(node, exp.Create | exp.Drop) and node.args.get("exists"):
        raise NativeError(3707, "Syntax error, expected something like a name between the 'TABLE' keyword and 'IF'.")
    if isinstance(node, exp.Values) and len(node.expressions) > 1:
        raise NativeError(3706, "Syntax error: expected something between ')' and ','.")
    if isinstance(node, exp.Identifier) and not node.quoted and RESERVED.fullmatch(node.name):
        raise NativeError(3707, f"Syntax error, expected something like a name before the '{node.name}' keyword.")
    if isinstance(node, exp.Table) and node.catalog:
        raise NativeError(3706, "Syntax error: a table's name has two parts at most.")
    if isinstance(node, exp.Select) and isinstance(node.parent, exp.SetOperation) and not node.args.get("from_"):
        raise NativeError(3888, "A SELECT for a UNION, INTERSECT or MINUS must reference a table.")
    if isinstance(node, exp.With) and node.find_ancestor(exp.With):
        raise NativeError(6926, "WITH [RECURSIVE] clause is not supported within WITH [RECURSIVE] definitions.")
    is_derived = isinstance(node, exp.Select) and isinstance(node.parent, exp.Subquery)
    if is_derived and node.args.get("order") and not node.args.get("limit"):
        raise NativeError(3706, "Syntax error: ORDER BY is not allowed in subqueries.")


def comparable(text, ignoring_case):
    trimmed = exp.Anonymous(this="rtrim", expressions=[text.copy()])
    return exp.Upper(this=trimmed) if ignoring_case else trimmed


def apply_text_rules(statement, declared):
    """Trailing blanks never count in = and GROUP BY. Case counts unless every side is NOT CASESPECIFIC."""

    def text_column(node):
        column = declared.get(node.name.upper()) if isinstance(node, exp.Column) else None
        if column and column.declared == T.TEXT:
            raise NativeError(5690, "LOBs are not allowed to be hashed, grouped or compared.")
        return column if column and column.family == "text" else None

    for test in list(statement.find_all(exp.EQ)):
        if not isinstance(test.parent, exp.Update) and (column := text_column(test.this)):
            blind = column.ignores_case and test.expression.unnest().name == "not_casespecific"
            test.set("this", comparable(test.this, blind))
            test.set("expression", comparable(test.expression, blind))
    for group in list(statement.find_all(exp.Group)):
        for key in list(group.expressions):
            if column := text_column(key):
                for shown in list(group.parent.expressions):
                    if shown.unalias() == key:
                        shown.replace(exp.Min(this=key.copy()).as_(shown.alias_or_name, quoted=True))
                key.replace(comparable(key, column.ignores_case))


def to_duckdb(statement, declared):
    statement = statement.copy()
    apply_text_rules(statement, declared)
    if isinstance(statement, exp.Create):
        no_data = statement.find(exp.WithDataProperty)
        if no_data and no_data.args.get("no"):
            statement.set("expression", exp.select("*").from_(statement.expression).limit(0))
        statement.set("properties", None)
        statement.set("indexes", None)
    for node in list(statement.walk()):
        if isinstance(node, exp.ColumnConstraint) and not isinstance(node.kind, exp.NotNullColumnConstraint):
            node.pop()
        elif isinstance(node, exp.DataType) and node.this in (T.VARBINARY, T.BLOB, T.TEXT, T.TIMESTAMP):
            node.set("expressions", None)
        elif isinstance(node, exp.Extract) and node.name.upper() == "SECOND":
            node.replace(sqlglot.parse_one(f"(date_part('microsecond', {node.expression.sql('duckdb')}) * 0.000001)"))
        elif isinstance(node, exp.Cast) and node.to.this == T.TIMESTAMP and re.search(r"[+-]\d\d:\d\d$", node.name):
            node.set("to", exp.DataType.build("TIMESTAMPTZ"))
        elif isinstance(node, exp.Cast) and node.to.this == T.VARCHAR and isinstance(node.this, exp.Column):
            node.set("this", exp.Anonymous(this="uncut", expressions=[node.this, node.to.expressions[0].this.copy()]))
        elif isinstance(node, exp.Column) and not node.this.args.get("quoted") and node.name.upper() == "USER":
            node.replace(exp.Literal.string("ETL"))
    return statement.sql("duckdb", comments=False)
