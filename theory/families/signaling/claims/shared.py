"""The places on the slides that the claims concern, and the short way to write one."""

from collections.abc import Callable, Sequence
from typing import Any

from lemmalab.theory.core.claim import Claim, Kind, Twin, given
from lemmalab.theory.core.conclusions import Conclusion, Derived
from lemmalab.theory.core.derivation import Derivation, deferred
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Symbol

SIGNALING = Source(BASAR_TUTORIAL, "strategic information transmission")
ONLINE = Source(BASAR_TUTORIAL, "online strategic information transmission")
STACKELBERG = Source(BASAR_TUTORIAL, "the definition of a Stackelberg equilibrium")


def ours(
    identifier: str,
    title: str,
    statement: str,
    facts: Sequence[Symbol],
    conclusion: Conclusion,
    twin: Twin,
    *,
    kind: Kind = "theorem",
    source: Source = SIGNALING,
    reading: tuple[str, ...] = (),
) -> Claim:
    """Our own statement, whose hypotheses are yes-or-no quantities."""
    return Claim(
        identifier, title, statement, kind, "ours", source, given(*facts), conclusion, (twin,), reading=reading
    )


def derivation(name: str, **changes: Any) -> Callable[[], Derivation]:
    """The function `name` of the module of that name in `derivations`."""
    return deferred(f"signaling.derivations.{name}", name, **changes)


def derived(name: str, change: str, **wrong: Any) -> tuple[Derived, Twin]:
    """That a derivation is right, and the twin in which it is called with wrong arguments."""
    return Derived(derivation(name)), Twin(change, Derived(derivation(name, **wrong)))
