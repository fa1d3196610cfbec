"""Turns a seed into a scenario, plays it, and keeps the score."""

import functools
import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from scripts.mariadb_server import mariadb_server
from scripts.postgres_server import Server, postgres_server
from soak import mock_site, postgres_site, proxied_site
from soak.checks import Reader, Snapshot, Violation, check_companions, leftovers
from soak.mariadb_site import MariaDbSite
from soak.project import Project
from soak.site import Attempt, Fault, FaultKind, Site
from soak.workloads import HOURLY_BATCHES, NOW, WORKLOADS, Workload

SITES: Mapping[str, Mapping[str, FaultKind]] = {
    "postgres-row-locks": proxied_site.KINDS,
    "postgres-table-locks": proxied_site.KINDS,
    "mariadb": proxied_site.KINDS,
    "mock-snowflake": mock_site.KINDS,
    "mock-teradata": mock_site.KINDS,
    "mock-none": mock_site.KINDS,
}
MOST_FAULTS = 4
MOST_MISSES = 6
READS = ("select", "with", "read", "connect")
# What a run says when it has done its work, but could not clean up.
ADMISSIONS = ("is left for the next run to drop", "the lease could not be released")


@dataclass(frozen=True)
class Scenario:
    """The first fault strikes the run, and each further one a `retry`, for as long as there is work left."""

    seed: int
    site: str
    workload: Workload
    kinds: Sequence[str]

    @staticmethod
    def of(seed: int) -> "Scenario":
        # In rotation, so that as many rounds of the workloads as there are sites put each one on every site.
        rounds, place = divmod(seed, len(WORKLOADS))
        site, kinds = list(SITES.items())[(rounds + place) % len(SITES)]
        chosen = random.Random(seed).choices(list(kinds), [kind.weight for kind in kinds.values()], k=MOST_FAULTS)
        return Scenario(seed, site, WORKLOADS[place], chosen)

    def faults(self, steps: Sequence[str]) -> Iterator[Fault]:
        """`steps` are those of a run with no fault."""
        rng = random.Random(f"points {self.seed}")
        for number, kind in enumerate(self.kinds):
            step = SITES[self.site][kind].step or rng.choices(steps, [1 if s in READS else 4 for s in steps])[0]
            # A retry has less to do.
            skip = int(rng.random() * steps.count(step) / (2 if number else 1))
            after = {"lost commit reply": True, "late commit": False}.get(kind, rng.random() < 0.5)
            yield Fault(kind, step, skip, after, variant=rng.randrange(4))


@dataclass
class Score:
    scenarios: int = 0
    violations: int = 0
    reads: int = 0
    swept_by_next_run: int = 0
    on_shared_commits: int = 0
    on_streams: int = 0
    on_projects: int = 0
    missed: Counter[tuple[str, str]] = field(default_factory=Counter)
    fired: Counter[tuple[str, str]] = field(default_factory=Counter)

    def __add__(self, other: "Score") -> "Score":
        return Score(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    def misfires(self) -> list[str]:
        """Where the faults fire too seldom for the campaign to prove anything. Some always miss a short `retry`."""
        found = [
            f"{kind} never fired on {site}, in {tries} tries"
            for (site, kind), tries in self.missed.items()
            if tries >= MOST_MISSES and not self.fired[site, kind]
        ]
        if self.missed.total() >= self.fired.total() + MOST_MISSES:
            found.append(f"only {self.fired.total()} of {(self.fired + self.missed).total()} faults fired")
        return found


@dataclass(frozen=True)
class Played:
    score: Score
    violation: str | None
    transcript: Sequence[str]


class Play:
    """One workload on one site, from its old rows to its new ones."""

    def __init__(self, site: Site, project: Project) -> None:
        self.site = site
        self.project = project
        site.prepare(project)
        with site.client() as client:
            self.reader = Reader(project.workload, Snapshot.read(client), site.overwrites)
        self.left: list[str] = []
        self.admitted = False

    def attempt(self, words: Sequence[str], fault: Fault | None = None) -> Attempt:
        if fault:
            self.project.transcript.append(f"fault: {fault}")
        attempt = self.site.attempt(self.project, words, fault, self.reader)
        with self.site.client() as client:
            self.reader.check(Snapshot.read(client))
            check_companions(client, self.project.workload, attempt.outcome.status == 0)
            self.left = leftovers(client, self.project.workload)
        if attempt.outcome.status == 0:
            self.reader.check_complete()
            self.admitted |= any(words in attempt.outcome.output for words in ADMISSIONS)
        elif fault is None or not attempt.fired:
            raise Violation("failed: a run with no fault did not succeed")
        elif self.site.kinds[fault.kind].survivable:
            raise Violation(f"failed: one {fault.kind} ended the run")
        return attempt

    def sweep(self) -> None:
        """By a new request, which may rightly change the rows."""
        self.site.attempt(self.project, ("run", *NOW), None, None)
        with self.site.client() as client:
            self.left = leftovers(client, self.project.workload)


class Campaign:
    def __init__(self, program: Path, resources: ExitStack) -> None:
        self.program = program
        self.resources = resources
        self.folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="sluice-soak-")))
        self.sites: dict[str, Site] = {}
        self.serial_runs: dict[tuple[str, str], Attempt] = {}
        self.transcript: list[str] = []

    @functools.cached_property
    def server(self) -> Server:
        return self.resources.enter_context(postgres_server())

    @functools.cached_property
    def row_locks(self) -> postgres_site.PostgresSite:
        """Also the source of the recipes that load the mock."""
        return postgres_site.PostgresSite(self.server, table_locks=False)

    def site(self, name: str) -> Site:
        if name not in self.sites:
            engine, _, variety = name.partition("-")
            if engine == "mock":
                self.sites[name] = mock_site.MockSite(self.folder, variety, self.row_locks)
            elif engine == "mariadb":
                self.sites[name] = MariaDbSite(self.resources.enter_context(mariadb_server()))
            elif variety == "row-locks":
                self.sites[name] = self.row_locks
            else:
                self.sites[name] = postgres_site.PostgresSite(self.server, table_locks=True)
        return self.sites[name]

    @contextmanager
    def prepared(self, scenario: Scenario) -> Iterator[Play]:
        self.transcript.clear()
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            project = Project(self.program, Path(folder), scenario.workload, self.transcript)
            yield Play(self.site(scenario.site), project)

    def serial_run(self, scenario: Scenario) -> Attempt:
        """Also proves that the rows which every scenario must reach are those of a run on one thread."""
        key = scenario.site, scenario.workload.name
        if key not in self.serial_runs:
            with self.prepared(scenario) as play:
                self.serial_runs[key] = play.attempt([*play.project.request(), "--threads", "1"])
        return self.serial_runs[key]

    def play(self, scenario: Scenario, without: str | None = None) -> Played:
        score = Score(scenarios=1)
        violation = None
        try:
            self.play_faults(scenario, without, score)
        except Violation as broken:
            score.violations = 1
            replay = f"./dev soak --replay {scenario.seed}" + (f" --without {without}" if without else "")
            violation = (
                f"seed {scenario.seed}, {scenario.workload.name} on {scenario.site}: {broken}\n  replay: {replay}"
            )
        return Played(score, violation, list(self.transcript))

    def play_faults(self, scenario: Scenario, without: str | None, score: Score) -> None:
        serial, workload = self.serial_run(scenario), scenario.workload
        shares_commits = workload.is_hourly and not serial.staged and serial.steps.count("commit") < HOURLY_BATCHES
        streams = workload.streams and not serial.staged
        with self.prepared(scenario) as play, removed(play.site, without):
            for fault in scenario.faults(serial.steps):
                attempt = play.attempt(play.project.next_command(), fault)
                score.fired[scenario.site, fault.kind] += attempt.fired
                score.on_shared_commits += attempt.fired and shares_commits
                score.on_streams += attempt.fired and streams
                score.on_projects += attempt.fired and bool(workload.companions)
                score.missed[scenario.site, fault.kind] += not attempt.fired
                if attempt.outcome.status == 0:
                    break
            if attempt.outcome.status != 0 or play.left:
                play.attempt(play.project.next_command())
            if play.left and play.admitted:
                score.swept_by_next_run += 1
                play.sweep()
            if play.left:
                raise Violation(f"untidy: {', '.join(play.left)} left after retry")
            score.reads += play.reader.reads


@contextmanager
def removed(site: Site, safeguard: str | None) -> Iterator[None]:
    if not isinstance(site, postgres_site.PostgresSite):
        yield
        return
    site.without = safeguard
    try:
        yield
    finally:
        site.without = None
