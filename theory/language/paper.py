"""One claim of a paper as a statement: its own lines, after those of the file's lines that it uses."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

import sympy

from lemmalab.theory.core.generators import is_generator, unpacked
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.language import conditions
from lemmalab.theory.language.elaborate import Vocabulary
from lemmalab.theory.language.reading import Prepare, read_statement
from lemmalab.theory.language.statement import Statement, StatementError
from lemmalab.theory.language.tokens import LanguageError, tokens_of

KEYS = ("vars", "random", "exists", "let", "assume")


@dataclass(frozen=True)
class PlacedLine:
    """A line under one of the `KEYS`, and where it stands in its file. A `required` one is read even if unused."""

    key: str
    text: str
    location: tuple[str | int, ...]
    required: bool
    pack: str = ""  # the name of the notation pack that it comes from


def placed(table: Mapping[str, Sequence[str]], *place: str | int, required: bool) -> list[PlacedLine]:
    """The lines of the table at this place. A hypothesis is always required, since it may exclude any point."""
    return [
        PlacedLine(key, text, (*place, key, position), required or key == "assume")
        for key in KEYS
        for position, text in enumerate(table[key])
    ]


def names(key: str, text: str) -> tuple[set[str], set[str]]:
    """The names that a line introduces, and all others that it may refer to. A fault is left for the parser."""
    introduced, parameters, others, depth = set[str](), set[str](), set[str](), 0
    in_head = key not in ("assume", "claim")
    with suppress(LanguageError):
        for token in (read := tokens_of(text)):
            if token.kind == "mark":
                depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
                in_head = in_head and (depth > 0 or token.text not in (":", "in", "=", "~"))
            elif token.kind == "name" and in_head and not depth:
                introduced.add(token.text)
            elif token.kind == "name":
                is_parameter = in_head and key == "let" and read[1].text == "("
                (parameters if is_parameter else others).add(token.text)
    return introduced, others - parameters


def _with_hiding(lines: Sequence[PlacedLine], provided: Sequence[str]) -> list[PlacedLine]:
    """Any other name hides a pack's, and a later pack's an earlier one's. The pack itself goes on using its own
    definition, under a name such as P_lqr."""
    result = [line for line in lines if not line.pack]
    taken = {*provided, *(name for line in result for name in names(line.key, line.text)[0])}
    for _, group in groupby(reversed([line for line in lines if line.pack]), lambda line: line.location):
        pack = list(group)[::-1]
        own, renamed = {name for line in pack for name in names(line.key, line.text)[0]}, {}
        for name in sorted(own & taken):
            renamed[name] = f"{name}_{re.sub('[^A-Za-z0-9]', '', pack[0].pack)}"
            while renamed[name] in own | taken:
                renamed[name] += "_"
        result[:0] = [replace(line, text=_renamed(line.text, renamed)) for line in pack]
        taken |= {*own, *renamed.values()}
    return result


def _renamed(text: str, renamed: Mapping[str, str]) -> str:
    with suppress(LanguageError):
        for token in reversed(tokens_of(text)):
            if token.kind == "name" and token.text in renamed:
                text = text[: token.start] + renamed[token.text] + text[token.end :]
    return text


def _in_use(lines: Sequence[PlacedLine], relations: Sequence[str]) -> tuple[list[PlacedLine], set[str]]:
    """The lines that the relations and the required lines need; and the idle names that those lines also declare."""
    named = {line: names(line.key, line.text) for line in lines}
    used = {name for text in relations for name in names("claim", text)[1]}
    kept: set[PlacedLine] = set()
    while more := [each for each in lines if each not in kept and (each.required or named[each][0] & used)]:
        kept.update(more)
        for line in more:
            introduced, others = named[line]
            used |= others | introduced if line.required else others
    return [line for line in lines if line in kept], {name for line in kept for name in named[line][0]} - used


def read_lines(
    lines: Sequence[PlacedLine],
    claim: str | Sequence[str],
    location: tuple[str | int, ...],
    vocabulary: Vocabulary | None = None,
    prepare: Prepare = lambda _: None,
) -> Statement:
    """The statement of the claim that stands at `location`. Raises `StatementError`, with a location in the file."""
    kept, idle = _in_use(
        _with_hiding(lines, vocabulary.names() if vocabulary else ()), [claim] if isinstance(claim, str) else claim
    )
    under = {key: [line for line in kept if line.key == key] for key in KEYS}
    text = {key: [line.text for line in own] for key, own in under.items()}
    try:
        statement = read_statement(
            text["vars"],
            text["let"],
            text["assume"],
            claim,
            vocabulary,
            random=text["random"],
            exists=text["exists"],
            prepare=prepare,
        )
    except StatementError as error:
        raise StatementError(_in_file(error.location, under, location), str(error), error.progress) from None

    def without_idle(own: Statement) -> Statement:
        return replace(own, variables=tuple(x for x in own.variables if x.symbol.name.partition("[")[0] not in idle))

    return conditions.prepared(without_idle(statement).in_each_variant(without_idle))


def _in_file(
    fault: tuple[str | int, ...], under: Mapping[str, Sequence[PlacedLine]], claim: tuple[str | int, ...]
) -> tuple[str | int, ...]:
    match fault:
        case ("claim", *position):
            return (*claim, *position)
        case (str(key), int(position)):
            return under[key][position].location
    return fault


def growing_sizes(statement: Statement) -> list[str]:
    """The integers that are dimensions, and that make no size smaller by growing."""
    terms = (*subterms(*statement.sides), *(each.symbol for each in statement.variables))
    sizes = {size for term in terms for size in term.shape}
    falling = [size for size in sizes if any(number < 0 for number in size.atoms(sympy.Number))]
    growing, unsafe = ({letter.name for size in own for letter in size.free_symbols} for own in (sizes, falling))
    return sorted(growing - unsafe)


def growing_counts(statement: Statement) -> list[str]:
    """The other integers, such as a horizon, that can grow with no index leaving its range: each family grows too."""
    parts = list(subterms(*statement.sides, *(each.members or each.symbol for each in statement.variables)))
    families = [x.members for x in statement.variables if x.members]
    families += [x for part in parts if is_call(part, "clauses") for x in part.operands if is_generator(x)]
    ends = [{x for loop in unpacked(each)[0] for end in loop.parts for x in free_symbols(end)} for each in families]
    indices = [x for part in parts if is_call(part, "member") for x in part.operands[1:]]
    indices += [end for part in parts if is_call(part, "for") for end in part.range]
    is_picked = any(is_call(part, "entry", "matrix_entry", "row", "column") for part in parts)
    if is_picked or any(is_call(x, "times", "power") for x in subterms(*indices)):
        return []
    sizes = {letter.name for part in parts for size in part.shape for letter in size.free_symbols}
    integers = (x.symbol for x in statement.variables if x.can_be_size and x.symbol.name not in sizes)
    return [each.name for each in integers if all(each in own for own in ends)]


def without_upper_end(statement: Statement, name: str) -> Statement:
    """The statement in which this variable has no upper end."""
    variables = (
        replace(each, interval=replace(each.interval, high=None)) if each.symbol.name == name else each
        for each in statement.variables
    )
    return replace(statement, variables=tuple(variables))
