"""Making, solving and checking cases from Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lemmalab.theory.language.paper import names as line_names
from lemmalab.verify.engine import solve as solver
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.check import Checked, Request, Result, check_case
from lemmalab.verify.engine.family import NO_MODEL, family_named
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.judge import FOR, miss
from lemmalab.verify.errors import Contradicted, InvalidInput, NoSolution, Unresolved
from lemmalab.verify.files.case_files import load_case, locate, parse_case
from lemmalab.verify.files.numbers import FloatTable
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


def _with_time(model: str, system: Any, keys: dict[str, Any]) -> dict[str, Any]:
    """The keys with the system's kind of time. A `dt` of None says nothing in python-control, so then the keys must."""
    period, stated = getattr(system, "dt", None), str(keys.get("time", "")).strip().lower()
    if "time" not in family_named(model).schema.model_fields:
        if not period:
            raise InvalidInput("system: is not in discrete time; sample it with control.c2d, or give it dt=True")
        return dict(keys)
    if period is None and not stated:
        raise InvalidInput('system: does not say what its time is; add time="discrete" or time="continuous"')
    time = stated if period is None else "discrete" if period else "continuous"
    if stated not in ("", time):
        raise InvalidInput(f"time: the system is in {time} time; leave the key out, or convert the system")
    return {**keys, "time": time}


def _with_system_as_data(system: Any, keys: dict[str, Any]) -> dict[str, Any]:
    """The system gives the data A and B, with their sizes n and m; and C and D, if they are declared."""
    lines, data = keys.get("vars", ()), keys.get("data", {})
    if not (isinstance(data, dict) and isinstance(lines, list | tuple) and all(isinstance(x, str) for x in lines)):
        raise InvalidInput("vars must be a list of lines of text, and data a dict")
    if twice := {"A", "B"} & data.keys():
        raise InvalidInput(f"data, key {min(twice)}: the system gives it already; leave one of them out")
    declared = {name for line in lines for name in line_names("vars", line)[0]}
    needed = dict.fromkeys("nm" if {"A", "B"} - declared else "", "integer in [1, inf)")
    matrices = {"A": "matrix(n, n)", "B": "matrix(n, m)"}
    first, last = ([f"{x}: {kind}" for x, kind in own.items() if x not in declared] for own in (needed, matrices))
    values = dict(zip("nm", np.shape(system.B), strict=True)) | {x: getattr(system, x, None) for x in "ABCD"}
    given = {x: value for x, value in values.items() if x in {*declared, *needed, *matrices} and value is not None}
    usual = {"state": "x: vector(n)", "control": "u: vector(m)", "dynamics": "A @ x + B @ u"}
    return {**usual, **keys, "vars": [*first, *lines, *last], "data": given | data}


def _with_system(model: str, system: Any, keys: dict[str, Any]) -> dict[str, Any]:
    """The keys with A and B of a state-space system. Its inputs go to the players in order, as many as each
    one's `inputs` says (1); or its last `disturbances` columns become D."""
    if not (hasattr(system, "A") and hasattr(system, "B")):
        raise InvalidInput("system: must be a state-space system, with A and B; convert it with control.ss")
    B, keys = np.asarray(system.B), _with_time(model, system, keys)
    if "dynamics" in family_named(model).schema.model_fields:
        return _with_system_as_data(system, keys)
    if twice := {"A", "B", *(["D"] if "disturbances" in keys else [])} & keys.keys():
        raise InvalidInput(f"{min(twice)}: the system gives it already; leave one of them out")
    if not isinstance(players := keys.get("player"), list) or not all(isinstance(each, dict) for each in players):
        count = keys.pop("disturbances", 0)
        if not (isinstance(count, int) and 0 <= count < B.shape[1]):
            raise InvalidInput(f"disturbances: must be a whole number below the system's {B.shape[1]} inputs")
        ends = B.shape[1] - count
        return {**keys, "A": system.A, "B": B[:, :ends], **({"D": B[:, ends:]} if count else {})}
    counts = [each.pop("inputs", 1) for each in players]
    if not all(isinstance(count, int) and count > 0 for count in counts) or sum(counts) != B.shape[1]:
        raise InvalidInput(f"player: the players' `inputs` must add up to the system's {B.shape[1]}")
    if any("B" in each for each in players):
        raise InvalidInput("player, key B: the system gives it already; leave one of them out")
    parts = np.split(B, np.cumsum(counts)[:-1], axis=1)
    return {**keys, "A": system.A, "player": [{**each, "B": own} for each, own in zip(players, parts, strict=True)]}


def case(model: str, /, system: Any = None, **keys: Any) -> Case:
    """A case from the keys of its file. A matrix may be a numpy array, and a table is a dict. Floats are exact.

    `system` is a state-space system, such as python-control's, which then gives A, B and the kind of time. The
    formulas and the data of a `dynamic-game` may be sympy's.
    """
    if "dynamics" in keys or "cost" in keys:
        from lemmalab.verify.sympy_bridge.models import is_sympy, model_keys

        keys = model_keys(_plain(keys)) if is_sympy(keys) else keys
    keys = keys if system is None else _with_system(model, system, _plain(keys))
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
