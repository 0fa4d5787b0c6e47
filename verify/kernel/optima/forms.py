"""An arithmetic that reads a formula as a polynomial of degree 2 or less in the unknowns of an inner problem.

The coefficients are values of a base arithmetic: floats, balls, or the forms of an enclosing problem. A convex
function such as abs becomes a new unknown that is constrained to lie above it. That changes no optimum if nothing gains
by raising the new unknown, which `tables` checks on the coefficients.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from math import prod
from typing import Any

from lemmalab.theory.core.terms import Term
from lemmalab.verify.kernel.conic import Cone, Kind
from lemmalab.verify.kernel.evaluate import Arithmetic, Lazy, Walker
from lemmalab.verify.kernel.scalars import OneSided
from lemmalab.verify.kernel.structure import STRUCTURE

Monomial = tuple[int, ...]  # the positions of its unknowns, in order
_MOST_UNKNOWNS = 120

# Linear in all operands together, in each by itself, and in the first alone.
LINEAR = {"add", "negate", "vector", "rows", "beside", "above", "diag", "diagonal_entries", "vec", "sum", "transpose"}
LINEAR |= {"trace", "symmetric", "policy_matrix"}
PRODUCTS = {"times", "entrywise_times", "matmul", "dot", "outer", "kron", "hadamard"}
LINEAR_IN_FIRST = {"divide", "entrywise_divide", "entry", "matrix_entry", "row", "column"}


@dataclass(frozen=True, eq=False)
class Form:
    """The coefficient of each monomial. That of the empty one is always there."""

    terms: Mapping[Monomial, Any]

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its values."""
        return max(map(shape_of, self.terms.values()))


def shape_of(value: Any) -> tuple[int, ...]:
    """Rows and columns. A scalar has none in the kernel, and one of each in floats."""
    return tuple(getattr(value, "shape", ())[-2:])


@dataclass(frozen=True)
class Condition:
    """A form lies in a cone; if `strict`, inside it. It is the definition of the unknowns that it `bounds`."""

    kind: Kind
    form: Any
    strict: bool = False
    bounds: range = range(0)


class Reader:
    """The arithmetic. Whatever is not a `Form` of this reader is a constant, and is left to the base."""

    def __init__(self, base: Arithmetic, outside: Lazy) -> None:
        self.base, self.cones, self.definitions, self.signed = base, list[Cone](), list[Condition](), set[int]()
        self.lazy = {**dict.fromkeys(base.lazy, outside), **STRUCTURE, "power": _power}
        self._own: type[Form] = type("Form", (Form,), {})  # an enclosing problem's forms are constants here

    def __getattr__(self, name: str) -> Any:
        return getattr(self.base, name)

    def __call__(self, operation: str, *operands: Any) -> Any:
        """`apply`, for writing formulas."""
        return self.apply(operation, operands)

    @property
    def count(self) -> int:
        """The number of unknowns so far."""
        return sum(len(cone.places) for cone in self.cones)

    def varies(self, value: Any) -> bool:
        """Whether the value holds an unknown."""
        return isinstance(value, self._own)

    def terms(self, value: Any) -> Mapping[Monomial, Any]:
        """The coefficients of a form or a constant."""
        return value.terms if self.varies(value) else {(): value}

    def degree(self, value: Any) -> int:
        """That of its highest monomial."""
        return max(map(len, self.terms(value)))

    def form(self, terms: Mapping[Monomial, Any]) -> Any:
        """The form with these coefficients, or the constant if the others are zero."""
        kept = {key: value for key, value in terms.items() if not key or self.base.whole(value) != 0}
        return self._own(kept) if len(kept) > 1 else kept[()]

    def unknown(self, shape: Sequence[int], kind: Kind = "free", *, symmetric: bool = False) -> Any:
        """A new scalar, vector or matrix of unknowns. Those of a matrix go row by row."""
        base, first = self.base, self.count
        if first + prod(shape) // (2 if symmetric else 1) > _MOST_UNKNOWNS:
            raise OneSided(f"it has more than {_MOST_UNKNOWNS} unknowns")
        axes = [[base.apply("column", [base.identity(n), base.number(i + 1)]) for i in range(n)] for n in shape]
        units = axes[0] if axes else [base.number(1)]
        if symmetric:
            pairs = [{(i, j), (j, i)} for i, j in Cone("semidefinite", shape[0]).places]
            units = [self("add", *(self("outer", units[i], units[j]) for i, j in pair)) for pair in pairs]
        elif len(shape) == 2:
            units = [self("outer", row, column) for row in axes[0] for column in axes[1]]
        self.cones.append(Cone(kind, shape[0] if kind == "semidefinite" else len(units)))
        self.signed.update(range(first, self.count) if kind == "nonnegative" else ())
        zero = base.zeros(*shape) if shape else base.number(0)
        return self._own({(): zero, **{(k,): unit for k, unit in enumerate(units, first)}})

    def apply(self, operation: str, operands: Sequence[Any]) -> Any:
        """The form of the result. Raises `OneSided` if it has none."""
        if not any(map(self.varies, operands)):
            return self.base.apply(operation, operands)
        if operation in LINEAR:
            return self._linear(partial(self.base.apply, operation), operands, sparse=operation == "add")
        if operation in PRODUCTS:
            return reduce(partial(self._product, operation), operands)
        if operation in LINEAR_IN_FIRST and not any(map(self.varies, operands[1:])):
            return self._linear(lambda first: self.base.apply(operation, [*first, *operands[1:]]), operands[:1])
        if operation in ("power", "entrywise_power") and self.whole(operands[1]) == 2:
            return self.apply(operation.replace("power", "times"), [operands[0]] * 2)
        if (atom := ATOMS.get(operation.removeprefix("entrywise_"))) is None:
            raise OneSided(f"its variable is under {operation.removeprefix('entrywise_').replace('_', ' ')}")
        return atom(self, *operands)

    def _linear(self, function: Callable[[list[Any]], Any], operands: Sequence[Any], *, sparse: bool = False) -> Any:
        tables = list(map(self.terms, operands))
        keys = dict.fromkeys(key for table in tables for key in table)
        if sparse or len(tables) == 1:
            return self.form({key: function([table[key] for table in tables if key in table]) for key in keys})
        if any(map(shape_of, operands)) and not all(map(shape_of, operands)):
            raise OneSided("its variable is stacked with a draw")
        zeros = [self.base.zeros(*shape) if (shape := shape_of(each)) else self.base.number(0) for each in operands]
        pairs = list(zip(tables, zeros, strict=True))
        return self.form({key: function([table.get(key, zero) for table, zero in pairs]) for key in keys})

    def _product(self, operation: str, left: Any, right: Any) -> Any:
        parts: dict[Monomial, list[Any]] = {}
        for one, a in self.terms(left).items():
            for other, b in self.terms(right).items():
                if len(one + other) > 2:
                    raise OneSided("its degree is above 2")
                parts.setdefault(tuple(sorted(one + other)), []).append(self.base.apply(operation, [a, b]))
        return self.form({key: self.base.apply("add", own) if own[1:] else own[0] for key, own in parts.items()})

    def minus(self, left: Any, right: Any) -> Any:
        """The difference. A scalar may face a vector."""
        if (shape := max(shape_of(left), shape_of(right)))[1:] == (1,):
            ones = self("ones", self.base.zeros(shape[0]))
            left, right = (each if shape_of(each) == shape else self("times", each, ones) for each in (left, right))
        return self("add", left, self("negate", right))

    def above(self, kind: Kind, shape: Sequence[int], slacks: Callable[[Any], Sequence[Any]], *, signed: bool) -> Any:
        """The least new unknown whose slacks lie in the cone. If `signed`, it is not negative either."""
        first, top = self.count, self.unknown(shape, "nonnegative" if signed else "free")
        self.definitions += [Condition(kind, slack, bounds=range(first, self.count)) for slack in slacks(top)]
        return top

    def maximum(self, *parts: Any, signed: bool = False) -> Any:
        """Entry by entry."""
        others = [part for part in parts if self.whole(part) != 0]
        shape, signed = max(map(shape_of, parts))[:1], signed or len(others) < len(parts)
        return self.above("nonnegative", shape, lambda top: [self.minus(top, part) for part in others], signed=signed)

    def largest(self, x: Any, *, signed: bool = False) -> Any:
        """The largest entry."""
        return self.above("nonnegative", (), lambda top: [self.minus(top, x)], signed=signed)

    def where(self, truth: Any, then: Any, otherwise: Any) -> Any:
        """At each point, one of two values."""
        return self._linear(lambda pair: self.base.where(truth, *pair), [then, otherwise])

    def whole(self, value: Any) -> int | None:
        """The scalar, if it is one whole number at all points."""
        return None if self.varies(value) else self.base.whole(value)

    def integers(self, value: Any) -> Any:
        """Each whole number that an index takes."""
        if self.varies(value):
            raise OneSided("its variable is an index")
        return self.base.integers(value)

    def kept(self, value: Any) -> Any:
        """The value in the form in which a recursion goes on with it."""
        return self.form({key: self.base.kept(each) for key, each in self.terms(value).items()})

    def repeat(self, step: Callable[[Any, Any], Any], state: Any, count: Any) -> Any:
        """The state after so many steps."""
        if (steps := self.whole(count)) is None or steps < 0:
            raise OneSided("the number of steps of an iteration is not fixed")
        self.base.pay_for_passes(steps)
        for time in range(steps):
            state = self.kept(step(state, self.base.number(time)))
        return state


def _power(walk: Walker, term: Term) -> Any:
    """A squared norm is read as a dot product."""
    expanded = term.record.expanded(*term.operands)
    return walk.arithmetic.apply("power", list(map(walk, term.operands))) if expanded is None else walk(expanded)


def _absolute_entries(do: Reader, x: Any) -> Any:
    if shape_of(x)[1:] > (1,):
        raise OneSided("its variable is under an induced norm of a matrix")
    return do.maximum(x, do("negate", x), signed=True)


def _spectral_norm(do: Reader, X: Any) -> Any:
    def slack(top: Any) -> list[Any]:
        left, right = (do("times", top, do.identity(size)) for size in shape_of(X))
        return [do("above", do("beside", left, X), do("beside", do("transpose", X), right))]

    return do.above("semidefinite", (), slack, signed=True)


def _top_eigenvalue(do: Reader, S: Any) -> Any:
    one = do.identity(shape_of(S)[0])
    return do.above("semidefinite", (), lambda top: [do.minus(do("times", top, one), S)], signed=False)


def _row_maxima(do: Reader, q: Any, states: Any) -> Any:
    ones = do("ones", do.zeros(shape_of(q)[0] // shape_of(states)[0]))
    return do.above("nonnegative", shape_of(states)[:1], lambda top: [do.minus(do("kron", top, ones), q)], signed=False)


def _mirrored(convex: Callable[..., Any]) -> Callable[..., Any]:
    return lambda do, *operands: do("negate", convex(do, *(do("negate", each) for each in operands)))


ATOMS: Mapping[str, Callable[..., Any]] = {
    "abs": _absolute_entries,
    "pos": lambda do, x: do.maximum(x, signed=True),
    "max": Reader.maximum,
    "min": _mirrored(Reader.maximum),
    "max_entry": Reader.largest,
    "min_entry": _mirrored(Reader.largest),
    "rowmax": _row_maxima,
    "norm_one": lambda do, x: do("sum", _absolute_entries(do, x)),
    "norm_infinity": lambda do, x: do.largest(_absolute_entries(do, x), signed=True),
    "norm": _spectral_norm,
    "frobenius": lambda do, X: _spectral_norm(do, do("vec", X)),
    "lambda_max": _top_eigenvalue,
    "lambda_min": _mirrored(_top_eigenvalue),
}
