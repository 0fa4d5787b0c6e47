"""What a proof may start from: hypotheses, and formulas that are known to be defined."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import substitute
from lemmalab.theory.core.terms import Bind, Call, Compound, Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, is_lazy, rebuilt, subterms
from lemmalab.theory.language import limits
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.variables import Variable, membership

GUARDS = ("symmetric", "semidefinite", "definite")
# The operations whose recorded domain is necessary for a value, and not only sufficient.
_EXACT_DOMAINS = (
    *GUARDS,
    *(prefix + name for prefix in ("", "entrywise_") for name in ("divide", "sqrt", "log")),
    *("inverse", "dlyap", "lyap", "logdet", "entropy"),
)
# Algebra does not look inside these, but they have a value only if all their operands have.
_STRICT = ("value", "subgradient", "derivative", "prox", "image", "proj")


def _simplified(part: Term) -> Term:
    if isinstance(part, Zero) and not part.shape:
        return Number(0)
    if isinstance(part, Size) and part.args[0].is_Rational:
        return Number(part.args[0])
    if is_call(part, "order") or any(is_call(part, guard) for guard in GUARDS):
        return part.record.expanded(*part.operands)
    if is_call(part, "transpose"):
        (inner,) = part.operands
        if isinstance(inner, Identity) or (isinstance(inner, Symbol) and inner.symmetric):
            return inner
        return inner.operands[0] if is_call(inner, "transpose") else part
    return part


@lru_cache(20_000)
def normal(term: Term) -> Term:
    """The formula as proofs write it: with no guards, and no transposes that evidently do nothing."""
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


def kind_of(value: Term, variable: Variable) -> list[Proposition]:
    """The propositions that say that a value is of the variable's kind and in its interval."""
    if variable.kind in ("psd", "pd"):
        definite = [Proposition(Number(0), "<", fn.lambda_min(value))] if variable.kind == "pd" else []
        return [Proposition(Zero(*value.shape), "<<", value), *definite]
    if variable.kind == "simplex":
        return [Proposition(Zero(*value.shape), "<=", value), Proposition(Call("sum", value), "==", Number(1))]
    return [each for each in map(stated, membership(value, variable.domain)) if each.left != each.right]


def as_sizes(statement: Statement) -> dict[Symbol, Term]:
    """An integer that serves as a size is written as that size, so that trace(eye(n)) is n."""
    terms = subterms(*statement.sides, *(each.symbol for each in statement.variables))
    letters = {letter for term in terms for size in term.shape for letter in size.free_symbols}
    integers = (each for each in statement.variables if each.can_be_size)
    return {each.symbol: Size(letter) for each in integers if (letter := limits.letter(each)) in letters}


@dataclass(frozen=True, eq=False)
class Sequent:
    """Wherever the `hypotheses` hold and the `terms` are defined, the `goals` hold.

    Each hypothesis has a text that says where it comes from.
    """

    hypotheses: Mapping[Proposition, str]
    goals: tuple[Proposition, ...]
    terms: tuple[Term, ...]

    @cached_property
    def defined(self) -> frozenset[Term]:
        """All formulas that are known to have a value."""
        return frozenset(evaluated_parts(*self.terms, through=_STRICT))

    @staticmethod
    def between(hypotheses: Mapping[Proposition, str], goals: Sequence[Proposition], *more: Term) -> Sequent:
        """The sequent in which the sides of these propositions, and some more formulas, are defined."""
        terms = (*(side for each in (*hypotheses, *goals) for side in (each.left, each.right)), *more)
        given = {stated(each): text for each, text in hypotheses.items()}
        for part in evaluated_parts(*terms, through=_STRICT):
            if isinstance(part, Compound) and part.operation in _EXACT_DOMAINS:
                given |= {each: DEFINED for each in domain_of(part) if each not in given}
        return Sequent(given, tuple(map(stated, goals)), tuple(map(normal, terms)))

    @staticmethod
    def of(statement: Statement) -> Sequent:
        """The sequent of a statement's claim, which has no loops. Families, and hypotheses with loops, are left out."""
        if statement.constants or any(link.loops for link in statement.claim):
            raise ValueError("the claim is not a list of single relations")
        sizes = as_sizes(statement)
        variables = [each for each in statement.variables if each.members is None]
        hypotheses = {
            fact: f"the domain of {each.symbol.name}"
            for each in variables
            for fact in kind_of(sizes.get(each.symbol, each.symbol), each)
        }
        links = [link for line in statement.assumptions for link in line if not link.loops]
        hypotheses |= dict(zip(with_sizes(links, sizes), (link.text for link in links), strict=True))
        return Sequent.between(hypotheses, with_sizes(statement.claim, sizes), *(each.symbol for each in variables))


DEFINED = "the statement is defined"


def with_sizes(propositions: Iterable[Proposition], sizes: Mapping[Symbol, Term]) -> list[Proposition]:
    """The propositions with the replacements of `as_sizes`."""
    return [Proposition(substitute(x.left, sizes), x.sign, substitute(x.right, sizes)) for x in propositions]
