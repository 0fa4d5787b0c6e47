"""Making, solving and checking cases from Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lemmalab.verify.engine import solve as solver
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.check import Checked, Request, Result, check_case
from lemmalab.verify.engine.family import NO_MODEL
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.judge import FOR, miss
from lemmalab.verify.errors import Contradicted, InvalidInput, NoSolution, Unresolved
from lemmalab.verify.files.case_files import family_of, load_case, locate, parse_case
from lemmalab.verify.files.numbers import FloatTable
from lemmalab.verify.files.state_space import with_system
from lemmalab.verify.files.witness import saved_proofs, saved_witnesses
from lemmalab.verify.kernel.verdict import Word
from lemmalab.verify.report import verdicts
from lemmalab.verify.report.solved import Solved as Solved
from lemmalab.verify.report.text import plain

Claims = str | Iterable[str] | None
Subject = str | PathLike[str] | Case


def _plain(value: Any, precision: Any = float) -> Any:
    """Arrays as lists. A float keeps its precision, which says how much rounding to allow for."""
    if isinstance(value, np.longdouble | FloatTable):
        return value
    if type(value) is np.ndarray and value.dtype == float:
        return FloatTable(value) if value.ndim == 2 and value.size and np.isfinite(value).all() else value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist(), value.dtype.type if value.dtype in (np.float16, np.float32) else float)
    if isinstance(value, float):
        return precision(value)
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each, precision) for each in value] if isinstance(value, list | tuple) else value


def case(model: str, /, system: Any = None, **keys: Any) -> Case:
    """A case from the keys of its file. A matrix may be a numpy array, and a table is a dict. Floats are exact.

    `system` is a state-space system, such as python-control's, which then gives A, B and the kind of time. The
    formulas and the data of a `dynamic-game` may be sympy's.
    """
    family = family_of(model)
    if family.in_formulas:
        from lemmalab.verify.sympy_bridge.models import is_sympy, model_keys

        keys = model_keys(_plain(keys)) if is_sympy(keys) else keys
    keys = keys if system is None else with_system(family, system, _plain(keys))
    return parse_case({**_plain(keys), "model": model}, model)


def statement(
    *,
    claim: Any,
    vars: Sequence[str] | None = None,
    let: Sequence[str] = (),
    assume: Sequence[Any] = (),
    title: str = "statement",
    **keys: Any,
) -> Case:
    """A statement from the keys of its file, for `check` and `assert_holds`. A notebook shows it as a lemma.

    `claim` is a relation, a list of them, or a list of dicts like a paper's `[[claim]]` tables. One relation and the
    lines of `assume` may be sympy's. Without `vars`, their symbols then declare the variables.
    """
    if isinstance(assume, str) or not isinstance(assume, Sequence):
        raise InvalidInput("assume: must be a list of relations")
    lines = {"vars": vars or (), "let": let, "assume": assume, "claim": claim}
    if not isinstance(claim, str | list | tuple) or not all(isinstance(line, str) for line in assume):
        from lemmalab.verify.sympy_bridge.api import statement_lines

        lines = statement_lines(vars, let, assume, claim)
    return case("statement", title=title, **lines, **keys)


def _loaded(subject: Subject, seed: int, budget: int | None) -> tuple[Case, Request]:
    request = Request(options=Options.validated(seed, budget))
    if isinstance(subject, Case):
        return subject, request
    if not isinstance(subject, str | PathLike):
        raise InvalidInput(f"expected a case or the path of one, but was given a {type(subject).__name__}")
    path = locate(Path(subject))
    loaded = load_case(path)
    return loaded, replace(request, saved=saved_witnesses(loaded, path), proofs=saved_proofs(loaded, path))


def _named(case: Case, claim: Claims) -> tuple[str, ...]:
    names = (claim,) if isinstance(claim, str) else tuple(claim or ())
    if claim is not None and not names:
        raise InvalidInput("the list of claims is empty; leave it out to check them all")
    return tuple(case.claim(name).id for name in names)


def _checked(case: Case, request: Request) -> Checked:
    """Raises any failure but that of a case with no solution, or with nothing checked."""
    checked = check_case(case, request)
    for failure in checked.failures:
        if not isinstance(failure, NoSolution | Unresolved | Contradicted):
            raise failure
    return checked


def explanation(result: Result) -> str:
    """Why a result is not as expected, with both sides and the witness."""
    lines = [verdicts.heading("claim"), verdicts.columns(result.claim, result.verdict.word, result.verdict.headline)]
    table = [line.plain for line in (*lines, *verdicts.details(result))]
    return "\n".join([f"{result.claim} on {plain(result.case)} {verdicts.missed(result)}", *table])


def solve(case: Subject) -> Solved:
    """What `lemmalab solve` prints. Raises `NoSolution` or `Unresolved` where that command fails."""
    return Solved(solver.solve(_loaded(case, 0, None)[0]))


def check(case: Subject, claim: Claims = None, *, seed: int = 0, budget: int | None = None) -> tuple[Result, ...]:
    """The verdicts on a case or a statement, of one claim, several or all. It asserts nothing."""
    loaded, request = _loaded(case, seed, budget)
    return _checked(loaded, replace(request, claims=_named(loaded, claim), notebook=True)).results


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
    A case with no solution fails either way, unless that table foresees it.
    A result that is already there, such as that of `with_probability`, is asserted in the same way.
    """
    __tracebackhide__ = True
    if at_least is not None and at_least not in FOR:
        raise InvalidInput(f"at_least is one of {', '.join(FOR)}")
    results: tuple[Result, ...]
    names: tuple[str, ...]
    failures: list[str] = []
    if isinstance(case, Result):
        results, names = (case,), (case.claim,)
    else:
        loaded, request = _loaded(case, seed, budget)
        names = loaded.universal_claims if claim is None and loaded.family is NO_MODEL else _named(loaded, claim)
        if at_least and not names:
            raise InvalidInput("at_least needs a claim to be named")
        checked = _checked(loaded, replace(request, claims=names, gate=True))
        results, failures = checked.results, [plain(str(failure)) for failure in checked.failures]
        if not (results or failures):
            failures.append(f"{plain(loaded.name)}: has no [[claim]], so nothing was checked")
    if names:
        results = tuple(
            replace(
                each, asked=True, expected=at_least, miss=miss(each.verdict, each.kind, asked=True, expected=at_least)
            )
            for each in results
        )
    if misses := [explanation(result) for result in results if result.miss] + failures:
        raise AssertionError("\n\n".join(misses))
    return results
