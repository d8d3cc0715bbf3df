"""phaseprof beside perf, on googletest: the CPU from recording through to written stacks."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import bpf_seconds, build_cpu, prepare_build, run, verdict

TIMES_CHEAPER_THAN_PERF = {99: 5, 999: 15}
MAX_PEAK_BYTES = 150e6
MIN_WHOLE_STACKS = 0.995


def perf_cpu(compiler: str, rate: int, folder: Path) -> float:
    build = prepare_build(compiler, folder)
    record = run(["perf", "record", "-q", "-N", "-F", str(rate), "--call-graph", "dwarf,65528", "--", *build], folder)
    script = run(["perf", "script", "--no-inline"], folder)
    (folder / "perf.data").unlink()
    return record.cpu - build_cpu(folder) + script.cpu


def compare(phaseprof: str, compiler: str, rate: int, folder: Path) -> bool:
    peer = perf_cpu(compiler, rate, folder)
    build = prepare_build(compiler, folder)
    cost = run([phaseprof, "record", "--bpf-stats", "-F", str(rate), "--folded", "out.folded", "--", *build],
               folder, watch_memory=True)
    recording = folder / "phaseprof.db"
    own = cost.cpu - build_cpu(folder)
    kernel = bpf_seconds(recording)
    summary = json.loads(subprocess.check_output([phaseprof, "report", recording, "--format", "json"]))
    ratio = peer / (own + kernel)
    is_met = (ratio >= TIMES_CHEAPER_THAN_PERF[rate] and cost.peak_bytes < MAX_PEAK_BYTES
              and summary["whole_stack_ratio"] >= MIN_WHOLE_STACKS)
    print(f"| {compiler} | {rate} Hz | {build_cpu(folder):.1f} s | {peer:.2f} s | {own:.2f} + {kernel:.2f} s "
          f"| 1/{ratio:.1f} | {cost.peak_bytes / 1e6:.0f} MB | {summary['whole_stack_ratio']:.2%} "
          f"| {verdict(is_met)} |", flush=True)
    return is_met


def main() -> int:
    print("| Compiler | Rate | Build | perf | phaseprof + BPF | Ratio | Peak memory | Whole stacks | Targets |")
    print("|---|---|---|---|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        results = [compare(sys.argv[1], compiler, rate, Path(folder))
                   for compiler in ("g++", "clang++") for rate in TIMES_CHEAPER_THAN_PERF]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
