"""Sources, hypotheses and forms that several claims share."""

from lemmalab.theory.core.claim import Hypothesis
from lemmalab.theory.core.conclusions import Fact, Relation
from lemmalab.theory.core.source import BARAKAT_TALK, BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Operand, Symbol, Term, term


def talk(slide: str) -> Source:
    return Source(BARAKAT_TALK, f'the slide "{slide}"')


def tutorial(slide: str) -> Source:
    return Source(BASAR_TUTORIAL, f'the slide "{slide}"')


def given(*facts: Symbol) -> tuple[Hypothesis, ...]:
    """The hypotheses that these yes-or-no quantities are true."""
    return tuple(Hypothesis(each.meaning, Fact(each)) for each in facts)


def within(observed: Term, bound: Operand, label: str, witness: Symbol | None = None) -> Relation:
    """observed <= bound, where the two may be equal."""
    return Relation(observed, "<=", term(bound), label, attained=True, witness=witness)
