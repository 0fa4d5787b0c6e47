"""The properties of a function or an operator that is defined by a formula in a vector x.

For a quadratic function or an affine operator, a property is an exact condition on its matrix. For any other it is
`settled(sufficient, necessary)`: bounds on the Hessian may show it, and two points may refute it. Those points are
further variables of the statement, called probes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lemmalab.theory.algebra.calculus import differential
from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.generators import generator, unpacked
from lemmalab.theory.core.records import NotDifferentiable
from lemmalab.theory.core.scope import free_symbols, fresh, substitute
from lemmalab.theory.core.terms import Bind, Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, mentioned, rewriter
from lemmalab.theory.language.members import (
    FALSE,
    TRUE,
    Affine,
    Quadratic,
    at_most,
    both,
    constrained_minimum,
    only_if,
    vanishes,
)
from lemmalab.theory.language.statement import Line, Link, Statement
from lemmalab.theory.operations.abbreviations import by_rows

PROBE = "probe"  # the second word of a probe's name
_LINEAR = ("add", "negate", "transpose", "sum", "trace", "vector", "rows", "diag")
_LINEAR_IN_FIRST = ("divide", "entrywise_divide", "entry", "matrix_entry", "row", "column")
_PRODUCTS = ("times", "entrywise_times", "matmul", "dot", "outer")
_CONVEX = ("abs", "norm", "norm_one", "norm_infinity", "exp", "cosh", "pos", "max", "max_entry")  # of affine operands


def _modulus(operands: list[Term]) -> Term:
    """The constant of a property, such as L or mu. That of convexity and of monotonicity is 0."""
    return operands[0] if operands else Number(0)


@dataclass(frozen=True)
class Formula:
    """The map from x to `body`, which is unfolded."""

    x: Symbol
    body: Term

    def __call__(self, point: Term) -> Term:
        return substitute(self.body, {self.x: point})

    def _varies(self, *terms: Term) -> bool:
        return any(self.x in free_symbols(term) for term in terms)

    def _degree(self, term: Term) -> float:
        """A bound on the degree of a polynomial in x, or infinity."""
        if not self._varies(term) or isinstance(term, Symbol):
            return int(self._varies(term))
        operation, (first, *others) = term.operation, term.operands
        if operation in _LINEAR or operation in _PRODUCTS:
            return (max if operation in _LINEAR else sum)(map(self._degree, term.operands))
        if operation in ("power", "entrywise_power") and (power := constant(others[0])) and power.denominator == 1:
            is_squared_length = is_call(first, "norm") and len(first.operands[0].shape) == 1 and power == 2
            base = first.operands[0] if is_squared_length else first
            return int(power) * self._degree(base) if power > 0 else math.inf
        if operation in ("sum_of", "list_of"):
            loops, element = unpacked(first)
            return math.inf if self._varies(*(part for loop in loops for part in loop.parts)) else self._degree(element)
        return self._degree(first) if operation in _LINEAR_IN_FIRST and not self._varies(*others) else math.inf

    def _along_axes(self, term: Term, point: Term) -> Term:
        """The vector of the term's values at point + e_i; for a vector, these are the rows of a matrix."""
        one = Identity(*self.x.shape)
        return by_rows(lambda i: substitute(term, {self.x: point + Call("column", one, i)}), point, term)

    def _slopes(self, term: Term) -> Term:
        """The changes of the term from 0 to each e_i. For an affine vector, that is the transpose of its matrix."""
        zero = Zero(*self.x.shape)
        return self._along_axes(term - substitute(term, {self.x: zero}), zero)

    def _hessian(self, quadratic: Term) -> Term:
        return self._slopes(self._along_axes(quadratic, self.x) - quadratic * Call("ones", Zero(*self.x.shape)))

    def _bound(self, term: Term, *, below: bool) -> Term:
        """A matrix H for which term - x'H x / 2 is convex, or if not `below` concave."""
        zero = Zero(*self.x.shape * 2)
        if (degree := self._degree(term)) <= 2:
            return self._hessian(term) if degree == 2 else zero
        operation, (first, *others) = term.operation, term.operands
        varying = [each for each in term.operands if self._varies(each)]
        if operation == "add":
            return Call("add", *(self._bound(each, below=below) for each in term.operands))
        if len(varying) == 1 and (operation == "times" or (operation in ("negate", "divide") and first in varying)):
            weight = term.with_operands([Number(1) if each in varying else each for each in term.operands])
            same, opposite = (weight * self._bound(varying[0], below=side) for side in (below, not below))
            return Call("when", at_most(Number(0), weight), same, opposite)
        if operation == "sum_of" and not self._varies(*(part for loop in unpacked(first)[0] for part in loop.parts)):
            return Call("sum_of", generator(unpacked(first)[0], self._bound(unpacked(first)[1], below=below)))
        if operation == "value" and not self._varies(first) and self._degree(others[0]) <= 1:
            own, slopes = Call("least_hessian" if below else "most_hessian", first), self._slopes(others[0])
            return own if others[0] == self.x else slopes @ own @ slopes.T
        atom = first if operation == "sum" and getattr(first, "operation", "").startswith("entrywise_") else term
        is_convex = atom.operation.removeprefix("entrywise_") in _CONVEX and max(map(self._degree, atom.operands)) <= 1
        return zero if below and is_convex else Call("unsettled", zero)

    def _subgradient(self, point: Term) -> Term:
        """Where `_bound` shows convexity, each unknown with a kink has a positive weight, so its subgradient serves."""
        direction = fresh(Symbol("d", "d", "", self.x.shape), mentioned(self.body) | mentioned(point))
        any_subgradient = rewriter(
            lambda part: Call("subgradient", *part.operands) if is_call(part, "derivative") else part
        )
        try:
            change = any_subgradient(differential(self.body, {self.x: direction}))
        except NotDifferentiable:
            return Call("unsettled", Zero(*self.x.shape))
        return substitute(Bind("gradient", [direction], [self.body], change), {self.x: point})

    def _member(self) -> Quadratic | Affine | None:
        zero = Zero(*self.x.shape)
        if self.body.shape:
            return Affine(zero, self(zero), self._slopes(self.body).T) if self._degree(self.body) <= 1 else None
        if self._degree(self.body) > 2:
            return None
        slope = (self._slopes(self.body) - self._slopes(self(-self.x))) / 2
        return Quadratic(zero, self(zero), slope, self._bound(self.body, below=True))

    def _necessary(self, name: str, number: Term, u: Term, v: Term) -> Term:
        """What the property says of two points."""
        distance = (u - v) @ (u - v)
        if not self.body.shape and name != "lipschitz":
            ends, middle, spread = self(u) + self(v), 2 * self((u + v) / 2), number * distance / 4
            if name == "smooth":
                return both(at_most(middle - spread, ends), at_most(ends, middle + spread))
            return at_most(middle + spread, ends)
        change = self(u) - self(v) if self.body.shape else Call("vector", self(u) - self(v))
        if name == "lipschitz":
            return both(at_most(Number(0), number), at_most(change @ change, number**2 * distance))
        return at_most(number * (change @ change if name == "cocoercive" else distance), change @ (u - v))

    def _sufficient(self, name: str, operands: list[Term]) -> Term:
        if member := self._member():
            return getattr(member, name)(*operands)
        if self.body.shape or name == "lipschitz":
            return FALSE
        low, bound = self._bound(self.body, below=True), _modulus(operands) * Identity(*self.x.shape)
        if name == "smooth":
            return both(at_most(-bound, low), at_most(self._bound(self.body, below=False), bound))
        return at_most(bound, low)

    def has(self, name: str, operands: list[Term], probes: Iterator[Term]) -> Term:
        """The relation that the map has the property of this name. It takes new probes only where it needs them."""
        if self._member() and name != "minimizes_over":
            return self._sufficient(name, operands)
        if not name.startswith("minimizes"):
            necessary = self._necessary(name, _modulus(operands), next(probes), next(probes))
            return Call("settled", self._sufficient(name, operands), necessary)
        low, u = self._bound(self.body, below=True), next(probes)
        x, convex, slope = operands[0], at_most(Zero(*low.shape), low), self._subgradient(operands[0])
        if name == "minimizes":
            return Call("settled", both(convex, vanishes(slope)), at_most(self(x), self(u)))
        necessary = both(Call("contains", operands[1], x), at_most(self(x), self(Call("proj", operands[1], u))))
        return Call("settled", constrained_minimum(x, operands[1], convex, slope), necessary)

    def has_on(self, name: str, operands: list[Term], C: Term, probes: Iterator[Term]) -> Term:
        """The same on a set. The property on the whole space shows it, and so do bounds on a ball around the set."""
        is_called = is_call(self.body, "value", "image") and self.body.operands[1] == self.x
        unknown = self.body.operands[:1] if is_called and not self._varies(self.body.operands[0]) else ()
        ball, member = (Call("diameter", C) / 2, Call("centre", C)), self._member()
        if name == "lipschitz" and not self.body.shape and (unknown or isinstance(member, Quadratic)):
            steepness = member.steepness(*ball) if isinstance(member, Quadratic) else Call("steepness", *unknown, *ball)
            sufficient = at_most(steepness, operands[0])
        else:
            sufficient = Call(name, *unknown, *operands) if unknown else self._sufficient(name, operands)
        if unknown and not self.body.shape and name != "lipschitz":
            low, high = (Call(f"{side}_hessian_near", *unknown, *ball) for side in ("least", "most"))
            bound = _modulus(operands) * Identity(*self.x.shape)
            near = both(at_most(-bound, low), at_most(high, bound)) if name == "smooth" else at_most(bound, low)
            sufficient = Call("or", sufficient, near)
        u, v = (Call("proj", C, next(probes)) for _ in range(2))
        return Call("settled", sufficient, self._necessary(name, _modulus(operands), u, v))


def _reduced(relation: Term, *, claimed: bool) -> Term:
    """Where it only helps the whole to be true, each `settled` becomes the one of its conditions that matters there."""
    if is_call(relation, "settled"):
        return relation.operands[1] if claimed else only_if(relation.operands[0], TRUE)
    if is_call(relation, "all_of"):
        loops, element = unpacked(relation.operands[0])
        return relation.with_operands([generator(loops, _reduced(element, claimed=claimed))])
    if is_call(relation, "holds", "and", "or"):
        return relation.with_operands([_reduced(each, claimed=claimed) for each in relation.operands])
    return relation


def with_needed_probes(statement: Statement) -> Statement:
    """A claimed property is its inequality at the probes, since they vary freely. An assumed one needs no probes."""

    def reduced(line: Line, *, claimed: bool) -> tuple[Link, ...]:
        return tuple(replace(link, left=_reduced(link.left, claimed=claimed)) for link in line)

    assumptions = tuple(reduced(line, claimed=False) for line in statement.assumptions)
    statement = replace(statement, assumptions=assumptions, claim=reduced(statement.claim, claimed=True))
    used = frozenset().union(*map(free_symbols, statement.sides))
    kept = (x for x in statement.variables if x.symbol in used or x.symbol.name.split()[1:2] != [PROBE])
    return replace(statement, variables=tuple(kept))
