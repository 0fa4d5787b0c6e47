"""Notation packs: their values against numpy and scipy, what hides what, and a pack of the user's own."""

import itertools
import json

import numpy as np
import pytest
from scipy import integrate, linalg, spatial, stats

import lemmalab
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.packs import bundled_packs
from lemmalab.verify.kernel.matrix import Matrix

RNG = np.random.default_rng(0)


def laws(*shape):
    """Rows that sum to 1, in floats too."""
    return (RNG.multinomial(64 - shape[-1], np.ones(shape[-1]) / shape[-1], shape[:-1]) + 1) / 64


def agree(pack, data, expected):
    let = [f"{name} = {np.asarray(value).tolist()}" for name, value in data.items()]
    for formula, wanted in expected.items():
        case = lemmalab.statement(notation=[pack], let=let, claim=f"{formula} == {formula}")
        found = Instance(case).view[case.written[0].statement.claim[0].left]
        found = found.floats if isinstance(found, Matrix) else float(found)
        np.testing.assert_allclose(np.squeeze(found), wanted, rtol=1e-8, atol=1e-10, err_msg=formula)


def test_lqr(bits):
    A, B, K = np.array([[1, 0.5], [0.25, 0.5]]), np.array([[1], [0.5]]), np.array([[0.75, 0.25]])
    Q, R, W = np.diag([1, 2]), np.array([[3]]), np.array([[2, 1], [1, 2]])
    covariance = sum(M @ W @ M.T for M in (np.linalg.matrix_power(A - B @ K, t) for t in range(200)))
    best = linalg.solve_discrete_are(A, B, Q, R)
    expected = {
        "Sigma(K)": covariance,
        "J(K)": np.trace((Q + K.T @ R @ K) @ covariance),
        "J(K_opt)": np.trace(best @ W),
        "G(K_opt)": [0, 0],
    }
    agree("lqr", {"A": A, "B": B, "K": K, "Q": Q, "R": R, "W": W}, expected)


def evaluated(P, r, pi, rho):
    """V, Q and d at gamma = 1/2, by iteration."""
    V, d = np.zeros(len(pi)), rho
    for _ in range(60):
        Q = r + P @ V / 2
        V, d = (pi * Q).sum(axis=1), (rho + np.einsum("s,sa,sat->t", d, pi, P)) / 2
    return V, Q, d


def test_mdp(bits):
    P, r, pi, rho = laws(2, 3, 2), laws(2, 3), laws(2, 3), laws(2)
    V, Q, d = evaluated(P, r, pi, rho)
    data = {"n": 2, "m": 3, "P": P.reshape(6, 2), "r": r.ravel(), "gamma": 0.5, "rho": rho, "pi": pi}
    expected = {"J(pi)": rho @ V, "Adv(pi)": (Q - V[:, None]).ravel(), "d(pi)": d, "T_pol(pi, V(pi))": V}
    best = np.max([evaluated(P, r, np.eye(3)[list(a)], rho)[0] for a in itertools.product(range(3), repeat=2)], axis=0)
    expected |= {"V_opt": best, "Q_opt": (r + P @ best / 2).ravel()}
    agree("mdp", data, {**expected, "T_opt(V(pi))": Q.max(axis=1)})


def test_markov_game(bits):
    P, r, pi, rho = laws(2, 8, 2), laws(2, 8), laws(3, 2, 2), laws(2)
    actions = list(itertools.product(range(2), repeat=3))
    V, Q, d = evaluated(P, r, np.array([[np.prod(pi[range(3), s, a]) for a in actions] for s in range(2)]), rho)
    averaged = np.einsum("sabc,sa,sc->sb", Q.reshape(2, 2, 2, 2), pi[0], pi[2])
    data = {"N": 3, "n": 2, "m": 2, "P": P.reshape(16, 2), "r": r.ravel(), "gamma": 0.5, "rho": rho}
    expected = {"J(r, pi)": rho @ V, "d(pi)": d, "Q_avg(r, pi, 2)": averaged, "policy(pi, 3)": pi[2]}
    agree("markov-game", {**data, "pi": pi.reshape(6, 2)}, expected)


def test_divergences(bits):
    p, q = laws(2, 4)
    one, other = stats.norm(1, 2**0.5), stats.norm(-1, 3**0.5)
    expected = {
        "D_TV(p, q)": np.maximum(p - q, 0).sum(),
        "D_H(p, q)^2": 1 - np.sqrt(p * q).sum(),
        "D_JS(p, q)": spatial.distance.jensenshannon(p, q) ** 2,
        "D_chi(p, q)": stats.chisquare(p, q).statistic,
        "D_R(2, p, q)": np.log1p(stats.chisquare(p, q).statistic),
        "D_normal([1], [[2]], [-1], [[3]])": integrate.quad(
            lambda x: one.pdf(x) * (one.logpdf(x) - other.logpdf(x)), -20, 20
        )[0],
    }
    agree("divergences", {"p": p, "q": q}, expected)


def test_a_users_name_hides_a_packs_and_only_what_is_used_is_printed():
    variables = ["n, m: integer in [1, 2]", "A: stable(n)", "B: matrix(n, m)", "Q, W, P: pd(n)", "R: pd(m)"]
    claim = "J(zeros(m, n)) + trace(P) == trace(dlyap(A.T, Q) @ W + P)"
    case = lemmalab.statement(notation=["lqr"], vars=variables, claim=claim)
    assert [use.call.name.name for use in case.written[0].statement.definitions] == ["A_cl", "P_lqr", "J"]
    lemmalab.assert_holds(case, budget=500)


def test_a_pack_beside_the_paper_goes_into_its_certificate(tmp_path, cli):
    (pack := tmp_path / "mine.notation").write_text("# Squares\n\nsq(x) = x * x  # of a number\n")
    text = 'model = "statement"\nnotation = ["mine.notation"]\nvars = ["y: real"]\nclaim = "sq(y) >= y"'
    (tmp_path / "paper.toml").write_text(text)
    assert cli("check", tmp_path, "--out", tmp_path / "out", "--json").verdicts == {"claim": "refuted"}
    pack.write_text("sq(x) = x *\n")
    assert "mine.notation, line 1: " in cli("check", tmp_path / "paper.toml").err
    assert cli("recheck", tmp_path / "out").code == 0
    stored = json.loads((tmp_path / "out" / "paper.claim.cert.json").read_text())
    assert stored["case"]["notation"] == [{"name": "mine", "let": ["sq(x) = x * x"]}]
    (tmp_path / "paper.toml").write_text(text.replace("mine", "../mine"))
    assert "outside the paper's folder" in cli("check", tmp_path / "paper.toml").err


@pytest.mark.parametrize(
    ("pack", "message"),
    [("lqrr", "notation 1: unknown pack 'lqrr'"), ("a.notation", "cannot be referred"), ("lqr", "unknown name 'A'")],
)
def test_faults(pack, message):
    with pytest.raises(InvalidInput, match=message):
        lemmalab.statement(notation=[pack], vars=["K: matrix(1, 1)"], claim="A_cl(K) == K")


def test_explain_prints_each_pack(cli):
    assert cli("list", "--json").json["packs"] == ["divergences", "lqr", "markov-game", "mdp"]
    assert all(cli("explain", name).out == file.read_text() for name, file in bundled_packs().items())


@pytest.mark.parametrize("size", ["2^N - 3", "(0)^N", "2^M"])
def test_a_size_with_an_exponent_must_be_evidently_positive_and_small(size):
    with pytest.raises(InvalidInput, match="a size"):
        lemmalab.statement(
            vars=["N: integer in [1, 3]", "M: integer in [1, 1e12]", f"x: vector({size})"], claim="x == x"
        )
