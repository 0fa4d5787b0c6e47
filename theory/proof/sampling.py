"""A random point at which a proof's equations hold exactly, to cross-check what the normal form says.

It shares no algebra with the normal form. Sizes are distinct and at least 3, since many false identities hold for
scalars or for 2 by 2 matrices. An equation that is not affine in its unknown is solved for another symbol: a Riccati
equation is met by drawing its solution and solving for the weight.
"""

import random
from collections.abc import Mapping, Sequence
from functools import cached_property

import sympy

from lemmalab.theory.algebra import implicit
from lemmalab.theory.algebra.calculus import NotDifferentiable, differential
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.shapes import same
from lemmalab.theory.core.terms import Call, Identity, Index, Number, Over, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import free_indices, is_call, subterms, symbols, unfold
from lemmalab.theory.proof import residues
from lemmalab.theory.proof.residues import PRIME, Matrix

Members = tuple[tuple[Index, int], ...]

_ADDITIVE = ("add", "negate", "transpose", "above", "beside", "trace")
_MULTIPLICATIVE = ("times", "matmul", "dot", "outer")


class NoPoint(Exception):
    """No point was found at which the equations hold and the formula is defined."""


class Point:
    """Random values for all symbols, at which the `zeros` vanish. Each is solved for its first symbol if possible."""

    def __init__(self, definitions: Mapping[Symbol, Term], zeros: Sequence[Term], sizes: Sequence[sympy.Symbol] = ()):
        self._definitions = definitions
        self._sizes = {size: 3 + place for place, size in enumerate(sizes)}
        self._zeros = [unfold(zero, definitions) for zero in zeros]
        self._solved_by = _assign_unknowns(self._zeros)
        self._values: dict[tuple[Term, Members], Matrix] = {}

    def vanishes(self, term: Term) -> bool:
        """Whether the formula is zero here."""
        return not any(map(int, self._value(term, ()).entries()))

    def one_to_one(self, linear: Term, unknown: Symbol) -> bool:
        """Whether a formula that is linear in `unknown` vanishes only where that does."""
        return self._solve(unfold(linear, self._definitions), unknown, ())[1]

    def _size(self, size: sympy.Expr) -> int:
        for letter in sorted(size.free_symbols, key=str):
            self._sizes.setdefault(letter, 3 + len(self._sizes))
        return int(size.xreplace(self._sizes))

    def _dimensions(self, term: Term) -> tuple[int, int]:
        rows, columns, *_ = (*map(self._size, term.shape), 1, 1)
        return rows, columns

    def _draw(self, term: Term, seed: object, *, symmetric: bool = False) -> Matrix:
        (rows, columns), generator = self._dimensions(term), random.Random(repr(seed))
        drawn = residues.matrix(rows, columns, [generator.randrange(PRIME) for _ in range(rows * columns)])
        return drawn + drawn.transpose() if symmetric else drawn

    def _value(self, term: Term, members: Members) -> Matrix:
        if isinstance(term, Symbol):
            members = tuple((index, dict(members).get(index, 0)) for index in term.indices)
        if (term, members) not in self._values:
            try:
                self._values[term, members] = self._compute(term, members)
            except ZeroDivisionError:
                raise NoPoint(f"{plain(term)} is undefined at a random point") from None
        return self._values[term, members]

    def _compute(self, term: Term, members: Members) -> Matrix:
        if isinstance(term, Number):
            return residues.number(term.value.numerator, term.value.denominator)
        if isinstance(term, Size):
            return residues.number(self._size(term.args[0]))
        if isinstance(term, Identity):
            return residues.identity(self._size(term.shape[0]))
        if isinstance(term, Zero):
            return residues.matrix(*self._dimensions(term))
        if isinstance(term, Symbol):
            if term in self._definitions:
                return self._value(self._definitions[term], members)
            if term in self._solved_by:
                return self._solution(self._solved_by[term], term, members)
            return self._draw(term, (term.name, term.shape, members), symmetric=term.symmetric)
        if isinstance(term, Over):
            others = tuple(pair for pair in members if pair[0] != term.index)
            each = [(*others, (term.index, member)) for member in range(self._size(term.index.count))]
            return self._apply(term, [self._value(term.body, choice) for choice in each])
        if _is_riccati(term):
            seed = (unfold(term, self._definitions), [dict(members).get(index, 0) for index in _ordered(term)])
            return self._draw(term, seed, symmetric=True)
        if term.operation in implicit.EQUATIONS:
            unknown = Symbol(f"value of {plain(term)}", "X", "", term.shape)
            return self._solution(unknown - implicit.right_side(term, unknown), unknown, members)
        return self._apply(term, [self._value(each, members) for each in term.operands])

    def _apply(self, term: Term, operands: list[Matrix]) -> Matrix:
        if term.operation in residues.OPERATIONS:
            return residues.OPERATIONS[term.operation](*operands)
        if term.operation == "power":
            exponent = int(operands[1][0, 0])
            exponent -= PRIME * (exponent > PRIME // 2)
            return (operands[0].inv() if exponent < 0 else operands[0]) ** abs(exponent)
        # The normal form knows nothing of any other function, so a random function stands in for it.
        return self._draw(term, (term.operation, [list(map(int, each.entries())) for each in operands]))

    def _solution(self, zero: Term, unknown: Symbol, members: Members) -> Matrix:
        value, _, holds = self._solve(zero, unknown, members)
        if not holds:
            raise NoPoint(f"an equation could not be solved for {unknown.name} at a random point")
        return value

    def _solve(self, zero: Term, unknown: Symbol, members: Members) -> tuple[Matrix, bool, bool]:
        depends: dict[int, bool] = {}
        fixed: dict[int, Matrix] = {}

        def at(term: Term, trial: Matrix) -> Matrix:
            if id(term) not in depends:
                depends[id(term)] = _degree(term, unknown) > 0
                if not depends[id(term)]:
                    fixed[id(term)] = self._value(term, members)
            if not depends[id(term)]:
                return fixed[id(term)]
            return self._apply(term, [at(each, trial) for each in term.operands]) if isinstance(term, Call) else trial

        rows, columns = self._dimensions(unknown)
        value, unique = residues.solve_affine(lambda x: at(zero, x), rows, columns, unknown.symmetric)
        return value, unique, not any(map(int, at(zero, value).entries()))


class CrossCheck:
    """Tries identities at a random point of the definitions and the equations that are in force at some step."""

    def __init__(self, definitions: dict[Symbol, Term], zeros: Sequence[Term], sizes: Sequence[sympy.Symbol]) -> None:
        self._definitions, self._zeros, self._sizes = definitions, zeros, sizes

    def defining(self, symbol: Symbol, formula: Term, *, in_use: bool) -> "CrossCheck":
        """The cross-check with one more definition. A new point is drawn only if the symbol already had a value."""
        if in_use:
            return CrossCheck({**self._definitions, symbol: formula}, self._zeros, self._sizes)
        self._definitions[symbol] = formula
        return self

    def assuming(self, zero: Term) -> "CrossCheck":
        """The cross-check with the further equation `zero` = 0."""
        return CrossCheck(dict(self._definitions), (*self._zeros, zero), self._sizes)

    @cached_property
    def _plain_point(self) -> Point:
        return Point(self._definitions, self._zeros, self._sizes)

    def _point(self, *terms: Term) -> Point:
        riccati = _riccati_equations(*(unfold(each, self._definitions) for each in (*terms, *self._zeros)))
        return Point(self._definitions, [*riccati, *self._zeros], self._sizes) if riccati else self._plain_point

    def fault(self, difference: Term) -> str:
        """Why the formula fails the test of being zero at a random point; empty if it passes."""
        try:
            return "" if self._point(difference).vanishes(difference) else "false on random matrices"
        except NoPoint as error:
            return str(error)

    def solvability_fault(self, symbol: Symbol, right: Term) -> str:
        """Why `symbol = right` does not fix the symbol; empty if its derivative is invertible at the point."""
        change = Symbol(f"change of {symbol.name}", "d", "", symbol.shape, symbol.indices, symmetric=symbol.symmetric)
        try:
            point = self._point()
            derivative = differential(unfold(symbol - right, self._definitions), {symbol: change})
            if point.vanishes(symbol - right) and point.one_to_one(derivative, change):
                return ""
        except (NoPoint, NotDifferentiable) as error:
            return str(error)
        return f"the equation does not fix {symbol.name}"


def _riccati_equations(*terms: Term) -> list[Term]:
    """The equations that a point must meet for the values of `dare` in the formulas to be solutions."""
    return [each - implicit.right_side(each, each) for each in subterms(*terms) if _is_riccati(each)]


def _ordered(term: Term) -> list[Index]:
    return sorted(free_indices(term), key=lambda index: index.letter)


def _assign_unknowns(zeros: Sequence[Term]) -> dict[Symbol, Term]:
    """A symbol to solve each equation for, which makes the system triangular and each equation affine."""
    left, assigned = {zero: symbols(zero) for zero in zeros}, {}
    while left:
        choices = (
            (symbol, zero)
            for zero, occurring in reversed(left.items())
            for symbol in occurring
            if same(symbol.shape, zero.shape)
            and set(symbol.indices) == free_indices(zero)
            and not any(symbol in others for other, others in left.items() if other is not zero)
            and _degree(zero, symbol) == 1
        )
        choice = next(choices, None)
        if choice is None:
            raise NoPoint("the equations are not affine in any symbol that is free to be solved for")
        assigned[choice[0]] = choice[1]
        del left[choice[1]]
    return assigned


def _is_riccati(term: Term) -> bool:
    return is_call(term, "dare", "care")


def _degree(term: Term, symbol: Symbol) -> int:
    """The degree in the symbol, where anything above 1 means that the formula is not affine."""
    if isinstance(term, Symbol):
        return int(term == symbol)
    if _is_riccati(term):
        return 0
    degrees = [_degree(child, symbol) for child in term.operands]
    if isinstance(term, Call) and term.operation in _ADDITIVE:
        return max(degrees)
    return sum(degrees) * (1 if isinstance(term, Call) and term.operation in _MULTIPLICATIVE else 2)
