"""tidy.py BUILD CACHE FILE...: runs clang-tidy on the sources that have not already passed.

A pass is remembered under a hash of the file's flags, of everything that it includes, and of the
linter and its settings, so any checkout can reuse it.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
TIDY = "clang-tidy-22"
BPF_FLAGS = ("-target", "bpf", "-D__TARGET_ARCH_x86", "-I.", "-Iarch/x86_64",
             "-isystem", "vmlinux/x86_64")
# The build for x86-64 does not compile these sources. The libraries' headers are the same for both.
ARM64_FLAGS = ("--target=aarch64-linux-gnu", "-std=c++20", "-I.", "-Iuserspace", "-Iarch/arm64",
               "-idirafter", "/usr/include")
FIXTURE_FLAGS = ("-include", "userspace/instrument/phaseprof.h")
# A unity file includes sources, and may lie where no .clang-tidy is found.
UNITY_OPTIONS = ("--config-file=.clang-tidy", "--checks=-bugprone-suspicious-include")


class Unit(NamedTuple):
    path: str
    flags: tuple[str, ...]


def output_of(command: list[str]) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True)


def sources_in(unit: Path) -> list[str]:
    """A unity build compiles generated files, each of which includes several sources."""
    if unit.parent.name != "Unity":
        return [str(unit)]
    return re.findall(r'#include "(.*)"', unit.read_text())


def units_by_file(build: Path) -> dict[str, Unit]:
    """Most of clang-tidy's time goes to headers, so it checks the same units as are compiled."""
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        unit = Unit(os.path.relpath(entry["file"], ROOT), tuple(words[1:words.index("-o")]))
        for source in sources_in(Path(entry["file"])):
            units[os.path.relpath(source, ROOT)] = unit
    return units


@cache
def digest_of(path: str) -> bytes:
    return hashlib.sha256((ROOT / path).read_bytes().replace(bytes(ROOT), b"")).digest()


def key_of(source: str, flags: tuple[str, ...], version: str) -> str:
    included = output_of(["clang-16", "-M", "-w", *flags, source]).replace("\\\n", " ")
    settings = [str(folder / ".clang-tidy") for folder in Path(source).parents]
    key = hashlib.sha256((version + source + str(flags).replace(str(ROOT), "")).encode())
    settings.append(".clang-tidy")
    for path in shlex.split(included)[1:] + [each for each in settings if (ROOT / each).exists()]:
        key.update(digest_of(path))
    return key.hexdigest()


def main() -> int:
    build, passes = Path(sys.argv[1]), Path(sys.argv[2])
    passes.mkdir(parents=True, exist_ok=True)
    known_units = units_by_file(build)
    version = output_of([TIDY, "--version"]).strip().splitlines()[0]

    def unit_of(source: str) -> Unit:
        if source.startswith("bpf/"):
            return Unit(source, BPF_FLAGS)
        if source.startswith("arch/arm64/"):
            return Unit(source, ARM64_FLAGS)
        return known_units.get(source, Unit(source, FIXTURE_FLAGS))

    def passes_lint(unit: Unit) -> bool:
        source, flags = unit
        stamp = passes / key_of(source, flags, version)
        if not stamp.exists():
            options = UNITY_OPTIONS if Path(source).parent.name == "Unity" else ()
            result = subprocess.run([TIDY, "--quiet", *options, source, "--", *flags], cwd=ROOT,
                                    text=True, capture_output=True)
            if result.returncode != 0:
                print(result.stdout or result.stderr, flush=True)
                return False
        stamp.touch()
        return True

    units = sorted({unit_of(file) for file in sys.argv[3:] if not file.endswith(".h")})
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes_lint, units)).count(False)
    print(f"clang-tidy: {failures} of {len(units)} units have warnings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
