"""The state as an estimate plus an error, and the mean of a quadratic cost in the two."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import condition
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling.stage import covariance, p, r
from lemmalab.theory.lemmas.quadratic import signed_sum, squared, twice_product
from lemmalab.theory.proof.builder import Proof
from lemmalab.theory.proof.collect import Collector

x = Symbol("x", "x_k", "state", (p,))
u = Symbol("u", "u_k", "the receiver's action", (r,))
estimate = Symbol("estimate", r"\hat{x}_k", "mean of the state, given the signals so far", (p,))
error = Symbol("error", "e_k", "the estimate's error", (p,))
prior = covariance("prior", r"\Sigma_k", "covariance of the state")
S = covariance("S", "S_k", "covariance of the estimate")
P = covariance("P", "P_k", "covariance of the error")


def expect(proof: Proof, collect: Collector, mean: Symbol, cost: Symbol) -> None:
    """Defines the mean of a cost that is a quadratic form in the estimate and the error."""
    form = proof.definitions[cost]
    on_estimate, _ = collect.quadratic(form, estimate)
    on_error, across = collect.quadratic(form, error)
    parts = squared(estimate, on_estimate), squared(error, on_error), twice_product(collect, error, across)
    proof.prove(cost, signed_sum(*parts), "expand")
    uncorrelated = condition(
        "@ has mean zero and is uncorrelated with @, as a conditional mean's error is", error, estimate
    )
    proof.define(mean, fn.trace(on_estimate @ S) + fn.trace(on_error @ P), "take the mean", given=[uncorrelated])
