"""The largest stable step in the volunteer game, by linearising symmetric play at its equilibrium."""

from lemmalab.theory.algebra.calculus import differential
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Number, Symbol
from lemmalab.theory.families.markov_games.descent import EUCLIDEAN, FORMULAS, KL
from lemmalab.theory.families.markov_games.game import N
from lemmalab.theory.proof.builder import Proof

_x = Symbol("x", "x", "probability that a player stays out")
_x_star = Symbol("x*", r"x_\ast", "that probability in equilibrium")
_eta = Symbol("eta", r"\eta", "step")
_advantage = Symbol("lead", r"\Delta", "advantage of volunteering over staying out")
_POSITIVE = (N, _x, _x_star, _eta)


def thresholds(factor: int = 1) -> Derivation:
    """The thresholds that `check` evaluates are multiplied by `factor` before they are compared."""
    proof = Proof("Mirror descent: the largest stable step", positive=_POSITIVE)
    scalars = proof.scalars()
    proof.say(
        "In the volunteer game, $N \\ge 2$ players are paid 1 if exactly one of them volunteers. Each stays out with "
        "probability @. Volunteering wins if no other volunteers, and staying out if exactly one does.",
        _x,
    )
    binomial = _x ** (N - 1) - (N - 1) * (1 - _x) * _x ** (N - 2)
    advantage = _x ** (N - 2) * (1 - N * (1 - _x))
    proof.define(_advantage, binomial, "two terms of the binomial law", equals=advantage)
    equilibrium = proof.define(_x_star, 1 - 1 / N)
    players = proof.bound(N, "==", 1 / (1 - _x_star), "rearrange", equilibrium)
    proof.bound(advantage.xreplace({_x: _x_star}), "==", 0, "the advantage vanishes there", players)
    at_equilibrium = {_x: 1 - 1 / N}
    # Inside the simplex, the projection subtracts the mean of the two action values from each.
    updates = {EUCLIDEAN: _x - _eta * _advantage / 2, KL: _x / (_x + (1 - _x) * fn.exp(_eta * _advantage))}
    for method, following in updates.items():
        proof.heading(f"The {method.title} step")
        after = Symbol(f"x after, {method.name}", rf"x^+_{{{method.mark}}}", f"its value after a {method.title} step")
        multiplier = Symbol(f"multiplier {method.name}", rf"\lambda_{{{method.mark}}}", "its derivative in equilibrium")
        proof.define(after, following)
        step = following.xreplace({_advantage: advantage})
        proof.bound(following.xreplace({_advantage: Number(0)}), "==", _x, "zero advantage is a fixed point")
        # Two routes to the derivative: our rules of differentials, and sympy's.
        ours = scalars.tidy(differential(step, {_x: Number(1)}).xreplace(at_equilibrium))
        slope = scalars.tidy(scalars.slope(step, _x).xreplace(at_equilibrium))
        linear = proof.define(multiplier, ours, "differentiate at the equilibrium", equals=slope)
        threshold = FORMULAS[method.threshold]
        named = proof.define(method.threshold, threshold if factor == 1 else threshold * factor)
        proof.bound(multiplier, "==", 1 - 2 * _eta / method.threshold, "substitute", linear, named, players)
    proof.say(
        "So the equilibrium attracts symmetric starts near it below these steps, and repels them above. For large $N$ "
        "they are about $4e/N$ and $2e$: the slopes against $N$ are $-1$ and $0$, and neither is $-1/2$."
    )
    return proof.derivation()
