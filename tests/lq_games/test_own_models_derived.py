"""What `derive` does with the data of a `dynamic-game`, and data that are arrays or far from 1."""

import json

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import lemmalab
from lemmalab.verify.families.lq_games.own import family
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.kernel.scalars import GaveUp, Undecided

SCALAR = {"time": "discrete", "solution": "optimal", "state": "x: real", "control": "u: real"}
SCALAR |= {"dynamics": "x / 2 + u", "cost": "x^2 + u^2"}
PAIR = {**SCALAR, "solution": "feedback-nash", "control": ["u: real", "v: real"], "dynamics": "x / 2 + u + 2 * v"}
PAIR |= {"cost": ["x^2 + u^2", "2 * x^2 + v^2"]}
INTERVAL = {**PAIR, "time": "continuous", "horizon": 1}


def case(keys, **changes):
    return lemmalab.case("dynamic-game", **{**keys, **changes})


def written(folder, keys, end=""):
    path = folder / "own.toml"
    path.write_text("".join(f"{k} = {json.dumps(x)}\n" for k, x in {"model": "dynamic-game", **keys}.items()) + end)
    return path


def test_derive_solves_once_and_checks_the_equations_there(monkeypatch):
    calls = []
    for name in ("solve", "check_equations"):
        real = getattr(family, name)
        monkeypatch.setattr(family, name, lambda *x, name=name, real=real: calls.append(name) or real(*x))
    assert lemmalab.derive(case(SCALAR)).failure is None
    assert calls == ["solve", "check_equations"]


def test_equations_that_the_solution_violates_are_an_error(monkeypatch):
    wrong = family.derived(case(SCALAR, cost="x^2 + 2 * u^2").data.model)
    monkeypatch.setattr(family, "derived", lambda _: wrong)
    with pytest.raises(AssertionError, match="does not satisfy"):
        lemmalab.derive(case(SCALAR))


@pytest.mark.parametrize(("error", "tries"), [(Undecided, 4), (GaveUp, 1)])
def test_a_check_that_cannot_be_made_is_reported(monkeypatch, error, tries):
    calls = []

    def fail(*_):
        calls.append(1)
        raise error("too hard")

    monkeypatch.setattr(family, "check_equations", fail)
    derived = lemmalab.derive(case(SCALAR))
    assert (len(calls), derived.failure.exit_code) == (tries, 3)
    assert "not set against a solution: too hard" in repr(derived)


@pytest.mark.parametrize(
    ("keys", "code", "kind", "cause"),
    [
        ({**SCALAR, "dynamics": "2 * x"}, 1, "none", "stabilizable"),
        ({**INTERVAL, "cost": ["x^2", "x^2 + v^2"]}, 3, "undecided", "singular"),
        ({**INTERVAL, "horizon": 2}, 3, "undecided", "too few digits"),
        ({**INTERVAL, "horizon": 50}, 3, "undecided", "shorten the horizon"),
    ],
)
def test_derive_fails_on_data_with_no_solution_unless_they_expect_it(cli, tmp_path, keys, code, kind, cause):
    out = tmp_path / "own.tex"
    ran = cli("derive", written(tmp_path, keys), "-o", out)
    assert (ran.code, cause in ran.err, "not set against a solution" in out.read_text()) == (code, True, True)
    ran = cli("derive", written(tmp_path, keys, f'[expect]\nsolution = "{kind}"\n'), "-o", out)
    assert (ran.code, "not set against a solution" in " ".join(ran.out.split())) == (0, True)


def test_a_nash_game_on_a_short_interval_is_solved(cli, tmp_path):
    def slope(_, P):
        K = P * [1, 2]
        return [1, 2] + K**2 + 2 * (0.5 - K @ [1, 2]) * P

    expected = solve_ivp(slope, (0, 1), [0, 0], rtol=1e-12, atol=1e-12).y[:, -1]
    assert np.ravel(list(lemmalab.solve(case(INTERVAL))["P"].values())) == pytest.approx(expected)
    claim = '[[claim]]\nid = "gain"\ninstance = true\nclaim = "K[1] == P[1]"\n'
    assert cli("check", written(tmp_path, INTERVAL, claim)).code == 0


@pytest.mark.parametrize(
    "keys",
    [
        {**PAIR, "noise": 1},
        {**PAIR, "time": "continuous", "solution": "open-loop-nash", "initial": 1},
        {**SCALAR, "solution": "mean-field", "cost": ["(x - mean(x) / 2 - 1)^2 + u^2"], "horizon": 3, "initial": 1},
    ],
)
def test_costs_far_from_one_keep_their_policies(keys):
    units = {"1": 1e300, "2": 1e-200}
    costs = [f"{unit} * ({cost})" for unit, cost in zip(units.values(), keys["cost"], strict=False)]
    usual, far = lemmalab.solve(case(keys)), lemmalab.solve(case(keys, cost=costs))
    assert lemmalab.derive(case(keys, cost=costs)).failure is None
    for name in {"K", "k", "P", "p", "PZ", "Pi", "cost", "average_cost"} & set(usual):
        before, after = (x[name] if isinstance(x[name], dict) else {"1": x[name]} for x in (usual, far))
        for who, value in before.items():
            np.testing.assert_allclose(after[who] / (1 if name in "Kk" else units[who]), value, rtol=1e-12)


def test_arrays_are_stored_exactly():
    A = np.random.default_rng(0).standard_normal((20, 20)) / 9
    keys = {"vars": ["A: matrix(20, 20)"], "state": "x: vector(20)", "control": "u: vector(20)"}
    own = case(SCALAR, **keys, dynamics="A @ x + u", cost="x @ x + u @ u", data={"A": A})
    again = parse_case(json.loads(json.dumps(own.document())), "again")
    assert again.data.point == own.data.point
    np.testing.assert_allclose(lemmalab.solve(again)["K"], lemmalab.solve(own)["K"], atol=1e-10)
