"""Putting the clauses of defined families in place of their symbols.

Families that are defined in terms of one another become one `recursion`. So a formula's free symbols are all that its
value depends on, also through sequences.
"""

from collections.abc import Callable, Mapping
from functools import cache

from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.generators import defined_family
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Bind, Call, Symbol, Term
from lemmalab.theory.core.traversal import rewriter
from lemmalab.theory.language.definitions import DefinedFamily
from lemmalab.theory.language.syntax import Node

_TALLEST = 200  # operations inside one another, with all sequences written out


class NotReadYet(Exception):
    """A family is named here before the shape of its members, or all of its clauses, are known."""

    def __init__(self, name: Node) -> None:
        super().__init__(name.text)
        self.name = name


class Sequences:
    """The defined families among the `declared` names, whose clauses are read one by one."""

    def __init__(self, declared: Mapping[str, object], unfolded: Callable[[Term], Term]) -> None:
        self._declared, self._unfolded = declared, unfolded
        self._recursions: dict[tuple[Symbol, ...], Term] = {}
        self._heights: dict[Term, int] = {}
        self.closed = rewriter(self._family)

    def _defined(self, part: Term) -> DefinedFamily | None:
        meaning = self._declared.get(part.name) if isinstance(part, Symbol) else None
        return meaning if isinstance(meaning, DefinedFamily) else None

    def _clauses(self, symbol: Symbol) -> list[Term]:
        family = self._defined(symbol)
        assert family
        if len(family.read) < len(family.clauses):
            raise NotReadYet(family.clauses[0].name)
        return [self._unfolded(family.read[each.position]) for each in family.clauses]

    def _reached(self, *terms: Term) -> set[Symbol]:
        """The free symbols of the formulas, and of the clauses of all families among them."""
        found, pending = set[Symbol](), list(terms)
        while pending:
            new = free_symbols(pending.pop()) - found
            found |= new
            pending += [clause for symbol in new if self._defined(symbol) for clause in self._clauses(symbol)]
        return found

    def closed_for(self, term: Term, variable: Symbol) -> Term:
        """The formula, with its clauses in place if they could depend on this variable."""
        return self.closed(term) if variable.name in self._declared and variable in self._reached(term) else term

    def _family(self, part: Term) -> Term:
        if not isinstance(part, Symbol) or not self._defined(part):
            return part
        mutual = (each for each in self._reached(part) if self._defined(each) and part in self._reached(each))
        families = tuple(sorted(mutual, key=lambda each: each.name))
        if families not in self._recursions:
            self._recursions[families] = self._recursion(families)
        return defined_family(self._recursions[families], families.index(part))

    def _recursion(self, families: tuple[Symbol, ...]) -> Term:
        bound = {each: Symbol(f"{each.name} defined", each.latex, "", each.shape) for each in families}

        @cache
        def inside(part: Term) -> Term:
            if free_symbols(part).isdisjoint(bound):
                return self.closed(part)
            return bound[part] if isinstance(part, Symbol) else part.with_operands(list(map(inside, part.operands)))

        clauses = Call("clauses", *(inside(clause) for each in families for clause in self._clauses(each)))
        recursion = Bind("recursion", bound.values(), [], clauses)
        if self._height(recursion) > _TALLEST:
            raise TooLarge(
                f"sequences are built on one another more than {_TALLEST} operations deep, which is the limit"
            )
        return recursion

    def _height(self, term: Term) -> int:
        if term not in self._heights:
            self._heights[term] = 1 + max(map(self._height, term.operands), default=0)
        return self._heights[term]
