"""`dynamic-game`: the formulas are read, the equations derived, and their root enclosed."""

import shutil
import subprocess
from fractions import Fraction

import control
import numpy as np
import own_models
import pytest
import sympy
from scipy.integrate import solve_ivp
from scipy.linalg import solve_continuous_are, solve_discrete_are

import lemmalab
from lemmalab.theory.checkers.theorem import Rejected
from lemmalab.theory.families.lq_games.derivations import normal_forms
from lemmalab.theory.families.lq_games.own import equations
from lemmalab.theory.latex.document import document
from lemmalab.theory.proof.factoring import Factoring
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.families.lq_games.game import family as game
from lemmalab.verify.families.lq_games.own import family
from lemmalab.verify.families.lq_games.own.solution import check_equations
from lemmalab.verify.families.lq_games.regulator import family as regulator

PLAIN = {
    "time": "discrete",
    "solution": "optimal",
    "vars": ["n, m: integer in [1, 9]", "A: matrix(n, n)", "B: matrix(n, m)", "Q: psd(n)", "R: pd(m)"],
    "state": "x: vector(n)",
    "control": "u: vector(m)",
    "dynamics": "A @ x + B @ u",
    "cost": "x @ Q @ x + u @ R @ u",
    "data": {"n": 2, "m": 1, "A": [[1, 1], [0, 1]], "B": [[0], [1]], "Q": [[1, 0], [0, 0]], "R": 1},
}
SCALARS = {"time": "continuous", "solution": "optimal", "state": "x: real", "control": "u: real", "dynamics": "u"}
POPULATIONS = own_models.keys("mean-field", "populations", "discounted")
FAMILY = own_models.keys("feedback-nash", "a market", "discounted")


def model(keys=PLAIN, /, **changes):
    return lemmalab.case("dynamic-game", **{key: x for key, x in {**keys, **changes}.items() if x is not None})


# Every second timing, in turn, so that each way of writing meets both kinds of time.
@pytest.mark.parametrize("which", own_models.ALL[::5] + own_models.ALL[2::5], ids=", ".join)
def test_the_solution_satisfies_the_equations_that_were_derived_without_it(which, bits):
    case = model(own_models.keys(*which))
    view = Instance(case).view
    assert check_equations(family.derived(case.data.model), view[family.solved], view, case.data.values) >= 5


def test_a_wrong_solution_does_not_satisfy_them(bits):
    case, other = model(), model(cost="x @ Q @ x + 2 * u @ R @ u")
    view = Instance(case).view
    with pytest.raises(AssertionError, match="does not satisfy"):
        check_equations(family.derived(other.data.model), view[family.solved], view, case.data.values)


def test_a_step_that_fails_its_check_is_an_error(monkeypatch):
    right = Factoring._inner_product
    monkeypatch.setattr(Factoring, "_inner_product", lambda self, word: 2 * right(self, word))
    with pytest.raises(Rejected):
        equations.derive(model(cost="x @ Q @ x + u @ R @ u + sum(x)", discount=0.5).data.model)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("time", "peer"), [("discrete", solve_discrete_are), ("continuous", solve_continuous_are)])
def test_it_agrees_with_scipy_and_python_control(time, peer, seed):
    rng = np.random.default_rng(seed)
    n, m = 2 + seed, 1 + seed // 2
    A, B, C, S = rng.normal(size=(n, n)) / 2, rng.normal(size=(n, m)), rng.normal(size=(n, n)), rng.normal(size=(n, m))
    system = control.ss(A, B, C, 0, dt=time == "discrete")
    keys = {"vars": ["C: matrix(n, n)", "S: matrix(n, m)"], "cost": "norm(C @ x)^2 + norm(x + S @ u)^2 + u @ u"}
    solved = lemmalab.solve(lemmalab.case("dynamic-game", system=system, solution="optimal", data={"S": S}, **keys))
    Q, R = C.T @ C + np.eye(n), S.T @ S + np.eye(m)
    assert solved["P"] == pytest.approx(peer(A, B, Q, R, s=S), rel=1e-8)
    assert solved["K"] == pytest.approx(control.lqr(system, Q, R, S)[0], rel=1e-8)


def test_the_costs_of_a_market_are_those_of_a_simulation_and_no_firm_gains():
    solved = lemmalab.solve(model(FAMILY))
    gains, offsets = (np.array([solved[name][i].item() for i in "123"]) for name in ("K", "k"))

    def costs(nudge):
        price, total = 1.0, np.zeros(3)
        for t in range(200):
            q = -gains * price - offsets + nudge * (t == 1)
            total += 0.75**t * (np.array([0.5, 1, 1]) * q + q**2 - price * q + price**2 + q @ q / 16)
            price = (4 - q.mean() - price) / 2
        return total

    assert costs(np.zeros(3)) == pytest.approx([solved["cost"][i] for i in "123"], rel=1e-12)
    for firm, nudge in enumerate(np.eye(3) / 100):
        assert min(costs(nudge)[firm], costs(-nudge)[firm]) > costs(np.zeros(3))[firm]


def test_a_model_in_entries_has_the_value_that_integration_gives():
    solved = lemmalab.solve(model(own_models.keys("optimal", "entries", "a rate")))

    def motion(t, z):
        x, u = z[:2], -(solved["K"] @ z[:2] + solved["k"]).item()
        return [x[1], u - x[0] / 2 - x[1] / 4 + 1, np.exp(-t / 2) * ((x[0] - 1) ** 2 + x @ x + x[1] * u / 4 + u**2)]

    assert solved["cost"] == pytest.approx(solve_ivp(motion, (0, 60), [1, 0, 0], rtol=1e-11, atol=1e-12).y[2, -1])


def test_the_tutorial_game_written_out_is_the_bundled_one():
    each, pairs = "for l in 1..3", "for l in 1..3 for j in 1..3"
    distance = "sum(w[l, j] * (z[l] - mean(z[j]) - beta[l, j])^2 for j in 1..3)"
    weights = dict.fromkeys(("1,1", "2,2", "3,3"), 0.5) | dict.fromkeys(("1,2", "2,1", "2,3", "3,2"), 0.25)
    case = model(
        {"time": "discrete", "solution": "mean-field", "noise": "1"},
        vars=[f"a[l], b[l]: real {each}", f"w[l, j], beta[l, j]: real {pairs}"],
        state=f"z[l]: real {each}",
        control=f"u[l]: real {each}",
        dynamics=f"a[l] * z[l] + b[l] * u[l] {each}",
        cost=f"z[l]^2 + u[l]^2 + {distance} {each}",
        data={
            "a": ["0.5", "0.6", "0.7"],
            "b": [1, 1, "0.8"],
            "w": {**weights, "default": 0},
            "beta": {"1,2": -1, "2,1": 1, "2,3": -2, "3,2": 2, "default": 0},
        },
    )
    own, bundled = lemmalab.solve(case), lemmalab.solve("chain3")
    for row, (number, name) in enumerate(zip("123", "abc", strict=True)):
        for ours, theirs in {"P": "P", "average_cost": "cost"}.items():
            gap = abs(own[ours][number] - bundled[theirs][name])
            assert gap <= own.radii[ours][number] + bundled.radii[theirs][name]
        gains = np.hstack([own["K"][number], *(own["KZ"][f"{number},{other}"] for other in "123")])
        assert abs(gains - bundled["K1"][name]).max() <= own.radii["K"][number] + bundled.radii["K1"][name]
        assert abs(own["f"][number] - bundled["C"][row]) <= own.radii["f"][number] + bundled.radii["C"]
        for column, key in enumerate(f"{number},{other}" for other in "123"):
            assert abs(own["F"][key] - bundled["F"][row, column]) <= own.radii["F"][key] + bundled.radii["F"]


def test_the_equations_are_as_an_author_would_write_them():
    tracking = {"vars": [*PLAIN["vars"], "d, g: vector(n)", "delta: real in (0, 1)"], "discount": "delta", "data": None}
    derived = lemmalab.derive(model(**tracking, dynamics="A @ x + B @ u + d", cost="(x - g) @ Q @ (x - g) + u @ R @ u"))
    found = {name: repr(derived[name]).split(") ", 1)[1].partition("  [")[0] for name in ("P", "k", "p")}
    assert found == {
        "P": "P == Q + delta A' P A - delta^2 A' P B (R + delta B' P B)^-1 B' P A",
        "k": "(R + delta B' P B) k == delta B' (P d + p)",
        "p": "p == K' R k - Q g + delta F' (P f + p)",
    }


def test_a_name_of_the_user_hides_ours():
    derived = lemmalab.derive(model(FAMILY))
    assert derived["p_star"].latex.startswith(r"p^{\star}_{i}")
    assert "p" in lemmalab.solve(model(FAMILY))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_documents_compile_with_no_overfull_line(tmp_path):
    derivations = [family.derived(model(own_models.keys(*x)).data.model).derivation for x in own_models.ALL[::5]]
    (tmp_path / "all.tex").write_text(document(derivations), "utf-8")
    ran = subprocess.run(["pdflatex", "-interaction=nonstopmode", "all"], cwd=tmp_path, capture_output=True, check=True)
    assert b"Overfull" not in ran.stdout


def test_sympy_matrices_give_the_case_that_text_gives():
    n, m = sympy.symbols("n m", integer=True, positive=True)
    shapes = {"A": (n, n), "B": (n, m), "Q": (n, n), "R": (m, m), "x": (n, 1), "u": (m, 1)}
    A, B, Q, R, x, u = (sympy.MatrixSymbol(name, *shape) for name, shape in shapes.items())
    data = {A: np.array([[1, 1], [0, 1]]), B: sympy.Matrix([0, 1]), Q: sympy.diag(1, 0), R: [[sympy.S.One]]}
    keys = {"state": x, "control": u, "dynamics": A * x + B * u, "cost": x.T * Q * x + u.T * R * u, "data": data}
    solved = lemmalab.solve(model(vars=None, **keys))
    assert solved["P"] == pytest.approx(solve_discrete_are(data[A], [[0], [1]], np.diag([1, 0]), [[1]]))


def test_a_column_of_sympy_symbols_is_a_state():
    x1, x2, u, k = sympy.symbols("x1 x2 u k")
    keys = {"state": sympy.Matrix([x1, x2]), "control": u, "dynamics": sympy.Matrix([x2, u - k * x1])}
    solved = lemmalab.solve(model(SCALARS, **keys, cost=x1**2 + u**2, data={k: Fraction(1, 2)}))
    assert solved["P"] == pytest.approx(solve_continuous_are([[0, 1], [-0.5, 0]], [[0], [1]], np.diag([1, 0]), [[1]]))


@pytest.mark.parametrize(
    ("keys", "changes", "message", "marked"),
    [
        (PLAIN, {"cost": "x @ Q @ x + (u @ R @ u)^2"}, "degree", "(u @ R @ u)^2"),
        (PLAIN, {"cost": "x @ Q @ x + x[1] * x[2] * u[1]"}, "degree 3", "x[1] * x[2] * u[1]"),
        (PLAIN, {"cost": "x @ Q @ x + exp(u[1])"}, "inside exp", "exp(u[1])"),
        (PLAIN, {"cost": "norm(x) + u @ u"}, "norm(e)^2 is fine", "norm(x)"),
        (PLAIN, {"cost": "x @ x + 1 / u[1]"}, "a divisor", "1 / u[1]"),
        (PLAIN, {"cost": "u @ u + (x @ x if x[1] > 0 else 0)"}, "a condition", "x @ x if x[1] > 0 else 0"),
        (PLAIN, {"dynamics": "A @ x + x[1] * B @ u"}, "must be affine", "x[1] * B @ u"),
        (PLAIN, {"let": ["y = abs(x)"], "cost": "y @ x + u @ u"}, "inside abs", "abs(x)"),
        (PLAIN, {"dynamics": "A @ x + u"}, "equal shapes", "u"),
        (PLAIN, {"cost": "Q @ x"}, "must be a scalar", "Q @ x"),
        (PLAIN, {"cost": "x @ mean(x)"}, "belongs to solution", "mean(x)"),
        (PLAIN, {"horizon": 2, "terminal": "x @ x + u @ u"}, "terminal cost has none", "u"),
        (PLAIN, {"noise": "outer(x, x)"}, "vars alone", "outer(x, x)"),
        (PLAIN, {"solution": "mean-field", "cost": "x @ mean(A @ x)"}, "only a state or a control", "mean(A @ x)"),
        (POPULATIONS, {"cost": "z[l] @ z[1] + u[l] @ u[l] for l in 1..L"}, "through their means", "z[1]"),
        (FAMILY, {"cost": "q[i] * q[i + 1] for i in 1..N"}, "q[", "q[i + 1]"),
    ],
)
def test_a_faulty_formula_is_marked(keys, changes, message, marked):
    with pytest.raises(lemmalab.InvalidInput) as error:
        model(keys, **changes)
    words, line, marks = str(error.value).splitlines()[-3:]
    assert message in words
    assert line[marks.index("^") : len(marks)].strip("()") == marked.strip("()")


@pytest.mark.parametrize(
    ("keys", "changes", "message"),
    [
        (PLAIN, {"discount_rate": 0.1}, "discount_rate: is for continuous time"),
        (PLAIN, {"time": "continuous", "discount": 0.9}, "discount: is a factor"),
        (PLAIN, {"discount": 1.5}, r"discount: must lie in \(0, 1\]"),
        (PLAIN, {"horizon": 2.5}, "horizon: must be a whole number"),
        (PLAIN, {"terminal": "x @ x"}, "terminal: needs a horizon"),
        (PLAIN, {"time": None}, "time: is missing"),
        (PLAIN, {"solution": "saddle"}, "list of two controls"),
        (PLAIN, {"solution": "feedback-nash"}, "a game has a list of controls"),
        (PLAIN, {"state": "x: simplex(n)"}, "no constraints"),
        (PLAIN, {"assume": ["u @ u <= 1"]}, "no constraints"),
        (PLAIN, {"assume": ["trace(A) < 1"]}, "the data do not meet trace"),
        (PLAIN, {"data": {"n": 2, "m": 1}}, "has no value for A, B, Q, R"),
        (PLAIN, {"data": {**PLAIN["data"], "q": 1}}, "unknown name 'q'"),
        (PLAIN, {"data": {**PLAIN["data"], "R": -1}}, "data, key R: must be positive definite"),
        (PLAIN, {"data": {**PLAIN["data"], "n": 3}}, "data, key A: is 2 by 2, but must be 3 by 3"),
        (PLAIN, {"data": {**PLAIN["data"], "n": 10**9}}, "data, key n: is 1000000000, outside the interval"),
        (FAMILY, {"cost": "q[1]^2 + p^2"}, "one for each player"),
        (FAMILY, {"cost": ["q[1]^2", "q[2]^2"]}, "cost: must be given for every player"),
        (FAMILY, {"data": {"N": 3, "c": {"1": 1}}}, "lacks the member 2"),
        (FAMILY, {"data": {"N": 3, "c": {"4": 1, "default": 1}}}, "has no member '4'"),
        (FAMILY, {"data": {"N": 3, "c": {"2": -1, "default": 1}}}, r"c\[2\]: is not of the kind"),
        (FAMILY, {"solution": "open-loop-nash", "noise": "1"}, "cannot respond to noise"),
        (FAMILY, {"solution": "feedback-stackelberg", "time": "continuous", "discount": None}, "needs discrete time"),
    ],
)
def test_a_faulty_key_is_named(keys, changes, message):
    with pytest.raises(lemmalab.InvalidInput, match=message):
        model(keys, **changes)


@pytest.mark.parametrize(
    ("changes", "message"), [({"data": None}, r"add \[data\]"), ({"noise": "-eye(n)"}, "noise is a covariance")]
)
def test_data_that_cannot_be_solved_with_are_bad_input(changes, message):
    with pytest.raises(lemmalab.InvalidInput, match=message):
        lemmalab.solve(model(**changes))


def test_a_model_with_no_claim_does_not_pass_a_check(cli, tmp_path):
    keys = {"model": "dynamic-game", **SCALARS, "cost": "x^2 + u^2"}
    (tmp_path / "bare.toml").write_text("".join(f'{key} = "{value}"\n' for key, value in keys.items()))
    ran = cli("check", tmp_path / "bare.toml")
    assert ran.code == 3
    assert "has no [[claim]]" in ran.err


def test_a_state_past_the_limit_is_refused():
    keys = {"state": "x: vector(201)", "dynamics": "u * ones(201) - x", "cost": "x @ x + u^2"}
    with pytest.raises(lemmalab.Unresolved, match="201 states in all, and the limit is 200"):
        lemmalab.solve(model(SCALARS, **keys))


def test_an_escape_is_reported_with_its_time():
    """P = -tan(T - t) has a pole where T - t is a right angle."""
    assert lemmalab.solve(model(SCALARS, cost="u^2 - x^2", horizon=1))["P"].item() == pytest.approx(-np.tan(1))
    with pytest.raises(lemmalab.NoSolution, match=r"1\.57|1\.42"):
        lemmalab.solve(model(SCALARS, cost="u^2 - x^2", horizon=3))


def _as_own_model(case, written, data):
    keys = {**written.keys, "solution": written.solution, "time": case.data.time}
    declared = {each.symbol.name for each in model(keys).data.model.setting.variables}
    return model(keys, data={name: value for name, value in data.items() if name in declared})


_TIMES = [{"discount": "9/10", "horizon": 3}, {}, {"time": "continuous", "discount_rate": "1/2"}]
_TIMED = {"delta": "9/10", "rho": "1/2", "T": 3, "n": 2, "m": 1, "N": 2, "A": [[0.5, 1], [0, 0.75]]}


@pytest.mark.parametrize("timing", _TIMES)
def test_what_is_derived_for_a_regulator_is_what_it_solves(timing):
    data = {"A": _TIMED["A"], "B": [[0], [1]], "Q": [[2, 1], [1, 2]], "R": 1, "N": [[0.25], [0]]}
    case = lemmalab.case("lqr", **data, **timing, QT=data["Q"])
    own = _as_own_model(case, regulator.written(case.data), {**_TIMED, **data, "Q_T": data["Q"]})
    assert lemmalab.solve(own)["K"] == pytest.approx(lemmalab.solve(case)["K"], rel=1e-14)
    assert lemmalab.derive(case)["P"].latex == lemmalab.derive(own)["P"].latex


@pytest.mark.parametrize("timing", _TIMES[:2])
@pytest.mark.parametrize("solution", ["feedback-nash", "feedback-stackelberg", "open-loop-nash"])
def test_what_is_derived_for_a_game_is_what_it_solves(solution, timing):
    B, Q, R = [[[0], [1]], [[1], [0.5]]], [np.eye(2), np.diag([2, 1])], [[[1, 0.25], [0.25, 0.5]], [[0, 0], [0, 2]]]
    players = [{"name": x, "B": B[i], "Q": Q[i], "QT": Q[i], "R": R[i]} for i, x in enumerate("12")]
    case = lemmalab.case("lq-game", A=_TIMED["A"], player=players, solution=solution, leader="1", x0=[1, 1], **timing)
    blocks = {(i + 1, j + 1, k + 1): R[i][j][k] for i, j, k in np.ndindex(2, 2, 2)}
    data = {**_TIMED, "B": B, "Q": Q, "M": Q, "R": blocks, "S": {"default": 0}}
    own = _as_own_model(case, game.written(case.data), data)
    for player in "12":
        assert lemmalab.solve(own)["P"][player].sum() == pytest.approx(lemmalab.solve(case)["cost"][player], rel=1e-14)
    assert lemmalab.derive(case)["K"].latex == lemmalab.derive(own)["K"].latex


@pytest.mark.parametrize("time", ["discrete", "continuous"])
def test_what_is_derived_for_a_zero_sum_game_is_what_it_solves(time):
    data = {"A": _TIMED["A"], "B": [[0], [1]], "D": [[1], [0]], "Q": np.eye(2), "R": 1, "gamma": 9}
    case = lemmalab.case("lq-zero-sum", time=time, **data)
    own = _as_own_model(case, normal_forms.zero_sum(continuous=time == "continuous"), {**_TIMED, **data, "q": 1})
    assert -lemmalab.solve(own)["K"]["2"] == pytest.approx(lemmalab.solve(case)["L"], rel=1e-14)
    assert lemmalab.derive(case)["P"].latex == lemmalab.derive(own)["P"].latex
