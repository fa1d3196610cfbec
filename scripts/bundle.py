"""Installs the built Sluice with the libraries that it needs, so that it runs wherever it is moved."""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PLUGINS = Path("lib/sluice")
# Not lib/ itself, where these would stand in for the system's own under a prefix such as /usr/local.
RUNTIME = PLUGINS / "runtime"
LICENCES = Path("share/doc/sluice/licenses")
# Packages that end up inside our own files.
COMPILED_IN = {"libboost-headers", "nlohmann_json", "tomlplusplus", "tzdata"}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_needed(binaries: list[Path], environment: Path) -> dict[str, Path]:
    """By the name that the loader asks for. The C library stays the host's."""
    listing = output_of("ldd", *binaries)
    if missing := sorted(set(re.findall(r"(\S+) => not found", listing))):
        sys.exit(f"bundle: cannot find {', '.join(missing)}; run ./dev build again")
    found = {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (.+) \(0x", listing)}
    return {name: path for name, path in found.items() if path.is_relative_to(environment)}


def point_at_host(library: bytes, environment: Path) -> bytes:
    """Conda writes its prefix into libraries. Here they must look in the host's folders, as for /etc/odbcinst.ini."""
    prefix = os.fsencode(environment)

    def respell(text: re.Match[bytes]) -> bytes:
        moved = text[0].replace(prefix + b"/etc", b"/etc").replace(prefix + b"/var", b"/var").replace(prefix, b"/usr")
        if len(moved) > len(text[0]):
            sys.exit(f"bundle: the environment's path, {environment}, is too short to replace; set SLUICE_ENV")
        return moved.ljust(len(text[0]), b"\0")

    return re.sub(re.escape(prefix) + rb"[^\0]*", respell, library)


def copy_licences(libraries: set[Path], environment: Path, folder: Path) -> None:
    wanted = {str(path.relative_to(environment)) for path in libraries}
    lines = ["Sluice is bundled with these conda-forge packages. The folders here hold their licences.", ""]
    folder.mkdir(parents=True)
    for record in sorted(environment.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in COMPILED_IN and wanted.isdisjoint(package["files"]):
            continue
        copy = folder / package["name"]
        # The package cache has most of the texts, unless it was cleaned. A few packages install theirs.
        if (cached := Path(package.get("extracted_package_dir", record), "info/licenses")).is_dir():
            shutil.copytree(cached, copy)
        for name in package["files"]:
            if name.startswith("share/licenses/"):
                copy.mkdir(exist_ok=True)
                shutil.copy(environment / name, copy)
        note = "" if copy.is_dir() else " (no licence text was available)"
        lines.append(f"{package['name']} {package['version']}: {package.get('license', 'not stated')}{note}")
    (folder / "INDEX.txt").write_text("\n".join(lines) + "\n")


def assemble(build: Path, environment: Path, folder: Path) -> None:
    output_of("cmake", "--install", build, "--prefix", folder)
    ours = [folder / "bin/sluice", *sorted((folder / PLUGINS).glob("*.so"))]
    libraries = libraries_needed(ours, environment)
    (folder / RUNTIME).mkdir()
    for name, path in libraries.items():
        (folder / RUNTIME / name).write_bytes(point_at_host(path.read_bytes(), environment))
    for binary in ours:
        run_path = f"$ORIGIN/{os.path.relpath(folder / RUNTIME, binary.parent)}"
        output_of("cmake", f"-DFILE={binary}", f"-DRUN_PATH={run_path}", "-P", ROOT / "cmake/set_run_path.cmake")
    copy_licences(set(libraries.values()), environment, folder / LICENCES)


def install(build: Path, environment: Path, prefix: Path) -> None:
    """Each file is renamed into place, so a Sluice that is running keeps the ones it has open."""
    prefix.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".sluice-", dir=prefix) as staging:
        assemble(build, environment, Path(staging))
        for file in [path for path in Path(staging).rglob("*") if not path.is_dir()]:
            destination = prefix / file.relative_to(staging)
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, destination)
    print(prefix / "bin/sluice")


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def package(build: Path, environment: Path, folder: Path, compression: int) -> None:
    version = output_of(build / "bin/sluice", "--version").split()[1]
    name = f"sluice-{version}-linux-{platform.machine()}"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".sluice-", dir=folder) as staging:
        assemble(build, environment, Path(staging, name))
        unfinished = Path(staging, f"{name}.tar.gz")
        with tarfile.open(unfinished, "w:gz", compresslevel=compression) as archive:
            archive.add(Path(staging, name), name, filter=without_owner)
        print(unfinished.replace(folder / unfinished.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["install", "package"])
    parser.add_argument("folder", type=Path, help="the prefix to install into, or the folder for the archive")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--environment", type=Path, required=True, help="the conda environment of the build")
    parser.add_argument("--compression", type=int, choices=range(10), default=6, help="gzip's level, for the archive")
    options = parser.parse_args()
    places = options.build, options.environment.resolve(), options.folder.resolve()
    try:
        if options.action == "install":
            install(*places)
        else:
            package(*places, options.compression)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bundle: {error}")


if __name__ == "__main__":
    main()
