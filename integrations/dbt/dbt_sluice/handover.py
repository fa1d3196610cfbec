"""Answers Sluice's calls while it loads a model, on the thread that dbt gave the model."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from dbt_common.exceptions import DbtRuntimeError

from dbt_sluice import assignment
from dbt_sluice.destination import Destination
from dbt_sluice.engine import Message
from dbt_sluice.gaps import Gap, Gaps, Refused, counted
from dbt_sluice.links import Links
from dbt_sluice.microbatch import Batch, Declined, Model, Window
from dbt_sluice.project import own_settings
from dbt_sluice.settings import SettingError, read_settings

CHANGED_MEANWHILE = "its table was created or dropped after dbt had looked; run it again"
# A failure that dbt alone would not have met: it needs no ledger, no stage and no more sessions, and waits for locks.
OWN_TROUBLE = re.compile(
    r"sluice_(ledger|lease|gate)|too many (connections|clients)|connection slots|permission denied for schema"
    r"|due to lock timeout",
    re.IGNORECASE,
)


def settings_of(node: Any) -> dict[str, Any]:
    try:
        return read_settings(own_settings(node))
    except SettingError as error:
        raise DbtRuntimeError(str(error)) from None


def check_guards(node: Any, reason: str) -> str:
    """For a model that is left to dbt. Returns the reason, if it is worth saying."""
    settings = settings_of(node)
    if settings["enabled"] and (guards := " and ".join(assignment.guards(settings))):
        raise DbtRuntimeError(
            f"Sluice cannot load it, because {reason}. dbt would ignore meta.sluice.{guards}; remove that to let it"
        )
    return reason if settings["enabled"] else ""


def run_model(model: Model, links: Links | None, why_no_engine: str, has_new_inputs: bool) -> Any:
    """Returns dbt's result. Raises Declined, before it has changed the table, to have dbt run the model."""
    settings = settings_of(model.node)
    if not settings["enabled"]:
        raise Declined()
    has_looked = False
    try:
        model.look()
        has_looked = True
        if not model.windows:
            raise Declined()
        if reason := assignment.why_not(model, settings):
            raise Declined(reason)
        if links is None:
            raise Declined(why_no_engine)
        return Handover(model, settings, links).run(has_new_inputs)
    except Declined as declined:
        if str(declined) and assignment.guards(settings) and (not has_looked or could_lose_rows(model)):
            check_guards(model.node, str(declined))
        raise


def could_lose_rows(model: Model) -> bool:
    merges_nothing = model.partial_run == "--empty" and model.warehouse.merges and model.is_incremental
    return not merges_nothing and model.has_rows()


class Handover:
    def __init__(self, model: Model, settings: dict[str, Any], links: Links) -> None:
        self._model = model
        self._settings = settings
        self._links = links
        self._engine = links.engine
        self._inlined: dict[Window, str] = {}
        self._ended = threading.Event()
        self._batches: dict[Window, Batch] = {}
        self._own = {window[0]: window for window in model.windows}
        self._planned: list[Window] = []
        self._landed: set[Window] = set()
        self._destination = Destination(model)
        self._gaps: Gaps | None = None  # Set once dbt's own batches have landed. Any later batch is an added one.
        self._own_trouble = ""
        self._has_begun = self._has_lost_first = self._has_tried_swap = self._is_swapped = False
        self._is_dependent = self._fills_gaps = False

    def run(self, has_new_inputs: bool) -> Any:
        model = self._model
        label = f"model.{model.project.config.project_name}.{model.project.name_of(model.node)}"
        self._links.models[label] = model
        try:
            with model.sessions.marked(is_idle=True):
                end = {"is_held": False, **self._answer_calls({"do": "load", "has_new_inputs": has_new_inputs})}
        finally:
            self._ended.set()
            del self._links.models[label]
            self._destination.forget()
        # dbt must not write beside another run.
        has_rival = end["is_held"] or end["error"] == CHANGED_MEANWHILE
        if end["error"] and not (self._has_begun or has_rival or model.is_stopping()):
            raise Declined(end["error"])
        if self._is_own_trouble(end["error"]) and not self._has_tried_swap and not self._gaps:
            self._own_trouble = end["error"]
        if self._own_trouble and not model.is_stopping():
            self._finish_by_dbt()
            return self._result("")
        return self._result(end["error"])

    def _hold_thread(self, call: Message) -> None:
        self._engine.answer(call, dict)
        self._ended.wait()

    def _answer_calls(self, request: Message) -> Message:
        questions: dict[str, Callable[[Message], Message | None]] = {
            "assignment": self._assignment,
            "prepare": self._prepare,
            "query": self._query,
            "statements": self._statements,
            "inline": self._inline,
            "inlined": self._rows_inlined,
            "publish": self._publish,
            "swap": self._swap,
            "mark": self._mark,
            "gaps": self._choose_gaps,
        }
        for call in self._engine.turn(request, self._model.is_stopping):
            if call["call"] == "thread":
                self._model.lend_thread(partial(self._hold_thread, call))
            elif call["call"] == "finished":
                self._finished(self._window(call["window"]), call["rows"], call["error"])
            elif call["call"] != "end":
                self._engine.answer(call, partial(self._in_own_transaction, questions[call["call"]], call))
        return call

    def _in_own_transaction(self, question: Callable[[Message], Message | None], call: Message) -> Message | None:
        with self._model.own_transaction():
            return question(call)

    def _window(self, pair: list[int]) -> Window:
        """As dbt has it, if it is one of dbt's."""
        window = assignment.window_of(pair)
        return self._own.get(window[0], window)

    def _batch(self, window: Window) -> Batch:
        if window not in self._batches:
            self._batches[window] = Batch(self._model, window)
        return self._batches[window]

    def _assignment(self, _: Message) -> Message:
        model = self._model
        first = self._batch(model.windows[0])
        first.render()
        self._is_dependent = assignment.reads_itself(model, first)
        if self._is_dependent and model.rebuilds:
            raise Declined("it uses `this` or its own table, which a rebuild beside the table would change")
        if self._is_dependent and model.warehouse.keeps_sessions:
            raise Declined("it uses `this` or its own table, and another session may not see its newest rows")
        described = assignment.describe(model, self._settings, self._is_dependent)
        self._fills_gaps = described["fills_gaps"]
        return described

    def _prepare(self, call: Message) -> Message:
        model = self._model
        windows = [self._window(pair) for pair in call["windows"]]
        if not self._gaps:
            self._planned += windows
            model.number_batches(self._planned)
        if self._has_begun:  # These are added batches, or a rebuild is catching up with another run.
            for window in windows:
                self._batches.pop(window, None)
            if call["is_new"]:
                raise RuntimeError(CHANGED_MEANWHILE)
            return {"wrote": False, "loaded_first": False}
        if call["is_new"] == model.exists:
            raise RuntimeError(CHANGED_MEANWHILE)
        self._has_begun = True
        self._destination = Destination(model, call["build"])
        model.say(f"loading {counted(len(windows))}")
        if not windows or windows[0] not in self._batches:
            self._batches.clear()  # What dbt renders may depend on the batches before.
        first = self._batch(windows[0] if windows else model.windows[0])
        first.start()
        # A pre-hook shares its session, and mostly its transaction, with the first batch.
        with_rows = model.has_pre_hook and model.warehouse.has_transactions and bool(windows)
        prepares = model.has_pre_hook or not model.is_incremental
        if with_rows:
            self._load(first, pre_hooks=True)
        elif prepares:
            with self._failing(first):
                self._destination.prepare(first)
        return {"wrote": prepares, "loaded_first": with_rows}

    @contextmanager
    def _failing(self, batch: Batch) -> Iterator[None]:
        """Reports an error of dbt's own macros as the batch's."""
        try:
            yield
        except Exception as error:
            self._report(batch.window, 0, str(error))
            raise

    def _runs_post_hooks(self, batch: Batch) -> bool:
        """In a rebuild they run with the swap."""
        return self._model.has_post_hook and batch.window == self._planned[-1] and not self._destination.is_build

    def _load(self, batch: Batch, sql: str = "", pre_hooks: bool = False) -> None:
        with self._failing(batch):
            rows = self._destination.load(batch, sql, pre_hooks=pre_hooks, post_hooks=self._runs_post_hooks(batch))
        self._report(batch.window, rows, "")

    def _batch_of(self, call: Message) -> Batch:
        if self._has_lost_first or self._own_trouble:
            raise RuntimeError("an earlier batch has failed")
        return self._batch(self._window(call["window"]))

    def _stage_of(self, call: Message) -> Any:
        return self._model.relation_beside(call["stage"], self._settings["state_schema"])

    def _query(self, call: Message) -> Message:
        batch = self._batch_of(call)
        if not self._gaps:
            batch.start()
        batch.render()
        return {"sql": batch.sql}

    def _statements(self, call: Message) -> Message:
        batch, stage, destination = self._batch_of(call), self._stage_of(call), self._destination
        if self._gaps:
            self._model.sessions.see_all_commits()
            self._gaps.check(batch.window, stage)
            if not (sql := destination.statements(batch, stage)):
                raise Refused("it would change the table's columns")
            sql = self._gaps.sparing_newer_rows(batch.window, stage) + sql
        elif self._runs_post_hooks(batch) or destination.needs_upkeep(batch):
            sql = None
        else:
            sql = destination.statements(batch, stage)
        if sql:
            batch.write_run_file(f"create table {stage} as (\n{batch.sql}\n);\n{sql}")
        return {"sql": sql}

    def _inline(self, call: Message) -> Message:
        batch = self._batch_of(call)
        batch.start()
        batch.render()
        sql = None if self._destination.needs_upkeep(batch) else self._destination.inline_statements(batch)
        if sql:
            batch.write_run_file(sql)
            self._inlined[batch.window], self._links.counts[sql] = sql, 0
        return {"sql": sql}

    def _rows_inlined(self, call: Message) -> Message:
        return {"rows": max(self._links.counts.pop(self._inlined[self._window(call["window"])], 0), 0)}

    def _publish(self, call: Message) -> None:
        batch = self._batch_of(call)
        self._model.sessions.see_all_commits()
        self._load(batch, f"select * from {self._stage_of(call)}")

    def _swap(self, _: Message) -> None:
        self._has_tried_swap = True
        self._model.sessions.see_all_commits()
        self._destination.swap(self._batch(self._model.windows[-1]), is_only_batch=len(self._model.windows) == 1)
        self._is_swapped = True

    def _mark(self, _: Message) -> Message:
        model = self._model
        model.sessions.see_all_commits()
        (row,) = model.query(model.warehouse.mark_query(model.table, model.config("event_time")))
        return {"mark": ",".join(map(str, row))}

    def _choose_gaps(self, call: Message) -> Message:
        gaps = [Gap(**{**gap, "window": self._window(gap["window"])}) for gap in call["gaps"]]
        self._gaps, self._has_begun = Gaps(self._model, gaps), True
        return {"add": self._gaps.choose(self._is_dependent) if self._fills_gaps else []}

    def _finished(self, window: Window, rows: int, error: str) -> None:
        """What the engine says of a batch. It is too late for one that dbt's macros have loaded or failed."""
        if self._gaps:
            self._gaps.settle(window, error)
        elif self._batch(window).is_finished or (error and self._own_trouble):
            return
        elif self._is_own_trouble(error):
            self._own_trouble = error
        else:
            self._report(window, rows, error)

    def _is_own_trouble(self, error: str) -> bool:
        needs_sluice = self._settings["test_batches"] or assignment.guards(self._settings)
        return bool(OWN_TROUBLE.search(error)) and not needs_sluice

    def _report(self, window: Window, rows: int, error: str) -> None:
        if error and (self._has_lost_first or self._model.is_stopping()):
            return
        self._batch(window).finish(rows, error)
        if not error:
            self._landed.add(window)
        elif window == self._planned[0] == self._model.windows[0]:
            self._has_lost_first = True  # dbt then skips the others.

    def _finish_by_dbt(self) -> None:
        """Batches land in order, and none has since the trouble began. So dbt can go on from there."""
        model = self._model
        model.say(f"dbt loads the remaining batches, because {' '.join(self._own_trouble.split())}")
        if self._destination.is_build:
            with suppress(Exception), model.own_transaction():  # Sluice has no record left from which to drop it.
                model.adapter.drop_relation(self._destination.relation)
            self._destination = Destination(model)
            self._batches.clear()
            self._landed.clear()
        for batch in map(self._batch, self._planned):
            if not (batch.is_finished or self._has_lost_first or model.is_stopping()):
                batch.start()
                with suppress(Exception), model.own_transaction():  # The batch has reported it.
                    self._load(batch)

    def _result(self, error: str) -> Any:
        model = self._model
        if error and not self._has_begun:
            raise model.failure(error)
        if self._destination.is_build and not self._is_swapped:
            model.say(
                "the full refresh did not finish" + ("" if self._has_tried_swap else ", so the table is as it was")
            )
            self._landed.clear()
        if self._has_begun and not model.exists and not self._landed:
            model.drop_if_empty()
        failed = set(self._planned) - self._landed
        if error and not model.is_stopping() and all(batch.error != error for batch in self._batches.values()):
            model.say(error, is_error=bool(failed))
        for window in self._planned:
            self._batch(window).skip_unless_finished()
        if not self._gaps:
            return model.result(self._landed, failed)
        self._gaps.report()
        # An added batch that failed is no failure of the model, or `dbt retry` would run it with the hooks.
        return model.result([*self._landed, *self._gaps.filled()], failed)
