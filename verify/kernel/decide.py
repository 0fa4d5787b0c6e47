"""Deciding a condition, by its type alone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Protocol, Self, assert_never

from lemmalab.theory.core import conclusions as form
from lemmalab.theory.core.terms import Index, Symbol, Term
from lemmalab.verify.kernel import rationals, scalars
from lemmalab.verify.kernel.compare import Sides, compare_chance, compare_numbers
from lemmalab.verify.kernel.evidence import Chance
from lemmalab.verify.kernel.outcome import Outcome, conjunction, disjunction
from lemmalab.verify.kernel.scalars import ZERO, NoValue, Scalar, Undecided


class Environment(Protocol):
    """The quantities of one instance, at the current members of some indices."""

    @property
    def place(self) -> tuple[str, ...]:
        """The current members."""

    def read(self, term: Term) -> tuple[Any, bool]:
        """The formula's value, and whether it is free of floating-point results."""

    def aside(self, term: Term) -> Any:
        """The formula's value, or None. It is for display or suspicion, and is not a part of any proof."""

    def trials(self, symbol: Symbol, variables: Sequence[Symbol]) -> Iterable[Sequence[Any]]:
        """Exact points at which to try the variables."""

    def each(self, index: Index) -> Iterable[Self]:
        """The environment at each member of the index."""

    def given(self, values: Mapping[Symbol, Any]) -> Self:
        """The environment in which these symbols have these values."""


@dataclass(frozen=True)
class Context:
    """What an enclosing condition passes down: the failure probability allowed, and quantities to show."""

    allowed: Scalar | None = None
    shown: tuple[Symbol, ...] = ()


def decide(condition: form.Conclusion, where: Environment, context: Context) -> Outcome:
    """The condition's outcome. A value that cannot be had leaves it undecided; it never makes it true or false."""
    try:
        match condition:
            case form.Relation():
                return _relation(condition, where, context)
            case form.Fact():
                finding, rigorous = where.read(condition.symbol)
                status = "holds" if finding.holds else "fails"
                return Outcome(status, rigorous, reason=_at(where, finding.reason), witness=finding.witness)  # type: ignore[arg-type]
            case form.AllOf():
                return conjunction([decide(part, where, context) for part in condition.parts])
            case form.AnyOf():
                return _any_of(condition, where, context)
            case form.ForEach():
                return conjunction([decide(condition.body, member, context) for member in where.each(condition.index)])
            case form.Provided():
                return _provided(condition, where, context)
            case form.ForAll():
                return _for_all(condition, where, context)
            case form.WithProbability():
                return _with_probability(condition, where, context)
            case form.Derived():
                return _derived(condition)
            case _:
                assert_never(condition)
    except NoValue as error:
        return Outcome("undecided", reason=_at(where, str(error)), retry=isinstance(error, Undecided))


def _at(where: Environment, text: str) -> str:
    return f"for {', '.join(where.place)}: {text}" if where.place and text else text


def _relation(relation: form.Relation, where: Environment, context: Context) -> Outcome:
    (bound, sure_of_bound), (observed, sure_of_observed) = where.read(relation.bound), where.read(relation.observed)
    simulated = None if relation.simulated is None else where.aside(relation.simulated)
    sides = Sides(relation, where.place, scalars.finite(bound), None if simulated is None else float(simulated))
    if not isinstance(observed, Chance):
        outcome = compare_numbers(sides, scalars.finite(observed))
    elif context.allowed is None:
        raise TypeError("a random quantity is compared outside WithProbability")
    else:
        outcome = compare_chance(sides, observed, context.allowed)
    assert outcome.headline is not None
    trivial = None if relation.trivial is None else where.aside(relation.trivial)
    row = replace(
        outcome.headline, vacuous=trivial is not None and bool(bound >= trivial), shown=_shown(where, context)
    )
    reason = outcome.reason
    if outcome.status != "holds":
        reason = _at(where, f"{relation.label}: {reason}" if reason else f"{relation.label} does not hold")
    rigorous = outcome.rigorous and sure_of_bound and sure_of_observed
    headline = None if relation.minor and outcome.status == "holds" else row
    return replace(outcome, rigorous=rigorous, reason=reason, headline=headline, comparisons=(row,))


def _shown(where: Environment, context: Context) -> dict[str, Decimal]:
    values = {symbol.name: where.aside(symbol) for symbol in context.shown if len(symbol.indices) <= len(where.place)}
    return {name: scalars.decimal(value) for name, value in values.items() if value is not None}


def _any_of(condition: form.AnyOf, where: Environment, context: Context) -> Outcome:
    # Parts that each fail too often may still never fail together, so no random part is allowed here.
    outcomes = []
    for part in condition.parts:
        outcomes.append(decide(part, where, replace(context, allowed=None)))
        if outcomes[-1].status == "holds" and outcomes[-1].rigorous:
            break
    return disjunction(outcomes)


def _provided(provided: form.Provided, where: Environment, context: Context) -> Outcome:
    condition = decide(provided.condition, where, Context())
    if condition.status == "fails":
        return Outcome("left out", condition.rigorous, notes=(f"left out {condition.reason}",))
    if condition.status != "holds":
        return Outcome("undecided", reason=condition.reason, retry=condition.retry)
    body = decide(provided.body, where, context)
    return replace(body, rigorous=body.rigorous and condition.rigorous, universal=False)


def _for_all(condition: form.ForAll, where: Environment, context: Context) -> Outcome:
    """One point can refute the body. No number of points can certify it."""
    tried = []
    for point in where.trials(condition.trials, condition.variables):
        values = dict(zip(condition.variables, point, strict=True))
        outcome = decide(condition.body, where.given(values), context)
        if outcome.status == "fails":
            entries = {symbol.name: rationals.to_json(value, symbol.shape) for symbol, value in values.items()}
            return replace(outcome, witness={"at": list(where.place), "point": entries}, notes=())
        # A bound that is attained leaves the balls overlapping, and that is no violation.
        if outcome.comparisons:
            tried.append(outcome)
    if not tried:
        return Outcome("undecided", reason=_at(where, "no point that was tried met the conditions"))
    rows = [row for outcome in tried for row in outcome.comparisons]
    labels = dict.fromkeys(row.label for row in rows)
    worst = tuple(max((row for row in rows if row.label == label), key=lambda row: row.ratio or 0) for label in labels)
    headline = max(worst, key=lambda row: row.ratio or 0)
    note = _at(where, f"no violation at {len(tried)} sampled points")
    return Outcome("holds", rigorous=False, headline=headline, comparisons=worst, notes=(note,))


def _with_probability(condition: form.WithProbability, where: Environment, context: Context) -> Outcome:
    allowed, rigorous = where.read(condition.failure)
    body = decide(condition.body, where, replace(context, allowed=allowed))
    if body.status == "holds" and not sum(body.events.values(), ZERO) <= allowed:
        body = replace(
            body, status="undecided", reason="the bounds hold, but only with a lower probability than claimed"
        )
    if not allowed < 1:
        rows = tuple(replace(row, vacuous=True) for row in body.comparisons)
        body = replace(body, comparisons=rows, headline=body.headline and replace(body.headline, vacuous=True))
    return replace(body, rigorous=body.rigorous and rigorous, events={})


def _derived(condition: form.Derived) -> Outcome:
    steps = condition.build().steps
    for number, step in enumerate(steps, start=1):
        if step.check == "rejected":
            return Outcome("fails", rigorous=False, reason=f"step {number} ({step.rule}) was rejected")
    checked = sum(step.check == "checked" for step in steps)
    if not checked or any(step.check not in ("checked", "definition") for step in steps):
        return Outcome("undecided", reason="the derivation has steps that no machine checked")
    conditions = dict.fromkeys(f"side condition: {text}" for step in steps for text in step.side_conditions)
    return Outcome("holds", universal=True, notes=(f"{checked} steps checked by machine", *conditions))
