"""The source, and what each model provides: the sender's objectives, and a rule's costs from their definitions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling.stage import A, Sigma, W, p
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, matrix_at, number
from lemmalab.verify.kernel import order, scalars, spectrum
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undefined

priors = Symbol("priors", "", "the covariance of the state at each stage, with no input")
objectives = Symbol("objectives", "", "the sender's objective against each type")
costs = Symbol("costs", "", "the function from the errors at all stages to the sender's and the receiver's cost")
one_stage_cost = Symbol("one_stage_cost", "", "the size of one stage's cost")
Costs = Callable[[Sequence[Matrix]], tuple[Scalar, Scalar | None]]


@dataclass(frozen=True)
class Objective:
    """Against gains K, the sender's cost is full - sum_k <V_k, P_k>. It is `none` if nothing is disclosed."""

    K: Sequence[Matrix]
    V: Sequence[Matrix]
    none: Scalar
    full: Scalar


def predicted(view: View, error: Matrix) -> Matrix:
    """The error before the next signal."""
    return view[A] @ error @ view[A].T + view[W]


def _priors(view: View) -> list[Matrix]:
    return [view[Sigma], *order.monotone(view[Sigma], [partial(predicted, view)] * (view.data.horizon - 1))]


def only_objective(view: View) -> Objective:
    """The sender's objective. Raises `Undefined` if the receiver has several types."""
    if len(view[objectives]) > 1:
        raise Undefined("it needs a receiver of one type")
    return view[objectives][0]


def position(view: View) -> int:
    """The number of the current stage, counted from 0."""
    return int(view.member(g.k)) - 1


def _most_curved(view: View) -> Scalar:
    distinct = {id(V): V for V in only_objective(view).V}
    return scalars.maximum(*(spectrum.lambda_max(V) for V in distinct.values()))


def _regular(view: View) -> bool:
    return order.is_definite(view[Sigma]) and (view.data.horizon == 1 or order.is_definite(view[W]))


QUANTITIES = (
    *map(matrix_at, (Sigma, A, W)),
    number(p, lambda view: len(view.data.Sigma)),
    number(g.horizon, lambda view: view.data.horizon),
    number(g.types, lambda view: len(view[objectives])),
    Quantity(g.stages, lambda view: tuple(str(k + 1) for k in range(view.data.horizon))),
    Quantity(priors, _priors),
    Quantity(g.K, lambda view: only_objective(view).K[position(view)]),
    Quantity(g.V, lambda view: only_objective(view).V[position(view)]),
    Quantity(g.most_curved, _most_curved),
    Quantity(g.J_none, lambda view: scalars.maximum(*(each.none for each in view[objectives]))),
    Quantity(g.J_full, lambda view: scalars.maximum(*(each.full for each in view[objectives]))),
    checked_by(g.one_stage, lambda view: view.data.horizon == 1, "there are several stages"),
    checked_by(g.one_type, lambda view: len(view[objectives]) == 1, "there are several types"),
    checked_by(g.several_types, lambda view: len(view[objectives]) > 1, "the receiver has one type"),
    checked_by(g.any_rank, lambda view: getattr(view.data, "max_rank", None) is None, "the case has max_rank"),
    checked_by(g.regular, _regular, "one is singular"),
    checked_by(g.offered, lambda view: view.data.candidate is not None, "the case has no [candidate]"),
)
