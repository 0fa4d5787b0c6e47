"""Writing the derivation of a user's model. Each formula that is read off another is multiplied out, as a check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any

from lemmalab.theory.algebra.indexed_sums import Polynomial, added, scaled
from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core import derivation as form
from lemmalab.theory.core.derivation import Block, Heading, Prose, SideCondition, Step, in_words
from lemmalab.theory.core.generators import Loop, bound_by
from lemmalab.theory.core.propositions import Proposition, Sign
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.families.lq_games.own.model import Model, Player
from lemmalab.theory.families.lq_games.own.names import Names
from lemmalab.theory.families.lq_games.own.printing import readable
from lemmalab.theory.proof.factoring import Factoring

HALF = Fraction(1, 2)


def applied(matrix: Term, vector: Term) -> Term:
    """The product with a state or a control, either of which may be a scalar."""
    if isinstance(matrix, Zero) or isinstance(vector, Zero):
        return Zero(*matrix.shape[: len(matrix.shape) - len(vector.shape)])
    return matrix @ vector if vector.shape else matrix * vector


def quadratic_form(matrix: Term, x: Term) -> Term:
    """x'M x."""
    if isinstance(x, Zero):
        return Zero()
    return x @ matrix @ x if x.shape else matrix * x**2


def total(*terms: Term) -> Term:
    """The sum, without its zeros."""
    parts = [part for each in terms for part in (each.operands if is_call(each, "add") else (each,))]
    kept = [each for each in parts if not isinstance(each, Zero)] or terms[:1]
    return Call("add", *kept) if kept[1:] else kept[0]


def multiple(factor: Term | int, term: Term) -> Term:
    """A multiple, with no factor 1, and zero if either is."""
    if isinstance(term, Zero) or factor == Number(0):
        return Zero(*term.shape)
    return -term if factor == -1 else term if factor == Number(1) else factor * term


def probe(like: Term, number: int = 1) -> Symbol:
    """An arbitrary value of the same shape, whose coefficient is to be read off."""
    return Symbol(f"#probe {number}", "v", "", like.shape)


def _contracted(coefficient: Term, probes: Sequence[Symbol]) -> Term:
    return reduce(applied, probes, coefficient)


@dataclass(frozen=True)
class Derived:
    """What holds at a solution, in each pass of the `loops`. It gives, or restricts, the quantity of this `role`.

    One that is `eliminated` follows from the others, by solving for a gain or by adding equations up.
    """

    role: str
    statement: Proposition
    loops: tuple[Loop, ...]
    eliminated: bool = False


@dataclass(frozen=True)
class _Passed:
    """The work on a step that stands. A step that does not is never written."""

    conditions: tuple[SideCondition, ...]
    proofs: tuple[()] = ()
    fault: str = ""


class Writer:
    """The blocks of the document and the equations in force, so far. `loops` has the indices that are free now."""

    def __init__(self, model: Model) -> None:
        self.model, self.names, self.algebra = model, Names(model), model.algebra
        self.blocks: list[Block] = []
        self.derived: list[Derived] = []
        self.loops: tuple[Loop, ...] = ()
        self._count = 0

    @property
    def letters(self) -> list[str]:
        """Those that a sum may take for its index here."""
        return [x for x in self.model.letters if all(x != index.latex for index in bound_by(self.loops))]

    def each(self, players: Sequence[Player], *, costs: bool = False) -> Iterator[Player]:
        """Each player in turn, with its index free. With `costs`, only the first of those that share one."""
        for player in players[:1] if costs and self.model.solution == "saddle" else players:
            self.loops = player.loops
            yield player
        self.loops = ()

    def heading(self, text: str) -> None:
        self.blocks.append(Heading(text))

    def say(self, template: str, *parts: Term | Proposition | Step | str) -> None:
        """Adds a paragraph of LaTeX, in which each `@` stands for the next of the parts."""
        self.blocks.append(Prose(template, tuple(map(self._printed, parts))))

    def _printed(self, part: Any) -> Any:
        """A part of a step or a sentence, as it is printed."""
        if isinstance(part, Proposition):
            return replace(part, left=self._printed(part.left), right=self._printed(part.right))
        return readable(part, renames_identity=self.names.unused("I") != "I") if isinstance(part, Term) else part

    def symbol(self, name: str, latex: str, meaning: str, shape: Shape = (), index: Term | None = None) -> Term:
        """A symbol that is only for the reader. Symbols of one name are equal, so it takes a name that is free."""
        while name in self.model.declared or name in map(self.names.name, self.names.roles):
            name += "_"
        symbol = Symbol(name, self.names.unused(latex), meaning, shape)
        return symbol if index is None else Call("member", symbol, index)

    def define(self, left: Term, right: Term, reason: str, sign: Sign = ":=") -> Step:
        """A step that names something, or states an equation of the model."""
        kind = form.Definition(right) if sign == ":=" else form.Solution()
        return self._step(Proposition(left, sign, right), reason, kind)

    def shown(
        self, statement: Proposition, reason: str, *using: Step, gives: str = "", given: Sequence[Proposition] = ()
    ) -> Step:
        """A step whose sides come from `coefficient` or `compared`, or have passed `confirm`."""
        conditions = tuple(in_words(self._printed(x)) for x in given if free_symbols(x.right))
        step = self._step(statement, reason, form.Identity(), using, conditions)
        self.blocks[-1] = step = replace(step, gives=self.names.name(gives) if gives else "")
        return step

    def in_force(self, role: str, statement: Proposition, *, eliminated: bool = False) -> Proposition:
        """Records that this holds at every solution."""
        self.derived.append(Derived(role, statement, self.loops, eliminated))
        return statement

    def _step(
        self,
        statement: Proposition,
        reason: str,
        justification: form.Justification,
        using: Sequence[Step] = (),
        given: tuple[SideCondition, ...] = (),
    ) -> Step:
        self._count += 1
        statement = self._printed(statement)
        step = Step(self._count, statement, reason, justification, _Passed(given), tuple(x.number for x in using))
        self.blocks.append(step)
        return step

    def confirm(self, left: Term, right: Term, probes: Sequence[Symbol] = ()) -> None:
        """Raises `Rejected` unless both sides have the same terms of first degree in each probe."""
        require(self.algebra.part(left, probes) == self.algebra.part(right, probes), "the two sides of a step differ")

    def polynomial(self, term: Term, probes: Sequence[Symbol], scale: Fraction | int = 1) -> Polynomial:
        """A multiple of the coefficient of the product of the probes."""
        result, scalar = scaled(scale, self.algebra.part(term, probes)), not term.shape
        for each in reversed(probes):
            result, scalar = self.algebra.coefficient(result, each, scalar=scalar), scalar and not each.shape
        return result

    def formula(self, polynomial: Polynomial, shape: Shape, *, factored: bool = True) -> Term:
        """The polynomial as an author would write it."""
        return Factoring(self.algebra, self.letters, self._lateness, factored).formula(polynomial, shape)

    def _lateness(self, scalar: Term) -> int:
        """In a product, data come before the solution's quantities, and those before states and controls."""
        symbol = scalar.operands[0] if is_call(scalar, "member") else scalar
        return 2 * any(symbol in x.symbols for x in self.model.unknowns) + bool(getattr(symbol, "meaning", ""))

    def coefficient(self, term: Term, *probes: Symbol, scale: Fraction | int = 1, factored: bool = True) -> Term:
        """A multiple of the coefficient of the product of the probes, as a formula. With none, the whole."""
        result = self.formula(self.polynomial(term, probes, scale), _shape(term, probes), factored=factored)
        self.confirm(_contracted(result, probes), Number(Fraction(scale)) * term, probes)
        return result

    def compared(
        self, left: Term, right: Term, *probes: Symbol, scale: Fraction | int = 1, factored: bool = True
    ) -> Proposition:
        """That both sides have the same coefficient."""
        first, second = (self.coefficient(x, *probes, scale=scale, factored=factored) for x in (left, right))
        return Proposition(first, "==", second)

    def solved_for(self, unknowns: Sequence[Symbol], zero: Term, *probes: Symbol, sign: int = -1) -> Proposition:
        """That the coefficient vanishes, with the terms that hold these unknowns on the left, times the sign."""
        whole, shape = self.polynomial(zero, probes, sign), _shape(zero, probes)
        own = {x: a for x, a in whole.items() if any(not free_symbols(t).isdisjoint(unknowns) for t in x.terms)}
        left, right = self.formula(own, shape), self.formula(added(own, scaled(-1, whole)), shape)
        self.confirm(_contracted(left - right, probes), sign * zero, probes)
        return Proposition(left, "==", right)


def _shape(term: Term, probes: Sequence[Symbol]) -> Shape:
    return (*term.shape, *(size for each in reversed(probes) for size in each.shape))
