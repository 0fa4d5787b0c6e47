"""The whole search: a saved witness, then violations, undefined points, ties, and how tight the claim is."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from lemmalab.theory.core.budget import SECOND, Budget, OutOfWork
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.kernel.outcome import Outcome
from lemmalab.verify.kernel.sampling import SAMPLED, TRIED
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.search import definedness
from lemmalab.verify.search.classes.driver import search_classes
from lemmalab.verify.search.classes.properties import shown_in_one_way, unknowns, with_plain_hypotheses
from lemmalab.verify.search.definedness import Gap
from lemmalab.verify.search.exact import Examiner
from lemmalab.verify.search.local_search import Explorer, has_ratio
from lemmalab.verify.search.points import Point, floats
from lemmalab.verify.search.reports import replayed
from lemmalab.verify.search.rounds import RoundSearch, Witness
from lemmalab.verify.search.sampled import sampling_doubt
from lemmalab.verify.search.scales import constants, with_case
from lemmalab.verify.search.shrink import at_smaller_sizes, shrink
from lemmalab.verify.search.ties import ties
from lemmalab.verify.search.unnamed.stages import search_with_constants
from lemmalab.verify.search.variants import search_variants
from lemmalab.verify.search.witnesses import violation

BUDGET = 1_800_000  # evaluations by default, unless the work runs out first
_FLOAT_WORK = 7 * SECOND  # it grows in proportion once the budget exceeds both what it allows and _SMALL_BUDGET
_SMALL_BUDGET = 100_000
_FOR_REQUIREMENTS, _FOR_RATIOS = 0.06, 0.12  # shares of the evaluations
_IF_PROVED = 0.2  # the share of the usual work that goes to the tightness of a proved claim
_EXACT_POINTS = 240  # given straight to the kernel; fewer on a small budget, unless the constants are beyond doubles
_OFTEN = 0.25  # this share of points with no value in floats withholds support, unless the kernel has examined them
_FEWEST_POINTS = 50  # at which a supported claim must have had a value; fewer on a small budget
_LEFT_OUT = "no rational point nearby meets the hypotheses"


def search_statement(statement: Statement, view: View, is_proved: Callable[[], bool], share: float = 1.0) -> Trials:
    """Searches, with the seed, the saved witness and this share of the budget of the view's options."""
    statement, saved = with_plain_hypotheses(statement), view.instance.options.saved
    if saved is not None and (found := violation(statement, saved, view, Budget(10 * SECOND))) and found.rigorous:
        whole = {each.symbol.name for each in statement.variables if each.kind == "integer"}
        point = {name: _as_integers(value) if name in whole else value for name, value in saved.items()}
        return replayed(point, found.bits)
    if statement.variants:
        return search_variants(statement, view, lambda x, part: search_statement(x, view, bool, share * part))
    if (everywhere := shown_in_one_way(statement, near=False)) is not statement:
        own = search_statement(shown_in_one_way(statement, near=True), view, is_proved, 0.3 * share)
        fails = len(own.points) == 1 and violation(statement, own.points[0], view, Budget(SECOND))
        return own if fails and fails.rigorous else search_statement(everywhere, view, is_proved, 0.7 * share)
    if unknowns(statement):
        return search_classes(statement, view, is_proved, share, search_statement)
    if statement.constants:
        with np.errstate(all="ignore"):
            return search_with_constants(
                statement, view, lambda x, part: search_statement(x, view, is_proved, share * part), share
            )
    with np.errstate(all="ignore"):
        return _Stages(statement, view, is_proved, share).run()


def _as_integers(value: Any) -> Any:
    """A saved witness holds every number as a rational string."""
    return {key: int(each) for key, each in value.items()} if isinstance(value, Mapping) else int(value)


def _listed(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name} = {size}" for name, size in sizes.items())


class _Stages:
    """Each stage has its own allowance of work in the kernel, so that a costly one cannot starve the next."""

    def __init__(self, statement: Statement, view: View, is_proved: Callable[[], bool], share: float) -> None:
        self._statement, self._view, self._is_proved, self._second = statement, view, is_proved, share * SECOND
        self._rng, self._examine = view.generator(), Examiner(statement, view)
        self._constants = constants(statement, self._examine.allowing(SECOND / 2).walker({}))
        self._constants = with_case(self._constants, statement, view)
        self._search = RoundSearch(self._examine, self._constants, share * _FLOAT_WORK, self._rng)
        self._total = share * (view.instance.options.budget or BUDGET)
        self._most_bits = 2048 if self._constants.beyond_doubles else 256
        self._bits, self._elsewhere, self._obstacle = 256, 0, ""
        self._report: dict[str, Any] = {"replayed": False}
        self._unexplained = 1.0  # the share of points with no value in floats, at one size, that withholds support

    def run(self) -> Trials:
        search = self._search
        self._examine.allowing(4 * SECOND)
        usual = np.clip(search.affordable * SECOND / self._second, _SMALL_BUDGET, BUDGET)
        factor = max(1, (self._view.instance.options.budget or 0) / usual)
        search.run(self._total * (1 - _FOR_REQUIREMENTS - _FOR_RATIOS), self._is_proved, factor)
        if not search.witness and not self._is_proved():
            self._sample_exactly()
        gap = None if search.witness else self._gap()
        if not search.witness and self._is_proved():
            self._second, self._total = _IF_PROVED * self._second, _IF_PROVED * self._total
        tight = [] if search.witness else self._tightest()
        tie = "" if search.witness or self._is_proved() else self._tie()
        points = [] if search.witness else [*self._ordinary_point(), *tight]
        notes = self._coverage()
        if gap:
            notes.append(self._described(gap))
        if found := search.witness or search.floating:
            self._report.pop("tightness", None)
            point, bits = self._shrunk(found) if search.witness else (found.point, found.bits)
            return Trials([self._examine.json(point)], bits, tuple(notes), report=self._report)
        reads = self._view.instance.reads
        notes[:0] = [each for each in (SAMPLED, TRIED) if each in reads]
        if SAMPLED in notes and points and not search.doubt and not self._is_proved():
            search.doubt = sampling_doubt(self._examine.allowing(1.5 * SECOND), search.explorers, points, reads)
        summary = Trials(list(map(self._examine.json, points)), self._bits, tuple(notes), report=self._report)
        if search.suspected:
            self._report["suspected"] = self._examine.json(search.suspected)
            return replace(summary, suspicion=search.doubt)
        if gap and not gap.thin:
            return replace(summary, points=[], doubt=notes.pop(), notes=tuple(notes))
        return replace(summary, doubt=search.doubt or tie or (self._too_little() if points else self._why_none()))

    def _shrunk(self, found: Witness) -> tuple[Point, int]:
        point, bits = at_smaller_sizes(self._examine.allowing(SECOND), found.point, found.bits)
        same = self._examine.sizes(point) == found.probe.space.sizes
        probe = found.probe if same else self._search.probe_at(self._examine.sizes(point), Budget()) or found.probe
        probe.space.budget = Budget(1.5 * SECOND)
        return shrink(self._examine.allowing(2 * SECOND), probe, point, bits)

    def _sample_exactly(self) -> None:
        count = _EXACT_POINTS if self._constants.beyond_doubles else int(min(_EXACT_POINTS, self._total / 200))
        self._examine.allowing(self._second * count / _EXACT_POINTS)
        explorers = self._search.by_size[:4]
        for explorer in explorers:
            explorer.probe.space.budget = Budget(SECOND / 10)
            with suppress(OutOfWork):
                if not self._search.witness:
                    self._search.try_exactly(explorer, count // len(explorers) + 1, self._rng)

    def _gap(self) -> Gap | None:
        """Looks for points where the claim has no value, and prefers a set of them that is not thin."""
        if not definedness.has_partial_operations(self._statement):
            return None
        needs = definedness.open_requirements(self._statement, Budget(SECOND / 2))
        if needs.claim:
            other = RoundSearch(
                Examiner(needs, self._view).allowing(SECOND), self._constants, 0.7 * self._second, self._rng
            )
            other.run(self._total * _FOR_REQUIREMENTS)
            self._elsewhere = other.evaluations
            if found := other.witness:
                found.probe.space.budget = Budget(SECOND / 2)
                point, _ = shrink(other.examine.allowing(SECOND / 2), found.probe, found.point, found.bits)
                if (gap := definedness.gap_at(self._examine.allowing(SECOND), point)) and not gap.thin:
                    return gap
            if other.suspected:
                return definedness.gap_off_equations(self._statement, other.examine.allowing(SECOND), other.suspected)
        self._examine.allowing(1.5 * SECOND)
        thin = None
        for explorer in sorted(
            self._search.by_size, key=lambda each: (bool(each.found.ordinary), not each.found.undefined)
        ):
            candidates = [values for _, values in (*explorer.found.undefined, *explorer.found.ordinary[:1])]
            explorer.probe.space.budget = Budget(SECOND / 20)
            with suppress(OutOfWork):  # so that every size is looked at, however small the budget
                candidates += [] if explorer.found.ordinary else explorer.sample(2)
            for values in [] if self._examine.is_spent else candidates:
                point = next(self._examine.near(explorer.probe, values))
                if self._search.tried(explorer.probe, point, 256)[0].status == "fails":
                    return None
                gap = definedness.gap_near(self._examine, explorer.probe, point, self._rng)
                if gap and not gap.thin:
                    return gap
                thin = thin or gap
            if self._examine.is_spent and explorer.found.undefined and not thin:
                self._unexplained = _OFTEN
        return thin

    def _described(self, gap: Gap) -> str:
        self._report["undefined"] = {
            "count": sum(each.found.unevaluated for each in self._search.explorers),
            "reason": gap.reason,
            "point": self._examine.json(gap.point),
            "hypothesis": gap.hypothesis,
            "thin": gap.thin,
        }
        if gap.thin:
            condition = gap.hypothesis or f"the claim is defined ({gap.reason})"
            return f"side condition: {condition}, which failed only on a thin set"
        advice = f"; assume {gap.hypothesis}" if gap.hypothesis else ""
        return f"the claim is undefined on more than a thin set ({gap.reason}){advice}"

    def _tightest(self) -> list[Point]:
        """Maximises the ratio of each line at each size. Returns each line's worst point, as the kernel confirms it."""
        search, rows, worst = self._search, [], dict[str, tuple[float, Point]]()
        doubles, balls, count = Budget(1.5 * self._second), Budget(1.5 * self._second), len(search.explorers)
        for place, explorer in enumerate(search.explorers):
            claim, explorer.space.budget = explorer.space.statement.claim, doubles
            lines = [i for i, line in enumerate(explorer.found.lines) if has_ratio(claim[line[0]])]
            self._examine.allowing(max(balls.left / (count - place), balls.limit / 3), balls)
            for i in lines:
                share = self._total * _FOR_RATIOS / count / len(lines)
                work = doubles.left / (count - place) / len(lines)
                if search.witness or search.follow(explorer, explorer.tighten(i, int(share), 0.7 * work), share):
                    return []
                if confirmed := list(self._confirmed_ratios(explorer, i)):
                    ratio, bits, point = max(confirmed, key=lambda each: round(each[0], 6))
                    link = claim[explorer.found.lines[i][0]]
                    text, sizes = (link.origin or link).text, dict(explorer.space.sizes)
                    rows.append({"link": text, "sizes": sizes, "ratio": ratio, "point": self._examine.json(point)})
                    worst[text] = max(worst.get(text, (ratio, point)), (ratio, point), key=lambda pair: pair[0])
                    self._bits = max(self._bits, bits)
        order = [each.space.sizes for each in search.by_size]
        self._report["tightness"] = sorted(rows, key=lambda row: order.index(row["sizes"]))
        return [point for _, point in worst.values()]

    def _confirmed_ratios(self, explorer: Explorer, line: int) -> Iterator[tuple[float, int, Point]]:
        """The kernel's ratio near each of the tightest points, until one is as large as it was in floats."""
        labels = {explorer.space.statement.claim[i].text for i in explorer.found.lines[line]}
        for promised, values in [] if self._examine.is_spent else explorer.found.tightest[line]:
            for point in self._examine.near(explorer.probe, values, longest_first=True):
                outcome, bits = self._for_a_ratio(explorer, point)
                # The upper end of a wide enclosure may be far above every ratio that occurs.
                rows = (x for x in outcome.comparisons if (x.status, x.observed_is) != ("undecided", "upper bound"))
                ratios = [float(x.ratio) for x in rows if x.label in labels and x.ratio is not None]
                if ratios and not outcome.has_open_strict_comparison:
                    yield max(ratios), bits, point
                    if max(ratios) > promised - 1e-4 * abs(promised):
                        return
                    break

    def _for_a_ratio(self, explorer: Explorer, point: Point) -> tuple[Outcome, int]:
        """Decides the claim for the sake of a ratio. An integral's enclosure is too wide for that, so its
        floating-point value, which the kernel uses past 256 bits, is tried first."""
        if any(is_call(part, "integral_over_set") for part in subterms(*self._statement.sides)):
            examine = copy(self._examine)
            examine.precisions = (512,)
            if (outcome := examine(point)[0]).status == "holds":
                return outcome, self._bits
        return self._search.tried(explorer.probe, point, self._most_bits)

    def _tie(self) -> str:
        self._examine.allowing(1.5 * self._second)
        for explorer in self._search.by_size:
            explorer.probe.space.budget = Budget(SECOND / 10)
            with suppress(NoValue, OutOfWork):
                for link, point in ties(self._examine, explorer):
                    nearby = self._examine.near(explorer.probe, floats([point]))  # the tie may be at a short point
                    if any(self._search.tried(explorer.probe, x)[0].status == "fails" for x in (point, *nearby)):
                        return ""
                    self._report["tie"] = {"link": link.text, "point": self._examine.json(point)}
                    return f"the sides of {link.text} cannot be separated, and if they are equal it is false"
        return ""

    def _ordinary_point(self) -> list[Point]:
        """One point of moderate size at which the claim is evaluated, and each strict link holds."""
        self._examine.allowing(2 * SECOND)
        explorers, strict = self._search.by_size, any(link.sign == "<" for link in self._statement.claim)
        # A proof needs only one admissible point, and that may be one where doubles overflow.
        kept = [(each, each.found.ordinary) for each in explorers]
        for explorer, candidates in kept + [(each, each.found.undefined) for each in explorers if self._is_proved()]:
            for point in (point for _, values in candidates for point in self._examine.near(explorer.probe, values)):
                outcome, bits = self._search.tried(explorer.probe, point, 2048 if strict else self._most_bits)
                if outcome.comparisons and not outcome.has_open_strict_comparison:
                    self._bits = max(self._bits, bits)
                    return [point]
                if self._obstacle in ("", _LEFT_OUT):  # one point that was rounded badly is not to blame for all
                    self._obstacle = _LEFT_OUT if outcome.status == "left out" else outcome.reason or self._obstacle
        return []

    def _coverage(self) -> list[str]:
        explorers = self._search.by_size
        searched = [dict(explorer.space.sizes) for explorer in explorers if explorer.found.admissible]
        self._report |= {
            "evaluations": self._search.evaluations + self._elsewhere,
            "points": sum(explorer.found.points for explorer in explorers),
            "admissible": sum(explorer.found.admissible for explorer in explorers),
            "sizes": searched,
        }
        counts = "{admissible} of {points} points were admissible, in {evaluations} evaluations".format(**self._report)
        notes = [f"{counts} with seed {self._view.instance.options.seed}"]
        if searched and searched[0]:
            tried = {name: [sizes[name] for sizes in searched] for name in searched[0]}
            notes.append(
                "sizes " + ", ".join(f"{name} from {min(each)} to {max(each)}" for name, each in tried.items())
            )
        return notes + [
            f"it takes too much work to search {_listed(sizes)}" for sizes in self._search.too_costly[:1] if sizes
        ]

    def _too_little(self) -> str:
        """Returns a doubt if the claim had a value at too few points to be supported, and otherwise nothing."""
        findings = [each.found for each in self._search.by_size if each.space.dimension]
        count = sum(each.admissible - each.unevaluated for each in findings)
        if findings and count < min(_FEWEST_POINTS, self._total / 200):
            return f"the claim could be evaluated at only {count} admissible points"
        for each in findings:
            if each.admissible >= _FEWEST_POINTS and each.unevaluated >= self._unexplained * each.admissible:
                where = f" with {_listed(each.space.sizes)}" if each.space.sizes else ""
                return f"in floats the claim has no value at {each.unevaluated} of {each.admissible} points{where}"
        return ""

    def _why_none(self) -> str:
        report = self._report
        if not self._search.explorers and not self._search.too_costly:
            return "at all the sizes that were tried, the claim is empty or past the limits"
        if not report["points"]:
            return "evaluating the statement takes more work than the budget allows"
        if "undefined" in report:
            return f"the claim is undefined at the admissible points that were tried ({report['undefined']['reason']})"
        if report["admissible"]:
            cause = self._obstacle or "doubles overflow there"
            return f"points were admissible in floating point, but the claim could be decided at none ({cause})"
        return "no admissible point was found; the hypotheses may contradict each other, or hold only on a thin set"
