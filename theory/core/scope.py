"""What is bound in a formula: free symbols and indices, substitution without capture, and equality up to renaming."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from itertools import count

from lemmalab.theory.core.chance import OUTCOME
from lemmalab.theory.core.terms import Bind, Compound, Domain, Index, Over, Symbol, Term


def free_symbols(term: Term) -> frozenset[Symbol]:
    """The symbols on whose values the formula's value depends."""
    if term.known_free is None:
        if isinstance(term, Bind):
            term.known_free = free_symbols(term.body).difference(term.variables).union(*map(free_symbols, term.range))
        else:
            own = frozenset([term] if isinstance(term, Symbol) else [])
            term.known_free = own.union(*map(free_symbols, term.operands))
    return term.known_free


def free_indices(term: Term) -> frozenset[Index]:
    """The indices on whose members the value depends."""
    if isinstance(term, Symbol):
        return frozenset(term.indices)
    below = frozenset().union(*map(free_indices, term.operands))
    return (below - {term.index}) | free_indices(term.index.members) if isinstance(term, Over) else below


def fresh(like: Symbol, taken: Collection[Symbol]) -> Symbol:
    """A symbol like this one, whose name none of the taken ones has and no user can write."""
    names = {each.name for each in taken}
    name = next(name for number in count(1) if (name := f"{like.typed_name} #{number}") not in names)
    return Symbol(name, like.latex, like.meaning, like.shape, symmetric=like.symmetric)


def substitute(term: Term, replacements: Mapping[Symbol, Term]) -> Term:
    """The formula with each free symbol replaced, all at once. A binder that would capture a replacement is renamed.

    A symbol with an index stands for one value for each member, so its replacement may use that same index.
    """
    return substitution(replacements)(term)


def substitution(replacements: Mapping[Symbol, Term]) -> Callable[[Term], Term]:
    """`substitute` as a function of the formula, which works on each distinct part only once."""
    replaced, done = frozenset(replacements), dict[Term, Term]()

    def visit(term: Term) -> Term:
        if replaced.isdisjoint(free_symbols(term)):
            return term
        if isinstance(term, Symbol):
            return replacements[term]
        if term not in done:
            if isinstance(term, Bind):
                inside = {x: replacements[x] for x in replaced & free_symbols(term.body) if x not in term.variables}
                done[term] = _in_over(term, inside) if isinstance(term, Over) else _in_bind(term, inside, visit)
            else:
                done[term] = term.with_operands([visit(each) for each in term.operands])
        return done[term]

    return visit


def renamed(bind: Bind, avoided: frozenset[Symbol]) -> Bind:
    """An equal formula, none of whose bound symbols is among the avoided ones."""
    taken, names = {*avoided, *free_symbols(bind.body), *bind.variables}, dict[Symbol, Symbol]()
    for variable in bind.variables:
        if variable in avoided and variable != OUTCOME:
            names[variable] = fresh(variable, taken)
            taken.add(names[variable])
    if not names:
        return bind
    return bind.func(bind.args[0], [names.get(x, x) for x in bind.variables], bind.range, substitute(bind.body, names))


def _in_bind(bind: Bind, inside: Mapping[Symbol, Term], outside: Callable[[Term], Term]) -> Term:
    bind = renamed(bind, frozenset().union(*map(free_symbols, inside.values())))
    return bind.with_operands([*bind.variables, substitute(bind.body, inside), *map(outside, bind.range)])


def _in_over(over: Over, inside: Mapping[Symbol, Term]) -> Term:
    index = over.index
    if not any(index not in x.indices and index in free_indices(value) for x, value in inside.items()):
        return over.with_operands([substitute(over.body, inside)])
    other = _fresh_index(index, over, *inside.values())
    moved = {
        _moved_symbol(x, index, other): _moved(value, index, other) if index in x.indices else value
        for x, value in inside.items()
    }
    return Over(over.operation, other, substitute(_moved(over.body, index, other), moved))


def _fresh_index(like: Index, *terms: Term) -> Index:
    @cache
    def letters(term: Term) -> frozenset[str]:
        own = term.indices if isinstance(term, Symbol) else term.variables if isinstance(term, Over) else ()
        return frozenset(index.letter for index in own).union(*map(letters, term.operands))

    letter = like.letter
    while any(letter in letters(term) for term in terms):
        letter += "'"
    return Index(letter, like.members, like.count)


def _moved_index(index: Index, old: Index, new: Index) -> Index:
    return new if index == old else Index(index.letter, _moved_symbol(index.members, old, new), index.count)


def _moved_symbol(symbol: Symbol, old: Index, new: Index) -> Symbol:
    return symbol.at(*(_moved_index(index, old, new) for index in symbol.indices))


def _moved(term: Term, old: Index, new: Index) -> Term:
    """The formula with a fresh index in place of another."""
    if isinstance(term, Symbol):
        return _moved_symbol(term, old, new)
    if isinstance(term, Over):
        return Over(term.operation, _moved_index(term.index, old, new), _moved(term.body, old, new))
    if not isinstance(term, Compound) and any(size.free_symbols for size in term.args):
        # A size does not say on which index it depends, so it cannot follow one that is renamed.
        raise ValueError(f"the index {old.letter} would capture; write the sum or stack with another index")
    return term.with_operands([_moved(each, old, new) for each in term.operands])


def alpha_equal(first: Term, second: Term) -> bool:
    """Whether the formulas are the same tree but for the names of their bound variables."""
    if first == second:
        return True
    if not isinstance(first, Compound) or type(first) is not type(second) or first.args[0] != second.args[0]:
        return False
    if len(first.operands) != len(second.operands) or (isinstance(first, Domain) and first.args[:3] != second.args[:3]):
        return False
    if isinstance(first, Over) and first.index != second.index:
        common = _fresh_index(first.index, first, second)
        if (common.members, common.count) != (second.index.members, second.index.count):
            return False
        try:
            return alpha_equal(*(_moved(each.body, each.index, common) for each in (first, second)))
        except ValueError:
            return False
    if isinstance(first, Bind) and first.variables != second.variables:
        if [x.shape for x in first.variables] != [x.shape for x in second.variables]:
            return False
        first = renamed(first, free_symbols(second.body))
        body = substitute(second.body, dict(zip(second.variables, first.variables, strict=True)))
        second = second.with_operands([*first.variables, body, *second.range])
    return all(map(alpha_equal, first.operands, second.operands))
