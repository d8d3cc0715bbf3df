"""Writes the test vectors that hold the C++ and the page's TypeScript to the same answers.

The offline page has its own code for utilization and for flame graphs. The expected values here
come from neither implementation: they are computed by brute force, straight from the definitions.
tests/unit/vectors_test.cpp and page_test.js read the files. Run this after adding a case.
"""

import json
import random
from collections import Counter
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

QUANTILES = [Fraction(1, 1000), Fraction(1, 100), Fraction(5, 100)]
WORST_WINDOWS = 10
WHOLE_PROCESS = -1


class Phase(NamedTuple):
    """Times are whole milliseconds. Only a phase named "gc" counts as a pause."""
    name: str
    thread: int
    start: int
    end: int


def levels_of(phases: list[Phase], wall: int, cores: int, per_thread: bool) -> list[list[int]]:
    """Returns the capacity in use during each millisecond, for each series."""
    pauses = [phase for phase in phases if phase.name == "gc"]
    paused = [{pause.thread for pause in pauses if pause.start <= time < pause.end}
              for time in range(wall)]
    if per_thread:
        threads = sorted({pause.thread for pause in pauses} - {WHOLE_PROCESS}) or [WHOLE_PROCESS]
        return [[0 if now & {thread, WHOLE_PROCESS} else 1 for now in paused] for thread in threads]
    return [[0 if WHOLE_PROCESS in now else max(cores - len(now), 0) for now in paused]]


def quantile(areas: list[list[int]], share: Fraction) -> float:
    """Finds, by bisection, the least area that `share` of all windows are at or below.

    A window may start at any time. Between whole milliseconds its area changes linearly.
    """
    ramps = Counter((min(pair), max(pair)) for series in areas
                    for pair in zip(series, series[1:] or series))
    low, high = Fraction(-1), Fraction(max(max(series) for series in areas))
    for _ in range(48):
        area = (low + high) / 2
        weight = sum(count * (Fraction(1) if top <= area else (area - bottom) / (top - bottom))
                     for (bottom, top), count in ramps.items() if bottom <= area)
        low, high = (low, area) if weight >= share * ramps.total() else (area, high)
    return float(high)


def point_of(levels: list[list[int]], capacity: int, window: int) -> dict[str, object]:
    areas = [[sum(series[start:start + window]) for start in range(len(series) - window + 1)]
             for series in levels]
    worst: list[tuple[int, int, int]] = []
    for area, start, series in sorted((area, start, series) for series, each in enumerate(areas)
                                      for start, area in enumerate(each)):
        if len(worst) < WORST_WINDOWS and all(
                other != series or abs(taken - start) >= window for _, taken, other in worst):
            worst.append((area, start, series))
    full = window * capacity
    return {"window": window, "minimum": round(worst[0][0] / full, 9),
            "quantiles": [round(quantile(areas, share) / full, 9) for share in QUANTILES],
            "worst": [[start, round(area / full, 9)] for area, start, _ in worst]}


def utilization_case(name: str, wall: int, cores: int, phases: list[Phase], windows: list[int],
                     per_thread: bool = False) -> dict[str, object]:
    levels = levels_of(phases, wall, cores, per_thread)
    return {"name": name, "wall": wall, "cores": cores, "per_thread": per_thread, "phases": phases,
            "points": [point_of(levels, 1 if per_thread else cores, each) for each in windows]}


def random_utilization_case(seed: int) -> dict[str, object]:
    chance = random.Random(seed)
    wall = chance.choice([40, 300, 3000])
    phases = []
    for _ in range(chance.randint(3, 20)):
        start = chance.randrange(wall)
        phases.append(Phase("gc", chance.choice([WHOLE_PROCESS, 1, 1, 2, 2, 3, 3]), start,
                            start + chance.randint(0, 12)))
    windows = [1, chance.randint(2, 15), chance.randint(16, wall - 1), wall]
    return utilization_case(f"random {seed}", wall, chance.randint(1, 4), phases, windows,
                            seed % 2 == 1)


def utilization_cases() -> list[dict[str, object]]:
    def gc(thread: int, start: int, end: int) -> Phase:
        return Phase("gc", thread, start, end)

    stop = [gc(WHOLE_PROCESS, 40, 50)]
    overlapping = [gc(1, 10, 30), gc(1, 15, 20), gc(1, 25, 40), gc(2, 20, 50),
                   Phase("parse", 3, 0, 60)]
    return [
        utilization_case("one pause of the whole process", 100, 4, stop, [5, 10, 20, 100]),
        utilization_case("per thread, though no thread pauses", 100, 4, stop, [20, 100], True),
        utilization_case("nested pauses count once", 60, 4, overlapping, [1, 15, 60]),
        utilization_case("nested pauses, per thread", 60, 4, overlapping, [1, 35, 60], True),
        utilization_case("more paused threads than cores", 20, 2,
                         [gc(thread, 4 + thread, 12) for thread in range(1, 5)], [2, 10]),
        utilization_case("pauses at both ends, one running past the end", 50, 2,
                         [gc(WHOLE_PROCESS, 0, 3), gc(1, 45, 70)], [3, 49, 50]),
        utilization_case("a pause of no length", 10, 1, [gc(1, 5, 5)], [3, 10]),
        utilization_case("never running", 10, 2, [gc(WHOLE_PROCESS, 0, 10)], [3, 10]),
        utilization_case("exactly 1% of the threads is idle", 10, 1,
                         [gc(1, 0, 10)] + [gc(thread, 0, 1) for thread in range(2, 101)], [10],
                         True),
    ] + [random_utilization_case(seed) for seed in range(8)]


def flame_case(name: str, stacks: list[tuple[str, int]], search: str) -> dict[str, object]:
    """A frame is named by its path from the root, and has the samples of every stack through it."""
    def frames(direction: int) -> dict[str, int]:
        totals: Counter[str] = Counter()
        for stack, count in stacks:
            names = stack.split(";")[::direction]
            for depth in range(1, len(names) + 1):
                totals[";".join(names[:depth])] += count
        return dict(sorted((+totals).items()))

    return {"name": name, "stacks": stacks, "frames": frames(1), "inverted_frames": frames(-1),
            "search": search, "matched": sum(count for stack, count in stacks if search in stack)}


def flame_cases() -> list[dict[str, object]]:
    chance = random.Random(1)
    stacks = [(";".join(chance.choices("abc", k=chance.randint(1, 5))), chance.randint(1, 9))
              for _ in range(40)]
    return [
        flame_case("a caller has samples of its own",
                   [("cc;main", 2), ("cc;main;parse", 5), ("cc;main;emit", 3)], "parse"),
        flame_case("equal stacks are added up", [("cc;f", 1), ("ld;f", 4), ("cc;f", 2)], "f"),
        flame_case("recursion is matched once",
                   [("cc;f;f;f", 3), ("cc;f;g;f", 2), ("cc;g", 1)], "f"),
        flame_case("one name is a prefix of another",
                   [("a;x", 1), ("a::b;x", 2), ("a", 4), ("a;y", 8)], "::"),
        flame_case("a stack without samples has no frame", [("cc;f", 0), ("cc;g", 3)], "f"),
        flame_case("random", stacks, "c"),
    ]


def main() -> None:
    for name, cases in (("utilization", utilization_cases()), ("flame_graph", flame_cases())):
        lines = ",\n".join(json.dumps(case) for case in cases)
        (Path(__file__).parent / f"{name}.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
