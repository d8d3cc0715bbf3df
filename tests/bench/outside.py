"""The service's cost as the kernel and the build see it, beside the service's own accounts.

A shared machine changes speed by a tenth from one second to the next, which hides a cost of 1% in
runs that take turns. So two equal compiles share one core instead, where they get the same speed.
Only one of them is in the target. That shows all that the target alone pays. What every process on
the host pays, for tracepoints and timers, is large enough in a loop to be timed by turns.
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import cpu_of, output_of, own_cgroup, report, run
from service import Service, time_bpf_programs
from traps import trap_seconds

MAX_UNCERTAINTY = 0.005
ROUNDS = 40
TURNS = 11
COMPILE = ("g++ -O1 -I/usr/src/googletest/googletest -S -o /dev/null "
           "/usr/src/googletest/googletest/src/gtest-death-test.cc")


def in_group(group: Path) -> list[str]:
    return ["bash", "-ec", f'echo $$ >{group}/cgroup.procs; exec "$@"', "bash"]


def mean_and_error(values: list[float]) -> tuple[float, float]:
    """The error is the half-width of the 95% confidence interval."""
    return statistics.mean(values), 2 * statistics.stdev(values) / math.sqrt(len(values))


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
        total = (sum(share for share, _ in measured.values()),
                 math.hypot(*(error for _, error in measured.values())))
        rows = {"The two cgroups without the service": bias, **measured, "In all": total}
        results = [report(title, text_of(share), share[1] <= MAX_UNCERTAINTY)
                   for title, share in rows.items()]
        for title, part in zip(["BPF and traps, by our accounts", "Our processes, by our metric",
                                "Our processes, by their cgroup"], parts):
            print(f"| {title} | {part / work:.2%} | |")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
