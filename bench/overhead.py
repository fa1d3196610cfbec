"""What a tool costs when the database has next to no work."""

from functools import partial

from bench.contest import OLD, Contest, entrants, report
from bench.databases import DuckDb
from bench.harness import Bench, Timing
from bench.tools.tool import Tool
from bench.workload import Workload


def idle(bench: Bench) -> None:
    """Nothing to do: a run of one model on DuckDB, whose 365 days are loaded"""
    contest = Contest(bench, DuckDb(bench.folder), Workload(365, 1000))
    tools = [contest.enter(kind) for kind in entrants(bench)]
    timings = bench.interleaved({tool.name: partial(contest.attempt, tool, tool.idle, leaves=OLD) for tool in tools})
    report(bench, timings, peer_over=("at least", 25))


def plan(bench: Bench) -> None:
    """Planning the first run of 1,000 models of 32 days on DuckDB"""
    contest = Contest(bench, DuckDb(bench.folder), Workload(32, 1, models=1000))
    tools = []
    for kind in entrants(bench):
        tools.append(contest.unbuilt(kind))
        # The first plan fills the tool's caches, and makes its state tables.
        tools[-1].plan()
        contest.database.save(kind.name)

    def plan_again(tool: Tool) -> Timing:
        contest.database.restore(tool.name)
        return tool.plan()

    timings = bench.interleaved({tool.name: partial(plan_again, tool) for tool in tools})
    report(bench, timings, peer_over=("at least", 25))
