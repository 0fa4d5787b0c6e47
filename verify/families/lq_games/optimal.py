"""One player's optimal control, which every dynamic model needs: as its answer, or as a best response."""

from collections import deque
from collections.abc import Sequence

from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import definiteness, regulator
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.regulator import Regulator, Stabilising
from lemmalab.verify.kernel.scalars import Undecided, Undefined
from lemmalab.verify.numerics import regulator as proposals


def stabilising(view: View, purpose: str, problem: Regulator) -> Stabilising:
    """The infinite-horizon solution. Raises `Undefined`, with the cause, only if there is certainly none."""

    def check(candidate: Matrix) -> Stabilising:
        return regulator.enclose(problem, candidate)

    view.instance.work += 50
    try:
        return view.checked(purpose, lambda: proposals.quick(problem), check)
    except (Undecided, Undefined):
        if cause := regulator.obstacle(problem):
            raise Undefined(cause) from None
    try:
        return view.checked(f"{purpose}, by policy iteration", lambda: proposals.patient(problem), check)
    except Undefined as error:  # of a candidate, which shows nothing
        raise Undecided(str(error)) from None


def first_stage(problem: Regulator, terminal: Matrix, horizon: int) -> tuple[Matrix, Matrix]:
    """P and K at t = 0."""
    following, P = deque(regulator.backwards(problem, terminal, horizon), maxlen=2)
    return P, problem.gain(following)


def best_against(stages: Sequence[Regulator], terminal: Matrix, who: str) -> tuple[Matrix, Matrix]:
    """P and K at t = 0, for data that change with time."""
    P = terminal
    for time in reversed(range(len(stages))):
        failure = f"the cost of {who} is not strictly convex in its own control at t = {time}"
        definiteness.require_definite(stages[time].stage(P)[0], failure)
        K = Matrix(stages[time].gain(P).balls)
        P = stages[time].backup(P, K)
    return P, K
