"""The derivations of this family by name, in the order of the document."""

from lemmalab.theory.core.derivation import deferred

_PLACES = {
    "markov-values": ("values", "values"),
    "markov-improvement": ("improvement", "improvement"),
    "markov-regret": ("improvement", "regret"),
    "markov-orders": ("orders", "orders"),
    "markov-thresholds": ("thresholds", "thresholds"),
    "markov-fitted-q": ("learning", "fitted_q"),
    "markov-samples": ("samples", "samples"),
    "markov-critic": ("learning", "critic"),
    "markov-lazy": ("learning", "lazy"),
    "markov-mean-field": ("learning", "mean_field"),
}
TOPICS = {topic: deferred(f"markov_games.derivations.{module}", name) for topic, (module, name) in _PLACES.items()}
