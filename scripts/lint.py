"""Runs clang-format, clang-tidy, ruff and mypy over the repository, or over the files named."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TRANSLATION_UNITS = {".c", ".cpp"}
C_FAMILY = TRANSLATION_UNITS | {".h", ".hpp"}
GCC_ONLY_FLAGS = {"-Wshadow=local", "-Winvalid-pch", "-Werror"}
# What a release shipped, which must never change.
FROZEN = ("tests/release/0.1.0/", "tests/release/c5475d4/")


def repository_files() -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    listing = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return [Path(name) for name in listing.splitlines() if (ROOT / name).is_file() and not name.startswith(FROZEN)]


def passes(command: list[str], files: list[Path], after: Sequence[str] = ()) -> bool:
    if not files:
        return True
    result = subprocess.run([*command, *map(str, files), *after], cwd=ROOT, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def clang_flags(gcc_command: str) -> list[str]:
    """The flags of a GCC command that clang takes too, without its input, output and precompiled header."""
    compiler, *words = shlex.split(gcc_command)
    toolchain = Path(compiler).parent.parent
    target = Path(compiler).name.rpartition("-")[0]
    flags = ["--no-default-config", f"--target={target}", f"--gcc-toolchain={toolchain}"]
    flags += [f"--sysroot={toolchain / target / 'sysroot'}", "-isystem", str(toolchain / "include")]
    remaining = iter(words)
    for word in remaining:
        if word in {"-include", "-o", "-c", "-x"}:
            next(remaining)
        elif word not in GCC_ONLY_FLAGS:
            flags.append(word)
    return flags


def precompiled_header(gcc_command: str) -> str | None:
    words = shlex.split(gcc_command)
    return words[words.index("-include") + 1] if "-include" in words else None


def units_by_source(compiled: Iterable[str]) -> dict[Path, Path]:
    """The unit in which each source is compiled: itself, or the one that includes all of its library."""
    units = {Path(file): Path(file) for file in compiled}
    for unit in [file for file in units if file.parent.name == "Unity"]:
        units |= {Path(source): unit for source in re.findall(r'#include "(.*)"', unit.read_text())}
    return units


def clang_tidy_passes(sources: list[Path], build: Path) -> bool:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {entry["file"]: entry["command"] for entry in entries}
    unit_of = units_by_source(commands)
    if unbuilt := [source for source in sources if ROOT / source not in unit_of]:
        print(f"lint: no CMake target has {', '.join(map(str, unbuilt))}")
        return False
    units = sorted({unit_of[ROOT / source] for source in sources})

    jobs = int(os.environ.get("SLUICE_JOBS", os.cpu_count() or 1))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        # Parsing the standard library once saves a third of the time, as it does in the build.
        headers = {precompiled_header(commands[str(unit)]) for unit in units}
        compiled = {header: f"{folder}/{number}.pch" for number, header in enumerate(headers) if header}

        def precompile(header: str) -> bool:
            flags = [*clang_flags(commands[f"{header}.cxx"]), "-w", "-fpch-instantiate-templates"]
            return passes(["clang", *flags, "-o", compiled[header], "-x", "c++-header"], [Path(header)])

        def tidy(unit: Path) -> bool:
            command = commands[str(unit)]
            header = precompiled_header(command)
            flags = clang_flags(command) + (["-include-pch", compiled[header]] if header else [])
            return passes(["clang-tidy", "--quiet", "--config-file=.clang-tidy"], [unit], ["--", *flags])

        return all(list(pool.map(precompile, compiled))) and all(list(pool.map(tidy, units)))


def layers_pass(files: list[Path]) -> bool:
    """Whether each folder of core/ includes only the folders that come before it in core/CMakeLists.txt."""
    order = re.findall(r"add_subdirectory\((\w+)\)", (ROOT / "core/CMakeLists.txt").read_text())
    upward = [
        f"lint: {file} includes core/{used}, which comes after it in core/CMakeLists.txt"
        for file in files
        if file.parts[0] == "core"
        for used in re.findall(r'#include "core/(\w+)/', (ROOT / file).read_text())
        if order.index(used) > order.index(file.parts[1])
    ]
    for line in upward:
        print(line)
    return not upward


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
        # Most of a file's cost is in the headers that it shares with its library, so a whole library is one unit.
        build = ROOT / ("build-separate" if options.files else "build")
        results = [
            passes(["clang-format", "--dry-run", "--Werror"], c_family),
            layers_pass(c_family),
            passes(["ruff", "format", "--check"], python),
            passes(["ruff", "check"], python),
            passes(["mypy"], [file for file in python if file.parts[0] != "tests"]),
            clang_tidy_passes([file for file in c_family if file.suffix in TRANSLATION_UNITS], build),
        ]
        print(
            f"lint: {len(c_family)} C and C++ files, {len(python)} Python files: {'ok' if all(results) else 'FAILED'}"
        )
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
