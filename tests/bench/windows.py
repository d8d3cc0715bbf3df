"""The disk space that the service's windows take, and the memory needed to read many of them."""

import os
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import counters, cpu_of, own_cgroup, prepare_build, report, run
from service import Service

BUDGET_BYTES = 2048 << 20
WINDOWS_IN_A_WEEK = 7 * 24 * 60
MAX_IDLE_SHARE = 0.05
DIRECTORY_BYTES = 300e6
MAX_READING_BYTES = 500e6
READERS = ["report DIR", "report DIR phases", "report DIR functions", "export DIR --format folded",
           "report DIR processes --format json", "report DIR steps --format json",
           "export DIR --format pprof", "export DIR --format trace", "export DIR --format html"]


def record(phaseprof: str, script: str, folder: Path) -> tuple[list[Path], float]:
    """The windows that the service writes while the script runs, and the script's CPU seconds."""
    shutil.rmtree(folder / "state", ignore_errors=True)
    with own_cgroup() as group:
        service = Service(phaseprof, group, folder)
        try:
            service.watch(script)
        finally:
            service.process.terminate()
            service.process.wait()
        return sorted((folder / "state").glob("*.db")), cpu_of(group)


def bytes_of(window: Path) -> int:
    return window.stat().st_size + window.with_suffix(".folded").stat().st_size


def fill(directory: Path, window: Path) -> None:
    """Copies the window, a minute apart and each as a run of its own."""
    directory.mkdir()
    for minute in range(int(DIRECTORY_BYTES / window.stat().st_size)):
        start = counters(window)["start_unix_ns"] // 10**9 - 60 * minute
        copy = directory / time.strftime("%Y-%m-%dT%H-%M-%S.000Z.db", time.gmtime(start))
        database = sqlite3.connect(shutil.copy(window, copy))
        database.executescript(f"""PRAGMA synchronous = OFF;
            UPDATE facts SET value = {start} WHERE key = 'run';
            UPDATE counters SET value = {start * 10**9} WHERE name = 'start_unix_ns'""")
        database.close()


def measure_reading(phaseprof: str, kind: str, windows: list[Path], folder: Path) -> bool:
    fill(folder / "DIR", max(windows, key=bytes_of))
    results = []
    for reader in READERS:
        run(["/usr/bin/time", "-f", "%M %U", "-o", "used", phaseprof, *reader.split()], folder)
        kibibytes, seconds = map(float, (folder / "used").read_text().split())
        is_whole = "left out" not in (folder / "log").read_text()
        results.append(report(
            f"`{reader}`, on {DIRECTORY_BYTES / 1e6:.0f} MB of {kind}",
            f"{kibibytes * 1024 / 1e6:.0f} MB, {seconds:.1f} s, "
            f"{'all' if is_whole else 'the newest'} windows",
            kibibytes * 1024 <= MAX_READING_BYTES))
    shutil.rmtree(folder / "DIR")
    return all(results)


def main() -> int:
    phaseprof = sys.argv[1]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        print("| | | |\n|---|---|---|")
        idle = statistics.median(map(bytes_of, record(phaseprof, "true", folder)[0]))
        share = idle * WINDOWS_IN_A_WEEK / BUDGET_BYTES
        results = [report("An idle window", f"{idle / 1024:.1f} KiB; a week is {share:.1%}",
                          share <= MAX_IDLE_SHARE)]

        prepare_build("g++", folder)
        windows, cpu = record(phaseprof, f"make -C googletest -j{os.cpu_count()}", folder)
        for suffix in (".db", ".folded"):
            size = sum(window.with_suffix(suffix).stat().st_size for window in windows)
            print(f"| A CPU-minute of g++, as {suffix} | {size / cpu * 60 / 1e6:.2f} MB | |")
        results.append(measure_reading(phaseprof, "compiles", windows, folder))

        windows, _ = record(phaseprof, "seq 5000 | xargs -P 2 -n 1 true", folder)
        print(f"| A short process | {sum(map(bytes_of, windows)) / 5000:.0f} bytes | |")
        results.append(measure_reading(phaseprof, "short processes", windows, folder))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
