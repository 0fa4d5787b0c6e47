"""Several senders over several stages, against direct conditioning and against cvxpy."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.linalg import block_diag

import lemmalab
from lemmalab.theory.families.signaling.claims.senders import EQUILIBRIUM, MYOPIC
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.files.case_files import BUNDLED, load_case


def test_the_worked_example_and_the_myopic_twin(cli, tmp_path):
    best, myopic = lemmalab.solve("two-senders-two-stages"), lemmalab.solve("myopic-sender")
    assert [each["sender_cost"]["first"] for each in (best, myopic)] == pytest.approx([15.41, 15.51], rel=1e-14)
    assert [each["deviation_gain"]["first"] for each in (best, myopic)] == pytest.approx([0, 0.1], abs=1e-9)
    assert myopic["stage_gain"] == {"first": 0, "indifferent": 0}
    assert (
        Judge(load_case(BUNDLED / "signaling" / "myopic-sender.toml"))(EQUILIBRIUM.altered(MYOPIC)).verdict.word
        == "refuted"
    )
    assert cli("check", "myopic-sender", "two-senders-two-stages", "--out", tmp_path).code == 0
    assert cli("recheck", tmp_path).code == 0


def game(seed, horizon=3):
    rng = np.random.default_rng(seed)

    def sender(name, N):
        rule = {"L": rng.integers(-2, 3, (horizon, len(N), 2)).tolist(), "N": N}
        return {"name": name, "Q": rng.integers(-2, 3, (horizon, 1, 2)).tolist(), "R": 1, **rule}

    senders = [sender("a", [[0]]), sender("b", [[2, 1], [1, 1]]), sender("c", [[seed % 2]])]
    source = {"Sigma": [[2, 1], [1, 1]], "A": [[1, 0.5], [-0.25, 0.75]], "W": [[1, 0], [0, seed % 3]]}
    return {"horizon": horizon, **source, "QR": [[1, 1]], "RR": 1, "sender": senders}


def rule_at(sender, k):
    N = np.array(sender["N"][k] if np.ndim(sender["N"][0]) == 2 else sender["N"], dtype=float)
    return np.array(sender["L"][k], dtype=float), N


def conditioned(data, senders):
    """Each stage's covariance and error, by conditioning on all signals so far at once."""
    A, T = np.array(data["A"]), data["horizon"]
    moves = np.block([[np.linalg.matrix_power(A, abs(k - j)) * (j <= k) for j in range(T)] for k in range(T)])
    path = moves @ block_diag(data["Sigma"], *[data["W"]] * (T - 1)) @ moves.T
    for k in range(T):
        rules = [[rule_at(one, j) for one in senders] for j in range(k + 1)]
        L = block_diag(*(np.vstack([L for L, _ in stage]) for stage in rules))
        N = block_diag(*(N for stage in rules for _, N in stage))
        S = path[: 2 * k + 2, : 2 * k + 2]
        yield S[-2:, -2:], (S - S @ L.T @ np.linalg.pinv(L @ S @ L.T + N, hermitian=True) @ L @ S)[-2:, -2:]


def stage_cost(data, sender, k, prior, error):
    Q, miss = np.array(sender["Q"][k]), np.array(sender["Q"][k]) - data["QR"]
    return (miss @ (prior - error) @ miss.T + Q @ error @ Q.T)[0, 0]


def cost(data, sender, senders):
    return sum(stage_cost(data, sender, k, *each) for k, each in enumerate(conditioned(data, senders)))


def least_cost(data, payers, others):
    A, D, constraints, total = np.array(data["A"]), np.array(data["Sigma"]), [], 0
    for k, (prior, _) in enumerate(conditioned(data, data["sender"])):
        P, rules = cp.Variable((2, 2), PSD=True), [rule_at(one, k) for one in others] or [(np.zeros((1, 2)), [[1]])]
        L, N = np.vstack([L for L, _ in rules]), block_diag(*(N for _, N in rules))
        constraints.append(cp.bmat([[D - P, D @ L.T], [L @ D, L @ D @ L.T + N]]) >> 0)
        total, D = total + sum(stage_cost(data, one, k, prior, P) for one in payers), A @ P @ A.T + np.array(data["W"])
    return cp.Problem(cp.Minimize(total), constraints).solve(cp.CLARABEL)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_costs_and_best_responses(seed):
    data = game(seed)
    case, senders = lemmalab.case("multi-sender-signaling", **data), data["sender"]
    solved = lemmalab.solve(case)
    for one in senders:
        paid, others = cost(data, one, senders), [each for each in senders if each is not one]
        assert solved["sender_cost"][one["name"]] == pytest.approx(paid, rel=1e-10)
        # The unreduced program may have no interior, so the solver is less accurate on it.
        assert paid - solved["deviation_gain"][one["name"]] == pytest.approx(least_cost(data, [one], others), rel=1e-4)
    assert solved["cooperative_cost"] == pytest.approx(least_cost(data, senders, []), rel=1e-4)
    (result,) = lemmalab.check(case, "sit.senders-equilibrium")
    name = result.witness["sender"]
    after = [one | {key: result.witness[key] for key in "LN" if one["name"] == name} for one in senders]
    least = solved["sender_cost"][name] - solved["deviation_gain"][name]
    assert cost(data, after["abc".index(name)], after) == pytest.approx(least, rel=2e-6)


def test_nothing_is_gained_where_another_sender_discloses_all():
    data = game(1)
    data["sender"][1] |= {"L": np.eye(2), "N": np.zeros((2, 2))}
    gains = lemmalab.solve(lemmalab.case("multi-sender-signaling", **data))["deviation_gain"]
    assert (gains["a"], gains["c"]) == (0, 0)


def test_a_huge_cost_that_no_deviation_changes_hides_no_saving():
    """The second state doubles at each stage and is best kept hidden. Disclosing the first would save 1 a stage."""
    sender = {"name": "a", "Q": [[1, 0], [0, -1]], "R": np.eye(2), "L": [[0, 0]]}
    source = {"Sigma": np.eye(2), "A": [[0, 0], [0, 2]], "W": np.eye(2), "QR": np.eye(2), "RR": np.eye(2)}
    case = lemmalab.case("multi-sender-signaling", horizon=20, sender=[sender], **source)
    (result,) = lemmalab.check(case, "sit.senders-equilibrium")
    assert (result.verdict.word, float(result.verdict.headline.observed)) == ("refuted", pytest.approx(20, rel=1e-4))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"N": [1, 2]}, "is a list of 2 matrices"), ({"N": -1}, "semidefinite"), ({"N": np.eye(2)}, "each row of L")],
)
def test_bad_rules(change, message):
    data = game(1)
    data["sender"][0] |= change
    with pytest.raises(lemmalab.InvalidInput, match=message):
        lemmalab.case("multi-sender-signaling", **data)
