"""Certificates: all that is needed to reach a verdict again with no solver, no search and no experiment."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from lemmalab.theory.core.claim import Claim
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.instance import Stored
from lemmalab.verify.engine.judge import Judge, Judgement, scope
from lemmalab.verify.errors import LemmalabError
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.outcome import Comparison
from lemmalab.verify.kernel.sampling import TESTED
from lemmalab.verify.version import __version__

SCHEMA = 2
ORIGINAL_SCHEMA = "original schema"  # a key of a migrated certificate, with the schema that it was written in
CANDIDATES = "solver candidates"  # a key of the witness; no variable can have this name
CERTIFIABLE = ("proved", "certified", "refuted")
# Floating-point eigenvectors differ between machines, and with them the last digits of an enclosure's ends.
_SAME_NUMBER = Decimal("1e-6")


@dataclass(frozen=True)
class Recheck:
    """Whether a certificate was accepted. If so, `scope` is the one found again; if not, `reason` says why."""

    case: str
    claim: str
    verdict: str
    accepted: bool
    reason: str = ""
    scope: tuple[str, ...] = ()


def issue(case: Case, claim: Claim, judgement: Judgement) -> dict[str, Any] | None:
    """The certificate of a verdict, if it can have one. It is written from a replay, so it holds what that needs."""
    word = judgement.verdict.word
    if word not in CERTIFIABLE:
        return None
    replay = Judge(case, stored=_stored(_witness(judgement), list(judgement.proofs))).at(claim, judgement.bits)
    if replay.verdict.word != word:
        raise LemmalabError(f"the verdict {word} was not reached again from its own witness: {replay.verdict.reason}")
    return {
        "schema": SCHEMA,
        "lemmalab": __version__,
        "name": case.name,
        "claim": claim.id,
        "verdict": word,
        **{side: None if value is None else str(value) for side, value in _sides(replay).items()},
        "scope": list(scope(case, claim, replay)),
        "bits": judgement.bits,
        "case": case.document(),
        "witness": _witness(replay),
        "proofs": list(replay.proofs),
    }


def _witness(judgement: Judgement) -> dict[str, Any]:
    candidates = {label: rationals.to_json(matrix) for label, matrix in judgement.candidates.items()}
    return {**judgement.verdict.witness, **({CANDIDATES: candidates} if candidates else {})}


def _sides(judgement: Judgement) -> dict[str, Decimal | None]:
    headline = judgement.verdict.headline
    return {"observed": getattr(headline, "observed", None), "bound": getattr(headline, "shown_bound", None)}


def _stored(witness: Mapping[str, Any], proofs: Any) -> Stored:
    table = witness.get(CANDIDATES, {})
    if not isinstance(table, dict):
        raise ValueError("its candidates are not laid out as lemmalab writes them")
    candidates = {label: rationals.from_json(data) for label, data in table.items()}
    if not all(isinstance(candidate, Matrix) for candidate in candidates.values()):
        raise ValueError("a candidate is not a matrix")
    if proofs is not None and not isinstance(proofs, list):
        raise ValueError("its proofs are not a list")
    return Stored(candidates, witness, proofs)


def recheck_on(case: Case, document: Mapping[str, Any]) -> Recheck:
    """Judges the certificate's claim again on its case, and takes nothing from the certificate but the witness and
    the proofs. Schema 1 held no proofs, so they are found afresh.
    """

    def rejected(reason: str) -> Recheck:
        return Recheck(document["name"], document["claim"], document["verdict"], accepted=False, reason=reason)

    try:
        afresh = document.get(ORIGINAL_SCHEMA) == 1
        stored = _stored(document["witness"], None if afresh else document.get("proofs") or [])
    except ValueError as error:
        return rejected(f"its witness is not valid: {error}")
    claim = next((claim for claim in case.claims if claim.id == document["claim"]), None)
    if claim is None or document["verdict"] not in CERTIFIABLE or document["bits"] not in case.family.precisions:
        return rejected("no certificate is issued for this claim, verdict or precision")
    found = Judge(case, stored=stored).at(claim, document["bits"])
    if afresh and found.verdict.word == "proved" and case.own(claim):
        found = _with_definedness(case, claim, found)
    if found.verdict.word != document["verdict"]:
        causes = "; ".join(filter(None, (found.verdict.reason, found.verdict.tie)))
        reason = f" ({causes})" if causes else ""
        return rejected(f"its case and witness give the verdict {found.verdict.word}{reason}")
    if found.verdict.word == "certified" and TESTED in found.reads:
        return rejected("it rests on a statistical test, which can refute a claim but cannot certify it")
    facts = [
        {key: value for key, value in witness.items() if key != CANDIDATES}
        for witness in (_witness(found), document["witness"])
    ]
    if facts[0] != facts[1] or found.candidates.keys() != stored.candidates.keys():
        return rejected("its witness is not the one that the verdict rests on")
    for side, value in _sides(found).items():
        ends = _true_numbers(found.verdict.headline) if side == "observed" else None
        if not _agree(document.get(side), value, ends):
            return rejected(f"its {side} side is {document.get(side)}, but its case and witness give {value}")
    return Recheck(case.name, claim.id, document["verdict"], accepted=True, scope=scope(case, claim, found))


def _with_definedness(case: Case, claim: Claim, found: Judgement) -> Judgement:
    """Schema 1 let a proved statement be undefined on most points. If it has side conditions, it is searched too."""
    searched = Judge(case)(claim) if found.verdict.side_conditions else found
    return found if searched.verdict.word == "proved" else searched


def _true_numbers(row: Comparison | None) -> tuple[Decimal, Decimal] | None:
    """The ends between which an observed side that is only bounded may be stated.

    A looser bound that decides alike is as true, and a certificate holds one if it was issued with wider enclosures.
    """
    if row is None or row.observed is None or row.shown_bound is None:
        return None
    low, high = row.enclosure or (row.observed, row.observed)
    if row.observed_is == "lower bound":
        return min(low, row.shown_bound), high
    return low, max(high, row.shown_bound) if row.observed_is == "upper bound" else high


def _agree(stated: Any, found: Decimal | None, ends: tuple[Decimal, Decimal] | None) -> bool:
    """A side that is only known to lie between two ends agrees with any number between them."""
    if stated is None or found is None:
        return stated is found
    low, high = ends or (found, found)
    try:
        number = Decimal(str(stated))
        return low * (1 - _SAME_NUMBER.copy_sign(low)) <= number <= high * (1 + _SAME_NUMBER.copy_sign(high))
    except ArithmeticError:
        return False
