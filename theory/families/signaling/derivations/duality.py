"""The sender's semidefinite program, its dual from the Lagrangian, and the gap between the two."""

from collections.abc import Callable

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Symbol, Term, Zero
from lemmalab.theory.families.signaling.derivations.moments import P
from lemmalab.theory.families.signaling.stage import A, Sigma, V, W, covariance, p
from lemmalab.theory.proof.builder import Proof

P_before, P_after = (covariance(f"P {k}", f"P_{{{k}}}", "") for k in ("k-1", "k+1"))
D = covariance("D", "D_k", "covariance of the error before the signal")
Z = covariance("Z", "Z_k", "multiplier of the bound on the error")
Z_after = covariance("Z after", "Z_{k+1}", "")
Y = covariance("Y", "Y_k", "the Lagrangian's coefficient of the error")
lagrangian = Symbol("lagrangian", r"\ell_k", "the Lagrangian's terms in one stage's error covariance")
carry = Symbol("carry", "b_k", "the term that couples a stage to the next")
carry_before = Symbol("carry before", "b_{k-1}", "")


def _running(name: str, latex: str, meaning: str) -> tuple[Symbol, Symbol]:
    return Symbol(name, f"{latex}_k", meaning), Symbol(f"{name} before", f"{latex}_{{k-1}}", "")


def _predicted(error: Term) -> Term:
    return A @ error @ A.T + W


def duality(predicted: Callable[[Term], Term] = _predicted, sign: int = 1) -> Derivation:
    """`predicted` takes one stage's error to the next one's before its signal. `sign` is that of the dual's terms."""
    proof, zero = Proof("The sender's semidefinite program and its dual"), Zero(p, p)
    collect = proof.collector()
    proof.heading("The program")
    proof.define(D, predicted(P_before), "the dynamics")
    proof.say(
        "At the first stage, read @ for @, and zero for @. A signal can only reduce the error covariance, so no rule "
        r"does better than the program \begin{center}minimise\quad $J_{\mathrm{full}} - \sum_k$ @ \qquad subject "
        r"to\quad @ and @.\end{center}",
        Sigma, W, P_before, fn.trace(V @ P), Proposition(zero, "<<", P), Proposition(P, "<<", D),
    )  # fmt: skip

    proof.heading("The dual")
    proof.say("Give the upper bounds multipliers @, with zero after the last stage.", Proposition(zero, "<<", Z))
    terms = -fn.trace(V @ P) - fn.trace(Z @ (D - P)) - fn.trace(Z_after @ (predicted(P) - P_after))
    proof.define(lagrangian, terms, "terms with this stage's error")
    proof.define(Y, collect.gradient(terms, P), "gradient")
    paid = fn.trace(Z @ collect.expand(predicted(zero)))
    proof.say(
        r"The Lagrangian is bounded below over @ exactly if @ at every stage. What is then left gives the dual, "
        r"\begin{center}maximise\quad $J_{\mathrm{full}} - \sum_k$ @ \qquad subject to\quad @ and @.\end{center}",
        Proposition(zero, "<<", P), Proposition(zero, "<<", Y), paid,
        Proposition(zero, "<<", Z), Proposition(zero, "<<", proof.definitions[Y]),
    )  # fmt: skip

    proof.heading("The gap")
    (primal, primal_before), (dual, dual_before), (gap, gap_before) = (
        _running("primal", r"\phi", "the primal objective up to a stage"),
        _running("dual", r"\psi", "the dual objective up to a stage"),
        _running("gap", r"\gamma", "the complementary slackness up to a stage"),
    )
    proof.define(primal, primal_before - fn.trace(V @ P), "primal objective")
    proof.define(dual, dual_before - paid if sign > 0 else dual_before + paid, "dual objective")
    proof.define(gap, gap_before + fn.trace(Z @ (D - P)) + fn.trace(Y @ P), "slackness")
    for symbol, multiplier, error in ((carry_before, Z, P_before), (carry, Z_after, P)):
        proof.define(symbol, fn.trace(multiplier @ collect.expand(predicted(error) - predicted(zero))))
    proof.prove(
        primal - dual - gap - carry, primal_before - dual_before - gap_before - carry_before, "rotate under the trace"
    )
    proof.say(
        r"Both objectives start from $J_{\mathrm{full}}$, and the slackness from zero, so this difference is zero at "
        "every stage. The coupling term is zero at the last stage. Hence the primal value less the dual value is the "
        "slackness, whose terms are traces of products of semidefinite matrices."
    )
    return proof.derivation()
