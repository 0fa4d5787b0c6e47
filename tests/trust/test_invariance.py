"""Relabelling players, or changing units, changes no verdict that should not depend on them."""

import pytest
from disguises import RELABELLED, UNITS, in_other_units
from instances import drawn

from lemmalab.verify.engine.family import families
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.files.case_files import parse_case

# These measure errors in the Euclidean norm, or against a fixed tolerance.
_IN_NORMS = ("mfg.contraction", "mfg.constants", "mfg.lemma", "mfg.thm3", "mfg.zso-practical")
_READ_NO_DATA = ("mpg.step-slopes",)


def words(document, leaving):
    case = parse_case(document, "random")
    judge = Judge(case, Options(simulate=False))
    claims = [claim for claim in case.usual_claims if not claim.id.startswith((*leaving, *_READ_NO_DATA))]
    return {claim.id: judge(claim).verdict.word for claim in claims}


def assert_unchanged(model, disguise, leaving):
    changed = 0
    for seed in range(1, 5):
        document = drawn(families()[model], seed).document()
        changed += disguise(document) != document
        assert words(disguise(document), leaving) == words(document, leaving), document
    assert changed


@pytest.mark.parametrize("model", UNITS)
def test_units(model):
    assert_unchanged(model, in_other_units, _IN_NORMS)


@pytest.mark.parametrize("model", RELABELLED)
def test_labels(model):
    """The sequential scheme takes the players in order, and each player's samples are drawn in turn."""
    assert_unchanged(model, RELABELLED[model], ("nash.sequential-never-slower", "mfg.zso-practical"))
