"""Optima and quantifiers over a set: verdicts, witnesses, and values against cvxpy."""

import json
import tomllib
from pathlib import Path
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from flint import arb, ctx

import lemmalab
from lemmalab.theory.language import conditions
from lemmalab.theory.language.reading import read_statement
from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.files.certificate_files import recheck_certificate
from lemmalab.verify.kernel.conic import Proposal
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.operations import Rigorous
from lemmalab.verify.kernel.scalars import GaveUp, OneSided, Undefined
from lemmalab.verify.numerics import inner_solver
from lemmalab.verify.numerics.batched import Batched

STATEMENTS = tomllib.loads((Path(__file__).parent / "optima.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", STATEMENTS)
def test_verdict_and_witness(name, capsys, request):
    keys = dict(STATEMENTS[name])
    if (expected := keys.pop("verdict")) == "supported":
        request.getfixturevalue("search_alone")
    budget = 5000 if expected == "refuted" else 300
    checked = check_case(lemmalab.statement(**keys), Request(options=Options(budget=budget), certify=True))
    assert checked.failures == ()
    (result,) = checked.results
    assert result.verdict.word == expected, result.verdict.reason
    if expected == "refuted":
        assert recheck_certificate(json.loads(json.dumps(result.certificate))).accepted
        exec(result.rendering.files[".witness.py"], {})
        *hypotheses, claim = capsys.readouterr().out.splitlines()
        assert claim.endswith("is False")
        assert not any(line.endswith("is False") for line in hypotheses)


def evaluated(formula, arithmetic, **values):
    statement = conditions.prepared(read_statement(["A: matrix(2, 2)", "b, c: vector(2)"], [], [], f"{formula} <= 0"))
    source = SimpleNamespace(arithmetic=arithmetic, symbol=lambda symbol: values[symbol.name], size=int)
    with ctx.workprec(128), np.errstate(all="ignore"):
        return Walker(source)(statement.claim[0].left)


def in_the_kernel(formula, **arrays):
    values = {name: Matrix.rational(array.tolist()) for name, array in arrays.items()}
    return evaluated(formula, Rigorous(None, inner=inner_solver), **values)


PROGRAMS = {
    "c @ x for x in vector(2) if A @ x <= b": lambda x, A, b, c: (c @ x, [A @ x <= b]),
    "c @ x for x in vector(2) in [0, 1] if A @ x == b": lambda x, A, b, c: (c @ x, [A @ x == b, x >= 0, x <= 1]),
    "norm(A @ x)^2 + c @ x for x in vector(2)": lambda x, A, b, c: (cp.sum_squares(A @ x) + c @ x, []),
    "(b @ x)^2 + c @ x for x in vector(2) if A @ x == 0": lambda x, A, b, c: ((b @ x) ** 2 + c @ x, [A @ x == 0]),
    "norm(A @ x - b, 1) + max(c * x) for x in simplex(2)": lambda x, A, b, c: (
        cp.norm1(A @ x - b) + cp.max(cp.multiply(c, x)),
        [x >= 0, cp.sum(x) == 1],
    ),
    "sum(pos(b - A @ x)^2) + norm(x - c, inf) for x in vector(2)": lambda x, A, b, c: (
        cp.sum_squares(cp.pos(b - A @ x)) + cp.norm_inf(x - c),
        [],
    ),
    "c @ x for x in vector(2) if norm(x - b) <= 1 + abs(A[1, 1])": lambda x, A, b, c: (
        c @ x,
        [cp.norm(x - b) <= 1 + abs(A[0, 0])],
    ),
    "norm(x - c)^2 + norm(A @ x) for x in vector(2) if x @ x <= 2 and b @ x <= 1": lambda x, A, b, c: (
        cp.sum_squares(x - c) + cp.norm(A @ x),
        [cp.sum_squares(x) <= 2, b @ x <= 1],
    ),
}


@pytest.mark.parametrize("generator", PROGRAMS)
def test_degenerate_programs_agree_with_cvxpy(generator):
    """Entries of -1, 0 and 1 make many programs singular, empty, unbounded or tied."""
    rng, count = np.random.default_rng(0), 6
    data = {name: rng.integers(-1, 2, (count, 2, width)) for name, width in (("A", 2), ("b", 1), ("c", 1))}
    batch = {name: array.astype(float) for name, array in data.items()}
    floats = evaluated(f"min({generator})", Batched(), **batch).ravel()
    points = evaluated(f"sum(argmin({generator}) * [1, 10])", Batched(), **batch).ravel()
    for k in range(count):
        own, x = {name: array[k] for name, array in data.items()}, cp.Variable(2)
        objective, constraints = PROGRAMS[generator](x, own["A"], own["b"][:, 0], own["c"][:, 0])
        expected = cp.Problem(cp.Minimize(objective), constraints).solve(solver="CLARABEL")
        if not np.isfinite(expected):
            assert np.isnan(floats[k])
            with pytest.raises(Undefined, match="empty" if expected > 0 else "infinite"):
                in_the_kernel(f"min({generator})", **own)
            continue
        assert [floats[k], float(arb(in_the_kernel(f"min({generator})", **own)))] == pytest.approx(
            [expected] * 2, abs=1e-5
        )
        # The minimiser is unique if a slight pull to either side hardly moves it.
        pulled = []
        for pull in (1e-3, -1e-3):
            cp.Problem(cp.Minimize(objective + pull * (x @ [1, 0.37])), constraints).solve(solver="CLARABEL")
            pulled.append(np.nan if x.value is None else x.value @ [1, 10])
        if abs(pulled[0] - pulled[1]) < 0.1:
            found = float(arb(in_the_kernel(f"sum(argmin({generator}) * [1, 10])", **own)))
            assert [points[k], found] == pytest.approx([pulled[0]] * 2, abs=0.1)
        else:
            assert np.isnan(points[k])
            with pytest.raises((Undefined, GaveUp), match="unique"):
                in_the_kernel(f"sum(argmin({generator}) * [1, 10])", **own)


@pytest.mark.parametrize(
    "generator",
    [
        "-abs(x) for x in [-1, 2]",
        "-x^2 for x in [-1, 2]",
        "(abs(x) - 1)^2 for x in real",
        "max(x, -1 - x)^2 for x in real",
        "x * abs(x) for x in [-1, 2]",
        "x for x in [-3, 3] if abs(x) >= 1",
        "x for x in [-3, 3] if abs(x) == 1",
        "x for x in [-3, 3] if x^2 >= 1",
        "norm([abs(x) - 1, 1]) + x for x in [-3, 3]",
        "max(-1, min(1, x)) for x in real",
        "min(x * y for y in [-1, 1]) for x in [-1, 2]",
    ],
)
def test_no_relaxation_is_taken_for_the_optimum(generator):
    with pytest.raises(OneSided):
        in_the_kernel(f"min({generator})")


def test_an_infimum_that_no_matrix_attains():
    assert in_the_kernel("min(X[1, 1] for X in psd(2) if X[1, 2] == 1)").contains(0)


def test_an_argmin_of_normal_draws_is_averaged_exactly():
    """The minimiser is -w / 2, whose mean square is v / 4."""
    claim = "E(argmin(u^2 + (w + u)^2 for u in real)^2) < v / 4"
    case = lemmalab.statement(vars=["v: positive"], random=["w ~ normal(0, v)"], claim=claim)
    assert check_case(case, Request(options=Options(budget=2000))).results[0].verdict.word == "refuted"


def test_a_claim_that_cannot_be_decided_is_shown_and_its_hypotheses_are_not_blamed(cli, tmp_path):
    path = tmp_path / "barrier.toml"
    claim = "argmin(e * u - log(u) for u in positive) >= 1"
    path.write_text(f'model = "statement"\nvars = ["e: real in (0, 1)"]\nclaim = "{claim}"\n')
    ran = cli("check", path, "--budget", "300")
    shown = " ".join(ran.out.split())
    assert ran.code == 3
    assert f"your statement [{claim}]" in shown
    assert "under log" in shown
    assert "violation" not in shown


@pytest.mark.usefixtures("search_alone")
def test_an_active_set_is_no_point_of_an_open_set(monkeypatch):
    """The closure of the set holds 0, and the set itself is empty."""
    monkeypatch.setattr(inner_solver, "proposal", lambda program, budget: Proposal(active=[0]))
    (result,) = lemmalab.check(
        lemmalab.statement(claim="(1 if any(y < 0 for y in real if y > 0) else 0) <= 0"), budget=300
    )
    assert result.verdict.word != "refuted"
