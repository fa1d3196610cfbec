"""The faults in which a second run meets the first."""

import signal
import time
from collections.abc import Callable

from soak.project import Process, Project
from soak.site import Fault

STOP_AND_UNLOCK = "stop, unlock, resume"
STOP_PAST_LEASE = "stop, lease expires, resume"
SHORT_LEASE_SECONDS = 1


def lease_key(fault: Fault | None) -> str:
    """For the connection in sluice.toml."""
    return f"lease_seconds = {SHORT_LEASE_SECONDS if fault and fault.kind == STOP_PAST_LEASE else 300}"


def run_rival(project: Project, fault: Fault, once_started: Callable[[], None] = lambda: None) -> None:
    """A new request from another folder, or a `retry` of the very request that is still running."""
    is_new = project.workload.repeatable and fault.variant // 2 % 2 == 1
    rival = project.elsewhere() if is_new else project
    with rival.start(*(rival.request() if is_new else ["retry"])) as process:
        once_started()
        rival.finish(process)


def stop_for_rival(project: Project, fault: Fault, process: Process) -> None:
    """Freezes the run while it loses its lease and a rival runs, and then lets it go on."""
    process.send_signal(signal.SIGSTOP)
    if fault.kind == STOP_AND_UNLOCK:
        project.sluice("unlock")
    else:
        time.sleep(SHORT_LEASE_SECONDS + 0.05)
    run_rival(project, fault)
    process.send_signal(signal.SIGCONT)
