"""Problems large enough to be enclosed in doubles, against the enclosures in balls and against scipy."""

import pickle
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from flint import arb, fmpq

import lemmalab
from lemmalab.verify.cli import solving
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.errors import InvalidInput, NoSolution
from lemmalab.verify.families.lq_games.game import multiple_equilibria
from lemmalab.verify.families.lq_games.regulator import solution as regulator_solution
from lemmalab.verify.families.lq_games.trusted import attenuation
from lemmalab.verify.families.lq_games.zero_sum import h_infinity
from lemmalab.verify.kernel import discs, square
from lemmalab.verify.kernel.doubles import Doubles
from lemmalab.verify.kernel.lq import affine, coupled, equilibrium, regulator, rescaling
from lemmalab.verify.kernel.matrix import Arrayed, Matrix
from lemmalab.verify.kernel.rounded import Rounded
from lemmalab.verify.kernel.scalars import NoValue, Undefined
from lemmalab.verify.lq import feedback
from lemmalab.verify.numerics import equilibria, riccati

TIMES = [{"discount": "0.95"}, {"time": "continuous", "discount_rate": "0.1"}]


def weight(rng, n):
    """It is symmetric only up to rounding."""
    root = rng.standard_normal((n, n))
    return root @ np.diag(rng.random(n)) @ root.T / n + np.eye(n)


def lqr(n, m=4, **keys):
    rng = np.random.default_rng(n)
    A, (B, N) = 1.1 * rng.standard_normal((n, n)) / n**0.5, rng.standard_normal((2, n, m))
    return {"A": A, "B": B, "Q": weight(rng, n), "R": weight(rng, m), "N": N / n, **keys}


def game(n, **keys):
    rng = np.random.default_rng(n)
    players = [{"name": x, "B": rng.standard_normal((n, 2)) / n**0.5, "Q": weight(rng, n)} for x in "ab"]
    players = [{**players[0], "R": weight(rng, 4)}, {**players[1], "R": np.eye(2)}]
    return {
        "A": 0.8 * rng.standard_normal((n, n)) / n**0.5 - ("time" in keys) * np.eye(n) / 2,
        "player": players,
        **keys,
    }


def with_strong_inputs(keys):
    return {**keys, "player": [{**each, "B": each["B"] * 100, "R": np.eye(2)} for each in keys["player"]]}


def in_other_units(keys, **time):
    unit = 10.0 ** np.linspace(-4, 4, len(keys["A"]))[:, None]
    A, B, Q = keys["A"] * unit.T / unit, keys["B"] / unit, np.diag(unit[:, 0] ** 2)
    return {"A": A, "B": B, "Q": Q, "R": keys["R"] * 1000, **time}


def rounded(matrix):
    return Rounded.of_matrix(Arrayed(matrix.floats))


def contains(loose, sharp):
    return loose.kept().balls.contains(sharp.balls)


def entries(value):
    return np.hstack([np.ravel(each) for each in value.values()]) if isinstance(value, dict) else np.ravel(value)


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        *(("lqr", lqr(18, **time)) for time in TIMES),
        *(("lqr", in_other_units(lqr(18), **time)) for time in TIMES),
        ("lqr", lqr(18, 3, A=lqr(18)["A"] * 4)),  # P reaches 1e7, and 1e6 in the next
        ("lqr", lqr(18, 2, A=lqr(18)["A"] * 4, time="continuous")),
        ("lqr", lqr(18, 2, A=lqr(18)["A"] * 3.5, discount="0.95", time="discrete")),  # 1e10
        ("lqr", lqr(18, 1, A=lqr(18)["A"] * 4, time="continuous")),
        ("lqr", lqr(18, R=np.zeros((4, 4)), N=np.zeros((18, 4)))),
        ("lqr", lqr(18, Q=np.zeros((18, 18)), N=np.zeros((18, 4)), A=lqr(18)["A"] * 1.2)),
        *(("lq-game", game(18, **time)) for time in TIMES),
        ("lq-game", with_strong_inputs(game(18, **TIMES[1]))),
        ("lq-game", game(18, solution="feedback-stackelberg", leader="b")),
    ],
)
def test_doubles_give_ten_digits_of_what_balls_do(model, keys, monkeypatch):
    case = lemmalab.case(model, **keys)
    with monkeypatch.context() as patch:
        patch.setattr(riccati, "stable_root", None)
        patch.setattr(equilibria, "limit", None)
        quick = lemmalab.solve(case)
    monkeypatch.setattr(feedback, "_MOST_IN_BALLS", 200)
    slow = lemmalab.solve(case)
    for name in ("P", "K") if "time" in keys else ("P", "K", "spectral_radius"):
        radius, other = (entries(each.radii[name]).max() for each in (quick, slow))
        assert np.abs(entries(quick[name]) - entries(slow[name])).max() <= radius + other
        assert radius <= (1e-10 if name in "PK" else 2e-9) * np.abs(entries(slow[name])).max()


def test_the_units_of_the_states_do_not_widen_a_spectral_radius():
    keys, unit = game(18), 2.0 ** np.round(np.linspace(-60, 60, 18))[:, None]
    players = [{**each, "Q": (each["Q"] + each["Q"].T) / 2} for each in keys["player"]]
    usual = lemmalab.solve(lemmalab.case("lq-game", A=keys["A"], player=players))
    expected = max(abs(np.linalg.eigvals(keys["A"] - sum(each["B"] @ usual["K"][each["name"]] for each in players))))
    players = [{**each, "B": each["B"] / unit, "Q": each["Q"] * unit * unit.T} for each in players]
    far = lemmalab.solve(lemmalab.case("lq-game", A=keys["A"] * unit.T / unit, player=players))
    assert far["spectral_radius"] == pytest.approx(expected, rel=1e-9)
    assert far.radii["spectral_radius"] < 1e-9


@pytest.mark.parametrize("time", TIMES)
def test_a_root_in_doubles_holds_that_in_balls_or_is_declined(bits, time):
    problem = affine.regulator(lemmalab.case("lqr", **lqr(6, 2, **time)).data.normal_form(), 0)
    sharp, rng, enclosed = regulator.enclose(problem, riccati.stable_root(problem)), np.random.default_rng(0), []
    for digits in range(17):
        with suppress(NoValue):
            noise = Matrix.point(rng.standard_normal((6, 6)) * 10.0**-digits)
            loose = regulator.enclose(problem.in_doubles(), rounded(sharp.P + noise))
            assert all(contains(getattr(loose, key), getattr(sharp, key)) for key in "PK")
            assert loose.G.kept().balls.overlaps(sharp.G.balls)
            enclosed.append(digits)
    assert 0 < enclosed[0] < 8
    assert enclosed[-1] == 16


@pytest.mark.parametrize("continuous", [False, True])
def test_a_change_of_basis_holds_the_exact_inverse(bits, continuous):
    problem = affine.regulator(lemmalab.case("lqr", **lqr(6, 2, **TIMES[continuous])).data.normal_form(), 0)
    sharp = regulator.enclose(problem, riccati.stable_root(problem))
    V = np.random.default_rng(0).standard_normal((6, 6))
    basis = rescaling.Basis(Arrayed(V @ np.diag(10.0 ** np.arange(6)) @ V.T))  # it need not suit the problem
    assert contains(basis.inverse, Arrayed(basis.T.mid).inverse())
    root = regulator.enclose(basis.regulator(problem.in_doubles()), basis.form(rounded(sharp.P)))
    P, _, K = basis.restored([root.P, root.G, root.K])
    assert contains(P, sharp.P)
    assert contains(K, sharp.K)


@pytest.mark.parametrize("continuous", [False, True])
def test_a_root_that_does_not_stabilise_is_declined(bits, continuous):
    """P = 0 solves the equation exactly, and leaves the pole at 2."""
    data = (np.diag([2.0, -0.5]), np.eye(2), np.zeros((2, 2)), np.eye(2))
    problem = regulator.Regulator.plain(*map(Arrayed, data), continuous=continuous).in_doubles()
    for entry in (0, 1e-30, 1e300):
        with pytest.raises(NoValue), np.errstate(all="ignore"):
            regulator.enclose(problem, Rounded.of_layers(np.eye(2) * entry, None, None))


@pytest.mark.parametrize("inverted", [False, True], ids=["by the symmetric part", "by the singular values"])
@pytest.mark.parametrize(("time", "led"), [(TIMES[0], False), (TIMES[0], True), (TIMES[1], False)])
def test_an_equilibrium_in_doubles_holds_that_in_balls_or_is_declined(bits, monkeypatch, time, led, inverted):
    data = lemmalab.case("lq-game", **game(4, **time)).data
    system, quick = (coupled.conditions(each) for each in (data.game(led=led), data.game(led=led).in_doubles()))
    good, rng, enclosed = equilibria.limit(system, data.terminal()), np.random.default_rng(0), []
    sharp = equilibrium.enclose(system, good)
    J = coupled.jacobian(system, sharp.Z, sharp.values).floats
    bound = equilibrium._InDoubles(system, sharp.Z).inverse_bound(sharp.values)
    assert np.linalg.norm(np.linalg.inv(J), 2) <= float(bound)
    if inverted:  # -J has the same inverse but for its sign, and no positive symmetric part
        bounded = equilibrium._inverse_norm
        monkeypatch.setattr(equilibrium, "_inverse_norm", lambda J, slack: bounded(-J, slack))
    for digits in range(2, 17):
        with suppress(NoValue):
            noise = Matrix.point(rng.standard_normal(good.shape) * 10.0**-digits)
            loose = equilibrium.enclose(quick, rounded(good + noise))
            assert all(map(contains, (loose.Z, *loose.values), (sharp.Z, *sharp.values)))
            enclosed.append(digits)
    assert 8 < enclosed[0] < 16


@pytest.mark.parametrize(("time", "led"), [(TIMES[0], False), (TIMES[0], True), (TIMES[1], False)])
def test_the_slack_covers_the_powers_that_are_left_out(bits, monkeypatch, time, led):
    data, seen = lemmalab.case("lq-game", **game(4, **time)).data, []
    system = coupled.conditions(data.game(led=led))
    sharp = equilibrium.enclose(system, equilibria.limit(system, data.terminal()))
    monkeypatch.setattr(equilibrium, "_inverse_norm", lambda *both: seen.extend(both) or 1)
    equilibrium._InDoubles(system, Rounded.of_matrix(sharp.Z)).inverse_bound(sharp.values)
    C = np.kron(np.linalg.inv(system.curvature(sharp.values).floats), np.eye(4))
    miss = np.linalg.norm(C @ coupled.jacobian(system, sharp.Z, sharp.values).floats - seen[0], 2)
    assert 1e-9 < miss <= float(seen[1])


def test_the_bound_on_an_inverse_holds_for_every_matrix_nearby(bits):
    corners = (0.3, 0.2, -0.26, -0.24, -0.07, -0.06, -0.02)  # on both sides of each bound that is tried
    for J, slack in (*((np.diag([x, 1]), abs(x) / 3) for x in corners), (np.array([[1.0, 9], [0, 1]]), 0.01)):
        assert float(equilibrium._inverse_norm(J, slack)) >= 1 / (np.linalg.svd(J)[1][-1] - slack)
    with pytest.raises(NoValue):
        equilibrium._inverse_norm(np.diag([0.3, 1]), 0.3)


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_weights_past_the_reach_of_doubles_climb_to_balls(unit):
    keys = lqr(17, N=np.zeros((17, 4)), Q=np.eye(17), R=np.eye(4))
    solved = lemmalab.solve(lemmalab.case("lqr", **{**keys, "Q": keys["Q"] * unit, "R": keys["R"] * unit}))
    P = scipy.linalg.solve_discrete_are(*(keys[key] for key in "ABQR"))
    np.testing.assert_allclose(solved["P"] / unit, P, atol=1e-10)
    assert solved.radii["P"] / unit < 1e-12


def test_a_large_case_with_no_solution_says_why():
    with pytest.raises(NoSolution, match="not stabilizable"):
        lemmalab.solve(lemmalab.case("lqr", A=2 * np.eye(17), B=np.eye(17)[:, :3], Q=np.eye(17), R=np.eye(3)))


def test_the_loss_of_a_nearly_optimal_gain_climbs_to_balls():
    K = lemmalab.solve(lemmalab.case("lqr", **lqr(17)))["K"]
    losses = [lemmalab.solve(lemmalab.case("lqr", **lqr(17, K=K + miss)))["epsilon"] for miss in (1e-7, 2e-7)]
    assert losses[1] / losses[0] == pytest.approx(4, rel=1e-4)


def test_a_spectral_radius_that_doubles_leave_wide_climbs_to_balls():
    solved = lemmalab.solve(lemmalab.case("lq-game", **game(40)))
    assert solved.radii["spectral_radius"] < 1e-9 * solved["spectral_radius"]


def test_a_quantity_is_computed_when_it_is_first_read(monkeypatch):
    calls, radius, keys = [], square.sharp_radius, lqr(20)
    monkeypatch.setattr(square, "sharp_radius", lambda F: calls.append(F) or radius(F))
    solved = lemmalab.solve(lemmalab.case("lqr", **keys))
    poles = np.linalg.eigvals(keys["A"] - keys["B"] @ solved["K"])
    assert solved.radii["K"] < 1e-12
    assert "P" in solved
    assert "cost" not in solved
    with pytest.raises(KeyError, match="x0"):
        solved["cost"]
    assert not calls
    assert solved["spectral_radius"] == pytest.approx(np.abs(poles).max(), rel=1e-9)
    for each in (solved, pickle.loads(pickle.dumps(solved))):
        assert list(each) == list(each.radii) == ["P", "K", "spectral_radius"]
        assert set(each.absent) == {"cost", "epsilon"}
    assert len(calls) == 1


def test_an_array_is_read_as_its_list_is():
    keys = lqr(5)
    arrays, lists = (lemmalab.case("lqr", **{x: how(keys[x]) for x in keys}) for how in (np.asarray, np.ndarray.tolist))
    keys["A"][0, 0] = 7
    assert (arrays.document(), arrays.notes, arrays.rounded) == (lists.document(), lists.notes, True)
    assert arrays.data == lists.data
    assert arrays.data.Q[0][1] == (Fraction(keys["Q"][0, 1]) + Fraction(keys["Q"][1, 0])) / 2
    assert not lemmalab.case("lqr", A=np.eye(2) / 4, B=np.eye(2) * 1e300, Q=np.eye(2), R=np.eye(2)).rounded
    for Q, fault in ((np.array([[1, 1e-12], [0, 1]]), "must be symmetric"), (np.full((2, 2), np.inf), "not a finite")):
        with pytest.raises(InvalidInput, match=fault):
            lemmalab.case("lqr", A=np.eye(2), B=np.eye(2), Q=Q, R=np.eye(2))


@pytest.mark.parametrize(("factor", "word"), [(1, "supported"), (fmpq(1001, 1000), "suspect")])
def test_the_bounded_real_inequality_tells_a_wrong_breakdown_level(monkeypatch, factor, word):
    keys, breakdown = lqr(12, 2), h_infinity.breakdown
    monkeypatch.setattr(h_infinity, "breakdown", lambda *arguments: breakdown(*arguments) * factor)
    case = lemmalab.case("lq-zero-sum", **{x: keys[x] for x in "ABQR"}, D=keys["N"], gamma=100)
    assert lemmalab.check(case, "lq.sdp-agrees")[0].verdict.word == word


@pytest.mark.parametrize("factor", [1, fmpq(999, 1000), fmpq(1001, 1000)])
def test_the_riccati_inequality_supports_only_the_true_value(monkeypatch, factor):
    stage = regulator_solution._first_stage
    monkeypatch.setattr(regulator_solution, "_first_stage", lambda *x: (stage(*x)[0] * factor, stage(*x)[1]))
    (result,) = lemmalab.check(lemmalab.case("lqr", **lqr(14, **TIMES[0])), "lq.sdp-agrees")
    assert (result.verdict.word == "supported") == (factor == 1)


def test_the_rate_of_gradient_play_in_doubles_holds_that_in_balls(bits, monkeypatch):
    view = Instance(lemmalab.case("lq-game", **game(5, **TIMES[0]))).view
    system = coupled.conditions(view.data.game())
    K = equilibrium.enclose(system, equilibria.limit(system, view.data.terminal())).K
    loose = multiple_equilibria._growth(view, K)
    monkeypatch.setattr(multiple_equilibria, "_FIRST_IN_BALLS", 100)
    assert loose.contains(multiple_equilibria._growth(view, K))
    assert loose.rad() < 1e-6


def test_an_abscissa_holds_for_every_matrix_within_the_slack(bits):
    M, push = np.array([[-1.0, 30], [0, -2]]), np.array([[0, 0], [1e-4, 0]])
    assert discs.abscissa(Doubles.point(M), arb(1e-4)).contains(np.linalg.eigvals(M + push).real.max())


@pytest.mark.parametrize("ending", ["npy", "csv"])
def test_matrix_files_give_the_solution_that_arrays_do(tmp_path, ending):
    keys = lqr(18)
    for key, array in keys.items():
        np.save(tmp_path / f"{key}.npy", np.asfortranarray(array).astype(">f8"))
        np.savetxt(tmp_path / f"{key}.csv", array, delimiter=",")
    (path := tmp_path / "a.toml").write_text(
        'model = "lqr"\n' + "".join(f'{key} = {{file = "{key}.{ending}"}}\n' for key in keys)
    )
    printed = solving.solve(path).document()["quantities"]
    P = scipy.linalg.solve_discrete_are(*(keys[key] for key in "ABQR"), s=keys["N"])
    np.testing.assert_allclose(printed["P"], P, atol=1e-11 * P.max())


def test_a_root_from_its_inverse_is_the_stabilising_one(bits):
    keys = lqr(4, 2)
    plant = attenuation.Plant(*(Arrayed(keys[x]) for x in "ABN"), Matrix.identity(4) * 3, Matrix.identity(2), True)
    B, R = np.hstack([keys["B"], keys["N"]]), np.diag([1, 1, -4, -4])
    root = attenuation.admissible_by_inverse(plant, fmpq(4), h_infinity._root)
    with pytest.raises(Undefined):
        attenuation.admissible_by_inverse(
            replace(plant, A=plant.A + Matrix.identity(4) * 9), fmpq(1, 4), h_infinity._root
        )
    np.testing.assert_allclose(root.P.floats, scipy.linalg.solve_continuous_are(keys["A"], B, 3 * np.eye(4), R))


def test_a_breakdown_at_which_a_large_value_escapes_is_bracketed():
    """With one input for many unstable modes. The inverse of P loses its definiteness at that level."""
    A, B, D = lqr(14, 1)["A"], lqr(14, 1)["B"], lqr(14, 1)["N"]
    case = lemmalab.case("lq-zero-sum", A=A, B=B, D=D, Q=np.eye(14), R=1, gamma=1e9, time="continuous")
    star = lemmalab.solve(case)["gamma_star"]
    for side in (1, -1):
        G = B @ B.T - D @ D.T / (star * (1 + side / 1000)) ** 2
        assert (
            np.sign(np.linalg.eigvalsh(scipy.linalg.solve_continuous_are(-A.T, np.eye(14), G, np.eye(14)))[0]) == side
        )
