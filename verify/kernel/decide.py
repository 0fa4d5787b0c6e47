"""Deciding a condition, by its type alone."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from typing import Any, Protocol, Self, assert_never

from flint import ctx

from lemmalab.theory.checkers.derivations import check_derivation
from lemmalab.theory.checkers.theorem import Rejected, Theorem
from lemmalab.theory.core import conclusions as form
from lemmalab.theory.core.derivation import Derivation, Unchecked
from lemmalab.theory.core.terms import Call, Index, Symbol, Term
from lemmalab.theory.core.traversal import is_call, subterms
from lemmalab.theory.rules.table import rules
from lemmalab.verify.kernel import rationals, scalars, statistics
from lemmalab.verify.kernel.classes.witnesses import theorems
from lemmalab.verify.kernel.compare import Sides, compare_bracket, compare_chance, compare_entries, compare_numbers
from lemmalab.verify.kernel.evidence import Bracket, Chance, Sample, Trials
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.optima.lifting import may_not_be_attained
from lemmalab.verify.kernel.outcome import Comparison, Outcome, Status, conjunction, disjunction
from lemmalab.verify.kernel.scalars import ZERO, NoValue, OneSided, Scalar, Undecided, Undefined

PLACE = "for members"  # the key of a witness that says where its point lies; no variable can have this name


class Environment(Protocol):
    """The quantities of one instance, at the current members of some indices."""

    @property
    def place(self) -> tuple[str, ...]:
        """The current members."""

    def read(self, term: Term) -> tuple[Any, bool]:
        """The formula's value, and whether it is free of floating-point results."""

    def aside(self, term: Term) -> Any:
        """The formula's value, or None. It is for display, and is not a part of any proof."""

    def simulated(self, term: Term) -> float | None:
        """The value of a floating-point run, or None."""

    def trials(self, symbol: Symbol, variables: Sequence[Symbol]) -> Trials:
        """Exact points at which to try the variables."""

    def witnesses(self, symbol: Symbol) -> Trials:
        """JSON witnesses at which to try a user's statement."""

    def in_balls(self) -> Self:
        """The environment in which nothing is sampled in floats."""

    def at_point(self, values: Mapping[Symbol, Any], classes: Mapping[Symbol, str]) -> Self:
        """The environment in which the symbols have these JSON values. Raises ValueError unless all fit exactly."""

    def theorem(self, find: Callable[[], Any], check: Callable[[Any], Theorem]) -> Theorem:
        """What the checker makes of the proof that is found, or of a stored one. Raises `Rejected` if there is none."""

    def each(self, index: Index) -> Iterable[Self]:
        """The environment at each member of the index."""

    def given(self, values: Mapping[Symbol, Any]) -> Self:
        """The environment in which these symbols have these values."""


@dataclass(frozen=True)
class Context:
    """What enclosing conditions pass down: the failure probability allowed, what to show, and whether means count."""

    allowed: Scalar | None = None
    shown: tuple[Symbol, ...] = ()
    mean: bool = False


def decide(condition: form.Conclusion, where: Environment, context: Context) -> Outcome:
    """The condition's outcome. A value that cannot be had leaves it undecided; it never makes it true or false."""
    try:
        match condition:
            case form.Relation():
                try:
                    return _relation(condition, where, context)
                except OneSided as fault:
                    return _by_bounds(condition, where, context, fault)
            case form.Fact():
                finding, rigorous = where.read(condition.symbol)
                status: Status = "holds" if finding.holds else "fails"
                return Outcome(status, rigorous, reason=_at(where, finding.reason), witness=finding.witness)
            case form.AllOf():
                return _all_of(condition, where, context)
            case form.AnyOf():
                return _any_of(condition, where, context)
            case form.ForEach():
                return conjunction([decide(condition.body, member, context) for member in where.each(condition.index)])
            case form.Provided():
                return _provided(condition, where, context)
            case form.ForAll() | form.Universal():
                return _for_all(condition, where, context)
            case form.Given():
                own = condition.values
                values, rigorous = where.read(own) if isinstance(own, Symbol) else (own, True)
                body = decide(condition.body, where.given(values), context)
                return replace(body, rigorous=body.rigorous and rigorous)
            case form.Instantiated():
                return _instantiated(condition, where, context)
            case form.WithProbability():
                return _with_probability(condition, where, context)
            case form.InExpectation():
                return _relation(condition.relation, where, replace(context, mean=True))
            case form.Derived():
                return _derived(condition, where)
            case _:
                assert_never(condition)
    except NoValue as error:
        retry, undefined = isinstance(error, Undecided), isinstance(error, Undefined)
        return Outcome("undecided", reason=_at(where, str(error)), retry=retry, undefined=undefined)


def _at(where: Environment, text: str) -> str:
    return f"for {', '.join(where.place)}: {text}" if where.place and text else text


def _compare(sides: Sides, observed: Any, context: Context) -> Outcome:
    if isinstance(observed, Matrix):
        return compare_entries(sides, observed, sides.bound)
    if isinstance(observed, Bracket):
        return compare_bracket(sides, observed)
    if isinstance(observed, Sample) and context.mean:
        return statistics.compare_mean(sides, observed)
    if not isinstance(observed, Chance | Sample):
        return compare_numbers(sides, scalars.finite(observed))
    if context.allowed is None:
        raise TypeError("a random quantity is compared outside WithProbability and InExpectation")
    if isinstance(observed, Sample):
        return statistics.compare_frequency(sides, observed, context.allowed)
    return compare_chance(sides, observed, context.allowed)


def _relation(relation: form.Relation, where: Environment, context: Context) -> Outcome:
    (bound, sure_of_bound), (observed, sure_of_observed) = where.read(relation.right), where.read(relation.left)
    simulated = None if relation.simulated is None else where.simulated(relation.simulated)
    sides = Sides(relation, where.place, scalars.finite(bound), simulated)
    outcome = _compare(sides, observed, context)
    if relation.because is not None and outcome.retry:
        argument = decide(relation.because, where, Context())
        if argument.status == "holds" and argument.rigorous:
            outcome = _compare(replace(sides, implied=True), observed, context)
            outcome = replace(outcome, notes=(*outcome.notes, *filter(None, [argument.reason]), *argument.notes))
    assert outcome.headline is not None
    trivial = None if relation.trivial is None else where.aside(relation.trivial)
    row = replace(
        outcome.headline, vacuous=trivial is not None and bool(bound >= trivial), shown=_shown(where, context)
    )
    if is_call(relation.left, "holds"):
        row = replace(row, observed=None, observed_is="truth")
    reason = outcome.reason
    if outcome.status != "holds":
        reason = _at(where, f"{relation.label}: {reason}" if reason else _failure(row))
    rigorous = outcome.rigorous and sure_of_bound and sure_of_observed
    if outcome.status == "fails" and relation.witness is not None:
        with suppress(NoValue):
            outcome = replace(outcome, witness=where.read(relation.witness)[0])
    headline = None if relation.minor and outcome.status == "holds" else row
    return replace(outcome, rigorous=rigorous, reason=reason, headline=headline, comparisons=(row,))


def _by_bounds(relation: form.Relation, where: Environment, context: Context, fault: OneSided) -> Outcome:
    """Decides a relation from one-sided bounds on its sides.

    An undecided outcome has comparisons, and so counts as a trial, only if an inner point could have refuted it.
    """

    def between(left: Term, right: Term, side: int) -> Outcome:
        sides = Call("bound", left, side), Call("bound", right, -side)
        sign = "<=" if relation.sign == "==" else relation.sign
        with suppress(OneSided):
            return _relation(replace(relation, left=sides[0], sign=sign, right=sides[1]), where, context)
        return Outcome("undecided")

    left, right, note = relation.left, relation.right, "an inner optimum is bounded by its value at one point"
    tried = [between(left, right, -1), *([between(right, left, -1)] if relation.sign == "==" else [])]
    for outcome in tried:
        if outcome.status == "fails":
            return replace(outcome, reason=f"{outcome.reason}; {note}")
    if relation.sign != "==" and (outcome := between(left, right, 1)).status == "holds":
        return replace(outcome, notes=(note,))
    open_ended = relation.sign == "<" and any(map(may_not_be_attained, subterms(left, right)))
    rows = () if relation.sign == "==" or open_ended else tried[0].comparisons
    return Outcome("undecided", reason=_at(where, str(fault)), comparisons=rows)


def _failure(row: Comparison) -> str:
    """Says how a comparison fails. The numbers are left out if its label is the relation itself."""
    if row.observed is None or any(sign in row.label for sign in "<=>≤≥⪯⪰"):
        return f"{row.label} does not hold"
    observed, bound = (f"{side.normalize():.7g}" for side in (row.observed, row.bound))
    wanted = {"<": "below", "<=": "at most", "==": "equal to"}[row.sign]
    if row.observed_is == "lower bound":
        observed = f"at least {observed}"
    return f"{row.label} is {observed}, and not {wanted} {bound}"


def _shown(where: Environment, context: Context) -> dict[str, Decimal]:
    values = {symbol.name: where.aside(symbol) for symbol in context.shown if len(symbol.indices) <= len(where.place)}
    return {name: scalars.decimal(value) for name, value in values.items() if value is not None}


def _all_of(condition: form.AllOf, where: Environment, context: Context) -> Outcome:
    outcomes = []
    for part in condition.parts:
        outcomes.append(decide(part, where, context))
        if condition.in_order and outcomes[-1].status != "holds":
            break
    return conjunction(outcomes) if outcomes else Outcome("holds")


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


def _points(condition: form.ForAll, trials: Trials, where: Environment, context: Context) -> Iterator[Outcome]:
    for point in trials.points:
        values = dict(zip(condition.variables, point, strict=True))
        witness = {symbol.name: rationals.to_json(value, symbol.shape) for symbol, value in values.items()}
        outcome = decide(condition.body, where.given(values), context)
        yield replace(outcome, witness=witness | ({PLACE: list(where.place)} if where.place else {}))


def _witnesses(condition: form.Universal, trials: Trials, where: Environment, context: Context) -> Iterator[Outcome]:
    for witness in trials.points:
        try:
            point = condition.at(witness)
            at = where.at_point(point.values, point.classes)
        except ValueError as error:
            yield Outcome("left out", notes=(str(error),))
            continue
        outcome = decide(point.body, at, context)
        if outcome.status == "fails" and not outcome.rigorous:
            again = decide(point.body, at.in_balls(), context)
            outcome = again if again.status == "fails" and again.rigorous else outcome
        if outcome.status == "fails" and point.refuting is not None:
            outcome = decide(point.refuting, at, context)
            if outcome.status != "fails":
                yield Outcome("left out", notes=("it does not defeat every value of the constants",))
                continue
            outcome = replace(outcome, reason=f"{outcome.reason}, whatever the value of the constants")
        yield replace(outcome, witness=point.witness)


def _for_all(condition: form.ForAll | form.Universal, where: Environment, context: Context) -> Outcome:
    """One point can refute the body. No number of points can certify it."""
    if isinstance(condition, form.ForAll):
        trials = where.trials(condition.trials, condition.variables)
        found = _at_points(_points(condition, trials, where, context), where)
    else:
        trials = where.witnesses(condition.trials)
        found = _at_points(_witnesses(condition, trials, where, context), where)
        if found.status == "fails":
            found = replace(found, notes=tuple(theorems(found.witness)))
    found = replace(
        found,
        notes=(*trials.notes, *found.notes),
        report=trials.report,
        retry=ctx.prec < trials.bits or (found.status == "undecided" and found.retry),
    )
    if found.status == "fails":
        return found
    if trials.suspicion:
        return replace(found, status="fails", rigorous=False, reason=trials.suspicion, witness={})
    # A claim that no point meets the conditions of is not called proved: they may contradict each other.
    if found.status == "holds" and isinstance(condition, form.Universal):
        theorem, rigorous = where.read(condition.proof)
        if isinstance(theorem, Theorem) and rigorous:
            proved = _proved(theorem)
            notes: tuple[str, ...] = ("wherever both sides are defined", *proved.notes) if proved.notes else ()
            cited = (f"rule {name}: {rules()[name].title} ({rules()[name].source})" for name in theorem.rules)
            notes = (*notes, *cited, *(f"not needed: {text}" for text in theorem.unused))
            shown = {name: getattr(found, name) for name in ("headline", "comparisons", "witness", "report", "retry")}
            return replace(proved, reason=theorem.method, notes=(*notes, *found.notes), theorem=theorem, **shown)
        if isinstance(theorem, Rejected):
            found = replace(found, reason=f"the proof was not accepted: {theorem}")
    if trials.doubt:
        return replace(found, status="undecided", reason=trials.doubt, retry=False)
    return found


def _at_points(outcomes: Iterable[Outcome], where: Environment) -> Outcome:
    """The witness is the point that fails, or else the first that meets the body's conditions."""
    tried, passed_over = list[Outcome](), list[str]()
    for outcome in outcomes:
        passed_over.append(outcome.reason or "; ".join(outcome.notes))
        if outcome.status != "fails" and outcome.has_open_strict_comparison:
            return Outcome("undecided", reason=outcome.reason, retry=True)
        # A bound that is attained leaves the balls overlapping, and that is no violation unless the bound is strict.
        if outcome.status == "fails" or outcome.comparisons:
            tried.append(outcome)
        if outcome.status == "fails":
            return replace(tried[-1], notes=())
    if not tried:
        cause = f": {passed_over[0]}" if len(passed_over) == 1 and passed_over[0] else ""
        return Outcome("undecided", reason=_at(where, f"no point that was tried met the conditions{cause}"))
    rows = [row for outcome in tried for row in outcome.comparisons]
    labels = dict.fromkeys(row.label for row in rows)
    worst = tuple(max((row for row in rows if row.label == label), key=lambda row: row.ratio or 0) for label in labels)
    headline = max(worst, key=lambda row: row.ratio or 0)
    note = _at(where, f"no violation at {len(tried)} exact points")
    return Outcome("holds", False, headline=headline, comparisons=worst, witness=tried[0].witness, notes=(note,))


def _instantiated(condition: form.Instantiated, where: Environment, context: Context) -> Outcome:
    """Decides the body on the case's data, and settles a tie by the theorem that it holds for all data.

    A tie shows that the body's conditions are met and that its sides have values, which the theorem presupposes.
    """
    found = decide(condition.body, where, context)
    is_tie = (found.is_tie and found.rigorous) or (found.status == "holds" and found.width is not None)
    if not is_tie and not (found.status == "holds" and found.rigorous and condition.gap):
        return replace(found, rigorous=False) if found.status == "holds" and condition.gap else found
    theorem, rigorous = where.read(condition.proof)
    if not (isinstance(theorem, Theorem) and rigorous) or (condition.gap and theorem.side_conditions):
        return replace(found, rigorous=False, notes=(*found.notes, *filter(None, [condition.gap])))
    reason = f"it follows from the model's equations, by {theorem.method}"
    rows = tuple(replace(row, status="holds") for row in found.comparisons)
    return Outcome("holds", reason=reason, headline=rows[0] if rows else None, comparisons=rows, notes=(reason,))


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


def _proved(theorem: Theorem) -> Outcome:
    """The outcome of a theorem. No other outcome is universal."""
    notes = tuple(f"side condition: {text}" for text in theorem.side_conditions)
    return Outcome("holds", universal=True, notes=notes, side_conditions=theorem.side_conditions)


def _derived(condition: form.Derived, where: Environment) -> Outcome:
    derivation = condition.build()

    def find() -> list[Any]:
        for step in derivation.steps:
            if step.attempt.proofs is None and not isinstance(step.justification, Unchecked):
                raise _FalseStep(f"step {step.number} ({step.rule}) was rejected")
        return [step.attempt.proofs for step in derivation.steps]

    try:
        theorem = where.theorem(find, lambda proof: _checked_once(derivation, json.dumps(proof)))
    except _FalseStep as error:
        return Outcome("fails", rigorous=False, reason=str(error))
    except Rejected as error:
        return Outcome("undecided", reason=f"the proof of the derivation was not accepted: {error}")
    proved = _proved(theorem)
    return replace(proved, notes=(theorem.method, *proved.notes))


class _FalseStep(Exception):
    """The provers failed on a step, which may well be false."""


@lru_cache(maxsize=64)
def _checked_once(derivation: Derivation, proof: str) -> Theorem:
    """Checks the proof. The result is cached, since many cases rest on one derivation."""
    return check_derivation(derivation, json.loads(proof))
