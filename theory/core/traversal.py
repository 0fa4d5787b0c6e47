"""Walking over formulas: their parts, their free indices, and substitution."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

from lemmalab.theory.core.terms import Call, Index, Over, Symbol, Term


def children(term: Term) -> tuple[Term, ...]:
    """The formulas directly below this one."""
    if isinstance(term, Call):
        return term.operands
    return (term.body,) if isinstance(term, Over) else ()


def subterms(*terms: Term) -> Iterator[Term]:
    """Each distinct part once, in reading order, a formula before its operands."""
    seen: set[Term] = set()
    pending = list(reversed(terms))
    while pending:
        term = pending.pop()
        if term not in seen:
            seen.add(term)
            yield term
            pending.extend(reversed(children(term)))


def symbols(*terms: Term) -> list[Symbol]:
    """The symbols that occur, in reading order."""
    return [part for part in subterms(*terms) if isinstance(part, Symbol)]


def mentioned(term: Term) -> frozenset[Symbol]:
    """The symbols that occur. Each node keeps its own: a shared cache would compare equal trees at every call."""
    if term.known_symbols is None:
        own = frozenset([term] if isinstance(term, Symbol) else [])
        term.known_symbols = own.union(*map(mentioned, children(term)))
    return term.known_symbols


def free_indices(term: Term) -> frozenset[Index]:
    """The indices on whose members the value depends."""
    if isinstance(term, Symbol):
        return frozenset(term.indices)
    below = frozenset().union(*map(free_indices, children(term)))
    return (below - {term.index}) | free_indices(term.index.members) if isinstance(term, Over) else below


def is_constant(term: Term, index: Index) -> bool:
    """Whether the value is the same for all members. A size, as of an identity, may differ between them."""
    sizes = (size for part in subterms(term) if not children(part) for size in part.args)
    return index not in free_indices(term) and not any(size.free_symbols for size in sizes)


def is_call(term: Term, operation: str) -> bool:
    """Whether the formula's outermost operation is this one."""
    return isinstance(term, Call) and term.operation == operation


def rebuilt(term: Term, parts: list[Term]) -> Term:
    """The same operation on other children."""
    if all(new is old for new, old in zip(parts, children(term), strict=True)):
        return term
    return Over(term.operation, term.index, *parts) if isinstance(term, Over) else Call(term.operation, *parts)


def unfold(term: Term, definitions: Mapping[Symbol, Term]) -> Term:
    """Put formulas for symbols until no defined symbol is left. The definitions must not be circular."""
    done: dict[Term, Term] = {}

    def visit(part: Term) -> Term:
        if part not in done:
            if isinstance(part, Symbol):
                done[part] = visit(definitions[part]) if part in definitions else part
            else:
                done[part] = rebuilt(part, [visit(child) for child in children(part)])
        return done[part]

    return visit(term)


def rewriter(rule: Callable[[Term], Term]) -> Callable[[Term], Term]:
    """The function that applies a rule to each part of a formula, from the leaves up and once for each."""

    @cache
    def rewrite(term: Term) -> Term:
        return rule(rebuilt(term, list(map(rewrite, children(term)))))

    return rewrite
