"""Puts Sluice round dbt's own methods."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from dbt.task.base import BaseRunner
from dbt.task.run import MicrobatchModelRunner, ModelRunner, RunTask
from dbt.version import __version__ as dbt_version
from dbt_common.exceptions import DbtRuntimeError

from dbt_sluice import handover
from dbt_sluice.command import Command, decline
from dbt_sluice.notes import say
from dbt_sluice.warehouses import KNOWN

VERSIONS = ("1.9.", "1.10.", "1.11.", "1.12.")
OFF = ("off", "false", "0", "no")


class Current:
    """dbt runs one command at a time in a process."""

    make_command: Callable[[Any, Any], Command] = Command
    command: Command | None = None
    refusal = ""  # Why there is none, if microbatch models should say so.


def why_unknown(adapter: Any) -> str:
    if not dbt_version.startswith(VERSIONS):
        return f"Sluice does not know dbt {dbt_version}"
    return "" if adapter.type() in KNOWN else f"Sluice does not know the {adapter.type()} adapter"


def is_dbt_state_active() -> bool:
    """It replaces this method only when it is switched on."""
    return str(getattr(inspect.getmodule(ModelRunner.execute), "__name__", "")).startswith("dbt_state")


def before_run(original: Callable[..., Any], task: Any, adapter: Any, selected: Any) -> Any:
    Current.command, Current.refusal = None, ""
    status = original(task, adapter, selected)
    if Current.make_command is not Command:
        # A rehearsal must not turn into a run.
        if reason := "dbt-state is active" if is_dbt_state_active() else why_unknown(adapter):
            raise DbtRuntimeError(reason)
    elif os.environ.get("SLUICE_DBT", "").strip().lower() in OFF:
        return status
    if is_dbt_state_active():
        say("dbt-state is active, so Sluice leaves this command to it")
    elif reason := why_unknown(adapter):
        Current.refusal = reason
    elif (command := Current.make_command(task, adapter)).needs_engine():
        Current.command = command
        with adapter.connection_named("master"):
            command.start()
        command.sessions.mark(is_idle=True)
    return status


def execute_nodes(original: Callable[..., Any], task: Any) -> Any:
    try:
        return original(task)
    except BaseException:
        end_command()
        raise


def after_run(original: Callable[..., Any], task: Any, adapter: Any, results: Any) -> Any:
    if Current.command:
        Current.command.sessions.mark(is_idle=False)
        Current.command.before_end_hooks()
    try:
        return original(task, adapter, results)
    finally:
        end_command()


def end_command() -> None:
    if Current.command:
        try:
            Current.command.finish()
        finally:
            Current.command.close()


def task_end_messages(original: Callable[..., Any], task: Any, results: Any) -> None:
    original(task, results)
    command, Current.command = Current.command, None
    if command and command.summary:
        say(command.summary)


def command_of(runner: Any) -> Command | None:
    command = Current.command
    return command if command and command.task.config is runner.config else None


def compile_and_execute(original: Callable[..., Any], runner: Any, manifest: Any, context: Any) -> Any:
    command = command_of(runner)
    if command is None:
        return original(runner, manifest, context)
    return command.render_and_run(runner, partial(original, runner, manifest, context))


def run(original: Callable[..., Any], runner: Any, node: Any, manifest: Any) -> Any:
    by_dbt = partial(original, runner, node, manifest)
    if command := command_of(runner):
        return command.run(runner, node, manifest, by_dbt)
    if isinstance(runner, MicrobatchModelRunner) and Current.refusal:
        decline(node, handover.check_guards(node, Current.refusal))
    return by_dbt()


def wrap(owner: type, replacement: Callable[..., Any]) -> None:
    """The replacement is given the method of its own name, and then that method's arguments."""
    original = getattr(owner, replacement.__name__)

    @wraps(original)
    def method(*arguments: Any, **named: Any) -> Any:
        return replacement(original, *inspect.signature(original).bind(*arguments, **named).args)

    setattr(owner, replacement.__name__, method)


def install() -> None:
    if hasattr(BaseRunner, "has_sluice"):
        return
    for each in (before_run, execute_nodes, after_run, task_end_messages):
        wrap(RunTask, each)
    wrap(BaseRunner, compile_and_execute)
    wrap(BaseRunner, run)
    BaseRunner.has_sluice = True
