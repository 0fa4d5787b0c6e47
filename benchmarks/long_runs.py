"""What a second core gives: the wall-clock time of whole commands with `--jobs 1` and `--jobs 2`.

Run it with `python benchmarks/long_runs.py`, on a machine that does nothing else. The two take turns, and must print
the same JSON. Each time is the least of three.
"""

from timing import LEMMALAB

import os
import subprocess
import sys
import tempfile
import time

COMMANDS = (
    "run chain3 --runs 20",
    "falsify lq.policy-iteration-monotone --budget 6400",
    "falsify policy-gradient --budget 9000000",
    "sweep chain3 --vary epsilon=1e-2:1e-5:32 --claim mfg.thm3",
    "check",
)


def timed(command: str, jobs: int) -> tuple[float, bytes]:
    words = [LEMMALAB, *command.split(), "--jobs", str(jobs), "--json"]
    with tempfile.TemporaryDirectory() as cache:
        start, environment = time.perf_counter(), {**os.environ, "LEMMALAB_CACHE": cache}
        ran = subprocess.run(words, capture_output=True, check=True, env=environment)
        return time.perf_counter() - start, ran.stdout


def main() -> None:
    timed("run chain3 --runs 1", 1)  # compiles the loops
    print("| command | one core | two cores | ratio |")
    for command in sys.argv[1:] or COMMANDS:
        times, outputs = zip(*(timed(command, jobs) for jobs in (1, 2) * 3), strict=True)
        assert len(set(outputs)) == 1, command
        one, two = min(times[::2]), min(times[1::2])
        print(f"| `{command}` | {one:.0f} s | {two:.0f} s | {one / two:.2f} |", flush=True)


if __name__ == "__main__":
    main()
