"""The derivations of this family by name, in the order of the document."""

from collections.abc import Callable
from typing import Any

from lemmalab.theory.core.derivation import Derivation, deferred

_PLACES = {
    "markov-values": ("values", "values"),
    "markov-improvement": ("improvement", "improvement"),
    "markov-regret": ("improvement", "regret"),
    "markov-orders": ("orders", "orders"),
    "markov-thresholds": ("thresholds", "thresholds"),
    "markov-fitted-q": ("learning", "fitted_q"),
    "markov-critic": ("learning", "critic"),
    "markov-lazy": ("learning", "lazy"),
    "markov-mean-field": ("learning", "mean_field"),
}


def derivation(topic: str, **changes: Any) -> Callable[[], Derivation]:
    """With changes, it is a wrong twin."""
    module, function = _PLACES[topic]
    return deferred(f"markov_games.derivations.{module}", function, **changes)


TOPICS = {topic: derivation(topic) for topic in _PLACES}
