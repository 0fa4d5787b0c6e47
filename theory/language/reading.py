"""Reading a statement from its lines."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction

from lemmalab.theory.core.constants import TooLarge
from lemmalab.theory.core.discovery import gathered
from lemmalab.theory.core.generators import Loop, bound_by, generator, unpacked
from lemmalab.theory.core.integers import is_fixed
from lemmalab.theory.core.propositions import FLIPPED
from lemmalab.theory.core.shapes import SCALAR, Shape, ShapeError
from lemmalab.theory.core.terms import Call, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.language import limits
from lemmalab.theory.language.clauses import ShapeUnknown, declare_definition, read_definitions
from lemmalab.theory.language.curvature import with_needed_probes
from lemmalab.theory.language.definitions import DefinedFamily, Definition, Scope, SplitFamily, Use, parse_definition
from lemmalab.theory.language.elaborate import Elaborator, Vocabulary
from lemmalab.theory.language.forms.chance import almost_surely
from lemmalab.theory.language.forms.constants import adds_order, declare_constants, has_order
from lemmalab.theory.language.forms.logic import comparisons
from lemmalab.theory.language.index_checks import IndexFault, check_indices
from lemmalab.theory.language.loops import fixed_by_sizes, index, read_loops
from lemmalab.theory.language.splitting import split, written_out
from lemmalab.theory.language.statement import Line, Link, Statement, StatementError, Variant
from lemmalab.theory.language.syntax import LanguageError, Node, Parser
from lemmalab.theory.language.variables import Interval, Variable, declared_variable
from lemmalab.theory.language.variants import fixed_values, listed, uneven_families, with_variants

Location = tuple[str | int, ...]
Prepare = Callable[[Elaborator], None]  # may add names and forms, once the variables have been declared
_MOST_GUESSES = 40


def read_statement(
    variables: Sequence[str],
    let: Sequence[str],
    assume: Sequence[str],
    claim: str | Sequence[str],
    vocabulary: Vocabulary | None = None,
    *,
    random: Sequence[str] = (),
    exists: Sequence[str] = (),
    prepare: Prepare = lambda _: None,
) -> Statement:
    """Parses the lines. Raises `StatementError` at the first fault."""
    keys = {"vars": variables, "exists": exists, "random": random, "let": let, "assume": assume}
    lines: dict[Location, str] = {(key, i): line for key, own in keys.items() for i, line in enumerate(own)}
    lines |= {("claim",): claim} if isinstance(claim, str) else {("claim", i): line for i, line in enumerate(claim)}
    claims = [claim] if isinstance(claim, str) else claim
    for key, own in (("let", [*random, *let]), ("assume", assume), ("claim", claims)):
        if len(own) > (most := limits.MOST_DEFINITIONS if key == "let" else limits.MOST_LINES):
            raise StatementError((key,), f"there may be at most {most} lines")
    if not claims:
        raise StatementError(("claim",), "there must be at least one relation")
    statement, general = _read(lines, vocabulary, prepare, None, {})
    variants = list[Variant]()
    for fixed in fixed_values(statement, general.size_families) if general.size_families else ():
        try:
            read, elaborator = _read(lines, vocabulary, prepare, general, fixed)
        except StatementError as fault:
            if variants and _is_past_a_limit(fault):
                break
            where = f"when {listed(fixed)}: " if fixed else ""
            raise StatementError(fault.location, f"{where}{fault}") from None
        variants.append(
            Variant(fixed, tuple(x for x in elaborator.declared.values() if isinstance(x, SplitFamily)), read)
        )
    return with_variants(statement, variants) if variants else statement


def _is_past_a_limit(fault: BaseException | None) -> bool:
    return fault is not None and (isinstance(fault, TooLarge) or _is_past_a_limit(fault.__context__))


def _read(
    lines: Mapping[Location, str],
    vocabulary: Vocabulary | None,
    prepare: Prepare,
    general: Elaborator | None,
    fixed: Mapping[str, int],
) -> tuple[Statement, Elaborator]:
    """The statement; or after its `general` reading, its variant at these values.

    A family with no clause that shows the shape of its members is tried with each shape that the variables have.
    """
    guesses, faults = [dict[str, Shape]()], []
    for shapes in guesses:
        elaborator = Elaborator(gathered("lemmalab.theory.language.forms", "FORMS"), vocabulary)
        elaborator.fixed, elaborator.size_families = fixed, set(general.size_families if general else ())
        reader = _Reader(lines, elaborator, uneven_families(general) if general else set())
        try:
            return reader.statement(shapes, prepare), elaborator
        except ShapeUnknown as unknown:
            known = [each.symbol.shape for each in reader.elaborator.variables]
            options = dict.fromkeys([SCALAR, *known, *((size,) for shape in known for size in shape)])
            guesses += [{**shapes, unknown.name.text: shape} for shape in options]
            del guesses[_MOST_GUESSES:]
        except StatementError as fault:
            fault.progress = (reader.progress, *fault.progress)
            faults.append(fault)
    if not faults:
        raise StatementError(("let",), "the shapes of the sequences are unclear; give each a first member")
    raise max(faults, key=lambda fault: fault.progress[0])


def located(error: LanguageError, lines: Mapping[Location, str], reading: Location) -> StatementError:
    """The fault at the place of its line, which may be another one that the line being read uses."""
    others = (place for place, line in lines.items() if line == error.line)
    place = reading if lines.get(reading) == error.line else next(others, reading)
    return StatementError(place, str(error), (error.end,))


def check_written_indices(elaborator: Elaborator, statement: Statement) -> None:
    """Raises `LanguageError` at the place of an index that is evidently out of range."""
    try:
        check_indices(statement)
    except TooLarge as error:
        raise StatementError(("claim",), str(error)) from None
    except IndexFault as fault:
        places, meaning = elaborator.places, elaborator.declared.get(fault.name)
        if fault.indices is None and isinstance(meaning, DefinedFamily):
            meaning.clauses[-1].name.fail(str(fault))
        alike = (node for (name, _), node in places.items() if name == fault.name)
        (places.get((fault.name, fault.indices or ())) or next(alike)).fail(str(fault))


class _Reader:
    """One attempt at reading. `progress` counts the stages that it passed. The `uneven` families are split."""

    def __init__(self, lines: Mapping[Location, str], elaborator: Elaborator, uneven: set[str]) -> None:
        self._lines, self.elaborator, self._uneven, self.progress = lines, elaborator, uneven, 0

    def _under(self, *keys: str) -> list[tuple[Location, str]]:
        return [(location, line) for location, line in self._lines.items() if location[0] in keys]

    @contextmanager
    def _reading(self, location: Location) -> Iterator[None]:
        try:
            yield
        except LanguageError as error:
            raise located(error, self._lines, location) from None
        self.progress += 1

    def statement(self, shapes: Mapping[str, Shape], prepare: Prepare) -> Statement:
        elaborator, definitions = self.elaborator, []
        for location, line in self._under("vars"):
            with self._reading(location):
                self._declare(line)
        prepare(elaborator)
        for location, line in self._under("exists"):
            with self._reading(location):
                declare_constants(elaborator, line)
        for position, (location, line) in enumerate(self._under("random", "let")):
            with self._reading(location):
                definitions.append(
                    parse_definition(line, position, elaborator.declared, random=location[0] == "random")
                )
                if not self._uneven:
                    declare_definition(elaborator, definitions[-1])
        with self._reading(("let",)):
            if self._uneven:
                definitions = self._split_definitions(definitions)
            names = read_definitions(elaborator, definitions, shapes)
        assumptions = tuple(self._line(*each) for each in self._under("assume"))
        claim = tuple(link for each in self._under("claim") for link in self._line(*each))
        written = list[Use | Term]()
        for each in definitions:
            meaning = elaborator.declared[each.name.text]
            if isinstance(meaning, DefinedFamily):
                written.append(meaning.read[each.position])
            written += elaborator.uses.get(each.name.text, [])
        statement = with_needed_probes(Statement(elaborator.variables, assumptions, claim, names, tuple(written)))
        with self._reading(("claim",)):
            if self._uneven or not elaborator.size_families:
                check_written_indices(elaborator, statement)
        return statement

    def _split_definitions(self, definitions: Sequence[Definition]) -> list[Definition]:
        """Those with no index come first, since they may stand in the ranges of the others."""
        parts = list[Definition]()
        for name in dict.fromkeys(x.name.text for x in sorted(definitions, key=lambda x: bool(x.indices))):
            for part in self._parts([each for each in definitions if each.name.text == name]):
                declare_definition(self.elaborator, part)
                parts.append(part)
        return parts

    def _declare(self, line: str) -> None:
        """Reads "names: kind in interval", where the names may have indices and the line may end in their loops."""
        elaborator, parser = self.elaborator, Parser(line, self.elaborator.declared)
        heads, kind = parser.declaration()
        loops = tuple(parser.loops())
        parser.finish()
        for head in heads:
            if head.kind not in ("name", "index") or not head.text or (loops and head.kind == "name"):
                head.fail(f"write a name, or a family as {head.text or 'A'}[i]: KIND for i in 1..N")
            whole = Definition(head.bare_name, (), head.parts[1:], kind, loops, limits.MOST_DEFINITIONS, random=False)
            for part in self._parts([whole]):
                elaborator.declare(part.name, self._variable(part, head))

    def _parts(self, clauses: list[Definition]) -> list[Definition]:
        """The declaration or the clauses of one name, as they are read in this variant."""
        name = clauses[0].name
        if name.text not in self._uneven:
            return clauses
        with self.elaborator.at(name):
            return split(self.elaborator, clauses, of_sizes=name.text in self.elaborator.size_families)

    def _variable(self, declared: Definition, head: Node) -> Variable:
        elaborator = self.elaborator
        loops, scope = read_loops(elaborator, declared.loops, Scope(declared.position, declared.written_out))
        if not fixed_by_sizes(elaborator, loops, declaring=True) or any(loop.kind == "for_onward" for loop in loops):
            declared.loops[-1].fail(
                "a family runs through finite ranges and conditions in earlier integers, such as 0..T"
            )
        variable = declared_variable(declared.name, declared.body, lambda size: elaborator.size(size, scope))
        if (value := elaborator.fixed.get(declared.name.text)) is not None:
            return replace(variable, interval=Interval(Fraction(value), Fraction(value)))
        if not declared.indices:
            return variable
        indices = [elaborator.unfolded(index(elaborator, each, scope)) for each in declared.indices]
        if not all(is_fixed(each, [*bound_by(loops), *(x.symbol for x in elaborator.integers)]) for each in indices):
            head.fail("an index here is built from the loops' variables and earlier integers")
        return replace(
            variable, members=elaborator.unfolded(generator(loops, Call("member", variable.symbol, *indices)))
        )

    def _line(self, location: Location, text: str) -> Line:
        with self._reading(location):
            parser = Parser(text, self.elaborator.declared)
            node = parser.generator()
            parser.finish()
            with self.elaborator.at(node):
                return tuple(self._links(node, self.elaborator.everything, ()))

    def _links(self, node: Node, scope: Scope, loops: tuple[Loop, ...]) -> Iterator[Link]:
        """A conjunction is taken apart, so that each comparison is reported with its sides."""
        elaborator = self.elaborator
        if node.kind == "generator":
            node = replace(node, kind="call", text="(all)", parts=(node,))
        quantified = node.kind == "call" and [part.kind for part in node.parts] == ["generator"]
        if quantified and (node.text == "(all)" or (node.text == "all" and elaborator.is_built_in("all", scope))):
            if (passes := written_out(elaborator, node.parts[0], scope)) is not None:
                for rest, inside in passes:
                    values = listed({x: k.value for x, k in inside.local.items() if k is not scope.local.get(x)})
                    yield from (replace(x, text=f"{x.text} for {values}") for x in self._links(rest, inside, loops))
                return
            own, inside = read_loops(elaborator, node.parts[0].parts[1:], scope)
            ends = subterms(*(elaborator.unfolded(part) for loop in own for part in loop.parts))
            is_finite = all(loop.kind != "for_onward" for loop in own) and not any(is_call(x, "power") for x in ends)
            if is_finite and fixed_by_sizes(elaborator, [*loops, *own]):
                yield from self._links(node.parts[0].parts[0], inside, (*loops, *own))
            else:
                relation = elaborator.forms["all"](elaborator, replace(node, text="all"), scope)
                yield self._link(relation, relation, node.source, loops)
        elif node.kind == "and":
            for part in node.parts:
                yield from self._links(part, scope, loops)
        elif node.kind == "relation" and node.text != "in":
            chain = comparisons(elaborator, node, scope)
            whole = Call("chain", *(term for term, _ in chain))
            for number, (term, place) in enumerate(chain, start=1):
                yield self._link(term, whole, f"link {number}: {place.source}" if chain[1:] else place.source, loops)
        else:
            relation = elaborator.truth(node, scope)
            yield self._link(relation, relation, node.source, loops)

    def _link(self, relation: Term, written: Term, text: str, loops: tuple[Loop, ...]) -> Link:
        judged = self.elaborator.judged
        if (surely := almost_surely(relation, judged(relation))) is not relation:
            relation, written = surely, almost_surely(written, judged(relation))
        value, passes = judged(relation), unpacked(judged(generator(loops, Zero())))[0]
        written = Call("all_of", generator(loops, written)) if loops else written
        sign = FLIPPED.get(value.operation, value.operation)
        if sign not in ("<", "<=", "==", "<<"):
            return Link(Call("holds", value), "<=", Number(0), text, written=written, loops=passes)
        flipped = value.operation in FLIPPED
        left, right = reversed(value.operands[:2]) if flipped else value.operands[:2]
        if (sign == "==" and has_order(value)) or adds_order(left):
            raise ShapeError(
                "O(e) stands in the larger side of an inequality; write abs(a - b) <= O(e) for a = b + O(e)"
            )
        return Link(left, sign, right, text, flipped, written, passes)  # type: ignore[arg-type]
