"""The observed sides of the claims. They have no formula here: they are computed from the model's definitions."""

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.mean_field.model import indexed, l, m, n, p


def _fact(name: str, meaning: str) -> Symbol:
    return Symbol(name, rf"\text{{{meaning}}}", meaning)


controllable = _fact("controllable", "each (A, B) is controllable")
observable = _fact("observable", "each (A, Q) is observable")
detectable = _fact("detectable", "each (A, S) is detectable")
scalar_states = _fact("scalar_states", "the states are scalars")
balanced = _fact("balanced", "some positive weights on the populations make the coupling dissipative")
unique_equilibrium = _fact("unique_equilibrium", "there is exactly one equilibrium")
has_ball = _fact("has_ball", "the map on F takes some ball of radius below 1 into itself")
sizes_given = _fact("sizes_given", "every population has a size N")
noisy = _fact("noisy", "each W and omega is positive definite")
starts_stable = _fact("starts_stable", "each initial gain K0 is stabilising")

F_spectral_radius = Symbol("F_spectral_radius", r"\rho(F^*)", "spectral radius of F")
T1_local = Symbol("T1_local", r"T_1^{\mathrm{loc}}", "norm of the derivative of the map on F, at the equilibrium")
T1_rate = Symbol("T1_rate", r"T_1^{\mathrm{rate}}", "spectral radius of that derivative")
T2_rate = Symbol("T2_rate", r"T_2^{\mathrm{rate}}", "spectral radius of the linear part of the map on C")

# Theorem 2: from the costs of the equilibrium policy and of best responses.
cost_played = indexed("cost_played", r"J_{n,#1}^{(N)}(\tilde\phi)", "cost of the equilibrium policy among N agents")
saved_local = indexed("saved_local", r"\hat{g}_{#1}^{\mathrm{loc}}", "saving of a best response on local information")
saved_informed = indexed("saved_informed", r"\hat{g}_{#1}^{\mathrm{inf}}", "saving of a best response on all states")
roots_enclosed = indexed(
    "roots_enclosed", "", "the equations' roots are enclosed, and every loop among N agents is stable"
)
enough_others = indexed("enough_others", "", "each mean that is tracked has at least sqrt(min N / 2) other agents")

# Points at which inequalities about the cost are tried.
K_tried = Symbol("K_tried", "K", "a gain", (p, m + n), [l])
K_near = Symbol("K_near", "K'", "a gain near it", (p, m + n), [l])
offset_tried = Symbol("offset_tried", "K_2", "an offset", (p,), [l])
offset_near = Symbol("offset_near", "K_2'", "an offset near it", (p,), [l])
gain_pairs = indexed("gain_pairs", r"\mathcal{K}", "sampled pairs of gains")
offset_pairs = indexed("offset_pairs", r"\mathcal{K}_2", "sampled pairs of offsets")
gains_near_best = indexed("gains_near_best", r"\mathcal{K}_*", "gains ever closer to the best one")
gap_tried = indexed("gap_tried", r"J_{#1}^1(K) - J_{#1}^1(\bar{K}_{#1,1}^*)", "cost gap of the gain")
gap_near = indexed("gap_near", r"J_{#1}^1(K') - J_{#1}^1(\bar{K}_{#1,1}^*)", "cost gap of the gain near it")
gradient_tried = Symbol("gradient_tried", r"\nabla J_{#1}^1(K)", "gradient at the gain", (p, m + n), [l])
gradient_near = Symbol("gradient_near", r"\nabla J_{#1}^1(K')", "gradient at the gain near it", (p, m + n), [l])
covariance_tried = indexed("covariance_tried", r"\lVert\Sigma_K\rVert", "norm of the covariance under the gain")
offset_gap_tried = indexed("offset_gap_tried", r"\Delta(K_2)", "cost gap of the offset")
offset_gap_near = indexed("offset_gap_near", r"\Delta(K_2')", "cost gap of the offset near it")
offset_gap_between = indexed("offset_gap_between", r"\Delta((K_2 + K_2')/2)", "cost gap halfway between them")
offset_best = Symbol("offset_best", r"\bar{K}_{#1,2}^*", "best offset against the means that are faced", (p,), [l])

# Random: the errors after one run of ZSO, and after the whole algorithm.
gain_gap = indexed(
    "gain_gap", r"J_{#1}^1(K_{#1,1}^{(R_1)}) - J_{#1}^1(\bar{K}_{#1,1}^*)", "cost gap of the learnt gain"
)
gain_distance = indexed(
    "gain_distance", r"\lVert K_{#1,1}^{(R_1)} - \bar{K}_{#1,1}^*\rVert_F", "error of the learnt gain"
)
offset_gap = indexed(
    "offset_gap", r"J_{#1}^2(K_{#1,2}^{(R_2)}) - J_{#1}^2(\bar{K}_{#1,2}^*)", "cost gap of the learnt offset"
)
offset_distance = indexed(
    "offset_distance", r"\lVert K_{#1,2}^{(R_2)} - \bar{K}_{#1,2}^*\rVert_2", "error of the learnt offset"
)
F_error = Symbol("F_error", r"\lVert F^{(S_1)} - F^*\rVert_F", "error of the learnt F")
F_largest = Symbol("F_largest", r"\max_s \rho(F^{(s)})", "largest spectral radius of the iterates of F")
K1_error = indexed("K1_error", r"\lVert K_{#1,1}^{(S_1)} - K_{#1,1}^*\rVert_F", "error of the final gain")
C_error = Symbol("C_error", r"\lVert C^{(S_2)} - C^*\rVert_2", "error of the learnt C")
K2_error = indexed("K2_error", r"\lVert K_{#1,2}^{(S_2+1)} - K_{#1,2}^*\rVert_2", "error of the final offset")
joint_error = indexed(
    "joint_error",
    r"\max\{\lVert C^{(S_2)} - C^*\rVert_2/D^4, \lVert K_{#1,2}^{(S_2+1)} - K_{#1,2}^*\rVert_2/D_{#1}^5\}",
    "the larger of those two errors, each over its constant",
)
evaluations = Symbol("evaluations", r"\#", "cost evaluations prescribed in all")

SIMULATED = {
    random: Symbol(
        f"{random.name}_simulated", random.latex, f"{random.meaning}, in one simulated run", (), random.indices
    )
    for random in (gain_gap, gain_distance, offset_gap, offset_distance, F_error, K1_error, C_error, K2_error)
}

# Sampled runs at the case's practical parameters.
runs_stable = _fact("runs_stable", "no sampled run destabilises")
F_error_sampled = Symbol("F_error_sampled", r"\lVert F - F^*\rVert_F", "mean final error of F over the sampled runs")
C_error_sampled = Symbol("C_error_sampled", r"\lVert C - C^*\rVert_2", "mean final error of C over the sampled runs")
F_tolerance = Symbol("F_tolerance", r"\tau_F", "error of F that the sampled runs may end with")
C_tolerance = Symbol("C_tolerance", r"\tau_C", "error of C that the sampled runs may end with")
noise_observed = indexed("noise_observed", r"\hat{e}_{#1}", "root mean square error of sampled runs on the gain")
noise_predicted = indexed("noise_predicted", "e_{#1}", "that error, as the linearised dynamics predict it")
