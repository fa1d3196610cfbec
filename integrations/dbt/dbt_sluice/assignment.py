"""Decides whether Sluice can promise dbt's rows for a model, and describes the model to it."""

from __future__ import annotations

import re
from datetime import datetime, timezone
from typing import Any

from dbt_sluice.engine import Message
from dbt_sluice.microbatch import Batch, Model, Window
from dbt_sluice.project import seconds
from dbt_sluice.settings import read_settings

# dbt loads the first batch and the last by themselves, so it overlaps none of so few.
MOST_BATCHES_INLINED = 3
SESSION_STATEMENT = re.compile(
    r"\b(alter\s+session|use\s+\w+|create\s+(or\s+replace\s+)?(local\s+)?(temp|temporary|volatile))\b|(^|[;'\"}])\s*set\s",
    re.IGNORECASE,
)
WRITING_STATEMENT = re.compile(
    r"\b(insert\s+into|delete\s+from|merge\s+into|update\s+[^;]*?\sset\s|(truncate|create|drop|alter)\s|call\s+(?!statement))",
    re.IGNORECASE,
)


def checks_batches(settings: dict[str, Any]) -> bool:
    return bool(settings["test_batches"] or settings["max_shrink"] is not None)


def reads_itself(model: Model, first: Batch) -> bool:
    """Whether a batch may read what the one before it wrote: as `this`, by the table's name, or through a view."""
    if model.uses_this or model.table in first.sql:
        return True
    tables = [(model.relation.schema, model.relation.identifier)]
    if model.exists and (query := model.warehouse.views_query(model.table, *tables[0])):
        tables += model.query(query)
    return any(mentions(first.sql, schema, name) for schema, name in tables)


def mentions(sql: str, schema: str, name: str) -> bool:
    word = rf'"?{re.escape(name)}"?(?![\w$])'
    if re.search(rf'(?<![\w$]){re.escape(schema)}"?\s*\.\s*{word}', sql, re.IGNORECASE):
        return True
    is_cte = re.search(rf"(?<![\w$]){word}\s+as\s*\(", sql, re.IGNORECASE)
    return not is_cte and bool(re.search(rf"\b(from|join)\s+{word}(?!\s*\.)", sql, re.IGNORECASE))


def why_not(model: Model, settings: dict[str, Any]) -> str:
    """Empty if Sluice can load the model."""
    unusual = model.why_unusual()
    reasons = [
        (model.partial_run, f"{model.partial_run} loads only some of a batch's rows"),
        (unusual, unusual),
        (model.overriding_macro, f"the macro {model.overriding_macro} changes how it is built"),
        (model.is_retry and not model.is_incremental, "it continues a full refresh that dbt began"),
        (not model.is_table, "its table replaces a view"),
        (
            WRITING_STATEMENT.search(model.querying_code) or SESSION_STATEMENT.search(model.querying_code),
            "its Jinja may write, or set up a session, while a batch is rendered",
        ),
        (
            model.warehouse.keeps_sessions and SESSION_STATEMENT.search(model.pre_hook_code),
            "a pre-hook may set up the session of its batches",
        ),
        (
            checks_batches(settings) and model.has_pre_hook and model.warehouse.has_transactions,
            "its first batch loads together with a pre-hook, and cannot be checked before that",
        ),
    ]
    return next((reason for applies, reason in reasons if applies), "")


def window_of(pair: list[int]) -> Window:
    return datetime.fromtimestamp(pair[0], timezone.utc), datetime.fromtimestamp(pair[1], timezone.utc)


def set_keys(settings: dict[str, Any], *keys: str) -> Message:
    """Those of the keys that are set. YAML may have made a date of one."""
    return {
        key: value if isinstance(value, dict) else str(value) for key in keys if (value := settings[key]) is not None
    }


def guards(settings: dict[str, Any]) -> Message:
    """The keys that keep old rows, which dbt by itself would replace."""
    return set_keys(settings, "max_shrink", "frozen_before", "undo_for")


def tracked_parents(model: Model) -> list[Message]:
    ancestors = [(node, read_settings(settings), is_parent) for node, settings, is_parent in model.ancestors()]
    parents = [
        {**node, "event_time_format": settings["event_time_format"], "settings": keys}
        for node, settings, is_parent in ancestors
        if is_parent and (keys := set_keys(settings, "changes", "changes_since"))
    ]
    further = next((node["name"] for node, settings, _ in ancestors if settings["changes"]), "")
    if further and not parents:
        model.say(f"changes in {further} are not looked for; set meta.sluice.changes on the model's direct parent")
    return parents


def describe(model: Model, settings: dict[str, Any], is_dependent: bool) -> Message:
    """`is_dependent` says that a batch may read the ones before it."""
    nodes = model.lineage()
    nodes[-1]["event_time_format"] = settings["event_time_format"]
    readers = model.readers(nodes[-1]["name"])
    tracked = tracked_parents(model)
    # `changes` is there to have old batches loaded, so it opts in too.
    fills_gaps = (model.own_settings or {}).get("fill_gaps", bool(tracked))
    needs_stages = fills_gaps or tracked or guards(settings) or checks_batches(settings)
    is_routine = model.is_incremental and len(model.windows) <= MOST_BATCHES_INLINED
    has_hook = model.has_pre_hook or model.has_post_hook
    return {
        "nodes": nodes,
        "readers": readers,
        "tracked": tracked,
        "guards": guards(settings),
        "inlines": model.warehouse.inlines_batches and is_routine and not has_hook and not needs_stages,
        "batches": [[seconds(start), seconds(end)] for start, end in model.windows],
        "is_plain": model.is_incremental and not model.has_range and not model.is_retry,
        "fills_gaps": fills_gaps,
        "full_refresh": model.rebuilds,
        "is_serial": is_dependent or model.config("concurrent_batches") is False,
        "audits": [
            {"name": name, "parts": sql.split(model.table)}
            for name, sql in (model.batch_tests() if settings["test_batches"] else [])
        ],
    }
