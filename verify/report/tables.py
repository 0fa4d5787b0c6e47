"""Solutions, sweeps and the catalogue, for the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby

from rich.text import Text

from lemmalab.theory.core.claim import Claim
from lemmalab.verify.engine.family import Family
from lemmalab.verify.engine.solve import Solution, Value
from lemmalab.verify.report import verdicts
from lemmalab.verify.report.text import plain, short, wrapped
from lemmalab.verify.runs.sweep import PREDICTION, Trend

_MOST_SHOWN = 12  # members of a quantity, and rows or columns of a matrix
_KINDS = {
    "theorem": "true on every instance, so a failure fails the run",
    "false in general": "some instance refutes it, though it may hold on yours",
    "property": "an instance may have it or lack it",
}


def _radius(values: Sequence[Value]) -> str:
    radii = [value.radius for value in values]
    if None in radii:
        return "floating point"
    if any(value.ends for value in values):
        return "only enclosed"
    widest = max(radius or 0 for radius in radii)
    return f"+/- {short(widest)}" if widest else "exact"


def _digits(entry: Decimal, value: Value, count: int) -> str:
    """The entry, with no digit past the radius's first. An entry far smaller than its radius is printed as 0."""
    if value.ends:
        return f"between {short(value.ends[0], 7)} and {short(value.ends[1], 7)}"
    if value.radius:
        count = max(1, min(count, entry.adjusted() - value.radius.adjusted() + 1))
    return short(entry if abs(entry) * 20 >= (value.radius or 0) else 0, count)


def _entries(value: Value) -> Iterator[str]:
    if max(shape := (len(value.entries), len(value.entries[0]))) > _MOST_SHOWN:
        yield f"({shape[0]} by {shape[1]}; --json prints it)"
        return
    rows = [[row[0] for row in value.rows]] if len(value.symbol.shape) < 2 else value.rows
    digits = 10 if len(rows[0]) <= 3 else 7 if len(rows[0]) == 4 else 4
    for row in rows:
        yield "  ".join(_digits(entry, value, digits).rjust(digits + 5 if len(row) > 1 else 0) for entry in row)


def solution_lines(solution: Solution) -> Iterator[Text]:
    """Each quantity with its meaning and the radius of its enclosure."""
    yield wrapped(f"{solution.case.name}: {solution.summary}", style="bold")
    for name, group in groupby(solution.values, lambda value: value.name):
        values = list(group)
        yield wrapped(f"{name}: {values[0].symbol.meaning} ({_radius(values)})", style="cyan", hang=2)
        shown = values[:_MOST_SHOWN]
        if values[0].member is not None and not values[0].symbol.shape:
            yield wrapped("   ".join(f"{value.member}={_digits(value.rows[0][0], value, 7)}" for value in shown), 4)
        else:
            margin = max(len(plain(value.member or "")[:12]) for value in shown)
            for value in shown:
                for i, line in enumerate(_entries(value)):
                    yield wrapped(
                        f"{'' if i else plain(value.member or '')[:12]:<{margin}} {line}", 4 if margin else 3, hang=8
                    )
        if len(values) > len(shown):
            yield wrapped(f"and {len(values) - len(shown)} more; --json prints them", 4)
    for reason in dict.fromkeys(solution.absent.values()):
        names = [name for name, why in solution.absent.items() if why == reason]
        yield wrapped(f"Absent: {', '.join(names)} ({reason})", style="dim", hang=2)


def sweep_lines(key: str, trends: Sequence[Trend]) -> Iterator[Text]:
    """One table for each trend, with its fitted rates."""
    for trend in trends:
        bound = "predicted" if trend.claim == PREDICTION else "bound"
        yield wrapped(f"{trend.claim}: {trend.label}", style="bold")
        yield verdicts.heading(plain(key)[-21:], bound)
        for point in trend.points:
            yield verdicts.columns(short(float(point.value), 6), point.verdict or "", point.comparison)
            if point.comparison is None:
                yield wrapped(point.reason or "left out here", 4, "dim")
            if point.vacuous:
                yield wrapped(verdicts.VACUOUS, 4, "dim")
        rates = [
            f"{bound if side == 'bound' else side} {rate:.2f}"
            for side, rate in trend.rates().items()
            if rate is not None
        ]
        if rates:
            yield wrapped(f"Fitted exponent a in {key}^a, on the range tried: {', '.join(rates)}")
        yield Text()
    yield from verdicts.marks([point.comparison for trend in trends for point in trend.points if point.comparison])


def catalogue_lines(claims: Iterable[Claim]) -> Iterator[Text]:
    """A line for each claim, by kind."""
    everyone = list(claims)
    for kind, meaning in _KINDS.items():
        yield Text(f"{kind}: {meaning}", "bold")
        yield from (wrapped(f"{claim.id:<34}{claim.title}", 2, hang=34) for claim in everyone if claim.kind == kind)


def entry_lines(forms: Sequence[tuple[Family, Claim]]) -> Iterator[Text]:
    """A claim's statement, source and status, in each form that it has."""
    for _, group in groupby(forms, lambda form: id(form[1])):
        shared = list(group)
        yield from _claim_lines(shared[0][1], [family.model for family, _ in shared])


def _claim_lines(claim: Claim, models: Sequence[str]) -> Iterator[Text]:
    yield wrapped(f"{claim.id}: {claim.title}", style="bold")
    yield wrapped(claim.statement, 2)
    sections = {
        "Models": [", ".join(models)],
        "Source": [f"{claim.source} ({claim.standing})"],
        "Status": [f"{claim.kind}: {_KINDS[claim.kind]}"],
        "Hypotheses": [hypothesis.text for hypothesis in claim.hypotheses],
        "How it is read": list(claim.reading),
        "Rests on": [f"{step.id} ({step.kind})" for step in claim.rests_on],
        "Wrong twin, which the same check catches": [twin.change for twin in claim.twins],
    }
    for title, lines in sections.items():
        if lines:
            yield Text(title, "cyan")
            yield from (wrapped(f"- {line}", 2, hang=2) for line in lines)
