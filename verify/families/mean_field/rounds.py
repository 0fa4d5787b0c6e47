"""What is proved about Algorithm 1 as a whole: the envelopes of its runs, chained through its rounds.

Each F and C that the algorithm can reach is held in a ball: a centre that follows the exact update, and a radius. The
constants and parameters of a run are enclosed over that ball, so the bounds hold wherever in it the run takes place.
None of Theorem 3's own constants is used, beyond setting the parameters.

Where that leaves one of the theorem's bounds open, the rounds are followed again with the sharper envelopes.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from flint import arb, ctx, fmpq

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.model import B, delta, epsilon, l, n
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.mean_field import costs, envelope
from lemmalab.verify.kernel import scalars, spectrum
from lemmalab.verify.kernel.evidence import Chance
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided

MOST_RUNS = 2000  # in one phase
_MOST_PIECES = 48
_WIDE = fmpq(1, 1000)
_MARGIN = fmpq(11, 10)
_MARKS = ((False, ""), (True, "_sharp"))
_CITES = (*envelope.GAIN_CITES, "the chaining of envelopes through the rounds")
_GAIN_PHASE, _OFFSET_PHASE = (
    {sharp: Symbol(f"{what}_phase{mark}", "", f"where the rounds on the {what}s can end") for sharp, mark in _MARKS}
    for what in ("gain", "offset")
)
_overshoots = Symbol("overshoots", "", "how far the last round overshoots, for each population where that is shown")

EXACT_UPDATE = eq.H_all + eq.E_all @ fn.stein(eq.H_all.T, eq.CZ_all, inner.F_faced) @ inner.F_faced


@dataclass(frozen=True)
class _Ball:
    """All matrices within `radius` of `centre`, in the Frobenius norm."""

    centre: Matrix
    radius: Scalar

    @staticmethod
    def about(enclosure: Matrix, radius: Scalar) -> "_Ball":
        centre = enclosure.midpoint()
        return _Ball(centre, radius + (enclosure - centre).frobenius)

    def enclosure(self) -> Matrix:
        return self.centre.widened(self.radius)

    def distance(self, target: Matrix) -> tuple[Scalar, Scalar]:
        """A ceiling and a floor on the distance to the target."""
        between = (self.centre - target).frobenius
        return between + self.radius, between - self.radius


@dataclass(frozen=True)
class _GainPhase:
    """`floors` are the noise floors of the last round, and `largest` bounds the norm of every F."""

    F: _Ball
    gains: Mapping[str, _Ball]
    floors: Mapping[str, tuple[Scalar, Scalar]]
    largest: Scalar


@dataclass(frozen=True)
class _OffsetPhase:
    C: _Ball
    offsets: Mapping[str, _Ball]


def round_count(view: View, count: Term) -> int:
    """A number of rounds, which must be known exactly and be within the limit."""
    value = view[count]
    if not value * len(view.data.population) <= MOST_RUNS:
        raise GaveUp(f"a phase has more than {MOST_RUNS} runs, the most that are followed")
    if not isinstance(value, fmpq):
        raise Undecided("a number of rounds is too near a whole number to be rounded up")
    return max(0, int(value))


def _gap_intervals(view: View, gap: Symbol, skip: Term, updates: Symbol) -> Iterator[View]:
    """Splits the initial gaps above `skip` into intervals, and gives a view for each.

    Narrow intervals keep the enclosures of the parameters tight. On each, at least one update is made, though a ball at
    the threshold cannot show it."""
    if view[gap] <= view[skip]:
        return
    low, high = arb(scalars.maximum(*map(scalars.lower, (view[gap], view[skip])))), arb(scalars.upper(view[gap]))
    count = min(_MOST_PIECES, 1 + int(float(scalars.log(scalars.divide(high, low))) * 10))
    ends = [low, *(low * (high / low) ** fmpq(i, count) for i in range(1, count)), high]
    for i in range(count):
        piece = view.given({gap: scalars.hull(ends[i], ends[i + 1])})
        yield piece.given({updates: scalars.maximum(ONE, piece[updates])})


def _gaps_without_update(view: View, gap: Symbol, skip: Term) -> list[Scalar]:
    """The largest gap that a run with no update can end with, if there can be such a run."""
    return [] if view[gap] > view[skip] else [scalars.minimum(view[gap], view[skip])]


def _gain_error(view: View, sharp: bool) -> Scalar:
    bound = envelope.gap_by_stages if sharp else envelope.gap_after_gain_run
    gaps = [bound(piece) for piece in _gap_intervals(view, inner.Gap1, outer.skip1, inner.R1)]
    return envelope.distance_within_gap(
        view, scalars.maximum(*gaps, *_gaps_without_update(view, inner.Gap1, outer.skip1))
    )


def _offset_error(view: View) -> Scalar:
    pieces = _gap_intervals(view, inner.Gap2, outer.skip2, inner.R2)
    runs = [envelope.distance_after_offset_run(piece)[1] for piece in pieces]
    idle = [
        scalars.root_of_nonnegative(2 * gap / view[inner.nu])
        for gap in _gaps_without_update(view, inner.Gap2, outer.skip2)
    ]
    return scalars.maximum(*runs, *idle)


def _offset_miss(view: View, sharp: bool) -> _Ball:
    """Holds the learnt offset less the best one."""
    best, found = view[observed.offset_best], list[_Ball]()
    if sharp and view[inner.Gap2] > view[outer.skip2]:
        with suppress(GaveUp, Undecided) if view[inner.rate2] < 1 else nullcontext():
            left, drift = envelope.offset_left(view)
            found.append(_Ball.about(-(left @ best), drift))
    with suppress(GaveUp, Undecided) if found else nullcontext():
        found.append(_Ball(Matrix.zeros(*best.shape), _offset_error(view)))
    return min(found, key=lambda ball: scalars.upper(ball.radius))


def _through_inputs(view: View, errors: Mapping[str, Scalar]) -> Scalar:
    """A bound on the stack of the B_l x_l, where each |x_l| is at most its error."""
    return Matrix.of([[each[fn.norm(B)] * errors[each.member(l)]] for each in view.each(l)]).frobenius


def _with_risk(view: View, rounds: int) -> View:
    """The view with each run's failure probability: half of delta goes to each phase, in equal parts to its runs."""
    return view.given({inner.risk: view[delta] / (2 * len(view.data.population) * max(rounds, 1))})


@contextmanager
def _starting_from(ball: _Ball, what: str) -> Iterator[None]:
    """If a round cannot be bounded, adds to the error the radius of the ball that it starts from.

    A wide ball comes from the runs' errors and not from rounding, so more precision is not tried.
    """
    try:
        yield
    except (GaveUp, Undecided) as error:
        if not ball.radius > 0:
            raise
        width = scalars.decimal(scalars.upper(ball.radius))
        wide = ball.radius > _WIDE * scalars.maximum(ONE, ball.centre.size)
        raise (GaveUp if wide else type(error))(
            f"the earlier runs' proved errors place {what} only within {width:.2g}, and that round could not be "
            f"bounded over so wide a ball ({error})"
        ) from None


def _follow_gains(view: View, sharp: bool) -> _GainPhase:
    rounds, size = round_count(view, outer.S1 - 1), view.size(n)
    view = _with_risk(view, rounds)
    F, reach, largest = _Ball(Matrix.zeros(size, size), ZERO), ZERO, ZERO
    gains = {each.member(l): _Ball(each[inner.K_start], ZERO) for each in view.each(l)}
    floors: dict[str, Any] = {}
    for number in range(1, rounds + 1):
        runs = view.given({inner.F_faced: F.enclosure()}).each(l)
        with _starting_from(F, f"F before round {number}"):
            errors = {run.member(l): _gain_error(run, sharp) for run in runs}
        if number == rounds:
            gains = {run.member(l): _Ball.about(run[inner.K_best], errors[run.member(l)]) for run in runs}
            floors = {run.member(l): envelope.noise_floor(run) for run in runs if run[inner.Gap1] > run[outer.skip1]}
        # The gain on the own state and the gain on the own mean both land in one block of F: hence sqrt 2.
        noise = arb(2).sqrt() * _through_inputs(view, errors)
        slope = view.given({eq.radius: reach})[eq.psi_slope]
        F = _Ball.about(view.given({inner.F_faced: F.centre})[EXACT_UPDATE], slope * F.radius + noise)
        reach = scalars.upper(spectrum.norm(F.centre) + F.radius)
        if not reach < 1:
            raise GaveUp("the envelope cannot keep the norm of F below 1")
        largest = scalars.maximum(largest, reach)
    return _GainPhase(F, gains, {name: floor for name, floor in floors.items() if floor}, largest)


def _after_gains(view: View, before: _GainPhase) -> View:
    return view.given(
        {inner.F_held: before.F.enclosure(), inner.K_held: lambda each: before.gains[each.member(l)].enclosure()}
    )


def _follow_offsets(view: View, sharp: bool) -> _OffsetPhase:
    rounds, before = round_count(view, outer.S2), view[_GAIN_PHASE[sharp]]
    view = _after_gains(_with_risk(view, rounds), before)
    responses = {each.member(l): costs.offset_response(each) for each in view.each(l)}
    inputs = {each.member(l): each[B] for each in view.each(l)}
    slope = -above(*(inputs[name] @ U for name, (U, _) in responses.items()))
    constant = -above(*(inputs[name] @ u for name, (_, u) in responses.items()))
    modulus, C = spectrum.norm(slope), _Ball(Matrix.zeros(view.size(n)), ZERO)
    for number in range(1, rounds + 1):
        with _starting_from(C, f"C before round {number}"):
            runs = view.given({inner.C_faced: C.enclosure()}).each(l)
            misses = {run.member(l): _offset_miss(run, sharp) for run in runs}
        errors = {name: miss.radius for name, miss in misses.items()}
        if number == rounds:
            # The theorem bounds C as the last round finds it, and the offsets that this round returns.
            offsets = {
                name: _Ball.about(U @ C.centre + u + misses[name].centre, spectrum.norm(U) * C.radius + errors[name])
                for name, (U, u) in responses.items()
            }
            return _OffsetPhase(C, offsets)
        centre = slope @ C.centre + constant - above(*(inputs[name] @ miss.centre for name, miss in misses.items()))
        C = _Ball.about(centre, modulus * C.radius + _through_inputs(view, errors))
    raise GaveUp("there is no round on the offsets")


def _after(
    phases: tuple[Mapping[bool, Symbol], ...], bounds: Callable[[View, Any], Chance], claimed: Term
) -> Callable[[View], Chance]:
    """The `claimed` bound only says whether the sharper envelopes are worth their work."""

    def chance(view: View, sharp: bool) -> Chance:
        events = {f"every run of the {phase[False].name} stays in its envelope": view[delta] / 2 for phase in phases}
        try:
            found = bounds(view, view[phases[-1][sharp]])
        except (GaveUp, Undecided) as error:
            return Chance(events, why=str(error), retry=isinstance(error, Undecided))
        cap = found.cap and (found.cap[0] + view[delta] / 2, found.cap[1])
        return Chance(events, found.ceiling, found.floor, cap)

    def rule(view: View) -> Chance:
        plain, bound = chance(view, False), view[claimed]
        holds = plain.ceiling is not None and plain.ceiling < bound
        fails = plain.floor is not None and plain.floor > bound
        unlikely = plain.cap is not None and plain.cap[0] + plain.cap[1] * bound < 1 - view[delta]
        # A distance is the root of a gap, so it has only half the bits. Past that, more precision comes first.
        rounded = not bound > fmpq(2) ** (16 - ctx.prec // 2)
        return plain if holds or fails or unlikely or rounded else chance(view, True)

    return rule


def _F_error(view: View, phase: _GainPhase) -> Chance:
    """Along B_l's first singular vector, an error t in F takes an error of at most t / |B_l| in the gain."""
    norms = {each.member(l): each[fn.norm(B)] for each in view.each(l)}
    caps = [(a, b / norms[name]) for name, (a, b) in phase.floors.items() if norms[name] > 0]
    return Chance({}, *phase.F.distance(view[eq.F]), cap=min(caps, key=lambda cap: scalars.upper(cap[1]), default=None))


def _K1_error(view: View, phase: _GainPhase) -> Chance:
    return Chance({}, *phase.gains[view.member(l)].distance(view[eq.K1]), cap=phase.floors.get(view.member(l)))


def _K2_error(view: View, phase: _OffsetPhase) -> Chance:
    return Chance({}, *phase.offsets[view.member(l)].distance(view[eq.K2]))


def _C_error(view: View, phase: _OffsetPhase) -> Chance:
    return Chance({}, *phase.C.distance(view[eq.C]))


def _joint_error(view: View) -> Chance:
    parts = [(view[observed.C_error], view[outer.D4]), (view[observed.K2_error], view[outer.D5])]
    ceilings = [chance.ceiling / constant for chance, constant in parts if chance.ceiling is not None]
    if len(ceilings) == len(parts):
        return Chance(parts[0][0].events, scalars.maximum(*ceilings))
    with suppress(GaveUp, Undecided):
        if found := view[_overshoots].get(view.member(l)):
            return found
    return Chance({}, why="; ".join(dict.fromkeys(chance.why for chance, _ in parts if chance.why)))


def _overshoots_of_last_round(view: View) -> dict[str, Chance]:
    """If the last round finds C near the equilibrium, its steps overshoot and leave the offset far from it."""
    before, beyond, found = view[_GAIN_PHASE[True]], _MARGIN * view[epsilon], {}
    last = _after_gains(view, before).given({inner.C_faced: view[eq.C].widened(view[outer.D4] * beyond)})
    for own, run in zip(view.each(l), last.each(l), strict=True):
        with suppress(GaveUp, Undecided):
            found[own.member(l)] = _overshoot(own, run, beyond)
    return found


def _overshoot(view: View, run: View, beyond: Scalar) -> Chance:
    if not run[inner.Gap2] > run[outer.skip2]:
        raise GaveUp("the last round may make no update")
    apart = scalars.upper((run[observed.offset_best] - view[eq.K2]).frobenius)
    far = scalars.upper(apart + view[outer.D5] * beyond)
    found = [envelope.overshoot(piece, far) for piece in _gap_intervals(run, inner.Gap2, outer.skip2, inner.R2)]
    distance, risk = scalars.minimum(*(each[0] for each in found)), scalars.maximum(*(each[1] for each in found))
    events = {"the runs on the gains stay in their envelopes": view[delta] / 2, "the noise undoes no overshoot": risk}
    return Chance(events, floor=scalars.minimum(beyond, (distance - apart) / view[outer.D5]))


_FIRST, _BOTH = (_GAIN_PHASE,), (_GAIN_PHASE, _OFFSET_PHASE)

QUANTITIES = (
    *(
        Quantity(symbol, partial(follow, sharp=sharp), cites=cites + (envelope.SHARP_CITES if sharp else ()))
        for phase, follow, cites in (
            (_GAIN_PHASE, _follow_gains, _CITES + envelope.NOISE_CITES),
            (_OFFSET_PHASE, _follow_offsets, envelope.OFFSET_CITES),
        )
        for sharp, symbol in phase.items()
    ),
    Quantity(observed.F_error, _after(_FIRST, _F_error, epsilon)),
    Quantity(observed.F_largest, _after(_FIRST, lambda view, phase: Chance({}, phase.largest), Number(1))),
    Quantity(observed.K1_error, _after(_FIRST, _K1_error, outer.D2 * epsilon)),
    Quantity(observed.C_error, _after(_BOTH, _C_error, outer.D4 * epsilon)),
    Quantity(observed.K2_error, _after(_BOTH, _K2_error, outer.D5 * epsilon)),
    Quantity(_overshoots, _overshoots_of_last_round, cites=envelope.OVERSHOOT_CITES),
    Quantity(observed.joint_error, _joint_error),
)
