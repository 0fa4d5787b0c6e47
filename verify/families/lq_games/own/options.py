"""The options of `dynamic-game` for asymmetric information and for costly sensing: their checks, and their data."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.lq_games.own.options import OPTIONS, Line, read_options
from lemmalab.verify.engine.instance import View
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.families.lq_games.own.normal_form import Evaluated
from lemmalab.verify.files.fields import FieldError
from lemmalab.verify.kernel.entries import as_matrix
from lemmalab.verify.kernel.matrix import Matrix, beside
from lemmalab.verify.kernel.scalars import Undefined


@lru_cache(maxsize=8)
def _read(keys: tuple[tuple[str, Any], ...], time: str, solution: str) -> dict[str, list[Line]]:
    return read_options(dict(keys), continuous=time == "continuous", solution=solution)


def lines_of(case: Any) -> Mapping[str, list[Line]]:
    """The formulas of the options that a case has. Raises `StatementError`."""
    if all(getattr(case, key) is None for key in OPTIONS):
        return {}
    keys = tuple((key, value) for key, value in case if key not in ("time", "solution", "data") and value is not None)
    return _read(keys, case.time, case.solution)


def check_options(case: Any) -> None:
    """Raises `FieldError` unless each option belongs to this kind of model, and has the keys that go with it."""
    observing = [key for key in ("observation", "observation_noise", "initial_covariance") if getattr(case, key)]
    if observing and (case.time, case.solution, bool(case.horizon)) != ("discrete", "feedback-nash", True):
        raise FieldError((observing[0],), "belongs to feedback-nash in discrete time, with a horizon")
    for key in (key for key in ("observation", "observation_noise") if observing and key not in observing):
        raise FieldError((key,), f"is missing, and {observing[0]} needs it")
    averaged = not case.horizon and case.discount_rate in (None, "0")
    if case.sensing_price and (case.time, case.solution, averaged) != ("continuous", "saddle", True):
        raise FieldError(("sensing_price",), "belongs to saddle in continuous time, with no horizon and no discount")
    if case.sensing_price and not case.noise:
        raise FieldError(
            ("noise",), "is missing, and sensing_price needs it; without noise a prediction is never wrong"
        )


def invalid(view: View, key: str, fault: str) -> InvalidInput:
    """The error for a key that has no meaning at the case's data."""
    return InvalidInput(f"{view.instance.case.name}: {key}: {fault}")


def values_of(view: View, key: str) -> list[Matrix]:
    """The key's value at the data, for each player. That of an observation is its matrix on the state."""
    at, lines = Evaluated(view.data.model, view, view.data.values), lines_of(view.data)[key]
    state: Symbol = view.data.model.state.symbols[0]

    def value(line: Line, number: int, x: Matrix) -> Matrix:
        walker = at.walker.at({line.index: number} if line.index else {})
        return as_matrix(at(line.formula, walker.given({state: x if state.shape else x.trace()})))

    def of_player(line: Line, number: int) -> Matrix:
        one = Matrix.identity(at.view.size(state.shape[0]) if state.shape else 1)
        constant = value(line, number, one[:, :1] * 0)
        if key != "observation":
            return constant
        return beside(*(value(line, number, one.picked(None, [j])) - constant for j in range(one.shape[0])))

    try:
        given = len(lines) if lines[0].count is None else int(at(lines[0].count))
        if given != at.count and (lines[1:] or lines[0].count is not None):
            raise invalid(view, key, f"is given for {given} players, but there are {at.count}")
        return [of_player(lines[k % len(lines)], k + 1) for k in range(at.count)]
    except Undefined as error:
        raise invalid(view, key, f"has no value at the data: {error}") from None
