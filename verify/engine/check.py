"""Judging the claims of a case, for `lemmalab check`, the pytest plugin and `assert_holds`."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from lemmalab.theory.core.claim import Claim, Kind
from lemmalab.theory.core.source import Standing
from lemmalab.theory.core.terms import Term
from lemmalab.theory.language.lemma import as_text, marked
from lemmalab.theory.latex.claims import Span, concluded, spans
from lemmalab.theory.latex.proofs import proof_spans
from lemmalab.verify import errors
from lemmalab.verify.engine import certificate
from lemmalab.verify.engine.case import Case, Written
from lemmalab.verify.engine.family import Family, NoData, Quantity
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.judge import AGAINST, FOR, Judge, miss, scope
from lemmalab.verify.engine.quoted_text import quoted_text
from lemmalab.verify.engine.rendering import Rendering, render
from lemmalab.verify.engine.solvability import solvability_failure
from lemmalab.verify.errors import LemmalabError, Unresolved
from lemmalab.verify.kernel.verdict import Verdict, Word


@dataclass(frozen=True)
class Result:
    """The verdict of one claim on one case.

    `miss` is its exit code, which is 0 if it is as expected. `gaps` are the ids of what its author's proof
    rests on and is false in general: known to be so for a bundled claim, or refuted in the same run for a user's.
    """

    case: str
    claim: str
    title: str
    kind: Kind
    verdict: Verdict
    scope: tuple[str, ...]
    gaps: tuple[str, ...]
    asked: bool
    expected: Word | None
    miss: int
    certificate: Mapping[str, Any] | None = None
    rendering: Rendering | None = None
    search: Mapping[str, Any] = field(default_factory=dict)  # what a search met, as JSON values
    instance: Mapping[str, Any] | None = None  # the case, if a search found it
    dropped: Mapping[str, "Result"] = field(default_factory=dict)  # the results with one hypothesis left out
    # For reports. `used_by` are the case's claims whose proofs use this one.
    statement: str = ""
    source: str = ""
    standing: Standing = "yours"
    mathematics: tuple[Span, ...] = ()
    used_by: tuple[str, ...] = ()
    rests_on: tuple[str, ...] = ()  # for a user's claim: the claims that it uses and its steps, and theirs
    quoted_text: Mapping[str, str] = field(default_factory=dict)  # the plain text behind parts of `mathematics`
    proof: Any = None  # that of a user's claim that is proved, as JSON data

    @property
    def witness(self) -> Mapping[str, Any] | None:
        """The values at which the claim, or one of its hypotheses, fails."""
        found = {**({"case": self.instance} if self.instance else {}), **self.verdict.witness}
        return found if found and self.verdict.word in (*AGAINST, "not-applicable") else None

    @property
    def derived(self) -> tuple[str, ...]:
        """The model's own equations for the quantities of a refuted claim, as they are typed."""
        return self.rendering.derived if self.rendering else ()

    def __bool__(self) -> bool:
        return bool(self.verdict)

    def _repr_markdown_(self) -> str:
        """The verdict as a notebook shows it."""
        headline, word = self.verdict.headline, self.verdict.word
        parts = [
            f"**{word}**: {as_text(self.title)}",
            self.rendering.markdown if self.rendering else "",
            as_text(self.verdict.reason),
        ]
        if headline and headline.observed is not None:
            sides = (
                rf"\text{{{headline.observed_is}}}",
                *(f"{float(side):.4g}" for side in (headline.observed, headline.bound)),
            )
            parts.append(
                re.sub(r"e([-+]\d+)", r" \\times 10^{\1}", r"$${}: {} \qquad \text{{bound}}: {}$$".format(*sides))
            )
        return "\n\n".join([*filter(None, parts), f"Scope: {as_text('; '.join(self.scope))}"])


@dataclass(frozen=True)
class Checked:
    """The results and the errors of one case file."""

    name: str
    title: str
    results: tuple[Result, ...]
    failures: tuple[LemmalabError, ...]
    path: Path | None = None


@dataclass(frozen=True)
class Request:
    """Which claims to judge (all, if none is named), and how. `out` is where earlier runs may have saved witnesses.

    `saved` has the witnesses that were found there, and `proofs` the proofs, by their claims' ids.
    """

    claims: tuple[str, ...] = ()
    options: Options = field(default_factory=Options)
    certify: bool = False
    out: Path | None = None
    drop: bool = False  # also search with each hypothesis left out
    gate: bool = False  # also fail a case that has no solution, or on which nothing is checked
    saved: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    proofs: Mapping[str, Any] = field(default_factory=dict)
    notebook: bool = False  # also print each proof, for a notebook to show

    def chosen(self, case: Case) -> tuple[Claim, ...]:
        """The claims to judge on the case."""
        return tuple(claim for claim in case.claims if claim.id in self.claims) if self.claims else case.usual_claims

    def options_for(self, written: Written) -> Options:
        """Those of one claim's search. A budget that the run asks for comes before the file's."""
        name, budget = written.claim.id, self.options.budget or written.budget
        return replace(self.options, budget=budget, saved=self.saved.get(name), proof=self.proofs.get(name))


def check_claim(case: Case, claim: Claim, judge: Judge, request: Request) -> Result:
    """Judges one claim. One with variables has a judge of its own, so that no other claim can change its search."""
    written = case.own(claim)
    if written and written.universal:
        judge = Judge(case, request.options_for(written))
    judgement = judge(claim)
    users = (other.id for other in case.claims if claim.id in _rests_on(case, other))
    expected = case.expect.get(claim.id)
    asked = claim.id in request.claims or case.asks(claim)
    proof = judgement.proofs[-1] if judgement.verdict.theorem else None
    printed = list[Span]()
    if written and written.printed and proof is not None and (request.certify or request.notebook):
        printed += proof_spans(written.printed(proof, {}))
    rendering = render(written, judgement, judge, printed)
    mathematics = (
        (rendering and rendering.mathematics) or (*_mathematics(case, claim), *printed) if request.certify else ()
    )
    return Result(
        case=case.name,
        claim=claim.id,
        title=claim.title,
        kind=claim.kind,
        verdict=judgement.verdict,
        scope=scope(case, claim, judgement),
        gaps=tuple(dict.fromkeys(step.id for step in _steps(claim) if step.kind == "false in general")),
        asked=asked,
        expected=expected,
        miss=miss(judgement.verdict, claim.kind, asked=asked, expected=expected),
        certificate=certificate.issue(case, claim, judgement) if request.certify else None,
        rendering=rendering,
        search=judgement.verdict.search,
        statement=claim.statement,
        source=written.source if written else str(claim.source or ""),
        standing=claim.standing,
        mathematics=mathematics,
        quoted_text=quoted_text(case) if request.certify else {},
        used_by=tuple(users),
        rests_on=case.rests_on.get(claim.id, ()),
        proof=proof,
    )


def _rests_on(case: Case, claim: Claim) -> Sequence[str]:
    return case.rests_on.get(claim.id) or [step.id for step in _steps(claim)]


def with_gaps(results: Sequence[Result]) -> tuple[Result, ...]:
    """The results of one case, in which each of the user's claims names the refuted ones that its proof rests on."""
    refuted = {each.claim for each in results if each.verdict.word == "refuted"}
    return tuple(
        replace(each, gaps=tuple(x for x in each.rests_on if x in refuted)) if each.rests_on else each
        for each in results
    )


def _steps(claim: Claim) -> list[Claim]:
    """The claims that this claim's proof uses, directly or not."""
    return [step for direct in claim.rests_on for step in (direct, *_steps(direct))]


def _mathematics(case: Case, claim: Claim) -> tuple[Span, ...]:
    if written := case.own(claim):
        return spans(marked(written.statement))
    formulas = {each.symbol: each.rule for each in case.quantities}
    known = {symbol: rule for symbol, rule in {**formulas, **claim.setting}.items() if isinstance(rule, Term)}
    return concluded(claim.conclusion, known)


def check_alone(name: str, claim: Claim, quantities: Sequence[Quantity], extent: str) -> Result:
    """Judges a claim that brings its own quantities and has no case file. It counts as asked for."""
    family = Family("", "", NoData, "", quantities=tuple(quantities), extent=extent, precisions=(128,))
    case = Case(name, name, family, None, {}, ())
    return check_claim(case, claim, Judge(case), Request((claim.id,)))


def _without_each_hypothesis(case: Case, claim: Claim, request: Request) -> dict[str, Result]:
    results, written = {}, case.own(claim)
    if written and written.without:
        for position, line in enumerate(written.statement.assumptions):
            weaker = replace(case, written=(written.without(position),), expect={})
            result = check_claim(weaker, weaker.written[0].claim, Judge(weaker), Request(options=request.options))
            results["; ".join(link.text for link in line)] = result
    return results


def nothing_checked(case: Case, results: Iterable[Result]) -> Unresolved | None:
    """The error to report if no claim of the case was asked for or decided."""
    if case.unsolved or any(result.asked or result.verdict.word in (*FOR, *AGAINST) for result in results):
        return None
    return Unresolved(
        f"{case.name}: nothing was checked, since every claim is not-applicable or inconclusive. "
        "If that is meant, put one of those verdicts under [expect]"
    )


def check_case(case: Case, request: Request, share: Collection[str] | None = None) -> Checked:
    """Judges the requested claims, or a worker's `share` of them. A crash in one is reported, and the others go on."""
    judge, results, failures = Judge(case, request.options), [], list[errors.LemmalabError]()
    chosen = request.chosen(case)
    for claim in (each for each in chosen if share is None or each.id in share):
        try:
            result = check_claim(case, claim, judge, request)
            holds = request.drop and result.verdict.word in FOR
            results.append(replace(result, dropped=_without_each_hypothesis(case, claim, request)) if holds else result)
        except errors.InvalidInput as error:  # of a formula that has no meaning at the case's data
            failures.append(error)
        except Exception as error:
            failures.append(errors.internal(error, f"{case.name}, {claim.id}"))
    if request.gate and (chosen or not request.claims) and not failures:
        try:
            idle = nothing_checked(case, results) if chosen and not any(map(case.asks, chosen)) else None
            if failure := solvability_failure(case, judge, whole=not request.claims) or idle:
                failures.append(failure)
        except Exception as error:
            failures.append(errors.internal(error, case.name))
    return Checked(case.name, case.title, with_gaps(results), tuple(failures))


def exit_code(checked: Sequence[Checked]) -> int:
    """The exit code of a whole run. One that checked nothing is undecided."""
    codes = [result.miss for each in checked for result in each.results] or [errors.UNDECIDED]
    return errors.worst(codes + [failure.exit_code for each in checked for failure in each.failures])
