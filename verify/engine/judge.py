"""Judging a case's claims, at rising precision, and setting each verdict against what was expected."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from flint import ctx

from lemmalab.theory.core.claim import Claim, Kind
from lemmalab.verify.engine.case import ROUNDED, Case
from lemmalab.verify.engine.family import NO_MODEL
from lemmalab.verify.engine.instance import Instance, Options, Stored
from lemmalab.verify.errors import CONTRADICTED, UNDECIDED
from lemmalab.verify.kernel import verdict as kernel
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.sampling import NOTES
from lemmalab.verify.kernel.verdict import Verdict, Word

FOR: tuple[Word, ...] = ("supported", "certified", "proved")
AGAINST: tuple[Word, ...] = ("suspect", "refuted")


@dataclass(frozen=True)
class Judgement:
    """A verdict, the working precision that gave it, and the paper results, candidates and proofs that it rests on.

    `reads` are the names of all that was read to reach it.
    """

    verdict: Verdict
    bits: int
    cited: tuple[str, ...]
    candidates: Mapping[str, Matrix]
    reads: frozenset[str]
    proofs: tuple[Any, ...]


class Judge:
    """Judges claims on one case. They share its quantities."""

    def __init__(self, case: Case, options: Options | None = None, stored: Stored | None = None) -> None:
        self.case, self.precisions = case, case.family.precisions
        self.instances = {bits: Instance(case, options, stored) for bits in self.precisions}
        for instance in self.instances.values():
            instance.searches = self.instances[self.precisions[0]].searches

    def __call__(self, claim: Claim) -> Judgement:
        """Raises the precision until the verdict no longer depends on it, or the highest one is reached."""
        for bits in self.precisions:
            judgement = self.at(claim, bits)
            if not judgement.verdict.retry:
                break
        return judgement

    def at(self, claim: Claim, bits: int) -> Judgement:
        """The verdict at one precision."""
        case, instance = self.case, self.instances[bits]
        if not case.own(claim) and (reason := case.family.out_of_scope(case.data, claim.id)):
            return Judgement(kernel.out_of_scope(reason), bits, (), {}, frozenset(), ())
        if instance.stored:  # a certificate holds none of the values that are only shown
            claim = replace(claim, shown=())
        with ctx.workprec(bits), instance.recording(counted=False) as reads:
            verdict = kernel.judge(claim, instance.view.given(claim.setting))
        cited = [text for name, quantity in instance.quantities.items() if name in reads for text in quantity.cites]
        candidates = {label: candidate for label, candidate in instance.candidates.items() if label in reads}
        proofs = tuple(proof for label, proof in instance.proofs.items() if label in reads)
        return Judgement(verdict, bits, tuple(dict.fromkeys(cited)), candidates, frozenset(reads), proofs)


def scope(case: Case, claim: Claim, judgement: Judgement) -> tuple[str, ...]:
    """The lines that qualify a verdict: what it covers, its source, and the results that it takes on trust."""
    word = judgement.verdict.word
    extent = "every instance" if word == "proved" else case.family.extent
    written = case.own(claim)
    if written and written.universal and word not in ("proved", "not-applicable"):
        extent = "the witness" if word == "refuted" else NO_MODEL.extent
        extent += "" if case.family is NO_MODEL or case.family.in_formulas else f", on {case.family.extent}"
    if word in ("certified", "refuted", "not-applicable") and case.data is not None:
        extent += f", in exact and {judgement.bits}-bit ball arithmetic"
    origins = {"as printed": "as printed in", "repaired": "our repair of", "ours": "our own statement, on"}
    return (
        extent,
        f"{origins[claim.standing]} {claim.source}" if claim.source else "as you wrote it",
        *([f"source: {written.source}"] if written and written.source else []),
        *claim.reading,
        *(f"cited: {text}" for text in judgement.cited),
        *judgement.verdict.notes,
        *(note for note in NOTES if note in judgement.reads and note not in judgement.verdict.notes),
        *case.notes,
        *([ROUNDED] if case.rounded and word in ("refuted", "not-applicable") else []),
    )


def miss(verdict: Verdict, kind: Kind, *, asked: bool, expected: Word | None) -> int:
    """The exit code for one verdict: 0 if it is as expected, else `CONTRADICTED` or `UNDECIDED`.

    A claim that was asked for must be `supported` or stronger, unless another verdict is `expected`. A stronger verdict
    on the same side also passes. A claim that was not asked for fails only if it is a theorem with a violation.
    """
    if not asked:
        return CONTRADICTED if kind == "theorem" and verdict.word in AGAINST else 0
    wanted = expected or "supported"
    for side, other in ((FOR, AGAINST), (AGAINST, FOR)):
        if wanted in side:
            if verdict.word in side[side.index(wanted) :]:
                return UNDECIDED if expected is None and verdict.vacuous else 0
            return CONTRADICTED if verdict.word in other else UNDECIDED
    return 0 if verdict.word == wanted else UNDECIDED
