"""Claims about a model of one's own: what they speak of, what they may not be given, and the commands on them."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import tomlkit
from flint import ctx
from scipy.integrate import solve_ivp
from scipy.linalg import solve_discrete_are

import lemmalab
from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.families.lq_games.own.normal_form import Evaluated, normal_form
from lemmalab.verify.files.certificate_files import recheck_certificate
from lemmalab.verify.kernel.lq.coupled_flow import at_both_ends
from lemmalab.verify.kernel.scalars import GaveUp

VARS = ["n, m: integer in [1, 3]", "A: matrix(n, n)", "B: matrix(n, m)", "Q: pd(n)", "R: pd(m)"]
REGULATOR = {
    "time": "discrete",
    "solution": "optimal",
    "vars": VARS,
    "state": "x: vector(n)",
    "control": "u: vector(m)",
    "dynamics": "A @ x + B @ u",
    "cost": "x @ Q @ x + u @ R @ u",
}
DATA = {"n": 1, "m": 1, "A": 1, "B": 1, "Q": 1, "R": 1}  # P is the golden ratio
RICCATI = "P == Q + A.T @ P @ F"


def case_of(claim, model=(), **own):
    return lemmalab.case("dynamic-game", **REGULATOR | dict(model), claim=[{"id": "it", "claim": claim, **own}])


def judged(claim, model=(), **own):
    (result,) = check_case(case_of(claim, model, budget=360_000, **own), Request(certify=True)).results
    assert result.certificate is None or recheck_certificate(json.loads(json.dumps(result.certificate))).accepted
    return result


def word(claim, model=(), **own):
    return judged(claim, model, **own).verdict.word


def test_data_that_hide_a_lost_transpose_do_not_save_it():
    slip = "P == Q + A @ P @ F"
    result = judged(slip, {"data": DATA})
    A, B, Q, R = (np.array([list(map(Fraction, row)) for row in result.witness[x]], dtype=float) for x in "ABQR")
    P = solve_discrete_are(A, B, Q, R)
    assert (result.verdict.word, result.witness["n"]) == ("refuted", 2)
    assert not np.allclose(P, Q + A @ P @ (A - B @ np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)))
    assert word(slip, {"data": DATA}, instance=True) == "supported"
    assert word(slip, assume=["A == A.T"]) == "proved"


def test_a_claim_on_the_data_is_certified_by_balls_or_by_a_proof():
    claims = ("1.618 < P[1, 1] < 1.619", RICCATI, "P[1, 1] < 1.618")
    assert [word(each, {"data": DATA}, instance=True) for each in claims] == ["certified", "certified", "refuted"]
    assert word(RICCATI, {"data": DATA | {"B": 0}}, instance=True) == "not-applicable"
    own = {"vars": ["y: vector(n)"], "instance": True}
    assert word("y @ P @ y <= 2 * y @ y", {"data": DATA}, **own) == "supported"
    assert word("y @ P @ y <= 1.6 * y @ y", {"data": DATA}, **own) == "refuted"


def test_with_a_horizon_a_claim_speaks_of_every_stage():
    """P is 8/5, 3/2 and 1 at the three stages."""
    result = judged("P[1, 1] >= 3 / 2", {"data": DATA, "horizon": 3}, instance=True)
    assert (result.verdict.word, result.verdict.headline.place) == ("refuted", ("t = 2",))


def test_only_a_proof_certifies_all_times_of_an_interval():
    model = {"data": DATA, "time": "continuous", "horizon": 1}
    assert word("P[1, 1] >= 1", model, instance=True) == "supported"  # at t = 0 only: P is 0 at the end
    assert word("R @ K == B.T @ P", model, instance=True) == "certified"


@pytest.mark.parametrize(
    ("claim", "model", "own", "reason"),
    [
        (RICCATI, {"dynamics": "2 * x"}, {}, "no admissible data with a certified solution"),
        (RICCATI, {}, {"assume": ["trace(P) < 0"]}, "no admissible data with a certified solution"),
        (RICCATI, {}, {"assume": ["trace(Q) < 0"]}, "meet the hypotheses"),
        ("inv(B @ B.T) @ (A - F) == inv(B @ B.T) @ B @ K", {}, {}, "more than a thin set"),
        ("inv(K.T @ K) @ F == inv(K.T @ K) @ (A - B @ K)", {}, {}, "more than a thin set"),
        ("F == A - B @ K for i in 1..0", {}, {}, "range is empty"),
    ],
)
def test_nothing_is_proved_vacuously(claim, model, own, reason):
    verdict = judged(claim, model, **own).verdict
    assert verdict.word == "inconclusive"
    assert reason in verdict.reason


def test_an_inverse_may_fail_on_a_thin_set_that_holds_the_data():
    result = judged("P @ F == inv(A.T) @ (P - Q)", {"data": DATA | {"A": 0}})
    assert result.verdict.word == "proved"
    assert result.verdict.side_conditions


def test_an_equation_of_a_quantity_that_may_be_absent_is_in_force_only_where_it_is_mentioned():
    """With B = 0 and A = 1 the drift has no rest point, but the discounted problem has a solution."""
    model = {"dynamics": "A @ x + B @ u + ones(n)", "discount": "1/4"}
    sides = case_of("F == A", model).written[0].about.provable.statement.sides
    assert "steady_state" not in str(sides)
    assert word("(eye(n) - F) @ steady_state == f", model) == "proved"


def test_a_declared_name_hides_one_of_the_solution():
    assert word("F == F_star", let=["F = A - B @ K"]) == "proved"
    assert word("K_star == K", vars=["K: matrix(m, n)"]) == "refuted"


def test_a_certificate_needs_data_with_a_solution_and_its_own_claim():
    proved, refuted = judged(RICCATI, {"data": DATA}).certificate, judged("P == Q", {"data": DATA}).certificate
    for certificate in (proved, refuted):
        for change in ({"B": [["0"]]}, {"R": [["-1"]]}, {"A": None}, {"n": 9}):
            assert not recheck_certificate(certificate | {"witness": certificate["witness"] | change}).accepted
    assert not recheck_certificate(proved | {"case": proved["case"] | {"cost": "2 * x @ Q @ x + u @ R @ u"}}).accepted
    assert not recheck_certificate(refuted | {"case": proved["case"]}).accepted


@pytest.mark.parametrize(
    ("claim", "own", "message"),
    [
        (RICCATI, {"instance": True}, r"no \[data\]"),
        ("P_next == P", {}, "P_next"),
        ("trace(P) <= O(trace(Q))", {}, "unnamed constants"),
    ],
)
def test_a_faulty_claim_is_refused(claim, own, message):
    with pytest.raises(lemmalab.InvalidInput, match=message):
        case_of(claim, **own)


def test_the_commands_work_on_such_claims(cli, tmp_path):
    path, out = tmp_path / "paper.toml", tmp_path / "out"
    claims = [{"id": "right", "claim": RICCATI}, {"id": "wrong", "claim": "K == inv(R) @ B.T @ P @ A"}]
    claims += [{"id": "small", "instance": True, "claim": "trace(P) <= 2"}]
    path.write_text(tomlkit.dumps({"model": "dynamic-game", **REGULATOR, "data": DATA, "claim": claims}))
    ran = cli("check", path, "--out", out, "--json")
    assert (ran.code, ran.verdicts) == (1, {"right": "proved", "wrong": "refuted", "small": "certified"})
    assert ran.json["results"][1]["derived"] == ["K == inv(R + B.T @ P @ B) @ B.T @ P @ A"]
    assert "The model gives" in (out / "report.html").read_text(encoding="utf-8")
    assert cli("recheck", out).code == 0
    right, wrong = (each["search"] for each in cli("falsify", path, "--out", out, "--json").json["results"])
    assert right["proof_replayed"]
    assert wrong["replayed"]
    (trend,) = cli("sweep", path, "--vary", "A=1,2", "--claim", "small", "--json").json["trends"]
    assert [each["observed"] for each in trend["points"]] == pytest.approx([(1 + 5**0.5) / 2, 2 + 5**0.5])


def test_the_coupled_differential_equations_agree_with_an_integrator():
    """Two scalar players, with a drift, noise and a discount."""
    keys = {"time": "continuous", "solution": "feedback-nash", "state": "x: real", "control": ["u: real", "v: real"]}
    keys |= {"dynamics": "x / 2 + u + 2 * v + 1", "noise": "3", "discount_rate": "1/4", "horizon": 1}
    case = lemmalab.case("dynamic-game", **keys, cost=["x^2 + u^2 + v^2", "2 * x^2 + v^2"], terminal=["x^2", "x"])

    def slope(_, y):
        P, p, _ = y.reshape(3, 2)
        K, k, weights = P * [1, 2], p * [1, 2], np.array([[1, 1], [0, 1]])
        F, f = 0.5 - K @ [1, 2], 1 - k @ [1, 2]
        parts = (
            [1, 2] + weights @ K**2 + 2 * F * P,
            weights @ (K * k) + F * p + P * f,
            weights @ k**2 + 2 * p * f + 3 * P,
        )
        return np.concatenate(parts) - y / 4

    expected = solve_ivp(slope, (0, 1), [1, 0, 0, 0.5, 0, 0], rtol=1e-12, atol=1e-12).y[:, -1]
    with ctx.workprec(128):
        game = normal_form(Evaluated(case.data.model, Instance(case).view, {}))
        first = at_both_ends(game).stages[0]
        for values, wanted in ((first.values, expected), (first.changes, -slope(0, expected))):
            balls = [*(x.P.trace() for x in values), *(x.p.trace() for x in values), *(x.c for x in values)]
            assert all(abs(x.mid() - y) < x.rad() + 1e-10 < 1e-4 for x, y in zip(balls, wanted, strict=True))
        escaping = tuple(replace(each, Q=each.Q * -9) for each in game.costs)
        with pytest.raises(GaveUp):
            at_both_ends(replace(game, costs=escaping, timing=replace(game.timing, horizon=game.timing.horizon * 5)))
