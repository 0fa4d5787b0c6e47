"""Computing with formulas: expanding, collecting coefficients, taking gradients and solving linear equations.

None of this is trusted. A derivation states each result as a step, which is then checked like any other.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import reduce

import sympy
from flint import fmpq

from lemmalab.theory.algebra import words
from lemmalab.theory.algebra.calculus import NotDifferentiable, differential
from lemmalab.theory.algebra.words import Polynomial
from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.terms import Identity, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, symbols
from lemmalab.theory.proof.rewriting import NormalForm
from lemmalab.theory.proof.sympy_scalars import from_sympy


@dataclass(frozen=True)
class Collector:
    """Expands formulas in the order written, with the symbols in `names` for the formulas that they abbreviate."""

    positive: Collection[Term] = ()
    names: Mapping[Symbol, Term] = field(default_factory=dict)

    def expand(self, term: Term) -> Term:
        """A vector or a matrix as a sum of products."""
        form = NormalForm(self.positive)
        return self._term(form, form.of(term), term.shape)

    def split(self, term: Term, factor: Symbol) -> tuple[Term, Term]:
        """(M, rest) with term = M factor + rest, where no product in the rest ends in the factor."""
        form = NormalForm(self.positive)
        polynomial, (letter,) = form.of(term), form.of(factor)
        inside = {word[:-1]: value for word, value in polynomial.items() if word[-1:] == letter}
        rest = {word: value for word, value in polynomial.items() if word[-1:] != letter}
        return self._term(form, inside, (term.shape[0], factor.shape[0])), self._term(form, rest, term.shape)

    def coefficient(self, term: Term, factor: Symbol) -> Term:
        """The M of `split`."""
        return self.split(term, factor)[0]

    def quadratic(self, function: Term, variable: Symbol) -> tuple[Term, Term]:
        """(M, c) for a scalar function x'M x + 2 x'c + constant of the variable x."""
        return self.split(self.gradient(function / 2, variable), variable)

    def weight(self, function: Term, variable: Symbol) -> Term:
        """The M of `quadratic`."""
        return self.quadratic(function, variable)[0]

    def solve(self, zero: Term, unknown: Symbol) -> Term:
        """The value of the unknown at which M unknown + rest vanishes."""
        coefficient, rest = self.split(zero, unknown)
        return fn.inverse(coefficient) @ self.expand(-rest)

    def gradient(self, term: Term, variable: Symbol) -> Term:
        """The G for which the differential of a scalar is <G, d variable>; symmetric if the variable is."""
        direction = Symbol(f"direction of {variable.name}", "d", "", variable.shape, variable.indices)
        form = NormalForm(self.positive)
        change = form.field.constant(1) * form.of(differential(term, {variable: direction}))
        ((letter,),) = form.of(direction)
        atoms = [*(each.term for each in form.alphabet.letters), *form.scalars.values()]
        if any(each != direction and direction in symbols(each) for each in atoms):
            raise NotDifferentiable(f"{variable.name} varies inside a sum or the solution of an equation")
        parts = []
        for number, cycle in list(form.cycles.items()):
            for word in (cycle, form.alphabet.mirrored(cycle)):
                if letter in word and number in change.degrees():
                    # tr(u d v) = <(v u)', d>
                    place = word.index(letter)
                    parts.append((form.alphabet.mirrored(word[place + 1 :] + word[:place]), change.coefficient(number)))
        result = words.collected(parts)
        if variable.symmetric:
            result = words.scale(fmpq(1, 2), words.add(result, form.alphabet.transpose(result)))
        return self._term(form, result, variable.shape)

    def _term(self, form: NormalForm, polynomial: Polynomial, shape: tuple[sympy.Expr, ...]) -> Term:
        for name, formula in self.names.items():
            form.relate(form.of(name - formula), name.shape)
        meanings, parts = dict[sympy.Symbol, Term](), []
        for word, coefficient in form.reduced(polynomial, shape).items():
            value = _as_sympy(form, coefficient, meanings)
            negative = value.could_extract_minus_sign()
            size = -value if negative else value
            product = form.word_term(word) if word else Identity(shape[0])
            product = product if size == 1 else from_sympy(size, meanings) * product
            parts.append(-product if negative else product)
        # Papers open a sum with a positive term.
        first = next((part for part in parts if not is_call(part, "negate")), None)
        parts.sort(key=lambda part: part is not first)
        return reduce(lambda left, right: left + right, parts) if parts else Zero(*shape)


def _as_sympy(form: NormalForm, coefficient: words.Coefficient, meanings: dict[sympy.Symbol, Term]) -> sympy.Expr:
    """A coefficient as sympy would print it. The formula that each of its symbols stands for goes into `meanings`."""

    def power(number: int, exponent: int) -> sympy.Expr:
        term = form.scalars[number] if number in form.scalars else _trace(form, form.cycles[number])
        if isinstance(term, Size):
            return term.args[0] ** exponent
        symbol = sympy.Symbol(f"{'scalar' if number in form.scalars else 'trace'} {number:04}")
        meanings[symbol] = term
        return symbol**exponent

    value = form.field.constant(1) * coefficient
    expression = value.evaluated(power, sympy.S.One)
    return sympy.expand(expression) if len(value.parts[1]) == 1 else sympy.cancel(expression)


def _trace(form: NormalForm, cycle: words.Word) -> Term:
    start = next((i for i, letter in enumerate(cycle) if form.alphabet.letters[letter].rows == 1), 0)
    product = form.word_term(cycle[start:] + cycle[:start])
    return fn.trace(product) if product.shape else product
