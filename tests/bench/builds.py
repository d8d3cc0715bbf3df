"""Listing and opening builds when 100,000 are kept, and the service's memory as it keeps more."""

import os
import sqlite3
import sys
import tempfile
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from measure import own_cgroup, prepare_build, report, timed
from service import Service

DAYS = 160
BUILDS_A_DAY = 625
WEEK_OF_WINDOWS = 7 * 24 * 60
SMALL_BUILDS = 3000
MAX_LIST_SECONDS = 1
MAX_OPEN_SECONDS = 2
MAX_GROWTH = 1.1
CONFIG = """window = "5s"
keep_megabytes = 1000000
[owner.variables]
repository = "REPO"
[owner.details]
job_id = "JOB_ID"
commit = "COMMIT"
[builds]
keep_megabytes = 1000000
"""
LABELS = f"REPO=team/app JOB_ID=4711 COMMIT={'5be1f0c2' * 5}"


def wait_for_builds(service: Service, count: int) -> None:
    while service.metric("builds_total") < count:
        time.sleep(0.5)


def add_history(state: Path) -> None:
    """Repeats the one real build over earlier days, and its windows over the last week."""
    build = next(state.glob("builds/*/*.db"))
    real = sqlite3.connect(build.with_name("index.sqlite"))
    (schema,) = real.execute("SELECT sql FROM sqlite_schema").fetchone()
    row = real.execute("SELECT * FROM builds").fetchone()
    today = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0)
    for day in (today - timedelta(days=back) for back in range(1, DAYS + 1)):
        folder = state / "builds" / f"{day:%Y-%m-%d}"
        folder.mkdir()
        starts = [day + timedelta(minutes=2 * at) for at in range(BUILDS_A_DAY)]
        rows = [(f"{start:%Y%m%d-%H%M%S}-000000", int(start.timestamp()) * 10**9, *row[2:])
                for start in starts]
        first = folder / f"{rows[0][0]}.db"
        first.write_bytes(build.read_bytes())
        for each in rows[1:]:
            os.link(first, folder / f"{each[0]}.db")
        index = sqlite3.connect(folder / "index.sqlite")
        index.execute(schema)
        index.executemany(f"INSERT INTO builds VALUES ({','.join('?' * len(row))})", rows)
        index.commit()
    window = min(state.glob("*.db"), key=lambda path: path.stat().st_size)
    for back in range(10, WEEK_OF_WINDOWS):
        start = datetime.now(timezone.utc) - timedelta(minutes=back)
        os.link(window, state / f"{start:%Y-%m-%dT%H-%M-%S}.000Z.db")


def measure_reading(phaseprof: str, folder: Path) -> bool:
    def seconds(*arguments: str) -> float:
        return float(timed([phaseprof, "report", "state", *arguments], folder)[0])

    alone = seconds("--build", "last")
    add_history(folder / "state")
    listing, opening = seconds("builds", "--format", "json"), seconds("--build", "last")
    finding, trend = seconds("builds", "--owner", "job_id=1"), seconds("trend")
    return all([
        report("Listing all as JSON", f"{listing:.2f} s", listing < MAX_LIST_SECONDS),
        report("Searching all for a job; their trend", f"{finding:.2f} s; {trend:.2f} s",
               finding < MAX_LIST_SECONDS),
        report("Opening the build: alone, and among them and a week of windows",
               f"{alone:.2f} s, {opening:.2f} s", opening < MAX_OPEN_SECONDS)])


def measure_memory(service: Service) -> bool:
    (service.folder / "Makefile").write_text("all:\n\tcp Makefile copy\n")
    peaks = []
    for turn in (1, 2, 3):
        service.peak_bytes = 0
        service.watch(f"for build in {{1..{SMALL_BUILDS}}}; do {LABELS} make -s; sleep 0.005; done")
        wait_for_builds(service, turn * SMALL_BUILDS)
        peaks.append(service.peak_bytes)
    is_met: bool = report(f"The service's peak memory over each further {SMALL_BUILDS} builds",
                          ", ".join(f"{peak / 1e6:.0f} MB" for peak in peaks),
                          peaks[-1] <= MAX_GROWTH * peaks[0])
    return is_met


def main() -> int:
    with own_cgroup() as group, tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        phaseprof, folder = sys.argv[1], Path(name)
        (folder / "config").write_text(CONFIG)
        prepare_build("g++", folder)
        with Service(phaseprof, group, folder, "config") as service:
            service.watch(f"{LABELS} make -C googletest -j{os.cpu_count()}")
            wait_for_builds(service, 1)
        print(f"| With {DAYS * BUILDS_A_DAY:,} builds kept | | Target |\n|---|---|---|")
        is_quick = measure_reading(phaseprof, folder)
        with Service(phaseprof, group, folder, "config") as service:
            is_flat = measure_memory(service)
    return 0 if is_quick and is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
