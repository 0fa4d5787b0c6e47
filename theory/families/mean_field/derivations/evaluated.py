"""The tie between the derivations and the checker: a derived formula must equal the tree that is evaluated."""

from collections import ChainMap

from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.mean_field import equilibrium, inner_loop, outer_loop
from lemmalab.theory.proof.builder import Proof


def tree(symbol: Symbol) -> Term:
    """The formula from which the checker computes the symbol, under the repaired theorem."""
    tables = (equilibrium.FORMULAS, inner_loop.CONSTANTS, inner_loop.ENVELOPE, outer_loop.CONSTANTS)
    return ChainMap(*tables, outer_loop.REPAIRED, outer_loop.PRINTED)[symbol]


def confirm(proof: Proof, symbol: Symbol, derived: Term, rule: str) -> Step:
    """Define the symbol by what was derived. The step shows the checker's formula, and is rejected if that differs."""
    return proof.define(symbol, derived, rule, equals=tree(symbol))
