"""The recursions of a risk-sensitive agent, and the response of N followers to a leader."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Identity, Symbol, Zero
from lemmalab.theory.families.lq_games.derivations.control import SIZES, G, V, tilted, u, w, x, y
from lemmalab.theory.families.lq_games.model import A, B, D, K, Q, R, agents, m, n, offset, q, theta
from lemmalab.theory.lemmas.quadratic import square_in, squared
from lemmalab.theory.proof.builder import Proof


def risk() -> Derivation:
    """The Gaussian integral is a maximum over the noise, and then the square in the control is completed."""
    proof = Proof("A risk-sensitive agent against a mean field", sizes=SIZES)
    P, P_now = (Symbol(a, b, "", (n, n), symmetric=True) for a, b in (("P_next", "P_{t+1}"), ("P_now", "P_t")))
    s, s_now, s_tilted, target = (
        Symbol(a, b, "", (n,)) for a, b in (("s", "s_{t+1}"), ("s_now", "s_t"), ("s~", r"\tilde{s}"), ("target", "m_t"))
    )
    exponent = squared(y + D @ w, P) + 2 * (s @ (y + D @ w)) - (w @ w) / theta
    proof.say(
        "The agent tracks @. Together with its Gaussian density, the noise @ contributes to the exponent @, times @. "
        "A Gaussian integral is the value at the stationary point, times a constant.", target, w, exponent, theta / 2,
    )  # fmt: skip
    square = square_in(proof.collector(), -(theta * exponent), w, y)
    proof.define(V, square.curvature, "it must be positive definite")
    tilt = Identity(n) + theta * (P @ D @ fn.inverse(V) @ D.T)
    proof.define(tilted, P + theta * (P @ D @ fn.inverse(V) @ D.T @ P), "tilted value")
    proof.define(s_tilted, tilt @ s, "tilted slope")
    maximizer = theta * (fn.inverse(V) @ D.T @ (P @ y + s))
    after = squared(y, tilted) + 2 * (s_tilted @ y)
    constant = theta * squared(D.T @ s, fn.inverse(V))
    proof.prove(exponent, after + constant - squared(w - maximizer, V) / theta, "complete the square in the noise")
    total = squared(x - target, Q) + squared(u, R) + after.xreplace({y: A @ x + B @ u})
    square, collect = square_in(proof.collector(), total, u, x), proof.collector()
    proof.define(G, square.curvature, "terms in the control alone")
    proof.define(K, fn.inverse(G) @ square.slope, "cross terms")
    proof.define(offset, fn.inverse(G) @ square.shift, "linear terms")
    uncontrolled = total.xreplace({u: Zero(m)})
    proof.define(P_now, proof.collector().weight(uncontrolled, x) - K.T @ G @ K, "terms of second order in the state")
    proof.define(s_now, collect.quadratic(uncontrolled, x)[1] - K.T @ G @ offset, "terms of first order")
    value = squared(x, P_now) + 2 * (s_now @ x) + squared(target, Q) - squared(offset, G)
    proof.prove(total, squared(u + K @ x + offset, G) + value, "complete the square", keep=[tilted, s_tilted])
    proof.say("The noise has mean 0, so the mean field moves by the same policy, and is affine in the targets.")
    return proof.derivation()


def stackelberg() -> Derivation:
    """With every path stacked over time, the followers' mean control is affine in the leader's plan."""
    proof = Proof("A leader and N followers", positive=[agents], sizes=SIZES)

    def bold(name: str, meaning: str, *shape: object, symmetric: bool = False) -> Symbol:
        return Symbol(f"stacked {name}", rf"\mathbf{{{name}}}", meaning, shape, symmetric=symmetric)

    Bs = bold("B", "stacked input", n, m)
    B0 = bold("C", "the leader's stacked input", n, q)
    Gs = bold(r"\Gamma", "", n, n)
    Qs, Rs = bold("Q", "stacked weight", n, n, symmetric=True), bold("R", "stacked weight", m, m, symmetric=True)
    U = bold("U", "the others' mean controls", m)
    own = bold("u", "one follower's controls", m)
    plan = bold("v", "plan", q)
    free, eta = bold("f", "path with no control", n), bold("e", "stacked offsets", n)
    path = free + B0 @ plan + Bs @ own
    mean = free + B0 @ plan + Bs @ (U + (own - U) / agents)
    cost, collect = squared(path - Gs @ mean - eta, Qs) + squared(own, Rs), proof.collector()
    proof.say("Noise only adds a constant to a follower's cost, which for the mean paths is @.", cost)
    Z, effect = bold("Z", "the mean path", n), bold("W", "effect of a follower's control on its tracking error", n, m)
    proof.define(Z, free + B0 @ plan + Bs @ U, "all followers use the same control")
    proof.define(effect, (Identity(n) - Gs / agents) @ Bs, "including its effect on the mean")
    slope = Symbol("slope", r"\nabla", "half the gradient of a follower's cost", (m,))
    condition = Rs @ U + effect.T @ Qs @ ((Identity(n) - Gs) @ Z - eta)
    proof.define(slope, collect.gradient(cost / 2, own).xreplace({own: U}), "gradient", equals=condition)
    proof.say(
        "This vanishes at the response, which is thus affine in the plan and within $O(1/N)$ of the mean field's. The "
        "leader's cost is a quadratic in the plan, so the mean-field plan loses $O(1/N^2)$."
    )
    return proof.derivation()
