"""Usage: wheel_engine FOLDER. Puts the built Sluice and its libraries there, and prints the wheel's tag."""

import os
import platform
import re
import sys
from pathlib import Path

from scripts.bundle import ROOT, assemble, output_of

GLIBC = (2, 28)
TAG = f"py3-none-manylinux_{GLIBC[0]}_{GLIBC[1]}_{platform.machine()}"
# Those of glibc itself. Any other must be in the wheel.
HOST_LIBRARIES = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util)\.so\.\d")


def check_portable(folder: Path) -> None:
    binaries = [folder / "bin/sluice", *folder.rglob("*.so*")]
    names = {binary.name for binary in binaries}
    for binary in binaries:
        headers = output_of(f"{platform.machine()}-conda-linux-gnu-objdump", "--private-headers", binary)
        versions = [(int(major), int(minor)) for major, minor in re.findall(r"\bGLIBC_(\d+)\.(\d+)", headers)]
        if max(versions, default=GLIBC) > GLIBC:
            sys.exit(f"wheel: {binary.name} needs a glibc that is newer than {TAG} allows; remove build/ and .env/")
        for needed in re.findall(r"NEEDED\s+(\S+)", headers):
            if needed not in names and not HOST_LIBRARIES.fullmatch(needed):
                sys.exit(f"wheel: {binary.name} needs {needed}, which is not in the build environment")


def main() -> None:
    folder = Path(sys.argv[1])
    assemble(Path(os.environ.get("SLUICE_BUILD", ROOT / "build")), Path(os.environ["SLUICE_ENV"]).resolve(), folder)
    check_portable(folder)
    print(TAG)


if __name__ == "__main__":
    main()
