"""CPU time of a function and of a command. Importing this module first keeps linear algebra on one thread."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1")

LEMMALAB = str(Path(sys.executable).with_name("lemmalab"))


def seconds(*works: Callable[[], object], tries: int = 7) -> list[float]:
    """The least CPU time of each. The works take turns, so that a busy machine slows them alike."""
    best = [math.inf] * len(works)
    for _ in range(tries):
        for i, work in enumerate(works):
            start = time.process_time()
            work()
            best[i] = min(best[i], time.process_time() - start)
    return best


class Ran(NamedTuple):
    seconds: float
    megabytes: int
    code: int
    output: bytes


def command(words: list[str], folder: str | Path) -> Ran:
    """Runs a command with an empty cache, so that it resumes nothing, and with Python's bytecode kept."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "LEMMALAB_CACHE": f"{folder}/{time.time_ns()}"}
    with subprocess.Popen(words, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        output = run.stdout.read()
        _, status, usage = os.wait4(run.pid, 0)
    return Ran(usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10, os.waitstatus_to_exitcode(status), output)
