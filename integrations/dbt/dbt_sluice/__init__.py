"""Sluice's plugin for dbt, which finds this package by its name and loads what `plugins` lists."""

from dbt.plugins.manager import dbtPlugin

from dbt_sluice.notes import say


class Sluice(dbtPlugin):  # type: ignore[misc]
    def initialize(self) -> None:
        # dbt's classes are no stable interface.
        try:
            from dbt_sluice import patches

            patches.install()
        except (ImportError, AttributeError) as error:
            say(f"dbt runs every model, because Sluice does not know this version of it: {error}")


plugins = [Sluice]
