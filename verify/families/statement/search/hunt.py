"""The whole search: a saved witness first, then all sizes in rounds of growing effort, within a budget."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from lemmalab.theory.language.statement import Statement
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.statement.search.exact import Examiner, Point, kernel_values
from lemmalab.verify.families.statement.search.explore import Explorer
from lemmalab.verify.families.statement.search.margins import OutOfBudget, Probe, excess
from lemmalab.verify.families.statement.search.shrink import shrink
from lemmalab.verify.families.statement.search.space import Space, Values, size_choices
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.outcome import Outcome

BUDGET = 1_500_000  # evaluations; by default fewer for a costly statement, so that all take about as long
_WORK = 3e7  # evaluations times the cost of each
_ROUNDS = (0.01, 0.07, 0.3, 0.62)
_MOST_EXAMINED = 60
_CLEAR = 1e-6  # a relative violation that rounding the point cannot explain


@dataclass(frozen=True)
class Hunt:
    """What a search found. `summary` is all of it but the points."""

    points: list[Point]
    summary: Trials

    def trials(self) -> Trials:
        """The points, for the kernel at its current precision."""
        return replace(self.summary, points=[list(kernel_values(point).values()) for point in self.points])


@dataclass
class _Search:
    examine: Examiner
    explorers: list[Explorer]
    witness: tuple[Explorer, Point, int] | None = None
    examined: int = 0
    doubt: str = ""
    suspicion: str = ""
    suspected: dict[str, Any] = field(default_factory=dict)

    def json(self, point: Point) -> dict[str, Any]:
        """A point as a witness is written."""
        values, variables = kernel_values(point), self.examine.statement.variables
        return {
            x.symbol.name: int(values[x.symbol])
            if x.kind == "integer"
            else rationals.to_json(values[x.symbol], x.symbol.shape)
            for x in variables
        }

    def run(self, budget: int | None, is_proved: Callable[[], bool]) -> None:
        """After a hit, smaller sizes get two more rounds. A claim that stands two and is proved needs no more."""
        costs = np.array([explorer.probe.cost() for explorer in self.explorers])
        shares = 1 / np.sqrt(costs) / np.sum(1 / np.sqrt(costs))
        total = budget or min(BUDGET, _WORK / float(shares @ costs))
        last, count = len(_ROUNDS), len(self.explorers)
        for number in range(len(_ROUNDS)):
            if number == 2 and not self.witness and is_proved():
                return
            for position, explorer in enumerate(self.explorers[:count] if number <= last else []):
                due = total * shares[position] * sum(_ROUNDS[: number + 1]) - explorer.probe.evaluations
                left = total - sum(each.probe.evaluations for each in self.explorers)
                if due > 0 and self._explore(explorer, int(due) + 1, left):
                    last, count = min(last, number + 2), position
                    break

    def _explore(self, explorer: Explorer, due: int, left: float) -> bool:
        explorer.probe.allowed = explorer.probe.evaluations + left
        try:
            return any(self._confirm(explorer) for _ in explorer.explore(due))
        except OutOfBudget:
            return self._confirm(explorer)
        finally:
            explorer.probe.allowed = np.inf

    def _confirm(self, explorer: Explorer) -> bool:
        candidates, explorer.violations = explorer.violations, []
        for size, values in candidates[:3] if self.examined < _MOST_EXAMINED else []:
            self.examined += 10 if self.doubt else 1
            for point in self.examine.near(explorer.probe, values):
                outcome, bits = self.examine(point, 2**20 if size > _CLEAR else 256)
                if outcome.status == "fails":
                    self.witness = explorer, point, bits
                    return True
            if size > _CLEAR and not outcome.undefined:
                self._note_failure(point, outcome, explorer, values)
        return False

    def _note_failure(self, point: Point, outcome: Outcome, explorer: Explorer, values: Values) -> None:
        """A clear violation in floats that the kernel neither confirms nor explains."""
        equations = [link.text for line in self.examine.statement.assumptions for link in line if link.sign == "=="]
        unmet = [text for text in equations if any(text in reason for reason in (outcome.reason, *outcome.notes))]
        if unmet and self.examine(point, claim_alone=True)[0].status == "fails" and explorer.probe.persists(values):
            self.doubt = (
                self.doubt or f"a violation was seen in floating point, but no rational point was found with {unmet[0]}"
            )
            strict = [link for link in explorer.probe.hypotheses if link.sign == "<"]
            if all(excess(link, explorer.space.walker(values))[0] < -_CLEAR for link in strict):
                self.suspected = self.suspected or self.json(point)
        elif outcome.status == "undecided" and "could not be shown to be" in outcome.reason:
            self.doubt = self.doubt or f"a violation in floating point could not be certified: {outcome.reason}"

    def first(self, explorer: Explorer, candidates: list[Values], wanted: str) -> tuple[Point, Outcome] | None:
        """The first rational point near a candidate at which the claim is evaluated, or else is `undefined`."""
        for values in candidates:
            for point in list(self.examine.near(explorer.probe, values))[:: 1 if wanted != "tight" else -1]:
                outcome, bits = self.examine(point, 256)
                if outcome.status == "fails":
                    self.witness = self.witness or (explorer, point, bits)
                if outcome.undefined if wanted == "undefined" else outcome.comparisons:
                    return point, outcome
        return None

    def tightness(self) -> tuple[list[Point], list[dict[str, Any]]]:
        """For each link and size, the worst ratio that the kernel confirms; and the worst point of each link."""
        rows, worst = [], dict[int, tuple[float, Point]]()
        for explorer in self.explorers:
            for i, link in enumerate(self.examine.statement.claim):
                found = link.sign != "==" and self.first(
                    explorer, [values for _, values in explorer.tightest[i]], "tight"
                )
                ratios = [row.ratio for row in found[1].comparisons if row.label == link.text] if found else []
                if found and ratios and ratios[0] is not None:
                    rows.append(
                        {
                            "link": link.text,
                            "sizes": dict(explorer.space.sizes),
                            "ratio": float(ratios[0]),
                            "point": self.json(found[0]),
                        }
                    )
                    worst[i] = max(
                        worst.get(i, (-np.inf, found[0])), (float(ratios[0]), found[0]), key=lambda pair: pair[0]
                    )
        return [point for _, point in worst.values()], rows


def _saved(statement: Statement, view: View, examine: Examiner, witness: Mapping[str, Any]) -> Hunt | None:
    symbols = [variable.symbol for variable in statement.variables]
    for values in view.point_from(witness, symbols):
        rows = [value.rows if isinstance(value, Matrix) else [[value]] for value in values]
        point = {
            symbol: np.array([[Fraction(int(entry.p), int(entry.q)) for entry in row] for row in each])
            for symbol, each in zip(symbols, rows, strict=True)
        }
        outcome, bits = examine(point)
        if outcome.status == "fails":
            report = {"replayed": True, "evaluations": 0, "points": 1, "admissible": 1}
            return Hunt([point], Trials([], bits, ("the saved witness was replayed, with no search",), report=report))
    return None


def hunt(statement: Statement, view: View, is_proved: Callable[[], bool]) -> Hunt:
    """Searches, with the seed, the budget and the saved witness of the view's options."""
    options, rng, examine = view.instance.options, view.generator(), Examiner(statement, replace(view, computing=""))
    if options.saved is not None and (replayed := _saved(statement, view, examine, options.saved)):
        return replayed
    with np.errstate(all="ignore"):
        explorers = [Explorer(Probe(Space(statement, sizes, rng)), rng) for sizes in size_choices(statement)]
        search = _Search(examine, explorers)
        if explorers:
            search.run(options.budget, is_proved)
        report: dict[str, Any] = {
            "replayed": False,
            "evaluations": sum(explorer.probe.evaluations for explorer in explorers),
            "points": sum(explorer.points for explorer in explorers),
            "admissible": sum(explorer.admissible for explorer in explorers),
            "sizes": [dict(explorer.space.sizes) for explorer in explorers],
        }
        return _conclude(search, report, options.seed)


def _conclude(search: _Search, report: dict[str, Any], seed: int) -> Hunt:
    explorers = search.explorers
    counts = "{admissible} of {points} points were admissible, in {evaluations} evaluations".format(**report)
    notes = [f"{counts} with seed {seed}"]
    if explorers and explorers[0].space.sizes:
        tried = {name: [each.space.sizes[name] for each in explorers] for name in explorers[0].space.sizes}
        notes.append("sizes " + ", ".join(f"{name} from {min(each)} to {max(each)}" for name, each in tried.items()))
    undefined = next(filter(None, (search.first(each, each.undefined, "undefined") for each in explorers)), None)
    if undefined:
        count, (point, outcome) = sum(each.unevaluated for each in explorers), undefined
        report["undefined"] = {"count": count, "reason": outcome.reason, "point": search.json(point)}
        notes.append(f"the claim is undefined at some admissible points ({outcome.reason}), so a hypothesis is missing")
    points: list[Point] = []
    if search.witness is None:
        points, report["tightness"] = search.tightness()
        plain = next(filter(None, (search.first(each, each.ordinary, "ordinary") for each in explorers)), None)
        points = [plain[0], *points] if plain else points
    if search.witness is not None:
        explorer, point, bits = search.witness
        point, bits = shrink(search.examine, explorer.probe, point, bits)
        report.pop("tightness", None)
        return Hunt([point], Trials([], bits, tuple(notes), report=report))
    if search.suspected:
        report["suspected"] = search.suspected
        return Hunt(points, Trials([], 256, tuple(notes), suspicion=search.doubt, report=report))
    return Hunt(points, Trials([], 256, tuple(notes), search.doubt if points else _why_none(report), report=report))


def _why_none(report: Mapping[str, Any]) -> str:
    if "undefined" in report:
        return f"the claim is undefined at the admissible points that were tried ({report['undefined']['reason']})"
    if report["admissible"]:
        return "points were admissible in floating point, but the claim could be evaluated exactly at none"
    return "no admissible point was found; the hypotheses may contradict each other, or hold only on a thin set"
