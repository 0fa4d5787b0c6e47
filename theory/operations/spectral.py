"""Norms, eigenvalues, singular values, roots of matrices, and the guards of symmetry and definiteness."""

from collections.abc import Callable
from typing import Any

import sympy

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core import shapes
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.records import ATOM, SUM, Cost, Function, Notation, NotDifferentiable, Operation, Sort
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Call, Term, Zero
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import scripted
from lemmalab.theory.latex.printer import FLAT
from lemmalab.theory.operations import rules


def _diagonalising(n: int, words: float, precision: float) -> float:
    refined = 130 * n**3 if precision > 1 and n <= 12 else 0
    return 600 + 6 * n**2 + refined + 0.05 * n**3.5 * words


_EIGENVALUES, SINGULAR_VALUES = Cost(10, _diagonalising), Cost(20, _diagonalising)
RADIUS_COST = Cost(20, lambda n, words, precision: precision * (2000 + 40 * n**2 + 1.5 * n**3 * precision**1.3))


def _spectral(name: str, sort: Sort, shape: Callable[[Shape], Shape], latex: str, numpy: str) -> Operation:
    """A function of the eigenvalues of a symmetric matrix, or of the singular values of any matrix."""
    sample, cost = ("S", _EIGENVALUES) if sort == "symmetric" else ("B", SINGULAR_VALUES)
    function = Function(name, (sort,))
    return Operation(name, shape, printer.function(latex), sample, function=function, numpy=Notation(numpy), cost=cost)


def _norm(name: str, kind: str, subscript: str, numpy: str, sample: str = "B", **others: Any) -> Operation:
    """The norm that is typed as norm(A, kind)."""
    return Operation(
        name,
        shapes.of_array,
        lambda show, A: printer.norm(show, A, subscript),
        sample,
        spelling=Notation(f"norm({{0}}, {kind})"),
        numpy=Notation(numpy),
        **others,
    )


def _length_change(term: Call, change: Term) -> Term:
    (operand,) = term.operands
    if len(operand.shape) == 2 and term.operation == "norm":
        raise NotDifferentiable("the spectral norm has no gradient where singular values meet")
    return (operand @ change if len(operand.shape) == 1 else fn.trace(operand.T @ change)) / term


def _guard(name: str, domain: Callable[[Term], list[Proposition]], cost: Cost) -> Operation:
    """An operation that returns its operand, and is undefined unless that has a property. It is never shown."""
    return Operation(
        name,
        shapes.square,
        lambda show, S: show(S),
        "S",
        spelling=Notation("{0}", SUM),
        numpy=Notation("{0}", first=ATOM),
        domain=domain,
        derivative=lambda term, change: change,
        symmetric=rules.always_symmetric,
        expanded=lambda S: S,
        cost=cost,
    )


def _definite(S: Term) -> list[Proposition]:
    return rules.positive(fn.lambda_min(S))


RECORDS = (
    # The spectral norm of a matrix, and the Euclidean norm of a vector.
    _norm(
        "norm",
        "2",
        "",
        "la.norm({0}, 2)",
        "x",
        function=Function("sigma_max", ("matrix",)),
        derivative=_length_change,
        cost=SINGULAR_VALUES,
    ),
    _norm("frobenius", "'fro'", "_F", "la.norm({0})", derivative=_length_change),
    _norm("norm_one", "1", "_1", "la.norm({0}, 1)"),
    _norm("norm_infinity", "inf", r"_\infty ", "la.norm({0}, np.inf)"),
    _norm("nuclear", "'nuc'", "_*", "la.norm({0}, 'nuc')", cost=SINGULAR_VALUES),
    _spectral("eigvalsh", "symmetric", lambda S: S[:1], r"\operatorname{eigvalsh}", "la.eigvalsh({0})"),
    _spectral("lambda_min", "symmetric", shapes.of_square, r"\lambda_{\min}", "la.eigvalsh({0})[0]"),
    _spectral("lambda_max", "symmetric", shapes.of_square, r"\lambda_{\max}", "la.eigvalsh({0})[-1]"),
    _spectral(
        "svdvals", "matrix", lambda A: (sympy.Min(*A),), r"\operatorname{svdvals}", "la.svd({0}, compute_uv=False)"
    ),
    _spectral("sigma_min", "matrix", shapes.of_array, r"\sigma_{\min}", "la.norm({0}, -2)"),
    Operation(
        "norm_p",
        lambda x, p: shapes.of_array(x),
        lambda show, x, p: printer.norm(show, x, f"_{{{FLAT(p).solid}}}"),
        "x u",
        spelling=Notation("norm({all})"),
        numpy=Notation("la.norm({all})"),
        domain=lambda x, p: rules.positive(p),
        cost=Cost(per_entry=30),
    ),
    Operation(
        "cond",
        shapes.of_array,
        printer.named("cond"),
        "B",
        function=Function("cond", ("matrix",)),
        numpy=Notation("la.cond({0})"),
        generic=lambda A: rules.positive(Call("sigma_min", A)),
        cost=SINGULAR_VALUES,
    ),
    _spectral("rank", "matrix", shapes.of_array, r"\operatorname{rank}", "la.matrix_rank({0})"),
    Operation(
        "pinv",
        lambda A: A[::-1],
        lambda show, A: scripted(show(A), "+"),
        "B",
        function=Function("pinv", ("matrix",)),
        numpy=Notation("la.pinv({0}, 1e-14)"),
        symmetric=rules.keeps_symmetry,
        cost=SINGULAR_VALUES,
    ),
    Operation(
        "spectral_radius",
        shapes.of_square,
        printer.named("spr"),
        "A",
        function=Function("spectral_radius", ("square",)),
        numpy=Notation("np.abs(la.eigvals({0})).max()"),
        cost=RADIUS_COST,
    ),
    Operation(
        "sqrtm",
        shapes.square,
        lambda show, S: scripted(show(S), "1/2"),
        "S",
        function=Function("sqrtm", ("semidefinite",)),
        numpy=Notation("sqrtm({0})"),
        helper="def sqrtm(S):\n    w, V = la.eigh(S)\n    return V * np.sqrt(np.maximum(w, 0)) @ V.T",
        symmetric=rules.always_symmetric,
        cost=SINGULAR_VALUES,
    ),
    # The lower triangular L with L L' = S.
    Operation("cholesky", shapes.square, printer.named("chol"), "S", domain=_definite),
    _guard("symmetric", lambda S: [Proposition(S, "==", S.T)], Cost()),
    _guard("semidefinite", lambda S: [Proposition(Zero(*S.shape), "<<", S)], _EIGENVALUES),
    _guard("definite", _definite, _EIGENVALUES),
)
