"""The data and the models that every tool is given, in SQL that DuckDB and PostgreSQL both take."""

from dataclasses import dataclass
from datetime import date, timedelta

BEGIN = date(2024, 1, 1)
SOURCE = "raw.events"
SCHEMA = "analytics"
MODEL = "m0"
TABLE = f"{SCHEMA}.{MODEL}"
COLUMN_TYPES = {"id": "bigint", "ts": "timestamp", "customer": "int", "amount": "bigint", "note": "text"}
COLUMNS = ", ".join(COLUMN_TYPES)
CHAIN_LENGTH = 10


@dataclass(frozen=True)
class Workload:
    days: int
    rows_per_day: int
    days_per_query: int = 1
    # PostgreSQL only: how long each query sleeps, as if a warehouse were working on it.
    pause_seconds: float = 0
    models: int = 1

    @property
    def end(self) -> date:
        return BEGIN + timedelta(self.days)

    @property
    def rows(self) -> int:
        return self.days * self.rows_per_day

    def windows(self) -> list[tuple[date, date]]:
        starts = [BEGIN + timedelta(day) for day in range(0, self.days, self.days_per_query)]
        return list(zip(starts, [*starts[1:], self.end], strict=True))

    def parents(self) -> dict[str, str | None]:
        """The model that each model reads. They form chains, whose first reads the source."""
        return {f"m{n}": f"m{n - 1}" if n % CHAIN_LENGTH else None for n in range(self.models)}

    def events(self, version: int) -> str:
        """The source's rows, in time order. Every row differs between versions."""
        return f"""
            SELECT n::bigint AS id,
                   timestamp '{BEGIN}' + floor(n * 86400::float8 / {self.rows_per_day}) * interval '1 second' AS ts,
                   (n % 1000)::int AS customer, (n % 9973 + {version})::bigint AS amount, 'order ' || n AS note
            FROM generate_series(0, {self.rows - 1}) AS numbers (n)"""

    def query(self, relation: str, window: str = "true") -> str:
        """The model. `window` is for the tools that do not filter a model's input themselves."""
        pause = f" and (select pg_sleep({self.pause_seconds})) is not null" if self.pause_seconds else ""
        return f"select id, ts, customer, amount * 2 as amount, note from {relation} where {window}{pause}"
