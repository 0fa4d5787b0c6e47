"""Whole commands on small inputs, start-up included, against a script of one line that calls scipy.

Run it with `python benchmarks/commands.py`. Times are the least CPU time of several runs, with one process.
"""

from timing import LEMMALAB, command

import sys
import tempfile
from pathlib import Path

SCRIPT = "import scipy.linalg as s; print(s.solve_discrete_are([[1, 1], [0, 1]], [[0], [1]], [[1, 0], [0, 0]], [[1]]))"
LEMMA = """model = "statement"
vars = ["n: integer in [1, 4]", "x, y: vector(n)"]
claim = "norm(x + y)^2 <= 2 * norm(x)^2 + 2 * norm(y)^2"
"""
COMMANDS = (
    "solve lqr.toml",
    "solve dynamic-game.toml",
    "check -j1 lemma.toml",
    "check -j1 dynamic-game.toml",
    "derive -j1 dynamic-game.toml",
    "derive -j1 fishery",
    "derive -j1 thermostats",
)


def seconds(words: list[str], folder: str, runs: int = 5) -> float:
    """The least CPU time. The first run also compiles Python's bytecode."""
    results = [command(words, folder) for _ in range(runs)]
    assert not any(each.code for each in results), words
    return min(each.seconds for each in results)


def main() -> None:
    """Prints a row for each command."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "lemma.toml").write_text(LEMMA, "utf-8")
        for model in ("lqr", "dynamic-game"):
            seconds([LEMMALAB, "new", model, "-o", f"{model}.toml"], folder, runs=1)
        baseline = seconds([sys.executable, "-c", SCRIPT], folder)
        print(f"{'the script':32}{baseline:6.2f} s")
        for line in COMMANDS:
            own = seconds([LEMMALAB, *line.split()], folder)
            print(f"{line:32}{own:6.2f} s{own / baseline:6.1f}", flush=True)


if __name__ == "__main__":
    main()
