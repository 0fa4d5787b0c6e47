"""The derivations of this family by name, in the order of the document."""

from collections.abc import Callable

from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.families.lq_games.derivations import control, crowds, games

TOPICS: dict[str, Callable[..., Derivation]] = {
    "lq-regulator": control.regulator,
    "lq-feedback": games.feedback,
    "lq-open-loop": games.open_loop,
    "lq-scalar": games.scalar,
    "lq-saddle": control.saddle,
    "lq-policy-gradient": control.policy_gradient,
    "lq-best-responses": games.best_responses,
    "lq-risk-mfg": crowds.risk,
    "lq-stackelberg-mfg": crowds.stackelberg,
}
