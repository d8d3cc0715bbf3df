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

ROOT = Path(__file__).resolve().parents[2]
TIDY = "clang-tidy-16"
BPF_FLAGS = ["-target", "bpf", "-D__TARGET_ARCH_x86", "-isystem", "vmlinux/x86_64"]
FIXTURE_FLAGS = ["-include", "userspace/instrument/phaseprof.h"]


def output_of(command: list[str]) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True)


def sources_in(unit: Path) -> list[str]:
    """A unity build compiles generated files, each of which includes several sources."""
    if unit.parent.name != "Unity":
        return [str(unit)]
    return re.findall(r'#include "(.*)"', unit.read_text())


def flags_by_file(build: Path) -> dict[str, list[str]]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        for source in sources_in(Path(entry["file"])):
            flags[os.path.relpath(source, ROOT)] = words[1:words.index("-o")]
    return flags


@cache
def digest_of(path: str) -> bytes:
    return hashlib.sha256((ROOT / path).read_bytes()).digest()


def key_of(source: str, flags: list[str], version: str) -> str:
    included = output_of(["clang-16", "-M", "-w", *flags, source]).replace("\\\n", " ")
    settings = [str(folder / ".clang-tidy") for folder in Path(source).parents]
    key = hashlib.sha256((version + source + str(flags).replace(str(ROOT), "")).encode())
    for path in shlex.split(included)[1:] + [each for each in settings if (ROOT / each).exists()]:
        key.update(digest_of(path))
    return key.hexdigest()


def main() -> int:
    build, passes = Path(sys.argv[1]), Path(sys.argv[2])
    passes.mkdir(parents=True, exist_ok=True)
    known_flags = flags_by_file(build)
    version = output_of([TIDY, "--version"]).strip().splitlines()[0]

    def passes_lint(source: str) -> bool:
        flags = known_flags.get(source, BPF_FLAGS if source.startswith("bpf/") else FIXTURE_FLAGS)
        stamp = passes / key_of(source, flags, version)
        if not stamp.exists():
            result = subprocess.run([TIDY, "--quiet", source, "--", *flags], cwd=ROOT, text=True,
                                    capture_output=True)
            if result.returncode != 0:
                print(result.stdout or result.stderr, flush=True)
                return False
        stamp.touch()
        return True

    sources = [file for file in sys.argv[3:] if not file.endswith(".h")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(passes_lint, sources)).count(False)
    print(f"clang-tidy: {failures} of {len(sources)} files have warnings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
