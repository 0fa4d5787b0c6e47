"""A model's topics, without loading the checker of proofs until they are asked for."""

from collections.abc import Callable, Mapping
from importlib import import_module

from lemmalab.theory.core.derivation import Derivation


def topics(*names: str) -> Callable[[], Mapping[str, Callable[[], Derivation]]]:
    """What a family's record takes."""
    return lambda: {name: import_module(f"{__package__}.topics").TOPICS[name] for name in names}
