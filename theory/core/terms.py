"""Formulas: sympy trees that keep the order in which they were written and never simplify themselves.

sympy's own sums and products sort their arguments and its matrix rules are not all sound, so the nodes are ours.
`==` compares trees, bound names included; `theory.core.scope` has all that depends on what is bound.
"""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias

import sympy
from sympy.core.symbol import Str

from lemmalab.theory.core.records import Operation, operations
from lemmalab.theory.core.shapes import SCALAR, OperandError, Shape, ShapeError

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    # sympy has no annotations, and a type checker takes a subclass of an unknown class for an int in `2 * x`.
    class _Tree:
        def __getattr__(self, name: str) -> Any: ...

else:
    _Tree = sympy.Basic

Operand: TypeAlias = "Term | int | Fraction"


class Term(_Tree):
    """A scalar, vector or matrix formula. `@` is the matrix product and `*` needs a scalar."""

    __slots__ = ("known_algebraic", "known_free", "known_symbols", "shape")
    shape: Shape
    known_symbols: frozenset[Symbol] | None  # cached by `traversal.mentioned`
    known_free: frozenset[Symbol] | None  # cached by `scope.free_symbols`
    known_algebraic: Term | None  # cached by `implicit.algebraic`

    @property
    def operands(self) -> tuple[Term, ...]:
        """The formulas directly below this one."""
        return ()

    def with_operands(self, operands: Sequence[Term]) -> Term:
        """The same kind of formula on other operands."""
        return self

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
    node.known_symbols = node.known_free = node.known_algebraic = None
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

    @property
    def typed_name(self) -> str:
        """The name as it was typed. That of a parameter or a loop's variable has more words, which keep it apart."""
        return self.name.partition(" ")[0]

    def at(self, *indices: Index) -> Symbol:
        """The same quantity under other indices: `V.at(k)` is V^k where `V` is V^l."""
        return Symbol(self.name, self.latex, self.meaning, self.shape, indices, symmetric=self.symmetric)


class Member(Symbol):
    """One member of a declared family, as a symbol of its own. `key` holds its indices."""

    __slots__ = ("key",)
    key: tuple[int, ...]

    def __new__(cls, family: Symbol, key: tuple[int, ...]) -> Member:
        label = ",".join(map(str, key))
        name, latex = f"{family.name}[{label}]", f"{{{family.latex}}}_{{{label}}}"
        member: Any = Symbol.__new__(cls, name, latex, "", family.shape, symmetric=family.symmetric)
        member.key = key
        return member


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


def _result_shape(operation: str, operands: Sequence[Term]) -> Shape:
    try:
        return operations()[operation].shape(*(each.shape for each in operands))
    except ShapeError as error:
        raise OperandError(operation, str(error), [each.shape for each in operands]) from None


class Compound(Term):
    """A formula with operands: a `Call` or a `Bind`."""

    __slots__ = ()

    @property
    def operation(self) -> str:
        return self.args[0].name

    @property
    def record(self) -> Operation:
        return operations()[self.operation]


class Call(Compound):
    """An operation of `theory.operations` on operands."""

    __slots__ = ()

    def __new__(cls, operation: str | Str, *operands: Operand) -> Call:
        terms = [term(operand) for operand in operands]
        return _node(cls, _result_shape(str(operation), terms), Str(str(operation)), *terms)

    @property
    def operands(self) -> tuple[Term, ...]:
        return self.args[1:]

    def with_operands(self, operands: Sequence[Term]) -> Term:
        return Call(self.operation, *operands)


class Domain(Compound):
    """The values of a kind whose entries lie in an interval, as a generator runs through them.

    The operands are the zero of their shape, and the ends that are finite. `brackets` is such as "[)", with "-" for an
    infinite end.
    """

    __slots__ = ()

    def __new__(cls, kind: str | Str, brackets: str | Str, zero: Term, *ends: Term) -> Domain:
        return _node(cls, zero.shape, Str("domain"), Str(str(kind)), Str(str(brackets)), zero, *ends)

    @property
    def kind(self) -> str:
        return self.args[1].name

    @property
    def low(self) -> Term | None:
        return None if self.args[2].name[0] == "-" else self.args[4]

    @property
    def high(self) -> Term | None:
        return None if self.args[2].name[1] == "-" else self.args[-1]

    @property
    def low_open(self) -> bool:
        return self.args[2].name[0] != "["

    @property
    def high_open(self) -> bool:
        return self.args[2].name[1] != "]"

    @property
    def operands(self) -> tuple[Term, ...]:
        return self.args[3:]

    def with_operands(self, operands: Sequence[Term]) -> Term:
        return Domain(*self.args[1:3], *operands)


class Bind(Compound):
    """A formula whose `variables` are bound in its `body`. The formulas of its `range` lie outside their scope.

    kind       variables    range               body
    iterate    state, time  first state, steps  the next state
    gradient   direction    value               the first-order change of the value along the direction
    nabla      variable     point               a scalar, whose gradient at the point is meant
    recursion  families     none                the clauses that define them
    The loops of `theory.core.generators`, `Over` and `Defined` are the other kinds. The operands are the bound symbols,
    then the body, then the range.
    """

    __slots__ = ()

    def __new__(cls, kind: str | Str, variables: Iterable[Symbol], range: Iterable[Term], body: Term) -> Bind:
        bound, outside = _tuple(variables), _tuple(range)
        return _node(cls, _result_shape(str(kind), (*bound, body, *outside)), Str(str(kind)), bound, outside, body)

    @property
    def kind(self) -> str:
        return self.operation

    @property
    def variables(self) -> tuple[Any, ...]:
        """Symbols, or for `Over` an index."""
        return self.args[1].args

    @property
    def range(self) -> tuple[Term, ...]:
        return self.args[2].args

    @property
    def body(self) -> Term:
        return self.args[-1]

    @property
    def operands(self) -> tuple[Term, ...]:
        return (*self.variables, self.body, *self.range)

    def with_operands(self, operands: Sequence[Term]) -> Term:
        count = len(self.variables)
        return self.func(self.args[0], operands[:count], operands[count + 1 :], operands[count])


class Over(Bind):
    """The values of `body` for all members of an index, joined by `add`, `min`, `max`, `above` or `diagonal`."""

    __slots__ = ()

    def __new__(cls, operation: str | Str, index: Index, body: Term) -> Over:
        grown = {"add": 0, "min": 0, "max": 0, "above": 1, "diagonal": 2}[str(operation)]
        shape = (*(size * index.count for size in body.shape[:grown]), *body.shape[grown:])
        return _node(cls, shape, Str(str(operation)), index, body)

    @property
    def index(self) -> Index:
        return self.args[1]

    @property
    def variables(self) -> tuple[Index]:
        return (self.index,)

    @property
    def range(self) -> tuple[Term, ...]:
        """Empty: an index carries its own members."""
        return ()

    @property
    def operands(self) -> tuple[Term, ...]:
        return (self.body,)

    def with_operands(self, operands: Sequence[Term]) -> Term:
        return Over(self.operation, self.index, *operands)


class Defined(Bind):
    """A use of a definition: its `body`, with the parameters `variables` at the arguments `range`.

    It is printed as `name(arguments)`, and unfolded before it is evaluated.
    """

    __slots__ = ()

    def __new__(cls, name: Symbol, parameters: Iterable[Symbol], arguments: Iterable[Term], body: Term) -> Defined:
        return _node(cls, body.shape, name, _tuple(parameters), _tuple(arguments), body)

    @property
    def name(self) -> Symbol:
        return self.args[0]

    @property
    def operation(self) -> str:
        return "definition"


def _tuple(terms: Iterable[Term]) -> sympy.Tuple:
    return sympy.Tuple(*terms, sympify=False)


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
