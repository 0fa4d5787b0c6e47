"""The block formulas for costs, and the constants built on them, against dense computations."""

import numpy as np
import pytest
import scipy.linalg
from games import arrays, case, dense_cost, extended, random_document

from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field import observed
from lemmalab.theory.families.mean_field.model import l
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.engine.solve import solve
from lemmalab.verify.families.mean_field import costs
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.report import records

pytestmark = pytest.mark.usefixtures("bits")


@pytest.mark.parametrize("seed", range(4))
def test_cost_gradient_and_best_offset(seed):
    rng = np.random.default_rng(seed)
    game = parse_case(random_document(rng), "random")
    F, C = rng.uniform(-0.25, 0.25, (6, 6)), rng.standard_normal(6)
    given = {inner.F_faced: Matrix.point(F), inner.F_held: Matrix.point(F), inner.C_faced: Matrix.point(C)}
    for position, view in enumerate(Instance(game).view.given(given).each(l)):
        system = extended(arrays(game), position, F)
        p = system.B.shape[1]
        K, offset = rng.uniform(-0.1, 0.1, (p, 8)), rng.standard_normal(p)
        view = view.given({inner.K_held: Matrix.point(K), inner.K_start: Matrix.point(K)})
        loop = costs.held(view)
        total = loop.linear_cost() + loop.steady_cost(Matrix.point(offset), costs.limit(view))
        assert float(total) == pytest.approx(dense_cost(system, K, offset, C), rel=1e-11)

        def linear(gain, system=system, p=p):
            return dense_cost(system, gain, np.zeros(p), np.zeros(6))

        slopes = [(linear(K + d) - linear(K - d)) / 2e-6 for d in 1e-6 * np.eye(K.size).reshape(-1, p, 8)]
        np.testing.assert_allclose(loop.gradient().floats.ravel(), slopes, atol=1e-6)  # central differences
        assert float(view[inner.J_start1]) == pytest.approx(linear(K), rel=1e-11)
        assert float(view[inner.Gap1]) == pytest.approx(linear(K) - linear(view[inner.K_best].floats), rel=1e-9)
        covariance = scipy.linalg.solve_discrete_lyapunov(system.A - system.B @ K, system.Sig)
        assert float(loop.covariance_norm()) == pytest.approx(np.linalg.norm(covariance, 2), rel=1e-11)
        best, least = view[observed.offset_best].floats.ravel(), float(view[inner.J_least2])
        rise = (offset - best) @ view[inner.hessian].floats @ (offset - best) / 2
        assert dense_cost(system, K, offset, C) == pytest.approx(least + rise, rel=1e-10)
        assert dense_cost(system, K, np.zeros(p), C) == pytest.approx(float(view[inner.J_start2]), rel=1e-10)


def test_a_large_covariance_is_bracketed():
    game = parse_case(random_document(np.random.default_rng(0), L=21, coupling=0.05), "large")
    root = Instance(game).view
    view = root.given({inner.F_faced: eq.F}).each(l)[0]
    system = extended(arrays(game), 0, root[eq.F].floats)
    covariance = scipy.linalg.solve_discrete_lyapunov(system.A - system.B @ view[eq.K1].floats, system.Sig)
    assert view[inner.covariance_norm].contains(np.linalg.norm(covariance, 2))


# Computed independently, in double precision, and quoted to two or three digits.
@pytest.mark.parametrize(
    ("name", "population", "expected"),
    [
        ("chain3", "a", {"Gap1": 0.419, "mu": 11.3, "lambda1": 9.80, "phi1": 129, "rho1": 0.0428, "r1": 2.7e-7}),
        ("chain3", "c", {"eta1": 7.8e-5, "R1": 6.4e4, "k1": 4.4e27}),
        ("ring3", "c", {"mu": 9.11, "phi1": 533, "k1": 5.8e27, "Gap2": 0.231, "nu": 4.95, "R2": 11, "k2": 5.1e18}),
        ("chain3", "a", {"lambda2": 6.68, "r2": 4.7e-5, "eta2": 0.079, "R2": 8, "D2": 0.371, "D5": 5.64}),
        ("chain3", None, {"T1_wide": 0.318, "S1": 7, "S2": 7, "eps1": 1.4e-3, "eps1_repaired": 4.4e-6, "D4": 7.33}),
        ("ring3", None, {"S2": 8, "D3": 2.50, "D4": 8.64}),
    ],
)
def test_magnitudes(name, population, expected):
    found = records.solution(solve(case(name)))["quantities"]
    assert {key: found[key][population] if population else found[key] for key in expected} == pytest.approx(
        expected, rel=0.02
    )
