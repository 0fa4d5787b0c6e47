"""Reading a function, an operator or a set from a witness's JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.language.members import BY_FORMULA, Explicit
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.classes.tables import FunctionTable, OperatorTable, Polytope, Row, Table
from lemmalab.verify.kernel.evaluate import Values, Walker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue

MOST_ROWS = 200
_THEOREMS = {
    "function": "a function of the witness is a table that meets the exact interpolation condition for curvatures from "
    "mu to L (Taylor, Hendrickx and Glineur, 2017), and stands for its least interpolant, or its greatest if mu < 0",
    "operator": "an operator of the witness is a table that meets the exact interpolation condition for the sector "
    "from mu to L (Kirszbraun, 1934)",
    "convex_set": "a set of the witness is the convex hull of its table's points",
}


@dataclass(frozen=True)
class Formula:
    """An explicit member, with the exact values of its parameters in their order."""

    member: type[Explicit]
    parameters: tuple[Any, ...]


def _array(data: Any, rank: int, dimension: int) -> Any:
    value = rationals.from_json(data)
    if (value.shape if isinstance(value, Matrix) else ()) != ((), (dimension, 1), (dimension, dimension))[rank]:
        raise ValueError("a function, operator or set does not fit its declared dimension")
    return value


def read_member(data: Any, kind: str, symbol: Symbol, where: Values) -> Formula | Table:
    """The member of a variable's kind and dimension. Raises ValueError if the data give none."""
    try:
        member = _from_json(data, kind, where.size(symbol.shape[0]))
        if isinstance(member, Formula):
            general = member.member.general(symbol.shape)
            walk = Walker(where, dict(zip(vars(general).values(), member.parameters, strict=True)))
            if not walk.certain(general.valid()):
                raise ValueError(f"the parameters of {symbol.name} are outside their domain")
    except NoValue as error:
        raise ValueError(str(error)) from None
    return member


def _from_json(data: Any, kind: str, dimension: int) -> Formula | Table:
    def column(key: str, rank: int = 1) -> tuple[Any, ...]:
        if not isinstance(data.get(key), list) or not 1 <= len(data[key]) == len(data["points"]) <= MOST_ROWS:
            raise ValueError(f"a table has from 1 to {MOST_ROWS} rows, in columns of one length")
        return tuple(_array(entry, rank, dimension) for entry in data[key])

    def number(key: str) -> fmpq:
        return _array(data.get(key), 0, dimension)

    if not isinstance(data, Mapping):
        raise ValueError(f"a {kind} is given by its formula or its table")
    if (member := BY_FORMULA.get(str(data.get("formula")))) and kind == member.KIND and "table" not in data:
        names = (field.name for field in fields(member))
        return Formula(member, tuple(_array(data.get(name), member.RANKS.get(name, 1), dimension) for name in names))
    if data.get("table") != kind or "formula" in data:
        raise ValueError(f"neither the formula nor the table of a {kind}")
    points = column("points")
    if kind == "function":
        rows = tuple(map(Row, points, column("values", 0), column("gradients")))
        return FunctionTable(rows, number("mu"), None if data.get("L") == "inf" else number("L"))
    return (
        OperatorTable(points, column("images"), number("mu"), number("L")) if kind == "operator" else Polytope(points)
    )


def theorems(witness: Mapping[str, Any]) -> Iterator[str]:
    """What a witness that was read rests on, for each kind of table in it."""
    values = [value for value in witness.values() if isinstance(value, Mapping)]
    values += [member for family in values for member in family.values() if isinstance(member, Mapping)]
    return (text for kind, text in _THEOREMS.items() if any(value.get("table") == kind for value in values))
