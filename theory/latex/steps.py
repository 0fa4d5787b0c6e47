"""One derivation as a section: its prose, its aligned steps with their reasons, its tables and its side conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from lemmalab.theory.core.derivation import Block, Derivation, Heading, Prose, Statement, Step, Table
from lemmalab.theory.core.source import Source
from lemmalab.theory.core.terms import Term
from lemmalab.theory.latex.printer import latex, piece
from lemmalab.theory.latex.tables import table
from lemmalab.theory.latex.text import escape

# TeX itself breaks the long formulas, so they fit whatever the page. Short left sides share a column, and a reason
# goes at the end of its formula's last line, or under it if there is no room.
MACROS = r"""\ifdefined\lemmalabstep\else
\newlength{\lemmalabcolumn}\newlength{\lemmalabwidth}
\newcommand{\lemmalabalign}[1]{\par\settowidth{\lemmalabcolumn}{\begin{tabular}{@{}l@{}}#1\end{tabular}}%
  \addtolength{\lemmalabcolumn}{1em}\nopagebreak[2]}
\newcommand{\lemmalabstep}[4]{\par\addvspace{5pt plus 2pt}\begingroup\refstepcounter{equation}\label{#1}%
  \rightskip=2.7em plus 1fil \parfillskip=0pt \binoppenalty=10000 \relpenalty=10000 \interlinepenalty=10000
  \lineskip=3pt \lineskiplimit=3pt \hangindent=\dimexpr\lemmalabcolumn+1.5em\relax \noindent
  \settowidth{\lemmalabwidth}{$\displaystyle#2$}%
  \ifdim\lemmalabwidth<\lemmalabcolumn\hspace*{\dimexpr\lemmalabcolumn-\lemmalabwidth}\else\hspace*{1em}\fi
  $\displaystyle#2#3$\nobreak\hfill\penalty0\quad\mbox{}\nobreak\hfill\settowidth{\lemmalabwidth}{\footnotesize#4}%
  {\footnotesize\ifdim\lemmalabwidth<.7\linewidth\mbox{#4}\else\parbox[b]{.7\linewidth}{\raggedleft#4}\fi}%
  \rlap{\makebox[2.7em][r]{(\theequation)}}\par\endgroup\addvspace{5pt plus 2pt}}
\newcommand{\lemmalabsymbol}[1]{\hangindent=4.5em\settowidth{\lemmalabwidth}{$#1$\enspace}%
  \ifdim\lemmalabwidth<4.5em\makebox[4.5em][l]{$#1$}\else$#1$\enspace\fi}
\fi"""

LEGEND = (
    r"Each step gives its reason, with the steps that it uses. A tick (\checkmark) means that a machine has checked "
    "it: a matrix identity for all dimensions, by a noncommutative normal form and again on random matrices, and a "
    r"scalar relation by the sign of a difference. A step marked \emph{on paper} follows by the rule named and is not "
    r"checked by machine, and one marked \emph{cited} is taken from elsewhere. Unmarked steps are definitions. "
    r"$\lVert\cdot\rVert$ is the spectral or Euclidean norm, $\lVert\cdot\rVert_F$ the Frobenius norm, and "
    r"$\lVert x\rVert_M^2 = x^\top M x$."
)

_SIGNS = {"=": "=", ":=": ":=", "<=": r"\le", ">=": r"\ge", "<": "<", "<<": r"\preceq", "~": r"\asymp"}
_MARKS = {
    "checked": r"~\checkmark",
    "definition": "",
    "rule": r"; \emph{on paper}",
    "cited": r"; \emph{cited}",
    "rejected": r"; \textbf{rejected}",
}
_SHORT_SIDE = 10  # in characters: a left side up to this wide is aligned
_SHORT_FORMULA = 22


@dataclass(frozen=True)
class Section:
    """`label` is unique to this section among all that a paper may hold."""

    derivation: Derivation
    label: str
    fragment: bool

    def paragraphs(self) -> Iterator[str]:
        yield rf"\section{{{escape(self.derivation.title)}}}"
        for is_step, blocks in groupby(self.derivation.blocks, key=lambda block: isinstance(block, Step)):
            if is_step:
                yield self._steps([block for block in blocks if isinstance(block, Step)])
            else:
                yield from map(self._block, blocks)
        if conditions := self._conditions():
            yield rf"{{\small\raggedright\medskip\noindent\textbf{{Side conditions.}} {conditions}.\par}}"

    def _block(self, block: Block) -> str:
        if isinstance(block, Heading):
            return rf"\subsection*{{{escape(block.text)}}}"
        if isinstance(block, Table):
            shares = (0.08, *[0.92 / (len(block.header) - 1)] * (len(block.header) - 1))
            rows = [[self._cell(cell) for cell in row] for row in block.rows]
            return table([escape(text) for text in block.header], shares, rows, gap=r" \addlinespace[6pt]")
        assert isinstance(block, Prose)
        return r"\noindent " + self._prose(block)

    def _cell(self, cell: Term | str) -> str:
        return escape(cell) if isinstance(cell, str) else rf"\lineskip=3pt $\displaystyle {_formula(cell)}$"

    def _prose(self, prose: Prose) -> str:
        return prose.filled(map(self._part, prose.parts))

    def _part(self, part: Term | Statement | Step | Source | str) -> str:
        if isinstance(part, Step):
            return self._reference(part.number)
        if isinstance(part, Source):
            locator = escape(part.locator)
            return f"[{tag(part)}, {locator}]" if self.fragment else rf"\cite[{{{locator}}}]{{{part.work.key}}}"
        if isinstance(part, Statement):
            return f"${latex(part.left)} {_SIGNS[part.sign]} {_formula(part.right)}$"
        return escape(part) if isinstance(part, str) else f"${_formula(part)}$"

    def _reference(self, number: int) -> str:
        return rf"\eqref{{{self.label}:{number}}}"

    def _steps(self, steps: Sequence[Step]) -> str:
        sides = [piece(step.statement.left) for step in steps]
        short = dict.fromkeys(rf"$\displaystyle {side.solid}$" for side in sides if side.width <= _SHORT_SIDE)
        lines = [r"\lemmalabalign{" + r" \\ ".join(short) + "}"]
        for step, side in zip(steps, sides, strict=True):
            statement = step.statement
            uses = ", by " + ", ".join(map(self._reference, step.uses)) if step.uses else ""
            reason = escape(step.rule) + uses + ("" if step.assumed else _MARKS[step.check])
            right = (r"\penalty50 " if side.width > _SHORT_SIDE else "") + _SIGNS[statement.sign]
            lines.append(
                f"\\lemmalabstep{{{self.label}:{step.number}}}{{{_formula(statement.left)}}}\n"
                f"  {{{right} {_formula(statement.right)}}}\n  {{{reason}}}"
            )
        return "\n".join(lines)

    def _conditions(self) -> str:
        """Each condition once, with those that say the same of different formulas joined."""
        alike: dict[str, dict[str, None]] = {}
        others: dict[str, None] = {}
        for step in self.derivation.steps:
            for each in step.conditions:
                if each.template.startswith("@ is ") and len(each.parts) == 1:
                    alike.setdefault(each.template.removeprefix("@ is "), {})[self._part(each.parts[0])] = None
                elif each.parts[-2:] == (step.statement.left, step.statement.right):
                    others[f"equation {self._reference(step.number)} has a solution"] = None
                else:
                    others[self._prose(each)] = None
        clauses = [f"{_listed(list(each))} {'is' if len(each) == 1 else 'are'} {what}" for what, each in alike.items()]
        return "; ".join([*clauses, *others])


def tag(source: Source) -> str:
    """How a fragment cites a work, since the paper around it has its own bibliography."""
    return escape(f"{source.work.authors.split()[-1]} {source.work.year}")


def _listed(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def _formula(term: Term) -> str:
    printed = piece(term)
    return printed.solid if printed.width <= _SHORT_FORMULA else printed.breakable
