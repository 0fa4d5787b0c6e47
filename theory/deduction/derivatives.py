"""A function grows from one end of an interval to the other if its derivative is not negative in between.

The terms are a formula f, a part x of it, a point a, and a new variable s. Write F(s) for f with s in place of x. The
conclusion is F(a) <= f. The first premise is a <= x or x <= a. The next ones, as many as the data says, may assume that
s lies strictly between the two. One gives the sign of F'(s), and the others include the `smoothness` of F. So F is
differentiable inside, and continuous on the closed interval since it is defined at both ends.
"""

from collections.abc import Iterator

from lemmalab.theory.algebra.calculus import differential
from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Number, Symbol, Term
from lemmalab.theory.core.traversal import mentioned, rebuilt, subterms
from lemmalab.theory.deduction.indices import POINT, is_local
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.quantifiers import require_any_value
from lemmalab.theory.deduction.replay import Discharged, Setting
from lemmalab.theory.deduction.scalars import SignedAlgebra
from lemmalab.theory.deduction.squares import slack

SMOOTH = (
    "add",
    "negate",
    "times",
    "divide",
    "power",
    "sqrt",
    "log",
    "exp",
    "sin",
    "cos",
    "sinh",
    "cosh",
    "tanh",
    "atan",
)


def moved(term: Term, old: Term, new: Term) -> Term:
    """The formula with one scalar for another, wherever only smooth operations on scalars lie above it."""
    if term == old or term.shape or not isinstance(term, Call) or term.operation not in SMOOTH:
        return new if term == old else term
    return rebuilt(term, [moved(each, old, new) for each in term.operands])


def smoothness(function: Term, s: Symbol) -> Iterator[Proposition]:
    """Conditions under which a formula of `moved` is differentiable in s."""
    for part in (each for each in subterms(function) if isinstance(each, Call) and s in mentioned(each)):
        first, last = part.operands[0], part.operands[-1]
        # u^v can jump at an end where both are 0.
        require(part.operation != "power" or s not in mentioned(first) & mentioned(last), "it varies all of a power")
        natural = isinstance(last, Number) and last.value.denominator == 1 and last.value > 0
        if part.operation in ("sqrt", "log") or (part.operation == "power" and not natural):
            yield Proposition(Number(0), "<", first)
        elif part.operation == "divide":
            yield Proposition(Number(0), "<", Call("abs", last))


def check_growth(step: Inference, budget: Budget) -> Discharged:
    """Raises `Rejected` unless the step follows, given that nothing else is assumed of its variable."""
    (f, x, a, s), (order, slope, *others) = step.terms, step.known[: 1 + step.data]
    require(is_local(s, POINT) and not any(each.shape for each in step.terms), "it varies what is not a scalar")
    assert isinstance(s, Symbol)
    function, signs = moved(f, x, s), {order.sign, slope.sign}
    require(signs <= {"<", "<="} and (order.left, order.right) in ((a, x), (x, a)), "its ends are not in order")
    require(set(smoothness(function, s)) <= set(others), "it is not shown to be differentiable")
    outward = differential(function, {s: Number(1 if order.left == a else -1)})
    difference = SignedAlgebra(budget, others).of(Call("add", slack(slope), -outward))
    require(difference == 0, "it has a wrong derivative")
    start = moved(f, x, a)
    allowed = [Proposition(start, "<=", f), *([Proposition(start, "<", f)] if signs == {"<"} else [])]
    require(step.conclusion in allowed, "the derivative does not give its conclusion")
    return [(), *[(Proposition(order.left, "<", s), Proposition(s, "<", order.right))] * step.data]


def _derivative(step: Inference, setting: Setting) -> Discharged:
    discharged = [*check_growth(step, setting.budget), *[()] * len(step.premises)]
    require_any_value(step.terms[3:], step, discharged, setting, *step.terms[:3])
    return discharged


METHODS = {"derivative": _derivative}
