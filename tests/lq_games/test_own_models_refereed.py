"""`dynamic-game` on models as authors write them: nested sums, letters that are also ours, and long horizons."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

import lemmalab
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.core.traversal import subterms
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.families.lq_games.own import family

SCALAR = {
    "time": "discrete",
    "solution": "optimal",
    "state": "x: real",
    "control": "u: real",
    "dynamics": "x / 2 + u",
    "cost": "x^2 + u^2",
}
PLANE = {**SCALAR, "state": "x: vector(2)", "dynamics": "[x[2], u]", "cost": "x @ x + u^2"}
DUOPOLY = {**SCALAR, "solution": "feedback-nash", "control": ["u: real", "v: real"], "dynamics": "x / 2 + u + v + 1"}
WEIGHTS = np.array([[0, 1, 2], [1, 0, 0], [1, 1, 0]])


def model(keys=SCALAR, /, **changes):
    return lemmalab.case("dynamic-game", **{**keys, **changes})


def printed(case):
    return " ".join(each.latex for each in lemmalab.derive(case))


@pytest.mark.parametrize(
    ("term", "weights"),
    [
        ("sum(sum(x[i]^2 for l in 1..i) for i in 1..n)", [1, 2, 3]),
        ("sum(x[i]^2 for i in 1..n for j in 1..n for l in 1..j)", [6, 6, 6]),
        ("sum(x[i]^2 for i in 1..n if sum(w[i, l] for l in 1..n) > sum(w[l, i] for l in 1..n))", [1, 0, 0]),
        ("sum(j * x[i]^2 / (n * l) for i in 1..n for j in 1..n if j == 3 for l in 1..n if l == 2)", [0.5, 0.5, 0.5]),
        ("norm(kron([1, 2], x))^2 + norm(kron(x, [1, 1]) - ones(2 * n))^2", [7, 7, 7]),
    ],
)
def test_an_inner_sum_may_depend_on_an_outer_index(term, weights):
    case = model(
        vars=["n: integer in [1, 3]", "w: matrix(n, n)"],
        state="x: vector(n)",
        control="u: vector(n)",
        cost=f"u @ u + {term}",
        data={"n": 3, "w": WEIGHTS},
    )
    expected = solve_discrete_are(np.eye(3) / 2, np.eye(3), np.diag(weights), np.eye(3))
    assert np.allclose(lemmalab.solve(case)["P"], expected)
    assert not lemmalab.derive(case).rejected


def test_the_cost_of_noise_over_many_stages_is_not_kept_as_one_huge_fraction():
    case, P, c = model(dynamics="2 * x + u", horizon=400, noise=1), 0, 0
    for _ in range(400):
        P, c = 1 + 4 * P / (1 + P), c + P
    assert lemmalab.solve(case)["c"] == pytest.approx(c, rel=1e-12)
    kept = Instance(case).view[family.solved].solution.stages[0].values[0].c
    assert not hasattr(kept, "height_bits")


def test_a_terminal_weight_does_not_look_like_a_transpose():
    text = printed(model(PLANE, horizon=2, terminal="x[1]^2"))
    assert r"Q^{\mathrm{f}}" in text
    assert "Q^{T}" not in text


@pytest.mark.parametrize(
    "keys",
    [
        {**SCALAR, "state": "p: real", "dynamics": "p + u + 1", "cost": "p^2 + u^2", "horizon": 2},
        {**SCALAR, "vars": ["H, x_next, stage_cost: real"], "cost": "H * x^2 + x_next * x + stage_cost + u^2"},
        {**DUOPOLY, "vars": ["c1, k_2: real"], "cost": ["x^2 + c1 * u + u^2", "k_2 * v + v^2"], "discount": "1/2"},
        {**DUOPOLY, "vars": ["costate: real"], "solution": "open-loop-nash", "cost": ["costate * x^2 + u^2", "v^2"]},
        {**PLANE, "vars": ["Q_T: symmetric(2)"], "horizon": 2, "terminal": "x @ Q_T @ x + x[1]^2"},
        {**SCALAR, "let": ["T = 3"], "cost": "T * x^2 + u^2", "horizon": 2},
    ],
)
def test_our_symbols_neither_are_nor_look_like_the_users(keys):
    case = model(keys)
    sides = [side for x in lemmalab.derive(case) for side in (x.step.statement.left, x.step.statement.right)]
    symbols = [each for side in sides for each in subterms(side) if isinstance(each, Symbol)]
    pairs = {(each.name, re.sub(r"[{}]", "", each.latex)) for each in symbols}
    assert len(pairs) == len({name for name, _ in pairs}) == len({look for _, look in pairs})
    assert "let" not in keys or r"\tilde{T} = 2" in lemmalab.derive(case).latex()


def test_the_identity_is_not_printed_as_a_users_investment():
    text = printed(
        model(state="K: vector(2)", control="I: vector(2)", dynamics="K / 2 + I", cost="K @ K + I @ I", discount="1/2")
    )
    assert r"\mathrm{Id}" in text
    assert not re.search(r"(?<!\\mathrm\{)I \+ \\delta P", text)


def assert_fits(equations, folder):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    (folder / "model.tex").write_text(equations.latex())
    subprocess.run(["pdflatex", "-halt-on-error", "model.tex"], cwd=folder, check=True, capture_output=True)
    assert "Overfull" not in (folder / "model.log").read_text(errors="replace")


def test_populations_with_a_rest_point_and_wide_cases_compile(tmp_path):
    gap = "z[l] - attraction * mean(z[l-1]) - congestion * mean(u[l-1]) - displacement"
    case = model(
        solution="mean-field",
        vars=["attraction, congestion, displacement: real"],
        state="z[l]: real for l in 1..2",
        control="u[l]: real for l in 1..2",
        dynamics="z[l] / 2 + u[l] for l in 1..2",
        cost=f"u[l]^2 + (({gap})^2 + attraction * congestion * ({gap}) if l > 1 else z[l]^2) for l in 1..2",
        data={"attraction": 0.5, "congestion": 0.25, "displacement": 1},
    )
    assert_fits(lemmalab.derive(case), tmp_path)


def test_many_sums_in_one_term_may_stand_in_any_order():
    exposure = "sum(u[j] for j in 1..N if j != i for k in 1..N if k + i == N for h in 1..N if h != k)"
    case = model(
        solution="open-loop-nash",
        vars=["N: integer in [1, 4]"],
        control="u[i]: real for i in 1..N",
        dynamics="x / 2 + sum(u[j] for j in 1..N)",
        cost=f"x^2 + u[i]^2 + {exposure}^2 / 40 for i in 1..N",
        data={"N": 3},
    )
    assert not lemmalab.derive(case).rejected


def test_long_names_and_wide_matrices_fit_the_page(tmp_path):
    names = (
        "friction_coefficient, cart_mass, pole_mass, gravitational_field, pole_length, motor_efficiency, wheel_radius"
    )
    force = "motor_efficiency * u / wheel_radius - friction_coefficient * x[2]"
    swing = f"({force} + (cart_mass + pole_mass) * gravitational_field * x[3]) / (cart_mass * pole_length)"
    case = model(
        vars=[f"{names}: positive"],
        state="x: vector(4)",
        dynamics=f"x + [x[2], ({force} + pole_mass * gravitational_field * x[3]) / cart_mass, x[4], {swing}] / 10",
        cost="x @ x + u^2",
    )
    equations = lemmalab.derive(case)
    assert lemmalab.to_sympy(equations["A"]).rhs.shape == (4, 4)
    assert_fits(equations, tmp_path)


def test_a_float_is_printed_as_it_was_typed():
    assert r"\delta \approx 0.9$" in lemmalab.derive(model(discount=0.9)).latex()


def test_the_start_and_the_noise_may_be_arrays():
    solved = lemmalab.solve(model(PLANE, horizon=2, initial=[1, 2], noise=np.diag([0.5, 3])))
    assert solved["cost"] == pytest.approx((1 + 4) + (4 + 0.5 + 3))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({**PLANE, "cost": "norm(x) + u^2"}, "inside norm,"),
        ({**SCALAR, "vars": ["a: real"], "dynamics": "x / a + u", "data": {"a": 0}}, "in dynamics, division by zero"),
        ({**DUOPOLY, "cost": "x^2 + u^2 + v^2 / (2 - i) for i in 1..2"}, "in cost of player 2, division by zero"),
    ],
)
def test_a_fault_is_named_in_the_users_words(keys, message):
    with pytest.raises(lemmalab.InvalidInput, match=message):
        lemmalab.solve(model(keys))


def test_a_game_of_many_states_is_enclosed_over_many_stages():
    n, stages, delta = 8, 400, np.exp(-0.1)
    A, B = np.random.default_rng(0).integers(-8, 9, size=(2, n, n)) / 16
    case = model(
        DUOPOLY,
        vars=["A, B: matrix(8, 8)"],
        state="x: vector(8)",
        control=["u: vector(8)", "v: vector(8)"],
        dynamics="A @ x + B @ u + v / 2",
        cost=["x @ x + u @ u", "2 * x @ x + v @ v"],
        horizon=stages,
        discount="exp(-1/10)",
        data={"A": A, "B": B},
    )
    inputs, values = [B, np.eye(n) / 2], [np.zeros((n, n))] * 2
    for _ in range(stages):
        pulled = np.vstack([delta * own.T @ P for own, P in zip(inputs, values, strict=True)])
        K = np.linalg.solve(np.eye(2 * n) + pulled @ np.hstack(inputs), pulled @ A)
        F, gains = A - np.hstack(inputs) @ K, np.split(K, 2)
        values = [(i + 1) * np.eye(n) + gains[i].T @ gains[i] + delta * F.T @ values[i] @ F for i in (0, 1)]
    solved = lemmalab.solve(case)
    assert np.allclose([solved["P"]["1"], solved["P"]["2"]], values, rtol=1e-10, atol=1e-12)
