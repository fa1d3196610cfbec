"""A day's run on a real PostgreSQL that is far away."""

from functools import partial

from bench.daily.graph import CHANGE_SOURCE, CREATE_SOURCE, chains, check_rows
from bench.daily.link import link_to
from bench.daily.tools import Dbt, Project, Sluice, SluiceWithRange, SqlBuild, SqlMesh
from bench.databases import private_postgres
from bench.harness import Bench, Figure, Target, Timing

ROUND_TRIP_SECONDS = 0.1
MODELS = chains(8, ["view", "microbatch", "table", "merge", "table"])


def daily(bench: Bench) -> None:
    """A day's run of 40 models on PostgreSQL, 100 ms a round trip"""
    kinds: list[type[Project]] = [Sluice, SluiceWithRange]
    if bench.peers:
        kinds += [Dbt, SqlMesh, SqlBuild]
    round_trips: dict[str, int] = {}
    with private_postgres() as database, link_to(database.server.port) as link:
        database.sql(";".join(CREATE_SOURCE))
        database.save("source")
        login = {**database.login(), "port": link.port}
        tools = [kind(bench.new_folder(), "postgres", login, MODELS) for kind in kinds]
        for tool in tools:
            database.restore("source")
            tool.first_run()
            database.sql(CHANGE_SOURCE)
            database.save(tool.name)

        def run(tool: Project) -> Timing:
            database.restore(tool.name)
            link.start_counting(ROUND_TRIP_SECONDS)
            timing = tool.daily_run()
            round_trips[tool.name] = max(link.round_trips, round_trips.get(tool.name, 0))
            check_rows(MODELS, lambda query: int(database.sql(query)), tool.name)
            return timing

        timings = bench.interleaved({tool.name: partial(run, tool) for tool in tools})

    for name, timing in timings.items():
        bench.report_timing(name, timing)
        target: Target = ("at most", 250) if name.startswith(Sluice.name) else None
        bench.report(Figure(f"{name}: round trips", round_trips[name], "", target))
    del timings[SluiceWithRange.name]
    ours = timings.pop(Sluice.name).seconds
    if timings:
        fastest = min(timing.seconds for timing in timings.values())
        bench.report(Figure("the faster peer over Sluice", fastest / ours, "x", ("at least", 4)))
