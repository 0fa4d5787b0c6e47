"""A witness as a short numpy script that shows the violation without lemmalab.

It is written from the formulas, never from the user's text. Names keep only their plain letters and digits.
"""

import builtins
import keyword
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import sympy

from lemmalab.theory.core.chance import OUTCOME
from lemmalab.theory.core.generators import defined_family, is_generator
from lemmalab.theory.core.records import ATOM, CASES, SUM, operations
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Compound, Identity, Number, Size, Symbol, Term
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.language.inner_problems import name_of
from lemmalab.theory.language.inner_script import inner_code
from lemmalab.theory.language.member_text import TABLE, member_code
from lemmalab.theory.language.statement import Link, Statement
from lemmalab.theory.language.variables import Variable
from lemmalab.theory.language.variants import at_variant
from lemmalab.theory.operations.generators import loops_text

_OPENING = """# A counterexample from lemmalab, in floating point. Its certificate is exact.
import numpy as np
import numpy.linalg as la

"""
# The source of each function that the numpy texts call, by its name.
_HELPERS = {
    each.helper.removeprefix("def ").partition("(")[0]: each.helper for each in operations().values() if each.helper
} | {"table": TABLE}
_OWN_NAMES = ("np", "la", "SimpleNamespace", "left", "right", "sides")  # which the script itself uses
_VERDICTS = {
    "<": "np.all(left < right)",
    "<=": "np.all(left <= right)",
    "==": "np.allclose(left, right, rtol=1e-11, atol=0)",
    "<<": "la.eigvalsh(right - left)[0] >= 0",
}


class _Writer:
    def __init__(self, statement: Statement) -> None:
        self.lines: list[str] = []
        self._taken = {*keyword.kwlist, *dir(builtins), *_HELPERS, *_OWN_NAMES}
        self._names: dict[Term, str] = {each.symbol: self.fresh(each.symbol.name) for each in statement.variables}
        self._variables, self._given = frozenset(self._names), statement.names
        self._random_families: dict[Symbol, Term] = {}
        self._uses = Counter(child for part in subterms(*statement.sides) for child in part.operands)
        self.operations = {part.operation for part in subterms(*statement.sides) if isinstance(part, Compound)}
        self.operations |= {"contains", "proj", "subgradient"} if "minimizes_over" in self.operations else set()

    def fresh(self, wanted: str) -> str:
        name = re.sub(r"[^A-Za-z0-9_]", "", wanted)
        name = name if name[:1].isalpha() else f"x{name}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def code(self, term: Term, least: int = CASES) -> str:
        """Parts that the user named, or that are long and recur, get lines of their own."""
        if term in self._names:
            return self._names[term]
        if isinstance(term, Symbol):
            return self._names.setdefault(term, self.fresh(term.typed_name))
        if is_call(term, "recursion") and OUTCOME in free_symbols(term):
            return self._of_outcome(term)
        if is_call(term, "expectation"):  # it needs the sequences around it at its own outcomes
            term = substitute(term, self._random_families)
        elif term in self._given and free_symbols(term) - self._variables == {OUTCOME}:
            return self._of_outcome(term)
        text, binding = self._expression(term)
        wanted = term in self._given or is_call(term, "recursion") or (self._uses[term] > 1 and len(text) > 30)
        if wanted and free_symbols(term) <= self._variables and not is_generator(term):
            self._names[term] = self.fresh(self._given.get(term, f"t{len(self.lines)}"))
            self.lines.append(f"{self._names[term]} = {text}")
            return self._names[term]
        return text if binding >= least else f"({text})"

    def _of_outcome(self, term: Term) -> str:
        """A random part gets a function of its own, which is computed once at each outcome."""
        name = self.fresh(self._given.get(term, f"t{len(self.lines)}"))
        parameters = ", ".join(sorted(map(self.code, free_symbols(term) - self._variables - {OUTCOME})))
        head = ", ".join(filter(None, [self.code(OUTCOME), parameters]))
        self._names[term] = f"{name}({head})"
        if is_call(term, "recursion"):
            self._random_families |= {x: defined_family(term, i) for i, x in enumerate(term.variables)}
        text = self._expression(term)[0]
        kept = text if parameters else f'{head}.once("{name}", lambda: {text})'
        self.lines.append(f"{name} = lambda {head}: {kept}")
        return self._names[term]

    def _size(self, size: sympy.Expr) -> str:
        if size.is_Atom:
            return next(
                (name for x, name in self._names.items() if isinstance(x, Symbol) and x.name == str(size)), str(size)
            )
        parts = list(map(self._size, size.args))
        sign = {sympy.Add: " + ", sympy.Mul: " * ", sympy.Pow: " ** "}.get(size.func)
        return f"({sign.join(parts)})" if sign else f"min({', '.join(parts)})"

    def _zeros(self, term: Term) -> str:
        sizes = ", ".join(map(self._size, term.shape))
        return ("0", f"np.zeros(({sizes},))", f"np.zeros(({sizes}))")[len(term.shape)]

    def _expression(self, term: Term) -> tuple[str, int]:
        if isinstance(term, Number) and term.value.denominator == 1 and 2**31 < abs(term.value) < 10**308:
            return repr(float(term.value)), ATOM if term.value > 0 else SUM  # numpy's integers would overflow
        if isinstance(term, Number):
            return _literal(term.value), ATOM if term.value.denominator == 1 and term.value >= 0 else SUM
        if isinstance(term, Size):
            return self._size(term.args[0]), ATOM
        if not isinstance(term, Compound):
            return f"np.eye({self._size(term.shape[0])})" if isinstance(term, Identity) else self._zeros(term), ATOM
        if name_of(term):
            return inner_code(term, self.code), ATOM
        notation = term.record.numpy
        assert notation, "every operation of the language has a numpy text"
        return notation.text(term, self.code, zeros=self._zeros(term)), notation.binding

    def compare(self, what: str, link: Link) -> None:
        """A line with loops shows its first pass that fails, or else its last."""
        sides, verdict = f"{self.code(link.left)}, {self.code(link.right)}", _VERDICTS[link.sign]
        shown = f'print("{what}:", left, "{link.sign}", right, "is", {verdict})'
        if link.is_logical:
            verdict, shown = "left", f'print("{what} is", bool(left))'
        if not link.loops:
            self.lines += [f"left = {self.code(link.left)}" if link.is_logical else f"left, right = {sides}", shown]
            return
        self.lines.append(f"sides = [({sides}) {loops_text(link.loops, self.code, numpy=True)}]")
        self.lines += [
            f"for left, right in [(left, right) for left, right in sides if not {verdict}][:1] or sides[-1:]:",
            f"    {shown}",
        ]


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return str(Fraction(value)).replace("/", " / ")


def _value(writer: _Writer, variable: Variable, value: Any) -> str:
    if variable.members is not None:
        keys = (key if "," not in key else f"({key.replace(',', ', ')})" for key in value)
        members = (_value(writer, replace(variable, members=None), member) for member in value.values())
        return "{" + ", ".join(f"{key}: {member}" for key, member in zip(keys, members, strict=True)) + "}"
    if isinstance(value, Mapping):
        return member_code(value, variable.symbol.shape, writer.operations, writer.code, _literal)
    if variable.symbol.shape:
        return f"np.array({_literal(value)}, dtype=float)"
    return _literal(value) if variable.kind == "integer" else f"float({_literal(value)})"


def script(statement: Statement, witness: Mapping[str, Any]) -> str:
    """Python that needs numpy alone. It prints both sides of each hypothesis and of the claim."""
    statement, witness = at_variant(statement, witness)
    writer = _Writer(statement)
    for variable in statement.variables:
        writer.lines.append(
            f"{writer.code(variable.symbol)} = {_value(writer, variable, witness[variable.symbol.name])}"
        )
    for number, line in enumerate(statement.assumptions, start=1):
        for link in line:
            writer.compare(f"hypothesis {number}", link)
    for link in statement.claim:
        writer.compare("claim", link)
    body = "\n".join(writer.lines)
    helpers = [f"\n{source}\n\n" for name, source in _HELPERS.items() if re.search(rf"\b{name}\(", body)]
    text = "".join(helpers) + body + "\n"
    return _OPENING + ("from types import SimpleNamespace\n\n" if "SimpleNamespace(" in text else "") + text
