"""What phaseprof costs with its default settings."""

import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measure import RUNS, cpu_of, own_cgroup, prepare_build, report, run
from sampling import TIMES_CHEAPER_THAN_PERF, own_cost, perf_cpu
from service import Service, shares_of_builds
from traps import trap_seconds

MAX_SHARE_OF_BUILD = {99: 0.0035, 19: 0.0015}
MAX_IDLE_CORES = 0.0002
MAX_BYTES = 70e6
MAX_START_SECONDS = 0.1
MAX_STORM_SLOWDOWN = 0.03
IDLE_SECONDS = 120
STORM_PAIRS = 20
BUILD = f"make -B -C googletest -j{os.cpu_count()}"
# Like a configure script: a few tiny programs for each small compile.
STORM = """for i in {1..20}; do
    echo 'int main() {}' | sed s/main/main/ | cat >test.c; gcc test.c; ./a.out; expr $i + 1
    grep -q main test.c; basename "$(uname)"; rm test.c a.out
done"""
# Of all the unit's settings, only its mount namespace changes what the service does. The benchmark
# `unit` checks that under the real unit, which needs a guest.
AS_IN_THE_UNIT = ("unshare", "--mount")

StartService = Callable[..., Service]


def measure_warm(service: Service, trap: float, rate: int, title: str) -> bool:
    service.watch(BUILD)
    shares = shares_of_builds(service, trap, [BUILD])
    parts = " + ".join(f"{share:.2%}" for share in shares)
    return report(title, f"{sum(shares):.2%} = {parts}", sum(shares) <= MAX_SHARE_OF_BUILD[rate])


def measure_idle(service: Service) -> bool:
    # The first minute still has the build's window to write.
    service.watch("sleep 65")
    before = service.metric("overhead_cpu_seconds_total")
    service.watch(f"sleep {IDLE_SECONDS}")
    cores = (service.metric("overhead_cpu_seconds_total") - before) / IDLE_SECONDS
    return report("The idle service", f"{cores:.3%} of a core", cores <= MAX_IDLE_CORES)


def measure_service(start: StartService, trap: float, folder: Path) -> list[bool]:
    prepare_build("g++", folder)
    with start() as service:
        results = [measure_warm(service, trap, 99, "The warm service under a build, at 99 Hz"),
                   report("Its peak memory", f"{service.peak_bytes / 1e6:.0f} MB",
                          service.peak_bytes <= MAX_BYTES),
                   measure_idle(service)]
    with start(launcher=AS_IN_THE_UNIT) as service:
        results.append(measure_warm(service, trap, 99, "At 99 Hz, in its own mount namespace"))
    (folder / "slow.toml").write_text("frequency = 19")
    with start(config="slow.toml") as service:
        results.append(measure_warm(service, trap, 19, "At 19 Hz"))
    return results


def measure_record(phaseprof: str, trap: float, folder: Path) -> list[bool]:
    cpu = statistics.median(run([phaseprof, "record", "--", "true"], folder).cpu
                            for _ in range(RUNS))
    results = [report("`record -- true`", f"{cpu:.2f} s of CPU", cpu <= MAX_START_SECONDS)]
    for rate, target in TIMES_CHEAPER_THAN_PERF.items():
        peer, ours = perf_cpu("g++", rate, folder), own_cost(phaseprof, "g++", rate, trap, folder)
        times = peer / sum(ours[0])
        results.append(report(f"`record --folded` beside perf, at {rate} Hz",
                              f"{times:.1f} times cheaper", times >= target))
    return results


def slowdowns(start: StartService, group: Path, folder: Path, script: str,
              pairs: int) -> list[tuple[float, float]]:
    """How much the service adds to the script's CPU, and to its wall time, each with the half-width
    of its 95% confidence interval. Runs with and without the service take turns at going first."""
    def timed() -> tuple[float, float]:
        cpu, wall = cpu_of(group), time.monotonic()
        run(["bash", "-ec", f"echo $$ >{group}/cgroup.procs; {script}"], folder)
        return cpu_of(group) - cpu, time.monotonic() - wall

    def timed_under_service() -> tuple[float, float]:
        with start():
            timed()  # The service first opens each program, and reads its symbols.
            return timed()

    ratios = []
    for pair in range(pairs):
        if pair % 2 == 0:
            alone, watched = timed(), timed_under_service()
        else:
            watched, alone = timed_under_service(), timed()
        ratios.append([math.log(with_it / without) for with_it, without in zip(watched, alone)])
    return [(math.expm1(statistics.mean(each)), 2 * statistics.stdev(each) / math.sqrt(pairs))
            for each in zip(*ratios)]


def describe(changes: list[tuple[float, float]]) -> str:
    return "; ".join(f"{name} {change:+.1%} ± {error:.1%}"
                     for name, (change, error) in zip(["CPU", "wall time"], changes))


def main() -> int:
    with own_cgroup() as group, tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        phaseprof, folder = sys.argv[1], Path(name)

        def start(config: str = "/dev/null", launcher: tuple[str, ...] = ()) -> Service:
            return Service(phaseprof, group, folder, config, launcher)

        trap = trap_seconds(phaseprof, folder)
        print("| With the default settings | | Target |\n|---|---|---|")
        results = measure_service(start, trap, folder) + measure_record(phaseprof, trap, folder)
        storm = slowdowns(start, group, folder, STORM, STORM_PAIRS)
        results.append(report("A storm of tiny processes", describe(storm),
                              storm[1][0] <= MAX_STORM_SLOWDOWN))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
