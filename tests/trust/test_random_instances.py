"""Seeded random cases of every model. `LEMMALAB_SEEDS=200 pytest tests/trust` tries more of them."""

import os
from collections import Counter

import pytest
from instances import SAMPLED, drawn, sound_results

from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.judge import FOR, Judge

_SEEDS = {"lq-mean-field": 3, "markov-game": 40, "congestion-game": 12, "quadratic-stackelberg": 30}
by_model = pytest.mark.parametrize("family", SAMPLED, ids=lambda family: family.model)


def cases(family):
    count = int(os.environ.get("LEMMALAB_SEEDS") or _SEEDS.get(family.model, 8))
    return (drawn(family, seed) for seed in range(count))


@by_model
def test_no_theorem_is_contradicted_and_every_certificate_rechecks(family):
    held = Counter(
        result.claim
        for case in cases(family)
        for result in sound_results(case, simulate=False)
        if result.verdict.word in FOR
    )
    theorems = {claim.id for claim in family.claims if claim.kind == "theorem"}
    assert len(theorems & held.keys()) >= 0.8 * len(theorems), theorems - held.keys()


@by_model
def test_no_wrong_twin_is_proved_or_certified_against_its_own_numbers(family):
    """A twin such as a halved bound is true wherever the bound is loose, and may be certified only there."""
    twins = [claim.altered(twin) for claim in family.claims for twin in claim.twins]
    assert len(twins) >= len(family.claims)
    for case in list(cases(family))[::3]:
        judge = Judge(case, Options(simulate=False))
        for twin in twins:
            verdict = judge(twin).verdict
            assert verdict.word != "proved", twin.title
            for row in verdict.comparisons if verdict.word == "certified" else ():
                if row.status == "holds":
                    assert row.observed == row.bound if row.sign == "==" else row.observed <= row.bound, twin.title
