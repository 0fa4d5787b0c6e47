"""The report as a LaTeX document for pdflatex."""

from collections.abc import Iterator, Sequence

from lemmalab.theory.latex.claims import DISPLAY, Span
from lemmalab.theory.latex.document import standalone
from lemmalab.theory.latex.tables import table
from lemmalab.theory.latex.text import escape
from lemmalab.verify.report.contents import Entry, Report, Row

_AXIS = 84  # points
_MARKS = {"observed": r"\circle*{4}", "simulated": r"\circle{5}", "bound": r"\line(0,1){5}\line(0,-1){5}"}
_LONGEST = 2000  # characters of a line of text


def _text(text: str, *, narrow: bool = False) -> str:
    return escape(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…", narrow=narrow)


def _code(text: str) -> str:
    return rf"\texttt{{{_text(text)}}}".replace("'", r"\textquotesingle{}").replace(r"\\textquotesingle{}", r"\'")


def _spans(spans: Sequence[Span]) -> str:
    def one(span: Span) -> str:
        if span.kind == "text":
            before, after = (" " if end == " " else "" for end in (span.text[:1], span.text[-1:]))
            return before + _text(span.text) + after
        return f"${span.text}$" if span.kind == "math" else DISPLAY.replace("@", span.text) + " "

    return "".join(map(one, spans))


def _picture(row: Row) -> str:
    marks = "".join(rf"\put({place * _AXIS:.1f},3){{{_MARKS[side]}}}" for side, place in row.marks.items())
    return rf"\begin{{picture}}({_AXIS},7)\put(0,3){{\line(1,0){{{_AXIS}}}}}{marks}\end{{picture}}"


def _entry(entry: Entry) -> Iterator[str]:
    result = entry.result
    yield rf"\subsection{{{_text(result.claim)}: {result.verdict.word}}}\label{{{entry.anchor}}}"
    yield rf"\textbf{{{_text(result.title)}.}} {_text(result.statement)}"
    if result.mathematics:
        yield _spans(result.mathematics)
    facts = [(label, r"\newline ".join(map(_text, lines))) for label, lines in entry.facts]
    if entry.witness:
        facts.append(("Witness", r"\newline ".join(map(_code, entry.witness))))
    yield from (rf"{{\small\hangindent=2em\textbf{{{label}.}} {text}\par}}" for label, text in facts)
    if entry.rows:
        rows = [
            (
                f"{_text(row.label)}: {row.status}",
                _text(row.observed),
                _text(f"{row.sign} {row.bound}"),
                row.ratio,
                _picture(row),
            )
            for row in entry.rows
        ]
        if entry.axis:
            rows.append(("", "", "", "", rf"\makebox[{_AXIS}pt]{{\tiny " + r"\hfill ".join(entry.axis) + "}"))
        yield table(
            ("Relation", "Observed", "Bound", "Ratio", r"$\bullet$ observed, $|$ bound"),
            (0.29, 0.2, 0.17, 0.11, 0.23),
            rows,
        )
    yield rf"{{\small {entry.command[0]}: {_code(entry.command[1])}\par}}"


def _body(report: Report) -> Iterator[str]:
    yield r"\begin{center}\LARGE lemmalab report\end{center}\raggedright\parskip=3pt"
    yield rf"\section*{{Summary}}{_text(report.headline)}"
    yield table(
        ("", "Verdict", "Meaning"),
        (0.08, 0.2, 0.72),
        [(str(count), word, meaning) for word, count, meaning in report.counts],
    )
    yield from (rf"\textbf{{Error.}} {_text(error)}" for error in report.errors)
    if report.attention:
        yield r"\subsection*{What did not hold, or was not as expected}"
        rows = [
            (
                group[0].result.verdict.word,
                _text(group[0].result.claim),
                ", ".join(rf"{_text(entry.result.case)} (\ref{{{entry.anchor}}})" for entry in group),
                why,
            )
            for group, why in report.attention
        ]
        yield table(("Verdict", "Claim", "Cases", ""), (0.13, 0.33, 0.38, 0.16), rows)
    yield f"Quote a verdict with its scope. In a figure, a ring marks a simulated value. {_text(report.provenance)}"
    for case, entries in report.cases:
        yield rf"\section{{{_text(case.name)}}}" + (_text(case.title) if case.title != case.name else "")
        for entry in entries:
            yield from _entry(entry)


def to_latex(report: Report) -> str:
    """The document. pdflatex needs two runs to resolve its references."""
    return standalone("\n\n".join(_body(report)) + "\n")
