"""A solution as floats and arrays, for Python."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from lemmalab.theory.core.spelling import unknown
from lemmalab.verify.engine.solve import Solution, Value
from lemmalab.verify.report.records import by_name

_TOO_LARGE = "it is too large for a float; `lemmalab solve` prints it"
Answer = tuple[Any, Any, str | None]  # a quantity's value or None, its radius, and why it or a member is absent


class _Answers(Mapping[str, Any]):
    """One part of the answer for each quantity that has a value. To list the names is to compute them all."""

    def __init__(self, names: Sequence[str], answer: Callable[[str], Answer | None], part: int) -> None:
        self._names, self._answer, self._part = names, answer, part

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (found := self._answer(name)) is not None and found[0] is not None

    def __getitem__(self, name: str) -> Any:
        found = self._answer(name)
        if found is None or found[0] is None:
            raise KeyError((found and found[2]) or unknown("quantity", name, list(self)))
        return found[self._part]

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._names)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))


class Solved(_Answers):
    """`solved[name]` is a float, an array, or a dict of them by name. `radii[name]` bounds each entry's error.

    A quantity is computed when it is first read. Iterating, printing, pickling or reading `absent` computes them all.
    """

    def __init__(self, solution: Solution) -> None:
        self.summary, self._solution, self._found = solution.summary, solution, dict[str, Answer]()
        self._names, self._part = list(dict.fromkeys(item.name for item in solution.case.family.reported)), 0

    def _answer(self, name: str) -> Answer | None:
        if name in self._names and name not in self._found:
            self._found[name] = _in_floats(self._solution.named(name), self._solution.why_absent(name))
        return self._found.get(name)

    @property
    def quantities(self) -> dict[str, Any]:
        """All the values."""
        return dict(self)

    @property
    def radii(self) -> Mapping[str, Any]:
        """A radius in the layout of each value. It is None for a floating-point result."""
        return _Answers(self._names, self._answer, 1)

    @property
    def absent(self) -> dict[str, str]:
        """Why each missing quantity is missing."""
        return {name: found[2] for name in self._names if (found := self._answer(name)) and found[2]}

    def __repr__(self) -> str:
        parts = (f"{key}={getattr(self, key)!r}" for key in ("summary", "quantities", "radii", "absent"))
        return f"Solved({', '.join(parts)})"

    def __getstate__(self) -> dict[str, Any]:
        for name in self._names:
            self._answer(name)
        return {key: value for key, value in vars(self).items() if key != "_solution"}


def _in_floats(values: Sequence[Value], why: str | None) -> Answer:
    arrays = {id(value): np.array(value.entries, dtype=float) for value in values}
    if not values or not all(np.isfinite(each).all() for each in arrays.values()):
        return None, None, _TOO_LARGE if values else why

    def shaped(value: Value) -> Any:
        array = arrays[id(value)]
        return (float(array[0, 0]), array[:, 0], array)[len(value.symbol.shape)]

    def radius(value: Value) -> float | None:
        """One that is too small for a float becomes the least that covers what underflow has lost."""
        return None if value.radius is None else max(float(value.radius), sys.float_info.min if value.radius else 0.0)

    (found,), (radii,) = (by_name(values, entry).values() for entry in (shaped, radius))
    stackable = isinstance(found, list) and len(set(map(np.shape, found))) == 1
    return np.array(found) if stackable else found, radii, why
