"""The rates are enclosed, and Theorem 2's ties are certified by an argument that no other formula inherits."""

from fractions import Fraction

import numpy as np
import pytest
from games import case, random_document

import lemmalab
from lemmalab.theory.core.claim import Twin
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field.claims import theorem2
from lemmalab.theory.families.mean_field.derivations import exact_saving
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.families.mean_field import rates
from lemmalab.verify.files.case_files import parse_case

RATES = ("F_spectral_radius", "T1_local", "T1_rate", "T2_rate")
NEARLY_ONE = 1 + Fraction(1, 10**300)


def alike(count, *, ring):
    populations = [{"name": f"p{i}", "A": "0.9", "B": 1, "Q": 1, "CU": 1, "W": 1, "CZ": "0.5"} for i in range(count)]
    links = [{"from": f"p{i}", "to": f"p{(i + 1) % count}", "CZ": "0.3"} for i in range(count if ring else count - 1)]
    return lemmalab.case("lq-mean-field", population=populations, coupling=links)


def scalar_root(weight):
    """P, the loop, and the effect of the costate, for A = 0.9 and B = CU = 1."""
    P = max(np.roots([1, 1 - 0.81 - weight, -weight]))
    return P, 0.9 / (1 + P), 1 / (1 + P)


def test_a_chain_of_like_populations_has_the_rates_of_its_links():
    """F is triangular with a long Jordan block. A link's mean has the net weight 1.3, or 1 at the end."""
    found, expected = lemmalab.solve(alike(12, ring=False)), []
    links = [(scalar_root(1.5 + pull), scalar_root(1 + pull)) for pull in (0.3, 0)]
    pole = max(mean[1] for _, mean in links)
    for (P, H, E), (Pi, _, _) in links:
        expected.append([pole, E * (P - Pi) / (1 - pole * H), E * (P - Pi) / (1 - H)])
    for name, value in zip(("F_spectral_radius", "T1_rate", "T2_rate"), np.max(expected, axis=0), strict=True):
        assert abs(found[name] - value) <= found.radii[name] + 1e-14 < 1e-9, name


def test_the_norm_of_a_large_derivative_is_bracketed(monkeypatch):
    game = parse_case(random_document(np.random.default_rng(1), L=3, m=2, coupling=0.3), "random")
    formed = lemmalab.solve(game)
    assert set(RATES) <= set(formed)  # which computes them
    monkeypatch.setattr(rates, "_MOST_IN_DOUBLES", 0)
    monkeypatch.setattr(rates, "_MOST_IN_BALLS", 0)
    monkeypatch.setattr(rates, "_MOST_WORK", 0)
    crude = lemmalab.solve(game)
    for name in RATES:
        assert formed.radii[name] < 1e-8
        assert abs(crude[name] - formed[name]) <= crude.radii[name] + formed.radii[name], name
    assert 1e-6 < crude.radii["T1_local"] < formed["T1_local"] / 2


@pytest.mark.parametrize("seed", range(2))
def test_the_exact_saving_is_certified_on_random_games(seed):
    game = parse_case(random_document(np.random.default_rng(seed), L=2 + seed, m=2, coupling=0.2), "random")
    verdict = Judge(game)(theorem2.EXACT).verdict
    assert verdict.word == "certified"
    assert any(note.startswith("argument") for note in verdict.notes)


@pytest.mark.parametrize("symbol", [eq.saving, eq.cost_finite], ids=lambda symbol: symbol.name)
def test_a_formula_that_is_off_by_less_than_any_width_is_not_certified(symbol, monkeypatch):
    wrong = NEARLY_ONE * eq.FORMULAS[symbol]
    twin = theorem2.EXACT.altered(Twin("", setting={symbol: wrong}))
    assert Judge(case("chain3"))(twin).verdict.word == "supported"
    monkeypatch.setitem(eq.FORMULAS, symbol, wrong)
    assert [step.statement.left for step in exact_saving.noise_cost().steps if step.check == "rejected"][:1] == [symbol]


@pytest.mark.parametrize("build", [exact_saving.noise_cost, exact_saving.steady_state])
def test_a_machine_checks_every_step(build):
    assert {step.check for step in build().steps} == {"checked", "definition"}
