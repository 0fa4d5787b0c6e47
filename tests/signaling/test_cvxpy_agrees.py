"""The followers' best responses in cvxpy."""

import cvxpy
import pytest

import lemmalab
from lemmalab.verify.kernel.conic import Proposal
from lemmalab.verify.numerics.programs import floating

CLAIM = "stackelberg.cvxpy-agrees"


def word(case):
    return lemmalab.check(case, CLAIM)[0].verdict.word


@pytest.mark.parametrize("case", ["entry-deterrence-kink", "affine-incentive", "commit-to-a-mixture"])
def test_cvxpy_is_called(case, monkeypatch):
    calls, solve = [], cvxpy.Problem.solve
    monkeypatch.setattr(cvxpy.Problem, "solve", lambda *given, **keys: calls.append(1) or solve(*given, **keys))
    assert word(case) == "certified"
    assert calls


def test_an_inaccurate_solution_decides_nothing(monkeypatch):
    def shifted(program, solution=floating.solution):
        found = solution(program)
        return Proposal([found.point[0] + program.variables[0].centre], found.multipliers)

    monkeypatch.setattr(floating, "solution", shifted)
    assert word("affine-incentive") == "inconclusive"


@pytest.mark.parametrize("unit", ["1", "1e-8", "1e30"])
def test_a_follower_who_is_held_to_one_irregular_point(unit):
    leader = {"name": "a", "H": [[1, 0, 0], [0, 0, 0], [0, 0, 0]], "h": [-1, 0, 0]}
    H = [[0, 0, 0], [0, unit, 0], [0, 0, 1]]
    held = {"C": [[-1, 3, 0], [1, -3, 0], [0, 1, 7], [0, -1, -7]], "d": [0, 0, 1, -1]}
    follower = {"name": "b", "size": 2, "H": H, "h": [0, 0, 5], **held}
    assert word(lemmalab.case("quadratic-stackelberg", player=[leader, follower])) == "certified"
