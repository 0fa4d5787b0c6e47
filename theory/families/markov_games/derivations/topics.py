"""The derivations of this family by name, in the order of the document."""

from collections.abc import Callable

from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.families.markov_games.derivations import improvement, learning, orders, thresholds, values

TOPICS: dict[str, Callable[[], Derivation]] = {
    "markov-values": values.values,
    "markov-improvement": improvement.improvement,
    "markov-regret": improvement.regret,
    "markov-orders": orders.orders,
    "markov-thresholds": thresholds.thresholds,
    "markov-fitted-q": learning.fitted_q,
    "markov-critic": learning.critic,
    "markov-lazy": learning.lazy,
    "markov-mean-field": learning.mean_field,
}
