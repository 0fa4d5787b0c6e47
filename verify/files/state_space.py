"""A state-space system, such as python-control's, as the keys of a case."""

from typing import Any

import numpy as np

from lemmalab.theory.language.paper import names
from lemmalab.verify.engine.family import Family
from lemmalab.verify.errors import InvalidInput


def _with_time(family: Family, system: Any, keys: dict[str, Any]) -> dict[str, Any]:
    """The keys with the system's kind of time. A `dt` of None says nothing in python-control, so then the keys must."""
    period, stated = getattr(system, "dt", None), str(keys.get("time", "")).strip().lower()
    if "time" not in family.schema.model_fields:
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
    declared = {name for line in lines for name in names("vars", line)[0]}
    needed = dict.fromkeys("nm" if {"A", "B"} - declared else "", "integer in [1, inf)")
    matrices = {"A": "matrix(n, n)", "B": "matrix(n, m)"}
    first, last = ([f"{x}: {kind}" for x, kind in own.items() if x not in declared] for own in (needed, matrices))
    values = dict(zip("nm", np.shape(system.B), strict=True)) | {x: getattr(system, x, None) for x in "ABCD"}
    given = {x: value for x, value in values.items() if x in {*declared, *needed, *matrices} and value is not None}
    usual = {"state": "x: vector(n)", "control": "u: vector(m)", "dynamics": "A @ x + B @ u"}
    return {**usual, **keys, "vars": [*first, *lines, *last], "data": given | data}


def with_system(family: Family, system: Any, keys: dict[str, Any]) -> dict[str, Any]:
    """The keys with A and B of a state-space system.

    Its inputs go to the players in order, as many as each one's key `inputs` says, by default one. In a model with no
    players, its last `disturbances` inputs become D.
    """
    if not (hasattr(system, "A") and hasattr(system, "B")):
        raise InvalidInput("system: must be a state-space system, with A and B; convert it with control.ss")
    B, keys = np.asarray(system.B), _with_time(family, system, keys)
    if family.in_formulas:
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
