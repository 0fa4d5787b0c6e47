"""Steps a (t + t0)^-p log(t + t0)^-q with a > 0, by their pair (p, q). Pairs are compared lexicographically.

Bertrand's series, the sum of t^-p log(t)^-q, diverges exactly if (p, q) <= (1, 1).
"""

from fractions import Fraction

Decay = tuple[Fraction, Fraction]


def sum_diverges(decay: Decay) -> bool:
    """Whether the steps sum to infinity."""
    return decay <= (Fraction(1), Fraction(1))


def squares_converge(decay: Decay) -> bool:
    """Whether the steps are square-summable."""
    return not sum_diverges((2 * decay[0], 2 * decay[1]))


def is_negligible(decay: Decay, beside: Decay) -> bool:
    """Whether the steps with `decay` are o(the steps with `beside`)."""
    return decay > beside
