"""From a syntax tree to a formula: names are looked up, definitions put in, and shapes and limits checked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.shapes import Shape, ShapeError, describe, same
from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.core.terms import Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import children, mentioned, unfold
from lemmalab.theory.language import builtins, limits
from lemmalab.theory.language.builtins import FORMS, FUNCTIONS, MATRIX, SCALAR, VECTOR, rank
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.syntax import Node, Parser
from lemmalab.theory.language.variables import Variable
from lemmalab.theory.proof.calculus import NotDifferentiable, differential

_PRODUCTS = {"*": builtins.times, "/": builtins.divide, "@": builtins.matmul}
_RANKS = {"s": SCALAR, "v": VECTOR, "M": MATRIX, "S": MATRIX}
_WANTED = {"s": "a scalar", "v": "a vector", "M": "a matrix", "S": "a square matrix"}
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
class Scope:
    """What is visible at one place: the first `earlier` declared names, behind the parameters."""

    earlier: int
    parameters: Mapping[str, Term] = field(default_factory=dict)


def _names_in(node: Node) -> list[Node]:
    return [node] if node.kind == "name" else [name for part in node.parts for name in _names_in(part)]


class Meaning:
    """The names of one statement. If `as_written`, definitions stay as names, which is for printing only."""

    def __init__(self, vocabulary: Vocabulary | None = None, *, as_written: bool = False) -> None:
        self.declared: dict[str, Variable | Definition] = {}
        self.shown: dict[str, tuple[Term, Term]] = {}  # as written: each definition's two sides
        self.named: dict[Term, str] = {}  # the formulas of the definitions without parameters
        self._vocabulary, self._as_written = vocabulary, as_written
        self._calls: dict[tuple[str, tuple[Term, ...]], Term] = {}
        self._stand_ins: dict[Term, Term] = {}  # as written: what each name stands for, should it serve as a size
        self._small: set[Shape] = set()
        self._meter, self._fresh = limits.Meter(), count(1)

    @property
    def everything(self) -> Scope:
        """The scope after all that has been declared."""
        return Scope(len(self.declared))

    @property
    def variables(self) -> tuple[Variable, ...]:
        """In order."""
        return tuple(each for each in self.declared.values() if isinstance(each, Variable))

    def declare(self, name: Node, meaning: Variable | Definition) -> None:
        """Gives a name its one meaning."""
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
            self.named.setdefault(self._expand(definition, ()), name.text)

    def _provided(self) -> Sequence[str]:
        return self._vocabulary.names() if self._vocabulary else ()

    def _visible(self, scope: Scope) -> list[str]:
        return [*scope.parameters, *list(self.declared)[: scope.earlier], *self._provided()]

    def _check_names(self, node: Node, known: set[str]) -> None:
        if node.kind in ("name", "index", "call") and node.text not in {*known, *FUNCTIONS, *FORMS, "inf"}:
            self._unknown(node, sorted(known))
        for part in node.parts:
            self._check_names(part, known)

    def _unknown(self, node: Node, known: Sequence[str]) -> None:
        if advice := _INSTEAD.get(node.text):
            node.fail(f"unknown name '{node.text}'; {advice}")
        if node.kind == "call":
            node.fail(unknown("function", node.text, [*FUNCTIONS, *FORMS, *known]))
        node.fail(unknown("name", node.text, known) if known else f"unknown name '{node.text}'; declare it under vars")

    def _lookup(self, name: str, scope: Scope) -> Term | Variable | Definition | None:
        if name in scope.parameters:
            return scope.parameters[name]
        return self.declared[name] if name in list(self.declared)[: scope.earlier] else None

    def is_built_in(self, name: str, scope: Scope) -> bool:
        """Whether no declared name hides the function. A model's quantity hides none, as it is never called."""
        return self._lookup(name, scope) is None and (name in (*FUNCTIONS, *FORMS) or name not in self._provided())

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """Marks this place in whatever fault of shape or size arises within."""
        try:
            yield
        except (ShapeError, NotDifferentiable, limits.TooLarge) as error:
            node.fail(str(error))

    def term(self, node: Node, scope: Scope) -> Term:
        """The formula that a node stands for."""
        with self.at(node), self._meter.entering():
            term = self._meter.admit(self._term(node, scope))
            self._check_entries(term.shape)
            return term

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
            return self._chain(node, parts)
        if node.kind == "power":
            limits.check_power(*parts)
        builders: dict[str, Callable[..., Term]] = {
            "negate": Term.__neg__,
            "power": builtins.power,
            "transpose": builtins.transpose,
            "list": builtins.listed,
        }
        return builders[node.kind](*parts)

    def _number(self, node: Node) -> Term:
        number = Number(node.number())
        if not self._as_written or node.text.isdigit():
            return number
        digits, _, exponent = node.text.lower().partition("e")
        text = "0" * digits.startswith(".") + digits + (rf" \times 10^{{{int(exponent)}}}" if exponent else "")
        shown = Symbol(node.text, f"({text})" if exponent else text, "")
        self._stand_ins[shown] = number
        return shown

    def _chain(self, node: Node, parts: list[Term]) -> Term:
        operators = node.text.split()
        if operators[0] in _PRODUCTS:
            total = parts[0]
            for operator, part, place in zip(operators, parts[1:], node.parts[1:], strict=True):
                with self.at(Node("chain", "", node.line, node.start, place.end)):
                    total = self._meter.admit(_PRODUCTS[operator](total, part))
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
            if node.text in (*FUNCTIONS, *FORMS):
                node.fail(f"{node.text} is a function; write {node.text}(...), or declare a variable of that name")
            if node.text == "inf":
                node.fail("inf is not a number; it can only end an interval or choose a norm")
            self._unknown(node, self._visible(scope))
        if node.kind == "index":
            node.fail("entries cannot be picked by position; multiply by a vector such as [1, 0] instead")
        if isinstance(meaning, Definition):
            return self._apply(node, meaning, ())
        return meaning.symbol if isinstance(meaning, Variable) else meaning  # type: ignore[return-value]

    def _apply(self, node: Node, definition: Definition, arguments: tuple[Term, ...]) -> Term:
        if len(arguments) != len(definition.parameters):
            written = definition.name.text + f"({', '.join(definition.parameters)})" * bool(definition.parameters)
            node.fail(f"it is defined as {written}, but has {len(arguments)} arguments here")
        return self._expand(definition, arguments)

    def _expand(self, definition: Definition, arguments: tuple[Term, ...]) -> Term:
        name = definition.name.text
        if (name, arguments) not in self._calls:
            scope = Scope(definition.earlier, dict(zip(definition.parameters, arguments, strict=True)))
            value = self.term(definition.body, scope)
            self._calls[name, arguments] = self._as_name(definition, arguments, value) if self._as_written else value
        return self._calls[name, arguments]

    def _as_name(self, definition: Definition, arguments: tuple[Term, ...], value: Term) -> Term:
        name = definition.name.text
        head = Symbol(name, latex_name(name), "", value.shape)
        if name not in self.shown:
            formal = {
                parameter: Symbol(f"{parameter} of {name}", latex_name(parameter), "", argument.shape)
                for parameter, argument in zip(definition.parameters, arguments, strict=True)
            }
            self._stand_ins.update(zip(formal.values(), arguments, strict=True))
            body = self.term(definition.body, Scope(definition.earlier, formal)) if formal else value
            self.shown[name] = (Call("apply", head, *formal.values()) if formal else head, body)
        shown = Call("apply", head, *arguments) if arguments else head
        self._stand_ins[shown] = value
        return shown

    def size(self, node: Node, scope: Scope | None = None) -> sympy.Expr:
        """The size that a node stands for."""
        with self.at(node):
            integers = [variable for variable in self.variables if variable.kind == "integer"]
            return limits.size_of(self.term(node, scope or self.everything), integers, self._stand_ins)

    def _call(self, node: Node, scope: Scope) -> Term:
        meaning = self._lookup(node.text, scope)
        if isinstance(meaning, Definition):
            return self._apply(node, meaning, tuple(self.term(part, scope) for part in node.parts))
        if not self.is_built_in(node.text, scope):
            node.fail(f"'{node.text}' is a value here, not a function; write a product with * or @")
        if node.text in FORMS:
            return getattr(self, f"_{node.text}")(node, scope)
        if node.text not in FUNCTIONS:
            self._unknown(node, self._visible(scope))
        builtin = FUNCTIONS[node.text]
        takes = builtin.takes.replace("*", builtin.takes[0] * (len(node.parts) - 1))
        arguments = self.arguments(node, takes, scope)
        if node.text == "mpow":
            limits.check_count(arguments[1])
        return builtin.build(*arguments)

    def arguments(self, node: Node, takes: str, scope: Scope) -> list[Term]:
        """The arguments of a call, checked against the letters of `Builtin.takes`."""
        if len(node.parts) != len(takes):
            node.fail(f"{node.text} takes {len(takes)} argument{'s' * (len(takes) > 1)}, but has {len(node.parts)}")
        values = []
        for letter, part in zip(takes, node.parts, strict=True):
            value = self.size(part, scope) if letter == "n" else self.term(part, scope)
            if letter in _RANKS and (
                rank(value) != _RANKS[letter] or (letter == "S" and not same(value.shape[:1], value.shape[1:]))
            ):
                part.fail(f"{node.text} needs {_WANTED[letter]} here, not {describe(value.shape)}")
            values.append(value)
        return values

    def _norm(self, node: Node, scope: Scope) -> Term:
        if len(node.parts) > 2:
            node.fail("norm takes a value and at most its kind")
        kinds = [f"'{part.text}'" if part.kind == "text" else part.text * (not part.parts) for part in node.parts[1:]]
        return builtins.norm(self.term(node.parts[0], scope), kinds[0] if kinds else None)

    def _block(self, node: Node, scope: Scope) -> Term:
        rows = node.parts[0].parts if len(node.parts) == 1 and node.parts[0].kind == "list" else ()
        if not rows or any(row.kind != "list" for row in rows):
            node.fail("write it as block([[A, B], [C, D]])")
        return fn.above(*(fn.beside(*(self.term(cell, scope) for cell in row.parts)) for row in rows))

    def _stabilizable(self, node: Node, scope: Scope) -> Term:
        node.fail("stabilizable(A, B) is a relation: it must stand alone on its line")

    def _grad(self, node: Node, scope: Scope) -> Term:
        """The differential along a direction that the walker sets to each entry in turn."""
        name = node.parts[-1]
        meaning = self._lookup(name.text, scope) if len(node.parts) == 2 and name.kind == "name" else None
        if not isinstance(meaning, Term | Variable) or getattr(meaning, "kind", "") == "integer":
            node.fail("write it as grad(expression, X), where X is a real variable or a function's parameter")
        at = meaning.symbol if isinstance(meaning, Variable) else meaning
        for used in _names_in(node.parts[0]) if isinstance(meaning, Variable) else ():
            if used.text in scope.parameters and at in mentioned(scope.parameters[used.text]):
                used.fail(
                    f"here '{used.text}' stands for a formula in {name.text}, so it is unclear whether the gradient "
                    f"varies it too; make {name.text} a parameter of the definition, to hold '{used.text}' fixed"
                )
        if self._as_written:
            return Call("nabla", self.arguments(node, "s?", scope)[0], at)
        # A parameter may stand for any formula, so a symbol of its own takes its place while it is varied.
        moving = at if isinstance(meaning, Variable) else self._bound(name.text, latex_name(name.text), at)
        inner = scope if moving is at else Scope(scope.earlier, {**scope.parameters, name.text: moving})
        value, direction = (
            self.arguments(node, "s?", inner)[0],
            self._bound(f"d{name.text}", rf"\mathrm{{d}}{latex_name(name.text)}", at),
        )
        assert isinstance(moving, Symbol)
        gradient: Term = Call("gradient", direction, self._meter.admit(differential(value, {moving: direction})), value)
        gradient = gradient if moving is at else unfold(gradient, {moving: at})
        # Among symmetric matrices, authors define the gradient in ways that agree only where this one is symmetric.
        return builtins.symmetric(gradient) if getattr(at, "symmetric", False) else gradient

    def _bound(self, name: str, latex: str, like: Term) -> Symbol:
        return Symbol(f"{name} #{next(self._fresh)}", latex, "", like.shape)

    def _iterate(self, node: Node, scope: Scope) -> Term:
        name = node.parts[0]
        step = self._lookup(name.text, scope) if len(node.parts) == 3 and name.kind == "name" else None
        if not isinstance(step, Definition) or len(step.parameters) not in (1, 2):
            node.fail('write it as iterate(f, x0, T), with "f(x) = ..." or "f(x, t) = ..." under let')
        start, steps = self.arguments(
            Node("call", "iterate", node.line, node.start, node.end, node.parts[1:]), "?s", scope
        )
        limits.check_count(steps)
        state, time = (
            Symbol(f"{role} of {name.text}", role[0], "", shape) for role, shape in (("x", start.shape), ("time", ()))
        )
        body = self._expand(step, (state, time)[: len(step.parameters)])
        if not same(body.shape, start.shape):
            name.fail(f"{name.text} takes {describe(start.shape)} to {describe(body.shape)}, so it cannot be repeated")
        return (
            Call("iterated", children(body)[0], start, steps)
            if self._as_written
            else Call("iterate", state, time, body, start, steps)
        )
