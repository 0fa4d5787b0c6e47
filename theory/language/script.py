"""A witness as a short numpy script that shows the violation without lemmalab.

It is written from the formulas, never from the user's text. Names keep only their plain letters and digits.
"""

import builtins
import keyword
import re
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import sympy

from lemmalab.theory.core.terms import Call, Identity, Number, Symbol, Term
from lemmalab.theory.core.traversal import children, mentioned, subterms
from lemmalab.theory.language.statement import Link, Statement

_OPENING = """# A counterexample from lemmalab, in floating point. Its certificate is exact.
import numpy as np
import numpy.linalg as la

"""
_SUM, _PRODUCT, _SIGNED, _ATOM = range(4)
_INFIX = {
    "add": (" + ", _SUM),
    **dict.fromkeys(("times", "entrywise_times"), (" * ", _PRODUCT)),
    **dict.fromkeys(("divide", "entrywise_divide"), (" / ", _PRODUCT)),
    **dict.fromkeys(("matmul", "dot"), (" @ ", _PRODUCT)),
}
# {0} and {1} are operands, and {all} is all of them.
_CALLS = {
    **{f"{kind}{name}": f"np.{name}({{0}})" for kind in ("", "entrywise_") for name in ("abs", "sqrt", "exp", "log")},
    **{name: f"np.{name}({{all}})" for name in ("outer", "kron", "trace", "diag", "sum", "ceil")},
    **{
        name: f"{name}({{all}})"
        for name in ("dlyap", "dare", "sqrtm", "kl", "softmax", "proj_simplex", "policy_matrix")
    },
    **{name: f"np.{name}([{{all}}])" for name in ("min", "max")},
    **dict.fromkeys(("power", "entrywise_power"), "np.float_power({all})"),
    **dict.fromkeys(("vector", "rows"), "np.array([{all}], dtype=float)"),
    "min_entry": "np.min({0})",
    "max_entry": "np.max({0})",
    "above": "np.vstack([{all}])",
    "beside": "np.hstack([{all}])",
    "ones": "np.ones_like({0})",
    "seq": "np.cumsum({0} + 1)",
    "rowmax": "np.reshape({0}, (len({1}), -1)).max(axis=1)",
    "entropy": "(-kl({0}, 1))",
    "inverse": "la.inv({0})",
    "det": "la.det({0})",
    "mpow": "la.matrix_power({0}, round({1}))",
    "norm": "la.norm({0}, 2)",
    "frobenius": "la.norm({0})",
    "norm_one": "la.norm({0}, 1)",
    "norm_infinity": "la.norm({0}, np.inf)",
    "nuclear": "la.norm({0}, 'nuc')",
    "sigma_min": "la.norm({0}, -2)",
    "svdvals": "la.svd({0}, compute_uv=False)",
    "eigvalsh": "la.eigvalsh({0})",
    "lambda_min": "la.eigvalsh({0})[0]",
    "lambda_max": "la.eigvalsh({0})[-1]",
    "spectral_radius": "np.abs(la.eigvals({0})).max()",
    "stabilizable": "stabilizable({all})",
}
_HELPERS = {
    "dlyap": "def dlyap(A, Q):\n    return la.solve(np.eye(A.size) - np.kron(A, A), Q.ravel()).reshape(A.shape)",
    "dare": (
        "def dare(A, B, Q, R):\n"
        "    G, one = B @ la.solve(R, B.T), np.eye(len(A))\n"
        "    P = Q + 1e-15 * (la.norm(Q) or 1) * one\n"
        "    for _ in range(60):  # each step doubles the horizon\n"
        "        M = la.inv(one + G @ P)\n"
        "        A, G, P = A @ M @ A, G + A @ M @ G @ A.T, P + A.T @ P @ M @ A\n"
        "    return P"
    ),
    "sqrtm": "def sqrtm(S):\n    w, V = la.eigh(S)\n    return V * np.sqrt(np.maximum(w, 0)) @ V.T",
    "kl": "def kl(p, q):\n    return sum(a * np.log(a / b) for a, b in np.broadcast(p, q) if a > 0)",
    "softmax": "def softmax(x):\n    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()",
    "proj_simplex": (
        "def proj_simplex(x):\n"
        "    return np.maximum(x - ((np.cumsum(np.sort(x)[::-1]) - 1) / np.arange(1, len(x) + 1)).max(), 0)"
    ),
    "policy_matrix": "def policy_matrix(pi):\n    return np.kron(np.eye(len(pi)), np.ones(pi.shape[1])) * pi.ravel()",
    "stabilizable": (
        "def stabilizable(A, B):\n"
        "    modes = [x for x in la.eigvals(A) if abs(x) >= 1]\n"
        "    return all(la.matrix_rank(np.hstack([A - x * np.eye(len(A)), B])) == len(A) for x in modes)"
    ),
    "iterate": "def iterate(step, x, steps):\n    for t in range(round(steps)):\n        x = step(x, t)\n    return x",
    "gradient": (
        "def gradient(change, like):\n"
        "    units = np.eye(np.size(like)).reshape(-1, *np.shape(like))\n"
        "    return np.reshape([change(unit) for unit in units], np.shape(like))"
    ),
}
_VERDICTS = {
    "<": "np.all(left < right)",
    "<=": "np.all(left <= right)",
    "==": "np.allclose(left, right, rtol=1e-11, atol=0)",
    "<<": "la.eigvalsh(right - left)[0] >= 0",
}


class _Writer:
    def __init__(self, statement: Statement) -> None:
        self.lines: list[str] = []
        self._taken = {*keyword.kwlist, *dir(builtins), *_HELPERS, "np", "la", "left", "right"}
        self._names: dict[Term, str] = {each.symbol: self.fresh(each.symbol.name) for each in statement.variables}
        self._variables, self._given = frozenset(self._names), statement.names
        self._uses = Counter(child for part in subterms(*statement.sides) for child in children(part))

    def fresh(self, wanted: str) -> str:
        name = re.sub(r"[^A-Za-z0-9_]", "", wanted)
        name = name if name[:1].isalpha() else f"x{name}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def code(self, term: Term, least: int = _SUM) -> str:
        """Parts that the user named, or that are long and recur, get lines of their own."""
        if term in self._names:
            return self._names[term]
        if isinstance(term, Symbol):
            return self._names.setdefault(term, self.fresh(term.name.split()[0]))
        text, binding = self._expression(term)
        if mentioned(term) <= self._variables and (term in self._given or (self._uses[term] > 1 and len(text) > 30)):
            self._names[term] = self.fresh(self._given.get(term, f"t{len(self.lines)}"))
            self.lines.append(f"{self._names[term]} = {text}")
            return self._names[term]
        return text if binding >= least else f"({text})"

    def _size(self, size: sympy.Expr) -> str:
        if size.is_Atom:
            return next(
                (name for x, name in self._names.items() if isinstance(x, Symbol) and x.name == str(size)), str(size)
            )
        parts = list(map(self._size, size.args))
        sign = {sympy.Add: " + ", sympy.Mul: " * ", sympy.Pow: " ** "}.get(size.func)
        return f"({sign.join(parts)})" if sign else f"min({', '.join(parts)})"

    def _zeros(self, term: Term) -> str:
        return (
            f"np.zeros(({', '.join(map(self._size, term.shape))}{',' * (len(term.shape) == 1)}))" if term.shape else "0"
        )

    def _expression(self, term: Term) -> tuple[str, int]:
        if isinstance(term, Number) and term.value.denominator == 1 and 2**31 < abs(term.value) < 10**308:
            return repr(float(term.value)), _ATOM if term.value > 0 else _SUM  # numpy's integers would overflow
        if isinstance(term, Number):
            return _literal(term.value), _ATOM if term.value.denominator == 1 and term.value >= 0 else _SUM
        if not isinstance(term, Call):
            return f"np.eye({self._size(term.shape[0])})" if isinstance(term, Identity) else self._zeros(term), _ATOM
        operation, (first, *others) = term.operation, term.operands
        if operation in _INFIX:
            sign, binding = _INFIX[operation]
            text = sign.join([self.code(first, binding), *(self.code(each, binding + 1) for each in others)])
            return text.replace(" + -", " - "), binding
        if operation in ("symmetric", "semidefinite", "definite"):
            return self.code(first, _ATOM), _ATOM
        if operation in ("negate", "transpose"):
            return (
                ("-" + self.code(first, _PRODUCT), _PRODUCT)
                if operation == "negate"
                else (self.code(first, _ATOM) + ".T", _ATOM)
            )
        operands = list(map(self.code, term.operands))
        if operation == "iterate":
            return "iterate(lambda {}, {}: {}, {}, {})".format(*operands), _ATOM
        if operation == "gradient":
            return f"gradient(lambda {operands[0]}: {operands[1]}, {self._zeros(term)})", _ATOM
        return _CALLS[operation].format(*operands, all=", ".join(operands)), _ATOM

    def compare(self, what: str, link: Link) -> None:
        sides = f"left, right = {self.code(link.left)}, {self.code(link.right)}"
        shown = f'print("{what}:", left, "{link.sign}", right, "is", {_VERDICTS[link.sign]})'
        self.lines += [sides, shown]


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return str(Fraction(value)).replace("/", " / ")


def script(statement: Statement, witness: Mapping[str, Any]) -> str:
    """Python that needs numpy alone. It prints both sides of each hypothesis and of the claim."""
    writer = _Writer(statement)
    for variable in statement.variables:
        value, symbol = _literal(witness[variable.symbol.name]), variable.symbol
        written = (
            f"np.array({value}, dtype=float)"
            if symbol.shape
            else value
            if variable.kind == "integer"
            else f"float({value})"
        )
        writer.lines.append(f"{writer.code(symbol)} = {written}")
    for number, line in enumerate(statement.assumptions, start=1):
        for link in line:
            writer.compare(f"hypothesis {number}", link)
    for link in statement.claim:
        writer.compare("claim", link)
    body = "\n".join(writer.lines)
    helpers = [f"\n{source}\n\n" for name, source in _HELPERS.items() if re.search(rf"\b{name}\(", body)]
    return _OPENING + "".join(helpers) + body + "\n"
