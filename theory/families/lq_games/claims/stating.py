"""What the claims of all six models share."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from lemmalab.theory.core.claim import Claim, Hypothesis, Kind, Twin
from lemmalab.theory.core.conclusions import Conclusion, Derived, Fact, Relation
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Operand, Symbol, Term, term


def observed(name: str, meaning: str = "", **more: Any) -> Symbol:
    """A number or a fact that only verdicts show."""
    return Symbol(name, rf"\mathrm{{{name.replace('_', ' ')}}}", meaning or name.replace("_", " "), **more)


def up_to(left: Term, right: Operand, label: str, witness: Symbol | None = None) -> Relation:
    """left <= right, where the two may be equal."""
    return Relation(left, "<=", term(right), label, attained=True, witness=witness)


def derived(topic: str, **changes: Any) -> Derived:
    """That the derivation of a topic is right. It is only loaded when it is judged."""
    return Derived(
        lambda: import_module("lemmalab.theory.families.lq_games.derivations.topics").TOPICS[topic](**changes)
    )


def ours(
    identifier: str,
    kind: Kind,
    title: str,
    statement: str,
    given: Sequence[Symbol],
    conclusion: Conclusion,
    twin: tuple[str, Conclusion],
    *reading: str,
) -> Claim:
    """A statement of ours on a topic that the tutorial names. Each of `given` is a fact that it assumes."""
    topic = "linear-quadratic control" if identifier.startswith("lq.") else "Nash and Stackelberg equilibria"
    hypotheses = tuple(Hypothesis(fact.meaning, Fact(fact)) for fact in given)
    source = Source(BASAR_TUTORIAL, f"the topic of {topic}")
    return Claim(
        identifier, title, statement, kind, "ours", source, hypotheses, conclusion, (Twin(*twin),), reading=reading
    )


solvable = observed("solvable", "the model has its solution")
infinite = observed("infinite", "the horizon is infinite")
tolerance = observed("tolerance", "the loss that is allowed to given gains")
offered = observed("offered", "the case gives gains of its own")
offer_stabilises = observed("offer_stabilises", "the given gains stabilize the system")
better_gain = observed("better_gain", "a best response to the given gains")
sdp_error = observed("sdp_error", "relative distance of the semidefinite program's value from the solution")
