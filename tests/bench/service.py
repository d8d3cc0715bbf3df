"""What the service costs under a continuous build, over many processes, and at its series cap."""

import ctypes
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from measure import cpu_of, footprint, own_cgroup, prepare_build, read_quietly, report, run
from traps import trap_seconds

MAX_SHARE_OF_BUILD = 0.0025
MAX_BYTES = 100e6
MAX_STORM_BYTES = 150e6
MAX_GROWTH = 1.1
MAX_SCRAPE_SECONDS = 0.1
BUILD_SECONDS = 60
SCRAPE_INTERVAL = 15


class Service:
    """On a cgroup of its own, and by default with the default config."""

    def __init__(self, phaseprof: str, group: Path, folder: Path,
                 config: str = "/dev/null", launcher: tuple[str, ...] = ()) -> None:
        self.group, self.folder = group, folder
        self.process = subprocess.Popen(
            [*launcher, phaseprof, "serve", "--config", config, "--cgroup", group,
             "--state-dir", "state", "--listen", "127.0.0.1:0"],
            cwd=folder, stderr=subprocess.PIPE, text=True)
        assert self.process.stderr is not None
        self.url = f"http://{self.process.stderr.readline().split()[-1]}/metrics"
        self.peak_bytes = 0

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def scrape(self) -> str:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url) as reply:
            return str(reply.read().decode())

    def metric(self, name: str) -> float:
        return sum(float(line.split()[-1]) for line in self.scrape().splitlines()
                   if re.match(f"phaseprof_{name}[ {{]", line))

    def bpf_cpu(self) -> float:
        paths = Path(f"/proc/{self.process.pid}/fdinfo").iterdir()
        infos = "".join(read_quietly(str(path)) for path in paths)
        return sum(map(int, re.findall(r"^run_time_ns:\s+(\d+)", infos, re.M))) / 1e9

    def watch(self, script: str, also_scraped: "Service | None" = None) -> None:
        """Runs the script in the cgroup, and meanwhile scrapes as Prometheus would."""
        work = subprocess.Popen(["bash", "-ec", f"echo $$ >{self.group}/cgroup.procs; {script}"],
                                cwd=self.folder, stdout=subprocess.DEVNULL)
        for second in range(1, 900):
            time.sleep(1)
            self.peak_bytes = max(self.peak_bytes, footprint(self.process.pid))
            if second % SCRAPE_INTERVAL == 0:
                self.scrape()
                if also_scraped is not None:
                    also_scraped.scrape()
            if work.poll() is not None:
                break
        if work.returncode != 0:
            raise SystemExit(f"this failed: {script}")


def time_bpf_programs() -> int:
    """Has the kernel time them for as long as the descriptor that it returns is open."""
    system_call_bpf, enable_stats = 321, 32
    run_time = ctypes.c_uint32(0)
    descriptor = ctypes.CDLL(None).syscall(system_call_bpf, enable_stats, ctypes.byref(run_time), 4)
    if descriptor < 0:
        raise SystemExit("the kernel refuses to time BPF programs")
    return int(descriptor)


def shares_of_builds(service: Service, trap: float, builds: list[str]) -> list[float]:
    """Repeats the builds, and gives what our processes, BPF and traps take, as shares of them."""
    def costs() -> list[float]:
        return [cpu_of(service.group), service.metric("overhead_cpu_seconds_total"),
                service.bpf_cpu(), trap * service.metric("marker_hits_total")]

    timing, before = time_bpf_programs(), costs()
    loops = "".join(f"while [ $SECONDS -lt {BUILD_SECONDS} ]; do {build}; done & loops+=($!); "
                    for build in builds)
    service.watch(loops + 'for each in "${loops[@]}"; do wait $each; done')
    work, *parts = (after - earlier for after, earlier in zip(costs(), before))
    os.close(timing)
    return [part / work for part in parts]


def added_by_feature(phaseprof: str, config_without: str, compiler: str,
                     folder: Path) -> tuple[float, float]:
    """What a feature adds in BPF and in our processes, as shares of a build's CPU time.

    Two services watch the same builds at once, one of them with the feature turned off. They see
    the same work at the same speed of the machine, which runs that take turns do not.
    """
    prepare_build(compiler, folder)
    build = f"make -B -C {folder}/googletest -j{os.cpu_count()}"
    with (own_cgroup() as group, tempfile.TemporaryDirectory(dir=folder) as one,
          tempfile.TemporaryDirectory(dir=folder) as other):
        Path(other, "off.toml").write_text(config_without)
        with (Service(phaseprof, group, Path(one)) as on,
              Service(phaseprof, group, Path(other), "off.toml") as off):
            def costs() -> list[float]:
                own = "overhead_cpu_seconds_total"
                return [cpu_of(group), on.bpf_cpu() - off.bpf_cpu(),
                        on.metric(own) - off.metric(own)]

            on.watch(build, also_scraped=off)
            timing, before = time_bpf_programs(), costs()
            on.watch(f"while [ $SECONDS -lt {BUILD_SECONDS} ]; do {build}; done", also_scraped=off)
            work, in_bpf, in_processes = (after - earlier
                                          for after, earlier in zip(costs(), before))
            os.close(timing)
    return in_bpf / work, in_processes / work


def measure_cpu(service: Service, trap: float, builds: list[str], title: str) -> bool:
    shares = shares_of_builds(service, trap, builds)
    return report(f"CPU under {title}, warm: processes + BPF + traps",
                  " + ".join(f"{share:.2%}" for share in shares) + " of the build's",
                  sum(shares) <= MAX_SHARE_OF_BUILD)


def measure_build(service: Service, trap: float) -> bool:
    builds = []
    for core in range(os.cpu_count() or 1):
        (service.folder / str(core)).mkdir()
        prepare_build("g++", service.folder / str(core))
        builds.append(f"make -B -C {core}/googletest")
    parallel = f"{builds[0]} -j{len(builds)}"
    service.watch(parallel)
    return all([measure_cpu(service, trap, [parallel], "a continuous build"),
                measure_cpu(service, trap, builds, "one for each core"),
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
                  peaks[1] <= MAX_GROWTH * peaks[0] and max(peaks) <= MAX_STORM_BYTES)


def measure_scrape(service: Service) -> bool:
    run(["bash", "-ec", "for i in {1..800}; do cp /usr/bin/true tool$i; done"], service.folder)
    service.watch("for i in {1..800}; do ./tool$i; done; sleep 3")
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
    with own_cgroup() as group, tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        trap = trap_seconds(sys.argv[1], Path(folder))
        with Service(sys.argv[1], group, Path(folder)) as service:
            print("| The service at 99 Hz | | Target |\n|---|---|---|")
            results = [measure_build(service, trap), measure_storm(service),
                       measure_scrape(service)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
