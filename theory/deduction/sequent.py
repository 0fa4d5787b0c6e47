"""What a proof may start from: hypotheses, and formulas that are known to be defined."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.generators import Clause, Loop, unpacked
from lemmalab.theory.core.integers import is_fixed
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.scope import free_symbols, substitution
from lemmalab.theory.core.terms import Bind, Call, Compound, Domain, Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, is_lazy, is_symmetric_unknown, is_truth, rebuilt, subterms
from lemmalab.theory.deduction.indices import (
    INDEX,
    is_local,
    with_collected_indices,
    with_nested_sums,
    with_standard_names,
)
from lemmalab.theory.deduction.relations import for_all, over
from lemmalab.theory.language import limits
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Variable, membership

GUARDS = ("symmetric", "semidefinite", "definite")
# The operations whose recorded domain is necessary for a value, and not only sufficient.
_EXACT_DOMAINS = (
    *GUARDS,
    *(prefix + name for prefix in ("", "entrywise_") for name in ("divide", "sqrt", "log")),
    *("inverse", "dlyap", "lyap", "logdet", "entropy"),
)
# Algebra does not look inside these, but they have a value only if all their operands have.
STRICT = ("value", "subgradient", "derivative", "prox", "image", "proj")
_OF_ALL_ELEMENTS = ("sum_of", "prod_of", "min_of", "max_of", "list_of")


def _simplified(part: Term) -> Term:
    if isinstance(part, Zero) and not part.shape:
        return Number(0)
    if isinstance(part, Size) and part.args[0].is_Rational:
        return Number(part.args[0])
    if is_call(part, "order", *GUARDS):
        return part.record.expanded(*part.operands)
    if is_call(part, "transpose"):
        (inner,) = part.operands
        if isinstance(inner, Identity) or is_symmetric_unknown(inner):
            return inner
        return inner.operands[0] if is_call(inner, "transpose") else part
    return with_collected_indices(part)


@lru_cache(20_000)
def normal(term: Term) -> Term:
    """The formula as proofs write it: with no guards, no transposes that evidently do nothing, and standard indices."""
    term = with_standard_names(with_nested_sums(term))
    return _simplified(rebuilt(term, list(map(normal, term.operands))))


def stated(proposition: Proposition) -> Proposition:
    """The proposition as proofs write it."""
    return Proposition(normal(proposition.left), proposition.sign, normal(proposition.right))


def evaluated_parts(*terms: Term, through: Sequence[str] = ()) -> Iterator[Term]:
    """The parts that have a value whenever these formulas have. Of lazy operations, it enters those of `through`."""
    seen, pending = set[Term](), list(reversed(terms))
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            yield term
            if not is_lazy(term) or term.operation in through:
                pending += reversed(term.range if isinstance(term, Bind) else term.operands)


def domain_of(term: Term) -> list[Proposition]:
    """Conditions under which the outermost operation has a value. A lazy one is an unknown, and needs none."""
    if not isinstance(term, Call) or is_lazy(term):
        return []
    return [stated(each) for rule in (term.record.domain, term.record.generic) for each in rule(*term.operands)]


def wholeness(value: Term) -> Proposition:
    """That the scalar is a whole number."""
    return Proposition(fn.ceil(value), "==", value)


def kind_of(value: Term, variable: Variable | Domain) -> list[Proposition]:
    """The propositions that say that a value is of the variable's kind and in its interval."""
    if variable.kind in ("psd", "pd"):
        definite = [Proposition(Number(0), "<", fn.lambda_min(value))] if variable.kind == "pd" else []
        return [Proposition(Zero(*value.shape), "<<", value), *definite]
    if variable.kind == "simplex":
        return [Proposition(Zero(*value.shape), "<=", value), Proposition(Call("sum", value), "==", Number(1))]
    domain = variable.domain if isinstance(variable, Variable) else variable
    return [each for each in map(stated, membership(value, domain)) if each.left != each.right or each.sign == "<"]


def as_sizes(statement: Statement) -> dict[Symbol, Term]:
    """An integer that serves as a size is written as that size, so that trace(eye(n)) is n."""
    terms = subterms(*statement.sides, *(each.symbol for each in statement.variables))
    letters = {letter for term in terms for size in term.shape for letter in size.free_symbols}
    integers = (each for each in statement.variables if each.can_be_size)
    return {each.symbol: Size(letter) for each in integers if (letter := limits.letter(each)) in letters}


@dataclass(frozen=True, eq=False)
class Sequent:
    """Wherever the `hypotheses` hold and the `terms` are defined, the `goals` hold.

    Each hypothesis has a text that says where it comes from. With `hides_domain`, a value of the right kind that seems
    to meet the conditions of a loop may still be no pass of it.
    """

    hypotheses: Mapping[Proposition, str]
    goals: tuple[Proposition, ...]
    terms: tuple[Term, ...]
    integers: frozenset[Term] = frozenset()
    hides_domain: bool = False

    @cached_property
    def defined(self) -> frozenset[Term]:
        """All formulas that are known to have a value."""
        return frozenset(evaluated_parts(*self.terms, through=STRICT))

    def is_whole(self, term: Term) -> bool:
        """Whether the formula is a whole number by its form. A power is one only if its exponent is not negative."""
        for exponent in (each.operands[1] for each in subterms(term) if is_call(each, "power")):
            lows = (exponent, *(x.left for x in self.hypotheses if x.right == exponent))
            if not any(isinstance(each, Number) and each.value >= 0 for each in lows):
                return False
        own = (x for x in subterms(term) if isinstance(x, Size) or is_local(x, INDEX))
        return not term.shape and not is_truth(term) and is_fixed(term, {*own, *self.integers})

    @staticmethod
    def between(hypotheses: Mapping[Proposition, str], goals: Sequence[Proposition], *more: Term) -> Sequent:
        """The sequent in which the sides of these propositions, and some more formulas, are defined."""
        terms = (*sides_of(*hypotheses, *goals), *more)
        given = {stated(each): text for each, text in hypotheses.items()}
        given |= {each: DEFINED for each in _presupposed(terms) if each not in given}
        hidden = any(_hides_domain(part) for part in subterms(*terms) if is_call(part, "for_in"))
        return Sequent(given, tuple(map(stated, goals)), tuple(map(normal, terms)), hides_domain=hidden)

    @staticmethod
    def of(statement: Statement, only: Link | None = None) -> Sequent:
        """The sequent of a claim, or of one link of it. A line with loops, and a family's domain, say "for all"."""
        if statement.constants:
            raise ValueError("the claim has a constant with no value")
        put_in, hypotheses = substitution(as_sizes(statement)), dict[Proposition, str]()
        for each in statement.variables:
            loops, value = unpacked(put_in(each.symbol if each.members is None else each.members))
            hypotheses |= {for_all(loops, fact): f"the domain of {each.symbol.name}" for fact in kind_of(value, each)}

        def whole_line(link: Link) -> Proposition:
            line = for_all(link.loops, link)
            return Proposition(put_in(line.left), line.sign, put_in(line.right))

        hypotheses |= {whole_line(link): link.text for line in statement.assumptions for link in line}
        # A side has a value in each pass exactly if its sum has one.
        goals = statement.claim if only is None else (only,)
        links = (*(link for line in statement.assumptions for link in line), *goals)
        sums = (over("sum", x.loops, side) for x in links if x.loops for side in (x.left, x.right))
        more = (*(each.symbol for each in statement.variables), *map(put_in, sums))
        sequent = Sequent.between(hypotheses, list(map(whole_line, goals)), *more)
        return replace(sequent, integers=frozenset(each.symbol for each in statement.variables if each.can_be_size))


DEFINED = "the statement is defined"


def _presupposed(terms: Sequence[Term], around: Sequence[Loop] = ()) -> Iterator[Proposition]:
    """What holds because these formulas have a value in each pass of the loops around them."""
    for part in evaluated_parts(*terms, through=STRICT):
        if isinstance(part, Compound) and part.operation in _EXACT_DOMAINS:
            yield from (stated(for_all(around, each)) for each in domain_of(part))
        elif isinstance(part, Compound) and part.operation in _OF_ALL_ELEMENTS:
            loops, element = unpacked(part.operands[0])
            yield from _presupposed([element], (*around, *loops))
        elif value := abbreviated(part):
            yield from _presupposed([value], around)


def abbreviated(term: Term) -> Term | None:
    """The formula that a member stands for, if its family has one clause, such as `S[i] = inv(R[i]) for ...`."""
    if not (is_call(term, "member") and is_call(term.operands[0], "family")):
        return None
    recursion, indices = term.operands[0].operands[0], term.operands[1:]
    clause, *others = map(Clause.of, recursion.body.operands)
    return None if others or clause.family in free_symbols(clause.value) else clause.value_at(indices)


def _hides_domain(loop: Term) -> bool:
    """Whether a condition on the variable is in a guard or under a lazy operation, where no step has to show it.

    A loop through a kind passes over the values at which it is undefined, so these are no examples.
    """
    parts = list(subterms(loop.body))
    relations = [x.operation for x in parts if is_truth(x) and not is_call(x, "when")]
    inner, element = unpacked(loop.body)
    shown = set(evaluated_parts(*(x for each in inner for x in each.parts), element, through=relations))
    orders = {x.operands[2] for x in parts if is_call(x, "<<", ">>")}  # they say "symmetric" themselves
    hidden = (x for x in parts if x not in orders and (x not in shown or is_call(x, *GUARDS)))
    return any(loop.variables[0] in free_symbols(x.right - x.left) for part in hidden for x in domain_of(part))
