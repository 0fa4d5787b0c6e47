"""The partition equilibria of cheap talk, exactly."""

from fractions import Fraction
from itertools import pairwise
from math import isqrt
from typing import Self

from flint import fmpq
from pydantic import model_validator

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling.claims import cheap_talk as m
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import scalar_at
from lemmalab.verify.files.fields import FieldError, Real, Table
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, Scalar

MOST_INTERVALS = 10**5
solvable = Symbol("solvable", "", "there are finitely many partition equilibria")


def most_intervals(bias: Fraction) -> int:
    """The largest N with 2 |b| N (N - 1) < 1."""
    limit = 1 / (2 * abs(bias))
    root = isqrt(int(limit))
    return root + 1 if root * (root + 1) < limit else root


class Talk(Table):
    """A `cheap-talk` case."""

    bias: Real

    @model_validator(mode="after")
    def _countable(self) -> Self:
        if not self.bias:
            raise FieldError(("bias",), "is 0, so that every partition is an equilibrium; give a bias that is not 0")
        if most_intervals(self.bias) > MOST_INTERVALS:
            raise FieldError(
                ("bias",), f"is so small that an equilibrium has more than {MOST_INTERVALS} intervals, the limit"
            )
        return self


def _formula(view: View, symbol: Symbol, intervals: int, position: int = 0) -> Scalar:
    return Walker(view, {m.N: fmpq(intervals), m.i: fmpq(position)})(m.FORMULAS[symbol])


def _boundaries(view: View) -> Matrix:
    count = int(view[m.most])
    return column(_formula(view, m.cut, count, i) for i in range(count + 1))


def _integrated(view: View, cuts: list[Scalar]) -> Scalar:
    """The sender's cost when the receiver takes each interval's midpoint."""
    halves, bias = [(high - low) / 2 for low, high in pairwise(cuts)], view[m.b]
    return sum(((bias + half) ** 3 - (bias - half) ** 3 for half in halves), ZERO) / 3


QUANTITIES = (
    scalar_at(m.b, "bias"),
    Quantity(m.most, lambda view: fmpq(most_intervals(view.data.bias))),
    Quantity(
        solvable, lambda view: Finding(view[m.b] != 0, f"there are equilibria with 1 to {view[m.most]} intervals")
    ),
    Quantity(m.boundaries, _boundaries),
    Quantity(m.actions, lambda view: column((a + b) / 2 for a, b in pairwise(view[m.boundaries].raw.entries()))),
    Quantity(m.receiver_costs, lambda view: column(_formula(view, m.J_R, N + 1) for N in range(int(view[m.most])))),
    Quantity(
        m.sender_costs, lambda view: column(cost + view[m.b] ** 2 for cost in view[m.receiver_costs].raw.entries())
    ),
    Quantity(m.committed, m.b**2, cites=("with a constant bias, full disclosure is optimal",)),
    Quantity(m.nash_cost, lambda view: _integrated(view, view[m.boundaries].raw.entries())),
)
