"""Searching a statement whose families have members of different sizes: each of its variants in turn."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.language.statement import Statement, Variant
from lemmalab.theory.language.variants import listed, with_whole_families
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.search.classes.driver import joined
from lemmalab.verify.search.witnesses import violation


def _with_whole_families(variant: Variant, found: Trials) -> Trials:
    def row(own: Mapping[str, Any]) -> dict[str, Any]:
        sizes = {"sizes": {**variant.fixed, **own["sizes"]}} if "sizes" in own else {}
        return {**own, **sizes, "point": with_whole_families(variant, own["point"])}

    report = dict(found.report)
    report |= {key: row(report[key]) for key in ("undefined", "tie") if key in report}
    report |= {key: with_whole_families(variant, report[key]) for key in ("suspected", "needed") if key in report}
    if "tightness" in report:  # of the many choices of sizes, only each link's worst
        worst = {each["link"]: each for each in sorted(report["tightness"], key=lambda each: round(each["ratio"], 6))}
        report["tightness"] = list(map(row, worst.values()))
    report["sizes"] = [{**variant.fixed, **sizes} for sizes in report.get("sizes", ())]
    notes = tuple(f"for {listed(variant.fixed)}: {note}" if variant.fixed else note for note in found.notes)
    return replace(found, points=[with_whole_families(variant, x) for x in found.points], notes=notes, report=report)


def search_variants(statement: Statement, view: View, search: Callable[[Statement, float], Trials]) -> Trials:
    """`search` takes a share of the work. A variant with no admissible point counts for nothing."""
    found, work = list[Trials](), Budget(4 * SECOND)
    for variant in statement.variants:
        found.append(own := _with_whole_families(variant, search(variant.statement, 1 / len(statement.variants))))
        if len(own.points) == 1 and (fails := violation(statement, own.points[0], view, work)) and fails.rigorous:
            return own
    whole = joined(Trials([]), *found)
    idle = [
        f"nothing was searched for {listed(variant.fixed)}: {own.doubt}"
        for variant, own in zip(statement.variants, found, strict=True)
        if whole.points and not own.points
    ]
    searched = [sizes for own in found for sizes in own.report["sizes"]]
    return replace(whole, notes=(*whole.notes, *idle), report={**whole.report, "sizes": searched})
