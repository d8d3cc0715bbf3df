"""phaseprof beside perf, on googletest: the CPU from recording through to written stacks."""

import sys
import tempfile
from pathlib import Path

from measure import bpf_seconds, build_cpu, counters, prepare_build, report, run, summary, verdict
from traps import trap_seconds

TIMES_CHEAPER_THAN_PERF = {99: 5, 999: 10}
MAX_PEAK_BYTES = 150e6
MIN_WHOLE_STACKS = 0.999
OTHER_BUILDS = {
    "rustc": "cp -r /usr/share/cargo/registry/regex-syntax-0.* crate; cd crate; rustc -O "
             "--edition 2018 --crate-type lib --cfg 'feature=\"unicode-gencat\"' src/lib.rs",
    "go": "GOCACHE=$PWD/go-cache go build -a net/http",
}


def perf_cpu(compiler: str, rate: int, folder: Path) -> float:
    """Without --no-inline, perf script spends nearly all its time in addr2line."""
    build = prepare_build(compiler, folder)
    flags = ["-q", "-N", "-F", str(rate), "--call-graph", "dwarf,65528"]
    record = run(["perf", "record", *flags, "--", *build], folder).cpu - build_cpu(folder)
    script = run(["perf", "script", "--no-inline"], folder).cpu
    (folder / "perf.data").unlink()
    return record + script


def own_cost(phaseprof: str, compiler: str, rate: int, trap: float,
             folder: Path) -> tuple[list[float], int]:
    """The CPU of our processes, of BPF and of traps; and the peak of our memory."""
    build = prepare_build(compiler, folder)
    flags = ["--bpf-stats", "-F", str(rate), "--folded", "out.folded"]
    cost = run([phaseprof, "record", *flags, "--", *build], folder, watch_memory=True)
    recording = folder / "phaseprof.db"
    return [cost.cpu - build_cpu(folder), bpf_seconds(recording),
            trap * counters(recording)["marker_hits"]], cost.peak_bytes


def compare(phaseprof: str, compiler: str, rate: int, trap: float, folder: Path) -> bool:
    peer = perf_cpu(compiler, rate, folder)
    parts, peak_bytes = own_cost(phaseprof, compiler, rate, trap, folder)
    is_met = peer / sum(parts) >= TIMES_CHEAPER_THAN_PERF[rate] and peak_bytes < MAX_PEAK_BYTES
    print(f"| {compiler} | {rate} Hz | {build_cpu(folder):.0f} s |",
          " + ".join(f"{part:.2f}" for part in parts), "s |",
          f"{peer:.1f} s | {peer / sum(parts):.1f} |",
          f"{peak_bytes / 1e6:.0f} MB | {verdict(is_met)} |", flush=True)
    return is_met


def measure_whole_stacks(phaseprof: str, tool: str, folder: Path) -> bool:
    build = (["bash", "-ec", OTHER_BUILDS[tool]] if tool in OTHER_BUILDS
             else prepare_build(tool, folder))
    run([phaseprof, "record", "-F", "999", "--", *build], folder)
    totals = summary(phaseprof, folder)
    outcomes = ", ".join(f"{count:,} {name}" for name, count in
                         totals["samples_by_stack"].items() if count)
    return report(tool, f"{totals['whole_stack_ratio']:.3%}: {outcomes}",
                  totals["whole_stack_ratio"] >= MIN_WHOLE_STACKS)


def main() -> int:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        phaseprof, folder = sys.argv[1], Path(name)
        trap = trap_seconds(phaseprof, folder)
        print("| Compiler | Rate | Build | phaseprof + BPF + traps | perf | Times cheaper "
              "| Peak memory | Targets |\n" + "|---" * 8 + "|", flush=True)
        results = [compare(phaseprof, compiler, rate, trap, folder)
                   for compiler in ("g++", "clang++") for rate in TIMES_CHEAPER_THAN_PERF]
        print("\n| Whole stacks | | Target |\n|---|---|---|")
        results += [measure_whole_stacks(phaseprof, tool, folder)
                    for tool in ("g++", "clang++", *OTHER_BUILDS)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
