"""Runs clang-format, clang-tidy, ruff and mypy over the repository, or over the files named."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TRANSLATION_UNITS = {".c", ".cpp"}
C_FAMILY = TRANSLATION_UNITS | {".h", ".hpp"}
GCC_ONLY_FLAGS = {"-Wshadow=local", "-Winvalid-pch", "-Werror"}


def repository_files() -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    listing = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return [Path(name) for name in listing.splitlines() if (ROOT / name).is_file()]


def passes(command: list[str], files: list[Path]) -> bool:
    if not files:
        return True
    result = subprocess.run([*command, *map(str, files)], cwd=ROOT, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def clang_arguments(gcc_command: str) -> list[str]:
    """Drops what only GCC understands, its precompiled header included."""
    arguments: list[str] = []
    for word in shlex.split(gcc_command):
        if word.endswith("cmake_pch.hxx"):
            arguments.pop()
        elif word not in GCC_ONLY_FLAGS:
            arguments.append(word)
    return arguments


def clang_tidy_passes(units: list[Path]) -> bool:
    if not units:
        return True
    entries = json.loads((ROOT / "build/compile_commands.json").read_text())
    by_file = {entry["file"]: entry for entry in entries}
    for entry in by_file.values():
        entry["arguments"] = clang_arguments(entry.pop("command"))
    jobs = int(os.environ.get("SLUICE_JOBS", os.cpu_count() or 1))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(by_file.values())))
        return all(list(pool.map(lambda unit: passes(["clang-tidy", "--quiet", "-p", folder], [unit]), units)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="paths from the repository's root")
    parser.add_argument("--fix-format", action="store_true", help="reformat instead of checking")
    options = parser.parse_args()

    files = options.files or repository_files()
    c_family = [file for file in files if file.suffix in C_FAMILY]
    python = [file for file in files if file.suffix == ".py"]
    if options.fix_format:
        results = [
            passes(["clang-format", "-i"], c_family),
            passes(["ruff", "check", "--select", "I", "--fix"], python),
            passes(["ruff", "format"], python),
        ]
    else:
        results = [
            passes(["clang-format", "--dry-run", "--Werror"], c_family),
            passes(["ruff", "format", "--check"], python),
            passes(["ruff", "check"], python),
            passes(["mypy"], [file for file in python if file.parts[0] != "tests"]),
            clang_tidy_passes([file for file in c_family if file.suffix in TRANSLATION_UNITS]),
        ]
        print(
            f"lint: {len(c_family)} C and C++ files, {len(python)} Python files: {'ok' if all(results) else 'FAILED'}"
        )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
