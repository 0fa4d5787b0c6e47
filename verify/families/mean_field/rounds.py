"""What is proved about Algorithm 1 as a whole: the envelopes of its runs, chained through its rounds.

Each F and C that the algorithm can reach is held in a ball: a centre that follows the exact update, and a radius. The
constants and parameters of a run are enclosed over that ball, so the bounds hold wherever in it the run takes place.
None of Theorem 3's own constants is used, beyond setting the parameters.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from flint import arb, fmpq

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.model import B, delta, l, n
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.mean_field import costs, envelope
from lemmalab.verify.kernel import scalars, spectrum
from lemmalab.verify.kernel.evidence import Chance
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Scalar, Undecided

MOST_RUNS = 2000  # in one phase
_MOST_PIECES = 48
_CITES = (*envelope.GAIN_CITES, "the chaining of envelopes through the rounds")
_gain_phase = Symbol("gain_phase", "", "where the rounds on the gains can end")
_offset_phase = Symbol("offset_phase", "", "where the rounds on the offsets can end")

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


def _gain_error(view: View) -> Scalar:
    gaps = [envelope.gap_after_gain_run(piece) for piece in _gap_intervals(view, inner.Gap1, outer.skip1, inner.R1)]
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


def _through_inputs(view: View, errors: Mapping[str, Scalar]) -> Scalar:
    """A bound on the stack of the B_l x_l, where each |x_l| is at most its error."""
    return Matrix.of([[each[fn.norm(B)] * errors[each.member(l)]] for each in view.each(l)]).frobenius


def _with_risk(view: View, rounds: int) -> View:
    """The view with each run's failure probability: half of delta goes to each phase, in equal parts to its runs."""
    return view.given({inner.risk: view[delta] / (2 * len(view.data.population) * max(rounds, 1))})


@contextmanager
def _starting_from(ball: _Ball, what: str) -> Iterator[None]:
    """If a round cannot be bounded, adds to the error the radius of the ball that it starts from."""
    try:
        yield
    except (GaveUp, Undecided) as error:
        if not ball.radius > 0:
            raise
        width = scalars.decimal(scalars.upper(ball.radius))
        raise type(error)(
            f"the earlier runs' proved errors place {what} only within {width:.2g}, and that round could not be "
            f"bounded over so wide a ball ({error})"
        ) from None


def _follow_gains(view: View) -> _GainPhase:
    rounds, size = round_count(view, outer.S1 - 1), view.size(n)
    view = _with_risk(view, rounds)
    F, reach, largest = _Ball(Matrix.zeros(size, size), ZERO), ZERO, ZERO
    gains = {each.member(l): _Ball(each[inner.K_start], ZERO) for each in view.each(l)}
    floors: dict[str, Any] = {}
    for number in range(1, rounds + 1):
        runs = view.given({inner.F_faced: F.enclosure()}).each(l)
        with _starting_from(F, f"F before round {number}"):
            errors = {run.member(l): _gain_error(run) for run in runs}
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


def _follow_offsets(view: View) -> _OffsetPhase:
    rounds, before = round_count(view, outer.S2), view[_gain_phase]
    view = _with_risk(view, rounds).given(
        {inner.F_held: before.F.enclosure(), inner.K_held: lambda each: before.gains[each.member(l)].enclosure()}
    )
    responses = {each.member(l): costs.offset_response(each) for each in view.each(l)}
    inputs = {each.member(l): each[B] for each in view.each(l)}
    slope = -above(*(inputs[name] @ U for name, (U, _) in responses.items()))
    constant = -above(*(inputs[name] @ u for name, (_, u) in responses.items()))
    modulus, C = spectrum.norm(slope), _Ball(Matrix.zeros(view.size(n)), ZERO)
    for number in range(1, rounds + 1):
        with _starting_from(C, f"C before round {number}"):
            errors = {run.member(l): _offset_error(run) for run in view.given({inner.C_faced: C.enclosure()}).each(l)}
        if number == rounds:
            # The theorem bounds C as the last round finds it, and the offsets that this round returns.
            offsets = {
                name: _Ball.about(U @ C.centre + u, spectrum.norm(U) * C.radius + errors[name])
                for name, (U, u) in responses.items()
            }
            return _OffsetPhase(C, offsets)
        C = _Ball.about(slope @ C.centre + constant, modulus * C.radius + _through_inputs(view, errors))
    raise GaveUp("there is no round on the offsets")


def _after(phases: tuple[Symbol, ...], bounds: Callable[[View, Any], Chance]) -> Callable[[View], Chance]:
    def rule(view: View) -> Chance:
        events = {f"every run of the {phase.name} stays in its envelope": view[delta] / 2 for phase in phases}
        try:
            found = bounds(view, view[phases[-1]])
        except (GaveUp, Undecided) as error:
            return Chance(events, why=str(error), retry=isinstance(error, Undecided))
        cap = found.cap and (found.cap[0] + view[delta] / 2, found.cap[1])
        return Chance(events, found.ceiling, found.floor, cap)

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


_FIRST, _BOTH = (_gain_phase,), (_gain_phase, _offset_phase)

QUANTITIES = (
    Quantity(_gain_phase, _follow_gains, cites=_CITES + envelope.NOISE_CITES),
    Quantity(_offset_phase, _follow_offsets, cites=envelope.OFFSET_CITES),
    Quantity(observed.F_error, _after(_FIRST, _F_error)),
    Quantity(observed.F_largest, _after(_FIRST, lambda view, phase: Chance({}, phase.largest))),
    Quantity(observed.K1_error, _after(_FIRST, _K1_error)),
    Quantity(observed.C_error, _after(_BOTH, lambda view, phase: Chance({}, *phase.C.distance(view[eq.C])))),
    Quantity(observed.K2_error, _after(_BOTH, _K2_error)),
)
