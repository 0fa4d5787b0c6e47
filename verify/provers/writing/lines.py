"""A checked proof as numbered lines, each with its reason. A routine step gets none, and its premises are cited."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lemmalab.theory.core.derivation import Block, Identity, Prose, SideCondition
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Call, Number, Term, Zero
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.deduction.indices import is_local
from lemmalab.theory.deduction.inference import Inference, in_order
from lemmalab.theory.deduction.logic import ABSURD
from lemmalab.theory.deduction.relations import as_relation
from lemmalab.theory.deduction.sequent import DEFINED
from lemmalab.theory.deduction.squares import is_zero, slack
from lemmalab.theory.latex.proofs import Case, Displayed, ProofLine, in_text
from lemmalab.verify.kernel.proofs.claims import Provable
from lemmalab.verify.provers.writing.formulas import summands, width
from lemmalab.verify.provers.writing.names import Names, is_solution
from lemmalab.verify.provers.writing.steps import Reader, Squares
from lemmalab.verify.provers.writing.wording import (
    BY_CASES,
    BY_SIGNS,
    DEFINITION,
    conclusion,
    in_words,
    listed,
    quoted,
    reason,
    sentence,
)

_WIDEST_INLINE = 22  # characters of the longest formula within a sentence
_INDUCTION = "the induction hypothesis"
_SIGN_WORDS = {"<": "positive", "<=": "not negative", "<<": "positive semidefinite"}
# What a line cites: another line, a hypothesis, an assumption of its case, or a rule in words.
Citation = ProofLine | Proposition | str


@dataclass(frozen=True)
class _Checked:
    """The attempt at a line of a proof that was checked as a whole."""

    conditions: tuple[SideCondition, ...] = ()
    proofs: Any = None
    fault: str = ""


class Writer:
    """One pass over a proof. `formulas` collects all that it prints, so that a second pass can name what recurs."""

    def __init__(self, claim: Provable, names: Names, reader: Reader, goals: Sequence[Inference], cite: Any) -> None:
        self._claim, self._names, self._reader, self._citations = claim, names, reader, cite
        self.blocks, self.formulas, self._shown = list[Block](), list[Term](), dict[Proposition, list[Citation]]()
        self._author, self._goals = dict[Proposition, int](), {each.conclusion for each in goals}
        for number, step in enumerate(claim.steps, start=1):
            with suppress(ValueError):
                self._author |= dict.fromkeys(step.sequent.goals, number)
        self._users = Counter(premise.conclusion for step in in_order(goals) for premise in step.premises)
        self._discharged, self._hypothesis = reader.discharged, dict[Proposition, str]()
        self._assumed, self._facts = list[Proposition](), dict[Citation, Proposition]()
        self._written = dict[Block, list[Proposition]]()
        self._openings = dict[Inference, Block]()
        for goal in goals:
            self._line(goal)
        if isinstance(self.blocks[-1], ProofLine) or len(self._goals) > 1:
            lines = self._references(self._cited(goals))
            self.blocks.append(sentence(listed(lines, "The claim is "), "."))

    def _cited(self, steps: Iterable[Inference]) -> list[Citation]:
        return list(dict.fromkeys(each for step in steps for each in self._citations_for(step)))

    def _citations_for(self, step: Inference) -> list[Citation]:
        fact = step.conclusion
        if step.method == "assumption" and fact not in self._shown:
            origin = _origin(self._claim, fact)
            if fact in self._assumed:
                citation = self._hypothesis.get(fact, "" if self._reader.is_on_indices(fact) else fact)
                return [citation] if citation else []
            return [] if origin == DEFINED or origin.startswith("the domain of") else [fact]
        if fact not in self._shown:
            if not self._is_own(fact) and self._reader.is_trivial(fact):
                self._shown[fact] = []
            elif self._is_own(fact) or not self._reader.is_routine(step):
                self._line(step)
            else:
                words = filter(None, [in_words(step)])
                self._shown[fact] = [*words, *self._cited(self._premises(step))]
        return self._shown[fact]

    def _is_own(self, fact: Proposition) -> bool:
        """Whether the author wrote it."""
        return fact in self._author or fact in self._goals

    def _premises(self, step: Inference) -> Sequence[Inference]:
        return self._reader.squares(step).premises if step.method in BY_SIGNS else step.premises

    def _references(self, cited: Sequence[Citation]) -> list[Prose]:
        lines = sorted((each for each in cited if isinstance(each, ProofLine)), key=lambda each: each.number)
        facts = [each for each in cited if isinstance(each, Proposition)]
        given = [each for each in facts if each not in self._assumed]
        found = [*lines, *(self._relation(each) for each in facts if each not in given)]
        words = [each for each in cited if isinstance(each, str)]
        if len(defined := [x.removeprefix(DEFINITION) for x in words if x.startswith(DEFINITION)]) > 1:
            words = [x for x in words if not x.startswith(DEFINITION)]
            words.append(in_text(listed(list(map(quoted, defined)), "the definitions of ")))
        found += words
        return [
            *map(quoted, found),
            *([Prose("the assumption" if len(given) == 1 else "the assumptions")] if given else []),
        ]

    def _relation(self, relation: Proposition) -> Proposition:
        is_own = self._is_own(relation)
        self.formulas += [] if is_own else [relation.left, relation.right]
        printed = self._names.relation(relation, as_written=is_own)
        self._introduce(printed.left, printed.right)
        return printed

    def _formula(self, term: Term) -> Term:
        self.formulas.append(term)
        self._introduce(printed := self._names.printed(term))
        return printed

    def _introduce(self, *printed: Term) -> None:
        """Defines the names that are new in these formulas, in one sentence with any that were just defined."""
        if not (definitions := list(self._names.introduced(*printed))):
            return
        while self.blocks and self.blocks[-1] in self._written:
            definitions[:0] = self._written.pop(self.blocks.pop())
        if len(definitions) < 4 and all(width(each.right) <= 1.5 * _WIDEST_INLINE for each in definitions):
            self.blocks.append(sentence(listed(list(map(quoted, definitions)), "Write "), "."))
            self._written[self.blocks[-1]] = definitions
        else:
            *earlier, last = definitions
            self.blocks += [Prose("Write"), *(Displayed("@,", (x,)) for x in earlier), Displayed("@.", (last,))]

    def _line(self, step: Inference) -> None:
        """Prints the step after all that it cites. If it only rearranges a premise that nothing else cites, it takes
        that premise's reason."""
        fact, source = step.conclusion, step
        if any(self._facts.get(each) == fact for each in self._shown.get(fact, ())):
            return
        equations = list[Inference]()
        while (other := self._reader.rearranged(source) or _substituted(source)) and self._is_only_for_one(other):
            equations += source.premises[1:] if source.method == "substitution" else ()
            source = other
        if source.method in BY_SIGNS:
            margin, after = self._by_squares(source, fact, equations)
        else:
            margin, after = self._reason(source, fact, equations)
        if source.method in BY_SIGNS and fact.sign == "==" and self._only_simplifies(fact, margin):
            margin = self.blocks.pop().margin  # type: ignore[union-attr]
        number, own = 1 + sum(isinstance(each, ProofLine) for each in self.blocks), self._author.get(fact, 0)
        margin = sentence(f"Step {own}", ": " if margin.template else "", margin) if own else margin
        is_claim = self._is_whole_claim(fact)
        if is_claim and not after and source.method != "induction":
            margin, after = Prose(""), [conclusion(margin)]
        uses = {x.number for prose in (margin, *after) for x in prose.parts if isinstance(x, ProofLine)}
        words = " ".join(in_text(each) for each in (margin, *after)).strip()
        line = ProofLine(
            number,
            self._relation(fact),
            words,
            Identity(),
            _Checked(),
            (*uses,),
            margin=margin,
            author_step=own,
            is_silent=bool(after) and is_claim,
        )
        self.blocks += [line, *after]
        if source.method == "induction" and source in self._openings:
            start = max(i for i, each in enumerate(self.blocks) if each is self._openings[source])
            index = quoted(self._formula(source.terms[0]))
            self.blocks.insert(start, sentence("We prove ", quoted(line), " by induction on ", index, "."))
        self._shown[fact], self._facts[line] = [line], fact

    def _only_simplifies(self, fact: Proposition, margin: Prose) -> bool:
        """Whether the equation is the last line with its right side multiplied out, and nothing else cites that."""
        if not self.blocks or margin.parts != (self.blocks[-1],) or not isinstance(last := self.blocks[-1], ProofLine):
            return False
        earlier = self._facts[last]
        is_same = self._names.tidy(earlier.left) == self._names.tidy(fact.left)
        return (
            is_same
            and self._users[earlier] == 1
            and not self._is_own(earlier)
            and not last.margin.template.startswith("by induction")
        )

    def _is_whole_claim(self, fact: Proposition) -> bool:
        return self._goals == {fact} and fact not in self._author and not self._assumed

    def _is_only_for_one(self, step: Inference) -> bool:
        fact = step.conclusion
        is_new = not self._is_own(fact) and fact not in self._shown
        return step.method != "assumption" and self._users[fact] == 1 and is_new

    def _reason(self, step: Inference, fact: Proposition, equations: Sequence[Inference]) -> tuple[Prose, list[Prose]]:
        """The reason in the margin, and the sentence after the line."""
        if step.method == "assumption":
            return Prose("from this case" if fact in self._assumed else "from the assumption"), []
        cited = (
            self._under_assumptions(step)
            if any(self._discharged[step])
            else self._cited(self._unexpanded(step, step.premises))
        )
        references = self._references(list(dict.fromkeys([*cited, *self._cited(equations)])))
        if step.method == "gradient":
            return Prose(""), self._by_change(fact, cited)
        if step.method == "derivative":
            f, x, a = (quoted(self._formula(each)) for each in step.terms[:3])
            opening = "The claim says that " if self._is_whole_claim(fact) else "Indeed, this says that "
            growth = sentence(opening, f, ", as a function of ", x, ", is no less than at ", a)
            slope = listed(self._references([each for each in cited if each != "this case"]), ", by ")
            return Prose(""), [sentence(growth, ". That follows from the sign of its derivative", slope, ".")]
        if step.method == "rule" and (citation := self._citations.get(step.data.removeprefix("claim "))):
            return sentence(citation, listed(references, ", by ")), []
        return reason(step, references), []

    def _by_change(self, fact: Proposition, cited: Sequence[Citation]) -> list[Prose]:
        gradient = fact.left if is_call(fact.left, "gradient") else fact.right
        direction, change = (self._formula(each) for each in gradient.operands[:2])
        using = self._using(cited, list(filter(is_solution, subterms(fact.left, fact.right))))
        opening = sentence("Along any direction ", quoted(direction), ", the function changes at the rate")
        closing = sentence("Multiplying out", using, ", we find the inner product of ", quoted(direction))
        return [opening, Displayed("@.", (change,)), sentence(closing, " with the other side.")]

    def _unexpanded(self, step: Inference, premises: Iterable[Inference]) -> Iterator[Inference]:
        """Yields the premises. One that only multiplies out the term of a sum or a mean is replaced by its own."""
        for each in premises:
            is_identity = each.method in (*BY_SIGNS, "substitution") and each.conclusion.sign == "=="
            is_skipped = is_identity and step.method in ("termwise", "averaging") and not self._is_own(each.conclusion)
            yield from self._unexpanded(step, each.premises) if is_skipped else [each]

    def _using(self, cited: Sequence[Citation], solutions: Sequence[Term]) -> Prose:
        opening = "the equation for " if len(solutions) == 1 else "the equations for "
        own = [listed([quoted(self._formula(each)) for each in solutions], opening)] if solutions else []
        return listed([*self._references(cited), *own], ", using ")

    def _by_squares(self, step: Inference, fact: Proposition, more: Sequence[Inference]) -> tuple[Prose, list[Prose]]:
        own = self._reader.squares(step)
        equations = self._cited([*(each for each in own.premises if each.conclusion.sign == "=="), *more])
        signs = self._cited(each for each in own.premises if each.conclusion.sign != "==")
        equations = [each for each in equations if each not in signs]
        using, references = self._using(equations, own.solutions), self._references(signs)
        if fact.sign == "==" or isinstance(self._names.tidy(self._reader.total(step)), Number | Zero):
            return sentence("multiplying out", using, listed(references, ", by ")), []
        if own.linear and references:
            return sentence(listed(references, "from "), using), []
        sign = sentence(_SIGN_WORDS[fact.sign], " in each entry" if fact.left.shape and fact.sign != "<<" else "")
        sign = sentence(sign, listed(references, " by "))
        if self._reader.is_evident(step) and not using.template:
            return listed(references, "from ") if references else Prose("evident from its form"), []
        is_flipped = self._is_whole_claim(fact) and self._claim.statement.claim[0].flipped
        larger, smaller = ("left", "right") if is_flipped else ("right", "left")
        subject = f"the {larger} side less the {smaller}"
        if is_zero(fact.left) and not self._is_whole_claim(fact):
            subject = "the right side"
        opening = sentence("In the claim" if self._is_whole_claim(fact) else "Indeed", using, f", {subject} equals")
        letters, meanings = self._slacks(own)
        # Each term is tidied alone, so that the slack of a premise stays whole.
        terms = [self._formula(each) for each in summands(self._reader.total(step, letters))]
        total = Call("add", *terms) if len(terms) > 1 else terms[0]
        closing = sentence("which is ", sign, ".", meanings)
        if width(total) <= _WIDEST_INLINE:
            return Prose(""), [sentence(opening, " ", quoted(total), ", ", closing)]
        return Prose(""), [opening, Displayed("@,", (total,)), closing]

    def _slacks(self, own: Squares) -> tuple[dict[Term, Term], Prose]:
        """A letter for the slack of each long line in a total, and the sentence that says so."""
        parts, lines = set(subterms(*own.terms)), dict[Term, Citation]()
        for fact in (each.conclusion for each in own.premises):
            if slack(fact) in parts and width(self._names.tidy(slack(fact))) > _WIDEST_INLINE:
                lines |= {slack(fact): x for x in self._shown.get(fact, ()) if self._facts.get(x) == fact}
                lines |= {slack(fact): _INDUCTION} if self._hypothesis.get(fact) == _INDUCTION else {}
        ordered = sorted(lines, key=lambda each: getattr(lines[each], "number", 0))
        letters = {x: self._names.slack(i if len(lines) > 1 else 0, x) for i, x in enumerate(ordered, start=1)}
        verb = " is the right side less the left in " if len(lines) == 1 else " are the right sides less the left in "
        names, numbers = [quoted(letters[x]) for x in ordered], [quoted(lines[x]) for x in ordered]
        return letters, sentence(listed(names, " Here "), listed(numbers, verb), "." if lines else "")

    def _branches(self, step: Inference) -> Iterator[tuple[list[Proposition], Inference]]:
        """Each premise that makes assumptions, with them. Cases within cases become one list."""
        for premise, assumed in zip(step.premises, self._discharged[step], strict=False):
            if assumed and {step.method, premise.method} <= {"cases", "branches"}:
                yield from (([*assumed, *more], last) for more, last in self._branches(premise))
            elif assumed:
                yield list(assumed), premise

    def _under_assumptions(self, step: Inference) -> list[Citation]:
        """Prints first what needs no assumption of the step's, and then each part that does."""
        branches, pairs = list(self._branches(step)), zip(step.premises, self._discharged[step], strict=False)
        cited = self._cited(premise for premise, assumed in pairs if not assumed)
        for _, last in branches:
            self._cited(self._shared(last))
        depth, outside = len(self._assumed), dict(self._shown)
        for number, (assumed, last) in enumerate(branches, start=1):
            self._assumed[depth:], self._shown = assumed, dict(outside)
            heading, start = self._heading(step, number, assumed), len(self.blocks)
            last = last.premises[0] if last.method == "contradiction" else last
            if (len(branches) > 1 and step.method != "derivative") or (number == 1 and step.method == "derivative"):
                self._line(last)
            cited += [] if step.method in BY_CASES else self._cited(self._unexpanded(step, [last]))
            if len(self.blocks) > start and not (step.method == "derivative" and number > 1):
                self.blocks.insert(start, Case(f"{heading.template}.", heading.parts))
                self._openings.setdefault(step, self.blocks[start])
                if last.conclusion == ABSURD:
                    why = self.blocks.pop() if isinstance(self.blocks[-1], ProofLine) else None
                    ending = sentence(", as a contradiction comes ", why.margin) if isinstance(why, ProofLine) else ""
                    self.blocks.append(sentence("This case cannot occur", ending, "."))
        self._assumed[depth:], self._shown = [], outside
        return list(dict.fromkeys(cited))

    def _heading(self, step: Inference, number: int, assumed: Sequence[Proposition]) -> Prose:
        if step.method == "induction" and number == 1:
            return Prose("Base case")
        if step.method == "induction":
            self._hypothesis[assumed[-1]] = _INDUCTION
            return sentence("Induction step: suppose that ", quoted(self._relation(assumed[-1])))
        relations = list(map(self._relation, assumed))
        if step.method in BY_CASES:
            self._hypothesis |= dict.fromkeys(assumed, "this case")
            is_inner = any(self._hypothesis.get(each) == "this case" for each in self._assumed[: -len(assumed)])
            conditions = [quoted(each) for each in relations if each.sign != "==" or step.method != "branches"]
            values = [quoted(each) for each in relations if each.sign == "==" and step.method == "branches"]
            opening = f"{'Subcase' if is_inner else 'Case'} {number}: "
            return sentence(opening, listed(conditions), listed(values, ", so that " if conditions else ""))
        if len(relations) == 2 and relations[0].right == relations[1].left:
            self._hypothesis |= dict.fromkeys(assumed, "")
            return sentence("Let ", quoted(Call("chain", *map(as_relation, relations))))
        return listed(list(map(quoted, relations)), "Suppose that ")

    def _shared(self, step: Inference) -> Iterator[Inference]:
        """Yields the inductions and much-cited steps below this one that need none of its assumptions."""
        for each in in_order([step])[:-1]:
            is_open = any(x not in self._assumed and not _origin(self._claim, x) for x in self._reader.assumed[each])
            is_general = not any(
                map(is_local, free_symbols(each.conclusion.left) | free_symbols(each.conclusion.right))
            )
            is_large = self._users[each.conclusion] > 1 or each.method == "induction"
            if is_general and not is_open and is_large and each.conclusion != step.conclusion:
                yield each


def _substituted(step: Inference) -> Inference | None:
    """The step into which this one puts equals for equals, if it does."""
    first = step.premises[0] if step.method == "substitution" and step.premises else None
    is_source = first and first.method not in (*BY_CASES, "induction") and first.conclusion.sign == step.conclusion.sign
    return first if is_source else None


def _origin(claim: Provable, fact: Proposition) -> str:
    with suppress(ValueError):
        return claim.sequent.hypotheses.get(fact, "")
    return ""
