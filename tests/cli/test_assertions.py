"""The pytest plugin and `assert_holds`."""

import pytest
from games import REFERENCE

import lemmalab

BROKEN = (REFERENCE / "no-equilibrium.toml").read_text()


@pytest.fixture
def paper(pytester):
    (pytester.path / "my cases").mkdir()
    (pytester.path / "my cases" / "a.toml").write_text(BROKEN + '[expect]\nmfg.prop1 = "certified"\nsolution = "none"')
    pytester.makepyfile(**{"tests/test_own": "def test_own(): assert True"})
    return pytester


def test_nothing_is_collected_until_asked(paper):
    paper.runpytest_subprocess().assert_outcomes(passed=1)


def test_listed_folders_become_one_test_a_claim(paper):
    (paper.path / "my cases" / "bad.toml").write_text("model = 1")
    paper.makeini('[pytest]\ntestpaths = tests\nlemmalab_cases = "my cases"')
    ran = paper.runpytest_subprocess()
    ran.assert_outcomes(passed=3, failed=2, skipped=14)
    ran.stdout.fnmatch_lines(
        ["*mfg.prop1 on a is refuted, but certified was expected*", "*witness:", "*left_null_vector = *"]
    )
    paper.runpytest_subprocess("tests").assert_outcomes(passed=1)


def test_the_option_collects_each_case_once(paper):
    paper.runpytest_subprocess("--lemmalab", "my cases", "-k", "prop1").assert_outcomes(
        failed=1, skipped=1, deselected=16
    )
    assert paper.runpytest_subprocess("--lemmalab", "absent").ret == pytest.ExitCode.USAGE_ERROR


def test_assert_holds_returns_the_results():
    (result,) = lemmalab.assert_holds(REFERENCE / "chain3.toml", "mfg.thm2", at_least="certified")
    assert isinstance(result.verdict, lemmalab.Verdict)
    assert result.verdict.word == "certified"


def test_a_failure_shows_both_sides_and_the_witness():
    """The bundled case expects this refutation, which does not make the claim hold."""
    with pytest.raises(AssertionError, match=r"(?s)observed 0\.01.*bound 0\.00029.*witness.*K_tried"):
        lemmalab.assert_holds("chain3", "mfg.lemma1-norm-step")


def test_only_a_strong_enough_verdict_passes():
    with pytest.raises(AssertionError, match="is certified, but proved was expected"):
        lemmalab.assert_holds("chain3", "mfg.prop1", at_least="proved")
    with pytest.raises(AssertionError, match="not-applicable"):
        lemmalab.assert_holds("no-equilibrium", ["mfg.fixed-point", "mfg.thm2"])


@pytest.mark.parametrize(
    "arguments",
    [
        {"claim": "mfg.prop"},
        {"claim": []},
        {"claim": "mfg.prop1", "at_least": "refuted"},
        {"seed": -1},
        {"budget": "5"},
    ],
)
def test_a_mistake_is_an_error_and_not_a_pass(arguments):
    with pytest.raises(lemmalab.InvalidInput):
        lemmalab.assert_holds("chain3", **arguments)
