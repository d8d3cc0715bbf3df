"""How well `whatif` predicts a build from its -j1 recording, against the real build.

whatif.py PHASEPROF [PROJECT...] runs those projects, or all.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import RUNS, output_of, report, run

MAX_ERROR = 0.10


@dataclass
class Project:
    title: str
    clean: list[str]
    build: list[str]  # The number of jobs is added as -jN.
    jobs: list[int]
    is_cpu_bound: bool = True


def make_sleepers(folder: Path) -> Project:
    """Sixty steps of 50 to 400 ms, each of which reads the outputs of up to two earlier ones."""
    chance = random.Random(1)
    rules = ["all: " + " ".join(f"{number}.out" for number in range(60))]
    for number in range(60):
        needs = chance.sample(range(number), min(number, chance.choice([0, 0, 1, 2])))
        rules.append(f"{number}.out: {' '.join(f'{each}.out' for each in needs)}\n"
                     f"\tsleep {chance.uniform(0.05, 0.4):.3f} && cat /dev/null $^ >$@")
    (folder / "Makefile").write_text("\n".join(rules) + "\n")
    return Project("Sleeping steps, make", ["sh", "-c", "rm -f *.out"], ["make"], [2, 4, 8, 16],
                   is_cpu_bound=False)


def make_googletest(folder: Path, generator: str, tool: str) -> Project:
    run(["cmake", "-S", "/usr/src/googletest", "-B", ".", "-G", generator], folder)
    return Project(f"googletest, {tool}", [tool, "clean"], [tool], [2])


def rust_source(name: str, needs: list[str], types: int) -> str:
    """Generic code, so that both the front end and the code generator have work."""
    lines = ["use std::collections::{BTreeMap, HashMap};"]
    for number in range(types):
        lines.append(f"""#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct T{number} {{ id: u64, text: String, parts: Vec<u32> }}
pub fn f{number}(count: u64) -> usize {{
    let items: Vec<_> = (0..count).map(|id| T{number} {{ id, ..Default::default() }}).collect();
    let ordered: BTreeMap<_, _> = items.iter().cloned().zip(0u32..).collect();
    let hashed: HashMap<_, _> = items.into_iter().zip(0u32..).collect();
    format!("{{ordered:?}}{{hashed:?}}").len()
}}""")
    calls = " + ".join(["f0(1)", *(f"{each}::f0(2)" for each in needs)])
    lines.append(f'fn main() {{ println!("{{}}", {calls}); }}' if name == "app"
                 else f"pub fn all() -> usize {{ {calls} }}")
    return "\n".join(lines) + "\n"


def make_workspace(folder: Path) -> Project:
    crates: dict[str, tuple[list[str], int]] = {
        "base": ([], 3), "text": ([], 1), "net": (["base"], 4), "store": (["base"], 2),
        "query": (["store", "text"], 3), "app": (["net", "query"], 1)}
    (folder / "Cargo.toml").write_text(f"[workspace]\nmembers = {json.dumps(list(crates))}\n")
    for name, (needs, types) in crates.items():
        (folder / name / "src").mkdir(parents=True)
        (folder / name / "Cargo.toml").write_text(
            f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n'
            + "".join(f'{each} = {{ path = "../{each}" }}\n' for each in needs))
        source = "main.rs" if name == "app" else "lib.rs"
        (folder / name / "src" / source).write_text(rust_source(name, needs, types))
    (folder / "store" / "build.rs").write_text("fn main() {}\n")
    return Project("A workspace of six crates, cargo", ["rm", "-rf", "target"],
                   ["env", "PATH=/usr/bin:/bin", "cargo", "build", "--offline"], [2])


PROJECTS: dict[str, Callable[[Path], Project]] = {
    "sleep": make_sleepers,
    "ninja": lambda folder: make_googletest(folder, "Ninja", "ninja"),
    "make": lambda folder: make_googletest(folder, "Unix Makefiles", "make"),
    "cargo": make_workspace,
}


def clean(project: Project, folder: Path) -> None:
    subprocess.run(project.clean, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"


def measure(phaseprof: str, project: Project, folder: Path) -> bool:
    """Recordings and real builds take turns, so that a machine whose speed drifts affects both."""
    predicted: dict[int, list[float]] = {jobs: [] for jobs in project.jobs}
    real: dict[int, list[float]] = {jobs: [] for jobs in project.jobs}
    rescaled: dict[int, list[float]] = {jobs: [] for jobs in project.jobs}
    for _ in range(RUNS):
        clean(project, folder)
        run([phaseprof, "record", "-q", "--", *project.build, "-j1"], folder)
        for jobs in project.jobs:
            answer = output_of(
                [phaseprof, "whatif", "phaseprof.db", f"--jobs={jobs}", "--format=json"], folder)
            predicted[jobs].append(json.loads(answer)["wall_seconds"])
            clean(project, folder)
            start = time.monotonic()
            cpu = run([*project.build, f"-j{jobs}"], folder).cpu
            real[jobs].append(time.monotonic() - start)
            speed = cpu / json.loads(answer)["cpu_seconds"]
            rescaled[jobs].append(predicted[jobs][-1] * speed / real[jobs][-1] - 1)
    results = []
    for jobs in project.jobs:
        error = statistics.median(predicted[jobs]) / statistics.median(real[jobs]) - 1
        results.append(report(f"{project.title}, -j{jobs}",
                              f"{spread(predicted[jobs])} for {spread(real[jobs])}: {error:+.1%}",
                              abs(error) <= MAX_ERROR))
        if project.is_cpu_bound:
            print("| The same, if both had used the same CPU time |",
                  f"{statistics.median(rescaled[jobs]):+.1%} | |")
    return all(results)


def main() -> int:
    print(f"| `whatif` from -j1 | Predicted for real, medians of {RUNS} | Within 10% |")
    print("|---|---|---|")
    results = []
    for name in sys.argv[2:] or PROJECTS:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            results.append(measure(sys.argv[1], PROJECTS[name](Path(folder)), Path(folder)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
