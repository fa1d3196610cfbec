"""The guarantees, as checks on what a reader of the warehouse sees."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from soak.clients import Client, NoSuchTable, Rows
from soak.workloads import NEW_SOURCE, Row, Workload

# One statement, so that the rows and the ledger come from one snapshot.
SNAPSHOT = """
SELECT 'row', CAST(day AS VARCHAR), kind, id, version, 0, 0, 0, '' FROM analytics.m UNION ALL
SELECT entry_kind, build_name, partition_value, 0, commit_sequence, window_start, window_end, row_total, input_epochs
FROM analytics.sluice_ledger WHERE model_name = 'm'"""
OWN_TABLES = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'analytics'"
WRITES = ("done", "due", "swapped", "whole")


class Violation(Exception):
    """Sluice broke a guarantee."""


def meaning(kind: str, body: dict[str, Any]) -> str:
    """What an entry does to the rows, by docs/state.md. It is one of WRITES if it commits with some."""
    if kind == "publication":
        return {"table": "whole", "all_partitions": "read"}.get(body.get("scope", ""), "done")
    if kind == "invalidation" and "scope" not in body:
        return "due"
    return str(body.get("step", kind))


class Entry(NamedTuple):
    grant: int
    sequence: int
    start: int
    end: int
    rows: int
    kind: str
    build: str
    partition: str

    def collides_with(self, other: "Entry") -> bool:
        """Whether both commit with rows, and one run's claim must have kept the other out."""
        if self.kind not in WRITES or other.kind not in WRITES:
            return False
        if {self.kind, other.kind} & {"swapped", "whole"}:
            return True
        same_rows = (self.build, self.partition) == (other.build, other.partition)
        return same_rows and self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Snapshot:
    rows: list[Row]
    ledger: list[Entry]

    @staticmethod
    def read(client: Client) -> "Snapshot":
        """A missing table reads as an empty one."""
        try:
            return Snapshot.of(client.query(SNAPSHOT))
        except NoSuchTable:
            return Snapshot.of([])

    @staticmethod
    def of(lines: Rows) -> "Snapshot":
        """From the answer to SNAPSHOT."""
        seen = Snapshot([], [])
        for kind, first, second, *numbers, text in lines:
            if kind == "row":
                seen.rows.append(Row(numbers[0], first, second, numbers[1]))
            else:
                body = json.loads(text)
                seen.ledger.append(
                    Entry._make(
                        [body["epoch"], *map(int, numbers[1:]), meaning(kind, body.get("record", {})), first, second]
                    )
                )
        seen.ledger.sort()
        return seen

    @property
    def grant(self) -> int:
        return max((entry.grant for entry in self.ledger), default=0)


def rows_recorded(ledger: Iterable[Entry]) -> int | None:
    """The rows that these entries say they left in the table; None during a swap, when the ledger does not say."""
    tables: dict[str, dict[tuple[int, str], int]] = defaultdict(dict)
    swapping = False
    for entry in ledger:
        batches = tables[entry.build]
        if entry.kind == "done":
            batches[entry.start, entry.partition] = entry.rows
        elif entry.kind == "due":
            for start, partition in list(batches):
                if not partition and entry.start <= start < entry.end:
                    del batches[start, partition]
        elif entry.kind == "swapping":
            swapping = True
        elif entry.kind in ("swapped", "whole"):
            tables[""] = dict(batches) if entry.kind == "swapped" else {(entry.start, ""): entry.rows}
            swapping = False
    return None if swapping else sum(tables[""].values())


def spell(rows: Iterable[Row]) -> str:
    return " ".join(f"{row.id}v{row.version}" for row in rows) or "no rows"


def by_unit(rows: Iterable[Row], unit: Callable[[Row], object]) -> dict[object, list[Row]]:
    units: dict[object, list[Row]] = defaultdict(list)
    for row in sorted(rows):
        units[unit(row)].append(row)
    return units


def check_companions(client: Client, workload: Workload, succeeded: bool) -> None:
    """After a run, each batch of the project's other tables has its old rows or its new ones."""
    for companion in workload.companions:
        try:
            lines = client.query(f"SELECT id, CAST(day AS VARCHAR), kind, version FROM analytics.{companion.name}")
        except NoSuchTable:
            lines = []
        rows = sorted(map(Row._make, lines))
        if succeeded and rows != sorted(workload.after):
            raise Violation(f"wrong result: Sluice reported success with {spell(rows)} in {companion.name}")
        seen, old, new = (by_unit(each, companion.unit) for each in (rows, workload.before, workload.after))
        for unit in sorted({*seen, *old, *new}, key=str):
            if seen[unit] not in (old[unit], new[unit]):
                raise Violation(f"not atomic: {unit} of {companion.name} has {spell(seen[unit])}")


class Reader:
    """Judges one scenario's snapshots, which it must be given in the order that they were taken."""

    def __init__(self, workload: Workload, start: Snapshot, overwrites: bool) -> None:
        self.workload = workload
        # A plain table that one statement replaces is recorded afterwards.
        self.ledger_may_lag = overwrites and workload.name == "table"
        self.first_grant = start.grant
        self.latest = start
        self.old, self.new = by_unit(workload.before, workload.unit), by_unit(workload.after, workload.unit)
        self.seen_new: set[object] = set()
        self.compacted = False
        self.reads = 0

    def check(self, seen: Snapshot) -> None:
        self.reads += 1
        if seen == self.latest:
            return
        self.check_atomic(seen)
        # Several runs' hourly batches can lead to a checkpoint, which forgets the counts.
        self.compacted |= any(entry.kind == "checkpoint" and entry.grant > self.first_grant for entry in seen.ledger)
        if not self.compacted:
            self.check_ledger(seen)
        self.latest = seen

    def check_atomic(self, seen: Snapshot) -> None:
        units = by_unit(seen.rows, self.workload.unit)
        for unit in sorted({*units, *self.old, *self.new}, key=str):
            rows, old, new = units[unit], self.old[unit], self.new[unit]
            if rows == new:
                self.seen_new.add(unit)
            elif not rows and self.workload.shows_gaps:
                continue
            elif rows != old:
                raise Violation(f"not atomic: {unit} has {spell(rows)}, neither {spell(old)} nor {spell(new)}")
            elif unit in self.seen_new:
                raise Violation(f"lost commit: {unit} went back to its old rows")

    def check_ledger(self, seen: Snapshot) -> None:
        recorded = rows_recorded(entry for entry in seen.ledger if entry.grant > self.first_grant)
        present = sum(row in NEW_SOURCE for row in seen.rows)
        if recorded not in (None, present) and not (self.ledger_may_lag and recorded == 0):
            raise Violation(f"ledger disagrees: it records {recorded} new rows, and the table has {present}")
        added = set(seen.ledger) - set(self.latest.ledger)
        if any(new.grant < old.grant and new.collides_with(old) for new in added for old in self.latest.ledger):
            raise Violation("not fenced: a run committed after its successor had")
        writes = [entry for entry in seen.ledger if entry.kind in WRITES]
        if len(set(writes)) != len(writes):
            raise Violation("not exactly once: the ledger has one commit twice")

    def check_complete(self) -> None:
        if sorted(self.latest.rows) != sorted(self.workload.after):
            raise Violation(f"wrong result: Sluice reported success with {spell(sorted(self.latest.rows))}")
        if rows_recorded(self.latest.ledger) is None:
            raise Violation("ledger disagrees: Sluice reported success in the middle of a swap")


def leftovers(client: Client, workload: Workload) -> list[str]:
    """Scratch tables, and fences whose lease is held."""
    found = []
    for (table,) in client.query(OWN_TABLES):
        if table.startswith(("sluice_lease_", "sluice_gate")):
            if client.query(f"SELECT 1 FROM analytics.{table} WHERE lease_owner <> '-' LIMIT 1"):
                found.append(f"the lease in {table}")
        elif table not in (*workload.tables, "sluice_ledger"):
            found.append(table)
    return found
