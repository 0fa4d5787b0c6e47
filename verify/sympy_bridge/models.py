"""The keys of a `dynamic-game` as text, where a user gives sympy's symbols and expressions."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import sympy

from lemmalab.theory.language.paper import names
from lemmalab.theory.language.reading import read_statement
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.sympy_bridge import from_sympy
from lemmalab.verify.sympy_bridge.api import check_lines, reading

_UNKNOWNS = {"state": "x", "control": "u"}
# For each formula, how many axes of the state it has.
_AXES = {"dynamics": 1, "initial": 1, "noise": 2, **dict.fromkeys(("cost", "terminal"), 0)}
_AXES |= dict.fromkeys(("discount", "discount_rate", "horizon"), 0)


def is_sympy(value: Any) -> bool:
    """Whether it is, or holds, an object of sympy's."""
    if isinstance(value, Mapping | list | tuple):
        return any(map(is_sympy, (*value, *value.values()) if isinstance(value, Mapping) else value))
    return isinstance(value, sympy.Basic | sympy.MatrixBase)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _as_data(value: Any) -> Any:
    """Matrices as lists, and rationals as text."""
    if isinstance(value, Mapping):
        return {key: _as_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple | sympy.MatrixBase):
        return list(map(_as_data, value.tolist() if isinstance(value, sympy.MatrixBase) else value))
    if isinstance(value, sympy.Basic) and not (value.is_Rational or value.is_Float):
        raise InvalidInput(f"{str(value)[:40]} is not a rational number; write it in a formula, or under let")
    return float(value) if isinstance(value, sympy.Float) else str(value) if isinstance(value, sympy.Basic) else value


def _unknown(unknown: Any, name: str, lets: list[str]) -> str:
    """The declaration of a symbol. A column of symbols gets this name, and they become its entries."""
    if isinstance(unknown, sympy.MatrixBase) and unknown.cols == 1 and all(each.is_Symbol for each in unknown):
        lets += [f"{each.name} = {name}[{k}]" for k, each in enumerate(unknown, start=1)]
        return f"{name}: vector({unknown.rows})"
    if isinstance(unknown, sympy.MatrixSymbol) and unknown.cols == 1:
        return f"{unknown.name}: vector({str(unknown.rows).replace('**', '^')})"
    if isinstance(unknown, sympy.Symbol):
        return f"{unknown.name}: real"
    if not isinstance(unknown, str):
        raise InvalidInput("must be text, a Symbol, a MatrixSymbol of one column, or a column of Symbols")
    return unknown


def _sizes(symbols: list[Any], data: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    """The sizes that the data of matrix symbols show."""
    for symbol in (each for each in symbols if each.is_Matrix and isinstance(data.get(each.name), list)):
        with suppress(ValueError):  # rows of unequal length get their message later
            shape = np.shape(data[symbol.name])
            if len(shape) == 2 or symbol.cols == 1:
                yield from ((x.name, k) for x, k in zip(symbol.shape, shape, strict=False) if x.is_Symbol)


def model_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a case file. A symbol that no line declares or defines is declared by its shape and assumptions."""
    keys, declared, lets = dict(keys), keys.get("vars", ()), keys.get("let", ())
    check_lines(vars=declared, let=lets)
    given = [x for key in (*_UNKNOWNS, *_AXES) for x in _as_list(keys.get(key)) if is_sympy(x)]
    given = [x.as_immutable() if isinstance(x, sympy.MatrixBase) else x for x in given]
    with reading("vars"):
        symbols = from_sympy.free_symbols(given)
    taken, entries, unknowns = {each.name for each in symbols}, list[str](), list[str]()
    for key, name in (each for each in _UNKNOWNS.items() if each[0] in keys):
        with reading(key):
            free = (x for k in range(len(taken) + 100) if (x := f"{name}{k or ''}") not in taken)
            lines = [_unknown(each, next(free), entries) for each in _as_list(keys[key])]
        keys[key], unknowns = lines, [*unknowns, *lines]
    known = {x for line in (*declared, *unknowns) for x in names("vars", line)[0]}
    defined = {x for line in (*entries, *lets) for x in names("let", line)[0]}
    with reading("vars"):
        new = [line for line in from_sympy.declarations(given) if line.partition(":")[0] not in known]
        scalars = [line for line in new if line.partition(": ")[2].startswith(("real", "integer"))]
        every = [*scalars, *declared, *(line for line in new if line not in scalars)]
        variables = read_statement([*every, *unknowns], (), (), "0 == 0").variables
        writer = from_sympy.FromSympy(variables)
        for symbol in symbols:
            writer.check(symbol)
    state = next((x.symbol for x in variables if x.symbol.name in names("vars", (*unknowns, "")[0])[0]), None)
    for key in (each for each in _AXES if is_sympy(keys.get(each))):
        with reading(key):
            rank = _AXES[key] * len(state.shape if state else ())
            lines = [
                writer.formula(sympy.sympify(x, strict=True), rank) if is_sympy(x) else x for x in _as_list(keys[key])
            ]
        keys[key] = lines if lines[1:] else lines[0]
    if isinstance(keys.get("state"), list) and len(keys["state"]) == 1:
        (keys["state"],) = keys["state"]
    if isinstance(keys.get("data"), Mapping):
        with reading("data"):
            data = {getattr(name, "name", name): _as_data(value) for name, value in keys["data"].items()}
        keys["data"] = dict(_sizes(symbols, data)) | data
    own = [line for line in every if line.partition(":")[0] not in defined]
    return keys | {"vars": own, "let": [*entries, *writer.let, *lets]}
