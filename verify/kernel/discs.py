"""Eigenvalues, spectral radii and norms of matrices of any size, enclosed in double precision.

Each function speaks of every matrix that its argument contains. The entries should be scaled to about 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from flint import arb

from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.candidates import checker
from lemmalab.verify.kernel.doubles import Array, Doubles, Extended
from lemmalab.verify.kernel.scalars import ZERO, Scalar, Undecided

_OUTWARD = 1 + 2.0**-40  # more than the rounding of a few operations on numbers that are not negative
_MOST_SQUARINGS = 44
_OUTERMOST = 0.999  # of the largest modulus


@dataclass(frozen=True)
class Disc:
    """A closed disc in the complex plane."""

    centre: complex
    radius: float

    @staticmethod
    def around(centres: Array, radii: Array) -> "Disc":
        """One that covers these."""
        centre = centres.mean()
        return Disc(complex(centre), float((np.abs(centres - centre) + radii).max() * _OUTWARD))

    @property
    def modulus(self) -> Scalar:
        """Encloses the modulus of each of its points."""
        real, imaginary = arb(self.centre.real), arb(self.centre.imag)
        size = scalars.root_of_nonnegative(real * real + imaginary * imaginary)
        return scalars.signed_like(scalars.around(size, arb(self.radius)))


def components(linked: Array) -> list[list[int]]:
    """The strongly connected components of a directed graph, from its matrix of truth values."""
    reached = linked | np.eye(len(linked), dtype=bool)
    while not np.array_equal(further := reached.astype(float) @ reached.astype(float) > 0, reached):
        reached = further
    first = (reached & reached.T).argmax(axis=1)
    return [np.flatnonzero(first == label).tolist() for label in np.unique(first)]


def eigenvalues(M: Doubles, *, symmetric: bool = False) -> list[Disc]:
    """Discs that hold all the eigenvalues between them, and at least one each.

    They cover the connected parts of the union of Gershgorin's discs for V^-1 M V, where V holds approximate
    eigenvectors. Raises `Undecided` if those are not shown to be independent, as near a Jordan block.
    """
    V = Doubles.point(_eigenpairs(M.mid, symmetric=symmetric)[1])
    return _gershgorin(V.inverse() @ (M @ V))


@checker
@np.errstate(all="ignore")
def spectral_radius(M: Extended) -> Scalar:
    """The largest modulus, from V^-1 M V = L + V^-1 (M V - V L), where the diagonal L holds approximate eigenvalues.

    The columns of all but the outermost ones are scaled down, and their rows up as far as their discs stay inside. So
    only the conditioning of the outermost ones limits the width.
    """
    poles, V = _eigenpairs(M.plain.mid, symmetric=False)
    V, L = V[:, poles.imag >= 0], np.diag(poles := poles[poles.imag >= 0])
    X, turn = np.hstack([V.real, V.imag]), np.block([[L.real, L.imag], [-L.imag, L.real]])
    parts = (M @ Extended.point(X) + Extended.point(-X) @ Extended.point(turn)).plain
    (real, imaginary), radii = np.hsplit(parts.mid, 2), np.hsplit(parts.rad, 2)

    def with_conjugates(x: Array) -> Array:
        return np.concatenate([x, x[..., L.imag.diagonal() > 0].conj()], axis=-1)

    residual = (Doubles(real, radii[0]) + Doubles(1j * imaginary, radii[1])).arranged(with_conjugates)
    rest, poles = Doubles.point(with_conjugates(V)).inverse() @ residual, with_conjugates(poles)
    outer = np.abs(poles) >= np.abs(poles).max() * _OUTERMOST
    pushes = rest.arranged(lambda x: x[:, outer]).each_row_sum / (np.abs(poles).max() - np.abs(poles))
    scales = np.where(outer, 1, 2.0 ** np.clip(np.frexp(pushes[~outer].max(initial=0))[1] + 3, -60, 0))
    return largest_modulus(_gershgorin(rest.scaled(scales / scales[:, None]).shifted(np.diag(poles))))


def _eigenpairs(M: Array, *, symmetric: bool) -> tuple[Array, Array]:
    try:
        return (np.linalg.eigh if symmetric else np.linalg.eig)(M)
    except np.linalg.LinAlgError:
        raise Undecided("no approximate eigenvectors were found") from None


def _gershgorin(M: Doubles) -> list[Disc]:
    centres = np.diag(M.mid)
    radii = Doubles(M.mid - np.diag(centres), M.rad).each_row_sum
    if not (np.isfinite(centres).all() and np.isfinite(radii).all()):
        raise Undecided("the eigenvalues are past the range of double precision")
    return merged(centres, radii)


def merged(centres: Array, radii: Array) -> list[Disc]:
    """One disc around each connected part of the union of these."""
    touching = np.abs(centres[:, None] - centres) <= (radii[:, None] + radii) * _OUTWARD
    return [Disc.around(centres[part], radii[part]) for part in components(touching)]


def largest_modulus(found: Iterable[Disc]) -> Scalar:
    """The spectral radius, from the discs of the eigenvalues."""
    return scalars.maximum(*(disc.modulus for disc in found))


def abscissa(M: Doubles, slack: Scalar) -> Scalar:
    """The largest real part of an eigenvalue, for the matrices within `slack` of M in the spectral norm.

    V^-1 M V is a diagonal matrix plus a rest, whose norm is the radius of every disc (Bauer and Fike).
    """
    V = Doubles.point(_eigenpairs(M.mid, symmetric=False)[1])
    turned = (inverse := V.inverse()) @ (M @ V)
    centres = np.diag(turned.mid)
    first, second = ((Doubles(each.mid.conj(), each.rad).T @ each).stretch for each in (V, inverse))
    radius = Doubles(turned.mid - np.diag(centres), turned.rad).stretch + arb(first * second).sqrt() * slack
    found = merged(centres, np.full(len(centres), float(radius.abs_upper()) * _OUTWARD))
    return scalars.maximum(*(scalars.around(arb(disc.centre.real), arb(disc.radius)) for disc in found))


def from_powers(M: Doubles, enough: Scalar = ZERO) -> Scalar:
    """The spectral radius, whose k-th power lies between |tr M^k| / n and |M^k|.

    It stops as soon as the radius is known to lie on one side of a positive `enough`.
    """
    n, scale = len(M.mid), arb(1)  # M^k is `scale` times the matrix at hand
    low, high = arb(0), scalars.finite(arb(M.squares)).sqrt().upper()
    for squarings in range(1, _MOST_SQUARINGS):
        if high <= enough or 0 < enough < low or not 1e-150 < M.squares < 1e150 or M.rad.max() > np.abs(M.mid).max():
            break
        unit = 2.0 ** np.frexp(M.squares**0.5)[1]
        M = M.scaled(1 / unit)
        M, scale, root = M @ M, (scale * unit) ** 2, arb(2) ** -squarings
        high = min(high, ((scale * arb(M.squares).sqrt()) ** root).upper())
        trace = M.arranged(lambda x: np.diag(x)[None]) @ Doubles.point(np.ones((n, 1)))
        if (least := scalars.lower(Disc(complex(trace.mid.item()), trace.rad.item()).modulus)) > 0:
            low = max(low, ((scale * least / n) ** root).lower())
    return scalars.hull(low, high)


def norm(M: Doubles) -> Scalar:
    """The largest singular value of a real matrix."""
    return scalars.root_of_nonnegative(largest_modulus(eigenvalues(M.arranged(np.transpose) @ M, symmetric=True)))


def common_part(one: Scalar, other: Scalar) -> Scalar:
    """Encloses a number that is not negative and that both enclose."""
    low, high = max(map(scalars.lower, (one, other))), min(map(scalars.upper, (one, other)))
    return scalars.signed_like(scalars.hull(low, high))


def is_tight(ball: Scalar) -> bool:
    """Whether it has the nine digits that a solution is quoted to."""
    return bool(scalars.radius(ball) * 2 * 10**9 <= ball)
