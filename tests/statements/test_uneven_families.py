"""Families whose members differ in size. Each witness is checked again in plain numpy."""

import contextlib
import io
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest

import lemmalab
from lemmalab.theory.language.conditions import at_witness
from lemmalab.theory.language.lemma import markdown

PLAYERS = ["N: integer in [1, 3]", "m[i]: integer in [1, 3] for i in 1..N"]
GAME = [*PLAYERS, "p[i], q[i]: simplex(m[i]) for i in 1..N"]
CONTROL = ["n, T: integer in [1, 2]", *PLAYERS, "B[i]: matrix(n, m[i]) for i in 1..N", "x0: vector(n)"]
LOOP = [
    "x[0] = x0",
    "u[t, i] = B[i].T @ x[t] for t in 0..T-1 for i in 1..N",
    "x[t+1] = x[t] + sum(B[i] @ u[t, i] for i in 1..N) for t in 0..T-1",
]
DISTANCE = "norm(kron(p[i] for i in 1..N) - kron(q[i] for i in 1..N), 1)"


def judged(variables, claim, **keys):
    return lemmalab.check(lemmalab.statement(vars=variables, claim=claim, **keys), budget=900)[0]


def members(family):
    return [np.vectorize(lambda x: float(Fraction(x)))(value) for value in family.values()]


def script_output(result):
    with contextlib.redirect_stdout(io.StringIO()) as shown:
        exec(result.rendering.files[".witness.py"], {})
    return shown.getvalue()


@pytest.mark.usefixtures("search_alone")
def test_a_true_lemma_is_searched_at_every_number_of_players():
    result = judged(GAME, f"{DISTANCE} <= sum(norm(p[i] - q[i], 1) for i in 1..N)")
    assert result.verdict.word == "supported"
    assert {sizes["N"] for sizes in result.search["sizes"]} == {1, 2, 3}
    assert any(sizes["N"] == 2 and sizes["m[1]"] != sizes["m[2]"] for sizes in result.search["sizes"])


def test_a_witness_has_whole_families():
    result = judged(
        GAME, f"{DISTANCE} <= max(norm(p[i] - q[i], 1) for i in 1..N)", assume=["m[i] >= i + 1 for i in 1..N"]
    )
    p, q = members(result.witness["p"]), members(result.witness["q"])
    assert result.verdict.word == "refuted"
    assert list(map(len, p)) == list(result.witness["m"].values()) == [2, 3]
    assert abs(reduce(np.kron, p) - reduce(np.kron, q)).sum() > max(abs(a - b).sum() for a, b in zip(p, q, strict=True))
    assert script_output(result).endswith("is False\n")


def test_a_split_index_keeps_its_place_in_the_witness():
    variables = [*CONTROL, "w[t, i]: vector(m[i]) for t in 0..T for i in 1..N"]
    result = judged(variables, "sum(w[0, i] @ u[0, i] for i in 2..N if w[T, i][1] > 0) <= 0", let=LOOP)
    assert (result.verdict.word, set(result.witness["w"])) == ("refuted", {"0,1", "1,1", "0,2", "1,2"})
    assert "{w}_{0,2} =" in result.rendering.files[".witness.tex"]
    assert script_output(result).endswith("is False\n")


@pytest.mark.parametrize(
    ("variables", "claim", "keys"),
    [
        (CONTROL, "x[T] == mpow(eye(n) + S.T @ S, T) @ x0", {"let": [*LOOP, "S = stack(B[i].T for i in 1..N)"]}),
        (
            CONTROL,
            "block([[B[i].T @ B[j] for j in 1..N] for i in 1..N]) << N * blockdiag(B[i].T @ B[i] for i in 1..N)",
            {},
        ),
        (CONTROL, "grad(sum(norm(B[j], 'fro')^2 * j for j in 1..N), B[i]) == 2 * i * B[i] for i in 1..N", {}),
        (GAME, "E(a[i]) == p[i] @ seq(m[i]) for i in 1..N", {"random": ["a[i] ~ categorical(p[i]) for i in 1..N"]}),
        (
            GAME,
            "Pr(all(a[i] == 1 for i in 1..N)) == prod(p[i][1] for i in 1..N)",
            {"random": ["a[i] ~ categorical(p[i]) for i in 1..N"]},
        ),
        (
            [*GAME, "r: vector(prod(m[i] for i in 1..N))"],
            "max(U(i, y) for y in simplex(m[i])) >= r @ kron(p[j] for j in 1..N) for i in 1..N",
            {"let": ["U(i, y) = r @ kron(y if j == i else p[j] for j in 1..N)"]},
        ),
    ],
)
@pytest.mark.usefixtures("search_alone")
def test_true_statements_are_supported(variables, claim, keys):
    assert judged(variables, claim, **keys).verdict.word == "supported"


def test_no_proof_reads_the_sizes_as_equal():
    assert judged(GAME, "norm(p[1])^2 == p[1] @ p[1]").verdict.word == "supported"


def test_the_lemma_shows_each_member_with_its_size():
    case = lemmalab.statement(
        vars=[*GAME, "r: vector(prod(m[j] for j in 1..N))"], claim="trace(eye(m[k])) >= 1 for k in 1..N"
    )
    text = markdown(case.written[0].statement)
    assert all(part in text for part in (r"\mathbb{R}^{m_{i}}", r"\prod_{j=1}^{N} m_{j}", "I_{m_{k}}"))


@pytest.mark.parametrize("change", [{"N": 4}, {"N": 1.5}, {"p": ["1"]}])
def test_a_witness_of_another_form_is_refused(change):
    statement = lemmalab.statement(vars=GAME, claim="p[1] <= q[1]").written[0].statement
    witness = {"N": 1, "m": {"1": 1}, "p": {"1": ["1"]}, "q": {"1": ["1"]}}
    assert at_witness(statement, witness).witness == witness
    with pytest.raises(ValueError, match=r"witness is of no|does not have the members"):
        at_witness(statement, witness | change)


@pytest.mark.parametrize(
    ("variables", "claim", "keys", "message"),
    [
        (
            GAME,
            "p[i] @ q[j] <= 1 for i in 1..N for j in 1..N",
            {},
            r"when N = 2: .* m\[1\] and .* m\[2\]",
        ),
        (GAME, "p[i + 1] >= 0 for i in 1..N", {}, r"no member p\[2\]"),
        ([*GAME, "k: integer in [1, 3]"], "p[k] >= 0", {}, "differ in size"),
        (["N: integer in [1, inf)", *GAME[1:]], "sum(m[i] for i in 1..N) <= O(1)", {}, "give N an upper end"),
        (["m[i]: integer in [0, 2] for i in 1..2", "x: vector(m[1])"], "x <= x", {}, "at least 1"),
    ],
)
def test_faults(variables, claim, keys, message):
    with pytest.raises(lemmalab.InvalidInput, match=message):
        lemmalab.statement(vars=variables, claim=claim, **keys)


@pytest.mark.parametrize(
    "claim",
    ["sum(1 for j in 1..i + 3 for i in 1..N) == (i + 3) * N", "sum(1 for j in 1..9 if j < i for i in 1..N) == 0"],
)
def test_a_later_loop_does_not_hide_a_name_from_an_earlier_one(claim):
    variables = ["N: integer in [2, 2]", "m[i]: integer in [1, 2] for i in 1..N", "x[i]: vector(m[i]) for i in 1..N"]
    (result,) = lemmalab.check(lemmalab.statement(vars=variables, claim=f"{claim} for i in 1..1"), budget=200)
    assert result.verdict.word in ("proved", "supported")


@pytest.mark.usefixtures("search_alone")
def test_the_points_along_which_a_constant_grows_have_whole_families():
    result = judged([*PLAYERS, "x[i]: vector(m[i]) for i in 1..N"], "sum(norm(x[i])^2 for i in 1..N) <= O(1)")
    assert set(result.search["growth"]["points"][0]) == {"N", "m", "x", "O_1"}
