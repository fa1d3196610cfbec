"""A microbatch model and its batches, as dbt's classes have them."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from datetime import datetime, timezone
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from dbt.artifacts.schemas.batch_results import BatchResults
from dbt.artifacts.schemas.results import RunningStatus, RunStatus
from dbt.clients.jinja import MacroGenerator
from dbt.context.providers import generate_runtime_model_context
from dbt.events.types import GenericExceptionOnRun, NodeFinished, NodeStart
from dbt.materializations.incremental.microbatch import MicrobatchBuilder
from dbt.task.run import MicrobatchBatchRunner
from dbt_common.clients.jinja import get_environment
from dbt_common.events.functions import fire_event
from dbt_common.exceptions import DbtRuntimeError
from jinja2 import nodes as jinja

from dbt_sluice.node import BUILT, Node
from dbt_sluice.notes import START_FOLDER
from dbt_sluice.project import is_ephemeral, is_microbatch, own_settings
from dbt_sluice.sessions import Sessions

TESTS_OF_A_BATCH = ("not_null", "unique", "accepted_values")
QUERYING_NAMES = {"run_query", "statement", "add_query", "execute"}
BUILDING_MACRO = re.compile(
    r"(\w+__)?(get_incremental_microbatch_sql|(get_)?create_table_as(_sql)?|(process|check_for)_schema_changes)"
)

Window = tuple[datetime, datetime]


class Declined(Exception):
    """dbt is to run the model. The message says why, unless the user asked for that."""


@lru_cache(maxsize=4096)
def names_in(code: str) -> set[str]:
    """The variables and attributes that Jinja code uses outside config()."""

    def walk(node: Any) -> Iterator[str]:
        if isinstance(node, jinja.Call) and getattr(node.node, "name", "") == "config":
            return
        if isinstance(node, jinja.Name) and node.name == "execute":  # The flag, and not `adapter.execute`.
            return
        if isinstance(node, (jinja.Name, jinja.Getattr)):
            yield node.name if isinstance(node, jinja.Name) else node.attr
        for child in node.iter_child_nodes():
            yield from walk(child)

    return set(walk(get_environment().parse(code)))


class Input(NamedTuple):
    table: str
    event_time: str
    is_source: bool


class Model(Node):
    """A microbatch model whose turn has come."""

    def __init__(self, runner: Any, node: Any, manifest: Any, sessions: Sessions) -> None:
        super().__init__(runner, node, manifest, sessions)
        self.numbers: dict[Window, int] = {}

    def look(self) -> None:
        """Reads all that the decision needs. Raises Declined if dbt is not as expected."""
        try:
            self._look()
        except (AttributeError, TypeError) as error:
            raise Declined(f"this dbt is not as Sluice knows it: {error}") from None

    def _look(self) -> None:
        runner, node, flags = self.runner, self.node, self.runner.config.args
        self.is_stopping: Callable[[], bool] = runner.pool.is_closed
        self.windows: list[Window] = sorted(runner.get_batches(node).values())
        self.exists: bool = runner._has_relation(node)
        self.is_incremental: bool = runner._is_incremental(node)
        self.rebuilds = self.exists and not self.is_incremental
        self.is_table = not self.exists or self.cached().type == "table"
        self.is_retry = node.previous_batch_results is not None
        self.has_range = any(getattr(flags, flag, None) for flag in ("EVENT_TIME_START", "EVENT_TIME_END"))
        self.partial_run = next((f"--{flag.lower()}" for flag in ("EMPTY", "SAMPLE") if getattr(flags, flag, 0)), "")
        self.has_pre_hook = bool(node.config.pre_hook)
        self.has_post_hook = bool(node.config.post_hook)
        self.materialization = self.manifest.find_materialization_macro_by_name(
            runner.config.project_name, "incremental", self.adapter.type()
        )
        self.overriding_macro = self._overriding_macro()
        code = self._with_macros(node.raw_code)
        self.uses_this = any("this" in names_in(each) for each in code)
        self.querying_code = ";".join(code) if any(names_in(each) & QUERYING_NAMES for each in code) else ""
        self.pre_hook_code, self.post_hook_code = (
            ";".join(each for hook in hooks for each in self._with_macros(hook.sql))
            for hooks in (node.config.pre_hook, node.config.post_hook)
        )

    def _overriding_macro(self) -> str:
        if self.project.is_users(self.materialization):
            return str(self.materialization.name)
        config = self.runner.config
        packages = {config.project_name, *(config.get_macro_search_order("dbt") or [])} - {"dbt"}
        macros = self.manifest.macros.values()
        return next((m.name for m in macros if m.package_name in packages and BUILDING_MACRO.fullmatch(m.name)), "")

    def _with_macros(self, code: str) -> list[str]:
        """The code, and that of the project's and its packages' macros that it can reach."""
        macros, names = self.manifest.macros, names_in(code)
        reached = [key for key in self.node.depends_on.macros if macros[key].name in names]
        for key in reached:
            reached += [each for each in macros[key].depends_on.macros if each not in reached]
        return [code, *(macros[key].macro_sql for key in reached if self.project.is_users(macros[key]))]

    def flags(self) -> list[str]:
        """What another dbt command needs to load the model into the same table, from the same code."""
        config = self.runner.config
        words = ["--select", ".".join(self.node.fqn), "--target", config.target_name]
        for flag, folder in (("--project-dir", config.project_root), ("--profiles-dir", config.args.PROFILES_DIR)):
            if Path(folder).resolve() not in (START_FOLDER, Path.home() / ".dbt"):
                words += [flag, str(folder)]
        if profile := getattr(config.args, "PROFILE", None):
            words += ["--profile", profile]
        if getattr(config.args, "DEFER", False):
            words += ["--defer", "--state", str(config.args.DEFER_STATE or config.args.STATE)]
            words += ["--favor-state"] if config.args.FAVOR_STATE else []
        shown = {name: value for name, value in config.cli_vars.items() if not name.startswith("DBT_ENV_SECRET")}
        return [*words, "--vars", json.dumps(shown, default=str)] if shown else words

    def lineage(self) -> list[dict[str, Any]]:
        """The nearest microbatch ancestors, and what passes their rows on unstored or has just stored them anew."""
        built = {r.node.unique_id for r in self.runner.parent_task.node_results if r.status in BUILT}
        found: dict[str, dict[str, Any] | None] = {}

        def visit(node: Any) -> dict[str, Any] | None:
            if node.resource_type != "model":
                return None
            if node.unique_id not in found:
                is_current = node.config.materialized in ("view", "ephemeral") or (
                    node.config.materialized == "table" and node.unique_id in built
                )
                keys = node.depends_on.nodes if is_current or node is self.node else []
                parents = [visit(self.manifest.nodes[key]) for key in dict.fromkeys(keys) if key in self.manifest.nodes]
                names = [parent["name"] for parent in parents if parent]
                found[node.unique_id] = self.project.describe(node, names) if names or is_microbatch(node) else None
            return found[node.unique_id]

        visit(self.node)
        return [node for node in found.values() if node]

    def readers(self, name: str) -> list[dict[str, Any]]:
        """The nearest microbatch descendants, whose ledgers show which of this model's versions still matter."""
        return [
            self.project.describe(node, [name])
            for node in self.manifest.nodes.values()
            if is_microbatch(node) and self.node.unique_id in self.project.behind(node, is_microbatch)
        ]

    def ancestors(self) -> list[tuple[dict[str, Any], object, bool]]:
        """The sources and models behind the model, up to the nearest microbatch ones.

        Each comes with its meta.sluice, and with whether dbt filters it for this model's batches.
        """
        return [
            (self.project.describe(node, []), settings, key in self.node.depends_on.nodes and not is_ephemeral(node))
            for key, node in self.project.behind(self.node, is_microbatch).items()
            if not is_microbatch(node) and (settings := own_settings(node))
        ]

    def inputs(self) -> list[Input]:
        """Every source, seed and model behind the model that has a table or a view."""
        return [
            Input(str(self.project.relation_of(node)), node.config.event_time or "", node.resource_type == "source")
            for node in self.project.behind(self.node).values()
            if not is_ephemeral(node) and hasattr(node.config, "event_time")
        ]

    def batch_tests(self) -> list[tuple[str, str]]:
        """The name and query of each test that one bad row would fail."""
        return [
            (test.name, self.runner.compiler.compile_node(deepcopy(test), self.manifest, {}, write=False).compiled_code)
            for test in self.manifest.nodes.values()
            if getattr(test, "attached_node", None) == self.node.unique_id
            and test.test_metadata.name in TESTS_OF_A_BATCH
            and not test.test_metadata.namespace
            and test.config.severity.lower() == "error"
            and test.config.error_if.replace(" ", "") in ("!=0", ">0")
        ]

    def lend_thread(self, hold: Callable[[], None]) -> None:
        with suppress(ValueError):  # dbt is stopping, and has closed its pool.
            self.runner.pool.apply_async(hold)

    def has_rows(self) -> bool:
        with self.own_transaction():
            return self.exists and bool(self.query(f"select 1 from {self.table} limit 1"))

    def materialize(self, context: dict[str, Any]) -> int:
        """Runs dbt's own materialization. Returns the rows that its main statement wrote, where dbt knows."""
        before = self.adapter.pre_model_hook(context["config"])
        try:
            MacroGenerator(self.materialization, context, stack=context["context_macro_stack"])()
        finally:
            self.adapter.post_model_hook(context["config"], before)
        return max(getattr(context["load_result"]("main").response, "rows_affected", 0) or 0, 0)

    def number_batches(self, windows: list[Window]) -> None:
        self.numbers.update((window, number) for number, window in enumerate(windows))

    def relation_beside(self, plain_name: str, schema: str = "") -> Any:
        fold = self.warehouse.fold
        schema = fold(schema) if schema else self.relation.schema
        return self.relation.replace_path(schema=schema, identifier=fold(plain_name))

    def drop_if_empty(self) -> None:
        """dbt would take an empty table for a loaded one."""
        with suppress(DbtRuntimeError), self.own_transaction():  # It may not have been created.
            if not self.query(f"select 1 from {self.table} limit 1"):
                self.adapter.drop_relation(self.relation)

    def result(self, successful: Iterable[Window], failed: Iterable[Window]) -> Any:
        result = self.runner._initial_run_microbatch_model_result(self.node)
        result.batch_results = BatchResults(successful=list(successful), failed=list(failed))
        self.runner.merge_batch_results(result, [])
        return result


class Batch:
    """One window of a model, which dbt renders and reports as it does its own batches."""

    def __init__(self, model: Model, window: Window) -> None:
        self.model, self.window = model, window
        self.sql = self.error = ""
        self._started: float | None = None
        self.is_finished = False

    @cached_property
    def _node(self) -> Any:
        return deepcopy(self.model.node)

    def _runner(self) -> Any:
        model = self.model
        own = model.runner
        numbers = model.numbers if self.window in model.numbers else {self.window: 0}
        number = numbers[self.window]
        batches = dict.fromkeys(range(len(numbers)), self.window)
        return MicrobatchBatchRunner(
            own.config, model.adapter, self._node, own.node_index, own.num_nodes, number, batches, True, True
        )

    def render(self) -> None:
        if not self.sql:
            self.sql = self._runner().compile(self.model.manifest).compiled_code

    def node(self) -> Any:
        """A copy, as dbt has rendered it."""
        self.render()
        return deepcopy(self._node)

    def context(self, node: Any, is_incremental: bool) -> dict[str, Any]:
        context: dict[str, Any] = generate_runtime_model_context(node, self.model.runner.config, self.model.manifest)
        context.update(MicrobatchBuilder.build_jinja_context_for_batch(node, is_incremental))
        return context

    def enter(self, context: dict[str, Any]) -> None:
        """Makes a context that of this batch, as one that is not the table's first."""
        context.update(MicrobatchBuilder.build_jinja_context_for_batch(self._node, True))

    def write_run_file(self, sql: str) -> None:
        config, node = self.model.runner.config, self._node
        suffix = MicrobatchBuilder.format_batch_start(self.window[0], node.config.batch_size)
        node.write_node(config.project_root, node.get_target_write_path(config.target_path, "run", suffix), sql)

    def start(self) -> None:
        if self._started is not None:
            return
        self._started = time.perf_counter()
        now = datetime.now(timezone.utc).replace(tzinfo=None).isoformat()
        self._node.update_event_status(started_at=now, node_status=RunningStatus.Started)
        fire_event(NodeStart(node_info=self._node.node_info))
        self._runner().print_start_line()

    def finish(self, rows: int, error: str) -> None:
        self.start()
        self.is_finished, self.error = True, error
        runner, node = self._runner(), self._node
        result = runner._build_failed_run_batch_result(node, self.window, time.perf_counter() - (self._started or 0))
        if error:
            fire_event(GenericExceptionOnRun(unique_id=node.unique_id, exc=error, node_info=node.node_info))
        else:
            result.status, result.message, result.failures = RunStatus.Success, f"OK {rows}", None
            result.batch_results = BatchResults(successful=[self.window])
        now = datetime.now(timezone.utc).replace(tzinfo=None).isoformat()
        node.update_event_status(node_status=result.status, finished_at=now)
        runner.print_result_line(result)
        fire_event(NodeFinished(node_info=node.node_info, run_result=result.to_msg_dict()))

    def skip_unless_finished(self) -> None:
        if not self.is_finished and not self.model.is_stopping():
            self._runner().on_skip()
