"""The verdicts of a check, for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from lemmalab.verify.engine.check import Checked, Result
from lemmalab.verify.kernel.outcome import Comparison
from lemmalab.verify.kernel.verdict import Word
from lemmalab.verify.report.searches import point_lines, search_lines
from lemmalab.verify.report.text import WIDTH, counted, plain, short, wrapped

VACUOUS = "vacuous: no better than a trivial bound"
MEANINGS: dict[Word, str] = {
    "proved": "holds on every instance; each step was checked by machine",
    "certified": "holds on this instance, in exact or ball arithmetic",
    "supported": "holds in floating point, or at every point that was tried",
    "suspect": "a violation was seen, but not certified",
    "refuted": "the hypotheses and a violation are certified on a witness",
    "inconclusive": "undecided, for the reason given",
    "not-applicable": "a hypothesis is false on this instance",
}
STYLES = {"proved": "green", "certified": "green", "supported": "cyan", "suspect": "yellow", "refuted": "red"}
_MARKS = {"upper bound": "<=", "lower bound": ">=", "simulated": "~", "failure probability, at least": "P>="}
_MARK_MEANINGS = {
    "upper bound": "<= marks an upper bound on the observed side",
    "lower bound": ">= marks a lower bound",
    "simulated": "~ marks a simulated value",
    "failure probability, at least": "P>= marks the probability of failing, set against the one allowed",
}


def observed(comparison: Comparison) -> str:
    """The observed side, marked if it is not the value itself."""
    return "" if comparison.observed is None else _MARKS.get(comparison.observed_is, "") + short(comparison.observed, 3)


def columns(first: str, word: str, comparison: Comparison | None) -> Text:
    """One line of the table, after a line of its own for a name that is too long for its column."""
    name = plain(first)
    line = Text(f"{name:<21} " if len(name) <= 21 else f"{name}\n{'':<22}").append(
        f"{word:<14}", STYLES.get(word, "dim")
    )
    if comparison and comparison.shown_bound is not None:
        cells = (observed(comparison), short(comparison.bound, 3), short(comparison.ratio), short(comparison.simulated))
        line.append("{:>12}{:>11}{:>9}{:>11}".format(*cells))
    line.rstrip()
    return line


def heading(first: str, bound: str = "bound") -> Text:
    """The table's heading."""
    return Text(f"{first:<21} {'verdict':<14}{'observed':>12}{bound:>11}{'ratio':>9}{'simulated':>11}", "underline")


def marks(comparisons: Sequence[Comparison]) -> Iterator[Text]:
    """A legend for the marks, such as <= and ~, that occur in a table."""
    used = [meaning for kind, meaning in _MARK_MEANINGS.items() if any(row.observed_is == kind for row in comparisons)]
    if used:
        yield wrapped(f"The ratio is observed / bound. {'; '.join(used)}.", style="dim")


def _about(result: Result) -> str:
    headline, parts = result.verdict.headline, [result.title]
    if headline and not result.derived:
        parts[0] += f" [{headline.label}{''.join(f', {name}' for name in headline.place)}]"
        if headline.shown:
            parts.append("with " + ", ".join(f"{name} = {short(x)}" for name, x in headline.shown.items()))
    elif result.standing == "yours" and not result.derived:
        parts[0] += f" [{result.statement}]"
    if result.verdict.tie:
        parts.append(result.verdict.tie)
    if result.verdict.vacuous:
        parts.append(VACUOUS)
    if result.gaps:
        parts.append(f"its proof has a gap at {', '.join(result.gaps)}")
    return "; ".join(parts)


def _reason(result: Result) -> str:
    """The verdict's reason, with "it" for a user's relation that a neighbouring line shows."""
    reason, headline = result.verdict.reason, result.verdict.headline
    if result.derived:
        return reason.replace(result.statement.partition(" for ")[0], "it")
    if result.standing == "yours" and headline and reason.startswith(f"{headline.label} "):
        return "it" + reason.removeprefix(headline.label)
    return reason


def missed(result: Result) -> str:
    """How the verdict falls short of what was asked."""
    word = f"{result.verdict.word} but vacuous" if result.verdict.vacuous else result.verdict.word
    if not result.asked:
        return f"is {word}, but is listed as a theorem"
    return f"is {word}, but {result.expected or 'supported or better'} was expected"


def _beside(result: Result) -> Iterator[Text]:
    """A refuted claim, above the equations that its model has for the same quantities."""
    if result.derived:
        yield wrapped(f"Printed: {result.statement}", 4, hang=9)
    for number, equation in enumerate(result.derived):
        yield wrapped(f"{'    with' if number else 'Derived:'} {equation}", 4, hang=9)


def case_table(checked: Checked, *, verbose: bool = False) -> Iterator[Text]:
    """A line for each claim, with what it is about and, unless it holds, the reason."""
    yield wrapped(checked.name if checked.title == checked.name else f"{checked.name}: {checked.title}", style="bold")
    yield heading("claim")
    previous = ""
    for result in checked.results:
        verdict = result.verdict
        yield columns(result.claim, verdict.word, verdict.headline)
        if verbose:
            yield from details(result)
            continue
        yield wrapped(_about(result), 4, "dim")
        if verdict.word not in ("proved", "certified", "supported") or (result.search and verdict.reason):
            is_repeated = verdict.reason == previous and len(previous) > WIDTH
            yield wrapped("Why: " + ("as above" if is_repeated else _reason(result)), 4)
            previous = verdict.reason
        yield from _beside(result)
        if result.miss and result.witness and not result.search:
            yield from point_lines("Witness:", result.witness)
        yield from search_lines(result)
    yield Text()


def details(result: Result) -> Iterator[Text]:
    """All that the verdict rests on: each hypothesis, both sides of each comparison, the witness and the scope."""
    verdict = result.verdict
    yield wrapped(_about(result), 4, "dim")
    if verdict.reason:
        yield wrapped(f"reason: {verdict.reason}", 4, hang=2)
    for hypothesis in verdict.hypotheses:
        yield wrapped(f"hypothesis {hypothesis.status}: {hypothesis.text}", 4, hang=2)
    for row in verdict.comparisons:
        sides = f"observed {short(row.observed, 6) or 'unknown'} ({row.observed_is}), bound {short(row.bound, 6)}"
        line = f"{row.status}: {', '.join((row.label, *row.place))}"
        yield wrapped(line if row.shown_bound is None else f"{line}: {sides}", 4, hang=2)
    yield from _beside(result)
    if result.witness and not result.search:
        yield from point_lines("witness:", result.witness)
    yield from search_lines(result)
    yield wrapped(f"scope: {'; '.join(result.scope)}", 4, hang=2)


def tally(checked: Sequence[Checked]) -> str:
    """The numbers of verdicts and cases, such as "8 verdicts on 2 cases"."""
    count = sum(len(each.results) for each in checked)
    idle = sum(not (each.results or each.failures) for each in checked)
    cases = len(checked) - idle
    left_out = f", leaving out {idle} with none of the claims asked for" if idle else ""
    return f"{counted(count, 'verdict')} on {counted(cases, 'case')}{left_out}"


def outcome(checked: Sequence[Checked]) -> str:
    """The whole run in one sentence."""
    results = [result for each in checked for result in each.results]
    if failed := sum(bool(each.failures) for each in checked):
        return f"{failed} of {len(checked)} cases failed, for the reasons given as errors."
    if misses := sum(bool(result.miss) for result in results):
        return f"{misses} {'is' if misses == 1 else 'are'} not as expected."
    return "As expected: every claim that was asked for has its verdict, and no theorem is contradicted."


def meanings(results: Sequence[Result]) -> Iterator[Text]:
    """The count and the meaning of each verdict that occurs."""
    counts = Counter(result.verdict.word for result in results)
    for word, meaning in MEANINGS.items():
        if counts[word]:
            yield Text(f"{counts[word]:>3} ").append(f"{word:<15}", STYLES.get(word, "dim")).append(meaning)


def closing(checked: Sequence[Checked]) -> Iterator[Text]:
    """The last lines: each verdict that was not as expected, or that all were."""
    misses = [result for each in checked for result in each.results if result.miss]
    for result in misses:
        yield wrapped(
            f"NOT AS EXPECTED: {plain(result.case)}, {result.claim} {missed(result)}.", style="bold red", hang=2
        )
    failed = any(each.failures for each in checked)
    if failed or not misses:
        yield wrapped(outcome(checked), style="bold red" if failed else "bold")
