"""Searching the data of a model for a counterexample to a claim about its solution.

Each point costs a certified solution, so there are few. An equation that is wrong fails at almost every point.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from lemmalab.theory.core.budget import SECOND
from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.language.instances import size_variables
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.search.draws import Draws
from lemmalab.verify.search.exact import Examiner
from lemmalab.verify.search.points import Array, Point, exact_identity, in_domain, rounded
from lemmalab.verify.search.reports import replayed
from lemmalab.verify.search.shrink import cut_to, written_length
from lemmalab.verify.search.stages import BUDGET, search_statement

_EVALUATIONS = 30_000  # of a budget, for one solution: the default is then 60 solutions
_BEFORE_PROVERS, _IF_PROVED, _FOR_SHRINKING = 3, 8, 150
_FEWEST = 40  # attempts at a solution before a search gives up
_DRAWS = 12  # for each solution: a point that misses a hypothesis costs little
Witness = Mapping[str, Any]


class Trial(NamedTuple):
    """The kernel's finding at a point, the precision that it needs, and a reason unless it refutes or passes."""

    word: Literal["refutes", "passes", "undefined", "undecided", "unsolved", "left out"]
    bits: int = 0
    reason: str = ""


def _simpler(variable: Variable, array: Array) -> Iterator[Array]:
    one = exact_identity(len(array), array.shape[1])
    whole = np.array([[Fraction(round(entry)) for entry in row] for row in array])
    options = [0 * one, one, *([one * Fraction(1, 2), 2 * one] if array.size == 1 else []), whole, np.sign(array)]
    return (in_domain(variable, each) for each in (*options, rounded(array, 1)))


def _simpler_entries(variable: Variable, array: Array, place: tuple[int, ...]) -> Iterator[Array]:
    for value in (0, 1, round(array[place])):
        option = array.copy()
        option[place] = Fraction(value)
        yield in_domain(variable, option)


class DataSearch:
    """`setting` has the variables, and the hypotheses on them alone. `data` has values for the first of them, or all.

    With `fixed`, these are the only values that those may take. `trial` solves the model and judges the claim.
    """

    def __init__(
        self, setting: Statement, trial: Callable[[Witness], Trial], view: View, data: Witness | None, *, fixed: bool
    ) -> None:
        self._setting, self._trial, self._view, self._data = setting, trial, view, data
        self._examine, self._start = Examiner(setting, view), Point()
        if data is not None:
            given = replace(setting, variables=tuple(x for x in setting.variables if x.symbol.name in data))
            self._start = Examiner(replace(given, assumptions=(), claim=()), view).point(data)
        self._fixed = self._start if fixed else {}
        self._draws = Draws(self._examine, view.generator(), self._fixed)
        self._seen, self._passed = Counter[str](), list[tuple[Point, int]]()
        self._reasons, self._undefined = dict[str, str](), dict[str, Any]()

    @property
    def _solutions(self) -> int:
        return self._seen.total() - self._seen["left out"]

    def _tried(self, point: Point) -> Trial:
        found = self._trial(self._examine.json(point))
        self._seen[found.word] += 1
        self._reasons.setdefault(found.word, found.reason)
        return found

    def _points(self) -> Iterator[Point | None]:
        """Yields the case's data, then random points. While few pass, every other one is near a known admissible
        point."""
        base = Draws(self._examine, self._view.generator(), self._start)
        known = base.point(next(base.sizes())) if self._start else None
        yield known
        for count, sizes in enumerate(self._draws.sizes()):
            yield self._draws.point(sizes)
            if count == _DRAWS and not self._solutions:
                found = search_statement(self._setting, self._view, lambda: True, 0.02).points
                yield (known := self._examine.point(found[0]) if found else known)
            if known and count >= _DRAWS // 2 and len(self._passed) < count / 4:
                yield self._draws.point(self._examine.sizes(known), known, Fraction(1, 10 ** (1 + count % 2)))

    def _is_thin(self, point: Point) -> bool:
        """Whether the claim has a value at points very near this one, at which it has none."""
        near = (self._draws.point(self._examine.sizes(point), point, Fraction(1, 10**4)) for _ in range(4))
        words = (self._tried(each).word for each in near if each)
        return next((word for word in words if word not in ("left out", "unsolved")), "undefined") != "undefined"

    def run(self, is_proved: Callable[[], bool]) -> Trials:
        """Tries points until one refutes the claim or enough pass. Once a few have passed it asks the provers, and
        with a proof it needs only enough points to show that the claim is defined."""
        options = self._view.instance.options
        with suppress(ValueError, TooLarge):
            if options.saved is not None and (saved := self._trial(options.saved)).word == "refutes":
                return replayed(self._examine.json(self._examine.point(options.saved)), saved.bits)
        budget = max((options.budget or BUDGET) // _EVALUATIONS, _BEFORE_PROVERS) if self._setting.variables else 1
        for count, point in enumerate(islice(self._points(), _DRAWS * max(budget, _FEWEST))):
            if point is None:
                continue
            found = self._tried(point)
            if found.word == "refutes":
                return self._refuted(point, found.bits, on_data=count == 0)
            if found.word == "passes":
                self._passed.append((point, found.bits))
            elif found.word == "undefined" and not self._undefined and not self._is_thin(point):
                self._undefined = {"point": self._examine.json(point), "reason": found.reason, "thin": False}
            enough = len(self._passed) >= _BEFORE_PROVERS and is_proved() and len(self._passed) >= _IF_PROVED
            if enough or len(self._passed) >= budget or self._solutions >= max(2 * budget, _FEWEST):
                break
        if self._undefined:
            return self._summary([], f"the claim is undefined on more than a thin set: {self._undefined['reason']}")
        if not self._passed:
            return self._summary([], doubt=self._why_none())
        is_open = not is_proved() and self._seen["undecided"]
        doubt = f"the claim was not decided at some data: {self._reasons['undecided']}" if is_open else ""
        return self._summary(self._passed[:1], doubt, (f"it was judged at {len(self._passed)} certified solutions",))

    def _why_none(self) -> str:
        for word, words in (("undecided", "the claim was decided at no data"), ("undefined", "the claim has no value")):
            if self._seen[word]:
                return f"{words}: {self._reasons[word]}"
        if self._seen["unsolved"]:
            return f"no admissible data with a certified solution were found; at the first, {self._reasons['unsolved']}"
        reason = self._reasons.get("left out", "the sizes are too large")
        return f"no data were found that meet the hypotheses; at the first, {reason}"

    def _summary(self, points: list[tuple[Point, int]], doubt: str = "", notes: tuple[str, ...] = ()) -> Trials:
        sizes = {str(own): own for own in (self._examine.sizes(point) for point, _ in self._passed)}
        report = {
            "replayed": False,
            "evaluations": self._solutions,
            "points": self._seen.total(),
            "admissible": self._solutions - self._seen["unsolved"],
            "sizes": list(sizes.values()),
            **({"undefined": self._undefined} if self._undefined else {}),
        }
        witnesses = [self._examine.json(point) for point, _ in points]
        return Trials(witnesses, max((bits for _, bits in points), default=0), notes, doubt, report=report)

    def _refuted(self, point: Point, bits: int, *, on_data: bool) -> Trials:
        """Shrinks the witness, first its sizes, then its arrays, then their entries, and reports it."""
        summary, limit = self._summary([]), self._solutions + _FOR_SHRINKING

        def take(option: Point | None) -> bool:
            nonlocal point, bits
            if option is None or self._solutions >= limit:
                return False
            found = self._tried(option := self._draws.on_equations(option))
            point, bits = (option, found.bits) if found.word == "refutes" else (point, bits)
            return found.word == "refutes"

        def simplify(variable: Variable, options: Iterator[Array]) -> None:
            plainer = {str(x): x for x in options if written_length(x) < written_length(point[variable.symbol]) - 1e-9}
            any(take(point | {variable.symbol: each}) for each in sorted(plainer.values(), key=written_length))

        examine = self._examine.allowing(SECOND)
        for each in (x for x in size_variables(self._setting) if x.symbol not in self._fixed):
            sizes, low = examine.sizes(point), int(each.interval.low or 0)
            smaller = ({**sizes, each.symbol.name: k} for k in range(low, min(sizes[each.symbol.name], low + 4)))
            any(take(cut_to(examine, point, own, keep_last=last)) for own in smaller for last in (False, True))
        sizes = examine.sizes(point)
        free = [
            x for x in examine.instance(point).variables if x.symbol not in self._fixed and x.symbol.name not in sizes
        ]
        for each in free:
            simplify(each, _simpler(each, point[each.symbol]))
        for each in free:
            for place in np.ndindex(point[each.symbol].shape):
                simplify(each, _simpler_entries(each, point[each.symbol], place))
        notes = ("it also fails on the case's own data",) if on_data and not self._fixed else ()
        return replace(self._summary([(point, bits)], notes=notes), report={**summary.report, "on_data": on_data})
