"""Derivations and a case's numbers as a LaTeX document, or as a fragment for a paper to input."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from lemmalab.theory.core.derivation import Derivation, Prose, Step, Table
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.source import Source
from lemmalab.theory.core.terms import Term
from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.latex.numbers import Numbers, numbers_section
from lemmalab.theory.latex.proofs import ProofSection
from lemmalab.theory.latex.steps import LEGEND, MACROS, Section, tag
from lemmalab.theory.latex.tables import notation
from lemmalab.theory.latex.text import escape

SIGNATURE = "% Written by lemmalab."
_PACKAGES = r"\usepackage{amsmath,amssymb,array,booktabs,longtable}"
_LABEL = "\0"  # stands for the labels' prefix until the text that it is a digest of is known


def document(
    derivations: Sequence[Derivation],
    *,
    numbers: Numbers | None = None,
    lemmas: Sequence[str | Derivation] = (),
    fragment: bool = False,
) -> str:
    """LaTeX for pdflatex, which needs two runs to resolve the references.

    Labels start with a digest of the text, so that different fragments can share a paper. `lemmas` come first. They
    are paragraphs of LaTeX, and proofs, which get no section.
    """
    opening = (text for place, each in enumerate(lemmas) for text in _lemma(each, place, fragment))
    body = "\n\n".join([*opening, *_body(derivations, numbers, titled=not (fragment or lemmas), fragment=fragment)])
    body = body.replace(_LABEL, "lemmalab-" + sha256(body.encode()).hexdigest()[:6])
    # Inline formulas leave few places to break a line, so the spaces may stretch instead.
    body = f"{MACROS}\n\\begingroup\\emergencystretch=6em\n\n{body}\n\n\\endgroup\n"
    if fragment:
        return f"{SIGNATURE} The preamble needs {_PACKAGES}\n{body}"
    return standalone(body)


def standalone(body: str) -> str:
    """A whole document."""
    preamble = [SIGNATURE, r"\documentclass[a4paper]{article}", r"\usepackage[margin=25mm]{geometry}"]
    return "\n".join([*preamble, _PACKAGES, r"\begin{document}", body, r"\end{document}", ""])


def _lemma(part: str | Derivation, place: int, fragment: bool) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    else:
        yield ProofSection(part, f"{_LABEL}:proof{place}", fragment).text()


def _body(derivations: Sequence[Derivation], numbers: Numbers | None, *, titled: bool, fragment: bool) -> Iterator[str]:
    if titled:
        yield r"\begin{center}\LARGE Derivations\end{center}"
    for legend in dict.fromkeys(each.legend or LEGEND for each in derivations):
        yield rf"\noindent {legend}"
    for place, derivation in enumerate(derivations, start=1):
        yield rf"\section{{{escape(derivation.title)}}}"
        yield from Section(derivation, f"{_LABEL}:{place}", fragment).paragraphs()
    parts = [part for derivation in derivations for part in _parts(derivation)]
    used = {each.title: symbols(*(part for part in _parts(each) if isinstance(part, Term))) for each in derivations}
    if numbers is not None:
        yield rf"\section{{Numbers}}\noindent{{\raggedright\textbf{{{escape(numbers.title)}}}\par}}\smallskip"
        yield from numbers_section(numbers)
        used["Numbers"] = [entry.symbol for entry in numbers.entries]
    if any(symbol.meaning for each in used.values() for symbol in each):
        yield r"\section{Notation}"
        yield notation(used)
    if sources := {part.work.key: part for part in parts if isinstance(part, Source)}:
        yield from _bibliography(list(sources.values()), fragment)


def _parts(derivation: Derivation) -> Iterator[object]:
    """Everything that the derivation prints."""
    for block in derivation.blocks:
        if isinstance(block, Table):
            yield from (cell for row in block.rows for cell in row)
        for part in (block.statement,) if isinstance(block, Step) else block.parts if isinstance(block, Prose) else ():
            yield from (part.left, part.right) if isinstance(part, Proposition) else (part,)


def _bibliography(sources: Sequence[Source], fragment: bool) -> Iterator[str]:
    yield r"\subsection*{Sources}" if fragment else r"\begin{thebibliography}{9}"
    for source in sources:
        work = source.work
        opening = rf"\noindent [{tag(source)}]" if fragment else rf"\bibitem{{{work.key}}}"
        yield rf"{opening} {escape(work.authors)}. \emph{{{escape(work.title)}}}. {escape(work.venue)}, {work.year}."
    if not fragment:
        yield r"\end{thebibliography}"
