"""From the tree that is printed to the tree that is evaluated."""

from collections.abc import Callable

from lemmalab.theory.algebra.calculus import differential
from lemmalab.theory.core.scope import fresh, substitute
from lemmalab.theory.core.terms import Bind, Call, Compound, Defined, Symbol, Term
from lemmalab.theory.core.traversal import is_call, mentioned, rebuilt, rewriter
from lemmalab.theory.language.limits import Meter
from lemmalab.theory.operations.indexing import family_symbol


class Unfolder:
    """Puts each definition's body in place of its uses, and differentiates each gradient, from the leaves up.

    `through_sequences` makes a formula show all the ways in which it depends on a variable.
    """

    def __init__(self, meter: Meter, through_sequences: Callable[[Term, Symbol], Term] = lambda term, _: term) -> None:
        self._meter, self._done, self._through_sequences = meter, dict[Term, Term](), through_sequences

    def __call__(self, term: Term) -> Term:
        """An equal formula with no `Defined`, `nabla` or abbreviation. Raises `TooLarge` or `NotDifferentiable`."""
        if term not in self._done:
            self._done[term] = self._meter.admit(self._unfolded(term))
        return self._done[term]

    def _unfolded(self, term: Term) -> Term:
        if isinstance(term, Defined):
            body = self(term.body)
        elif is_call(term, "nabla"):
            (variable,) = term.variables
            body = self._meter.admit(_gradient(self._through_sequences(self(term.body), variable), variable))
        elif is_call(term, "partial"):
            value, member = map(self, term.operands)
            return self(_in_one_member(self._through_sequences(value, family_symbol(member.operands[0])), member))
        elif isinstance(term, Compound) and term.record.stands_for:
            return self(term.record.stands_for(*term.operands))
        else:
            return rebuilt(term, list(map(self, term.operands)))
        return substitute(body, dict(zip(term.variables, map(self, term.range), strict=True)))


def _in_one_member(value: Term, member: Term) -> Term:
    """The gradient of the value in which a new variable stands for the member, wherever indices pick that one."""
    (family, *indices), taken = member.operands, mentioned(value) | mentioned(member)
    variable, places = fresh(Symbol("x", "x", "", member.shape), taken), list[Symbol]()
    for _ in indices:
        places.append(fresh(Symbol("i", "i", ""), {*taken, *places}))

    def varied(part: Term) -> Term:
        if not is_call(part, "member") or part.operands[0] != family:
            return part
        picked = Call("and", *(Call("==", *pair) for pair in zip(part.operands[1:], places, strict=True)))
        return Call("when", picked, variable, part)

    body = substitute(rewriter(varied)(value), dict(zip(places, indices, strict=True)))
    return Bind("nabla", [variable], [member], body)


def _gradient(value: Term, variable: Symbol) -> Term:
    direction = fresh(
        Symbol(f"d{variable.name}", rf"\mathrm{{d}}{variable.latex}", "", variable.shape), mentioned(value)
    )
    return Bind("gradient", [direction], [value], differential(value, {variable: direction}))
