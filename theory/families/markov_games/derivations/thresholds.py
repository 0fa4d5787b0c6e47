"""The largest stable step in the volunteer game, by linearising symmetric play at its equilibrium."""

from lemmalab.theory.algebra.calculus import differential
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.terms import Number, Symbol
from lemmalab.theory.families.markov_games.descent import EUCLIDEAN, FORMULAS, KL
from lemmalab.theory.families.markov_games.game import N
from lemmalab.theory.proof.builder import Proof

_x = Symbol("x", "x", "chance that a player stays out")
_rest = Symbol("x*", r"x_\ast", "that chance in equilibrium")
_eta = Symbol("eta", r"\eta", "step")
_lead = Symbol("lead", r"\Delta", "lead of volunteering over staying out")
_POSITIVE = (N, _x, _rest, _eta)


def thresholds(factor: int = 1) -> Derivation:
    """The thresholds that `check` evaluates are multiplied by `factor` before they are compared."""
    proof = Proof("Mirror descent: the largest stable step", positive=_POSITIVE)
    scalars = proof.scalars()
    proof.say(
        "In the volunteer game, $N \\ge 2$ players are paid 1 if exactly one of them volunteers. Each stays out with "
        "chance @. Volunteering wins if no other volunteers, and staying out if exactly one does.",
        _x,
    )
    binomial = _x ** (N - 1) - (N - 1) * (1 - _x) * _x ** (N - 2)
    lead = _x ** (N - 2) * (1 - N * (1 - _x))
    proof.define(_lead, binomial, "two terms of the binomial law", equals=lead)
    equilibrium = proof.define(_rest, 1 - 1 / N)
    players = proof.bound(N, "==", 1 / (1 - _rest), "rearrange", equilibrium)
    proof.bound(lead.xreplace({_x: _rest}), "==", 0, "the lead vanishes there", players)
    at_rest = {_x: 1 - 1 / N}
    # Inside the simplex, the projection takes the mean of the two pushes from each.
    for method, following in ((EUCLIDEAN, _x - _eta * _lead / 2), (KL, _x / (_x + (1 - _x) * fn.exp(_eta * _lead)))):
        proof.heading(f"The {method.title} step")
        after = Symbol(f"x after, {method.name}", rf"x^+_{{{method.mark}}}", f"that chance after a {method.title} step")
        multiplier = Symbol(f"multiplier {method.name}", rf"\lambda_{{{method.mark}}}", "its derivative in equilibrium")
        proof.define(after, following)
        step = following.xreplace({_lead: lead})
        proof.bound(following.xreplace({_lead: Number(0)}), "==", _x, "with no lead, the step rests")
        # Two routes to the derivative: our rules of differentials, and sympy's.
        ours = scalars.tidy(differential(step, {_x: Number(1)}).xreplace(at_rest))
        slope = scalars.tidy(scalars.slope(step, _x).xreplace(at_rest))
        linear = proof.define(multiplier, ours, "differentiate at the equilibrium", equals=slope)
        named = proof.define(
            method.threshold, FORMULAS[method.threshold] * factor if factor != 1 else FORMULAS[method.threshold]
        )
        proof.bound(multiplier, "==", 1 - 2 * _eta / method.threshold, "substitute", linear, named, players)
    proof.say(
        "So the equilibrium attracts symmetric starts near it below these steps, and repels them above. For large $N$ "
        "they are about $4e/N$ and $2e$: the slopes against $N$ are $-1$ and $0$, and neither is $-1/2$."
    )
    return proof.derivation()
