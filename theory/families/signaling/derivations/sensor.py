"""From the sensor's and the controller's costs to the gains and the weight V."""

from collections.abc import Mapping

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, condition
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.signaling import stage
from lemmalab.theory.families.signaling.derivations.moments import P, S, error, estimate, expect, prior, u, x
from lemmalab.theory.families.signaling.stage import SENSOR, A, B, K, M_informed, M_next, V, W, X, X_next, closed, p, r
from lemmalab.theory.lemmas.quadratic import square_in, squared
from lemmalab.theory.proof.builder import Proof

controller = Symbol("controller's cost", "q_k", "the controller's cost-to-go, before the noise")
cost_to_go = Symbol("sensor's cost", "c_k", "the sensor's cost-to-go, before the noise")
mean = Symbol("sensor's mean cost", r"\bar{c}_k", "its mean")
M = stage.covariance("M", "M_k", "the sensor's cost-to-go at this stage, under full information")


def sensor(dynamics: Term = A @ x + B @ u, formulas: Mapping[Symbol, Term] = SENSOR) -> Derivation:
    """`dynamics` gives the next state before the noise. With other dynamics, give no `formulas`."""
    proof = Proof("A sensor that informs a controller", sizes=(r, p), formulas=formulas)
    proof.heading("The controller")
    proof.say(
        "The next state is @ plus noise of covariance @. Backwards from @ and @ at the last stage, one step of dynamic "
        "programming gives the gain. Under a linear-Gaussian sensor the error does not depend on the inputs, so the "
        "controller applies that gain to its estimate.",
        dynamics, W, stage.state_R, stage.state_S,
    )  # fmt: skip
    cost = squared(u, stage.input_R) + squared(dynamics, X_next)
    proof.define(controller, cost, "the model")
    square = square_in(proof.collector(), cost, u, x)
    proof.confirm(K, fn.inverse(square.curvature) @ square.slope, "zero gradient")
    proof.confirm(closed, proof.collector().coefficient(dynamics.xreplace({u: -(K @ x)}), x), "closed loop")
    collect = proof.collector(closed)
    weight = collect.weight(squared(K @ x, stage.input_R) + squared(closed @ x, X_next), x)
    proof.confirm(X, stage.state_R + weight, "cost at that input")
    proof.prove(controller, squared(u + K @ x, square.curvature) + squared(x, X - stage.state_R), "complete the square")

    proof.heading("The sensor")
    played = {x: estimate + error, u: -(K @ estimate)}
    proof.define(cost_to_go, (squared(u, stage.input_S) + squared(dynamics, M_next)).xreplace(played), "the model")
    proof.unknown(S)
    collect = proof.collector()
    expect(proof, collect, mean, cost_to_go)
    proof.define(S, prior - P, "the two covariances add up")
    in_P = proof.definitions[mean].xreplace({S: prior - P})
    proof.confirm(M_informed, collect.gradient(in_P, prior), "coefficient of the state's covariance")
    proof.confirm(V, collect.gradient(-in_P, P), "coefficient of the error's covariance, negated")
    noise = condition("the noise is independent of the past, and so adds @ to the mean", fn.trace(M_next @ W))
    proof.define(M, M_informed + stage.state_S)
    proof.prove(
        mean + fn.trace(stage.state_S @ prior),
        fn.trace(M @ prior) - fn.trace(V @ P),
        "collect",
        keep=[K],
        given=[noise],
    )
    proof.say(
        r"Summed over the stages, the terms @ cancel. So the sensor's cost is $J_{\mathrm{full}}$ less the sum of @, "
        r"where $J_{\mathrm{full}}$ is @ at the first stage plus the sum of @.",
        fn.trace(M @ prior), fn.trace(V @ P), fn.trace(M_informed @ prior), fn.trace(M_next @ W),
    )  # fmt: skip
    return proof.derivation()
