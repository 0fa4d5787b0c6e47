"""Which trees are formulas. The constructors trust their callers, and a stored proof is not to be trusted.

The checkers read an operation by its name alone, and would not agree with one another on what -(a, b) or the sum of the
entries of a matrix is. An operation of which they know nothing is an unknown function, whatever its operands.
"""

from lemmalab.theory.core.chance import OUTCOME
from lemmalab.theory.core.generators import is_generator
from lemmalab.theory.core.shapes import same
from lemmalab.theory.core.terms import Bind, Call, Term

_AVERAGES = ("expectation", "almost_surely")
# For each binder, the numbers of its variables and of the formulas outside their scope. A recursion may bind several.
_BINDERS = {
    **{"for": (1, 2), "for_onward": (1, 1), "for_in": (1, 1), "iterate": (2, 2), "gradient": (1, 1)},
    **dict.fromkeys((*_AVERAGES, "recursion"), (1, 0)),
}
_JOINS = ("add", "times", "min", "max", "vector", "rows", "beside", "above", "diagonal")  # of any number of operands


def _binds_rightly(term: Bind) -> bool:
    variables, count = term.variables, 1 if term.kind == "recursion" else len(term.variables)
    distinct = len(set(variables)) == len(variables) and (OUTCOME in variables) == (term.kind in _AVERAGES)
    return distinct and _BINDERS.get(term.kind) == (count, len(term.range))


def _has_its_operands(term: Call) -> bool:
    name, shapes = term.operation.removeprefix("entrywise_"), [each.shape for each in term.operands]
    counted = name not in _JOINS or term.operation == "entrywise_times"
    if not shapes or (counted and term.record.sample and len(shapes) != len(term.record.sample.split())):
        return False
    if name == "mpow":
        return len(shapes[0]) == 2 and same(shapes[0], shapes[0][::-1]) and not shapes[1]
    if name != term.operation or name in ("sum", "ones"):
        wanted = [shapes[0], ()] if name == "power" else [shapes[0]] * len(shapes)
        return len(shapes[0]) == 1 and all(map(same, shapes, wanted))
    return True


def is_well_formed(term: Term) -> bool:
    """Whether the outermost operation has the operands that it takes."""
    if not isinstance(term, Call):
        return not isinstance(term, Bind) or _binds_rightly(term)
    if term.operation in (*_BINDERS, "domain"):
        return False
    return term.record.lazy or (_has_its_operands(term) and not any(map(is_generator, term.operands)))
