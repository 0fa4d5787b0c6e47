"""A user's claim and its counterexample, as Markdown, JSON, LaTeX and a Python script."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import ctx

from lemmalab.theory.language import lemma
from lemmalab.theory.language.script import script
from lemmalab.theory.language.variables import Variable
from lemmalab.theory.latex.claims import Span
from lemmalab.verify.engine.case import Rendering as Rendering
from lemmalab.verify.engine.case import Written
from lemmalab.verify.engine.judge import Judge, Judgement
from lemmalab.verify.engine.sides import failure
from lemmalab.verify.engine.vocabulary import case_values
from lemmalab.verify.kernel.optima.lifting import lifted

SUFFIX = ".witness.json"


def witness_text(witness: Mapping[str, Any]) -> str:
    """JSON, with a line for each variable."""
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in witness.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def render(written: Written | None, judgement: Judgement, judge: Judge, proof: Sequence[Span] = ()) -> Rendering | None:
    """Renders a claim that the user wrote, with its counterexample or its proof. Returns None for any other claim."""
    if written is None:
        return None
    if written.rendered:
        with ctx.workprec(judgement.bits):
            view, proofs = judge.instances[judgement.bits].view, judgement.proofs
            return written.rendered(judgement.verdict, view, proofs[-1] if judgement.verdict.theorem else None, proof)
    statement, verdict, witness = written.statement, judgement.verdict, dict(judgement.verdict.witness)
    if verdict.word != "refuted" or not written.universal:
        return Rendering(f"{lemma.markdown(statement)}\n\n{lemma.as_markdown(proof)}".rstrip())
    judged = lifted(statement)
    values = r",\quad ".join(lemma.witness_formulas(judged, witness))
    with ctx.workprec(judgement.bits):
        view = judge.instances[judgement.bits].view
        sides, of_case = failure(statement, verdict, view), case_values(statement, view)
    given = [Variable(symbol, "real") for symbol in of_case]
    numbers = {
        x.name: np.reshape(value, value.shape[: len(x.shape)]).astype(str).tolist() for x, value in of_case.items()
    }
    files = {
        SUFFIX: witness_text(witness),
        ".witness.tex": lemma.counterexample(judged, witness, sides),
        ".witness.py": script(replace(judged, variables=(*judged.variables, *given)), witness | numbers),
    }
    return Rendering(f"{lemma.markdown(statement)}\n\nIt fails at\n\n$${values}$$\n\n{sides}", files)
