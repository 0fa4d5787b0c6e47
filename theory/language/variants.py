"""A statement whose families have members of different sizes, as one ordinary statement for each number of members.

In each of these variants the sizes m[1], m[2], ... are still variables. A witness is written with whole families.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import varies
from lemmalab.theory.language.definitions import DefinedFamily, SplitFamily
from lemmalab.theory.language.elaborate import Elaborator
from lemmalab.theory.language.statement import Statement, StatementError, Variant
from lemmalab.theory.language.variables import Interval, Variable

MOST_VARIANTS = 4


def listed(values: Mapping[str, Any]) -> str:
    """Such as "N = 2, T = 3"."""
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def uneven_families(general: Elaborator) -> set[str]:
    """The families of sizes, and those whose shapes, ranges or clauses depend on them."""
    uneven, reads = set(general.size_families), dict[str, set[str]]()
    for name, meaning in general.declared.items():
        if isinstance(meaning, DefinedFamily | Variable) and meaning.symbol is not None:
            parts = meaning.read.values() if isinstance(meaning, DefinedFamily) else filter(None, [meaning.members])
            reads[name] = {symbol.name for part in parts for symbol in free_symbols(general.unfolded(part))}
            uneven |= {name} if reads[name] and varies(*meaning.symbol.shape) else set()
    while more := {name for name, own in reads.items() if own & uneven} - uneven:
        uneven |= more
    return uneven


def fixed_values(statement: Statement, size_families: Collection[str]) -> list[dict[str, int]]:
    """The least values of the integers that count the members of the families of sizes."""
    families = [x.members for x in statement.variables if x.symbol.name in size_families and x.members is not None]
    counts = [
        x for x in statement.variables if any(x.symbol in free_symbols(each) for each in families) and not x.members
    ]
    if any(x.interval.low is None for x in counts):
        raise StatementError(("vars",), "an integer that counts a family of sizes needs a lower end")

    def least_values(ends: Interval) -> list[int]:
        low = int(ends.low or 0)
        return [k for k in range(low, low + MOST_VARIANTS) if ends.high is None or k <= ends.high]

    choices = sorted(product(*(least_values(x.interval) for x in counts)), key=sum)[:MOST_VARIANTS]
    return [{x.symbol.name: value for x, value in zip(counts, choice, strict=True)} for choice in choices]


def with_variants(statement: Statement, variants: Sequence[Variant]) -> Statement:
    """Each variant is searched with constants of its own, which would hide how they grow from variant to variant."""
    unbounded = (each.symbol.name for each in statement.variables if each.interval.high is None)
    for name in (each for each in unbounded if each in variants[0].fixed):
        if any(name not in (constant.may_depend_on or ()) for constant in statement.constants):
            message = f"members differ in size, so growth in {name} is not measured; give {name} an upper end"
            raise StatementError(("claim",), f"{message}, or let each constant depend on it, as C({name})")
    return replace(statement, variants=tuple(variants))


def _members(variant: Variant, name: str) -> tuple[SplitFamily, list[str]] | None:
    """The family from which a name such as p[2] was split, and the indices in that name."""
    if part := re.fullmatch(r"(.+)\[(.+)\]", name):
        return next(((each, part[2].split(",")) for each in variant.families if each.name == part[1]), None)
    return None


def at_variant(statement: Statement, witness: Mapping[str, Any]) -> tuple[Statement, Mapping[str, Any]]:
    """The ordinary statement that a witness is about, and the witness in its names. Raises ValueError."""
    if not statement.variants:
        return statement, witness
    variant = variant_of(statement, witness)
    values = {name: value for name, value in witness.items() if all(name != each.name for each in variant.families)}
    for variable in variant.statement.variables:
        if found := _members(variant, variable.symbol.name):
            (family, picked), own = found, {}
            if not isinstance(whole := witness.get(family.name), Mapping):
                raise ValueError(f"{family.name} does not have the members that are declared")
            for key, value in ((label.split(","), value) for label, value in whole.items()):
                if len(key) == family.index_count and [key[i] for i in family.places] == picked:
                    own[",".join(index for i, index in enumerate(key) if i not in family.places)] = value
            values[variable.symbol.name] = own.get("") if variable.members is None else own
    return variant.statement, values


def variant_of(statement: Statement, witness: Mapping[str, Any]) -> Variant:
    """The variant that has the witness's integers. Raises ValueError."""
    for variant in statement.variants:
        if all(str(witness.get(name)) == str(value) for name, value in variant.fixed.items()):
            return variant
    raise ValueError("the witness is of no variant that is read")


def whole_name(variant: Variant, name: str) -> str:
    """The name that a member has in the whole family: w[0,2] for the member 0 of w[2], if that is the second index."""
    own, _, label = name.partition("][")
    if not (found := _members(variant, f"{own}]" if label else own)):
        return name
    (family, picked), others = found, label[:-1].split(",")
    key = ((picked if place in family.places else others).pop(0) for place in range(family.index_count))
    return f"{family.name}[{','.join(key)}]"


def with_whole_families(variant: Variant, values: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `at_variant`."""
    witness = dict[str, Any]()
    for name, value in values.items():
        if not (found := _members(variant, name)):
            witness[name] = value
            continue
        family, picked = found
        own = {f"{name}[{key}]": x for key, x in value.items()} if family.index_count > len(picked) else {name: value}
        members = {whole_name(variant, member)[len(family.name) + 1 : -1]: x for member, x in own.items()}
        witness[family.name] = witness.get(family.name, {}) | members
    return witness
