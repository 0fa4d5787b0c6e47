"""Formulas as plain text, for side conditions and messages."""

from lemmalab.theory.core.terms import Compound, Defined, Identity, Number, Over, Size, Symbol, Term
from lemmalab.theory.core.traversal import is_call

_JOINED = {"times": " ", "matmul": " ", "divide": "/", "power": "^", "dot": "'"}
_AFTER = {"transpose": "'", "inverse": "^-1"}


def plain(term: Term) -> str:
    """The formula on one line, with ' for the transpose and the symbols' names for the symbols."""
    if isinstance(term, Symbol):
        return term.name.partition(" bound ")[0]  # the variable of a loop has a longer name, which keeps it apart
    if isinstance(term, Number | Size):
        return str(term.args[0])
    if isinstance(term, Defined):
        return term.name.name + (f"({', '.join(map(plain, term.range))})" if term.range else "")
    if isinstance(term, Over):
        return f"{term.operation}_{term.index.letter}({plain(term.body)})"
    if not isinstance(term, Compound):
        return "I" if isinstance(term, Identity) else "0"
    if term.operation == "add":
        return " + ".join(map(plain, term.operands)).replace("+ -", "- ")
    if term.operation == "negate":
        return "-" + _bracketed(term.operands[0], "add", "negate")
    if term.operation in _AFTER:
        return _bracketed(term.operands[0], "add", "negate", *_JOINED) + _AFTER[term.operation]
    if (
        term.operation == "dot"
        and is_call(left := term.operands[0], "matmul")
        and is_call(left.operands[0], "transpose")
    ):
        x, *rest = (left.operands[1], *left.operands[0].operands, term.operands[1])  # this is how x @ M @ y is stored
        first = _bracketed(x, "add", "negate", *_JOINED) + "'"
        return " ".join([first, *(_bracketed(each, "add", "negate", "divide") for each in rest)])
    if term.operation in _JOINED:
        loose = ("divide",) if _JOINED[term.operation] == " " else tuple(_JOINED)
        return _JOINED[term.operation].join(_bracketed(each, "add", "negate", *loose) for each in term.operands)
    if term.operation == "chain":
        links = (f" {each.operation} {plain(each.operands[1])}" for each in term.operands[1:])
        return plain(term.operands[0]) + "".join(links)
    if term.record.lazy and (spelling := term.record.spelling):
        text = spelling.text(term, lambda each, _: _bracketed(each, "and", "or"))
        return f"({text})" if term.operation == "when" else text
    return f"{term.operation}({', '.join(map(plain, term.operands))})"


def _bracketed(term: Term, *loose: str) -> str:
    compound = isinstance(term, Number | Size) and not str(term.args[0]).isalnum()
    return f"({plain(term)})" if compound or is_call(term, *loose) else plain(term)
