"""The values of a bimatrix Stackelberg game, and the equilibria that they are set against."""

from itertools import product
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling.claims import finite as m
from lemmalab.verify.engine.cross_check import BestResponse, disagreement
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, matrix_at, number, required
from lemmalab.verify.families.signaling.finite import best_responses
from lemmalab.verify.families.signaling.finite.best_responses import (
    CommitmentGame,
    Group,
    block_diagonal,
    classes,
    filled,
    game,
    leader_value,
)
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.conic import Optimum
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.evidence import Bracket, Finding
from lemmalab.verify.kernel.matrix import Matrix, above
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp, Undefined

DATA = tuple(Symbol(key, key[0].upper(), "", (m.rows, m.columns)) for key in ("leader", "follower"))
_MOST_CORRELATED = 1024  # pairs of actions; a zero-sum game of that size in doubles takes seconds
_best = Symbol("best commitment", "", "the optimistic optimum")
_pure = Symbol("pure outcomes", "", "what the best replies to each row cost the leader")
_equilibria = Symbol("pure equilibria", "", "the leader's cost, the row and the column of each")


def _least(view: View, groups: list[Group]) -> Optimum:
    total = filled(1, view[game].own.shape[0]), filled(1, 1)
    found = (best_responses.commitment(view, f"column/{group[0] + 1}", [group], total) for group in groups)
    return min((each for each in found if not each.infeasible), key=lambda each: each.value)


def _attainment(view: View) -> Finding:
    """Decides whether some mixture attains the leader's pessimistic value.

    For each column j we look for a mixture under which j beats every column outside a tied set. If the margin is 0, the
    columns with positive multipliers tie with j at every feasible mixture, so they join the set and must not cost the
    leader more than the value. This ends with a positive margin, or with an infeasible program.
    """
    ceiling, (height, width) = view[m.sense] * view[m.pessimistic], view[game].own.shape
    for j in range(width):
        tied = [j]
        while not (
            found := best_responses.margin(view, f"column/{j + 1}/tied/{len(tied)}", j, tied, ceiling)
        ).infeasible:
            assert found.proof.point is not None
            assert found.proof.multipliers is not None
            if found.value < 0:
                mixture = rationals.to_json(found.proof.point[0].picked(range(height)), (m.rows,))
                return Finding(True, f"the mixture [{', '.join(mixture)}] attains it", {"mixture": mixture})
            others = [k for k in range(width) if k not in tied]
            tied += [k for k, price in zip(others, found.proof.multipliers[0].raw.entries(), strict=False) if price > 0]
    reason = (
        f"mixtures come as near as one likes to {view[m.pessimistic]}, but at the limit the follower has a worse tie"
    )
    return Finding(False, reason, {"infimum": str(view[m.pessimistic])})


def _pure_outcomes(view: View) -> list[list[fmpq]]:
    one = Matrix.identity(view[game].own.shape[0])
    return [view[game].outcomes(one.picked(columns=[i])) for i in range(one.shape[0])]


def _passing(view: View) -> dict[str, Any]:
    """The row with the worst guarantee among those that cost at most the pure pessimistic value against some column.

    A column that is a best response is preferred, since it makes the stronger witness.
    """
    costs, value = view[game], view[m.sense] * view[m.pure_pessimistic]
    guarantees, best = list(map(max, view[_pure])), list(map(min, costs.other.rows))
    pairs = [(i, j) for i, j in product(*map(range, costs.own.shape)) if costs.own.raw[i, j] <= value]
    i, j = max(pairs, key=lambda at: (guarantees[at[0]] > value, costs.other.raw[at] == best[at[0]], guarantees[at[0]]))
    return {"row": i + 1, "column": j + 1, "column is a best reply": costs.other.raw[i, j] == best[i]}


def _pure_equilibria(view: View) -> list[tuple[fmpq, int, int]]:
    own, other = view[game].own, view[game].other
    across, down = list(map(min, other.rows)), list(map(min, own.T.rows))
    pairs = product(*map(range, own.shape))
    return sorted(
        (own.raw[i, j], i + 1, j + 1) for i, j in pairs if (other.raw[i, j], own.raw[i, j]) == (across[i], down[j])
    )


def _best_pure(view: View) -> tuple[fmpq, int, int]:
    if not view[_equilibria]:
        raise Undefined("there is no Nash equilibrium in pure strategies")
    return view[_equilibria][0]


def _correlated(view: View) -> fmpq:
    """The leader's least cost over all correlated equilibria, by a linear program in the joint distribution."""
    costs: CommitmentGame = view[game]
    height, width = costs.own.shape
    if height * width > _MOST_CORRELATED:
        raise GaveUp(f"correlated equilibria are computed for at most {_MOST_CORRELATED} pairs of actions")
    swapped, cells = CommitmentGame(costs.other.T, costs.own.T), height * width
    by_row = block_diagonal([swapped.regrets(i, range(height)) for i in range(height)])
    by_column = block_diagonal([costs.regrets(j, range(width)) for j in range(width)])
    by_column = by_column.adjoint.picked(np.arange(cells).reshape(width, height).T.ravel()).adjoint
    return best_responses.solved(
        view,
        "program",
        costs.own.reshaped(cells, 1),
        *(("nonnegative", A, Matrix.zeros(A.shape[0])) for A in (by_row, by_column)),
        ("zero", filled(1, cells), filled(1, 1, -ONE)),
    ).value


def _candidate(view: View) -> fmpq:
    return view[m.sense] * min(view[game].outcomes(column(required(view, "[candidate]").mixture)))


def _favourite(view: View, among: Group) -> Matrix:
    """The one of these columns that costs the leader least at its optimal mixture, as a unit vector."""
    costs = (view[game].own.T @ view[m.mixture]).raw.entries()
    return Matrix.identity(len(costs)).picked(columns=[min(among, key=costs.__getitem__)])


def _cvxpy_distance(view: View) -> Bracket:
    costs = view[game].other.T @ view[m.mixture]
    width = costs.shape[0]
    C, d = above(-Matrix.identity(width), filled(1, width), -filled(1, width)), [ZERO] * width + [ONE, -ONE]
    # A constant changes no reply, and would only loosen the tolerance.
    regrets = costs - filled(width, 1, min(costs.raw.entries()))
    return disagreement(view, BestResponse(None, regrets, C, column(d)), view[m.reply])


QUANTITIES = (
    *best_responses.QUANTITIES,
    *map(matrix_at, DATA),
    number(m.rows, lambda view: len(view.data.leader)),
    Quantity(game, lambda view: CommitmentGame.of(view, view.data.leader, view.data.follower)),
    Quantity(_best, lambda view: _least(view, [[j] for j in range(view[game].own.shape[1])]), id="optimistic"),
    Quantity(m.optimistic, lambda view: leader_value(view, view[_best].value)),
    Quantity(m.mixture, lambda view: view[_best].proof.point[0].picked(range(len(view.data.leader)))),
    Quantity(m.reply, lambda view: _favourite(view, view[game].best_columns(view[m.mixture]))),
    Quantity(m.wished, lambda view: _favourite(view, range(view[game].own.shape[1]))),
    Quantity(m.distance, _cvxpy_distance, id="follower"),
    Quantity(m.pessimistic, lambda view: leader_value(view, _least(view, view[classes]).value), id="pessimistic"),
    Quantity(m.attainment, _attainment, id="attainment"),
    Quantity(m.attained, lambda view: fmpq(int(view[m.attainment].holds))),
    Quantity(_pure, _pure_outcomes),
    Quantity(m.pure_optimistic, lambda view: view[m.sense] * min(map(min, view[_pure]))),
    Quantity(m.pure_pessimistic, lambda view: view[m.sense] * min(map(max, view[_pure]))),
    Quantity(m.passing_pair, _passing),
    Quantity(m.passing, lambda view: max(view[_pure][view[m.passing_pair]["row"] - 1])),
    Quantity(_equilibria, _pure_equilibria),
    checked_by(
        m.has_pure_nash, lambda view: bool(view[_equilibria]), "there is no Nash equilibrium in pure strategies"
    ),
    Quantity(m.pure_nash, lambda view: _best_pure(view)[0]),
    Quantity(m.pure_nash_pair, lambda view: {"row": _best_pure(view)[1], "column": _best_pure(view)[2]}),
    Quantity(m.correlated, _correlated, id="correlated"),
    Quantity(m.candidate_value, _candidate),
    Quantity(
        m.better,
        lambda view: {"mixture": rationals.to_json(view[m.mixture], (m.rows,)), "value": str(view[m.optimistic])},
    ),
)
