"""Enclosures of integrals over finite intervals, by evaluating the integrand on balls."""

from contextlib import suppress
from typing import NamedTuple

from flint import arb, ctx

from lemmalab.theory.algebra.calculus import NotDifferentiable, differential
from lemmalab.theory.core.terms import Call, Number, Symbol, Term
from lemmalab.verify.kernel import entries, scalars
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.infinite.signals import NoForm
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue, Scalar, Undecided

_MOST_PIECES, _MOST_HALVINGS = 128, 14


class _Piece(NamedTuple):
    """A part of the interval, with the integral over it if there is an enclosure of that."""

    low: Scalar
    high: Scalar
    depth: int
    area: Matrix | None


def integral(walk: Walker, time: Symbol, body: Term, low: Scalar, high: Scalar) -> Matrix:
    """The integral from low to high, column by column. The piece with the widest enclosure is halved in turn.

    Over a piece X of length h and centre c, it lies in h f(X); and in h f(c) + h^3 f''(X) / 24 if f is smooth there.
    """
    flat = body if len(body.shape) == 1 else Call("vec" if body.shape else "vector", body)
    curvature = None
    with suppress(NotDifferentiable):
        curvature = differential(differential(flat, {time: Number(1)}), {time: Number(1)})

    def piece(a: Scalar, b: Scalar, depth: int) -> _Piece:
        on_piece, h, areas = walk.given({time: scalars.hull(a, b)}), b - a, list[Matrix]()
        with suppress(Undecided):
            areas.append(_finite(on_piece(flat) * h))
        if areas and curvature is not None:
            with suppress(NoValue):
                centre = walk.given({time: (a + b) / 2})(flat)
                areas.append(_finite(centre * h + on_piece(curvature) * (h * h * h / 24)))
        if not areas and depth >= _MOST_HALVINGS:
            raise NoForm
        return _Piece(a, b, depth, min(areas, key=lambda area: arb(area.radius), default=None))

    # More precision does not narrow the enclosure, so the full number of pieces is tried at one precision only.
    pieces = [piece(low, high, 0)]
    for _ in range(_MOST_PIECES if ctx.prec == 256 else _MOST_PIECES // 4):
        pieces.sort(key=lambda each: (0, arb(each.area.radius)) if each.area else (1, arb(each.depth)))
        a, b, depth, area = pieces[-1]
        if area and area.radius * 2**40 <= area.size:
            break
        pieces[-1:] = [piece(a, (a + b) / 2, depth + 1), piece((a + b) / 2, b, depth + 1)]
    areas = [each.area for each in pieces if each.area]
    if len(areas) < len(pieces):
        raise NoForm
    return sum(areas[1:], areas[0])


def _finite(vector: Matrix) -> Matrix:
    return entries.column(entries.of(vector))
