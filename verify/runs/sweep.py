"""Observed sides against bounds as one key of a case varies, with fitted rates."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from statistics import linear_regression
from typing import Any

from flint import ctx

from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.curves import Panel, Series
from lemmalab.verify.engine.family import Parameter
from lemmalab.verify.engine.instance import Instance, Options
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files import numbers
from lemmalab.verify.files.case_files import WholeNumberNeeded, parse_case
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.outcome import Comparison
from lemmalab.verify.kernel.verdict import Word
from lemmalab.verify.runs.workers import Workers

MOST_POINTS = 200
PREDICTION = "prediction"
Found = tuple[Word | None, str, Sequence[Comparison]]  # the verdict, its reason and its comparisons


@dataclass(frozen=True)
class Point:
    """One value of the key. `verdict` is None for a prediction, which is not a claim."""

    value: Fraction
    verdict: Word | None
    reason: str
    comparison: Comparison | None

    @property
    def vacuous(self) -> bool:
        """Whether the bound is no better than a trivial one."""
        return bool(self.comparison and self.comparison.vacuous)

    def side(self, name: str) -> Decimal | None:
        """The observed side, the simulated one or the bound."""
        return getattr(self.comparison, name, None)


@dataclass(frozen=True)
class Trend:
    """One relation of one claim, along the sweep."""

    claim: str
    label: str
    points: tuple[Point, ...]

    def curve(self, side: str) -> list[tuple[float, float]]:
        """The points that a logarithmic plot can show. A probability is not on the scale of the others."""
        pairs = [
            (float(point.value), float(point.side(side) or 0))
            for point in self.points
            if point.comparison and point.comparison.observed_is != "failure probability, at least"
        ]
        return [(x, y) for x, y in pairs if x > 0 and 0 < y < math.inf]

    def rates(self) -> dict[str, float | None]:
        """For each side, the least-squares exponent a in side ~ value^a. It needs two points."""
        curves = {side: self.curve(side) for side in ("observed", "simulated", "bound")}
        return {
            side: linear_regression(*zip(*((math.log(x), math.log(y)) for x, y in curve), strict=True)).slope
            if len({math.log(x) for x, _ in curve}) > 1
            else None
            for side, curve in curves.items()
        }

    def panel(self, key: str) -> Panel:
        """The trend as a log-log plot."""
        kinds = {point.comparison.observed_is for point in self.points if point.comparison}
        observed = "observed (proved upper bound)" if "upper bound" in kinds else "observed"
        styles: Any = {
            "observed": (observed, "observed"),
            "simulated": ("simulated", "reference"),
            "bound": ("predicted" if self.claim == PREDICTION else "claimed bound", "bound"),
        }
        series = []
        for side, rate in self.rates().items():
            if curve := self.curve(side):
                label = styles[side][0] + ("" if rate is None else f", rate {rate:.2f}")
                x, y = zip(*curve, strict=True)
                series.append(Series(label, x, y, role=styles[side][1]))
        return Panel(self.claim, key, self.label, tuple(series), log_x=True)


def parse_range(text: str) -> list[Fraction]:
    """`a,b,c`; or `first:last[:count[:lin]]`, in equal ratios unless `lin` is given or an end is not positive."""
    try:
        if ":" not in text:
            values = [numbers.number(part) for part in text.split(",")]
        else:
            first, last, count, spacing = _range_parts(text.split(":"))
            steps = [Fraction(i, count - 1) for i in range(count)]
            if spacing == "lin" or min(first, last) <= 0:
                values = [first + (last - first) * step for step in steps]
            else:
                ratio = Decimal(last.numerator * first.denominator) / (last.denominator * first.numerator)
                inner = [Fraction(f"{ratio ** (Decimal(s.numerator) / s.denominator):.4g}") for s in steps[1:-1]]
                values = [first, *(first * factor for factor in inner), last]
        if len(values) > MOST_POINTS or any(value and not 1e-300 <= abs(value) <= 1e300 for value in values):
            raise ValueError(f"a sweep has at most {MOST_POINTS} points, each 0 or from 1e-300 to 1e300 in size")
    except ValueError as error:
        raise InvalidInput(f"--vary: {error}; write a range as 10,100,1000 or as 1e-2:1e-8:4") from None
    return list(dict.fromkeys(values))


def _range_parts(parts: list[str]) -> tuple[Fraction, Fraction, int, str]:
    count = numbers.number(parts[2]) if len(parts) > 2 else Fraction(5)
    spacing = ":".join(parts[3:]) or "log"
    if count.denominator != 1 or not 2 <= count <= MOST_POINTS or spacing not in ("lin", "log"):
        raise ValueError(f"after the two ends come a count from 2 to {MOST_POINTS}, and then lin or log")
    return numbers.number(parts[0]), numbers.number(parts[1]), int(count), spacing


def _assign(node: Any, path: Sequence[str], value: str) -> None:
    """Sets the value at a dotted path. In an array of tables, a step is `*`, a name or a position from 1."""
    step, *rest = path
    if isinstance(node, list) and rest and all(isinstance(table, dict) for table in node):
        chosen = [table for i, table in enumerate(node, 1) if step in ("*", table.get("name"))]
        chosen = chosen or [table for i, table in enumerate(node, 1) if step == str(i)]
        if not chosen:
            raise InvalidInput(f"'{step}' is not a name, a position or *")
        for table in chosen:
            _assign(table, rest, value)
    elif not isinstance(node, dict):
        raise InvalidInput("write a key as table.key, or as table.NAME.key with a name, a position or *")
    elif rest:
        _assign(node.setdefault(step, {}), rest, value)
    else:
        node[step] = value


def _in_data(key: str, document: Mapping[str, Any]) -> str:
    """A name in the table `[data]` needs no prefix."""
    if "data" not in document:
        raise InvalidInput(f"--vary {key}: the case has no [data], so there is nothing to vary")
    name = key.partition(".")[0]
    return key if name in document and name not in document["data"] else f"data.{key}"


def _varied(case: Case, keys: Sequence[str], values: Sequence[Fraction]) -> dict[Fraction, Case]:
    """The case at each value. If the key takes whole numbers only, the values between the two ends are rounded.

    Claims about all data of a model are taken to speak of the data at each value.
    """
    original, cases = copy.deepcopy(case.document()), {}
    if case.family.in_formulas:
        keys = [_in_data(key, original) for key in keys]
        if claims := original.get("claim"):
            for table in claims if isinstance(claims[0], dict) else [original]:
                table["instance"] = True

    def at(value: Fraction) -> Case:
        document = copy.deepcopy(original)
        for key in keys:
            _assign(document, key.split("."), str(value))
        return replace(parse_case(document, case.name), notes=case.notes, rounded=case.rounded)

    for value in values:
        try:
            try:
                cases[value] = at(value)
            except WholeNumberNeeded:
                if value in (values[0], values[-1]):
                    raise
                cases[Fraction(round(value))] = at(Fraction(round(value)))
        except InvalidInput as error:
            raise InvalidInput(f"--vary {keys[0]}={float(value):g}: {error}") from None
    return cases


def _parameter(case: Case, key: str) -> Parameter:
    known = case.family.parameters
    return known.get(key) or next((each for each in known.values() if key in each.keys), Parameter((key,)))


def _point(case: Case, key: str, claims: Sequence[str], seed: int) -> dict[str, Found]:
    """Judges the claims at one value of the key. With no claims, it evaluates the family's prediction for that key."""
    if claims:
        judge = Judge(case, Options(seed))
        verdicts = {claim: judge(case.claim(claim)).verdict for claim in claims}
        return {claim: (verdict.word, verdict.reason, verdict.comparisons) for claim, verdict in verdicts.items()}
    comparison = _parameter(case, key).comparison
    assert comparison is not None
    for bits in case.family.precisions:
        with ctx.workprec(bits):
            outcome = decide(comparison, Instance(case, Options(seed)).view, Context())
        if outcome.comparisons or not outcome.retry:
            break
    return {PREDICTION: (None, outcome.reason if outcome.status == "undecided" else "", outcome.comparisons)}


def sweep(
    case: Case,
    key: str,
    values: Sequence[Fraction],
    claims: Sequence[str],
    seed: int,
    workers: Workers,
    advance: Callable[[], None],
) -> list[Trend]:
    """`key` is a path into the case file, or one of the family's short names. Every value is validated first."""
    known, parameter = case.family.parameters, _parameter(case, key)
    cases = _varied(case, parameter.keys if key in known else (key,), values)
    chosen = [case.claim(claim).id for claim in claims or parameter.claims] or [
        each.claim.id for each in case.written if key not in known
    ]
    if not chosen and parameter.comparison is None:
        others = f", or vary one of {', '.join(known)}" if known else ""
        raise InvalidInput(f"--vary {key}: name the claims to follow with --claim{others}")
    points = list(workers.each(_point, [(varied, key, chosen, seed) for varied in cases.values()], advance))
    by_claim = {claim: {value: point[claim] for value, point in zip(cases, points, strict=True)} for claim in points[0]}
    return [trend for claim, results in by_claim.items() for trend in _trends(claim, results)]


def _trends(claim: str, results: Mapping[Fraction, Found]) -> list[Trend]:
    """One trend for each relation, at the index (such as a player) where it fails most often or is tightest."""
    rows = [row for _, _, comparisons in results.values() for row in comparisons]
    trends = []
    for label in dict.fromkeys(row.label for row in rows) or [""]:
        own = [row for row in rows if row.label == label]
        failures = Counter(row.place for row in own if row.status == "fails")
        worst = max(own, key=lambda row: (failures[row.place], row.ratio or 0), default=None)
        place = worst.place if worst else ()
        points = tuple(
            Point(value, word, reason, next((row for row in each if (row.label, row.place) == (label, place)), None))
            for value, (word, reason, each) in results.items()
        )
        trends.append(Trend(claim, f"{label} ({', '.join(place)})" if place else label, points))
    return trends
