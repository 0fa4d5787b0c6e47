"""sympy relations as lines of a statement, which are then read like typed ones. No text is given to sympy."""

from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from typing import Any

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.shapes import describe, same
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language import builtins
from lemmalab.theory.language.limits import letter
from lemmalab.theory.language.spelled import spelled
from lemmalab.theory.language.syntax import LanguageError, Parser
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.sympy_bridge import nodes
from lemmalab.verify.sympy_bridge.ranks import (
    as_matrix,
    as_scalar,
    as_vector,
    is_row,
    multiplied,
    of_one_rank,
    transposed,
)
from lemmalab.verify.sympy_bridge.to_sympy import RESERVED, scalar_symbol

_INTERVALS = {"positive": "(0, inf)", "negative": "(-inf, 0)", "nonnegative": "[0, inf)", "nonpositive": "(-inf, 0]"}
_REVERSED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "<<": ">>", ">>": "<<"}
_FUNCTIONS = {
    sympy.exp: "exp",
    sympy.log: "log",
    sympy.Abs: "abs",
    sympy.Min: "min",
    sympy.Max: "max",
    sympy.ceiling: "ceil",
}
_MOST_DIGITS = 4300  # Python's limit for writing an integer as text


def _name(symbol: Any, declared: Collection[str]) -> str:
    """The symbol's variable. `to_sympy` writes lambda as lambda_, so that is undone, unless lambda_ is `declared`."""
    name = symbol.name
    if name not in declared and name.rstrip("_") in RESERVED:
        name = name.rstrip("_")
    try:
        if Parser(name).name().text == name:
            return name
    except LanguageError:
        pass
    raise InvalidInput(f"the symbol {symbol.name!r} needs a name of letters, digits and underscores, such as x_1")


def free_symbols(relations: Iterable[Any], declared: Collection[str] = ()) -> list[Any]:
    """The symbols of the relations and of their shapes, scalars first."""
    found = set().union(*(relation.free_symbols for relation in relations))
    found |= {x for each in found if each.is_Matrix for size in each.shape for x in size.free_symbols}
    by_name: dict[str, Any] = {}
    for symbol in sorted(found, key=lambda each: (bool(each.is_Matrix), str(each))):
        if not isinstance(symbol, sympy.Symbol | sympy.MatrixSymbol):
            raise InvalidInput(f"{symbol} is not a Symbol or a MatrixSymbol; statements have no indices")
        if by_name.setdefault(_name(symbol, declared), symbol) != symbol:
            raise InvalidInput(f"two different symbols are called {symbol.name}; make it once, or rename one")
    return list(by_name.values())


def declarations(relations: Sequence[Any]) -> list[str]:
    """Lines of `vars` that say what the symbols' assumptions and shapes do. A matrix of one column is a vector."""
    free = free_symbols(relations)
    shaped = (part for relation in relations for part in relation.atoms(sympy.MatrixExpr))
    sizes = {size for part in shaped for size in sympy.Tuple(*part.shape)}

    def kind(symbol: Any) -> str:
        if symbol.is_Matrix:
            rows, columns = (_text(FromSympy().scalar(size)) for size in symbol.shape)
            if isinstance(symbol, nodes.SymmetricMatrixSymbol):
                return f"symmetric({rows})"
            return f"vector({rows})" if columns == "1" and rows != "1" else f"matrix({rows}, {columns})"
        if at_zero := [size.subs(symbol, 0) for size in sizes if size.has(symbol)]:
            # A nonnegative n keeps the value 0 if no size forbids it, as in a matrix of n + 1 rows.
            keeps_zero = symbol.is_nonnegative and not symbol.is_positive and all(size.is_positive for size in at_zero)
            return "integer in [0, inf)" if keeps_zero else "integer in [1, inf)"
        if symbol.is_complex and symbol.is_real is None:
            raise InvalidInput(f"{symbol} is complex, but statements are about real numbers; make it with real=True")
        ends = [f" in {interval}" for sign, interval in _INTERVALS.items() if getattr(symbol, f"is_{sign}")]
        return ("integer" if symbol.is_integer else "real") + "".join(ends[:1])

    return [f"{_name(symbol, ())}: {kind(symbol)}" for symbol in free]


def _text(term: Term) -> str:
    return spelled(term, {})


class FromSympy:
    """Writes relations over the `variables`. `let` collects the definitions that an iteration or a gradient needs."""

    def __init__(self, variables: Sequence[Variable] = ()) -> None:
        self.let: list[str] = []
        self._variables = {variable.symbol.name: variable for variable in variables}
        self._bound: dict[Any, Term] = {}
        self._texts: dict[Term, str] = {}
        self._count = 0

    def formula(self, expression: Any, rank: int) -> str:
        """The text of a scalar, a vector or a matrix, for a `rank` of 0, 1 or 2."""
        term = (as_scalar, as_vector, as_matrix)[rank](self.term(expression))
        return self._text(term if len(term.shape) == rank else Call("vector", term))

    def check(self, symbol: Any) -> None:
        """sympy has already used a symbol's assumptions, so they must hold for all values of its variable."""
        name = _name(symbol, self._variables)
        if name not in self._variables:
            raise InvalidInput(f"the symbol {name} is not under vars; declare it, or leave vars out")
        variable = self._variables[name]
        declared = variable.symbol.shape
        shape = tuple(map(self._size, symbol.shape)) if symbol.is_Matrix else ()
        if not same(shape, (*declared, 1) if len(declared) == 1 else declared):
            raise InvalidInput(f"{name} is {describe(shape)} in sympy, but {describe(declared)} under vars")
        if isinstance(symbol, nodes.SymmetricMatrixSymbol) and not variable.symbol.symmetric:
            raise InvalidInput(f"{name} is symmetric in sympy, but not under vars")
        if not symbol.is_Matrix:
            implied = scalar_symbol(name, variable).assumptions0
            if unmet := {fact: truth for fact, truth in symbol.assumptions0.items() if implied.get(fact) != truth}:
                shown = [fact for fact in sorted(unmet) if not fact.startswith("extended")] or sorted(unmet)
                facts = ", ".join(f"{fact}={unmet[fact]}" for fact in shown)
                raise InvalidInput(
                    f"sympy assumes {facts} of {name}, which is not so for all values of that variable; "
                    "make the symbol without it, and put such conditions under assume"
                )

    def _size(self, size: Any) -> Any:
        size = sympy.Integer(size) if isinstance(size, int) else size
        integers = {name: letter(each) for name, each in self._variables.items() if each.kind == "integer"}
        if others := [x for x in size.free_symbols if _name(x, self._variables) not in integers]:
            raise InvalidInput(f"{others[0]} is a size, so it must be an integer under vars")
        return size.xreplace({x: integers[_name(x, self._variables)] for x in size.free_symbols})

    def lines(self, relation: Any) -> list[str]:
        """One line for each part of an `And`."""
        return [" ".join(link) for link in self._links(relation)]

    def chain(self, relation: Any) -> str:
        """One line. The parts of an `And` must join into a chain."""
        (first, *links) = self._links(relation)
        chain = list(first)
        while links:
            joins = [
                (link, [*ends[:-1], *way])
                for link in links
                for ends in (chain, _backwards(chain))
                for way in (link, _backwards(link))
                if ends[-1] == way[0]
            ]
            if not joins:
                raise InvalidInput("a claim is one relation, or a chain such as a <= b <= c; state these separately")
            link, chain = joins[0]
            links.remove(link)
        return " ".join(chain)

    def _links(self, relation: Any) -> list[list[str]]:
        if isinstance(relation, sympy.And):
            return [link for part in relation.args for link in self._links(part)]
        if not isinstance(relation, sympy.Rel | nodes.Ordered) or relation.rel_op == "~":
            raise InvalidInput(f"needs a relation such as Eq, Le or Lt, but has a {type(relation).__name__}")
        sign, sides = relation.rel_op, (relation.lhs, relation.rhs)
        left, right = terms = [self.term(side) for side in sides]
        if sign == "<" and left == Number(0) and is_call(right, "stabilizable"):
            return [[self._text(right)]]
        if sign == "<<":
            left, right = map(as_matrix, terms)
        elif all(size == 1 for each in terms for size in each.shape):
            left, right = map(as_scalar, terms)
        elif sides[0].is_Matrix and sides[1].is_Matrix:
            left, right = of_one_rank(terms)
        if sign == "!=":
            left, sign, right = fn.absolute(as_scalar(left) - as_scalar(right)), ">", Number(0)
        return [[self._text(left), sign, self._text(right)]]

    def _text(self, term: Term) -> str:
        return spelled(term, self._texts)

    def scalar(self, expression: Any) -> Term:
        """The formula of a scalar, or of a 1 by 1 matrix."""
        return as_scalar(self.term(expression))

    def _matrix(self, expression: Any) -> Term:
        return as_matrix(self.term(expression))

    def _operand(self, expression: Any) -> Term:
        term = self.term(expression)
        return as_matrix(term) if expression.is_Matrix and not term.shape else term

    def term(self, expression: Any) -> Term:
        """The formula. It is a scalar if the expression is one, and may be for a 1 by 1 matrix."""
        if expression in self._bound:
            return self._bound[expression]
        if isinstance(expression, sympy.Symbol):
            return Symbol(_name(expression, self._variables), "", "")
        if isinstance(expression, nodes.Named):
            return self._named(expression)
        found = self._of_matrix(expression) if expression.is_Matrix else self._of_scalar(expression)
        if found is None:
            raise InvalidInput(f"statements have no {type(expression).__name__}, as in {str(expression)[:60]}")
        return found

    def _of_scalar(self, expression: Any) -> Term | None:
        match expression:
            case sympy.Rational() if max(abs(expression.p), expression.q) >= 10**_MOST_DIGITS:
                raise InvalidInput(f"a number has more than {_MOST_DIGITS} digits, which is the limit")
            case sympy.Rational():
                return Number(expression) if expression >= 0 else -Number(-expression)
            case sympy.Float():
                raise InvalidInput(
                    f"{expression} is a Float, which sympy rounds as it computes; write a Rational, such as "
                    "Rational(1, 10) or Rational('0.1')"
                )
            case sympy.Add():
                return Call("add", *map(self.scalar, _in_order(expression)))
            case sympy.Mul() | sympy.Pow() if _is_reciprocal(expression) or expression.is_Mul:
                return self._quotient(sympy.Mul.make_args(expression))
            case sympy.Pow():
                return self._power(expression.base, expression.exp)
            case sympy.re() | sympy.conjugate() if expression.args[0].is_Symbol:  # every variable is real
                return self.scalar(expression.args[0])
            case sympy.Trace():
                term = self.term(expression.arg)
                return fn.trace(as_matrix(term)) if term.shape else term
            case sympy.Determinant():
                return Call("det", self._matrix(expression.arg))
            case MatrixElement() if expression.parent.shape == (1, 1) and expression.i == expression.j == 0:
                return self.scalar(expression.parent)
            case MatrixElement() if expression.i.is_Integer and expression.j.is_Integer:
                array, place = self.term(expression.parent), (int(expression.i) + 1, int(expression.j) + 1)
                return Call("matrix_entry", array, *place) if array.shape[1:] else Call("entry", array, place[0])
            case MatrixElement() | sympy.Sum():
                raise InvalidInput(
                    "there is no Sum, and no entry at a symbolic place; write a quadratic form as Trace(x.T * A * x)"
                )
        if expression is sympy.E:
            return fn.exp(1)
        name = _FUNCTIONS.get(type(expression))
        if name is None or (name == "log" and len(expression.args) > 1):
            return None
        return Call(name, *map(self.scalar, expression.args))

    def _power(self, base: Any, exponent: Any) -> Term:
        if exponent in (1, sympy.S.Half):
            return self.scalar(base) if exponent == 1 else fn.sqrt(self.scalar(base))
        return self.scalar(base) ** self.scalar(exponent)

    def _quotient(self, factors: Sequence[Any]) -> Term:
        """A product, with its negative powers as divisors."""
        if len(factors) > 1 and factors[0] == -1:
            return -self._quotient(factors[1:])
        above = [self.scalar(each) for each in factors if not _is_reciprocal(each)]
        below = [self._power(each.base, -each.exp) for each in factors if _is_reciprocal(each)]
        top = reduce(multiplied, above) if above else Number(1)
        return top / reduce(multiplied, below) if below else top

    def _of_matrix(self, expression: Any) -> Term | None:
        rows, columns = map(self._size, expression.shape)
        if 0 in (rows, columns):
            raise InvalidInput("statements have no empty matrices")
        match expression:
            case sympy.MatrixSymbol():
                return self._variables[_name(expression, self._variables)].symbol
            case sympy.Identity():
                return Identity(rows)
            case sympy.ZeroMatrix() if columns != 1:
                return Zero(rows, columns)
            case sympy.ZeroMatrix() | sympy.OneMatrix():
                column, row = (Call("ones", Zero(size)) for size in (rows, columns))
                ones = column if columns == 1 else fn.outer(column, row)
                return 0 * ones if expression.is_ZeroMatrix else ones
            case sympy.MatrixBase():
                lines = [Call("vector", *map(self.scalar, row)) for row in expression.tolist()]
                return Call("vector", *map(self.scalar, expression)) if columns == 1 else Call("rows", *lines)
            case sympy.MatAdd():
                terms = [self.term(each) for each in expression.args]
                if all(map(is_row, terms)):
                    return transposed(Call("add", *map(transposed, terms)))
                return Call("add", *of_one_rank(terms))
            case sympy.MatMul():
                if expression.args[0] == -1:
                    product = reduce(multiplied, map(self.term, expression.args[1:]))
                    return transposed(-transposed(product)) if is_row(product) else -product
                return reduce(multiplied, map(self.term, expression.args))
            case sympy.Transpose() | sympy.Adjoint():
                return transposed(self.term(expression.arg))
            case sympy.MatPow():  # an Inverse is one too
                return self._matrix_power(self._matrix(expression.base), expression.exp)
            case sympy.HadamardProduct() if columns == 1:
                return reduce(builtins.times, (as_vector(self.term(each)) for each in expression.args))
            case sympy.KroneckerProduct():
                return reduce(lambda A, B: Call("kron", A, B), map(self._matrix, expression.args))
            case sympy.BlockMatrix():
                return fn.above(*(fn.beside(*map(self._matrix, row)) for row in expression.blocks.tolist()))
        return None

    def _matrix_power(self, base: Term, exponent: Any) -> Term:
        if exponent.is_Rational and exponent.q == 2:
            return self._matrix_power(Call("sqrtm", base), 2 * exponent)
        if exponent.is_Rational and exponent < 0:
            return self._matrix_power(fn.inverse(base), -exponent)
        return base if exponent == 1 else Call("mpow", base, self.scalar(exponent))

    def _named(self, expression: nodes.Named) -> Term:
        first, *others = expression.operands
        if not isinstance(first, sympy.Lambda):
            return Call(expression.name, *map(self._operand, expression.operands))
        if expression.name not in ("iterate", "gradient"):
            raise InvalidInput(f"statements have no indices, as in {str(expression)[:60]}")
        shape, outer = tuple(map(self._size, expression.sizes)), dict(self._bound)
        parameters = [self._fresh("x", shape), self._fresh("t", ())][: len(first.variables)]
        self._bound.update(zip(first.variables, parameters, strict=True))
        body, self._bound = self._operand(first.expr), outer
        name, ranges = self._fresh("f", ()).name, [self._text(self._operand(each)) for each in others]
        if expression.name == "iterate":
            self.let.append(f"{name}({', '.join(each.name for each in parameters)}) = {self._text(body)}")
            call = f"iterate({name}, {', '.join(ranges)})"
        else:
            # The body is linear in the direction, so its gradient is the same everywhere. The value adds its domain.
            passed = [each.name for each in outer.values()]
            inside = f"grad({self._text(body)} + 0 * ({ranges[0]}), {parameters[0].name})"
            self.let.append(f"{name}({', '.join([parameters[0].name, *passed])}) = {inside}")
            call = f"{name}({', '.join([ranges[1], *passed])})"
        result = self._fresh("value", shape)
        self._texts[result] = call
        return result

    def _fresh(self, stem: str, shape: tuple[Any, ...]) -> Symbol:
        self._count += 1
        name = f"{stem}_{self._count}"
        return self._fresh(stem, shape) if name in self._variables else Symbol(name, "", "", shape)


def _backwards(chain: Sequence[str]) -> list[str]:
    return [_REVERSED[word] if place % 2 else word for place, word in enumerate(reversed(chain))]


def _is_reciprocal(expression: Any) -> bool:
    return bool(expression.is_Pow and expression.exp.is_Rational and expression.exp < 0)


def _in_order(total: Any) -> list[Any]:
    """The terms of a sum, those with a minus sign last."""
    return sorted(total.args, key=lambda term: bool(term.as_coeff_Mul()[0] < 0))
