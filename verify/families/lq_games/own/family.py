"""The record of `dynamic-game`. What it reports and derives depends on the case."""

from dataclasses import replace
from functools import partial
from typing import Any

import sympy
from flint import fmpq

from lemmalab.theory.core.terms import Index, Symbol
from lemmalab.theory.families.lq_games.claims.followers import CVXPY_AGREES
from lemmalab.theory.families.lq_games.claims.information import COMMON_INFORMATION, SENSING_PERIOD
from lemmalab.theory.families.lq_games.derivations.topics import topics
from lemmalab.theory.families.lq_games.own.names import Names
from lemmalab.verify.engine.family import Family, Quantity, Reported, template
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.solve import is_usable
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.families.lq_games.own.claims import read_claim
from lemmalab.verify.families.lq_games.own.common_information import with_observations
from lemmalab.verify.families.lq_games.own.followers import with_followers
from lemmalab.verify.families.lq_games.own.normal_form import Evaluated, normal_form
from lemmalab.verify.families.lq_games.own.schema import DynamicGame
from lemmalab.verify.families.lq_games.own.sensing import with_sensing
from lemmalab.verify.families.lq_games.own.solution import (
    SHORT_REACH,
    Solved,
    check_equations,
    derived,
    has_coupled_flow,
    solve,
)
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.lq.normal_form import Game, MeanFieldGame
from lemmalab.verify.kernel.scalars import GaveUp, Undefined

# With spaces, so that none of a user's `vars` can have these names.
problem, solved, solvable = (Symbol(f"the {name}", "", "") for name in ("normal form", "solution", "solvability"))
_tried = Symbol("the equations that were tried", "", "")
_MEMBERS = {count: Symbol(f"the keys with {count} indices", "", "") for count in (1, 2)}
_INDICES = {count: Index(letter, _MEMBERS[count], sympy.S.One) for count, letter in ((1, "i"), (2, "i,j"))}
_ESSENTIAL = ("K", "k", "P", "p", "KZ", "PZ", "F", "f")


def _problem(view: View) -> Game | MeanFieldGame:
    try:
        return normal_form(Evaluated(view.data.model, view, view.data.values))
    except Undefined as error:
        raise InvalidInput(f"{view.instance.case.name}: the model has no meaning at its data: {error}") from None


def _solved(view: View) -> Solved:
    model = view.data.model
    return Solved(Names(model), view[problem], solve(model, view, view[problem]))


def _solvable(view: View) -> Finding:
    try:
        return Finding(True, view[solved].solution.summary)
    except Undefined as error:
        return Finding(False, str(error))


def _keys(count: int, view: View) -> list[str]:
    players = range(1, len(view[solved].solution.stages[0].policies) + 1)
    return [str(i) for i in players] if count == 1 else [f"{i},{j}" for i in players for j in players]


def _quantities(names: Names, role: str) -> tuple[Reported, Quantity, Quantity]:
    """A quantity's members are found together, and then read one by one."""
    like, count = names.symbols(role)[0], names.index_count(role)
    latex = names.unused(names.record(role).latex) + ("_{#1}" if count else "")
    symbol = Symbol(f"the value of {role}", latex, like.meaning, like.shape, [_INDICES[count]] if count else [])
    members, rough = Symbol(f"the members of {role}", "", ""), has_coupled_flow(names.model)

    def value(view: View) -> Any:
        found = view[members][tuple(int(k) for label in view.place for k in label.split(","))]
        if rough and not is_usable(found):
            raise GaveUp(f"there is a solution, but {role} has too few digits to quote: {SHORT_REACH}")
        return found

    whole = Quantity(members, lambda view: view[solved].members(role))
    return (
        Reported(role, symbol, essential=role in _ESSENTIAL, rough=rough),
        Quantity(symbol, value),
        whole,
    )


def _equations_tried(view: View) -> fmpq:
    return fmpq(check_equations(derived(view.data.model), view[solved], view, view.data.values))


def _for_case(case: DynamicGame) -> Family:
    family, names = replace(FAMILY, topics={"dynamic-game": lambda: derived(case.model).derivation}), Names(case.model)
    if case.values is None:
        return family
    own = [_quantities(names, role) for role in names.reported]
    quantities = (
        Quantity(problem, _problem),
        Quantity(solved, _solved, id="solution"),
        Quantity(solvable, _solvable),
        Quantity(_tried, _equations_tried),
        *(Quantity(symbol, partial(_keys, count)) for count, symbol in _MEMBERS.items()),
        *(quantity for _, *both in own for quantity in both),
    )
    return replace(family, quantities=quantities, reported=tuple(each[0] for each in own), solvable=solvable)


def _with_options(case: DynamicGame) -> Family:
    """A case has only those bundled claims that speak of its options."""
    family = replace(_for_case(case), claims=())
    if case.solution == "feedback-stackelberg" and case.values is not None:
        return with_followers(family, solved)
    if case.observation:
        return with_observations(family, case, solved)
    return with_sensing(family, case, solved) if case.sensing_price else family


FAMILY = Family(
    model="dynamic-game",
    title="Your own linear-quadratic model",
    schema=DynamicGame,
    template=template("lemmalab.verify.families.lq_games", "dynamic-game"),
    precisions=(128, 256, 512, 1024),
    claims=(COMMON_INFORMATION, SENSING_PERIOD, CVXPY_AGREES),
    topics=topics("lq-common-information", "lq-sensing"),
    for_case=_with_options,
    equations_check=_tried,
    read_claim=read_claim,
)
FAMILIES = (FAMILY,)
