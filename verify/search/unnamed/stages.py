"""The whole search: a point that defeats every value, then growth of the value needed, then the claim with a value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.unnamed import for_every_value
from lemmalab.theory.language.variables import Interval
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.search.exact import Examiner
from lemmalab.verify.search.reports import COUNTS
from lemmalab.verify.search.unnamed.growth import EXTREME, Efforts, Growth, Need, Trend
from lemmalab.verify.search.witnesses import violation

Ordinary = Callable[[Statement, float], Trials]  # searches a statement with no constants, on a share of the budget
_WORK = 5 * SECOND
_USUAL_BUDGET = 200_000  # evaluations for which there is that much work
_ROOM = 100  # how many times the greatest need seen is then tried by the ordinary search


def _with_constants(
    efforts: Efforts, witness: Mapping[str, Any], effort: Fraction, held: frozenset[str] | None = None
) -> dict[str, Any]:
    values = efforts.values(effort, held)
    whole = {x.symbol.name for x in efforts.statement.constants if x.kind == "integer"}
    return {**witness, **{name: int(value) if name in whole else str(value) for name, value in values.items()}}


def _values_in_words(efforts: Efforts, need: Need, held: frozenset[str]) -> str:
    """The values of the constants that were being measured."""
    own = [x for x in efforts.statement.constants if efforts.dependencies(x) <= held]
    values = efforts.values(need.effort)

    def text(value: Fraction, ends: Interval) -> str:
        if near := [end for end in (ends.low, ends.high) if end and 0 < abs(value - end) < abs(end) / 100]:
            return f"{near[0]} {'+' if value > near[0] else '-'} {float(abs(value - near[0])):.3g}"
        return f"{float(value):.3g}"

    return ", ".join(f"{x.symbol.name} = {text(values[x.symbol.name], x.interval)}" for x in own)


def _is_violated(statement: Statement, view: View, found: Trials) -> bool:
    work = Budget(2 * SECOND)
    return any(violation(statement, witness, view, work) for witness in found.points)


def _fails_alike(efforts: Efforts, need: Need) -> bool:
    """Whether one and the same link fails at the point for all efforts. If not, a value in between may serve."""
    examiners = (Examiner(efforts.fixed(Fraction(10) ** k), efforts.view) for k in (*range(-6, 7), 29))
    outcomes = (each.allowing(SECOND / 10)(each.point(need.witness), 256)[0] for each in examiners)
    return bool(set.intersection(*({x.label for x in each.comparisons if x.status == "fails"} for each in outcomes)))


def _suspected(efforts: Efforts, growth: Growth, held: frozenset[str], report: dict[str, Any]) -> Trials:
    points = [_with_constants(efforts, need.witness, need.effort, held) for need in growth.points]
    report |= {"suspected": points[-1], "growth": {"variable": growth.variable, "rate": growth.rate, "points": points}}
    failing = "; ".join(_values_in_words(efforts, need, held) for need in growth.points)
    suspicion = f"the constant needed grows with {growth.variable}, {growth.rate}: certified points defeat {failing}"
    return Trials([], suspicion=suspicion, report=report)


def defeating_search(statement: Statement, view: View, ordinary: Ordinary, share: float) -> tuple[Trials, bool]:
    """The search for a point that defeats every value of the constants, and whether it has found one."""
    every = for_every_value(statement)
    found = ordinary(replace(every, variables=tuple(replace(x, may_depend_on=None) for x in every.variables)), share)
    return found, _is_violated(statement, view, found)


def search_with_constants(statement: Statement, view: View, ordinary: Ordinary, share: float) -> Trials:
    """Searches a statement with unnamed constants. The points that it returns have values for the constants too."""
    efforts = Efforts(statement, view)
    symbols = {x.symbol for x in statement.constants}
    defeat, is_defeated = defeating_search(statement, view, ordinary, 0.25)
    if is_defeated:
        return defeat
    counts = {"replayed": False, **{key: defeat.report.get(key, 0) for key in COUNTS}}
    if any(link.sign == "==" and symbols & free_symbols(link.left - link.right) for link in statement.links):
        return Trials([], doubt="no value is sought for a constant in an equation; define it under let", report=counts)
    sets = list(dict.fromkeys(map(efforts.dependencies, statement.constants)))
    work = (
        share * _WORK * min(max((view.instance.options.budget or _USUAL_BUDGET) / _USUAL_BUDGET, 0.2), 100) / len(sets)
    )
    needs, trends = list[tuple[Need, frozenset[str]]](), list[Trend]()
    for held in sets:
        trends.append(trend := Trend(efforts, held, work))
        growth = trend.growth()
        for climber in trend.climbers:
            counts["evaluations"] += climber.points
            counts["points"] += climber.points
            counts["admissible"] += climber.admissible
        if growth:
            return _suspected(efforts, growth, held, counts)
        if (need := trend.largest()) and need.effort > EXTREME / 10:
            if not _fails_alike(efforts, need):
                doubt = "neither end of a constant's interval helps everywhere; give it a value under let"
                return Trials([], doubt=doubt, report=counts)
            report = counts | {"suspected": _with_constants(efforts, need.witness, need.effort, held)}
            suspicion = f"a certified point defeats each value tried, up to {_values_in_words(efforts, need, held)}"
            return Trials([], suspicion=suspicion, report=report)
        needs += [(need, held)] if need else []
    return _with_a_value(efforts, needs, ordinary, trends, counts)


def _past_thresholds(efforts: Efforts, trend: Trend, need: Fraction, found: Trials) -> Trials:
    """A point that a threshold just above the need admits. With more room there may be none within reach."""
    for effort in (need * room for room in (_ROOM, 2, Fraction(11, 10))):
        if witness := trend.served(effort):
            return Trials([_with_constants(efforts, witness, effort)], 256)
    return replace(found, points=[], doubt="no admissible point was found with the value that the constants need")


def _with_a_value(
    efforts: Efforts,
    needs: list[tuple[Need, frozenset[str]]],
    ordinary: Ordinary,
    trends: Sequence[Trend],
    counts: Mapping[str, Any],
) -> Trials:
    """The ordinary search, with room above the greatest need. A constant that may vary gets all the room there is.

    If the need could not be measured, a violation shows only that the value was too small, so larger ones are tried.
    """
    varying = any(map(efforts.dependencies, efforts.statement.constants))
    greatest = max((need.effort for need, _ in needs), default=Fraction(1, _ROOM))
    doubt = next((trend.doubt for trend in trends if trend.doubt), "")
    for power in (1,) if varying or (needs and not doubt) else (1, 2, 4):
        effort = EXTREME if varying else greatest * _ROOM**power
        found = ordinary(efforts.fixed(effort), 0.25)
        if not (is_violated := _is_violated(efforts.fixed(effort), efforts.view, found)):
            break
    report = {key: value for key, value in found.report.items() if key != "tightness"}
    report |= {key: counts[key] + report.get(key, 0) for key in COUNTS}
    if is_violated and not varying:
        suspicion = f"a certified point defeats a value {_ROOM**power} times as far out as any other point needed"
        report["suspected"] = _with_constants(efforts, found.points[0], effort)
        return Trials([], suspicion=suspicion, report=report)
    is_open = not found.report.get("admissible") or (varying and report.get("undefined", {}).get("thin", True))
    found = replace(found, points=[_with_constants(efforts, x, effort) for x in found.points], notes=found.notes[1:])
    if efforts.are_thresholds and is_open:
        found = _past_thresholds(efforts, max(trends, key=lambda each: len(each.held)), greatest, found)
        report = {key: value for key, value in report.items() if key not in ("suspected", "tie")}
    most_seen = (_values_in_words(efforts, *each) for each in needs)
    notes = [f"the value needed stayed bounded; the most seen is just past {each}" for each in most_seen]
    if needs:
        need, held = max(needs, key=lambda each: each[0].effort)
        report["needed"] = _with_constants(efforts, need.witness, need.effort, held)
        tight = _with_constants(efforts, need.witness, need.effort * Fraction(11, 10), held)
        found = replace(found, points=[tight, *found.points])
    return replace(found, notes=(*notes, *found.notes), doubt=found.doubt or doubt, report=report)
