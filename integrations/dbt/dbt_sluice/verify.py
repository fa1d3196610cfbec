"""`sluice verify` in a dbt project: is each incremental model what a full refresh would make it?"""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime, timezone
from typing import Any

from dbt_common.exceptions import DbtRuntimeError

from dbt_sluice import statements
from dbt_sluice.drift import Drift, Findings, Layout
from dbt_sluice.engine import Message
from dbt_sluice.microbatch import Batch, Model
from dbt_sluice.node import Node
from dbt_sluice.project import is_microbatch

STRATEGIES = (None, "default", "append", "merge", "delete+insert", "microbatch")
NEWEST = re.compile(
    r"""\bmax\s*\(\s*(?:\w+\.)?"?(\w+)"?\s*\)(?=[^;]{0,200}?\bfrom\s*\{\{\s*this\s*\}\})""", re.IGNORECASE
)
CLOCK = re.compile(
    r"\b(current_(date|time|timestamp)|localtimestamp|(now|getdate|sysdate|random|uuid\w*|gen_random_uuid)\s*\()",
    re.IGNORECASE,
)
SORTED = re.compile(r"(\w*int|\w*integer|numeric|number|decimal|text|varchar|character( varying)?)(\([\d, ]*\))?")
WORDS = {
    "late": "late {0}: a full refresh has {1}, and the table lacks {1}",
    "deleted": "{0} deleted upstream",
    "duplicate": "duplicate {0}",
    "null_key": "{0} with a NULL key",
    "changed": "changed {0}, after an edit or a late update",
    "pending": "new {0}, which the next run loads",
    "purged": "{0} kept: the inputs no longer reach back so far",
}


def is_verified(node: Any) -> bool:
    return bool(node.resource_type == "model" and node.config.materialized == "incremental")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Verification:
    def __init__(self, model: Node, options: argparse.Namespace) -> None:
        self.model, self.options = model, options

    def run(self) -> Message:
        model = self.model
        strategy = model.config("incremental_strategy")
        reason = model.why_unusual() or ("" if strategy in STRATEGIES else f"it has the strategy {strategy}")
        if reason or not model.cached():
            return {
                "status": "skipped" if reason else "error",
                "message": reason or "it has no table; `dbt run` builds it",
            }
        try:
            with model.own_transaction():
                return self._compare_and_mend()
        except DbtRuntimeError as error:
            return {"status": "error", "message": " ".join(str(error).split())}

    def _queries(self) -> Iterator[str]:
        """A microbatch model's full refresh is one query for each batch. Those after the table's last are not due."""
        model = self.model
        if not isinstance(model, Model):
            yield str(model.node.compiled_code).rstrip().rstrip(";")
            return
        windows = sorted(model.runner.get_batches(model.node).values())
        (newest,) = model.query(f"select cast(max({model.config('event_time')}) as date) from {model.table}")[0]
        last = datetime.fromisoformat(str(newest)[:10]).replace(tzinfo=timezone.utc) if newest else None
        for window in windows:
            if last is None or window is windows[0] or (window[0].replace(tzinfo=timezone.utc) - last).days <= 1:
                batch = Batch(model, window)
                batch.render()
                yield batch.sql

    def _layout(self, given: list[str]) -> tuple[Layout, Message]:
        """Also returns the columns that only one side has."""
        model = self.model
        stored = {each.name: str(each.dtype).lower() for each in model.adapter.get_columns_in_relation(model.relation)}
        by_name = {name.lower(): quoted(name) for name in stored if name.lower() in map(str.lower, given)}
        ignored = {name.lower() for name in self.options.ignore}
        compared = {name: column for name, column in by_name.items() if name not in ignored}

        key = model.config("unique_key") or []
        key = [each.strip(' "').lower() for each in (key.split(",") if isinstance(key, str) else key)]
        newest = NEWEST.search(model.node.raw_code)
        watermarks = [newest[1]] if newest and not is_microbatch(model.node) else []
        named = [compared.get(str(each).strip('"').lower()) for each in (*watermarks, model.config("event_time"))]
        times = [
            quoted(name)
            for name, kind in stored.items()
            if name.lower() in compared and kind.startswith(("date", "timestamp"))
        ]
        layout = Layout(
            written=list(by_name.values()),
            compared=list(compared.values()),
            key=[compared[each] for each in key] if set(key) <= compared.keys() else [],
            watermark=next(filter(None, named), ""),
            times=sorted(times, key=lambda each: each not in named),
            others=[
                quoted(name) for name, kind in stored.items() if name.lower() in compared and SORTED.fullmatch(kind)
            ],
        )
        others = {
            "missing_columns": [name for name in given if name.lower() not in by_name],
            "extra_columns": [name for name in stored if name.lower() not in by_name],
        }
        return layout, {kind: names for kind, names in others.items() if names}

    def _compare_and_mend(self) -> Message:
        model, options = self.model, self.options
        queries = list(self._queries())
        given = model.adapter.execute(f"select * from (\n{queries[0]}\n) sluice_rows where false limit 0", fetch=True)[
            1
        ]
        layout, other_columns = self._layout(list(given.column_names))
        if not layout.compared:
            return {"status": "differs", **other_columns, "message": "it has no column to compare"}
        drift = Drift(model, layout, keeps_history=not options.allow_erase)
        connections = model.adapter.connections
        if options.fix and (lock := model.warehouse.lock_statement(model.table)):
            model.adapter.execute(lock, auto_begin=True)
        drift.evaluate(queries, merges=isinstance(model, Model) and model.warehouse.merges and bool(layout.key))
        found = drift.compare()
        result = {"status": "differs" if found.differs or other_columns else "same", **asdict(found), **other_columns}
        result["has_key"] = bool(layout.key)
        if options.fix and result["status"] == "differs":
            if refusal := self._why_not_mended(drift, found, bool(other_columns), queries[0]):
                result["message"] = f"nothing was mended, because {refusal}"
            else:
                self._mend(drift)
                result["status"] = "differs" if drift.compare().differs else "fixed"
        drift.drop()
        if connections.get_thread_connection().transaction_open:
            connections.commit()
        return result

    def _mend(self, drift: Drift) -> None:
        model = self.model
        connections = model.adapter.connections
        if model.warehouse.has_transactions:
            if not connections.get_thread_connection().transaction_open:
                connections.begin()
            drift.mend()
            connections.commit()
            return
        model.adapter.execute("begin")
        try:
            drift.mend()
        except BaseException:
            model.adapter.execute("rollback")
            raise
        model.adapter.execute("commit")

    def _why_not_mended(self, drift: Drift, found: Findings, has_other_columns: bool, query: str) -> str:
        model, options = self.model, self.options
        hooks = [hook.sql for kind in ("pre_hook", "post_hook") for hook in getattr(model.node.config, kind)]
        if has_other_columns:
            return f"its columns have changed; `dbt run --full-refresh --select {model.node.name}` builds it anew"
        if not all(map(statements.only_grants, hooks)):
            return "a hook of its may have changed rows on purpose"
        has_others = found.extra or "purged" in found.keys
        if (clock := CLOCK.search(query)) and found.missing and has_others and not options.ignore:
            return f"its SQL has {clock[0].rstrip('( ')}, so some columns differ in every run; name them with --ignore"
        lost = found.extra - found.missing
        if not options.allow_erase and found.keys.get("deleted") and lost > 1 and 4 * lost > found.rows:
            return f"it would lose {lost:,} of its {found.rows:,} rows, as after a purge; --allow-erase allows that"
        if not options.allow_erase and found.extra and (column := drift.purged_along()):
            return f"it would replace the first rows by {column}, as after a purge; --allow-erase allows that"
        return ""


def result_text(result: Message) -> str:
    headline = {"same": "as a full refresh would make it", "fixed": "mended"}.get(result["status"], result["status"])
    lines = []
    for kind, words in WORDS.items():
        if count := result.get("keys", {}).get(kind):
            unit = "key" if result["has_key"] and kind != "null_key" else "row"
            lines.append(f"{count:,} " + words.format(unit + "s" * (count != 1), "it" if count == 1 else "them"))
    if columns := result.get("changed_by_column"):
        lines.append("changes in " + ", ".join(f"{name} ({count:,})" for name, count in columns.items()))
    if result.get("days"):
        lines.append("first on " + ", ".join(result["days"]))
    for kind, side in (("missing_columns", "model"), ("extra_columns", "table")):
        if kind in result:
            lines.append(f"only the {side} has {', '.join(result[kind])}")
    lines += [result["message"]] if "message" in result else []
    return f"{result['name']}: {headline}\n" + "".join(f"  {line}\n" for line in lines)
