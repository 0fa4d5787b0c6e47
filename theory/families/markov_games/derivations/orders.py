"""The numbers of iterations that our regret bounds give, against the two orders of the talk."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.source import BARAKAT_TALK, Source
from lemmalab.theory.core.terms import Number, Symbol, Term
from lemmalab.theory.families.markov_games import game
from lemmalab.theory.families.markov_games.descent import EUCLIDEAN, FORMULAS, KL, LARGEST_STEP, T, c
from lemmalab.theory.families.markov_games.game import A_sum, L, N, epsilon, gamma, kappa_tilde, phi_span
from lemmalab.theory.proof.builder import Proof

_phi_max = Symbol("phi_max", r"\phi_{\max}", "largest size of a stage potential, shaped to make it least")
_POSITIVE = (phi_span, _phi_max, kappa_tilde, A_sum, N, c, epsilon, T, L, 1 - gamma)


def orders(horizon: int = 4) -> Derivation:
    """`horizon` is the power of 1 / (1 - gamma) that the talk's table is taken to print."""
    proof = Proof("Mirror descent: the talk's two orders", positive=_POSITIVE)
    scalars = proof.scalars()
    proof.say(
        "The iteration counts in @ are orders. We solve our regret bounds for the number of iterations at three steps, "
        "all in range since $N \\ge 1$, and divide by the printed order. A bound falls as the iterations grow.",
        Source(BARAKAT_TALK, "Table 1"),
    )
    span = proof.define(L, game.FORMULAS[L])
    size = proof.define(_phi_max, phi_span / 2, "centre the potential")
    common = _phi_max**2 * kappa_tilde / ((1 - gamma) ** horizon * epsilon**2)
    cases = (
        ("Euclidean", EUCLIDEAN, LARGEST_STEP[EUCLIDEAN], common * A_sum),
        ("KL", KL, LARGEST_STEP[KL] / fn.sqrt(N), common * fn.sqrt(N) / c),
        ("KL, longer step", KL, LARGEST_STEP[KL], common / c),
    )
    rows: list[tuple[Term | str, ...]] = []
    for k, (name, method, step, order) in enumerate(cases, start=1):
        bound = FORMULAS[method.bound].xreplace({method.eta: step})
        solved = scalars.tidy(scalars.solve(bound**2, epsilon**2, T).xreplace(proof.definitions))
        count = Symbol(f"T{k}", f"T_{k}", f"iterations that suffice ({name})")
        proof.bound(bound.xreplace({T: solved}), "==", epsilon, f"{name}: put in the step and solve", span)
        named = proof.define(count, solved)
        # The constant is the ratio at one point, so the next step fails unless the ratio is the same everywhere.
        ratio = scalars.expression((solved / order).xreplace(proof.definitions))
        constant = Number(ratio.subs(dict.fromkeys(ratio.free_symbols, 1)))
        proof.bound(count, "==", constant * scalars.tidy(order), "a constant times the order", named, size)
        rows.append((count, scalars.tidy(step), scalars.tidy(order), constant))
    proof.table(("", "Step", "Order", "Constant"), rows)
    proof.say(
        "The first two rows are the talk's, Euclidean and KL. The third is ours, and has no explicit factor in @.", N
    )
    return proof.derivation()
