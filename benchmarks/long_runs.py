"""What a second core gives: the wall-clock time of whole commands with `--jobs 1` and `--jobs 2`.

Run it with `python benchmarks/long_runs.py`, on a machine that does nothing else. Both must print the same JSON. The
ceiling is what the machine itself gives to two copies of the serial command that run side by side.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMMANDS = (
    "run chain3 --runs 10",
    "falsify lq.policy-iteration-monotone --budget 3200",
    "falsify policy-gradient --budget 6000000",
    "sweep chain3 --vary epsilon=1e-2:1e-6:16 --claim mfg.thm3",
    "check",
)


def timed(command: str, jobs: int) -> tuple[float, bytes]:
    words = [Path(sys.executable).with_name("lemmalab"), *command.split(), "--jobs", str(jobs), "--json"]
    with tempfile.TemporaryDirectory() as cache:
        start, environment = time.perf_counter(), {**os.environ, "LEMMALAB_CACHE": cache, "OPENBLAS_NUM_THREADS": "1"}
        ran = subprocess.run(words, capture_output=True, check=True, env=environment)
        return time.perf_counter() - start, ran.stdout


def main() -> None:
    timed("run chain3 --runs 1", 1)  # compiles the loops
    print("| command | one core | two cores | ratio | ceiling |")
    for command in sys.argv[1:] or COMMANDS:
        (one, first), (two, second) = timed(command, 1), timed(command, 2)
        assert first == second, command
        with ThreadPoolExecutor() as pool:
            both = max(pool.map(timed, [command] * 2, [1] * 2))[0]
        print(f"| `{command}` | {one:.0f} s | {two:.0f} s | {one / two:.2f} | {2 * one / both:.2f} |", flush=True)


if __name__ == "__main__":
    main()
