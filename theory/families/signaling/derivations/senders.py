"""When another sender discloses the state, no sender's own signal matters."""

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Derivation, condition
from lemmalab.theory.core.terms import Identity, Number, Symbol, Zero
from lemmalab.theory.families.signaling.derivations.moments import estimate, x
from lemmalab.theory.families.signaling.stage import QS, RS, K, p
from lemmalab.theory.proof.builder import Proof

m = sympy.Symbol("m", integer=True, positive=True)
own = Symbol("own signal", "y_i", "the signal of a sender who deviates, of any kind", (m,))
seen = Symbol("signals", "y", "that signal, and another sender's", (m + p,))
cost = Symbol("deviator's cost", "c_i", "the deviator's cost")


def senders(share: sympy.Rational = sympy.S.One) -> Derivation:
    """The receiver reads `share` times the other sender's signal."""
    proof = Proof("Several senders: full disclosure")
    proof.say("Let one sender send any @, while another sends the state.", own)
    proof.define(seen, fn.above(own, x), "what the receiver sees")
    reading = Identity(p) if share == 1 else Number(share) * Identity(p)
    proof.define(estimate, fn.beside(Zero(p, m), reading) @ seen, "a function of the signals")
    proof.prove(x - estimate, Zero(p), "block product")
    reply = condition(
        "the receiver replies with @ to its conditional mean, which an estimate with no error is", K @ estimate
    )
    proof.define(cost, (QS @ x - RS @ K @ estimate) @ (QS @ x - RS @ K @ estimate), "the model", given=[reply])
    proof.prove(cost, ((QS - RS @ K) @ x) @ ((QS - RS @ K) @ x), "substitute")
    proof.say("This does not depend on @, so no deviation saves anything.", own)
    return proof.derivation()
