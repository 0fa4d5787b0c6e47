"""The topics of the tutorial that the claims concern, and helpers for declaring them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from lemmalab.theory.core.claim import Twin
from lemmalab.theory.core.conclusions import Derived
from lemmalab.theory.core.derivation import Derivation, deferred
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.stackelberg import STACKELBERG

SIGNALING = Source(BASAR_TUTORIAL, "strategic information transmission")
ONLINE = Source(BASAR_TUTORIAL, "online strategic information transmission")

signaling_claim = partial(claim, source=SIGNALING)
stackelberg_claim = partial(claim, source=STACKELBERG)


def derivation(name: str, **changes: Any) -> Callable[[], Derivation]:
    """The function `name` of the module of that name in `derivations`."""
    return deferred(f"signaling.derivations.{name}", name, **changes)


def derived(name: str, change: str, **wrong: Any) -> tuple[Derived, Twin]:
    """That a derivation is right, and the twin in which it is called with wrong arguments."""
    return Derived(derivation(name)), Twin(change, Derived(derivation(name, **wrong)))
