"""The proofs of deduced steps. They are found once, by `lemmalab.verify.provers.derivations`, and replayed here.

A proof is filed under a digest of its sequent, so a step that is changed has none until they are found again.
"""

import json
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from lemmalab.theory.checkers.theorem import checking
from lemmalab.theory.deduction.inference import Inference, read, written
from lemmalab.theory.deduction.replay import Setting, check_sequent
from lemmalab.theory.deduction.sequent import Sequent

FILE = Path(__file__).with_name("proofs.json")


@cache
def proofs() -> dict[str, Any]:
    """All stored proofs by their keys."""
    return dict(json.loads(FILE.read_text(encoding="utf-8")))


def key(sequent: Sequent) -> str:
    """The name under which a proof of the sequent is filed."""
    lines = [Inference(role, x) for role, own in (("if", sequent.hypotheses), ("then", sequent.goals)) for x in own]
    return sha256(json.dumps(written(lines)).encode()).hexdigest()[:12]


def check(sequent: Sequent, proof: Any) -> None:
    """Raises `Rejected` unless the proof shows the sequent."""
    with checking() as budget:
        check_sequent(read(proof, sequent.terms), Setting(sequent, budget))


def store(found: Mapping[str, Any]) -> None:
    """Replaces the file, with one proof on each line."""
    lines = (f"{json.dumps(name)}:{json.dumps(found[name], separators=(',', ':'))}" for name in sorted(found))
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    proofs.cache_clear()
