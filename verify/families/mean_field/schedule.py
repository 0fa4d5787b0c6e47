"""The parameters that the lemmas prescribe for each run of Algorithm 1, along its exact path."""

from collections.abc import Iterator
from dataclasses import dataclass

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.model import B, l, n
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.mean_field.rounds import EXACT_UPDATE, round_count
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, Scalar

GAIN_RUN = (inner.r1, inner.eta1, inner.k1, inner.R1, inner.Dim1)
OFFSET_RUN = (inner.r2, inner.eta2, inner.k2, inner.R2, inner.Dim2)
Prescribed = tuple[Scalar, ...]  # r, eta, k, R and Dim

schedule = Symbol("schedule", "", "the parameters of every run")


@dataclass(frozen=True)
class Rounds:
    """By round and then by population; None for a run that makes no update."""

    gains: list[list[Prescribed | None]]
    offsets: list[list[Prescribed | None]]


def _round(view: View, gap: Symbol, skip: Term, parameters: tuple[Symbol, ...]) -> list[Prescribed | None]:
    return [tuple(run[symbol] for symbol in parameters) if run[gap] > run[skip] else None for run in view.each(l)]


def _gain_rounds(view: View) -> Iterator[list[Prescribed | None]]:
    F = Matrix.zeros(view.size(n), view.size(n))
    for _ in range(round_count(view, outer.S1 - 1)):
        faced = view.given({inner.F_faced: F})
        yield _round(faced, inner.Gap1, outer.skip1, GAIN_RUN)
        F = faced[EXACT_UPDATE].midpoint()


def _offset_rounds(view: View) -> Iterator[list[Prescribed | None]]:
    """F and the gains are taken at the equilibrium, which the first phase has come within epsilon of."""
    C = Matrix.zeros(view.size(n))
    for _ in range(round_count(view, outer.S2)):
        faced = view.given({inner.C_faced: C})
        yield _round(faced, inner.Gap2, outer.skip2, OFFSET_RUN)
        C = faced[-fn.stack_over(l, B @ observed.offset_best)].midpoint()


def _evaluations(view: View) -> Scalar:
    rounds = view[schedule]
    return sum((run[2] * run[3] for runs in rounds.gains + rounds.offsets for run in runs if run), ZERO)


QUANTITIES = (
    Quantity(schedule, lambda view: Rounds(list(_gain_rounds(view)), list(_offset_rounds(view)))),
    Quantity(observed.evaluations, _evaluations),
)
