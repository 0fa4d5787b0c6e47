"""Asserting claims from Python."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.case_files import load_case, locate, parse_case
from lemmalab.verify.engine.check import Request, Result, check_case
from lemmalab.verify.engine.errors import InvalidInput
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.judge import FOR, miss
from lemmalab.verify.engine.witness import saved_witness
from lemmalab.verify.kernel.verdict import Word
from lemmalab.verify.report import verdicts
from lemmalab.verify.report.text import plain

Claims = str | Iterable[str] | None
Subject = str | PathLike[str] | Case


def statement(
    *, vars: Sequence[str], claim: str, let: Sequence[str] = (), assume: Sequence[str] = (), title: str = "statement"
) -> Case:
    """A statement from the lines of its file, for `check` and `assert_holds`. A notebook shows it as a lemma."""
    lines = {"vars": vars, "let": let, "assume": assume, "claim": claim}
    return parse_case({"model": "statement", "title": title, **lines}, "statement")


def _loaded(subject: Subject, seed: int, budget: int | None) -> tuple[Case, Options]:
    if isinstance(subject, Case):
        return subject, Options(seed, budget)
    path = locate(Path(subject))
    return load_case(path), Options(seed, budget, saved_witness(path.stem, path))


def _named(case: Case, claim: Claims) -> tuple[str, ...]:
    names = (claim,) if isinstance(claim, str) else tuple(claim or ())
    if claim is not None and not names:
        raise InvalidInput("the list of claims is empty; leave it out to check them all")
    return tuple(case.claim(name).id for name in names)


def _results(case: Case, claims: tuple[str, ...], options: Options) -> tuple[Result, ...]:
    checked = check_case(case, Request(claims, options))
    for failure in checked.failures:
        raise failure
    return checked.results


def explanation(result: Result) -> str:
    """Why a result is not as expected, with both sides and the witness."""
    lines = [verdicts.heading("claim"), verdicts.columns(result.claim, result.verdict.word, result.verdict.headline)]
    table = [line.plain for line in (*lines, *verdicts.details(result))]
    return "\n".join([f"{result.claim} on {plain(result.case)} {verdicts.missed(result)}", *table])


def check(case: Subject, claim: Claims = None, *, seed: int = 0, budget: int | None = None) -> tuple[Result, ...]:
    """The verdicts on a case or a statement, of one claim, several or all. It asserts nothing."""
    loaded, options = _loaded(case, seed, budget)
    return _results(loaded, _named(loaded, claim), options)


def assert_holds(
    case: Subject | Result,
    claim: Claims = None,
    *,
    at_least: Word | None = None,
    seed: int = 0,
    budget: int | None = None,
) -> tuple[Result, ...]:
    """Raises AssertionError unless each named claim holds on the case, and returns the results.

    A claim holds if it is `supported` or better and not vacuous, or else as good as `at_least`; the case's `[expect]`
    table has no say. With none named, a statement must hold, and any other case must pass as under `lemmalab check`.
    A result that is already there, such as that of `with_probability`, is asserted in the same way.
    """
    __tracebackhide__ = True
    if at_least is not None and at_least not in FOR:
        raise InvalidInput(f"at_least is one of {', '.join(FOR)}")
    results: tuple[Result, ...]
    names: tuple[str, ...]
    if isinstance(case, Result):
        results, names = (case,), (case.claim,)
    else:
        loaded, options = _loaded(case, seed, budget)
        names = _named(loaded, "claim" if claim is None and loaded.family.written else claim)
        if at_least and not names:
            raise InvalidInput("at_least needs a claim to be named")
        results = _results(loaded, names, options)
    if names:
        results = tuple(
            replace(
                each, asked=True, expected=at_least, miss=miss(each.verdict, each.kind, asked=True, expected=at_least)
            )
            for each in results
        )
    if misses := [explanation(result) for result in results if result.miss]:
        raise AssertionError("\n\n".join(misses))
    return results
