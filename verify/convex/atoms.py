"""What each of cvxpy's atoms means, by the name of its class. A rule takes the builder, the atom and its operands."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse

from lemmalab.verify.convex import epigraphs
from lemmalab.verify.convex.building import UNIT, WRONG_SIGN, Builder
from lemmalab.verify.convex.epigraphs import NOUGHT, absolute, largest, maximum, plain, symmetric
from lemmalab.verify.convex.forms import Forms, joined, total
from lemmalab.verify.kernel.conic import Cone
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp, exact
from lemmalab.verify.kernel.sparse import check_terms

Rule = Callable[..., Forms]
_MOST_DENOMINATOR = 1024  # of an exponent
_RAISED = "a quad_form's matrix that is semidefinite only up to rounding had its diagonal moved by its rounding error"


def name_of(atom: Any) -> str:
    """The name of the atom's class. cvxpy has two classes for some, of which one rounds the exponent."""
    return type(atom).__name__.removesuffix("Approx")


def _moved(_: Builder, atom: Any, *parts: Forms) -> Forms:
    """An atom that only moves entries: cvxpy's own rule is applied to their places."""
    whole, places = joined(parts)
    return whole.at(np.asarray(atom.numeric(places)).astype(int))


def _cumulative(_: Builder, atom: Any, x: Forms) -> Forms:
    line = x.places.ravel() if atom.axis is None or not x.shape else np.moveaxis(x.places, atom.axis, 0)
    check_terms(x.size * len(line) // 2)
    later, earlier = np.tril_indices(len(line))
    return x.at(line[earlier]).gathered(line[later], x.shape)


def _convolved(_: Builder, atom: Any, a: Forms, b: Forms) -> Forms:
    check_terms(a.size * b.size)
    products = a.reshaped(-1, 1) * b.reshaped(-1)
    return products.gathered(np.add.outer(np.arange(a.size), np.arange(b.size)), (a.size + b.size - 1,))


def _kronecker(_: Builder, atom: Any, a: Forms, b: Forms) -> Forms:
    return a.at(np.kron(a.places, np.ones_like(b.places))) * b.at(np.kron(np.ones_like(a.places), b.places))


def _is_range(wrap: Any) -> bool:
    """Whether the expression is what `ptp` makes: max(x) - min(x), said not to be negative."""
    if [name_of(each) for each in (wrap, *wrap.args, *wrap.args[0].args)] != [
        "nonneg_wrap",
        "AddExpression",
        "max",
        "NegExpression",
    ]:
        return False
    top, bottom = wrap.args[0].args[0], wrap.args[0].args[1].args[0]
    return name_of(bottom) == "min" and top.args[0] is bottom.args[0] and top.get_data() == bottom.get_data()


def _has_exact_sign(expression: Any) -> bool:
    """Whether cvxpy's sign of the expression rests on no rounded sign of a constant, and on no mere assertion.

    cvxpy also signs a function of constants outside its domain, and the trace of what it only takes for semidefinite.
    """
    name, positive, negative = name_of(expression), expression.is_nonneg(), expression.is_nonpos()
    if name == "indicator":
        return True
    if name in ("PartialProblem", "PerspectiveAtom", "perspective"):
        return _has_exact_sign(expression.args[0].objective.expr if name == "PartialProblem" else expression.f)
    if (positive or negative) and not expression.variables():
        value = expression.value if scipy.sparse.issparse(expression.value) else np.asarray(expression.value)
        if (positive and value.min() < 0) or (negative and value.max() > 0):
            return False
    if name in ("nonneg_wrap", "nonpos_wrap"):
        return _is_range(expression)
    of_matrix = name in ("Trace", "diag_mat") and name_of(X := expression.args[0]) != "Variable"
    if of_matrix and ((positive and not X.is_nonneg()) or (negative and not X.is_nonpos())):
        return False
    if name == "QuadForm" and (positive or negative) and not expression.args[0].variables():
        return False
    return all(map(_has_exact_sign, expression.args))


def _size(model: Builder, operand: Any, x: Forms) -> Forms:
    """The argument of a function that grows with |x|. If it holds an atom, it must have one sign."""
    if not model.holds_atom(x):
        return x
    if not (_has_exact_sign(operand) and (operand.is_nonneg() or operand.is_nonpos())):
        raise GaveUp(WRONG_SIGN)
    return plain(model, x if operand.is_nonneg() else -x, 1)


def _signed(model: Builder, atom: Any, x: Forms) -> Forms:
    """|x|, entry by entry."""
    return absolute(model, _size(model, atom.args[0], x))


def exponent(value: Any, typed: str) -> Fraction:
    """The simple fraction that an exponent stands for."""
    near = Fraction(float(value)).limit_denominator(_MOST_DENOMINATOR)
    if float(near) != float(value) or abs(near.numerator) > _MOST_DENOMINATOR:
        raise GaveUp(
            f"{typed} has the exponent {float(value)}; it must be a ratio of integers up to {_MOST_DENOMINATOR}"
        )
    return near


def _squared(model: Builder, operand: Any, x: Forms) -> Forms:
    return x * x if x.is_constant else model.square(_size(model, operand, x))


def _power(model: Builder, atom: Any, x: Forms) -> Forms:
    """As cvxpy documents it, x must not be negative unless p is 0, 1 or a power of two."""
    p = exponent(atom.p.value, "a power")
    if p in (0, 1):
        return x if p else UNIT.spread(x.shape)
    if p == 2:
        return _squared(model, atom.args[0], x)
    if p < 1:
        return epigraphs.power(model, plain(model, x, -1), p)
    if p.denominator == 1 and p.numerator.bit_count() == 1:
        return epigraphs.power(model, plain(model, _signed(model, atom, x), 1), p)
    if model.holds_atom(x) and not atom.args[0].is_nonneg():
        raise GaveUp(f"the power {p} of a convex expression is supported only if that is never negative")
    return epigraphs.power(model, _size(model, atom.args[0], x), p)


def _norm(model: Builder, atom: Any, x: Forms) -> Forms:
    p = exponent(atom.original_p, "a norm")
    x = _size(model, atom.args[0], x) if p == 2 else _signed(model, atom, x) if p > 1 else plain(model, x, -1)
    return epigraphs.norm(model, x, p, atom.axis)


def _geometric_mean(model: Builder, atom: Any, x: Forms) -> Forms:
    axes = np.arange(len(x.shape))[::-1] if getattr(atom, "axis", None) is None else np.ravel(atom.axis)[::-1]
    weights = [exponent(weight, "geo_mean") for weight in atom.p]
    lines = np.moveaxis(x.places, axes, range(len(axes)))
    lines = lines.reshape(-1, *lines.shape[len(axes) :])[getattr(atom, "_keep", slice(None))]
    if len(weights) == 1:  # cvxpy takes that as affine, and as not negative
        if not (atom.args[0].is_nonneg() and _has_exact_sign(atom.args[0])):
            model.require("nonnegative", x.at(lines))
        return x.at(lines)
    return epigraphs.mean(
        model, list(map(plain(model, x, -1).at, lines)), [weight / sum(weights) for weight in weights]
    )


def _quad_over_lin(model: Builder, atom: Any, x: Forms, y: Forms) -> Forms:
    if not y.is_constant:
        return epigraphs.ratios(model, _size(model, atom.args[0], x), plain(model, y.reshaped(), -1)).sum(atom.axis)
    if y.table.column(0)[0] <= 0:
        raise GaveUp("quad_over_lin has a constant divisor that is not positive")
    return _squared(model, atom.args[0], x).sum(atom.axis) / y.reshaped()


def _is_semidefinite(P: Forms) -> bool:
    return P.is_constant and Cone("semidefinite", P.shape[0]).holds(
        Matrix.of(P.table.column(0).reshape(P.shape).tolist())
    )


def _quadratic_form(model: Builder, atom: Any, x: Forms, P: Forms) -> Forms:
    x, P = x.reshaped(-1), P.reshaped(x.size, x.size)
    if x.is_constant:
        return x @ (P @ x)
    P = P.symmetrised()
    sign = -UNIT if (P.at(P.places.diagonal()).table.values < 0).any() else UNIT
    if not _is_semidefinite(P := P * sign):
        P += Forms.constants(
            x.shape, x.places, P.errors.column(0).reshape(P.shape).sum(axis=1), np.zeros(x.size)
        ).diagonal()
        if not _is_semidefinite(P):
            raise GaveUp("the matrix of a quad_form is not semidefinite, even up to rounding of the data")
        model.changes[_RAISED] = None
    if model.holds_atom(x) and (P.table.values < 0).any():
        raise GaveUp(WRONG_SIGN)
    return model.square(_size(model, atom.args[0], x), P) * sign


def _huber(model: Builder, atom: Any, x: Forms, *scale: Forms) -> Forms:
    if atom.M.value is None or atom.M.value < 0:
        raise GaveUp("huber needs a threshold that is not negative")
    M, x = Forms.number(exact(float(atom.M.value))), _size(model, atom.args[0], x)
    return epigraphs.huber(model, x, M, plain(model, scale[0], -1) if scale else None)


def _running_maximum(model: Builder, atom: Any, x: Forms) -> Forms:
    if atom.axis is None and len(x.shape) > 1:
        raise GaveUp("cummax of a matrix needs an axis")
    return epigraphs.running_maximum(model, x if x.shape else x.reshaped(1), atom.axis or 0)


def _sum_largest(model: Builder, atom: Any, x: Forms) -> Forms:
    axis = getattr(atom, "axis", None)
    if atom.k >= x.size // atom.size:
        return x.sum(axis)
    return epigraphs.sum_largest(model, x, Forms.number(exact(float(atom.k))), axis)


def _lambda_sum(model: Builder, atom: Any, X: Forms) -> Forms:
    if atom.k >= symmetric(model, X).shape[0]:
        return X.trace()
    return epigraphs.lambda_sum_largest(model, X, Forms.number(exact(float(atom.k))))


def _of_matrices(rule: Rule) -> Rule:
    """The rule for one matrix, applied to each of an array of them."""

    def batched(model: Builder, atom: Any, X: Forms) -> Forms:
        return joined([rule(model, atom, X[index]) for index in np.ndindex(X.shape[:-2])])[0]

    return batched


_WRAPS = ("symmetric", "skew_symmetric", "hermitian", "psd", "nsd", "nonneg", "nonpos")
_MOVES = ("index", "special_index", "diag_mat", "upper_tri", "Hstack", "Vstack", "Concatenate")

LINEAR: Mapping[str, Rule] = {
    "AddExpression": lambda model, atom, *parts: total(parts),
    "NegExpression": lambda model, atom, x: -x,
    "Promote": lambda model, atom, x: x.reshaped().spread(atom.shape),
    "broadcast_to": lambda model, atom, x: x.spread(atom.shape),
    "reshape": lambda model, atom, x: x.at(x.places.reshape(atom.shape, order=atom.order)),
    "transpose": lambda model, atom, x: x.at(x.places.transpose(atom.axes)),
    "Sum": lambda model, atom, x: x.sum(atom.axis),
    "cumsum": _cumulative,
    "Trace": lambda model, atom, x: x.trace(),
    "diag_vec": lambda model, atom, x: x.diagonal(atom.k),
    **dict.fromkeys((f"{name}_wrap" for name in _WRAPS), lambda model, atom, x: x),
    **dict.fromkeys(_MOVES, _moved),
}
PRODUCTS: Mapping[str, Rule] = {
    "MulExpression": lambda model, atom, a, b: a @ b if a.shape and b.shape else a * b,
    "multiply": lambda model, atom, a, b: a * b,
    "kron": _kronecker,
    **dict.fromkeys(("conv", "convolve"), _convolved),
}
# These are exact on constants too.
EXACT: Mapping[str, Rule] = {
    **LINEAR,
    **PRODUCTS,
    "DivExpression": lambda model, atom, a, b: a / b,
    "imag": lambda model, atom, x: NOUGHT.spread(x.shape),
    **dict.fromkeys(("conj", "real"), lambda model, atom, x: x),
    "abs": _signed,
    "norm1": lambda model, atom, x: _signed(model, atom, x).sum(atom.axis),
    "norm_inf": lambda model, atom, x: epigraphs.largest_size(model, _size(model, atom.args[0], x), atom.axis),
    "max": lambda model, atom, x: largest(model, x, atom.axis),
    "min": lambda model, atom, x: -largest(model, -x, atom.axis),
    "maximum": lambda model, atom, *parts: maximum(model, *parts),
    "minimum": lambda model, atom, *parts: -maximum(model, *(-part for part in parts)),
    "quad_over_lin": _quad_over_lin,
    "QuadForm": _quadratic_form,
}
RULES: Mapping[str, Rule] = {
    **EXACT,
    "Power": _power,
    "Pnorm": _norm,
    "GeoMean": _geometric_mean,
    **dict.fromkeys(("huber", "HuberAtom", "HuberPerspectiveAtom"), _huber),
    "cummax": _running_maximum,
    "sum_largest": _sum_largest,
    "dotsort": lambda model, atom, x, weights: epigraphs.sorted_product(model, x, weights),
    "lambda_max": _of_matrices(lambda model, atom, X: epigraphs.lambda_max(model, symmetric(model, X))),
    "lambda_sum_largest": _of_matrices(_lambda_sum),
    "sigma_max": _of_matrices(lambda model, atom, X: epigraphs.sigma_max(model, X)),
    "normNuc": _of_matrices(lambda model, atom, X: epigraphs.nuclear_norm(model, X)),
    "tr_inv": _of_matrices(lambda model, atom, P: epigraphs.trace_of_inverse(model, symmetric(model, P))),
    "MatrixFrac": lambda model, atom, X, P: epigraphs.matrix_fraction(
        model, X.reshaped(P.shape[0], -1), symmetric(model, P)
    ),
}
