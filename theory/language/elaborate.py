"""From a syntax tree to a formula: names are looked up, and shapes and limits checked.

A definition stays in the formula as a `Defined` node, and a sequence as its symbol, so the result is the tree that gets
printed. Calls that read their arguments in their own way are in `theory.language.forms`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NoReturn, Protocol, TypeGuard

import sympy

from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.integers import whole_value
from lemmalab.theory.core.records import NotDifferentiable, Sort
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import OperandError, Shape, ShapeError, Varying, describe, same
from lemmalab.theory.core.terms import Call, Defined, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_truth
from lemmalab.theory.language import advice, builtins, limits
from lemmalab.theory.language.builtins import FUNCTIONS, MATRIX, SCALAR, VECTOR, rank
from lemmalab.theory.language.definitions import DefinedFamily, Definition, Scope, SplitFamily, Use
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.sequences import NotReadYet, Sequences
from lemmalab.theory.language.syntax import Node
from lemmalab.theory.language.unfolding import Unfolder
from lemmalab.theory.language.variables import CLASS_KINDS, Variable
from lemmalab.theory.latex.printer import FLAT

Form = Callable[["Elaborator", Node, Scope], Term]
Declared = Variable | Definition | DefinedFamily | SplitFamily
Meaning = Term | Declared

_PRODUCTS = {"*": builtins.times, "/": builtins.divide, "@": builtins.matmul}
_SQUARE = ("square", "symmetric", "semidefinite", "definite")
_RANKS = {
    **dict.fromkeys(("scalar", "count"), (SCALAR, "a scalar")),
    "vector": (VECTOR, "a vector"),
    "matrix": (MATRIX, "a matrix"),
    **dict.fromkeys(_SQUARE, (MATRIX, "a square matrix")),
}


def _is_no_value(meaning: Meaning | None) -> TypeGuard[Variable | DefinedFamily]:
    if isinstance(meaning, Variable):
        return meaning.members is not None or meaning.kind in CLASS_KINDS
    return isinstance(meaning, DefinedFamily)


class Vocabulary(Protocol):
    """Names that a model provides."""

    def names(self) -> Sequence[str]:
        """All of them."""

    def value(self, name: str, members: tuple[str, ...]) -> Term:
        """The formula for a name, with the members written after it. Raises ValueError."""


class Elaborator:
    """Holds the names of one statement, and turns its syntax trees into formulas.

    `forms` has the built-in calls by name, and under keys such as "(index)" the readers of whole kinds of node.
    `nodes` says where each formula was last written, and `places` each index.
    `size_families` are the families of integers that serve as sizes.
    In a variant of such a statement some integers are `fixed`, and loops through the `labels` of those are written out.
    """

    def __init__(self, forms: Mapping[str, Form], vocabulary: Vocabulary | None = None) -> None:
        self.declared: dict[str, Declared] = {}
        self.size_families: set[str] = set()
        self.fixed: Mapping[str, int] = {}
        self.labels: set[int] = set()
        self.nodes: dict[Term, Node] = {}
        self.places: dict[tuple[str, tuple[Term, ...]], Node] = {}
        self.orders: dict[tuple[str, int], Symbol] = {}  # the constant of each O, by its place
        self.uses: dict[str, list[Use]] = {}
        self.forms, self.vocabulary, self._meter = forms, vocabulary, limits.Meter()
        self.sequences = Sequences(self.declared, lambda term: self.unfolded(term))
        self.unfolded: Unfolder = Unfolder(self._meter, self.sequences.closed_for)
        self.built_in = [name for name in (*FUNCTIONS, *forms) if name.isidentifier()]
        self._bodies: dict[tuple[str, tuple[Term, ...]], Term] = {}  # by a definition's name and unfolded arguments
        self._reading: list[str] = []
        self._shared: dict[Term, Term] = {}  # one copy of each formula, so that equal parts compare at once
        self._small: set[Shape] = set()

    @property
    def everything(self) -> Scope:
        """The scope after all that has been declared."""
        return Scope(limits.MOST_DEFINITIONS)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables, in the order in which they were declared."""
        return tuple(each for each in self.declared.values() if isinstance(each, Variable))

    @property
    def integers(self) -> list[Variable]:
        """The variables that can serve as sizes."""
        return [each for each in self.variables if each.can_be_size]

    def declare(self, name: Node, meaning: Declared) -> None:
        """Adds a name, which must be new."""
        if name.text == "inf" or name.text in self.declared or name.text in self.provided:
            name.fail(f"'{name.text}' already has a meaning; choose another name")
        with self.at(name):
            if len(self.declared) == limits.MOST_NAMES:
                raise TooLarge(f"a statement may declare at most {limits.MOST_NAMES} names")
            if isinstance(meaning, Variable):
                self._check_entries(meaning.symbol.shape)
        self.declared[name.text] = meaning

    @property
    def provided(self) -> Sequence[str]:
        """The names of the model's data and quantities."""
        return self.vocabulary.names() if self.vocabulary else ()

    def check_names(self, node: Node, local: frozenset[str], own: str) -> None:
        """A function's shapes depend on its arguments, but its names can be checked even if it is never called."""
        if node.kind == "call" and node.text == own and own not in (*local, *self.built_in):
            node.fail(advice.for_circle(own))
        local |= {part.text for part in node.parts if part.kind == "loop"}
        known = {*local, *self.declared, *self.provided, *self.built_in, "inf"}
        if node.kind in ("name", "call") and node.text not in known:
            self._unknown(node, local)
        for part in (*node.parts[0].parts, *node.parts[1:]) if node.kind == "domain" else node.parts:
            self.check_names(part, local, own)

    def _unknown(self, node: Node, local: Sequence[str] | frozenset[str]) -> NoReturn:
        node.fail(advice.for_name(node, sorted({*local, *self.declared, *self.provided}), self.built_in))

    def lookup(self, name: str, scope: Scope, *, called: bool = False) -> Meaning | None:
        """What a name stands for. A definition hides a built-in function only in the lines after its own."""
        if name in scope.local:
            parameter = scope.local[name]
            given = scope.arguments.get(parameter) if isinstance(parameter, Symbol) else None
            whole = self.declared.get(given.name) if isinstance(given, Symbol) else None
            if isinstance(parameter, Symbol) and _is_no_value(whole):
                return replace(whole, symbol=parameter)
            return whole if isinstance(whole, SplitFamily) else parameter
        meaning = self.declared.get(name)
        later = isinstance(meaning, Definition) and meaning.position >= scope.position
        return None if later and called and name in self.built_in else meaning

    def unknown(self, node: Node, scope: Scope) -> Variable | None:
        """The declared function, operator or set that a name stands for, or a member of which an index picks."""
        meaning = self.lookup(node.text, scope) if node.kind in ("name", "index") else None
        return meaning if isinstance(meaning, Variable) and meaning.kind in CLASS_KINDS else None

    def is_built_in(self, name: str, scope: Scope) -> bool:
        """Whether no declared name hides the function. A model's quantity hides none, as it is never called."""
        return self.lookup(name, scope, called=True) is None and (name in self.built_in or name not in self.provided)

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """Marks this place in whatever fault of shape or size arises within."""
        try:
            yield
        except OperandError as error:
            node.fail(advice.for_operands(node, error))
        except NotDifferentiable as error:
            node.fail(advice.for_derivative(str(error)))
        except (ShapeError, TooLarge) as error:
            node.fail(str(error))

    def formula(self, node: Node, scope: Scope) -> Term:
        """The value or the relation that a node stands for."""
        with self.at(node), self._meter.entering():
            term = self._admitted(self._formula(self.picked(node, scope), scope), scope)
            self._check_entries(term.shape)
            self.nodes[term] = node
            return term

    def whole(self, node: Node, scope: Scope) -> int | None:
        """The value of an index or a condition that has no variable."""
        return whole_value(self.value(self.formula(node, scope), scope), lambda _: None)

    def picked(self, node: Node, scope: Scope) -> Node:
        """The node, with each member of a `SplitFamily` by its own name, also among the arguments of a call."""
        if node.kind in ("call", "apply", "relation", "domain") and self.labels:
            first, *others = parts = [self.picked(part, scope) for part in node.parts] or [node]
            if node.kind == "apply":
                kind, parts = ("call", others) if first.kind == "name" else ("apply", parts)
                return replace(node, kind=kind, text=first.text, parts=tuple(parts))
            return replace(node, parts=tuple(parts[: len(node.parts)]))
        if node.kind != "index" or not isinstance(family := self.lookup(node.text, scope), SplitFamily):
            return node
        base, *indices = node.parts
        if None in (key := [self.whole(indices[place], scope) for place in family.places]):
            node.fail(f"the members of {node.text} differ in size, so pick one by a number or by a loop such as 1..N")
        if (name := f"{family.name}[{','.join(map(str, key))}]") not in self.declared:
            node.fail(f"there is no member {name}")
        if rest := [each for place, each in enumerate(indices) if place not in family.places]:
            return replace(node, text=name, parts=(replace(base, text=name), *rest))
        return replace(node, kind="name", text=name, parts=())

    def term(self, node: Node, scope: Scope) -> Term:
        """The scalar, vector or matrix that a node stands for."""
        if is_truth(term := self.formula(node, scope)):
            node.fail("a relation is not a number; write its indicator as (1 if RELATION else 0)")
        return term

    def truth(self, node: Node, scope: Scope) -> Term:
        """The relation that a node stands for."""
        if not is_truth(term := self.formula(node, scope)):
            node.fail("expected a relation such as <=, == or <<")
        return term

    def value(self, term: Term, scope: Scope) -> Term:
        """The formula unfolded, with the arguments of this call for the parameters. It must be within the limits."""
        return self._meter.admit(scope.with_arguments(self.unfolded(term)))

    def judged(self, term: Term) -> Term:
        """The formula as it is evaluated: unfolded, and with each sequence's clauses in place of its symbol."""
        return self.sequences.closed(self.unfolded(term))

    def _admitted(self, term: Term, scope: Scope) -> Term:
        self.value(term, scope)
        return self._shared.setdefault(term, term)

    def _check_entries(self, shape: Shape) -> None:
        if shape not in self._small:
            limits.check_entries(shape, self.integers)
            self._small.add(shape)

    def _formula(self, node: Node, scope: Scope) -> Term:
        if unknown := self.unknown(node, scope):
            use = "proj({0}, x) or x in {0}" if unknown.kind == "convex_set" else "{0}(x)"
            node.fail(f"{node.text} is declared as {unknown.kind}(n), and is no value; write {use.format(node.source)}")
        if form := self.forms.get(f"({node.kind})"):
            return form(self, node, scope)
        if node.kind == "number":
            return self._number(node)
        if node.kind == "name":
            return self._name(node, scope)
        if node.kind in ("call", "apply"):
            return self._call(node, scope)
        if node.kind not in ("chain", "power", "negate", "transpose"):
            node.fail(advice.for_node(node))
        parts = [self.term(part, scope) for part in node.parts]
        if node.kind == "chain":
            return self._chain(node, parts, scope)
        if node.kind == "power":
            limits.check_power(*(self.value(part, scope) for part in parts))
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

    def family(self, node: Node, scope: Scope) -> tuple[Symbol, int] | None:
        """The symbol of the family that a name stands for, if it does; and its number of indices."""
        meaning = self.lookup(node.text, scope) if node.kind == "name" else None
        if isinstance(meaning, DefinedFamily):
            if meaning.symbol is None:
                raise NotReadYet(node)
            return meaning.symbol, len(meaning.clauses[0].indices)
        if isinstance(meaning, Variable) and meaning.members is not None:
            return meaning.symbol, meaning.index_count
        return None

    def _name(self, node: Node, scope: Scope) -> Term:
        meaning = self.lookup(node.text, scope)
        if meaning is None and self.vocabulary and node.text in self.provided:
            try:
                return self.vocabulary.value(node.text, ())
            except ValueError as error:
                node.fail(str(error))
        if meaning is None:
            if node.text in self.built_in:
                node.fail(f"{node.text} is a function; write {node.text}(...), or declare a variable of that name")
            if node.text == "inf":
                node.fail("inf is not a number; it can only end an interval or a range, or choose a norm")
            self._unknown(node, list(scope.local))
        if isinstance(meaning, Variable) and node.text in self.fixed:
            return Number(self.fixed[node.text])
        if isinstance(meaning, DefinedFamily | SplitFamily) or self.family(node, scope):
            node.fail(
                f"{node.text} is a family; write a member as {node.text}[i], or all as [{node.text}[i] for i in 1..N]"
            )
        if isinstance(meaning, Definition):
            return self._apply(node, meaning, (), scope)
        return meaning.symbol if isinstance(meaning, Variable) else meaning

    def _apply(self, node: Node, definition: Definition, arguments: tuple[Term, ...], scope: Scope) -> Term:
        if len(arguments) != len(definition.parameters):
            listed = f"({', '.join(definition.parameters)})" if definition.parameters else ""
            node.fail(f"it is defined as {definition.name.text}{listed}, but has {len(arguments)} arguments here")
        if definition.name.text in self._reading:
            node.fail(advice.for_circle(node.text))
        return self.use(definition, arguments, scope)

    def use(self, definition: Definition, arguments: tuple[Term, ...], scope: Scope) -> Defined:
        """The body is read once for each list of arguments, because its shapes and sizes depend on them."""
        name, values = definition.name.text, tuple(self.value(argument, scope) for argument in arguments)
        parameters = {
            parameter: Symbol(f"{parameter} of {name}", latex_name(parameter), "", argument.shape)
            for parameter, argument in zip(definition.parameters, arguments, strict=True)
        }

        def call(body: Term) -> Defined:
            return Defined(Symbol(name, latex_name(name), "", body.shape), parameters.values(), arguments, body)

        if (name, values) not in self._bodies:
            local = {**definition.written_out, **parameters}
            inside = Scope(definition.position, local, dict(zip(parameters.values(), values, strict=True)))
            self._reading.append(name)
            try:
                body = self._bodies[name, values] = self.body(definition, inside)
            finally:
                self._reading.pop()
            sizes = tuple((x, value) for x, value in inside.arguments.items() if x in inside.in_sizes)
            self.uses.setdefault(name, []).append(Use(call(body), sizes))
        return call(self._bodies[name, values])

    def body(self, definition: Definition, scope: Scope) -> Term:
        """The right side of a definition or a clause. That of a random one is a draw from its law."""
        if not definition.random:
            return (self.term if definition.indices else self.formula)(definition.body, scope)
        name = definition.name
        parts = (definition.body, *definition.picked_by, *definition.indices)
        draw = Node("draw", name.text, name.line, name.start, definition.body.end, parts)
        return self.term(draw, scope)

    def size(self, node: Node, scope: Scope | None = None) -> sympy.Expr:
        """The size that a node stands for."""
        scope = scope or self.everything
        with self.at(node):
            return self.size_of(self.term(node, scope), scope)

    def size_of(self, term: Term, scope: Scope) -> sympy.Expr:
        """A formula as a size."""
        scope.in_sizes.update(free_symbols(term))
        return limits.size_of(self.value(term, scope), self.integers, self.varying_size)

    def varying_size(self, term: Term) -> sympy.Expr | None:
        """A member of a family of integers, or a sum or product over such members, as a size."""
        if getattr(term, "operation", "") not in ("member", "sum_of", "prod_of") or self.labels:
            return None
        used = free_symbols(term)
        own = {x.symbol.name for x in self.variables if x.kind == "integer" and x.members and x.symbol in used}
        self.size_families |= own
        return Varying(FLAT(term).solid if term.operation == "member" else f"({FLAT(term).solid})") if own else None

    def _argument(self, node: Node, scope: Scope) -> Term:
        """A definition also takes a whole family, or an unknown function, operator or set, by its name."""
        if family := self.family(node, scope):
            return family[0]
        if node.kind == "name" and isinstance(split := self.lookup(node.text, scope), SplitFamily):
            return Symbol(split.name, latex_name(split.name), "")
        unknown = self.unknown(node, scope) if node.kind == "name" else None
        return unknown.symbol if unknown else self.term(node, scope)

    def _call(self, node: Node, scope: Scope) -> Term:
        meaning = self.lookup(node.text, scope, called=True)
        if isinstance(meaning, Definition) and node.kind == "call":
            return self._apply(node, meaning, tuple(self._argument(part, scope) for part in node.parts), scope)
        if isinstance(meaning, Variable):
            return self.forms["(variable called)"](self, node, scope)
        if node.kind == "apply" or not self.is_built_in(node.text, scope):
            node.fail(advice.for_value_called(node, family=isinstance(meaning, DefinedFamily)))
        if node.text in self.forms:
            return self.forms[node.text](self, node, scope)
        if node.text not in FUNCTIONS:
            self._unknown(node, list(scope.local))
        return self.function(node, scope)

    def function(self, node: Node, scope: Scope) -> Term:
        """A call of a function that a record declares."""
        function = FUNCTIONS[node.text]
        assert function.build
        return function.build(*self.arguments(node, function.takes or ["any"] * max(1, len(node.parts)), scope))

    def arguments(self, node: Node, takes: Sequence[Sort], scope: Scope) -> list[Term]:
        """The arguments of a call, each checked against its sort."""
        if len(node.parts) != len(takes):
            wanted = f"{len(takes)} arguments" if len(takes) != 1 else "1 argument"
            node.fail(f"{node.text} takes {wanted}, but has {len(node.parts)}{advice.for_count(node.text)}")
        values = []
        for sort, part in zip(takes, node.parts, strict=True):
            value = self.size(part, scope) if sort == "size" else self.term(part, scope)
            if sort in _RANKS and (
                rank(value) != _RANKS[sort][0] or (sort in _SQUARE and not same(value.shape[:1], value.shape[1:]))
            ):
                hint = advice.for_call(node.text) if (sort, rank(value)) == ("vector", MATRIX) else ""
                part.fail(f"{node.text} needs {_RANKS[sort][1]} here, not {describe(value.shape)}{hint}")
            if sort == "count":
                limits.check_count(self.value(value, scope))
            values.append(builtins.guarded(value, sort))
        return values
