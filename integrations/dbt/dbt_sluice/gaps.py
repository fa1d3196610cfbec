"""The old batches that dbt does not go back to: which of them Sluice may add, and how it reports the rest."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dbt_sluice.microbatch import Model, Window

WINDOWS_PER_QUERY = 200
MOST_COMMANDS = 4
CHANGES_ROWS = re.compile(r"\b(delete|update|merge|truncate|call(?!\s+statement))\b", re.IGNORECASE)
# The engine's reasons, in a dbt user's words.
STATES = {"missing": "missing", "open": "incomplete", "stale": "stale", "changed": "changed", "owed": "unconfirmed"}
MAY_UNDO_DELETION = "it could bring back rows that were deleted"
MAY_BE_PURGED = "an input may no longer have all of its rows"


class Refused(Exception):
    """An added batch is not published. The message says why."""


@dataclass
class Gap:
    window: Window
    why: str
    was_loaded: bool
    is_untouched: bool
    is_outdated: bool
    refusal: str = ""
    is_filled: bool = False


def between(column: str, start: datetime, end: datetime) -> str:
    """As dbt filters a batch."""
    return f"{column} >= '{start}' and {column} < '{end}'"


def counted(count: int) -> str:
    return f"{count} {'batch' if count == 1 else 'batches'}"


def by_state(gaps: list[Gap]) -> str:
    return ", ".join(f"{count} {STATES[why]}" for why, count in Counter(gap.why for gap in gaps).items())


class Gaps:
    def __init__(self, model: Model, gaps: list[Gap]) -> None:
        self._model = model
        self._gaps = {gap.window: gap for gap in gaps}
        self._time: str = model.config("event_time")
        key = model.config("unique_key") if model.warehouse.merges else []
        self._key: list[str] = [key] if isinstance(key, str) else key or []

    def choose(self, is_dependent: bool) -> list[int]:
        """The positions of the gaps that are worth evaluating. `check` has the last word on each."""
        gaps = list(self._gaps.values())
        refusal = self._why_none(is_dependent)
        for gap in gaps:
            gap.refusal = refusal or self._why_not(gap)
        self._keep_history()
        return [position for position, gap in enumerate(gaps) if not gap.refusal]

    def _why_none(self, is_dependent: bool) -> str:
        model = self._model
        reasons = [
            (model.config("full_refresh") is False, "the model has `full_refresh: false`"),
            (is_dependent, "later batches may have read its rows"),
            (CHANGES_ROWS.search(model.post_hook_code), "its rows would miss a post-hook that changes rows"),
            (model.config("predicates") or model.config("incremental_predicates"), "the model has predicates"),
        ]
        return next((reason for applies, reason in reasons if applies), "")

    def _may_have_lost_rows(self, gap: Gap) -> bool:
        # What a hook deletes is no outside write to the engine, which looks at the table only between runs.
        return gap.was_loaded and (not gap.is_untouched or self._model.has_pre_hook or self._model.has_post_hook)

    def _why_not(self, gap: Gap) -> str:
        if gap.is_outdated:
            return "an earlier version of the model loaded it"
        # With a key, `check` can tell that a batch only updates rows that are there.
        return MAY_UNDO_DELETION if self._may_have_lost_rows(gap) and not self._key else ""

    def _keep_history(self) -> None:
        """Each input must have rows in a window, and just before it, since a purge may have ended inside it."""
        self._require(self._model.table, self._time, MAY_UNDO_DELETION, before=False)
        for each in self._model.inputs():
            if each.event_time:
                self._require(each.table, each.event_time, MAY_BE_PURGED, before=True)

    def _require(self, table: str, column: str, refusal: str, before: bool) -> None:
        gaps = [gap for gap in self._gaps.values() if gap.was_loaded and not gap.refusal]
        gaps = gaps if before else [gap for gap in gaps if self._may_have_lost_rows(gap)]
        for first in range(0, len(gaps), WINDOWS_PER_QUERY):
            some = gaps[first : first + WINDOWS_PER_QUERY]
            tests = []
            for start, end in (gap.window for gap in some):
                conditions = [between(column, start, end)]
                conditions += [f"{column} >= '{start - (end - start)}' and {column} <= '{start}'"] if before else []
                tests.append(" * ".join(f"max(case when {each} then 1 else 0 end)" for each in conditions))
            earliest = min(start - (end - start) for start, end in (gap.window for gap in some))
            columns = ", ".join(f"{test} as found_{number}" for number, test in enumerate(tests))
            (row,) = self._model.query(
                f"select {columns} from {table} where {between(column, earliest, some[-1].window[1])}"
            )
            for gap, is_found in zip(some, row):
                gap.refusal = "" if is_found else refusal

    def check(self, window: Window, stage: Any) -> None:
        """Raises Refused if publishing the staged rows could harm the table."""
        gap, table, inside = self._gaps[window], self._model.table, between(self._time, *window)
        tests = [(f"select 1 from {stage} where not coalesce({inside}, false)", "it has rows outside its window")]
        if self._key:
            lacks_key = " or ".join(f"{name} is null" for name in self._key)
            tests.append((f"select 1 from {stage} where {lacks_key}", "it has rows without a key"))
        if self._key and self._may_have_lost_rows(gap):
            match = self._same_key("staged", f"(select * from {table} where {self._time} >= '{window[0]}')")
            tests.append((f"select 1 from {stage} as staged where not exists ({match})", MAY_UNDO_DELETION))
        if gap.was_loaded and any(each.is_source and not each.event_time for each in self._model.inputs()):
            shrinks = f"(select count(*) from {stage}) < (select count(*) from {table} where {inside})"
            tests.append((f"select 1 where {shrinks}", MAY_BE_PURGED))
        for sql, refusal in tests:
            if self._model.query(f"{sql} limit 1"):
                raise Refused(refusal)

    def sparing_newer_rows(self, window: Window, stage: Any) -> str:
        """A statement that takes out of the stage each row whose key has a row in a later window."""
        if not self._key:
            return ""
        later = f"(select * from {self._model.table} where {self._time} >= '{window[1]}')"
        return f"delete from {stage} as staged where exists ({self._same_key('staged', later)});\n"

    def _same_key(self, alias: str, rows: str) -> str:
        match = " and ".join(f"stored.{name} = {alias}.{name}" for name in self._key)
        return f"select 1 from {rows} as stored where {match}"

    def settle(self, window: Window, error: str) -> None:
        gap = self._gaps[window]
        gap.is_filled, gap.refusal = not error, " ".join(error.split())

    def filled(self) -> list[Window]:
        return [window for window, gap in self._gaps.items() if gap.is_filled]

    def report(self) -> None:
        if filled := [gap for gap in self._gaps.values() if gap.is_filled]:
            self._model.say(f"added {counted(len(filled))} to dbt's ({by_state(filled)})")
        left = [gap for gap in self._gaps.values() if not gap.is_filled]
        if not left:
            return
        refusal = next((f" Sluice left one out because {gap.refusal}." for gap in left if gap.refusal), "")
        self._model.say(
            f"{counted(len(left))} before this run's {'is' if len(left) == 1 else 'are'} not up to date "
            f"({by_state(left)}).{refusal} To have dbt load {'it' if len(left) == 1 else 'them'} from today's inputs: "
            + " && ".join(self._command(window) for window in self._ranges([gap.window for gap in left]))
        )

    def _ranges(self, windows: list[Window]) -> list[Window]:
        # A merge would put old rows over newer ones, and a pre-hook may clear the table from its batch on.
        if self._key or self._model.has_pre_hook or self._model.uses_this:
            return [(windows[0][0], self._model.windows[-1][1])]
        ranges = windows[:1]
        for start, end in windows[1:]:
            ranges[-1:] = [(ranges[-1][0], end)] if ranges[-1][1] == start else [ranges[-1], (start, end)]
        return ranges if len(ranges) <= MOST_COMMANDS else [(windows[0][0], windows[-1][1])]

    def _command(self, window: Window) -> str:
        start, end = (f"{time:%Y-%m-%dT%H:%M:%S}".removesuffix("T00:00:00") for time in window)
        return shlex.join(["dbt", "run", *self._model.flags(), "--event-time-start", start, "--event-time-end", end])
