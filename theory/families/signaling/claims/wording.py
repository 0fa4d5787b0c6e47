"""The places on the slides that the claims concern, and the short way to write one."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from lemmalab.theory.core.claim import Claim, Hypothesis, Kind, Twin
from lemmalab.theory.core.conclusions import Conclusion, Derived, Fact
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Symbol

SIGNALING = Source(BASAR_TUTORIAL, "strategic information transmission")
ONLINE = Source(BASAR_TUTORIAL, "online strategic information transmission")
STACKELBERG = Source(BASAR_TUTORIAL, "the definition of a Stackelberg equilibrium")


def ours(
    identifier: str,
    title: str,
    statement: str,
    given: Sequence[Symbol],
    conclusion: Conclusion,
    twin: Twin,
    *,
    kind: Kind = "theorem",
    source: Source = SIGNALING,
    reading: tuple[str, ...] = (),
) -> Claim:
    """Our own statement, whose hypotheses are yes-or-no quantities."""
    hypotheses = tuple(Hypothesis(symbol.meaning, Fact(symbol)) for symbol in given)
    return Claim(identifier, title, statement, kind, "ours", source, hypotheses, conclusion, (twin,), reading=reading)


def derivation(name: str, **changes: Any) -> Callable[[], Derivation]:
    """The function `name` of the module of that name in `derivations`, which is loaded only when it is called."""
    module = f"lemmalab.theory.families.signaling.derivations.{name}"
    return cache(lambda: getattr(import_module(module), name)(**changes))


def derived(name: str, change: str, **wrong: Any) -> tuple[Derived, Twin]:
    """That a derivation is right, and the twin in which it is called with wrong arguments."""
    return Derived(derivation(name)), Twin(change, Derived(derivation(name, **wrong)))
