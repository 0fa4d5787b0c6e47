"""Shapes of formulas, and the rules for the shape of a result that several operations share.

A shape is `()` for a scalar, `(n,)` for a vector and `(m, n)` for a matrix; sizes are sympy integers or symbols.
"""

import re

import sympy

Shape = tuple[sympy.Expr, ...]
SCALAR: Shape = ()


class ShapeError(ValueError):
    """An operation was given operands of the wrong shape."""


class OperandError(ShapeError):
    """Its arguments are the operation's name, what the operation needs, and the shapes that it was given."""

    def __str__(self) -> str:
        return self.naming(self.args[0])

    def naming(self, name: str, count: int | None = None) -> str:
        """The message with another name for the operation, and only its first `count` operands."""
        _, needs, given = self.args
        return f"{name} needs {needs}, but was given {' and '.join(map(describe, given[:count]))}"


class Varying(sympy.Symbol):
    """A size that a family of integers gives, such as m[i]. Its name is its LaTeX.

    It is taken to fit any size. So a formula that has one is only printed: see `theory.language.variants`.
    """

    def _latex(self, printer: object) -> str:
        return self.name

    def _sympystr(self, printer: object) -> str:
        return self.name.replace("_{", "[").replace("}", "]")


def varies(*sizes: sympy.Expr) -> bool:
    """Whether a `Varying` size is among the letters of these."""
    return any(isinstance(letter, Varying) for size in sizes for letter in size.free_symbols)


def describe(shape: Shape) -> str:
    """The shape in words."""
    words = ("scalar", "vector of length {}", "{} by {} matrix")[len(shape)].format(*shape)
    return ("an " if re.match(r"(?i)([aefhilmnorsx]|1[18]|8\d*)(?![a-z\d])", words) else "a ") + words


def same(first: Shape, second: Shape) -> bool:
    """Whether two shapes agree whatever the sizes are."""
    return len(first) == len(second) and all(
        a == b or varies(a, b) or sympy.expand(a - b) == 0 for a, b in zip(first, second, strict=True)
    )


def require(condition: bool, needs: str) -> None:
    """Raises a `ShapeError` that says what the operation needs, unless the condition holds."""
    if not condition:
        raise ShapeError(needs)


def alike(*shapes: Shape) -> Shape:
    """The one shape that all operands have."""
    require(all(same(shapes[0], shape) for shape in shapes), "operands of one shape")
    return shapes[0]


def scalars(*shapes: Shape) -> Shape:
    """A scalar, from scalars."""
    require(not any(shapes), "scalars")
    return SCALAR


def product(left: Shape, right: Shape) -> Shape:
    """The shape of a matrix times a matrix or a vector."""
    require(len(left) == 2 and bool(right) and same(left[1:], right[:1]), "a matrix and an operand of matching size")
    return left[:1] + right[1:]


def square(shape: Shape) -> Shape:
    """The shape of the operand, which must be a square matrix."""
    require(len(shape) == 2 and same(shape[:1], shape[1:]), "a square matrix")
    return shape


def of_square(shape: Shape) -> Shape:
    """A scalar, from a square matrix."""
    square(shape)
    return SCALAR


def of_array(shape: Shape) -> Shape:
    """A scalar, from a vector or a matrix."""
    require(bool(shape), "a vector or a matrix")
    return SCALAR


def first(shape: Shape, *_: Shape) -> Shape:
    """The shape of the first operand."""
    return shape
