"""A claim that a user wrote, as the engine judges it. A statement is such a claim on a case with no data."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, partial
from math import prod
from typing import Any

from lemmalab.theory.checkers.theorem import Rejected, Theorem
from lemmalab.theory.core.claim import Claim, Hypothesis, given
from lemmalab.theory.core.conclusions import AllOf, Provided, Relation, Universal
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Number, Symbol
from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.language import conditions
from lemmalab.theory.language.instances import at_sizes
from lemmalab.theory.language.paper import PlacedLine, growing_counts, growing_sizes, read_lines, without_upper_end
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.language.unnamed import with_values
from lemmalab.verify.engine.case import SHORT_FORM, Case, Written
from lemmalab.verify.engine.family import NO_MODEL
from lemmalab.verify.engine.instance import Quantity, View
from lemmalab.verify.engine.vocabulary import CaseVocabulary
from lemmalab.verify.errors import internal
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.kernel.optima.lifting import has_unattained_bound, lifted, nonempty_sets, with_condition_assumed
from lemmalab.verify.kernel.proofs.claims import Provable, check_claim, constants_of
from lemmalab.verify.kernel.proofs.unused import with_unused
from lemmalab.verify.kernel.scalars import NoValue, Undefined

_NOTHING_TO_CHECK = Provided(Relation(Number(0), "<", Number(0), "that a range has members"), AllOf(()))
_BRIEF = 0.1  # of the usual search: for a claim with a saved proof, or before the provers try values for constants


@dataclass(frozen=True)
class ClaimText:
    """A claim as it stands at `location` in its file, with the `lines` that it may use."""

    id: str
    heading: str
    title: str
    claim: str | Sequence[str]
    location: tuple[str | int, ...]
    lines: Sequence[PlacedLine]
    source: str = ""
    budget: int | None = None
    uses: tuple[str, ...] = ()
    instance: bool = False


def read_claim(
    case: Case, text: ClaimText, steps: Sequence[ClaimText] = (), earlier: Sequence[Written] = ()
) -> list[Written]:
    """The steps of a claim, and then the claim. The case's data and quantities are names in them.

    Raises `StatementError` at the first fault.
    """
    vocabularies = [CaseVocabulary(case) for _ in (text, *steps)]
    statement, *of_steps = (
        read_lines(each.lines, each.claim, each.location, vocabulary)
        for each, vocabulary in zip((text, *steps), vocabularies, strict=True)
    )

    used = tuple(each.provable for each in earlier if each.provable and each.claim.id in text.uses)
    found = list[Written]()

    def written(own: ClaimText, read: Statement, vocabulary: CaseVocabulary) -> Written:
        solved = given(*vocabulary.presupposed(symbols(*read.sides)))
        quantities = tuple(vocabulary.quantities.values())
        if case.family is NO_MODEL or read.variables:
            before = tuple(each.provable for each in found if each.provable)
            return _for_all(own, Provable(own.id, read, before, used), solved, quantities)
        return Written(
            _on_instance(own, at_sizes(read, {}), solved), own.heading, quantities, read, own.source, uses=own.uses
        )

    for step, read, vocabulary in zip(steps, of_steps, vocabularies[1:], strict=True):
        found.append(written(step, read, vocabulary))
    return [*found, replace(written(text, statement, vocabularies[0]), steps=tuple(step.id for step in steps))]


def wording(lines: str | Sequence[str]) -> str:
    """A claim or a hypothesis on one line."""
    return " ".join((lines if isinstance(lines, str) else "; ".join(lines)).split())


def _on_instance(text: ClaimText, statement: Statement, solved: Sequence[Hypothesis]) -> Claim:
    """With no variable, each assumption is a hypothesis about the case."""
    sources = [line.text for line in text.lines if line.key == "assume"]
    assumed = (
        Hypothesis(wording(source), conditions.conclusion(line))
        for source, line in zip(sources, statement.assumptions, strict=True)
    )
    title, conclusion = text.title or "your own claim", conditions.conclusion(statement.claim, width_allowed=True)
    conclusion = conclusion if statement.claim else _NOTHING_TO_CHECK
    return Claim(text.id, title, wording(text.claim), "property", "yours", None, (*solved, *assumed), conclusion, ())


def _unset(view: View) -> None:
    raise Undefined("a variable has no value")


def _empty_line(statement: Statement, trials: Trials) -> str:
    """Names a line of the claim whose range had no member at any of the sizes that were searched."""
    if statement.variants or not (searched := trials.report.get("sizes")):
        return ""
    met = {link.origin for sizes in searched for link in at_sizes(statement, sizes).claim}
    empty = (link.text for link in statement.claim if link.loops and link not in met)
    return next((f"the range of {text} is empty at all the sizes that were tried" for text in empty), "")


def _lost_by_lifting(statement: Statement, view: View) -> str:
    """Why points of an inner problem are no support for the claim, if that is so."""
    from lemmalab.verify.search.stages import search_statement

    if statement.variants:
        return next(filter(None, (_lost_by_lifting(each.statement, view) for each in statement.variants)), "")
    if has_unattained_bound(statement):
        return "no point violates it, but points cannot show a strict bound on an optimum that may not be attained"
    if not (sets := nonempty_sets(statement)).claim:
        return ""
    trials = search_statement(sets, view, lambda: False, share=0.25)
    return "" if trials.report.get("undefined", {}).get("thin", True) else trials.doubt


def _with_constants(witness: Mapping[str, Any], proof: Any) -> dict[str, Any]:
    """The point with the value that the proof gives each unnamed constant there."""
    values = {
        name: Fraction(number) * prod(Fraction(witness[base]) ** power for base, power in powers.items())
        for name, (number, powers) in proof["constants"].items()
    }
    return {**witness, **{name: int(x) if x.denominator == 1 else str(x) for name, x in values.items()}}


def as_proved(claim: Provable, proof: Any) -> Statement:
    """The statement, with no upper end to any size whose proof needs none."""
    general, conditions_now = claim.statement, check_claim(claim, proof).side_conditions
    for name in (*growing_sizes(general), *growing_counts(general)):
        wider = without_upper_end(general, name)
        with suppress(Rejected):
            if check_claim(replace(claim, statement=wider), proof).side_conditions == conditions_now:
                general = wider
    return general


def printed(claim: Provable, proof: Any, citations: Mapping[str, str]) -> Derivation:
    """The proof for a reader."""
    from lemmalab.verify.provers.writing.proofs import printed_proof

    return printed_proof(claim, proof, citations)


class Proofs:
    """The proof of one claim: a saved one, or else what the provers find. `check` makes the theorem of it."""

    def __init__(self, provable: Provable, check: Callable[[Provable, Any], Theorem]) -> None:
        self._provable, self._checked = provable, cache(lambda proof: check(provable, json.loads(proof)))

    @cached_property
    def attempt(self) -> Any:
        """What the provers give. They are loaded only now."""
        from lemmalab.verify.provers import claims

        try:
            return claims.Attempt() if self._provable.statement.variants else claims.attempt(self._provable)
        except Exception as error:  # the provers only propose, so the search's verdict stands without them
            return claims.Attempt(note=str(internal(error, "the provers")))

    def replayed(self, view: View) -> Theorem | None:
        """The theorem from the saved proof, if there is one that still proves the claim."""
        with suppress(Rejected, TypeError):
            saved = view.instance.options.proof
            return None if saved is None or self._provable.statement.variants else self._checked(json.dumps(saved))
        return None

    def found(self, view: View) -> Any:
        """The proof as JSON data, or None."""
        return view.instance.options.proof if self.replayed(view) else self.attempt.proof

    def proved(self, view: View) -> Theorem | Rejected | None:
        """The theorem, or why a stored proof is none."""
        if self._provable.statement.variants:
            return None
        try:
            return view.theorem(partial(self.found, view), lambda proof: self._checked(json.dumps(proof)))
        except Rejected as error:
            return error if view.instance.stored else None

    def noted(self, trials: Trials, view: View) -> Trials:
        """The trials, with a note if a saved proof was used, or if the provers were asked and say how far they got."""
        if self.replayed(view):
            key, note = "proof_replayed", "the saved proof was replayed, with no prover"
        elif "attempt" in vars(self) and self.attempt.note:
            key, note = "unproved", f"not proved: {self.attempt.note}"
        else:
            return trials
        return replace(trials, notes=(*trials.notes, note), report={**trials.report, key: note})


def _for_all(
    text: ClaimText,
    provable: Provable,
    solved: tuple[Hypothesis, ...],
    of_case: tuple[Quantity, ...],
) -> Written:
    """The assumptions restrict the variables. The search looks for a counterexample, and the provers for a proof."""
    # With spaces, so that no variable can have these names. The search's name seeds its random numbers.
    which = "" if text.id == SHORT_FORM else f" of {text.id}"
    searched = Symbol(f"the search{which}", "", "points that a search found")
    theorem = Symbol(f"the proof{which}", "", "the statement is proved")
    statement = provable.statement
    conditional = with_condition_assumed(statement)
    judged = lifted(conditional)

    proofs = Proofs(provable, with_unused)

    def searching(view: View) -> Trials:
        from lemmalab.verify.search.stages import search_statement
        from lemmalab.verify.search.unnamed.stages import defeating_search

        tried = list[Any]()  # what the provers gave, if the search came to ask them

        def is_proved() -> bool:
            tried.append(proofs.found(view))
            return tried[-1] is not None

        saved = proofs.replayed(view)
        if statement.constants and not saved and not statement.variants:
            trials, is_false = defeating_search(
                judged, view, lambda x, part: search_statement(x, view, bool, part), _BRIEF / 2
            )
            if is_false:
                return trials
        if statement.constants and is_proved():
            # The points must meet the hypotheses with the values that the proof has.
            trials = search_statement(with_values(judged, constants_of(provable, tried[-1])), view, is_proved)
            doubt = "" if trials.points else "no point meets the hypotheses with the constants of the proof"
            points = [_with_constants(each, tried[-1]) for each in trials.points]
            trials = replace(trials, points=points, doubt=trials.doubt or doubt)
        else:
            # With a saved proof, all that is left to find is an admissible point, how tight the claim is, and any gap.
            is_brief = saved and not saved.side_conditions
            trials = search_statement(judged, view, is_proved, _BRIEF) if is_brief else Trials([])
            trials = trials if trials.points else search_statement(judged, view, is_proved)
        has_proof = bool(tried) and tried[-1] is not None
        if doubt := trials.doubt or _empty_line(judged, trials) or _lost_by_lifting(conditional, view):
            is_undefined = has_proof and not trials.doubt and not has_unattained_bound(statement)
            trials = replace(trials, doubt=doubt, points=[] if is_undefined else trials.points)
        return proofs.noted(trials, view)

    def search(view: View) -> Trials:
        searches = view.instance.searches
        if searched.name not in searches:
            try:
                for quantity in of_case:  # computed now, at the instance's own precision and not at the search's
                    view[quantity.symbol]
            except NoValue as error:
                return Trials([], doubt=str(error))
            searches[searched.name] = searching(view)
        return searches[searched.name]

    def without(position: int) -> Written:
        def weaker(own: Statement) -> Statement:
            return replace(own, assumptions=own.assumptions[:position] + own.assumptions[position + 1 :])

        return _for_all(text, Provable(text.id, weaker(statement).in_each_variant(weaker)), solved, of_case)

    read = [each.statement for each in judged.variants] or [judged]
    variables = {variable.symbol.name: variable.symbol for own in read for variable in own.variables}.values()
    conclusion = Universal(partial(conditions.at_witness, judged), searched, theorem)
    title = text.title or "your statement"
    claim = Claim(text.id, title, wording(text.claim), "theorem", "yours", None, solved, conclusion, ())
    quantities = (
        *of_case,
        *(Quantity(symbol, _unset) for symbol in variables),
        Quantity(searched, search, floating=True),
        Quantity(theorem, proofs.proved),
    )
    functions = (lambda: proofs.attempt.proof, without, partial(as_proved, provable), partial(printed, provable))
    # The shapes of a statement with variants were not checked as it stands, so no proof may read it.
    own = None if statement.variants else provable
    return Written(claim, text.heading, quantities, statement, text.source, text.budget, text.uses, (), *functions, own)
