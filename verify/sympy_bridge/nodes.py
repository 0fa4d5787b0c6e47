"""The sympy classes that are added to its own: for what it lacks, and for what `lambdify` cannot print."""

import operator
from typing import Any

import sympy
from sympy.core.cache import clear_cache
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement


class SymmetricMatrixSymbol(sympy.MatrixSymbol):
    """A matrix symbol that is its own transpose."""

    def _eval_transpose(self) -> Any:
        return self


class _SameAsSympy(sympy.Basic):
    """A subclass that equals the sympy class of its own name, so that the two cancel in a sum."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, getattr(sympy, type(self).__name__)) and self.args == other.args

    __hash__ = sympy.Basic.__hash__


class _OfMatrices(sympy.Basic):
    """A scalar made from matrices. `simplify` would take the sums inside it for sums of scalars, and raise."""

    is_Atom = True  # as for sympy's Indexed: `together`, `factor_terms` and `powsimp` stay outside

    def __new__(cls, *args: Any) -> Any:
        return super().__new__(cls, *map(_with_own_classes, args))

    def _eval_subs(self, old: Any, new: Any) -> None:
        if old.is_Matrix and not new.is_Matrix and self.has(old):  # as `equals` tries, which expects this error
            raise TypeError(f"{new} cannot stand for the matrix {old}")

    def doit(self, **hints: Any) -> Any:
        done = super().doit(**hints)
        if not isinstance(done, _OfMatrices) and done.args != self.args:
            clear_cache()  # or it would give back the equal sums of sympy's own classes that were just built
        return _with_own_classes(done)

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        """An atom's sort key cannot be compared with that of sympy's own class."""
        return 5, 1, cls.__name__


class _NotScalar(_SameAsSympy):
    """A sum or product of matrices, which declines two rewritings that would make it one of scalars."""

    def normal(self) -> Any:
        return self

    def could_extract_minus_sign(self) -> bool:
        return False


class MatAdd(_NotScalar, sympy.MatAdd):
    """A sum inside a scalar."""


class MatMul(_NotScalar, sympy.MatMul):
    """A product inside a scalar."""


class Identity(_SameAsSympy, sympy.Identity):
    """`lambdify` rejects sympy's identity if its size is a symbol. Here the size is one of the arguments."""

    def _numpycode(self, printer: Any) -> str:
        return f"{printer._module_format('numpy.eye')}({printer._print(self.rows)})"


class Trace(_SameAsSympy, _OfMatrices, sympy.Trace):
    """sympy's own has no numpy form."""

    def _numpycode(self, printer: Any) -> str:
        return f"{printer._module_format('numpy.trace')}({printer._print(self.arg)})"

    def _eval_derivative(self, variable: Any) -> Any:
        try:
            return super()._eval_derivative(variable)
        except NotImplementedError:  # where other functions leave a Derivative, which `simplify` expects
            return None


class Determinant(_SameAsSympy, _OfMatrices, sympy.Determinant):
    """sympy's own has no numpy form."""

    def _numpycode(self, printer: Any) -> str:
        return f"{printer._module_format('numpy.linalg.det')}({printer._print(self.arg)})"


class Equality(_SameAsSympy, sympy.Equality):
    """An equation of matrices. `simplify` raises on sympy's own if the sizes are symbols."""

    @property
    def negated(self) -> Any:
        return sympy.Ne(*self.args, evaluate=False)

    def _eval_simplify(self, **options: Any) -> Any:
        return self.func(*(sympy.simplify(side, **options) for side in self.args))


_OWN_CLASSES = {getattr(sympy, kind.__name__): kind for kind in (MatAdd, MatMul, Identity, Trace, Determinant)}


def _with_own_classes(expression: Any) -> Any:
    """The expression with the subclasses above in place of sympy's own. Other scalars are not built again."""
    if isinstance(expression, _OfMatrices) or not expression.args:
        return expression
    args = list(map(_with_own_classes, expression.args))
    if type(expression) not in _OWN_CLASSES and all(map(operator.is_, args, expression.args)):
        return expression
    return _OWN_CLASSES.get(type(expression), expression.func)(*args)


class IndexedMatrix(sympy.MatrixExpr):
    """One matrix of a family, such as a player's gain. Its arguments are an `Indexed`, the rows and the columns."""

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.args[1:]

    @property
    def free_symbols(self) -> set[Any]:
        return self.args[0].free_symbols

    def _entry(self, i: Any, j: Any, **options: Any) -> Any:
        return MatrixElement(self, i, j)

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.args[0])

    _numpycode = _latex = _pretty = _sympystr


class SymmetricIndexedMatrix(IndexedMatrix):
    """One of a family of symmetric matrices."""

    def _eval_transpose(self) -> Any:
        return self


def _call(printer: Any, function: str, *arguments: str) -> str:
    """Code that calls a function of `values`, which `lambdify` then imports."""
    return f"{printer._module_format(f'lemmalab.verify.sympy_bridge.values.{function}')}({', '.join(arguments)})"


class Named(sympy.Basic):
    """An operation that sympy lacks. Its arguments are the name, the result's shape and then the operands."""

    @property
    def name(self) -> str:
        return self.args[0].name

    @property
    def sizes(self) -> tuple[Any, ...]:
        """The shape as a formula has it: none for a scalar, and one size for a vector."""
        return self.args[1].args

    @property
    def operands(self) -> tuple[Any, ...]:
        return self.args[2:]

    @property
    def free_symbols(self) -> set[Any]:
        return set().union(*(each.free_symbols for each in self.operands))

    def _sympystr(self, printer: Any) -> str:
        return f"{self.name}({', '.join(map(printer._print, self.operands))})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        name, operands = self.name.replace("_", r"\_"), ", ".join(map(printer._print, self.operands))
        return rf"\operatorname{{{name}}}\left({operands}\right)" + (f"^{{{exp}}}" if exp else "")

    def _numpycode(self, printer: Any) -> str:
        def code(operand: Any) -> str:
            if isinstance(operand, sympy.Lambda):
                return f"lambda {', '.join(map(printer._print, operand.variables))}: {printer._print(operand.expr)}"
            return printer._print(operand)

        return _call(printer, "value_of_named", repr(self.name), str(len(self.sizes)), *map(code, self.operands))


class NamedScalar(Named, _OfMatrices, sympy.Expr):
    """Its value is a number."""

    is_commutative = True


class NamedMatrix(Named, sympy.MatrixExpr):
    """Its value is a matrix, or a vector as a column."""

    @property
    def shape(self) -> tuple[Any, ...]:
        return (*self.sizes, sympy.S.One)[:2]

    def _entry(self, i: Any, j: Any, **options: Any) -> Any:
        return MatrixElement(self, i, j)


def named(operation: str, shape: tuple[Any, ...], *operands: Any) -> Named:
    """The operation on these operands, with a result of this shape."""
    return (NamedMatrix if shape else NamedScalar)(Str(operation), sympy.Tuple(*shape), *operands)


_ORDERS = {"<": "<", "<=": r"\leq", "<<": r"\preceq", "~": r"\asymp"}


class Ordered(Boolean):
    """A relation that sympy lacks. Its arguments are a sign and two sides.

    `<` and `<=` compare vectors entry by entry, `<<` is the semidefinite order, and `~` says "of the order of".
    """

    @property
    def rel_op(self) -> str:
        return self.args[0].name

    @property
    def lhs(self) -> Any:
        return self.args[1]

    @property
    def rhs(self) -> Any:
        return self.args[2]

    def __bool__(self) -> bool:
        raise TypeError("sympy cannot decide this relation; give it to lemmalab.statement")

    def _eval_simplify(self, **options: Any) -> Any:
        return self.func(self.args[0], sympy.simplify(self.lhs, **options), sympy.simplify(self.rhs, **options))

    def _sympystr(self, printer: Any) -> str:
        return f"{printer._print(self.lhs)} {self.rel_op} {printer._print(self.rhs)}"

    def _latex(self, printer: Any) -> str:
        return f"{printer._print(self.lhs)} {_ORDERS[self.rel_op]} {printer._print(self.rhs)}"

    def _numpycode(self, printer: Any) -> str:
        return _call(printer, "truth_of_ordered", repr(self.rel_op), *map(printer._print, (self.lhs, self.rhs)))
