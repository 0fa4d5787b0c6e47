"""The verdict, and the one rule that gives it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import InitVar, dataclass
from typing import Any, Literal, NoReturn

from lemmalab.theory.checkers.theorem import Theorem
from lemmalab.theory.core.claim import Claim
from lemmalab.verify.kernel.decide import Context, Environment, decide
from lemmalab.verify.kernel.outcome import Comparison, Outcome, Status
from lemmalab.verify.kernel.scalars import rounded

Word = Literal["proved", "certified", "supported", "suspect", "refuted", "inconclusive", "not-applicable"]
_KERNEL = object()


@dataclass(frozen=True)
class HypothesisResult:
    """What became of one hypothesis."""

    text: str
    status: Status
    reason: str


@dataclass(frozen=True)
class Verdict:
    """The word, and everything that it rests on. `headline` is the deciding or the tightest of the comparisons.

    `tie` gives the width of an equality that is only supported, and is otherwise empty.
    """

    word: Word
    reason: str
    hypotheses: tuple[HypothesisResult, ...]
    conclusion: Status
    headline: Comparison | None
    comparisons: tuple[Comparison, ...]
    witness: Mapping[str, Any]
    notes: tuple[str, ...]
    tie: str
    side_conditions: tuple[str, ...]
    theorem: Theorem | None
    search: Mapping[str, Any]
    retry: bool
    maker: InitVar[object]

    def __post_init__(self, maker: object) -> None:
        if maker is not _KERNEL:
            raise TypeError("only the kernel makes verdicts")

    def __bool__(self) -> NoReturn:
        raise TypeError("a verdict is neither true nor false: compare its `word`, or use lemmalab.assert_holds")

    @property
    def vacuous(self) -> bool:
        """Whether every bound that was compared says no more than a trivial one."""
        return bool(self.comparisons) and all(row.vacuous for row in self.comparisons)


def judge(claim: Claim, where: Environment) -> Verdict:
    """Decides the hypotheses in order, then the conclusion. The verdict is as strong as the weakest of them."""
    results: list[HypothesisResult] = []
    premises: list[Outcome] = []
    for hypothesis in claim.hypotheses:
        premises.append(decide(hypothesis.condition, where, Context()))
        results.append(HypothesisResult(hypothesis.text, premises[-1].status, premises[-1].reason))
        if premises[-1].status == "fails":
            break
    outcome = decide(claim.conclusion, where, Context(shown=claim.shown))
    word, reason, deciding = _word(premises, results, outcome)
    applies = deciding is outcome
    widths = [part.width for part in (*premises, deciding) if part.width is not None and part.status == "holds"]
    tie = f"sides that balls cannot separate differ by at most {rounded(max(widths), 1, up=True)}" if widths else ""
    return Verdict(
        word=word,
        reason=reason,
        hypotheses=tuple(results),
        conclusion=outcome.status,
        headline=outcome.headline if applies else None,
        comparisons=outcome.comparisons if applies else (),
        witness=deciding.witness,
        notes=(*(note for part in (*premises, deciding) for note in part.notes), *filter(None, [tie])),
        tie=tie,
        side_conditions=deciding.side_conditions,
        theorem=deciding.theorem if word == "proved" else None,
        search=outcome.report,
        retry=deciding.retry or (bool(tie) and word != "not-applicable"),
        maker=_KERNEL,
    )


def out_of_scope(reason: str) -> Verdict:
    """The verdict of a claim that speaks of other equations than the case's. No part of it is evaluated."""
    return Verdict("not-applicable", reason, (), "undecided", None, (), {}, (), "", (), None, {}, False, _KERNEL)


def _word(premises: list[Outcome], results: list[HypothesisResult], outcome: Outcome) -> tuple[Word, str, Outcome]:
    if premises and premises[-1].status == "fails" and premises[-1].rigorous:
        after = {"holds": "holds all the same", "fails": "fails too"}.get(outcome.status, "could not be evaluated")
        reason = f'the hypothesis "{results[-1].text}" is false ({results[-1].reason}); the conclusion {after}'
        return "not-applicable", reason, premises[-1]
    for premise, result in zip(premises, results, strict=True):
        if premise.status in ("fails", "undecided"):
            return "inconclusive", f'the hypothesis "{result.text}" was not decided ({result.reason})', premise
    rigorous = outcome.rigorous and all(premise.rigorous for premise in premises)
    if outcome.status == "holds":
        return "supported" if not rigorous else "proved" if outcome.universal else "certified", outcome.reason, outcome
    if outcome.status == "fails":
        return "refuted" if rigorous else "suspect", outcome.reason, outcome
    if outcome.status == "left out" and rigorous:
        return "not-applicable", "the claim's conditions leave nothing to check: " + "; ".join(outcome.notes), outcome
    return "inconclusive", outcome.reason or "the claim's conditions seem to leave nothing to check", outcome
