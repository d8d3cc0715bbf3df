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


def perf_cpu(compiler: str, rate: int, folder: Path) -> tuple[float, float]:
    """With inlined frames, as perf script and phaseprof both give by default, and without."""
    build = prepare_build(compiler, folder)
    flags = ["-q", "-N", "-F", str(rate), "--call-graph", "dwarf,65528"]
    record = run(["perf", "record", *flags, "--", *build], folder).cpu - build_cpu(folder)
    # Where libc has debug files this takes minutes. Cut short, its helpers' CPU would be lost.
    plain = run(["perf", "script"], folder).cpu
    no_inline = run(["perf", "script", "--no-inline"], folder).cpu
    (folder / "perf.data").unlink()
    return record + plain, record + no_inline


def compare(phaseprof: str, compiler: str, rate: int, folder: Path) -> bool:
    peer, lean_peer = perf_cpu(compiler, rate, folder)
    build = prepare_build(compiler, folder)
    flags = ["--bpf-stats", "-F", str(rate), "--folded", "out.folded"]
    cost = run([phaseprof, "record", *flags, "--", *build], folder, watch_memory=True)
    recording = folder / "phaseprof.db"
    own = cost.cpu - build_cpu(folder)
    kernel = bpf_seconds(recording)
    summary = subprocess.check_output([phaseprof, "report", recording, "--format", "json"])
    whole = json.loads(summary)["whole_stack_ratio"]
    is_met = (peer / (own + kernel) >= TIMES_CHEAPER_THAN_PERF[rate]
              and cost.peak_bytes < MAX_PEAK_BYTES and whole >= MIN_WHOLE_STACKS)
    print(f"| {compiler} | {rate} Hz | {build_cpu(folder):.0f} s | {own:.2f} + {kernel:.2f} s "
          f"| {peer:.0f} s (1/{peer / (own + kernel):.0f}) "
          f"| {lean_peer:.1f} s (1/{lean_peer / (own + kernel):.1f}) "
          f"| {cost.peak_bytes / 1e6:.0f} MB | {whole:.2%} | {verdict(is_met)} |", flush=True)
    return is_met


def main() -> int:
    print("| Compiler | Rate | Build | phaseprof + BPF | perf | perf, `--no-inline` "
          "| Peak memory | Whole stacks | Targets |\n" + "|---" * 9 + "|", flush=True)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        results = [compare(sys.argv[1], compiler, rate, Path(folder))
                   for compiler in ("g++", "clang++") for rate in TIMES_CHEAPER_THAN_PERF]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
