"""How far rounding may have moved a problem's constants, judged by their bits.

cvxpy turns every constant into doubles at once, so that neither its type nor how it was typed can be asked.
"""

from typing import Any, Literal

import numpy as np

# How much is put down to rounding: nothing, that of doubles, or also what the bits merely suggest.
Rounding = Literal["none", "double", "coarse"]

# Relative errors that are put down to rounding. They allow for the few operations that data have been through.
DOUBLE, SINGLE = 2.0**-47, 2.0**-22
DUST = 2.0**-50  # what is left of a zero that was computed from numbers near 1
_HIDDEN_CANCELLATION = 2.0**-33  # in numbers of both signs, which may be scaled differences of far larger ones
_SHORT, _SINGLE_BITS, _DIFFERENCE_BITS = 16, 24, 48  # significant bits
_MOST_CANCELLED = 2.0**16  # the terms of a difference, beside the largest entry of its array
_COARSEST_GRID = 2.0**-28  # the last bit of a double near 2e7


def _last_bits(sizes: Any) -> tuple[Any, Any]:
    """The value of each number's last bit that is set, and how many significant bits it has."""
    fractions, exponents = np.frexp(sizes)
    mantissas = np.ldexp(fractions, 53).astype(np.int64)
    lowest = (mantissas & -mantissas).astype(float)
    return np.ldexp(lowest, exponents - 53), np.where(sizes > 0, 54 - np.frexp(lowest)[1], 0)


def _are_decimals(sizes: Any, last: Any) -> bool:
    """Whether most numbers, in all their 32 or more bits, match a decimal of six digits that is no binary fraction."""
    scales = 10 ** (5 - np.floor(np.log10(sizes)))
    near = np.nan_to_num(np.round(sizes * scales) / scales)
    matches = (np.abs(near - sizes) <= 8 * last) & (last < 2.0**-31 * sizes) & (_last_bits(near)[1] > _DIFFERENCE_BITS)
    return 2 * matches.sum() >= sizes.size


def estimated(array: Any, rounding: Rounding, *, wary: bool, cancelling: bool = False) -> tuple[Any, float]:
    """The error of each entry, and the array's precision. If `wary`, also errors of which there is little or no sign.

    The array has a row of real parts, and perhaps one of imaginary parts. A rounded part may be off by a share of the
    modulus, as the imaginary part of exp(i pi) is.

    An array of short binary fractions and multiples of 1/8 is exact. One whose other entries mostly fit a float32 was
    a float32; it takes three of them to show that. An entry with few bits that end far below the point is a difference
    such as 0.999 - 1, and keeps the absolute error of its terms. If most entries have lost bits, the array is a
    difference of larger ones, such as production less demand, and its last bits give their size. An integer beyond
    2^53 may be rounded without a sign, and an entry that vanishes beside the others may be the remains of a zero.
    With `cancelling`, numbers of both signs may be differences that lost digits and were then scaled, which hides it.

    Exact data can have such bits too. So only "coarse" takes a float32, a hidden cancellation, or a difference of
    numbers beyond both 1 and the array's largest, unless the entries are plainly decimals, as 100.1 - 100.3 is.
    """
    sizes, coarse = np.abs(array), rounding == "coarse"
    if rounding == "none":
        return np.zeros(array.shape), DOUBLE
    (last, bits), largest = _last_bits(sizes), sizes.max(initial=0)
    long = (bits > _SHORT) & (last < 1 / 8)
    # Large float32 are integers, with low bits that are all 0. Round decimal numbers have those too.
    large = (bits > _SHORT) & (sizes >= 2**26) & (sizes % 125 != 0)
    if (bits <= _SINGLE_BITS).all() and np.unique(sizes[large]).size >= 2:
        long |= large
    fitting = sizes[long & (bits <= _SINGLE_BITS)]
    single = coarse and 2 * fitting.size >= long.sum() and np.unique(fitting).size >= (1 if wary else 3)
    precision, unit, dust = (SINGLE, 2.0**-23, 2.0**-23) if single else (DOUBLE, 2.0**-52, DUST)
    cancelled = (bits > _SHORT // 2) & (last < unit * 2**8)
    terms = np.minimum(last * cancelled / unit, max(1, largest))
    if not single and np.unique(sizes[long]).size >= 2 and np.median(bits[long]) <= _DIFFERENCE_BITS:
        grid = np.median(last[long])
        terms = np.maximum(terms, long * grid / unit) if grid <= _COARSEST_GRID else terms
    # Deviations from a mean are decimals over the number of entries.
    if not coarse and not any(_are_decimals(sizes[long] * k, last[long] * k) for k in (1, array.size)):
        terms = np.minimum(terms, min(max(1, largest), _MOST_CANCELLED * largest))
    errors = precision * np.maximum(sizes, terms / 4) if long.any() else np.zeros(array.shape)
    if wary:
        if coarse and cancelling and (array < 0).any() and (array > 0).any():
            errors = np.maximum(errors, _HIDDEN_CANCELLATION * sizes * long)
        errors = np.maximum(errors, DOUBLE * sizes * (sizes >= 2**53))
        errors = np.maximum(errors, sizes * (sizes <= dust * min(1, largest)) * 2)
        errors = np.maximum(errors, precision * sizes.max(axis=0) * (errors > 0))
    return errors, precision
