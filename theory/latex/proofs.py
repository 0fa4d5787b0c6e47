"""The proof of a user's claim, as numbered lines and sentences: in LaTeX, as spans for a report, and in plain text."""

from collections.abc import Iterator
from dataclasses import dataclass

from lemmalab.theory.core.derivation import Block, Derivation, Prose, Step
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex.claims import DISPLAY, Span
from lemmalab.theory.latex.printer import FLAT
from lemmalab.theory.latex.steps import SIGNS, Section, formula, relation

_OPENING = r"\par\setlength{\lemmalabcolumn}{0pt}\smallskip\noindent\emph{Proof.}"
_END = r"\unskip\nobreak\hfill\penalty50\quad\mbox{}\nobreak\hfill$\square$\par"


@dataclass(frozen=True, eq=False, kw_only=True)
class ProofLine(Step):
    """`margin` is its reason, unless a sentence after it gives that. `author_step` numbers one of the `steps`."""

    margin: Prose
    author_step: int
    is_silent: bool  # it is the whole claim, which the sentence after it refers to


class Displayed(Prose):
    """One formula on a line of its own, and the punctuation after it."""


class Case(Prose):
    """The opening of a part of the proof that makes an assumption."""


class Remark(Prose):
    """A sentence about the proof, which follows it."""


def _shown(proof: Derivation) -> list[Block]:
    return [each for each in proof.blocks if not (isinstance(each, ProofLine) and each.is_silent)]


def in_text(prose: Prose) -> str:
    """The sentence in plain text."""

    def part(each: object) -> str:
        if isinstance(each, Proposition):
            left = plain(each.left)
            return left if is_call(each.left, "holds") else f"{left} {each.sign} {plain(each.right)}"
        return f"({each.number})" if isinstance(each, Step) else plain(each) if isinstance(each, Term) else str(each)

    return prose.filled(map(part, prose.parts))


def plain_lines(proof: Derivation) -> Iterator[str]:
    """The proof in plain text."""
    for block in _shown(proof):
        if isinstance(block, ProofLine):
            reason = f"  [{in_text(block.margin)}]" if block.margin.template else ""
            yield f"  {in_text(Prose('@ @', (block, block.statement)))}{reason}"
        elif isinstance(block, Prose):
            yield ("      " if isinstance(block, Displayed) else "  ") + in_text(block)


def _display(block: Displayed) -> str:
    (part,) = block.parts
    return block.filled([relation(part) if isinstance(part, Proposition) else formula(part)])  # type: ignore[arg-type]


def _sentence(prose: Prose) -> Iterator[Span]:
    for text, part in zip(f"{prose.template} ".split("@"), (*prose.parts, ""), strict=True):
        yield Span("text", text)
        if isinstance(part, Proposition | Term):
            yield Span("math", relation(part, FLAT) if isinstance(part, Proposition) else formula(part, FLAT))
        else:
            yield Span("text", in_text(Prose("@", (part,))))


def proof_spans(proof: Derivation) -> list[Span]:
    """The proof as text and formulas. A line's reason comes before it."""
    spans = [Span("text", "Proof. ")]
    for block in _shown(proof):
        if isinstance(block, ProofLine):
            reason = (
                list(_sentence(Prose(f"{block.margin.template}:", block.margin.parts))) if block.margin.template else []
            )
            first = next((i for i, each in enumerate(reason) if each.text), 0)
            spans += [Span(x.kind, x.text[:1].upper() + x.text[1:]) if i == first else x for i, x in enumerate(reason)]
            spans.append(Span("display", rf"({block.number}) \quad {relation(block.statement)}"))
        elif isinstance(block, Prose):
            spans += [Span("display", _display(block))] if isinstance(block, Displayed) else _sentence(block)
    return [each for each in spans if each.text]


class ProofSection(Section):
    """The proof for an appendix."""

    def text(self) -> str:
        """All of it, from the word Proof to the box that ends it, and then the remarks."""
        blocks = [each for each in _shown(self.derivation) if not isinstance(each, Remark)]
        opening = [_OPENING, *([r"We have\nopagebreak"] if isinstance(blocks[0], Step) else [])]
        remarks = [self.prose(each) for each in self.derivation.blocks if isinstance(each, Remark)]
        after = [rf"\smallskip\noindent{{\small {' '.join(remarks)}\par}}"] if remarks else []
        return "\n".join([*opening, *map(self._line, blocks), _END, *after])

    def _line(self, block: Block) -> str:
        if isinstance(block, ProofLine):
            left, sign, right = block.statement.left, SIGNS[block.statement.sign], block.statement.right
            sides = f"{{{formula(left)}}}\n  {{\\penalty50 {sign} {formula(right)}}}"
            sides = f"{{{formula(left)}}}{{}}" if is_call(left, "holds") else sides
            return f"\\lemmalabstep{{{self.label}:{block.number}}}{sides}\n  {{{self.prose(block.margin)}}}"
        assert isinstance(block, Prose)
        if isinstance(block, Case):
            return rf"\par\smallskip\noindent\emph{{{self.prose(block)}}}\nopagebreak{{}}"
        return (
            DISPLAY.replace("@", _display(block)) if isinstance(block, Displayed) else rf"\noindent {self.prose(block)}"
        )
