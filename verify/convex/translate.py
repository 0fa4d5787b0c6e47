"""A cvxpy problem as an exact program.

cvxpy's own canonical form is not used: it multiplies the constants in floating point, and so states another problem.
"""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

import cvxpy
import numpy as np
import scipy.sparse
from flint import arb, fmpq

from lemmalab.verify.convex import rounding
from lemmalab.verify.convex.forms import CONSTANT, Affine, Place, constants, product, summed
from lemmalab.verify.convex.system import System
from lemmalab.verify.kernel import order
from lemmalab.verify.kernel.conic import Cone, Kind
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO, GaveUp

MOST_COORDINATES = 2000
MOST_COEFFICIENTS = 2 * 10**6  # coordinates times entries of constraints
_ATTRIBUTES = {"nonneg", "nonpos", "pos", "neg", "symmetric", "diag", "PSD", "NSD", "bounds"}
_HALF = Affine(fmpq(1, 2))


def _diagonal(vector: Any, offset: int = 0) -> Any:
    places = np.diag(np.arange(1, vector.size + 1), offset)
    return np.concatenate([[Affine()], vector.ravel()])[places]


# By the name of cvxpy's class. Each takes the atom and its operands.
_AFFINE: Mapping[str, Any] = {
    "AddExpression": lambda atom, *parts: reduce(np.add, parts),
    "NegExpression": lambda atom, x: -x,
    "MulExpression": lambda atom, a, b: product(a, b) if a.ndim and b.ndim else a * b,
    "multiply": lambda atom, a, b: a * b,
    "DivExpression": lambda atom, a, b: a / b,
    "kron": lambda atom, a, b: np.kron(a, b),
    "Promote": lambda atom, x: np.broadcast_to(x.ravel()[0], atom.shape),
    "broadcast_to": lambda atom, x: np.broadcast_to(x, atom.shape),
    "reshape": lambda atom, x: x.reshape(atom.shape, order=atom.order),
    "transpose": lambda atom, x: x.transpose(atom.axes),
    "Sum": lambda atom, x: summed(x, atom.axis),
    "cumsum": lambda atom, x: x.cumsum(axis=atom.axis),
    "Trace": lambda atom, x: x.trace(axis1=-2, axis2=-1),
    "diag_vec": lambda atom, x: _diagonal(x, atom.k),
    "symmetric_wrap": lambda atom, x: x,
    **dict.fromkeys(("psd_wrap", "nsd_wrap"), lambda atom, x: x),
    "conj": lambda atom, x: x,
}
_MOVES = ("index", "special_index", "diag_mat", "upper_tri", "Hstack", "Vstack", "Concatenate")
_EXTREMES = {"abs": 1, "norm_inf": 1, "max": 1, "maximum": 1, "min": -1, "minimum": -1}  # convex or concave
_POWERS, _NORMS = ("Power", "PowerApprox"), ("Pnorm", "PnormApprox")


def _is_euclidean(atom: Any) -> bool:
    return type(atom).__name__ in _NORMS and atom.original_p == 2 and atom.axis is None


def _is_square(atom: Any) -> bool:
    return type(atom).__name__ in _POWERS and atom.p.value == 2


def _is_nonnegative(atom: Any) -> bool:
    """Whether a convex atom is never negative. cvxpy's own sign allows for rounding."""
    floors = (each for each in atom.args if isinstance(each, cvxpy.Constant))
    name = type(atom).__name__
    return name in ("abs", "norm1", "norm_inf") or (name == "maximum" and any(each.value.min() >= 0 for each in floors))


def _moved(atom: Any, parts: list[Any]) -> Any:
    """An atom that only moves entries: cvxpy's own rule is applied to their positions."""
    starts = np.cumsum([0, *(part.size for part in parts)])
    positions = atom.numeric(
        [start + np.arange(part.size).reshape(part.shape) for start, part in zip(starts, parts, strict=False)]
    )
    return np.concatenate([part.ravel() for part in parts])[np.asarray(positions).astype(int)]


class Translation:
    """`system` minimises the objective times `sign`. `values` gives the user's variables at a point of it.

    If `wary`, its forms have all the errors that are possible, and otherwise those of which the constants show signs.

    A convex atom becomes a new variable above it, and a concave one is minus a convex one. That leaves the value as it
    is if nothing gains by raising the variable, which is checked on the exact coefficients: cvxpy's signs are rounded.
    """

    def __init__(self, problem: Any, *, wary: bool, cancelling: bool = False) -> None:
        if not problem.is_dcp():
            raise GaveUp("the problem is not convex by cvxpy's rules")
        self._wary, self._cancelling, self._precision = wary, cancelling, rounding.DOUBLE
        self._cones: list[Cone] = []
        self._rows: list[tuple[Cone, Any]] = []
        self._known: dict[object, Any] = {}
        self._atoms: dict[int, range] = {}  # the variable of each atom, and the rows that define it
        self._squares: dict[int, tuple[Any, Any]] = {}  # the variable of each, its argument, and its matrix or None
        self._check_size(
            sum(each.size // (1 + each.is_symmetric()) for each in problem.variables()),
            sum(each.size for each in problem.constraints),
        )
        self._forms = {variable: self._value(variable) for variable in problem.variables()}
        self.sign = -1 if isinstance(problem.objective, cvxpy.Maximize) else 1
        objective = self._value(problem.objective.expr).item() * Affine(fmpq(self.sign))
        for constraint in problem.constraints:
            self._constrain(constraint)
        if not self._cones:
            raise GaveUp("the problem has no variable")
        self._check_size(sum(len(cone.places) for cone in self._cones), sum(forms.size for _, forms in self._rows))
        objective, products = self._with_squares(objective)
        self._check_sides(objective)
        constraints = [(cone, list(np.ravel(forms))) for cone, forms in self._rows]
        system = System(self._cones, constraints, objective, self._precision, products)
        self.system = system.with_dust() if wary else system

    @staticmethod
    def _check_size(coordinates: int, entries: int) -> None:
        if coordinates > MOST_COORDINATES or coordinates * entries > MOST_COEFFICIENTS:
            raise GaveUp(
                f"the problem has {coordinates} unknowns and {entries} entries of constraints; the limits are "
                f"{MOST_COORDINATES} unknowns, and {MOST_COEFFICIENTS:.0e} for the product"
            )

    def _with_squares(self, objective: Affine) -> tuple[Affine, dict[tuple[Place, Place], Affine]]:
        """The objective's linear and quadratic parts. Squares go there if that leaves a quadratic program.

        The variable that stood for a square's value then stands for its argument.
        """
        inside = [*(forms for _, forms in self._rows), *(argument for argument, _ in self._squares.values())]
        if any(cone.kind == "semidefinite" for cone in (*self._cones, *(cone for cone, _ in self._rows))) or any(
            variable in self._squares for forms in inside for form in forms.flat for variable, _ in form.coefficients
        ):
            for variable, (argument, P) in self._squares.items():
                self._epigraph(variable, argument, P)
            return objective, {}
        costs, errors, products = (
            dict(objective.coefficients),
            dict(objective.errors),
            dict[tuple[Place, Place], Affine](),
        )
        for variable, (argument, P) in self._squares.items():
            self._require("zero", self._entries(variable) - argument)
            for k in range(argument.size if P is None else 1):
                place = variable, k
                weight = Affine(costs.pop(place, ZERO), errors={CONSTANT: errors.pop(place)} if place in errors else {})
                if weight.constant < 0:
                    raise GaveUp("the problem is not shown to be convex: a square has a weight of the wrong sign")
                entries = [((k, k), Affine(ONE))] if P is None else np.ndenumerate(P)
                products |= {((variable, i), (variable, j)): weight * entry for (i, j), entry in entries}
        return Affine(objective.constant, costs, errors), products

    def _epigraph(self, variable: int, x: Any, P: Any) -> None:
        """By Schur's complement, t >= x'Px where [[t, x'P], [Px, P]] is semidefinite."""
        tops = self._entries(variable)
        if P is None:
            blocks = np.array([[[t, entry], [entry, Affine(ONE)]] for t, entry in zip(tops, x, strict=True)])
        else:
            blocks = np.block([[tops[:1, None], product(P, x[:, None]).T], [product(P, x[:, None]), P]])
        self._define("semidefinite", blocks, variable)

    def _entries(self, variable: int) -> Any:
        return np.array([Affine(ZERO, {(variable, k): ONE}) for k in range(self._cones[variable].size)])

    def _check_sides(self, objective: Any) -> None:
        """Checks that each epigraph variable is tight: lowering it must not raise the objective or reduce a slack."""
        for position, (cone, forms) in enumerate([*self._rows, (Cone("nonnegative", 1), -objective)]):
            for form in np.ravel(forms):
                for (variable, _), coefficient in form.coefficients.items():
                    defining = self._atoms.get(variable, [position])
                    if position not in defining and (
                        coefficient > 0 if cone.kind == "nonnegative" else coefficient != 0
                    ):
                        raise GaveUp(
                            "the problem is not shown to be convex: an atom has a weight of the wrong sign, or a norm "
                            "holds an atom that is not affine"
                        )

    def values(self, point: list[Matrix]) -> dict[Any, Any]:
        """The user's variables at a point of the system, rounded to floats."""
        entries = [X.raw.entries() for X in point]

        def at(form: Affine) -> float:
            return float(arb(sum((c * entries[i][k] for (i, k), c in form.coefficients.items()), form.constant)))

        return {variable: np.vectorize(at, otypes=[float])(forms) for variable, forms in self._forms.items()}

    def _constants(self, value: Any) -> Any:
        array = np.asarray(value.toarray() if scipy.sparse.issparse(value) else value)
        if np.iscomplexobj(array) or not np.isfinite(array).all():
            raise GaveUp("the problem has a constant that is complex, infinite or NaN")
        doubles = array.astype(float).ravel()
        errors, precision = rounding.estimated(doubles, wary=self._wary, cancelling=self._cancelling)
        self._precision = max(self._precision, precision)
        return constants(doubles, errors).reshape(array.shape)

    def _new(self, kind: Kind, shape: tuple[int, ...]) -> Any:
        position, count = len(self._cones), math.prod(shape)
        self._cones.append(Cone(kind, shape[0] if kind == "semidefinite" else count))
        places = np.arange(count).reshape(shape)
        places = np.maximum(places, places.T) if kind == "semidefinite" else places
        return np.array([Affine(ZERO, {(position, int(k)): ONE}) for k in places.ravel()]).reshape(shape)

    def _variable(self, variable: Any) -> Any:
        on = {name for name, value in variable.attributes.items() if value is not False and value is not None}
        square = on & {"symmetric", "diag", "PSD", "NSD"}
        if on - _ATTRIBUTES or len(square) > 1 or (square and variable.ndim != 2):
            raise GaveUp(f"a variable is {' and '.join(sorted(on - _ATTRIBUTES or on))}, which is not supported")
        signs = [sign for sign, names in ((1, {"nonneg", "pos"}), (-1, {"nonpos", "neg"})) if on & names]
        if on & {"PSD", "NSD"}:
            forms = self._new("semidefinite", variable.shape) * Affine(ONE if "PSD" in on else -ONE)
        elif "diag" in on:
            forms = _diagonal(self._new("free", variable.shape[:1]))
        elif "symmetric" in on:
            i, j = np.sort(np.indices(variable.shape), axis=0)
            forms = self._new("free", ((variable.size + variable.shape[0]) // 2,))[j * (j + 1) // 2 + i]
        else:
            forms = (
                self._new("nonnegative", variable.shape) * Affine(fmpq(signs.pop()))
                if signs
                else self._new("free", variable.shape)
            )
        forms = np.asarray(forms)
        for sign in signs:
            self._require("nonnegative", forms * Affine(fmpq(sign)))
        for sign, bound in zip((ONE, -ONE), variable.bounds or (), strict=False):
            if isinstance(bound, cvxpy.Expression) or np.asarray(bound).dtype == object:
                raise GaveUp("a variable's bounds are expressions or sparse; write them as constraints")
            ends = np.broadcast_to(bound, variable.shape)
            kept = ends != -math.inf * int(sign)
            self._require("nonnegative", (forms[kept] - self._constants(ends[kept])) * Affine(sign))
        return forms

    def _require(self, kind: Kind, forms: Any) -> None:
        forms = np.asarray(forms)
        if kind == "semidefinite":
            for each in forms.reshape(-1, *forms.shape[-2:]):
                self._rows.append((Cone(kind if len(each) > 1 else "nonnegative", len(each)), (each + each.T) * _HALF))
        elif forms.size:
            self._rows.append((Cone(kind, forms.size), forms))

    def _define(self, kind: Kind, forms: Any, variable: int | None = None) -> None:
        """Adds the epigraph constraint of a variable, by default the newest."""
        first = len(self._rows)
        self._require(kind, forms)
        self._atoms[len(self._cones) - 1 if variable is None else variable] = range(first, len(self._rows))

    def _constrain(self, constraint: Any) -> None:
        rules: Mapping[str, tuple[Kind, fmpq]] = {
            **dict.fromkeys(("Inequality", "NonPos"), ("nonnegative", -ONE)),
            **dict.fromkeys(("Equality", "Zero"), ("zero", ONE)),
            "NonNeg": ("nonnegative", ONE),
            "PSD": ("semidefinite", ONE),
        }
        if type(constraint).__name__ not in rules:
            raise GaveUp(
                f"a constraint is of the kind {type(constraint).__name__}, which is not linear or semidefinite"
            )
        kind, sign = rules[type(constraint).__name__]
        self._require(kind, self._value(constraint.expr) * Affine(sign))

    def _value(self, expression: Any) -> Any:
        # Copies of a variable are one variable. Holding an expression keeps its `id` from being used again.
        key = ("variable", expression.id) if isinstance(expression, cvxpy.Variable) else id(expression)
        if key not in self._known:
            forms = np.array(self._computed(expression), dtype=object).reshape(expression.shape)
            self._known[key] = expression, forms
        return self._known[key][1]

    def _computed(self, atom: Any) -> Any:
        if isinstance(atom, cvxpy.Variable):
            return self._variable(atom)
        if isinstance(atom, cvxpy.Constant | cvxpy.Parameter):
            if atom.value is None:
                raise GaveUp(f"the parameter {atom.name()} has no value")
            return self._constants(atom.value)
        name = type(atom).__name__
        if name in ("quad_over_lin", "QuadForm") or _is_square(atom) or _is_euclidean(atom):
            return self._quadratic(name, atom)
        if name not in (*_AFFINE, *_MOVES, *_EXTREMES, "norm1", "lambda_max", "sigma_max"):
            raise GaveUp(f"the problem uses {name}; write it with linear, quadratic and semidefinite constraints")
        operands, axis = list(map(self._value, atom.args)), getattr(atom, "axis", None)
        if name in _AFFINE:
            return _AFFINE[name](atom, *operands)
        if name in _MOVES:
            return _moved(atom, operands)
        if name == "norm1":
            return summed(np.asarray(self._extreme(1, [operands[0], -operands[0]], ())), axis)
        if name in _EXTREMES:
            parts = [operands[0], -operands[0]] if name in ("abs", "norm_inf") else operands
            return self._extreme(_EXTREMES[name], parts, () if name in ("abs", "maximum", "minimum") else axis)
        return self._spectral(name, atom, operands[0])

    def _quadratic(self, name: str, atom: Any) -> Any:
        operand = atom.args[0]
        if name == "QuadForm":
            x, P = self._value(operand).ravel(), self._value(atom.args[1])
            return self._quadratic_form(x, P.reshape(x.size, x.size))
        if name == "quad_over_lin":
            divisor = self._value(atom.args[1]).item()
            if divisor.coefficients or divisor.constant <= 0:
                raise GaveUp("quad_over_lin is supported only over a positive constant")
            return summed(self._squared(operand), atom.axis) / divisor
        if _is_square(atom):
            return summed(self._squared(operand.args[0]), None) if _is_euclidean(operand) else self._squared(operand)
        x = self._value(operand).reshape(-1, 1)
        top = self._new("free", (1,))
        self._define("semidefinite", np.block([[top[:, None], x.T], [x, _diagonal(top.repeat(x.size))]]))
        return top

    def _squared(self, operand: Any) -> Any:
        x = self._value(operand)
        if not any(form.coefficients for form in x.flat):
            return np.asarray(x * x)
        if _is_nonnegative(operand):  # its square is the least square of a number above it
            x, least = self._new("free", x.shape), x
            self._require("nonnegative", x - least)
        self._squares[len(self._cones)] = np.ravel(x), None
        return np.asarray(self._new("free", x.shape))

    def _quadratic_form(self, x: Any, P: Any) -> Any:
        if not any(form.coefficients for form in x):
            return product(x, product(P, x))
        P = (P + P.T) * _HALF
        sign = Affine(-ONE if any(entry.constant < 0 for entry in P.diagonal()) else ONE)
        if not order.is_semidefinite(Matrix.of([[entry.constant for entry in row] for row in P * sign])):
            raise GaveUp("the matrix of a quad_form is not semidefinite as it is read; use sum_squares of a factor")
        self._squares[len(self._cones)] = x, P * sign
        return self._new("free", x.shape)[0] * sign

    def _extreme(self, sign: int, parts: list[Any], axis: Any) -> Any:
        stack = np.stack(np.broadcast_arrays(*parts)) * Affine(fmpq(sign))
        axes = (
            tuple(range(stack.ndim))
            if axis is None
            else (0, *(k % (stack.ndim - 1) + 1 for k in np.ravel(axis).astype(int)))
        )
        if any(form.coefficients for form in stack.flat):
            top = self._new("free", tuple(1 if k in axes else size for k, size in enumerate(stack.shape)))
            self._define("nonnegative", top - stack)
        else:
            larger = np.frompyfunc(lambda a, b: a if a.constant >= b.constant else b, 2, 1)
            top = reduce(lambda forms, k: larger.reduce(forms, axis=k, keepdims=True), axes, stack)
        return top[0] * Affine(fmpq(sign))

    def _spectral(self, name: str, atom: Any, X: Any) -> Any:
        if atom.is_constant() or X.ndim != 2:
            raise GaveUp(f"{name} is supported only of one matrix that holds a variable")
        top, (m, n) = self._new("free", (1,)), X.shape
        if name == "lambda_max":
            skew = (X - X.T)[np.triu_indices(n, 1)]
            self._require("zero", [form for form in skew if form.constant != 0 or any(form.coefficients.values())])
            self._define("semidefinite", _diagonal(top.repeat(n)) - X)
        else:
            self._define("semidefinite", np.block([[_diagonal(top.repeat(m)), X], [X.T, _diagonal(top.repeat(n))]]))
        return top
