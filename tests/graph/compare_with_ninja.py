"""Compares a recording's graph with ninja's own, and its headers with those that -MD listed.

    phaseprof record -o build.db -- ninja -C BUILD      (a clean build)
    compare_with_ninja.py build.db BUILD

It prints each difference, with the reason where there is a known one, and fails on any other.
"""

import os
import re
import sqlite3
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field

# What a compiler reads beside its sources: its own programs and libraries, and locales.
TOOLCHAIN = re.compile(r"^/etc/|^/usr/(lib|share)/locale/|/gconv/|/os-release$|/zoneinfo/")


@dataclass
class Step:
    name: str
    reads: set[str]
    writes: set[str]
    needs: set[int] = field(default_factory=set)


@dataclass
class Target:
    """One of ninja's outputs. The paths are absolute, but may lead through symbolic links."""

    rule: str = ""
    inputs: set[str] = field(default_factory=set)
    order_only: set[str] = field(default_factory=set)
    headers: set[str] = field(default_factory=set)


def varints(blob: bytes) -> list[int]:
    numbers, number, shift = [], 0, 0
    for byte in blob:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            numbers.append(number)
            number = shift = 0
    return numbers


def read_steps(recording: str) -> dict[int, Step]:
    database = sqlite3.connect(f"file:{recording}?mode=ro", uri=True)
    paths = dict(database.execute("SELECT id, path FROM paths"))
    steps = {
        number: Step(name, {paths[at] for at in varints(reads)},
                     {paths[at] for at in varints(writes)})
        for number, name, reads, writes in database.execute(
            "SELECT id, name, reads, writes FROM steps JOIN step_files ON step_id = id")}
    for number, needed in database.execute("SELECT step_id, needs_id FROM edges"):
        steps[number].needs.add(needed)
    return steps


def ninja_tool(*arguments: str) -> list[str]:
    return subprocess.check_output(["ninja", "-t", *arguments], text=True).splitlines()


def read_targets() -> dict[str, Target]:
    targets: dict[str, Target] = defaultdict(Target)
    names = [line.rpartition(": ")[0] for line in ninja_tool("targets", "all")]
    target, is_input = Target(), False
    for line in ninja_tool("query", *names):
        if not line.startswith(" "):
            target = targets[os.path.abspath(line[:-1])]
        elif not line.startswith("    "):
            is_input = line.startswith("  input: ")
            if is_input and target.rule in ("", "phony"):
                target.rule = line.removeprefix("  input: ")
        elif is_input:
            bars, _, name = line.strip().rpartition("| ")
            (target.order_only if bars == "|" else target.inputs).add(os.path.abspath(name))
    for line in ninja_tool("deps"):
        if line.startswith(" "):
            target.headers.add(os.path.realpath(line.strip()))
        elif line:
            target = targets[os.path.abspath(line.partition(": #deps")[0])]
    return dict(targets)


def upstream(paths: set[str], targets: dict[str, Target], only_phony: bool) -> set[str]:
    """The paths, with what they stand for if they are phony; or else with all that they need."""
    found: set[str] = set()
    waiting = list(paths)
    while waiting:
        path = waiting.pop()
        target = targets.get(path)
        if path not in found and target and (target.rule == "phony" or not only_phony):
            waiting += target.inputs if only_phony else target.inputs | target.order_only
        found.add(path)
    return found


def is_program(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


def compare_headers(step: Step, listed: set[str], tally: Counter[str]) -> None:
    read = {path for path in step.reads if not TOOLCHAIN.search(path) and not is_program(path)}
    tally["compiles"] += 1
    tally["equal headers"] += len(read & listed)
    for path in sorted(read ^ listed):
        tally["unexplained"] += 1
        print(f"{step.name}: {path} is only in {'the recording' if path in read else '-MD'}")


def compare_edges(number: int, steps: dict[int, Step], targets: dict[str, Target],
                  tally: Counter[str]) -> None:
    step = steps[number]
    makers = {path: at for at, each in steps.items() for path in each.writes if at != number}
    own = [targets[path] for path in step.writes if path in targets]
    direct = upstream({path for each in own for path in each.inputs | each.headers}, targets, True)
    real = {os.path.realpath(path) for path in direct}
    declared = {makers[path] for path in real if path in makers}
    ordered = {makers.get(path) for path in upstream(step.writes, targets, False)}
    tally["equal edges"] += len(declared & step.needs)
    for needed in sorted(declared ^ step.needs):
        if needed in step.needs:
            reason = "read, but ninja only orders it indirectly" if needed in ordered else None
        else:
            reason = None if step.reads & steps[needed].writes else "declared, but never opened"
        tally[reason or "unexplained"] += 1
        print(f"{step.name} -> {steps[needed].name}: {reason or 'UNEXPLAINED'}")


def main() -> int:
    steps = read_steps(sys.argv[1])
    os.chdir(sys.argv[2])
    targets = read_targets()
    tally: Counter[str] = Counter()
    for number, step in steps.items():
        outputs = [targets[path] for path in step.writes if path in targets]
        if not outputs:
            tally["steps that wrote no regular file that ninja knows"] += 1
            print(f"{step.name}: wrote no regular file that ninja knows")
            continue
        compare_edges(number, steps, targets, tally)
        listed = {path for each in outputs for path in each.headers}
        # CMake 3.27 and later have the linker list its inputs too. The edges cover those.
        if listed and not any(map(is_program, listed)):
            compare_headers(step, listed, tally)
    print(", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
    return 1 if tally["unexplained"] or not tally["equal edges"] else 0


if __name__ == "__main__":
    sys.exit(main())
