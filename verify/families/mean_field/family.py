"""The record that the engine finds."""

from lemmalab.theory.core.conclusions import ForEach, at_most
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import model
from lemmalab.theory.families.mean_field import observed as seen
from lemmalab.theory.families.mean_field import outer_loop as outer
from lemmalab.theory.families.mean_field.claims import (
    drifted_lqr,
    experiment,
    fixed_point,
    lemma1,
    lemma2,
    proposition1,
    theorem2,
    theorem3,
)
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.model import l
from lemmalab.verify.engine.family import Family, Instances, Parameter, Quantity, Reported, reported, template
from lemmalab.verify.engine.quantities import by_formula
from lemmalab.verify.engine.solve import Rate
from lemmalab.verify.families.mean_field import (
    contraction,
    costs,
    data,
    deviation,
    dissipativity,
    envelope,
    existence,
    instances,
    rates,
    rounds,
    samples,
    schedule,
    simulate,
)
from lemmalab.verify.families.mean_field.schema import MeanFieldCase

_COMPUTED = (
    *(data, existence, dissipativity, contraction, rates, costs, deviation),
    *(envelope, rounds, samples, schedule, simulate),
)
_RATES = (
    Rate(seen.F_spectral_radius.name, seen.F_spectral_radius),
    Rate(seen.T1_local.name, seen.T1_local, rough=True),
    *(Rate(symbol.name, symbol) for symbol in (seen.T1_rate, seen.T2_rate)),
)
_CONSTANTS = (
    *(eq.F_ball, eq.T1, eq.T2),
    *(eq.cost, eq.cost_finite, eq.gain_local, eq.gain_informed),
    *(inner.Gap1, inner.mu, inner.lambda1, inner.phi1, inner.rho1, inner.theta1),
    *(inner.r1, inner.eta1, inner.k1, inner.R1, inner.delta1),
    *(inner.Gap2, inner.nu, inner.lambda2, inner.phi2, inner.rho2),
    *(inner.r2, inner.eta2, inner.k2, inner.R2, inner.delta2),
    *(outer.T1_wide, outer.S1, outer.S2, outer.D2, outer.D3, outer.D4, outer.D5),
)

_FAMILY = Family(
    model="lq-mean-field",
    title="Multi-population linear-quadratic mean-field games",
    schema=MeanFieldCase,
    template=template(__package__, "lq-mean-field"),
    claims=(
        fixed_point.FIXED_POINT,
        proposition1.PRINTED,
        proposition1.REPAIRED,
        fixed_point.CONTRACTION,
        theorem2.PRINTED,
        theorem2.EXACT,
        drifted_lqr.DECOMPOSITION,
        drifted_lqr.CONSTANTS,
        lemma1.GAP,
        lemma1.NORM_STEP,
        lemma1.NORM,
        lemma1.REPAIRED,
        lemma2.PRINTED,
        lemma2.REPAIRED,
        theorem3.PRINTED,
        theorem3.REPAIRED,
        experiment.PRACTICAL,
    ),
    # A computed quantity replaces a formula of the same name, which it then guards.
    quantities=(
        *(Quantity(symbol, rule, id="value" if symbol == eq.P else None) for symbol, rule in eq.FORMULAS.items()),
        *by_formula(inner.CONSTANTS, inner.PRINTED, inner.ENVELOPE, outer.CONSTANTS, outer.PRINTED),
        *(quantity for module in _COMPUTED for quantity in module.QUANTITIES),
    ),
    reported=(
        *reported(eq.F, eq.C, eq.mean_limit, eq.P, eq.K1, eq.K2, essential=True),
        *_RATES,
        *reported(*_CONSTANTS),
        Reported("eps1", outer.eps1_outer),
        Reported("eps2", outer.eps2_outer),
        *(
            Reported(f"{symbol.name}_thm3", symbol, setting=outer.PRINTED_RUNS, variant="Theorem 3")
            for symbol in (inner.delta1, inner.delta2)
        ),
        *(
            Reported(f"{name}_repaired", symbol, setting=setting, variant="repaired")
            for name, symbol, setting in (
                ("k1", inner.k1, inner.REPAIRED),
                ("k2", inner.k2, inner.REPAIRED),
                ("eps1", outer.eps1_outer, outer.REPAIRED),
                ("S1", outer.S1, outer.REPAIRED),
                ("S2", outer.S2, outer.REPAIRED),
            )
        ),
    ),
    data=(
        *(model.A, model.B, model.Q, model.CU, model.W, model.omega, model.K0, model.N),
        *(model.CZ, model.beta, model.epsilon, model.delta),
    ),
    instances=Instances(instances.draw, instances.reduce),
    solvable=seen.unique_equilibrium,
    topics=TOPICS,
    opens_document=True,
    parameters={
        "epsilon": Parameter(("learning.epsilon",), claims=(lemma1.GAP.id, lemma1.NORM.id, lemma2.PRINTED.id)),
        "N": Parameter(("population.*.N",), claims=(theorem2.PRINTED.id,)),
        "k": Parameter(
            ("learning.k1", "learning.k2"),
            comparison=ForEach(l, at_most(seen.noise_observed, seen.noise_predicted, "gain error of sampled runs")),
        ),
    },
    experiment=simulate.experiment,
)
FAMILIES = (_FAMILY,)
