"""What Sluice says in dbt's log."""

from pathlib import Path

from dbt_common.events.base_types import EventLevel
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note

START_FOLDER = Path.cwd().resolve()  # Suggested commands are for this one. dbt later moves to the project's.


def say(message: str, is_error: bool = False) -> None:
    """Never a warning, which --warn-error would turn into a failure that dbt alone does not have."""
    fire_event(Note(msg=f"Sluice: {message}"), level=EventLevel.ERROR if is_error else EventLevel.INFO)


def debug(message: str) -> None:
    fire_event(Note(msg=f"Sluice: {message}"), level=EventLevel.DEBUG)
