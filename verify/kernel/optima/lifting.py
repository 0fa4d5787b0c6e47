"""Moving the variable of an inner problem outside, where the claim is about all of its values.

"For all x, R(x, y) for all y in K" says the same as "for all x and all y in K, R(x, y)", and so does an upper bound on
a maximum. A point that refutes the new statement refutes the user's, and its witness names y too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.generators import Loop, bound_by, generator, is_generator, unpacked
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Call, Compound, Domain, Number, Symbol, Term
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.language.inner_problems import as_set, name_of, regrouped, requirements, squared
from lemmalab.theory.language.instances import size_variables
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Interval, Variable
from lemmalab.verify.kernel.optima import forms
from lemmalab.verify.kernel.optima.averages import AVERAGES
from lemmalab.verify.kernel.structure import STRUCTURE

_LAST_INDEX = Fraction(128)  # how far a range with no end is searched, if it counts the members of a sequence
_READ = {
    *forms.LINEAR,
    *forms.PRODUCTS,
    *forms.LINEAR_IN_FIRST,
    *forms.ATOMS,
    *STRUCTURE,
    *AVERAGES,
    "domain",
    "clauses",
    "clause",
}


def _is_square(term: Term) -> bool:
    return (is_call(term, "dot") and len(set(term.operands)) == 1) or (
        isinstance(term, Compound) and term.operation.endswith("power") and term.operands[1] == Number(2)
    )


def _is_read(part: Compound) -> bool:
    if part.operation == "==":
        return not any(_is_square(side) or squared(side) is not None for side in part.operands)
    name = part.operation.removeprefix("entrywise_")
    return name in _READ or _is_square(part) or part.record.truth or is_generator(part) or bool(name_of(part))


def _may_be_convex(problem: Term) -> bool:
    """Whether its variables are only under operations that are read, and not on a sphere. It is then left inside."""
    loops, element = unpacked(problem.operands[0])
    if any(loop.kind == "for_onward" for loop in loops) or (name_of(problem) == "max" and squared(element) is not None):
        return False
    parts = subterms(element, *(part for loop in loops for part in loop.parts))
    return all(
        _is_read(x) for x in parts if isinstance(x, Compound) and not free_symbols(x).isdisjoint(bound_by(loops))
    )


def _interval(domain: Domain) -> Interval | None:
    """The interval, if its ends are numbers that a declaration could have."""
    low, high = (None if end is None else constant(end) for end in (domain.low, domain.high))
    ends = [end for end in (low, high) if end is not None]
    if len(ends) < len(domain.operands[1:]) or (ends[1:] and ends[0] >= ends[1]):
        return None
    opened = low is not None and domain.low_open, high is not None and domain.high_open
    if domain.kind == "integer" and (any(opened) or any(end.denominator > 1 for end in ends)):
        return None
    return Interval(low, high, *opened)


def _assumed(relation: Term) -> Iterator[Link]:
    assert isinstance(relation, Compound)
    sign, text = relation.operation.replace(">", "<"), "the inner variables are in their sets"
    if sign == "and":
        yield from (link for part in relation.operands for link in _assumed(part))
    elif sign in ("<", "<=", "=="):
        left, right = relation.operands if sign == relation.operation else relation.operands[::-1]
        yield Link(left, sign, right, text)  # type: ignore[arg-type]
    else:
        yield Link(Call("holds", relation), "<=", Number(0), text)


def may_not_be_attained(term: Term) -> bool:
    """Whether it is an optimum over a set that has a strict condition, or that nothing bounds."""
    if name_of(term) not in ("min", "max"):
        return False
    loops = list(map(as_set, unpacked(term.operands[0])[0]))
    domains = [loop.parts[0] for loop in loops if loop.variable is not None]
    bounded = all(x.kind in ("simplex", "stochastic") or len(x.operands) == 3 for x in domains if isinstance(x, Domain))
    strict = any(is_call(part, sign) for part in subterms(*requirements(loops)) for sign in ("<", ">", "!=", "not"))
    return strict or (not bounded and len(domains) == len(loops))


def _is_positive_multiple(term: Compound) -> bool:
    """Whether it is c * x or x / c, for a positive number c."""
    if term.operation not in ("times", "divide") or len(term.operands) != 2:
        return False
    return (constant(term.operands[1 if term.operation == "divide" else 0]) or 0) > 0


class _Lifting:
    """Replaces parts of the claim by ones that can only make it easier to hold, given the new `assumptions`.

    `optima` are those that were replaced, and `strictly` those of them on which the claim has a strict bound.
    """

    def __init__(self, statement: Statement) -> None:
        self.variables, self.assumptions = list(statement.variables), list[Link]()
        self.optima, self.strictly = list[Term](), list[Term]()
        self.claim = tuple(self._link(link, alone=len(statement.claim) == 1) for link in statement.claim)

    def _link(self, link: Link, *, alone: bool) -> Link:
        if link.sign not in ("<", "<=") or link.left.shape:
            return link
        left, right = self._compared((link.left, link.right), (1, -1), strict=link.sign == "<", alone=alone)
        if left != link.left and link.is_logical and left.operands[0].operation in ("<", "<=", ">", ">=", "=="):
            (plain,) = _assumed(left.operands[0])
            return replace(link, left=plain.left, sign=plain.sign, right=plain.right)
        return replace(link, left=left, right=right)

    def _compared(self, terms: Sequence[Term], sides: Sequence[int], *, strict: bool, alone: bool) -> list[Term]:
        before = len(self.optima)
        eased = [self.eased(term, side, alone=alone) for term, side in zip(terms, sides, strict=True)]
        self.strictly += self.optima[before:] if strict else []
        return eased

    def eased(self, term: Term, side: int, *, alone: bool) -> Term:
        """The claim wants the term small (side 1), as the value of a true relation is, or large (side -1).

        A new assumption would excuse the rest of the claim too, so one is added only if the term is `alone`.
        """
        if not isinstance(term, Compound):
            return term
        name, operands = name_of(term) or term.operation, term.operands
        if name_of(term) and not term.shape and is_call(regrouped(term), f"{name}_of"):
            return self.eased(regrouped(term), side, alone=alone)
        if name in (("all_of", "max_of") if side > 0 else ("any_of", "min_of")) and not term.shape:
            loops, member = unpacked(operands[0])
            return Call(name, generator(loops, self.eased(member, side, alone=alone)))
        if name_of(term) in (("all", "max") if side > 0 else ("any", "min")):
            inside = term.shape or (name in ("min", "max") and _may_be_convex(term))
            element = None if inside else self._element(term, alone=alone)
            self.optima += [term] if element is not None and name in ("min", "max") else []
            return term if element is None else self.eased(element, side, alone=alone)
        if name in ("<", "<=", ">", ">=") and not operands[0].shape:
            sides = [side, -side] if name.startswith("<") else [-side, side]
            return term.with_operands(self._compared(operands, sides, strict=("=" in name) == (side < 0), alone=alone))
        if name in ("holds", "and", "or", "add", "not", "negate", "max", "min") and not name_of(term):
            sides = [-side if name in ("not", "negate") else side] * len(operands)
            alone = alone and name not in (("and", "max") if side > 0 else ("or", "min"))
        elif _is_positive_multiple(term):
            sides = [side, side]
        else:
            return term
        return term.with_operands([self.eased(x, each, alone=alone) for x, each in zip(operands, sides, strict=True)])

    def _element(self, problem: Term, *, alone: bool) -> Term | None:
        loops, element = unpacked(problem.operands[0])
        known = {each.symbol for each in self.variables if each.may_depend_on is None}
        variables, guards, names = list[Variable](), list[Loop](), dict[Symbol, Term]()
        for loop in map(as_set, loops):
            if (x := loop.variable) is None or not isinstance(domain := loop.parts[0], Domain):
                guards.append(loop)
                continue
            label = x.name.split()[0]
            twins = sum(each.name.startswith(f"{label} (inner") for each in (*known, *names.values()))
            name = f"{label} (inner {twins + 1})" if twins else f"{label} (inner)"
            names[x] = symbol = Symbol(name, x.latex + "'" * twins, "", x.shape, symmetric=x.symmetric)
            variables.append(Variable(symbol, domain.kind, _interval(domain) or Interval()))
            guards += [] if _interval(domain) else [loop]
        relations = [substitute(each, names) for each in requirements(guards)]
        if relations and not (alone and all(free_symbols(each) <= {*known, *names.values()} for each in relations)):
            return None
        self.variables += variables
        self.assumptions += [link for each in relations for link in _assumed(each)]
        return substitute(element, names)


def with_condition_assumed(statement: Statement) -> Statement:
    """If the whole claim is `A implies B`, A becomes a hypothesis, so that the search looks for points that meet it."""
    if statement.variants or len(statement.claim) != 1:
        return statement.in_each_variant(with_condition_assumed)
    if (link := statement.claim[0]).loops or not link.is_logical or not is_call(link.written or link.left, "implies"):
        return statement
    negated, conclusion = link.left.operands[0].operands
    if any(each.symbol in free_symbols(negated) for each in statement.constants):
        return statement
    assumed = ((replace(each, text=f"the condition of {link.text}"),) for each in _assumed(negated.operands[0]))
    claim = (replace(link, left=Call("holds", conclusion)),)
    return replace(statement, assumptions=(*statement.assumptions, *assumed), claim=claim)


def lifted(statement: Statement) -> Statement:
    """A statement that follows from this one, and says the same unless an optimum is undefined or not attained."""
    if statement.variants:
        return statement.in_each_variant(lifted)
    if not any(map(name_of, subterms(*statement.sides))):
        return statement
    lifting = _Lifting(statement)
    assumptions = (*statement.assumptions, *((link,) for link in lifting.assumptions))
    wider = replace(statement, variables=tuple(lifting.variables), assumptions=assumptions, claim=lifting.claim)
    sizes = [x for x in size_variables(wider) if x not in statement.variables and x.interval.high is None]
    ended = {x: replace(x, interval=replace(x.interval, high=_LAST_INDEX + (x.interval.low or 0))) for x in sizes}
    return replace(wider, variables=tuple(ended.get(x, x) for x in wider.variables))


def has_unattained_bound(statement: Statement) -> bool:
    """Whether every point may meet a strict bound that the optimum itself does not, as 1 / y > 0 for positive y."""
    return any(map(may_not_be_attained, _Lifting(statement).strictly))


def nonempty_sets(statement: Statement) -> Statement:
    """A statement that is undefined where an optimum that `lifted` replaces is over nothing. It may have no claim."""
    known, links = {x.symbol for x in statement.variables}, []
    for optimum in _Lifting(statement).optima:
        nothing = Call("min_over_set", generator(unpacked(optimum.operands[0])[0], Number(0)))
        if free_symbols(nothing) and free_symbols(nothing) <= known and not statement.constants:
            links.append(Link(nothing, "<=", Number(0), "an optimum has a value"))
    return replace(statement, claim=tuple(links))
