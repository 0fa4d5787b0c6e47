"""What is judged depends on the case alone, and each comparison uses the side of an enclosure that proves it."""

import pytest
from flint import fmpq
from instances import drawn, families

import lemmalab
from lemmalab.verify.engine.instance import Options, Stored
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.families.lq_games import programs
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.scalars import GaveUp

FIRST_GAIN = "first-gain/gain"


@pytest.mark.parametrize(
    ("seed", "identifier", "twin", "gain", "word"),
    [
        (20, "lq.implicit-regularization", True, "0", "refuted"),
        (2, "lq.implicit-regularization", False, "253/50", "certified"),
        (2, "lq.plain-gradient-stays-robust", False, "253/50", "refuted"),
    ],
)
def test_a_stored_first_gain_cannot_choose_the_run(seed, identifier, twin, gain, word):
    case = drawn(families()["lq-zero-sum"], seed)
    claim = case.claim(identifier)
    claim = claim.altered(claim.twins[0]) if twin else claim
    found = Judge(case, Options(seed=7, simulate=False))(claim)
    kept = {label: rationals.from_json(rationals.to_json(each)) for label, each in found.candidates.items()}
    assert FIRST_GAIN in kept
    words = [
        Judge(case, stored=Stored(kept | change, {})).at(claim, found.bits).verdict.word
        for change in ({}, {FIRST_GAIN: rationals.from_json([[gain]])})
    ]
    assert (found.verdict.word, *words) == (word, word, "inconclusive")


@pytest.mark.parametrize(
    ("lower", "upper", "distance"), [(1, 1, 0), (None, 1, None), (0, 1, None), (1, 2, None), (3, None, 2), (None, 0, 1)]
)
def test_a_small_distance_from_a_program_needs_both_bounds(lower, upper, distance):
    lower, upper = (None if end is None else fmpq(end) for end in (lower, upper))
    arguments = (lower, upper, fmpq(1), fmpq(1))
    if distance is None:
        with pytest.raises(GaveUp):
            programs.distance(*arguments)
    else:
        assert programs.distance(*arguments) == distance


@pytest.mark.parametrize(("memory", "noted"), [([0.7, 0.2, 0.1], True), (["7/10", "1/5", "1/10"], False)])
def test_the_scope_says_when_memory_was_normalised(memory, noted):
    players = [{"name": "a", "H": [[2, 1], [1, 0]], "h": [-3, 0]}, {"name": "b", "H": [[0, 1], [1, 2]], "h": [0, -3]}]
    case = lemmalab.case("quadratic-game", player=players, memory=memory)
    assert any("memory missed a sum of 1" in note for note in case.notes) == noted
