"""What the presets cost a build, and how long record takes to start and to stop with them."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import bpf_seconds, build_cpu, counters, output_of, prepare_build, run, verdict
from traps import REPEATS, added_seconds, trap_seconds

MAX_SHARE_OF_BUILD = 0.002
MAX_START_SECONDS = 0.5
MAX_STOP_SECONDS = 1.0


def measure_presets(phaseprof: str, compiler: str, trap: float, folder: Path) -> bool:
    build = prepare_build(compiler, folder)
    run([phaseprof, "record", "--bpf-stats", "--", *build], folder)
    recording = folder / "phaseprof.db"
    hits = counters(recording)["marker_hits"]
    markers = counters(recording)["bpf_run_ns.on_marker"] / 1e9
    share = (markers + hits * trap) / build_cpu(folder)
    # Context switches, memory and lifecycles are followed with or without any marker.
    tracking = (bpf_seconds(recording, leave_out="on_timer") - markers) / build_cpu(folder)
    print(f"| {compiler} | {hits} x {trap * 1e6:.1f} us | {markers * 1e3:.1f} ms "
          f"| {share:.3%} | {verdict(share < MAX_SHARE_OF_BUILD)} | {tracking:.3%} |", flush=True)
    return share < MAX_SHARE_OF_BUILD


def measure_start_and_stop(phaseprof: str, folder: Path) -> bool:
    record = [phaseprof, "record", "-q", "--as-root"]
    starts, stops = [], []
    for _ in range(REPEATS):
        launched = time.time()
        ran = float(output_of([*record, "--", "date", "+%s.%N"], folder))
        starts.append(ran - launched)
        stops.append(time.time() - ran)
    start, stop = statistics.median(starts), statistics.median(stops)
    is_met = start < MAX_START_SECONDS and stop < MAX_STOP_SECONDS
    print(f"| {start:.2f} s | {stop:.2f} s | {verdict(is_met)} |", flush=True)
    return is_met


def main() -> int:
    phaseprof = sys.argv[1]
    results = []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        print("| Compiler | Hits x trap | BPF | Share of the build | Target | Tracking |")
        print("|---" * 6 + "|")
        trap = trap_seconds(phaseprof, folder)
        results += [measure_presets(phaseprof, compiler, trap, folder)
                    for compiler in ("g++", "clang++")]
        print("\n| Start-up | Shutdown | Targets |\n|---|---|---|")
        results.append(measure_start_and_stop(phaseprof, folder))
        allocation = added_seconds(phaseprof, ["--allocs"], 1, folder)
        print(f"\n--allocs adds {allocation * 1e6:.0f} us to each malloc with its free.")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
