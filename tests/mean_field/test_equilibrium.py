"""`solve` against solutions from the raw definitions."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from games import SCALAR, arrays, document, extended, random_document, verdict

from lemmalab.verify.engine.solve import solve
from lemmalab.verify.errors import NoSolution
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.report import records


def solved(case):
    return records.solution(solve(case))["quantities"]


@pytest.mark.parametrize("name", ["chain3", "planar2"])
def test_the_enclosures_are_narrow(cli, name):
    assert 0 < cli("solve", name, "--json").json["radii"]["F"] < 1e-13


@pytest.mark.parametrize("seed", range(6))
def test_equilibrium_is_a_best_response_to_itself(seed):
    """With unstable dynamics and unequal input dimensions, by the Riccati equation of the extended state."""
    case = parse_case(random_document(np.random.default_rng(seed), growth=1.6), "random")
    found, agents = solved(case), arrays(case)
    F, C, limit = (np.array(found[name]) for name in ("F", "C", "mean_limit"))
    np.testing.assert_allclose(F @ limit + C, limit, atol=1e-11)
    for l, agent in enumerate(agents):
        system, own = extended(agents, l, F), slice(2 * l, 2 * l + 2)
        P = scipy.linalg.solve_discrete_are(system.A, system.B, system.Q, agent.CU)
        K = np.linalg.solve(agent.CU + system.B.T @ P @ system.B, system.B.T @ P @ system.A)
        np.testing.assert_allclose(found["K1"][agent.name], K, atol=1e-9)
        np.testing.assert_allclose(
            agent.A @ np.eye(6)[own] - agent.B @ (K[:, :2] @ np.eye(6)[own] + K[:, 2:]), F[own], atol=1e-9
        )
        np.testing.assert_allclose(-agent.B @ found["K2"][agent.name], C[own], atol=1e-11)
        # The steady state minimises the stage cost among all steady states.
        p, S = agent.B.shape[1], agent.Q + sum(agent.CZ)
        pull = sum(agent.CZ[k] @ (limit[2 * k : 2 * k + 2] + agent.beta[k]) for k in range(3))
        steady = np.hstack([np.eye(2) - agent.A, -agent.B])
        conditions = np.block([[scipy.linalg.block_diag(S, agent.CU), steady.T], [steady, np.zeros((2, 2))]])
        best = np.linalg.solve(conditions, np.concatenate([pull, np.zeros(p + 2)]))
        np.testing.assert_allclose(best[:2], limit[own], atol=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_finite_population_against_the_joint_system_of_all_agents(seed):
    case = parse_case(random_document(np.random.default_rng(seed)), "random")
    found, agents = solved(case), arrays(case)
    everyone = [l for l, agent in enumerate(agents) for _ in range(agent.N)]
    loops = [agents[l].A - agents[l].B @ np.array(found["K1"][agents[l].name])[:, :2] for l in everyone]
    noise = scipy.linalg.block_diag(*(agents[l].W for l in everyone))
    for l, agent in enumerate(agents):
        me = everyone.index(l)
        pick = np.kron(np.eye(len(everyone))[me], np.eye(2))
        weight = pick.T @ agent.Q @ pick
        for k in range(len(agents)):
            crowd = np.array([population == k and i != me for i, population in enumerate(everyone)], dtype=float)
            error = pick - np.kron(crowd / crowd.sum(), np.eye(2))
            weight += error.T @ agent.CZ[k] @ error
        gain = np.array(found["K1"][agent.name])[:, :2] @ pick
        covariance = scipy.linalg.solve_discrete_lyapunov(scipy.linalg.block_diag(*loops), noise)
        played = np.trace((weight + gain.T @ agent.CU @ gain) @ covariance)
        free = scipy.linalg.block_diag(*loops[:me], agent.A, *loops[me + 1 :])
        best = np.trace(scipy.linalg.solve_discrete_are(free, pick.T @ agent.B, weight, agent.CU) @ noise)
        steady = found["cost"][agent.name] - np.trace(np.array(found["P"][agent.name]) @ agent.W)
        assert found["cost_finite"][agent.name] == pytest.approx(played + steady, rel=1e-10)
        assert found["gain_informed"][agent.name] == pytest.approx(played - best, abs=1e-11)


def test_local_moduli_against_finite_differences_with_a_matrix_free_operator():
    case = parse_case(random_document(np.random.default_rng(0), L=7, m=3, coupling=0.1), "large")
    found, agents = solved(case), arrays(case)
    P = scipy.linalg.block_diag(*found["P"].values())
    A, B, CU = (scipy.linalg.block_diag(*(getattr(agent, key) for agent in agents)) for key in ("A", "B", "CU"))
    E = B @ np.linalg.solve(CU + B.T @ P @ B, B.T)
    H, CZ, F = A - E @ P @ A, np.block([agent.CZ for agent in agents]), np.array(found["F"])

    def update(F):
        Y = CZ
        for _ in range(40):
            Y = CZ + H.T @ Y @ F
        return H + E @ Y @ F

    derivative = np.array([update(F + 1e-20j * unit.reshape(21, 21)).imag.ravel() * 1e20 for unit in np.eye(441)])
    assert found["T1_local"] == pytest.approx(np.linalg.norm(derivative, 2), rel=1e-8)
    assert found["T1_rate"] == pytest.approx(np.abs(np.linalg.eigvals(derivative)).max(), rel=1e-8)


def variant(scale=1, beta=True):
    changed = document("no-equilibrium")
    for coupling in changed["coupling"]:
        coupling["CZ"] = [[int(entry) * scale for entry in row] for row in coupling["CZ"]]
        coupling["beta"] = coupling["beta"] if beta else [0, 0]
    return parse_case(changed, "variant")


def refusal(case):
    with pytest.raises(NoSolution) as caught:
        solve(case)
    return caught.value.details


def test_the_witness_of_no_equilibrium_is_a_left_null_vector_that_meets_b():
    w = np.array(refusal(variant())["left_null_vector"], dtype=float)[4:]
    M = np.array([[6, 2, -1, 0], [2, 1, 0, 0], [0, 0, 1, 2], [0, -1, 2, 6]])
    assert not (w @ M).any()
    assert w @ [1, 0, 0, 0] != 0


def test_without_offsets_there_is_a_line_of_equilibria():
    details = refusal(variant(beta=False))
    direction = np.array(details["steady_direction"], dtype=float)
    assert details["equilibria"] == "several"
    assert (direction / direction[0]).tolist() == [1, -2, 2, -1]
    assert verdict(variant(beta=False), "mfg.prop1").word == "refuted"


@pytest.mark.parametrize("scale", [2, 3, 10])
def test_stronger_coupling_puts_roots_on_the_circle(scale):
    details = refusal(variant(scale))
    assert (details["roots_inside"], details["roots_on_circle"]) == (3, 2)
    assert verdict(variant(scale), "mfg.prop1-repaired").word == "not-applicable"


def test_root_counts_of_strongly_coupled_games_match_floating_point():
    seen = set()
    for seed in range(150):
        rng = np.random.default_rng(seed)
        game = random_document(rng, L=3, inputs=(2,), growth=1.5)
        for table, key in [(c, "CZ") for c in game["coupling"]] + [(p, "Q") for p in game["population"]]:
            v = rng.integers(-4, 5, 2)
            table[key] = (np.outer(v, v) * (8 if key == "CZ" else 1) + np.eye(2) / 64).tolist()
        case = parse_case(game, "strong")
        agents = arrays(case)
        A = scipy.linalg.block_diag(*(agent.A for agent in agents))
        G = scipy.linalg.block_diag(*(agent.B @ np.linalg.solve(agent.CU, agent.B.T) for agent in agents))
        M = scipy.linalg.block_diag(*(agent.Q + sum(agent.CZ) for agent in agents)) - np.block([a.CZ for a in agents])
        one, zero = np.eye(6), np.zeros((6, 6))
        sizes = np.abs(scipy.linalg.eigvals(np.block([[A, zero], [-M, one]]), np.block([[one, G], [zero, A.T]])))
        counts = (int(np.sum(sizes < 1 - 1e-7)), int(np.sum(np.abs(sizes - 1) < 1e-7)))
        printed, repaired = verdict(case, "mfg.prop1"), verdict(case, "mfg.prop1-repaired")
        if counts == (6, 0):
            assert printed.word == "certified"
            assert repaired.word in ("certified", "not-applicable")
        else:
            assert (printed.word, repaired.word) == ("refuted", "not-applicable")
            assert (printed.witness["roots_inside"], printed.witness["roots_on_circle"]) == counts
        seen.add((counts == (6, 0), repaired.word))
    assert len(seen) == 3


def test_an_unstable_mode_that_the_input_misses(cli, tmp_path):
    (path := tmp_path / "stuck.toml").write_text(SCALAR.replace("A = 0.5", "A = 2").replace("B = 1", "B = 0"))
    ran = cli("solve", path, "--json")
    assert (ran.code, ran.json["error"]["kind"]) == (1, "no-solution")
    assert "cannot move an unstable mode" in ran.json["error"]["message"]
    assert cli("check", path, "--json").verdicts["mfg.prop1"] == "not-applicable"


def test_no_contraction_is_assumed():
    game = document("planar2")
    game["population"][0]["A"] = [[1.2, 3], [0, 1.1]]
    case = parse_case(game, "sheared")
    found = solved(case)
    assert "F" in found
    assert not {"F_ball", "T1", "S1"} & found.keys()
    assert verdict(case, "mfg.contraction").word == "refuted"
    assert verdict(case, "mfg.thm3-repaired").word == "not-applicable"


def test_deviation_gains_are_absent_where_the_cost_misses_an_unstable_mode():
    game = document("wide-input")
    game["population"][0] |= {"A": 2, "Q": 0, "CZ": 0}
    case = parse_case(game, "blind")
    assert solved(case)["P"]["a"] == [[pytest.approx(3)]]
    assert not {"gain_local", "gain_informed"} & solved(case).keys()
    assert verdict(case, "mfg.thm2").word == "not-applicable"


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_cost_changes_no_gain(unit):
    game = document("planar2")
    for table in game["population"] + game["coupling"]:
        for key in table.keys() & {"Q", "CU", "CZ"}:
            table[key] = [[float(Fraction(entry)) * unit for entry in row] for row in table[key]]
    np.testing.assert_allclose(
        solved(parse_case(game, "scaled"))["F"], solved(parse_case(document("planar2"), ""))["F"], atol=1e-13
    )


def test_a_free_mode_on_the_circle_is_not_called_no_equilibrium():
    game = document("wide-input")
    game["population"][0] |= {"A": 1, "B": [[0] * 5], "Q": 0, "CZ": 0}
    assert refusal(parse_case(game, "free"))["equilibria"] == "none or several"
