"""A user's model, once its formulas have been read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from lemmalab.theory.algebra.indexed_sums import IndexedAlgebra, Monomial, Polynomial, Ranges
from lemmalab.theory.core.generators import Loop
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Defined, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_call, rewriter
from lemmalab.theory.language.conditions import Symmetry
from lemmalab.theory.language.statement import Statement

SOLUTIONS = ("optimal", "feedback-nash", "open-loop-nash", "feedback-stackelberg", "saddle", "mean-field")
Values = Callable[[Term | None], Term]  # a value for each player or population; the index is None if there is but one


@dataclass(frozen=True)
class Unknown:
    """A state, a control or a mean: one symbol, a family over 1..N, or a symbol for each player in turn."""

    symbols: tuple[Symbol, ...]
    is_family: bool = False

    def __call__(self, index: Term | None) -> Term:
        if self.is_family:
            assert index is not None
            return Call("member", self.symbols[0], index)
        return self.symbols[int(index.value) - 1] if index is not None and self.symbols[1:] else self.symbols[0]


def with_values(term: Term, values: Mapping[Unknown, Values]) -> Term:
    """The formula with these values for the unknowns."""
    families = {unknown.symbols[0]: value for unknown, value in values.items() if unknown.is_family}
    plain = {
        symbol: (value, Number(place) if unknown.symbols[1:] else None)
        for unknown, value in values.items()
        for place, symbol in enumerate(() if unknown.is_family else unknown.symbols, start=1)
    }

    def replaced(part: Term) -> Term:
        if is_call(part, "member") and part.operands[0] in families:
            return families[part.operands[0]](part.operands[1])
        return plain[part][0](plain[part][1]) if isinstance(part, Symbol) and part in plain else part

    return rewriter(replaced)(term)


@dataclass(frozen=True)
class Formulas:
    """The five keys that hold formulas, for one player or population."""

    dynamics: Term
    cost: Term
    terminal: Term
    noise: Term
    initial: Term | None


@dataclass(frozen=True)
class Player:
    """A player or a population, whose `index` is a number, or a letter that stands for any in the range of `loops`.

    In `formulas` the states and controls stand only in sums and products. `written` has them as they were typed. The
    maximiser of a saddle point has the same cost as the minimiser.
    """

    index: Term | None
    loops: tuple[Loop, ...]
    formulas: Formulas
    written: Formulas


@dataclass(frozen=True, eq=False)
class Model:
    """`setting` has the user's `vars`, `let` and `assume`. `judged` unfolds a formula, so that it can be evaluated.

    `count` is the number of players or populations, if the control is a family or a list. A mean field has the `means`
    of the state and of the control. `discount` is the factor or the rate. The `requirements` are what the keys need of
    `vars`, each with its words.
    """

    continuous: bool
    solution: str
    setting: Statement
    judged: Callable[[Term], Term]
    declared: frozenset[str]
    state: Unknown
    control: Unknown
    means: tuple[Unknown, ...]
    count: Term | None
    players: tuple[Player, ...]
    discount: Term
    horizon: Term | None
    requirements: tuple[tuple[Proposition, str], ...]

    @property
    def is_averaged(self) -> bool:
        """Whether there is no horizon, and no discount whatever the data."""
        return self.horizon is None and self.discount == Number(0 if self.continuous else 1)

    @property
    def unknowns(self) -> tuple[Unknown, ...]:
        """The state, the control, and their means."""
        return (self.state, self.control, *self.means)

    def homogeneous_part(self, formula: Term, degree: int) -> Polynomial:
        """The formula's terms of this degree in the unknowns."""
        symbols = {symbol for each in self.unknowns for symbol in each.symbols}

        def own(monomial: Monomial) -> int:
            exponents = dict(monomial.powers)
            factors = (x for x in monomial.terms if (x.operands[0] if is_call(x, "member") else x) in symbols)
            return sum(exponents.get(each, 1) for each in factors)

        return {monomial: value for monomial, value in self.algebra.of(formula).items() if own(monomial) == degree}

    @cached_property
    def indices(self) -> tuple[Symbol, ...]:
        """Two more letters that range over all players or populations, for the blocks of a matrix."""
        letters = self.letters[:2]
        return tuple(Symbol(f"{letter} bound block", letter, "") for letter in letters)

    @cached_property
    def letters(self) -> list[str]:
        """Those that are free for the indices of sums."""
        taken = {*self.declared, *(x.index.latex for x in self.players if isinstance(x.index, Symbol))}
        return [each for each in "jlrshabgvw" if each not in taken] + ["j'", "j''"]

    @property
    def everyone(self) -> tuple[Term, Term]:
        """The range of the players or populations."""
        assert self.count is not None
        return Number(1), self.count

    @cached_property
    def ranges(self) -> Ranges:
        """What is known of the free indices, and of the number of players."""
        if self.count is None:
            return {}
        own = {x.index: x.loops[0].parts for x in self.players if x.index is not None and x.loops}
        listed = Number(len(self.players))
        counted = {} if isinstance(self.count, Number) else {self.count: (Number(1), None) if own else (listed, listed)}
        return {**counted, **own, **dict.fromkeys(self.indices, self.everyone)}

    @cached_property
    def algebra(self) -> IndexedAlgebra:
        """The calculation in which its formulas are multiplied out."""
        symmetry = Symmetry()
        return IndexedAlgebra(
            self.ranges, lambda x: (isinstance(x, Defined) and x.name.symmetric) or symmetry.holds(self.judged(x))
        )
