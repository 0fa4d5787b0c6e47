"""Random cases of any model, and what must hold of every run."""

import json

import numpy as np

from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.family import families
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.judge import AGAINST
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.files.certificate_files import recheck_certificate

SAMPLED = [family for family in families().values() if family.instances]


def drawn(family, seed):
    rng = np.random.default_rng(seed)
    return parse_case({"model": family.model, **family.instances.draw(rng, rng.random())}, f"seed {seed}")


def sound_results(case, *, simulate=True):
    """No crash, no theorem contradicted, and every certificate accepted after a trip through JSON."""
    checked = check_case(case, Request(options=Options(simulate=simulate), certify=True))
    assert checked.failures == ()
    for result in checked.results:
        listed_as_true = result.kind == "theorem" and result.standing != "yours"
        assert not listed_as_true or result.verdict.word not in AGAINST, (result.claim, case.document())
        assert bool(result.certificate) == (result.verdict.word in ("proved", "certified", "refuted"))
        if result.certificate:
            again = recheck_certificate(json.loads(json.dumps(result.certificate)))
            assert again.accepted, (result.claim, again.reason)
    return checked.results
