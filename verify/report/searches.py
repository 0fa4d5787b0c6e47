"""The results of a search, for the terminal: its witness, its coverage, and the worst ratios that it found."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import groupby
from typing import Any

from rich.text import Text

from lemmalab.verify.engine.check import Result
from lemmalab.verify.report.text import short, wrapped

_LONGEST_VALUE = 600  # characters
_WORDS = ("formula", "table")  # the keys of a function, an operator or a set that hold no number


def entries(value: Any, *, rough: bool) -> str:
    """A witness's value on one line."""
    if isinstance(value, list):
        return f"[{', '.join(entries(each, rough=rough) for each in value)}]"
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{key}: {entries(x, rough=rough and key not in _WORDS)}" for key, x in value.items()) + "}"
        )
    if rough and isinstance(value, str) and len(value) > 8:
        top, _, bottom = value.partition("/")
        return short(Decimal(top) / Decimal(bottom or 1), 4)
    return value if isinstance(value, str) else json.dumps(value)


def point_lines(heading: str, point: Mapping[str, Any], *, rough: bool = False) -> Iterator[Text]:
    """A value on each line. If `rough`, long fractions are rounded."""
    yield wrapped(heading, 4, hang=2)
    for name, value in point.items():
        text = entries(value, rough=rough)
        yield wrapped(f"{name} = {text if len(text) <= _LONGEST_VALUE else '(long; --json prints it)'}", 6, hang=4)


def _tightness(rows: list[dict[str, Any]], links: int, *, brief: bool) -> Iterator[Text]:
    """If `brief`, only the worst size of each link, and no point."""
    tops = []
    for link, group in groupby(sorted(rows, key=lambda row: row["link"]), lambda row: row["link"]):
        own = list(group)
        tops.append(max(own, key=lambda row: round(row["ratio"], 6)))
        sizes = "; ".join(
            f"{', '.join(f'{name}={size}' for name, size in row['sizes'].items())}: {row['ratio']:.4g}".lstrip(": ")
            for row in (tops[-1:] if brief else own)
        )
        if not brief and len(own) > 1 and len({f"{row['ratio']:.4g}" for row in own}) == 1:
            sizes = f"{own[0]['ratio']:.4g} at each of {len(own)} sizes"
        which = f" for {link}" if links > 1 else ""
        yield wrapped(f"Worst ratio found{which} (the true worst is no less): {sizes}", 4, hang=2)
    top = max(tops, key=lambda row: row["ratio"])
    heading = f"The tightest is {top['link']}, at about" if links > 1 else "The worst is at about"
    yield from () if brief else point_lines(heading, top["point"], rough=True)


def _proof_lines(result: Result) -> Iterator[Text]:
    """What a proof cites and does not need, or how far the provers got."""
    theorem = result.verdict.theorem
    notes = [result.search.get("unproved") if result.verdict.word != "refuted" else None]
    if theorem:
        notes = [
            result.search.get("proof_replayed"),
            theorem.rules and f"rules (`lemmalab explain RULE` states one): {', '.join(theorem.rules)}",
            theorem.unused and f"not needed: {'; '.join(theorem.unused)}",
        ]
    yield from (wrapped(f"{note[0].upper()}{note[1:]}.", 4, hang=2) for note in notes if note)


def search_lines(result: Result) -> Iterator[Text]:
    """The lines about a result's search; none if it had no search."""
    search = result.search
    if not search:
        return
    yield from _proof_lines(result)
    if result.instance and result.rendering:
        yield wrapped("Witness:", 4)
        yield from (wrapped(line, 6, hang=4) for line in result.rendering.files[".witness.toml"].splitlines() if line)
    elif result.witness and result.verdict.word == "refuted":
        yield from point_lines(
            "It fails on [data], and on this smaller witness:" if search.get("on_data") else "Witness:", result.witness
        )
    if "suspected" in search:
        yield from point_lines("Suspected at about", search["suspected"], rough=True)
    if "needed" in search:
        yield from point_lines("The most is needed at about", search["needed"], rough=True)
    if search["replayed"]:
        yield wrapped("The saved witness was replayed, with no search.", 4)
    else:
        yield wrapped(
            "{admissible} of {points} points were admissible; {evaluations} evaluations.".format(**search),
            4,
        )
    if undefined := search.get("undefined"):
        heading = f"It is undefined ({undefined['reason']}) at points such as"
        if undefined["thin"]:
            heading = f"It needs {undefined['hypothesis']}, which fails on a thin set, at points such as"
        yield from point_lines(heading, undefined["point"], rough=True)
    if tie := search.get("tie"):
        yield from point_lines("The sides meet at about", tie["point"], rough=True)
    if search.get("tightness"):
        yield from _tightness(
            search["tightness"], len(result.verdict.comparisons), brief=result.verdict.word == "proved"
        )
    for hypothesis, weaker in result.dropped.items():
        if weaker.verdict.word == "refuted" and weaker.witness:
            yield from point_lines(f"Without {hypothesis}, it is refuted:", weaker.witness)
        else:
            reason = f": {weaker.verdict.reason}" if weaker.verdict.word == "inconclusive" else ""
            yield wrapped(f"Without {hypothesis}, it is {weaker.verdict.word}{reason}.", 4, hang=2)
