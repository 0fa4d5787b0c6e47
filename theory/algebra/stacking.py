"""From one equation for each member of an index to one equation for all: block diagonals and stacks pushed inwards."""

from lemmalab.theory.core.terms import Call, Identity, Over, Term
from lemmalab.theory.core.traversal import is_constant, rebuilt

_BLOCKWISE = {"diagonal": ("add", "negate", "matmul", "transpose", "inverse"), "above": ("add", "negate")}


def distribute(term: Term) -> Term:
    """An equal formula in which diagonals and stacks hold as little as possible."""
    term = rebuilt(term, [distribute(child) for child in term.operands])
    return push(term) if isinstance(term, Over) else term


def push(over: Over) -> Term:
    """Move one diagonal or stack inwards, or return it as it is."""
    kind, index, body = over.operation, over.index, over.body

    def inner(part: Term, operation: str = kind) -> Term:
        return push(Over(operation, index, part))

    if kind == "diagonal" and isinstance(body, Identity):
        return Identity(over.shape[0])
    if kind not in _BLOCKWISE or not isinstance(body, Call):
        return over
    if kind == "diagonal" and any(len(each.shape) == 1 for each in body.operands):
        return over
    if body.operation in _BLOCKWISE[kind]:
        return Call(body.operation, *map(inner, body.operands))
    if (
        body.operation == "times"
        and body.shape
        and all(each.shape or is_constant(each, index) for each in body.operands)
    ):
        return Call("times", *(inner(each) if each.shape else each for each in body.operands))
    if body.operation == "matmul":
        left, right = body.operands
        return inner(left) @ right if is_constant(right, index) else inner(left, "diagonal") @ inner(right)
    return over
