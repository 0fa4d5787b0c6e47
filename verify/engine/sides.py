"""Both sides of the comparison that fails at a witness, as a sentence of LaTeX."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from flint import arb, fmpq

from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language import conditions, lemma
from lemmalab.theory.language.instances import at_sizes, flattened
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variants import at_variant
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.entries import as_matrix
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue, Scalar
from lemmalab.verify.kernel.verdict import Verdict

_DIGITS = (6, 12, 24, 48)  # the fewest that tell the sides apart are shown
_LONGEST_FRACTION = 9  # characters
_MOST_ROWS = 8
_FARTHEST = arb(2) ** 10**6  # a size that decimals still hold


def _decimal(x: Scalar | Decimal, digits: int) -> str:
    if not isinstance(x, Decimal):
        x = Decimal(arb(x).mid().str(digits, radius=False) if x > 0 or x < 0 else 0)
    text = f"{x.normalize():.{digits}g}" if x != x.to_integral_value() or abs(x) >= 10**digits else f"{x:.0f}"
    return re.sub(r"e\+?(-?\d+)", r" \\times 10^{\1}", text)


def _equated(value: Scalar | Matrix, digits: int) -> str:
    """A sign of equality, and the value."""
    rows = as_matrix(value).rows
    exact = all(isinstance(x, fmpq) and len(str(x)) <= _LONGEST_FRACTION for row in rows for x in row)
    texts = [[str(x) if exact else _decimal(x, digits) for x in row] for row in rows]
    return ("= " if exact else r"\approx ") + (lemma.array(texts) if isinstance(value, Matrix) else texts[0][0])


def _is_printable(value: Any) -> bool:
    """Whether it is small, and known to the digits that are shown. An inner optimum may be enclosed only loosely."""
    if isinstance(value, Matrix):
        return max(value.shape) <= _MOST_ROWS and all(_is_printable(x) for row in value.rows for x in row)
    if not isinstance(value, arb | fmpq) or (size := abs(arb(value))) > _FARTHEST or 0 < size < 1 / _FARTHEST:
        return False
    return bool(size.rad() < max(1e-30, float(size) / 10 ** (_DIGITS[0] + 1)))


def _values(at: Callable[[], View], sides: Any) -> Iterator[str]:
    try:
        view = at()
        values = [view.read(side)[0] for side in sides]
    except NoValue:
        return
    if all(map(_is_printable, values)):
        options = [[_equated(value, digits) for value in values] for digits in _DIGITS]
        yield from next((pair for pair in options if pair[0] != pair[1]), options[0])


def failure(statement: Statement, verdict: Verdict, view: View) -> str:
    """What fails at the witness of a refuted statement. It is for the reader, and no verdict rests on it."""
    variant, witness = at_variant(statement, verdict.witness)

    def at() -> View:
        point = conditions.at_witness(statement, verdict.witness)
        return view.at_point(point.values, point.classes)

    return failure_among(variant, at_sizes(variant, flattened(variant, witness)[0]).claim, verdict, at)


def failure_among(statement: Statement, links: Sequence[Link], verdict: Verdict, at: Callable[[], View]) -> str:
    """The same, from the links at the witness's sizes and the view in which they fail."""
    row = verdict.headline
    link = next((each for each in links if row and each.text == row.label), None)
    if row is None or link is None:
        return ""
    origin = link.origin or link
    place = link.text.removeprefix(origin.text).removeprefix(" at ")
    place = re.sub(r"[^\s,]+(?= =)", lambda name: latex_name(name[0]), place)
    there = f"There, for ${place}$," if place else "There,"
    relation, *sides = lemma.parts(statement, origin)
    if statement.constants:
        return f"{there} ${relation}$ does not hold, whatever the constants are."
    # Where the sides of << are not both symmetric, only their difference is kept.
    is_whole = sides and not any(is_call(side, "symmetric") for side in (link.left, link.right))
    ordered = (link.right, link.left) if link.flipped else (link.left, link.right)
    if is_whole and row.observed_is == "value" and (values := list(_values(at, ordered))):
        shown = [
            f"${side}$" if constant(term) is not None and not origin.loops else f"${side} {value}$"
            for term, side, value in zip(ordered, sides, values, strict=True)
        ]
        sentence = f"{there} the sides are {shown[0]} and {shown[1]}."
    elif is_whole and row.observed is not None and any(name.endswith(" (inner)") for name in verdict.witness):
        numbers = [_decimal(each, _DIGITS[0]) for each in (row.observed, row.bound)]
        first, second = reversed(numbers) if link.flipped else numbers
        sentence = f"{there} ${relation}$ does not hold: that inner point gives about ${first}$ and ${second}$."
    else:
        sentence = f"{there} ${relation}$ does not hold."
    if link.sign == "<<" and row.observed is not None:
        least = _decimal(-row.observed, _DIGITS[0])
        sentence += f" The difference that should be semidefinite has an eigenvalue of about ${least}$."
    return sentence
