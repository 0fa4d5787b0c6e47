"""A user's claims as LaTeX for their paper. What a claim is called, and what follows it, depends on its verdict."""

import re
from collections.abc import Iterator

from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.language import lemma
from lemmalab.theory.latex.proofs import ProofLine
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


def _label(case: Case, claim: str) -> str:
    return re.sub(r"[^A-Za-z0-9.:-]", lambda sign: f"{ord(sign[0]):x}", f"lem:{case.name}:{claim}")


def proofs(case: Case, checked: Checked, *, labelled: bool = False) -> dict[str, Derivation]:
    """The proof of each claim that is proved. If the lemmas are `labelled`, one is cited by its number."""
    results = {each.claim: each for each in checked.results}
    lemmas = [name for name, result in results.items() if labelled and result.verdict.word in FOR]
    citations = {name: rf"Lemma~\ref{{{_label(case, name)}}}" for name in lemmas}
    proved = ((each, results[each.claim.id].proof) for each in case.stated)
    return {x.claim.id: x.printed(proof, citations) for x, proof in proved if x.printed and proof is not None}


def paragraphs(case: Case, checked: Checked) -> Iterator[str | Derivation]:
    """Each claim, followed by its counterexample or its proof, and by its author's steps that are not in that proof."""
    results, own = {each.claim: each for each in checked.results}, {each.claim.id: each for each in case.written}
    printed: lemma.Printed = {}
    proved = proofs(case, checked, labelled=True)
    for written in case.stated:
        result = results[written.claim.id]
        yield _statement(case, written, result, printed)
        if result.verdict.word != "proved":
            yield _outcome(result)
        proof = proved.get(written.claim.id)
        in_proof = {x.author_step for x in (proof.steps if proof else ()) if isinstance(x, ProofLine)}
        steps = enumerate(written.steps, start=1)
        others = [(i, name) for i, name in steps if i not in in_proof or results[name].verdict.word != "proved"]
        if proof:
            yield proof
            yield from [r"\noindent{\small The proof does without these steps.\par}"] if others else []
        for number, name in others:
            word, shown = results[name].verdict.word, lemma.step(own[name].statement, written.statement, printed)
            yield rf"\noindent\emph{{Step {number}}} ({_STEP_MARKS[word]}). {shown}"
            if word == "refuted":
                yield _outcome(results[name])
        for gap in result.gaps:
            yield rf"\noindent\textbf{{Gap.}} The author's proof rests on {escape(gap)}, which is false.\par"


def _statement(case: Case, written: Written, result: Result, printed: lemma.Printed) -> str:
    """The title is a part of the text, since a theorem's optional argument may not break across lines."""
    word = result.verdict.word
    statement = written.as_proved(result.proof) if result.proof is not None and written.as_proved else written.statement
    title = escape("; ".join(filter(None, (written.heading, written.source))))
    is_partial = word in FOR and bool(result.verdict.side_conditions or result.search.get("undefined"))
    text = f"\\textup{{({title}).}}\n{lemma.body(statement, printed, where_defined=is_partial)}"
    text += f"\n{written.remark}" if written.remark and result.proof is None else ""
    if word not in FOR:
        return rf"\par\bigskip\noindent\textbf{{{_NO_LEMMA[word]}}} {text}\par"
    label = _label(case, written.claim.id)
    return f"\\begin{{lemma}}\\label{{{label}}}{text}\n\\end{{lemma}}"


def _outcome(result: Result) -> str:
    if result.rendering and ".witness.tex" in result.rendering.files:
        return result.rendering.files[".witness.tex"]
    remark = _REMARKS.get(result.verdict.word) or escape(f"Why: {result.verdict.reason}.")
    return rf"\par\nopagebreak\vspace{{-\smallskipamount}}\noindent{{\small {remark}\par}}\medskip"
