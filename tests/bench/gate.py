"""How long the gate holds an exec, and what that costs a build of many tiny compiles."""

import statistics
import sys
import tempfile
from pathlib import Path

from measure import output_of, report, run

MAX_HOLD_SECONDS = 0.0005
MAX_SLOWDOWN = 1.05
COMPILES = 150
PAIRS = 15

# The gate sleeps in poll() between opens, so it switches at least once for each that it holds.
COUNT_GATE_SWITCHES = """
gate=$(pgrep -P $PPID phaseprof-gate)
switches() { awk '$1 == "voluntary_ctxt_switches:" { print $2 }' /proc/$gate/status; }
before=$(switches); ./execs $0 2>/dev/null >&2; echo $(($(switches) - before))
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
        alone, recorded = added(TIME_COMPILES, record, folder)
        results.append(report(f"{COMPILES} one-line compiles",
                              f"{alone:.3f} s alone, {recorded / alone - 1:+.1%} recorded",
                              recorded / alone <= MAX_SLOWDOWN))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
