"""Formulas as a user would type them, so that a message can offer a line to paste."""

from collections.abc import Mapping

from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term
from lemmalab.theory.core.traversal import children
from lemmalab.theory.language.builtins import GUARDS

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_INFIX = {
    "add": (" + ", _SUM),
    "times": (" * ", _PRODUCT),
    "divide": (" / ", _PRODUCT),
    "matmul": (" @ ", _PRODUCT),
    "dot": (" @ ", _PRODUCT),
    "power": ("^", _POWER),
}
# {all} is all the operands, and {size} the length of the last. Any other operation is called by its own name.
_CALLS = {
    "inverse": "inv({all})",
    "norm": "norm({all}, 2)",
    "frobenius": "norm({all}, 'fro')",
    "nuclear": "norm({all}, 'nuc')",
    "norm_one": "norm({all}, 1)",
    "norm_infinity": "norm({all}, inf)",
    "min_entry": "min({all})",
    "max_entry": "max({all})",
    "vector": "[{all}]",
    "rows": "[{all}]",
    "beside": "[{all}]",
    "above": "block([{all}])",
    "ones": "ones({size})",
    "seq": "seq({size})",
    "rowmax": "rowmax({0}, ...)",
    "gradient": "grad({2}, ...)",
    "iterate": "iterate(..., {3}, {4})",
}


def spelled(term: Term, names: Mapping[Term, str], least: int = _SUM) -> str:
    """The formula in the language of statements, with `names` for the parts that have one."""
    if term in names or isinstance(term, Symbol):
        return names[term] if term in names else term.name.split()[0]
    sizes = [str(size).replace("**", "^") for size in term.shape]
    if isinstance(term, Number):
        text, binding = str(term.value), _ATOM if str(term.value).isdigit() else _PRODUCT
    elif not isinstance(term, Call):
        text = f"eye({sizes[0]})" if isinstance(term, Identity) else f"zeros({', '.join(sizes)})"
        return text if len(sizes) == 2 else "0"
    else:
        text, binding = _call(term, names)
    return text if binding >= least else f"({text})"


def _call(term: Call, names: Mapping[Term, str]) -> tuple[str, int]:
    operation, (first, *others) = term.operation.removeprefix("entrywise_"), children(term)
    if operation in GUARDS:
        return spelled(first, names), _SUM
    if operation == "negate":
        return "-" + spelled(first, names, _PRODUCT), _PRODUCT
    if operation == "transpose":
        return spelled(first, names, _ATOM) + ".T", _ATOM
    if operation in _INFIX:
        sign, binding = _INFIX[operation]
        left = spelled(first, names, _ATOM if operation == "power" else binding)
        parts = [left, *(spelled(each, names, binding + 1) for each in others)]
        return sign.join(parts).replace(" + -", " - "), binding
    operands = [spelled(each, names) for each in term.operands]
    size = str((*term.shape, 1)[0]).replace("**", "^")
    template = _CALLS.get(operation, operation + "({all})")
    return template.format(*operands, all=", ".join(operands), size=size), _ATOM
