"""One player's optimal control, which every dynamic model needs: as its answer, or as a best response."""

from collections import deque
from collections.abc import Callable, Sequence

from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.solvers import regulator as proposals
from lemmalab.verify.kernel import definiteness, series
from lemmalab.verify.kernel.definiteness import require_definite
from lemmalab.verify.kernel.lq import regulator
from lemmalab.verify.kernel.lq.precision import shortened
from lemmalab.verify.kernel.lq.regulator import Regulator, Stabilising
from lemmalab.verify.kernel.matrix import Matrix, kronecker
from lemmalab.verify.kernel.scalars import Undecided, Undefined

_MOST_EXACT_STATES = 14


def stabilising(view: View, step: str, problem: Regulator) -> Stabilising:
    """The infinite-horizon solution. Raises `Undefined`, with the cause, only if there is certainly none."""

    def check(candidate: Matrix) -> Stabilising:
        return regulator.enclose(problem, candidate)

    view.instance.work += 50
    try:
        return view.checked(step, lambda: proposals.from_scipy(problem), check)
    except (Undecided, Undefined):
        if cause := regulator.obstacle(problem):
            raise Undefined(cause) from None
    try:
        return view.checked(f"{step}/policy-iteration", lambda: proposals.by_policy_iteration(problem), check)
    except Undefined as error:  # of a candidate, which shows nothing
        raise Undecided(str(error)) from None


def first_stage(problem: Regulator, terminal: Matrix, horizon: int) -> tuple[Matrix, Matrix]:
    """The value P and the optimal gain K at t = 0, over a finite horizon."""
    following, P = deque(regulator.backwards(problem, terminal, horizon), maxlen=2)
    return P, problem.gain(following)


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
    """True only if exact gains are optimal. `faced(t)` is the problem and the gain at time t."""
    if horizon is None:
        return _is_best_for_ever(*faced(0))
    P = terminal
    for problem, K in map(faced, reversed(range(horizon))):
        if not _is_exactly_stationary(problem, P, K):
            return False
        P = problem.backup(P, K).tamed()
    return True
