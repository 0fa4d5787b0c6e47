"""Results as JSON values."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from decimal import Decimal
from typing import Any

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.rules.table import rules
from lemmalab.verify.engine.check import Result
from lemmalab.verify.engine.family import Family
from lemmalab.verify.engine.solve import Solution, Value
from lemmalab.verify.kernel.outcome import Comparison
from lemmalab.verify.runs.sweep import Trend


def number(value: Decimal | None) -> float | str | None:
    """A JSON number; a string if no double comes near it, since JSON has no infinity."""
    if value is None:
        return None
    in_range = value.is_finite() and (not value or sys.float_info.min <= abs(value) <= sys.float_info.max)
    return float(value) if in_range else str(value)


def comparison(row: Comparison | None) -> dict[str, Any]:
    """Both sides of a relation. Every key is there even if no relation is."""
    sides = {side: number(getattr(row, side, None)) for side in ("observed", "ratio", "simulated")}
    return {
        "relation": row and row.label,
        "at": list(row.place) if row else [],
        **sides,
        "bound": number(row.shown_bound if row else None),
        "observed_is": row and row.observed_is,
        "parameters": {name: number(value) for name, value in row.shown.items()} if row else {},
    }


def rule(name: str) -> dict[str, Any]:
    """A rule of the table, without its statement."""
    return {"name": name, "title": rules()[name].title, "source": rules()[name].source}


def _evidence(checked: Result) -> dict[str, Any]:
    """The keys that only some verdicts have."""
    record, files = dict[str, Any](), checked.rendering.files if checked.rendering else {}
    for key, ending in (("witness_latex", ".witness.tex"), ("witness_script", ".witness.py")):
        if ending in files:
            record[key] = files[ending]
    if checked.derived:
        record |= {"printed": checked.statement, "derived": list(checked.derived)}
    if theorem := checked.verdict.theorem:
        record |= {"rules": list(map(rule, theorem.rules)), "unused": list(theorem.unused)}
    if checked.search:
        record["search"] = checked.search
    if checked.dropped:
        record["dropped"] = [{"hypothesis": text, **result(each)} for text, each in checked.dropped.items()]
    return record


def result(checked: Result) -> dict[str, Any]:
    """The record of one claim's verdict."""
    verdict = checked.verdict
    return {
        "case": checked.case,
        "claim": checked.claim,
        "verdict": verdict.word,
        "reason": verdict.reason,
        "scope": "; ".join(checked.scope),
        **comparison(verdict.headline),
        "vacuous": verdict.vacuous,
        "witness": checked.witness,
        **_evidence(checked),
        "hypotheses": [asdict(hypothesis) for hypothesis in verdict.hypotheses],
        "conclusion": verdict.conclusion,
        "comparisons": [
            {**comparison(row), "status": row.status, "vacuous": row.vacuous} for row in verdict.comparisons
        ],
        "kind": checked.kind,
        "gaps": list(checked.gaps),
        **({"rests_on": list(checked.rests_on)} if checked.rests_on else {}),
        "expected": checked.expected,
        "as_expected": not checked.miss,
    }


def _shaped(value: Value) -> Any:
    held = value.entries
    rows = [list(map(number, row)) for row in held] if isinstance(held, tuple) else (held + 0.0).tolist()
    return (rows[0][0], [row[0] for row in rows], rows)[len(value.symbol.shape)]


def by_name(values: Sequence[Value], entry: Callable[[Value], Any]) -> dict[str, Any]:
    """An entry for each value. Those of a quantity with members are in a list, or in a table by member."""
    table: dict[str, Any] = {}
    for value in values:
        if value.member is None:
            table[value.name] = entry(value)
        elif value.listed:
            table.setdefault(value.name, []).append(entry(value))
        else:
            table.setdefault(value.name, {})[value.member] = entry(value)
    return table


def solution(solved: Solution) -> dict[str, Any]:
    """The quantities, and in the same layout one radius for each, which is null for a floating-point value.

    `wide` has the two ends of each rate whose midpoint must not be quoted.
    """
    tables = {
        "quantities": by_name(solved.values, _shaped),
        "radii": by_name(solved.values, lambda x: number(x.radius)),
    }
    wide = {value.name: list(map(number, value.ends)) for value in solved.values if value.ends}
    return {"case": solved.case.name, "summary": solved.summary, **tables, "wide": wide, "absent": dict(solved.absent)}


def trends(key: str, swept: Sequence[Trend]) -> dict[str, Any]:
    """The record of a sweep."""
    return {
        "vary": key,
        "trends": [
            {
                "claim": trend.claim,
                "relation": trend.label,
                "rates": trend.rates(),
                "points": [
                    {
                        "value": float(each.value),
                        "verdict": each.verdict,
                        "reason": each.reason,
                        "vacuous": each.vacuous,
                        **comparison(each.comparison),
                    }
                    for each in trend.points
                ],
            }
            for trend in swept
        ],
    }


def claim(forms: Sequence[tuple[Family, Claim]]) -> dict[str, Any]:
    """An entry of the catalogue, in the terms of the first of its models."""
    entry = forms[0][1]
    return {
        "id": entry.id,
        "models": [family.model for family, _ in forms],
        "title": entry.title,
        "statement": entry.statement,
        "kind": entry.kind,
        "standing": entry.standing,
        "source": str(entry.source),
        "hypotheses": [hypothesis.text for hypothesis in entry.hypotheses],
        "reading": list(entry.reading),
        "rests_on": [step.id for step in entry.rests_on],
        "twins": [twin.change for twin in entry.twins],
    }


def stored(document: Mapping[str, Any]) -> str:
    """The text of a JSON file."""
    return json.dumps(document, indent=1, allow_nan=False) + "\n"
