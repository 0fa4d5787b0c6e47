"""From a syntax tree to a formula: names are looked up, and shapes and limits checked.

A definition stays in the formula as a `Defined` node, so the result is the tree that gets printed.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn, Protocol

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.records import NotDifferentiable, Sort
from lemmalab.theory.core.scope import free_symbols, substitution
from lemmalab.theory.core.shapes import Shape, ShapeError, describe, same
from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.core.terms import Bind, Call, Defined, Number, Symbol, Term
from lemmalab.theory.language import builtins, limits
from lemmalab.theory.language.builtins import FUNCTIONS, MATRIX, SCALAR, VECTOR, rank
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.syntax import Node, Parser
from lemmalab.theory.language.unfolding import Unfolder
from lemmalab.theory.language.variables import Variable

_PRODUCTS = {"*": builtins.times, "/": builtins.divide, "@": builtins.matmul}
_SQUARE = ("square", "symmetric", "semidefinite", "definite")
_RANKS = {
    **dict.fromkeys(("scalar", "count"), (SCALAR, "a scalar")),
    "vector": (VECTOR, "a vector"),
    "matrix": (MATRIX, "a matrix"),
    **dict.fromkeys(_SQUARE, (MATRIX, "a square matrix")),
}
_INSTEAD = {
    "T": "declare it under vars, or write a transpose as A.T",
    "I": "write the identity as eye(n)",
    "ln": "write log",
    "λ_max": "write lambda_max",
    "λ_min": "write lambda_min",
}


class Vocabulary(Protocol):
    """Names that a model provides."""

    def names(self) -> Sequence[str]:
        """All of them."""

    def value(self, name: str, members: tuple[str, ...]) -> Term:
        """The formula for a name, with the members written after it. Raises ValueError."""


@dataclass(frozen=True)
class Definition:
    """A line of `let`. It may use the first `earlier` names that were declared."""

    name: Node
    parameters: tuple[str, ...]
    body: Node
    earlier: int


@dataclass(frozen=True)
class Use:
    """A definition as it was read for some arguments. `sizes` has each parameter that sets a size, with its value."""

    call: Defined
    sizes: tuple[tuple[Symbol, Term], ...]


class Scope:
    """What is visible at one place: the first `earlier` declared names, and the parameters, which hide them.

    `arguments` holds the unfolded formula that each parameter stands for in this call. Sizes and limits depend on it.
    """

    def __init__(self, earlier: int, parameters: Mapping[str, Symbol], arguments: Mapping[Symbol, Term]) -> None:
        self.earlier, self.parameters, self.arguments = earlier, parameters, arguments
        self.with_arguments = substitution(arguments)
        self.in_sizes: set[Symbol] = set()  # the symbols from which a size was read here


def _names_in(node: Node) -> list[Node]:
    return [node] if node.kind == "name" else [name for part in node.parts for name in _names_in(part)]


class Elaborator:
    """Holds the names of one statement, and turns its syntax trees into formulas."""

    def __init__(self, vocabulary: Vocabulary | None = None) -> None:
        self.declared: dict[str, Variable | Definition] = {}
        self.names: dict[Term, str] = {}  # the unfolded formulas of the definitions without parameters
        self._vocabulary, self._meter = vocabulary, limits.Meter()
        self.unfolded = Unfolder(self._meter)
        self._bodies: dict[tuple[str, tuple[Term, ...]], Term] = {}  # by a definition's name and unfolded arguments
        self._uses: dict[str, list[Use]] = {}
        self._shared: dict[Term, Term] = {}  # one copy of each formula, so that equal parts compare at once
        self._small: set[Shape] = set()
        # These read their arguments in their own way.
        self._forms: Mapping[str, Callable[[Node, Scope], Term]] = {
            "norm": self._norm,
            "block": self._block,
            "grad": self._grad,
            "iterate": self._iterate,
            "stabilizable": self._stabilizable,
        }
        self._built_in = (*FUNCTIONS, *self._forms)

    @property
    def everything(self) -> Scope:
        """The scope after all that has been declared."""
        return Scope(len(self.declared), {}, {})

    @property
    def definitions(self) -> tuple[Use, ...]:
        """Each reading of each definition, in the order of their lines."""
        return tuple(use for name in self.declared for use in self._uses.get(name, ()))

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables, in the order in which they were declared."""
        return tuple(each for each in self.declared.values() if isinstance(each, Variable))

    def declare(self, name: Node, meaning: Variable | Definition) -> None:
        """Adds a name, which must be new."""
        if name.text == "inf" or name.text in self.declared or name.text in self._provided():
            name.fail(f"'{name.text}' already has a meaning; choose another name")
        if len(self.declared) == limits.MOST_NAMES:
            name.fail(f"a statement may declare at most {limits.MOST_NAMES} names")
        if isinstance(meaning, Variable):
            with self.at(name):
                self._check_entries(meaning.symbol.shape)
        self.declared[name.text] = meaning

    def define(self, line: str) -> None:
        """Reads "name = expression" or "name(a, b) = expression"."""
        parser = Parser(line)
        name, parameters = parser.name(), list[str]()
        if parser.take("("):
            while not parameters or parser.expect(",", ")").text == ",":
                parameter = parser.name()
                if parameter.text in (*parameters, "inf"):
                    parameter.fail(f"'{parameter.text}' already has a meaning; choose another name")
                parameters.append(parameter.text)
        parser.expect("=")
        definition = Definition(name, tuple(parameters), parser.expression(), len(self.declared))
        parser.finish()
        # A function's shapes depend on its arguments, but its names can be checked even if it is never called.
        self._check_names(definition.body, {*self._visible(self.everything), *parameters})
        self.declare(name, definition)
        if not parameters:
            with self.at(name):
                self.names.setdefault(self.unfolded(self._use(definition, (), self.everything)), name.text)

    def _provided(self) -> Sequence[str]:
        return self._vocabulary.names() if self._vocabulary else ()

    def _visible(self, scope: Scope) -> list[str]:
        return [*scope.parameters, *list(self.declared)[: scope.earlier], *self._provided()]

    def _check_names(self, node: Node, known: set[str]) -> None:
        if node.kind in ("name", "index", "call") and node.text not in {*known, *self._built_in, "inf"}:
            self._unknown(node, sorted(known))
        for part in node.parts:
            self._check_names(part, known)

    def _unknown(self, node: Node, known: Sequence[str]) -> NoReturn:
        if advice := _INSTEAD.get(node.text):
            node.fail(f"unknown name '{node.text}'; {advice}")
        if node.kind == "call":
            node.fail(unknown("function", node.text, [*self._built_in, *known]))
        node.fail(unknown("name", node.text, known) if known else f"unknown name '{node.text}'; declare it under vars")

    def _lookup(self, name: str, scope: Scope) -> Symbol | Variable | Definition | None:
        if name in scope.parameters:
            return scope.parameters[name]
        return self.declared[name] if name in list(self.declared)[: scope.earlier] else None

    def is_built_in(self, name: str, scope: Scope) -> bool:
        """Whether no declared name hides the function. A model's quantity hides none, as it is never called."""
        return self._lookup(name, scope) is None and (name in self._built_in or name not in self._provided())

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """Marks this place in whatever fault of shape or size arises within."""
        try:
            yield
        except (ShapeError, NotDifferentiable, TooLarge) as error:
            node.fail(str(error))

    def term(self, node: Node, scope: Scope) -> Term:
        """The formula that a node stands for."""
        with self.at(node), self._meter.entering():
            term = self._admitted(self._term(node, scope), scope)
            self._check_entries(term.shape)
            return term

    def _value(self, term: Term, scope: Scope) -> Term:
        """The formula unfolded, with the arguments of this call for the parameters. It must be within the limits."""
        return self._meter.admit(scope.with_arguments(self.unfolded(term)))

    def _admitted(self, term: Term, scope: Scope) -> Term:
        self._value(term, scope)
        return self._shared.setdefault(term, term)

    def _check_entries(self, shape: Shape) -> None:
        if shape not in self._small:
            limits.check_entries(shape, [variable for variable in self.variables if variable.kind == "integer"])
            self._small.add(shape)

    def _term(self, node: Node, scope: Scope) -> Term:
        if node.kind == "number":
            return self._number(node)
        if node.kind in ("name", "index"):
            return self._name(node, scope)
        if node.kind == "call":
            return self._call(node, scope)
        if node.kind == "text":
            node.fail("text in quotes is not a value")
        parts = [self.term(part, scope) for part in node.parts]
        if node.kind == "chain":
            return self._chain(node, parts, scope)
        values = [self._value(part, scope) for part in parts]
        if node.kind == "list":
            return builtins.listed(parts, values)
        if node.kind == "power":
            limits.check_power(*values)
            return builtins.power(*parts)
        return -parts[0] if node.kind == "negate" else builtins.transpose(*parts)

    def _number(self, node: Node) -> Term:
        """A decimal is a name for its exact value, so that it is printed as it was typed."""
        number = Number(node.number())
        if node.text.isdigit():
            return number
        digits, _, exponent = node.text.lower().partition("e")
        digits = f"0{digits}" if digits.startswith(".") else digits
        latex = rf"({digits} \times 10^{{{int(exponent)}}})" if exponent else digits
        return Defined(Symbol(node.text, latex, ""), (), (), number)

    def _chain(self, node: Node, parts: list[Term], scope: Scope) -> Term:
        operators = node.text.split()
        if operators[0] in _PRODUCTS:
            total = parts[0]
            for operator, part, place in zip(operators, parts[1:], node.parts[1:], strict=True):
                with self.at(Node("chain", "", node.line, node.start, place.end)):
                    total = self._admitted(_PRODUCTS[operator](total, part), scope)
            return total
        widest, terms = max(parts, key=rank), []
        for operator, part, place in zip(["+", *operators], parts, node.parts, strict=True):
            with self.at(place):
                spread = builtins.matched(part, widest, "a sum")[0]
            terms.append(-spread if operator == "-" else spread)
        return Call("add", *terms)

    def _name(self, node: Node, scope: Scope) -> Term:
        meaning = self._lookup(node.text, scope)
        if meaning is None and self._vocabulary and node.text in self._provided():
            if any(part.kind not in ("text", "number") for part in node.parts):
                node.fail(f"write a name in quotes, as {node.text}['a'], or a stage as {node.text}[1]")
            try:
                return self._vocabulary.value(node.text, tuple(part.text for part in node.parts))
            except ValueError as error:
                node.fail(str(error))
        if meaning is None:
            if node.text in self._built_in:
                node.fail(f"{node.text} is a function; write {node.text}(...), or declare a variable of that name")
            if node.text == "inf":
                node.fail("inf is not a number; it can only end an interval or choose a norm")
            self._unknown(node, self._visible(scope))
        if node.kind == "index":
            node.fail("entries cannot be picked by position; multiply by a vector such as [1, 0] instead")
        if isinstance(meaning, Definition):
            return self._apply(node, meaning, (), scope)
        return meaning.symbol if isinstance(meaning, Variable) else meaning

    def _apply(self, node: Node, definition: Definition, arguments: tuple[Term, ...], scope: Scope) -> Term:
        if len(arguments) != len(definition.parameters):
            listed = f"({', '.join(definition.parameters)})" if definition.parameters else ""
            node.fail(f"it is defined as {definition.name.text}{listed}, but has {len(arguments)} arguments here")
        return self._use(definition, arguments, scope)

    def _use(self, definition: Definition, arguments: tuple[Term, ...], scope: Scope) -> Defined:
        """The body is read once for each list of arguments, because its shapes and sizes depend on them."""
        name, values = definition.name.text, tuple(self._value(argument, scope) for argument in arguments)
        parameters = {
            parameter: Symbol(f"{parameter} of {name}", latex_name(parameter), "", argument.shape)
            for parameter, argument in zip(definition.parameters, arguments, strict=True)
        }

        def call(body: Term) -> Defined:
            return Defined(Symbol(name, latex_name(name), "", body.shape), parameters.values(), arguments, body)

        if (name, values) not in self._bodies:
            inside = Scope(definition.earlier, parameters, dict(zip(parameters.values(), values, strict=True)))
            body = self._bodies[name, values] = self.term(definition.body, inside)
            sizes = tuple((x, value) for x, value in inside.arguments.items() if x in inside.in_sizes)
            self._uses.setdefault(name, []).append(Use(call(body), sizes))
        return call(self._bodies[name, values])

    def size(self, node: Node, scope: Scope | None = None) -> sympy.Expr:
        """The size that a node stands for."""
        scope = scope or self.everything
        with self.at(node):
            integers = [variable for variable in self.variables if variable.kind == "integer"]
            term = self.term(node, scope)
            scope.in_sizes |= free_symbols(term)
            return limits.size_of(self._value(term, scope), integers)

    def _call(self, node: Node, scope: Scope) -> Term:
        meaning = self._lookup(node.text, scope)
        if isinstance(meaning, Definition):
            return self._apply(node, meaning, tuple(self.term(part, scope) for part in node.parts), scope)
        if not self.is_built_in(node.text, scope):
            node.fail(f"'{node.text}' is a value here, not a function; write a product with * or @")
        if node.text in self._forms:
            return self._forms[node.text](node, scope)
        if node.text not in FUNCTIONS:
            self._unknown(node, self._visible(scope))
        function = FUNCTIONS[node.text]
        assert function.build
        return function.build(*self.arguments(node, function.takes or ["any"] * len(node.parts), scope))

    def arguments(self, node: Node, takes: Sequence[Sort], scope: Scope) -> list[Term]:
        """The arguments of a call, each checked against its sort."""
        if len(node.parts) != len(takes):
            wanted = f"{len(takes)} arguments" if len(takes) > 1 else "1 argument"
            node.fail(f"{node.text} takes {wanted}, but has {len(node.parts)}")
        values = []
        for sort, part in zip(takes, node.parts, strict=True):
            value = self.size(part, scope) if sort == "size" else self.term(part, scope)
            if sort in _RANKS and (
                rank(value) != _RANKS[sort][0] or (sort in _SQUARE and not same(value.shape[:1], value.shape[1:]))
            ):
                part.fail(f"{node.text} needs {_RANKS[sort][1]} here, not {describe(value.shape)}")
            if sort == "count":
                limits.check_count(self._value(value, scope))
            values.append(builtins.guarded(value, sort))
        return values

    def _norm(self, node: Node, scope: Scope) -> Term:
        if len(node.parts) > 2:
            node.fail("norm takes a value and at most its kind")
        kinds = [
            f"'{part.text}'" if part.kind == "text" else "" if part.parts else part.text for part in node.parts[1:]
        ]
        return builtins.norm(self.term(node.parts[0], scope), kinds[0] if kinds else None)

    def _block(self, node: Node, scope: Scope) -> Term:
        rows = node.parts[0].parts if len(node.parts) == 1 and node.parts[0].kind == "list" else ()
        if not rows or any(row.kind != "list" for row in rows):
            node.fail("write it as block([[A, B], [C, D]])")
        return fn.above(*(fn.beside(*(self.term(cell, scope) for cell in row.parts)) for row in rows))

    def _stabilizable(self, node: Node, scope: Scope) -> Term:
        node.fail("stabilizable(A, B) is a relation: it must stand alone on its line")

    def _grad(self, node: Node, scope: Scope) -> Term:
        name = node.parts[-1]
        meaning = self._lookup(name.text, scope) if len(node.parts) == 2 and name.kind == "name" else None
        if not isinstance(meaning, Symbol | Variable) or getattr(meaning, "kind", "") == "integer":
            node.fail("write it as grad(expression, X), where X is a real variable or a function's parameter")
        at = meaning.symbol if isinstance(meaning, Variable) else meaning
        for used in _names_in(node.parts[0]) if isinstance(meaning, Variable) else ():
            if used.text in scope.parameters and at in free_symbols(self._value(scope.parameters[used.text], scope)):
                used.fail(
                    f"here '{used.text}' stands for a formula in {name.text}, so it is unclear whether the gradient "
                    f"varies it too; make {name.text} a parameter of the definition, to hold '{used.text}' fixed"
                )
        # While a parameter is varied, it does not stand for its argument.
        inside = Scope(scope.earlier, scope.parameters, {x: value for x, value in scope.arguments.items() if x != at})
        inside.in_sizes = scope.in_sizes
        gradient = Bind("nabla", [at], [at], self.arguments(node, ("scalar", "any"), inside)[0])
        # Among symmetric matrices, authors define the gradient in ways that agree only where this one is symmetric.
        point = self._value(at, scope)
        return builtins.symmetric(gradient) if isinstance(point, Symbol) and point.symmetric else gradient

    def _iterate(self, node: Node, scope: Scope) -> Term:
        name = node.parts[0]
        step = self._lookup(name.text, scope) if len(node.parts) == 3 and name.kind == "name" else None
        if not isinstance(step, Definition) or len(step.parameters) not in (1, 2):
            node.fail('write it as iterate(f, x0, T), with "f(x) = ..." or "f(x, t) = ..." under let')
        start, steps = self.arguments(
            Node("call", "iterate", node.line, node.start, node.end, node.parts[1:]), ("any", "count"), scope
        )
        state, time = (
            Symbol(f"{role} of {name.text}", role[0], "", shape) for role, shape in (("x", start.shape), ("time", ()))
        )
        body = self._use(step, (state, time)[: len(step.parameters)], scope)
        if not same(body.shape, start.shape):
            name.fail(f"{name.text} takes {describe(start.shape)} to {describe(body.shape)}, so it cannot be repeated")
        return Bind("iterate", [state, time], [start, steps], body)
