"""Finding the values at which a rule speaks of the formulas at hand."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from lemmalab.theory.core.budget import Budget
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import same
from lemmalab.theory.core.terms import Call, Compound, Identity, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.deduction.sequent import as_sizes, evaluated_parts, normal, stated
from lemmalab.theory.rules.table import Rule, read_entry, rules

Values = Mapping[str, Term]
_MOST_MATCHES = 150  # of one rule
ENTERED = ("value", "subgradient", "derivative", "prox", "image", "proj", "holds", "minimizes", "minimizes_over")


class Match(NamedTuple):
    """A rule, and values of its variables by their names."""

    name: str
    values: tuple[tuple[str, Term], ...]


def matched(pattern: Term, term: Term, values: Values) -> Values | None:
    """Extends the values so that the pattern equals the term, or returns None. `completed` checks the sizes."""
    if len(pattern.shape) != len(term.shape):
        return None
    if isinstance(pattern, Symbol):
        return {**values, pattern.name: term} if values.get(pattern.name, term) == term else None
    if is_call(pattern, "transpose") and isinstance(pattern.operands[0], Symbol):
        return matched(pattern.operands[0], normal(term.T), values)
    if isinstance(pattern, Identity | Zero):
        return {**values, **_sizes(pattern, term)} if type(pattern) is type(term) else None
    if not isinstance(pattern, Call):
        return values if pattern == term else None
    if not is_call(term, pattern.operation) or len(term.operands) != len(pattern.operands):
        return None
    found: Values | None = values
    for part, own in zip(pattern.operands, term.operands, strict=True):
        if (found := matched(part, own, found or {})) is None:
            return None
    return {**(found or {}), **_sizes(pattern, term)}


def _sizes(pattern: Term, term: Term) -> dict[str, Term]:
    """The sizes that are letters in the shape of the pattern."""
    return {size.name: normal(Size(own)) for size, own in zip(pattern.shape, term.shape, strict=True) if size.is_Symbol}


def matched_proposition(pattern: Proposition, proposition: Proposition, values: Values) -> Values | None:
    """Matches both sides of a proposition, as `matched` does for a formula."""
    found = matched(pattern.left, proposition.left, values) if pattern.sign == proposition.sign else None
    return None if found is None else matched(pattern.right, proposition.right, found)


def completed(rule: Rule, values: Values) -> tuple[Term, ...] | None:
    """The values of all variables in order, with the sizes that their shapes give; None if they do not fit."""
    symbols, full = [each.symbol for each in rule.statement.variables], dict(values)
    given = [each for each in symbols if each.name in values]
    if any(len(each.shape) != len(values[each.name].shape) for each in given):
        return None
    for symbol in given:
        full |= _sizes(symbol, values[symbol.name])
    letters = {size.args[0]: each.name for each, size in _size_variables(rule).items()}
    for symbol in given:  # such as m, from n and the size n * m
        for size, own in zip(symbol.shape, values[symbol.name].shape, strict=True):
            missing = [each for each in size.free_symbols if each.name not in full]
            if size.is_Mul and len(missing) == 1 and all(x.name in full for x in size.free_symbols - {*missing}):
                others = (size / missing[0]).xreplace({x: full[x.name].args[0] for x in letters if x.name in full})
                full[missing[0].name] = normal(Size(own / others))
    if any(each.name not in full for each in symbols) or any(full[name].operands for name in letters.values()):
        return None
    if any(isinstance(full[name], Symbol) for name in letters.values()):
        return None
    sizes = {letter: full[name].args[0] for letter, name in letters.items()}
    fits = all(same(tuple(size.xreplace(sizes) for size in x.shape), full[x.name].shape) for x in symbols)
    return tuple(full[each.name] for each in symbols) if fits else None


@cache
def _size_variables(rule: Rule) -> Mapping[Symbol, Term]:
    return as_sizes(rule.statement)


@cache
def _triggers(rule: Rule) -> list[Term]:
    """Returns the patterns that make a rule relevant: those under `about`, or a lemma's call with most variables."""
    if rule.entry:
        lines = [f"{each} == {each}" for each in rule.entry["about"]]
        return [normal(link.left) for link in read_entry(rule.entry, lines).claim] if lines else []
    parts = [x for x in subterms(*map(normal, rule.statement.sides[-2:])) if isinstance(x, Call)]
    calls: list[Term] = [
        each for each in parts if each.record.function or each.record.lazy or each.operation == "inverse"
    ]
    return sorted(calls, key=lambda each: -len(free_symbols(each)))[:1]


@cache
def _needed_functions(rule: Rule) -> frozenset[str]:
    """Returns the functions that a rule's text calls under `about`, or else under `assume`, without parsing it."""
    declared = set(re.findall(r"\w+", " ".join(line.split(":")[0] for line in rule.entry["vars"])))
    return frozenset(re.findall(r"(\w+)\(", " ".join(rule.entry["about"] or rule.entry["assume"]))) - declared


def _typed_names(part: Term) -> set[str]:
    """Returns the names by which a user may have typed this part's operation."""
    if not isinstance(part, Compound):
        return {"eye", "zeros"}
    record = part.record
    template = record.spelling.template if record.spelling and isinstance(record.spelling.template, str) else ""
    return {
        *record.name.split("_"),
        record.name,
        *re.findall(r"(\w+)\(", template),
        getattr(record.function, "name", ""),
    }


def _extended(patterns: Sequence[Term], parts: Mapping[str, list[Term]], values: Values) -> Iterator[Values]:
    if not patterns:
        yield values
        return
    for part in parts.get(patterns[0].operation if isinstance(patterns[0], Call) else "", ()):
        if (found := matched(patterns[0], part, values)) is not None:
            yield from _extended(patterns[1:], parts, found)


def from_hypotheses(rule: Rule, values: Values, known: Collection[Proposition]) -> Iterator[Values]:
    """The values, with those of the other variables taken from known propositions that match the hypotheses."""
    links = (link for line in rule.statement.assumptions for link in line)
    for link in links:
        if any(
            each.name not in values
            for side in (link.left, link.right)
            for each in free_symbols(side)
            if _is_not_size(each, rule)
        ):
            for each in known:
                found = matched_proposition(stated(link), each, values)
                if found is not None and len(found) > len(values):
                    yield from from_hypotheses(rule, found, known)
            return
    yield values


def _is_not_size(symbol: Symbol, rule: Rule) -> bool:
    return symbol not in _size_variables(rule)


def _at_all_points(parts: Sequence[Term]) -> Iterator[Term]:
    """The value and the gradient of each unknown function at every point at which something is said of it."""
    for part in parts:
        if isinstance(part, Call) and part.operation in ("value", "subgradient", "prox", "minimizes", "minimizes_over"):
            point = part if part.operation == "prox" else part.operands[1]
            yield from (Call(each, part.operands[0], point) for each in ("value", "subgradient"))


def forward(
    terms: Iterable[Term], known: Collection[Proposition], lemmas: Mapping[str, Rule], budget: Budget
) -> list[Match]:
    """The instances of rules that are about parts of these formulas, those about the smallest parts first."""
    found = list(evaluated_parts(*terms, through=ENTERED))
    found = list(dict.fromkeys([*found, *_at_all_points(found)]))
    parts, names = dict[str, list[Term]](), {name for part in found for name in _typed_names(part)}
    for part in found:
        parts.setdefault(part.operation if isinstance(part, Compound) else "", []).append(part)
    budget.spend(100 + 15 * len(found))
    usable = [each for each in rules().values() if "about" in each.entry and _needed_functions(each) <= names]
    matches = dict[Match, int]()
    for rule in (*usable, *lemmas.values()):
        own = {each.symbol.name: each.symbol for each in rule.statement.variables}
        for values in islice(_extended(_triggers(rule), parts, {}), _MOST_MATCHES):
            budget.spend(30)
            # A lemma is also tried at the variables that it shares with the statement.
            leaves = [] if rule.entry else parts.get("", [])
            shared = {x.name: x for x in leaves if isinstance(x, Symbol) and own.get(x.name) == x}
            for full in (
                *islice(from_hypotheses(rule, values, known), 30),
                *([{**shared, **values}] if shared else []),
            ):
                chosen = tuple((name, full[name]) for name in own if name in full)
                matches[Match(rule.name, chosen)] = sum(_node_count(value) for _, value in chosen)
    return sorted(matches, key=matches.__getitem__)


@cache
def _node_count(term: Term) -> int:
    return 1 + sum(map(_node_count, term.operands))


def backward(goal: Proposition, known: Collection[Proposition], lemmas: Mapping[str, Rule]) -> Iterator[Match]:
    """The instances of rules that have the goal as a conclusion."""
    for rule in (*lemmas.values(), *(each for each in rules().values() if each.entry.get("backward"))):
        for link in _conclusions(rule):
            if (values := matched_proposition(link, goal, {})) is not None:
                for full in islice(from_hypotheses(rule, values, known), 4):
                    yield Match(rule.name, tuple(full.items()))


@cache
def _conclusions(rule: Rule) -> list[Proposition]:
    return list(map(stated, rule.statement.claim))
