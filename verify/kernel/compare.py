"""Deciding one relation between an observed side and a bound."""

from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from flint import arb

from lemmalab.theory.core.conclusions import Relation
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Bracket, Chance
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.outcome import Comparison, Observed, Outcome, Status, conjunction
from lemmalab.verify.kernel.scalars import ZERO, Scalar, decimal

# Overlapping balls never certify. They support a relation whose sides may be equal, once the difference is enclosed
# this tightly, both absolutely and relative to the bound.
_SUPPORTING_WIDTH = "1e-40"
# Radii relative to the sides: up to the first a tie's digits are quoted, and past the second a midpoint would mislead.
_QUOTABLE, _WIDE = "1e-7", "1e-3"
_TESTS = {"<": scalars.less, "<=": scalars.at_most, "==": scalars.equal}


@dataclass(frozen=True)
class Sides:
    """A relation with its bound's value, at one place. `implied` says that its `because` has been certified."""

    relation: Relation
    place: tuple[str, ...]
    bound: Scalar
    simulated: float | None
    implied: bool = False

    def outcome(self, status: Status, observed: Scalar | None, kind: Observed, reason: str = "") -> Outcome:
        """An outcome whose one comparison shows these numbers."""
        shown = None if observed is None else decimal(observed)
        run = None if self.simulated is None else Decimal(repr(self.simulated))
        row = Comparison(
            self.relation.label, self.place, status, self.relation.sign, shown, kind, decimal(self.bound), run
        )
        return Outcome(status, reason=reason, headline=row)


def compare_numbers(sides: Sides, observed: Scalar) -> Outcome:
    """Decides the relation for an exact or enclosed observed side."""
    bound, sign = sides.bound, sides.relation.sign
    if (answer := _TESTS[sign](observed, bound)) is not None:
        return _shown(sides, observed, "holds" if answer else "fails")
    signed = bound > 0 or bound < 0
    tie = replace(sides, bound=bound if signed else ZERO).outcome("holds", bound if signed else ZERO, "value")
    width, scale = scalars.upper(abs(observed - bound)), scalars.minimum(abs(bound), scalars.ONE) if signed else 1
    if sides.implied and (notes := _argument(sides.relation)) is not None:
        # The argument settles the status. More precision is only wanted where the numbers could not be quoted.
        if not signed or (scalars.radius(bound) if sign == "==" else width) <= arb(_QUOTABLE) * abs(bound):
            return replace(tie, notes=notes)
        return replace(sides.outcome("holds", bound, "upper bound"), notes=notes, retry=True)
    if sides.relation.attained and sign != "<" and width < arb(_SUPPORTING_WIDTH) * scale:
        return replace(tie, rigorous=False, retry=True, width=width)
    reason = "the enclosures of the two sides overlap"
    if signed:
        return replace(_shown(sides, observed, "undecided", reason), retry=True)
    return replace(sides.outcome("undecided", observed, "value", reason), retry=True)


def _argument(relation: Relation) -> tuple[str, ...] | None:
    """What the scope says of the relation's argument, or None if that was made for other sides."""
    argument = relation.because
    if argument is None or argument.sides != (relation.left, relation.sign, relation.right):
        return None
    return (f"argument (its side conditions are shown on this instance): {argument.summary}",)


def _shown(sides: Sides, observed: Scalar, status: Status, reason: str = "") -> Outcome:
    """A wide observed side is shown by one end. A note gives both ends of a side that is wide beside the other too."""
    outcome, bound = sides.outcome(status, observed, "value", reason), sides.bound
    if scalars.is_zero(scalars.radius(observed) + scalars.radius(bound)):
        return outcome
    if _is_wide(observed, observed):
        ends = scalars.lower(observed), scalars.upper(observed)
        if observed > bound or (observed >= bound and status == "fails"):
            row = sides.outcome(status, ends[0], "lower bound").headline
        else:
            row = sides.outcome(status, ends[1], "upper bound").headline
        assert row is not None
        outcome = replace(outcome, headline=replace(row, enclosure=(decimal(ends[0]), decimal(ends[1]))))
    larger, named = scalars.maximum(abs(observed), abs(bound)), {"observed side": observed, "bound": bound}
    notes = (_between(f"{name} of '{sides.relation.label}'", x) for name, x in named.items() if _is_wide(x, larger))
    return replace(outcome, notes=tuple(notes))


def _is_wide(ball: Scalar, size: Scalar) -> bool:
    return bool(scalars.radius(ball) > arb(_WIDE) * scalars.upper(abs(size)))


def _between(name: str, ball: Scalar) -> str:
    low = Context(4, ROUND_FLOOR).plus(decimal(scalars.lower(ball)))
    high = Context(4, ROUND_CEILING).plus(decimal(scalars.upper(ball)))
    return f"the {name} is only known to lie between {low:g} and {high:g}"


def compare_entries(sides: Sides, observed: Matrix, bounds: Matrix) -> Outcome:
    """Decides the relation for every entry, and shows the one that decides it or is tightest."""
    pairs = zip(observed.raw.entries(), bounds.raw.entries(), strict=True)
    return conjunction([compare_numbers(replace(sides, bound=scalars.finite(b)), scalars.finite(a)) for a, b in pairs])


def compare_bracket(sides: Sides, bracket: Bracket) -> Outcome:
    """Decides an inequality from one end of the observed side."""
    if sides.relation.sign == "==":
        raise TypeError("a bracketed quantity can only be bounded")
    holds = _TESTS[sides.relation.sign]
    above, below = (
        None if end is None else holds(scalars.finite(end), sides.bound) for end in (bracket.high, bracket.low)
    )
    if above:
        return sides.outcome("holds", bracket.high, "upper bound")
    if below is False:
        return sides.outcome("fails", bracket.low, "lower bound")
    overlap = (bracket.high is not None and above is None) or (bracket.low is not None and below is None)
    return replace(sides.outcome("undecided", bracket.high, "upper bound", bracket.why), retry=overlap)


def compare_chance(sides: Sides, chance: Chance, allowed: Scalar) -> Outcome:
    """Decides whether a random observed side obeys the bound with probability at least 1 - `allowed`.

    An outcome that holds does so on the chance's events: the caller must still add up their failure probabilities.
    """
    if sides.relation.sign == "==":
        raise TypeError("a random quantity can only be bounded")
    bound, failure = sides.bound, sum(chance.events.values(), ZERO)
    if chance.ceiling is not None and chance.ceiling < bound:
        return replace(sides.outcome("holds", scalars.upper(chance.ceiling), "upper bound"), events=chance.events)
    if chance.floor is not None and chance.floor > bound and 1 - failure > allowed:
        reason = f"the bound is exceeded with probability at least {decimal(scalars.lower(1 - failure)):.3g}"
        return sides.outcome("fails", scalars.lower(chance.floor), "lower bound", reason)
    if chance.cap is not None and bound >= 0:
        success = scalars.upper(chance.cap[0] + chance.cap[1] * bound)
        if 1 - success > allowed:
            reason = (
                f"sampling noise alone leaves a probability of at most {decimal(success):.3g} of meeting the bound "
                f"{decimal(bound):.3g}, where {decimal(1 - allowed):.3g} is claimed"
            )
            return replace(sides, bound=allowed).outcome("fails", 1 - success, "failure probability, at least", reason)
    retry = chance.retry or (chance.ceiling is not None and not chance.ceiling > bound)
    why = chance.why or "the proved upper bound on the observed side is above the claimed bound"
    if sides.simulated is not None and sides.simulated > float(bound):
        seen = arb(min(sides.simulated, 1e308))
        outcome = sides.outcome("fails", seen, "simulated", f"a simulated run exceeds the bound, and {why}")
        return replace(outcome, rigorous=False, retry=retry)
    ceiling = None if chance.ceiling is None else scalars.upper(chance.ceiling)
    reason = f"{why}; it would take a sharper bound to certify the claim, or a lower bound to refute it"
    return replace(sides.outcome("undecided", ceiling, "upper bound", reason), retry=retry)
