"""Good points of an inner problem that need not be convex, by random local search in floats. They prove nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lemmalab.theory.core.generators import Loop, bound_by, unpacked
from lemmalab.theory.core.scope import free_symbols
from lemmalab.theory.core.terms import Domain, Term
from lemmalab.theory.language.inner_problems import OPERATIONS
from lemmalab.verify.kernel.draws import Outside
from lemmalab.verify.kernel.evaluate import Walker
from lemmalab.verify.numerics import batched_linear as linear
from lemmalab.verify.numerics.batched_linear import Batch, T

_INSIDE = 1e-9  # the distance that is kept from an open boundary
_UNMET = 1e200  # the score of a point that misses a condition


def _in_kind(walk: Walker, domain: Domain, x: Batch) -> Batch:
    """A point of the domain near x."""
    apply, one = walk.arithmetic.apply, np.eye(x.shape[1])
    if domain.kind in ("simplex", "stochastic"):
        width = x.shape[1 if domain.kind == "simplex" else 2]
        return apply("proj_simplex", [x.reshape(-1, width, 1)]).reshape(x.shape)
    if domain.kind in ("symmetric", "psd", "pd"):
        x = (x + T(x)) / 2
        return x if domain.kind == "symmetric" else x + one * np.maximum(_INSIDE - linear.eigenvalues(x)[:, :1], 0)
    if domain.kind == "stable":
        return x / np.maximum(apply("spectral_radius", [x]) + 1e-6, 1)
    if domain.kind == "hurwitz":
        return x - one * np.maximum(apply("spectral_abscissa", [x]) + 1e-6, 0)
    for end, is_open, sign in ((domain.low, domain.low_open, 1), (domain.high, domain.high_open, -1)):
        if end is not None:
            least = sign * walk(end) + is_open * _INSIDE * (1 + np.abs(walk(end)))
            x = sign * np.maximum(sign * x, np.ceil(least) if domain.kind == "integer" else least)
    return np.round(x) if domain.kind == "integer" else x


def _start(walk: Walker, loop: Loop, variables: Sequence[Term]) -> tuple[Batch, Batch]:
    """The middle of the domain and its width, if it has them."""
    (domain,) = loop.parts
    ends = [walk(end) for end in domain.operands[1:] if free_symbols(end).isdisjoint(variables)]
    zero = walk.zero(domain)
    return zero + sum(ends) / max(len(ends), 1), np.abs(ends[1] - ends[0]) / 8 if ends[1:] else np.ones((1, 1, 1))


def _scored(walk: Walker, term: Term, points: Mapping[Term, Batch]) -> tuple[dict[Term, Batch], Batch]:
    """The points moved into their domains, and a score that is lower the better they serve."""
    (loops, element), name = unpacked(term.operands[0]), OPERATIONS[term.operation]
    moved, unmet = dict[Term, Batch](), np.full((1, 1, 1), -1.0)
    for loop in loops:
        if loop.variable is None:
            unmet = np.maximum(unmet, walk(loop.parts[0]))
        else:
            moved[loop.variable] = _in_kind(walk, loop.parts[0], points[loop.variable])  # type: ignore[arg-type]
            walk = walk.given({loop.variable: moved[loop.variable]})
            if isinstance(domain := loop.parts[0], Domain) and domain.operands[2:]:
                unmet = np.where(walk(domain.operands[1]) <= walk(domain.operands[2]), unmet, 1)
    score = walk(element) * (1 if name in ("min", "argmin", "any") else -1)
    return moved, np.nan_to_num(
        np.where(unmet < 0, score, _UNMET * (1 + unmet)), nan=np.inf, posinf=np.inf, neginf=np.inf
    )


def best_points(walk: Walker, term: Term, tries: int, rounds: int) -> tuple[list[dict[Term, Batch]], Batch]:
    """The best point after each round, and the score of the last: NaN if it misses a condition.

    The first third of the rounds look at all scales, and the others at that of the last step that did well.
    """
    loops, _ = unpacked(term.operands[0])
    starts: dict[Term, Any] = {x.variable: _start(walk, x, bound_by(loops)) for x in loops if x.variable is not None}
    best, score = _scored(walk, term, {x: middle for x, (middle, _) in starts.items()})
    count, rng, history = len(score), np.random.default_rng(0), [best]
    reach = np.ones((count, 1, 1))

    def repeated(value: Batch) -> Batch:
        return np.tile(np.broadcast_to(value, (count, *value.shape[1:])), (tries, 1, 1))

    many = Outside(walk, walk.arithmetic, lambda x: repeated(x) if isinstance(x, np.ndarray) and len(x) > 1 else x)
    for number in range(rounds):
        wide, each = 3 * number < rounds, np.arange(count)
        low, high = (-0.3, 1.5) if wide else (-1, 0.5)
        sizes = repeated(reach) * 10 ** rng.uniform(low, high, (tries, 1, 1)).repeat(count, 0)
        steps = {x: rng.normal(size=(tries, *value.shape[1:])).repeat(count, 0) for x, value in best.items()}
        tried, scores = _scored(
            many, term, {x: repeated(best[x]) + sizes * repeated(starts[x][1]) * steps[x] for x in best}
        )
        walk.arithmetic.pay_for_passes(10 + count * tries // 100)
        scores = np.broadcast_to(scores, (tries * count, 1, 1))
        chosen = scores.reshape(tries, count).argmin(axis=0) * count + each
        better = scores[chosen] < score
        best = {x: np.where(better, tried[x][chosen], best[x]) for x in best}
        reach = reach if wide else np.where(better, sizes[chosen], reach / 5)
        score = np.minimum(score, scores[chosen])
        history.append(best)
    return history, linear.only(score < _UNMET, score)
