#!/usr/bin/env python3
"""Compares the headers and templates that phaseprof finds in clang with those of -ftime-trace.

Each source is compiled several times under `phaseprof record -F 999`, with -ftime-trace on, so that
both measure the same work. A share is the time during which a header or a template was anywhere in
the chain, over the time of the whole compile. The check passes if at least 8 of the top 10 of each
kind are in the top 10 of -ftime-trace, with shares within 20% of its own, and if at most
0.3% of the samples are unreadable. It needs root.

With no sources it checks googletest, and a file that uses nlohmann-json and <regex>.
"""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
GOOGLETEST = Path("/usr/src/googletest")
SOURCES = [GOOGLETEST / "googletest/src/gtest-all.cc", ROOT / "tests/fixtures/json_regex.cpp"]
TOP = 10
LEAST_IN_COMMON = 8
TOLERANCE = 0.2
MOST_UNREADABLE = 0.003
KINDS = {"Source": "file", "InstantiateClass": "template", "InstantiateFunction": "template"}

Key = tuple[str, str]  # A kind and a name.
TOTAL: Key = ("total", "")


def without_arguments(name: str) -> str:
    """Turns std::vector<int>::operator[] into std::vector::operator[]."""
    kept = ""
    depth = 0
    for token in re.findall(r"operator(?:<=>|<<=?|>>=?|[<>]=?|->\*?)|->|.", name):
        depth += token == "<"
        kept += token if depth == 0 else ""
        depth -= token == ">"
    return re.sub(r"\b(__cxx11|_V2|json_abi_\w+)::", "", kept)


def spans_of(events: list[dict[str, Any]]) -> Iterator[tuple[dict[str, Any], int, int]]:
    """Since clang 19, a file has an event for its beginning, which one for its end follows."""
    begun = []
    for event in events:
        if event["ph"] == "X":
            yield event, event["ts"], event["ts"] + event["dur"]
        elif event["ph"] == "b":
            begun.append(event)
        elif event["ph"] == "e":
            first = begun.pop()
            yield first, first["ts"], event["ts"]


def traced_times(trace: Path) -> Counter[Key]:
    spans = defaultdict(list)
    for event, start, end in spans_of(json.loads(trace.read_text())["traceEvents"]):
        kind = KINDS.get(event["name"])
        if event["name"] == "ExecuteCompiler":
            spans[TOTAL].append((start, end))
        elif kind is not None:
            spans[kind, event["args"]["detail"]].append((start, end))
    merged: dict[Key, list[tuple[int, int]]] = defaultdict(list)
    for (kind, detail), some in spans.items():
        name = os.path.realpath(detail) if kind == "file" else without_arguments(detail)
        merged[kind, name] += some
    times: Counter[Key] = Counter()
    for key, some in merged.items():
        covered = 0  # A template within itself is counted once.
        for start, end in sorted(some):
            times[key] += max(0, end - max(start, covered))
            covered = max(covered, end)
    return times


def sampled_times(recording: Path) -> Counter[Key]:
    database = sqlite3.connect(recording)
    subjects = {row[0]: row[1:] for row in database.execute(
        "SELECT id, parent_id, kind, name, category FROM subjects")}
    times: Counter[Key] = Counter()
    for at, count in database.execute(
            "SELECT subject_id, count(*) FROM samples WHERE subject_id IS NOT NULL GROUP BY 1"):
        if subjects[at][1] == "none" and subjects[at][2] != "between subjects":
            times["none", subjects[at][2]] += count
            continue
        chain = {TOTAL}
        while at is not None:
            at, kind, name, category = subjects[at]
            # -ftime-trace has no events for the main file or for variable templates.
            if (kind == "file" and at is not None) or (kind == "template" and category):
                chain.add((kind, name))
        times.update(dict.fromkeys(chain, count))
    return times


def compare(kind: str, sampled: Counter[Key], traced: Counter[Key]) -> bool:
    def top_of(times: Counter[Key]) -> list[Key]:
        return [key for key, _ in times.most_common() if key[0] == kind][:TOP]

    agreeing = 0
    print(f"  {'sampled':>8} {'traced':>8} {'ratio':>6}  {kind}")
    for key in top_of(sampled):
        ours, theirs = sampled[key] / sampled[TOTAL], traced[key] / traced[TOTAL]
        ratio = ours / theirs if theirs else float("inf")
        agrees = key in top_of(traced) and abs(ratio - 1) <= TOLERANCE
        agreeing += agrees
        print(f"  {ours:8.1%} {theirs:8.1%} {ratio:6.2f} {' ' if agrees else '!'}{key[1]}")
    print(f"  {agreeing} of {TOP} agree")
    return agreeing >= LEAST_IN_COMMON


def check(source: Path, options: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # -ftime-trace reads the wall clock, so the compiler and its session get the most priority.
        compile_all = ('[ ! -e /proc/self/autogroup ] || echo -20 >/proc/self/autogroup; '
                       'for run in $(seq "$0"); do nice -n -20 "$@" -o "$run.o" || exit; done')
        subprocess.run(
            [options.phaseprof.resolve(), "record", "-q", "-F", "999", "--preset", "clang", "--",
             "setsid", "-w", "sh", "-c", compile_all, str(options.runs),
             options.clang, "-std=c++17", "-c", source,
             f"-I{GOOGLETEST}/googletest", f"-I{GOOGLETEST}/googletest/include",
             "-ftime-trace", "-ftime-trace-granularity=0",
             "-emit-llvm", "-Xclang", "-disable-llvm-passes"],
            cwd=folder, check=True, timeout=3600)
        sampled = sampled_times(folder / "phaseprof.db")
        traces = [traced_times(trace) for trace in folder.glob("*.json")]
    traced = Counter({key: int(median(trace[key] for trace in traces)) for key in traces[0]})
    reasons = {key[1]: count for key, count in sampled.items() if key[0] == "none"}
    print(f"{source.name} with {options.clang}: {sampled[TOTAL]} samples, besides {reasons}")
    is_readable = reasons.get("unreadable", 0) <= MOST_UNREADABLE * sampled[TOTAL]
    return all([compare(kind, sampled, traced) for kind in ("file", "template")]) and is_readable


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phaseprof", type=Path, default=ROOT / "build/phaseprof")
    parser.add_argument("--clang", default="clang++", help="the compiler to check")
    parser.add_argument("--runs", type=int, default=5, help="how often to compile each source")
    parser.add_argument("sources", nargs="*", type=Path, default=SOURCES)
    options = parser.parse_args()
    return 0 if all([check(source.resolve(), options) for source in options.sources]) else 1


if __name__ == "__main__":
    sys.exit(main())
