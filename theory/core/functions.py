"""The operations that models use, as functions, for writing formulas."""

from functools import partial

from lemmalab.theory.core.terms import Call, Over, Term
from lemmalab.theory.core.traversal import is_call

absolute = partial(Call, "abs")
sqrt = partial(Call, "sqrt")
exp = partial(Call, "exp")
log = partial(Call, "log")
ceil = partial(Call, "ceil")
minimum = partial(Call, "min")
maximum = partial(Call, "max")

inverse = partial(Call, "inverse")
outer = partial(Call, "outer")
beside = partial(Call, "beside")
above = partial(Call, "above")
trace = partial(Call, "trace")
norm = partial(Call, "norm")
frobenius = partial(Call, "frobenius")
lambda_min = partial(Call, "lambda_min")
lambda_max = partial(Call, "lambda_max")
cholesky = partial(Call, "cholesky")

stein = partial(Call, "stein")
dlyap = partial(Call, "dlyap")
dare = partial(Call, "dare")
power_norms = partial(Call, "power_norms")
series = partial(Call, "series")
weighted_series = partial(Call, "weighted_series")

sum_over = partial(Over, "add")
min_over = partial(Over, "min")
max_over = partial(Over, "max")
stack_over = partial(Over, "above")
diagonal_over = partial(Over, "diagonal")


def conjunction(*relations: Term) -> Term:
    """The relation that all of these hold; a single one stays as it is."""
    return Call("and", *relations) if relations[1:] else relations[0]


def square_of_norm(term: Term) -> Term | None:
    """x'x if the formula is the Euclidean norm of x, and tr(X'X) if it is the Frobenius norm of X; or else None."""
    if not is_call(term, "norm", "frobenius"):
        return None
    (inner,) = term.operands
    if len(inner.shape) == 1:
        return inner @ inner
    return trace(inner.T @ inner) if is_call(term, "frobenius") else None
