"""Explicit functions, operators and convex sets, as formulas in their parameters.

A method gives the formula of the operation of its name. The search, the kernel and a witness's script all evaluate
these same formulas. Each property is necessary and sufficient wherever it has a value.
"""

from dataclasses import dataclass, fields, replace
from functools import cache
from typing import ClassVar

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.language.builtins import divide, matched, spread, times
from lemmalab.theory.operations.rules import each

TRUE, FALSE = Call("<=", 0, 1), Call("<=", 1, 0)


def at_most(left: Term, right: Term) -> Term:
    """The relation left <= right, entry by entry; for symmetric matrices, in the semidefinite order."""
    return Call("<<", left, right, right - left) if left.shape[1:] else Call("<=", *matched(left, right, "<="))


def vanishes(value: Term) -> Term:
    """The relation value == 0."""
    return TRUE if isinstance(value, Zero) else Call("==", value, Zero(*value.shape))


def both(*relations: Term) -> Term:
    """The conjunction."""
    kept = [relation for relation in relations if relation != TRUE] or [TRUE]
    return fn.conjunction(*kept)


def only_if(condition: Term, value: Term) -> Term:
    """The value where the condition holds. Elsewhere it is not known."""
    return value if condition == TRUE else Call("when", condition, value, Call("unsettled", Zero(*value.shape)))


def constrained_minimum(x: Term, C: Term, convex: Term, gradient: Term) -> Term:
    """A sufficient condition for x to minimise a function over C, from its convexity and a subgradient at x."""
    return both(convex, Call("contains", C, x), Call("==", Call("proj", C, x - gradient), x))


def _sum(*terms: Term) -> Term:
    kept = [term for term in terms if not isinstance(term, Zero)] or terms[:1]
    return Call("add", *kept) if kept[1:] else kept[0]


def _weighted(weight: Term, value: Term) -> Term:
    return weight if isinstance(weight, Zero) else times(weight, value)


def _clipped(x: Term, low: Term, high: Term) -> Term:
    return each("min", each("max", x, low), high)


@dataclass(frozen=True)
class Explicit:
    """`FORMULA` names the member in a witness. `RANKS` has the number of axes of each parameter that is no vector."""

    KIND: ClassVar[str]
    FORMULA: ClassVar[str]
    LATEX: ClassVar[str]
    RANKS: ClassVar[dict[str, int]] = {}

    @classmethod
    @cache
    def general(cls, shape: Shape) -> "Explicit":
        """The member on points of this shape whose parameters are symbols, which no user can write."""
        names = (field.name for field in fields(cls))
        return cls(*(Symbol(f"{name} of a member", name, "", shape * cls.RANKS.get(name, 1)) for name in names))

    def valid(self) -> Term:
        """What the parameters must meet."""
        return TRUE


@dataclass(frozen=True)
class Quadratic(Explicit):
    KIND, RANKS = "function", {"c": 0, "Q": 2}
    FORMULA = "c + b @ (x - z) + (x - z) @ Q @ (x - z) / 2"
    LATEX = r"x \mapsto c + b^\top (x - z) + \tfrac12 (x - z)^\top Q (x - z)"
    z: Term
    c: Term
    b: Term
    Q: Term

    def valid(self) -> Term:
        return vanishes(self.Q - self.Q.T)

    def value(self, x: Term) -> Term:
        return self.c if x == self.z else self.c + (x - self.z) @ _sum(self.b, self.Q @ (x - self.z) / 2)

    def subgradient(self, x: Term) -> Term:
        return self.b if x == self.z else _sum(self.b, self.Q @ (x - self.z))

    def least_hessian(self) -> Term:
        return self.Q

    derivative, most_hessian = subgradient, least_hessian

    def hessian(self, *where: Term) -> Term:
        return self.Q

    least_hessian_near = most_hessian_near = hessian

    def steepness(self, radius: Term, x: Term) -> Term:
        return fn.norm(self.subgradient(x)) + radius * fn.norm(self.Q)

    def differentiable(self) -> Term:
        return TRUE

    twice_differentiable = differentiable

    def lipschitz_hessian(self, M: Term) -> Term:
        return at_most(Number(0), M)

    def prox(self, gamma: Term, x: Term) -> Term:
        margin = Call("min", gamma, 1 + gamma * fn.lambda_min(self.Q))
        step = Call("inverse", Identity(*x.shape) + gamma * self.Q) @ self.subgradient(x)
        return Call("proximal", x - gamma * step, margin)

    def convex(self) -> Term:
        return at_most(Zero(*self.Q.shape), self.Q)

    def strongly_convex(self, mu: Term) -> Term:
        return at_most(mu * Identity(*self.z.shape), self.Q)

    def smooth(self, L: Term) -> Term:
        return both(self.strongly_convex(-L), at_most(self.Q, L * Identity(*self.z.shape)))

    def lipschitz(self, G: Term) -> Term:
        return both(vanishes(self.Q), at_most(Number(0), G), at_most(self.b @ self.b, G * G))

    def minimizes(self, x: Term) -> Term:
        return both(self.convex(), vanishes(self.subgradient(x)))


class _Separable:
    """A sum of functions of single coordinates, whose curvatures take the values k and m and none outside them."""

    k: Term
    m: Term

    def least_hessian(self) -> Term:
        return Call("diag", each("min", self.k, self.m))

    def most_hessian(self) -> Term:
        return only_if(self.differentiable(), Call("diag", each("max", self.k, self.m)))

    def _furthest_curvature(self, radius: Term, x: Term) -> Term:
        """Within the radius of x, each coordinate's curvature lies between k and this."""
        raise NotImplementedError

    def least_hessian_near(self, radius: Term, x: Term) -> Term:
        return Call("diag", each("min", self.k, self._furthest_curvature(radius, x)))

    def most_hessian_near(self, radius: Term, x: Term) -> Term:
        return only_if(self.differentiable(), Call("diag", each("max", self.k, self._furthest_curvature(radius, x))))

    def _largest_curvature(self) -> Term:
        return Call("max", Call("norm_infinity", self.k), Call("norm_infinity", self.m))

    def differentiable(self) -> Term:
        return TRUE

    def convex(self) -> Term:
        return self.strongly_convex(Number(0))

    def strongly_convex(self, mu: Term) -> Term:
        return both(at_most(mu, self.k), at_most(mu, self.m))

    def smooth(self, L: Term) -> Term:
        return both(self.differentiable(), at_most(each("abs", self.k), L), at_most(each("abs", self.m), L))


@dataclass(frozen=True)
class Hyperbolic(_Separable, Explicit):
    """Infinitely differentiable. In each coordinate of s = x - z, the curvature goes from k to m over a width h."""

    KIND, RANKS = "function", {"c": 0}
    FORMULA = "c + b @ s + sum(m * s^2 / 2 + (k - m) * h^2 * (sqrt(1 + (s / h)^2) - 1)), s = x - z"
    LATEX = (
        r"x \mapsto c + b^\top s + \sum_i \bigl(\tfrac12 m_i s_i^2 + (k_i - m_i) h_i^2 (\sqrt{1 + s_i^2 / h_i^2} - 1)"
        r"\bigr),\allowbreak\ s = x - z"
    )
    z: Term
    c: Term
    b: Term
    k: Term
    m: Term
    h: Term

    def valid(self) -> Term:
        return Call("<", Zero(*self.h.shape), self.h)

    def _root(self, x: Term) -> Term:
        return each("sqrt", spread(Number(1), x) + each("power", divide(x - self.z, self.h), Number(2)))

    def value(self, x: Term) -> Term:
        s = x - self.z
        weights = self.m / 2 + divide(self.k - self.m, self._root(x) + spread(Number(1), x))
        return self.c if x == self.z else self.c + s @ _sum(self.b, times(weights, s))

    def subgradient(self, x: Term) -> Term:
        weights = self.m + divide(self.k - self.m, self._root(x))
        return self.b if x == self.z else _sum(self.b, times(weights, x - self.z))

    derivative, twice_differentiable = subgradient, _Separable.differentiable

    def _curvature(self, x: Term) -> Term:
        return self.m + divide(self.k - self.m, each("power", self._root(x), Number(3)))

    def hessian(self, x: Term) -> Term:
        return Call("diag", self._curvature(x))

    def _furthest_curvature(self, radius: Term, x: Term) -> Term:
        return self._curvature(self.z + each("abs", x - self.z) + spread(radius, x))

    def steepness(self, radius: Term, x: Term) -> Term:
        return fn.norm(self.subgradient(x)) + radius * self._largest_curvature()

    def prox(self, gamma: Term, x: Term) -> Term:
        return Call("unsettled", Zero(*x.shape))

    def lipschitz(self, G: Term) -> Term:
        steepest = each("abs", self.b) + times(each("abs", self.k), self.h)
        return both(vanishes(self.m), at_most(Number(0), G), at_most(steepest @ steepest, G * G))

    def lipschitz_hessian(self, M: Term) -> Term:
        """The third derivative is largest at s = h / 2, where its size is 48 |k - m| / (25 sqrt(5) h)."""
        return at_most(48 * each("abs", self.k - self.m), 25 * fn.sqrt(5) * M * self.h)

    def minimizes(self, x: Term) -> Term:
        return only_if(self.convex(), vanishes(self.subgradient(x)))


@dataclass(frozen=True)
class Piecewise(_Separable, Explicit):
    """In each coordinate of s = x - z, the curvature is k from `l` to `h` and m outside, and there is a kink j |s|.

    These include Huber's function, the 1-norm and the diagonal quadratics.
    """

    KIND, RANKS = "function", {"c": 0}
    FORMULA = "c + b @ s + sum(m * s^2 / 2 + (k - m) * u * (s - u / 2) + j * abs(s)), s = x - z, u = min(max(s, l), h)"
    LATEX = (
        r"x \mapsto c + b^\top s + \sum_i \bigl(\tfrac12 m_i s_i^2 + (k_i - m_i) u_i (s_i - \tfrac12 u_i)"
        r" + j_i \lvert s_i \rvert\bigr),\allowbreak\ s = x - z,\allowbreak\ u = \min(\max(s, l), h)"
    )
    z: Term
    c: Term
    b: Term
    k: Term
    m: Term
    l: Term
    h: Term
    j: Term

    def valid(self) -> Term:
        zero = Zero(*self.z.shape)
        return both(at_most(self.l, zero), Call("<", zero, self.h), at_most(zero, self.j))

    def value(self, x: Term) -> Term:
        s = x - self.z
        u, kink = _clipped(s, self.l, self.h), _weighted(self.j, each("abs", s))
        # Written with no cancellation, so that floats keep the value of a flat piece beside a steep one.
        inside, outside = times(self.k, times(u, s - u / 2)), _weighted(self.m, times(s - u, s - u) / 2)
        return self.c if x == self.z else self.c + Call("sum", _sum(_weighted(self.b, s), inside, outside, kink))

    def _slope(self, x: Term) -> Term:
        s = x - self.z
        u, kink = _clipped(s, self.l, self.h), _weighted(self.j, each("sign", s))
        return self.b if x == self.z else _sum(self.b, times(self.k, u), _weighted(self.m, s - u), kink)

    def derivative(self, x: Term) -> Term:
        at_centre = spread(Number(1), x) - each("abs", each("sign", x - self.z))
        return only_if(vanishes(_weighted(self.j, at_centre)), self._slope(x))

    def subgradient(self, x: Term) -> Term:
        slope = self._slope(x)
        return slope if isinstance(self.j, Zero) else Call("when", self.convex(), slope, self.derivative(x))

    def _furthest_curvature(self, radius: Term, x: Term) -> Term:
        s, reach = x - self.z, spread(radius, x)
        return Call("when", both(at_most(self.l, s - reach), at_most(s + reach, self.h)), self.k, self.m)

    def hessian(self, x: Term) -> Term:
        return only_if(self.twice_differentiable(), Call("diag", self.k))

    def steepness(self, radius: Term, x: Term) -> Term:
        smooth = replace(self, j=Zero(*x.shape))._slope(x)
        return fn.norm(each("abs", smooth) + self.j) + radius * self._largest_curvature()

    def differentiable(self) -> Term:
        return vanishes(self.j)

    def twice_differentiable(self) -> Term:
        return both(vanishes(self.j), vanishes(self.k - self.m))

    def lipschitz_hessian(self, M: Term) -> Term:
        return both(self.twice_differentiable(), at_most(Number(0), M))

    def prox(self, gamma: Term, x: Term) -> Term:
        """Solves s + gamma slope(s) = x - z: past the kink, then within the knots, then beyond them."""
        inner, outer = (spread(Number(1), x) + gamma * curvature for curvature in (self.k, self.m))
        v = x - self.z - gamma * self.b
        w = v - _clipped(v, -gamma * self.j, gamma * self.j)
        u = _clipped(divide(w, inner), self.l, self.h)
        margin = Call("min", gamma, Call("min_entry", each("min", inner, outer)))
        return Call("proximal", self.z + u + divide(w - times(inner, u), outer), margin)

    def lipschitz(self, G: Term) -> Term:
        """The slope in each coordinate is extreme at a knot, or on one side of the kink."""
        left, right = self.b - self.j, self.b + self.j
        slopes = (left, right, left + times(self.k, self.l), right + times(self.k, self.h))
        steepest = each("max", *(each("abs", slope) for slope in slopes))
        return both(vanishes(self.m), at_most(Number(0), G), at_most(steepest @ steepest, G * G))

    def minimizes(self, x: Term) -> Term:
        return only_if(self.convex(), vanishes(self.prox(Number(1), x) - x))


@dataclass(frozen=True)
class Affine(Explicit):
    KIND, RANKS = "operator", {"A": 2}
    FORMULA, LATEX = "b + A @ (x - z)", r"x \mapsto b + A (x - z)"
    z: Term
    b: Term
    A: Term

    def image(self, x: Term) -> Term:
        return self.b if x == self.z else _sum(self.b, self.A @ (x - self.z))

    def monotone(self) -> Term:
        return self.strongly_monotone(Number(0))

    def strongly_monotone(self, mu: Term) -> Term:
        return at_most(2 * mu * Identity(*self.z.shape), self.A + self.A.T)

    def lipschitz(self, L: Term) -> Term:
        return both(at_most(Number(0), L), at_most(self.A.T @ self.A, L * L * Identity(*self.z.shape)))

    def cocoercive(self, beta: Term) -> Term:
        return at_most(2 * beta * (self.A.T @ self.A), self.A + self.A.T)


@dataclass(frozen=True)
class Box(Explicit):
    KIND, FORMULA, LATEX = "convex_set", "l <= x <= h", r"\{x : l \le x \le h\}"
    l: Term
    h: Term

    def valid(self) -> Term:
        return at_most(self.l, self.h)

    def proj(self, x: Term) -> Term:
        return _clipped(x, self.l, self.h)

    def contains(self, x: Term) -> Term:
        return both(at_most(self.l, x), at_most(x, self.h))

    def diameter(self) -> Term:
        return Call("norm", self.h - self.l)

    def centre(self) -> Term:
        return (self.l + self.h) / 2


@dataclass(frozen=True)
class Ball(Explicit):
    KIND, RANKS = "convex_set", {"r": 0}
    FORMULA, LATEX = "norm(x - z) <= r", r"\{x : \lVert x - z \rVert \le r\}"
    z: Term
    r: Term

    def valid(self) -> Term:
        return Call("<", 0, self.r)

    def proj(self, x: Term) -> Term:
        return self.z + self.r / Call("max", self.r, Call("norm", x - self.z)) * (x - self.z)

    def contains(self, x: Term) -> Term:
        return at_most((x - self.z) @ (x - self.z), self.r * self.r)

    def diameter(self) -> Term:
        return 2 * self.r

    def centre(self) -> Term:
        return self.z


BY_FORMULA = {member.FORMULA: member for member in (Quadratic, Hyperbolic, Piecewise, Affine, Box, Ball)}


@cache
def general_answer(member: Explicit, operation: str, *shapes: Shape) -> tuple[list[Symbol], Term]:
    """The operation's formula for a member, and the symbols of these shapes that stand for its other operands."""
    operands = [Symbol(f"x operand {place}", "x", "", shape) for place, shape in enumerate(shapes)]
    return operands, getattr(member, operation)(*operands)


def written_out(term: Term) -> Term:
    """`minimizes_over`, in the operations that a member answers."""
    f, x, C = term.operands
    stationary = constrained_minimum(x, C, Call("convex", f), Call("subgradient", f, x))
    return both(Call("contains", C, x), only_if(Call("or", stationary, Call("minimizes", f, x)), TRUE))
