"""Compares an incremental model's table with the rows that a full refresh would give, and mends those that differ."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from dbt_sluice.node import Node

# What can be wrong with the rows of a key. Where there is no key, each row is its own.
FAULTS = ("late", "deleted", "duplicate", "null_key", "changed")
MOST_DAYS_SHOWN = 10
MOST_COLUMNS_TRIED = 20


@dataclass
class Findings:
    rows: int = 0
    keys: dict[str, int] = field(default_factory=dict)  # By kind: one of FAULTS, `pending` or `purged`.
    missing: int = 0
    extra: int = 0
    changed_by_column: dict[str, int] = field(default_factory=dict)
    days: list[str] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        return any(kind in self.keys for kind in FAULTS)


@dataclass
class Layout:
    """The names of the table's columns, as SQL."""

    written: list[str]
    compared: list[str]
    key: list[str]
    watermark: str  # By which the model picks its new rows. It may be empty.
    times: list[str]  # The first is the one by which days are named.
    others: list[str]  # Numbers and text, by which rows may also be in order of age.


class Drift:
    """Works in temporary tables of the model's own session."""

    def __init__(self, model: Node, layout: Layout, keeps_history: bool) -> None:
        self.model, self.layout, self.keeps_history = model, layout, keeps_history
        self.expected, self.differences = (
            model.warehouse.temporary(model.relation, f"sluice_{name}") for name in ("expected", "differences")
        )

    def _send(self, sql: str) -> None:
        self.model.adapter.execute(sql)

    def _hash(self, columns: list[str], alias: str = "") -> str:
        return self.model.warehouse.hash_of([alias + each for each in columns])

    def evaluate(self, queries: Iterable[str], merges: bool) -> None:
        """The rows get the table's types, as they would in a load. With `merges`, each query replaces earlier keys."""
        columns = ", ".join(self.layout.written)
        self.drop()
        self._send(f"create temporary table {self.expected} as select {columns} from {self.model.table} where false")
        for query in queries:
            rows = f"(\n{query}\n) sluice_rows"
            if merges:
                key = ", ".join(self.layout.key)
                self._send(f"delete from {self.expected} where ({key}) in (select {key} from {rows})")
            self._send(f"insert into {self.expected} ({columns}) select {columns} from {rows}")

    def drop(self) -> None:
        for table in (self.expected, self.differences):
            self._send(f"drop table if exists {table}")

    def _signs_of_a_purge(self) -> dict[str, str]:
        """That a row is older than all that the inputs still give, and that it sums up a day which a purge has cut."""
        layout, table = self.layout, self.model.table
        older, cut = [], []
        for column in dict.fromkeys([*layout.times, *filter(None, [layout.watermark])]) if self.keeps_history else []:
            oldest = f"(select min({column}) from {self.expected})"
            older.append(f"{column} < {oldest}")
            if column in layout.times:
                cut.append(f"{column} = {oldest} and (select min({column}) from {table}) < {oldest}")
        return {"older": " or ".join(older) or "false", "cut": " or ".join(cut) or "false"}

    def compare(self) -> Findings:
        layout, table = self.layout, self.model.table
        is_new = f"{layout.watermark} > (select max({layout.watermark}) from {table})" if layout.watermark else "false"
        has_null = " or ".join(f"{each} is null" for each in layout.key) or "false"
        day = f"cast({layout.times[0]} as date)" if layout.times else "cast(null as date)"

        def side(source: str, wanted: int, signs: dict[str, str]) -> str:
            flags = {"pending": "false", "older": "false", "cut": "false", "null_key": has_null, **signs}
            return (
                f"select {self._hash(layout.key or layout.compared)} as k, {self._hash(layout.compared)} as h, "
                f"{wanted} as wanted, {1 - wanted} as held, {day} as on_day, "
                + ", ".join(f"case when {test} then 1 else 0 end as {name}" for name, test in flags.items())
                + f" from {source}"
            )

        self._send(f"drop table if exists {self.differences}")
        self._send(f"""create temporary table {self.differences} as
            with each_row as (
              select k, h, sum(wanted) as wanted, sum(held) as held, min(on_day) as on_day, max(pending) as pending,
                max(older) as older, max(cut) as cut, max(null_key) as null_key
              from ({side(self.expected, 1, {"pending": is_new})}
                    union all {side(table, 0, self._signs_of_a_purge())}) both_sides
              group by k, h),
            each_key as (
              select k, case
                when max(pending) = 1 and max(null_key) = 0 then 'pending'
                when max(case when held > wanted then cut else 0 end) = 1 or max(older) = 1 and sum(held) > sum(wanted)
                  then 'purged'
                when max(null_key) = 1 then 'null_key'
                when sum(wanted) = 0 then 'deleted'
                when max(held - wanted) <= 0 then 'late'
                when sum(held) > sum(wanted) and (sum(wanted) = 1 or min(wanted) > 0) then 'duplicate'
                else 'changed' end as kind
              from each_row group by k having max(abs(wanted - held)) > 0)
            select each_row.k, h, wanted, held, on_day,
              case when kind = 'null_key' and pending = 1 then 'pending' else kind end as kind
            from each_row join each_key on each_key.k = each_row.k where wanted <> held""")
        return self._findings()

    def _findings(self) -> Findings:
        query = self.model.query
        found = Findings(rows=int(query(f"select count(*) from {self.model.table}")[0][0]))
        by_kind = query(f"""
            select kind, count(distinct k), sum(greatest(wanted - held, 0)), sum(greatest(held - wanted, 0))
            from {self.differences} group by kind""")
        for kind, keys, missing, extra in by_kind:
            is_by_key = self.layout.key and kind != "null_key"
            found.keys[kind] = int(keys if is_by_key else max(missing, extra))
            if kind in FAULTS:
                found.missing += int(missing)
                found.extra += int(extra)
        if found.differs:
            dated = f"{self._faults()} and on_day is not null"
            days = query(f"select distinct on_day from {dated} order by 1 limit {MOST_DAYS_SHOWN}")
            found.days = [str(day)[:10] for (day,) in days]
        if "changed" in found.keys:
            found.changed_by_column = self._changed_columns()
        return found

    def _faults(self) -> str:
        return f"{self.differences} where kind not in ('pending', 'purged')"

    def _changed_columns(self) -> dict[str, int]:
        """Of the keys that have one row on each side."""
        layout = self.layout
        counts = ", ".join(
            f"sum(case when {self._hash([each], 'e.')} <> {self._hash([each], 't.')} then 1 else 0 end) as c{number}"
            for number, each in enumerate(layout.compared)
        )
        changed = f"from {self.differences} where kind = 'changed'"
        (row,) = self.model.query(f"""
            select {counts} from {self.expected} e join {self.model.table} t
              on {self._hash(layout.key, "e.")} = {self._hash(layout.key, "t.")}
            where {self._hash(layout.key, "e.")} in (select k {changed} group by k having count(*) = 2)
              and {self._hash(layout.compared, "e.")} in (select h {changed})
              and {self._hash(layout.compared, "t.")} in (select h {changed})""")
        return {plain(name): int(count) for name, count in zip(layout.compared, row) if count}

    def purged_along(self) -> str:
        """A column in whose first values the rows that a fix would take away are crowded, as they are after a purge."""
        layout = self.layout
        row = self._hash(layout.compared)
        is_lost = (
            f"case when {row} in (select h from {self._faults()} and kind in ('deleted', 'changed')) then 1 else 0 end"
        )
        is_kept = f"{row} in (select h from {self.differences} where kind = 'purged')"
        for column in [*layout.times, *layout.others[:MOST_COLUMNS_TRIED]]:
            # One row may sum up a whole month.
            least = 1 if column in layout.times else 2
            if self.model.query(f"""
                select 1 from (
                  select sum(lost) over (order by v) as lost_so_far, sum(n) over (order by v) as rows_so_far,
                    sum(lost) over () as all_lost, sum(n) over () as all_rows
                  from (select v, sum(lost) as lost, count(*) as n from (
                    select {column} as v, {is_lost} as lost from {self.model.table}
                    where {column} is not null and not {is_kept}) each_row group by v) each_value) running
                where lost_so_far >= {least} and 4 * lost_so_far >= rows_so_far and rows_so_far < all_rows
                  and 4.0 * (all_lost - lost_so_far) * rows_so_far <= 1.0 * lost_so_far * (all_rows - rows_so_far)
                limit 1"""):
                return plain(column)
        return ""

    def mend(self) -> None:
        """In the open transaction. Each row that is there too often or too seldom is written anew."""
        columns = ", ".join(self.layout.written)
        is_faulty = f"{self._hash(self.layout.compared)} in (select h from {self._faults()})"
        self._send(f"delete from {self.model.table} where {is_faulty}")
        self._send(
            f"insert into {self.model.table} ({columns}) select {columns} from {self.expected} where {is_faulty}"
        )


def plain(quoted: str) -> str:
    return quoted[1:-1].replace('""', '"')
