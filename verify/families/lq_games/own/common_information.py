"""The quantities of a `dynamic-game` whose players have observations of their own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.lq_games.claims import information as claims
from lemmalab.theory.families.lq_games.derivations.topics import topics
from lemmalab.theory.language.statement import StatementError
from lemmalab.verify.engine.case import Case, Written
from lemmalab.verify.engine.family import Family, Quantity, Reported
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games.own.claims import read_claim
from lemmalab.verify.families.lq_games.own.options import invalid, values_of
from lemmalab.verify.kernel import order, spectrum
from lemmalab.verify.kernel.entries import differ
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq.common_information import Observed
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Undecided, Undefined
from lemmalab.verify.statements import ClaimText

_observed, _costs = Symbol("the observed game", "", ""), Symbol("the costs with observations", "", "")
_OF_FULL_INFORMATION = ("c", "c_next", "cost")
_SEPARATION = "against affine policies, a best response is affine in the player's estimate"


def _covariance(view: View, key: str, S: Matrix, size: int, *, definite: bool) -> Matrix:
    S = Matrix.zeros(size, size) if S.is_zero else S
    if S.shape != (size, size):
        raise invalid(
            view, key, f"is {S.shape[0]} by {S.shape[1]}, but must be {size} by {size}, like what it disturbs"
        )
    least = spectrum.lambda_min(order.symmetrised(S))
    if differ(S, S.T) or least < 0 or (definite and least <= 0):
        raise invalid(view, key, f"must be symmetric and positive {'definite' if definite else 'semidefinite'}")
    if definite and not least > 0:
        raise Undecided(f"{key} cannot be told from a singular matrix")
    return S


def _game(solved: Symbol, view: View) -> Observed:
    """Without `initial_covariance`, the first state is known."""
    C = values_of(view, "observation")
    V = [
        _covariance(view, "observation_noise", noise, own.shape[0], definite=True)
        for own, noise in zip(C, values_of(view, "observation_noise"), strict=True)
    ]
    first = values_of(view, "initial_covariance")[0] if view.data.initial_covariance else Matrix.zeros(1)
    Sigma = _covariance(view, "initial_covariance", first, C[0].shape[1], definite=False)
    return Observed(view[solved].problem, list(view[solved].solution.stages), C, V, Sigma)


def _exists(view: View) -> Finding:
    try:
        view[claims.gains]
    except Undefined as error:
        return Finding(False, str(error))
    return Finding(True, "the one equilibrium in which controls depend on the common belief and the own observation")


def _position(view: View) -> int:
    return int(view.member(claims.i)) - 1


def _read_claim(case: Case, text: ClaimText, steps: Sequence[ClaimText], earlier: Sequence[Written]) -> list[Written]:
    written: list[Any] = read_claim(case, text, steps, earlier)
    for role in (role for each in written for role in each.about.at.roles.values() if role in _OF_FULL_INFORMATION):
        why = f"the equation of {role} is that of full information, so a claim cannot name it beside observation"
        raise StatementError(text.location, why)
    return written


def with_observations(family: Family, case: Any, solved: Symbol) -> Family:
    """The record with `L`, with the error of estimation in `cost`, and without `c`."""
    family = replace(family, read_claim=_read_claim, topics={**family.topics, **topics("lq-common-information")})
    if case.values is None:
        return family
    like = next(each.symbol for each in family.reported if each.name == "K")
    L = Symbol(
        "the value of L", "L_{#1}", "gain on a player's own innovation", like.shape[:1] * 2 or (1, 1), [claims.i]
    )
    cost = Symbol("the cost with observations", "J_{#1}", "expected cost, with the error of estimation", (), [claims.i])
    kept = (each for each in family.reported if each.name not in _OF_FULL_INFORMATION)

    def by_stage(rule: Any) -> Any:
        return lambda view: [rule(view[_observed], time) for time in range(len(view[_observed].stages))]

    quantities = (
        Quantity(_observed, lambda view: _game(solved, view)),
        Quantity(claims.i.members, lambda view: [str(i + 1) for i in range(len(view[_observed].C))]),
        Quantity(claims.gains, by_stage(Observed.gains)),
        Quantity(claims.equivalent_gains, by_stage(Observed.equivalent_gains)),
        Quantity(claims.has_equilibrium, _exists),
        Quantity(L, lambda view: view[claims.gains][0][_position(view)]),
        Quantity(_costs, lambda view: view[_observed].costs(view[claims.gains])),
        Quantity(cost, lambda view: view[_costs][_position(view)]),
        Quantity(
            claims.saving,
            lambda view: view[_observed].saving(view[claims.gains], _position(view)),
            cites=(_SEPARATION,),
        ),
    )
    return replace(
        family,
        claims=(*family.claims, claims.COMMON_INFORMATION),
        quantities=(*family.quantities, *quantities),
        reported=(*kept, Reported("L", L, essential=True), *([Reported("cost", cost)] if case.initial else [])),
        solvable=claims.has_equilibrium,
    )
