"""Every use of dbt's classes. They are no stable interface, so a version that was not tested runs without Sluice."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from datetime import datetime, timezone
from functools import cached_property, lru_cache, wraps
from pathlib import Path
from typing import Any, NamedTuple

from dbt.plugins.manager import dbtPlugin
from dbt_common.events.base_types import EventLevel
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note

from dbt_sluice.warehouses import KNOWN

try:
    from dbt.artifacts.schemas.batch_results import BatchResults
    from dbt.artifacts.schemas.results import RunningStatus, RunStatus
    from dbt.clients.jinja import MacroGenerator
    from dbt.context.providers import generate_runtime_model_context
    from dbt.events.types import GenericExceptionOnRun, NodeFinished, NodeStart
    from dbt.materializations.incremental.microbatch import MicrobatchBuilder
    from dbt.task.run import MicrobatchBatchRunner, MicrobatchModelRunner
    from dbt.version import __version__ as dbt_version
    from dbt_common.clients.jinja import get_environment
    from dbt_common.exceptions import DbtRuntimeError
    from jinja2 import nodes as jinja

    MISSING = ""
except ImportError as error:
    MISSING = str(error)

VERSIONS = ("1.9.", "1.10.", "1.11.", "1.12.")
TESTS_OF_A_BATCH = ("not_null", "unique", "accepted_values")
QUERYING_NAMES = {"run_query", "statement", "add_query", "execute"}
BUILDING_MACRO = re.compile(
    r"(\w+__)?(get_incremental_microbatch_sql|(get_)?create_table_as(_sql)?|(process|check_for)_schema_changes)"
)

START_FOLDER = Path.cwd().resolve()  # dbt later moves to the project's.

Window = tuple[datetime, datetime]


class Declined(Exception):
    """dbt is to run the model. The message says why, unless the user asked for that."""


def say(message: str, is_error: bool = False) -> None:
    """Never a warning, which --warn-error would turn into a failure that dbt alone does not have."""
    fire_event(Note(msg=f"Sluice: {message}"), level=EventLevel.ERROR if is_error else EventLevel.INFO)


def plugin(run_model: Callable[[Model], Any]) -> type:
    class Sluice(dbtPlugin):  # type: ignore[misc]
        def initialize(self) -> None:
            if MISSING:
                say(f"dbt runs every model, because Sluice does not know this version of it: {MISSING}")
            elif not hasattr(MicrobatchModelRunner.execute, "is_sluice"):
                MicrobatchModelRunner.execute = offering(run_model, MicrobatchModelRunner.execute)

    return Sluice


def offering(run_model: Callable[[Model], Any], execute: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(execute)
    def offer(runner: Any, model: Any, manifest: Any) -> Any:
        try:
            return run_model(Model(runner, model, manifest))
        except Declined as declined:
            if reason := " ".join(str(declined).split()):
                say(f"dbt runs {model.name}, because {reason}")
        return execute(runner, model, manifest)

    offer.is_sluice = True  # type: ignore[attr-defined]
    return offer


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


def is_microbatch(node: Any) -> bool:
    return bool(
        node.config.get("materialized") == "incremental" and node.config.get("incremental_strategy") == "microbatch"
    )


def is_ephemeral(node: Any) -> bool:
    return bool(node.config.get("materialized") == "ephemeral")


class Input(NamedTuple):
    table: str
    event_time: str
    is_source: bool


class Model:
    """A microbatch model whose turn has come."""

    def __init__(self, runner: Any, node: Any, manifest: Any) -> None:
        self.runner, self.node, self.manifest, self.adapter = runner, node, manifest, runner.adapter
        self.own_settings = (node.config.meta or node.meta).get("sluice")
        self.numbers: dict[Window, int] = {}

    def look(self) -> None:
        """Reads all that the decision needs. Raises Declined if dbt is not as expected."""
        if not dbt_version.startswith(VERSIONS):
            raise Declined(f"Sluice does not know dbt {dbt_version}")
        if self.adapter.type() not in KNOWN:
            raise Declined(f"Sluice does not know the {self.adapter.type()} adapter")
        self.warehouse = KNOWN[self.adapter.type()]
        try:
            self._look()
        except (AttributeError, TypeError) as error:
            raise Declined(f"this dbt is not as Sluice knows it: {error}") from None

    def _look(self) -> None:
        runner, node, flags = self.runner, self.node, self.runner.config.args
        self.is_stopping: Callable[[], bool] = runner.pool.is_closed
        self.windows: list[Window] = sorted(runner.get_batches(node).values())
        self.relation = self._relation_of(node).incorporate(type="table")
        self.table = str(self.relation)
        self.checksum: str = node.checksum.checksum
        self.exists: bool = runner._has_relation(node)
        self.is_incremental: bool = runner._is_incremental(node)
        self.rebuilds = self.exists and not self.is_incremental
        self.is_table = not self.exists or self._cached().type == "table"
        self.is_retry = node.previous_batch_results is not None
        self.has_range = any(getattr(flags, flag, None) for flag in ("EVENT_TIME_START", "EVENT_TIME_END"))
        self.partial_run = next((f"--{flag.lower()}" for flag in ("EMPTY", "SAMPLE") if getattr(flags, flag, 0)), "")
        self.is_sql = node.language == "sql"
        self.has_pre_hook = bool(node.config.pre_hook)
        self.has_post_hook = bool(node.config.post_hook)
        self.has_version_pointer = getattr(runner, "_should_create_latest_version_pointer", lambda _: False)(node)
        self.materialization = self.manifest.find_materialization_macro_by_name(
            runner.config.project_name, "incremental", self.adapter.type()
        )
        self.overriding_macro = self._overriding_macro()
        self.is_remote_duckdb = self._is_remote_duckdb()
        code = self._with_macros(node.raw_code)
        self.uses_this = any("this" in names_in(each) for each in code)
        self.querying_code = ";".join(code) if any(names_in(each) & QUERYING_NAMES for each in code) else ""
        self.pre_hook_code, self.post_hook_code = (
            ";".join(each for hook in hooks for each in self._with_macros(hook.sql))
            for hooks in (node.config.pre_hook, node.config.post_hook)
        )

    def _cached(self) -> Any:
        return self.adapter.get_relation(self.relation.database, self.relation.schema, self.relation.identifier)

    def config(self, key: str) -> Any:
        return self.node.config.get(key)

    def _relation_of(self, node: Any) -> Any:
        return self.adapter.Relation.create_from(self.runner.config, node)

    def _is_users(self, macro: Any) -> bool:
        return macro.package_name not in ("dbt", f"dbt_{self.adapter.type()}")

    def _overriding_macro(self) -> str:
        if self._is_users(self.materialization):
            return str(self.materialization.name)
        config = self.runner.config
        packages = {config.project_name, *(config.get_macro_search_order("dbt") or [])} - {"dbt"}
        macros = self.manifest.macros.values()
        return next((m.name for m in macros if m.package_name in packages and BUILDING_MACRO.fullmatch(m.name)), "")

    def _is_remote_duckdb(self) -> bool:
        if self.adapter.type() != "duckdb":
            return False
        credentials = self.runner.config.credentials
        attached = [each for each in credentials.attach or [] if (each.alias or each.path) == self.node.database]
        paths = [credentials.path, *(f"{each.type}:" if each.type else each.path for each in attached)]
        is_elsewhere = any(re.match(r"(?!duckdb:)[a-z]\w+:", str(path), re.IGNORECASE) for path in paths)
        return bool(is_elsewhere or getattr(credentials, "remote", None) or credentials.disable_transactions)

    def _with_macros(self, code: str) -> list[str]:
        """The code, and that of the project's and its packages' macros that it can reach."""
        macros, names = self.manifest.macros, names_in(code)
        reached = [key for key in self.node.depends_on.macros if macros[key].name in names]
        for key in reached:
            reached += [each for each in macros[key].depends_on.macros if each not in reached]
        return [code, *(macros[key].macro_sql for key in reached if self._is_users(macros[key]))]

    def connection(self) -> dict[str, Any]:
        config = self.runner.config
        return {
            "project": config.project_name,
            "target": config.target_name,
            "adapter": self.adapter.type(),
            "database": config.credentials.database,
            "threads": 1 if getattr(config.args, "SINGLE_THREADED", False) else config.threads,
        }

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
        built = {r.node.unique_id for r in self.runner.parent_task.node_results if r.status == RunStatus.Success}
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
                found[node.unique_id] = self._describe(node, names) if names or is_microbatch(node) else None
            return found[node.unique_id]

        visit(self.node)
        return [node for node in found.values() if node]

    def readers(self, name: str) -> list[dict[str, Any]]:
        """The nearest microbatch descendants, whose ledgers show which of this model's versions still matter."""
        return [
            self._describe(node, [name])
            for node in self.manifest.nodes.values()
            if is_microbatch(node) and self.node.unique_id in self._behind(is_microbatch, node)
        ]

    def ancestors(self) -> list[tuple[dict[str, Any], object, bool]]:
        """The sources and models behind the model, up to the nearest microbatch ones.

        Each comes with its meta.sluice, and with whether dbt filters it for this model's batches.
        """
        return [
            (self._describe(node, []), settings, key in self.node.depends_on.nodes and not is_ephemeral(node))
            for key, node in self._behind(stops_at=is_microbatch).items()
            if not is_microbatch(node) and (settings := (node.config.get("meta") or node.meta or {}).get("sluice"))
        ]

    def inputs(self) -> list[Input]:
        """Every source, seed and model behind the model that has a table or a view."""
        return [
            Input(str(self._relation_of(node)), node.config.event_time or "", node.resource_type == "source")
            for node in self._behind(stops_at=lambda _: False).values()
            if not is_ephemeral(node) and hasattr(node.config, "event_time")
        ]

    def _behind(self, stops_at: Callable[[Any], bool], start: Any = None) -> dict[str, Any]:
        found: dict[str, Any] = {}
        keys = list((start or self.node).depends_on.nodes)
        while keys:
            key = keys.pop()
            node = self.manifest.sources.get(key) or self.manifest.nodes.get(key)
            if key not in found and node is not None:
                found[key] = node
                keys += [] if stops_at(node) else getattr(getattr(node, "depends_on", None), "nodes", [])
        return found

    def _describe(self, node: Any, parents: list[str]) -> dict[str, Any]:
        relation = self._relation_of(node)

        def part(kind: str) -> str:
            name = getattr(relation, kind) or ""
            return str(relation.quoted(name) if name and getattr(relation.quote_policy, kind) else name)

        name = node.search_name
        described = {
            "name": name if node.package_name == self.runner.config.project_name else f"{node.package_name}.{name}",
            "relation": [part("database") if self.warehouse.names_database else "", part("schema"), part("identifier")],
            "event_time": node.config.event_time or "",
            "parents": parents,
        }
        if is_microbatch(node):
            described.update(batch_size=str(node.config.batch_size), begin=node.config.begin)
        return described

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

    def say(self, message: str, is_error: bool = False) -> None:
        say(f"{self.node.name}: {message}", is_error)

    def failure(self, message: str) -> Exception:
        error: Exception = DbtRuntimeError(message)
        return error

    def lend_thread(self, hold: Callable[[], None]) -> None:
        with suppress(ValueError):  # dbt is stopping, and has closed its pool.
            self.runner.pool.apply_async(hold)

    @contextmanager
    def own_transaction(self) -> Iterator[None]:
        """Leaves the model's own connection with no lock, and closed unless the adapter keeps it."""
        connection = self.adapter.connections.get_thread_connection()
        try:
            yield
            if connection.state == "open":
                self.warehouse.settle(connection.handle)
        finally:
            if connection.state == "open":
                self.adapter.release_connection()
                self.adapter.acquire_connection(self.node.unique_id)

    def see_all_commits(self) -> None:
        """A session that stays open may miss what the others have committed."""
        if self.warehouse.keeps_sessions:
            self.adapter.connections.close(self.adapter.connections.get_thread_connection())
            self.adapter.acquire_connection(self.node.unique_id)

    def query(self, sql: str) -> list[Any]:
        return list(self.adapter.execute(sql, fetch=True)[1].rows)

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


class Session:
    """A connection of dbt's for Sluice's statements. One thread opens, uses and closes it."""

    def __init__(self, model: Model, number: int) -> None:
        self._model, self._connections = model, model.adapter.connections
        self._name = f"{model.node.unique_id} (Sluice {number})"
        self.handle: Any = None

    def open(self) -> None:
        model = self._model
        if self._connections.query_header:
            self._connections.query_header.set(model.node.unique_id, model.node)
        self.handle = model.adapter.acquire_connection(self._name).handle
        model.warehouse.lend(self.handle)
        if model.config("snowflake_warehouse"):
            model.adapter.pre_model_hook(model.node.config)
        if model.config("query_tag") and model.warehouse.keeps_sessions:
            generate_runtime_model_context(model.node, model.runner.config, model.manifest)["set_query_tag"]()

    def send(self, sql: str) -> tuple[int, list[str], list[Any]]:
        """The count of rows changed, the result's columns, and its rows."""
        if not self._model.warehouse.comments_statements:
            sql = self._connections._add_query_comment(sql)
        _, cursor = self._connections.add_query(sql, auto_begin=False)
        columns = [column[0] for column in cursor.description or []]
        return -1 if cursor.rowcount is None else cursor.rowcount, columns, cursor.fetchall() if columns else []

    def close(self) -> None:
        connection = self._connections.get_if_exists()
        self._connections.clear_thread_connection()
        with suppress(Exception):  # It may be broken, and the server rolls back in any case.
            self._connections.close(connection)
