"""Formulas: sympy trees that keep the order in which they were written and never simplify themselves.

sympy's own sums and products sort their arguments and its matrix rules are not all sound, so the nodes are ours.
`==` compares trees. Relations between formulas are in `theory.core.conclusions`.
"""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias

import sympy
from sympy.core.symbol import Str

from lemmalab.theory.core.shapes import OPERATIONS, SCALAR, Shape, ShapeError, describe

if TYPE_CHECKING:
    from collections.abc import Iterable

    # sympy has no annotations, and a type checker takes a subclass of an unknown class for an int in `2 * x`.
    class _Tree:
        def __getattr__(self, name: str) -> Any: ...

else:
    _Tree = sympy.Basic

Operand: TypeAlias = "Term | int | Fraction"


class Term(_Tree):
    """A scalar, vector or matrix formula. `@` is the matrix product and `*` needs a scalar."""

    __slots__ = ("known_symbols", "shape")
    shape: Shape
    known_symbols: frozenset[Symbol] | None  # kept by `traversal.mentioned`

    def __add__(self, other: Operand) -> Term:
        return _chain("add", self, other)

    def __radd__(self, other: Operand) -> Term:
        return _chain("add", other, self)

    def __sub__(self, other: Operand) -> Term:
        return _chain("add", self, -term(other))

    def __rsub__(self, other: Operand) -> Term:
        return _chain("add", other, -self)

    def __neg__(self) -> Term:
        return Call("negate", self)

    def __mul__(self, other: Operand) -> Term:
        return _chain("times", self, other)

    def __rmul__(self, other: Operand) -> Term:
        return _chain("times", other, self)

    def __truediv__(self, other: Operand) -> Term:
        return Call("divide", self, other)

    def __rtruediv__(self, other: Operand) -> Term:
        return Call("divide", other, self)

    def __pow__(self, other: Operand) -> Term:
        return Call("power", self, other)

    def __matmul__(self, other: Term) -> Term:
        if len(self.shape) != 1:
            return Call("matmul", self, other)
        return Call("dot", self, other) if len(other.shape) == 1 else Call("matmul", other.T, self)

    @property
    def T(self) -> Term:
        """The transpose."""
        return Call("transpose", self)


def _node(cls: type[Any], shape: Shape, *arguments: sympy.Basic) -> Any:
    node = sympy.Basic.__new__(cls, *arguments)
    node.known_symbols = None
    node.shape = tuple(sympy.Integer(size) if isinstance(size, int) else size for size in shape)
    return node


class Number(Term):
    """An exact rational."""

    __slots__ = ()

    def __new__(cls, value: int | Fraction | sympy.Rational) -> Number:
        return _node(cls, SCALAR, sympy.Rational(int(value.numerator), int(value.denominator)))

    @property
    def value(self) -> Fraction:
        return Fraction(int(self.args[0].p), int(self.args[0].q))


class Size(Term):
    """A size, such as `m * L`, used as a number. Each of its letters takes the value of the symbol of that name."""

    __slots__ = ()

    def __new__(cls, size: sympy.Expr) -> Size:
        return _node(cls, SCALAR, size)


class Identity(Term):
    """The identity matrix of a size."""

    __slots__ = ()

    def __new__(cls, size: sympy.Expr | int) -> Identity:
        return _node(cls, (size, size), sympy.S(size))


class Zero(Term):
    """The zero vector or matrix of a shape."""

    __slots__ = ()

    def __new__(cls, *shape: sympy.Expr | int) -> Zero:
        return _node(cls, shape, *map(sympy.S, shape))


class Symbol(Term):
    """A named value. With `indices` it is one value for each choice of their members, as a gain is for each player.

    In `latex`, `#1` and `#2` stand for the indices. `meaning` says in words what the symbol is.
    """

    __slots__ = ("indices", "latex", "meaning", "name", "symmetric")
    is_Atom = True
    name: str
    latex: str
    meaning: str
    indices: tuple[Index, ...]
    symmetric: bool

    def __new__(
        cls,
        name: str,
        latex: str,
        meaning: str,
        shape: Shape = SCALAR,
        indices: Iterable[Index] = (),
        *,
        symmetric: bool = False,
    ) -> Symbol:
        symbol = _node(cls, shape)
        symbol.name, symbol.latex, symbol.meaning = name, latex, meaning
        symbol.indices, symbol.symmetric = tuple(indices), symmetric
        return symbol

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, self.shape, self.indices, self.symmetric)

    def _sympystr(self, printer: Any) -> str:
        return self.name

    def at(self, *indices: Index) -> Symbol:
        """The same quantity under other indices: `V.at(k)` is V^k where `V` is V^l."""
        return Symbol(self.name, self.latex, self.meaning, self.shape, indices, symmetric=self.symmetric)


class Index(sympy.Basic):
    """A letter that ranges over named members, such as the players. The value of `members` lists their names."""

    def __new__(cls, letter: str | Str, members: Symbol, count: sympy.Expr) -> Index:
        return sympy.Basic.__new__(cls, Str(str(letter)), members, count)

    @property
    def letter(self) -> str:
        return self.args[0].name

    @property
    def members(self) -> Symbol:
        return self.args[1]

    @property
    def count(self) -> sympy.Expr:
        return self.args[2]


class Call(Term):
    """An operation of `shapes.OPERATIONS` on operands."""

    __slots__ = ()

    def __new__(cls, operation: str | Str, *operands: Operand) -> Call:
        terms = [term(operand) for operand in operands]
        try:
            shape = OPERATIONS[str(operation)](*(each.shape for each in terms))
        except ShapeError as error:
            given = " and ".join(describe(each.shape) for each in terms)
            raise ShapeError(f"{operation} needs {error}, but was given {given}") from None
        return _node(cls, shape, Str(str(operation)), *terms)

    @property
    def operation(self) -> str:
        return self.args[0].name

    @property
    def operands(self) -> tuple[Term, ...]:
        return self.args[1:]


class Over(Term):
    """The values of `body` for all members of an index, joined by `add`, `min`, `max`, `above` or `diagonal`."""

    __slots__ = ()

    def __new__(cls, operation: str | Str, index: Index, body: Term) -> Over:
        grown = {"add": 0, "min": 0, "max": 0, "above": 1, "diagonal": 2}[str(operation)]
        shape = (*(size * index.count for size in body.shape[:grown]), *body.shape[grown:])
        return _node(cls, shape, Str(str(operation)), index, body)

    @property
    def operation(self) -> str:
        return self.args[0].name

    @property
    def index(self) -> Index:
        return self.args[1]

    @property
    def body(self) -> Term:
        return self.args[2]


def term(operand: Operand) -> Term:
    """The operand as a formula. Floats are refused: write `Fraction(1, 10)`, which is exact."""
    if isinstance(operand, Term):
        return operand
    if isinstance(operand, int | Fraction):
        return Number(operand)
    raise TypeError(f"a formula takes integers and fractions, not {type(operand).__name__}")


def _chain(operation: str, left: Operand, right: Operand) -> Term:
    """`a + b + c` is one node, while brackets on the right are kept."""
    if isinstance(left, Call) and left.operation == operation:
        return Call(operation, *left.operands, right)
    return Call(operation, left, right)
