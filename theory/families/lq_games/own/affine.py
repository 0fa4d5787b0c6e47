"""The forms that a solution is sought in, as formulas at any state: affine policies and loops, and quadratic values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.generators import Loop, generator
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Symbol, Term, Zero
from lemmalab.theory.families.lq_games.own.model import Unknown, Values, with_values
from lemmalab.theory.families.lq_games.own.writer import Writer, applied, multiple, probe, quadratic_form, total

_sums = count()


def only(index: Term | None, value: Term, unknown: Unknown) -> Values:
    """The value for the member at this index, and zero for the others."""

    def at(other: Term | None) -> Term:
        if unknown.is_family and index is not None and other is not None:
            return Call("when", Call("==", other, index), value, Zero(*value.shape))
        return value if other == index or not unknown.symbols[1:] else Zero(*unknown(other).shape)

    return at


def zeros(unknown: Unknown) -> Values:
    """Zero for all members."""
    return lambda index: Zero(*unknown(index).shape)


def moved(term: Term, unknown: Unknown, change: Values) -> Term:
    """The formula once the unknown has changed by so much."""
    return with_values(term, {unknown: lambda index: total(unknown(index), change(index))})


@dataclass(frozen=True)
class Ansatz:
    """Without `offsets`, policies and loops are linear, and values have no linear term.

    A `state` is a function of the index, as populations have a mean each.
    """

    writer: Writer
    offsets: bool

    def offset(self, role: str, index: Term | None) -> Term:
        """k, p, f or pi."""
        symbol = self.writer.names(role, index)
        return symbol if self.offsets else Zero(*symbol.shape)

    def linear(self, role: str, index: Term | None, state: Values) -> Term:
        """A matrix times the state. Blocks are summed over the populations."""
        names, model = self.writer.names, self.writer.model
        if names.index_count(role) < 2:
            return applied(names(role, index), state(index))
        other = Symbol(f"{self.writer.letters[0]} bound {next(_sums)}", self.writer.letters[0], "")
        product = applied(names(role, index, other), state(other))
        return (
            product
            if isinstance(product, Zero)
            else Call("sum_of", generator([Loop("for", other, model.everyone)], product))
        )

    def affine(self, gain: str, offset: str, state: Values) -> Values:
        """A matrix times the state, plus an offset."""
        return lambda index: total(self.linear(gain, index, state), self.offset(offset, index))

    def policy(self, gain: str, state: Values) -> Values:
        """-K x - k."""
        return lambda index: total(multiple(-1, self.linear(gain, index, state)), multiple(-1, self.offset("k", index)))

    def value(self, index: Term | None, x: Term, suffix: str = "", *, constant: bool = True) -> Term:
        """x'P x + 2 p'x + c."""
        names = self.writer.names
        quadratic = quadratic_form(names("P" + suffix, index), x)
        linear = multiple(2, applied(self.offset("p" + suffix, index), x))
        return total(quadratic, linear, names("c" + suffix, index) if constant else Zero())

    def match(
        self, roles: Sequence[str], equate: Callable[..., Proposition], reason: str, *using: Step, at_end: bool = False
    ) -> list[Step]:
        """An affine equation holds at every state, so it gives one for the gain and one for the offset.

        `equate` takes the role, the state and the probes, and compares the coefficients of those.
        """
        writer, steps = self.writer, []
        for role, (state, probes, loops, words) in zip(roles, self._states(), strict=False):
            outer, writer.loops = writer.loops, writer.loops + loops
            statement = equate(role, state, *probes)
            if not at_end:
                writer.in_force(role, statement)
            steps.append(writer.shown(statement, f"{words} {reason}", *using, gives="" if at_end else role))
            writer.loops = outer
        return steps

    def _states(self) -> Iterator[tuple[Values, tuple[Symbol, ...], tuple[Loop, ...], str]]:
        model = self.writer.model
        w, other = probe(model.state.symbols[0]), model.indices[0] if model.state.is_family else None
        loops = (Loop("for", other, model.everyone),) if other else ()
        yield only(other, w, model.state), (w,), loops, "linear terms"
        if self.offsets:
            yield zeros(model.state), (), (), "constant terms"
