"""How long the gate holds an exec, what that costs a build of many tiny compiles, and how many
execs one gate can serve."""

import math
import statistics
import sys
import tempfile
from pathlib import Path

from measure import mean_and_error, median_and_error, output_of, report, run

MAX_HOLD_SECONDS = 0.0005
MAX_SLOWDOWN = 1.05
COMPILES = 150
PAIRS = 15
# The same compiles vary by a tenth from run to run, so it takes many to resolve a few percent.
COMPILE_PAIRS = 50
FLOOR_RUNS = 3
FLOOR_ROUNDS = 400
LARGE_HOST_CORES = 256
LARGE_HOST_EXECS = 5000
MAX_GATE_CORES = 0.8

# The gate sleeps in poll() between opens, so it switches at least once for each that it holds.
COUNT_GATE_SWITCHES = """
gate=$(pgrep -P $PPID phaseprof-gate)
switches() { awk '$1 == "voluntary_ctxt_switches:" { print $2 }' /proc/$gate/status; }
before=$(switches); ./execs $0 2>/dev/null >&2; echo $(($(switches) - before))
"""
# Each core of a large host has a compiler running, and the gate must keep track of them all.
TIME_GATE = f"""
gate=$(pgrep -P $PPID phaseprof-gate)
rm -f input; mkfifo input; exec 3<>input
for i in $(seq {LARGE_HOST_CORES}); do $0 -quiet -o /dev/null <input 3>&- & done
until [ $(pgrep -c -P $$ -r S cc1) = {LARGE_HOST_CORES} ]; do sleep 0.1; done
read -r before _ </proc/$gate/schedstat
for i in 1 2 3 4 5; do ./execs $0 2>/dev/null >&2; done
read -r after _ </proc/$gate/schedstat
exec 3>&-; wait; echo $(((after - before) / 5005))
"""
HOLDS_OF_COMPILES = """
gate=$(pgrep -P $PPID phaseprof-gate)
writes() { awk '$1 == "syscw:" { print $2 }' /proc/$gate/io; }
gcc -c one.c; before=$(writes); for i in $(seq 100); do gcc -c one.c; done
echo $(($(writes) - before))
"""
# Runs under `record`, in a mount namespace of its own. It prints the offsets of cc1's probes.
LIST_PROBES = """
mount -t tracefs none /sys/kernel/tracing; gcc -c one.c
grep "_$(pgrep -P $PPID phaseprof-gate)/" /sys/kernel/tracing/uprobe_events | sed 's/.*://'
"""
# Runs in a mount namespace of its own. Its arguments are cc1 and the offsets of its probes.
TIME_EMPTY_GATE = f"""
set -e; mount -t tracefs none /sys/kernel/tracing
event=empty_gate_$$/cc1 list=/sys/kernel/tracing/uprobe_events
trap 'echo "-:$event" >>$list' EXIT
for offset; do echo "p:$event $0:$offset" >>$list; done
./empty_gate $0 $(cat /sys/kernel/tracing/events/$event/id) {FLOOR_ROUNDS} gcc -c one.c
"""
TIME_COMPILES = f"""
start=$EPOCHREALTIME; for i in $(seq {COMPILES}); do gcc -c one.c; done
awk "BEGIN {{ print $EPOCHREALTIME - $start }}"
"""


def added(script: str, record: list[str], folder: Path) -> tuple[float, float]:
    """The medians of the number that a script prints, alone and recorded, in alternating runs."""
    command = ["bash", "-c", script]
    pairs = [(float(output_of(command, folder)), float(output_of([*record, *command], folder)))
             for _ in range(PAIRS)]
    return (statistics.median(alone for alone, _ in pairs),
            statistics.median(recorded for _, recorded in pairs))


def measure_compiles(record: list[str], folder: Path) -> list[bool]:
    """Runs with and without `record` take turns at going first."""
    command = ["bash", "-c", TIME_COMPILES]
    pairs = []
    for pair in range(COMPILE_PAIRS):
        order = (False, True) if pair % 2 == 0 else (True, False)
        seconds = {is_recorded: float(output_of([*record, *command] if is_recorded else command,
                                                folder)) for is_recorded in order}
        pairs.append((seconds[False], seconds[True]))
    change, error = mean_and_error([math.log(recorded / alone) for alone, recorded in pairs])
    # The gate answers each open that it holds with one write.
    holds = int(output_of([*record, "bash", "-c", HOLDS_OF_COMPILES], folder)) / 100
    return [report(f"{COMPILES} one-line compiles",
                   f"{statistics.median(alone for alone, _ in pairs):.3f} s alone, "
                   f"{math.expm1(change):+.1%} ± {error:.1%} recorded",
                   math.exp(change) <= MAX_SLOWDOWN),
            report("Opens held for each compile", f"{holds:.2f}", round(holds) == 1)]


def print_floor(record: list[str], cc1: str, folder: Path) -> None:
    """What the kernel's side of the same design costs, with none of phaseprof's own work."""
    run(["gcc", "-O2", "-o", "empty_gate", str(Path(__file__).with_name("empty_gate.c"))], folder)
    shell = ["unshare", "-m", "bash", "-c"]
    offsets = output_of([*record, *shell, LIST_PROBES], folder).split()
    rounds = [[float(word) for word in line.split()] for _ in range(FLOOR_RUNS)
              for line in output_of([*shell, TIME_EMPTY_GATE, cc1, *offsets], folder).splitlines()]
    for way, what in ((1, f"only holds cc1 and sets its {len(offsets)} breakpoints"),
                      (2, "also has empty programs on system calls")):
        change, error = median_and_error([each[way] / each[0] - 1 for each in rounds])
        print(f"| A one-line compile, under a gate that {what} "
              f"| {change:+.1%} ± {error:.1%} | |", flush=True)


def measure_capacity(record: list[str], cc1: str, folder: Path) -> bool:
    seconds = int(output_of([*record, "bash", "-c", TIME_GATE, cc1], folder)) / 1e9
    return report(f"The gate's CPU time for an exec, beside {LARGE_HOST_CORES} running compilers",
                  f"{seconds * 1e6:.0f} us, or {seconds * LARGE_HOST_EXECS:.2f} of a core for "
                  f"{LARGE_HOST_EXECS:,} a second", seconds * LARGE_HOST_EXECS <= MAX_GATE_CORES)


def main() -> int:
    record = [sys.argv[1], "record", "-q", "--as-root", "--"]
    results = []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        run(["gcc", "-O2", "-o", "execs", str(Path(__file__).with_name("execs.c"))], folder)
        (folder / "one.c").write_text("int one(void) { return 1; }\n")
        cc1 = output_of(["gcc", "-print-prog-name=cc1"], folder).strip()
        print("| | | |\n|---|---|---|")
        for program in (cc1, "/bin/true"):
            alone, recorded = added(f"./execs {program} 2>&1 >/dev/null", record, folder)
            switches = int(output_of([*record, "bash", "-c", COUNT_GATE_SWITCHES, program], folder))
            results.append(report(
                f"An exec of {Path(program).name}",
                f"{alone * 1e3:.3f} ms alone, {(recorded - alone) * 1e3:+.3f} ms recorded; "
                f"the gate woke {switches} times in 1,001 execs",
                recorded - alone <= MAX_HOLD_SECONDS if program == cc1 else switches < 20))
        results.append(measure_capacity(record, cc1, folder))
        results += measure_compiles(record, folder)
        print_floor(record, cc1, folder)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
