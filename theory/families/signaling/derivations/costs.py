"""From the two players' costs to the receiver's gain and the weight V."""

from collections.abc import Mapping

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Symbol, Term, Zero
from lemmalab.theory.families.signaling.claims.shared import SIGNALING
from lemmalab.theory.families.signaling.derivations.moments import P, S, error, estimate, expect, prior, u, x
from lemmalab.theory.families.signaling.stage import PERSUASION, QR, QS, RR, RS, K, Lam, V, p, r, s, t
from lemmalab.theory.lemmas.quadratic import square_in, squared
from lemmalab.theory.proof.builder import Proof

receiver_cost = Symbol("receiver's stage cost", "c_{R,k}", "the receiver's stage cost")
sender_cost = Symbol("sender's stage cost", "c_{S,k}", "the sender's stage cost")
mean = Symbol("mean stage cost", "J_{S,k}", "its mean")
G = Symbol("curvature", "G", "curvature of the receiver's cost", (r, r), symmetric=True)

SENDER = (QS @ x - RS @ u) @ (QS @ x - RS @ u)
RECEIVER = (QR @ x - RR @ u) @ (QR @ x - RR @ u)


def costs(sender: Term = SENDER, receiver: Term = RECEIVER, formulas: Mapping[Symbol, Term] = PERSUASION) -> Derivation:
    """The two costs may be any quadratic forms in `x` and `u`. With other costs, give no `formulas`."""
    proof = Proof("Gaussian persuasion: the reaction and the sender's cost", sizes=(r, p, s, t), formulas=formulas)
    proof.heading("The receiver")
    proof.say(
        "The game is that of @. The sender commits to its rules, and the receiver then chooses @ from the signals so "
        "far. The action does not move the state, so the receiver's problem separates by stage.",
        SIGNALING, u,
    )  # fmt: skip
    proof.define(receiver_cost, receiver, "the model")
    square = square_in(proof.collector(), receiver, u, x)
    proof.define(G, square.curvature, "terms in the action")
    proof.confirm(K, fn.inverse(square.curvature) @ proof.collector().expand(-square.slope), "zero gradient")
    minimum = receiver.xreplace({u: K @ x})
    proof.prove(receiver_cost, squared(u - K @ x, G) + minimum, "complete the square")
    deviation = u - K @ estimate
    proof.prove(
        squared(u - K @ (estimate + error), G),
        squared(deviation, G) - 2 * (deviation @ (G @ K @ error)) + squared(K @ error, G),
        "split the state",
        keep=[G, K],
    )
    proof.say(
        "Here the state is @, with @ its conditional mean. The error is uncorrelated with every function of the "
        "signals, so the middle term has mean zero, and the best action is @.",
        estimate + error, estimate, K @ estimate,
    )  # fmt: skip

    proof.heading("The sender")
    if Lam in formulas:
        proof.define(Lam, formulas[Lam])
    collect = proof.collector(Lam)
    proof.define(sender_cost, sender.xreplace({x: estimate + error, u: K @ estimate}), "the model, at that action")
    proof.unknown(P)
    expect(proof, collect, mean, sender_cost)
    proof.define(P, prior - S, "the two covariances add up")
    in_S = proof.definitions[mean].xreplace({P: prior - S})
    proof.confirm(V, collect.gradient(in_S, S), "coefficient of the estimate's covariance")
    weight = collect.gradient(in_S.xreplace({S: Zero(p, p)}), prior)
    proof.prove(mean, fn.trace(weight @ prior) + fn.trace(V @ S), "collect", keep=[K])
    proof.prove(mean, fn.trace((weight + V) @ prior) - fn.trace(V @ P), "in the error's covariance", keep=[K])
    proof.say(
        r"Summed over the stages, the first terms of the last two lines are $J_{\mathrm{none}}$ and "
        r"$J_{\mathrm{full}}$: the costs of disclosing nothing, and everything."
    )
    return proof.derivation()
