"""Enclosures of integrals over finite intervals, by evaluating the integrand on balls."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

from flint import arb, ctx, fmpq

from lemmalab.theory.algebra.calculus import NotDifferentiable, differential
from lemmalab.theory.core.scope import free_symbols, fresh, substitution
from lemmalab.theory.core.terms import Bind, Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_call, rewriter, subterms, symbols
from lemmalab.verify.kernel import entries, scalars
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.infinite.reading import is_multiple
from lemmalab.verify.kernel.infinite.signals import NoForm
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue, Scalar, Undecided

_MOST_PIECES, _MOST_HALVINGS = 128, 14
Crude = Callable[[Scalar, Scalar], Matrix]  # encloses the integrand between two times


class _Piece(NamedTuple):
    """A part of the interval, with the integral over it if there is an enclosure of that."""

    low: Scalar
    high: Scalar
    depth: int
    area: Matrix | None


def _on_a_piece(formula: Term, time: Symbol, centre: Symbol) -> tuple[Term, Term | None]:
    """The formula, and its second derivative if it has one, in the form that is narrowest on a ball of times.

    If the values of X(time) commute, E = exp X has the derivative X' E, and is exp(X - X(centre)) exp X(centre). The
    exponential of a ball is far narrower near 0 than elsewhere.
    """
    bound = {x for part in subterms(formula) if isinstance(part, Bind) for x in part.variables}
    exponents: dict[Symbol, Term] = {}

    def varies(term: Term) -> bool:
        return time in free_symbols(term)

    def named(term: Term) -> Term:
        if not (is_call(term, "expm") and varies(term) and is_multiple(term.operands[0], varies)):
            return term
        if not free_symbols(term).isdisjoint({*bound, *exponents}):
            return term
        letter = fresh(Symbol("E", "E", "", term.shape), [*symbols(formula), centre, *exponents])
        exponents[letter] = term.operands[0]
        return letter

    short, fixed = rewriter(named)(formula), substitution({time: centre})
    split = substitution({E: Call("expm", X - fixed(X)) @ Call("expm", fixed(X)) for E, X in exponents.items()})
    try:
        rates = {E: differential(X, {time: Number(1)}) @ E for E, X in exponents.items()}
        rates[time] = Number(1)
        return split(short), split(differential(differential(short, rates), rates))
    except NotDifferentiable:
        return split(short), None


def integral(walk: Walker, time: Symbol, body: Term, low: Scalar, high: Scalar, crude: Crude | None = None) -> Matrix:
    """The integral from low to high, column by column. The piece with the widest enclosure is halved in turn.

    Over a piece X of length h and centre c, it lies in h f(X); and in h f(c) + h^3 f''(X) / 24 if f is smooth there.
    """
    flat = body if len(body.shape) == 1 else Call("vec" if body.shape else "vector", body)
    centre = fresh(time, symbols(flat))
    values, curvature = _on_a_piece(flat, time, centre)

    def piece(a: Scalar, b: Scalar, depth: int) -> _Piece:
        on_piece, h = walk.given({time: scalars.hull(a, b), centre: (a + b) / 2}), b - a
        areas = [crude(a, b) * h] if crude else []
        with suppress(Undecided):
            areas.append(_finite(on_piece(values) * h))
            if curvature is not None:
                with suppress(NoValue):
                    middle = walk.given({time: (a + b) / 2})(flat)
                    areas.append(_finite(middle * h + on_piece(curvature) * (h * h * h / 24)))
        if not areas and depth >= _MOST_HALVINGS:
            raise NoForm
        common = zip(*map(entries.of, areas), strict=True)
        return _Piece(a, b, depth, entries.column(map(_intersection, common)) if areas else None)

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


def _intersection(enclosures: Sequence[Scalar]) -> Scalar:
    exact = [x for x in enclosures if isinstance(x, fmpq)]
    return exact[0] if exact else reduce(arb.intersection, enclosures)


def _finite(vector: Matrix) -> Matrix:
    return entries.column(entries.of(vector))
