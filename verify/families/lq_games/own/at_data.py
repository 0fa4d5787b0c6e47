"""A claim about a model's solution, as the conditions that the kernel decides at one value of the variables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import sympy

from lemmalab.theory.core import conclusions as form
from lemmalab.theory.core.terms import Index, Number, Symbol
from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.families.lq_games.own.names import Names
from lemmalab.theory.language import conditions
from lemmalab.theory.language.instances import at_sizes, flattened, size_variables
from lemmalab.theory.language.statement import Line, Link, Statement
from lemmalab.verify.engine.instance import Quantity, View
from lemmalab.verify.families.lq_games.own.normal_form import Evaluated, normal_form
from lemmalab.verify.families.lq_games.own.solution import Solved, solve
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import Undefined

Witness = Mapping[str, Any]
# With spaces, so that no variable can have these names.
POINT, SOLVED, SOLVABLE, _TIMES = (
    Symbol(f"the {name} of a claim", "", "") for name in ("data", "solution", "solvability", "times")
)
TIME = Index("t", _TIMES, sympy.S.One)
_TRUE = Link(Number(0), "<=", Number(1), "the data are admissible")


def _solved(names: Names, view: View) -> Solved:
    problem = normal_form(Evaluated(names.model, view, view[POINT]))
    return Solved(names, problem, solve(names.model, view, problem))


def _solvable(view: View) -> Finding:
    try:
        view[SOLVED]
    except Undefined as error:
        return Finding(False, f"there is no solution: {error}")
    return Finding(True)


def _times(view: View) -> dict[str, int]:
    """The position of each stage, by its name."""
    solved = view[SOLVED]
    times = range(len(solved.solution.stages))
    return {f"t = {'T' if time and solved.names.model.continuous else time}": time for time in times}


class Parts(NamedTuple):
    """The variables' JSON `values` at a point, what makes it `admissible`, and the claim's `links` and `body` there."""

    values: Mapping[Symbol, Any]
    admissible: form.Conclusion
    links: Line
    body: form.Conclusion


@dataclass(frozen=True, eq=False)
class AtData:
    """The `statement` has the user's variables, and after them all the `names` of the solution as further ones.

    A point counts if it meets the hypotheses and has a solution. A stage counts if it has all that the claim mentions.
    """

    id: str
    names: Names
    statement: Statement

    @cached_property
    def roles(self) -> dict[Symbol, str]:
        """The role of each symbol of the solution that the claim or a hypothesis mentions."""
        mentioned = set(symbols(*self.statement.sides))
        return {x: role for role in self.names.roles for x in self.names.symbols(role) if x in mentioned}

    @cached_property
    def stated(self) -> Statement:
        """The statement with the user's variables alone."""
        solution = {x for role in self.names.roles for x in self.names.symbols(role)}
        return replace(self.statement, variables=tuple(x for x in self.statement.variables if x.symbol not in solution))

    def _needs_solution(self, line: Line) -> bool:
        return not self.roles.keys().isdisjoint(symbols(*(side for link in line for side in (link.left, link.right))))

    @cached_property
    def setting(self) -> Statement:
        """The user's variables and the hypotheses on them alone, with a claim that always holds."""
        lines = tuple(line for line in self.statement.assumptions if not self._needs_solution(line))
        return replace(self.stated, assumptions=lines, claim=(_TRUE,))

    @cached_property
    def _admissible(self) -> Statement:
        judged = self.names.model.judged
        needed = (Link(judged(x.left), x.sign, judged(x.right), why) for x, why in self.names.model.requirements)  # type: ignore[arg-type]
        return replace(self.setting, assumptions=(*self.setting.assumptions, tuple(needed)))

    @cached_property
    def _at_each_stage(self) -> Statement:
        return replace(self.statement, assumptions=tuple(filter(self._needs_solution, self.statement.assumptions)))

    @cached_property
    def _symbols(self) -> tuple[Symbol, Symbol]:
        """Those for the values of the solution at one stage, and for the fact that it has them."""
        indices = [] if self.names.model.horizon is None else [TIME]
        values, has = (Symbol(f"the {name} of {self.id}", "", "", (), indices) for name in ("values", "presence"))
        return values, has

    def values(self, view: View) -> dict[Symbol, Any]:
        """Those of the solution's symbols, at the view's stage."""
        solved, time = replace(view[SOLVED], names=self.names), view[_TIMES][view.place[0]] if view.place else 0
        return {x: value for role in dict.fromkeys(self.roles.values()) for x, value in solved.values(role, time)}

    def quantities(self) -> Iterator[Quantity]:
        """All that the conditions read, but for the data."""
        values, has = self._symbols

        def presence(view: View) -> Finding:
            try:
                view[values]
            except Undefined as error:
                return Finding(False, f"the claim speaks of what the solution lacks: {error}")
            return Finding(True)

        yield Quantity(SOLVED, lambda view: _solved(self.names, view), id="claim")
        yield from map(Quantity, (SOLVABLE, _TIMES, values, has), (_solvable, _times, self.values, presence))

    def parts(self, witness: Witness, *, width_allowed: bool = False) -> Parts:
        """Raises ValueError if the witness does not have the statement's variables."""
        sizes, written = flattened(self._admissible, witness)
        data = at_sizes(self._admissible, sizes)
        sizes = {x.symbol.name: int(str(witness.get(x.symbol.name))) for x in size_variables(self._at_each_stage)}
        instance, (values, has) = at_sizes(self._at_each_stage, sizes), self._symbols
        claim = conditions.conclusion(instance.claim, width_allowed=width_allowed)
        claim = conditions.provided((link for line in instance.assumptions for link in line), claim)
        body: form.Conclusion = form.Provided(form.Fact(has), form.Given(values, claim))
        admissible = form.AllOf(tuple(map(conditions.relation, conditions.premises(data))), in_order=True)
        body = form.ForEach(TIME, body) if values.indices else body
        return Parts({x.symbol: written[x.symbol.name] for x in data.variables}, admissible, instance.claim, body)

    def at_witness(self, witness: Witness, *, width_allowed: bool = False) -> form.AtWitness:
        """What is to be decided at a JSON witness. Raises ValueError if it does not have the statement's variables."""
        parts = self.parts(witness, width_allowed=width_allowed)
        point = {x.symbol.name: witness.get(x.symbol.name) for x in self.stated.variables}
        solved = form.Given({POINT: point}, form.Provided(form.Fact(SOLVABLE), parts.body))
        return form.AtWitness(parts.values, form.Provided(parts.admissible, solved), point, {})
