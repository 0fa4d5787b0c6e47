"""Writing a derivation step by step. This is the only place where a step gets its `check`."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import sympy

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.derivation import Block, Check, Derivation, Heading, Prose, Step, Table, condition
from lemmalab.theory.core.propositions import Proposition, Sign
from lemmalab.theory.core.shapes import same
from lemmalab.theory.core.source import Source
from lemmalab.theory.core.terms import Call, Index, Operand, Over, Symbol, Term, term
from lemmalab.theory.core.traversal import free_indices, is_call, symbols, unfold
from lemmalab.theory.proof import implicit, inequalities
from lemmalab.theory.proof.calculus import NotDifferentiable, differential
from lemmalab.theory.proof.collect import Collector
from lemmalab.theory.proof.identities import vanishes
from lemmalab.theory.proof.sampling import NoPoint, Point, riccati_equations
from lemmalab.theory.proof.stacking import distribute


class Proof:
    """A derivation being written, with the definitions and equations in force.

    A step with a free index speaks of every member. The scalars in `positive` are taken to be so, which the steps
    that hold them list as a side condition. The cross-check gives the letters in `sizes` the values 3, 4, ...
    An identity may divide by the scalars in `generic`: the caller vouches that it extends to zero by continuity.
    A step that would pass the `budget` is rejected.
    """

    def __init__(
        self,
        title: str,
        *,
        positive: Collection[Term] = (),
        generic: Collection[Term] = (),
        sizes: Sequence[sympy.Symbol] = (),
        budget: Budget | None = None,
    ) -> None:
        self._budget = budget or Budget()
        self.definitions: dict[Symbol, Term] = {}
        self.positive = tuple(positive)
        self._nonzero = (*positive, *generic)
        self._title, self._sizes = title, sizes
        self._blocks: list[Block] = []
        self._steps: list[Step] = []
        self._mentioned: set[str] = set()
        self._open: set[Symbol] = set()
        self._equations: dict[Term, Symbol | None] = {}
        self._point: Point | None = None

    def derivation(self) -> Derivation:
        return Derivation(self._title, tuple(self._blocks))

    def heading(self, text: str) -> None:
        self._blocks.append(Heading(text))

    def say(self, template: str, *parts: Term | Proposition | Step | Source | str) -> None:
        """A paragraph; see `Prose`."""
        self._blocks.append(Prose(template, parts))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[Term | str]]) -> None:
        self._blocks.append(Table(tuple(header), tuple(map(tuple, rows))))

    def collector(self, *names: Symbol) -> Collector:
        """For computing the next step, with these defined symbols put for their formulas."""
        return Collector(self.positive, {name: self.definitions[name] for name in names if name in self.definitions})

    def unknown(self, *unknowns: Symbol) -> None:
        """Introduce new symbols that stay arbitrary until `define` or `solve` fixes them."""
        for symbol in unknowns:
            if symbol.name in self._mentioned:
                raise ValueError(f"{symbol.name} is already in use, so it cannot become an unknown")
            self._open.add(symbol)

    def define(
        self, symbol: Symbol, formula: Term, rule: str = "", *, equals: Term | None = None, given: Sequence[Prose] = ()
    ) -> Step:
        """Name a formula. With `equals`, check that the two agree, and show that one in its place."""
        statement = Proposition(symbol, ":=", formula if equals is None else equals)
        fault = self._naming_fault(symbol, formula)
        if not fault and symbol in self._depends_on(formula):
            fault = "the definition is circular"
        if not fault and equals is not None:
            scalar = not formula.shape and inequalities.follows(
                Proposition(formula, "==", equals), (), self.positive, self._budget
            )
            fault = "" if formula == equals or scalar else self._identity_fault(formula - equals, (), ())
        if equals is not None:
            given = (*implicit.conditions([formula], self.positive, self._budget), *given)
            self._mentioned.update(each.name for each in symbols(formula) if each != symbol)
        if symbol in self._open or symbol.name in self._mentioned:
            self._point = None
        step = self._record(
            statement, rule or "definition", "definition" if equals is None else "checked", fault, given
        )
        if not fault:
            self._open.discard(symbol)
            self.definitions[symbol] = formula
        return step

    def solve(self, symbol: Symbol, right: Term, rule: str, *, given: Sequence[Prose] = ()) -> Step:
        """Define a symbol as a solution of `symbol = right`. That one exists becomes a side condition.

        The equation must fix the symbol and say nothing of the others. By the implicit function theorem that is so if
        its derivative in the symbol is invertible at some solution, which is checked.
        """
        fault = self._naming_fault(symbol, right)
        if not fault and (self._open - {symbol}) & self._depends_on(right):
            fault = "the equation holds another unknown that is not yet fixed"
        if not fault:
            self._equations[symbol - right], self._point = symbol, None
            fault = self._solvability_fault(symbol, right)
            if fault:
                del self._equations[symbol - right]
                self._point = None
            else:
                self._open.discard(symbol)
        exists = condition("@ = @ has a solution", symbol, right)
        return self._record(Proposition(symbol, "==", right), rule, "definition", fault, (exists, *given))

    def identify(self, equation: Step, call: Term, rule: str) -> Step:
        """Check that the equation that defined a symbol is the one that `call`, such as a `dare`, solves."""
        symbol, fault = equation.statement.left, "the formula does not solve an equation of this kind"
        defining = self._equations.get(symbol - equation.statement.right) == symbol
        if defining and isinstance(call, Call) and call.operation in implicit.EQUATIONS:
            fault = self._identity_fault(equation.statement.right - implicit.right_side(call, symbol), (), ())
        which = [condition("@ is the stabilising solution", symbol)] if is_call(call, "dare") else []
        return self._record(Proposition(symbol, "==", call), rule, "checked", fault, which, [equation])

    def prove(
        self,
        left: Term,
        right: Operand,
        rule: str,
        *using: Step,
        keep: Collection[Symbol] = (),
        given: Sequence[Prose] = (),
    ) -> Step:
        """Check an identity for all dimensions, from the definitions and the equations in `using`.

        The definitions of the symbols in `keep` are not used, which keeps the polynomials small.
        """
        fault = self._identity_fault(left - right, self._zeros(using), keep)
        return self._record(Proposition(left, "==", term(right)), rule, "checked", fault, given, using)

    def stack(self, step: Step, index: Index, operation: str = "above") -> Step:
        """One equation for all members of the index, by stacking ("above") or on a block "diagonal"."""
        names = {formula: symbol for symbol, formula in self.definitions.items() if isinstance(formula, Over)}
        sides = step.statement.left, step.statement.right
        left, right = (distribute(Over(operation, index, side)).xreplace(names) for side in sides)
        zeros = [Over(operation, index, zero) for zero in self._zeros([step])]
        fault = self._identity_fault(left - right, zeros, set(self.definitions) - set(names.values()))
        return self._record(Proposition(left, "==", right), "all at once", "checked", fault, (), [step])

    def recall(self, earlier: Derivation, *defined: Symbol) -> list[Step]:
        """Repeat the definitions that another derivation gave these symbols."""
        found = [next(step.statement for step in earlier.steps if step.statement.left == each) for each in defined]
        return [
            (self.define if statement.sign == ":=" else self.solve)(symbol, statement.right, "as before")
            for symbol, statement in zip(defined, found, strict=True)
        ]

    def bound(self, left: Operand, sign: Sign, right: Operand, rule: str, *using: Step) -> Step:
        """Check a relation between scalars from the bounds and definitions in `using`, put in in that order."""
        statement = Proposition(term(left), sign, term(right))
        known = [step.statement for step in self._usable(using)]
        fault = (
            ""
            if inequalities.follows(statement, known, self.positive, self._budget)
            else "the sign of the difference is unknown"
        )
        return self._record(statement, rule, "checked", fault, (), using)

    def drop(self, left: Term, right: Term, rule: str, root: Term, weight: Term, *using: Step) -> Step:
        """Check that left <= right because right - left is the square of `root`, in a semidefinite `weight`."""
        if left.shape:
            square = root.T @ weight @ root
        else:
            square = root @ (weight @ root) if len(root.shape) == 1 else Call("trace", root.T @ weight @ root)
        fault = self._identity_fault(right - left - square, self._zeros(using), ())
        given = [condition("@ is positive semidefinite", weight)]
        return self._record(
            Proposition(left, "<<" if left.shape else "<=", right), rule, "checked", fault, given, using
        )

    def argue(self, left: Operand, sign: Sign, right: Operand, rule: str, *using: Step) -> Step:
        """A step that follows on paper by the rule named, and that no machine checks."""
        return self._record(Proposition(term(left), sign, term(right)), rule, "rule", "", (), using)

    def cite(self, left: Operand, sign: Sign, right: Operand, result: str, *using: Step) -> Step:
        """A step taken from a known result."""
        return self._record(Proposition(term(left), sign, term(right)), result, "cited", "", (), using)

    def assume(self, left: Term, sign: Sign, right: Operand, rule: str = "") -> Step:
        """A hypothesis. It counts as cited, so a derivation with one never passes for an unconditional proof."""
        if sign == "==":
            self._equations[left - right], self._point = None, None
        step = replace(self.cite(left, sign, right, rule or "hypothesis"), assumed=True)
        self._blocks[-1] = self._steps[-1] = step
        return step

    def _record(
        self,
        statement: Proposition,
        rule: str,
        check: Check,
        fault: str,
        given: Sequence[Prose],
        using: Sequence[Step] = (),
    ) -> Step:
        sides = statement.left, statement.right
        # A machine check relies on the steps that it uses being defined too. An argument on paper speaks for itself.
        relied_on = [*sides, *(side for each in using for side in (each.statement.left, each.statement.right))]
        needed = (
            implicit.conditions(relied_on, self.positive, self._budget) if check in ("checked", "definition") else []
        )
        self._mentioned.update(symbol.name for symbol in symbols(*sides))
        step = Step(
            number=len(self._steps) + 1,
            statement=statement,
            rule=f"{rule}: {fault}" if fault else rule,
            check="rejected" if fault else check,
            conditions=tuple(dict.fromkeys((*needed, *given))),
            uses=tuple(sorted({step.number for step in using})),
        )
        self._steps.append(step)
        self._blocks.append(step)
        return step

    def _usable(self, steps: Sequence[Step]) -> list[Step]:
        if not all(any(step is own for own in self._steps) for step in steps):
            raise ValueError("a step may only use earlier steps of its own proof")
        return [step for step in steps if step.check != "rejected"]

    def _zeros(self, steps: Sequence[Step]) -> list[Term]:
        known = [step.statement for step in self._usable(steps)]
        return [each.left - each.right for each in known if each.sign in ("==", ":=")]

    def _depends_on(self, formula: Term) -> set[Symbol]:
        """The symbols that the value depends on, through definitions and through the equations that fix unknowns."""
        found = set(symbols(unfold(formula, self.definitions)))
        for zero, unknown in reversed(self._equations.items()):
            if unknown in found:
                found.update(symbols(unfold(zero, self.definitions)))
        return found

    def _naming_fault(self, symbol: Symbol, formula: Term) -> str:
        if symbol.name in self._mentioned and symbol not in self._open:
            return f"{symbol.name} already has a meaning"
        if not same(symbol.shape, formula.shape):
            return "the two sides differ in shape"
        if not free_indices(formula) <= set(symbol.indices):
            return "the formula depends on an index that the symbol lacks"
        if symbol.symmetric and not vanishes(formula - formula.T, (), self.positive, self._budget):
            return self._identity_fault(formula - formula.T, (), ()) and "the formula is not shown to be symmetric"
        return ""

    def _solvability_fault(self, symbol: Symbol, right: Term) -> str:
        change = Symbol(f"change of {symbol.name}", "d", "", symbol.shape, symbol.indices, symmetric=symbol.symmetric)
        try:
            point = self._sample()
            derivative = differential(unfold(symbol - right, self.definitions), {symbol: change})
            if point.vanishes(symbol - right) and point.one_to_one(derivative, change):
                return ""
        except (NoPoint, NotDifferentiable) as error:
            return str(error)
        return f"the equation does not fix {symbol.name}"

    def _sample(self, *terms: Term) -> Point:
        riccati = riccati_equations(*(unfold(each, self.definitions) for each in (*terms, *self._equations)))
        if riccati:
            return Point(self.definitions, [*riccati, *self._equations], self._sizes, self._budget)
        if self._point is None:
            self._point = Point(self.definitions, list(self._equations), self._sizes, self._budget)
        return self._point

    def _identity_fault(self, difference: Term, zeros: Sequence[Term], keep: Collection[Symbol]) -> str:
        try:
            if not self._sample(difference).vanishes(difference):
                return "false on random matrices"
        except NoPoint as error:
            return str(error)
        definitions = {symbol: formula for symbol, formula in self.definitions.items() if symbol not in keep}
        zeros = [unfold(zero, definitions) for zero in zeros]
        return (
            ""
            if vanishes(unfold(difference, definitions), zeros, self._nonzero, self._budget)
            else "no proof was found"
        )
