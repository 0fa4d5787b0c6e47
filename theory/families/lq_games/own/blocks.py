"""The blocks of a model's normal form, as formulas in its `vars`."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement

from lemmalab.theory.core.terms import Number, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.families.lq_games.own.affine import only, zeros
from lemmalab.theory.families.lq_games.own.model import Model, Player, Unknown, Values, with_values
from lemmalab.theory.families.lq_games.own.writer import HALF, Writer, probe, total


@dataclass(frozen=True)
class Part:
    """A part of the stacked state and control: one member of an unknown, or `each` of its members in turn."""

    unknown: Unknown
    index: Term | None
    each: bool = False


def parts(model: Model, player: Player) -> tuple[list[Part], list[Part]]:
    """Those of the player's state, and those of its control. In a mean field, the means follow its own."""
    if model.means:
        own = (model.state, model.control)
        state, control = (
            [Part(x, player.index), Part(mean, None, mean.is_family)] for x, mean in zip(own, model.means, strict=True)
        )
        return state, control
    u = model.control
    listed = [Part(u, Number(k + 1)) for k in range(len(u.symbols))]
    return [Part(model.state, None)], listed if listed[1:] else [Part(u, None, u.is_family)]


def coefficients(model: Model, formula: Term, stacked: list[Part], degree: int) -> dict[tuple[Part, ...], Term]:
    """The nonzero blocks of z'M z + 2 m'z + constant, or for degree 1 of M z + constant, by their parts.

    Of two blocks that mirror each other, one is given. The members of the first part and of the second have the
    model's two `indices`.
    """
    writer, found = Writer(model), {}
    for factors in (each for count in range(degree + 1) for each in combinations_with_replacement(stacked, count)):
        block = _coefficient(writer, formula, factors, HALF if degree == 2 and factors else 1)
        if not isinstance(block, Zero):
            found[factors] = model.judged(block)
    return found


def _coefficient(writer: Writer, formula: Term, factors: Sequence[Part], scale: Fraction | int) -> Term:
    model = writer.model
    places = [(x.unknown, index if x.each else x.index) for x, index in zip(factors, model.indices, strict=False)]
    probes = [probe(unknown(index), number) for number, (unknown, index) in enumerate(places)]

    def values(unknown: Unknown) -> Values:
        own = [only(index, v, unknown) for (x, index), v in zip(places, probes, strict=True) if x == unknown]
        return lambda index: total(zeros(unknown)(index), *(each(index) for each in own))

    at = with_values(formula, {each: values(each) for each in model.unknowns})
    return writer.coefficient(at, *reversed(probes), scale=scale)


def equal_indices(term: Term) -> list[tuple[Term, ...]]:
    """The pairs of indices that must be equal for one term of a block not to be zero."""
    term = term.operands[0] if is_call(term, "negate") else term
    if not is_call(term, "when") or not isinstance(term.operands[2], Zero):
        return []
    conditions = term.operands[0].operands if is_call(term.operands[0], "and") else term.operands[:1]
    return [each.operands for each in conditions if is_call(each, "==")]
