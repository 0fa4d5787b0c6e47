"""Independent policy mirror descent: the observed quantities of a run, and our bounds on them."""

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.markov_games.game import A, A_sum, L, N, S, fact, gamma, i, kappa_tilde, steps

T = Symbol("T", "T", "number of iterations")
c = Symbol("c", "c", "least mass on the greedy actions along the KL run")
c_proved = Symbol(
    "c_proved", r"\underline{c}", "lower bound on c, where one of several near ties may be the only greedy action"
)
exact_shortfall = Symbol("exact shortfall", "", "largest guaranteed less actual gain of the Euclidean run, exactly")
at_rest = fact("at rest", "the start is an equilibrium in every state, so no step moves it")


class Method:
    """The symbols of one mirror map. A vector has an entry for each step and each start state.

    `forward` and `backward` are the divergences of the new policy from the old and of the old from the new, summed
    over the players and weighted by the new policy's visitation. For the Euclidean map both are the squared distance.
    """

    def __init__(self, name: str, title: str, mark: str) -> None:
        self.name, self.title, self.mark = name, title, mark  # the mark is a subscript, in LaTeX
        self.eta = Symbol(f"eta_{name}", rf"\eta_{{{mark}}}", f"step of the {title} run")
        self.regret = Symbol(f"nash_regret_{name}", rf"R_{{{mark}}}", f"Nash regret of the {title} run")
        self.bound = Symbol(f"regret_bound_{name}", rf"B_{{{mark}}}", f"our bound on the {title} regret")
        self.final_gap = Symbol(f"final_gap_{name}", rf"\mathrm{{gap}}_{{{mark}}}", f"last Nash gap of the {title} run")
        self.final_policy = Symbol(
            f"final_policy_{name}", rf"\pi^{{{mark}}}_{{#1}}", f"last policy of the {title} run", (S, A), [i]
        )
        self.gain = Symbol(f"gain {name}", "", "gain of the potential", (steps,))
        self.forward = Symbol(f"forward {name}", "", "divergence of the new policy from the old", (steps,))
        self.backward = Symbol(f"backward {name}", "", "divergence of the old policy from the new", (steps,))
        self.promise = Symbol(f"promise {name}", "", "guaranteed gain of the potential", (steps,))
        self.tightness = Symbol(
            f"promised_share_{name}", "", "largest ratio of a step's guaranteed gain to its actual gain"
        )
        self.worst_step = Symbol(f"worst step {name}", "", "the step and start state that fall furthest short")
        self.threshold = Symbol(
            f"threshold_{name}", rf"\eta^\ast_{{{mark}}}", f"largest stable {title} step in the volunteer game"
        )
        self.stable_step = Symbol(f"stable_step_{name}", "", f"largest stable {title} step, measured")
        self.slope = Symbol(f"slope_{name}", "", f"log-log slope of the largest stable {title} step against N")


KL, EUCLIDEAN = METHODS = Method("kl", "KL", r"\mathrm{KL}"), Method("euclidean", "Euclidean", r"\mathrm{E}")

LARGEST_STEP: dict[Method, Term] = {KL: 1 / L, EUCLIDEAN: 2 / (L * A_sum)}

FORMULAS: dict[Symbol, Term] = {
    KL.promise: ((1 / KL.eta - L) * KL.forward + KL.backward / KL.eta) / (1 - gamma),
    EUCLIDEAN.promise: (1 / EUCLIDEAN.eta - L * A_sum / 4) * EUCLIDEAN.forward / (1 - gamma),
    KL.bound: fn.sqrt(2 * kappa_tilde * L / (c * KL.eta * T)) / (1 - gamma),
    EUCLIDEAN.bound: fn.sqrt(9 * kappa_tilde * L / (EUCLIDEAN.eta * T)) / (1 - gamma),
    KL.threshold: 2 / (1 - 1 / N) ** (N - 1),
    EUCLIDEAN.threshold: 4 / (N * (1 - 1 / N) ** (N - 2)),
}
