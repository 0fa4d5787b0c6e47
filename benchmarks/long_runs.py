"""What a second core gives: the wall-clock time of whole commands with `--jobs 1` and `--jobs 2`.

Run it with `python benchmarks/long_runs.py`, on a machine that does nothing else. Both runs must print the same JSON.
"""

import subprocess
import sys
import time
from pathlib import Path

COMMANDS = (
    "check",
    "sweep chain3 --vary epsilon=1e-2:1e-6:16 --claim mfg.thm3",
    "falsify lq.policy-iteration-monotone --budget 2400",
    "falsify policy-gradient --budget 6000000",
    "run chain3 --runs 24",
)


def timed(command: str, jobs: int) -> tuple[float, bytes]:
    words = [Path(sys.executable).with_name("lemmalab"), *command.split(), "--jobs", str(jobs), "--json"]
    start = time.perf_counter()
    ran = subprocess.run(words, capture_output=True, check=False)
    assert ran.returncode in (0, 1), ran.stderr
    return time.perf_counter() - start, ran.stdout


def main() -> None:
    timed("run chain3 --runs 1", 1)  # compiles the loops
    print("| command | one core | two cores | ratio |")
    for command in COMMANDS:
        (one, first), (two, second) = timed(command, 1), timed(command, 2)
        assert first == second, command
        print(f"| `{command}` | {one:.0f} s | {two:.0f} s | {one / two:.2f} |", flush=True)


if __name__ == "__main__":
    main()
