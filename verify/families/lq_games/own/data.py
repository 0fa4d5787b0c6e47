"""The table `[data]`: a value for each of a model's `vars`, which must meet their kinds and the assumptions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from types import SimpleNamespace
from typing import Any, cast

import sympy
from flint import ctx
from pydantic import ValidationInfo

from lemmalab.theory.core.conclusions import Relation
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.families.lq_games.own.model import Model
from lemmalab.theory.language import conditions
from lemmalab.theory.language.instances import at_sizes, flattened, grounded, member_keys
from lemmalab.theory.language.statement import domain
from lemmalab.theory.language.variables import Variable
from lemmalab.verify.engine.instance import Instance, View
from lemmalab.verify.files import numbers
from lemmalab.verify.files.fields import FieldError, NotWhole, of_kind
from lemmalab.verify.kernel.decide import Context, decide
from lemmalab.verify.kernel.matrix import FloatRows, Matrix

_BITS = 512  # for assumptions that are not rational


@dataclass(frozen=True)
class _NoCase:
    """What an instance needs, where formulas are evaluated before there is a case."""

    name: str = ""
    data: None = None
    quantities: tuple[()] = ()
    precisions: tuple[int, ...] = (_BITS,)


@contextmanager
def _at(*location: str) -> Iterator[None]:
    try:
        yield
    except NotWhole:
        raise
    except ValueError as error:
        raise FieldError(
            ("data", *location, *getattr(error, "location", ())[len(location) + 1 :]), str(error)
        ) from None


def _value(variable: Variable, value: Any, sizes: Mapping[str, int], info: ValidationInfo) -> Any:
    if not variable.symbol.shape:
        while isinstance(value, list | tuple) and len(value) == 1:
            (value,) = value
        number = numbers.number(value)
        if variable.kind == "integer" and number.denominator != 1:
            raise NotWhole(f"data, key {variable.symbol.name}: must be a whole number")
        return str(number)
    shape = tuple(
        int(size.xreplace({x: sympy.Integer(sizes[x.name]) for x in size.free_symbols}))
        for size in variable.symbol.shape
    )
    numbers.check_entries(prod(shape))
    rows = of_kind(value, variable.kind, shape, info)
    if not shape[1:]:
        return [str(row[0]) for row in rows]
    return rows if isinstance(rows, FloatRows) else [list(map(str, row)) for row in rows]


def as_json(value: Any) -> Any:
    """What `read_data` gives, or a part of it, with each array as rational strings too."""
    if isinstance(value, FloatRows):
        return [list(map(str, row)) for row in value]
    return {key: as_json(each) for key, each in value.items()} if isinstance(value, dict) else value


def _members(family: Variable, table: Any, labels: list[str]) -> dict[str, Any]:
    """By their indices, from a table that may have a `default`, or from a list of them all."""
    if isinstance(table, list | tuple) and family.index_count == 1 and len(table) == len(labels):
        return dict(zip(labels, table, strict=True))
    if not isinstance(table, Mapping) or "file" in table:
        raise ValueError(
            f'is a family; give a table of its members, such as {{"{(*labels, 1)[0]}" = ..., default = ...}}'
        )
    given: dict[str, Any] = {}
    for key, value in table.items():
        label = ",".join(map(str, key)) if isinstance(key, tuple) else "".join(str(key).split())
        if label in given:
            raise ValueError(f"has the member {label} twice; keep one")
        if label not in (*labels, "default"):
            known = f"its members run from {labels[0]} to {labels[-1]}" if labels else "it has none"
            raise ValueError(f"has no member '{label[:40]}'; {known}")
        given[label] = value
    if missing := [label for label in labels if label not in given and "default" not in given]:
        raise ValueError(f"lacks the member {missing[0]}; add it, or a default")
    return {label: given.get(label, given.get("default")) for label in labels}


def read_data(model: Model, table: Mapping[str, Any], context: Any) -> dict[str, Any]:
    """The values as rational strings, with a family as an object keyed by its indices. Raises `FieldError`.

    A matrix of doubles stays an array.
    """
    variables = {each.symbol.name: each for each in model.setting.variables}
    for name in (each for each in table if each not in variables):
        raise FieldError(("data",), f"{unknown('name', name, variables)}; only those under vars take values")
    if missing := [name for name in variables if name not in table]:
        raise FieldError(("data",), f"has no value for {', '.join(missing)}; it needs one for each name under vars")
    point, sizes = dict[str, Any](), dict[str, int]()
    for name, variable in variables.items():
        info = cast(ValidationInfo, SimpleNamespace(context=context, field_name=name))
        with _at(name):
            if variable.members is None:
                point[name] = _value(variable, table[name], sizes, info)
            else:
                labels = [",".join(map(str, key)) for key in member_keys(variable, sizes)]
                point[name] = _members(variable, table[name], labels)
        for label, member in point[name].items() if variable.members is not None else ():
            with _at(name, label):
                point[name][label] = _value(variable, member, sizes, info)
        if variable.can_be_size:
            sizes[name] = int(point[name])
            _check_interval(variable, sizes[name])
    with ctx.workprec(_BITS):
        _check_conditions(model, point)
    return point


def _check_interval(variable: Variable, value: int) -> None:
    """A size is checked before anything of that size is read."""
    low, high = variable.interval.low, variable.interval.high
    if (low is not None and value < low) or (high is not None and value > high):
        message = f"is {value}, outside the interval that it has under vars; change one of them"
        raise FieldError(("data", variable.symbol.name), message)


def at_point(model: Model, view: View, point: Mapping[str, Any]) -> View:
    """The view in which the `vars` have these JSON values or arrays, and each member of a family is a symbol."""
    values = flattened(model.setting, point)[1]
    variables = grounded(model.setting.variables, sizes_of(model, point))[0]
    given = {each.symbol: values[each.symbol.name] for each in variables}
    arrays = {x: Matrix.rational(value) for x, value in given.items() if isinstance(value, FloatRows)}
    return view.given(arrays).at_point({x: value for x, value in given.items() if x not in arrays})


def sizes_of(model: Model, point: Mapping[str, Any]) -> dict[str, int]:
    """The values of the integers."""
    return {x.symbol.name: int(point[x.symbol.name]) for x in model.setting.variables if x.can_be_size}


def _check_conditions(model: Model, point: Mapping[str, Any]) -> None:
    sizes = sizes_of(model, point)
    view, instance = at_point(model, Instance(_NoCase()).view, point), at_sizes(model.setting, sizes)
    ground = grounded(model.setting.variables, sizes)[1]

    def require(relation: Relation, location: tuple[str | int, ...], message: str) -> None:
        outcome = decide(relation, view, Context())
        if outcome.status != "holds" or not outcome.rigorous:
            doubt = "" if outcome.status == "fails" else f" (it cannot be shown: {outcome.reason})"
            raise FieldError(location, message + doubt)

    for variable in (each for each in instance.variables if each.kind not in ("symmetric", "psd", "pd")):
        for link in domain(variable):
            asked = f"{plain(link.left)} {link.sign} {plain(link.right)}"
            message = f"is not of the kind, or in the interval, that it has under vars, which needs {asked}"
            require(conditions.relation(link), ("data", variable.symbol.name), message)
    for place, line in enumerate(instance.assumptions):
        for link in line:
            require(conditions.relation(link), ("assume", place), f"the data do not meet {link.text}")
    for needed, words in model.requirements:
        name, _, rest = words.partition(" ")
        left, right = (ground(model.judged(side)) for side in (needed.left, needed.right))
        require(Relation(left, needed.sign, right, words), (name,), rest)  # type: ignore[arg-type]
