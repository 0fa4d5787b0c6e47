"""Asserting claims from Python."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from lemmalab.verify.engine.case import Case, load_case, locate
from lemmalab.verify.engine.check import Request, Result, check_case
from lemmalab.verify.engine.errors import InvalidInput, unknown
from lemmalab.verify.engine.judge import FOR
from lemmalab.verify.kernel.verdict import Word
from lemmalab.verify.report import verdicts
from lemmalab.verify.report.text import plain

Claims = str | Iterable[str] | None


def _named(case: Case, claim: Claims) -> tuple[str, ...]:
    names, known = (claim,) if isinstance(claim, str) else tuple(claim or ()), [each.id for each in case.family.claims]
    if claim is not None and not names:
        raise InvalidInput("the list of claims is empty; leave it out to check them all")
    for name in names:
        if name not in known:
            raise InvalidInput(unknown("claim", name, known))
    return names


def _results(case: Case, claims: tuple[str, ...], seed: int) -> tuple[Result, ...]:
    checked = check_case(case, Request(claims, seed))
    for failure in checked.failures:
        raise failure
    return checked.results


def explanation(result: Result) -> str:
    """Why a result is not as expected, with both sides and the witness."""
    lines = [verdicts.heading("claim"), verdicts.columns(result.claim, result.verdict.word, result.verdict.headline)]
    table = [line.plain for line in (*lines, *verdicts.details(result))]
    return "\n".join([f"{result.claim} on {plain(result.case)} {verdicts.missed(result)}", *table])


def check(case: str | PathLike[str], claim: Claims = None, *, seed: int = 0) -> tuple[Result, ...]:
    """The verdicts on a case file, or a bundled case, of one claim, several or all. It asserts nothing."""
    loaded = load_case(locate(Path(case)))
    return _results(loaded, _named(loaded, claim), seed)


def assert_holds(
    case: str | PathLike[str], claim: Claims = None, *, at_least: Word | None = None, seed: int = 0
) -> tuple[Result, ...]:
    """Raises AssertionError unless each named claim holds on the case, and returns the results.

    A claim holds if it is `supported` or better and not vacuous, or else as good as `at_least`; the case's `[expect]`
    table has no say. With no claim named, the case must pass as it does under `lemmalab check`.
    """
    __tracebackhide__ = True
    loaded = load_case(locate(Path(case)))
    names = _named(loaded, claim)
    if at_least is not None and (at_least not in FOR or not names):
        raise InvalidInput(f"at_least is one of {', '.join(FOR)}, and needs a claim to be named")
    if names:
        loaded = replace(loaded, expect=dict.fromkeys(names, at_least) if at_least else {})
    results = _results(loaded, names, seed)
    if misses := [explanation(result) for result in results if result.miss]:
        raise AssertionError("\n\n".join(misses))
    return results
