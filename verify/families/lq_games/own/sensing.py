"""The quantities of a `dynamic-game` whose minimiser pays for each sample of the state."""

from dataclasses import replace
from functools import partial
from typing import Any

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.lq_games.claims import information as claims
from lemmalab.theory.families.lq_games.derivations.topics import topics
from lemmalab.verify.engine.family import Family, Quantity, Reported
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, require
from lemmalab.verify.families.lq_games.own.options import invalid, values_of
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.lq import sensing
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undecided

_saddle, _schedule = Symbol("the saddle point", "", ""), Symbol("the schedule of sensing", "", "")
_UNIMODAL = "the cost of sensing falls and then rises with the period"


def _price(view: View) -> Scalar:
    price = values_of(view, "sensing_price")[0].trace()
    if price <= 0:
        raise invalid(view, "sensing_price", "must be positive")
    if not price > 0:
        raise Undecided("sensing_price cannot be told from zero")
    return price


def _error_matrix(view: View) -> Matrix:
    game, maximiser = view[_saddle].problem, view[_saddle].solution.stages[0].policies[1]
    return game.A - game.B[:, game.sizes[0] :] @ maximiser.K


def _best(view: View) -> sensing.Schedule:
    price, game, K = view[claims.price], view[_saddle].problem, view[_saddle].solution.stages[0].policies[0].K
    own = slice(game.sizes[0])
    return sensing.best_schedule(view[claims.error_matrix], game.W, K.T @ game.costs[0].R[own, own] @ K, price)


def _period(view: View) -> Scalar:
    require(view, claims.senses)
    return view[_schedule].period


def _played(factor: Any, view: View) -> Scalar:
    """The cost at a multiple of the period, from the periodic covariance."""
    game, stage = view[_saddle].problem, view[_saddle].solution.stages[0]
    return sensing.periodic_cost(game, stage, view[claims.price], view[claims.period] * scalars.exact(factor))


def with_sensing(family: Family, case: Any, solved: Symbol) -> Family:
    """The record with `sensing_period` and `sensing_cost`."""
    family = replace(family, topics={**family.topics, **topics("lq-sensing")})
    if case.values is None:
        return family
    assert family.solvable is not None
    factors = {claims.played: 1, claims.shorter: 1 - claims.NEARBY, claims.longer: 1 + claims.NEARBY}
    quantities = (
        Quantity(_saddle, solved),
        Quantity(claims.has_saddle, family.solvable),
        Quantity(claims.price, _price),
        Quantity(claims.error_matrix, _error_matrix),
        Quantity(claims.state_matrix, lambda view: view[_saddle].problem.A),
        Quantity(_schedule, _best, cites=(_UNIMODAL,)),
        checked_by(claims.senses, lambda view: view[_schedule].period is not None, "it is best never to sense"),
        Quantity(claims.period, _period),
        Quantity(claims.sensing_cost, lambda view: view[_saddle].solution.average_costs[0] + view[_schedule].added),
        *(Quantity(symbol, partial(_played, factor)) for symbol, factor in factors.items()),
    )
    reported = Reported("sensing_period", claims.period), Reported("sensing_cost", claims.sensing_cost, essential=True)
    return replace(
        family,
        claims=(*family.claims, claims.SENSING_PERIOD),
        quantities=(*family.quantities, *quantities),
        reported=(*family.reported, *reported),
    )
