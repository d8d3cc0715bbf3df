"""How long it takes to read large recordings: reports, comparisons, the page and the curve."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import prepare_build, report, run, timed
from repeat import repeat

MAX_SECONDS = 2
MAX_BYTES = 500e6
BROWSE = Path(__file__).parent.parent / "page" / "run"


def measure_steps(phaseprof: str, folder: Path) -> bool:
    (folder / "small.c").write_text("#include <stdio.h>\nint f(void) { return puts(\"\"); }\n")
    (folder / "Makefile").write_text(
        f"all.a: {' '.join(f'{number}.o' for number in range(498))}; ar rc $@ $^\n"
        "%.o: made.h; gcc -O2 -include made.h -c small.c -o $@\n"
        "made.h: ; cp /usr/include/errno.h $@\n")
    run([phaseprof, "record", "-o", "small.db", "--", "make", f"-rj{os.cpu_count()}"], folder)
    held = repeat(folder / "small.db", folder / "many.db", 100_000, 1_000_000)
    peer, _ = timed(["sqlite3", "many.db", "SELECT * FROM steps"], folder)
    print(f"| {held} | sqlite3 prints the steps in {peer:.2f} s | |")
    results = []
    for words in ("report many.db", "report many.db steps", "diff many.db many.db",
                  "whatif many.db --jobs 64", "whatif many.db --touch made.h"):
        seconds, peak = timed([phaseprof, *words.split()], folder)
        results.append(report(f"`{words.replace(' many.db', '')}`, under 2 s and 500 MB",
                              f"{seconds:.2f} s ({seconds / peer:.1f} times), {peak / 1e6:.0f} MB",
                              seconds < MAX_SECONDS and peak < MAX_BYTES))
    return all(results)


def measure_page(phaseprof: str, folder: Path) -> bool:
    build = prepare_build("g++", folder)
    run([phaseprof, "record", "-F", "9999", "-o", "build.db", "--", *build], folder)
    held = repeat(folder / "build.db", folder / "long.db", 10_000, 1_000_000)
    seconds, _ = timed([phaseprof, "export", "long.db", "--format", "html", "-o", "a.html"], folder)
    size = (folder / "a.html").stat().st_size
    print(f"| {held} | exported in {seconds:.1f} s, as {size / 1e6:.0f} MB | |")
    lines = subprocess.check_output([BROWSE, "timing", "a.html"], cwd=folder, text=True)
    return all([report(f"From opening the page until `{view}` is drawn, under 2 s",
                       f"{float(time):.2f} s", float(time) < MAX_SECONDS)
                for view, time in map(str.split, lines.splitlines())])


def main() -> int:
    print("| Large recordings | | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        results = [measure(sys.argv[1], Path(folder)) for measure in (measure_steps, measure_page)]
    for name in ("utilization_bench", "json_bench"):
        program = Path(sys.argv[1]).parent / "tests/bin" / name
        results.append(subprocess.run([program], check=False).returncode == 0)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
