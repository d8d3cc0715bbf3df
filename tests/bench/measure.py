"""What the benchmarks share: a real build, and the cost of whatever wraps it."""

import json
import math
import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TIME_LIMIT = "3600"
RUNS = 5
MAPPING = re.compile(r"^([0-9a-f]+-[^\n]*)\n.*?^Pss: +(\d+)", re.M | re.S)


@dataclass
class Cost:
    cpu: float  # Of the command and all that it waited for, in seconds.
    peak_bytes: int


def read_quietly(path: str) -> str:
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def children_of(pid: int) -> list[int]:
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    lists = (read_quietly(f"/proc/{pid}/task/{thread}/children") for thread in threads)
    return [int(child) for text in lists for child in text.split()]


def footprint(pid: int) -> int:
    """PSS of phaseprof and its helpers, plus all the memory of its BPF maps and programs."""
    helpers = [child for child in children_of(pid)
               if "internal-" in read_quietly(f"/proc/{child}/cmdline")]
    maps = "".join(read_quietly(f"/proc/{each}/smaps") for each in [pid, *helpers])
    # A BPF map that is mapped, such as a ring, would otherwise be counted twice.
    total = 1024 * sum(int(size) for line, size in MAPPING.findall(maps) if "bpf-map" not in line)
    try:
        for descriptor in os.listdir(f"/proc/{pid}/fdinfo"):
            info = read_quietly(f"/proc/{pid}/fdinfo/{descriptor}")
            total += sum(int(size) for size in re.findall(r"^memlock:\s+(\d+)", info, re.M))
    except OSError:
        pass
    return total


def run(command: list[str], folder: Path, watch_memory: bool = False) -> Cost:
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith("SUDO_")}
    with open(folder / "log", "w") as log:
        process = subprocess.Popen(["timeout", TIME_LIMIT, *command], cwd=folder, env=environment,
                                   stdout=subprocess.DEVNULL, stderr=log)
    peak = 0
    while True:
        pid, status, usage = os.wait4(process.pid, os.WNOHANG if watch_memory else 0)
        if pid != 0:
            break
        peak = max([peak, *map(footprint, children_of(process.pid))])
        time.sleep(0.1)
    process.returncode = status
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{(folder / 'log').read_text()}")
    return Cost(usage.ru_utime + usage.ru_stime, peak)


def timed(command: list[str], folder: Path) -> tuple[float, float]:
    """The median of wall time and of peak bytes."""
    walls, peaks = [], []
    for _ in range(RUNS):
        start = time.monotonic()
        run(["/usr/bin/time", "-f", "%M", "-o", "peak", *command], folder)
        walls.append(time.monotonic() - start)
        peaks.append(1024 * int((folder / "peak").read_text()))
    return statistics.median(walls), statistics.median(peaks)


def output_of(command: list[str], folder: Path) -> str:
    return subprocess.check_output(command, cwd=folder, text=True, timeout=120)


def summary(phaseprof: str, folder: Path) -> Any:
    return json.loads(output_of([phaseprof, "report", "phaseprof.db", "--format", "json"], folder))


@contextmanager
def own_cgroup(name: str = "target") -> Iterator[Path]:
    mounts = output_of(["findmnt", "-n", "-t", "cgroup2", "-o", "TARGET"], Path.cwd())
    group = Path(mounts.split()[0]) / f"phaseprof-bench-{name}-{os.getpid()}"
    group.mkdir()
    try:
        yield group
    finally:
        (group / "cgroup.kill").write_text("1")
        while "populated 1" in (group / "cgroup.events").read_text():
            time.sleep(0.05)
        group.rmdir()


def cpu_of(group: Path) -> float:
    return int((group / "cpu.stat").read_text().split()[1]) / 1e6


def prepare_build(compiler: str, folder: Path) -> list[str]:
    """Configures googletest afresh, and returns a command that builds it and notes its own CPU."""
    shutil.rmtree(folder / "googletest", ignore_errors=True)
    run(["cmake", "-S", "/usr/src/googletest", "-B", "googletest", "-G", "Unix Makefiles",
         "-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_CXX_COMPILER={compiler}"], folder)
    return ["bash", "-ec", f"make -C googletest -j{os.cpu_count()}; times >build-cpu"]


def build_cpu(folder: Path) -> float:
    times = re.findall(r"(\d+)m([\d.]+)s", (folder / "build-cpu").read_text())
    return sum(60 * int(minutes) + float(seconds) for minutes, seconds in times)


def counters(recording: Path) -> dict[str, int]:
    database = sqlite3.connect(recording)
    try:
        return dict(database.execute("SELECT name, value FROM counters"))
    finally:
        database.close()


def bpf_seconds(recording: Path, leave_out: str = "") -> float:
    return sum(value for name, value in counters(recording).items()
               if name.startswith("bpf_run_ns.") and name != f"bpf_run_ns.{leave_out}") / 1e9


def mean_and_error(values: list[float]) -> tuple[float, float]:
    """The error is the half-width of the 95% confidence interval."""
    return statistics.mean(values), 2 * statistics.stdev(values) / math.sqrt(len(values))


def median_and_error(values: list[float]) -> tuple[float, float]:
    """The error is the half-width of the 95% confidence interval, which comes from the ranks."""
    ranked = sorted(values)
    middle, reach = len(ranked) // 2, math.ceil(math.sqrt(len(ranked)))
    return statistics.median(ranked), (ranked[middle + reach] - ranked[middle - reach]) / 2


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def report(what: str, figure: str, is_met: bool) -> bool:
    print(f"| {what} | {figure} | {verdict(is_met)} |", flush=True)
    return is_met
