"""A statement as a paper would print it, so that its author sees what was understood; and a witness against it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import groupby
from typing import Any

from lemmalab.theory.core.chance import is_draw, sign_of_definition
from lemmalab.theory.core.generators import Clause, unpacked
from lemmalab.theory.core.terms import Defined, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.language.definitions import Use
from lemmalab.theory.language.instances import at_sizes, flattened
from lemmalab.theory.language.member_text import member_latex
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.notation import LemmaNotation, is_restatement
from lemmalab.theory.language.statement import Line, Link, Statement
from lemmalab.theory.language.variables import Interval, Variable
from lemmalab.theory.language.variants import at_variant, variant_of, whole_name
from lemmalab.theory.latex.claims import DISPLAY, Span
from lemmalab.theory.latex.layout import Piece
from lemmalab.theory.latex.printer import DISPLAYED, FLAT, latex
from lemmalab.theory.operations.generators import print_loops

Printed = dict[str, list[str]]  # the formulas of definitions, by their printed names

_WORDS = {
    "symmetric": "symmetric",
    "psd": "symmetric positive semidefinite",
    "pd": "symmetric positive definite",
    "stable": "of spectral radius below 1",
    "hurwitz": "Hurwitz",
    "simplex": "nonnegative with sum 1",
    "stochastic": "nonnegative with row sums 1",
    "convex_set": "closed, convex and not empty",
}
_DOMAINS = {"function": r"\colon @ \to \mathbb{R}", "operator": r"\colon @ \to @", "convex_set": r"\subseteq @"}


def _end(value: Fraction) -> str:
    if 10**6 % value.denominator or value.denominator <= 4 or abs(value) < Fraction(1, 10**4):
        return FLAT(Number(value)).solid
    whole, millionths = divmod(int(abs(value) * 10**6), 10**6)
    return f"{'-' if value < 0 else ''}{whole}.{millionths:06}".rstrip("0")


def _range(ends: Interval) -> str:
    opening = "(" if ends.low is None or ends.low_open else "["
    closing = ")" if ends.high is None or ends.high_open else "]"
    low = r"-\infty" if ends.low is None else _end(ends.low)
    high = r"\infty" if ends.high is None else _end(ends.high)
    return f"{opening}{low}, {high}{closing}"


def _integers(ends: Interval) -> str:
    if ends.low is None:
        return r"\mathbb{Z}" if ends.high is None else rf"\{{\dots, {ends.high - 1}, {ends.high}\}}"
    if ends.high is None:
        return rf"\{{{ends.low}, {ends.low + 1}, \dots\}}"
    few = range(int(ends.low), int(ends.high) + 1) if ends.high - ends.low < 3 else (ends.low, r"\dots", ends.high)
    return rf"\{{{', '.join(map(str, few))}\}}"


def _declaration(variables: list[Variable], notation: LemmaNotation) -> str:
    first = variables[0]
    numbers = r"\mathbb{R}" if first.interval == Interval() else _range(first.interval)
    if first.kind == "integer":
        numbers = _integers(first.interval)
    sizes = notation.sizes(first.symbol)
    names = ", ".join(latex(notation(unpacked(each.members)[1] if each.members else each.symbol)) for each in variables)
    loops = unpacked(notation(first.members))[0] if first.members else ()
    words = (_WORDS.get(first.kind), f"for ${print_loops(loops)}$" if loops else None)
    domain = _DOMAINS.get(first.kind, r"\in @").replace("@", f"{numbers}^{{{sizes}}}" if sizes else numbers)
    return " ".join([f"${names} {domain}$", *filter(None, words)])


def _likeness(variable: Variable) -> object:
    """Variables that are alike in this share a declaration."""
    loops = print_loops(unpacked(variable.members)[0]) if variable.members else ""
    return variable.kind, variable.interval, variable.symbol.shape, loops


def _constants(statement: Statement, notation: LemmaNotation) -> Iterator[str]:
    """Those that have a name. One that an O stands for needs no words."""
    in_orders = {part.operands[0] for part in subterms(*statement.sides) if is_call(part, "order")}
    symbols, phrases = {each.symbol.name: latex(notation(each.symbol)) for each in statement.variables}, []
    for each in (each for each in statement.constants if each.symbol not in in_orders):
        own = ", ".join(symbols.get(name) or latex_name(name) for name in each.may_depend_on or ())
        declared = _declaration([each], notation)
        phrases.append(
            f"a constant {declared} that depends only on ${own}$" if own else f"an absolute constant {declared}"
        )
    if phrases:
        yield f"There is {', and '.join(phrases)}, for which the following holds."


def _relations(line: Line, notation: LemmaNotation, text: Callable[[Piece], str]) -> Iterator[str]:
    for written in dict.fromkeys(link.written for link in line):
        assert written is not None
        yield text(DISPLAYED(notation(written)))


def _arguments(use: Use, notation: LemmaNotation, *, shapes: bool) -> str:
    """The values of the arguments that set a size, and with `shapes` the shapes of the others."""
    values, parts = dict(use.sizes), []
    for parameter in use.call.variables:
        name, sizes = latex(notation(parameter)), notation.sizes(parameter)
        if parameter in values:
            parts.append(f"{name} = {latex(notation(values[parameter]))}")
        elif shapes:
            parts.append(rf"{name} \in \mathbb{{R}}" + (f"^{{{sizes}}}" if sizes else ""))
    return r",\ ".join(parts)


def _definition(uses: list[Use], notation: LemmaNotation, text: Callable[[Piece], str]) -> Iterator[str]:
    """One formula for each body that the uses of one definition give it."""
    bodies: dict[str, list[Use]] = {}
    for use in {(each.call.variables, each.call.body, each.sizes): each for each in uses}.values():
        bodies.setdefault(text(DISPLAYED(notation(use.call.body))), []).append(use)
    call = uses[0].call
    head = latex(notation(Defined(call.name, call.variables, call.variables, call.body)))
    shapes = len(bodies) > 1 and len({use.call.variables for use in uses}) > 1
    for body, alike in bodies.items():
        cases = r" \text{ or } ".join(dict.fromkeys(_arguments(use, notation, shapes=shapes) for use in alike))
        yield f"{head}{sign_of_definition(call.body)}{body}" + (rf" \quad \text{{for }} {cases}" if cases else "")


def _clause(clause: Term, notation: LemmaNotation, text: Callable[[Piece], str]) -> str:
    loops, element = unpacked(notation(clause))
    return text(DISPLAYED(element)) + (rf" \quad \text{{for }} {print_loops(loops)}" if loops else "")


def _defined(statement: Statement, notation: LemmaNotation, text: Callable[[Piece], str]) -> Printed:
    """A clause such as x[0] = x0 is left out, since its two sides are printed alike."""
    grouped: dict[str, list[Any]] = {}
    for each in statement.definitions:
        symbol = each.call.name if isinstance(each, Use) else Clause.of(each).family
        if isinstance(each, Use) or not is_restatement(each):
            grouped.setdefault(latex(notation(symbol)), []).append(each)
    return {
        name: list(
            _definition(own, notation, text) if isinstance(own[0], Use) else (_clause(x, notation, text) for x in own)
        )
        for name, own in grouped.items()
    }


def _paragraphs(
    statement: Statement,
    notation: LemmaNotation,
    display: str,
    text: Callable[[Piece], str],
    earlier: Printed,
    *,
    recall: bool = True,
    where_defined: bool = False,
) -> Iterator[str]:
    """`display` is the template of a displayed formula. Definitions that are not among the `earlier` ones join them."""

    def displayed(formulas: Iterable[str]) -> list[str]:
        return [display.replace("@", each) for each in formulas]

    alike = groupby((each for each in statement.variables if each not in statement.constants), _likeness)
    declared = [_declaration(list(group), notation) for _, group in alike]
    constants = list(_constants(statement, notation))
    parts = [*([f"Let {'; '.join(declared)}."] if declared else []), *constants]
    defined = _defined(statement, notation, text)
    new = {name: formulas for name, formulas in defined.items() if earlier.get(name) != formulas}
    earlier.update(new)
    if recall and (known := [f"${name}$" for name in defined if name not in new]):
        parts.append(f"Define {', '.join(known)} as before{', and' if new else '.'}")
    elif new:
        parts.append("Define")
    parts += displayed(formula for formulas in new.values() for formula in formulas)
    if any(map(is_draw, subterms(*statement.sides))) and (new or recall):
        parts.append("Each draw is independent of the others, given its parameters.")
    if statement.assumptions:
        parts += [
            "Assume that",
            *displayed(x for line in statement.assumptions for x in _relations(line, notation, text)),
        ]
    if (constants and parts[-1:] == constants and not where_defined) or (parts and not statement.claim):
        yield from parts
    elif parts:
        yield from (*parts, "Then, wherever it is defined," if where_defined else "Then")
    yield from displayed(_relations(statement.claim, notation, text))


def _breakable(piece: Piece) -> str:
    return piece.breakable


def body(statement: Statement, earlier: Printed, *, where_defined: bool) -> str:
    """The text of the lemma, as LaTeX that breaks its long formulas. It only names the `earlier` definitions."""
    notation = LemmaNotation(statement)
    return "\n".join(_paragraphs(statement, notation, DISPLAY, _breakable, earlier, where_defined=where_defined))


def step(statement: Statement, claim: Statement, earlier: Printed) -> str:
    """A step in the proof of a claim, with only those variables and definitions that are new."""
    stated = {each.symbol for each in claim.variables if each.may_depend_on is None}
    own = replace(statement, variables=tuple(x for x in statement.variables if x.symbol not in stated), assumptions=())
    return "\n".join(_paragraphs(own, LemmaNotation(statement), DISPLAY, _breakable, earlier, recall=False))


def parts(statement: Statement, link: Link) -> list[str]:
    """One link of the claim without its loops, and then its two sides, if it has them, in their written order."""
    assert link.written is not None
    relation = LemmaNotation(statement)(link.written)
    relation = unpacked(relation.operands[0])[1] if link.loops else relation
    if is_call(relation, "chain"):
        relation = relation.operands[[each for each in statement.claim if each.written == link.written].index(link)]
    sides = () if link.is_logical or is_call(link.right, "stabilizable") else relation.operands[:2]
    return [FLAT(each).breakable for each in (relation, *sides)]


def markdown(statement: Statement) -> str:
    """The lemma as Markdown, for a notebook."""
    return "\n\n".join(_paragraphs(statement, LemmaNotation(statement), "$$@$$", lambda piece: piece.solid, {}))


def marked(statement: Statement) -> str:
    """The lemma on one line for a report, with its formulas between dollar signs."""
    return " ".join(_paragraphs(statement, LemmaNotation(statement), "$$@$$", _breakable, {}))


def as_text(text: str) -> str:
    """Anyone's text, for a notebook: every sign is a character reference, so none is markup or mathematics."""
    return "".join(each if each.isalnum() or each in " ,.;" else f"&#{ord(each)};" for each in text).replace(
        "&#36;", "<span>&#36;</span>"
    )


def as_markdown(spans: Iterable[Span]) -> str:
    """Text and formulas, for a notebook."""
    forms = {"display": "\n\n$$@$$\n\n", "math": "$@$"}
    formulas = ((x.kind, re.sub(r"\\penalty\d+", "", x.text)) for x in spans)
    return "".join(as_text(text) if kind == "text" else forms[kind].replace("@", text) for kind, text in formulas)


def array(rows: Sequence[Sequence[str]]) -> str:
    """A matrix of these entries."""
    entries = r" \\ ".join(" & ".join(row) for row in rows)
    return rf"\left[\begin{{array}}{{{'r' * len(rows[0])}}} {entries} \end{{array}}\right]"


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return member_latex(value, _value)
    if not isinstance(value, list):
        return FLAT(Number(Fraction(value))).solid
    return array([list(map(_value, row if isinstance(row, list) else [row])) for row in value])


def witness_formulas(statement: Statement, witness: Mapping[str, Any]) -> list[str]:
    """One equation for each variable, for math mode."""
    variant = variant_of(statement, witness) if statement.variants else None
    statement, witness = at_variant(statement, witness)
    notation = LemmaNotation(statement)
    sizes, values = flattened(statement, witness)
    given = (each.symbol for each in at_sizes(statement, sizes).variables if each.may_depend_on is None)

    def name(symbol: Symbol) -> str:
        whole = whole_name(variant, symbol.name) if variant else symbol.name
        return latex(notation(symbol)) if whole == symbol.name else latex_name(whole)

    return [f"{name(symbol)} = {_value(values[symbol.name])}" for symbol in given]


def counterexample(statement: Statement, witness: Mapping[str, Any], sides: str) -> str:
    """A paragraph of LaTeX, which needs amsmath. `sides` is the sentence that says what fails."""
    values = ", \\quad\n".join(f"${formula}$" for formula in witness_formulas(statement, witness))
    where = f" at\n{values}" if values else ""
    return (
        f"{{\\raggedright\\lineskip=3pt\\noindent\\textbf{{Counterexample.}} The claim fails{where}.\n{sides}\\par}}\n"
    )
