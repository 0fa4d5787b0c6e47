"""A program whose constraints, and those of its dual, are loosened by their rounding errors.

If rounding made the program from one with a solution (x, y), then x and y are feasible for the loosened program and its
dual. So its value is within the errors, times the sizes of x and y, of the value before rounding. This finds what no
test of rank can: inequalities that force an equation.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb, fmpq

from lemmalab.verify.convex.system import Side, System, errors_at, sizes, values
from lemmalab.verify.kernel.conic import Cone, Optimum, Proposal
from lemmalab.verify.kernel.layout import kinds, starts
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO
from lemmalab.verify.kernel.sparse import Sparse, objects

_MOST_ROUNDS = 5
_HEADROOM, _SAME_SIZE, _NEGLIGIBLE = 2**8, 16, 2.0**-16  # ratios of sizes

Solver = Callable[[System], Optimum | None]  # None if the system is not settled


def _amounts(side: Side, at: Any, share: float) -> tuple[Any, Any]:
    """The rows that are loosened, and by how much. A matrix gains on its diagonal what dominates all its errors."""
    amounts = errors_at(side.errors, at) * share
    for cone, start in zip(side.cones, starts(side.cones) + 1, strict=False):
        if cone.kind == "semidefinite":
            block = amounts[start : start + cone.size**2].reshape(cone.shape)
            block[:] = np.diag(block.sum(axis=0) + block.sum(axis=1) - block.diagonal())
    rows = np.flatnonzero(amounts[1:] > 0) + 1
    return rows, objects(map(_short, amounts[rows]))


def _short(amount: arb) -> fmpq:
    """A rational of about 8 significant bits that is just above the amount."""
    mantissa, exponent = amount.mid().man_exp()
    spare = max(mantissa.bit_length() - 8, 0)
    return ((mantissa >> spare) + 1) * fmpq(2) ** int(exponent + spare)


def _loosened(system: System, x: Any, y: Any, share: float) -> System:
    """The system loosened by its errors at sizes x and y. Its own variables and constraints come first.

    An equation f = 0 becomes f - e + s = 0 with 0 <= s <= 2e. A free variable v costs e|v| more, as e v + 2e t with
    t >= 0 and t >= -v. The new variables s and t are one vector.
    """
    (rows, rooms), (columns, prices) = _amounts(system.primal, x, share), _amounts(system.dual, y, share)
    equal, free = system.primal.kinds[rows] == "zero", kinds(system.variables)[columns - 1] == "free"
    (height, width), count = system.table.shape, int(equal.sum() + free.sum())
    s, t = np.split(np.arange(count), [equal.sum()])
    table = Sparse.of(
        (height + count, width + count),
        system.table.moved(),
        (rows, rows * 0, np.where(equal, -rooms, rooms)),
        (rows[equal], width + s, np.full(len(s), ONE)),
        (height + s, s * 0, rooms[equal] * 2),
        (height + s, width + s, np.full(len(s), -ONE)),
        (columns * 0, columns, prices),
        (t * 0, width + t, prices[free] * 2),
        (height + t, width + t, np.full(len(t), ONE)),
        (height + t, columns[free], np.full(len(t), ONE)),
    )
    added, errors = [Cone("nonnegative", count)] if count else [], replace(system.errors, shape=table.shape)
    return replace(
        system, variables=[*system.variables, *added], cones=[*system.cones, *added], table=table, errors=errors
    )


def _own(system: System, found: Optimum) -> Optimum:
    """The optimum without the variables and multipliers that loosening added."""

    def first(part: Sequence[Matrix] | None, count: int) -> Sequence[Matrix] | None:
        return None if part is None else part[:count]

    proof, n, m = found.proof, len(system.variables), len(system.cones)
    own = Proposal(first(proof.point, n), first(proof.multipliers, m), first(proof.ray, n), first(proof.conflict, m))
    return replace(found, proof=own)


class _Estimate:
    """The sizes of one side's unknowns: at first a generous guess from the constants, then those of a solution."""

    def __init__(self, side: Side) -> None:
        pairs = zip(side.constants[1:], side.slopes[1:], strict=True)
        scales = [abs(constant) / slope for constant, slope in pairs if constant and slope] or [ZERO]
        self._least, self._largest = arb(min(scales)) * _NEGLIGIBLE, arb(max(scales)) * _HEADROOM
        self.sizes = sizes([ONE] + [self._largest] * (side.table.shape[1] - 1))

    def updated(self, part: Sequence[Matrix] | None) -> bool:
        """Takes the sizes from a solution, and returns whether they are near the previous estimate."""
        if part is None:
            return True
        self.sizes, before = sizes(values(part)), self._largest + self._least
        self._largest = max(self.sizes[1:], default=arb(0))
        after = self._largest + self._least
        return not (after > before * _SAME_SIZE or before > after * _SAME_SIZE)


def loosened_optimum(system: System, solve: Solver, share: float = 1) -> Optimum | None:
    """The optimum of the system loosened by this share of its errors, or None if no fixed point is reached."""
    x, y = _Estimate(system.primal), _Estimate(system.dual)
    for turn in range(_MOST_ROUNDS):
        found = solve(_loosened(system, x.sizes, y.sizes, share))
        if found is None:
            return None
        found = _own(system, found)
        expected = [x.updated(found.proof.point), y.updated(found.proof.multipliers)]
        if found.infeasible or (turn and all(expected)):
            return found
    return None
