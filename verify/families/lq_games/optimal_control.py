"""One player's best response to gains that change with time, and exact tests that its own gain is the best."""

from collections.abc import Callable, Sequence

from lemmalab.verify.kernel import definiteness, series
from lemmalab.verify.kernel.definiteness import require_definite
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.lq.regulator import Regulator
from lemmalab.verify.kernel.matrix import Matrix, kronecker

_MOST_EXACT_STATES = 14


def best_against(stages: Sequence[Regulator], terminal: Matrix, who: str) -> tuple[Matrix, Matrix]:
    """P and K at t = 0, for data that change with time."""
    P = terminal
    for time in reversed(range(len(stages))):
        failure = f"the cost of {who} is not strictly convex in its own control at t = {time}"
        require_definite(stages[time].stage(P)[0], failure)
        K = shortened(stages[time].gain(P))
        P = shortened(stages[time].backup(P, K))
    return P, K


def _is_exactly_stationary(problem: Regulator, P: Matrix, K: Matrix) -> bool:
    G, F = problem.stage(P)
    return (G @ K - F).is_zero and bool(definiteness.definite(G))


def _is_best_for_ever(problem: Regulator, K: Matrix) -> bool:
    """True only if the exact gain stabilises, and is the stationary gain of its own value with a definite curvature."""
    n = problem.A.shape[0]
    if n > _MOST_EXACT_STATES or not series.is_stable(problem.loop(K)):
        return False
    back = (problem.A - problem.B @ K).T
    operator = Matrix.identity(n * n) - kronecker(back, back) * problem.discount
    value = Matrix(operator.raw.solve(problem.weight(K).reshaped(n * n, 1).raw)).reshaped(n, n)
    return _is_exactly_stationary(problem, value, K)


def is_exactly_best(faced: Callable[[int], tuple[Regulator, Matrix]], terminal: Matrix, horizon: int | None) -> bool:
    """True only if exact gains are optimal. `faced(t)` is the problem and the gain at time t.

    The identity behind this test is that of discrete time.
    """
    if faced(0)[0].continuous:
        return False
    if horizon is None:
        return _is_best_for_ever(*faced(0))
    P = terminal
    for problem, K in map(faced, reversed(range(horizon))):
        if not _is_exactly_stationary(problem, P, K):
            return False
        P = problem.backup(P, K).tamed()
    return True
