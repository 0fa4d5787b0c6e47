"""A two-player feedback Nash equilibrium, solved and certified, against QuantEcon's `nnash` in the same run.

Run it with `python benchmarks/lq_games.py`. Times are the least CPU time of several tries, on one thread. `nnash` gets
the loosest tolerance at which its gains and values are as accurate as those of our recursion.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

from functools import partial

import numpy as np
import quantecon
from certificates import seconds
from flint import ctx

import lemmalab
from lemmalab.verify.kernel.lq import coupled, equilibrium
from lemmalab.verify.numerics import equilibria as proposals


def measure(n: int, m: int, rng: np.random.Generator) -> None:
    """Random A of spectral radius 1, m inputs a player, random definite Q, and a discount of 0.95."""
    A, roots = rng.standard_normal((n, n)), rng.standard_normal((2, n, n))
    A, Bs = A / np.abs(np.linalg.eigvals(A)).max(), rng.standard_normal((2, n, m)) / np.sqrt(n)
    Qs = [(X + X.T) / (2 * n) + np.eye(n) for X in roots @ roots.mT]
    tables = [{"name": name, "B": B, "Q": Q, "R": np.eye(m)} for name, B, Q in zip("ab", Bs, Qs, strict=True)]
    data = lemmalab.case("lq-game", A=A, discount=0.95, player=tables).data
    game, square, wide = proposals.FloatConditions(coupled.conditions(data.game())), np.zeros((m, m)), np.zeros((n, m))
    ours = partial(proposals.recursion, game, np.zeros((2, n, n)))

    def theirs(tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        weights = (np.eye(m), np.eye(m), square, square, wide, wide, square, square)
        found = quantecon.nnash(A, *Bs, *Qs, *weights, beta=0.95, tol=tolerance, max_iter=5000)
        return np.vstack(found[:2]), np.array(found[2:])

    def certified() -> equilibrium.Equilibrium:
        """From the exact data: the recursion, the polishing and the enclosure."""
        system = coupled.conditions(data.game())
        return equilibrium.enclose(system, proposals.limit(system, data.terminal()))

    truth = certified()
    exact = truth.K.floats, np.array([P.floats for P in truth.values])

    def error(found: tuple[np.ndarray, ...]) -> float:
        return max(np.abs(got - wanted).max() / np.abs(wanted).max() for got, wanted in zip(found, exact, strict=False))

    goal = max(error(ours()), 1e-13)
    tolerance = next(each for each in 10.0 ** -np.arange(8, 15.5, 0.5) if error(theirs(each)) <= goal)
    base, solved, proved = seconds(partial(theirs, tolerance), ours, certified, tries=5)
    radius = max(float(each.radius) for each in (truth.K, *truth.values))
    print(f"{n:3} {m:3} {base * 1e3:8.1f} ms {solved / base:8.2f} {proved / base:10.1f} {goal:9.0e} {radius:9.0e}")


def main() -> None:
    """Prints the table. The last four columns are two ratios to `nnash`, the error of both, and the radius."""
    print("  n   m       nnash   solved  certified     error    radius")
    with ctx.workprec(128):
        for n, m in ((4, 1), (4, 2), (20, 2), (20, 5), (50, 2), (50, 5)):
            measure(n, m, np.random.default_rng(n))


if __name__ == "__main__":
    main()
