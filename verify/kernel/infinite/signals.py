"""Values that depend on a time k >= 0, as polynomials in the states of linear systems. Any arithmetic can hold them.

A *letter* (system, i, j) is an entry of A^k Z, or of exp(A k) Z in continuous time. A *signal* is a polynomial in k
and in letters, whose coefficients are constants of one shape. The result of any other operation gets its own letters.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import product
from math import comb, prod
from typing import Any, NamedTuple

from lemmalab.theory.core.records import operations
from lemmalab.theory.operations import rules
from lemmalab.verify.kernel.evaluate import Arithmetic
from lemmalab.verify.kernel.optima.forms import LINEAR_IN_FIRST
from lemmalab.verify.kernel.scalars import GaveUp

Letter = tuple[int, int, int]
Monomial = tuple[Letter, ...]  # sorted
TIME: Letter = (-1, 0, 0)
_MOST_MONOMIALS, _MOST_STATES = 2000, 150


class NoForm(GaveUp):
    """The formula does not depend on time in a way that a method needs."""


class Signal(dict[Monomial, Any]):
    """The coefficient of each monomial."""


class Linear(NamedTuple):
    """The system whose state is A^k Z, or exp(A k) Z."""

    A: Any
    Z: Any


class Recursion(NamedTuple):
    """The system whose state starts at Z, and whose next state is a signal that is not linear in it."""

    step: Signal
    Z: Any


class Opaque(NamedTuple):
    """The result of an operation that is not a polynomial in its operands. Those are signals and constants."""

    operation: str
    operands: Sequence[Any]


class Mode(NamedTuple):
    """The vector C vec(A^k Z), or C vec(exp(A k) Z)."""

    A: Any
    Z: Any
    C: Any


def dimensions(value: Any) -> tuple[int, int]:
    """The rows and columns of a value in any arithmetic."""
    return getattr(value, "shape", (1, 1))[-2:]


class Signals:
    """Adds and multiplies signals. Constants are left to the `base` arithmetic."""

    def __init__(self, base: Arithmetic, *, continuous: bool) -> None:
        self.base, self.continuous, self._unit = base, continuous, cache(self._unit_matrix)
        self.systems: list[Linear | Recursion | Opaque | None] = []  # None, while a recursion is being read

    def __getattr__(self, name: str) -> Any:
        return getattr(self.base, name)

    def do(self, operation: str, *operands: Any) -> Any:
        """The same as `apply`."""
        return self.apply(operation, operands)

    def apply(self, operation: str, operands: Sequence[Any]) -> Any:
        """A constant, a signal, or an `Opaque` that has yet to be given letters."""
        varying = [isinstance(each, Signal | Opaque) for each in operands]
        if not any(varying):
            return self.base.apply(operation, operands)
        if any(isinstance(each, Opaque) for each in operands):
            raise NoForm
        rule = operations()[operation].derivative
        if operation == "add":
            return self._collected(pair for each in operands for pair in lifted(each).items())
        if rule is rules.linear:
            return self._each_coefficient(partial(self.do, operation), operands)
        if rule is not rules.leibniz and (operation not in LINEAR_IN_FIRST or any(varying[1:])):
            return Opaque(operation, operands)
        if prod(len(lifted(each)) for each in operands) > _MOST_MONOMIALS:
            raise NoForm
        choices = (list(zip(*choice, strict=True)) for choice in product(*(lifted(x).items() for x in operands)))
        return self._collected((tuple(sorted(sum(own, ()))), self.do(operation, *values)) for own, values in choices)

    def where(self, truth: Any, then: Any, otherwise: Any) -> Signal:
        """At each point, one of two values, by a condition that does not depend on time."""
        return self._each_coefficient(partial(self.base.where, truth), [then, otherwise])

    def _each_coefficient(self, linear: Callable[..., Any], operands: Sequence[Any]) -> Signal:
        signals = list(map(lifted, operands))
        zeros = [self.do("times", self.number(0), next(iter(each.values()))) for each in signals]
        monomials = dict.fromkeys(monomial for each in signals for monomial in each)
        return Signal({m: linear(*(x.get(m, zero) for x, zero in zip(signals, zeros, strict=True))) for m in monomials})

    def _collected(self, pairs: Iterator[tuple[Monomial, Any]]) -> Signal:
        found = defaultdict(list)
        for monomial, value in pairs:
            found[monomial].append(value)
        return Signal({monomial: self.do("add", *own) if own[1:] else own[0] for monomial, own in found.items()})

    def _unit_matrix(self, i: int, j: int, rows: int, columns: int) -> Any:
        pair = (self.do("column", self.identity(n), self.number(k + 1)) for k, n in ((i, rows), (j, columns)))
        return self.do("outer", *pair)

    def entries(self, like: Any, letter: Callable[[int, int], Letter]) -> Signal:
        """The signal with the shape of a constant, and these letters for its entries."""
        if not hasattr(like, "shape"):
            return Signal({(letter(0, 0),): self.number(1)})
        rows, columns = dimensions(like)
        return Signal({(letter(i, j),): self._unit(i, j, rows, columns) for j in range(columns) for i in range(rows)})

    def new(self, system: Linear | Opaque, like: Any) -> Signal:
        """The state of a new system, which has the shape of this constant."""
        self.systems.append(system)
        return self.entries(like, lambda i, j: (len(self.systems) - 1, i, j))

    def flat(self, value: Any) -> Any:
        """A constant or a signal as one vector, column by column."""
        sample = next(iter(lifted(value).values()))
        return self.do("vec" if hasattr(sample, "shape") else "vector", value)

    def is_linear(self, letter: Letter) -> bool:
        """Whether it is the time, or a state of a linear system."""
        return letter == TIME or isinstance(self.systems[letter[0]], Linear)

    def cofactors(self, value: Any) -> dict[Monomial, Signal]:
        """The value as a sum of monomials in the letters that are not linear, times signals in those that are."""
        found = defaultdict[Monomial, Signal](Signal)
        for monomial, coefficient in lifted(value).items():
            others = tuple(letter for letter in monomial if not self.is_linear(letter))
            found[others][tuple(filter(self.is_linear, monomial))] = coefficient
        return found

    def modes(self, value: Any) -> list[Mode]:
        """Modes whose sum is the value, column by column. A product of states is a state of a Kronecker product."""
        if any(self.cofactors(value)):
            raise NoForm
        groups = defaultdict[tuple[int, ...], Signal](Signal)
        for monomial, coefficient in lifted(value).items():
            groups[tuple(system for system, _, _ in monomial)][monomial] = self.flat(coefficient)
        return [self._mode(systems, own) for systems, own in groups.items()]

    def _mode(self, systems: tuple[int, ...], signal: Signal) -> Mode:
        degree, columns = systems.count(TIME[0]), {}
        factors: list[Any] = [self.systems[number] for number in systems[degree:]]
        A, Z = reduce(self._product, factors, self._powers_of_time(degree))
        for monomial, coefficient in signal.items():
            row, column = degree, 0
            for (_, i, j), factor in zip(monomial[degree:], factors, strict=True):
                row, column = row * dimensions(factor.Z)[0] + i, column * dimensions(factor.Z)[1] + j
            columns[column * dimensions(Z)[0] + row] = coefficient
        zero = self.zeros(dimensions(coefficient)[0])
        return Mode(A, Z, self.do("beside", *(columns.get(place, zero) for place in range(prod(dimensions(Z))))))

    def _powers_of_time(self, degree: int) -> Linear:
        """The system whose state is (1, k, ..., k^degree)."""
        places = range(degree + 1)
        rows = ([i * (j == i - 1) if self.continuous else comb(i, j) for j in places] for i in places)
        A = self.do("rows", *(self.do("vector", *map(self.number, row)) for row in rows))
        return Linear(A, self._unit(0, 0, degree + 1, 1))

    def _product(self, first: Linear, second: Linear) -> Linear:
        sizes = [dimensions(each.A)[0] for each in (first, second)]
        if prod(sizes) > _MOST_STATES:
            raise NoForm
        left, right = map(self.identity, sizes)
        pairs = [(first.A, right), (left, second.A)] if self.continuous else [(first.A, second.A)]
        return Linear(self.do("add", *(self.do("kron", *pair) for pair in pairs)), self.do("kron", first.Z, second.Z))

    def solved(self, number: int, step: Signal, Z: Any) -> Linear | Recursion:
        """The system of this number, from its step. If that is linear, the states of its inputs follow its own."""
        own = Signal({m: value for m, value in step.items() if any(system == number for system, _, _ in m)})
        inputs = Signal({m: value for m, value in step.items() if m not in own})
        if any(len(monomial) > 1 for monomial in own) or any(self.cofactors(inputs)):
            return Recursion(step, Z)
        size = dimensions(Z)[0]
        A = self.do("beside", *(own.get(((number, i, 0),), self.zeros(size)) for i in range(size)))
        for mode in self.modes(inputs):
            before, added = dimensions(Z)[0], prod(dimensions(mode.Z))
            feed = self.do("above", mode.C, self.zeros(before - size, added)) if before > size else mode.C
            corner = self.do("kron", self.identity(dimensions(mode.Z)[1]), mode.A)
            A = self.do("above", self.do("beside", A, feed), self.do("beside", self.zeros(added, before), corner))
            Z = self.do("above", Z, self.flat(mode.Z))
        return Linear(A, Z)

    def area(self, mode: Mode, length: Any) -> Any:
        """The integral of a mode from 0 to the length. The upper right block of exp [[A, Z], [0, 0]] integrates."""
        (rows, columns), do = dimensions(mode.Z), self.do
        both = do("above", do("beside", mode.A, mode.Z), self.zeros(columns, rows + columns))
        upper = do("beside", self.identity(rows), self.zeros(rows, columns))
        right = do("above", self.zeros(rows, columns), self.identity(columns))
        corner = do("matmul", do("matmul", upper, do("expm", do("times", length, both))), right)
        return do("matmul", mode.C, self.flat(corner))

    def summable(self, mode: Mode, shift: Any) -> Mode:
        """The discrete mode whose sum is the integral of this one to infinity, by a Cayley transform.

        The shift is above every eigenvalue. Modes that cancel still do so, if all have the same shift.
        """
        do, scaled = self.do, self.do("times", shift, self.identity(dimensions(mode.A)[0]))
        M = do("inverse", do("add", scaled, do("negate", mode.A)))
        start = do("times", self.number(2), do("matmul", M, mode.Z))
        return Mode(do("matmul", M, do("add", scaled, mode.A)), start, mode.C)


def lifted(value: Any) -> Signal:
    """A signal, or a constant as one."""
    if isinstance(value, Opaque):
        raise NoForm
    return value if isinstance(value, Signal) else Signal({(): value})
