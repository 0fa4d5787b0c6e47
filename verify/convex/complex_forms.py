"""Complex expressions, as their real and imaginary parts.

cvxpy's own reduction is not used, since it takes a part below a tolerance for 0.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from lemmalab.verify.convex import epigraphs
from lemmalab.verify.convex.atoms import LINEAR, PRODUCTS, RULES, exponent, name_of
from lemmalab.verify.convex.building import HALF, Builder
from lemmalab.verify.convex.epigraphs import NOUGHT
from lemmalab.verify.convex.forms import Forms, joined, stack
from lemmalab.verify.kernel.scalars import GaveUp, exact

AFFINE = {*LINEAR, *PRODUCTS, "DivExpression", "real", "imag", "conj"}


class Complex(NamedTuple):
    """Two arrays of one shape."""

    real: Forms
    imag: Forms

    @property
    def embedded(self) -> Forms:
        """The real matrix [[Re, -Im], [Im, Re]], which has each eigenvalue and singular value twice."""
        whole, (a, b, minus) = joined([*self, -self.imag])
        return whole.at(np.block([[a, minus], [b, a]]))

    @property
    def stacked(self) -> Forms:
        """The real part above the imaginary one, on which `embedded` matrices act."""
        return stack(self).reshaped(-1, *self.real.shape[1:])


def parts(value: Forms | Complex) -> Complex:
    """The value, with an imaginary part even if it is real."""
    return value if isinstance(value, Complex) else Complex(value, NOUGHT.spread(value.shape))


def variable(model: Builder, shape: tuple[int, ...], kind: str) -> Complex:
    """A variable that is "complex", "imag" or "hermitian"."""
    if kind != "hermitian":
        return Complex(model.new(shape) if kind == "complex" else NOUGHT.spread(shape), model.new(shape))
    places = np.ravel_multi_index(np.triu_indices(shape[0], 1), shape)
    upper = model.new(places.shape).gathered(places, shape)
    return Complex(model.symmetric(shape[0]), upper - upper.T)


def _affine(model: Builder, atom: Any, *operands: Complex) -> Forms | Complex:
    name, z, w = name_of(atom), operands[0], operands[-1]
    if name in LINEAR:
        return Complex(*(RULES[name](model, atom, *each) for each in zip(*operands, strict=True)))
    if name in PRODUCTS:
        rr, ri, ir, ii = (RULES[name](model, atom, a, b) for a in z for b in w)
        return Complex(rr - ii, ri + ir)
    if name == "DivExpression":
        size = w.real * w.real + w.imag * w.imag
        return Complex((z.real * w.real + z.imag * w.imag) / size, (z.imag * w.real - z.real * w.imag) / size)
    return Complex(z.real, -z.imag) if name == "conj" else z.real if name == "real" else z.imag


def _of_moduli(model: Builder, atom: Any, moduli: Forms) -> Forms:
    """The absolute value or a norm, from the moduli of the entries."""
    if (name := name_of(atom)) == "abs":
        return moduli
    if name == "norm1":
        return moduli.sum(atom.axis)
    if name == "norm_inf":
        return epigraphs.largest(model, moduli, atom.axis)
    return epigraphs.norm(model, epigraphs.plain(model, moduli, 1), exponent(atom.original_p, "a norm"), atom.axis)


def applied(model: Builder, atom: Any, *operands: Complex) -> Forms | Complex:
    """The atom's value, where an operand is complex."""
    name, z, w = name_of(atom), operands[0], operands[-1]
    if name in AFFINE:
        return _affine(model, atom, *operands)
    if any(map(model.holds_atom, z)):
        raise GaveUp(f"the complex argument of {name} must be affine")
    if name in ("abs", "norm1", "norm_inf") or (name == "Pnorm" and atom.original_p > 1):
        return _of_moduli(model, atom, epigraphs.norm(model, stack(z), Fraction(2), 0)[0])
    if name == "quad_over_lin" and not w.imag.table.rows.size:
        return RULES[name](model, atom, z.real, w.real) + RULES[name](model, atom, z.imag, w.real)
    if name in ("QuadForm", "MatrixFrac") and len(w.real.shape) == 2:
        return RULES[name](
            model, atom, Complex(*(part.reshaped(w.real.shape[0], -1) for part in z)).stacked, w.embedded
        )
    if name in ("lambda_max", "sigma_max"):
        return RULES[name](model, atom, z.embedded)
    if name in ("normNuc", "tr_inv"):
        return RULES[name](model, atom, z.embedded) * HALF
    if name == "lambda_sum_largest" and len(z.real.shape) == 2:
        X = epigraphs.symmetric(model, z.embedded)
        return epigraphs.lambda_sum_largest(model, X, Forms.number(min(exact(2.0 * atom.k), X.shape[0]))) * HALF
    raise GaveUp(f"the problem uses {name} of a complex expression; write it in real and imaginary parts")
