"""An optimum or a quantifier over a set, as Python for a witness's script. It calls the helper `optimum`."""

from lemmalab.theory.core.generators import bound_by, unpacked
from lemmalab.theory.core.records import CASES, SUM, Write
from lemmalab.theory.core.terms import Call, Compound, Domain, Term, Zero
from lemmalab.theory.language.inner_problems import OPERATIONS, regrouped, requirements
from lemmalab.theory.language.variables import SYMMETRIC_KINDS
from lemmalab.theory.operations.generators import loops_text

_ROOM = "1e-7"  # by which a strict inequality must hold


def _slacks(relation: Term, write: Write) -> str:
    """A vector that has no negative entry where the relation is true."""
    assert isinstance(relation, Compound)
    name, operands = relation.operation, relation.operands
    if name in ("<<", ">>"):
        return f"la.eigvalsh({write(operands[2], CASES)})"
    if name in ("<", "<=", ">", ">=", "=="):
        smaller, larger = operands[::-1] if name.startswith(">") else operands
        gap = f"np.ravel({write(larger - smaller, CASES)})"
        return f"np.outer([1, -1], {gap}).ravel()" if name == "==" else gap if "=" in name else f"{gap} - {_ROOM}"
    if name in ("not", "!="):
        return f"[-min({_slacks(operands[0] if name == 'not' else Call('==', *operands), write)}) - {_ROOM}]"
    if name not in ("and", "or", "all_of", "any_of"):
        return f"[0 if {write(relation, SUM)} else -1]"
    loops, element = unpacked(operands[0])
    parts = (
        f"{_slacks(element, write)} {loops_text(loops, write, numpy=True)}"
        if loops
        else ", ".join(_slacks(x, write) for x in operands)
    )
    return f"np.hstack([1, *[{parts}]])" if name in ("and", "all_of") else f"[max(map(min, [{parts}]), default=-1)]"


def _like(domain: Term, write: Write) -> str:
    """An array of the variable's shape, which holds 1 for an integer, -1 for a symmetric matrix, and otherwise 0."""
    assert isinstance(domain, Domain)
    marks = {"integer": " + 1", **dict.fromkeys(SYMMETRIC_KINDS, " - 1")}
    return write(Zero(*domain.shape), SUM) + marks.get(domain.kind, "")


def inner_code(term: Term, write: Write) -> str:
    """The call, and the part of its result that is wanted."""
    if regrouped(term) != term:
        return f"({write(regrouped(term), CASES)})"
    name, (loops, element) = OPERATIONS[term.operation], unpacked(term.operands[0])
    relations, objective = requirements(loops), Zero() if name in ("all", "any") else element
    relations += [element] if name == "any" else [Call("not", element)] if name == "all" else []
    head = f"lambda {', '.join(write(x, SUM) for x in bound_by(loops))}:"
    likes = ", ".join(_like(loop.parts[0], write) for loop in loops if loop.variable is not None)
    slacks = ", ".join(_slacks(each, write) for each in relations)
    if name not in ("all", "any"):  # an infimum is the same over the closure
        slacks = slacks.replace(f" - {_ROOM}", "")
    least = write(-objective if name.endswith("max") else objective, CASES)
    call = f"optimum({head} {least}, {head} [{slacks}], {likes})"
    results = {"min": "{}[0]", "max": "(-{}[0])", "any": "np.isfinite({}[0])", "all": "np.isnan({}[0])"}
    return results.get(name, "{}[1]").format(call)
