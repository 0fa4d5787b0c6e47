"""Searching a statement with unknown functions, operators or sets: for a table, and then among explicit members."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.language.regularity import missing_regularity
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.search.classes.estimation import Estimation
from lemmalab.verify.search.classes.explicit import WithMembers
from lemmalab.verify.search.classes.properties import unknowns
from lemmalab.verify.search.reports import joined, with_points_mapped
from lemmalab.verify.search.witnesses import Violation, violation

OrdinarySearch = Callable[[Statement, View, Callable[[], bool], float], Trials]
_FOR_TABLES, _FOR_PIECEWISE, _FOR_QUADRATICS = 0.3, 0.3, 0.2
_BEFORE_PROVERS = 0.1  # of the work for tables
_WITH_CONSTANTS = 0.5  # for each sort of member, since no table is sought
_USUAL_WORK, _USUAL_BUDGET = 10 * SECOND, 500_000
_MOST_TABLES = 12  # that are given to the kernel
_DEFINED = "that each part has a value"  # in place of a hypothesis about the parameters of a member


class _Driver:
    def __init__(self, statement: Statement, view: View) -> None:
        self._statement, self._view, self._kernel_work = statement, view, Budget(4 * SECOND)

    def _violation(self, statement: Statement, witness: Mapping[str, Any]) -> Violation | None:
        return violation(statement, witness, self._view, self._kernel_work)

    def among_tables(self, share: float) -> Trials:
        """Solves performance-estimation problems. The result has a point only if the kernel confirms it as a
        witness."""
        scale = (self._view.instance.options.budget or _USUAL_BUDGET) / _USUAL_BUDGET
        budget = Budget(share * _FOR_TABLES * _USUAL_WORK * max(scale, 0.1))
        estimation, bits = Estimation(self._statement, self._view.generator(), budget), 0
        points = list[dict[str, Any]]()
        for witness in islice(estimation.witnesses(), _MOST_TABLES):
            if failing := self._violation(self._statement, witness):
                points, bits = [witness], failing.bits
                break
        report = {
            "replayed": False,
            "sizes": [],
            "evaluations": estimation.solved,
            "points": len(points),
            "admissible": len(points),
        }
        note = f"performance-estimation problems solved: {estimation.solved}"
        return Trials(points, bits, (note,) if estimation.solved else (), report=report)

    def among_members(
        self, search: Callable[[Statement], Trials], *, quadratic: bool
    ) -> tuple[Trials, Violation | None]:
        """Searches among explicit members. Returns the result in terms of the original statement, and any violation."""
        explicit = WithMembers(self._statement, quadratic=quadratic)
        found, view = search(explicit.statement), replace(self._view, computing=None)

        def translated(point: Mapping[str, Any]) -> dict[str, Any]:
            with suppress(NoValue, ValueError):
                return explicit.witness(point, view)
            return {}

        report = with_points_mapped(found.report, translated)
        needed = report.get("undefined", {}).get("hypothesis", "")
        if any(f"{x.symbol.name}." in needed for x in unknowns(self._statement)):
            report["undefined"]["hypothesis"] = _DEFINED
            notes = tuple(note.replace(needed, _DEFINED) for note in found.notes)
            found = replace(found, doubt=found.doubt.replace(needed, _DEFINED), notes=notes)
        points = list(filter(None, map(translated, found.points)))
        if len(found.points) == 1 and self._violation(explicit.statement, found.points[0]):
            if points and (failing := self._violation(self._statement, points[0])):
                return replace(found, points=points, bits=failing.bits, report=report), failing
            found = replace(found, doubt="an explicit member violates the claim, but gave no exact witness")
        return replace(found, points=points, report=report), None


def search_classes(
    statement: Statement, view: View, is_proved: Callable[[], bool], share: float, search: OrdinarySearch
) -> Trials:
    """Searches for a table, then among quadratics, then among piecewise quadratics, with this share of the usual
    work."""
    driver = _Driver(statement, view)
    with np.errstate(all="ignore"):
        tables = driver.among_tables(share * _BEFORE_PROVERS)
        if not tables.points and not is_proved():
            tables = driver.among_tables(share)
    if tables.points:
        return tables

    def search_among(share: float, explicit: Statement) -> Trials:
        return search(explicit, view, is_proved, share)

    found, uncertified = list[Trials](), list[Trials]()
    for quadratic, part in ((True, _FOR_QUADRATICS), (False, _FOR_PIECEWISE)):
        own_share = share * (_WITH_CONSTANTS if statement.constants else part)
        own, failing = driver.among_members(partial(search_among, own_share), quadratic=quadratic)
        if (failing and failing.rigorous) or "growth" in own.report:
            return own
        (uncertified if failing else found).append(own)
    if uncertified:
        return uncertified[0]
    trials, doubt = joined(tables, *found), missing_regularity(statement)
    return replace(trials, points=[], doubt=doubt) if doubt and not trials.suspicion else trials
