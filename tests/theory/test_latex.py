"""The printer keeps order and meaning, text stays text, and documents compile and fit the page."""

import re
import shutil
import subprocess
from fractions import Fraction

import pytest
import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Number, Size, Symbol
from lemmalab.theory.families.mean_field import equilibrium as eq
from lemmalab.theory.families.mean_field import inner_loop as inner
from lemmalab.theory.families.mean_field.claims.fixed_point import WRONG_FIXED_POINT
from lemmalab.theory.families.mean_field.derivations.topics import TOPICS
from lemmalab.theory.families.mean_field.model import CU, B, k, n
from lemmalab.theory.latex.document import document
from lemmalab.theory.latex.numbers import Entry, Numbers
from lemmalab.theory.latex.printer import FLAT, latex
from lemmalab.theory.latex.text import escape

size = sympy.Symbol("n")
A, C = (Symbol(name, name, "", (size, size)) for name in "AC")
x, y = (Symbol(name, name, "", (size,)) for name in "xy")
a, b, c = (Symbol(name, name, "") for name in "abc")
AWKWARD = '\\input{x} $5 & 10% #1 a_b ^~ [*] <|> "q" !` -- Başar Łódź αΩ ≤ 中文 😀 \x00\u202e e\u0301 \n\n' + "W" * 90

needs_tex = pytest.mark.skipif(shutil.which("pdflatex") is None, reason="pdflatex is not installed")


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (CU + B.T @ eq.P @ B, r"C_U^{l} + B^{l\top} P^{l} B^{l}"),
        (a - (b + c), "a - (b + c)"),
        (a - b * c - (-a), "a - b c - (-a)"),
        (a * -b, "a (-b)"),
        (a + Number(-2), "a + (-2)"),
        ((-a) ** 2, "(-a)^{2}"),
        ((a**b) ** c, "(a^{b})^{c}"),
        (2 * Number(3), r"2 \cdot 3"),
        (2 * Number(Fraction(1, 3)), r"2 \cdot \tfrac{1}{3}"),
        (a / (b / c), r"\frac{a}{b/c}"),
        (Size(n) ** 2, "(m L)^{2}"),
        ((A @ C).T, r"(A C)^{\top}"),
        (fn.inverse(A.T), r"(A^{\top})^{-1}"),
        (eq.F.T, r"(F^*)^{\top}"),
        (inner.mu**2, r"(\mu^{l})^{2}"),
        (eq.V.at(k), "V^{k}"),
        (x @ A @ y, r"x^{\top} A y"),
        ((A @ x) @ y, r"(A x)^{\top} y"),
        (fn.stein(A, A, C) @ A, r"\Bigl(\sum_{j \ge 0} A^{j} A C^{j}\Bigr) A"),
    ],
)
def test_order_and_brackets(term, expected):
    assert latex(term) == expected


@pytest.mark.parametrize(
    ("term", "expected"),
    [(a / (b * c), "a/(b c)"), (a / b * c, "(a/b) c"), (a / (b / c), "a/(b/c)"), (a / b / c, "(a/b)/c")],
)
def test_slashes_are_never_ambiguous(term, expected):
    assert FLAT(term).solid == expected


def test_escaped_text_is_ascii_and_holds_only_known_commands():
    escaped = escape(AWKWARD)
    assert escaped.isascii()
    assert "\\input" not in escaped
    assert not re.search(r"(?<!\\)[$%&#_]|\n", escaped)
    assert escape("Başar 中") == r"Ba\c{s}ar {[}U+4E2D{]}"


def numbers(names, rows, columns):
    wide = "-1.234567e-105"
    entries = [Entry(eq.T1, (), (("0.2110617",),), "1e-15"), Entry(eq.T2, (), (("nan",),), None)]
    entries.append(Entry(eq.F, (), ((wide,) * columns,) * rows, "2.5e-12"))
    for name in names:
        entries += [Entry(each, (name,), ((wide,),), "1.2e-110") for each in (inner.sigma, inner.J_start1)]
        entries.append(Entry(inner.k1, (name,), (("8" * 40,),), None))
        entries.append(Entry(eq.K1, (name,), (("0.1234567",) * columns,) * 2, None))
        entries.append(Entry(eq.K2, (name,), (("0.5",),) * 3, "0"))
    return Numbers(AWKWARD, tuple(entries), AWKWARD)


def compiled(text, folder):
    (folder / "paper.tex").write_text(text, encoding="ascii")
    for options in (["-draftmode"], []):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", *options, "paper.tex"]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        assert run.returncode == 0, run.stdout[-1500:]
    log = (folder / "paper.log").read_text(errors="replace")
    return re.findall(r"^.*(?:Overfull|undefined|multiply.defined|Missing character).*$", log, flags=re.MULTILINE)


@pytest.fixture(scope="module")
def everything():
    return [build() for build in TOPICS.values()]


@needs_tex
def test_the_whole_document_compiles_and_fits(everything, tmp_path):
    names = [AWKWARD, *(f"population {j}" for j in range(99))]
    assert compiled(document(everything, numbers=numbers(names, 100, 101)), tmp_path) == []


@needs_tex
def test_fragments_share_a_paper_with_a_narrow_page(everything, tmp_path):
    fragments = [
        document(everything, fragment=True),
        document(
            [everything[0], WRONG_FIXED_POINT()], numbers=numbers(["a", AWKWARD, "c", "d"], 12, 12), fragment=True
        ),
        document([], numbers=Numbers("no equilibrium", (), "none exists"), fragment=True),
    ]
    packages = re.search(r"\\usepackage\{.*\}", fragments[0].splitlines()[0])[0]
    paper = "\n".join(
        [r"\documentclass{article}", packages, r"\begin{document}\appendix", *fragments, r"\end{document}"]
    )
    assert compiled(paper, tmp_path) == []


def test_what_is_left_out_or_unverified_is_said():
    text = document([], numbers=numbers([f"p{j}" for j in range(100)], 100, 101))
    assert "the first 12 of 100 names" in text
    assert r"of $100 \times 101$ entries" in text
    assert r"\dagger" in text


def test_a_rejected_step_is_marked_and_output_is_repeatable(everything):
    assert r"\textbf{rejected}" in document([WRONG_FIXED_POINT()])
    assert r"\textbf{rejected}" not in document(everything)
    assert document([TOPICS["parameters"]()]) == document([TOPICS["parameters"]()])
