"""The feedback Nash equilibria that are known of a game, and whether gradient play reaches them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from flint import arb

from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import game as claims
from lemmalab.verify.engine.arguments import premises
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, number
from lemmalab.verify.families.lq_games import findings, tables
from lemmalab.verify.families.lq_games.game import scalar
from lemmalab.verify.families.lq_games.game.feedback import infinite_horizon_response, stable_and_convex
from lemmalab.verify.kernel import discs, entries, scalars, series, square
from lemmalab.verify.kernel.candidates import note_approximation
from lemmalab.verify.kernel.definiteness import excess
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq import coupled, equilibrium
from lemmalab.verify.kernel.matrix import Matrix, above, diagonal
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, NoValue, Scalar, Undecided, Undefined
from lemmalab.verify.numerics import equilibria as proposals

listing, known, growths = map(tables.record, ("scalar equilibria", "known equilibria", "growth at each"))
solutions = {concept: tables.record(f"{concept} solution") for concept in claims.CONCEPTS}
_TRIES, _MOST_RESPONDED = 40, 200  # random starts; listed equilibria
_MOST_ENTRIES, _MOST_STATES = 300, 60  # of the joint gain, for the search and for the Jacobian
_FIRST_IN_BALLS, _MOST_IN_BALLS = 16, 60  # entries of the gains, up to which the Jacobian is, or may be, in balls
_SIGNS = "the equilibria of a scalar game are the roots of one equation in h, over all patterns of signs"
_LYAPUNOV = (
    "a rest point attracts for small steps if the Jacobian's real parts are positive, and not if one is negative"
)


def _listing(view: View) -> list[Matrix]:
    if view.data.continuous:
        raise GaveUp("equilibria are listed in discrete time only")
    if view.data.horizon or not view[claims.scalar].holds:
        raise GaveUp("equilibria are listed for scalar games with no horizon, own weights, q, r > 0 and b not 0")
    view.instance.work += 50
    return scalar.equilibria(view.data)


def listed_limit(view: View) -> Matrix | None:
    """The listed equilibrium at which the recursion settles, if any. Unlike an enclosure, it may be a double root."""

    def propose() -> Matrix:
        game = proposals.FloatConditions(coupled.conditions(view.data.game()))
        K, _, settled = proposals.recursion(game, np.array([each.floats for each in view.data.terminal()]))
        if not settled:
            raise Undecided("the recursion has not settled")
        return Matrix.point(K)

    def nearest(near: Matrix) -> Matrix | None:
        close = [K for K in view[listing] if K.shape == near.shape and (K - near).size <= K.size / 10**6]
        return min(close, key=lambda K: float((K - near).size), default=None)

    def check(near: Matrix) -> Matrix | None:
        """A certificate's candidate must pick the row that the recursion does."""
        K = nearest(near)
        return K if view.instance.stored is None or K is nearest(propose()) else None

    try:
        return view.checked("recursion-limit", propose, check)
    except NoValue:
        return None


def _distinct(gains: list[Matrix]) -> list[Matrix]:
    kept: list[Matrix] = []
    for K in gains:
        if all(entries.differ(K, other) for other in kept):
            kept.append(K)
    return kept


def _complete(view: View) -> bool:
    """Whether all equilibria of the game are listed."""
    try:
        view[listing]
    except GaveUp:
        return False
    return True


def _known(view: View) -> list[Matrix]:
    """The equilibria that are known. For a scalar game these are all of them.

    Otherwise they are the limit of the Riccati recursion, and the roots that Newton's method finds from random starts.
    """
    if view.data.horizon:
        raise GaveUp("stationary equilibria belong to games with no horizon")
    if _complete(view):
        return view[listing]
    found, doubts, system = [], [], coupled.conditions(view.data.game())
    with suppress(GaveUp, Undecided):
        found.append(view[solutions[claims.FEEDBACK_NASH]].K)
    (m, n), count = system.target.shape, len(view.data.player)

    def propose() -> Matrix:
        view.instance.work += 3000
        if not (roots := proposals.search(system, view.generator(), _TRIES)):
            raise Undecided("no root was found")
        return above(*roots)

    def check(stack: Matrix) -> None:
        for top in range(0, stack.shape[0], m + n * count):
            try:
                found.append(equilibrium.enclose(system, stack[top : top + m + n * count, :]).K)
            except NoValue as error:
                doubts.append(error)

    if m * n <= _MOST_ENTRIES and n <= _MOST_STATES and count > 1:
        with suppress(Undecided):
            view.checked("roots", propose, check)
    if len(_distinct(found)) < 2 and (doubt := next((each for each in doubts if isinstance(each, Undecided)), None)):
        raise doubt
    if not found:
        raise GaveUp("no stabilizing equilibrium was found, which does not prove that there is none")
    return _distinct(found)


def _require_small(view: View, what: str) -> None:
    if view.size(model.m * model.n) > _MOST_ENTRIES or view.size(model.n) > _MOST_STATES:
        raise GaveUp(f"{what} with at most {_MOST_STATES} states, and {_MOST_ENTRIES} entries in the gains")


def _all_known(view: View) -> Finding:
    if _complete(view) or len(view.data.player) == 1:
        return Finding(True)
    _require_small(view, "other equilibria are only searched for")
    note_approximation()
    return Finding(True, f"Newton's method found no other equilibrium from {_TRIES} random starts")


def _listed_saving(view: View) -> Scalar:
    game, gains = view.data.game(), view[listing]
    if len(gains) > _MOST_RESPONDED:
        raise GaveUp(f"best responses are checked for up to {_MOST_RESPONDED} equilibria")
    responses = (
        infinite_horizon_response(view, game, i, K, player.value(K), f"{place}/best-response")
        for place, K in enumerate(gains, start=1)
        for i, player in enumerate(game.players)
    )
    return scalars.maximum(ZERO, *(excess(saving) for saving, _ in responses))


def _listed_roots(view: View) -> bool:
    game = view.data.game()
    return all(stable_and_convex(game, i, K, x.value(K)) for K in view[listing] for i, x in enumerate(game.players))


def _distinct_count(view: View) -> Scalar:
    first = view.data.game().players[0]
    stable = [K for K in view[listing] if series.is_stable(first.loop(K))]
    if len(stable) > _MOST_RESPONDED or len(_distinct(stable)) < len(stable):
        raise Undecided("the listed equilibria are too many or too close to be told apart")
    return scalars.exact(len(stable))


def _growth(view: View, K: Matrix) -> Scalar:
    """The exponential growth rate of gradient play near the equilibrium K, which is positive if K repels.

    The stacked gradients are 2 f(K) Sigma, with f the equilibrium conditions, so their Jacobian is 2 f' Sigma.
    """
    game, (m, n) = view.data.game(), K.shape
    _require_small(view, "the Jacobian is only enclosed")
    start = Matrix.identity(n) if view.data.Sigma0 is None else tables.matrix(view.data.Sigma0)
    visits = series.dlyap(game.players[0].loop(K), start)
    system, values = coupled.conditions(game), [player.value(K) for player in game.players]
    if m * n > _FIRST_IN_BALLS:
        try:
            slope, slack = equilibrium.jacobian_in_doubles(system, K, values)
            field = Doubles.of(diagonal(*[visits * -2] * m)) @ Doubles.point(slope)
            return _signed(discs.abscissa(field, 2 * visits.stretch * slack))
        except Undecided as error:
            if m * n > _MOST_IN_BALLS:
                raise GaveUp(f"{error}, in double precision") from None
    J = diagonal(*[visits] * m) @ coupled.jacobian(system, K, values) * 2
    unit = arb(J.size).upper()
    if not unit > 0:
        return _signed(ZERO)
    return _signed(scalars.log(square.spectral_radius(Matrix((J * (-1 / unit)).balls.exp()))) * unit)


def _signed(growth: Scalar) -> Scalar:
    if not (growth > 0 or growth < 0):
        raise Undecided("an eigenvalue of the Jacobian cannot be told from the imaginary axis")
    return growth


def _growths(view: View) -> list[tuple[Scalar, Matrix]]:
    """The growth rate at each known equilibrium. Undecided ones are left out only if another certainly repels."""
    found, doubt = [], None
    for K in view[known][:_MOST_RESPONDED]:
        try:
            found.append((_growth(view, K), K))
        except (Undecided, GaveUp) as error:
            doubt = error
    if not any(growth > 0 for growth, _ in found) and len(found) < len(view[known]):
        raise doubt or GaveUp(f"only {_MOST_RESPONDED} equilibria are tried")
    if not found:
        raise Undefined("the game has no equilibrium")
    return found


def _repelling(view: View) -> Mapping[str, Any]:
    return {"K": findings.shown(max(view[growths], key=lambda pair: float(f"{float(pair[0]):.9g}"))[1])}


def _rows(view: View) -> int:
    return max(len(view[listing]), 1) if _complete(view) else 1


QUANTITIES = (
    checked_by(
        claims.scalar,
        lambda view: scalar.is_scalar(view.data),
        "the game is not scalar with own weights, q, r > 0 and b not 0",
    ),
    Quantity(listing, _listing, cites=(_SIGNS,)),
    number(model.listed, _rows),
    Quantity(model.equilibrium_count, lambda view: scalars.exact(len(view[listing]))),
    Quantity(model.equilibria_K, lambda view: above(*(K.T for K in view[listing]))),
    Quantity(claims.listed_saving, _listed_saving, id="listed-saving"),
    premises(claims.listed_roots, (claims.listed_saving,), _listed_roots),
    Quantity(claims.distinct_count, _distinct_count),
    Quantity(known, _known, id="known-equilibria"),
    Quantity(claims.known_count, lambda view: scalars.exact(len(view[known]))),
    Quantity(claims.known_gains, lambda view: {"K": [findings.shown(K) for K in view[known][:8]]}),
    Quantity(claims.all_known, _all_known),
    Quantity(growths, _growths, cites=(_LYAPUNOV,)),
    Quantity(claims.growth, lambda view: scalars.maximum(*(growth for growth, _ in view[growths]))),
    Quantity(claims.repelling, _repelling),
)
