"""Answers Sluice's calls while it loads a model, on the thread that dbt gave the model."""

from __future__ import annotations

import queue
import threading
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from dbt_sluice import assignment
from dbt_sluice.engine import Engine, Message
from dbt_sluice.internals import Batch, Declined, Model, Window
from dbt_sluice.links import Links, start_thread

SECONDS_BETWEEN_CHECKS = 0.05
CHANGED_MEANWHILE = "its table was created or dropped after dbt had looked; run it again"


def run_model(model: Model) -> Any:
    """Returns dbt's result. Raises Declined, before it has changed the table, to have dbt run the model."""
    if assignment.is_switched_off():
        raise Declined()
    try:
        settings = assignment.read_settings(model.own_settings)
    except assignment.SettingError as error:
        raise model.failure(str(error)) from None
    if not settings["enabled"]:
        raise Declined()
    try:
        model.look()
        if not model.windows:
            raise Declined()
        if reason := assignment.why_not(model, settings):
            raise Declined(reason)
        return Handover(model, settings).run()
    except Declined as declined:
        if not str(declined) or not (guards := " and ".join(assignment.guards(settings))):
            raise
        raise model.failure(
            f"Sluice cannot load it, because {declined}. dbt would ignore meta.sluice.{guards}; remove that to let it"
        ) from None


class Handover:
    def __init__(self, model: Model, settings: dict[str, Any]) -> None:
        self._model = model
        self._settings = settings
        self._calls: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._ended = threading.Event()
        self._batches: dict[Window, Batch] = {}
        self._own = {window[0]: window for window in model.windows}
        self._planned: list[Window] = []
        self._landed: set[Window] = set()
        self._build = ""
        self._has_begun = self._is_swapped = self._has_lost_first = self._has_warned_of_keys = False

    def run(self) -> Any:
        model = self._model
        try:
            self._engine = Engine()
        except OSError as error:
            raise Declined(f"its program does not start: {error}") from None
        links = Links(self._engine, model)
        reader = start_thread(partial(self._read, links))
        try:
            end = self._answer_calls()
        finally:
            self._ended.set()
            self._engine.close()
            reader.join()
            links.close()
        # dbt must not write beside another run.
        has_rival = end["is_held"] or end["error"] == CHANGED_MEANWHILE
        if end["error"] and not (self._has_begun or has_rival or model.is_stopping()):
            raise Declined(end["error"])
        return self._result(end["error"])

    def _read(self, links: Links) -> None:
        for call in self._engine.calls():
            if call["call"] in Links.CALLS:
                links.take(call)
            elif call["call"] == "thread":
                self._model.lend_thread(partial(self._hold_thread, call))
            else:
                self._calls.put(call)

    def _hold_thread(self, call: Message) -> None:
        self._engine.answer(call, dict)
        self._ended.wait()

    def _answer_calls(self) -> Message:
        questions: dict[str, Callable[[Message], Message | None]] = {
            "assignment": self._assignment,
            "prepare": self._prepare,
            "query": self._query,
            "publish": self._publish,
            "conclude": self._conclude,
        }
        while True:
            if self._model.is_stopping():
                self._engine.stop()
            try:
                call = self._calls.get(timeout=SECONDS_BETWEEN_CHECKS)
            except queue.Empty:
                continue
            if call["call"] == "end":
                return call
            if call["call"] == "log":
                self._model.say(call["message"], is_warning=call["level"] != "info")
            elif call["call"] == "finished":
                self._finished(self._window(call["window"]), call["rows"], call["error"])
            else:
                self._engine.answer(call, partial(self._in_own_transaction, questions[call["call"]], call))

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
        first = self._batch(self._model.windows[0])
        first.render()
        return assignment.describe(self._model, self._settings, first)

    def _prepare(self, call: Message) -> Message:
        windows = [self._window(batch["window"]) for batch in call["batches"]]
        self._planned += windows
        self._model.number_batches(self._planned)
        if self._has_begun:  # A rebuild is catching up with another run.
            for window in windows:
                self._batches.pop(window, None)
            return {"wrote": False, "loaded_first": False}
        if call["is_new"] == self._model.exists:
            raise RuntimeError(CHANGED_MEANWHILE)
        self._has_begun = True
        self._build = call["build"]
        added = Counter(batch["why"] for batch, window in zip(call["batches"], windows) if window[0] not in self._own)
        extra = f", with {', '.join(f'{count} {why}' for why, count in added.items())}" if added else ""
        self._model.say(f"loading {len(windows)} {'batch' if len(windows) == 1 else 'batches'}{extra}")
        if windows[0] not in self._batches:
            self._batches.clear()  # What dbt renders may depend on the batches before.
        first = self._batch(windows[0])
        first.start()
        with_rows = self._model.has_hook_in_transaction
        try:
            first.render()
            first.prepare_table(self._build, with_rows)
        except Exception as error:
            self._finished(first.window, 0, str(error))
            raise
        return {"wrote": self._model.has_pre_hook or not self._model.is_incremental, "loaded_first": with_rows}

    def _check_first_batch(self) -> None:
        if self._has_lost_first:
            raise RuntimeError("the first batch failed")

    def _query(self, call: Message) -> Message:
        self._check_first_batch()
        batch = self._batch(self._window(call["window"]))
        batch.start()
        batch.render()
        return {"sql": batch.sql}

    def _publish(self, call: Message) -> Message:
        self._check_first_batch()
        batch = self._batch(self._window(call["window"]))
        stage = self._model.relation_beside(call["stage"], self._settings["state_schema"])
        if self._model.warehouse.merges and batch.window < self._model.windows[0]:
            self._warn_of_later_keys(batch, stage)
        starts_table = not self._model.is_incremental and batch.window == self._planned[0]
        sql = batch.publish_sql(stage, starts_table)
        batch.write_run_file(f"create table {stage} as (\n{batch.sql}\n);\n{sql}")
        return {"sql": sql}

    def _warn_of_later_keys(self, batch: Batch, stage: Any) -> None:
        """dbt would not have gone back to this batch, so it must not undo a later one in silence."""
        end = batch.window[1]
        for start, later_end in self._planned:
            if start == end:
                end = later_end
        last = self._planned[-1][1]
        if self._has_warned_of_keys or end == last or not self._model.has_keys_after(stage, end):
            return
        self._has_warned_of_keys = True
        self._model.say(
            "an old batch is loaded again, and some of its keys are also in later batches, whose rows it replaces; if "
            f'those should stay, run the model with --event-time-start "{end:%Y-%m-%d %H:%M:%S}" '
            f'--event-time-end "{last:%Y-%m-%d %H:%M:%S}"',
            is_warning=True,
        )

    def _finished(self, window: Window, rows: int, error: str) -> None:
        if error and (self._has_lost_first or self._model.is_stopping()):
            return
        self._batch(window).finish(rows, error)
        if not error:
            self._landed.add(window)
        elif window == self._planned[0] == self._model.windows[0]:
            self._has_lost_first = True  # dbt then skips the others.

    def _conclude(self, call: Message) -> None:
        self._is_swapped = call["swapped"]
        window = self._planned[-1]
        if window not in self._landed:
            return
        try:
            self._batch(window).finish_table(self._is_swapped)
        except Exception as error:
            # As under dbt, the last batch has failed, so `dbt retry` runs it and the hooks again.
            self._landed.remove(window)
            self._batch(window).finish(0, str(error))
            raise

    def _result(self, error: str) -> Any:
        model = self._model
        if error and not self._has_begun:
            raise model.failure(error)
        is_reported = any(batch.error == error for batch in self._batches.values())
        if self._build and not self._is_swapped:
            model.say("the full refresh did not finish, so the table is as it was", is_warning=True)
            self._landed.clear()
        if self._has_begun and not model.exists and not self._landed:
            model.drop_if_empty()
        if error and not is_reported and not model.is_stopping():
            model.say(f"{error}\nWith SLUICE_DBT=off, dbt runs the model without Sluice.", is_warning=True)
            if self._landed.issuperset(self._planned):
                self._landed.remove(self._planned[-1])
        for window in self._planned:
            self._batch(window).skip_unless_finished()
        return model.result(self._landed, set(self._planned) - self._landed)
