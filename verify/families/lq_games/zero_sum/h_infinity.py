"""H-infinity analysis: whether an attenuation level can be met, the least one that can, and the norm of a loop."""

from contextlib import suppress
from functools import partial

import numpy as np
from flint import arb, ctx, fmpq

from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.solvers.attenuation import FloatPlant
from lemmalab.verify.families.lq_games.trusted import attenuation
from lemmalab.verify.families.lq_games.trusted.attenuation import Plant, Root
from lemmalab.verify.kernel import control, scalars
from lemmalab.verify.kernel.candidates import Candidate, checker
from lemmalab.verify.kernel.definiteness import definite
from lemmalab.verify.kernel.evidence import Bracket
from lemmalab.verify.kernel.lq import regulator
from lemmalab.verify.kernel.lq.regulator import Regulator, Stabilising
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, NoValue, Scalar, Undecided, Undefined
from lemmalab.verify.numerics import doubling

_WIDTH = fmpq(1, 2**36)  # of the breakdown level, relative to it


def _peak(plant: Plant) -> tuple[float, float]:
    try:
        return FloatPlant.of(plant).peak()
    except np.linalg.LinAlgError:
        return 0, 0


@checker
def refuse_by_frequency(plant: Plant, level: fmpq) -> None:
    """Raises `Undefined` if one frequency shows that the level cannot be met. It needs no root."""
    angle, gain = _peak(plant)
    with suppress(Undecided):
        if gain * gain > float(arb(level)) and attenuation.gain_at(plant, arb(angle)) ** 2 > level:
            raise Undefined(f"at the frequency {angle:.6g} no control keeps the disturbance's gain below gamma")


def _root(problem: Regulator) -> Stabilising:
    proposed = Candidate.from_solver(lambda: doubling.stable_root(problem, detectable=True))
    return proposed.checked_by(partial(regulator.enclose, problem))


def admissible(plant: Plant, level: fmpq) -> Root:
    """The admissible root. Raises `Undefined`, with the cause, only if there is certainly none."""
    refuse_by_frequency(plant, level)
    try:
        return attenuation.admissible(plant, _root(plant.joint(level)))
    except Undecided:
        if plant.continuous and definite(plant.Q):
            with suppress(Undecided):
                return attenuation.admissible_by_inverse(plant, level, _root)
        if cause := attenuation.obstacle(plant, level):
            raise Undefined(cause) from None
        raise


def _meets(plant: Plant, gamma: fmpq) -> bool:
    try:
        admissible(plant, gamma * gamma)
    except Undefined:
        return False
    return True


def _escape(plant: Plant, near: fmpq) -> fmpq | None:
    """The level at which P escapes to infinity, if secant steps on 1 / tr P find one close by."""

    def point(gamma: fmpq) -> tuple[fmpq, Scalar]:
        return gamma, scalars.divide(ONE, doubling.stable_root(plant.joint(gamma * gamma), detectable=True).trace())

    with suppress(NoValue):
        (a, f), (b, g) = (point(near * (1 + fmpq(1, 2**bits))) for bits in (8, 9))
        for _ in range(10):
            root = arb(scalars.finite(b - scalars.divide(g * (b - a), g - f))).mid().fmpq()
            if not abs(root - near) < near / 4:
                break
            if abs(root - b) < _WIDTH * b / 8:
                return root
            (a, f), (b, g) = (b, g), point(root)
    return None


def _bracketed(plant: Plant, high: fmpq) -> Matrix:
    """Proposes two levels around the breakdown level, by widening a floating-point estimate and then by bisection."""
    low, estimate = ZERO, high
    with suppress(ValueError, OverflowError):
        by_roots, by_frequency = FloatPlant.of(plant).breakdown(float(high)), _peak(plant)[1]
        estimate = scalars.exact(by_frequency if abs(by_frequency - by_roots) < 1e-6 * by_roots else by_roots)
    if plant.continuous and (level := _escape(plant, estimate)):
        estimate = level
    for spread in (_WIDTH / 3, fmpq(1, 2**26), fmpq(1, 2**12), fmpq(1, 2)):
        for end in (estimate * (1 - spread), estimate * (1 + spread)):
            if low < end < high:
                with suppress(Undecided):
                    low, high = (low, end) if _meets(plant, end) else (end, high)
    for _ in range(200):
        if high - low <= _WIDTH * high:
            return Matrix.of([[low, high]])
        with ctx.workprec(53):
            middle = ((arb(low) * high).sqrt() if low else arb(high) / 1024).mid().fmpq()
        low, high = (low, middle) if _meets(plant, middle) else (middle, high)
    raise GaveUp("the breakdown level could not be bracketed")


def breakdown(view: View, above: fmpq) -> Scalar:
    """Encloses the infimum of the admissible gamma. `above` is a gamma that is admissible."""
    with suppress(Undecided):
        return _breakdown(view, above, 256)
    return _breakdown(view, above, 1024)  # where P escapes to infinity at that level, its loop is far from normal


def _breakdown(view: View, above: fmpq, bits: int) -> Scalar:
    with ctx.workprec(max(ctx.prec, bits)):
        plant = view.data.plant()
        reached = control.reachable(plant.A, plant.D)
        if reached is None or (reached[0] @ plant.Q).is_zero:
            return ZERO

        def check(ends: Matrix) -> Scalar:
            low, high = ends.rational_midpoint().rows[0] if ends.shape == (1, 2) else (ZERO, ZERO)
            if not (0 < low < high and _meets(plant, high) and not _meets(plant, low)):
                raise Undecided("the two levels do not bracket the breakdown")
            return scalars.hull(low, high)

        return view.checked("bracket", lambda: _bracketed(plant, above), check)


def norm(view: View, step: str, loop: Plant, gamma: fmpq) -> Bracket:
    """Brackets the H-infinity norm of a stable loop.

    The lower bound is the loop's gain at one frequency, and the upper bound a level with an admissible Riccati root.
    """
    if not loop.control.is_stable(loop.A):
        raise Undefined("the loop is not stable")

    def propose() -> Matrix:
        return Matrix.point(np.array([_peak(loop)[0]], dtype=float))

    low = view.checked(step, propose, lambda angle: scalars.lower(attenuation.gain_at(loop, angle.raw[0, 0])))
    low = low if isinstance(low, fmpq) else low.fmpq()
    if low >= gamma:
        return Bracket(low, None, "")
    near = (arb(low) * (1 + arb(2) ** -24)).mid().fmpq() if low else gamma / 2**24
    for high in (near, (low + gamma) / 2, gamma - (gamma - low) / 2 ** (ctx.prec // 4)):
        with suppress(NoValue):
            if high < gamma and _meets(loop, high):
                return Bracket(low, high, "the norm is only known to lie between two levels")
    raise Undecided("the norm of a loop cannot be told from gamma")
