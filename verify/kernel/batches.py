"""Showing that sums of congruences are definite: many at once in doubles, or one in as many bits as it needs."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from flint import arb_mat, ctx

from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.matrix import Array, Arrayed, Matrix
from lemmalab.verify.kernel.order import below

Sum = tuple[Matrix, Sequence[tuple[int, Matrix, Matrix]]]  # a constant, plus sign L X L' for each (sign, L, X)
_FEWEST = 8  # sums of one form, from which a batch is the quicker test


def total(own: Sum) -> Matrix:
    """The sum, in FLINT's arithmetic."""
    return sum((L @ X @ L.T * sign for sign, L, X in own[1]), own[0])


def _bits(matrix: Matrix) -> int:
    """The length of the longest exact entry, or 0 for balls and doubles."""
    if not matrix.exact or isinstance(matrix, Arrayed):
        return 0
    return max((entry.height_bits() for entry in matrix.raw.entries()), default=0)


def _fresh(matrix: Matrix) -> Matrix:
    """The matrix in balls of the present precision. It may have kept others, of a lower one."""
    return Matrix(arb_mat(matrix.raw))


def is_long_and_definite(own: Sum) -> bool:
    """True only if the sum's symmetric part is definite. Long entries may cancel, so the balls get as many bits.

    Elimination would magnify the radii of the data, and so it runs on a point below them.
    """
    longest = max(map(_bits, (own[0], *(X for _, _, X in own[1]))))
    if longest <= ctx.prec:
        return False
    with ctx.workprec(ctx.prec + longest):
        constant, terms = _fresh(own[0]), [(sign, _fresh(L), _fresh(X)) for sign, L, X in own[1]]
        return definite(below(total((constant, terms)))) is True


def _stacked(matrices: Sequence[Matrix]) -> Doubles:
    entries = {matrix: Doubles.of(matrix) for matrix in set(matrices)}
    return Doubles(np.array([entries[M].mid for M in matrices]), np.array([entries[M].rad for M in matrices]))


def _congruence(L: Doubles, X: Doubles) -> Doubles:
    return L @ X @ L.arranged(np.matrix_transpose)


def _are_definite(sums: Sequence[Sum]) -> Array:
    """If Y S Y' - I has a Frobenius norm below 1 for some Y, then the symmetric part of S is definite."""
    S = _stacked([constant for constant, _ in sums])
    for terms in zip(*(terms for _, terms in sums), strict=True):
        signs, factors, members = zip(*terms, strict=True)
        term = _congruence(_stacked(factors), _stacked(members))
        S += term if signs[0] > 0 else -term
    one, scale = np.eye(S.mid.shape[1]), S.mid.diagonal(axis1=1, axis2=2)[:, None, :] ** -0.5
    values, vectors = np.linalg.eigh(np.nan_to_num(S.mid * scale * scale.mT, posinf=0, neginf=0))
    Y = Doubles.point(vectors.mT * scale / np.sqrt(values)[:, :, None])
    return _congruence(Y, S).shifted(-one).arranged(lambda M: M.reshape(len(M), -1)).row_lengths < 1


@checker
@np.errstate(all="ignore")
def clearly_definite(sums: Sequence[Sum | None]) -> list[bool]:
    """For each sum, true only if its symmetric part is positive definite. A sign must be 1 or -1."""
    groups, shown = dict[Any, dict[int, Sum]](), np.zeros(len(sums), bool)
    for position, own in enumerate(sums):
        if own is not None:
            form = own[0].shape, tuple((sign, L.shape) for sign, L, _ in own[1])
            groups.setdefault(form, {})[position] = own
    for (_, terms), group in groups.items():
        if len(group) >= _FEWEST and all(abs(sign) == 1 for sign, _ in terms):
            with suppress(np.linalg.LinAlgError):
                shown[list(group)] = _are_definite(list(group.values()))
    return shown.tolist()
