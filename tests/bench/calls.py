"""What libphaseprof-instrument costs for each call, beside uftrace on the same program."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import RUNS, report, run, timed

MAX_RATIO = 0.5
MAX_GROWTH = 1.1


def calls_of(number: int) -> int:
    previous, count = 1, 1
    for _ in range(number - 1):
        previous, count = count, previous + count + 1
    return count


def seconds(command: list[str], folder: Path) -> tuple[float, float]:
    """The median of wall time, and of CPU time."""
    walls, cpus = [], []
    for _ in range(RUNS):
        start = time.monotonic()
        cpus.append(run(command, folder).cpu)
        walls.append(time.monotonic() - start)
    return statistics.median(walls), statistics.median(cpus)


def nanoseconds_per_call(wrapper: list[str], folder: Path) -> list[float]:
    """Two sizes are run, so that the cost of starting and ending falls out."""
    few, many = (seconds([*wrapper, "./fibonacci", str(number)], folder) for number in (20, 33))
    return [1e9 * (more - less) / (calls_of(33) - calls_of(20)) for less, more in zip(few, many)]


def main() -> int:
    library = Path(sys.argv[1]).with_name("libphaseprof-instrument.so")
    ours = ["env", f"LD_PRELOAD={library}", "PHASEPROF_THROTTLE_COUNT=0", "PHASEPROF_OUTPUT=calls"]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        source = Path(__file__).with_name("fibonacci.c")
        run(["gcc", "-O2", "-finstrument-functions", "-o", "fibonacci", str(source)], folder)
        wrappers: list[list[str]] = [[], ours, ["uftrace", "record", "--no-libcall"]]
        plain, own, peer = (nanoseconds_per_call(wrapper, folder) for wrapper in wrappers)
        print("| Call trees | | Target |\n|---|---|---|")
        results = []
        for at, clock in enumerate(["Wall", "CPU"]):
            cost, peer_cost = own[at] - plain[at], peer[at] - plain[at]
            results.append(report(
                f"{clock} time added to a call, at most half of uftrace's",
                f"{cost:.0f} ns; uftrace: {peer_cost:.0f} ns; {cost / peer_cost:.2f}",
                cost <= MAX_RATIO * peer_cost))
        few, many = (timed([*ours, "./fibonacci", number], folder)[1] / 1024
                     for number in ("20", "36"))
        results.append(report(f"Peak RSS with {calls_of(20):,} calls, and with {calls_of(36):,}",
                              f"{few:.0f} KiB, {many:.0f} KiB", many <= MAX_GROWTH * few))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
