"""Exact points that doubles cannot hold or tell apart: very large, very near an edge, or at one of the constants."""

from collections.abc import Sequence
from fractions import Fraction
from math import log

import numpy as np
from numpy.random import Generator

from lemmalab.theory.language.variables import Variable
from lemmalab.verify.search.coordinates import PROBABILITIES
from lemmalab.verify.search.points import Array, Point, exact_identity, in_domain
from lemmalab.verify.search.scales import Constants

_DIGITS = (14, 21, 35, 60, 120, 400)


def _entry(variable: Variable, tiny: Fraction, numbers: Sequence[Fraction], rng: Generator) -> Fraction:
    """A number beside an end of the interval, beside zero or a constant, at a constant, or huge."""
    ends = [end for end in (variable.interval.low, variable.interval.high) if end is not None]
    sign = int(rng.choice([-1, 1]))
    anchors = [ends or [Fraction(0)], [Fraction(0)], numbers or [Fraction(1)]]
    style = int(rng.integers(5))
    if style == 4:
        return sign / tiny
    options = anchors[min(style, 2)]
    anchor = options[int(rng.integers(len(options)))]
    return anchor * sign if style == 3 else anchor + sign * tiny


def _extreme(variable: Variable, array: Array, tiny: Fraction, numbers: Sequence[Fraction], rng: Generator) -> Array:
    array, one = array.copy(), exact_identity(len(array))
    place = tuple(rng.integers(array.shape))
    if variable.kind in ("psd", "pd", "stable") and rng.random() < 0.7:
        array = one if variable.kind != "stable" else one / Fraction(2)
        array[place[0], place[0]] = 1 - tiny if variable.kind == "stable" else tiny
    elif variable.kind in ("psd", "pd", "stable"):
        array = array * (tiny if variable.kind == "stable" or rng.random() < 0.5 else 1 / tiny)
    elif variable.kind in PROBABILITIES:
        array = array.clip(tiny)
        array[place] = tiny
    elif variable.kind == "matrix" and array.shape == one.shape and rng.random() < 0.25:  # a Jordan block
        eigenvalue = [*map(Fraction, (-1, 0, 1)), *numbers][rng.integers(3 + len(numbers))]
        array = eigenvalue * one + np.eye(len(one), k=1, dtype=int).astype(object)
    else:
        entry = _entry(variable, tiny, numbers, rng)
        array[place if rng.random() < 0.5 else ...] = Fraction(round(entry)) if variable.kind == "integer" else entry
    return in_domain(variable, array)


def pushed(point: Point, variables: Sequence[Variable], constants: Constants, rng: Generator) -> Point:
    """The point with one or two of these variables made extreme, at a fixed scale or at that of a constant."""
    scales = [*_DIGITS, *(round(unit / log(10)) + 1 for unit in constants.units if unit > 0)]
    point = dict(point)
    for position in rng.permutation(len(variables))[: rng.integers(1, 3)]:
        variable, tiny = variables[position], Fraction(1, 10 ** int(rng.choice(scales)))
        point[variable.symbol] = _extreme(variable, point[variable.symbol], tiny, constants.numbers, rng)
    return point
