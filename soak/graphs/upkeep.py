"""Rounds in which a person looks after the project: undoes a bad load, renames a model, or tries an edit."""

from dataclasses import replace
from datetime import timedelta

from soak.checks import Violation
from soak.graphs.play import Play, Round
from soak.graphs.project import BEGIN

TRIAL = ("--target", "dev", "--defer", "db")


class Upkeep(Play):
    def rounds(self) -> dict[Round, int]:
        return {**super().rounds(), self.rename: 2, self.try_edit: 2, self.undo: 7 * self.world.project.keeps_undo}

    def undo(self) -> None:
        world, roots = self.world, self.world.project.roots()
        first = max(BEGIN + timedelta(days=self.rng.randrange(8)), world.intact_from.date() + timedelta(days=1))
        end = first + timedelta(days=self.rng.randint(1, 3))
        stored = [model.name for model in world.project.models if model.shape.strategy != "view"]
        chosen = self.rng.choice((roots, stored))
        good = world.contents(chosen)
        spoil = f"UPDATE raw.events SET amount = amount + %d WHERE ts >= '{first}' AND ts < '{end}'"
        world.query(spoil % 1000)
        restate = ["--select", *chosen, "--event-time-start", str(first), "--event-time-end", str(end)]
        # It may end in a doubt, and is undone all the same.
        world.sluice(world.command("run", *self.rng.choice((restate, ["--select", *chosen, "--full-refresh"]))))
        undo = ["undo", "--request", world.last_results()["request_id"]]
        if chosen is roots and self.rng.random() < 0.7:
            world.sluice(world.command("run", "--exclude", *roots))
        world.query(spoil % -1000)

        self.score.rounds["undo"] += 1
        if self.with_fault(undo, scheduled=False, retries=False) != 0:
            again = world.sluice(undo)
            if again.status != 0 and "no rows are kept" not in again.output:
                raise Violation("failed: `undo` did not succeed, with no fault and no other run")
        if world.contents(chosen) != good:
            raise Violation("not undone: a table lacks the rows that it had before the request")
        self.settle()

    def rename(self) -> None:
        world = self.world
        model = self.rng.choice(world.project.models)
        world.project = world.project.with_name(model.name, f"{model.name}_new")
        world.transcript.append(f"edit: {model.name} is renamed")
        world.query(f"ALTER TABLE IF EXISTS raw.kept_{model.name} RENAME TO kept_{model.name}_new")
        self.work("rename", [["run"]])
        if self.rng.random() < 0.5:
            world.succeed(["prune", "--drop"])
            if world.query(f"SELECT 1 WHERE to_regclass('analytics.{model.name}') IS NOT NULL"):
                raise Violation(f"untidy: {model.name} is still there after its rename and a prune")
            self.settle()

    def try_edit(self) -> None:
        world, project = self.world, self.world.project
        if world.purged_before:
            return self.pass_time()
        self.score.rounds["trial"] += 1
        model = self.rng.choice(project.models)
        tried = [each for each in project.models if model in project.lineage(each.name)]
        production = world.contents(each.name for each in project.models)
        world.query("DROP SCHEMA IF EXISTS dev CASCADE")
        for offset in self.rng.sample(range(50, 99), 2):
            world.project = project.with_model(replace(model, offset=offset))
            run = world.command("run", *TRIAL, "--select", "state:modified+")
            self.with_fault(run, scheduled=False, retries=False)
            self.until_done(run)
            for each in tried:
                sql = world.project.by_name[each.name].direct_sql("dev", "analytics" if each is model else "dev")
                self.score.tables_compared += 1
                if world.gives_other_rows(f"SELECT id, ts, kind, amount FROM dev.{each.name}", sql):
                    raise Violation(f"wrong table: dev.{each.name} differs from its SQL after exit 0")
        differs = any(
            world.gives_other_rows(f"TABLE dev.{each.name}", f"TABLE analytics.{each.name}") for each in tried
        )
        if world.sluice(["diff", *TRIAL]).status != differs:
            raise Violation("wrong diff: its exit status does not say whether the tables differ")
        if world.contents(production) != production:
            raise Violation("wrong table: a trial has written production")
        world.query("DROP SCHEMA dev CASCADE")
        world.project = project
        return self.settle()
