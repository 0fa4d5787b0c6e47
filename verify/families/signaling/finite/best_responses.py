"""Commitment in finite games, which bimatrix Stackelberg games and finite persuasion share.

The leader commits to weights x on the rows, and the follower plays a column that is a best response to x.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling.claims import finite as m
from lemmalab.verify.engine import programs
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, number
from lemmalab.verify.files.numbers import Rows
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.conic import Kind, Optimum, linear_program
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp
from lemmalab.verify.kernel.sparse import Sparse

game = Symbol("game", "", "the two players' costs")
classes = Symbol("classes", "", "the classes of equal columns that are the only best reply to some weights")
solvable = Symbol("solvable", "", "the game has a value")
PESSIMISTIC = "the pessimistic value by classes of equal columns"
Group = Sequence[int]


def filled(rows: int, columns: int, value: fmpq = ONE) -> Matrix:
    """The matrix with one value throughout. It may be empty."""
    return Matrix.of([[value] * columns] * rows) if rows and columns else Matrix.zeros(rows, columns)


def block_diagonal(blocks: Sequence[Matrix]) -> Sparse:
    """The sparse matrix with these blocks on its diagonal."""
    *corners, shape = np.cumsum([(0, 0), *(block.shape for block in blocks)], axis=0).tolist()
    parts = (Sparse.dense(block).moved(*corner) for block, corner in zip(blocks, corners, strict=True))
    return Sparse.of(tuple(shape), *parts)


@dataclass(frozen=True)
class CommitmentGame:
    """The cost matrices of the leader, `own`, and of the follower, `other`."""

    own: Matrix
    other: Matrix

    @staticmethod
    def of(view: View, own: Rows, other: Rows) -> "CommitmentGame":
        """The game with these entries. Payoffs are negated, so that both players minimize."""
        return CommitmentGame(Matrix.rational(own) * view[m.sense], Matrix.rational(other) * view[m.sense])

    @cached_property
    def floor(self) -> fmpq:
        """The least entry of the leader's costs."""
        return min(self.own.raw.entries())

    def best_columns(self, weights: Matrix) -> list[int]:
        """The follower's best responses to the weights."""
        costs = (self.other.T @ weights).raw.entries()
        least = min(costs)
        return [j for j, cost in enumerate(costs) if cost == least]

    def outcomes(self, weights: Matrix) -> list[fmpq]:
        """The leader's cost under each of the follower's best responses."""
        costs = (self.own.T @ weights).raw.entries()
        return [costs[j] for j in self.best_columns(weights)]

    def regrets(self, j: int, others: Group) -> Matrix:
        """The matrix with a row other[:, k] - other[:, j] for each k in `others`.

        Column j is at least as good as those against the weights x exactly if this matrix times x is nonnegative.
        """
        return (self.other.picked(columns=others) - self.other.picked(columns=[j] * len(others))).T


def solved(view: View, step: str, cost: Matrix, *rows: tuple[Kind, Matrix | Sparse, Matrix]) -> Optimum:
    """Minimizes cost'x over x >= 0 subject to the rows. The value is exact unless the program is infeasible."""
    found = programs.optimum(view, step, linear_program(cost, *rows))
    if not found.infeasible and not isinstance(found.value, fmpq):
        raise GaveUp("a linear program could not be solved exactly")
    return found


def commitment(view: View, step: str, groups: Sequence[Group], total: tuple[Matrix, Matrix]) -> Optimum:
    """Solves the leader's linear program, with weights x_g >= 0 and a cost t_g >= 0 for each group g of tied columns.

    It minimizes sum_g t_g subject to t_g >= (own[:, j] - floor)'x_g for each j in g, regrets(g, other columns) x_g >=
    0, and E sum_g x_g = e, where `total` = (E, e).
    """
    costs: CommitmentGame = view[game]
    height, width = costs.own.shape
    blocks = []
    for group in groups:
        regrets = costs.regrets(group[0], [j for j in range(width) if j not in group])
        excess = costs.own.picked(columns=group).T - filled(len(group), height, costs.floor)
        blocks.append(above(beside(-excess, filled(len(group), 1)), beside(regrets, Matrix.zeros(regrets.shape[0]))))
    A, E = block_diagonal(blocks), beside(*[beside(total[0], Matrix.zeros(total[0].shape[0]))] * len(groups))
    cost = column(([ZERO] * height + [ONE]) * len(groups))
    return solved(view, step, cost, ("nonnegative", A, Matrix.zeros(A.shape[0])), ("zero", E, -total[1]))


def leader_value(view: View, optimum: fmpq) -> fmpq:
    """The leader's cost or payoff at a value of the program of `commitment`."""
    return view[m.sense] * (optimum + view[game].floor)


def margin(view: View, step: str, j: int, tied: Group, ceiling: fmpq | None = None) -> Optimum:
    """Finds the mixture x under which column j is a best response by the widest margin t. The value is -t.

    The program maximizes t in [0, 1] subject to regrets(j, k) x >= t for each k outside `tied`, and regrets(j, k) x >=
    0 for each k in it. With a ceiling, also own[:, k]'x <= ceiling for each k in `tied`. The first multipliers belong
    to the columns outside `tied`.
    """
    costs: CommitmentGame = view[game]
    height, width = costs.own.shape
    others = [k for k in range(width) if k not in tied]
    capped = [] if ceiling is None else tied
    A = above(
        beside(costs.regrets(j, others), filled(len(others), 1, -ONE)),
        beside(costs.regrets(j, tied), Matrix.zeros(len(tied))),
        beside(-costs.own.picked(columns=capped).T, Matrix.zeros(len(capped))),
        beside(Matrix.zeros(1, height), filled(1, 1, -ONE)),
    )
    b = column([ZERO] * width + [ceiling] * len(capped) + [ONE])
    adding = beside(filled(1, height), Matrix.zeros(1))
    return solved(
        view, step, column([ZERO] * height + [-ONE]), ("nonnegative", A, b), ("zero", adding, filled(1, 1, -ONE))
    )


def _classes(view: View) -> list[Group]:
    equal: dict[tuple[fmpq, ...], list[int]] = {}
    for j, costs in enumerate(view[game].other.T.rows):
        equal.setdefault(tuple(costs), []).append(j)
    margins = ((group, margin(view, f"column/{group[0] + 1}", group[0], group)) for group in equal.values())
    return [group for group, found in margins if not found.infeasible and found.value < 0]


QUANTITIES = (
    Quantity(m.sense, lambda view: ONE if view.data.sense == "min" else -ONE),
    number(m.columns, lambda view: view[game].own.shape[1]),
    Quantity(solvable, lambda view: Finding(True, f"the values are {'costs' if view[m.sense] > 0 else 'payoffs'}")),
    Quantity(classes, _classes, cites=(PESSIMISTIC,), id="inducible-columns"),
    checked_by(g.offered, lambda view: view.data.candidate is not None, "the case has no [candidate]"),
    Quantity(g.shortfall, m.sense * (m.candidate_value - m.optimistic)),
    Quantity(g.allowance, lambda view: scalars.exact(view.data.candidate.tolerance) if view.data.candidate else ZERO),
)
