"""Arrays of one entry, as in a model with a real state. They commute, and are written as their entries."""

from collections.abc import Iterable, Sequence

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.terms import Call, Identity, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.sequent import evaluated_parts
from lemmalab.verify.provers.prover import EVIDENT, Prover

ONE_ENTRY = ((1,), (1, 1))
_PARTS = ("entry", "matrix_entry", "row", "column")


def is_only_entry(term: Term) -> bool:
    """Whether it is the only entry, row or column of an array."""
    return is_call(term, *_PARTS) and term.operands[0].shape.count(1) == len(term.operands) - 1


def _by_its_entry(prover: Prover, array: Term) -> list[Inference]:
    if len(array.shape) == 2 and 1 in array.shape:
        name = "one-by-one" if array.shape == (1, 1) else "one-row" if array.shape[0] == 1 else "one-column"
        return prover.apply(name, EVIDENT, X=array)
    return prover.apply("one-entry-vector", EVIDENT, x=array) if array.shape == (1,) else []


def as_entry(prover: Prover, array: Term) -> Inference | None:
    """Returns the equation that writes an opaque array by its only entry, row or column."""
    if 1 not in array.shape:
        return None
    if array.shape in ONE_ENTRY and is_call(array, "vector", "rows"):
        number = next(x for x in evaluated_parts(array) if not x.shape)
        facts = prover.apply("vector-of-one-number", EVIDENT, a=number)
    else:
        is_unknown = isinstance(array, Symbol) or is_call(array, "member", "inverse")
        facts = _by_its_entry(prover, array) if is_unknown else []
    return next((each for each in facts if each.conclusion.left == array), None)


def of_entries(prover: Prover, equations: Iterable[Inference], terms: Sequence[Term]) -> list[Inference]:
    """Turns equations of arrays of one entry into scalar ones, and adds those of the formulas' inverses and entries."""
    ones, arrays = Call("ones", Zero(1)), [*equations, *_by_its_entry(prover, Zero(1))[1:]]
    for part in evaluated_parts(*terms):
        if is_call(part, "inverse") and part.shape == (1, 1):
            arrays += filter(None, [prover.identity(part.operands[0] @ part, Identity(1))])
        elif is_only_entry(part) and part.operands[0].operands:
            arrays += _by_its_entry(prover, part.operands[0])[:1]

    def scalar(fact: Inference) -> Inference | None:
        if fact.conclusion.left.shape not in ONE_ENTRY:
            return fact
        left, right = (fn.trace(x) if x.shape[1:] else ones @ x for x in sides_of(fact.conclusion))
        return prover.by_substitution(Proposition(left, "==", right), fact)

    return list(filter(None, map(scalar, arrays)))
