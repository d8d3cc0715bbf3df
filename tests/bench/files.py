"""What watching files and waits adds to a C++ build, and to a step that only opens files."""

import re
import statistics
import sys
import tempfile
from pathlib import Path

from measure import output_of, report, run
from service import added_by_feature

OFF = ["--no-files", "--no-waits"]
OFF_IN_CONFIG = "files = false\nwaits = false"
OPEN_TURNS = 9
FILES = 20_000
MAX_BUILD_SHARE = 0.0005
MAX_OPEN_SHARE = 0.02


def measure_build(phaseprof: str, folder: Path) -> bool:
    in_bpf, in_userspace = added_by_feature(phaseprof, OFF_IN_CONFIG, "g++", folder)
    is_met: bool = report("googletest, with g++",
                          f"{in_bpf:.3%} in BPF + {in_userspace:.3%} in userspace",
                          in_bpf + in_userspace <= MAX_BUILD_SHARE)
    return is_met


def open_costs(wrapper: list[str], opens: str, folder: Path) -> list[float]:
    """Nanoseconds to open and close a file that is new to phaseprof, and then a known one."""
    script = "; ".join([f"{opens} time files {FILES}"] * 2)
    printed = output_of([*wrapper, "sh", "-c", script], folder)
    return [float(number) for number in re.findall(r"[\d.]+", printed)]


def measure_opens(phaseprof: str, folder: Path) -> bool:
    opens = str(Path(phaseprof).parent / "tests/bin/fixtures/opens")
    (folder / "files").mkdir()
    run([opens, "create", "files", str(FILES)], folder)
    record = [phaseprof, "record", "-q", "--no-presets"]
    turns = [open_costs([*record, *OFF, "--"], opens, folder)
             + open_costs([*record, "--"], opens, folder) for _ in range(OPEN_TURNS)]
    first_off, later_off, first_on, later_on = (statistics.median(each) for each in zip(*turns))
    return all([report(what, f"{on / off - 1:.1%}: {on - off:.0f} ns on top of {off:.0f} ns",
                       on / off - 1 <= MAX_OPEN_SHARE)
                for what, off, on in (("The first open of each file", first_off, first_on),
                                      ("Opens by later steps", later_off, later_on))])


def print_floor(folder: Path) -> None:
    source = Path(__file__).with_name("empty_probe.c")
    run(["gcc", "-O2", "-o", "empty_probe", str(source)], folder)
    alone, added = map(float, output_of(["./empty_probe", str(source)], folder).split())
    print(f"| Opens of one file, under a BPF program that does nothing | {added / alone:.1%}: "
          f"{added * 1e9:.0f} ns on top of {alone * 1e9:.0f} ns | |", flush=True)


def main() -> int:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        phaseprof, folder = sys.argv[1], Path(name)
        print("| | Added CPU time | Target |\n|---|---|---|", flush=True)
        results = [measure_opens(phaseprof, folder), measure_build(phaseprof, folder)]
        print_floor(folder)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
