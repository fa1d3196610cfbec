"""The keys of meta.sluice."""

from __future__ import annotations

import difflib
from typing import Any

# With their defaults. The last six are for `sluice --manifest`.
SETTINGS: dict[str, Any] = {
    "enabled": True,
    "reuse": True,
    "fill_gaps": False,
    "test_batches": False,
    "state_schema": "",
    "event_time_format": "",
    "changes": None,
    "changes_since": None,
    "max_shrink": None,
    "frozen_before": None,
    "undo_for": None,
    "skip_empty": False,
    "allow": [],
    "mode": "",
    "batches_per_query": 1,
    "on_stray_rows": "",
    "on_edit": "",
}


class SettingError(Exception):
    pass


def read_settings(given: object) -> dict[str, Any]:
    if given is None:
        return SETTINGS
    if not isinstance(given, dict):
        raise SettingError("meta.sluice must be a mapping, as in {enabled: false}")
    for key, value in given.items():
        if key not in SETTINGS:
            near = difflib.get_close_matches(str(key), SETTINGS, n=1)
            raise SettingError(f"meta.sluice has no key `{key}`" + (f"; did you mean `{near[0]}`?" if near else ""))
        if isinstance(SETTINGS[key], bool) and not isinstance(value, bool) and (key, value) != ("reuse", "whole"):
            other = ', or "whole"' if key == "reuse" else ""
            raise SettingError(f"meta.sluice.{key} must be true or false, without quotes{other}")
        if isinstance(SETTINGS[key], str) and not isinstance(value, str):
            raise SettingError(f"meta.sluice.{key} must be text")
    return {**SETTINGS, **given}


def setting(given: object, key: str) -> Any:
    """For looking ahead. A mistake is reported at the model's own turn."""
    try:
        return read_settings(given)[key]
    except SettingError:
        return SETTINGS[key]
