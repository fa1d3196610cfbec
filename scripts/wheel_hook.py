"""Puts the program and its libraries in the wheel that hatchling makes. It runs in the Python that is installing."""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class EngineHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.staging = tempfile.TemporaryDirectory(prefix="sluice-wheel-")
        engine = Path(self.staging.name) / "engine"
        # pip's settings for this Python would hide the packages of the build environment's own.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        dev = ["bash", str(Path(self.root) / "dev")]
        if "SLUICE_BUILD" not in environment:
            subprocess.run([*dev, "build"], check=True, env=environment)
        assemble = [*dev, "exec", "python", "-B", "-m", "scripts.wheel_engine", str(engine)]
        tag = subprocess.check_output(assemble, cwd=self.root, env=environment, text=True).strip()
        build_data.update(pure_python=False, tag=tag)
        build_data["force_include"][str(engine)] = "dbt_sluice/engine"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()
