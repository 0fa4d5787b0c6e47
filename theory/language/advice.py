"""What people type first, and the spelling that works."""

from collections.abc import Sequence

from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.language.tokens import Node

_OPERATORS = (
    *"+-*/@^(,[:=~",
    "in",
    "..",
    "<",
    "<=",
    ">",
    ">=",
    "==",
    "!=",
    "<<",
    ">>",
    "and",
    "or",
    "not",
    "if",
    "else",
)


def for_token(tokens: Sequence[Node], position: int) -> str:
    """Advice for a token that cannot stand where it does, or nothing."""
    token = tokens[position]
    if token.text == "=":
        return "write equality as ==, and an inequality as <= or >="
    after_value = position and tokens[position - 1].text not in _OPERATORS
    if after_value and (token.kind in ("name", "number") or token.text == "("):
        return "write a product with * or @"
    return ""


def for_name(node: Node, declared: Sequence[str], built_in: Sequence[str]) -> str:
    """The message about a name that has no meaning."""
    if hint := _INSTEAD.get(node.text):
        return f"unknown name '{node.text}'; {hint}"
    if node.kind == "call":
        return unknown("function", node.text, [*built_in, *declared])
    return unknown("name", node.text, declared) if declared else f"unknown name '{node.text}'; declare it under vars"


def for_node(node: Node) -> str:
    """The message about something that is not a value, where one is wanted."""
    if node.kind == "generator":
        return "a generator stands alone inside a call such as sum(...), or inside [...] for a vector"
    return "text in quotes is not a value" if node.kind == "text" else "a colon stands only in M[i, :] or M[:, j]"


def for_value_called(node: Node, *, family: bool) -> str:
    """The message about brackets after something that is not a function."""
    if family and node.kind == "call":
        return f"{node.text} is a family; write a member as {node.text}[t]"
    return f"'{node.text}' is a value here, not a function; write a product with * or @"


_INSTEAD = {
    "T": "declare it under vars, or write a transpose as A.T",
    "I": "write the identity as eye(n)",
    "ln": "write log",
    "λ_max": "write lambda_max",
    "λ_min": "write lambda_min",
}


def for_kind(node: Node, kinds: Sequence[str]) -> str:
    """The message about something that stands where a kind or a range is wanted."""
    written = node.parts[0]
    if node.kind == "range":
        return "write it as integer in [a, b]; a family is x[i]: KIND for i in a..b"
    if written.kind not in ("name", "call"):
        return f"expected a range a..b, an interval, or a kind: one of {', '.join(kinds)}"
    return unknown("kind", written.text, kinds)


def for_circle(name: str) -> str:
    """The message about a definition that uses itself."""
    return f"{name} depends on itself; write a recursion as {name}[0] = ... and {name}[t+1] = ... for t in 0..T-1"
