"""One step of a proof, and a whole proof as JSON data.

The data are {"terms": [...], "steps": [...]}. A term is its kind and then its parts, and names earlier terms by their
positions. A step is [method, left, sign, right, premises, terms, data], and names earlier steps in the same way.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
from flint import fmpq

from lemmalab.theory.checkers.theorem import picked, require
from lemmalab.theory.core.chance import OUTCOME
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.shapes import same
from lemmalab.theory.core.terms import Bind, Call, Domain, Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import subterms, symbols
from lemmalab.theory.deduction.formation import is_well_formed
from lemmalab.theory.deduction.indices import own_latex


@dataclass(frozen=True, eq=False)
class Inference:
    """The conclusion follows from those of the premises by a method, whose checker says what `terms` and `data` are."""

    method: str
    conclusion: Proposition
    premises: tuple[Inference, ...] = ()
    terms: tuple[Term, ...] = ()
    data: Any = None

    @property
    def known(self) -> list[Proposition]:
        """The conclusions of the premises."""
        return [each.conclusion for each in self.premises]


def in_order(inferences: Iterable[Inference]) -> list[Inference]:
    """These and all that they rest on, each once and after its premises."""
    done = dict[Inference, None]()

    def visit(step: Inference) -> None:
        if step not in done:
            for premise in step.premises:
                visit(premise)
            done[step] = None

    for each in inferences:
        visit(each)
    return list(done)


def _is_own(name: str) -> bool:
    """Whether a proof may make a symbol of this name: a bound or local variable, or the family of a recursion."""
    return name.startswith("#") or name.endswith(" defined")


def written(inferences: Iterable[Inference]) -> Any:
    """The proof as JSON data."""
    table, numbers = list[Any](), dict[Term, int]()

    def number(term: Term) -> int:
        if term not in numbers:
            if isinstance(term, Symbol) and _is_own(term.name):
                row: list[Any] = ["local", term.name, term.symmetric, *map(str, term.shape)]
            elif isinstance(term, Symbol):
                row = ["symbol", term.name]
            elif isinstance(term, Number | Size | Identity | Zero):
                row = [type(term).__name__.lower(), *map(str, term.args)]
            elif isinstance(term, Bind):
                row = ["bind", term.kind, len(term.variables), *map(number, term.operands)]
            elif isinstance(term, Domain):
                row = ["domain", term.kind, term.args[2].name, *map(number, term.operands)]
            else:
                row = ["call", term.operation, *map(number, term.operands)]
            numbers[term] = len(table)
            table.append(row)
        return numbers[term]

    positions = {step: position for position, step in enumerate(in_order(inferences))}
    steps = [
        [
            *(x.method, number(x.conclusion.left), x.conclusion.sign, number(x.conclusion.right)),
            *([positions[each] for each in x.premises], list(map(number, x.terms)), x.data),
        ]
        for x in positions
    ]
    return {"terms": table, "steps": steps}


def read(proof: Any, about: Sequence[Term]) -> list[Inference]:
    """The steps of a proof. It may name only its own symbols, and those of the formulas that it is `about`."""
    named = {each.name: each for each in (OUTCOME, *symbols(*about))}
    found = (size for part in subterms(*about) for size in (part.args if isinstance(part, Size) else part.shape))
    sizes = {str(each): each for size in (sympy.S.One, *found) for each in (size, *size.free_symbols)}
    # A letter may be zero, as the T of vector(T + 1), so only whole axes can be the shapes of new formulas.
    axes = {"1": sympy.S.One} | {str(size): size for part in subterms(*about) for size in part.shape}
    terms, steps = list[Term](), list[Inference]()

    def earlier(positions: Any) -> list[Term]:
        return [picked(terms, each) for each in positions]

    def built(kind: str, *parts: Any) -> Term:
        match kind:
            case "symbol":
                return named[parts[0]]
            case "local":
                name, symmetric, *shape = parts
                fits = len(shape) < 3 and (not symmetric or (len(shape) == 2 and shape[0] == shape[1]))
                require(_is_own(name) and fits, "it declares a variable wrongly")
                return Symbol(name, own_latex(name), "", tuple(axes[each] for each in shape), symmetric=bool(symmetric))
            case "number":
                return Number(fmpq(parts[0]))
            case "size":
                return Size(sizes[parts[0]])
            case "identity" | "zero":
                return (Identity if kind == "identity" else Zero)(*(axes[each] for each in parts[:2]))
            case "bind":
                operands, count = earlier(parts[2:]), parts[1]
                require(count >= 0 and all(isinstance(x, Symbol) for x in operands[:count]), "it binds a formula")
                return Bind(parts[0], operands[:count], operands[count + 1 :], operands[count])  # type: ignore[arg-type]
            case "domain":
                return Domain(parts[0], parts[1], *earlier(parts[2:]))
        return Call(parts[0], *earlier(parts[1:]))

    for row in proof["terms"]:
        terms.append(built(*row))
        require(is_well_formed(terms[-1]), "it has a formula that is not well formed")
    for method, left, sign, right, premises, own, data in proof["steps"]:
        conclusion = Proposition(picked(terms, left), sign, picked(terms, right))
        shape = conclusion.left.shape
        fits = sign in ("==", "<", "<=") or (sign == "<<" and len(shape) == 2 and same(shape[:1], shape[1:]))
        require(fits and same(shape, conclusion.right.shape), "a step is not a comparison")
        steps.append(Inference(method, conclusion, tuple(picked(steps, x) for x in premises), (*earlier(own),), data))
    return steps
