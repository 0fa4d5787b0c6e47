"""A whole check, for the terminal. With several cases, a summary comes first."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from lemmalab.verify.engine.check import Checked, Result
from lemmalab.verify.report import verdicts
from lemmalab.verify.report.text import plain, wrapped

_MOST_FOLDERS = 6
_MORE = (
    "For more: `lemmalab check CASE`, `lemmalab explain CLAIM`, `-v` for every verdict, or `--out DIR` for a report."
)
_HEADS = {word: "n/a" if word == "not-applicable" else word[:9] for word in verdicts.MEANINGS} | {
    "inconclusive": "inconcl."
}


def _by_folder(checked: Sequence[Checked]) -> Iterator[Text]:
    folders: dict[str, Counter[str]] = {}
    for each in checked:
        counts = folders.setdefault(each.path.absolute().parent.name if each.path else "", Counter())
        counts.update(result.verdict.word for result in each.results)
    if 1 < len(folders) <= _MOST_FOLDERS:
        yield Text(" " * 16 + "".join(f"  {head}" for head in _HEADS.values()), "underline")
        for name, counts in folders.items():
            cells = (f"{counts[word] or '.':>{len(head) + 2}}" for word, head in _HEADS.items())
            yield Text(f"{plain(name)[:16]:<16}{''.join(cells)}")


def _summary(checked: Sequence[Checked], results: Sequence[Result]) -> Iterator[Text]:
    yield wrapped(f"{verdicts.tally(checked)}. {verdicts.outcome(checked)}", style="bold")
    yield from _by_folder(checked)
    yield from verdicts.meanings(results)
    printed = dict.fromkeys(
        each.claim
        for each in results
        if (each.verdict.word, each.standing) == ("refuted", "as printed") and each.kind != "property"
    )
    if printed:
        yield wrapped(f"Refuted as printed in their sources: {', '.join(printed)}.", hang=2)
    yield Text()


def lines(checked: Sequence[Checked], *, verbose: bool, brief: bool = False) -> Iterator[Text]:
    """If `brief`, there is only the summary."""
    results = [result for each in checked for result in each.results]
    if len(checked) > 1:
        yield from _summary(checked, results)
    if brief:
        yield wrapped(_MORE, style="dim")
    else:
        for each in (each for each in checked if each.results):
            yield from verdicts.case_table(each, verbose=verbose)
        if len(checked) <= 1:
            yield from verdicts.meanings(results)
        yield from verdicts.marks([result.verdict.headline for result in results if result.verdict.headline])
    if not brief or any(each.failures for each in checked) or any(result.miss for result in results):
        yield from verdicts.closing(checked)
