"""The performance-estimation problem of a statement at fixed sizes and parameters, and the witnesses that it gives."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import numpy as np
import sympy
from numpy.random import Generator

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.records import operations
from lemmalab.theory.core.terms import Call, Symbol, Term
from lemmalab.theory.language.instances import Sizes
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Interval, Variable
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.structure import STRUCTURE
from lemmalab.verify.numerics.gram import Array, GramProgram
from lemmalab.verify.search.classes.combinations import MOST_VECTORS, Combinations, NotLinear, Scalar, Vector, constant
from lemmalab.verify.search.classes.oracles import ORACLES, Oracle, short_fraction
from lemmalab.verify.search.classes.properties import stated_property, unknowns
from lemmalab.verify.search.sizes import size_at

_OF_POINTS = ("minimizes", "minimizes_over", "contains", "vanishes")  # properties that wait until the classes are known
_EAGER = ("<", "<=", "==", ">", ">=", "!=", "not", "holds")
_ROW = 60  # the work of one interpolation condition


def _not_linear(walk: Walker, term: Term) -> NoReturn:
    raise NotLinear


def is_free_vector(variable: Variable) -> bool:
    """Whether the problem can take the variable as a vector of its basis."""
    return variable.kind == "vector" and variable.interval == Interval()


class Problem:
    """`statement` is at these sizes, and `parameters` has its scalars. Raises `NotLinear`.

    A hypothesis that is not linear is left out, for the kernel to test. With no `rng` the problem is the plainest:
    a minimiser or a root is put at the origin.
    """

    def __init__(
        self,
        statement: Statement,
        sizes: Sizes,
        parameters: Mapping[Term, float],
        rng: Generator | None,
        budget: Budget,
    ) -> None:
        queries = dict.fromkeys(("value", "subgradient", "derivative", "prox", "image", "proj"), self._query)
        others = {name: _not_linear for name, record in operations().items() if record.lazy and name not in _EAGER}
        self.arithmetic = arithmetic = Combinations(
            {**others, **STRUCTURE, **queries, "gradient": self._gradient}, rng, budget
        )
        self._statement, self._sizes, self._equations = statement, sizes, list[Array]()
        self._vectors = {each.symbol: arithmetic.new_vector() for each in statement.variables if is_free_vector(each)}
        self._oracles = {each.symbol: ORACLES[each.kind](arithmetic, self._equations) for each in unknowns(statement)}
        self._values = {x: arithmetic.number(value) for x, value in parameters.items()} | self._oracles
        self._walk = Walker(self)
        links = [link for line in statement.assumptions for link in line]
        for link in sorted(links, key=lambda link: own.name in _OF_POINTS if (own := stated_property(link)) else 2):
            with suppress(NotLinear):
                self._assume(link)
        if rng is None:
            self._equations += [x for each in self._oracles.values() for x in each.points[:1] if each.is_rooted][:1]
        gain = arithmetic.row(self._walk(self._relation(statement.claim[arithmetic.choose(len(statement.claim))])))
        for oracle in self._oracles.values():
            if not oracle.points:
                oracle.image(np.zeros(MOST_VECTORS))
            budget.spend(_ROW * len(oracle.points) ** 2)
            arithmetic.nonnegative += oracle.conditions()
        self._basis = self._free_basis()
        nonnegative = self._reduced(arithmetic.nonnegative)
        self.program = GramProgram(
            self._basis.shape[1],
            self._reduced([gain])[0],
            nonnegative[nonnegative.any(axis=1)],
            self._reduced(arithmetic.zero),
        )

    def symbol(self, symbol: Symbol) -> Any:
        if symbol not in self._vectors and symbol not in self._values:
            raise NotLinear
        return Vector(self._vectors[symbol]) if symbol in self._vectors else self._values[symbol]

    def size(self, size: sympy.Expr) -> int:
        return size_at(size, self._sizes)

    def each(self, index: object) -> NoReturn:
        raise NotLinear

    def _arguments(self, walk: Walker, operands: tuple[Term, ...]) -> Iterator[Any]:
        for operand, value in zip(operands, map(walk, operands), strict=True):
            read = self.arithmetic.weights if operand.shape else self.arithmetic.pinned
            yield value if isinstance(value, Oracle) else read(value)

    def _query(self, walk: Walker, term: Term) -> Any:
        oracle, *arguments = self._arguments(walk, term.operands)
        self.arithmetic.pay_for_passes(1 + len(oracle.points) // 5)
        return (Vector if term.shape else Scalar)(getattr(oracle, term.operation)(*arguments))

    def _gradient(self, walk: Walker, term: Term) -> Vector:
        """The change along the spare vector d is d'g, from which g is read."""
        direction, change, _ = term.operands
        if len(direction.shape) != 1:
            raise NotLinear
        row = self.arithmetic.row(walk.given({direction: Vector(np.eye(MOST_VECTORS)[-1])})(change))
        return Vector(2 * row[MOST_VECTORS**2 - MOST_VECTORS : MOST_VECTORS**2])

    @staticmethod
    def _relation(link: Link) -> Term:
        if link.sign == "==" and len(link.left.shape) == 1:
            return Call("<=", Call("dot", link.left - link.right, link.left - link.right), 0)
        return link.left if link.is_logical else Call(link.sign, link.left, link.right)

    def _assume(self, link: Link) -> None:
        walk, arithmetic = self._walk, self.arithmetic
        if found := stated_property(link):
            if impose := getattr(walk(found.unknown), found.name, None):
                impose(*self._arguments(walk, found.operands))
        elif link.sign == "==" and link.left.shape:
            self._equations.append(arithmetic.weights(walk(link.left)) - arithmetic.weights(walk(link.right)))
        elif link.sign == "==":
            arithmetic.zero.append(arithmetic.difference(walk(link.left), walk(link.right)))
        elif isinstance(margin := walk(self._relation(link)), Scalar):
            arithmetic.nonnegative.append(-margin.weights)

    def _free_basis(self) -> Array:
        """The basis in terms of those of its vectors that the equations leave free. Each eliminates its last one."""
        basis = np.eye(MOST_VECTORS, self.arithmetic.vectors)
        for equation in self._equations:
            weights = equation @ basis
            if (present := np.flatnonzero(np.abs(weights) > 1e-12)).size:
                basis = np.delete(
                    basis - np.outer(basis[:, present[-1]], weights / weights[present[-1]]), present[-1], 1
                )
        if not basis.size:
            raise NotLinear
        return basis

    def _reduced(self, rows: list[Array]) -> Array:
        """The rows over the free basis and the scalars in use, each with a largest weight of about 1."""
        whole, gram = np.reshape(rows, (len(rows), len(constant(0)))), MOST_VECTORS**2
        Q = self._basis.T @ whole[:, :gram].reshape(-1, MOST_VECTORS, MOST_VECTORS) @ self._basis
        flat = Q.reshape(len(rows), self._basis.shape[1] ** 2)
        reduced = np.hstack([flat, whole[:, gram : gram + self.arithmetic.scalars], whole[:, -1:]])
        if not np.isfinite(reduced).all():
            raise NotLinear
        largest = np.abs(reduced[:, :-1]).max(axis=1, keepdims=True)
        return np.where(largest > 1e-12, reduced / largest.clip(1e-12), 0)

    def values(self, V: Array, F: Array, sizes: Sizes) -> dict[str, Any]:
        """The JSON of each vector and unknown at a solution. Zeros pad a vector to its length at `sizes`."""

        def written(symbol: Symbol, weights: Array) -> Any:
            if len(weights) > MOST_VECTORS:
                return short_fraction(float(weights[MOST_VECTORS**2 :][: len(F)] @ F))
            entries = list(map(short_fraction, weights @ self._basis @ V))
            return entries + ["0"] * (size_at(symbol.shape[0], sizes) - len(entries))

        vectors = {x.name: written(x, weights) for x, weights in self._vectors.items()}
        return vectors | {x.name: oracle.table(partial(written, x)) for x, oracle in self._oracles.items()}
