"""The source, and what each model provides: the sender's objectives, and a rule's costs from their definitions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add, mul
from typing import Any

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling.stage import A, Sigma, W, p
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, matrix_at, number
from lemmalab.verify.families.signaling.gaussian.schema import at
from lemmalab.verify.files.numbers import Rows
from lemmalab.verify.kernel import order, scalars, spectrum, subspaces
from lemmalab.verify.kernel.matrix import Matrix, above, diagonal
from lemmalab.verify.kernel.scalars import Scalar, Undecided, Undefined

priors = Symbol("priors", "", "the covariance of the state at each stage, with no input")
objectives = Symbol("objectives", "", "the sender's objective against each type")
costs = Symbol("costs", "", "the function from the errors at all stages to the sender's and the receiver's cost")
one_stage_cost = Symbol("one_stage_cost", "", "the size of one stage's cost")
others = Symbol("other signals", "", "what other senders disclose at each stage")
Signal = tuple[Matrix, Matrix]  # L and N
Costs = Callable[[Sequence[Matrix]], tuple[Scalar, Scalar | None]]


@dataclass(frozen=True)
class Objective:
    """Against gains K, the sender's cost is full - sum_k <V_k, P_k>. It is `none` if nothing is disclosed."""

    K: Sequence[Matrix]
    V: Sequence[Matrix]
    none: Scalar
    full: Scalar


def weighted_sum(parts: Sequence[Objective], shares: Sequence[Scalar]) -> Objective:
    """The objective of a sender who pays each of these costs, times its share. It has no gains."""

    def total(values: Iterable[Any]) -> Any:
        return reduce(add, map(mul, values, shares))

    V = list(map(total, zip(*(each.V for each in parts), strict=True)))
    return Objective((), V, total(each.none for each in parts), total(each.full for each in parts))


def predicted(view: View, error: Matrix) -> Matrix:
    """The error before the next signal."""
    return view[A] @ error @ view[A].T + view[W]


def silence(view: View) -> list[Signal]:
    """Signals that disclose nothing, at each stage."""
    return [(Matrix.zeros(1, view[Sigma].shape[0]), Matrix.zeros(1, 1))] * view.data.horizon


def staged_signals(view: View, L: tuple[Rows, ...], N: tuple[Rows, ...] | None) -> list[Signal]:
    """The signal at each stage, from a case's data. If they are constant, one object serves all stages."""
    rows = [Matrix.rational(at(L, k)) for k in range(max(len(L), len(N or ())))]
    signals = [(own, Matrix.rational(at(N, k)) if N else own @ own.T * 0) for k, own in enumerate(rows)]
    return signals * (view.data.horizon // len(signals))


def joined(signals: Sequence[Signal]) -> Signal:
    """The one signal that stacks several, whose noises are independent."""
    return above(*(L for L, _ in signals)), diagonal(*(N for _, N in signals))


def filtered(signal: Signal, before: Matrix) -> Matrix:
    """The error covariance after a signal, by the Kalman update. It is monotone in the covariance before."""
    L, N = signal
    # Rows that depend on the others would make the innovation covariance singular.
    rows = subspaces.independent_columns(L @ (before if before.exact else Matrix.identity(L.shape[1])) @ L.T + N)
    if not rows:
        return before
    seen = L.picked(rows) @ before
    innovation = seen @ L.picked(rows).T + N.picked(rows, rows)
    if not innovation.exact and not order.is_definite(innovation):
        raise Undecided("a noiseless signal cannot be told from one that the receiver already knows")
    return before - seen.T @ innovation.inverse() @ seen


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
    return scalars.maximum(*map(spectrum.lambda_max, dict.fromkeys(only_objective(view).V)))


def _regular(view: View) -> bool:
    return order.is_definite(view[Sigma]) and (view.data.horizon == 1 or order.is_definite(view[W]))


QUANTITIES = (
    *map(matrix_at, (Sigma, A, W)),
    number(p, lambda view: len(view.data.Sigma)),
    number(g.horizon, lambda view: view.data.horizon),
    number(g.types, lambda view: len(view[objectives])),
    Quantity(g.stages, lambda view: tuple(str(k + 1) for k in range(view.data.horizon))),
    Quantity(priors, _priors),
    Quantity(others, silence),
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
