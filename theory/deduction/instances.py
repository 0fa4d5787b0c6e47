"""An instance of a rule of the table, or of a lemma that was proved before.

The step's data is the rule's name. Its terms are the values of the rule's variables, in their order. Each hypothesis of
the rule, with those values put in, must be a premise, and the conclusion must be one of the rule's.
"""

from collections.abc import Sequence
from functools import cache

from lemmalab.theory.checkers.theorem import require
from lemmalab.theory.core.generators import is_generator
from lemmalab.theory.core.propositions import Proposition, sides_of
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.shapes import same
from lemmalab.theory.core.terms import Bind, Identity, Number, Size, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call, rebuilt, subterms
from lemmalab.theory.deduction.inference import Inference
from lemmalab.theory.deduction.replay import Setting
from lemmalab.theory.deduction.sequent import GUARDS, as_sizes, domain_of, kind_of, stated
from lemmalab.theory.language import limits
from lemmalab.theory.language.variables import CLASS_KINDS, Interval
from lemmalab.theory.rules.table import Rule, rules


def instance(rule: Rule, values: Sequence[Term]) -> tuple[list[Proposition], list[Proposition]]:
    """The hypotheses and the conclusions of the rule at these values. The value of a size is a size or a number."""
    statement = rule.statement
    given = dict(zip((each.symbol for each in statement.variables), values, strict=True))
    letters = {size.args[0]: given[symbol] for symbol, size in as_sizes(statement).items()}
    require(all(isinstance(each, Size | Number) for each in letters.values()), "a size is given a formula")
    sizes = {letter: value.args[0] for letter, value in letters.items()}

    @cache
    def put_in(term: Term) -> Term:
        if isinstance(term, Bind):
            # A loop counts as defined everywhere, which only the rules of the table are known to allow for.
            plain = rule.entry and is_generator(term) and not term.variables[0].shape
            apart = all(free_symbols(x).isdisjoint(term.variables) and not is_generator(x) for x in values)
            require(plain and apart, "a rule binds a variable")
            given[term.variables[0]] = term.variables[0]
        if isinstance(term, Symbol):
            return given[term]
        if isinstance(term, Size | Identity | Zero):
            return term.func(*(size.xreplace(sizes) for size in term.args))
        return rebuilt(term, list(map(put_in, term.operands)))

    def at_values(each: Proposition) -> Proposition:
        return stated(Proposition(put_in(each.left), each.sign, put_in(each.right)))

    needed = []
    for variable, value in zip(statement.variables, values, strict=True):
        shape = tuple(size.xreplace(sizes) for size in variable.symbol.shape)
        require(same(value.shape, shape) and variable.members is None, "a variable is given a value of another shape")
        require(variable.may_depend_on is None, "a rule has an unnamed constant")
        is_axis = variable.can_be_size and any(limits.letter(variable) in each.shape for each in given)
        if variable.kind not in CLASS_KINDS and not (is_axis and variable.interval == Interval(Number(1).value)):
            needed += kind_of(value, variable)
    guards = [part for part in subterms(*statement.sides) if is_call(part, *GUARDS)]
    assumed = [*(link for line in statement.assumptions for link in line), *(x for g in guards for x in domain_of(g))]
    require(not any(link.loops for link in statement.links), "a rule has a loop")
    return [*map(stated, needed), *map(at_values, assumed)], list(map(at_values, statement.claim))


def _instance(step: Inference, setting: Setting) -> None:
    needed, conclusions = instance(setting.lemmas.get(step.data) or rules()[step.data], step.terms)
    # A lemma holds where its cases are defined, and a step is not otherwise asked to show that.
    cases = [x for x in subterms(*sides_of(*needed, *conclusions)) if is_call(x, "when")]
    require(step.data not in setting.lemmas or set(cases) <= setting.sequent.defined, "a lemma may not be defined")
    require(set(needed) <= set(step.known), "a hypothesis of a rule is not shown")
    require(step.conclusion in conclusions, "a rule does not give what it is cited for")


METHODS = {"rule": _instance}
