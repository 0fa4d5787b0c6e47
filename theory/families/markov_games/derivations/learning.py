"""The algebra of fitted Q, of the critic's rest point, of lazy gradients and of the Boltzmann map."""

from functools import partial

import sympy

from lemmalab.theory.arguments.builder import Argument, by, not_negative, show, that
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Call, Index, Size, Symbol, Zero
from lemmalab.theory.families.markov_games import mean_field as m
from lemmalab.theory.families.markov_games import network as n
from lemmalab.theory.families.markov_games.game import A, S, gamma, pairs
from lemmalab.theory.lemmas.recursion import steady_state_error
from lemmalab.theory.proof.builder import Proof

_largest, _total = partial(Call, "norm_infinity"), partial(Call, "norm_one")


def _scalar(meaning: str, latex: str) -> Symbol:
    return Symbol(meaning, latex, meaning)


def fitted_q() -> Derivation:
    """The error recursion, unrolled for two rounds, and its fixed point."""
    errors = [Symbol(f"e{k}", f"e_{k}", f"largest error of an agent's Q after {k} rounds") for k in range(3)]
    measured = [Symbol(f"eps{k}", rf"\epsilon_{k}", f"measured error of round {k}") for k in range(2)]
    largest = Symbol("largest slip", r"\bar\epsilon", "a bound on the errors of all rounds")
    proof = Argument("Decentralized fitted Q", positive=(gamma, 1 - gamma, *errors, *measured, largest))
    proof.say(
        "The value of a matrix game moves by no more than its entries, and the mean of the agents' rewards is the "
        "team's. Write $y_k$ for the mean of their targets in round $k$, and $Q_{k+1}$ for the worst agent's fit."
    )
    rounds, best = [], Symbol("Q_star", r"Q^\ast", "", (pairs,))
    for k in range(2):
        target, fit = Symbol(f"target{k}", f"y_{k}", "", (pairs,)), Symbol(f"fit{k}", f"Q_{k + 1}", "", (pairs,))
        contracts = proof.argue(_largest(target - best), "<=", gamma * errors[k], "Shapley's operator contracts")
        named = proof.define(measured[k], _largest(fit - target)), proof.define(errors[k + 1], _largest(fit - best))
        most, via = gamma * errors[k] + measured[k], [by("triangle-for-vectors", x=fit - target, y=target - best)]
        rounds.append(proof.deduce(errors[k + 1], "<=", most, "triangle inequality", contracts, *named, via=via))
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
    logit_count, agent_count = sympy.symbols("logits N", integer=True, positive=True)
    size, agents, i = (logit_count,), Size(agent_count), Index("i", Symbol("agents", "[N]", ""), agent_count)
    J, logits = Symbol("objective", "J", "", size), Symbol("logits now", r"\theta", "", size)
    g = Symbol("gradient of J", "g", "gradient of J", size)
    stale = Symbol("stale", "e_{#1}", "an agent's gradient less the one that is held for her", size, [i])
    move = Symbol("move", r"\Delta", "the step: alpha times the sum of the held gradients", size)
    rise = _scalar("rise of J in a step", r"\delta J")
    before = _scalar("squared norm of the step before", "v_{-}")
    alpha, xi, curvature, error = n.alpha, n.xi, n.smoothness, fn.sum_over(i, stale)
    proof = Argument("Lazy gradients", positive=(alpha, agents))
    gradient = proof.define(g, Call("subgradient", J, logits))
    step = proof.define(move, alpha * (g - error), "the step")
    risen = proof.define(rise, Call("value", J, logits + move) - Call("value", J, logits))
    given = (that(Call("smooth", J, curvature), "the gradient of @ is @-Lipschitz"), not_negative(curvature)[0])
    now, via = fn.norm(move) ** 2, [by("descent-lemma", f=J, x=logits, y=logits + move, L=curvature)]
    ascent = proof.deduce(
        rise, ">=", g @ move - curvature / 2 * now, "descent lemma", gradient, risen, given=given, via=via
    )
    split = alpha / 2 * fn.norm(g) ** 2 + now / (2 * alpha) - alpha / 2 * fn.norm(error) ** 2
    polar = proof.deduce(g @ move, "==", split, "polarisation", step)
    allowed = xi * before / alpha**2
    trigger = proof.assume(fn.norm(stale) ** 2, "<=", allowed / agents**2, "each agent's trigger")
    halves = (fn.norm(error) ** 2 + allowed) / 2
    summed = proof.deduce(error @ error, "<=", halves, "Young's inequality for each agent", trigger, termwise=i)
    short = proof.assume(curvature, "<=", (1 - xi) / alpha, "the step is in range")
    gain = rise - xi / (2 * alpha) * (now - before)
    proof.deduce(gain, ">=", alpha / 2 * fn.norm(g) ** 2, "substitute", ascent, polar, summed, short)
    proof.say("The left sides add up to at most the whole rise of $J$, which bounds the least squared gradient.")
    return proof.derivation()


def mean_field() -> Derivation:
    """The Lipschitz constant of the Boltzmann map, and the enclosure that it gives."""
    state = Index("s", Symbol("states", r"\mathcal{S}", ""), S)
    law, other, image, other_image = (
        Symbol(name, latex, "", (S,))
        for name, latex in (("law", r"\mu"), ("other", r"\nu"), ("image", r"\mu^+"), ("other image", r"\nu^+"))
    )
    rows = [Symbol(f"values under {x.name}", rf"Q_{{{x.latex}}}(#1)", "", (A,), [state]) for x in (law, other)]
    distance = _scalar("l1 distance of two laws", "x")
    values = _scalar("largest distance of their optimal action values", "x_Q")
    policies = _scalar("largest l1 distance of their policies", r"x_\pi")
    images = _scalar("l1 distance of their images", "x^+")
    constants = (m.mixing, m.strength, m.temperature, 1 - gamma, 1 - m.contraction)
    proof = Argument("The Boltzmann map of a mean-field game", positive=(*constants, distance, values, policies))
    proof.say(
        "The map takes a law $\\mu$ to $\\mu^+ = \\mu P_{\\pi_\\mu}$. Take two laws, and their optimal action values."
    )
    logits = [each / m.temperature for each in rows]
    laws = proof.define(distance, _total(law - other)), proof.define(images, _total(image - other_image))
    apart = (
        proof.define(values, fn.max_over(state, _largest(rows[0] - rows[1]))),
        proof.define(policies, fn.max_over(state, _total(Call("softmax", logits[0]) - Call("softmax", logits[1])))),
    )
    first = proof.argue(values, "<=", m.strength * distance / (1 - gamma), "Bellman's operator contracts")
    via = [by("softmax-is-lipschitz", x=logits[0], y=logits[1])]
    via += [show(_largest(logits[0] - logits[1]), "<=", _largest(rows[0] - rows[1]) / m.temperature)]
    second = proof.deduce(
        policies,
        "<=",
        values / m.temperature,
        "the softmax is 1-Lipschitz in these norms",
        *apart,
        termwise=state,
        via=via,
    )
    third = proof.argue(images, "<=", m.mixing * (distance + policies), "Dobrushin's inequality, twice")
    in_values = third.statement.right.xreplace({policies: second.statement.right})
    chained = in_values.xreplace({values: first.statement.right})
    slope = proof.scalars().slope(chained, distance)
    named = proof.define(m.contraction, slope, "collect the factors", equals=m.FORMULAS[m.contraction])
    contracts = proof.bound(images, "<=", m.contraction * distance, "substitute", third, second, first, named)
    fixed = proof.assume(other_image, "==", other, "take the equilibrium for the second law")
    level, _ = steady_state_error(proof, m.contraction, _total(law - image))
    via = [show(distance, "<=", _total(law - image) + images)]
    proof.deduce(distance, "<=", level, "triangle inequality", *laws, contracts, fixed, via=via)
    return proof.derivation()
