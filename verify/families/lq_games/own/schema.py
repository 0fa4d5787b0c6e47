"""The keys of a `dynamic-game` case file."""

from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, PlainValidator, ValidationInfo, model_validator

from lemmalab.theory.families.lq_games.own.model import SOLUTIONS, Model
from lemmalab.theory.families.lq_games.own.reading import read_model
from lemmalab.theory.language.statement import StatementError
from lemmalab.verify.families.lq_games.own.data import as_json, read_data
from lemmalab.verify.families.lq_games.own.options import check_options, lines_of
from lemmalab.verify.files import numbers
from lemmalab.verify.files.fields import FieldError, Table, one_of

_MOST_LISTED = 50  # players with a line each


def _formula(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        raise ValueError("must be a formula in quotes; give its numbers a name under vars, and a value under [data]")
    return value if isinstance(value, str) else str(numbers.number(value))


def _array(value: Any, depth: int = 2) -> str:
    """A formula, or a vector or a matrix of numbers, which is written as one."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple) and depth:
        return f"[{', '.join(_array(each, depth - 1) for each in value)}]"
    return _formula(value)


def _formulas(value: Any) -> str | tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(each, str) for each in value):
        return _array(value)
    if not 1 <= len(value) <= _MOST_LISTED:
        raise ValueError(f"must list from 1 to {_MOST_LISTED} lines")
    return tuple(value) if value[1:] else value[0]


Formula = Annotated[str, PlainValidator(_formula)]
# One line, or one for each player.
Formulas = Annotated[str | tuple[str, ...], PlainValidator(_formulas), PlainSerializer(lambda lines: lines)]


@lru_cache(maxsize=8)  # a sweep or a search changes only the data
def _model(keys: tuple[tuple[str, Any], ...], time: str, solution: str) -> Model:
    return read_model(dict(keys), continuous=time == "continuous", solution=solution)


class DynamicGame(Table):
    """A whole case. Once it is validated, `data` holds rational strings, as a witness does, or arrays."""

    time: Annotated[str, one_of("discrete", "continuous")]
    solution: Annotated[str, one_of(*SOLUTIONS)]
    vars: tuple[str, ...] = ()
    let: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    state: Formula
    control: Formulas
    dynamics: Formulas
    cost: Formulas
    terminal: Formulas | None = None
    noise: Formulas | None = None
    discount: Formula | None = None
    discount_rate: Formula | None = None
    horizon: Formula | None = None
    initial: Formulas | None = None
    observation: Formulas | None = None
    observation_noise: Formulas | None = None
    initial_covariance: Formula | None = None
    sensing_price: Formula | None = None
    data: Annotated[dict[str, Any] | None, PlainSerializer(as_json)] = None

    @property
    def model(self) -> Model:
        """The model that the formulas state."""
        lines = ("vars", "let", "assume", "state", "control", "dynamics", "cost", "terminal", "noise", "initial")
        keys = ((key, getattr(self, key)) for key in (*lines, "discount", "discount_rate", "horizon"))
        return _model(tuple(each for each in keys if each[1] is not None), self.time, self.solution)

    @property
    def values(self) -> dict[str, Any] | None:
        """The value of each of the `vars`, unless the case has no data."""
        return self.data if self.vars else {}

    @property
    def point(self) -> dict[str, Any] | None:
        """The same as JSON."""
        return as_json(self.values)

    def _check_keys(self) -> None:
        continuous = self.time == "continuous"
        faults = {
            "discount": (
                continuous and self.discount,
                "is a factor, for discrete time; give the rate as discount_rate",
            ),
            "discount_rate": (
                not continuous and self.discount_rate,
                "is for continuous time; give the factor as discount",
            ),
            "terminal": (
                self.terminal and not self.horizon,
                "needs a horizon; add one, or leave the terminal cost out",
            ),
            "solution": (
                continuous and self.solution == "feedback-stackelberg",
                "a leader moves first at each stage, so feedback-stackelberg needs discrete time",
            ),
            "noise": (
                self.solution == "open-loop-nash" and self.noise not in (None, "0"),
                "an open-loop control cannot respond to noise; leave it out, or choose feedback-nash",
            ),
        }
        for key, (is_fault, message) in faults.items():
            if is_fault:
                raise FieldError((key,), message)

    @model_validator(mode="after")
    def _read(self, info: ValidationInfo) -> Self:
        self._check_keys()
        check_options(self)
        try:
            model = self.model
            lines_of(self)
        except StatementError as error:
            raise FieldError(error.location, str(error)) from None
        if self.data is None and self.vars:
            return self
        point = read_data(model, self.data or {}, info.context)
        return self if self.data is None else self.model_copy(update={"data": point})
