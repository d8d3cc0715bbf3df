"""What the service costs under a continuous build, over many processes, and at its series cap."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from measure import footprint, prepare_build, report, run

MAX_SHARE_OF_BUILD = 0.005
MAX_BYTES = 150e6
MAX_GROWTH = 1.1
MAX_SCRAPE_SECONDS = 0.1
BUILD_SECONDS = 60
SCRAPE_INTERVAL = 15


class Service:
    """With the default config, on a cgroup of its own."""

    def __init__(self, phaseprof: str, group: Path, folder: Path) -> None:
        self.group, self.folder = group, folder
        self.process = subprocess.Popen(
            [phaseprof, "serve", "--config", "/dev/null", "--cgroup", group, "--state-dir", "state",
             "--listen", "127.0.0.1:0"], cwd=folder, stderr=subprocess.PIPE, text=True)
        assert self.process.stderr is not None
        self.url = f"http://{self.process.stderr.readline().split()[-1]}/metrics"
        self.peak_bytes = 0

    def scrape(self) -> str:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url) as reply:
            return str(reply.read().decode())

    def metric(self, name: str) -> float:
        return sum(float(line.split()[-1]) for line in self.scrape().splitlines()
                   if line.startswith(f"phaseprof_{name} "))

    def group_cpu(self) -> float:
        return int((self.group / "cpu.stat").read_text().split()[1]) / 1e6

    def watch(self, script: str) -> None:
        """Runs the script in the cgroup, and meanwhile scrapes as Prometheus would."""
        work = subprocess.Popen(["bash", "-ec", f"echo $$ >{self.group}/cgroup.procs; {script}"],
                                cwd=self.folder, stdout=subprocess.DEVNULL)
        for second in range(1, 900):
            time.sleep(1)
            self.peak_bytes = max(self.peak_bytes, footprint(self.process.pid))
            if second % SCRAPE_INTERVAL == 0:
                self.scrape()
            if work.poll() is not None:
                break
        if work.returncode != 0:
            raise SystemExit(f"this failed: {script}")


def measure_build(service: Service) -> bool:
    prepare_build("g++", service.folder)
    build = f"make -B -C googletest -j{os.cpu_count()}"
    service.watch(build)
    own, work = service.metric("overhead_cpu_seconds_total"), service.group_cpu()
    service.watch(f"while [ $SECONDS -lt {BUILD_SECONDS} ]; do {build}; done")
    share = (service.metric("overhead_cpu_seconds_total") - own) / (service.group_cpu() - work)
    return all([report("CPU, warm, under a continuous build", f"{share:.2%} of the build's",
                       share <= MAX_SHARE_OF_BUILD),
                report("Peak memory then", f"{service.peak_bytes / 1e6:.0f} MB",
                       service.peak_bytes <= MAX_BYTES)])


def measure_storm(service: Service) -> bool:
    peaks = []
    for _ in range(2):
        service.peak_bytes = 0
        service.watch("seq 50000 | xargs -P 2 -n 1 true")
        peaks.append(service.peak_bytes)
    return report("Peak memory over 50,000 processes, and over the next 50,000",
                  f"{peaks[0] / 1e6:.0f} MB, {peaks[1] / 1e6:.0f} MB",
                  peaks[1] <= MAX_GROWTH * peaks[0] and max(peaks) <= MAX_BYTES)


def measure_scrape(service: Service) -> bool:
    run(["bash", "-ec", "for i in {1..800}; do cp /usr/bin/true tool$i; done"], service.folder)
    service.watch("for i in {1..800}; do ./tool$i; done; sleep 1")
    times = []
    for _ in range(9):
        start = time.monotonic()
        service.scrape()
        times.append(time.monotonic() - start)
    is_at_cap = service.metric("series_overflows_total") > 0
    return report(f"A scrape at the cap, of {service.metric('series'):.0f} series",
                  f"{statistics.median(times) * 1e3:.0f} ms",
                  is_at_cap and statistics.median(times) < MAX_SCRAPE_SECONDS)


def main() -> int:
    mounts = subprocess.check_output(["findmnt", "-n", "-t", "cgroup2", "-o", "TARGET"], text=True)
    group = Path(mounts.split()[0]) / f"phaseprof-bench-{os.getpid()}"
    group.mkdir()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        service = Service(sys.argv[1], group, Path(folder))
        try:
            print("| The service at 99 Hz | | Target |\n|---|---|---|")
            results = [measure_build(service), measure_storm(service), measure_scrape(service)]
        finally:
            service.process.terminate()
            service.process.wait()
            group.rmdir()
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
