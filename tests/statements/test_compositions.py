"""Random compositions of sums, recursions, optima, expectations, limits and unknown functions.

Whatever a and b are, a <= max(a, b) is true and a > max(a, b) is false. `LEMMALAB_SEEDS` multiplies the cases.
"""

import os
import random
import re

import pytest

import lemmalab

VARIABLES = {
    "n": "integer in [1, 3]",
    "T": "integer in [1, 6]",
    "c": "real",
    "e": "real in (0, 1)",
    "v": "vector(n)",
    "q": "simplex(n)",
    "A": "stable(n)",
    "S": "pd(n)",
    "g": "vector(n) for t in 1..T",
    "f": "function(n)",
    "C": "convex_set(n)",
}
# In a form, $s is a scalar, $v a vector and $r a relation. # is a new name, bound as the key says in %s, %v and %r.
SCALARS = {
    "": "$s + $s; $s * $s; $s - $s; abs($s); tanh($s); sqrt(1 + $s^2); $v @ $v; norm($v); max($v); f($v); $s / (1 + e)"
    "; $v @ S @ $v; $s if $r else $s; logsumexp($v); $v[1]; min($s, $s)",
    "index": "sum(%s for # in 1..T); prod(%s for # in 1..2); max(%s for # in 1..T); sum(%s for # in 1..T if %r)",
    "time": "sum(e^# * %s for # in 0..inf); limit($s + %s / 2^# for # in 0..inf); sum(x[#] @ x[#] for # in 0..inf)",
    "s": "integral(%s for # in [0, 1]); min(%s + #^2 for # in [-1, 1]); integral(exp(-#) * %s for # in [0, inf])",
    "v": "max(%s for # in simplex(n)); min(%s + # @ # for # in vector(n)); max(# @ $v for # in vector(n) in [-1, 1])",
    "draws": "E(%s); Var(%s); Pr(%r)",
}
VECTORS = {
    "": "$v + $v; $s * $v; A @ $v; softmax($v); pos($v); grad(f, $v); prox(f, e, $v); proj(C, $v); proj_simplex($v)"
    "; $v if $r else $v; y[T]; limit(x[t] for t in 0..inf); expm(A) @ $v",
    "index": "sum(%v for # in 1..T)",
    "s": "integral(%v for # in [0, 1])",
    "v": "argmin(norm(# - $v)^2 + %s for # in simplex(n)); argmin(# @ $v + kl(#, q) / e for # in simplex(n))",
    "draws": "E(%v)",
}
RELATIONS = {
    "": "$s <= $s; $s > $s; not $r; $r or $r; $v in C",
    "index": "all(%r for # in 1..T)",
    "v": "any(%r for # in simplex(n))",
}
FORMS = {"s": SCALARS, "v": VECTORS, "r": RELATIONS}
BOUND = {
    "index": {"s": ["#"], "v": ["g[#]", "y[#]", "x[#]"]},
    "time": {"s": ["#"], "v": ["x[#]"]},
    "s": {"s": ["#"]},
    "v": {"v": ["#"]},
    "draws": {"s": ["b", "q[k]"], "v": ["w"]},
}
DRAWS = {"b": "rademacher()", "k": "categorical(q)", "w": "normal(zeros(n), S)"}


def formula(rng, sort, depth, leaves):
    if depth <= 0 or rng.random() < 0.1:
        if sort == "r":
            return f"({formula(rng, 's', 0, leaves)} < {formula(rng, 's', 0, leaves)})"
        return rng.choice(leaves[sort])
    key = rng.choice(list(FORMS[sort]))
    name, bound = f"z{depth}", BOUND.get(key, {})
    inner = {each: own + 3 * [x.replace("#", name) for x in bound.get(each, [])] for each, own in leaves.items()}

    def part(match):
        return formula(rng, match[2], depth - 1, inner if match[1] == "%" else leaves)

    form = rng.choice(FORMS[sort][key].split("; ")).replace("#", name)
    return f"({re.sub(r'([$%])([svr])', part, form)})"


def composition(seed, sign, depth):
    rng, leaves = random.Random(seed), {"s": ["c", "e", "2"], "v": ["v", "q", "g[1]"]}
    a, b = (formula(rng, "s", each, leaves) for each in (depth, 1))
    step = "y[T]"
    while "y[" in step:
        step = formula(rng, "v", 1, leaves | {"v": ["y_t", "g[t]"]})
    claim = f"{a} {sign} max({a}, {b})"
    let = ["x[0] = v", "x[t+1] = A @ x[t] for t in 0..inf"] if "x[" in claim + step else []
    let += ["y[0] = v", f"y[t] = {step.replace('y_t', 'y[t-1]')} for t in 1..T"] if "y[" in claim else []
    used = set(re.findall(r"\w+", " ".join([claim, *let])))
    draws = [f"{name} ~ {law}" for name, law in DRAWS.items() if name in used]
    used |= {"n", *re.findall(r"\w+", " ".join(draws)), *("T" if "g" in used else "")}
    variables = [f"{'g[t]' if name == 'g' else name}: {kind}" for name, kind in VARIABLES.items() if name in used]
    assume = ["convex(f)", "smooth(f, 1)"] if "f" in used else []
    return {"vars": variables, "random": draws, "let": let, "assume": assume, "claim": claim}


@pytest.mark.usefixtures("search_alone")
@pytest.mark.parametrize("seed", range(12 * int(os.environ.get("LEMMALAB_SEEDS", "1"))))
def test_no_composition_crashes_or_lands_on_the_wrong_side(seed):
    sign, wrong = ("<=", ("refuted", "suspect")) if seed % 2 else (">", ("proved", "certified", "supported"))
    (result,) = lemmalab.check(lemmalab.statement(**composition(seed, sign, 2)), budget=300)
    assert result.verdict.word not in wrong
