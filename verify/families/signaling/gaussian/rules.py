"""Linear signaling rules: their errors by a Kalman filter, their recovery from a feasible point, and the user's own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from flint import fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling import gaussian as g
from lemmalab.theory.families.signaling.stage import Sigma
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import number, required
from lemmalab.verify.families.signaling import spectral
from lemmalab.verify.families.signaling.gaussian import program, source
from lemmalab.verify.families.signaling.gaussian.source import Signal, filtered, joined, position, predicted
from lemmalab.verify.kernel import entries, order, scalars, spectrum
from lemmalab.verify.kernel.evidence import Bracket
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, NoValue, Scalar, Undecided, Undefined

recovered = Symbol("recovered rule", "", "the rule that a solver proposes, which may be poor")
_optimal = Symbol("optimal rule", "", "that rule, once it is proved to be optimal to twice the tolerance")
shares = Symbol("shares", "", "what the feasible point discloses at each stage")
_floored = Symbol("floored shares", "", "the same, but nothing of directions whose variance is negligible")
_FLOOR = fmpq(1, 2**40)  # of the variances; a row of 12 digits cannot single out a direction far below it
SNAP = 1e-5  # a share this near to 0 or 1 is first tried as that
_TOO_COSTLY = "the rule that was recovered is not close enough to the dual value; a larger `width` would accept it"


@dataclass(frozen=True)
class Rule:
    """A signal for each stage, with the receiver's error covariances and both players' costs under it."""

    signals: Sequence[Signal]
    errors: Sequence[Matrix]
    sender: Scalar
    receiver: Scalar | None


@dataclass(frozen=True)
class Shares:
    """The eigenpairs of the share of the error `before` that a stage discloses, in the coordinates `whiten` x."""

    before: Matrix
    whiten: Matrix
    values: Any
    directions: Any

    @property
    def condition(self) -> Scalar:
        """About the condition number of `before` on its range, once its variances are 1."""
        return (self.whiten @ spectrum.diagonal_part(self.before) @ self.whiten.T).trace()


def errors_under(view: View, signals: Sequence[Signal]) -> list[Matrix]:
    """The receiver's error at each stage, by a Kalman filter on these signals and any other senders'."""

    def step(k: int, error: Matrix) -> Matrix:
        return filtered(joined([signals[k], view[source.others][k]]), predicted(view, error) if k else view[Sigma])

    return list(order.monotone(view[Sigma], [partial(step, k) for k in range(len(signals))]))


def evaluated(view: View, signals: Sequence[Signal]) -> Rule:
    """The errors and costs of these signals, by the filter and the costs' definitions, independently of V."""
    errors = errors_under(view, signals)
    return Rule(signals, errors, *view[source.costs](errors))


def _shares(view: View, *, floored: bool = False) -> list[Shares | None]:
    found: list[Shares | None] = []
    errors = program.errors(view)
    predictions = [view[Sigma], *(predicted(view, each) for each in errors[:-1])]
    for before, error in zip(map(filtered, view[source.others], predictions), errors, strict=True):
        if before.is_zero:
            found.append(None)
            continue
        whole = before
        if floored:
            whole = Matrix((before + spectrum.diagonal_part(before) * _FLOOR).balls).rational_midpoint()
        whiten = spectral.whitening(whole)[0]
        found.append(Shares(whole, whiten, *np.linalg.eigh((whiten @ (before - error) @ whiten.T).floats)))
    return found


def _rows(view: View, stages: Sequence[Shares | None], least: float, noiseless: float, digits: int) -> Matrix:
    rows = [[ZERO] * (2 + view[Sigma].shape[0])]
    for k, own in ((k, own) for k, own in enumerate(stages) if own):
        for share, direction in zip(own.values[::-1], own.directions.T[::-1], strict=True):
            if share > least:
                row, variance = spectral.signal_row(direction, own.whiten, own.before, digits)
                noise = spectral.short(variance * (max(1 - share, 1e-17) / share), digits)
                rows.append([fmpq(k + 1), ZERO if share > noiseless else noise, *row])
    return Matrix.of(rows)


def tables_for(view: View, roundings: Sequence[tuple[float, float, int]]) -> Iterator[Matrix]:
    """Rules as tables, with a row (stage, variance of the noise, L) for each share that is sent.

    Each rounding has the share above which one is sent, that above which it has no noise, and the digits.
    """
    try:
        exact = view[shares]
    except Undecided:
        exact = None
    for rounding in roundings:
        if exact is not None:
            yield _rows(view, exact, *rounding)
        if exact is None or any(own and own.condition > 1 / _FLOOR for own in exact):
            yield _rows(view, view[_floored], *rounding)


def from_rows(view: View, table: Matrix) -> Rule:
    """The rule of a table in the layout of `tables_for`."""
    size, by_stage = view[Sigma].shape[0], dict[fmpq, list[list[fmpq]]]()
    if table.shape[1] != size + 2 or any(row[1] < 0 for row in table.rows):
        raise Undecided("a stored rule does not fit the case")
    for stage, *row in table.rows:
        by_stage.setdefault(stage, []).append(row)
    own = (by_stage.get(fmpq(k + 1), [[ZERO] * (size + 1)]) for k in range(view.data.horizon))
    signals = [(Matrix.of([x[1:] for x in rows]), entries.diagonal(x[0] for x in rows)) for rows in own]
    return evaluated(view, signals)


def first_within(view: View, step: str, tables: Callable[[], Iterator[Matrix]]) -> Rule:
    """The first of these rules that costs at most the optimum plus twice the tolerance, or else the cheapest."""
    rule_of = cache(partial(from_rows, view))

    def propose() -> Matrix:
        usable, obstacle = [], None
        for table in tables():
            try:
                cost = rule_of(table).sender
            except NoValue as error:
                obstacle = error
                continue
            if cost <= view[g.optimum] + 2 * view[g.tolerance]:
                return table
            usable.append(table)
        if obstacle and not usable:
            raise obstacle
        return min(usable, key=lambda table: scalars.upper(rule_of(table).sender))

    return view.checked(step, propose, rule_of)


def recovered_rule(view: View) -> Rule:
    """The rule that attains the program's feasible point, rounded to short decimals."""
    roundings = ((SNAP, 1 - SNAP, spectral.DIGITS), (1e-9, 1 - 1e-9, spectral.DIGITS), (1e-15, 2, 17))
    return first_within(view, "rule", lambda: tables_for(view, roundings))


def _optimal_rule(view: View) -> Rule:
    if not view[recovered].sender - view[g.J_best] <= 2 * program.tolerance_at(view, view[g.J_best]):
        raise Undecided(_TOO_COSTLY)
    return view[recovered]


def described(rule: Rule) -> dict[str, Any]:
    """The rule as JSON values, in the keys of `[candidate]`."""
    L, N = ([spectral.as_text(signal[i]) for signal in rule.signals] for i in (0, 1))
    return {"cost": scalars.rounded(rule.sender, 9, up=True), "L": L, "N": N}


def _receiver_cost(view: View) -> Scalar:
    if view[_optimal].receiver is None:
        raise Undefined("it needs one receiver, of one type")
    return view[_optimal].receiver


def _candidate_cost(view: View) -> Scalar:
    own = required(view, "[candidate]")
    return evaluated(view, source.staged_signals(view, own.L, own.N)).sender


def _allowance(view: View) -> Scalar:
    given = view.data.candidate and view.data.candidate.tolerance
    return 2 * view[g.tolerance] if given is None else scalars.exact(given)


QUANTITIES = (
    Quantity(shares, _shares),
    Quantity(_floored, partial(_shares, floored=True)),
    Quantity(recovered, recovered_rule, id="recovered-rule"),
    Quantity(_optimal, _optimal_rule),
    Quantity(g.L, lambda view: view[_optimal].signals[position(view)][0]),
    Quantity(g.N, lambda view: view[_optimal].signals[position(view)][1]),
    Quantity(g.P, lambda view: view[_optimal].errors[position(view)]),
    number(g.signals, lambda view: view[g.L].shape[0], g.k),
    Quantity(g.rule_cost, lambda view: view[recovered].sender),
    Quantity(g.receiver_cost, _receiver_cost),
    Quantity(g.rule_excess, lambda view: program.excess(view, view[g.rule_cost], _TOO_COSTLY)),
    Quantity(g.linear_cost, lambda view: Bracket(view[program.solution].lower, view[g.rule_cost], _TOO_COSTLY)),
    Quantity(g.better_rule, lambda view: described(view[recovered])),
    Quantity(g.candidate_cost, _candidate_cost),
    Quantity(g.shortfall, g.candidate_cost - g.J_best),
    Quantity(g.shortfall_bounds, lambda view: program.bracketed(view[g.shortfall])),
    Quantity(g.allowance, _allowance),
)
