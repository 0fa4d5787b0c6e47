"""Exact expectations: a sum over the outcomes of the finite draws, and in each a cubature rule for the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from flint import arb, fmpq

from lemmalab.theory.core.chance import OUTCOME
from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel import cubature, entries, scalars
from lemmalab.verify.kernel.cubature import Node, Standard
from lemmalab.verify.kernel.degrees import TOTAL, Degrees, Polynomial, plain
from lemmalab.verify.kernel.draws import MOST_OUTCOMES, Label, NotPolynomial, Outcome, Outside, TooManyOutcomes
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.infinite.random_series import for_cubature
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, Scalar, Undecided

_HIGHEST_DEGREE = 100
Laws = dict[Label, tuple[str, tuple[fmpq, ...]]]  # of the draws that a cubature rule stands for, with their variances


def affordable(laws: Laws, value: Polynomial, most: float) -> tuple[tuple[Standard, ...], int]:
    """The draws and the degree of the rule for a polynomial. Raises `TooManyOutcomes` if it has over `most` nodes."""
    if value.length:
        raise NotPolynomial
    draws, degree = tuple(Standard(*law, value.degrees[label]) for label, law in laws.items()), value.degrees[TOTAL]
    if all(each.law == "rademacher" for each in draws):
        most = min(most, 2 ** len(draws) + 1)  # or else it is quicker to list the outcomes
    if degree > _HIGHEST_DEGREE or cubature.count(draws, degree) > most:
        raise TooManyOutcomes
    return draws, degree


@lru_cache(maxsize=64)
def _factored(S: Matrix) -> tuple[Matrix, tuple[fmpq, ...]]:
    """L and d with L diag(d) L' = S, for an exact semidefinite S. Where a pivot is zero, so is its column."""
    columns, pivots = [], []
    for j in range(S.shape[0]):
        pivots.append(S.rows[j][j])
        columns.append([entry / pivots[j] if pivots[j] else ZERO for entry in S.rows[j]])
        S = S - entries.column(columns[j]) @ entries.column(S.rows[j]).T
    return Matrix.of(columns).T, tuple(pivots)


@dataclass
class Branch(Outcome):
    """One outcome of the finite draws that are read. Each new one takes its first value, and leaves others `pending`.

    A continuous draw is a variable of a polynomial, or has its value at the `node` if there is one. With `support`,
    a bounded one is a ball that holds all its values. `count` is the product of the numbers of values so far.
    """

    pending: list[Branch]
    signs: bool = False
    support: bool = False
    chosen: dict[Label, int] = field(default_factory=dict)
    weight: Scalar = ONE
    count: int = 1
    laws: Laws = field(default_factory=dict, init=False)
    node: Node | None = None

    def choice(self, label: Label, probabilities: Matrix) -> fmpq:
        if label not in self.chosen:
            options = [(k, p) for k, p in enumerate(entries.of(probabilities), start=1) if not scalars.is_zero(p)]
            if not all(p > 0 for _, p in options):
                raise Undecided("a probability cannot be told from zero")
            self.count *= len(options)
            if self.count > MOST_OUTCOMES:
                raise TooManyOutcomes
            for k, p in options[1:]:
                self.pending.append(replace(self, chosen=self.chosen | {label: k}, weight=self.weight * p))
            self.chosen[label], self.weight = options[0][0], self.weight * options[0][1]
        return fmpq(self.chosen[label])

    def standard(self, label: Label, law: str, size: int, variances: tuple[fmpq, ...] = ()) -> Any:
        if self.support and law != "normal":
            return entries.column([arb(0, 1)] * size)
        if self.node is None:
            self.laws[label] = law, variances or (ONE,) * size
            return Polynomial(Counter([label, TOTAL]))
        place = list(self.laws).index(label)
        return entries.column(self.node.get((place, i), ZERO) for i in range(size))

    def noise(self, walk: Walker, label: Label, root: Term) -> Any:
        """An exact covariance needs no square root, since the rule's weights can take the variances."""
        square = plain(walk(root.operands[0]))
        if not root.shape:
            scalars.require(scalars.at_most(0, square), "a negative variance")
        if not (covariance := entries.as_matrix(square)).exact:
            return super().noise(walk, label, root)
        factor, variances = _factored(covariance)
        return walk.arithmetic.apply("matmul", [factor, self.standard(label, "normal", len(variances), variances)])


def branches(walk: Walker, *, signs: bool = False, support: bool = False) -> Iterator[tuple[Branch, Walker]]:
    """Each outcome of positive probability, with its walker. What that reads decides which outcomes are left.

    As no branch's `count` exceeds the limit, nor does the number of branches.
    """
    pending, outside = list[Branch](), Outside(walk, Degrees(walk.arithmetic))
    pending.append(Branch(pending, signs, support))
    while pending:
        walk.arithmetic.pay_for_passes(4)
        branch = pending.pop()
        yield branch, outside.given({OUTCOME: branch})


def exact_mean(walk: Walker, body: Term, signs: bool, value_of: Callable[[Walker, Term], Any]) -> Any:
    """The expectation of what is read from the body. Raises `NotExact`."""
    arithmetic, outside, body = walk.arithmetic, Outside(walk, walk.arithmetic), for_cubature(body)

    def weighted() -> Iterator[tuple[Scalar, Any]]:
        for branch, inner in branches(walk, signs=signs):
            if not isinstance(value := value_of(inner, body), Polynomial):
                yield branch.weight, value
                continue
            for node, weight in cubature.rule(*affordable(branch.laws, value, MOST_OUTCOMES / branch.count)):
                branch.node = node
                arithmetic.pay_for_passes(4 + 2 * len(branch.laws))
                yield branch.weight * weight, value_of(outside.given({OUTCOME: branch}), body)

    total = walk.zero(body)
    for pair in weighted():
        total = arithmetic.apply("add", [total, arithmetic.apply("times", pair)])
    return total
