"""Whether a case has a solution, and whether that agrees with its `[expect]` table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from flint import ctx

from lemmalab.theory.core.claim import Claim
from lemmalab.verify.engine.case import ROUNDED, Case, Unsolved
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.judge import FOR, Judge, miss
from lemmalab.verify.errors import Contradicted, LemmalabError, NoSolution, Unresolved
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import NoValue, Undecided
from lemmalab.verify.kernel.verdict import Word


@dataclass(frozen=True)
class _Obstacle:
    """Why a case has no solution, or none that is certified. `failed` names the quantities that failed on the way."""

    kind: Unsolved
    reason: str
    witness: Mapping[str, Any]
    failed: frozenset[str]


def solvability_failure(case: Case, judge: Judge, *, whole: bool) -> LemmalabError | None:
    """The error to report if the case has no certified solution and does not expect that, or the reverse.

    A case expects it by the key `solution`, or by expecting a verdict that has the same cause, such as `not-applicable`
    for a claim that assumes a solution. With `whole`, the solution must be computed, and not only be known to exist.
    """
    obstacle = _obstacle(case, judge, whole or case.unsolved is not None)
    if obstacle is None:
        surprise = f'{case.name}: has a solution, but its [expect] says solution = "{case.unsolved}"'
        return Contradicted(surprise) if case.unsolved else None
    if obstacle.kind == case.unsolved or any(
        _explains(case.claim(x), word, obstacle, judge) for x, word in case.expect.items()
    ):
        return None
    advice = f'If that is meant, put solution = "{obstacle.kind}" under [expect]'
    if obstacle.kind == "undecided":
        return Unresolved(f"{case.name}: could not be solved with a certificate: {obstacle.reason}. {advice}")
    caveat = f" ({ROUNDED})" if case.rounded else ""
    return NoSolution(f"{case.name}: has no solution: {obstacle.reason}{caveat}. {advice}", obstacle.witness)


def _obstacle(case: Case, judge: Judge, whole: bool) -> _Obstacle | None:
    """Solves at rising precision, and returns None if that succeeds."""
    for bits, instance in judge.instances.items():
        kind: Unsolved = "none"
        with ctx.workprec(bits):
            with instance.recording(counted=False) as reads:
                try:
                    finding = _solved(case, instance.view, whole)
                except NoValue as error:
                    if isinstance(error, Undecided) and bits != judge.precisions[-1]:
                        continue
                    kind, finding = "undecided", Finding(False, str(error))
            if finding.holds:
                break
            return _Obstacle(kind, finding.reason, finding.witness, frozenset(_failed(instance.view)) & reads)
    return None


def _solved(case: Case, view: View, whole: bool) -> Finding:
    """Raises `NoValue` if there may be a solution, but a quantity that is essential to it has no value."""
    finding = view[case.family.solvable] if case.family.solvable else Finding(True)
    for item in case.family.reported:
        if whole and finding.holds and item.essential:
            for member in item.views(view):
                member[item.symbol]
    return finding


def _failed(view: View) -> Iterator[str]:
    """The names of the quantities computed so far that are false or have no value."""
    for (name, _), entry in view.layers[0].cache.items():
        if isinstance(entry.value, NoValue) or (isinstance(entry.value, Finding) and not entry.value.holds):
            yield name


def _explains(claim: Claim, expected: Word, obstacle: _Obstacle, judge: Judge) -> bool:
    """Whether the claim is expected not to hold, and does not, for the cause that leaves the case with no solution.

    The cause is the same if the claim, or its first hypothesis that does not hold, reads a quantity that failed.
    """
    if expected in FOR:
        return False
    judgement = judge(claim)
    if miss(judgement.verdict, claim.kind, asked=True, expected=expected):
        return False
    for status in ("fails", "undecided"):
        for hypothesis, result in zip(claim.hypotheses, judgement.verdict.hypotheses, strict=False):
            if result.status == status:
                alone = judge(replace(claim, hypotheses=(), conclusion=hypothesis.condition, shown=()))
                return not obstacle.failed.isdisjoint(alone.reads)
    return not obstacle.failed.isdisjoint(judgement.reads)
