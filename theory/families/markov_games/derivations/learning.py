"""The algebra of fitted Q, of the critic's rest point, of lazy gradients and of the Boltzmann map."""

import sympy

from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Symbol, Zero
from lemmalab.theory.families.markov_games import mean_field as m
from lemmalab.theory.families.markov_games import network as n
from lemmalab.theory.families.markov_games.game import gamma, pairs
from lemmalab.theory.lemmas.recursion import steady_state_error
from lemmalab.theory.proof.builder import Proof


def _scalar(meaning: str, latex: str) -> Symbol:
    return Symbol(meaning, latex, meaning)


def fitted_q() -> Derivation:
    """The error recursion, unrolled for two rounds, and its fixed point."""
    errors = [Symbol(f"e{k}", f"e_{k}", f"largest error of an agent's Q after {k} rounds") for k in range(3)]
    measured = [Symbol(f"eps{k}", rf"\epsilon_{k}", f"measured error of round {k}") for k in range(2)]
    largest = Symbol("largest slip", r"\bar\epsilon", "a bound on the errors of all rounds")
    proof = Proof("Decentralized fitted Q", positive=(gamma, 1 - gamma, *errors, *measured, largest))
    proof.say(
        "The value of a matrix game moves by no more than its entries, and the mean of the agents' rewards is the "
        "team's. So the mean of their targets is within $\\gamma e_k$ of $Q^\\ast$."
    )
    rounds = [
        proof.argue(errors[k + 1], "<=", gamma * errors[k] + measured[k], "triangle inequality") for k in range(2)
    ]
    unrolled = gamma**2 * errors[0] + gamma * measured[0] + measured[1]
    proof.bound(errors[2], "<=", unrolled, "substitute; likewise for later rounds", *reversed(rounds))
    level, _ = steady_state_error(proof, gamma, largest)
    proof.say(
        "If each round's error is at most @, the limiting error is at most @. Least squares gives no such bound.",
        largest,
        level,
    )
    return proof.derivation()


def _mean_update() -> Proof:
    Z = Symbol("Z", "Z", "diagonal matrix of the stationary law of the pairs", (pairs, pairs), symmetric=True)
    M = Symbol("M", "M", "transition matrix of the pairs of a state and a joint action", (pairs, pairs))
    proof = Proof("The rest point of the critics", sizes=(n.k, pairs))
    proof.say(
        "At a fixed policy, the mean of the features times the temporal difference at $\\omega$ is "
        "$X^\\top Z(\\tilde{r} + MX\\omega - X\\omega)$."
    )
    proof.define(n.ZX, Z @ n.X)
    proof.define(n.MX, M @ n.X)
    proof.define(n.projected, n.FORMULAS[n.projected])
    drift = n.X.T @ (Z @ (n.excess + M @ (n.X @ n.projected) - n.X @ n.projected))
    proof.prove(drift, Zero(n.k), "the mean update vanishes")
    return proof


def rest_point() -> Derivation:
    """The mean update of one critic vanishes at the projected Bellman fixed point."""
    return _mean_update().derivation()


def critic() -> Derivation:
    """The rest point of one critic, and the weighted mean that consensus preserves."""
    agents = sympy.Symbol("agents", integer=True, positive=True)
    C = Symbol("C", "C", "mean consensus matrix", (agents, agents))
    p = Symbol("weights", "p", "weights that consensus gives the agents", (agents,))
    W = Symbol("critics", "W", "the agents' critics, as rows", (agents, n.k))
    proof = _mean_update()
    proof.say("Mixing leaves one weighted mean of the critics unchanged.")
    fixed = proof.assume(C.T @ p, "==", p, "left eigenvector")
    proof.prove((C @ W).T @ p, W.T @ p, "mixing keeps the weighted mean", fixed)
    proof.say(
        "That mean follows one critic for the reward $\\sum_i p_i r^i$. This is the team's mean reward for all rewards "
        "only if $p$ is uniform, that is, if @ is column stochastic.",
        C,
    )
    return proof.derivation()


def lazy() -> Derivation:
    """The gain of a step with stale gradients."""
    size = (sympy.Symbol("logits", integer=True, positive=True),)
    g = Symbol("gradient of J", "g", "gradient of J", size)
    move = Symbol("move", r"\Delta", "the step: alpha times the sum of the held gradients", size)
    rise = _scalar("rise of J in a step", r"\delta J")
    square = _scalar("squared norm of the gradient", "u")
    now = _scalar("squared norm of the step", "v")
    before = _scalar("squared norm of the step before", "v_{-}")
    stale = _scalar("squared error of the held gradients", "w")
    alpha, xi, curvature = n.alpha, n.xi, n.smoothness
    proof = Proof("Lazy gradients", positive=(alpha, square, now, before))
    deviation = g - move / alpha
    split = alpha / 2 * (g @ g) + (move @ move) / (2 * alpha) - alpha / 2 * (deviation @ deviation)
    polar = proof.prove(g @ move, split, "polarisation")
    named = split.xreplace({g @ g: square, move @ move: now, deviation @ deviation: stale})
    ascent = proof.argue(rise, ">=", named - curvature / 2 * now, "descent lemma", polar)
    trigger = proof.argue(stale, "<=", xi * before / alpha**2, "each agent's trigger, and the triangle inequality")
    short = proof.assume(curvature, "<=", (1 - xi) / alpha, "the step is in range")
    gain = rise - xi / (2 * alpha) * (now - before)
    proof.bound(gain, ">=", alpha / 2 * square, "substitute", ascent, trigger, short)
    proof.say("The left sides add up to at most the whole rise of $J$, which bounds the least squared gradient.")
    return proof.derivation()


def mean_field() -> Derivation:
    """The Lipschitz constant of the Boltzmann map, and the enclosure that it gives."""
    distance = _scalar("l1 distance of two laws", "x")
    values = _scalar("largest distance of their optimal action values", "x_Q")
    policies = _scalar("largest l1 distance of their policies", r"x_\pi")
    images = _scalar("l1 distance of their images", "x^+")
    error = _scalar("l1 distance of a law from the equilibrium", "e")
    residual = _scalar("l1 distance of that law from its image", "r")
    constants = (m.mixing, m.strength, m.temperature, 1 - gamma, 1 - m.contraction)
    positive = (*constants, distance, values, policies, error, residual)
    proof = Proof("The Boltzmann map of a mean-field game", positive=positive)
    proof.say("The map takes $\\mu$ to $\\mu P_{\\pi_\\mu}$. Take two laws at the distance @.", distance)
    first = proof.argue(values, "<=", m.strength * distance / (1 - gamma), "Bellman's operator contracts")
    second = proof.argue(policies, "<=", values / m.temperature, "the softmax is 1-Lipschitz in these norms")
    third = proof.argue(images, "<=", m.mixing * (distance + policies), "Dobrushin's inequality, twice")
    in_values = third.statement.right.xreplace({policies: second.statement.right})
    chained = in_values.xreplace({values: first.statement.right})
    slope = proof.scalars().slope(chained, distance)
    named = proof.define(m.contraction, slope, "collect the factors", equals=m.FORMULAS[m.contraction])
    proof.bound(images, "<=", m.contraction * distance, "substitute", third, second, first, named)
    level, limit = steady_state_error(proof, m.contraction, residual)
    proof.argue(error, "<=", level, "triangle inequality, if q < 1", limit)
    return proof.derivation()
