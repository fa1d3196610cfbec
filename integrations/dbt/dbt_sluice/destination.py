"""Lands batches in the model's table, or in a rebuild beside it, with dbt's own macros."""

from __future__ import annotations

import re
from copy import deepcopy
from typing import Any

from dbt_sluice.microbatch import Batch, Model, Window

# dbt has dropped the old table long before its last batch, so a post-hook may reuse the names of that table's indexes.
DROP_BACKUP = {"sql": "{% do adapter.drop_relation(make_backup_relation(this, 'table')) %}", "transaction": True}
TIME = re.compile(r"'\d{4}-\d\d-\d\d[ T\d:+]*'")


def types_of(columns: list[Any]) -> dict[str, Any]:
    return {c.name: (c.dtype, c.char_size, c.numeric_precision, c.numeric_scale) for c in columns}


class Destination:
    def __init__(self, model: Model, build: str = "") -> None:
        self._model = model
        self.is_build = bool(build)
        self.relation = model.relation_beside(build) if build else model.relation
        self._is_incremental = model.is_incremental
        self._is_configured = False
        self._created_for: Window | None = None
        self._columns: list[Any] = []
        self._context: dict[str, Any] = {}
        self._described: dict[str, list[Any]] = {}

    def load(self, batch: Batch, sql: str = "", *, pre_hooks: bool = False, post_hooks: bool = False) -> int:
        """Loads a batch as dbt does, in one transaction with its hooks. `sql` takes the place of the batch's query."""
        # dbt would have created the table from these rows, whatever their times and keys.
        # A rebuild may have its frozen rows by now.
        if batch.window == self._created_for and not self._model.query(f"select 1 from {self.relation} limit 1"):
            self._model.adapter.drop_relation(self.relation)
            self._is_incremental = False
        return self._materialize(batch, batch.node(), sql, pre_hooks, post_hooks)

    def prepare(self, batch: Batch) -> None:
        """Runs the pre-hooks, and creates or alters the table, but leaves the batch's rows out."""
        node = batch.node()
        # An empty window, so that the strategy deletes nothing.
        node.batch.event_time_end = node.config["__dbt_internal_microbatch_event_time_end"] = batch.window[0]
        self._created_for = None if self._is_incremental else batch.window
        self._materialize(
            batch, node, f"select * from (\n{batch.sql}\n) as sluice_rows where false limit 0", True, False
        )

    def _materialize(self, batch: Batch, node: Any, sql: str, pre_hooks: bool, post_hooks: bool) -> int:
        node.config.pre_hook = node.config.pre_hook if pre_hooks else []
        node.config.post_hook = node.config.post_hook if post_hooks else []
        if self.is_build:
            node.alias, node.relation_name = self.relation.identifier, str(self.relation)
            node.config.persist_docs = {}
        context = batch.context(node, self._is_incremental)
        if sql:
            context["sql"] = context["compiled_code"] = sql
        if pre_hooks and (sql or self.is_build):  # Hooks are rendered for the real table and the real batch.
            context["render"] = batch.context(batch.node(), self._is_incremental)["render"]
        if self.is_build:  # No role may read the rebuild that the table's `grants` leave out.
            context["should_revoke"] = lambda *_, **__: True
        self._columns = []
        rows = self._model.materialize(context)
        self._model.adapter.cache_added(self.relation.incorporate(dbt_created=True))
        self._is_incremental = self._is_configured = True
        return rows

    def swap(self, last: Batch, is_only_batch: bool) -> None:
        """dbt's own full refresh, from the rebuild's rows. So views, grants and indexes fare as they do under dbt."""
        model = self._model
        node = last.node()
        node.config.pre_hook = []
        context = last.context(node, is_incremental=False)
        context["sql"] = context["compiled_code"] = f"select * from {self.relation}"
        if not is_only_batch:
            render = context["render"]

            def render_as_later_batch(text: str) -> str:
                last.enter(context)
                return str(render(text))

            context["render"] = render_as_later_batch
            if model.warehouse.has_transactions:
                context["post_hooks"] = [DROP_BACKUP, *context["post_hooks"]]
        model.materialize(context)
        model.adapter.cache_added(model.relation.incorporate(dbt_created=True))

    def forget(self) -> None:
        """Takes a rebuild out of dbt's list of relations, as Sluice drops it."""
        if self.is_build:
            self._model.adapter.cache_dropped(self.relation)

    def needs_upkeep(self, batch: Batch) -> bool:
        """With each batch dbt checks the contract, applies grants and docs, and drops leftovers. Once a run will do."""
        if self._is_configured:
            return False
        model, macros = self._model, self._context_of(batch)
        leftovers = (
            macros["make_backup_relation"](self.relation, "table"),
            macros["make_intermediate_relation"](self.relation),
        )
        return bool(
            model.config("grants")
            or model.config("persist_docs")
            or model.node.config.contract.enforced
            or any(map(macros["load_cached_relation"], leftovers))
        )

    def _context_of(self, batch: Batch) -> dict[str, Any]:
        """One serves all batches, since making one is slow."""
        if not self._context:
            self._context = batch.context(batch.node(), is_incremental=True)
            self._context["this"] = self.relation
        batch.enter(self._context)
        return self._context

    def inline_statements(self, batch: Batch) -> str | None:
        """As `statements`, straight from the batch's query. Queries that differ only in times have the same columns."""
        adapter, shape = self._model.adapter, TIME.sub("", batch.sql)
        if shape not in self._described:
            view = self._model.relation_beside("sluice_columns")
            adapter.execute(f"create or replace temporary view {view} as (\n{batch.sql}\n)")
            self._described[shape] = adapter.get_columns_in_relation(view)
        return self._strategy(batch, f"(\n{batch.sql}\n) as sluice_rows", self._described[shape])

    def statements(self, batch: Batch, stage: Any) -> str | None:
        """Those of dbt's strategy, for a staged batch. None if dbt would first change the table's columns, or fail."""
        return self._strategy(batch, stage, self._model.adapter.get_columns_in_relation(stage))

    def _strategy(self, batch: Batch, stage: Any, given: list[Any]) -> str | None:
        model, context = self._model, self._context_of(batch)
        self._columns = self._columns or model.adapter.get_columns_in_relation(self.relation)
        policy = context["incremental_validate_on_schema_change"](model.config("on_schema_change"))
        starts_table = batch.window == self._created_for
        if self._would_change_columns(given, "fail" if starts_table else policy):
            return None
        if starts_table:
            names = ", ".join(column.quoted for column in given)
            return f"insert into {self.relation} ({names}) select {names} from {stage}"
        arguments = {
            "target_relation": self.relation,
            "temp_relation": stage,
            "unique_key": model.config("unique_key"),
            "dest_columns": self._columns if policy == "ignore" else given,
            "incremental_predicates": deepcopy(model.config("predicates") or model.config("incremental_predicates")),
        }
        return str(model.adapter.get_incremental_strategy_macro(context, "microbatch")(arguments))

    def _would_change_columns(self, given: list[Any], policy: str) -> bool:
        stored = {column.name: column for column in self._columns}
        if not given or any(each.name in stored and stored[each.name].can_expand_to(each) for each in given):
            return True
        if policy == "append_new_columns":
            return any(each.name not in stored for each in given)
        return policy != "ignore" and types_of(given) != types_of(self._columns)
