"""A program as one sparse matrix, on the entries of all its variables and constraints, each read row by row."""

import math
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from lemmalab.verify.kernel.conic import Cone, Program
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.sparse import Sparse, objects


def starts(cones: Sequence[Cone]) -> Any:
    """Where the entries of each cone begin, and then their number."""
    return np.cumsum([0, *(math.prod(cone.shape) for cone in cones)])


def kinds(cones: Sequence[Cone]) -> Any:
    """The kind of each entry's cone."""
    return np.array([cone.kind for cone in cones], dtype=str).repeat(np.diff(starts(cones)))


def places(cones: Sequence[Cone]) -> list[Any]:
    """The places of each cone's entries, as an array of its shape."""
    ends = pairwise(starts(cones))
    return [np.arange(start, end).reshape(cone.shape) for cone, (start, end) in zip(cones, ends, strict=True)]


def mirrors(cones: Sequence[Cone]) -> Any:
    """The place of each entry's mirror image, which in a vector is the entry itself."""
    return np.concatenate([np.zeros(0, int), *(own.T.ravel() for own in places(cones))])


def entries(parts: Sequence[Matrix]) -> Any:
    """The entries of all parts, in one vector."""
    return objects(chain.from_iterable(part.rational_midpoint().raw.entries() for part in parts))


def split(cones: Sequence[Cone], values: Any) -> list[Matrix]:
    """The inverse of `entries`. Values past the last cone are left out."""
    parts = zip(cones, np.split(values, starts(cones)[1:]), strict=False)
    return [Matrix.of(own.reshape(cone.shape).tolist()) if cone.size else Matrix.zeros(0) for cone, own in parts]


def whole(program: Program) -> tuple[Sparse, Any]:
    """(A, b), such that A x + b lists the entries of the constraints. Of balls, it takes the midpoints."""
    down, across = starts(program.multiplier_cones), starts(program.variables)
    parts = [
        (term if isinstance(term, Sparse) else Sparse.dense(term.table.rational_midpoint()), start, across[i])
        for constraint, start in zip(program.constraints, down, strict=False)
        for i, term in constraint.terms.items()
    ]
    A = Sparse.assembled((int(down[-1]), int(across[-1])), parts)
    return A, entries([constraint.constant for constraint in program.constraints])
