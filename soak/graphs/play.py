"""A scenario: rounds of backfills, scheduled runs, edits and faults on one random project."""

import json
import random
import re
import shlex
import signal
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from soak.checks import Violation
from soak.graphs.project import BEGIN, edited
from soak.graphs.world import LEASE_SECONDS, World
from soak.project import Process, reaches
from soak.proxy import ANY_WRITE, Breakpoint, Proxy
from soak.rivals import STOP_AND_UNLOCK, STOP_PAST_LEASE

ROUNDS = 5
MOST_CURES = 12
MEAN_WRITES_BEFORE_A_FAULT = 22
RUN_IN_A_PAUSE = "a scheduled run in a pause"
FAULTS = {
    "kill -9": 8,
    "SIGTERM": 3,
    STOP_AND_UNLOCK: 3,
    STOP_PAST_LEASE: 1,
    RUN_IN_A_PAUSE: 5,
    "dropped connection": 2,
    "lost commit reply": 2,
    "late commit": 2,
    "outage": 2,
}
# What a run names when it stops for an edit, a doubt, or a view that is not the project's.
CURE = re.compile(
    r"(?:Choose:\s+|redo them with |make it first, with |load all of it with |were loaded; )`sluice (run [^`]*)`"
)
SHARD_CURE = re.compile(r"run `sluice (run [^`]*)` before the shards, and give them (--exclude \w+)")


Round = Callable[[], None]


@dataclass
class Score:
    scenarios: int = 0
    violations: int = 0
    tables_compared: int = 0
    cures: int = 0
    fired: Counter[str] = field(default_factory=Counter)
    rounds: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Score") -> "Score":
        return Score(**{name: count + getattr(other, name) for name, count in vars(self).items()})


def is_first_shard(words: list[str]) -> bool:
    return any(word.startswith("1/") for word in words)


class Play:
    def __init__(self, world: World, rewrite: Callable[[str], str], score: Score) -> None:
        self.world = world
        self.rng: random.Random = world.rng
        self.rewrite = rewrite
        self.score = score

    def play(self) -> None:
        self.world.advance(24 * 11 + 7)
        self.work("first load", self.shards(["run"]) if self.rng.random() < 0.4 else [["run"]])
        rounds = self.rounds()
        for _ in range(ROUNDS):
            self.rng.choices(list(rounds), list(rounds.values()))[0]()

    def rounds(self) -> dict[Round, int]:
        """Each with its weight."""
        usual = {self.restate: 5, self.rebuild: 2, self.edit: 3, self.pass_time: 1, self.purge: 2, self.outage: 2}
        return {**usual, self.move_keys: 6 * self.world.project.keys_move}

    def shards(self, words: list[str]) -> list[list[str]]:
        count = self.rng.randint(2, 3)
        return [[*words, "--shard", f"{index + 1}/{count}"] for index in range(count)]

    def restate(self) -> None:
        first = BEGIN + timedelta(days=self.rng.randrange(8))
        # Only windows that have ended. Later rows are the business of `lookback`.
        end = min(first + timedelta(days=self.rng.randint(1, 5)), BEGIN + timedelta(days=10))
        style = self.rng.choice(("restatement", "shards", "shards", "one partition"))
        roots = self.world.project.roots()
        only = "kind = 'b'" if style == "one partition" else "true"
        self.world.query(
            f"UPDATE raw.events SET amount = amount + 100 WHERE ts >= '{first}' AND ts < '{end}' AND {only} "
            f"AND ts >= '{self.world.intact_from}'"
        )
        suffix = self.rng.choice(("", "+"))
        words = ["run", "--select", *(root + suffix for root in roots)]
        words += ["--event-time-start", str(first), "--event-time-end", str(end)]
        if style == "one partition":
            words += ["--partition", "b"]
        # A partitioned model without windows reads the changed rows in any run, so it says nothing to its readers
        # unless it is told which partitions changed.
        whole = [root for root in roots if self.world.project.by_name[root].kind == "partitions"]
        told = [["run", "--select", *whole, *(f"--partition={kind}" for kind in "abc")]] if whole else []
        self.work(style, (self.shards(words) if style == "shards" else [words]) + told)

    def rebuild(self) -> None:
        model = self.rng.choice(self.world.project.models)
        self.work("full refresh", [["run", "--full-refresh", "--select", model.name + self.rng.choice(("", "+"))]])

    def edit(self) -> None:
        before = self.world.project
        self.world.project, what = edited(before, self.rng, self.world.purged_before is not None)
        self.world.transcript.append(f"edit: {what}")
        if self.world.project.zone == before.zone:
            return self.work("edit", [["run"]])
        # A day later on the new clock is later in any zone, so the source has no row from the future.
        self.world.advance(24)
        if any(model.shape.has_windows for model in before.models):
            refusal = self.world.sluice(self.world.command("run"))
            if refusal.status != 2 or "time zone" not in refusal.output:
                raise Violation("not refused: a run in another time zone")
        return self.work("change of zone", [["run", "--full-refresh"]], scheduled=False)

    def pass_time(self) -> None:
        self.world.advance(self.rng.randint(1, 60))
        self.work("scheduled run", [["run"]])

    def purge(self) -> None:
        """The source drops its first days, and then all of its readers are asked for them again."""
        world = self.world
        roots = world.project.roots()
        # A model without windows mirrors its source, purge and all.
        if world.purged_before or not all(world.project.by_name[root].shape.has_windows for root in roots):
            return self.pass_time()
        world.purge(datetime(BEGIN.year, BEGIN.month, BEGIN.day) + timedelta(hours=self.rng.randint(20, 120)))
        world.transcript.append(f"purge: before {world.purged_before}")
        again = self.rng.choice((["--full-refresh"], ["--event-time-start", str(BEGIN)]))
        return self.work("purge", [["run", *again]])

    def outage(self) -> None:
        """The feed is down for days, while the schedule goes on."""
        world = self.world
        world.feed_is_down = True
        for _ in range(self.rng.randint(1, 3)):
            world.advance(self.rng.randint(30, 70))
            self.until_done(world.command("run"))
        world.feed_is_down = False
        world.advance(self.rng.randint(1, 30))
        self.work("feed is back", [["run"]])

    def move_keys(self) -> None:
        world = self.world
        world.advance(self.rng.randint(1, 30))
        world.query(
            f"UPDATE raw.events SET ts = timestamp '{world.now}' - interval '1 minute', amount = amount + 1 "
            f"WHERE id % 7 = {self.rng.randrange(7)} AND ts >= '{world.intact_from}' AND id > 0"
        )
        self.work("moving keys", [["run"]])

    def scheduled_command(self) -> list[str]:
        self.world.advance(self.rng.choice((1, 9, 26)))
        return self.world.command("run")

    def work(self, name: str, requests: list[list[str]], scheduled: bool = True) -> None:
        """Starts the requests at once, strikes one, finishes them from fresh folders, and checks the tables."""
        world = self.world
        self.score.rounds[name] += 1
        commands = [world.command(*words) for words in requests]
        self.rng.shuffle(commands)
        with ExitStack() as running:
            others = [running.enter_context(world.start(words)) for words in commands[1:]]
            if scheduled and self.rng.random() < 0.4:
                others.append(running.enter_context(world.start(self.scheduled_command())))
            statuses = [self.with_fault(commands[0], scheduled), *(world.finish(other).status for other in others)]
        self.check_no_row_twice()
        failed = [words for words, status in zip(commands, statuses, strict=False) if status != 0]
        self.finish_requests(failed, scheduled)
        self.settle()

    def unfinished(self) -> list[str]:
        status = json.loads(self.world.succeed(self.world.command("status", "--format", "json")))
        return [request["command"] for request in status["requests"]]

    def finish_requests(self, failed: list[list[str]], scheduled: bool) -> None:
        listed = self.unfinished()
        for _ in range(2):
            if listed and self.with_fault(["retry"], scheduled) == 0:
                break
        self.check_no_row_twice()

        def is_listed(words: list[str]) -> bool:
            values = [word.removeprefix("--partition=") for word in words]
            return any(all(value in command for value in values) for command in listed)

        # A run that ended before it claimed anything has left nothing to retry, and the scheduler repeats it. The first
        # shard goes first, since the others may need a table that only it builds.
        repeated = sorted((words for words in failed if not is_listed(words)), key=is_first_shard, reverse=True)
        if repeated and is_first_shard(repeated[0]):
            self.until_done(repeated.pop(0))
        if self.unfinished():
            self.until_done(["retry"])
        for words in repeated:
            self.until_done(words)

    def until_done(self, words: Sequence[str]) -> None:
        """With no fault and no other run, a command succeeds, or names one after which it does."""
        world = self.world
        cure: Sequence[str] = ()
        for _ in range(MOST_CURES):
            outcome = world.sluice(cure or words)
            if first := SHARD_CURE.search(outcome.output):
                self.until_done(shlex.split(first[1]))
                words = [*words, *first[2].split()]
                continue
            named = CURE.search(outcome.output)
            if outcome.status == 0 and not cure:
                return
            if outcome.status != 0 and not named:
                raise Violation(f"failed: `{' '.join(cure or words)}` did not succeed, and named no cure")
            # To restate the range anew would put the same models in doubt again.
            if named and not cure and "--event-time-start" in words:
                words = ["retry"]
            cure = shlex.split(named[1]) if named and outcome.status != 0 else ()
            self.score.cures += bool(cure)
            # A `retry` suggests the real time, which the campaign's world has not reached.
            if cure and "--now" not in cure:
                cure = world.command(*cure)
        raise Violation("no cure: the commands that the runs name did not end their failures")

    def with_fault(self, words: Sequence[str], scheduled: bool, retries: bool = True) -> int:
        """A rival is a scheduled run or a `retry`. If it may be neither, it is the same command."""
        world, rng = self.world, self.rng
        kind = rng.choices(list(FAULTS), list(FAULTS.values()))[0]
        at_commit = "commit" in kind
        skip = int(rng.expovariate((4 if at_commit else 1) / MEAN_WRITES_BEFORE_A_FAULT))
        after = {"lost commit reply": True, "late commit": False}.get(kind, rng.random() < 0.5)
        proxy = Proxy(world.site.server.port, self.rewrite, lambda: None)
        point = proxy.breakpoint = Breakpoint("commit" if at_commit else ANY_WRITE, skip, after)
        with proxy.serving(), world.start(words, proxy.port) as process:
            if reaches(process, point.reached.wait):
                world.transcript.append(f"fault: {kind} {'after' if after else 'before'} {point.step} {skip + 1}")
                self.strike(kind, process, proxy, point, None if scheduled else ["retry"] if retries else words)
                point.release()
                self.score.fired[kind] += 1
            return world.finish(process, may_be_killed=kind == "kill -9").status

    def strike(self, kind: str, process: Process, proxy: Proxy, point: Breakpoint, rival: Sequence[str] | None) -> None:
        stops = kind in (STOP_AND_UNLOCK, STOP_PAST_LEASE)
        if kind == "kill -9":
            process.kill()
            process.wait()
            point.release(self.rng.choice(("cut", "pass")))
        elif kind == "SIGTERM":
            process.terminate()
        elif stops or kind == RUN_IN_A_PAUSE:
            if stops:
                process.send_signal(signal.SIGSTOP)
            if kind == STOP_AND_UNLOCK:
                self.world.sluice(["unlock"])
            elif stops:
                time.sleep(LEASE_SECONDS + 0.05)
            rival = rival or (["retry"] if stops and self.rng.random() < 0.5 else self.scheduled_command())
            self.run_beside(rival, process, point)
        else:
            proxy.down = kind == "outage"
            point.release("deliver late" if kind == "late commit" else "cut")

    def run_beside(self, words: Sequence[str], paused: Process, point: Breakpoint) -> None:
        """The paused run goes on once the other has ended, or has waited a while for it."""
        with self.world.start(words) as other:
            deadline = time.monotonic() + LEASE_SECONDS
            while other.poll() is None and time.monotonic() < deadline:
                time.sleep(0.01)
            paused.send_signal(signal.SIGCONT)
            point.release()
            self.world.finish(other)

    def check_no_row_twice(self) -> None:
        for model in self.world.project.models:
            if model.shape.strategy != "view" and self.world.has_a_row_twice(model):
                raise Violation(f"not exactly once: {model.name} has a row twice")

    def settle(self) -> None:
        """Once a plain run exits with 0, every table is right, whatever the run has printed."""
        world = self.world
        self.until_done(world.command("run"))
        for model in world.project.models:
            self.score.tables_compared += 1
            if world.differs(model):
                raise Violation(f"wrong table: {model.name} differs from its SQL after exit 0")
        # A cure that stopped at the next model's doubt is an unfinished request.
        if self.unfinished():
            self.until_done(["retry"])
        if left := world.leftovers() + self.unfinished():
            raise Violation(f"untidy: {', '.join(left)}")
