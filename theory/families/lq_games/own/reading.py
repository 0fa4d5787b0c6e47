"""Reading the keys of a user's model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace

from lemmalab.theory.core.constants import TooLarge, constant
from lemmalab.theory.core.generators import Loop, generator, unpacked
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import substitute
from lemmalab.theory.core.shapes import Shape, describe, same
from lemmalab.theory.core.terms import Call, Defined, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.families.lq_games.own.model import Formulas, Model, Player, Unknown
from lemmalab.theory.families.lq_games.own.polynomials import Polynomials
from lemmalab.theory.language.definitions import Scope
from lemmalab.theory.language.elaborate import Elaborator
from lemmalab.theory.language.loops import read_loops
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.paper import PlacedLine, names, read_lines
from lemmalab.theory.language.reading import check_written_indices, located
from lemmalab.theory.language.statement import Link, Statement, StatementError
from lemmalab.theory.language.syntax import LanguageError, Node, Parser
from lemmalab.theory.language.variables import CLASS_KINDS, Interval, Variable

Location = tuple[str | int, ...]
Lines = str | Sequence[str]
_DEGREES = {
    "dynamics": (1, "the dynamics must be affine in them"),
    "cost": (2, "a cost must be a polynomial of degree at most 2 in them"),
    "terminal": (2, "a cost must be a polynomial of degree at most 2 in them"),
}
_FORMULA_KEYS = tuple(each.name for each in fields(Formulas))


@dataclass(frozen=True)
class _Formula:
    """One line as it was `written`, and `in_products`. Its `index` runs from 1 to `count`, if it ends in a loop."""

    location: Location
    node: Node
    written: Term
    in_products: Term
    index: Symbol | None
    count: Term | None


def placed(key: str, lines: Lines) -> list[tuple[Location, str]]:
    """The one line of a key, or its several, each with its location."""
    return [((key,), lines)] if isinstance(lines, str) else [((key, k), line) for k, line in enumerate(lines)]


def _mean(elaborator: Elaborator, node: Node, scope: Scope, *, of: Sequence[str]) -> Term:
    """The mean of a state or a control is a variable of its own."""
    if not of:
        node.fail('mean(...) belongs to solution = "mean-field"')
    argument = elaborator.term(node.parts[0], scope) if len(node.parts) == 1 else Zero()
    symbol = argument.operands[0] if is_call(argument, "member") else argument
    if not isinstance(symbol, Symbol) or symbol.name not in of:
        node.fail(f"mean takes only a state or a control, as in mean({of[0]}); take sums and products outside it")
    return substitute(argument, {symbol: _mean_symbol(symbol)})


def _mean_symbol(symbol: Symbol) -> Symbol:
    head, bar, subscript = symbol.latex.partition("_")
    return Symbol(f"mean({symbol.name})", rf"\bar{{{head}}}{bar}{subscript}", "", symbol.shape)


class ModelReader:
    """Reads the keys in turn. A subclass may read more of them, once `model` has been called."""

    def __init__(self, keys: Mapping[str, Lines], continuous: bool, solution: str) -> None:
        self._keys, self._continuous, self._solution = keys, continuous, solution
        self._declarations = [*placed("state", keys["state"]), *placed("control", keys["control"])]
        self._names = [self._one_name(*each) for each in self._declarations]
        self._requirements: list[tuple[Proposition, str]] = []
        self._links: list[Link] = []
        self._lines: dict[Location, str] = {}

    @staticmethod
    def _one_name(location: Location, line: str) -> str:
        declared = names("vars", line)[0]
        if len(declared) != 1 or ":" not in line:
            several = (
                '; for several players write a list, ["u: vector(m)", "w: vector(r)"]' if "control" in location else ""
            )
            raise StatementError(location, f'declare one name, as in "x: vector(n)"{several}')
        return declared.pop()

    def _prepare(self, elaborator: Elaborator) -> None:
        averaged = self._names if self._solution == "mean-field" else []
        elaborator.forms = {**elaborator.forms, "mean": lambda *where: _mean(*where, of=averaged)}
        elaborator.built_in.append("mean")
        for variable in (x for x in elaborator.variables if x.symbol.name in averaged):
            mean = _mean_symbol(variable.symbol)
            members = variable.members and substitute(variable.members, {variable.symbol: mean})
            elaborator.declared[mean.name] = replace(variable, symbol=mean, members=members)
        self._elaborator = elaborator

    def _setting(self) -> Statement:
        """A line of `let` that no formula uses is left to the claims, since it may speak of the solution."""
        formulas = (line for key, lines in self._keys.items() for _, line in placed(key, lines) if key != "let")
        used = {name for line in formulas for name in names("claim", line)[1]}
        lines = [
            *(PlacedLine("vars", line, place, True) for place, line in placed("vars", self._keys["vars"])),
            *(PlacedLine("vars", line, place, True) for place, line in self._declarations),
            *(
                PlacedLine("let", x, place, bool(names("let", x)[0] & used))
                for place, x in placed("let", self._keys["let"])
            ),
            *(PlacedLine("assume", line, place, True) for place, line in placed("assume", self._keys["assume"])),
        ]
        self._lines |= {each.location: each.text for each in lines}
        statement = read_lines(lines, "0 == 0", ("model",), prepare=self._prepare)
        if statement.variants:
            raise StatementError(
                ("vars",), "members of a family must have one size; declare the others by their own names"
            )
        for each in statement.variables:
            if each.kind in CLASS_KINDS:
                raise StatementError(
                    ("vars",), f"{each.symbol.name} is an unknown {each.kind}, which a model cannot have"
                )
        return statement

    @contextmanager
    def _reading(self, location: Location) -> Iterator[None]:
        try:
            yield
        except LanguageError as error:
            raise located(error, self._lines, location) from None
        except TooLarge as error:
            raise StatementError(location, str(error)) from None

    def _unknown(self, key: str) -> tuple[Unknown, Term | None]:
        """The state or the control, and the number of its members if it is a family or a list."""
        symbols, count = [], None
        for (location, _), name in zip(self._declarations, self._names, strict=True):
            variable = self._elaborator.declared[name]
            if location[0] != key or not isinstance(variable, Variable):
                continue
            if variable.kind not in ("real", "vector") or variable.interval != Interval():
                raise StatementError(location, "must be vector(n) or real, since there are no constraints")
            if variable.members is not None:
                loops, member = unpacked(variable.members)
                if not _from_one(loops) or member.operands[1:] != (loops[0].variable,) or location[1:]:
                    raise StatementError(location, 'write a family alone, as "u[i]: vector(m) for i in 1..N"')
                count = loops[0].parts[1]
            symbols.append(variable.symbol)
        listed = None if isinstance(self._keys[key], str) else Number(len(symbols))
        return Unknown(tuple(symbols), count is not None), count or listed

    def _check_kind(self, state: Unknown, control: Unknown, count: Term | None, populations: Term | None) -> None:
        solution = self._solution
        if solution == "mean-field":
            if (not control.is_family and count is not None) or populations != count:
                raise StatementError(("control",), "must be one control, or a family with the range of the state's")
        elif state.is_family:
            raise StatementError(("state",), "only a mean field has a family of states; stack them into one vector")
        elif solution == "optimal" and count is not None:
            raise StatementError(("control",), 'solution = "optimal" has one control; stack them, or choose a game')
        elif solution == "saddle" and len(control.symbols) != 2:
            raise StatementError(("control",), "a saddle point has a list of two controls, the minimiser's first")
        elif solution != "optimal" and count is None:
            raise StatementError(
                ("control",), 'a game has a list of controls, or a family "u[i]: vector(m) for i in 1..N"'
            )

    def _parsed(self, location: Location, line: str) -> tuple[Node, Term, Symbol | None, Term | None]:
        """A line's formula as it was typed and as it was read; and the index and the end of its loop, if it has one."""
        elaborator, self._lines[location] = self._elaborator, line
        parser = Parser(line, elaborator.declared)
        node = parser.generator()
        parser.finish()
        body, *loop_nodes = node.parts if node.kind == "generator" else (node,)
        loops, scope = read_loops(elaborator, loop_nodes, elaborator.everything)
        passes = unpacked(elaborator.judged(generator(loops, Zero())))[0]
        if loops and not _from_one(passes):
            advice = "write cases as a if c else b"
            loop_nodes[-1].fail(f"the formula ends in one loop over all players, for i in 1..N; {advice}")
        written = elaborator.term(body, scope)
        self._links.append(Link(elaborator.judged(written), "==", Zero(*written.shape), line, loops=passes))
        return (body, written, passes[0].variable, passes[0].parts[1]) if loops else (body, written, None, None)

    @contextmanager
    def _advising(self, location: Location, line: str) -> Iterator[None]:
        """Explains a line that cannot be read by a habit of papers, if it shows one.

        They write an infinite horizon as a value, the dynamics as an equation, and time as an index.
        """
        try:
            yield
        except StatementError:
            key, unknowns = location[0], "|".join(map(re.escape, self._names))
            has_t = "t" in self._elaborator.declared or re.search(r"\bt\s+in\b", line)
            if key == "horizon" and line.strip().lower() in ("inf", "infinity", "infinite", "oo", "∞"):
                advice = "leave this key out for an infinite horizon"
            elif key == "dynamics" and re.match(r"((?!\bif\b)[\w\s\[\]()+/'.])*=(?!=)", line):
                advice = "write only the right side, with no time index, as in A @ x + B @ u"
            elif key in _DEGREES and re.search(rf"\b({unknowns})(\[\w+\])?[\[(]t[\])]", line) and not has_t:
                advice = "write the state and the controls with no time index, as in A @ x + B @ u"
            else:
                raise
            raise StatementError(location, advice) from None

    def _formula(self, location: Location, line: str, shape: Shape) -> _Formula:
        key = str(location[0])
        with self._advising(location, line), self._reading(location):
            body, written, index, count = self._parsed(location, line)
            written = Zero(*shape) if written == Number(0) else written
            if not same(written.shape, shape):
                body.fail(f"this is {describe(written.shape)}, but {key} must be {describe(shape)}")
            if key not in _DEGREES and self._polynomials.varies(written):
                body.fail(f"{key} is a formula in vars alone, with no state or control")
            in_products = self._polynomials.read(written, *_DEGREES[key]) if key in _DEGREES else written
        return _Formula(location, body, written, in_products, index, count)

    def _refuse(self, formula: _Formula, parts: Sequence[Term], message: str) -> None:
        """Marks the first of the parts, if there is one."""
        for part in parts:
            node = self._elaborator.nodes.get(part, formula.node)
            with self._reading(formula.location):
                (node if node.line == formula.node.line else formula.node).fail(message)

    def _check_use(self, formula: _Formula, state: Unknown, control: Unknown, means: Sequence[Unknown]) -> None:
        parts = list(subterms(formula.in_products))
        if formula.location[0] == "terminal":
            controls = (*control.symbols, *(symbol for each in means[1:] for symbol in each.symbols))
            late = [x for x in parts if (x.operands[0] if is_call(x, "member") else x) in controls]
            self._refuse(formula, late, "no control is chosen at the horizon, so a terminal cost has none")
        if state.is_family:
            members = (x for x in parts if is_call(x, "member") and x.operands[0] in (*state.symbols, *control.symbols))
            others = [x for x in members if x.operands[1] != formula.index]
            self._refuse(formula, others, "an agent meets other populations only through their means; write mean(...)")

    def _for_everyone(self, key: str, shape: Shape, count: Term | None, *, shared: bool) -> list[_Formula]:
        """The lines of a key: one for each player, or one that may end in a loop over them."""
        lines = self._keys.get(key, "0")
        formulas = [self._formula(location, line, shape) for location, line in placed(key, lines)]
        for each in formulas:
            if (shared or each.location[1:]) and each.index is not None:
                self._refuse(each, [each.written], f"this {key} is one formula, with no for")
            if each.count is not None and each.count != count:
                if not isinstance(count, Number) and not isinstance(each.count, Number):
                    self._refuse(each, [each.written], "its loop must have the same range as the control's")
                self._require_count(each.count, count, each.location)
        if not isinstance(lines, str):
            if shared:
                raise StatementError((key,), "must be one formula here, and not a list")
            self._require_count(Number(len(lines)), count, (key,))
        elif not shared and formulas[0].index is None and key in _DEGREES and not isinstance(formulas[0].written, Zero):
            who = "population" if self._solution == "mean-field" else "player"
            raise StatementError((key,), f"give one for each {who}: end it in for i in 1..N, or write a list")
        return formulas

    def _require_count(self, given: Term, count: Term | None, location: Location) -> None:
        assert count is not None
        if given != count and isinstance(given, Number) and isinstance(count, Number):
            raise StatementError(location, f"is given for {given.value} players, but there are {count.value}")
        if given != count:
            self._requirements.append(
                (Proposition(given, "==", count), f"{location[0]} must be given for every player")
            )

    def _constant(self, key: str, letter: str, default: int | None) -> Term | None:
        """A discount or the horizon. A number gets a letter."""
        if key not in self._keys:
            return None if default is None else Number(default)
        (formula,) = self._for_everyone(key, (), None, shared=True)
        value = constant(self._elaborator.unfolded(formula.written))
        if value is None:
            return formula.written
        return (
            Number(value)
            if value == default
            else Defined(Symbol(key, letter, key.replace("_", " ")), (), (), formula.written)
        )

    def _timing(self) -> tuple[Term, Term | None]:
        taken = set(map(latex_name, self._elaborator.declared))
        delta, rho, T = (rf"\tilde{{{x}}}" if x in taken else x for x in (r"\delta", r"\rho", "T"))
        discount = self._constant("discount_rate", rho, 0) if self._continuous else self._constant("discount", delta, 1)
        horizon, zero, needs = self._constant("horizon", T, None), Number(0), self._requirements
        assert discount is not None
        if self._continuous:
            needs.append((Proposition(zero, "<=", discount), "discount_rate must not be negative"))
        else:
            sides = ((zero, "<", discount), (discount, "<=", Number(1)))
            needs += [(Proposition(*each), "discount must lie in (0, 1]") for each in sides]
        if horizon is not None:
            needs.append((Proposition(zero, "<", horizon), "horizon must be positive"))
        if horizon is not None and not self._continuous:
            needs.append(
                (Proposition(Call("ceil", horizon), "==", horizon), "horizon must be a whole number of stages")
            )
        return discount, horizon

    def model(self) -> Model:
        """Raises `StatementError` at the first fault."""
        statement = self._setting()
        elaborator, is_mean_field = self._elaborator, self._solution == "mean-field"
        (state, populations), (control, count) = self._unknown("state"), self._unknown("control")
        self._check_kind(state, control, count, populations)
        own = (state, control)
        means = tuple(Unknown((_mean_symbol(x.symbols[0]),), x.is_family) for x in own if is_mean_field)
        unknowns = [symbol for each in (*own, *means) for symbol in each.symbols]
        self._polynomials = Polynomials(elaborator, unknowns)
        for place, line in enumerate(statement.assumptions):
            if any(self._polynomials.varies(side) for link in line for side in (link.left, link.right)):
                raise StatementError(
                    ("assume", place), "speaks of a state or a control, but a model has no constraints"
                )
        x = state.symbols[0].shape
        formulas = {}
        for key, shape in zip(_FORMULA_KEYS, (x, (), (), x * 2, x), strict=True):
            shared = count is None or self._solution == "saddle" or not (is_mean_field or key in ("cost", "terminal"))
            if key != "initial" or key in self._keys:
                formulas[key] = self._for_everyone(key, shape, count, shared=shared)
            for each in formulas.get(key, ()):
                self._check_use(each, state, control, means)
        discount, horizon = self._timing()
        with self._reading(("cost",)):
            check_written_indices(elaborator, replace(statement, claim=tuple(self._links)))
        if count is not None:
            self._requirements.append((Proposition(Number(1), "<=", count), "control must have at least one member"))
        functions = [use for uses in elaborator.uses.values() for use in uses if use not in statement.definitions]
        statement = replace(statement, definitions=(*functions, *statement.definitions))
        setting = replace(
            statement, variables=tuple(x for x in statement.variables if x.symbol not in unknowns), claim=()
        )
        declared = {name for key in ("vars", "let") for line in self._keys[key] for name in names(key, line)[0]}
        players = _players(formulas, control, count, self._solution)
        model = Model(
            self._continuous,
            self._solution,
            setting,
            elaborator.judged,
            frozenset({*declared, *self._names}),
            state,
            control,
            means,
            count,
            players,
            discount,
            horizon,
            tuple(self._requirements),
        )
        for key in _DEGREES:
            with self._reading((key,)):
                for player in players:
                    model.algebra.of(getattr(player.formulas, key))
        return model


def _from_one(loops: Sequence[Loop]) -> bool:
    return len(loops) == 1 and loops[0].kind == "for" and loops[0].parts[0] == Number(1)


def _players(
    formulas: Mapping[str, Sequence[_Formula]], control: Unknown, count: Term | None, solution: str
) -> tuple[Player, ...]:
    """Players are taken one by one if any key lists them. Otherwise a letter stands for all, or for the followers."""

    def player(index: Term | None, first: int = 1) -> Player:
        def at(key: str, form: str) -> Term | None:
            if key not in formulas:
                return None
            own = formulas[key][int(index.value) - 1 if formulas[key][1:] and index is not None else 0]
            return substitute(getattr(own, form), {own.index: index} if own.index and index is not None else {})

        loops = (Loop("for", index, (Number(first), count)),) if isinstance(index, Symbol) and count else ()
        forms = (Formulas(*(at(key, form) for key in _FORMULA_KEYS)) for form in ("in_products", "written"))  # type: ignore[arg-type]
        return Player(index, loops, *forms)

    if count is None:
        return (player(None),)
    lengths = [len(own) for own in formulas.values() if own[0].location[1:]]
    if not control.is_family or lengths:
        return tuple(player(Number(k + 1)) for k in range(max([len(control.symbols), *lengths])))
    written = formulas["cost"][0].index or Symbol("i", "i", "")
    letter = Symbol(f"{written.name.split()[0]} bound player", written.latex, "")
    return (player(Number(1)), player(letter, 2)) if solution == "feedback-stackelberg" else (player(letter),)


def read_model(keys: Mapping[str, Lines], *, continuous: bool, solution: str) -> Model:
    """The model whose `vars`, `let`, `assume`, declarations and formulas these are. Raises `StatementError`."""
    return ModelReader(keys, continuous, solution).model()
