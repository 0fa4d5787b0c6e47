"""Theorem 2: the mean-field equilibrium is nearly a Nash equilibrium among finitely many agents.

It is true and loose. On local information a deviator saves nothing, and one who sees all states saves of order 1/N.
"""

from lemmalab.theory.core.claim import Twin, given
from lemmalab.theory.core.conclusions import Conclusion, Derived, Fact, ForEach, Relation, all_of, argued, equal
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.core.terms import Term
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field.claims.hypotheses import EQUILIBRIUM
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.equilibrium import cost_finite, gain_bound, gain_informed, gain_local
from lemmalab.theory.families.mean_field.model import N, l

_SOURCE = Source(BASAR_TUTORIAL, "Theorem 2")
_HYPOTHESES = (EQUILIBRIUM, *given(observed.sizes_given, observed.detectable))
_READING = "agents feed the deterministic equilibrium means into their policies, not the empirical ones"


_IDENTITIES = (
    "by noise-cost, the formulas solve the Lyapunov and Riccati equations of the observed costs, which have one stable "
    "solution each; by steady-state, the enclosed root makes the offset optimal"
)


def _saves_at_most(bound: Term) -> Relation:
    label = "saving by deviating"
    return Relation(observed.saved_informed, "<=", bound, label, trivial=observed.cost_played, attained=True)


def _by_identities(relation: Relation, summary: str = _IDENTITIES, *more: Conclusion) -> Relation:
    derived = (Derived(TOPICS[topic]) for topic in ("noise-cost", "steady-state"))
    return argued(relation, summary, Fact(observed.roots_enclosed), *more, *derived)


_BOUND = _by_identities(
    _saves_at_most(gain_bound),
    f"{_IDENTITIES}; so the saving is the sum of s_k / n_k with s_k >= 0, and min N <= 2 n_k^2 in exact arithmetic",
    Fact(observed.enough_others),
)


PRINTED = claim(
    "mfg.thm2",
    "Theorem 2: nearly Nash for finite N",
    "No agent saves more than O(1/sqrt(min N_k)) by deviating from the equilibrium policy.",
    standing="as printed",
    source=_SOURCE,
    hypotheses=_HYPOTHESES,
    conclusion=ForEach(l, _BOUND),
    twin=Twin("the bound falls as 1/N^(3/2)", ForEach(l, _saves_at_most(gain_bound / N))),
    reading=(
        "the constant in O(.) is ours, and the deviator may see all states, which is more than the source allows",
        _READING,
    ),
)

EXACT = claim(
    "mfg.thm2-exact",
    "the exact saving from deviating",
    "A deviator with local information saves nothing. One who sees all states saves sum_k tr(D'Lam D V_k)/n_k, "
    "from a cost that exceeds the mean-field cost by sum_k tr(CZ_lk V_k)/n_k.",
    source=_SOURCE,
    hypotheses=_HYPOTHESES,
    conclusion=ForEach(
        l,
        all_of(
            _by_identities(equal(observed.saved_informed, gain_informed, "saving on all states = formula")),
            _by_identities(equal(observed.saved_local, gain_local, "saving on local information = 0")),
            _by_identities(equal(observed.cost_played, cost_finite, "cost among N agents = formula")),
        ),
    ),
    twin=Twin("the saving is doubled", ForEach(l, equal(observed.saved_informed, 2 * gain_informed, "saving"))),
    reading=(_READING,),
)
