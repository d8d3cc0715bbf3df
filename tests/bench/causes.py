"""What reading causes adds to a recording of googletest at 99 Hz, beside clang's -ftime-trace."""

import statistics
import sys
import tempfile
from pathlib import Path

from measure import build_cpu, counters, prepare_build, run, verdict

TURNS = 3
MAX_SHARE = 0.0005


def recording_cost(phaseprof: str, compiler: str, flags: list[str],
                   folder: Path) -> tuple[float, float]:
    """The sampler's BPF time and phaseprof's own CPU time, as shares of the build's CPU time."""
    build = prepare_build(compiler, folder)
    cost = run([phaseprof, "record", "--bpf-stats", *flags, "--", *build], folder)
    total = build_cpu(folder)
    sampler = counters(folder / "phaseprof.db")["bpf_run_ns.on_timer"] / 1e9
    return sampler / total, (cost.cpu - total) / total


def measure_causes(phaseprof: str, compiler: str, folder: Path) -> bool:
    added = []
    for _ in range(TURNS):
        without = recording_cost(phaseprof, compiler, ["--no-causes"], folder)
        with_causes = recording_cost(phaseprof, compiler, [], folder)
        added.append([after - before for before, after in zip(without, with_causes)])
    in_bpf, in_userspace = (statistics.median(part) for part in zip(*added))
    is_met: bool = in_bpf + in_userspace <= MAX_SHARE
    print(f"| Causes, {compiler} | {in_bpf:.3%} in BPF + {in_userspace:.3%} in userspace "
          f"| {verdict(is_met)} |", flush=True)
    return is_met


def clang_cpu(flags: str, folder: Path) -> float:
    build = prepare_build("clang++", folder)
    run(["cmake", "googletest", f"-DCMAKE_CXX_FLAGS={flags}"], folder)
    run(build, folder)
    return build_cpu(folder)


def main() -> int:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        phaseprof, folder = sys.argv[1], Path(name)
        print("| | Share of the build's CPU time | Target |\n|---|---|---|", flush=True)
        results = [measure_causes(phaseprof, compiler, folder) for compiler in ("g++", "clang++")]
        ratios = [clang_cpu("-ftime-trace", folder) / clang_cpu("", folder) for _ in range(TURNS)]
        print(f"| `clang++ -ftime-trace` | {statistics.median(ratios) - 1:.1%} | |")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
