"""One derivation as a section: its prose, its aligned steps with their reasons, its tables and its side conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from lemmalab.theory.core.derivation import Block, Definition, Derivation, Heading, Prose, Step, Table
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.source import Source
from lemmalab.theory.core.terms import Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex.printer import DISPLAYED, FLAT, Printer
from lemmalab.theory.latex.tables import table
from lemmalab.theory.latex.text import escape

# TeX itself breaks the long formulas, so they fit whatever the page. Short left sides share a column, and a reason
# goes at the end of its formula's last line, or under it if there is no room.
MACROS = r"""\ifdefined\lemmalabstep\else
\newlength{\lemmalabcolumn}\newlength{\lemmalabwidth}
\newcommand{\lemmalabalign}[1]{\par\settowidth{\lemmalabcolumn}{\begin{tabular}{@{}l@{}}#1\end{tabular}}%
  \addtolength{\lemmalabcolumn}{1em}\nopagebreak[2]}
\newcommand{\lemmalabstep}[4]{\par\addvspace{5pt plus 2pt}\begingroup\refstepcounter{equation}\label{#1}%
  \rightskip=3em plus 1fil \parfillskip=0pt \binoppenalty=10000 \relpenalty=10000 \interlinepenalty=10000
  \medmuskip=4mu \thickmuskip=5mu \lineskip=3pt \lineskiplimit=3pt
  \hangindent=\dimexpr\lemmalabcolumn+1.5em\relax \noindent
  \settowidth{\lemmalabwidth}{$\displaystyle#2$}%
  \ifdim\lemmalabwidth<\lemmalabcolumn\hspace*{\dimexpr\lemmalabcolumn-\lemmalabwidth}\else\hspace*{1em}\fi
  $\displaystyle#2#3$\nobreak\hfill\penalty0\quad\mbox{}\nobreak\hfill\settowidth{\lemmalabwidth}{\footnotesize#4}%
  {\footnotesize\ifdim\lemmalabwidth<.7\linewidth\mbox{#4}\else\parbox[b]{.7\linewidth}{\raggedleft#4}\fi}%
  \rlap{\makebox[3em][r]{(\theequation)}}\par\endgroup\addvspace{6pt plus 2pt}}
\newcommand{\lemmalabsymbol}[1]{\hangindent=4.5em\settowidth{\lemmalabwidth}{$#1$\enspace}%
  \ifdim\lemmalabwidth<4.5em\makebox[4.5em][l]{$#1$}\else$#1$\enspace\fi}
\fi"""

LEGEND = (
    r"Each step gives its reason and the steps that it uses. A tick (\checkmark) means that a machine has checked that "
    "it follows: a matrix identity for all dimensions, as a multiple of known equations and again on random matrices, "
    "and an inequality by the sign of a difference, or by a proof from squares and classical inequalities. A diamond "
    r"($\diamond$) marks a definition whose printed form was checked to equal the expression that the derivation "
    r"arrives at. One marked \emph{stated} is a name or a choice, and is not derived. Where the numerical checks use "
    r"either, they evaluate this form. A step marked \emph{on paper} follows by the rule named and is not checked by "
    r"machine, and one marked \emph{cited} is a known result or comes from another section. Unmarked steps are "
    "definitions and hypotheses."
    "\n\n"
    r"\smallskip\noindent We write $\lVert\cdot\rVert$ for the spectral or Euclidean norm, $\lVert\cdot\rVert_F$ for "
    r"the Frobenius norm and $\lVert x\rVert_M^2$ for $x^\top M x$; $\operatorname{col}$ stacks blocks and "
    r"$\operatorname{diag}$ sets them on a diagonal; $\operatorname{dare}$ and $\operatorname{dlyap}$ solve the "
    r"discrete Riccati and Lyapunov equations; and $\operatorname{chol}$ is the Cholesky factor."
)

SIGNS = {"==": "=", ":=": ":=", "<=": r"\le", ">=": r"\ge", "<": "<", "<<": r"\preceq", "~": r"\asymp"}
_MARKS = {
    "checked": r"~\checkmark",
    "definition": "",
    "rule": r"; \emph{on paper}",
    "cited": r"; \emph{cited}",
    "rejected": r"; \textbf{rejected}",
}
_SHORT_SIDE = 12  # in characters: a left side up to this wide is aligned
_SHORT_FORMULA = 22  # one up to this wide never breaks
_COLUMN_FLOOR = 30  # keeps room in a narrow column for a fraction, which cannot break
_SHARED = 18  # and a definition up to this wide may share a row


@dataclass(frozen=True)
class Section:
    """`label` is unique to this section among all that a paper may hold."""

    derivation: Derivation
    label: str
    fragment: bool

    def paragraphs(self) -> Iterator[str]:
        """All that follows the heading."""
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
            return self._table(block)
        assert isinstance(block, Prose)
        return r"\noindent " + self.prose(block)

    def _table(self, block: Table) -> str:
        """Columns share the line by their widest formulas, and the table stays on one page."""
        columns = list(zip(*block.rows, strict=True))[1:]
        widest = [max(len(c) if isinstance(c, str) else DISPLAYED(c).width for c in column) for column in columns]
        widths = [width + _COLUMN_FLOOR for width in widest]
        shares = (0.07, *(0.93 * width / sum(widths) for width in widths))
        rows = [[self._cell(cell) for cell in row] for row in block.rows]
        return table([escape(text) for text in block.header], shares, rows, gap=r"* \noalign{\nobreak\vskip5pt}")

    def _cell(self, cell: Term | str) -> str:
        return escape(cell) if isinstance(cell, str) else rf"\lineskip=3pt $\displaystyle {formula(cell)}$"

    def prose(self, prose: Prose) -> str:
        """The sentence, with its parts put in."""
        return prose.filled(map(self._part, prose.parts))

    def _part(self, part: Term | Proposition | Step | Source | str) -> str:
        if isinstance(part, Step):
            return self._reference(part.number)
        if isinstance(part, Source):
            locator = escape(part.locator)
            return f"[{tag(part)}, {locator}]" if self.fragment else rf"\cite[{{{locator}}}]{{{part.work.key}}}"
        if isinstance(part, Proposition):
            return f"${relation(part, FLAT)}$"
        return escape(part) if isinstance(part, str) else f"${formula(part, FLAT)}$"

    def _reference(self, number: int) -> str:
        return rf"\eqref{{{self.label}:{number}}}"

    def _rows(self, steps: Sequence[Step]) -> list[list[Step]]:
        """Each step has a row, except that definitions with one reason share one if nothing refers to them."""
        cited = {number for step in self.derivation.steps for number in step.uses}
        prose = [block for block in self.derivation.blocks if isinstance(block, Prose)]
        cited.update(part.number for block in prose for part in block.parts if isinstance(part, Step))

        def kind(step: Step) -> object:
            alone = step.statement.sign != ":=" or step.number in cited or step.check == "rejected"
            return step.number if alone or DISPLAYED(step.statement.right).width > _SHARED else (step.rule, _mark(step))

        return [list(row) for _, row in groupby(steps, key=kind)]

    def _steps(self, steps: Sequence[Step]) -> str:
        rows = self._rows(steps)
        sides = [DISPLAYED(row[0].statement.left) for row in rows]
        short = dict.fromkeys(rf"$\displaystyle {side.solid}$" for side in sides if side.width <= _SHORT_SIDE)
        lines = [r"\lemmalabalign{" + r" \\ ".join(short) + "}"]
        for (step, *others), side in zip(rows, sides, strict=True):
            statement = step.statement
            uses = ", by " + ", ".join(map(self._reference, step.uses)) if step.uses else ""
            mark = _mark(step) if all(each.check == step.check for each in others) else ""
            right = (r"\penalty50 " if side.width > _SHORT_SIDE else "") + SIGNS[statement.sign]
            more = "".join(f",\\penalty20\\quad\n  {relation(each.statement)}" for each in others)
            lines.append(
                f"\\lemmalabstep{{{self.label}:{step.number}}}{{{formula(statement.left)}}}\n"
                f"  {{{right} {formula(statement.right)}{more}}}\n  {{{escape(step.rule)}{uses}{mark}}}"
            )
        return "\n".join(lines)

    def _conditions(self) -> str:
        """Each condition once, with those that say the same of different formulas joined."""
        alike: dict[str, dict[str, None]] = {}
        others: dict[str, None] = {}
        solvable = []
        for step in self.derivation.steps:
            for each in step.conditions:
                if each.template.startswith("@ is ") and len(each.parts) == 1:
                    alike.setdefault(each.template.removeprefix("@ is "), {})[self._part(each.parts[0])] = None
                elif each.parts[-2:] == (step.statement.left, step.statement.right):
                    solvable.append(self._reference(step.number))
                else:
                    others[self.prose(each)] = None
        clauses = [f"{_listed(list(each))} {'is' if len(each) == 1 else 'are'} {what}" for what, each in alike.items()]
        if solvable:
            clauses.append(f"{_listed(solvable)} can be solved")
        return "; ".join([*clauses, *others])


def tag(source: Source) -> str:
    """How a fragment cites a work, since the paper around it has its own bibliography."""
    return escape(f"{source.work.authors.split()[-1]} {source.work.year}")


def _listed(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def _mark(step: Step) -> str:
    if isinstance(step.justification, Definition) and step.justification.stated and step.check != "rejected":
        return r"; \emph{stated}"
    if step.check == "checked" and step.statement.sign == ":=":
        return r"~$\diamond$"
    return "" if step.assumed else _MARKS[step.check]


def relation(statement: Proposition, show: Printer = DISPLAYED) -> str:
    """The proposition, for math mode."""
    if is_call(statement.left, "holds"):
        return formula(statement.left, show)
    return f"{formula(statement.left, show)} {SIGNS[statement.sign]} {formula(statement.right, show)}"


def formula(term: Term, show: Printer = DISPLAYED) -> str:
    """The formula, for math mode. Only a long one may break."""
    printed = show(term)
    return printed.solid if printed.width <= _SHORT_FORMULA else printed.breakable
