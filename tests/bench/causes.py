"""What causes add to the cost of watching googletest at 99 Hz, beside clang's -ftime-trace."""

import statistics
import sys
import tempfile
from pathlib import Path

from measure import build_cpu, prepare_build, run, verdict
from service import added_by_feature

TURNS = 3
MAX_SHARE = 0.0005


def measure_causes(phaseprof: str, compiler: str, folder: Path) -> bool:
    in_bpf, in_userspace = added_by_feature(phaseprof, "causes = false", compiler, folder)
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
