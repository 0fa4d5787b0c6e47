"""Formulas and relations as sympy's own expressions.

sympy takes the sign of a constant from floats, and not all its matrix rules are sound. So relations, matrix formulas,
`Abs`, `Min`, `Max` and whatever holds an irrational constant are built unevaluated.
"""

import keyword
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import sympy
from sympy.core.cache import clear_cache
from sympy.core.symbol import Str

from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Bind, Defined, Identity, Index, Number, Over, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import subterms
from lemmalab.theory.language.statement import Line
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.sympy_bridge import nodes
from lemmalab.verify.sympy_bridge.values import GUARDS

Bound = frozenset[Index | Symbol]  # what the binders around a formula bind

# A symbol of such a name gets an underscore, since it would hide a name in the code that `lambdify` writes.
RESERVED = frozenset(
    {*keyword.kwlist, "abs", "array", "block", "builtins", "ceil", "det", "exp", "eye", "inv", "log", "maximum"}
    | {"minimum", "multiply", "ones", "range", "reduce", "sqrt", "trace", "transpose", "zeros"}
    | {"e", "equal", "greater", "greater_equal", "less", "less_equal", "logical_and", "matrix_power"}
    | {"truth_of_ordered", "value_of_named"}
)
_RELATIONS = {"==": sympy.Eq, ":=": sympy.Eq, "<": sympy.Lt, "<=": sympy.Le, ">=": sympy.Ge}
# The sympy assumption for each set of signs that a variable may have.
_SIGNS = {
    frozenset({1}): "positive",
    frozenset({0, 1}): "nonnegative",
    frozenset({-1}): "negative",
    frozenset({-1, 0}): "nonpositive",
}


def _has_irrational(expression: Any) -> bool:
    return any(
        getattr(part, "is_number", False) and not (part.is_Rational or part.is_Matrix)
        for part in sympy.preorder_traversal(expression)
    )


def _arithmetic(kind: Any, *operands: Any) -> Any:
    return kind(*operands, evaluate=not any(map(_has_irrational, operands)))


def _function(kind: Any, operand: Any) -> Any:
    return kind(operand, evaluate=False) if operand.is_number else _arithmetic(kind, operand)


def _power(base: Any, exponent: Any) -> Any:
    if base.is_number and exponent.is_number and (base == 0 or not exponent.is_Integer):
        return sympy.Pow(base, exponent, evaluate=False)
    return _arithmetic(sympy.Pow, base, exponent)


def _flat(kind: Any, operands: Iterable[Any]) -> list[Any]:
    return [part for each in operands for part in (each.args if isinstance(each, kind) else [each])]


def _sum(*terms: Any) -> Any:
    return sympy.MatAdd(*_flat(sympy.MatAdd, terms)) if terms[0].is_Matrix else _arithmetic(sympy.Add, *terms)


def _product(*operands: Any) -> Any:
    factors = _flat(sympy.MatMul, operands)
    number = _arithmetic(sympy.Mul, *(each for each in factors if not each.is_Matrix))
    matrices = [each for each in factors if each.is_Matrix]
    if not matrices:
        return number
    factors = matrices if number == 1 else [number, *matrices]
    return factors[0] if len(factors) == 1 else sympy.MatMul(*factors)


def _transpose(matrix: Any) -> Any:
    return matrix.T if isinstance(matrix, sympy.MatrixSymbol | nodes.IndexedMatrix) else sympy.Transpose(matrix)


def _above(*rows: Any) -> Any:
    """One grid of blocks, if the rows are cut at the same columns."""
    if all(isinstance(row, sympy.BlockMatrix) and row.colblocksizes == rows[0].colblocksizes for row in rows):
        return sympy.BlockMatrix([line for row in rows for line in row.blocks.tolist()])
    return sympy.BlockMatrix([[row] for row in rows])


# The operations that sympy has. Any other becomes a `nodes.Named`.
_OPERATIONS: Mapping[str, Callable[..., Any]] = {
    **dict.fromkeys(GUARDS, lambda matrix: matrix),
    "add": _sum,
    "negate": partial(_product, sympy.S.NegativeOne),
    "times": _product,
    "divide": lambda top, bottom: _product(top, _power(bottom, sympy.S.NegativeOne)),
    "power": _power,
    "sqrt": lambda x: _power(x, sympy.S.Half),
    "exp": partial(_function, sympy.exp),
    "log": partial(_function, sympy.log),
    "abs": partial(sympy.Abs, evaluate=False),
    "ceil": partial(sympy.ceiling, evaluate=False),
    "min": partial(sympy.Min, evaluate=False),
    "max": partial(sympy.Max, evaluate=False),
    "matmul": _product,
    "dot": lambda x, y: nodes.Trace(_product(_transpose(x), y)),  # x'y itself is a 1 by 1 matrix
    "outer": lambda x, y: _product(x, _transpose(y)),
    "transpose": _transpose,
    "inverse": sympy.Inverse,
    "mpow": sympy.MatPow,
    "trace": nodes.Trace,
    "det": nodes.Determinant,
    "entrywise_times": sympy.HadamardProduct,
    "ones": lambda like: sympy.OneMatrix(*like.shape),
    "vector": lambda *entries: sympy.ImmutableMatrix(entries),
    "rows": lambda *rows: sympy.ImmutableMatrix([list(row) for row in rows]),
    "beside": lambda *blocks: sympy.BlockMatrix([blocks]),
    "above": _above,
}


def scalar_symbol(name: str, variable: Variable) -> Any:
    """A sympy symbol that assumes what the variable's kind and interval imply."""
    sign = _SIGNS.get(variable.interval.signs, "real")
    return sympy.Symbol(name, **{variable.kind: True, sign: True})


class ToSympy:
    """Translates formulas. The symbols of the `context` get distinct names, which are Python identifiers."""

    def __init__(self, context: Sequence[Term], variables: Iterable[Variable] = ()) -> None:
        clear_cache()  # it may hold equal expressions that are built from sympy's own classes, not those of `nodes`
        self._variables = {variable.symbol: variable for variable in variables}
        self._names: dict[Any, str] = {}
        self._formula = cache(self._translated)
        sizes = (size for part in subterms(*context) for size in (part.args if isinstance(part, Size) else part.shape))
        self._sizes = {letter.name for size in sizes for letter in size.free_symbols}
        free = frozenset().union(*map(free_symbols, context))
        for symbol in (*self._variables, *(part for part in subterms(*context) if part in free)):
            self._name_of(symbol)

    def _name_of(self, symbol: Symbol) -> str:
        if symbol.shape or symbol.indices:
            return self._name(symbol.name, symbol.shape, len(symbol.indices), symbol.symmetric)
        return self._name(symbol.name)

    def _name(self, name: str, *sort: Any) -> str:
        """Things of one name get different ones if they differ in `sort`, which is empty for a free scalar."""
        if (name, sort) not in self._names:
            wanted = re.sub(r"\W+", "_", name.replace("'", "_prime")).strip("_") if not name.isidentifier() else name
            wanted = wanted if wanted.isidentifier() else f"_{wanted}"
            taken = {*RESERVED, *self._names.values(), *(each.name for each in self._variables if each.name != name)}
            while wanted in taken:
                wanted += "_"
            self._names[name, sort] = wanted
        return self._names[name, sort]

    def _scalar(self, name: str) -> Any:
        """A letter of a size and a scalar of that name are one symbol."""
        variable = self._variables.get(Symbol(name, "", ""))
        if variable:
            return scalar_symbol(self._name(name), variable)
        assumed = {"integer": True, "positive": True} if name in self._sizes else {"real": True}
        return sympy.Symbol(self._name(name), **assumed)

    def _size(self, size: Any) -> Any:
        self._sizes.update(letter.name for letter in size.free_symbols)
        return size.xreplace({letter: self._scalar(letter.name) for letter in size.free_symbols})

    def _dimensions(self, term: Term) -> tuple[Any, ...]:
        return (*map(self._size, term.shape), sympy.S.One)[:2]

    def _letter(self, index: Index) -> Any:
        return sympy.Symbol(self._name(index.letter, "index"), integer=True)

    def _indexed(self, name: str, indices: Sequence[Index], bound: Bound, *more: Any) -> Any:
        """An index that is bound to a subset, such as a player's neighbours, counts the places in its list."""
        places = [
            self._indexed(index.members.name, index.members.indices, bound, self._letter(index))
            if index in bound and index.members.indices
            else self._letter(index)
            for index in indices
        ]
        return sympy.IndexedBase(name)[(*places, *more)]

    def _symbol(self, symbol: Symbol, bound: Bound) -> Any:
        name = self._name(symbol.name.split()[0], "bound", symbol) if symbol in bound else self._name_of(symbol)
        if symbol.indices:
            member = self._indexed(name, symbol.indices, bound)
            kind = nodes.SymmetricIndexedMatrix if symbol.symmetric else nodes.IndexedMatrix
            return kind(member, *self._dimensions(symbol)) if symbol.shape else member
        if not symbol.shape:
            return sympy.Symbol(name, real=True) if symbol in bound else self._scalar(symbol.name)
        kind = nodes.SymmetricMatrixSymbol if symbol.symmetric else sympy.MatrixSymbol
        return kind(name, *self._dimensions(symbol))

    def formula(self, term: Term) -> Any:
        """An `Expr` for a scalar, and a `MatrixExpr` for a matrix or a vector, which is a column."""
        return self._formula(term, frozenset())

    def _translated(self, term: Term, bound: Bound) -> Any:
        if isinstance(term, Symbol):
            return self._symbol(term, bound)
        if isinstance(term, Number | Size):
            return self._size(term.args[0])
        if isinstance(term, Identity):
            return nodes.Identity(self._size(term.shape[0]))
        if isinstance(term, Zero):
            return self._zero(term)
        shape = tuple(map(self._size, term.shape))
        if isinstance(term, Over):
            index, letter = term.index, self._letter(term.index)
            body, count = self._formula(term.body, bound | {index}), self._size(index.count)
            count = self._indexed(str(count), index.members.indices, bound) if index.members.indices else count
            if term.operation == "add" and not shape:
                return sympy.Sum(body, (letter, 0, count - 1))
            return nodes.named(term.operation, shape, sympy.Lambda(letter, body), count)
        if isinstance(term, Defined):
            return self._formula(substitute(term.body, dict(zip(term.variables, term.range, strict=True))), bound)
        if isinstance(term, Bind) and term.operation == "gradient" and not shape:
            return self._formula(substitute(term.body, {term.variables[0]: Number(1)}), bound)
        if isinstance(term, Bind):
            *variables, body = (self._formula(x, bound | {*term.variables}) for x in (*term.variables, term.body))
            outside = [self._formula(each, bound) for each in term.range]
            zero = [self._zero(term)] if term.operation == "gradient" else []  # gives the directions their shape
            return nodes.named(term.operation, shape, sympy.Lambda(tuple(variables), body), *outside, *zero)
        operands = [self._formula(each, bound) for each in term.operands]
        if term.operation in _OPERATIONS:
            return _OPERATIONS[term.operation](*operands)
        return nodes.named(term.operation, shape, *operands)

    def _zero(self, like: Term) -> Any:
        return sympy.ZeroMatrix(*self._dimensions(like)) if like.shape else sympy.S.Zero

    def relation(self, proposition: Proposition) -> Any:
        """A definition is an `Eq`. sympy has no order of vectors or matrices, so those are `nodes.Ordered`."""
        left, sign, right = self.formula(proposition.left), proposition.sign, self.formula(proposition.right)
        if sign in _RELATIONS and not left.is_Matrix:
            return _RELATIONS[sign](left, right, evaluate=False)
        if sign in ("==", ":="):
            return nodes.Equality(left, right, evaluate=False)
        return nodes.Ordered(Str("<="), right, left) if sign == ">=" else nodes.Ordered(Str(sign), left, right)

    def line(self, line: Line) -> Any:
        """A chain is the `And` of its links. Scalars stay on the sides where they were written."""
        links = []
        for link in line:
            if link.loops:
                raise InvalidInput(f"sympy has no relation for all values of an index, as in {link.text}")
            relation = self.relation(link)
            links.append(relation.reversed if link.flipped and relation.is_Relational else relation)
        return links[0] if len(links) == 1 else sympy.And(*links, evaluate=False)
