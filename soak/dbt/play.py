"""Plays a history through real dbt, in this process, and keeps what each command did."""

import copy
import json
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from unittest import mock

from dbt.cli.main import dbtRunner
from dbt.materializations.incremental.microbatch import MicrobatchBuilder

from soak.dbt.databases import Contents, Database
from soak.dbt.history import Step
from soak.dbt.project import Project

QUIET = ["--log-level", "none", "--log-level-file", "none"]
SOURCES = {"sources": [{"name": "raw", "tables": [{"name": "events", "config": {"event_time": "ts"}}]}]}


@dataclass
class Outcome:
    exit_status: int
    statuses: dict[str, str]
    reused: int
    reloaded: int
    batches: dict[str, Any]
    before: Contents
    after: Contents
    log: list[str]


class Player:
    """Each warehouse has one project folder for all histories, so that dbt parses only the models."""

    def __init__(self, folder: Path, database: Database) -> None:
        self._folder, self._database = folder, database
        self._manifests: dict[str, Any] = {}
        self.meta: dict[str, Any] = {}
        for name in ("models", "tests"):
            (folder / name).mkdir(parents=True)
        output = {**database.profile, "schema": "an"}
        files = {
            "profiles.yml": {"soak": {"target": "test", "outputs": {"test": output}}},
            "dbt_project.yml": {"name": "soak", "profile": "soak", "flags": {"send_anonymous_usage_stats": False}},
            "models/sources.yml": SOURCES,
        }
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content))

    def play(self, steps: list[Step], has_wheel: bool) -> list[Outcome]:
        if not has_wheel:
            self._manifests.clear()
        self._database.reset()
        will_retry = [step.command == ["retry"] for step in steps[1:]] + [False]
        return [
            self._run(step, has_wheel, keeps_results) for step, keeps_results in zip(steps, will_retry, strict=True)
        ]

    def _words(self) -> list[str]:
        return ["--project-dir", str(self._folder), "--profiles-dir", str(self._folder), *QUIET]

    def _manifest(self, project: Project) -> Any:
        texts = {f"{name}.sql": model.text(self.meta) for name, model in project.models.items()}
        for file in self._folder.glob("[mt]*s/*.sql"):
            file.unlink()
        for name, text in texts.items():
            (self._folder / ("tests" if name.startswith("test_") else "models") / name).write_text(text)
        key = json.dumps(texts)
        if key not in self._manifests:
            parsed = dbtRunner().invoke(["parse", "--no-write-json", *self._words()])
            if parsed.exception:
                raise parsed.exception
            self._manifests[key] = parsed.result
        manifest = copy.copy(self._manifests[key])
        manifest.nodes = copy.deepcopy(manifest.nodes)  # A command changes them.
        return manifest

    def _run(self, step: Step, has_wheel: bool, keeps_results: bool) -> Outcome:
        for statement in step.before:
            self._database.attempt(statement)
        before, manifest = self._database.contents(), self._manifest(step.project)
        uses_wheel = has_wheel and not step.is_wheel_off
        words = [*step.command, *self._words(), "--write-json" if keeps_results else "--no-write-json"]
        # With more threads, dbt by itself would load DuckDB's batches in any order.
        words += ["--threads", "3" if uses_wheel else "1"]
        ceiling, log = MicrobatchBuilder.build_end_time, []

        def end_time(builder: Any) -> Any:
            return ceiling(builder) if builder.event_time_end else datetime(2024, 1, step.today + 1, tzinfo=UTC)

        def listen(event: Any) -> None:
            if event.info.level != "debug":
                log.append(event.info.msg)

        with (
            mock.patch.dict(os.environ, SLUICE_DBT="" if uses_wheel else "off"),
            mock.patch.object(MicrobatchBuilder, "build_end_time", end_time),
        ):
            ran = dbtRunner(manifest, [listen]).invoke(words)
        results = {result.node.name: result for result in getattr(ran.result, "results", [])}
        return Outcome(
            exit_status=2 if ran.exception else int(not ran.success),
            statuses={name: str(result.status).replace("reused", "success") for name, result in results.items()},
            reused=sum(result.adapter_response.get("code") == "REUSED" for result in results.values()),
            reloaded=sum(result.adapter_response.get("code") == "RELOAD" for result in results.values()),
            batches={
                name: (sorted(batches.successful), sorted(batches.failed))
                for name, result in results.items()
                if (batches := result.batch_results)
            },
            before=before,
            after=self._database.contents(),
            log=[*log, repr(ran.exception)] if ran.exception else log,
        )
