"""Walking over formulas: their parts, their symbols, and rewriting."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

from lemmalab.theory.core.scope import free_indices as free_indices
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Compound, Defined, Index, Over, Symbol, Term


def subterms(*terms: Term) -> Iterator[Term]:
    """Each distinct part once, in reading order, a formula before its operands."""
    seen: set[Term] = set()
    pending = list(reversed(terms))
    while pending:
        term = pending.pop()
        if term not in seen:
            seen.add(term)
            yield term
            pending.extend(reversed(term.operands))


def symbols(*terms: Term) -> list[Symbol]:
    """The symbols that occur, in reading order."""
    return [part for part in subterms(*terms) if isinstance(part, Symbol)]


def mentioned(term: Term) -> frozenset[Symbol]:
    """The symbols that occur, free or bound. Each node caches its own: a shared cache would compare equal trees."""
    if term.known_symbols is None:
        own = frozenset([term] if isinstance(term, Symbol) else [])
        term.known_symbols = own.union(*map(mentioned, term.operands))
    return term.known_symbols


def is_constant(term: Term, index: Index) -> bool:
    """Whether the value is the same for all members. A size, as of an identity, may differ between them."""
    sizes = (size for part in subterms(term) if not part.operands for size in part.args)
    return index not in free_indices(term) and not any(size.free_symbols for size in sizes)


def is_call(term: Term, *operations: str) -> bool:
    """Whether the formula's outermost operation is one of these. A sum over an index does not count as `add`."""
    return isinstance(term, Compound) and term.operation in operations and not isinstance(term, Over)


def is_lazy(term: Term) -> bool:
    """Whether the outermost operation is one that algebra must not look inside."""
    return isinstance(term, Compound) and not isinstance(term, Defined | Over) and term.record.lazy


def is_truth(term: Term) -> bool:
    """Whether the formula is true or false, and not a number."""
    if isinstance(term, Defined) or is_call(term, "when"):
        return is_truth(term.args[-1])
    return is_lazy(term) and term.record.truth


def is_symmetric_unknown(term: Term) -> bool:
    """Whether the formula is a symbol, or a member of a family, that is marked as a symmetric matrix."""
    named = term.operands[0] if is_call(term, "member") else term
    if named is not term and is_call(named, "family"):
        named = named.operands[0].variables[int(named.operands[2].value)]
    return isinstance(named, Symbol) and named.symmetric and named.shape == term.shape


def rebuilt(term: Term, parts: list[Term]) -> Term:
    """The same operation on other operands."""
    if all(new is old for new, old in zip(parts, term.operands, strict=True)):
        return term
    return term.with_operands(parts)


def unfold(term: Term, definitions: Mapping[Symbol, Term]) -> Term:
    """Substitutes formulas for free symbols until no defined one is left. The definitions must not be circular."""
    unfolded: dict[Symbol, Term] = {}

    def visit(formula: Term) -> Term:
        defined = [symbol for symbol in free_symbols(formula) if symbol in definitions]
        for symbol in defined:
            if symbol not in unfolded:
                unfolded[symbol] = visit(definitions[symbol])
        return substitute(formula, {symbol: unfolded[symbol] for symbol in defined})

    return visit(term)


def rewriter(rule: Callable[[Term], Term]) -> Callable[[Term], Term]:
    """The function that applies a rule to each part of a formula, from the leaves up and once for each."""

    @cache
    def rewrite(term: Term) -> Term:
        return rule(rebuilt(term, list(map(rewrite, term.operands))))

    return rewrite


def replacer(replacements: Mapping[Symbol, Term]) -> Callable[[Term], Term]:
    """The function that puts formulas for symbols wherever they occur. Unlike `substitution`, it ignores binders."""
    return rewriter(lambda part: replacements.get(part, part) if isinstance(part, Symbol) else part)
