"""The objective and the costs of `lqg-signaling`."""

from collections.abc import Sequence
from functools import partial

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling import stage
from lemmalab.theory.families.signaling.stage import A, B, Sigma, W, input_R, input_S, state_R, state_S
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import by_formula, matrix_at, number
from lemmalab.verify.families.signaling.gaussian import source
from lemmalab.verify.families.signaling.gaussian.source import Objective, predicted
from lemmalab.verify.kernel import order
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, Scalar, Undecided

DATA = (B, state_S, input_S, state_R, input_R)
_SEPARATION = "separation under linear-Gaussian sensors"


def _riccati(view: View, X: Matrix) -> Matrix:
    """One step of the controller's Riccati recursion. It is monotone in X where the input's weight is definite."""
    if not order.is_definite(view[input_R] + view[B].T @ X @ view[B]):
        raise Undecided("the controller's weight on the input cannot be told from a singular one")
    return view.given({stage.X_next: X})[stage.X]


def _objectives(view: View) -> list[Objective]:
    """The sensor's objective, from the controller's Riccati recursion and the sensor's Lyapunov one, run backwards."""
    values = [view[state_R], *order.monotone(view[state_R], [partial(_riccati, view)] * (view.data.horizon - 1))]
    gains = [view.given({stage.X_next: X})[stage.K] for X in values]

    def at(gain: Matrix, symbol: Symbol, M: Matrix) -> Matrix:
        return view.given({stage.K: gain, stage.M_next: M})[symbol]

    def step(gain: Matrix, M: Matrix) -> Matrix:
        return at(gain, stage.M_informed, M) + view[state_S]

    *later, first = [view[state_S], *order.monotone(view[state_S], [partial(step, gain) for gain in gains])]
    V = [order.symmetrised(at(gain, stage.V, M)) for gain, M in zip(gains, later, strict=True)][::-1]
    full = (first - view[state_S]).inner(view[Sigma]) + sum((M.inner(view[W]) for M in later), ZERO)
    return [Objective(gains[::-1], V, full - sum(map(Matrix.inner, V, view[source.priors]), ZERO), full)]


def _costs(view: View) -> source.Costs:
    gains, weights = view[source.objectives][0].K, ((view[state_S], view[input_S]), (view[state_R], view[input_R]))
    loops = [view[A] - view[B] @ gain for gain in gains]

    def costs(errors: Sequence[Matrix]) -> tuple[Scalar, Scalar | None]:
        """Both costs in closed loop. The estimate's covariance S grows by what each signal takes off the error's."""
        before = [view[Sigma], *(predicted(view, error) for error in errors)]
        steps = (
            lambda S, loop=loop, innovation=D - P: loop @ S @ loop.T + innovation
            for loop, D, P in zip([loops[0], *loops], before, errors, strict=False)
        )
        totals = [ZERO, ZERO]
        for S, gain, loop, D in zip(order.monotone(view[Sigma] * 0, steps), gains, loops, before[1:], strict=True):
            for i, (Q, R) in enumerate(weights):
                totals[i] += Q.inner(loop @ S @ loop.T + D) + R.inner(gain @ S @ gain.T)
        return totals[0], totals[1]

    return costs


def _one_stage_cost(view: View) -> Scalar:
    """The sensor's weights on one stage's state, and on an informed controller's input."""
    gain = view[source.objectives][0].K[-1]
    return (view[state_S] + gain.T @ view[input_S] @ gain).inner(view[Sigma] + view[W])


QUANTITIES = (
    *by_formula(stage.SENSOR),
    *map(matrix_at, DATA),
    number(stage.r, lambda view: len(view.data.RR)),
    Quantity(g.reacts, lambda view: Finding(bool(view[source.objectives]), "the controller's reaction is unique")),
    Quantity(source.objectives, _objectives, cites=(_SEPARATION,)),
    Quantity(source.costs, _costs),
    Quantity(source.one_stage_cost, _one_stage_cost),
)
