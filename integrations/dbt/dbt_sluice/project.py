"""What the plugin asks of dbt's manifest."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timezone
from functools import cached_property
from typing import Any

from dbt_sluice.engine import Message
from dbt_sluice.settings import setting
from dbt_sluice.warehouses import KNOWN

# Projects often replace these, and they change no table.
HARMLESS_MACROS = {"set_query_tag", "unset_query_tag"}


def is_microbatch(node: Any) -> bool:
    return bool(
        node.config.get("materialized") == "incremental" and node.config.get("incremental_strategy") == "microbatch"
    )


def is_ephemeral(node: Any) -> bool:
    return bool(node.config.get("materialized") == "ephemeral")


def own_settings(node: Any) -> Any:
    return (node.config.get("meta") or getattr(node, "meta", None) or {}).get("sluice")


def seconds(time: datetime) -> int:
    return int(time.replace(tzinfo=timezone.utc).timestamp())


def without_adapter(macro_name: str) -> str:
    return re.sub(r"^[a-z]+__", "", macro_name)


class Project:
    def __init__(self, config: Any, manifest: Any, adapter: Any) -> None:
        self.config, self.manifest, self.adapter = config, manifest, adapter
        self.warehouse = KNOWN[adapter.type()]
        self._overrides: dict[tuple[str, str], str] = {}

    def relation_of(self, node: Any) -> Any:
        return self.adapter.Relation.create_from(self.config, node)

    def is_users(self, macro: Any) -> bool:
        return macro.package_name not in ("dbt", f"dbt_{self.adapter.type()}")

    def overriding_macro(self, node: Any) -> str:
        """One of the project's own that takes part in building the node. Empty if dbt's own macros do it all."""
        key = (node.config.get("materialized"), node.package_name)
        if key not in self._overrides:
            self._overrides[key] = self._find_override(*key)
        return self._overrides[key]

    def _find_override(self, materialized: str, package: str) -> str:
        macros, root = self.manifest.macros, self.config.project_name
        materialization = self.manifest.find_materialization_macro_by_name(root, materialized, self.adapter.type())
        if materialization is None or self.is_users(materialization):
            return str(materialization.name if materialization else materialized)
        reached = [materialization.unique_id]
        for key in reached:
            reached += [each for each in macros[key].depends_on.macros if each not in reached]
        names = {without_adapter(macros[key].name) for key in reached} - HARMLESS_MACROS
        packages = {root, package, *(self.config.get_macro_search_order("dbt") or [])} - {"dbt"}
        return next(
            (m.name for m in macros.values() if m.package_name in packages and without_adapter(m.name) in names), ""
        )

    def is_remote_duckdb(self, node: Any) -> bool:
        if self.adapter.type() != "duckdb":
            return False
        credentials = self.config.credentials
        attached = [each for each in credentials.attach or [] if (each.alias or each.path) == node.database]
        paths = [credentials.path, *(f"{each.type}:" if each.type else each.path for each in attached)]
        is_elsewhere = any(re.match(r"(?!duckdb:)[a-z]\w+:", str(path), re.IGNORECASE) for path in paths)
        return bool(is_elsewhere or getattr(credentials, "remote", None) or credentials.disable_transactions)

    def behind(self, start: Any, stops_at: Callable[[Any], bool] = lambda _: False) -> dict[str, Any]:
        """The node's ancestors, by their ids."""
        found: dict[str, Any] = {}
        keys = list(start.depends_on.nodes)
        while keys:
            key = keys.pop()
            node = self.manifest.sources.get(key) or self.manifest.nodes.get(key)
            if key not in found and node is not None:
                found[key] = node
                keys += [] if stops_at(node) else getattr(getattr(node, "depends_on", None), "nodes", [])
        return found

    def ancestors_of(self, nodes: list[Any]) -> set[str]:
        found: set[str] = set()
        for node in nodes:
            found.update(self.behind(node, lambda each: each.unique_id in found))
        return found

    @cached_property
    def models(self) -> dict[str, Any]:
        return {key: node for key, node in self.manifest.nodes.items() if node.resource_type == "model"}

    @cached_property
    def run_end_hooks(self) -> list[Any]:
        return [node for node in self.manifest.nodes.values() if "on-run-end" in node.tags]

    @cached_property
    def ledger_schema(self) -> list[str]:
        """Where the records of builds and tests go. It must not depend on what a command selects."""
        stored = [node for node in self.models.values() if not is_ephemeral(node)] or list(self.manifest.nodes.values())
        target = (self.config.credentials.database, self.config.credentials.schema)
        first = min(stored, key=lambda node: (node.database != target[0], node.schema != target[1], node.schema))
        database, schema, _ = self._parts(first)
        return [database, min(filter(None, (setting(own_settings(n), "state_schema") for n in stored)), default=schema)]

    def name_of(self, node: Any) -> str:
        is_own = node.package_name == self.config.project_name
        return str(node.search_name if is_own else f"{node.package_name}.{node.search_name}")

    def _parts(self, node: Any) -> list[str]:
        relation = self.relation_of(node)

        def part(kind: str) -> str:
            name = getattr(relation, kind) or ""
            return str(relation.quoted(name) if name and getattr(relation.quote_policy, kind) else name)

        return [part("database") if self.warehouse.names_database else "", part("schema"), part("identifier")]

    def describe(self, node: Any, parents: list[str]) -> Message:
        """For the engine, to which it is a view unless it is a microbatch model."""
        described = {
            "name": self.name_of(node),
            "relation": self._parts(node),
            "event_time": node.config.event_time or "",
            "parents": parents,
        }
        if is_microbatch(node) and isinstance(node.config.begin, datetime):
            described.update(
                batch_size=str(node.config.batch_size),
                begin=seconds(node.config.begin),
                checksum=node.checksum.checksum,
                state_schema=setting(own_settings(node), "state_schema"),
            )
        return described

    def describe_models(self) -> list[Message]:
        return [
            {
                **self.describe(
                    node, [self.name_of(self.models[key]) for key in node.depends_on.nodes if key in self.models]
                ),
                "materialized": "view" if is_ephemeral(node) else node.config.materialized,
            }
            for node in self.models.values()
        ]
