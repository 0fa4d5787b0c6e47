"""What the models' quantities share: the kind of time, the current player, facts of existence, and display."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.derivations.normal_forms import Written
from lemmalab.theory.families.lq_games.model import i
from lemmalab.verify.engine.family import Family
from lemmalab.verify.engine.instance import Quantity, View
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.kernel import scalars
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undefined


def discrete_but_for(*claims: Claim) -> Callable[[Any, str], str | None]:
    """A model's `out_of_scope`: only these claims are judged in continuous time."""

    def reason(data: Any, identifier: str) -> str | None:
        outside = data.continuous and all(claim.id != identifier for claim in claims)
        return "the claim is about discrete time, and the case is in continuous time" if outside else None

    return reason


def require_time(view: View, time: str = "discrete") -> None:
    """Raises `Undefined` for a quantity of the other kind of time."""
    if view.data.time != time:
        raise Undefined(f"it belongs to {time} time")


def refuse_continuous_run(view: View) -> None:
    """The experiments step through discrete time."""
    if view.data.continuous:
        raise InvalidInput("time: this model's runs are in discrete time only")


def _discount(symbol: Symbol, time: str) -> Quantity:
    def rule(view: View) -> Scalar:
        require_time(view, time)
        return scalars.exact(getattr(view.data, symbol.name))

    return Quantity(symbol, rule)


DISCOUNTS = (_discount(model.discount, "discrete"), _discount(model.discount_rate, "continuous"))


def with_own_equations(family: Family, written: Written | None, left_out: Collection[str] = ()) -> Family:
    """The family of one case, whose derivations open with the equations that are solved for it.

    The other topics are in discrete time. Those that are `left_out` are about other kinds of solution.
    """
    topics = {} if written and written.continuous else {x: own for x, own in family.topics.items() if x not in left_out}
    return replace(family, topics={**({"equations": written.derivation} if written else {}), **topics})


def position(view: View) -> int:
    """The position of the current player in the case."""
    return view.data.names.index(view.member(i))


def existence(view: View, solution: Symbol, summary: str) -> Finding:
    """Whether a solution exists. Its rule raises `Undefined` only where it is certain that none does."""
    try:
        view[solution]
    except Undefined as error:
        return Finding(False, str(error))
    return Finding(True, summary)


def is_quotable(value: Scalar) -> bool:
    """Whether an enclosure's midpoint is right to the few digits that an experiment shows."""
    return bool(scalars.radius(value) * 10**4 <= scalars.maximum(abs(value), scalars.ONE))


def quoted(label: str, value: Scalar) -> dict[str, float]:
    """For an experiment's summary: the value, or both its ends if its enclosure is wide."""
    if is_quotable(value):
        return {label: float(value)}
    return {f"{label}, at least": float(scalars.lower(value)), f"{label}, at most": float(scalars.upper(value))}


def shown(matrix: Matrix) -> list[list[Any]]:
    """For a witness: the midpoints to 12 digits, and 0 for what cannot be told from it."""
    return [[f"{scalars.decimal(x).normalize():.12g}" if x > 0 or x < 0 else "0" for x in row] for row in matrix.rows]
