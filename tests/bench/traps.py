"""What a probe's trap costs, which is in no program's run time."""

import statistics
from pathlib import Path

from measure import output_of, run

REPEATS = 7


def added_seconds(phaseprof: str, flags: list[str], column: int, folder: Path) -> float:
    source = Path(__file__).with_suffix(".c")
    run(["gcc", "-O2", "-static", "-o", "traps", str(source)], folder)

    def median(wrapper: list[str]) -> float:
        return statistics.median(float(output_of([*wrapper, "./traps"], folder).split()[column])
                                 for _ in range(REPEATS))
    record = [phaseprof, "record", "-q", "--as-root", "--no-presets", *flags, "--"]
    return median(record) - median([])


def trap_seconds(phaseprof: str, folder: Path) -> float:
    """A span is two hits, each of the dear kind: an instruction that is stepped."""
    return added_seconds(phaseprof, ["--phase", "marked"], 0, folder) / 2
