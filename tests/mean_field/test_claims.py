"""Each claim's verdicts, and its wrong twin."""

from functools import cache

import numpy as np
import pytest
from games import case, document, random_document, verdict

from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.family import family_named
from lemmalab.verify.engine.judge import AGAINST, FOR, Judge
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.files.certificate_files import recheck_certificate

CLAIMS = family_named("lq-mean-field").claims


@cache
def judge_for(name):
    return Judge(case(name))


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.id)
def test_wrong_twins_are_caught(claim):
    judge = judge_for("chain3")
    assert claim.twins
    assert judge(claim).verdict.word in (("refuted",) if claim.id == "mfg.lemma1-norm-step" else FOR)
    for twin in claim.twins:
        assert judge(claim.altered(twin)).verdict.word in AGAINST


def test_the_missing_square_shows_only_at_small_epsilon():
    words = [verdict(case("chain3", epsilon=epsilon), "mfg.lemma1-norm") for epsilon in ("1e-2", "1e-10", "1e-20")]
    assert [each.word for each in words] == ["certified", "inconclusive", "refuted"]
    assert float(words[2].headline.observed) == pytest.approx(1 - 0.051, abs=1e-3)


def test_envelopes_match_independent_figures():
    def observed(name, claim, population, **learning):
        rows = verdict(case(name, **learning), claim).comparisons
        return next(float(row.observed) for row in rows if row.place == (population,))

    assert observed("chain3", "mfg.lemma1-gap", "a") == pytest.approx(7.2e-7, rel=0.02)
    assert observed("ring3", "mfg.lemma1-gap", "c") == pytest.approx(7.4e-8, rel=0.02)
    assert observed("chain3", "mfg.lemma2", "a") == pytest.approx(8.4e-8, rel=0.02)
    assert observed("planar2", "mfg.lemma2", "wing", epsilon="1e-4") == pytest.approx(1.2e-3, rel=0.05)


def test_the_first_loop_is_one_update_short():
    """S1 = 1 makes no update, so F stays at 0 while F* = 0.2344 on the diagonal."""
    own = {"A": "1/2", "B": 1, "Q": 1, "CU": 1, "W": 1}
    game = {
        "model": "lq-mean-field",
        "population": [{"name": "a", **own}, {"name": "b", **own, "A": 0}],
        "coupling": [{"from": "b", "to": "a", "CZ": "1/100", "beta": 100}],
        "learning": {"epsilon": "0.23"},
    }
    printed = verdict(parse_case(game, "corner"), "mfg.thm3")
    assert (printed.word, printed.headline.shown["S1"]) == ("refuted", 1)
    assert float(printed.headline.observed) == pytest.approx(0.2344, abs=1e-4)
    assert verdict(parse_case(game, "corner"), "mfg.thm3-repaired").word == "certified"


def test_a_population_out_of_range_is_left_out():
    found = verdict(case("chain3", epsilon=1), "mfg.lemma1-gap")
    assert (found.word, {row.place for row in found.comparisons}) == ("certified", {("b",), ("c",)})
    assert verdict(case("chain3", epsilon=3), "mfg.lemma1-gap").word == "not-applicable"


def test_the_bound_of_theorem_2_is_attained_by_two_agents():
    game = document("chain3")
    game["population"], game["coupling"] = [game["population"][0] | {"N": 2}], []
    found = verdict(parse_case(game, "pair"), "mfg.thm2")
    assert (found.word, found.headline.ratio) == ("certified", 1)


def test_destabilised_runs_are_reported():
    found = verdict(case("chain3", r1="0.6", k1=50, R1=50, k2=50, R2=50), "mfg.zso-practical")
    assert found.word == "suspect"
    assert "3 of 3 runs destabilised" in found.reason


@pytest.mark.parametrize("seed", range(3))
def test_theorems_hold_on_random_games(seed):
    drawn = random_document(np.random.default_rng(seed), L=2 + seed % 2, coupling=0.05, growth=0.4)
    game = parse_case({**drawn, "learning": {"epsilon": "1e-5"}}, "random")  # within every lemma's range
    theorems = tuple(claim.id for claim in CLAIMS if claim.kind == "theorem")
    checked = check_case(game, Request(theorems))
    assert checked.failures == ()
    assert {result.claim: result.verdict.reason for result in checked.results if result.verdict.word not in FOR} == {}


def scalar_game(epsilon="0.01", **own):
    population = {"name": "a", "A": "0.9", "B": 1, "Q": "1.46", "CU": 1, "W": 1, **own}
    return {"model": "lq-mean-field", "population": [population], "learning": {"epsilon": epsilon}}


@pytest.mark.parametrize("epsilon", ["1e-17", "1e-20"])
def test_rounding_raises_no_suspicion_when_the_start_is_already_best(epsilon):
    assert verdict(parse_case(scalar_game(epsilon, K0="0.6"), "best"), "mfg.thm3-repaired").word == "certified"


def test_an_ill_conditioned_offset_is_certified():
    game = document("planar2")
    game["population"][0] |= {"B": [[1, 0], [0, 10]], "CU": [[1, 0], [0, 1]]}
    assert verdict(parse_case(game, "skewed"), "mfg.lemma2-repaired").word == "certified"


def test_a_certificate_holds_long_numbers():
    (result,) = check_case(
        parse_case(scalar_game(A="0." + "7" * 450), "long"), Request(("mfg.prop1",), certify=True)
    ).results
    assert recheck_certificate(result.certificate).accepted
