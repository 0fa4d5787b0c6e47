"""A user's claims as LaTeX for their paper. What a claim is called, and what follows it, depends on its verdict."""

import re
from collections.abc import Iterator, Mapping

from lemmalab.theory.core.derivation import Derivation, Prose
from lemmalab.theory.language import lemma
from lemmalab.theory.latex.text import escape
from lemmalab.verify.engine.case import Case, Written
from lemmalab.verify.engine.check import Checked, Result
from lemmalab.verify.engine.judge import FOR

# A paper's own environment is used if it has one.
ENVIRONMENT = r"\ifdefined\lemma\else\newtheorem{lemma}{Lemma}\fi"
_NO_LEMMA = {
    "refuted": "False statement",
    "suspect": "Doubtful statement",
    "inconclusive": "Undecided statement",
    "not-applicable": "Statement that does not apply",
}
_REMARKS = {
    "certified": "Certified for the numbers of this example, in exact or ball arithmetic.",
    "supported": "Checked numerically, and not proved by machine.",
}
_STEP_MARKS = {
    "proved": "proved",
    "certified": "certified",
    "supported": "checked numerically",
    "suspect": r"\textbf{doubtful}",
    "refuted": r"\textbf{false}",
    "inconclusive": r"\textbf{undecided}",
    "not-applicable": "does not apply",
}


def proofs(written: Written) -> list[Derivation]:
    """The machine's proof of a claim, in parts; none if it has found no proof."""
    found = written.proof() if written.proof else None
    return [Derivation("Proof", (Prose("This is @.", (proof.title,)), *proof.blocks)) for proof in found or []]


def paragraphs(case: Case, checked: Checked) -> Iterator[str | Derivation]:
    """Each claim, followed by its author's steps and by its proof or its counterexample."""
    results, own = {each.claim: each for each in checked.results}, {each.claim.id: each for each in case.written}
    for written in case.stated:
        result = results[written.claim.id]
        yield _statement(case, written, result)
        if written.steps:
            yield "\n".join(_steps(written, own, results))
        if result.verdict.word == "proved":
            yield from proofs(written)
        else:
            yield _outcome(result)
        if result.gaps:
            yield rf"\noindent\textbf{{Gap.}} It is argued from what is false: {escape(', '.join(result.gaps))}.\par"


def _statement(case: Case, written: Written, result: Result) -> str:
    word = result.verdict.word
    statement = written.as_proved() if word == "proved" and written.as_proved else written.statement
    title = escape("; ".join(filter(None, (written.heading, written.source))))
    if word not in FOR:
        return f"\\par\\medskip\\noindent\\textbf{{{_NO_LEMMA[word]}}} ({title}).\n{lemma.body(statement)}\\par"
    label = re.sub(r"[^A-Za-z0-9.:-]", lambda sign: f"{ord(sign[0]):x}", f"lem:{case.name}:{written.claim.id}")
    body = lemma.body(statement, where_defined=bool(result.verdict.side_conditions or result.search.get("undefined")))
    return f"\\begin{{lemma}}[{{{title}}}]\\label{{{label}}}\n{body}\n\\end{{lemma}}"


def _steps(written: Written, own: Mapping[str, Written], results: Mapping[str, Result]) -> Iterator[str]:
    for number, name in enumerate(written.steps, start=1):
        result = results[name]
        shown = lemma.step(own[name].statement, written.statement)
        yield rf"\par\noindent\emph{{Step {number}}} ({_STEP_MARKS[result.verdict.word]}). {shown}"
        if result.verdict.word == "refuted":
            yield _outcome(result)


def _outcome(result: Result) -> str:
    if result.rendering and ".witness.tex" in result.rendering.files:
        return result.rendering.files[".witness.tex"]
    remark = _REMARKS.get(result.verdict.word) or escape(f"Why: {result.verdict.reason}.")
    return rf"\par\noindent{{\small {remark}\par}}"
