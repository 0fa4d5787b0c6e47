"""The cost of an affine policy against affine means: its two parts, and how regular they are."""

from fractions import Fraction

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.claim import Twin
from lemmalab.theory.core.conclusions import Derived, ForAll, ForEach, Provided, all_of, at_most, below
from lemmalab.theory.core.derivation import deferred
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed as seen
from lemmalab.theory.families.mean_field.claims.hypotheses import EQUILIBRIUM, LEARNABLE, OUR_CONSTANTS
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.model import l

_SOURCE = Source(BASAR_TUTORIAL, 'the slides "Toward RL: Formulation as Drifted-LQR"')
WRONG_DECOMPOSITION = deferred("mean_field.derivations.decomposition", "decomposition", sign=-1)

DECOMPOSITION = claim(
    "mfg.decomposition",
    "the cost splits in two",
    "The cost of u = -K1 X - K2 is J1(K1) + J2(K1, K2) + betabar'Qbar betabar.",
    standing="as printed",
    source=_SOURCE,
    conclusion=Derived(TOPICS["decomposition"]),
    twin=Twin("one sign is changed", Derived(WRONG_DECOMPOSITION)),
    reading=("the source does not write out J1 and J2: they are ours",),
)

_move = fn.frobenius(seen.K_near - seen.K_tried)
_gains = Provided(
    all_of(at_most(seen.gap_tried, inner.Gap1), at_most(_move, inner.rho1)),
    all_of(
        at_most(seen.gap_tried, fn.frobenius(seen.gradient_tried) ** 2 / inner.mu, "gap <= |gradient|^2/mu"),
        at_most(seen.covariance_tried, inner.spread, "|covariance| <= s"),
        at_most(fn.absolute(seen.gap_near - seen.gap_tried), inner.lambda1 * _move, "J1 is lambda1-Lipschitz"),
        at_most(
            fn.frobenius(seen.gradient_near - seen.gradient_tried), inner.phi1 * _move, "its gradient is phi1-Lipschitz"
        ),
    ),
)

_shift = fn.norm(seen.offset_near - seen.offset_tried)
# For a quadratic, this is the second derivative along the shift.
_second_derivative = 4 * (seen.offset_gap_near + seen.offset_gap_tried - 2 * seen.offset_gap_between)
_offsets = Provided(
    all_of(at_most(seen.offset_gap_tried, inner.Gap2), at_most(_shift, inner.rho2)),
    all_of(
        at_most(inner.nu * _shift**2, _second_derivative, "J2 is nu-strongly convex"),
        at_most(_second_derivative, inner.phi2 * _shift**2, "its gradient is phi2-Lipschitz"),
        at_most(
            fn.absolute(seen.offset_gap_near - seen.offset_gap_tried), inner.lambda2 * _shift, "J2 is lambda2-Lipschitz"
        ),
    ),
)

CONSTANTS = claim(
    "mfg.constants",
    "the cost's regularity constants",
    "Where the gap is at most its initial value, J1 is gradient dominated with mu and J2 strongly convex with nu; "
    "within rho of there, they are lambda-Lipschitz and their gradients phi-Lipschitz.",
    source=_SOURCE,
    hypotheses=(EQUILIBRIUM, *LEARNABLE),
    conclusion=ForEach(
        l,
        all_of(
            Provided(
                below(0, inner.Gap1, "the initial gain is not the best"),
                ForAll((seen.K_tried, seen.K_near), seen.gain_pairs, _gains),
            ),
            Provided(
                below(Fraction(1, 10**20), inner.Gap2, "the zero offset has a cost gap > 1e-20"),
                ForAll((seen.offset_tried, seen.offset_near), seen.offset_pairs, _offsets),
            ),
        ),
    ),
    twin=Twin("mu is ten times as large", setting={inner.mu: 10 * inner.CONSTANTS[inner.mu]}),
    reading=(OUR_CONSTANTS, "offsets are tried only where the zero offset has a cost gap above 1e-20"),
)
