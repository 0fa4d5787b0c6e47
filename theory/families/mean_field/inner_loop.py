"""One run of ZSO: the constants of the drifted LQR, the parameters of Lemmas 1 and 2, and the envelope of the run.

The tutorial names mu, nu, lambda, phi, rho and theta but does not define them, so their formulas are ours. The
parameters are as printed; `REPAIRED` holds the changes that make the lemmas true. Subscript 1 marks the run on the
gain, and 2 the run on the offset.
"""

from fractions import Fraction

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.families.mean_field.equilibrium import K1, C, F, H, Kz, Lam
from lemmalab.theory.families.mean_field.model import K0, B, CZ_row, W, delta, epsilon, indexed, l, m, n, omega, p

# The data that a run holds fixed. Outside Theorem 3, Lemma 1 is judged at F = 0 and Lemma 2 at the equilibrium.
F_faced = Symbol("F_faced", "F", "dynamics of the means that the gain is learnt against", (n, n))
K_start = Symbol("K_start", "K_{#1,1}^{(1)}", "gain at the start of a run", (p, m + n), [l])
K_best = Symbol("K_best", r"\bar{K}_{#1,1}^*", "best gain against those means", (p, m + n), [l])
F_held = Symbol("F_held", "F", "dynamics of the means while the offset is learnt", (n, n))
C_faced = Symbol("C_faced", "C", "drift of the means that the offset is learnt against", (n,))
K_held = Symbol("K_held", "K_{#1,1}", "gain while the offset is learnt", (p, m + n), [l])
hessian = Symbol("hessian", r"\nabla^2 J_{#1}^2", "Hessian of the cost in the offset", (p, p), [l], symmetric=True)

Gap1 = indexed("Gap1", r"\Delta_1^{#1}", "cost gap of the initial gain")
Gap2 = indexed("Gap2", r"\Delta_2^{#1}", "cost gap of the initial offset, zero")
J_start1 = indexed("J_start1", "J_{#1}(K_{#1,1}^{(1)})", "cost at the start of the run on the gain")
J_least2 = indexed("J_least2", r"J_{#1}(\bar{K}_{#1,2}^*)", "least cost over offsets")
J_start2 = indexed("J_start2", "J_{#1}(K_{#1,2}^{(1)})", "cost at the start of the run on the offset")
covariance_norm = indexed("covariance_norm", "s_*^{#1}", "norm of the covariance under the best gain")

omega_floor = Symbol("omega_floor", r"\sigma_\omega", "least eigenvalue of the simulator's noise covariance")
sigma = indexed("sigma", r"\sigma_{\min}(\bar{\Sigma}^{#1})", "least eigenvalue of the extended noise covariance")
response = indexed("response", "a_j^{#1}", "norm of the impulse response at lag j")
gamma = indexed("gamma", r"\gamma^{#1}", "sum of the norms of the impulse response")
level = indexed("level", r"\tilde{\Delta}^{#1}", "cost gap that bounds the sublevel set")
spread = indexed("spread", "s^{#1}", "bound on the norm of the covariance")
curvature = indexed("curvature", r"\kappa^{#1}", "bound on the curvature in the input")
residual = indexed("residual", r"\bar{e}^{#1}", "bound on the Riccati residual of a gain")

mu = indexed("mu", r"\mu^{#1}", "gradient domination constant")
lambda1 = indexed("lambda1", r"\lambda_1^{#1}", "Lipschitz constant of the cost in the gain")
phi1 = indexed("phi1", r"\varphi_1^{#1}", "Lipschitz constant of its gradient")
rho1 = indexed("rho1", r"\rho_1^{#1}", "radius within which these constants hold")
theta1 = indexed("theta1", r"\theta_1^{#1}", "safe step length")
nu = indexed("nu", r"\nu^{#1}", "strong convexity constant in the offset")
lambda2 = indexed("lambda2", r"\lambda_2^{#1}", "Lipschitz constant of the cost in the offset")
phi2 = indexed("phi2", r"\varphi_2^{#1}", "Lipschitz constant of its gradient")
rho2 = indexed("rho2", r"\rho_2^{#1}", "radius within which these constants hold")

d1 = indexed("d1", "d_1", "number of entries of the gain")
d2 = indexed("d2", "d_2", "number of entries of the offset")
Dim1 = indexed("Dim1", r"\hat{d}_1", "dimension factor in the estimator of the gain's gradient, and in its batch size")
Dim2 = indexed("Dim2", r"\hat{d}_2", "dimension factor in the estimator of the offset's gradient")
batch_dimension = indexed("batch_dimension", r"\tilde{d}_2", "dimension factor in k2")

eps1 = indexed("eps1", r"\epsilon_1", "accuracy of a run on the gain")
eps2 = indexed("eps2", r"\epsilon_2", "accuracy of a run on the offset")
delta1 = indexed("delta1", r"\delta_1", "failure probability of one update of the gain")
delta2 = indexed("delta2", r"\delta_2", "failure probability of one update of the offset")
r1 = indexed("r1", "r_1", "smoothing radius for the gain")
r2 = indexed("r2", "r_2", "smoothing radius for the offset")
eta1 = indexed("eta1", r"\eta_1", "learning rate for the gain")
eta2 = indexed("eta2", r"\eta_2", "learning rate for the offset")
k1 = indexed("k1", "k_1", "cost evaluations in one update of the gain")
k2 = indexed("k2", "k_2", "cost evaluations in one update of the offset")
R1 = indexed("R1", "R_1", "updates in a run on the gain")
R2 = indexed("R2", "R_2", "updates in a run on the offset")

risk = Symbol("risk", r"\delta_{\mathrm{run}}", "probability that one run leaves its envelope")
step1 = indexed("step1", r"\tilde{\eta}_1", "effective step on the gain")
step2 = indexed("step2", r"\tilde{\eta}_2", "effective step on the offset")
f_max1 = indexed("f_max1", r"\bar{f}_1", "bound on the sampled costs, for the gain")
f_max2 = indexed("f_max2", r"\bar{f}_2", "bound on the sampled costs, for the offset")
err1 = indexed("err1", r"\mathcal{E}_1", "bound on the error of the estimated gradient in the gain")
err2 = indexed("err2", r"\mathcal{E}_2", "bound on the error of the estimated gradient in the offset")
gap_envelope = indexed("gap_envelope", r"\bar{\Delta}_1^{#1}", "bound on the cost gap after the run on the gain")
reach2 = indexed("reach2", r"\bar{d}^{#1}", "bound on the distance to the best offset throughout the run")
rate2 = indexed("rate2", "q^{#1}", "contraction factor of an exact step on the offset")
drift2 = indexed("drift2", r"\xi_2^{#1}", "bound on the effect of all the estimation errors on the offset")
dispersion = indexed("dispersion", r"\varsigma^{#1}", "least standard deviation of one sample of a gradient entry")
J_least1 = indexed("J_least1", r"J_{#1}^1(\bar{K}_{#1,1}^*)", "least value of the cost's linear part")


def _sampling_error(d: Term, f_max: Term, r: Term, k: Term, R: Term) -> Term:
    """McDiarmid's bound on a batch mean, at the level risk / R."""
    return d * f_max / r * (1 + fn.sqrt(2 * fn.log(R / risk))) / fn.sqrt(k)


CONSTANTS: dict[Symbol, Term] = {
    F_faced: Zero(n, n),
    K_start: fn.beside(K0, Zero(p, n)),
    K_best: fn.beside(Kz, -(fn.inverse(Lam) @ B.T @ fn.stein(H.T, CZ_row, F_faced) @ F_faced)),
    F_held: F,
    C_faced: C,
    K_held: K1,
    J_start2: J_least2 + Gap2,
    omega_floor: fn.min_over(l, fn.lambda_min(omega)),
    sigma: fn.minimum(fn.lambda_min(W), omega_floor),
    response: fn.power_norms(Identity(m), H, B @ fn.cholesky(fn.inverse(Lam))),
    gamma: fn.series(response, 1),
    level: 2 * Gap1,
    spread: (fn.sqrt(covariance_norm) + gamma * fn.sqrt(level)) ** 2,
    curvature: fn.norm(Lam) + fn.norm(B) ** 2 * level / sigma,
    residual: fn.sqrt(level * curvature / sigma),
    mu: 4 * sigma**2 * fn.lambda_min(Lam) / covariance_norm,
    lambda1: 2 * residual * spread,
    phi1: fn.maximum(1, 2 * curvature * spread + 8 * residual * fn.norm(B) * spread**2 / sigma),
    rho1: fn.minimum(1, Gap1 / lambda1),
    theta1: fn.minimum(1 / (2 * phi1), rho1 / lambda1),
    nu: fn.lambda_min(hessian),
    phi2: fn.lambda_max(hessian),
    rho2: Number(1),
    lambda2: phi2 * (fn.sqrt(2 * Gap2 / nu) + rho2),
    d1: Size(p * m + p * n),
    d2: Size(p),
}

PRINTED: dict[Symbol, Term] = {
    eps1: epsilon,
    eps2: epsilon,
    delta1: delta / R1,
    delta2: delta / R2,
    Dim1: Size(n),
    Dim2: Size(n),
    batch_dimension: Size(m),
    r1: 1 / (8 * phi1) * fn.minimum(theta1 * mu * fn.sqrt(eps1 / 240), 1 / phi1 * fn.sqrt(eps1 * mu / 30)),
    eta1: fn.minimum(1, 1 / (8 * phi1), rho1 / (fn.sqrt(mu / 32) + phi1 + lambda1)),
    k1: fn.ceil(
        1024 * (Dim1**2 / r1**2) * (J_start1 + lambda1 / rho1) ** 2 * fn.log(2 * Dim1 / delta1) * (1 / (mu * eps1))
    ),
    R1: fn.ceil(8 / (eta1 * mu) * fn.log(2 * Gap1 / eps1)),
    r2: fn.minimum(1, rho2, nu * eps2 / (32 * phi2 * lambda2)),
    eta2: fn.minimum(1 / phi2, rho2 / (nu / 32 + phi2 + lambda2)),
    k2: fn.ceil(
        1024
        * (batch_dimension**2 / r2**2)
        * (J_start2 + lambda2 / rho2) ** 2
        * fn.log(2 * batch_dimension / delta2)
        * fn.maximum(1 / (nu * eps2), (lambda2 / (nu * eps2)) ** 2)
    ),
    R2: fn.ceil(1 / (nu * eta2) * fn.log(4 * Gap2 / eps2)),
}

REPAIRED: dict[Symbol, Term] = {Dim1: d1, Dim2: d2, batch_dimension: d2}

ENVELOPE: dict[Symbol, Term] = {
    risk: delta,
    step1: eta1 * Dim1 / d1,
    step2: eta2 * Dim2 / d2,
    f_max1: J_start1 + lambda1 * r1,
    err1: phi1 * r1 + _sampling_error(d1, f_max1, r1, k1, R1),
    gap_envelope: fn.exp(R1 * fn.log(1 - step1 * mu / 2)) * Gap1 + err1**2 / mu,
    dispersion: fn.sqrt(d1 * (J_least1 / r1) ** 2 - lambda1**2),
    reach2: fn.maximum(fn.sqrt(2 * Gap2 / nu), 1),
    f_max2: J_least2 + Fraction(1, 2) * phi2 * (reach2 + r2) ** 2,
    err2: _sampling_error(d2, f_max2, r2, k2, R2),
    rate2: fn.maximum(fn.absolute(1 - step2 * nu), fn.absolute(1 - step2 * phi2)),
    drift2: step2 * err2 / (1 - rate2),
}
