"""Makes many dbt commands in one process cheaper. Nothing here changes what a command sends to the warehouse."""

import gc
from unittest import mock

from dbt_common.behavior_flags import BehaviorFlagRendered
from dbt_common.tests import enable_test_caching


def take_shortcuts() -> None:
    # Otherwise each command parses dbt's own macros again.
    enable_test_caching()
    # dbt walks the stack for each of an adapter's flags, only to name a module in a message. That is half a command.
    mock.patch.object(BehaviorFlagRendered, "_default_source", staticmethod(lambda: "dbt")).start()
    # dbt's modules are no garbage, and are slow to look through.
    gc.freeze()
    gc.set_threshold(100_000)
