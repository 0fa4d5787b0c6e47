"""The contents of a referee's report, for HTML and LaTeX alike. All text here is plain, and each format escapes it."""

import json
import math
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from lemmalab.verify.engine.check import Checked, Result
from lemmalab.verify.files.case_files import BUNDLED
from lemmalab.verify.files.output import certificate_name
from lemmalab.verify.kernel.outcome import Comparison
from lemmalab.verify.report import verdicts
from lemmalab.verify.report.searches import entries
from lemmalab.verify.report.text import short

_MOST_ROWS = 12  # comparisons of one claim
_LONGEST_VALUE = 400  # characters of a witness's entry


@dataclass(frozen=True)
class Row:
    """One comparison. `marks` place its sides along the figure's axis, from 0 to 1."""

    label: str
    status: str
    observed: str
    sign: str
    bound: str
    ratio: str
    marks: Mapping[str, float]


@dataclass(frozen=True)
class Entry:
    """One claim on one case. `facts` are labelled lines of text; `axis` is the figure's low end, scale and high end."""

    anchor: str
    result: Result
    facts: Sequence[tuple[str, Sequence[str]]]
    rows: Sequence[Row]
    axis: tuple[str, str, str] | None
    witness: Sequence[str]
    command: tuple[str, str]


@dataclass(frozen=True)
class Report:
    """The whole report. `attention` groups by claim the entries that were not as expected, then others that failed."""

    headline: str
    counts: Sequence[tuple[str, int, str]]
    attention: Sequence[tuple[Sequence[Entry], str]]
    errors: Sequence[str]
    cases: Sequence[tuple[Checked, Sequence[Entry]]]
    provenance: str


def _axis(rows: Sequence[Comparison]) -> tuple[list[dict[str, float]], tuple[str, str, str] | None]:
    """Places each row's sides on one axis, which is logarithmic if all are positive and span a factor over 100."""
    sides = [
        {
            name: value
            for name in ("observed", "simulated", "bound")
            if (value := getattr(row, name)) is not None and value.is_finite() and row.shown_bound is not None
        }
        for row in rows
    ]
    values = [value for own in sides for value in own.values()]
    if not values:
        return [{} for _ in rows], None
    low, high = min(values), max(values)
    if low > 0 and high > 100 * low:
        low, high = (Decimal(10) ** rounding(end.log10()) for rounding, end in ((math.floor, low), (math.ceil, high)))
        place, scale = (lambda x: float((x / low).log10() / (high / low).log10())), "logarithmic"
    else:
        low, high = (min(low, Decimal(0)), max(high, Decimal(0))) if any(values) else (Decimal(-1), Decimal(1))
        place, scale = (lambda x: float((x - low) / (high - low))), "linear"
    marks = [{name: place(value) for name, value in own.items()} for own in sides]
    return marks, (short(low, 3), scale, short(high, 3))


def _observed(row: Comparison) -> str:
    number = short(row.observed, 6)
    return number if row.observed_is in ("value", "truth") else f"{number} ({row.observed_is})".lstrip()


def _rows(result: Result) -> tuple[list[Row], tuple[str, str, str] | None]:
    """The deciding comparison first, then those that fail, then the tightest."""
    verdict = result.verdict
    ranked = sorted(
        verdict.comparisons, key=lambda row: (row != verdict.headline, row.status == "holds", -(row.ratio or 0))
    )
    marks, axis = _axis(ranked[:_MOST_ROWS])
    return [
        Row(
            ", ".join((row.label, *row.place)),
            f"{row.status}, vacuous" if row.vacuous else row.status,
            _observed(row),
            "" if row.shown_bound is None else {"<=": "≤", "==": "="}.get(row.sign, row.sign),
            short(row.shown_bound, 6),
            short(row.ratio, 3),
            own,
        )
        for row, own in zip(ranked, marks, strict=False)
    ], axis


def _facts(result: Result) -> Iterator[tuple[str, Sequence[str]]]:
    verdict, failed = result.verdict, result.verdict.word in ("refuted", "suspect")
    yield "Source", [f"{result.source} ({result.standing})" if result.source else "yours"]
    yield (
        "Hypotheses",
        [
            f"{each.text}: holds" if each.status == "holds" else f"{each.text}: {each.status} ({each.reason})"
            for each in verdict.hypotheses
        ],
    )
    yield "Verdict", [f"{verdict.word}: {verdicts.MEANINGS[verdict.word]}", *filter(None, [verdict.reason])]
    if result.miss:
        yield "Not as expected", [f"It {verdicts.missed(result)}."]
    if verdict.vacuous:
        yield "Vacuous", ["The bound is no better than a trivial one."]
    yield "Scope", result.scope
    yield "Its author's proof", [f"rests on {', '.join(result.rests_on)}"] if result.rests_on else []
    yield "Gap", [f"Its proof rests on {step}, which is false in general." for step in result.gaps]
    yield (
        "Used by",
        [f"{other} has a gap in its proof here, and is judged on its own." for other in result.used_by if failed],
    )
    yield (
        "Worst ratios",
        [
            f"{row['link']}{''.join(f', {name} = {size}' for name, size in row['sizes'].items())}: {row['ratio']:.4g}"
            for row in result.search.get("tightness", ())[:_MOST_ROWS]
        ],
    )
    if (more := len(verdict.comparisons) - _MOST_ROWS) > 0:
        yield "Not shown", [f"{more} more comparisons, which results.json has"]


def _witness(point: Mapping[str, Any]) -> Iterator[str]:
    for name, value in point.items():
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else entries(value, rough=False)
        yield f"{name} = {text if len(text) <= _LONGEST_VALUE else '(long; results.json has it)'}"


def _command(case: Checked, result: Result, options: Sequence[str]) -> tuple[str, str]:
    if result.certificate:
        return "Recheck, in this report's folder", shlex.join(
            ["lemmalab", "recheck", certificate_name(result.case, result.claim)]
        )
    subject = ["falsify", result.claim]
    if case.path:
        subject = ["check", case.name if case.path.is_relative_to(BUNDLED) else str(case.path), "--claim", result.claim]
    return "Repeat; this verdict has no certificate", shlex.join(["lemmalab", *subject, *options])


def _standing(result: Result) -> str:
    """The summary's label for an entry. A property that an instance lacks is not a fault of the property's source."""
    return "not as expected" if result.miss else "a property" if result.kind == "property" else result.standing


def _entries(case: Checked, number: int, options: Sequence[str]) -> Iterator[Entry]:
    for position, result in enumerate(case.results, start=1):
        facts = [(label, lines) for label, lines in _facts(result) if lines]
        witness, command = list(_witness(result.witness or {})), _command(case, result, options)
        yield Entry(f"claim-{number}-{position}", result, facts, *_rows(result), witness, command)


def build_report(checked: Sequence[Checked], seed: int, budget: int | None, versions: Mapping[str, str]) -> Report:
    """The report on a run. The seed and the budget go into the commands that repeat its verdicts."""
    options = ["--seed", str(seed), *(["--budget", str(budget)] if budget else [])]
    cases = [(case, list(_entries(case, i, options))) for i, case in enumerate(checked, start=1) if case.results]
    everyone = [entry for _, own in cases for entry in own]
    counts = Counter(entry.result.verdict.word for entry in everyone)
    doubtful = [
        entry
        for entry in everyone
        if entry.result.miss or entry.result.verdict.word in ("refuted", "suspect", "inconclusive")
    ]
    doubtful.sort(key=lambda entry: (not entry.result.miss, _standing(entry.result) != "as printed"))
    groups: dict[tuple[str, str, str], list[Entry]] = {}
    for entry in doubtful:
        groups.setdefault((entry.result.claim, entry.result.verdict.word, _standing(entry.result)), []).append(entry)
    return Report(
        f"{verdicts.tally(checked)}. {verdicts.outcome(checked)}",
        [(word, counts[word], meaning) for word, meaning in verdicts.MEANINGS.items() if counts[word]],
        [(group, standing) for (_, _, standing), group in groups.items()],
        [str(failure) for case in checked for failure in case.failures],
        cases,
        f"Seed {seed}. " + ", ".join(f"{name} {version}" for name, version in versions.items()) + ".",
    )
