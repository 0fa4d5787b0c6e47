"""Discounted open-loop games in which a stage alone is singular, against the static game in all their controls."""

from itertools import product

import numpy as np
import pytest
from flint import fmpq, fmpq_mat

import lemmalab
from lemmalab.verify.kernel.lq import boundary

T, DISCOUNT = 3, fmpq(1, 2)


def rows(*positions):
    return fmpq_mat([[int(i == j) for j in range(2 * T + 1)] for i in positions])


def cost_form(player, weight, last):
    """For x+ = x + u + v, as a form in (u, v, x_0)."""
    state, form = rows(2 * T), fmpq_mat(2 * T + 1, 2 * T + 1)
    for t in range(T):
        own = rows(player * T + t)
        form += (state.transpose() * state * weight + own.transpose() * own) * DISCOUNT**t
        state += rows(t) + rows(T + t)
    return form + state.transpose() * state * last * DISCOUNT**T


def is_definite(S):
    return all(coefficient > 0 for coefficient in (-S).charpoly().coeffs())


def static_costs(forms, led):
    """Both players' costs from x_0 = 1, or None unless there is exactly one strict solution."""
    (first, second), u, v, start = forms, rows(*range(T)), rows(*range(T, 2 * T)), rows(2 * T).transpose()
    if not is_definite(curvature := v * second * v.transpose()):
        return None
    react = rows(*range(2 * T + 1)) - v.transpose() * curvature.inv() * v * second
    slope = (react * u.transpose()).transpose() * first if led else u * first
    system = slope * react * u.transpose()
    if system.det() == 0 or not is_definite(system if led else u * first * u.transpose()):
        return None
    path = react * (start - u.transpose() * system.solve(slope * react * start))
    return [float((path.transpose() * form * path)[0, 0]) for form in forms]


@pytest.mark.parametrize("solution", ["open-loop-nash", "open-loop-stackelberg"])
def test_joined_stages_give_the_static_solution_or_none(solution, monkeypatch):
    joined, real, outcomes = [], boundary._joined, set()
    monkeypatch.setattr(boundary, "_joined", lambda *stages: joined.append(1) or real(*stages))
    for weights, lasts in product(
        [(3, 2), (0, 3), (-1, 2)], [(-1, -1), ("-1/2", -1), ("-3/2", "-1/2"), (-8, 2), (1, -1)]
    ):
        pairs = list(zip(weights, lasts, strict=True))
        players = [{"name": name, "B": 1, "R": 1, "Q": Q, "QT": QT} for name, (Q, QT) in zip("ab", pairs, strict=True)]
        keys = {"A": 1, "x0": 1, "horizon": T, "discount": "1/2", "leader": "a"}
        case = lemmalab.case("lq-game", player=players, solution=solution, **keys)
        forms = [cost_form(i, Q, fmpq(QT)) for i, (Q, QT) in enumerate(pairs)]
        joined.clear()
        if (expected := static_costs(forms, solution == "open-loop-stackelberg")) is None:
            with pytest.raises(lemmalab.NoSolution):
                lemmalab.solve(case)
        else:
            np.testing.assert_allclose(list(lemmalab.solve(case)["cost"].values()), expected, rtol=1e-14)
        outcomes.add((bool(joined), expected is not None))
    assert outcomes >= {(True, True), (False, True), (False, False)}
