"""Laws, expectations and relations that hold almost surely: their values in three arithmetics, and their verdicts.

The expected values are closed forms, or sums written out in numpy.
"""

import contextlib
import io
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq
from scipy import stats

import lemmalab
from lemmalab.theory.language.lemma import markdown
from lemmalab.theory.language.script import script
from lemmalab.verify.engine.instance import Instance
from lemmalab.verify.kernel import entries, sampling
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import NoValue, Undefined
from lemmalab.verify.search.space import Space

VARS = ["a: real", "v: vector(3)", "S: psd(3)", "p: simplex(3)", "P: stochastic(3, 3)"]
RANDOM = [
    "z ~ normal(a, 2)",
    "g ~ normal(v, S)",
    "u ~ sphere(3)",
    "b ~ ball(3)",
    "y ~ uniform(-1, 3)",
    "c ~ bernoulli(p[1])",
    "k ~ categorical(p)",
    "r[i] ~ rademacher() for i in 1..20",
    "j[i] ~ categorical(p) for i in 1..20",
    "w[t] ~ normal(0, 1) for t in 0..2",
    "s[0] ~ categorical(p)",
    "s[t+1] ~ categorical(P[s[t], :]) for t in 0..2",
    "mixed ~ normal(z + v[k], k)",
]
LET = [
    "x[0] = z",
    "x[t+1] = 2 * E(x[t]^2) + a * x[t] + w[t] for t in 0..2",
    "h(e) = E(e * w[0])",
    "step(e) = a * e + w[0]",
    "best[t] = argmin(v[i] + (i - s[t])^2 for i in 1..3) for t in 0..3",
]
# The last entry of p is 0 at the first point, and S is singular there.
POINTS = [
    {
        "a": "1/2",
        "v": ["1", "-2", "1/4"],
        "S": [["1", "2", "0"], ["2", "4", "0"], ["0", "0", "3"]],
        "p": ["1/4", "3/4", "0"],
        "P": [["1/2", "1/2", "0"], ["1/8", "1/8", "3/4"], ["1", "0", "0"]],
    },
    {
        "a": "-3/4",
        "v": ["1/2", "3", "-1/3"],
        "S": [["2", "1", "0"], ["1", "2", "-1"], ["0", "-1", "5"]],
        "p": ["1/2", "1/3", "1/6"],
        "P": [["1/3", "1/3", "1/3"], ["0", "1", "0"], ["1/5", "3/5", "1/5"]],
    },
]
mpow = np.linalg.matrix_power


def mean_field(a, steps=3, **_):
    mean, variance = a, 2
    for _ in range(steps):
        mean, variance = 2 * (mean**2 + variance) + a * mean, a * a * variance + 1
    return [mean, variance]


def best_responses(v, p, P, **_):
    best = np.array([np.argmin(v + (np.arange(3) - s) ** 2) + 1 for s in range(3)])
    return sum(p @ mpow(P, t) @ best for t in range(4))


def quartic(v, S, **_):
    return (v @ v + np.trace(S)) ** 2 + 2 * np.trace(S @ S) + 4 * v @ S @ v


FINITE = {
    "[E(c), Var(c), Pr(k >= 2), E(r[1] * r[2]), Pr(r[1] + r[2] == 0)]": lambda p, **_: [
        *(p[0], p[0] * (1 - p[0]), 1 - p[0], 0, 0.5)
    ],
    "E(1 / p[k])": lambda p, **_: (p > 0).sum(),
    "[Pr(s[3] == i) for i in 1..3]": lambda p, P, **_: p @ mpow(P, 3),
    "E(sum(best[t] for t in 0..3))": best_responses,
    "E(sum(v[i] for i in 1..k))": lambda v, p, **_: p @ np.cumsum(v),
    "E(r[k] * r[1]) + E(exp(r[1]))": lambda p, **_: p[0] + math.cosh(1),
    "E(sum((v[j[i]] - E(v[j[i]]))^2 for i in 1..3))": lambda v, p, **_: 3 * (p @ v**2 - (p @ v) ** 2),
    "grad(E((a - k)^2), a)": lambda a, p, **_: 2 * (a - p @ [1, 2, 3]),
}
POLYNOMIAL = {
    "[E(z^4), Var(z), E(y^3), Var(y), E(abs(z - a)^2)]": lambda a, **_: [a**4 + 12 * a * a + 12, 2, 5, 4 / 3, 2],
    "E(outer(g, g))": lambda v, S, **_: S + np.outer(v, v),
    "E(norm(g)^4)": quartic,
    "E(vec(hadamard(outer(g, v), outer(v, g))))": lambda v, S, **_: np.outer(v, v) * (S + np.outer(v, v)),
    "[E(u[1]^2 * u[2]^4), E(norm(b) * norm(b)), E(b[1]^4), E((2 * norm(u))^2)]": lambda **_: [1 / 35, 0.6, 3 / 35, 4],
    "[E(mixed), E(mixed * z), Var(mixed)]": lambda a, v, p, **_: [
        *(a + p @ v, 2 + a * a + a * p @ v, 2 + p @ v**2 - (p @ v) ** 2 + p @ [1, 2, 3])
    ],
    "[E(x[1]), Var(x[1])]": lambda a, **_: mean_field(a, 1),
    "[E(x[3]), Var(x[3])]": mean_field,
    "[h(w[0]), h(z), h(a), E(h(w[0]) * z)]": lambda a, **_: [1, 0, 0, a],
    "E(iterate(step, z, 2)^2)": lambda a, **_: a**4 * (a * a + 2) + (a + 1) ** 2,
    "E(z^2 if c == 1 else y)": lambda a, p, **_: p[0] * (a * a + 2) + 1 - p[0],
    "E(det([[z, y], [y, z]]))": lambda a, **_: a * a + 2 - 7 / 3,
    "[E(sum(r[i] for i in 1..20)^2), E(sum(r[i] for i in 1..6)^4)]": lambda **_: [20, 3 * 36 - 2 * 6],
    "E(sum(v[j[i]] for i in 1..20) / 20)": lambda v, p, **_: p @ v,
}
SAMPLED = {
    "E(abs(w[0]) + sqrt(y + 1))": lambda **_: math.sqrt(2 / math.pi) + 4 / 3,
    "[E(norm(b)), E(abs(u[1])), Pr(z > 1)]": lambda a, **_: [0.75, 0.5, stats.norm.sf(1, a, 2**0.5)],
    "E((abs(w[0]) - 50 * E(abs(w[1]))) * c)": lambda p, **_: -49 * math.sqrt(2 / math.pi) * p[0],
    "Var(sum(v[j[i]] for i in 1..20))": lambda v, p, **_: 20 * (p @ v**2 - (p @ v) ** 2),
}


def prepared(expression):
    case = lemmalab.statement(vars=VARS, random=RANDOM, let=LET, claim=f"({expression}) == ({expression})")
    return case, case.written[0].statement


def numbers(point):
    return {name: np.vectorize(lambda text: float(Fraction(text)))(value) for name, value in point.items()}


def in_kernel(case, statement, point):
    """The entries, and whether no float had a part in them."""
    with ctx.workprec(128):
        view = Instance(case).view.at_point({x.symbol: point[x.symbol.name] for x in statement.variables}, {})
        value, rigorous = view.read(statement.claim[0].left)
    return entries.of(value) if isinstance(value, Matrix) else [value], rigorous


def in_floats(statement):
    def batch(name):
        stacked = np.array([numbers(point)[name] for point in POINTS])
        return stacked.reshape(*stacked.shape, *[1] * (3 - stacked.ndim))

    with np.errstate(all="ignore"):
        walk = Space(statement, {}, np.random.default_rng(0)).walker(
            {x.symbol: batch(x.symbol.name) for x in statement.variables}
        )
        found = walk(statement.claim[0].left)
    return np.broadcast_to(found, (len(POINTS), *found.shape[1:]))


def in_script(statement, point, runs=10_000):
    names = {}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(script(statement, point).replace("runs=10_000", f"runs={runs}"), names)
    return np.ravel(names["left"])


@pytest.mark.parametrize("expression", FINITE | POLYNOMIAL)
def test_exact_values(expression):
    case, statement = prepared(expression)
    for point, batched in zip(POINTS, in_floats(statement), strict=True):
        expected = np.ravel((FINITE | POLYNOMIAL)[expression](**numbers(point)))
        found, rigorous = in_kernel(case, statement, point)
        assert rigorous
        for each in (
            [float(x) for x in found],
            batched,
            *([in_script(statement, point)] if expression in FINITE else []),
        ):
            np.testing.assert_allclose(np.ravel(each), expected, 1e-9, 1e-9)


def test_a_polynomial_in_normal_draws_has_a_rational_mean():
    assert in_kernel(*prepared("E((g @ g) * z^2)"), POINTS[0])[0] == [(fmpq(81, 16) + 8) * fmpq(9, 4)]


@pytest.mark.parametrize("expression", SAMPLED)
def test_sampled_values(expression):
    case, statement = prepared(expression)
    expected = np.ravel(SAMPLED[expression](**numbers(POINTS[1])))
    found, rigorous = in_kernel(case, statement, POINTS[1])
    assert not rigorous
    for ball, value in zip(found, expected, strict=True):
        assert ball.contains(arb(float(value)))
        assert ball.rad() < abs(value) / 2
    np.testing.assert_allclose(np.ravel(in_floats(statement)[1]), expected, 0.2)


@pytest.mark.parametrize("expression", ["[E(x[1]), Var(x[1])]", "E(outer(g, g))", *list(SAMPLED)[:2]])
def test_the_script_samples_continuous_laws(expression):
    expected = np.ravel((POLYNOMIAL | SAMPLED)[expression](**numbers(POINTS[0])))
    np.testing.assert_allclose(in_script(prepared(expression)[1], POINTS[0], 1000), expected, 0.15, 0.15)


@pytest.mark.parametrize(
    "expression", ["E(1 / (k - 1))", "E(log(z))", "E(sqrt(y)^2)", "E(v[k + 2])", "Pr(1 / c > 0)", "E(sqrt(z) * 0)"]
)
def test_no_value_at_some_outcomes(expression):
    case, statement = prepared(expression)
    with pytest.raises(Undefined):
        in_kernel(case, statement, POINTS[0])
    assert np.isnan(in_floats(statement)).all()


@pytest.mark.parametrize(
    "expression", ["E(exp(9 * w[0]))", "E(pos(w[0] - 40))", "E(1 / w[0]^2)", "E(w[1] + 1e12 * pos(w[0] - 6))"]
)
def test_a_mean_that_rare_outcomes_carry_is_not_estimated(expression):
    with pytest.raises(NoValue, match="a few sampled outcomes"):
        in_kernel(*prepared(expression), POINTS[0])


@pytest.mark.parametrize(("count", "runs"), [(0, 500), (1, 500), (30, 20_000), (500, 500), (500, 1000)])
def test_the_interval_for_a_probability_keeps_its_level(count, runs):
    interval = sampling.probability_interval(count, count, runs)
    low, high = (max(0, min(1, float(end))) for end in (interval.lower(), interval.upper()))
    assert count == 0 or 1e-13 < stats.binom.sf(count - 1, runs, low) + 1e-12 * (count == 1) < 1e-9
    assert count == runs or 1e-13 < stats.binom.cdf(count, runs, high) < 1e-9


def judged(claim, random, budget=500, **keys):
    case = lemmalab.statement(claim=claim, random=random, **{"vars": ["a: real in [1, 2]"], **keys})
    return lemmalab.check(case, budget=budget)[0]


NORMAL, UNIFORM, SIGNS = ["w ~ normal(0, 1)"], ["w ~ uniform(-1, 1)"], ["s[i] ~ rademacher() for i in 1..3"]


@pytest.mark.parametrize(
    ("claim", "random", "word", "sampled"),
    [
        ("E((a * w)^4) <= 2 * a^4", NORMAL, "refuted", False),
        ("E((a * w)^4) < 3 * a^4", NORMAL, "refuted", False),
        ("E(outer([w, a], [w, a])) << a^2 * eye(2)", NORMAL, "supported", False),
        ("E(outer([w, a], [w, a])) << a * eye(2)", NORMAL, "refuted", False),
        ("E(abs(a * w)) <= a", NORMAL, "supported", True),
        ("E(abs(a * w)) <= a / 2", NORMAL, "suspect", True),
        ("E(abs(a * w)) == a / 2", UNIFORM, "inconclusive", True),
        ("Pr(w > a) <= exp(-a^2 / 2) / 2", NORMAL, "supported", True),
        ("sum(s[i] for i in 1..3) <= 3 * a", SIGNS, "supported", False),
        ("sum(s[i] for i in 1..3) <= 2 * a", SIGNS, "refuted", False),
        ("w <= 4 * a", NORMAL, "refuted", False),
        ("w^2 <= a^2", UNIFORM, "supported", True),
        ("w != 0", UNIFORM, "supported", True),
        ("E(w) <= 1", ["w ~ bernoulli(a - 1/2)"], "inconclusive", False),
    ],
)
def test_verdicts(claim, random, word, sampled):
    result = judged(claim, random)
    assert result.verdict.word == word
    assert any(line.startswith("sampled") for line in result.scope) == sampled


@pytest.mark.usefixtures("search_alone")
def test_a_hypothesis_is_not_met_by_holding_at_sampled_outcomes():
    assert judged("a <= 3/2", UNIFORM, assume=["a * w <= 3/2"]).verdict.word == "supported"
    assert judged("a <= 5/4", UNIFORM, assume=["a * w <= 3/2"]).verdict.word == "refuted"


def test_a_tested_probability_is_rechecked_on_the_same_draws(cli, tmp_path):
    path = tmp_path / "tail.toml"
    path.write_text(
        'model = "statement"\nvars = ["a: real in [1, 2]"]\nrandom = ["w ~ normal(0, 1)"]\n'
        'claim = "Pr(abs(w) > a) <= exp(-2 * a^2)"\n'
    )
    assert cli("check", path, "--budget", 500, "--out", tmp_path / "out").code == 1
    (certificate,) = (tmp_path / "out").glob("*.cert.json")
    assert cli("recheck", certificate).code == 0
    certificate.write_text(certificate.read_text().replace("exp(-2 * a^2)", "2 * exp(-a^2 / 2)"))
    assert cli("recheck", certificate).code == 1


def test_draws_and_averages_are_printed_as_in_a_paper():
    text = markdown(prepared("E(z) + Var(x[1]) * Pr(k == 1) + c")[1])
    for part in (
        r"z \sim \mathcal{N}(a, 2)",
        r"s_{0} \sim \operatorname{Categorical}(p)",
        r"\mathbb{E}[z] + \operatorname{Var}(x_{1}) \Pr(k = 1) + c",
        "almost surely",
    ):
        assert part in text


@pytest.mark.parametrize(
    ("random", "claim", "message"),
    [
        (["w ~ gaussian(0, 1)"], "E(w) == 0", "the laws are normal"),
        (["w ~ normal(zeros(2), 1)"], "E(w) == 0", "its covariance matrix"),
        (["w ~ sphere(2)"], "Var(w) == 0", "Var takes a scalar"),
        (NORMAL, "Pr(w) == 0", "Pr takes one relation"),
        (NORMAL, "E(normal(0, 1)) == 0", "name a draw from it under random"),
        (["w ~ normal(a, 1)"], "grad(E(w), a) == 1", "the law of a draw depends on the variable"),
        (NORMAL, "E(iterate(centred, w, 2)) == 0", "iterate cannot average over its own state"),
    ],
)
def test_faults(random, claim, message):
    with pytest.raises(lemmalab.InvalidInput, match=message):
        lemmalab.statement(vars=["a: real"], random=random, let=["centred(x) = x - E(x)"], claim=claim)
