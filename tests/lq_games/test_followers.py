"""The followers of dynamic Stackelberg games, in cvxpy."""

import pytest
from instances import sound_results

import lemmalab
from lemmalab.theory.families.lq_games.claims.followers import CVXPY_AGREES as CLAIM
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.files.case_files import BUNDLED, load_case, parse_case


def bundled(name, **changes):
    return parse_case(load_case(BUNDLED / "lq-games" / f"{name}.toml").document() | changes, name)


def three_players(**keys):
    return lemmalab.case(
        "dynamic-game",
        time="discrete",
        solution="feedback-stackelberg",
        state="x: vector(2)",
        control=["u: real", "v: vector(2)", "w: real"],
        dynamics="[x[1] + x[2] / 2 + u + 1, x[2] / 2 - w] + v",
        cost=["x @ x + u^2", "(x[1] - 2)^2 + v @ v + u * v[1] / 2", "x @ x + 3 * w^2 - w"],
        noise="eye(2)",
        **keys,
    )


CASES = {
    **{
        f"{kind} {keys}": lambda kind=kind, keys=keys: bundled("duopoly", solution=kind, leader="two", **keys)
        for kind in ("feedback-stackelberg", "open-loop-stackelberg")
        for keys in ({}, {"horizon": 3}, {"horizon": 25})
    },
    "mean field": lambda: bundled("led-crowd"),
    "long mean field": lambda: bundled("led-crowd", horizon=14),
    "average cost": three_players,
    "discounted": lambda: three_players(discount=0.9, initial="[3, -1]"),
    "horizon": lambda: three_players(horizon=12, terminal=["0", "(x[2] - 1)^2", "x @ x"]),
}


@pytest.mark.parametrize("name", CASES)
def test_cvxpy_agrees_and_the_twin_is_refuted(name):
    judge = Judge(CASES[name]())
    assert [judge(each).verdict.word for each in (CLAIM, CLAIM.altered(CLAIM.twins[0]))] == ["certified", "refuted"]


def test_a_models_certificate_rechecks():
    assert [each.claim for each in sound_results(three_players())] == [CLAIM.id]


def test_a_game_with_no_leader():
    assert lemmalab.check("duopoly", CLAIM.id)[0].verdict.word == "not-applicable"
