"""Formulas as a user would type them, so that a message can offer a line to paste."""

from collections.abc import Mapping

from lemmalab.theory.core.records import ATOM, CASES, PRODUCT, SUM, Notation
from lemmalab.theory.core.terms import Compound, Identity, Number, Size, Symbol, Term


def spelled(term: Term, names: Mapping[Term, str], least: int = CASES) -> str:
    """The formula in the language of statements, with `names` for the parts that have one."""
    if term in names:
        return names[term]
    if isinstance(term, Symbol):
        return term.typed_name
    if isinstance(term, Number):
        text, binding = str(term.value), ATOM if str(term.value).isdigit() else PRODUCT
    elif isinstance(term, Size):
        text, binding = str(term.args[0]).replace("**", "^"), ATOM if term.args[0].is_Atom else SUM
    elif isinstance(term, Compound):
        record = term.record
        notation = record.spelling or Notation((record.function or record).name + "({all})")
        text, binding = notation.text(term, lambda each, tight: spelled(each, names, tight)), notation.binding
    else:
        sizes = [str(size).replace("**", "^") for size in term.shape]
        text = f"eye({sizes[0]})" if isinstance(term, Identity) else f"zeros({', '.join(sizes)})"
        return text if len(sizes) == 2 else "0"
    return text if binding >= least else f"({text})"
