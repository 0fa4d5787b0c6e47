"""The search on near misses, families and horizons; its choice of sizes; and its recorded formulas."""

import json
import tomllib
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import lemmalab
from lemmalab.theory.language.instances import at_sizes
from lemmalab.verify.search.ascent import ascend
from lemmalab.verify.search.margins import Probe
from lemmalab.verify.search.sizes import size_choices
from lemmalab.verify.search.space import Space

HERE = Path(__file__).parent
NEAR = tomllib.loads((HERE / "near_misses.toml").read_text(encoding="utf-8"))
STEPS = json.loads((HERE / "steps" / "labels.json").read_text(encoding="utf-8"))


def stated(name):
    return lemmalab.statement(**{key: NEAR[name][key] for key in NEAR[name].keys() - {"true", "why"}})


def sampled(case, count=400, **sizes):
    """The values of the variables by name at random points, and which of those the search takes for admissible."""
    rng = np.random.default_rng(0)
    probe = Probe(Space(at_sizes(case.written[0].statement, sizes), sizes, rng))
    with np.errstate(all="ignore"):
        values = probe.values(probe.space.draw(rng, count))
        return {symbol.name: value for symbol, value in values.items()}, probe(values, everywhere=True)


@pytest.mark.parametrize("name", [name for name, label in STEPS.items() if not label["true"]])
def test_false_steps_of_proofs_are_refuted(name):
    assert lemmalab.check(HERE / "steps" / f"{name}.toml", budget=40_000)[0].verdict.word == "refuted"


@pytest.mark.parametrize(
    "name", ["kantorovich", "power-perturbation", "coupled", "dynamics-as-equations", "stationary"]
)
def test_near_misses_are_refuted(name):
    assert lemmalab.check(stated(name), budget=40_000)[0].verdict.word == "refuted"


def test_a_tie_at_the_end_of_tight_hypotheses_is_made_exact_at_the_least_horizon():
    witness = lemmalab.check(stated("strict-chain"), budget=5000)[0].witness
    assert [Fraction(a) / Fraction(witness["c"]) for a in witness["a"].values()] == [1, 2, 4, 8, 16, 32]


def test_a_witness_is_cut_to_a_horizon_that_was_not_searched():
    case = lemmalab.statement(
        vars=["T: integer in [1, 40]", "x[t]: real in [0, 1] for t in 1..T"], claim="sum(x[t] for t in 1..T) <= 25.5"
    )
    assert {"T": 26} not in size_choices(case.written[0].statement)
    assert lemmalab.check(case, budget=5000)[0].witness == {"T": 26, "x": {str(t): "1" for t in range(1, 27)}}


def test_each_size_is_tried_at_its_largest_with_the_others_at_their_smallest():
    variables = [
        "n: integer in [1, 6]",
        "N: integer in [2, 9]",
        "T: integer in [0, 50]",
        "x[i]: vector(n) for i in 1..N",
    ]
    case = lemmalab.statement(vars=variables, claim="norm(x[1]) >= -t for t in 0..T")
    chosen = {tuple(sizes.values()) for sizes in size_choices(case.written[0].statement)}
    assert {(1, 2, 0), (6, 2, 0), (1, 9, 0), (1, 2, 50), (2, 3, 50), (6, 9, 50)} <= chosen


def test_a_sequence_is_built_to_meet_its_inequalities_and_often_tightly():
    case = lemmalab.statement(
        vars=["T: integer in [1, 30]", "a[t]: real in [0, inf) for t in 0..T", "g[t]: vector(2) for t in 1..T"],
        assume=["2 * a[t] - a[t-1] <= norm(g[t]) for t in 1..T", "norm(g[t] - [5, 0])^2 <= 4 for t in 1..T"],
        claim="a[T] >= 0",
    )
    values, found = sampled(case, T=30)
    a = np.hstack([values[f"a[{t}]"][:, 0] for t in range(31)])
    g = np.stack([values[f"g[{t}]"][:, :, 0] for t in range(1, 31)], axis=1)
    slack = np.hstack([np.hypot(*g.T).T + a[:, :-1] - 2 * a[:, 1:], 2 - np.hypot(*(g - [5, 0]).T).T])
    assert ((slack > -1e-12).all(axis=1) == found.admissible).all()
    assert found.admissible.mean() > 0.5
    assert (np.abs(slack) < 1e-7).all(axis=1).mean() > 0.1


def test_gains_stabilise_in_continuous_time_and_hurwitz_matrices_are_so():
    variables = ["H: hurwitz(4)", "A: matrix(4, 4)", "b, k: vector(4)", "B: matrix(4, 2)", "K: matrix(2, 4)"]
    assume = ["spectral_abscissa(A - outer(b, k)) < 0", "spectral_abscissa(A + B @ K) < 0"]
    x, _ = sampled(lemmalab.statement(vars=variables, assume=assume, claim="trace(H) < 0"))
    loops = x["H"], x["A"] - x["b"] * x["k"].mT, x["A"] + x["B"] @ x["K"], x["A"] - x["B"] @ x["K"]
    stable = [np.mean(np.linalg.eigvals(np.nan_to_num(each)).real.max(axis=1) < 0) for each in loops]
    assert stable[0] == 1
    assert min(stable[1:3]) > 0.25 > 2 * stable[3]


def test_a_recorded_formula_has_the_values_of_a_plain_loop():
    case = lemmalab.statement(
        vars=["T: integer in [1, 9]", "z[t]: real in [-2, 2] for t in 1..T"],
        let=["x[0] = 1", "x[t] = x[t-1] / (t + 1) + z[t] if x[t-1] < z[t] else -x[t-1] for t in 1..T"],
        claim="sum(x[t]^2 for t in 0..T if x[t] > 0.3) <= z[argmax(z[t] + t / 7 for t in 1..T)]",
    )
    values, found = sampled(case, 50, T=6)
    for point, z in enumerate(np.hstack([values[f"z[{t}]"][:, 0] for t in range(1, 7)])):
        x = [1]
        for t, entry in enumerate(z, 1):
            x.append(x[-1] / (t + 1) + entry if x[-1] < entry else -x[-1])
        assert found.left[point, 0] == pytest.approx(sum(each**2 for each in x if each > 0.3))
        assert found.right[point, 0] == z[np.argmax(z + np.arange(6) / 7)]


def test_the_optimiser_reaches_a_corner_of_curved_constraints_from_every_start():
    best = np.full(8, -np.inf)

    def table(points, starts):
        x, y, z = points.T
        rows = np.column_stack([x + y + z, x**2 + y**2 + z**2 - 1, z - 0.2])
        np.maximum.at(best, starts, np.where((rows[:, 1:] <= 0).all(axis=1), rows[:, 0], -np.inf))
        return rows - [2, 0, 0]

    with np.errstate(all="ignore"):
        list(ascend(table, table, np.random.default_rng(0).normal(size=(8, 3)), np.eye(3), np.ones((8, 3)), 30))
    assert best == pytest.approx(np.full(8, 0.2 + np.sqrt(2 * 0.96)), abs=1e-4)


def test_the_ratio_of_a_line_is_that_of_its_tightest_pass():
    case = lemmalab.statement(
        vars=["T: integer in [3, 4]", "a[t]: real in [0, inf) for t in 0..T"],
        assume=["a[t+1] <= a[t] / 2 for t in 0..T-1"],
        claim="t^2 * a[t] <= 2 * a[0] for t in 1..T",
    )
    rows = lemmalab.check(case, budget=5000)[0].search["tightness"]
    assert [row["ratio"] for row in rows] == pytest.approx([9 / 16, 9 / 16])
    assert len({row["link"] for row in rows}) == 1


def test_an_index_that_is_out_of_range_at_one_horizon_is_inconclusive():
    case = lemmalab.statement(
        vars=["T: integer in [1, 12]", "x[t]: real for t in 1..T"],
        claim="x[max(1, 2 * T - 11)] <= max(x[t] for t in 1..T)",
    )
    (result,) = lemmalab.check(case, budget=3000)
    assert (result.verdict.word, result.search["undefined"]["point"]["T"]) == ("inconclusive", 12)


def test_a_claim_is_not_supported_by_a_handful_of_points(monkeypatch):
    monkeypatch.setattr("lemmalab.verify.search.stages._FLOAT_WORK", 3e4)
    case = lemmalab.statement(vars=["A: matrix(30, 30)"], claim="norm(A, 'nuc') == sum(svdvals(A))")
    (result,) = lemmalab.check(case)
    assert result.verdict.word == "inconclusive"
    assert "could be evaluated at only" in result.verdict.reason
