"""Tells what the statements that a project's own Jinja sends may do."""

import re

COMMENT = re.compile(r"/\*.*?\*/|--[^\n]*", re.DOTALL)
READ = re.compile(r"\s*$|[\s(]*(select|with|from|values|show|desc|describe|begin|commit)\b", re.IGNORECASE)
WRITE_IN_A_QUERY = re.compile(r"\b(into|update|delete|nextval|setval|set_config)\b", re.IGNORECASE)
GRANT = re.compile(r"\s*(grant|revoke|analyze)\b", re.IGNORECASE)
# dbt itself sets a model's tag and warehouse, and puts them back.
SESSION = re.compile(r"\s*(alter\s+session\b(?!\s+(un)?set\s+query_tag\b)|use\s+(?!warehouse\b))", re.IGNORECASE)


def split(sql: str) -> list[str]:
    """It also cuts at a semicolon in a string, which can only make a statement look less harmless."""
    return COMMENT.sub(" ", sql).split(";")


def is_read(statement: str) -> bool:
    return bool(READ.match(statement)) and not WRITE_IN_A_QUERY.search(statement)


def only_reads(sql: str) -> bool:
    return all(map(is_read, split(sql)))


def only_grants(sql: str) -> bool:
    return all(is_read(each) or GRANT.match(each) for each in split(sql))


def changes_session(sql: str) -> bool:
    return any(map(SESSION.match, split(sql)))
