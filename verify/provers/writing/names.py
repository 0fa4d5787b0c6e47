"""The names in a printed proof: the user's own, and new ones for long parts that recur."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count

from lemmalab.theory.core.generators import is_generator
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Bind, Call, Defined, Symbol, Term
from lemmalab.theory.core.traversal import is_call, is_truth, mentioned, rebuilt, rewriter, subterms, symbols
from lemmalab.theory.deduction.indices import POINT, is_local
from lemmalab.theory.deduction.sequent import GUARDS, as_sizes, normal
from lemmalab.theory.language.conditions import Symmetry
from lemmalab.theory.language.definitions import Use
from lemmalab.theory.language.limits import Meter
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.notation import LemmaNotation
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.unfolding import Unfolder
from lemmalab.verify.provers.writing.formulas import Tidier, array_factors, multiplied, width

SOLUTIONS = ("dlyap", "lyap", "dare", "care")
_LETTERS = ("abcsqr", "uvwzyh", "MNSUVYZ")  # for a scalar, a vector and a matrix
_MOST_NEW = 6  # names
_NARROWEST, _LEAST_SAVING = 8, 22  # the characters of a formula that may be named, and those that its name must save


def _uses(terms: Sequence[Term]) -> Iterator[Defined]:
    """Each use of a definition, also inside others, with the arguments that it has there."""
    seen, pending = set[Term](), list(terms)
    while pending:
        if (term := pending.pop(0)) not in seen:
            seen.add(term)
            if isinstance(term, Defined):
                yield term
                pending += [*term.range, substitute(term.body, dict(zip(term.variables, term.range, strict=True)))]
            else:
                pending += term.operands


def _unguarded(term: Term) -> Term:
    return rewriter(lambda part: part.operands[0] if is_call(part, *GUARDS) else part)(term)


def _as_typed(part: Term) -> Term:
    """A symbol without the words that keep its name apart from others."""
    if not isinstance(part, Symbol) or part.meaning or " " not in part.name or " of " in part.name:
        return part
    name = part.latex if part.name.startswith("constant ") else part.name.split()[0]
    return Symbol(name, part.latex, "", part.shape, symmetric=part.symmetric)


def _printed_parts(term: Term) -> Iterator[Term]:
    """Each part as often as it is printed."""
    yield term
    for part in term.range if isinstance(term, Defined) else dict.fromkeys(term.operands):
        yield from _printed_parts(part)


class Names:
    """The notation of the proof of a statement, whose author's `steps` may use its definitions on other arguments.

    A name is a `Defined`, so a printed formula keeps its meaning. `draws` has the member of a family that each is.
    """

    def __init__(self, statement: Statement, steps: Sequence[Statement], draws: Mapping[Term, Term]) -> None:
        self._statement, self._notation, self._sizes = statement, LemmaNotation(statement), as_sizes(statement)
        self._unfolded, self._symmetry = Unfolder(Meter()), Symmetry()
        own = [each.call for each in statement.definitions if isinstance(each, Use)]
        links = [*statement.links, *(link for step in steps for link in step.claim)]
        written = [link.written for link in links if link.written is not None]
        # The unfolder does not follow a gradient through a sequence.
        has_clauses = len(own) < len(statement.definitions)
        written = [x for x in written if not (has_clauses and any(is_call(part, "nabla") for part in subterms(x)))]
        constants = [x for x in own if not x.variables and not any(is_call(y, "nabla") for y in subterms(x))]
        self._own = [x for x in _uses([*constants, *written]) if x.name.name in {each.name.name for each in own}]
        self._relations = relations = [part for part in subterms(*written) if is_truth(part)]
        self._sides = [
            side for each in relations for side in each.operands[:2] if not is_truth(side) and not is_generator(side)
        ]
        terms = [*statement.sides, *written, *own, *(each.symbol for each in statement.variables)]
        loops = [x for x in subterms(*written, *terms) if is_call(x, "for", "for_onward")]
        self._loop_letters = [x.name for loop in loops for x in loop.variables if x.name.isalpha()]
        bound = {x for part in subterms(*terms) if isinstance(part, Bind) for x in part.variables}
        bound -= {each.symbol for each in statement.variables}
        free = [x for x in symbols(*terms) if x not in bound or x.name.endswith(" defined")]
        self._taken = {x.latex[0] for x in (*free, *(each.name for each in own)) if x.latex}
        self._typed = [x.latex for x in (*free, *(each.name for each in own))]
        self._locals = dict[Symbol, Symbol]()
        self._new, self._draws = list[Defined](), draws
        self._learn()

    def is_symmetric(self, matrix: Term) -> bool:
        """True only if the square matrix is symmetric."""
        return self._symmetry.holds(self._unfolded(matrix))

    def _meaning(self, term: Term) -> Term:
        return normal(substitute(self._unfolded(term), self._sizes))

    def _learn(self) -> None:
        """Shorter formulas are named first, since the longer ones are written with them."""
        self.tidier = Tidier(self.is_symmetric)
        for draw, member in self._draws.items():
            self.tidier.name(self.tidy(member), draw)
        names = sorted([*self._own, *self._new], key=lambda each: len(list(subterms(self._meaning(each)))))
        values = {name: self.tidier.name(name, self._meaning(name)) for name in names}
        self._definitions = {name.name: (name, value) for name, value in values.items() if name in self._new}

    def tidy(self, term: Term) -> Term:
        """The formula in the names so far."""
        return self.tidier.tidy(term)

    def printed(self, term: Term) -> Term:
        """Tidies the formula, and gives it the lemma's notation."""
        return self.as_in_lemma(self.tidier.side(term))

    def as_in_lemma(self, term: Term, *beside: Term) -> Term:
        """The formula as it stands, with the symbols as the lemma prints them. It may be printed `beside` others."""
        local = {x: self._lettered(x, {}) for x in symbols(term, *beside) if is_local(x)}
        return rewriter(_as_typed)(self._notation(self._lettered(_unguarded(term), local), fixed=True))

    def _lettered(self, term: Term, bound: Mapping[Symbol, Term]) -> Term:
        """The formula with a free letter for each variable that the proof brings in or binds."""
        if isinstance(term, Symbol):
            if is_local(term) and term not in self._locals:
                self._locals[term] = self._with_letter(term, self._locals.values())
            return bound.get(term) or self._locals.get(term, term)
        if isinstance(term, Defined):
            return Defined(term.name, term.variables, [self._lettered(x, bound) for x in term.range], term.body)
        if not any(each.name.startswith("#") for each in mentioned(term)):
            return term
        inside = dict(bound)
        for variable in (x for x in term.variables if x.name.startswith("#")) if isinstance(term, Bind) else ():
            taken = [*inside.values(), *(self._lettered(each, inside) for each in free_symbols(term))]
            inside[variable] = self._with_letter(variable, taken)
        return rebuilt(term, [self._lettered(each, inside) for each in term.operands])

    def _with_letter(self, variable: Symbol, others: Iterable[Term]) -> Symbol:
        taken = {*self._taken, *(each.latex for each in others)}
        is_index = not variable.shape and not is_local(variable, POINT)
        letters = [*self._loop_letters, *"tskijl"] if is_index else [*("uvwzy" if variable.shape else "suvz")]
        numbered = (f"{letters[-1]}{number}" for number in count(1))
        letter = next(x for x in chain(letters, numbered) if latex_name(x) not in taken)
        return Symbol(letter, latex_name(letter), "", variable.shape, symmetric=variable.symmetric)

    def relation(self, relation: Proposition, *, as_written: bool = False) -> Proposition:
        """The relation for print; if asked, with each side as the user wrote it."""
        spelled = {self.tidier.side(self._meaning(x)): x for x in self._sides if x.operands} if as_written else {}
        if as_written and is_call(relation.left, "holds"):
            spelled = {self.tidy(self._meaning(x)): x for x in (Call("holds", each) for each in self._relations)}
        left, right = (spelled.get(x, x) for x in map(self.tidier.side, (relation.left, relation.right)))
        return Proposition(self.as_in_lemma(left, right), relation.sign, self.as_in_lemma(right, left))

    def name_long_parts(self, terms: Sequence[Term]) -> None:
        """Gives names to the parts of these formulas that save the most print, solutions of equations first."""
        for _ in range(_MOST_NEW):
            printed = [*map(self.tidy, terms), *(value for _, value in self._definitions.values())]
            counts = Counter(each for term in printed for part in _printed_parts(term) for each in self._nameable(part))
            savings = {
                part: (times - 1) * (width(part) - 1) * (100 if is_solution(part) else 1 if is_call(part, "add") else 2)
                for part, times in counts.items()
                if width(part) >= (_NARROWEST if part.shape else 2 * _NARROWEST)
            }
            best = max(savings, key=savings.__getitem__, default=None)
            if best is None or savings[best] < _LEAST_SAVING:
                return
            taken = {*self._taken, *self._loop_letters, *(each.name for each in self._locals.values())}
            letters = ("PX" if is_solution(best) else "") + _LETTERS[len(best.shape)]
            if (letter := next((each for each in letters if each not in taken), None)) is None:
                return
            self._taken.add(letter)
            self._new.append(Defined(Symbol(letter, latex_name(letter), "", best.shape), (), (), self._meaning(best)))
            self._learn()

    def _nameable(self, part: Term) -> Iterator[Term]:
        """A sum, a solution, or a run of factors that has an inverse at one end, as a gain has."""
        if any(each.name.startswith("#") and not is_local(each) for each in free_symbols(self._unfolded(part))):
            return
        if is_call(part, "add") or is_solution(part):
            yield part
        factors = array_factors(part)
        for start in range(len(factors) - 2) if len(part.shape) == 2 else ():
            run = factors[start:]  # a product nests to the left, so each run ends one of its parts
            if (inverses := [i for i, each in enumerate(run) if is_call(each, "inverse")]) in ([0], [len(run) - 1]):
                yield multiplied(run if inverses == [0] else self.tidier.mirrored(run))

    def slack(self, number: int, formula: Term) -> Term:
        """The name, within one sentence, of the difference of the sides of a line that it cites."""
        letter = next(
            x for x in ("Delta", "Gamma", "Xi", "Upsilon", "gap") if all(x not in y for y in self._typed) or x == "gap"
        )
        name = letter + (str(number) if number else "")
        return Defined(Symbol(name, latex_name(name), "", formula.shape), (), (), formula)

    def introduced(self, *printed: Term) -> Iterator[Proposition]:
        """The definitions of the new names that these formulas are the first to use."""
        for part in (part for term in printed for part in _printed_parts(term)):
            if isinstance(part, Defined) and part.name in self._definitions:
                name, value = self._definitions.pop(part.name)
                yield from self.introduced(value)
                yield Proposition(name, ":=", self.as_in_lemma(value))


def is_solution(term: Term) -> bool:
    """Whether it is the solution of a Lyapunov or a Riccati equation."""
    return isinstance(term, Call) and term.operation in SOLUTIONS
