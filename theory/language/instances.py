"""A statement at given sizes: each member of a family is a variable, and each pass of a line's loops a link."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.generators import Key, Loop, is_generator, passes, unpacked, with_integers
from lemmalab.theory.core.integers import Leaves, whole_value
from lemmalab.theory.core.scope import free_symbols, substitution
from lemmalab.theory.core.terms import Call, Member, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, rewriter, subterms
from lemmalab.theory.language import limits
from lemmalab.theory.language.statement import Line, Link, Statement
from lemmalab.theory.language.variables import Variable

Sizes = Mapping[str, int]


def size_variables(statement: Statement) -> list[Variable]:
    """The integers on which a shape, a range or the index of a member depends."""
    families = [each.members for each in statement.variables if each.members is not None]
    parts = list(subterms(*statement.sides, *families, *(each.symbol for each in statement.variables)))
    fixing = [part for link in statement.links for loop in link.loops for part in loop.parts]
    for part in parts:
        if is_generator(part):
            fixing += [end for loop in unpacked(part)[0] if loop.kind != "for_in" for end in loop.parts]
        elif is_call(part, "member", "clause"):
            fixing += part.operands[1:] if is_call(part, "member") else part.operands[1:-1]
    names = {letter.name for shape in {part.shape for part in parts} for size in shape for letter in size.free_symbols}
    names |= {symbol.name for part in fixing for symbol in free_symbols(part)}
    return [x for x in statement.variables if x.can_be_size and x.symbol.name in names]


def size_leaves(sizes: Sizes) -> Leaves:
    """The sizes, as the values of their symbols."""
    return lambda term: sizes.get(term.name) if isinstance(term, Symbol) else None


def _passes(loops: Sequence[Loop], leaves: Leaves, what: str) -> Iterator[dict[Symbol, int]]:
    taken = 0
    for tried, bound in enumerate(passes(loops, leaves)):
        taken += bound is not None
        if taken > limits.MOST_MEMBERS or tried > limits.MOST_PASSES:
            raise TooLarge(f"{what} has more than {limits.MOST_MEMBERS} members, which is the limit")
        if bound is not None:
            yield bound


def member_keys(family: Variable, sizes: Sizes) -> list[Key]:
    """The indices of a declared family's members. Raises `TooLarge`."""
    assert family.members is not None
    (loops, member), leaves = unpacked(family.members), size_leaves(sizes)
    each = (with_integers(bound, leaves) for bound in _passes(loops, leaves, family.symbol.name))
    keys = ([k for index in member.operands[1:] if (k := whole_value(index, at)) is not None] for at in each)
    return list(dict.fromkeys(tuple(key) for key in keys if len(key) == family.index_count))


def at_sizes(statement: Statement, sizes: Sizes) -> Statement:
    """The statement where its `size_variables` have these values. Raises `TooLarge`.

    They stay among the variables. A member whose indices are known is its own symbol; any other is picked from a table.
    """
    if all(each.members is None for each in statement.variables) and not any(link.loops for link in statement.links):
        return statement
    if (key := tuple(sorted(sizes.items()))) not in statement.instances:
        statement.instances[key] = _instance(statement, sizes)
    return statement.instances[key]


def grounded(declared: Sequence[Variable], sizes: Sizes) -> tuple[list[Variable], Callable[[Term], Term]]:
    """The variables with each member of a family as one, and the function that writes a formula in those."""
    leaves, variables, tables = size_leaves(sizes), list[Variable](), dict[Term, Term]()
    for each in declared:
        if each.members is None:
            variables.append(each)
            continue
        members = [Member(each.symbol, key) for key in member_keys(each, sizes)]
        variables += [replace(each, symbol=member, members=None) for member in members]
        tables[each.symbol] = Call("table", Zero(*each.symbol.shape), *members)
    by_key = {table: {member.key: member for member in table.operands[1:]} for table in tables.values()}

    def resolved(part: Term) -> Term:
        if is_call(part, "member") and part.operands[0] in by_key:
            return by_key[part.operands[0]].get(tuple(whole_value(x, leaves) for x in part.operands[1:]), part)
        return tables.get(part, part)

    return variables, rewriter(resolved)


def _instance(statement: Statement, sizes: Sizes) -> Statement:
    leaves, (variables, ground) = size_leaves(sizes), grounded(statement.variables, sizes)

    def links(line: Line) -> Iterator[Link]:
        for link in line:
            for bound in _passes(link.loops, leaves, f"the line {link.text}"):
                at = substitution({symbol: Number(value) for symbol, value in bound.items()})
                place = ", ".join(f"{symbol.typed_name} = {value}" for symbol, value in bound.items())
                text = f"{link.text} at {place}" if bound else link.text
                yield replace(
                    link, left=ground(at(link.left)), right=ground(at(link.right)), text=text, loops=(), origin=link
                )

    assumptions = tuple(tuple(links(line)) for line in statement.assumptions)
    names = {ground(term): name for term, name in statement.names.items()}
    return replace(
        statement, variables=tuple(variables), assumptions=assumptions, claim=tuple(links(statement.claim)), names=names
    )


def _label(key: Key) -> str:
    return ",".join(map(str, key))


def flattened(statement: Statement, witness: Mapping[str, Any]) -> tuple[Sizes, dict[str, Any]]:
    """A JSON witness's sizes, and its value for each variable at those sizes. Raises ValueError if it lacks one."""
    sizes, values = {}, {}
    for each in size_variables(statement):
        sizes[each.symbol.name] = int(str(witness.get(each.symbol.name)))
    for each in statement.variables:
        name, value = each.symbol.name, witness.get(each.symbol.name)
        if each.members is None:
            values[name] = value
        elif isinstance(value, Mapping) and set(value) == set(map(_label, member_keys(each, sizes))):
            values |= {f"{name}[{label}]": member for label, member in value.items()}
        else:
            raise ValueError(f"{name} does not have the members that are declared")
    return sizes, values


def nested(statement: Statement, sizes: Sizes, values: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flattened`. A family is an object keyed by its indices."""

    def value(each: Variable, name: str) -> Any:
        if each.members is None:
            return values[name]
        return {label: values[f"{name}[{label}]"] for label in map(_label, member_keys(each, sizes))}

    return {each.symbol.name: value(each, each.symbol.name) for each in statement.variables}
