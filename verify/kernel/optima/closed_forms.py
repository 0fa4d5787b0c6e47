"""Minima that have a formula. It is written in the base arithmetic, so it also serves inside another inner problem."""

from collections.abc import Sequence
from typing import Any

from lemmalab.theory.core.terms import Call, Domain
from lemmalab.verify.kernel.optima.forms import Condition
from lemmalab.verify.kernel.optima.problems import Case, Problem


def _parts(problem: Problem, form: Any, positions: Sequence[int]) -> tuple[Any, Any]:
    """(g, d) of x'Hx / 2 + g'x + d, with these entries of g."""
    do, terms = problem.reader, problem.reader.terms(form)
    return do("vector", *(terms.get((k,), do.number(0)) for k in positions)), terms[()]


def _inverse_hessian(problem: Problem, form: Any) -> Any:
    """It has no value unless the Hessian is definite."""
    do, terms, span = problem.reader, problem.reader.terms(form), range(problem.own)
    upper = do("rows", *(do("vector", *(terms.get((i, j), do.number(0)) for j in span)) for i in span))
    return do("inverse", do("definite", do("add", upper, do("transpose", upper))))


def over_simplices_and_boxes(problem: Problem, objective: Any) -> Any:
    """The least value of an affine objective over a product of these sets, or None if that is not the problem."""
    do, walk, parts = problem.reader, problem.walk, [problem.reader.terms(objective)[()]]
    if do.definitions or do.degree(objective) > 1:
        return None
    for loop in problem.loops:
        if loop.variable is None or not isinstance(domain := loop.parts[0], Domain):
            return None
        positions = [key[0] for key in do.terms(problem.variables[loop.variable]) if key]
        if domain.kind in ("simplex", "stochastic"):
            width = walk.values.size(domain.shape[-1])
            rows = (positions[start : start + width] for start in range(0, len(positions), width))
            parts += [do("min_entry", _parts(problem, objective, row)[0]) for row in rows]
            continue
        if domain.low is None or domain.high is None or domain.low_open or domain.high_open:
            return None
        ends, slopes = [walk(domain.low), walk(domain.high)], _parts(problem, objective, positions)[0]
        if any(map(do.varies, ends)) or not walk.certain(Call("<=", domain.low, domain.high)):
            return None
        parts.append(do("sum", do("entrywise_min", *(do("times", end, slopes) for end in ends))))
    return do("add", *parts)


def _is_plain(problem: Problem) -> bool:
    return not problem.reader.definitions and all(cone.kind == "free" for cone in problem.reader.cones)


def unconstrained(problem: Problem, objective: Any, case: Case, *, point: bool) -> Any:
    """The least value of a strictly convex quadratic, or its point; None if that is not the problem."""
    do = problem.reader
    if case or not _is_plain(problem) or do.degree(objective) < 2:
        return None
    g, d = _parts(problem, objective, range(problem.own))
    x = do("negate", do("matmul", _inverse_hessian(problem, objective), g))
    return x if point else do("add", d, do("divide", do("dot", g, x), do.number(2)))


def over_an_ellipsoid(problem: Problem, objective: Any, case: Case, *, point: bool) -> Any:
    """The least value of c'x + d where (x - z)'M^-1 (x - z) <= 1, which is c'z + d - sqrt(c'Mc); or its point."""
    do, span = problem.reader, range(problem.own)
    if len(case) != 1 or not isinstance(only := case[0], Condition) or only.kind != "nonnegative" or only.strict:
        return None
    if not _is_plain(problem) or do.degree(objective) > 1 or do.degree(only.form) < 2 or only.form.shape > (1, 1):
        return None
    excess = do("negate", do("sum", only.form) if only.form.shape else only.form)
    (c, d), (g, level), inverse = (
        *(_parts(problem, each, span) for each in (objective, excess)),
        _inverse_hessian(problem, excess),
    )
    z = do("negate", do("matmul", inverse, g))
    room = do("negate", do("add", do("dot", g, z), level, level))
    d = do("add", d, do("min", do.number(0), do("sqrt", room)))  # which has no value if the ellipsoid is empty
    M = do("times", room, inverse)
    reach = (
        do("norm", do("matmul", do("sqrtm", M), c))
        if problem.is_nested
        else do("sqrt", do("dot", c, do("matmul", M, c)))
    )
    if point:
        return do.minus(z, do("divide", do("matmul", M, c), reach))
    return do.minus(do("add", do("dot", c, z), d), reach)
