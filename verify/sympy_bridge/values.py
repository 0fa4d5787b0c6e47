"""The values of the functions that sympy lacks, for `lambdify`. A vector is a column, and an undefined value is NaN."""

from collections.abc import Callable
from typing import Any, SupportsFloat

import numpy as np
from flint import ctx

from lemmalab.theory.core.records import operations
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.candidates import Candidate
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.operations import Rigorous
from lemmalab.verify.numerics import batched, riccati

# These only say where a formula is defined. They are left out of sympy's tree, and applied with the function.
GUARDS = ("symmetric", "semidefinite", "definite")


def value_of_named(operation: str, axes: int, *operands: Any) -> Any:
    """The operation on numbers and arrays. `axes` is 0 if its result is a number. A `Lambda` comes as a function."""
    if operation == "iterate":
        step, state, count = operands
        if count < 0 or count != int(count):
            return np.nan * state
        for time in range(int(count)):
            state = step(state, time)
        return state
    if operation == "gradient":
        return _gradient(*operands)
    if callable(operands[0]):  # over the members of an index
        member, count = operands
        operands = tuple(map(member, range(count)))
    if any(np.ndim(each) not in (0, 2) for each in operands):
        raise ValueError(f"{operation} takes numbers and arrays with two axes; give a vector as a column")
    if operation not in batched.RULES:
        return _enclosed(operation, operands)
    function, apply = operations()[operation].function, batched.Batched().apply
    points = [np.array(each, float, ndmin=3) for each in operands]
    with np.errstate(all="ignore"):
        for place, sort in enumerate(function.takes or () if function else ()):
            if sort in GUARDS:
                points[place] = apply(sort, [apply("symmetric", [points[place]])])
        result = apply(operation, points)[0]
    return result if axes else result.item()


def truth_of_ordered(sign: str, left: Any, right: Any) -> bool:
    """Whether a relation that sympy lacks holds, in floating point."""
    if sign == "~":
        raise ValueError("an order of growth is not true or false at one point; evaluate lhs and rhs instead")
    gap = value_of_named("lambda_min", 0, right - left) if sign == "<<" else right - left
    return bool(np.all(gap > 0 if sign == "<" else gap >= 0))


def _gradient(change: Callable[[Any], Any], at: Any, zero: Any) -> Any:
    """Each entry is the change along one unit direction. It is undefined wherever the value `at` the point is."""
    units = np.eye(np.size(zero)).reshape(-1, *np.shape(zero))
    return np.reshape([change(unit) for unit in units], np.shape(zero)) + 0 * at


def _enclosed(operation: str, operands: tuple[Any, ...]) -> Any:
    """The midpoint of the kernel's enclosure, for an operation that only derivations have. It may raise `NoValue`."""

    def exact(operand: Any) -> Any:
        if np.ndim(operand):
            return Matrix.point(np.asarray(operand, float))
        return scalars.exact(float(operand)) if isinstance(operand, SupportsFloat) else operand

    arithmetic = Rigorous(lambda problem: Candidate(riccati.stable_root(problem)))
    with ctx.workprec(128):
        result = arithmetic.apply(operation, list(map(exact, operands)))
    if isinstance(result, Matrix):
        return result.floats
    return float(result) if isinstance(result, SupportsFloat) else result  # a sequence, for `series` to sum
