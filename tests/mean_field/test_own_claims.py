"""A user's own relations over a case, and the search over instances."""

import tomllib

import numpy as np
import pytest
import scipy.linalg
from games import REFERENCE, arrays

from lemmalab.verify.files.case_files import parse_case


def with_claims(tmp_path, *tables, name="planar2"):
    text = (REFERENCE / f"{name}.toml").read_text() + "".join(f"\n[[claim]]\n{table}\n" for table in tables)
    (path := tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("lines", "word", "code"),
    [
        ("let = [\"S = Q['lead'] + CZ['lead'] + CZ['lead', 'wing']\"]\nclaim = \"S << P['lead']\"", "certified", 0),
        ('claim = "spectral_radius(F) ≤ norm(F, 2) ≤ F_ball"', "certified", 0),
        ('claim = "F @ mean_limit + C == mean_limit"', "supported", 0),
        ("claim = \"dare(A['wing'], B['wing'], Q['wing'], CU['wing']) << P['wing']\"", "certified", 0),
        ('claim = "S1 + 2 == S1_repaired"', "certified", 0),
        ("claim = \"cost['wing'] <= trace(P['wing'] @ W['wing'])\"", "refuted", 1),
        ('claim = "T1_rate <= T1"', "certified", 0),
        ('claim = "T1_rate >= T1"', "refuted", 1),
        ('assume = ["T1 > 1"]\nclaim = "T2 > 1"', "not-applicable", 3),
        ('claim = "T2 <= T2"', "inconclusive", 3),
    ],
)
def test_own_claims(cli, tmp_path, lines, word, code):
    ran = cli(
        "check", with_claims(tmp_path, f'id = "mine"\n{lines}'), "--claim", "mine", "--out", tmp_path / "out", "--json"
    )
    assert (ran.verdicts, ran.code) == ({"mine": word}, code)
    assert cli("recheck", tmp_path / "out").code == (0 if word in ("certified", "refuted") else 3)


def test_an_own_claim_is_asked_for_and_needs_the_equilibrium_only_if_it_reads_it(cli, tmp_path):
    tables = ('id = "rate"\nclaim = "T2 < 1"', 'id = "data"\nclaim = "trace(Q[\'a\']) == 6"')
    ran = cli("check", with_claims(tmp_path, *tables, name="no-equilibrium"), "--json")
    assert (ran.verdicts["rate"], ran.verdicts["data"], ran.code) == ("not-applicable", "certified", 1)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('id = "x"\nclaim = "P << P"', "claim 1 ('x'), key claim: write it as P['lead']"),
        ("id = \"x\"\nclaim = \"P['led'] << P['lead']\"", "did you mean 'lead'"),
        ('id = "x"\nclaim = "F[\'lead\'] == F"', "F is one value"),
        ('id = "x"\nclaim = "P[\'lead\'] << F"', "2 by 2 matrix and a 4 by 4"),
        ('id = "x"\nlet = ["F = 1"]\nclaim = "1 < 2"', "key let 1: 'F' already has a meaning"),
        ('id = "mfg.prop1"\nclaim = "1 < 2"', "already a claim's id"),
        ('claim = "1 < 2"', "key id: is missing"),
    ],
)
def test_faults_in_own_claims(cli, tmp_path, table, cause):
    ran = cli("check", with_claims(tmp_path, table))
    assert (ran.code, cause in ran.err) == (2, True), ran.err


@pytest.mark.parametrize("seed", range(3))
def test_falsify_finds_its_own_counterexample_to_proposition_1(cli, tmp_path, seed):
    ran = cli("falsify", "mfg.prop1", "--seed", seed, "--out", tmp_path, "--json")
    (result,) = ran.json["results"]
    assert (ran.code, result["verdict"], result["search"]["replayed"]) == (1, "refuted", False)
    found = parse_case(tomllib.loads((tmp_path / "mfg.prop1.witness.toml").read_text()), "found")
    assert found.document() == result["witness"]["case"]
    agents = arrays(found)
    A = scipy.linalg.block_diag(*(agent.A for agent in agents))
    G = scipy.linalg.block_diag(*(agent.B @ np.linalg.solve(agent.CU, agent.B.T) for agent in agents))
    M = scipy.linalg.block_diag(*(agent.Q + sum(agent.CZ) for agent in agents)) - np.block([a.CZ for a in agents])
    one, zero = np.eye(len(A)), 0 * A
    roots = scipy.linalg.eigvals(np.block([[A, zero], [-M, one]]), np.block([[one, G], [zero, A.T]]))
    assert len(A) <= 6
    inside, on = np.sum(np.abs(roots) < 1 - 1e-6), np.sum(np.abs(np.abs(roots) - 1) < 1e-6)
    assert (inside, on) != (len(A), 0)
    assert cli("recheck", tmp_path).code == 0
    assert cli("falsify", "mfg.prop1", "--out", tmp_path, "--json").json["results"][0]["search"]["replayed"]


@pytest.mark.parametrize(
    ("claim", "word"), [("mfg.prop1-repaired", "supported"), ("mfg.thm2", "supported"), ("mfg.decomposition", "proved")]
)
def test_falsify_leaves_theorems_standing(cli, claim, word):
    ran = cli("falsify", claim, "--budget", 40, "--json")
    assert (ran.code, ran.verdicts) == (0, {claim: word})
