"""Finitely many agents: the cost of the sampling errors of the means, and the saving from feedback on them."""

from lemmalab.theory.arguments.builder import Argument, semidefinite
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Over, Symbol, Zero
from lemmalab.theory.core.traversal import subterms
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field.derivations.evaluated import EVALUATED
from lemmalab.theory.families.mean_field.derivations.fixed_point import fixed_point
from lemmalab.theory.families.mean_field.derivations.game import SIZES, STAGE_COST, Z_tracked
from lemmalab.theory.families.mean_field.equilibrium import K1, D, F, H, Lam, V, Y, others, saving
from lemmalab.theory.families.mean_field.model import CZ, CZ_row, N, W, k, l, m
from lemmalab.theory.lemmas.quadratic import squared, twice_product

error = Symbol("error", "e_t^{#1#2}", "sampling error of the mean of k that an agent of l tracks", (m,), [l, k])
moment = Symbol("moment", r"\mathbb{E}[e_t^{#1#2} e_t^{#1#2\top}]", "", (m, m), [l, k])
Y_error = Symbol("Y_error", "Y^{#1#2}", "slope of the costate in that sampling error", (m, m), [l, k])
smallest_size = fn.min_over(k, N.at(k))


def finite_population() -> Derivation:
    """The exact cost and deviation gain among finitely many agents, and Theorem 2's bound."""
    proof = Argument("Finitely many agents", positive=(others, N.at(k), smallest_size), sizes=SIZES, formulas=EVALUATED)
    proof.heading("The cost of sampling errors")
    proof.say(
        "In @ every agent plays the equilibrium policy, fed with the deterministic means. The agents are then "
        "independent, and each deviates from its population's mean by a process with closed loop @. An empirical mean "
        "is the deterministic one plus an error @, the average of @ such deviations: @ of them, or one fewer if "
        "$k = l$.",
        Source(BASAR_TUTORIAL, "Theorem 2"), H, error, others, N.at(k),
    )  # fmt: skip
    stationary = proof.solve(V, W + H @ V @ H.T, "covariance of one agent")
    proof.identify(stationary, EVALUATED[V], "a Lyapunov equation")
    second_moment = proof.argue(moment, "==", V.at(k) / others, "variance of a mean of independent vectors", stationary)
    (tracking,) = (part.body for part in subterms(STAGE_COST) if isinstance(part, Over))
    disturbed, collect = tracking.xreplace({Z_tracked: Z_tracked + error}), proof.collector()
    weight, linear = collect.quadratic(disturbed, error)
    scatter = fn.outer(error, error)
    proof.prove(disturbed - tracking, fn.trace(weight @ scatter) + twice_product(collect, error, linear), "expand")
    proof.say(
        "An agent with local information is independent of the errors, so the last term has mean zero whatever its "
        "policy. The errors add the same constant to the cost of every such policy, and no deviation saves anything."
    )
    added = fn.sum_over(k, fn.trace(weight @ V.at(k)) / others)
    proof.confirm(eq.cost_finite, eq.cost + added, "take expectations")

    proof.heading("A deviator who sees all states")
    proof.say(
        "Each error moves by @ and its own noise, and enters the cost as a mean does. So the best response applies "
        "with @ in place of the dynamics of the means and @ in place of their weight, and adds @ to the input.",
        H.at(k), H.at(k), CZ, D @ error,
    )  # fmt: skip
    earlier, changes = fixed_point(), {CZ_row: CZ, F: H.at(k)}
    stein = proof.solve(Y_error, earlier.right_side(Y, "==").xreplace({**changes, Y: Y_error}), "as for the means")
    solution = fn.stein(H.T, CZ, H.at(k))
    proof.identify(stein, solution, "a Stein equation")
    on_means = earlier.right_side(K1).operands[1]
    proof.confirm(D, collect.expand(-on_means.xreplace({**changes, Y: solution})), "gain on an error")
    proof.say("By the Bellman equation, omitting this term costs its weighted square. The errors are independent.")
    paid = fn.trace(D.T @ Lam @ D @ scatter)
    proof.prove(squared(D @ error, Lam), paid, "rotate under the trace", keep=[D])
    saved = proof.confirm(saving, paid.xreplace({scatter: V.at(k)}), "for the noise of one agent")
    informed = proof.state(eq.gain_informed, "take expectations", fn.sum_over(k, saving / others))

    proof.heading("The printed order")
    two = proof.assume(smallest_size, ">=", 2)
    counted = proof.assume(others, ">=", N.at(k) - 1, "at most the agent itself is left out")
    least = proof.deduce(N.at(k), ">=", smallest_size, "definition of the minimum")
    at_least = proof.deduce(others, ">=", N.at(k) / 2, "every population has at least two agents", counted, least, two)
    share = fn.sqrt(2) / fn.sqrt(smallest_size)
    each = proof.bound(1 / others, "<=", share, "sign of the difference", at_least, least, two)
    weights = [semidefinite(Lam), semidefinite(V.at(k))]
    gained = proof.deduce(0, "<=", saving, "trace of a product", saved, given=weights)
    most = share * fn.sum_over(k, saving)
    summed = proof.deduce(eq.gain_informed, "<=", most, "add up", informed, second_moment, each, gained, termwise=k)
    proof.confirm(eq.gain_bound, summed.statement.right, "the constant")
    proof.say(
        "This is the printed bound, and it is loose: @ with local information, and the saving falls as $1/N$ when all "
        "states are observed.",
        Proposition(eq.gain_local, "==", Zero()),
    )
    return proof.derivation()
