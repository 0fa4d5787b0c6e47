"""What each of cvxpy's constraints means, by the name of its class. A rule takes the builder, it and its operands."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from lemmalab.verify.convex import epigraphs
from lemmalab.verify.convex.atoms import exponent
from lemmalab.verify.convex.building import Builder
from lemmalab.verify.convex.forms import Forms, stack
from lemmalab.verify.kernel.scalars import GaveUp


def _columns(X: Forms, axis: int) -> Forms:
    """The matrix with a column for each cone."""
    return X.reshaped(-1, 1) if len(X.shape) < 2 else X.T if axis else X


def _second_order(model: Builder, cone: Any, t: Forms, X: Forms) -> None:
    """|x| <= t."""
    model.require("nonnegative", t.reshaped(-1) - epigraphs.norm(model, _columns(X, cone.axis), Fraction(2), 0))


def _rotated(model: Builder, cone: Any, t: Forms, u: Forms, X: Forms) -> None:
    """|x|^2 <= 2 t u, with t and u not negative."""
    t, u, X = t.reshaped(-1), u.reshaped(-1), _columns(X, cone.axis)
    if X.shape[1:] != u.shape or not X.size:
        raise GaveUp("an RSOC needs one vector, which is not empty, for each entry of its first two arguments")
    model.require("nonnegative", t + t - epigraphs.ratios(model, X, u).sum(0))


def _below_means(model: Builder, z: Forms, W: Forms, weights: list[list[Fraction]]) -> None:
    """|z_j| <= the product of W_ij ^ weights_ji over i, with W >= 0."""
    groups = dict[tuple[Fraction, ...], list[int]]()
    for j, own in enumerate(weights):
        groups.setdefault(tuple(own), []).append(j)
    for alpha, cones in groups.items():
        if sum(alpha) != 1:
            raise GaveUp("the exponents of a PowConeND do not add up to exactly 1")
        mean = epigraphs.mean(model, [W[i, cones] for i in range(len(alpha))], alpha)
        model.require("nonnegative", mean - stack([z.at(np.array(cones)), -z.at(np.array(cones))]))


def _power_cone(model: Builder, cone: Any, x: Forms, y: Forms, z: Forms) -> None:
    alphas = [exponent(alpha, "a PowCone3D") for alpha in np.ravel(cone.alpha.value)]
    _below_means(model, z, stack([x, y]).reshaped(2, -1), [[alpha, 1 - alpha] for alpha in alphas])


def _general_power_cone(model: Builder, cone: Any, W: Forms, z: Forms) -> None:
    W, alphas = _columns(W, cone.axis), np.moveaxis(np.atleast_1d(cone.alpha.value), cone.axis, 0)
    _below_means(model, z, W, [[exponent(alpha, "a PowConeND") for alpha in own] for own in alphas.reshape(W.shape).T])


CONSTRAINTS: Mapping[str, Callable[..., None]] = {
    "Inequality": lambda model, _, left, right: model.require("nonnegative", right - left),
    "NonNeg": lambda model, _, x: model.require("nonnegative", x),
    "NonPos": lambda model, _, x: model.require("nonnegative", -x),
    "Equality": lambda model, _, left, right: model.require("zero", left - right),
    "Zero": lambda model, _, x: model.require("zero", x),
    "PSD": lambda model, _, X: model.require("semidefinite", X),
    "SOC": _second_order,
    "RSOC": _rotated,
    "PowCone3D": _power_cone,
    "PowConeND": _general_power_cone,
}
