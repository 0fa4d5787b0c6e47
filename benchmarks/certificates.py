"""A certified mean-field equilibrium against the unverified QZ decomposition that it starts from, in the same run.

Run it with `python benchmarks/certificates.py`. Times are the least CPU time of several tries, on one thread.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import math
import resource
import time
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np
import scipy.linalg
from flint import ctx

from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field.model import l
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.engine.solve import solve
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.kernel.matrix import Matrix


def seconds(*works: Callable[[], object], tries: int = 7) -> list[float]:
    """The works take turns, so that a busy machine slows them alike."""
    best = [math.inf] * len(works)
    for _ in range(tries):
        for i, work in enumerate(works):
            start = time.process_time()
            work()
            best[i] = min(best[i], time.process_time() - start)
    return best


def ring(size: int, rng: np.random.Generator) -> Case:
    """Scalar populations with random dynamics, each tracking its two neighbours with unequal weights."""
    plain = {"B": 1, "Q": 1, "CU": 1, "W": 1, "CZ": "0.5", "N": 100}
    populations = [{"name": str(i), "A": Fraction(int(rng.integers(30, 91)), 100), **plain} for i in range(size)]
    couplings = [
        {"from": str(i), "to": str((i + side) % size), "CZ": Fraction(int(rng.integers(10, 41)), 100), "beta": side}
        for i in range(size)
        for side in (1, -1)
    ]
    return parse_case({"model": "lq-mean-field", "population": populations, "coupling": couplings}, "ring")


def equilibrium(case: Case) -> list[Matrix]:
    """From the exact data: the root count, and enclosures of F, C, the limit, and each P and gain."""
    view = Instance(case).view
    return [view[eq.F], view[eq.C], view[eq.mean_limit], *(v[x] for v in view.each(l) for x in (eq.P, eq.K1, eq.K2))]


def rings(rng: np.random.Generator) -> None:
    """The baseline is the ordered QZ decomposition alone, of a pencil that is already assembled."""
    print("\nRing of populations     QZ     certified   ratio   largest radius   all of `solve`")
    times = {}
    for size in (25, 50, 100, 200):
        case = ring(size, rng)
        A, G, M = (Instance(case).view[symbol].floats for symbol in (eq.A_all, eq.G_all, eq.M))
        one, zero = np.eye(size), np.zeros((size, size))
        pencil = np.block([[A, zero], [-M, one]]), np.block([[one, G], [zero, A.T]])
        bare, times[size] = seconds(
            partial(scipy.linalg.ordqz, *pencil, sort="iuc"), partial(equilibrium, case), tries=3
        )
        radius = max(float(matrix.radius) for matrix in equilibrium(case))
        whole = f"{seconds(lambda case=case: solve(case).values, tries=1)[0]:13.1f} s" if size <= 100 else ""
        print(
            f"  L = {size:<8} {bare * 1e3:8.1f} ms {times[size] * 1e3:8.0f} ms {times[size] / bare:7.1f}",
            f"{radius:13.1e}{whole}",
        )
        if size == 100:
            print(f"  peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    print(f"  growth from 50 to 200: L^{math.log(times[200] / times[50], 4):.1f}")


def main() -> None:
    """Prints the table."""
    with ctx.workprec(128):
        rings(np.random.default_rng(0))


if __name__ == "__main__":
    main()
