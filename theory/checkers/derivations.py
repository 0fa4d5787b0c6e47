"""A derivation, step by step: what each kind of step must show, given the steps before it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from lemmalab.theory.algebra import implicit
from lemmalab.theory.algebra.scalars import is_arithmetic
from lemmalab.theory.algebra.signs import POSITIVE
from lemmalab.theory.checkers.identities import Vanishes
from lemmalab.theory.checkers.orders import same_order
from lemmalab.theory.checkers.side_conditions import step_conditions
from lemmalab.theory.checkers.signs import comparison
from lemmalab.theory.checkers.theorem import CHECKER, Goal, Rejected, Theorem, check_one, checking, picked, require
from lemmalab.theory.core import derivation as form
from lemmalab.theory.core.derivation import Derivation, Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.shapes import same
from lemmalab.theory.core.terms import Call, Over, Size, Symbol, Term
from lemmalab.theory.core.traversal import free_indices, subterms, symbols, unfold

Obligation = Sequence[Goal]  # any one of which will do


class Context:
    """The definitions and equations in force. `equations` maps a formula that is zero to the symbol that it defines."""

    def __init__(self, positive: Collection[Term]) -> None:
        self.definitions: dict[Symbol, Term] = {}
        self.equations: dict[Term, Symbol] = {}
        self.mentioned: set[str] = set()
        self.unknowns: set[Symbol] = set()
        self._positive, self._statements = positive, list[Proposition]()
        self._unconditional: set[int] = set()  # the steps that follow from explicit definitions alone

    def admit(self, step: Step) -> list[Obligation]:
        """Takes the next step, and returns what is left to prove of it. Raises if it is faulty in itself."""
        try:
            for symbol in step.unknowns:
                require(symbol.name not in self.mentioned, f"{symbol.name} is already in use")
                self.unknowns.add(symbol)
            return self._obligations(step, [picked(self._statements, number - 1) for number in step.premises])
        finally:
            self._statements.append(step.statement)
            self.mentioned.update(each.name for each in symbols(step.statement.left, step.statement.right))

    def _obligations(self, step: Step, known: list[Proposition]) -> list[Obligation]:
        left, sign, right = step.statement.left, step.statement.sign, step.statement.right
        zeros = [each.left - each.right for each in known if each.sign in ("==", ":=")]
        match step.justification:
            case form.Definition(formula) if sign == ":=" and isinstance(left, Symbol):
                obligations = self._naming(left, formula)
                require(left.name not in self._depends_on(formula), "the definition is circular")
                if formula != right:
                    obligations.append([*self._signs(Proposition(formula, "==", right)), self._zero(formula - right)])
                else:
                    self._unconditional.add(len(self._statements) + 1)
                self.mentioned.update(each.name for each in symbols(formula))
                self.unknowns.discard(left)
                self.definitions[left] = formula
                return obligations
            case form.Solution() if sign == "==" and isinstance(left, Symbol):
                obligations = self._naming(left, right)
                others = {each.name for each in self.unknowns - {left}} & self._depends_on(right)
                require(not others, "the equation holds another unknown that is not yet fixed")
                self.unknowns.discard(left)
                self.equations[left - right] = left
                return obligations
            case form.Identification() if sign == "==":
                (equation,) = known
                solves = isinstance(right, Call) and right.operation in implicit.EQUATIONS
                defined = equation.left == left == self.equations.get(left - equation.right)
                require(solves and defined, "the formula does not solve an equation of this kind")
                return [[self._zero(equation.right - implicit.right_side(right, left))]]
            case form.Identity(keep) if sign == "==":
                goal = self._zero(left - right, zeros, keep)
                if self._unconditional.issuperset(step.premises):
                    self._unconditional.add(len(self._statements) + 1)
                    # What follows from definitions alone is rational in each free scalar. So it holds everywhere if it
                    # holds where that scalar is positive.
                    free = [x for x in symbols(goal.term, *goal.zeros) if not x.shape and x not in self.definitions]
                    goal = replace(goal, positive=(*self._positive, *free))
                return [[goal]]
            case form.Stacking(index, operation) if sign == "==" and operation in ("above", "diagonal"):
                keep = [symbol for symbol, formula in self.definitions.items() if not isinstance(formula, Over)]
                return [[self._zero(left - right, [Over(operation, index, zero) for zero in zeros], keep)]]
            case form.Bound():
                return [self._signs(step.statement, known)]
            case form.Growth(formulas, small) if sign == "~":
                require(same_order(unfold(left, {**self.definitions, **formulas}), right, small), "the orders differ")
                return []
            case form.Square(root, weight) if sign == ("<<" if left.shape else "<="):
                square = root @ (weight @ root) if len(root.shape) == 1 else root.T @ weight @ root
                square = Call("trace", square) if square.shape and not left.shape else square
                return [[self._zero(right - left - square, zeros)]]
        raise Rejected("no machine checks a step of this kind")

    def _zero(self, term: Term, zeros: Sequence[Term] = (), keep: Collection[Symbol] = ()) -> Vanishes:
        definitions = {symbol: formula for symbol, formula in self.definitions.items() if symbol not in keep}
        return Vanishes(unfold(term, definitions), [unfold(zero, definitions) for zero in zeros], self._positive)

    def _signs(self, claim: Proposition, known: Sequence[Proposition] = ()) -> list[Goal]:
        """A compound that is listed as positive is tried first as a letter, and then with its parts in view."""
        plain = tuple(each for each in self._positive if not is_arithmetic(each))
        readings = dict.fromkeys((tuple(self._positive), plain))
        return [goal for each in readings for goal in comparison(claim, dict.fromkeys(each, POSITIVE), known)]

    def _naming(self, symbol: Symbol, formula: Term) -> list[Obligation]:
        """A new name must assert nothing: neither an equation, nor a shape, nor a symmetry."""
        require(symbol.name not in self.mentioned or symbol in self.unknowns, f"{symbol.name} already has a meaning")
        require(same(symbol.shape, formula.shape), "the two sides differ in shape")
        require(free_indices(formula) <= set(symbol.indices), "the formula depends on an index that the symbol lacks")
        if not symbol.symmetric:
            return []
        return [[self._zero(formula - formula.T, keep=self.definitions), self._zero(formula - formula.T)]]

    def _depends_on(self, formula: Term) -> set[str]:
        """The names that the value depends on at any index, through definitions and the equations that fix unknowns."""
        fixed = [*self.definitions.items(), *((unknown, zero) for zero, unknown in self.equations.items())]
        found, before = _names(formula), set[str]()
        while found != before:
            before, found = found, found.union(*(_names(term) for symbol, term in fixed if symbol.name in found))
        return found


def _names(*terms: Term) -> set[str]:
    """Those of the symbols, and of the letters in sizes."""
    parts = list(subterms(*terms))
    sizes = (size for part in parts for size in (part.args if isinstance(part, Size) else part.shape))
    return {x.name for x in parts if isinstance(x, Symbol)} | {x.name for size in sizes for x in size.free_symbols}


def check_step(obligations: Sequence[Obligation], proofs: Any) -> None:
    """Raises `Rejected` unless there is a proof of each obligation."""
    with checking() as budget:
        for obligation, proof in zip(obligations, proofs, strict=True):
            check_one(obligation, proof, budget)


def check_derivation(derivation: Derivation, proof: Any) -> Theorem:
    """The theorem that every step holds. The proof lists, for each step, the proofs of its obligations."""
    context, checked = Context(derivation.positive), sum(not step.only_names for step in derivation.steps)
    with checking():
        for step, proofs in zip(derivation.steps, proof, strict=True):
            check_step(context.admit(step), proofs)
    require(checked, "the derivation proves nothing")
    needed = (
        each.text for step in derivation.steps for each in step_conditions(step, derivation.steps, derivation.positive)
    )
    return Theorem(f"{checked} steps checked by machine", tuple(dict.fromkeys(needed)), CHECKER)
