"""From an inner problem to its value, in any arithmetic that can solve a convex program."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from lemmalab.theory.core.terms import Term
from lemmalab.theory.language.inner_problems import OPERATIONS, regrouped
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.optima import closed_forms, entropic
from lemmalab.verify.kernel.optima.forms import Condition
from lemmalab.verify.kernel.optima.problems import Case, Problem
from lemmalab.verify.kernel.scalars import NoValue, OneSided
from lemmalab.verify.kernel.structure import connected

# Each takes the problem and conditions. The first also takes the objective, and whether its point is wanted.
Minimise = Callable[[Problem, list[Condition], Any, bool], Any]
Formula = Callable[..., Any]
_FORMULAS = (closed_forms.over_an_ellipsoid, closed_forms.unconstrained)
Satisfy = Callable[[Problem, list[Condition]], Any]


def _split(case: Case) -> tuple[list[Condition], list[Any]]:
    return [x for x in case if isinstance(x, Condition)], [x for x in case if not isinstance(x, Condition)]


def _by_formula(formulas: Sequence[Formula], problem: Problem, objective: Any, case: Case, point: bool) -> Any:
    for formula in formulas:
        with suppress(NoValue):
            if (found := formula(problem, objective, case, point=point)) is not None:
                return found
    return None


def optimum(walk: Walker, term: Term, minimise: Minimise, formulas: Sequence[Formula] = _FORMULAS) -> Any:
    """The value of a min, max, argmin or argmax that is `regrouped`. Raises `OneSided` unless it is convex."""
    name, problem = OPERATIONS[term.operation], Problem(walk, term.operands[0], in_closed_form)
    do, point = problem.reader, name.startswith("arg")

    def signed(value: Any) -> Any:
        return do("negate", value) if name.endswith("max") else value

    if (step := entropic.optimum(problem, -1 if name.endswith("max") else 1, point=point)) is not None:
        return step if point else signed(step)
    objective = signed(problem.walk(problem.element))
    if not point and (value := closed_forms.over_simplices_and_boxes(problem, objective)) is not None:
        return signed(value)
    cases = [case for case in problem.cases() if all(do.certain(truth) is not False for truth in _split(case)[1])]
    if not cases:
        return walk.undefined("an optimum over an empty set", term)
    if cases[1:]:
        raise OneSided("its conditions leave several cases")
    conditions, truths = _split(cases[0])
    if (found := _by_formula(formulas, problem, objective, conditions, point)) is None:
        found = minimise(problem, conditions, objective, point)
    found = problem.placed(found) if point else signed(found)
    for truth in (truth for truth in truths if not do.certain(truth)):
        found = do.where(truth, found, walk.undefined("an optimum over an empty set", term))
    return found


def in_closed_form(walk: Walker, term: Term) -> Any:
    """An optimum in an arithmetic that has no solver, such as that of an enclosing problem. Raises `OneSided`."""

    def refuse(*_: Any) -> Any:
        raise OneSided("an optimum inside it has no closed form")

    return optimum(walk, term, refuse) if regrouped(term) == term else walk(regrouped(term))


def quantifier(walk: Walker, term: Term, satisfy: Satisfy) -> Any:
    """The truth of an all or any that is `regrouped`. All holds where no point fails."""
    wanted, problem = OPERATIONS[term.operation] == "any", Problem(walk, term.operands[0], in_closed_form)

    def possible(case: Case) -> Any:
        conditions, truths = _split(case)
        return walk.arithmetic.apply("and", [*truths, satisfy(problem, conditions)])

    found = connected("or", walk, ((None, partial(possible, case)) for case in problem.cases(element=wanted)))
    return found if wanted else walk.arithmetic.apply("not", [found])
