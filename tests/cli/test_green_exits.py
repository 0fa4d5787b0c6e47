"""Nothing exits 0 that was not checked."""

import os

import numpy as np
import pytest

import lemmalab
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.instance import View
from lemmalab.verify.files.case_files import find_cases
from lemmalab.verify.kernel.scalars import GaveUp

LQR = 'model = "lqr"\nA = 2\nB = {}\nQ = 1\nR = 1\n'
STEERED, UNSTEERED = LQR.format(1), LQR.format(0)
UNSTEERED_GAME = 'model = "lq-game"\nA = 2\n' + "".join(
    f'[[player]]\nname = "{x}"\nB = 0\nQ = 1\nR = 1\n' for x in "ab"
)
NONCONVEX = 'model = "lqr"\nA = 2\nB = 1\nQ = -5\nR = 1\nhorizon = 3\n'
BROKEN_DOWN = 'model = "lq-zero-sum"\nA = 1\nB = 1\nD = 1\nQ = 1\nR = 1\ngamma = 1.2\n'
TWO_PLAYERS = '[[player]]\nname = "a"\nH = {}\nh = [1, 0]\n[[player]]\nname = "b"\nH = [[1, 1], [1, 1]]\nh = [0, 0]\n'
TALK = 'model = "cheap-talk"\nbias = 0.1\n'
needs_links = pytest.mark.skipif(os.name != "posix", reason="makes links")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    "text",
    [
        UNSTEERED,
        NONCONVEX,
        BROKEN_DOWN,
        'model = "quadratic-game"\n' + TWO_PLAYERS.format("[[1, 1], [1, 1]]"),
        'model = "quadratic-stackelberg"\n' + TWO_PLAYERS.format("[[-1, 0], [0, 0]]"),
        'model = "gaussian-signaling"\nSigma = 1\nQS = 1\nRS = 1\nQR = 1\nRR = 0\n',
    ],
)
def test_a_case_with_no_solution_fails_unless_it_says_so(cli, tmp_path, text):
    ran = cli("check", path := write(tmp_path / "a.toml", text), "--json")
    assert (ran.code, ran.json["error"]["kind"]) == (1, "no-solution")
    with pytest.raises(AssertionError, match="has no solution"):
        lemmalab.assert_holds(path)
    assert lemmalab.check(path)
    assert cli("check", write(path, text + '[expect]\nsolution = "none"')).code == 0


@pytest.mark.parametrize(
    ("text", "entry", "code"),
    [
        (UNSTEERED, 'lq.stabilizing-solution = "refuted"', 0),
        (UNSTEERED, 'lq.sdp-agrees = "not-applicable"', 0),
        (UNSTEERED, 'lq.any-root-is-optimal = "not-applicable"', 0),
        (BROKEN_DOWN, 'lq.root-implies-value = "refuted"', 0),
        (UNSTEERED_GAME, 'nash.open-loop-equilibrium = "not-applicable"', 0),  # another concept, for the same cause
        (UNSTEERED_GAME, 'nash.given-gains = "not-applicable"', 1),  # for want of gains
        (UNSTEERED, 'lq.completion-of-squares = "proved"', 1),
        (UNSTEERED, 'lq.given-gain = "not-applicable"', 1),  # for want of a gain
        (NONCONVEX, 'lq.sdp-agrees = "not-applicable"', 1),  # for the horizon
        (UNSTEERED, 'solution = "undecided"', 1),
        (STEERED, 'solution = "none"', 1),
        (STEERED, 'solution = "certified"', 2),
    ],
)
def test_only_an_expectation_of_the_same_cause_foresees_it(cli, tmp_path, text, entry, code):
    path = write(tmp_path / "a.toml", f"{text}[expect]\n{entry}")
    assert cli("check", path).code == code
    if text == UNSTEERED:
        assert cli("check", path, "--claim", "lq.completion-of-squares").code == code


def test_a_solution_that_is_not_found_is_undecided(cli, tmp_path, monkeypatch):
    def no_candidate(*arguments):
        raise GaveUp("the solver found nothing")

    monkeypatch.setattr(View, "checked", no_candidate)
    text = 'model = "gaussian-signaling"\nhorizon = 2\nA = 1\nW = 1\nSigma = 1\nQS = 1\nRS = 1\nQR = 2\nRR = 1\n'
    ran = cli("check", path := write(tmp_path / "a.toml", text), "--json")
    assert (ran.code, "could not be solved" in ran.json["error"]["message"]) == (3, True)
    assert cli("check", write(path, text + '[expect]\nsolution = "undecided"')).code == 0


def test_a_case_with_no_verdict_either_way_fails_among_others(cli, tmp_path, monkeypatch):
    """Only the claims about an infinite horizon are left to the plant, which has a finite one."""
    usual = Case.usual_claims.fget
    monkeypatch.setattr(Case, "usual_claims", property(lambda case: usual(case)[1:]))
    write(tmp_path / "good.toml", TALK)
    write(tmp_path / "idle.toml", STEERED + "horizon = 2")
    ran = cli("check", tmp_path, "--json")
    assert {each["verdict"] for each in ran.json["results"] if each["case"] == "idle"} == {"not-applicable"}
    assert (ran.code, "idle: nothing was checked" in ran.err) == (3, True)


def test_rounding_that_may_decide_is_named():
    with pytest.raises(AssertionError, match="binary floats"):
        lemmalab.assert_holds(rounded := lemmalab.case("lqr", A=np.array([[np.nextafter(1, 2)]]), B=0, Q=1, R=1))
    exact = lemmalab.case("lqr", A=2.0, B=0, Q=1, R=1)
    scopes = [" ".join(lemmalab.check(case, "lq.stabilizing-solution")[0].scope) for case in (rounded, exact)]
    assert ["binary floats" in scope for scope in scopes] == [True, False]


@pytest.mark.parametrize("absent", ["mfg.prop1", "no-such-claim"])
def test_a_claim_that_no_case_has_is_an_error(cli, tmp_path, absent):
    path = write(tmp_path / "a.toml", TALK)
    claims = ("--claim", "sit.commitment-value", "--claim", absent)
    assert [cli("check", each, *claims).code for each in (path, tmp_path)] == [2, 2]
    assert cli("sweep", path, "--vary", "bias=0.1,0.2", *claims).code == 2


def test_a_path_at_which_nothing_is_checked_fails_among_others(cli, tmp_path):
    talk, plant = write(tmp_path / "cases/a.toml", TALK), write(tmp_path / "cases/b.toml", STEERED)
    (empty := tmp_path / "empty").mkdir()
    claim = ("--claim", "sit.commitment-value")
    assert [cli("check", talk, empty).code, cli("check", talk, plant, *claim).code] == [3, 3]
    ran = cli("check", tmp_path / "cases", *claim, "--out", tmp_path / "out")
    assert (ran.code, "leaving out 1" in ran.out) == (0, True)
    assert [cli("recheck", *paths).code for paths in ([tmp_path / "out"], [empty], [tmp_path / "out", empty])] == [
        0,
        3,
        3,
    ]


def test_a_case_with_no_claims_never_passes_and_its_solution_is_checked(cli, pytester):
    text = 'model = "dynamic-game"\nsolution = "optimal"\ntime = "discrete"\nvars = ["a: real"]\nstate = "x: real"\n'
    text += 'control = "u: real"\ndynamics = "a * x + u"\ncost = "x^2 + u^2"\n[data]\na = 2\n'
    folder = write(pytester.path / "cases/a.toml", 'model = "statement"\nclaim = "1 <= 2"').parent
    path = write(folder / "model.toml", text)
    with pytest.raises(AssertionError, match="nothing was checked"):
        lemmalab.assert_holds(path)
    assert [cli("check", each).code for each in (folder, path)] == [0, 3]
    pytester.runpytest_subprocess("--lemmalab", folder).assert_outcomes(passed=1, skipped=1)
    pytester.runpytest_subprocess("--lemmalab", path, path).assert_outcomes(failed=1)
    write(path, text + '[expect]\nsolution = "none"')
    assert cli("check", folder).code == 1
    pytester.runpytest_subprocess("--lemmalab", folder).assert_outcomes(passed=1, failed=1)


def test_a_sweep_that_never_judges_a_named_claim_is_undecided(cli, tmp_path):
    options = ("sweep", write(tmp_path / "a.toml", STEERED), "--vary", "R=1,2", "--claim", "lq.sdp-agrees")
    assert [cli(*options).code, cli(*options, "--claim", "lq.given-gain").code] == [0, 3]


@pytest.fixture
def linked(tmp_path):
    """A folder with a case, two links to a folder with another, and loops."""
    write(tmp_path / "cases/build/own.toml", TALK)
    write(tmp_path / "elsewhere/far.toml", UNSTEERED)
    for link, target in {"one": "elsewhere", "two": "elsewhere", "again": "cases", "a-alias": "cases/build"}.items():
        (tmp_path / "cases" / link).symlink_to(tmp_path / target)
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "cases")
    return tmp_path / "cases"


@needs_links
def test_a_linked_folder_is_followed_once(cli, linked):
    assert find_cases([linked, linked / "two"]) == {"own": linked / "build/own.toml", "far": linked / "one/far.toml"}
    assert cli("check", linked).code == 1
    (linked / "gone").symlink_to(linked / "moved")
    assert cli("check", linked).code == 2


@needs_links
def test_the_plugin_follows_links_once_and_fails_with_no_solution(pytester, linked):
    (linked / "a-alias").unlink()
    passed, failed = (len(lemmalab.check(path)) for path in find_cases([linked]).values())
    pytester.runpytest_subprocess("--lemmalab", linked).assert_outcomes(passed=passed, failed=failed)
