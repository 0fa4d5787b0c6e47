"""A user's claims as LaTeX for their paper. What a claim is called, and what follows it, depends on its verdict."""

import re
from collections.abc import Iterator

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
    """Each claim, followed by its counterexample or its proof, and by its author's steps."""
    results, own = {each.claim: each for each in checked.results}, {each.claim.id: each for each in case.written}
    printed: lemma.Printed = {}
    for written in case.stated:
        result = results[written.claim.id]
        yield _statement(case, written, result, printed)
        if result.verdict.word != "proved":
            yield _outcome(result)
        for number, name in enumerate(written.steps, start=1):
            word, shown = results[name].verdict.word, lemma.step(own[name].statement, written.statement, printed)
            yield rf"\noindent\emph{{Step {number}}} ({_STEP_MARKS[word]}). {shown}"
            if word == "refuted":
                yield _outcome(results[name])
        if result.verdict.word == "proved":
            yield from proofs(written)
        for gap in result.gaps:
            yield rf"\noindent\textbf{{Gap.}} The author's proof rests on {escape(gap)}, which is false.\par"


def _statement(case: Case, written: Written, result: Result, printed: lemma.Printed) -> str:
    """The title is a part of the text, since a theorem's optional argument may not break across lines."""
    word = result.verdict.word
    statement = written.as_proved() if word == "proved" and written.as_proved else written.statement
    title = escape("; ".join(filter(None, (written.heading, written.source))))
    is_partial = word in FOR and bool(result.verdict.side_conditions or result.search.get("undefined"))
    text = f"\\textup{{({title}).}}\n{lemma.body(statement, printed, where_defined=is_partial)}"
    if word not in FOR:
        return rf"\par\bigskip\noindent\textbf{{{_NO_LEMMA[word]}}} {text}\par"
    label = re.sub(r"[^A-Za-z0-9.:-]", lambda sign: f"{ord(sign[0]):x}", f"lem:{case.name}:{written.claim.id}")
    return f"\\begin{{lemma}}\\label{{{label}}}{text}\n\\end{{lemma}}"


def _outcome(result: Result) -> str:
    if result.rendering and ".witness.tex" in result.rendering.files:
        return result.rendering.files[".witness.tex"]
    remark = _REMARKS.get(result.verdict.word) or escape(f"Why: {result.verdict.reason}.")
    return rf"\par\nopagebreak\vspace{{-\smallskipamount}}\noindent{{\small {remark}\par}}\medskip"
