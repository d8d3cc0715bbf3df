"""How cost and losses grow with the rate, the work and the host."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import counters, prepare_build, report, run, summary, timed

MAX_GROWTH = 12
MAX_FAST_BYTES = 500e6
# A script, and the smaller number to give it.
LOADS = {
    "distinct stacks": ("./storms stacks {}", 20_000),
    "processes": ("./storms processes {}", 20_000),
    "binaries": ("for i in $(seq {}); do cp apple tool$i; ./tool$i 2; rm tool$i; done", 500),
}


def measure_fast_sampling(phaseprof: str, folder: Path) -> bool:
    build = prepare_build("clang++", folder)
    cost = run([phaseprof, "record", "-F", "9999", "--", *build], folder, watch_memory=True)
    totals = summary(phaseprof, folder)
    lost = totals["lost_samples"] + totals["lost_events"]
    dropped = counters(folder / "phaseprof.db")["degraded.stacks_dropped"]
    return report("clang++ on every core at 9999 Hz",
                  f"{totals['samples']:,} samples; {lost} lost, {dropped} stacks dropped; "
                  f"{cost.peak_bytes / 1e6:.0f} MB",
                  lost + dropped == 0 and cost.peak_bytes < MAX_FAST_BYTES)


def costs_of(phaseprof: str, script: str, folder: Path) -> list[float]:
    """The CPU and memory of recording, and the time and memory of exporting."""
    cost = run([phaseprof, "record", "--no-presets", "-F", "9999", "--", "sh", "-ec", script],
               folder, watch_memory=True)
    return [counters(folder / "phaseprof.db")["overhead_cpu_ns"], cost.peak_bytes,
            *timed([phaseprof, "export", "phaseprof.db", "--format", "folded"], folder)]


def measure_growth(phaseprof: str, load: str, folder: Path) -> bool:
    script, count = LOADS[load]
    few, many = (costs_of(phaseprof, script.format(each), folder) for each in (count, 10 * count))
    ratios = [more / less for less, more in zip(few, many)]
    return report(f"From {count:,} to {10 * count:,} {load}",
                  "`record`: {:.1f} times the CPU, {:.1f} the memory; `export`: {:.1f}, {:.1f}"
                  .format(*ratios), max(ratios) <= MAX_GROWTH)


def main() -> int:
    phaseprof = sys.argv[1]
    programs = Path(phaseprof).parent / "tests/bin"
    print("| Scale | | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        for fixture in ("storms", "apple"):
            shutil.copy(programs / "fixtures" / fixture, folder)
        results = [measure_fast_sampling(phaseprof, folder),
                   *(measure_growth(phaseprof, load, folder) for load in LOADS),
                   subprocess.call([programs / "large_host_bench", folder / "state"]) == 0]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
