"""The derivations of this family by name, in the order of the document."""

from collections.abc import Callable

from lemmalab.theory.core.derivation import Derivation, deferred

_PLACES = {
    "lq-regulator": ("control", "regulator"),
    "lq-feedback": ("games", "feedback"),
    "lq-open-loop": ("games", "open_loop"),
    "lq-scalar": ("games", "scalar"),
    "lq-saddle": ("control", "saddle"),
    "lq-policy-gradient": ("control", "policy_gradient"),
    "lq-best-responses": ("games", "best_responses"),
    "lq-risk-mfg": ("crowds", "risk"),
    "lq-stackelberg-mfg": ("crowds", "stackelberg"),
    "lq-common-information": ("information", "common_information"),
    "lq-sensing": ("information", "sensing"),
    "lq-one-stage": ("optimality", "one_stage"),
    "lq-policy-step": ("optimality", "policy_step"),
    "lq-deviation": ("optimality", "deviation"),
    "lq-static-step": ("optimality", "static_step"),
    "lq-stacked-paths": ("optimality", "stacked_paths"),
    "lq-costate-root": ("optimality", "costate_root"),
}
TOPICS = {topic: deferred(f"lq_games.derivations.{module}", name) for topic, (module, name) in _PLACES.items()}


def topics(*names: str) -> dict[str, Callable[[], Derivation]]:
    """Those of one model."""
    return {name: TOPICS[name] for name in names}
