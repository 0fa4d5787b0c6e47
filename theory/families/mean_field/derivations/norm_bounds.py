"""Bounds on the norms of the covariance, the curvature and the residual of a gain, each by a checked step."""

from dataclasses import dataclass

from lemmalab.theory.arguments.builder import Argument, by, definite, not_negative, semidefinite, show, stable
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.terms import Identity, Symbol, Zero
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.derivations import cost_gap as best
from lemmalab.theory.families.mean_field.derivations.cost_gap import LamK, P_best, Sig_best, departure, gap
from lemmalab.theory.families.mean_field.derivations.decomposition import AK, PK, Bbar, Sig, SigK
from lemmalab.theory.families.mean_field.derivations.gradients import EK
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.equilibrium import Lam, P
from lemmalab.theory.families.mean_field.inner_loop import (
    covariance_norm,
    curvature,
    level,
    residual,
    sigma,
    spread,
)
from lemmalab.theory.families.mean_field.model import CU, B, W, l, m, n, omega, p

_least, _excess, _I = fn.lambda_min(Lam), PK - P_best, Identity(m + n)
_LOOP, _LAM = stable(AK), definite(Lam)


@dataclass(frozen=True)
class Facts:
    """The steps that hold for every stabilising gain."""

    covariance: Step
    noisy: Step
    floor: Step
    best_floor: Step
    inputs: Step
    nonnegative: Step
    excess: Step
    bent: Step


def read_off(proof: Argument, constant: Symbol, shown: Step, *bounds: Step, rule: str = "insert the bounds") -> Step:
    """Define a constant as the right side of an inequality, with each of the bounds put in for its left side."""
    formula = shown.statement.right.xreplace({each.statement.left: each.statement.right for each in bounds})
    return proof.confirm(constant, formula, rule)


def any_gain(proof: Argument) -> Facts:
    proof.heading("Bounds for any stabilising gain")
    earlier = TOPICS["cost-gap"]()
    curved, padded = proof.recall(earlier, Lam, Bbar)
    (noise,) = proof.recall(TOPICS["decomposition"](), Sig)
    covariance, settled = proof.recall(earlier, SigK, Sig_best)
    least = proof.state(inner.omega_floor, "the simulator's noise")
    blocks, floor_of_blocks = fn.diagonal_over(l, omega), inner.omega_floor * Identity(n)
    lowest = show(inner.omega_floor, "<=", fn.lambda_min(omega))
    each = proof.deduce(floor_of_blocks, "<<", blocks, "least eigenvalues", least, termwise=l, via=[lowest])
    own = proof.deduce(fn.lambda_min(W) * Identity(m), "<<", W, "least eigenvalue")
    both = fn.minimum(*(x.statement.left.operands[0] for x in (own, each)))
    named = proof.confirm(sigma, both, "the lesser of the two")
    via = [show(sigma, "<=", x) for x in both.operands] + [
        show(sigma * Identity(m), "<<", W),
        show(sigma * Identity(n), "<<", blocks),
    ]
    noisy = proof.deduce(sigma * _I, "<<", Sig, "block by block", noise, named, own, each, via=via)
    floor, best_floor = (
        proof.deduce(
            sigma * _I, "<<", X, "Stein's criterion", equation, noisy, given=[stable(A)], via=[by("stein", A=A, X=X)]
        )
        for X, A, equation in ((SigK, AK, covariance), (Sig_best, best.A_best, settled))
    )
    first = proof.quote(earlier, "first form of the cost gap")
    square = fn.trace(departure.T @ Lam @ departure)
    via = [show(sigma * square, "<=", gap), show(_least * fn.frobenius(departure) ** 2, "<=", square)]
    near = proof.deduce(
        fn.frobenius(departure) ** 2,
        "<=",
        gap / (sigma * _least),
        "trace of a product",
        first,
        floor,
        given=[_LAM],
        via=via,
    )
    cheaper = proof.deduce(fn.lambda_min(CU), "<=", _least, "monotone eigenvalues", curved, given=[semidefinite(P)])
    proof.deduce(
        fn.frobenius(departure) ** 2, "<=", gap / (sigma * fn.lambda_min(CU)), "the gap bounds the error of the gain",
        near, cheaper, given=[definite(CU)],
    )  # fmt: skip
    equation = proof.quote(earlier, "equation of the excess value")
    forcing = departure.T @ Lam @ departure
    via = [
        show(Zero(p, p), "<<", Lam),
        show(AK.T @ _excess @ AK, "<<", _excess, forcing),
        by("stein", A=AK.T, X=_excess),
    ]
    above = proof.deduce(P_best, "<<", PK, "Stein's criterion", equation, given=[_LOOP, _LAM], via=via)
    traced = proof.quote(earlier, "the gap is the excess value of the noise")
    excess = proof.deduce(fn.trace(_excess), "<=", gap / sigma, "trace of a product", traced, above, noisy)
    inputs = proof.deduce(fn.norm(Bbar), "<=", fn.norm(B), "only one block is not zero", padded)
    return Facts(covariance, noisy, floor, best_floor, inputs, above, excess, proof.quote(earlier, "excess curvature"))


def sublevel_set(proof: Argument, facts: Facts) -> tuple[Step, Step, Step]:
    proof.heading("Norm bounds on a sublevel set")
    proof.state(level, "a choice that allows for one update")
    inside = proof.assume(gap, "<=", level)
    proof.say(
        "The weight on the extended state is often singular, so the cost does not bound the covariance. But the loop "
        "under the gain is the best loop with the extra input $-\\tilde{K} X_t^l$, whose mean square in the weight @ "
        "is the gap. That input reaches only the agent's own state, $j$ steps later through @. In any direction, the "
        "root mean square of the state is at most that of the best loop plus those of the responses.",
        Lam, inner.response,
    )  # fmt: skip
    proof.state(inner.response, "impulse response")
    proof.state(inner.gamma, "sum over the lags")
    root = fn.sqrt(covariance_norm) + inner.gamma * fn.sqrt(gap)
    mean_square = proof.argue(fn.sqrt(fn.norm(SigK)), "<=", root, "Minkowski's inequality")
    solved = proof.scalars().preimage(fn.sqrt, root.xreplace({gap: level}))
    wide = proof.confirm(spread, solved, "solve for the norm")
    via = [by("root-is-monotone", a=gap, b=level), show(fn.sqrt(fn.norm(SigK)), "<=", root.xreplace({gap: level}))]
    covariance = proof.deduce(
        fn.norm(SigK), "<=", spread, "substitute", wide, mean_square, inside, given=not_negative(inner.gamma), via=via
    )
    most = fn.norm(Lam) + fn.norm(B) ** 2 * fn.trace(_excess)
    using = (facts.bent, facts.nonnegative, facts.inputs)
    via = [show(fn.norm(_excess), "<=", fn.trace(_excess))]
    bent = proof.deduce(fn.norm(LamK), "<=", most, "triangle inequality", *using, via=via)
    excess = proof.deduce(fn.trace(_excess), "<=", level / sigma, "substitute", facts.excess, inside)
    curved = read_off(proof, curvature, bent, excess)
    size = proof.deduce(fn.norm(LamK), "<=", curvature, "substitute", curved, bent, excess)
    riccati, lowered = proof.quote(TOPICS["cost-gap"](), "one Riccati step"), EK.T @ fn.inverse(LamK) @ EK
    via = [show(Zero(p, p), "<<", Lam), show(lowered, "<<", _excess, riccati.statement.right)]
    step = proof.deduce(lowered, "<<", _excess, "drop two squares", riccati, facts.nonnegative, given=[_LAM], via=via)
    via = [by("norm-bounds-square", S=LamK), show(Identity(p), "<<", fn.norm(LamK) * fn.inverse(LamK))]
    via += [
        show(fn.frobenius(EK) ** 2, "<=", fn.norm(LamK) * fn.trace(lowered)),
        show(fn.trace(lowered), "<=", fn.trace(_excess)),
    ]
    product = fn.norm(LamK) * fn.trace(_excess)
    traced = proof.deduce(fn.frobenius(EK) ** 2, "<=", product, "take traces", step, given=[definite(LamK)], via=via)
    most = product.xreplace({each.statement.left: each.statement.right for each in (size, excess)})
    named = proof.confirm(residual, proof.scalars().preimage(lambda x: x**2, most), "solve for the residual")
    remainder = proof.deduce(
        fn.frobenius(EK),
        "<=",
        residual,
        "substitute",
        named,
        traced,
        size,
        excess,
        via=[show(fn.frobenius(EK) ** 2, "<=", most)],
    )
    return covariance, size, remainder
