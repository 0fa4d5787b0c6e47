"""A generator over a set, read as unknowns, conditions and an objective."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import prod
from typing import Any

from lemmalab.theory.core.generators import Loop, unpacked
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Compound, Domain, Number, Symbol, Term, Zero
from lemmalab.theory.language.inner_problems import name_of, requirements, squared
from lemmalab.verify.kernel.classes.answers import answer, expanded, is_explicit
from lemmalab.verify.kernel.conic import Kind
from lemmalab.verify.kernel.draws import Outside
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.kernel.optima import averages
from lemmalab.verify.kernel.optima.forms import Condition, Reader, shape_of
from lemmalab.verify.kernel.scalars import OneSided
from lemmalab.verify.kernel.structure import passes

Case = list[Any]  # all of these hold: each is a `Condition`, or the truth value of a relation with no unknown
_MOST_CASES = 64


def _cone(domain: Domain) -> Kind:
    if domain.kind in ("psd", "pd"):
        return "semidefinite"
    return "nonnegative" if domain.kind in ("simplex", "stochastic") or domain.low == Number(0) else "free"


def _both(parts: Iterable[list[Case]]) -> list[Case]:
    options = list(parts)
    if prod(map(len, options)) > _MOST_CASES:
        raise OneSided(f"its conditions make more than {_MOST_CASES} cases")
    return [[each for case in chosen for each in case] for chosen in product(*options)]


class Problem:
    """`nested` gives the value of an optimum that holds the unknowns of this one. The first `own` are the variables."""

    def __init__(self, walk: Walker, generator: Term, nested: Callable[[Walker, Term], Any]) -> None:
        self.loops, self.element = unpacked(generator)
        self.outer, self._free, self._nested = walk, free_symbols(generator), nested
        self.reader = Reader(walk.arithmetic, self._outside)
        self.is_nested = isinstance(walk.arithmetic, Reader)
        self.variables: dict[Term, Any] = {
            x: self._declared(walk, loop, x) for loop in self.loops if (x := loop.variable)
        }
        self.own, self.walk = self.reader.count, Outside(walk, self.reader).given(self.variables)

        walk.arithmetic.pay_for_passes(15 + 3 * self.own)

    def _declared(self, walk: Walker, loop: Loop, x: Symbol) -> Any:
        domain = loop.parts[0]
        if not isinstance(domain, Domain) or domain.kind == "integer":
            raise OneSided("its variable is an integer")
        shape = list(map(walk.values.size, x.shape))
        return self.reader.unknown(shape, _cone(domain), symmetric=x.symmetric)

    def _outside(self, walk: Walker, term: Term) -> Any:
        """An operation that decides for itself what it evaluates is left to the base, if it holds no unknown."""
        bound = {symbol: walk(symbol) for symbol in free_symbols(term) - self._free}
        if not any(self.reader.varies(value) or callable(value) for value in bound.values()):
            return self.outer.given(dict(bound.items()))(term)
        if is_explicit(walk, term):
            return answer(walk, term)
        if name_of(term) in ("min", "max", "argmin", "argmax"):
            return self._nested(walk, term)
        unknowns = [symbol for symbol, value in bound.items() if self.reader.varies(value)]
        affine = all(self.reader.degree(value) < 2 and not callable(value) for value in bound.values())
        if term.operation in averages.AVERAGES and affine and (most := averages.degree(term, unknowns)) <= 2:
            return averages.interpolated(self.reader, bound, lambda point: self.outer.given(point)(term), most)
        raise OneSided(f"its variable is under {term.operation.replace('_', ' ')}")

    def cases(self, *, element: bool | None = None) -> list[Case]:
        """The alternatives under which the requirements hold, and the element has this truth value if one is given."""
        signed = (x for x, cone in zip(self.variables, self.reader.cones, strict=False) if cone.kind == "nonnegative")
        known = {Call("<=", Zero(*x.shape) if x.shape else Number(0), x) for x in signed}
        parts = [self._cases(self.walk, each, wanted=True) for each in requirements(self.loops) if each not in known]
        return _both(parts if element is None else [*parts, self._cases(self.walk, self.element, wanted=element)])

    def _cases(self, walk: Walker, relation: Term, *, wanted: bool) -> list[Case]:
        assert isinstance(relation, Compound)
        name, operands = relation.operation, relation.operands
        if is_explicit(walk, relation):
            return self._cases(*expanded(walk, relation), wanted=wanted)
        if name == "not":
            return self._cases(walk, operands[0], wanted=not wanted)
        if name in ("and", "or", "all_of", "any_of"):
            members: list[tuple[Any, Walker, Term]] = [(None, walk, part) for part in operands]
            if name.endswith("_of"):
                loops, element = unpacked(operands[0])
                members = [(mask, inner, element) for mask, inner in passes(walk, loops)]
            conjunction = (name in ("and", "all_of")) == wanted
            parts = [self._masked(*member, wanted=wanted, conjunction=conjunction) for member in members]
            return _both(parts) if conjunction else [case for part in parts for case in part]
        if name in ("<", "<=", ">", ">=", "==", "!=", "<<", ">>") and not free_symbols(relation) <= self._free:
            return self._comparison(walk, name, operands, wanted=wanted)
        return [[walk(relation) if wanted else self.reader("not", walk(relation))]]

    def _masked(self, mask: Any, walk: Walker, relation: Term, *, wanted: bool, conjunction: bool) -> list[Case]:
        cases = self._cases(walk, relation, wanted=wanted)
        if mask is None:
            return cases
        return [[self.reader("not", mask)], *cases] if conjunction else [[mask, *case] for case in cases]

    def _comparison(self, walk: Walker, sign: str, sides: Sequence[Term], *, wanted: bool) -> list[Case]:
        do = self.reader
        if sign in ("<<", ">>"):
            if wanted:
                return [[Condition("semidefinite", walk(sides[2]))]]
            return [[Condition("nonnegative", do("negate", do("lambda_min", walk(sides[2]))), strict=True)]]
        smaller, larger = sides[::-1] if sign.startswith(">") else sides
        if sign in ("==", "!="):
            gap = do.minus(walk(larger), walk(smaller))
            if wanted == (sign == "=="):
                return [[Condition("zero", gap)]]
            entries = [side for entry in self._entries(gap) for side in (entry, do("negate", entry))]
            return [[Condition("nonnegative", entry, strict=True)] for entry in entries]
        strict = sign in ("<", ">")
        if wanted:
            return [[Condition("nonnegative", self._slack(walk, smaller, larger), strict)]]
        return [[Condition("nonnegative", x, not strict)] for x in self._entries(self._slack(walk, larger, smaller))]

    def _slack(self, walk: Walker, smaller: Term, larger: Term) -> Any:
        """A form with the sign of larger - smaller. That of |x| <= r, for a constant r, is r |r| - x'x."""
        do, bound = self.reader, walk(larger)
        if (square := squared(smaller)) is not None and not do.varies(bound):
            return do.minus(do("times", bound, do("abs", bound)), walk(square))
        return do.minus(bound, walk(smaller))

    def _entries(self, value: Any) -> list[Any]:
        do, count = self.reader, prod(shape_of(value))
        return [do("entry", do("vec", value), do.number(k + 1)) for k in range(count)] if shape_of(value) else [value]

    def placed(self, coordinates: Any) -> Any:
        """The value of the one variable, from a vector that starts with its coordinates."""
        do, (terms,) = self.reader, map(self.reader.terms, self.variables.values())
        return do("add", *(do("times", do("entry", coordinates, do.number(k + 1)), terms[k,]) for k in range(self.own)))
