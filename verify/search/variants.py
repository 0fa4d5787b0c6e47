"""Searching a statement whose families have members of different sizes: each of its variants in turn."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.language.statement import Statement, Variant
from lemmalab.theory.language.variants import listed, with_whole_families
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.search.reports import joined, with_points_mapped
from lemmalab.verify.search.witnesses import violation


def _with_whole_families(variant: Variant, found: Trials) -> Trials:
    report = with_points_mapped(found.report, partial(with_whole_families, variant))
    if "tightness" in report:  # of the many choices of sizes, only each link's worst
        worst = {each["link"]: each for each in sorted(report["tightness"], key=lambda each: round(each["ratio"], 6))}
        report["tightness"] = [{**row, "sizes": {**variant.fixed, **row["sizes"]}} for row in worst.values()]
    report["sizes"] = [{**variant.fixed, **sizes} for sizes in report.get("sizes", ())]
    notes = tuple(f"for {listed(variant.fixed)}: {note}" if variant.fixed else note for note in found.notes)
    return replace(found, points=[with_whole_families(variant, x) for x in found.points], notes=notes, report=report)


def search_variants(statement: Statement, view: View, search: Callable[[Statement, float], Trials]) -> Trials:
    """Gives each variant an equal share of the work. One with no admissible point is named in a note."""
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
