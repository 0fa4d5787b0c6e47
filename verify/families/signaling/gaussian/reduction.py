"""Restricting each stage to the range of its covariance, so that the sender's program is strictly feasible."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling.stage import A, Sigma, W
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.signaling.gaussian import source
from lemmalab.verify.families.signaling.gaussian.source import Objective, Signal, filtered
from lemmalab.verify.kernel import order, subspaces
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import ONE, Scalar

stages = Symbol("reduced stages", "", "each stage, on the range of its covariance")


@dataclass(frozen=True)
class Stage:
    """P = basis X basis', and `embedding` X embedding' is at most `transition` X_before transition' + `noise`.

    The right side is the joint covariance of the errors in predicting the state and the other senders' signals, on its
    range. If those signals disclose nothing, `embedding` is the identity.
    """

    basis: Matrix
    embedding: Matrix
    transition: Matrix
    noise: Matrix

    def copied(self) -> "Stage":
        """The same stage, without the balls that its matrices have kept from a lower precision."""
        return Stage(*(Matrix(M.raw) for M in (self.basis, self.embedding, self.transition, self.noise)))

    def bound(self, before: Matrix) -> Matrix:
        """The joint covariance before this stage's signals."""
        return self.transition @ before @ self.transition.T + self.noise

    def estimator(self, bound: Matrix) -> Matrix:
        """The U with U embedding = I that makes U bound U' least."""
        if self.embedding.shape[0] == self.embedding.shape[1]:
            return self.embedding
        weighted = self.embedding.T @ bound.inverse()
        return (weighted @ self.embedding).inverse() @ weighted

    def greatest(self, bound: Matrix) -> Matrix:
        """The greatest X under a definite bound, which is the error if the sender is silent."""
        U = self.estimator(bound)
        return bound if U is self.embedding else U @ bound @ U.T


def _reduced(moved: Matrix, noise: Matrix, others: Signal) -> Stage:
    """The stage whose error before any signal is moved X_before moved' + noise."""
    (L, N), size = others, noise.shape[0]
    basis, rows = subspaces.range_basis(filtered(others, moved @ moved.T + noise))
    if not rows:  # the state is known, so a variable that nothing depends on stands in
        return Stage(Matrix.zeros(size, 1), Matrix.identity(1), Matrix.zeros(1, moved.shape[1]), Matrix.identity(1))
    joint = above(Matrix.identity(size), L)
    transition, noise = joint @ moved, joint @ noise @ joint.T + diagonal(noise * 0, N)
    rows = subspaces.range_basis(beside(transition, noise))[1]
    return Stage(basis, above(basis, L @ basis * 0).picked(rows), transition.picked(rows), noise.picked(rows, rows))


def reduced_stages(view: View) -> list[Stage]:
    found: list[Stage] = []
    before, noise = Matrix.zeros(view[Sigma].shape[0], 1), view[Sigma]
    constant = len(set(map(id, view[source.others]))) == 1
    while len(found) < view.data.horizon:
        found.append(_reduced(view[A] @ before, noise, view[source.others][len(found)]))
        if constant and len(found) > 1 and found[-1].basis.raw == before.raw:
            found += found[-1:] * (view.data.horizon - len(found))
        before, noise = found[-1].basis, view[W]
    return found


def undisclosed(stages: Sequence[Stage], slowed: Scalar = ONE) -> Iterator[Matrix]:
    """Encloses each stage's bound if the sender is silent, and each error is multiplied by `slowed` before it moves."""

    def step(k: int, bound: Matrix) -> Matrix:
        return stages[k].bound(stages[k - 1].greatest(bound) * slowed if k else bound)

    return order.monotone(Matrix.zeros(1, 1), (partial(step, k) for k in range(len(stages))))


def weights(view: View, objective: Objective) -> list[Matrix]:
    """The objective's weights V_k, in the basis of each stage's range."""
    in_basis = cache(lambda basis, V: basis.T @ V @ basis)
    return [in_basis(stage.basis, V) for stage, V in zip(view[stages], objective.V, strict=True)]
