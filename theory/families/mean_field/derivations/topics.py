"""The derivations of this family by name, in the order of the document."""

from lemmalab.theory.core.derivation import deferred

_MODULES = (
    *("fixed_point", "riccati", "finite_population", "decomposition", "gradients", "cost_gap", "constants"),
    *("envelope", "parameters", "repaired_lemmas", "gain_rounds", "offset_rounds", "complexity"),
)
TOPICS = {name.replace("_", "-"): deferred(f"mean_field.derivations.{name}", name) for name in _MODULES}
TOPICS |= {
    name.replace("_", "-"): deferred("mean_field.derivations.exact_saving", name)
    for name in ("noise_cost", "steady_state")
}
