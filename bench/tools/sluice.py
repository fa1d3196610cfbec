"""Sluice, with its defaults."""

import re

from bench.harness import SLUICE, Timing, expect, run_results, timed, toml_keys
from bench.tools.tool import Tool, templated_models
from bench.workload import BEGIN, SCHEMA


class Sluice(Tool):
    name = "Sluice"

    def files(self) -> dict[str, str]:
        workload = self.workload
        keys = {"adapter": self.database.kind, **self.database.login(), "schema": SCHEMA, "retries": 0}
        connection = toml_keys(keys)
        if self.database.table_locks:
            connection += 'capabilities.delete_lock = "table"\n'
        config = f"""
            materialized='incremental', incremental_strategy='microbatch', event_time='ts', batch_size='day',
            begin='{BEGIN}', end='{workload.end}', batches_per_query={workload.days_per_query}"""
        return {
            "sluice.toml": '[project]\nname = "bench"\n'
            f'[connections.bench]\n{connection}[sources.raw.events]\nevent_time = "ts"\n',
            **templated_models(workload, config),
        }

    def command(self, *words: str) -> Timing:
        return timed([SLUICE, *words], self.folder)

    def create(self) -> None:
        self.command("run", "--threads", "8")

    def restate(self, threads: int, *flags: str) -> Timing:
        return self.command("run", "--event-time-start", str(BEGIN), "--threads", str(threads), *flags)

    def batch_seconds(self, restatement: Timing) -> list[float]:
        batches = run_results(self.folder)["models"][0]["batches"]
        return [batch["evaluate_seconds"] + batch["wait_seconds"] + batch["publish_seconds"] for batch in batches]

    def idle(self) -> Timing:
        return self.command("run")

    def plan(self) -> Timing:
        timing = self.command("plan")
        expect(len(set(re.findall(r"\bm\d+\b", timing.output))), self.workload.models, "models in Sluice's plan")
        return timing
