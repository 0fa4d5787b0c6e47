"""A statement as the conditions that the kernel decides."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from lemmalab.theory.algebra.implicit import algebraic
from lemmalab.theory.algebra.signs import Signs
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.budget import SECOND, Budget
from lemmalab.theory.core.conclusions import AllOf, AtWitness, Conclusion, Provided, Relation
from lemmalab.theory.core.generators import Clause, is_generator
from lemmalab.theory.core.terms import Bind, Compound, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, is_lazy, replacer, rewriter, subterms
from lemmalab.theory.language import builtins
from lemmalab.theory.language.instances import at_sizes, flattened
from lemmalab.theory.language.statement import Line, Link, Statement, domain
from lemmalab.theory.language.unnamed import for_every_value
from lemmalab.theory.language.variables import CLASS_KINDS
from lemmalab.theory.language.variants import at_variant, variant_of, with_whole_families
from lemmalab.theory.proof.identities import vanishes

_MOST_WORK = 2 * SECOND
# The normal form multiplies these out. It takes any other operation with no defining equation for an unknown function.
_RING_OPERATIONS = ("add", "negate", "times", "divide", "transpose", "inverse")


def _symmetry_rule(term: Term) -> Callable[..., bool] | None:
    return term.record.symmetric if isinstance(term, Compound) else None


def _hides_symmetry(term: Term) -> bool:
    """Whether the operation has a rule of symmetry that the normal form does not know."""
    return bool(_symmetry_rule(term)) and not term.record.equation and term.operation not in _RING_OPERATIONS


class Symmetry:
    """Shows matrices to be symmetric, with one budget for a whole statement."""

    def __init__(self) -> None:
        self._budget, self.holds = Budget(_MOST_WORK), cache(self._holds)
        self.without_needless_guards = rewriter(self._simplified)

    def _simplified(self, part: Term) -> Term:
        if is_call(part, "recursion"):
            return self._with_symmetric_families(part)
        return part.operands[0] if is_call(part, "symmetric") and self.holds(part.operands[0]) else part

    def _with_symmetric_families(self, recursion: Term) -> Term:
        """By induction, families are symmetric if each of their clauses is so when all earlier members are."""
        kept = [x for x in recursion.variables if len(x.shape) == 2 and x.shape[0] == x.shape[1] and not x.symmetric]
        while kept:
            marked = {x: Symbol(x.name, x.latex, "", x.shape, symmetric=True) for x in kept}
            clauses = replacer(marked)(recursion.body)
            own = list(map(Clause.of, clauses.operands))
            failing = {x.family for x in own if x.family.symmetric and not self._keeps_symmetry(x, own)}
            if not failing:
                families = [marked.get(x, x) for x in recursion.variables]
                return Bind("recursion", families, [], self.without_needless_guards(clauses))
            kept = [x for x in kept if marked[x] not in failing]
        return recursion

    def _keeps_symmetry(self, clause: Clause, clauses: Sequence[Clause]) -> bool:
        """Another family with one clause, such as the gains of a Riccati recursion, may have to be written out."""

        def written_out(part: Term) -> Term:
            own = [each for each in clauses if is_call(part, "member") and each.family == part.operands[0]]
            if len(own) != 1 or own[0].family.symmetric:
                return part
            return own[0].value_at(part.operands[1:]) or part

        return self.holds(clause.value) or self.holds(rewriter(written_out)(clause.value))

    def _holds(self, S: Term) -> bool:
        """True only if the square matrix is symmetric wherever it is defined."""
        if not isinstance(S, Compound):
            return not isinstance(S, Symbol) or S.symmetric or S.shape[0] == 1
        if (rule := _symmetry_rule(S)) and rule(self.holds, *S.operands):
            return True
        return self._budget.left > SECOND / 100 and self._by_algebra(algebraic(S))

    def _by_algebra(self, S: Term) -> bool:
        """Whether S - S' multiplies out to zero, with a symmetric letter for each part that a rule shows to be so."""
        letters, powers, budget = dict[Term, int](), list[Term](), Budget(_MOST_WORK / 2, self._budget)

        def as_letter(part: Term) -> Term:
            if (
                _hides_symmetry(part)
                and not is_generator(part)
                and part.operation not in ("table", "family")
                and len(part.shape) == 2
                and part.shape[0] == part.shape[1]
                and self.holds(part)
            ):
                number = letters.setdefault(part, len(letters))
                return Symbol(f"symmetric part {number}", "S", "", part.shape, symmetric=True)
            if is_call(part, "expm", "mpow"):  # that of a transpose is the transpose of that
                for other in (x for x in powers if x.shape == part.shape and x.operands[1:] == part.operands[1:]):
                    if vanishes(part.operands[0] - other.operands[0].T, budget=budget):
                        return other.T
                powers.append(part)
            return part

        if _hides_symmetry(S) or isinstance(S, Bind) or is_lazy(S):
            return False
        return vanishes(rewriter(as_letter)(S - S.T), budget=budget)

    def lowered(self, link: Link) -> Link:
        """Balls can never show that a matrix is symmetric, so each guard goes where algebra shows it."""
        left, right = map(self.without_needless_guards, (link.left, link.right))
        if link.sign == "<<" and not self.holds(left - right):
            if isinstance(left, Zero):
                return replace(link, right=builtins.symmetric(right))
            difference = left if isinstance(right, Zero) else left - right
            return replace(link, left=builtins.symmetric(difference), right=Zero(*left.shape))
        return replace(link, left=left, right=right)


def prepared(statement: Statement) -> Statement:
    """The statement without the guards of symmetry that algebra shows to hold."""
    if statement.variants:
        return statement.in_each_variant(prepared)
    symmetry = Symmetry()
    assumptions = tuple(tuple(map(symmetry.lowered, line)) for line in statement.assumptions)
    claim = tuple(map(symmetry.lowered, statement.claim))
    names = {symmetry.without_needless_guards(term): name for term, name in statement.names.items()}
    return replace(statement, assumptions=assumptions, claim=claim, names=names)


def signs(statement: Statement) -> dict[Term, Signs]:
    """The signs that the intervals of the scalar variables allow."""
    return {each.symbol: each.interval.signs for each in statement.variables if not each.symbol.shape}


def relation(link: Link, *, width_allowed: bool = False) -> Relation:
    """With `width_allowed`, an equality that balls cannot settle may hold within a stated width."""
    if link.sign == "<<":
        return Relation(fn.lambda_max(link.left - link.right), "<=", Number(0), link.text)
    return Relation(link.left, link.sign, link.right, link.text, attained=width_allowed and link.sign == "==")


def conclusion(line: Line, *, width_allowed: bool = False) -> Conclusion:
    """That every link of a chain holds."""
    return AllOf(tuple(relation(link, width_allowed=width_allowed) for link in line))


def premises(statement: Statement) -> list[Link]:
    """All that makes a point admissible, in the order in which it is read."""
    return [
        *(link for variable in statement.variables for link in domain(variable)),
        *(link for line in statement.assumptions for link in line),
    ]


def provided(links: Iterable[Link], body: Conclusion) -> Conclusion:
    """The body, left out unless each link in turn is defined and true."""
    return Provided(AllOf(tuple(map(relation, links)), in_order=True), body)


def at_witness(statement: Statement, witness: Mapping[str, Any]) -> AtWitness:
    """What is to be decided at a JSON witness. Raises ValueError if it does not have the statement's variables."""
    if statement.variants:
        point = at_witness(*at_variant(statement, witness))
        return replace(point, witness=with_whole_families(variant_of(statement, witness), point.witness))
    sizes, values = flattened(statement, witness)
    instance = at_sizes(statement, sizes)
    body = provided(premises(instance), conclusion(instance.claim))
    own = {each.symbol.name: witness[each.symbol.name] for each in statement.variables if each.symbol.name in witness}
    every = for_every_value(instance) if instance.constants else None
    refuting = provided(premises(every), conclusion(every.claim)) if every else None
    classes = {each.symbol: each.kind for each in instance.variables if each.kind in CLASS_KINDS}
    return AtWitness({x.symbol: values[x.symbol.name] for x in instance.variables}, body, own, classes, refuting)


def is_plain(link: Link) -> bool:
    """Whether it is one comparison with no part that algebra must not look inside."""
    return not link.loops and not any(map(is_lazy, subterms(link.left, link.right)))


def plain_part(statement: Statement) -> Statement:
    """The statement without its families and the assumptions that are not plain."""
    variables = tuple(each for each in statement.variables if each.members is None)
    return replace(
        statement, variables=variables, assumptions=tuple(tuple(filter(is_plain, x)) for x in statement.assumptions)
    )
