"""Writing a derivation step by step. Provers look for each step's proof, and `theory.checkers` checks it."""

from collections.abc import Collection, Mapping, Sequence

import sympy

from lemmalab.theory.algebra.stacking import distribute
from lemmalab.theory.checkers.derivations import Context
from lemmalab.theory.core import derivation as form
from lemmalab.theory.core.derivation import Block, Derivation, Heading, Prose, SideCondition, Step, Table
from lemmalab.theory.core.propositions import Proposition, Sign
from lemmalab.theory.core.source import Source
from lemmalab.theory.core.terms import Index, Operand, Over, Symbol, Term, term
from lemmalab.theory.proof.attempts import StepAttempt
from lemmalab.theory.proof.collect import Collector
from lemmalab.theory.proof.sampling import CrossCheck
from lemmalab.theory.proof.sympy_scalars import Scalars


class Proof:
    """A derivation being written, with the definitions and equations in force.

    A step with a free index holds for all its values. The scalars in `positive` are assumed positive, and the steps
    that use them list this as a side condition. The test on random matrices sets the `sizes` to 3, 4, ...
    `formulas` are those that `solve` and `check` evaluate, against which `confirm` compares what was derived.
    """

    def __init__(
        self,
        title: str,
        *,
        positive: Collection[Term] = (),
        sizes: Sequence[sympy.Symbol] = (),
        formulas: Mapping[Symbol, Term] | None = None,
    ) -> None:
        self.positive, self.formulas, self._title = tuple(positive), formulas or {}, title
        self._context = Context(self.positive)
        self.definitions = self._context.definitions
        self._cross_check = CrossCheck({}, (), sizes)
        self._blocks: list[Block] = []
        self._steps: list[Step] = []
        self._unknowns: list[Symbol] = []

    def derivation(self) -> Derivation:
        return Derivation(self._title, tuple(self._blocks), self.positive)

    def definition(self, symbol: Symbol) -> Step:
        """The step that defined a symbol."""
        return next(each for each in self._steps if (each.statement.left, each.statement.sign) == (symbol, ":="))

    def heading(self, text: str) -> None:
        self._blocks.append(Heading(text))

    def say(self, template: str, *parts: Term | Proposition | Step | Source | str) -> None:
        """Add a paragraph of LaTeX, in which each `@` stands for the next of the `parts`."""
        self._blocks.append(Prose(template, parts))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[Term | str]]) -> None:
        self._blocks.append(Table(tuple(header), tuple(map(tuple, rows))))

    def collector(self, *names: Symbol) -> Collector:
        """Matrix algebra for computing the next step. Its results use these symbols in place of their definitions."""
        return Collector(self.positive, {name: self.definitions[name] for name in names if name in self.definitions})

    def scalars(self) -> Scalars:
        """Scalar algebra in sympy, for computing the next step."""
        return Scalars(self.positive)

    def unknown(self, *unknowns: Symbol) -> None:
        """Introduce new symbols that stay arbitrary until `define` or `solve` fixes them."""
        for symbol in unknowns:
            if symbol.name in self._context.mentioned:
                raise ValueError(f"{symbol.name} is already in use, so it cannot become an unknown")
        self._unknowns += unknowns

    def define(
        self,
        symbol: Symbol,
        formula: Term,
        rule: str = "",
        *,
        equals: Term | None = None,
        given: Sequence[SideCondition] = (),
    ) -> Step:
        """Name a formula. With `equals`, check that the two are equal, and print `equals`."""
        statement = Proposition(symbol, ":=", formula if equals is None else equals)
        return self._step(statement, rule or "definition", form.Definition(formula, equals is not None), (), given)

    def confirm(self, symbol: Symbol, derived: Term, rule: str) -> Step:
        """Define a symbol by a derived formula. If it has one in `formulas`, the step is rejected unless they agree."""
        return self.define(symbol, derived, rule, equals=self.formulas.get(symbol))

    def state(self, symbol: Symbol, rule: str, formula: Term | None = None) -> Step:
        """Define a name or a choice, which is not marked as derived. A `formula` must agree with that in `formulas`."""
        formula = self.formulas[symbol] if formula is None else formula
        statement = Proposition(symbol, ":=", self.formulas.get(symbol, formula))
        return self._step(statement, rule, form.Definition(formula, stated=symbol in self.formulas))

    def solve(self, symbol: Symbol, right: Term, rule: str, *, given: Sequence[SideCondition] = ()) -> Step:
        """Define a symbol as a solution of `symbol = right`. That one exists becomes a side condition.

        The equation must determine the symbol and leave the others free. By the implicit function theorem it does if
        its derivative in the symbol is invertible at some solution, which is checked.
        """
        return self._step(Proposition(symbol, "==", right), rule, form.Solution(), (), given)

    def identify(self, equation: Step, call: Term, rule: str) -> Step:
        """Check that the equation that defined a symbol is the one that `call`, such as a `dare`, solves."""
        return self._step(Proposition(equation.statement.left, "==", call), rule, form.Identification(), [equation])

    def prove(
        self,
        left: Term,
        right: Operand,
        rule: str,
        *using: Step,
        keep: Collection[Symbol] = (),
        given: Sequence[SideCondition] = (),
    ) -> Step:
        """Check an identity for all dimensions, from the definitions and the equations in `using`.

        The definitions of the symbols in `keep` are not used, which keeps the polynomials small.
        """
        return self._step(Proposition(left, "==", term(right)), rule, form.Identity(tuple(keep)), using, given)

    def stack(self, step: Step, index: Index, operation: str = "above") -> Step:
        """Join an indexed equation's instances into one, stacked ("above") or on a block "diagonal"."""
        names = {formula: symbol for symbol, formula in self.definitions.items() if isinstance(formula, Over)}
        sides = step.statement.left, step.statement.right
        left, right = (distribute(Over(operation, index, side)).xreplace(names) for side in sides)
        return self._step(Proposition(left, "==", right), "join the blocks", form.Stacking(index, operation), [step])

    def recall(self, earlier: Derivation, *defined: Symbol) -> list[Step]:
        """Repeat the definitions that another derivation gave these symbols."""
        found = [next(step.statement for step in earlier.steps if step.statement.left == each) for each in defined]
        return [
            (self.define if statement.sign == ":=" else self.solve)(symbol, statement.right, "as before")
            for symbol, statement in zip(defined, found, strict=True)
        ]

    def bound(self, left: Operand, sign: Sign, right: Operand, rule: str, *using: Step) -> Step:
        """Check a relation between scalars by substituting the bounds and definitions in `using`, in that order."""
        return self._step(Proposition(term(left), sign, term(right)), rule, form.Bound(), using)

    def drop(self, left: Term, right: Term, rule: str, root: Term, weight: Term, *using: Step) -> Step:
        """Check that left <= right because right - left = root' weight root, with `weight` semidefinite."""
        return self._step(
            Proposition(left, "<<" if left.shape else "<=", right), rule, form.Square(root, weight), using
        )

    def grows(
        self, left: Term, right: Term, rule: str, formulas: Mapping[Symbol, Term], small: Sequence[Symbol], *using: Step
    ) -> Step:
        """Check the order of a positive formula, with `formulas` put in, as the `small` symbols tend to zero."""
        return self._step(Proposition(left, "~", right), rule, form.Growth(formulas, small), using)

    def argue(self, left: Operand, sign: Sign, right: Operand, rule: str, *using: Step) -> Step:
        """A step that follows on paper by the rule named, and that no machine checks."""
        return self._step(Proposition(term(left), sign, term(right)), rule, form.Unchecked("rule"), using)

    def cite(self, left: Operand, sign: Sign, right: Operand, result: str, *using: Step) -> Step:
        """A step taken from a known result."""
        return self._step(Proposition(term(left), sign, term(right)), result, form.Unchecked("cited"), using)

    def assume(self, left: Term, sign: Sign, right: Operand, rule: str = "") -> Step:
        """A hypothesis. It counts as cited, so a derivation with one never passes for an unconditional proof."""
        return self._step(Proposition(left, sign, term(right)), rule or "hypothesis", form.Unchecked("assumed"))

    def _step(
        self,
        statement: Proposition,
        reason: str,
        justification: form.Justification,
        using: Sequence[Step] = (),
        given: Sequence[SideCondition] = (),
        attempt: StepAttempt | None = None,
    ) -> Step:
        if not all(step in self._steps for step in using):
            raise ValueError("a step may only use earlier steps of its own proof")
        attempt, premises = attempt or StepAttempt(self._steps, self.positive), tuple(step.number for step in using)
        number, unknowns = len(self._steps) + 1, tuple(self._unknowns)
        step = Step(number, statement, reason, justification, attempt, premises, tuple(given), unknowns)
        self._steps.append(step)
        self._blocks.append(step)
        self._unknowns.clear()
        self._cross_check = attempt.prepare(self._context, self._cross_check)
        return step
