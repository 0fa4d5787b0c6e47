"""A tabular mean-field game. The tutorial cites learning along one path; the model and the bounds are ours."""

from lemmalab.theory.core.claim import Hypothesis, Twin
from lemmalab.theory.core.conclusions import all_of, at_most, below, up_to
from lemmalab.theory.core.source import BASAR_TUTORIAL, Source
from lemmalab.theory.families.claims import claim
from lemmalab.theory.families.markov_games import mean_field as m
from lemmalab.theory.families.markov_games.network import tolerance

_SOURCE = Source(BASAR_TUTORIAL, "the reference to learning along a single sample path")
_CONTRACTS = below(m.contraction, 1, "q < 1")

CONTRACTION = claim(
    "marl.mfg-contraction",
    "the Boltzmann map contracts",
    "q = delta (1 + max|G|/(tau (1 - gamma))) is below 1, which makes the Boltzmann equilibrium unique.",
    kind="property",
    source=_SOURCE,
    conclusion=_CONTRACTS,
    twin=Twin("q is twice as large", below(2 * m.contraction, 1, "2 q < 1")),
    reading=("q is an upper bound on the Lipschitz constant, so the map may contract even if q is not below 1",),
)

BOUNDS = claim(
    "marl.mfg-exploitability",
    "a Boltzmann equilibrium is nearly Nash",
    "Its exploitability is at most tau log|A|/(1 - gamma), and the map stretches no distance by more than q.",
    source=_SOURCE,
    hypotheses=(Hypothesis("q < 1", _CONTRACTS),),
    conclusion=all_of(
        up_to(m.exploitability, m.EXPLOITABLE, "exploitability"), up_to(m.stretch, m.contraction, "stretch")
    ),
    twin=Twin("it is a Nash equilibrium", up_to(m.exploitability, 0, "exploitability")),
    reading=("the stretch is taken among the uniform law and the laws on one of the first eight states",),
)

SINGLE_PATH = claim(
    "marl.mfg-single-path",
    "one path finds the equilibrium",
    "Q-learning with a softmax policy and a running estimate of the law tends to the Boltzmann equilibrium.",
    kind="property",
    source=_SOURCE,
    hypotheses=BOUNDS.hypotheses,
    conclusion=at_most(m.path_error, tolerance, "distance from the equilibrium"),
    twin=Twin("the final error is a thousandth", at_most(m.path_error, tolerance / 1000, "distance")),
    reading=("our version of the algorithm, in one seeded run; no sample complexity is tested",),
)
