"""What the claims of the models with fixed keys share."""

from collections.abc import Sequence
from typing import Any

from lemmalab.theory.core.claim import Claim, Kind, Twin, given
from lemmalab.theory.core.conclusions import Conclusion, Derived, Fact, Relation, argued
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.lq_games.derivations.topics import TOPICS


def observed(name: str, meaning: str = "", **more: Any) -> Symbol:
    """An observed number or yes-or-no quantity that has no letter, and is printed by its name."""
    return Symbol(name, rf"\text{{{name.replace('_', ' ')}}}", meaning or name.replace("_", " "), **more)


def ours(
    identifier: str,
    kind: Kind,
    title: str,
    statement: str,
    facts: Sequence[Symbol],
    conclusion: Conclusion,
    twin: tuple[str, Conclusion],
    *reading: str,
) -> Claim:
    """A statement of ours on a topic that the tutorial names. It assumes the `facts`."""
    topic = "linear-quadratic control" if identifier.startswith("lq.") else "Nash and Stackelberg equilibria"
    source = Source(BASAR_TUTORIAL, f"the topic of {topic}")
    return Claim(
        identifier, title, statement, kind, "ours", source, given(*facts), conclusion, (Twin(*twin),), reading=reading
    )


def identities(*topics: str) -> tuple[Derived, ...]:
    """The premises that every step of these derivations is checked."""
    return tuple(Derived(TOPICS[topic]) for topic in topics)


def within_tolerance(loss: Symbol, label: str, witness: Symbol, exactly_best: Symbol) -> Relation:
    """loss <= tolerance. Enclosures cannot meet a tolerance of 0, so that takes an exact first-order condition."""
    return argued(
        Relation(loss, "<=", tolerance, label, witness=witness),
        "in exact arithmetic, the given gain meets the first-order condition of its own value, so by lq-one-stage it "
        "loses nothing",
        Fact(exactly_best),
        *identities("lq-one-stage"),
    )


solvable = observed("solvable", "the model has its solution")
infinite = observed("infinite", "the horizon is infinite")
tolerance = observed("tolerance", "the loss that is allowed to given gains")
offered = observed("offered", "the case gives gains of its own")
offer_stabilises = observed("offer_stabilises", "the given gains stabilize the system")
better_gain = observed("better_gain", "a best response to the given gains")
sdp_error = observed("sdp_error", "relative distance of the semidefinite program's value from the solution")
