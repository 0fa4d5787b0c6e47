"""A statement with an explicit member in place of each unknown, whose parameters are ordinary variables.

Where it can, a member lies in its class by construction, and the hypothesis is dropped. Any other property is written
out as a condition on the parameters. So every point of the new statement gives a point of the old one.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any

from flint import arb, ctx

from lemmalab.theory.core.generators import bound_by, generator, unpacked
from lemmalab.theory.core.scope import alpha_equal, free_symbols, substitution
from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, rewriter, subterms
from lemmalab.theory.language import members
from lemmalab.theory.language.builtins import spread, times
from lemmalab.theory.language.instances import flattened, member_keys, nested
from lemmalab.theory.language.members import TRUE, Affine, Ball, Box, Explicit, Hyperbolic, Piecewise, Quadratic
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Interval, Variable
from lemmalab.theory.operations.classes import QUERIES
from lemmalab.theory.operations.rules import each
from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import rationals
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import exact
from lemmalab.verify.search.classes.properties import (
    Property,
    as_links,
    is_free_of,
    stated_property,
    symbol_of,
    unknowns,
)

_QUERIES = {record.name for record in QUERIES}
_SECOND_ORDER = ("hessian", "twice_differentiable", "lipschitz_hessian")
_ANY, _FROM_ZERO, _POSITIVE = Interval(), Interval(Fraction(0)), Interval(Fraction(0), low_open=True)
_SHARE = Interval(Fraction(0), Fraction(1))
_NUDGE = Fraction(1, 10**12)


def _extreme(name: str, terms: list[Term]) -> Term | None:
    return reduce(lambda a, b: a if a == b else Call(name, a, b), terms) if terms else None


class _Builder:
    """Builds the member for one unknown. For a family, its formulas are in the loop variables of the declaration.

    `met` has the hypotheses that hold by construction, each with what is left of it.
    """

    def __init__(self, variable: Variable, statement: Statement) -> None:
        self.variable, self.parameters, self.met = variable, list[Variable](), dict[Link, Term]()
        self.loops, self.unknown = unpacked(variable.members or variable.symbol)
        links = [link for line in statement.assumptions for link in line]
        self._stated = [own for link in links if (own := self._own(stated_property(link), unknowns(statement)))]
        parts = subterms(*(side for link in links for side in (link.left, link.right)))
        asked = [
            x for x in parts if getattr(x, "operation", "") in _QUERIES and symbol_of(x.operands[0]) == variable.symbol
        ]
        self.asked = {part.operation for part in asked}
        second_order = (x for x in subterms(*statement.sides) if getattr(x, "operation", "") in _SECOND_ORDER)
        self._needs_hessian = any(symbol_of(x.operands[0]) == variable.symbol for x in second_order)
        # A point at which an equation has the gradient, such as the minimiser of a sum, is a good place for a kink.
        known = {each.symbol for each in statement.variables if each.kind == "vector"}
        self._landmarks = [x.operands[1] for x in asked if x.operation == "subgradient" and x.operands[1] in known]

    def _own(self, found: Property | None, others: list[Variable]) -> Property | None:
        """The property, if it is stated of all members, with the declaration's loop variables for the line's."""
        if found is None or symbol_of(found.unknown) != self.variable.symbol:
            return None
        whole = alpha_equal(generator(found.link.loops, found.unknown), generator(self.loops, self.unknown))
        if not whole or not is_free_of(found.operands[:1], others):
            return None
        rename = substitution(dict(zip(bound_by(found.link.loops), bound_by(self.loops), strict=True)))
        operands = tuple(map(rename, found.operands))
        # A loop variable that is not itself an index, as in f[t+1], cannot be read off a member.
        hidden = set(bound_by(self.loops)) - set(self.unknown.operands)
        return None if any(hidden & free_symbols(each) for each in operands) else replace(found, operands=operands)

    def find(self, *names: str) -> list[Property]:
        return [each for each in self._stated if each.name in names]

    def take(self, *names: str, most: int | None = None) -> list[Term]:
        """Marks the properties of these names as met by construction, and returns their constants or points."""
        self.met |= {each.link: TRUE for each in self.find(*names)[:most]}
        return [(*each.operands, Number(0))[0] for each in self.find(*names)[:most]]

    def new(self, name: str, interval: Interval = _ANY, rank: int = 1, kind: str = "") -> Term:
        """A new parameter."""
        own = self.variable.symbol
        symbol = Symbol(f"{own.name}.{name}", name, "", own.shape * rank, symmetric=kind == "psd")
        term = self.unknown.with_operands([symbol, *self.unknown.operands[1:]]) if self.variable.members else symbol
        family = generator(self.loops, term) if self.variable.members else None
        self.parameters.append(Variable(symbol, kind or ("real", "vector", "matrix")[rank], interval, family))
        return term

    def centre(self, *names: str) -> tuple[Term, Term]:
        """The point z, and the gradient or image b there, which is 0 if one of these properties says so."""
        if points := self.take(*names, most=1):
            return points[0], Zero(*points[0].shape)
        points = [each.operands[0] for each in self.find("minimizes_over")] + self._landmarks
        return points[0] if points else self.new("z"), self.new("b")

    def function(self, *, quadratic: bool) -> Explicit:
        zero, flat = Zero(*self.unknown.shape), "lipschitz" in self.asked
        high, lows = _extreme("min", self.take("smooth")), self.take("convex")
        lows += [] if flat else self.take("strongly_convex")
        lows += [Number(0) for _ in self.find("minimizes", "minimizes_over")]  # convexity is what shows a minimum
        low = _extreme("max", lows + ([-high] if high else []))
        if high and low:
            self._require(members.at_most(low, high))

        def curvature(name: str) -> Term:
            if low is None:
                return self.new(name)
            return spread(low, zero) + ((high - low) * self.new(name, _SHARE) if high else self.new(name, _FROM_ZERO))

        c = self.new("c", rank=0)
        if quadratic and flat:
            return self._centred(Quadratic, c, Zero(*zero.shape * 2))
        if quadratic:
            K, one = self.new("K", rank=2), Identity(*zero.shape)
            rotation = 2 * Call("inverse", one + K - K.T) - one
            return self._centred(Quadratic, c, rotation @ Call("diag", curvature("k")) @ rotation.T)
        curvatures = curvature("k"), zero if flat else curvature("m")
        if self._needs_hessian:
            return self._centred(Hyperbolic, c, *curvatures, self.new("h", _POSITIVE))
        shape = (*curvatures, -self.new("l", _FROM_ZERO), self.new("h", _POSITIVE))
        if self.asked & {"smooth", "differentiable", "most_hessian_near"}:
            return self._centred(Piecewise, c, *shape, zero)
        kink = self.new("j", _FROM_ZERO)
        if self.find("minimizes") and not self.find("vanishes"):
            # At a kink, the subgradient that is taken need not be 0.
            slope = times(kink, self.new("w", Interval(Fraction(-1), Fraction(1))))
            return Piecewise(self.centre("minimizes")[0], c, slope, *shape, kink)
        return self._centred(Piecewise, c, *shape, kink)

    def _centred(self, member: Callable[..., Explicit], c: Term, *others: Term) -> Explicit:
        """The gradient b is the last parameter, so that the search solves an equation for it."""
        z, b = self.centre("minimizes", "vanishes")
        return member(z, c, b, *others)

    def operator(self, *, rotation: bool) -> Explicit:
        """With `rotation`, one that is monotone and Lipschitz is a multiple of the identity plus a skew matrix."""
        lows = self.take("monotone", "strongly_monotone") + [Number(0) for _ in self.find("cocoercive")]
        low, A, one = _extreme("max", lows), self.new("A", rank=2), Identity(*self.unknown.shape)
        if low and rotation and (high := _extreme("min", self.take("lipschitz"))):
            self._require(members.at_most(Call("abs", low), high))
            real = low + (high - low) * self.new("p", _SHARE, 0)
            turn = self.new("q", _SHARE, 0) * Call("sqrt", Call("abs", (high - real) * (high + real)))
            A = real * one + turn / Call("max", 1, Call("frobenius", A - A.T) / Call("sqrt", 2)) * (A - A.T)
        elif low:
            A = low * one + self.new("p", _SHARE, 0) * self.new("P", rank=2, kind="psd") + A - A.T
        return Affine(*self.centre("vanishes"), A)

    def _require(self, relation: Term) -> None:
        """Adds the hypothesis that the class is not empty."""
        self.met[Link(relation, "<=", Number(0), "the class has a member", loops=self.loops)] = relation

    def convex_set(self, normal: tuple[Term, Term] | None, *, ball: bool) -> Explicit:
        """With `normal`, it has a point and the gradient there of a function that this point is to minimise."""
        if ball and not normal:
            inside = [each.operands[0] for each in self.find("contains")]
            return Ball(reduce(Term.__add__, [*inside[:1], self.new("z")]), self.new("r", _POSITIVE, 0))
        below, above = self.new("l", _FROM_ZERO), self.new("h", _FROM_ZERO)
        if normal:
            (point, gradient), one = normal, spread(Number(1), below)
            open_below, open_above = (one - each("pos", each("sign", side)) for side in (gradient, -gradient))
            return Box(point - times(open_below, below), point + times(open_above, above))
        point = (self.take("contains", most=1) or [self.new("z")])[0]
        return Box(point - below, point + above)


class WithMembers:
    """Makes `statement`, with quadratics and balls if `quadratic`, and else piecewise quadratics and boxes."""

    def __init__(self, original: Statement, *, quadratic: bool) -> None:
        self._original = original
        self._builders = {each.symbol: _Builder(each, original) for each in unknowns(original)}
        self._members, normals = dict[Term, Explicit](), dict[Term, tuple[Term, Term]]()
        for symbol, builder in sorted(self._builders.items(), key=lambda pair: pair[1].variable.kind == "convex_set"):
            if builder.variable.kind == "convex_set":
                self._members[symbol] = builder.convex_set(normals.get(symbol), ball=quadratic)
                continue
            is_function = builder.variable.kind == "function"
            member = self._members[symbol] = (
                builder.function(quadratic=quadratic) if is_function else builder.operator(rotation=quadratic)
            )
            for found in builder.find("minimizes_over")[:1]:
                point, within = found.operands
                if not builder.loops and within in self._builders and within not in normals:
                    normals[within], builder.met[found.link] = (point, member.subgradient(point)), TRUE  # type: ignore[attr-defined]
        self._written = rewriter(self._answer)
        met = {link: rest for builder in self._builders.values() for link, rest in builder.met.items()}
        links = dict.fromkeys([*(link for line in original.assumptions for link in line), *met])
        parameters = (each for builder in self._builders.values() for each in builder.parameters)
        self.statement = replace(
            original,
            variables=(*(each for each in original.variables if each.symbol not in self._builders), *parameters),
            assumptions=tuple(tuple(self._hypothesis(link, met.get(link))) for link in links),
            claim=tuple(map(self._rewritten, original.claim)),
            names={self._written(term): name for term, name in original.names.items()},
        )

    def _rewritten(self, link: Link) -> Link:
        return replace(link, left=self._written(link.left), right=self._written(link.right))

    def _hypothesis(self, link: Link, rest: Term | None) -> Iterator[Link]:
        link = self._rewritten(link)
        if rest is not None or link.is_logical:
            return as_links(link, link.left.operands[0] if rest is None else rest)
        return iter([link])

    def _answer(self, term: Term) -> Term:
        if getattr(term, "operation", "") not in _QUERIES:
            return term
        if term.operation == "minimizes_over":
            return self._written(members.written_out(term))
        unknown, *operands = term.operands
        member, own = self._members[symbol_of(unknown)], self._builders[symbol_of(unknown)]
        if own.variable.members is not None:
            member = type(member)(*(self._at_member(own, part, unknown) for part in vars(member).values()))
        return getattr(member, term.operation)(*operands)

    @staticmethod
    def _at_member(builder: _Builder, parameter: Term, unknown: Term) -> Term:
        """The parameter of the member of a family that `unknown` picks."""
        pairs = list(zip(builder.unknown.operands[1:], unknown.operands[1:], strict=True))
        raw = {each.symbol for each in builder.parameters}

        def picked(part: Term) -> Term:
            own = is_call(part, "member") and part.operands[0] in raw
            return part.with_operands([part.operands[0], *unknown.operands[1:]]) if own else part

        loop_variables = {index: value for index, value in pairs if index in bound_by(builder.loops)}
        return rewriter(picked)(substitution(loop_variables)(parameter))

    def witness(self, found: Mapping[str, Any], view: View) -> dict[str, Any]:
        """A witness of `statement`, as one of the original. Raises `NoValue` or ValueError if there is none."""
        sizes, values = flattened(self.statement, found)
        with ctx.workprec(256):
            for nudge in (Fraction(0), _NUDGE):
                parameters = dict(self._parameters(found, view, nudge))
                if not any(_is_enclosed(value) for own in parameters.values() for value, _ in own[1].values()):
                    break
            for name, (formula, own) in parameters.items():
                written = {key: rationals.to_json(_rational(value), shape) for key, (value, shape) in own.items()}
                values[name] = {"formula": formula, **written}
        return nested(self._original, sizes, values)

    def _parameters(self, found: Mapping[str, Any], view: View, nudge: Fraction) -> Iterator[tuple[str, Any]]:
        """Each member's parameters. Where a constant of its class is irrational, a nudge leaves room to round them."""
        shares = {x.symbol for own in self._builders.values() for x in own.parameters if x.interval == _SHARE}

        def read(variable: Variable, data: Any) -> Any:
            if isinstance(data, Mapping):
                return {tuple(map(int, key.split(","))): read(variable, member) for key, member in data.items()}.get
            value = rationals.from_json(data)
            if variable.symbol not in shares or not nudge:
                return value
            offset = Matrix.rational([[nudge]] * value.shape[0]) if isinstance(value, Matrix) else exact(nudge)
            return value * exact(1 - 2 * nudge) + offset

        sizes, _ = flattened(self.statement, found)
        integers = {x.symbol: found[x.symbol.name] for x in self.statement.variables if x.symbol.name in sizes}
        values: dict[Term, Any] = {x.symbol: read(x, found[x.symbol.name]) for x in self.statement.variables}
        walk = Walker(view.at_point(integers), values)
        for symbol, builder in self._builders.items():
            member = self._members[symbol]
            for key in member_keys(builder.variable, sizes) if builder.variable.members else [()]:
                parts = vars(member)
                if key:
                    parts = {
                        name: self._at_member(builder, x, Call("member", symbol, *key)) for name, x in parts.items()
                    }
                own = {name: (walk(part), part.shape) for name, part in parts.items()}
                yield symbol.name + (f"[{','.join(map(str, key))}]" if key else ""), (member.FORMULA, own)


def _is_enclosed(value: Any) -> bool:
    return not value.exact if isinstance(value, Matrix) else isinstance(value, arb)


def _rational(value: Any) -> Any:
    """The value, or 24 digits of its midpoint."""
    if isinstance(value, Matrix):
        return Matrix.of([list(map(_rational, row)) for row in value.rows])
    return exact(Fraction(value.mid().str(24, radius=False))) if isinstance(value, arb) else value
