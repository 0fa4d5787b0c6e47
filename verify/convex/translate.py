"""A cvxpy problem as an exact program.

cvxpy's own canonical form is not used: it multiplies the constants in floating point, and so states another problem.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import cvxpy
import numpy as np
import scipy.sparse

from lemmalab.verify.convex import complex_forms, epigraphs, faces, nesting
from lemmalab.verify.convex.atoms import EXACT, RULES, name_of
from lemmalab.verify.convex.building import UNIT, Builder, check_size
from lemmalab.verify.convex.complex_forms import Complex
from lemmalab.verify.convex.constraints import CONSTRAINTS
from lemmalab.verify.convex.forms import Forms, stack
from lemmalab.verify.convex.rounding import DOUBLE, Rounding, estimated
from lemmalab.verify.convex.system import values
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import GaveUp

_SQUARE = {"symmetric", "diag", "PSD", "NSD"}
_ATTRIBUTES = {*_SQUARE, "nonneg", "nonpos", "pos", "neg", "bounds", "sparsity"}
_IN_DOUBLES = "a function of constants, such as a root or a norm, is read as cvxpy evaluates it in doubles"
_AT_ZERO = "where its second argument is 0, a perspective is read as its limit"


def _check_parameters(*holders: Any) -> None:
    for parameter in (each for holder in holders for each in holder.parameters()):
        if parameter.value is None:
            raise GaveUp(f"the parameter {parameter.name()} has no value")


def _check(problem: Any) -> None:
    bounds = [end for each in problem.variables() for end in each.bounds or () if isinstance(end, cvxpy.Expression)]
    _check_parameters(problem, *bounds)
    check_size(sum(each.size for each in problem.variables()), sum(each.size for each in problem.constraints))
    if not problem.is_dcp():
        places = [f"constraints[{k}]" for k, each in enumerate(problem.constraints) if not each.is_dcp()]
        raise GaveUp(f"the problem is not convex by cvxpy's rules, in {places[0] if places else 'its objective'}")


def _is_infinite_somewhere(expression: Any) -> bool:
    value = expression.value if isinstance(expression, cvxpy.Constant | cvxpy.Parameter) else 0
    return not scipy.sparse.issparse(value) and bool(np.isinf(value).any())


def _sign(problem: Any) -> int:
    return -1 if isinstance(problem.objective, cvxpy.Maximize) else 1


def _attributes(variable: Any) -> set[str]:
    """Those that are set. cvxpy keeps a flag as it was given, which may be 0 or numpy's False."""
    given = variable.attributes.items()
    return {name for name, value in given if value is not None and (not np.isscalar(value) or value)}


class Translation:
    """`system` minimises the objective times `sign`. `values` gives the user's variables at a point of it.

    If `wary`, its forms have all the errors that are possible, and otherwise those of which the constants show signs.
    `notes` and `changes` are for the scope.
    """

    def __init__(
        self, problem: Any, rounding: Rounding = "coarse", *, wary: bool, cancelling: bool = False, conic: bool = False
    ) -> None:
        _check(problem)
        self._options: dict[str, Any] = {"rounding": rounding, "wary": wary, "cancelling": cancelling}
        self._precision, self._optimised, self._nests = DOUBLE, set[int](), False
        self._model, self._known, self.notes = Builder(), dict[object, Any](), dict[str, None]()
        self.sign = _sign(problem)
        with np.errstate(all="ignore"):  # of the errors
            bounded = list(map(self._bounded_variable, problem.constraints))
            self._bounded = {X.id for X in bounded if X is not None}
            self._forms = {variable: self._unknowns(variable) for variable in problem.variables()}
            objective = self._value(problem.objective.expr).reshaped()
            for constraint, X in zip(problem.constraints, bounded, strict=True):
                if X is None:
                    self._constrain(constraint)
            system = self._model.system(objective if self.sign > 0 else -objective, self._precision, conic=conic)
            # A nested program may give only part of an atom's epigraph. Weak duality covers the rest; a face does not.
            with suppress(GaveUp):  # the reduced problem is too large
                while not self._nests and (smaller := faces.reduced(system)):
                    self._forms = {x: smaller[1].mapped(F.table, F.errors, F.shape) for x, F in self._forms.items()}
                    system = smaller[0]
        self._holds_atom = self._model.holds_atom(objective)
        self.changes = tuple(self._model.changes)
        self.system = system.with_dust() if wary and rounding != "none" else system

    def values(self, point: Sequence[Matrix]) -> dict[Any, Any]:
        """The user's variables at a point of the system, as arrays of rationals."""
        x = values(point)
        return {
            variable: forms.table.sums(forms.table.values * x[forms.table.columns]).reshape(forms.shape)
            for variable, forms in self._forms.items()
        }

    def _unknowns(self, variable: Any) -> Forms:
        """Those of a complex variable have a new first axis, for the real and the imaginary part."""
        value = self._real_or_complex(variable)
        return stack(complex_forms.parts(value)) if variable.is_complex() else self._value(variable)

    def _bounded_variable(self, constraint: Any) -> Any:
        """The X of `X >> 0` if it is a symmetric variable, or of `X >= 0` if it is a plain one. Else None.

        That becomes the variable's own cone, which needs no multiplier.
        """
        if name_of(constraint) == "PSD":
            X, *rest = constraint.expr.args if name_of(constraint.expr) == "AddExpression" else [constraint.expr]
            fits = isinstance(X, cvxpy.Variable) and X.ndim == 2 and _attributes(X) & {"symmetric", "PSD"}
        elif name_of(constraint) == "Inequality":
            *rest, X = constraint.args
            fits = isinstance(X, cvxpy.Variable) and not _attributes(X) and constraint.size
        else:
            return None
        if not fits or X.is_complex():
            return None
        if any(each.variables() or each.is_complex() or _is_infinite_somewhere(each) for each in rest):
            return None
        return None if any(self._value(each).table.rows.size for each in rest) else X

    def _constants(self, value: Any) -> list[Forms]:
        """The real part, and the imaginary one if the type has it."""
        if scipy.sparse.issparse(value):
            held = scipy.sparse.coo_array(value)
            shape, places, entries = held.shape, np.ravel_multi_index(held.coords, held.shape), held.data
        else:
            array = np.asarray(value)
            shape, places, entries = array.shape, np.flatnonzero(array), array[array != 0]
        if not np.isfinite(entries).all():
            raise GaveUp("the problem has a constant that is infinite or NaN")
        parts = np.array([entries.real, entries.imag] if np.iscomplexobj(entries) else [entries], float)
        errors, precision = estimated(parts, **self._options)
        self._precision = max(self._precision, precision)
        return [Forms.constants(shape, places, *each) for each in zip(parts, errors, strict=True)]

    def _variable(self, variable: Any) -> Forms | Complex:
        model, shape = self._model, variable.shape
        on = _attributes(variable)
        if on & (_SQUARE | {"hermitian"}) and variable.ndim != 2:
            raise GaveUp(f"a variable with {variable.ndim} axes is {' and '.join(sorted(on))}; use one for each matrix")
        if on in ({"complex"}, {"imag"}, {"hermitian"}):
            return complex_forms.variable(model, shape, *on)
        if variable.id in self._bounded:
            on = on - {"symmetric"} | {"PSD"} if on else {"nonneg"}
        on -= {"sparsity"} if variable.sparse_idx is None else set()
        square = on & _SQUARE
        if on - _ATTRIBUTES or len(square | (on & {"sparsity"})) > 1:
            raise GaveUp(f"a variable is {' and '.join(sorted(on))}, which is not supported")
        signs = [sign for sign, names in ((UNIT, {"nonneg", "pos"}), (-UNIT, {"nonpos", "neg"})) if on & names]
        if on & {"PSD", "NSD"}:
            forms = model.new(shape, "semidefinite")
            forms = -forms if "NSD" in on else forms
        elif square:
            forms = model.new(shape[:1]).diagonal() if "diag" in on else model.symmetric(shape[0])
        else:
            own = variable.sparse_idx[0].shape if "sparsity" in on else shape
            forms = model.new(own, "nonnegative") * signs.pop() if signs else model.new(own)
        if "sparsity" in on:
            forms = forms.gathered(np.ravel_multi_index(variable.sparse_idx, shape), shape)
        for sign in signs:
            model.require("nonnegative", forms * sign)
        for bound, side in zip(variable.bounds or (), (1, -1), strict=False):
            self._bound(forms, bound, side)
        return forms

    def _bound(self, x: Forms, bound: Any, sign: int) -> None:
        """Requires x >= bound (sign 1) or x <= bound (-1), except where an infinite entry leaves x free."""
        bound = bound.value if isinstance(bound, cvxpy.Constant | cvxpy.Parameter) else bound
        if isinstance(bound, cvxpy.Expression):
            slack = x - self._value(bound)
        else:
            places, ends = np.broadcast_arrays(x.places, bound.toarray() if scipy.sparse.issparse(bound) else bound)
            finite = ends != -sign * math.inf
            slack = x.at(places[finite]) - self._constants(ends[finite])[0]
        self._model.require("nonnegative", slack if sign > 0 else -slack)

    def _constrain(self, constraint: Any) -> None:
        if (name := name_of(constraint)) not in CONSTRAINTS:
            raise GaveUp(f"a constraint is of the kind {name}; enclose has no linear or semidefinite form for that")
        for sign, (bound, x) in ((1, constraint.args), (-1, constraint.args[::-1])) if name == "Inequality" else ():
            if _is_infinite_somewhere(bound):
                self._bound(self._value(x), bound, sign)
                return
        rule, operands = CONSTRAINTS[name], list(map(self._real_or_complex, constraint.args))
        if not any(isinstance(each, Complex) for each in operands):
            rule(self._model, constraint, *operands)
        elif name == "PSD":
            rule(self._model, constraint, complex_forms.parts(operands[0]).embedded)
        elif name in ("Equality", "Zero"):
            real, imag = zip(*map(complex_forms.parts, operands), strict=True)
            rule(self._model, constraint, *real)
            rule(self._model, constraint, *imag)
        else:
            raise GaveUp(f"a constraint of the kind {name} has a complex argument; write it with cp.real or cp.norm")

    def _indicator(self, atom: Any) -> Forms:
        for constraint in atom.args:
            self._constrain(constraint)
        return epigraphs.bound(self._model, epigraphs.NOUGHT, 1)

    def _optimise(self, variables: set[int]) -> None:
        if variables & self._optimised:
            raise GaveUp("two uses of partial_optimize share their inner variables; call it once for each use")
        self._optimised |= variables

    def _partial_optimum(self, atom: Any) -> Forms:
        """The inner variables and constraints join the problem's own."""
        inner = atom.args[0]
        self._optimise({each.id for each in inner.variables()} - {each.id for each in atom.dont_opt_vars})
        for constraint in inner.constraints:
            self._constrain(constraint)
        return epigraphs.bound(self._model, self._value(inner.objective.expr), _sign(inner))

    def _nested(self, problem: Any, domain: str) -> Translation:
        """A feasible problem whose variables are not this one's, even if cvxpy uses the same objects."""
        inner = Translation(problem, **self._options, conic=True)
        if not nesting.has_point(inner.system):
            raise GaveUp(f"{domain} is not shown to have a point")
        self._nests, self._precision = True, max(self._precision, inner.system.precision)
        self.notes |= inner.notes
        self._model.changes |= dict.fromkeys(inner.changes)
        return inner

    def _perspective(self, atom: Any) -> Forms:
        if any(each.bounds is not None for each in atom.f.variables()):
            raise GaveUp("a variable in a perspective has bounds, which may be meant of x or of x / s; use constraints")
        if not atom.f.variables():
            _check_parameters(atom.f)
            return self._value(atom.args[0]) * self._value(atom.f)
        objective = cvxpy.Minimize if atom.f.is_convex() else cvxpy.Maximize
        f = self._nested(cvxpy.Problem(objective(atom.f)), "the domain of a perspective's function")
        self._optimise(f._optimised)
        (s, *given), self.notes[_AT_ZERO] = map(self._value, atom.args), None
        arguments = list(zip(f._forms.values(), given, strict=True))
        value = nesting.perspective(self._model, f.system, s, arguments) * Forms.number(f.sign)
        return epigraphs.bound(self._model, value, f.sign) if f._holds_atom else value

    def _support(self, atom: Any) -> Forms:
        x, y = atom._parent.x, self._value(atom.args[0])
        if y.size != x.size or x.is_complex() or self._model.holds_atom(y):
            raise GaveUp("the argument of a suppfunc must be affine, and its set's variable real and of the same size")
        members = cvxpy.Problem(cvxpy.Minimize(0 * cvxpy.sum(x)), atom._parent.constraints)
        region = self._nested(members, "the set of a suppfunc")
        x, y = (each.at(each.places.ravel(order="F")) for each in (region._forms[x], y))
        return epigraphs.bound(self._model, nesting.support(self._model, region.system, x, y), 1)

    def _value(self, expression: Any) -> Forms:
        if isinstance(value := self._real_or_complex(expression), Complex):
            raise GaveUp("an expression that must be real has an imaginary part; take cp.real of it")
        return value

    def _real_or_complex(self, expression: Any) -> Forms | Complex:
        # Copies of a variable are one variable. Holding an expression keeps its `id` from being used again.
        key = ("variable", expression.id) if isinstance(expression, cvxpy.Variable) else id(expression)
        if key not in self._known:
            value, shape = self._computed(expression), expression.shape
            own = value if isinstance(value, Complex) else (value,)
            real, *imag = (part if part.shape == shape else part.reshaped(*shape) for part in own)
            self._known[key] = expression, Complex(real, *imag) if imag and imag[0].table.rows.size else real
        return self._known[key][1]

    def _evaluated(self, atom: Any) -> Forms | Complex:
        if not isinstance(atom, cvxpy.Constant | cvxpy.Parameter):
            self.notes[_IN_DOUBLES] = None
        real, *imag = self._constants(atom.value)
        return Complex(real, *imag) if imag else real

    def _computed(self, atom: Any) -> Forms | Complex:
        if isinstance(atom, cvxpy.Variable):
            return self._variable(atom)
        name = name_of(atom)
        if name in _TRANSFORMS:
            return _TRANSFORMS[name](self, atom)
        square = name == "Power" and atom.p.value == 2
        if name not in EXACT and not square and not atom.variables():
            return self._evaluated(atom)
        if name not in RULES:
            typed = name.replace("Prod", "prod")
            raise GaveUp(
                f"the problem uses {typed} or an atom built on it; enclose has no linear or semidefinite form for that"
            )
        if square and name_of(inner := atom.args[0]) == "Pnorm" and inner.original_p == 2:
            return self._value(cvxpy.sum_squares(inner.args[0], axis=inner.axis))
        operands = list(map(self._real_or_complex, atom.args))
        if not any(isinstance(each, Complex) for each in operands):
            return RULES[name](self._model, atom, *operands)
        if name not in complex_forms.AFFINE and not atom.variables():
            return self._evaluated(atom)
        return complex_forms.applied(self._model, atom, *map(complex_forms.parts, operands))


# Atoms that hold more than expressions, by the name of their class.
_TRANSFORMS: Mapping[str, Callable[[Translation, Any], Forms]] = {
    "indicator": Translation._indicator,
    "PartialProblem": Translation._partial_optimum,
    "SuppFuncAtom": Translation._support,
    **dict.fromkeys(("perspective", "PerspectiveAtom"), Translation._perspective),
}
