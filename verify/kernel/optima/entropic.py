"""The step of mirror descent: over a simplex, d + c'p + w sum(p log p) is least at p = softmax(-c / w), if w > 0.

That least value is d - w logsumexp(-c / w), since the objective exceeds it by w kl(p, softmax(-c / w)).
"""

from typing import Any

from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Call, Compound, Domain, Symbol, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.language.builtins import spread
from lemmalab.theory.language.inner_problems import name_of
from lemmalab.theory.operations.rules import each
from lemmalab.verify.kernel.optima.problems import Problem
from lemmalab.verify.kernel.scalars import OneSided

_NOT_CONVEX = "it is not shown to be convex"
_SUM = Symbol("the sum of p log p", "", "")


def _without_logarithms(term: Term, p: Symbol, logs: Symbol) -> Term:
    """The formula, with symbols for the logarithms of p and for the sum of p log p."""
    is_apart = name_of(term) or (isinstance(term, Bind) and p in term.variables)
    if is_apart or not isinstance(term, Compound) or p not in free_symbols(term):
        return term
    name, (first, *others) = term.operation.removeprefix("entrywise_"), term.operands
    if name in ("entropy", "kl") and first == p:
        return _SUM - Call("dot", p, each("log", others[0])) if others else -_SUM
    if name == "log":
        is_ratio = is_call(first, "divide", "entrywise_divide")
        top, *bottom = first.operands if is_ratio else [first]
        if (top == p or (is_call(top, "entry") and top.operands[0] == p)) and top.shape == term.shape:
            own = logs if top == p else top.with_operands([logs, *top.operands[1:]])
            return own - spread(each("log", bottom[0]), own) if bottom else own
    return term.with_operands([_without_logarithms(part, p, logs) for part in term.operands])


def optimum(problem: Problem, sign: int, *, point: bool) -> Any:
    """The least value of the element times the sign, or its point. None unless it has logarithms of probabilities."""
    (loop, *others), do, n = problem.loops, problem.reader, problem.own
    if others or loop.variable is None or not isinstance(domain := loop.parts[0], Domain) or domain.kind != "simplex":
        return None
    logs = Symbol("the logarithms of p", "", "", loop.variable.shape)
    if (element := _without_logarithms(problem.element, loop.variable, logs)) == problem.element:
        return None
    walk = problem.walk.given({logs: do.unknown([n]), _SUM: do.unknown([])})
    terms, zero = dict(do.terms(do("times", do.number(sign), walk(element)))), do.number(0)
    d, c = terms.pop(()), do("vector", *(terms.pop((i,), zero) for i in range(n)))
    first, *rest = (terms.pop((i, n + i), zero) for i in range(n))
    weight = do("add", first, terms.pop((2 * n,), zero))
    if terms or do.definitions or any(do.whole(do.minus(x, first)) != 0 for x in rest):
        raise OneSided("it is not a linear function plus a multiple of the entropy")
    if do.certain(is_convex := walk.given({_SUM: weight})(Call("<", 0, _SUM))) is False:
        raise OneSided(_NOT_CONVEX)
    scores = do("negate", do("divide", c, weight))
    found = do("softmax", scores) if point else do.minus(d, do("times", weight, do("logsumexp", scores)))
    if do.certain(is_convex):
        return found
    return do.where(is_convex, found, problem.outer.undefined(_NOT_CONVEX, loop.variable if point else _SUM))
