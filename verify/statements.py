"""A claim that a user wrote, as the engine judges it. A statement is such a claim on a case with no data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from lemmalab.theory.checkers.theorem import Rejected, Theorem
from lemmalab.theory.core.claim import Claim, Hypothesis, given
from lemmalab.theory.core.conclusions import Universal
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.language import conditions
from lemmalab.theory.language.instances import at_sizes
from lemmalab.theory.language.reading import read_statement
from lemmalab.theory.language.statement import Statement
from lemmalab.verify.engine.case import Case, Written
from lemmalab.verify.engine.instance import Quantity, View
from lemmalab.verify.engine.vocabulary import CaseVocabulary
from lemmalab.verify.kernel.evidence import Trials
from lemmalab.verify.kernel.proofs.statements import check_statement
from lemmalab.verify.kernel.scalars import Undefined

# With spaces, so that no variable can have these names.
_search = Symbol("the search", "", "points that a search found")
_proved = Symbol("the proof", "", "the statement is proved")


@dataclass(frozen=True)
class ClaimText:
    """The lines of a claim. With `vars`, it is for all their values; with None, it is about the case's data alone."""

    id: str
    heading: str
    claim: str
    vars: Sequence[str] | None = None
    let: Sequence[str] = ()
    assume: Sequence[str] = ()


def read_claim(case: Case, text: ClaimText) -> Written:
    """Parses the lines, with the case's data and quantities as names. Raises `StatementError` at the first fault."""
    vocabulary = CaseVocabulary(case)
    statement = conditions.prepared(read_statement(text.vars or (), text.let, text.assume, text.claim, vocabulary))
    if text.vars is not None:
        return _for_all(text, statement)
    claim = _on_instance(text, statement, vocabulary)
    return Written(claim, text.heading, tuple(vocabulary.quantities.values()), statement)


def _on_instance(text: ClaimText, statement: Statement, vocabulary: CaseVocabulary) -> Claim:
    """With no variable, each assumption is a hypothesis about the case. So is having a solution, if one is read."""
    statement = at_sizes(statement, {})
    solved = given(*vocabulary.presupposed(symbols(*statement.sides)))
    assumed = (
        Hypothesis(" ".join(source.split()), conditions.conclusion(line))
        for source, line in zip(text.assume, statement.assumptions, strict=True)
    )
    wording, conclusion = " ".join(text.claim.split()), conditions.conclusion(statement.claim, width_allowed=True)
    return Claim(text.id, "your own claim", wording, "property", "yours", None, (*solved, *assumed), conclusion, ())


def _unset(view: View) -> None:
    raise Undefined("a variable has no value")


def _for_all(text: ClaimText, statement: Statement) -> Written:
    """The assumptions restrict the variables. The search looks for a counterexample, and the provers for a proof."""

    @cache
    def found() -> Any:
        from lemmalab.verify.provers.statements import prove

        return prove(statement)

    def proof() -> list[Derivation] | None:
        from lemmalab.verify.provers.statements import derivations

        return None if found() is None else derivations(statement, found())

    def proved(view: View) -> Theorem | Rejected | None:
        """The theorem, or why a stored proof is none."""
        try:
            return view.theorem(found, partial(check_statement, statement))
        except Rejected as error:
            return error if view.instance.stored else None

    def search(view: View) -> Trials:
        from lemmalab.verify.search.stages import search_statement

        searches = view.instance.searches
        if _search.name not in searches:
            searches[_search.name] = search_statement(statement, view, lambda: found() is not None)
        return searches[_search.name]

    def without(position: int) -> Written:
        kept = statement.assumptions[:position] + statement.assumptions[position + 1 :]
        return _for_all(text, replace(statement, assumptions=kept))

    variables = tuple(variable.symbol for variable in statement.variables)
    conclusion = Universal(partial(conditions.at_witness, statement), _search, _proved)
    wording = "; ".join(link.text for link in statement.claim)
    claim = Claim(text.id, "your statement", wording, "theorem", "yours", None, (), conclusion, ())
    quantities = (
        *(Quantity(symbol, _unset) for symbol in variables),
        Quantity(_search, search, floating=True),
        Quantity(_proved, proved),
    )
    return Written(claim, text.heading, quantities, statement, proof, without)
