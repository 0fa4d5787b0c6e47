"""What a claim concludes, as formulas with a key to their symbols."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from lemmalab.theory.core import conclusions as form
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.latex.printer import DISPLAYED, latex

DISPLAY = (
    r"{\par\smallskip\raggedright\leftskip=2em\hangindent=2em\lineskip=3pt"
    r"\noindent$\displaystyle @$\par\smallskip}\noindent"
)
_SIGNS = {"<": "<", "<=": r"\le", "==": "="}
_MOST_RELATIONS = 8
_MARKED = re.compile(r"\$\$((?:\\.|[^$\\])*)\$\$|\$((?:\\.|[^$\\])*)\$|([^$]+)")
_KINDS: tuple[Literal["display", "math", "text"], ...] = ("display", "math", "text")  # of its groups


@dataclass(frozen=True)
class Span:
    """Plain text, or LaTeX for math mode."""

    kind: Literal["display", "math", "text"]
    text: str


def spans(marked: str) -> tuple[Span, ...]:
    """Our own text, with formulas between one dollar sign or two."""
    found = (each for match in _MARKED.finditer(marked) for each in zip(_KINDS, match.groups(), strict=True))
    return tuple(Span(kind, text) for kind, text in found if text is not None)


def _relations(condition: form.Conclusion, chance: Term | None = None) -> Iterator[tuple[str, tuple[Term, ...]]]:
    """Each as LaTeX, with the formulas in it."""
    match condition:
        case form.Relation() | form.InExpectation():
            relation = condition if isinstance(condition, form.Relation) else condition.relation
            left, right = (DISPLAYED(side).breakable for side in (relation.left, relation.right))
            left = left if relation is condition else rf"\mathbb{{E}}[{left}]"
            sure = rf"\quad \text{{with probability }} {latex(1 - chance)}" if chance is not None else ""
            yield f"{left} {_SIGNS[relation.sign]} {right}{sure}", (relation.left, relation.right)
        case form.AllOf():
            for part in condition.parts:
                yield from _relations(part, chance)
        case form.ForEach() | form.ForAll():
            yield from _relations(condition.body, chance)
        case form.WithProbability():
            yield from _relations(condition.body, condition.failure)
        case form.Provided(condition=form.Relation() as premise):
            (given, terms), *_ = _relations(premise)
            yield from (
                (rf"{text} \quad \text{{if }} {given}", own + terms) for text, own in _relations(condition.body, chance)
            )
        case form.Provided():
            yield from (
                (rf"{text} \quad \text{{where it applies}}", own) for text, own in _relations(condition.body, chance)
            )


def concluded(conclusion: form.Conclusion, formulas: Mapping[Symbol, Term]) -> tuple[Span, ...]:
    """The relations, their symbols' formulas, and what those symbols mean. Facts and proofs give nothing."""
    found = dict(_relations(conclusion))
    relations = list(found.items())[:_MOST_RELATIONS]
    named = [each for each in symbols(*(term for _, terms in relations for term in terms)) if each.latex]
    shown = [Span("display", text) for text, _ in relations]
    if len(found) > len(relations):
        shown.append(Span("text", f"and {len(found) - len(relations)} more. "))
    for symbol in (each for each in named if each in formulas):
        shown.append(Span("display", f"{latex(symbol)} := {DISPLAYED(formulas[symbol]).breakable}"))
    explained = [
        each
        for each in symbols(*named, *(formulas[each] for each in named if each in formulas))
        if each.latex and each.meaning
    ]
    for symbol in explained:
        shown += [
            Span("math", latex(symbol)),
            Span("text", f": {symbol.meaning}{'.' if symbol is explained[-1] else '; '}"),
        ]
    return tuple(shown)
