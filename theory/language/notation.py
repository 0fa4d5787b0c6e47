"""The notation of one user's lemma: different names look different, and a size shows unless its context fixes it."""

import re
from collections import Counter
from collections.abc import Sequence

import sympy

from lemmalab.theory.core.generators import Clause
from lemmalab.theory.core.terms import Defined, Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, mentioned, rebuilt, subterms
from lemmalab.theory.language.definitions import Use
from lemmalab.theory.language.names import latex_name
from lemmalab.theory.language.statement import Statement
from lemmalab.theory.latex.printer import latex
from lemmalab.theory.operations.logic import SIGNS

# The result of each of these has the shape of every operand that is not a scalar.
_KEEP_SHAPE = (
    *("add", "negate", "times", "divide", "inverse", "mpow", "symmetric", "semidefinite", "definite"),
    *("entrywise_times", "entrywise_divide", "entrywise_power"),
)


def _look(form: str) -> str:
    return re.sub(r"\\textit\{\\ensuremath\{(\\[a-zA-Z]+)\}\}", r"\1", form)


def _distinct(names: list[str], taken: set[str]) -> dict[str, str]:
    """Of names that look alike, one keeps its form. The others are set as typed, or numbered if they are not ASCII."""
    seen, forms = Counter(taken), {}
    for name in sorted(dict.fromkeys(names), key=str.isascii):
        form = latex_name(name)
        seen[look := _look(form)] += 1
        if seen[look] > 1:
            form = r"\mathtt{" + name.replace("_", r"\_") + "}" if name.isascii() else f"{{{form}}}^{{({seen[look]})}}"
        forms[name] = form
    return forms


def is_restatement(clause: Term) -> bool:
    """Whether a clause, such as x[0] = x0, gives a member the value of a name that is printed like that member."""
    own = Clause.of(clause)
    value = own.value.name if isinstance(own.value, Defined) and not own.value.range else own.value
    indices = ",".join(str(each.value) if isinstance(each, Number) else "?" for each in own.indices)
    return isinstance(value, Symbol) and value.latex == f"{own.family.latex}_{{{indices}}}"


def _member_lookalikes(statement: Statement, names: Sequence[str]) -> set[str]:
    """The forms of names such as x0 that look like a member of the family x, and are not that member."""
    clauses = [each for each in statement.definitions if not isinstance(each, Use)]
    families = [Clause.of(each).family for each in clauses] + [x.symbol for x in statement.variables if x.members]
    same = {latex(Clause.of(each).value) for each in clauses if is_restatement(each)}
    stems = {each.latex for each in families}
    return {form for form in map(latex_name, names) if re.sub(r"_\{\d+\}$", "", form) in stems - {form}} - same


def _is_sizeless(term: Term) -> bool:
    """Whether it is an array whose size only its context or a subscript can tell, as that of 2 I."""
    if isinstance(term, Identity | Zero) or is_call(term, "ones", "seq"):
        return bool(term.shape)
    keeps_shape = bool(term.shape) and is_call(term, *_KEEP_SHAPE)
    return keeps_shape and all(_is_sizeless(each) for each in term.operands if each.shape)


def shows_size(*terms: Term) -> bool:
    """Whether one of these arrays tells its size by itself."""
    return any(term.shape and not _is_sizeless(term) for term in terms)


def _fixed_operands(term: Term, fixed: bool) -> list[bool]:
    """For each operand, whether its context fixes its size. `fixed` says so of the formula itself."""
    operands = term.operands
    if is_call(term, *_KEEP_SHAPE, "dot", "kl", *SIGNS):
        return [(fixed and bool(term.shape)) or shows_size(*operands)] * len(operands)
    if is_call(term, "matmul") and shows_size(*operands):
        # The other factor fixes one side, which is enough for all but a zero matrix.
        return [not any(isinstance(x, Zero) and len(x.shape) == 2 for x in subterms(each)) for each in operands]
    return [False] * len(operands)


class LemmaNotation:
    """Turns the formulas of a statement into copies that are only for printing."""

    def __init__(self, statement: Statement) -> None:
        uses = [each.call for each in statement.definitions if isinstance(each, Use)]
        own = [each.symbol for each in statement.variables] + [use.name for use in uses]
        own += [Clause.of(each).family for each in statement.definitions if not isinstance(each, Use)]
        own += [parameter for use in uses for parameter in use.variables]
        formulas = [*statement.sides, *(use.body for use in uses)]
        of_model = {symbol.latex for each in formulas for symbol in mentioned(each) if symbol.meaning}
        typed = [each.typed_name for each in own]
        self._forms = _distinct(typed, of_model | _member_lookalikes(statement, typed))
        self._taken = {*self._forms.values(), *of_model}

    def size(self, size: sympy.Expr) -> str:
        """A size as LaTeX."""
        names = {letter: self._forms.get(letter.name) or latex_name(letter.name) for letter in size.free_symbols}
        return sympy.latex(size, symbol_names=names)

    def sizes(self, term: Term) -> str:
        """The formula's shape as LaTeX."""
        return r" \times ".join(
            f"({self.size(each)})" if each.is_Add and len(term.shape) > 1 else self.size(each) for each in term.shape
        )

    def __call__(self, term: Term, fixed: bool = False) -> Term:
        """`fixed` says that the context fixes the formula's size."""
        if isinstance(term, Symbol):
            return self._symbol(term)
        if isinstance(term, Defined):
            return Defined(self._symbol(term.name), term.variables, map(self, term.range), term.body)
        if form := self._constant(term, fixed):
            return Symbol(f"constant {form}", form, "", term.shape)
        if is_call(term, "rowmax"):
            values = term.operands[0]
            width = self.size(sympy.cancel(values.shape[0] / term.shape[0]))
            return _call("rowmax", term, self(values), Symbol("row length", width, ""))
        if is_call(term, "entropy") and "H" in self._taken:
            return _call("entropy", term, *map(self, term.operands))
        return rebuilt(term, list(map(self, term.operands, _fixed_operands(term, fixed))))

    def _symbol(self, symbol: Symbol) -> Symbol:
        if symbol.meaning or symbol.typed_name not in self._forms:
            return symbol
        return Symbol(
            symbol.name, self._forms[symbol.typed_name], "", symbol.shape, symbol.indices, symmetric=symbol.symmetric
        )

    def _constant(self, term: Term, fixed: bool) -> str | None:
        """The form of an array that its size determines, if the usual form would not do."""
        if isinstance(term, Identity) and any(each == "I" or each.startswith("I_") for each in self._taken):
            return rf"\operatorname{{eye}}({self.size(term.shape[0])})"
        if fixed or not term.shape:
            return None
        if isinstance(term, Identity):
            return f"I_{{{self.size(term.shape[0])}}}"
        if isinstance(term, Zero):
            return f"0_{{{self.sizes(term)}}}"
        if is_call(term, "ones"):
            return rf"\mathbf{{1}}_{{{self.sizes(term)}}}"
        return rf"(1, \dots, {self.sizes(term)})" if is_call(term, "seq") else None


def _call(name: str, value: Term, *arguments: Term) -> Term:
    return Defined(Symbol(name, rf"\operatorname{{{name}}}", ""), (), arguments, value)
