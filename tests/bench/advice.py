"""Whether advice saves what it says, and whether 99 Hz names the same causes as 999 Hz.

advice.py PHASEPROF [COMPILER...] builds parts of two real projects with CMake: googletest's samples
and some of phaseprof's own sources. It pastes the best advice for each into CMakeLists.txt.
Then it compiles each source both ways, without the profiler, and takes the kernel's account of CPU.

A shared machine's speed can drift by 20% between builds, which would hide the result. So the two
ways take turns, file by file, and savings are compared as shares of the CPU before the change.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import output_of, report, run

USERSPACE = Path(__file__).resolve().parent.parent.parent / "userspace"
TARGETS = ("googletest_samples", "phaseprof_part")
MAX_ERROR = 0.3
TOP = 5

PROJECT = f"""
cmake_minimum_required(VERSION 3.20)
project(advice CXX)
set(CMAKE_CXX_STANDARD 20)
file(GLOB samples /usr/src/googletest/googletest/samples/*_unittest.cc)
add_library(googletest_samples OBJECT ${{samples}})
file(GLOB part {USERSPACE}/base/*.cpp)
list(FILTER part EXCLUDE REGEX version)
add_library(phaseprof_part OBJECT ${{part}})
target_include_directories(phaseprof_part PRIVATE {USERSPACE})
target_compile_options(phaseprof_part PRIVATE -O2)
"""


class Builds:
    def __init__(self, phaseprof: str, compiler: str, folder: Path) -> None:
        self.phaseprof, self.compiler, self.folder = phaseprof, compiler, folder

    def configure(self, name: str, project: str) -> None:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).mkdir()
        (self.folder / name / "CMakeLists.txt").write_text(project)
        run(["cmake", ".", "-G", "Ninja", f"-DCMAKE_CXX_COMPILER={self.compiler}"],
            self.folder / name)

    def commands(self, name: str, target: str) -> list[str]:
        lines = output_of(["ninja", "-t", "commands", target], self.folder / name).splitlines()
        return sorted(lines, key=lambda line: ("-x c++-header" not in line, line.split()[-1]))

    def record(self, name: str, frequency: int) -> None:
        self.configure("build", PROJECT)
        run([self.phaseprof, "record", "-F", str(frequency), "-o", name, "--",
             "ninja", "-C", "build", f"-j{os.cpu_count()}"], self.folder)

    def rows(self, name: str, view: str, target: str = "*") -> Any:
        return json.loads(output_of([self.phaseprof, "report", name, view, "--format", "json",
                                     "--step", f"*/{target}.dir/*"], self.folder))

    def cpu(self, name: str, target: str = "*") -> float:
        return float(sum(step["cpu_seconds"] for step in self.rows(name, "steps", target)))


def check_savings(builds: Builds) -> bool:
    best = {target: builds.rows("before.db", "advice", target)[0] for target in TARGETS}
    lines = [advice["how"].removeprefix("Add to CMakeLists.txt: ") for advice in best.values()]
    builds.configure("plain", PROJECT)
    builds.configure("advised", PROJECT + "\n".join(lines) + "\n")
    results = []
    for target, advice in best.items():
        precompile, *rest = builds.commands("advised", target)
        before, after = 0.0, run(["sh", "-c", precompile], builds.folder / "advised").cpu
        for plain, advised in zip(builds.commands("plain", target), rest, strict=True):
            before += run(["sh", "-c", plain], builds.folder / "plain").cpu
            after += run(["sh", "-c", advised], builds.folder / "advised").cpu
        said = advice["saves_cpu_seconds"] / builds.cpu("before.db", target)
        saved = 1 - after / before
        results.append(report(f"{builds.compiler}: {advice['action']}; saves within 30%",
                              f"said {said:.1%}, saved {saved:.1%} of {before:.1f} s",
                              abs(saved - said) <= MAX_ERROR * said))
    return all(results)


def check_top_five(builds: Builds) -> bool:
    builds.record("close.db", 999)
    results = []
    for view, key in (("headers", "header"), ("templates", "template"), ("compiled", "function"),
                      ("passes", "pass")):
        usual, close = (builds.rows(name, view)[:TOP] for name in ("before.db", "close.db"))
        shared = len({row[key] for row in usual} & {row[key] for row in close})
        results.append(report(
            f"{builds.compiler}: the top five `{view}` are the same at 99 and 999 Hz",
            f"{shared} of {TOP}, in {builds.cpu('before.db'):.0f} s of CPU; "
            f"the fifth rests on {usual[-1]['samples']} samples", shared == TOP))
    return all(results)


def main() -> int:
    print("| Advice and causes | | Target |\n|---|---|---|")
    results = []
    for compiler in sys.argv[2:] or ("g++", "clang++"):
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            builds = Builds(sys.argv[1], compiler, Path(folder))
            builds.record("before.db", 99)
            results += [check_savings(builds), check_top_five(builds)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
