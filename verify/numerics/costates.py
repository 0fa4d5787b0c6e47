"""Approximate stationary costates, as the limit of long horizons. That limit has the roots of least modulus."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from flint import arb, ctx

from lemmalab.verify.kernel.lq.costate_form import Costates
from lemmalab.verify.kernel.lq.segments import Segment
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided, Undefined
from lemmalab.verify.numerics import doubling

_MOST_POLISHED = 900  # entries; at the least precision, a larger Π keeps the digits of double precision


def least_root(form: Costates, limit: Callable[[Segment], Matrix]) -> Matrix:
    """A candidate for `lq.costate_roots.enclose`. Each round starts from the last, with its residual in balls.

    The terminal cost is zero at first. If that fails it is generic, which also stabilises modes that no cost sees.
    """
    rows, columns = form.Q.shape
    rounds = 1 if rows * columns > _MOST_POLISHED and ctx.prec <= 128 else ctx.prec // 16
    for start in (lambda: Matrix.zeros(rows, columns), form.generic):
        with suppress(Undecided, Undefined):
            Pi = start()
            for _ in range(rounds):
                change = limit(form.step(Pi))
                Pi = (Pi + change).midpoint()
                if change.size <= Pi.size * arb(2) ** (48 - ctx.prec):
                    break
            return doubling.snapped(Pi)
    raise Undecided("the recursion of the costates has no limit that could be found")


def in_balls(step: Segment) -> Matrix:
    """The limit at the working precision."""
    return doubling.horizon_limit(step.A, step.D, step.G, step.H)


def in_floats(step: Segment) -> Matrix:
    """The limit in double precision, by doubling the horizon, in the unit of the residual."""
    unit = arb(step.H.size) if step.H.size > 0 else arb(1)
    A, G, H, D = (each.floats for each in (step.A, step.G * unit, step.H * (1 / unit), step.D))
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        for _ in range(60):
            ahead, behind = np.abs(A).max(), np.abs(D).max()
            if ahead * behind < 1e-20:
                return Matrix.point(H) * unit
            if not ahead * behind < 1e200:
                break
            A, D = A * np.sqrt(behind / ahead), D * np.sqrt(ahead / behind)  # only their product need vanish
            moved, reach = np.hsplit(np.linalg.solve(np.eye(len(A)) + G @ H, np.hstack([A, G @ D])), [len(A)])
            A, G, H, D = A @ moved, G + A @ reach, H + D @ H @ moved, D @ (D - H @ reach)
    raise Undecided("the floating-point recursion of the costates reaches no limit")
