"""Moving a solver's values onto the equations that they must meet exactly."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from flint import fmpq

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.conic import Cone, Program, Proposal, assembled, coordinates
from lemmalab.verify.kernel.layout import entries, kinds, mirrors, split, starts, whole
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, as_fraction
from lemmalab.verify.kernel.sparse import Sparse, rationals
from lemmalab.verify.numerics.programs.conversion import floats, in_floats
from lemmalab.verify.numerics.programs.elimination import Elimination
from lemmalab.verify.numerics.programs.frames import power_of_four

_DENOMINATORS = (10**2, 10**4)
_FEW = 12  # equations


def _not_forced_to_zero(A: Sparse, b: Any, cones: Sequence[Cone]) -> Any:
    """Nonnegative entries whose sum with weights of one sign is 0 are 0, and so are their rows and columns."""
    firsts, kept = starts(cones), np.ones(A.shape[1], bool)
    signed = (kinds(cones) != "free") & (mirrors(cones) == np.arange(A.shape[1]))
    A = A.where(~b.astype(bool)[A.rows])
    while True:
        A = A.where(kept[A.columns])
        B = A.where(np.bincount(A.rows, ~signed[A.columns])[A.rows] == 0)
        positive, count = np.bincount(B.rows, B.values > 0), np.bincount(B.rows)
        forced = B.columns[((positive == 0) | (positive == count))[B.rows]]
        if not len(forced):
            return kept
        for place, k in zip(forced, firsts.searchsorted(forced, "right") - 1, strict=True):
            block = kept[firsts[k] : firsts[k + 1]].reshape(cones[k].shape)
            i = (place - firsts[k]) // block.shape[1]
            block[i] = False
            if cones[k].kind == "semidefinite":
                block[:, i] = False


class _Equations:
    """A x + b = 0, where x has the entries of members of the cones. A matrix is changed by its lower triangle."""

    def __init__(self, A: Sparse, b: Any, cones: Sequence[Cone]) -> None:
        mirror = mirrors(cones)
        self._lower, self._b, self._cones = np.maximum(mirror, np.arange(len(mirror))), b, cones
        A = Sparse.of(A.shape, (A.rows, self._lower[A.columns], A.values))
        self._kept = _not_forced_to_zero(A, b, cones) if len(b) else np.ones(len(mirror), bool)
        self._A = A.where(self._kept[A.columns])

    @cached_property
    def _least_change(self) -> Any:
        """The function from a residual to the smallest change that causes it, in floats."""
        A = in_floats(self._A)
        down = 1 / np.maximum(abs(A).max(axis=1).toarray().ravel(), 1e-300)
        A = scipy.sparse.diags_array(down) @ A
        gram = A @ A.T
        factors = scipy.sparse.linalg.splu((gram + scipy.sparse.diags_array(1e-14 * (1 + gram.diagonal()))).tocsc())
        return lambda residual: A.T @ factors.solve(residual * down)

    @cached_property
    def _elimination(self) -> Elimination:
        return Elimination(self._A)

    @property
    def is_dense(self) -> bool:
        """Whether an exact solution would take long: substitution leaves many equations, and a good share of all."""
        return len(self._elimination.rows) > max(_FEW, len(self._b) / 20)

    def met(self, parts: Sequence[Matrix] | None, *, exactly: bool = True) -> Sequence[Matrix] | None:
        """Small changes of all entries leave a tiny residual, which an exact change of a few then removes."""
        if parts is None or not len(self._b):
            return parts
        x = np.where(self._kept, entries(parts), ZERO)
        with suppress(GaveUp), np.errstate(all="ignore"):
            if exactly and self._A.rows.size and any(residual := self._A.times(x) + self._b):
                x -= rationals(self._least_change(floats(residual)))
                x -= self._elimination.solved(self._A.times(x) + self._b)
        return split(self._cones, x[self._lower])


class Repair:
    """A point must meet the program's equations, and multipliers must leave no reduced cost on a free variable."""

    def __init__(self, program: Program) -> None:
        cones = program.multiplier_cones
        equal, free = np.flatnonzero(kinds(cones) == "free"), np.flatnonzero(kinds(program.variables) == "free")
        A, b = whole(program if len(equal) or len(free) else replace(program, constraints=[]))
        self.primal = _Equations(A.picked(equal), b[equal], program.variables)
        self.dual = _Equations(A.adjoint.picked(free), -entries(program.costs)[free], cones)

    def __call__(self, proposal: Proposal) -> Proposal:
        return replace(proposal, point=self.primal.met(proposal.point), multipliers=self.dual.met(proposal.multipliers))


def roundings(program: Program, proposal: Proposal) -> Iterator[Proposal]:
    """The proposal with nearby simple fractions. Only these can pass where no point is strictly feasible."""

    def rounded(cones: Sequence[Cone], values: Sequence[Matrix] | None, denominator: int) -> list[Matrix]:
        own = coordinates(cones, values or ())
        unit = min(power_of_four(max(map(abs, own), default=fmpq(1))), fmpq(1))
        near = (as_fraction(x).limit_denominator(denominator) for x in (entry / unit for entry in own))
        return assembled(cones, [scalars.exact(entry) * unit for entry in near])

    for denominator in _DENOMINATORS:
        yield Proposal(
            rounded(program.variables, proposal.point, denominator),
            rounded(program.multiplier_cones, proposal.multipliers, denominator),
        )
