"""Generators, families, cases and connectives, in any arithmetic. Only what is needed is evaluated.

In floats a condition or an index may differ from point to point. A *mask* is a truth value that says where a member
counts, or None for everywhere.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from lemmalab.theory.core.generators import Clause, Key, Loop, unpacked
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.verify.kernel.evaluate import Lazy, Walker
from lemmalab.verify.kernel.scalars import NoValue

Pass = tuple[Any, Walker]  # a mask, and the walker with the loops' variables at their values
Member = Callable[[Key], Any]  # the value of a family
_LONGEST_CHAIN = 100_000  # members that wait for one another


def passes(walk: Walker, loops: Sequence[Loop], mask: Any = None) -> Iterator[Pass]:
    """Each pass of loops over finite ranges, in order."""
    if not loops:
        yield mask, walk
        return
    arithmetic, loop = walk.arithmetic, loops[0]

    def narrowed(truth: Any) -> Any:
        return truth if mask is None else arithmetic.apply("and", [mask, truth])

    if loop.variable is None:
        if (certain := walk.certain(loop.parts[0])) is not False:
            yield from passes(walk, loops[1:], mask if certain else narrowed(walk(loop.parts[0])))
        return
    low, high = map(walk.whole, loop.parts)
    inside: Callable[[int], Any] | None = None
    if low is None or high is None:
        ends = list(map(walk, loop.parts))
        lows, highs = ([value for value, _ in arithmetic.integers(end)] or [0] for end in ends)
        low, high, inside = min(lows), max(*highs, min(lows)), partial(_between, walk, *ends)
    arithmetic.pay_for_passes(max(0, high - low + 1))
    for value in range(low, high + 1):
        yield from passes(walk.at({loop.variable: value}), loops[1:], narrowed(inside(value)) if inside else mask)


def _between(walk: Walker, low: Any, high: Any, value: int) -> Any:
    apply, number = walk.arithmetic.apply, walk.arithmetic.number
    below = apply("add", [low, number(-value - Fraction(1, 2))])
    return apply("max", [below, apply("add", [number(value - Fraction(1, 2)), apply("negate", [high])])])


def _elements(walk: Walker, generator: Term, filler: Callable[[list[tuple[Any, Any]]], Any]) -> list[Any]:
    """The elements. Where one does not count, the filler of all masks and elements stands in for it."""
    loops, element = unpacked(generator)
    found = [(mask, inner(element)) for mask, inner in passes(walk, loops)]
    if all(mask is None for mask, _ in found):
        return [value for _, value in found]
    instead = filler(found)
    return [value if mask is None else walk.arithmetic.where(mask, value, instead) for mask, value in found]


def _folded(operation: str, neutral: Callable[[Walker, Term], Any]) -> Lazy:
    def rule(walk: Walker, term: Term) -> Any:
        values = _elements(walk, term.operands[0], lambda _: neutral(walk, term))
        return walk.arithmetic.apply(operation, values) if values else neutral(walk, term)

    return rule


def _some_element(walk: Walker, like: Term, found: list[tuple[Any, Any]]) -> Any:
    """At each point, an element that counts there."""
    chosen = walk.undefined("no element counts", like)
    for mask, value in found:
        chosen = value if mask is None else walk.arithmetic.where(mask, value, chosen)
    return chosen


def _extreme(name: str, walk: Walker, term: Term) -> Any:
    values = _elements(walk, term.operands[0], partial(_some_element, walk, term))
    if len(values) < 2:
        return values[0] if values else walk.undefined(f"the {name}imum over an empty range", term)
    return walk.arithmetic.apply(f"entrywise_{name}" if term.shape else name, values)


def _position(name: str, walk: Walker, term: Term) -> Any:
    """An element that does not count is replaced by one that is worse than some element that does."""
    apply, number = walk.arithmetic.apply, walk.arithmetic.number

    def worse(found: list[tuple[Any, Any]]) -> Any:
        some = _some_element(walk, term, found)
        margin = apply("add", [apply("abs", [some]), number(1)])
        return apply("add", [some, margin if name == "min" else apply("negate", [margin])])

    loops, _ = unpacked(term.operands[0])
    if not (values := _elements(walk, term.operands[0], worse)):
        return walk.undefined(f"the arg{name} over an empty range", term)
    labels = [inner(loops[0].variable) for _, inner in passes(walk, loops) if loops[0].variable is not None]
    return apply("entry", [apply("vector", labels), apply(f"arg{name}_entry", [apply("vector", values)])])


def _list(walk: Walker, term: Term) -> Any:
    return walk.arithmetic.apply("rows" if term.shape[1:] else "vector", _elements(walk, term.operands[0], list))


def _kronecker(walk: Walker, term: Term) -> Any:
    return reduce(lambda *pair: walk.arithmetic.apply("kron", pair), _elements(walk, term.operands[0], list))


def connected(word: str, walk: Walker, parts: Iterable[tuple[Any, Callable[[], Any]]]) -> Any:
    """The truth of "and" or "or" of masked parts. One part that settles it makes up for others with no value."""
    arithmetic, faults = walk.arithmetic, list[NoValue]()
    values = [neutral := arithmetic.truth(word == "and")]
    for mask, part in parts:
        try:
            values.append(part() if mask is None else arithmetic.where(mask, part(), neutral))
        except NoValue as fault:
            faults.append(fault)
    result = arithmetic.apply(word, values)
    if faults and arithmetic.certain(result) == (word == "and"):
        raise faults[0]
    return result


def _connective(word: str, walk: Walker, term: Term) -> Any:
    return connected(word, walk, ((None, partial(walk, part)) for part in term.operands))


def _quantifier(word: str, walk: Walker, term: Term) -> Any:
    loops, element = unpacked(term.operands[0])
    return connected(word, walk, ((mask, partial(inner, element)) for mask, inner in passes(walk, loops)))


def _cases(walk: Walker, term: Term) -> Any:
    condition, then, otherwise = term.operands
    if (certain := walk.certain(condition)) is not None:
        return walk(then if certain else otherwise)
    return walk.arithmetic.where(walk(condition), walk(then), walk(otherwise))


def _member(walk: Walker, term: Term) -> Any:
    family, *indices = term.operands

    def at(key: Key) -> Any:
        if len(key) == len(indices):
            value = walk(family)(key)
            return (
                walk.undefined(f"the index {', '.join(map(str, key))} is out of range", term)
                if value is None
                else value
            )
        if (index := walk.whole(indices[len(key)])) is not None:
            return at((*key, index))
        options = walk.arithmetic.integers(walk(indices[len(key)]))
        return _some_element(walk, term, [(mask, at((*key, index))) for index, mask in options])

    return at(())


def _table(walk: Walker, term: Term) -> Member:
    members = {member.key: member for member in term.operands[1:]}
    return lambda key: walk(members[key]) if key in members else None


class _Needed(Exception):
    """A member reads another that has not been computed yet."""


@dataclass(frozen=True)
class RecursiveFamily:
    """The value of a family that a recursion defines, at this position among its families."""

    member: Member
    recursion: Term
    position: int

    def __call__(self, key: Key) -> Any:
        return self.member(key)


class _Recursion:
    """The members of families that are defined in terms of one another, each computed when it is first read.

    A member that needs another waits on a stack, so a long sequence takes no depth of Python's.
    """

    def __init__(self, walk: Walker, term: Term) -> None:
        self._clauses = list(map(Clause.of, term.body.operands))
        self.families = [RecursiveFamily(partial(self._member, each), term, i) for i, each in enumerate(term.variables)]
        self._walk = walk.given(dict(zip(term.variables, self.families, strict=True)))
        self._known: dict[tuple[Symbol, Key], Any] = {}
        self._waiting: dict[tuple[Symbol, Key], Callable[[], Any]] = {}

    def _member(self, family: Symbol, key: Key) -> Any:
        if (family, key) not in self._known:
            if (family, key) in self._waiting:
                return self._walk.undefined(f"{_named(family, key)} depends on itself", family)
            if self._waiting:
                raise _Needed(family, key)
            self._compute(family, key)
        if isinstance(value := self._known[family, key], NoValue):
            raise value.with_traceback(None)
        return value

    def _formula(self, family: Symbol, key: Key) -> Callable[[], Any]:
        """Computes the member, or gives None if no clause defines it."""
        walk = self._walk
        walk.arithmetic.pay_for_passes(3)
        own = ((each, each.pass_for(key, walk.whole)) for each in self._clauses if each.family == family)
        defining = [partial(walk.at(bound), clause.value) for clause, bound in own if bound is not None]
        if len(defining) > 1 or len(self._waiting) > _LONGEST_CHAIN:
            fault = "is defined twice" if len(defining) > 1 else "rests on a chain of members with no end"
            return partial(walk.undefined, f"{_named(family, key)} {fault}", family)
        return defining[0] if defining else lambda: None

    def _compute(self, family: Symbol, key: Key) -> None:
        try:
            self._waiting[family, key] = self._formula(family, key)
            while self._waiting:
                member, formula = next(reversed(self._waiting.items()))
                try:
                    self._known[member] = self._walk.arithmetic.kept(formula())
                except _Needed as needed:
                    self._waiting[needed.args] = self._formula(*needed.args)
                    continue
                except NoValue as fault:
                    self._known[member] = fault
                del self._waiting[member]
        finally:
            self._waiting.clear()


def _named(family: Symbol, key: Key) -> str:
    return f"{family.name.split()[0]}[{', '.join(map(str, key))}]"


STRUCTURE: Mapping[str, Lazy] = {
    "sum_of": _folded("add", Walker.zero),
    "prod_of": _folded("times", lambda walk, term: walk.arithmetic.number(1)),
    **{f"{name}_of": partial(_extreme, name) for name in ("min", "max")},
    **{f"arg{name}_of": partial(_position, name) for name in ("min", "max")},
    "list_of": _list,
    "kron_of": _kronecker,
    "all_of": partial(_quantifier, "and"),
    "any_of": partial(_quantifier, "or"),
    **{word: partial(_connective, word) for word in ("and", "or")},
    "when": _cases,
    "member": _member,
    "table": _table,
    "recursion": lambda walk, term: _Recursion(walk, term).families,
    "family": lambda walk, term: walk(term.operands[0])[int(term.operands[2].value)],
}
