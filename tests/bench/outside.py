"""The service's cost as the kernel and the build see it, beside the service's own accounts.

A shared machine changes speed by a tenth from one second to the next, which hides a cost of 1% in
runs that take turns. So two equal compiles share one core instead, where they get the same speed.
Only one of them is in the target. That shows all that the target alone pays. What every process on
the host pays, for tracepoints and timers, is large enough in a loop to be timed by turns.

A build's wall time is its CPU time multiplied by the wall time for each second of CPU. The
machine's speed cancels out of that second factor, so runs that take turns can resolve it.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import cpu_of, mean_and_error, output_of, own_cgroup, report, run
from service import Service, time_bpf_programs
from traps import trap_seconds

MAX_UNCERTAINTY = 0.005
ROUNDS = 40
TURNS = 11
WALL_PAIRS = 4
# A whole window, so that each run includes the writing of one.
WALL_SECONDS = 60
COMPILE = ("g++ -O1 -I/usr/src/googletest/googletest -S -o /dev/null "
           "/usr/src/googletest/googletest/src/gtest-death-test.cc")


def in_group(group: Path) -> list[str]:
    return ["bash", "-ec", f'echo $$ >{group}/cgroup.procs; exec "$@"', "bash"]


def text_of(share: tuple[float, float]) -> str:
    return f"{share[0]:+.2%} ± {share[1]:.2%}"


def extra_cpu(target: Path, control: Path, folder: Path) -> tuple[float, float]:
    """How much more CPU the compiles in `target` use, with one pair of compiles on each core."""
    ratios = []
    for turn in range(ROUNDS):
        before = cpu_of(target), cpu_of(control)
        groups = (target, control) if turn % 2 == 0 else (control, target)
        compiles = [subprocess.Popen([*in_group(group), "taskset", "-c", str(core),
                                      *COMPILE.split()], cwd=folder)
                    for core in os.sched_getaffinity(0) for group in groups]
        if any([each.wait(timeout=600) for each in compiles]):
            raise SystemExit(f"this failed: {COMPILE}")
        ratios.append((cpu_of(target) - before[0]) / (cpu_of(control) - before[1]) - 1)
    return mean_and_error(ratios)


def bystander_costs(phaseprof: str, target: Path, folder: Path) -> list[tuple[float, float]]:
    """What the service adds to a system call, in seconds, and to the share taken by interrupts."""
    run(["gcc", "-O2", "-o", "bystander", str(Path(__file__).with_name("bystander.c"))], folder)
    added = []
    for _ in range(TURNS):
        alone = output_of(["./bystander"], folder).split()
        with Service(phaseprof, target, folder):
            beside = output_of(["./bystander"], folder).split()
        added.append([float(one) - float(other) for one, other in zip(beside, alone)])
    return [mean_and_error(list(each)) for each in zip(*added)]


def stolen_seconds() -> float:
    """The time for which a hypervisor has run something else in place of our CPUs."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def wall_per_cpu(target: Path, folder: Path) -> float:
    """For compiles that keep every core busy."""
    cores = os.sched_getaffinity(0)
    loops = [subprocess.Popen([*in_group(target), "taskset", "-c", str(core), "bash", "-ec",
                               f"while true; do {COMPILE}; done"], cwd=folder) for core in cores]
    time.sleep(5)
    start, cpu, stolen = time.monotonic(), cpu_of(target), stolen_seconds()
    time.sleep(WALL_SECONDS)
    offered = (time.monotonic() - start) * len(cores) - (stolen_seconds() - stolen)
    used = cpu_of(target) - cpu
    if any(loop.poll() is not None for loop in loops):
        raise SystemExit(f"this failed: {COMPILE}")
    (target / "cgroup.kill").write_text("1")
    for loop in loops:
        loop.wait()
    return offered / used


def extra_wall_per_cpu(phaseprof: str, target: Path, folder: Path) -> tuple[float, float]:
    def under_service() -> float:
        with Service(phaseprof, target, folder) as service:
            service.watch(COMPILE)
            return wall_per_cpu(target, folder)

    ratios = []
    for pair in range(WALL_PAIRS):
        if pair % 2 == 0:
            alone, watched = wall_per_cpu(target, folder), under_service()
        else:
            watched, alone = under_service(), wall_per_cpu(target, folder)
        ratios.append(watched / alone - 1)
    return mean_and_error(ratios)


def sum_of(shares: list[tuple[float, float]]) -> tuple[float, float]:
    return sum(share for share, _ in shares), math.hypot(*(error for _, error in shares))


def calls_per_second(folder: Path) -> float:
    cpu = run(COMPILE.split(), folder).cpu
    run(["strace", "-f", "-c", "-U", "calls,name", "-o", "calls", *COMPILE.split()], folder)
    return int((folder / "calls").read_text().split()[-2]) / cpu


def own_accounts(service: Service, trap: float, own: Path) -> list[float]:
    """The CPU of the target, of BPF and traps, and of our processes by our metric and cgroup."""
    return [cpu_of(service.group), service.bpf_cpu() + trap * service.metric("marker_hits_total"),
            service.metric("overhead_cpu_seconds_total"), cpu_of(own)]


def main() -> int:
    with (own_cgroup("target") as target, own_cgroup("control") as control,
          own_cgroup("service") as own, tempfile.TemporaryDirectory(dir="/var/tmp") as name):
        phaseprof, folder = sys.argv[1], Path(name)
        trap = trap_seconds(phaseprof, folder)
        print("| As a share of a compile's CPU | | Resolved to 0.5% |\n|---|---|---|")
        bias = extra_cpu(target, control, folder)
        with Service(phaseprof, target, folder, launcher=tuple(in_group(own))) as service:
            service.watch(COMPILE)
            extra = extra_cpu(target, control, folder)
            timing, before = time_bpf_programs(), own_accounts(service, trap, own)
            service.watch(f"while [ $SECONDS -lt 60 ]; do {COMPILE}; done")
            work, *parts = (after - earlier for after, earlier
                            in zip(own_accounts(service, trap, own), before))
            os.close(timing)
        call, interrupts = bystander_costs(phaseprof, target, folder)
        rate = calls_per_second(folder)
        measured = {"What only the target pays": extra,
                    f"System calls, {call[0] * 1e9:.0f} ns each": (call[0] * rate, call[1] * rate),
                    "Timer interrupts": interrupts}
        total = sum_of(list(measured.values()))
        waiting = extra_wall_per_cpu(phaseprof, target, folder)
        rows = {"The two cgroups without the service": bias, **measured, "CPU time in all": total,
                "Wall time for each second of CPU": waiting,
                "Wall time in all": sum_of([total, waiting])}
        results = [report(title, text_of(share), share[1] <= MAX_UNCERTAINTY)
                   for title, share in rows.items()]
        for title, part in zip(["BPF and traps, by our accounts", "Our processes, by our metric",
                                "Our processes, by their cgroup"], parts):
            print(f"| {title} | {part / work:.2%} | |")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
