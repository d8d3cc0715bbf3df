"""The service under its systemd unit, beside the same program started by hand.

The unit records the whole host, so both run in a guest. That is emulated, and only the ratio of the
two costs says anything about a real machine.
"""

import os
import subprocess
import sys
from pathlib import Path

from measure import report

MAX_RATIO = 1.15
ROOT = Path(__file__).resolve().parents[2]


def main() -> int:
    build = Path(sys.argv[1]).parent
    subprocess.run(["cpack"], cwd=build, check=True, stdout=subprocess.DEVNULL, timeout=600)
    console = subprocess.check_output(
        [ROOT / "tests/guest/run", "6.12", ROOT / "tests/bench/unit-in-guest", build],
        env={**os.environ, "GUEST_SYSTEMD": "1"}, text=True, timeout=3600)
    sums = {"unit": [0.0, 0.0, 0.0], "by-hand": [0.0, 0.0, 0.0]}
    for words in map(str.split, console.splitlines()):
        if words[:1] == ["measured"]:
            sums[words[1]] = [total + float(word) for total, word in zip(sums[words[1]], words[2:])]
    print("| Under the unit, as a multiple of by hand | | At most 1.15 |\n|---|---|---|")
    results = []
    for at, title in enumerate(["Our processes' CPU", "Their wakeups"], 1):
        unit, by_hand = (each[at] / each[0] for each in sums.values())
        results.append(report(f"{title}, for each second of a build's CPU",
                              f"{unit / by_hand:.2f} = {unit:.3g} / {by_hand:.3g}",
                              unit / by_hand <= MAX_RATIO))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
