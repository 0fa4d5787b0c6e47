"""The reports of searches: making one, joining several, and rewriting the points in one."""

from collections.abc import Callable, Mapping
from typing import Any

from lemmalab.verify.kernel.evidence import Trials

COUNTS = ("evaluations", "points", "admissible")


def replayed(witness: Mapping[str, Any], bits: int) -> Trials:
    """The result of a search that a saved witness has made needless."""
    report = {"replayed": True, "evaluations": 0, "points": 1, "admissible": 1}
    return Trials([witness], bits, ("the saved witness was replayed, with no search",), report=report)


def with_points_mapped(report: Mapping[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    """Applies a function to every point in a report."""

    def row(own: Mapping[str, Any]) -> dict[str, Any]:
        return {**own, "point": change(own["point"])}

    changes: dict[str, Callable[[Any], Any]] = {
        "undefined": row,
        "tie": row,
        "suspected": change,
        "needed": change,
        "tightness": lambda rows: list(map(row, rows)),
        "growth": lambda growth: {**growth, "points": list(filter(None, map(change, growth["points"])))},
    }
    return {key: changes[key](value) if key in changes else value for key, value in report.items()}


def joined(tables: Trials, *others: Trials) -> Trials:
    """Joins the results of several searches. One with no admissible point raises no doubt if another has such a
    point. Of `tables`, only the counts and the notes are taken."""
    own = [each for each in others if each.points or each.report.get("admissible")] or [others[0]]
    own.sort(key=lambda each: (not each.suspicion, not each.doubt))
    report = {key: value for each in reversed(own) for key, value in each.report.items()}
    report |= {key: sum(each.report.get(key, 0) for each in (tables, *others)) for key in COUNTS}
    rows = sorted((row for each in own for row in each.report.get("tightness", ())), key=lambda row: row["ratio"])
    if rows:
        worst = {(row["link"], *row["sizes"].values()): row for row in rows}
        report["tightness"] = [worst[key] for key in sorted(worst)]
    return Trials(
        [point for each in own for point in each.points],
        max(each.bits for each in own),
        (*dict.fromkeys(note for each in own for note in each.notes), *tables.notes),
        next((each.doubt for each in own if each.doubt), ""),
        next((each.suspicion for each in own if each.suspicion), ""),
        report,
    )
