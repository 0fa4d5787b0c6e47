"""Restricting each stage to the range of its covariance, so that the sender's program is strictly feasible."""

from dataclasses import dataclass

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling.stage import A, Sigma, W
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.signaling.gaussian.source import Objective
from lemmalab.verify.kernel import subspaces
from lemmalab.verify.kernel.matrix import Matrix, beside

stages = Symbol("reduced stages", "", "each stage, on the range of its covariance")


@dataclass(frozen=True)
class Stage:
    """P = basis X basis', and X is at most `transition` X_before transition' + `noise`."""

    basis: Matrix
    transition: Matrix
    noise: Matrix

    def bound(self, before: Matrix) -> Matrix:
        """The covariance of the receiver's error before this stage's signal, which bounds the one after it."""
        return self.transition @ before @ self.transition.T + self.noise


def reduced_stages(view: View) -> list[Stage]:
    found: list[Stage] = []
    before, noise = Matrix.zeros(view[Sigma].shape[0], 1), view[Sigma]
    while len(found) < view.data.horizon:
        basis, rows = subspaces.range_basis(beside(view[A] @ before, noise))
        if rows:
            found.append(Stage(basis, (view[A] @ before).picked(rows), noise.picked(rows, rows)))
        else:  # the state is zero, so a variable that nothing depends on stands in
            found.append(Stage(Matrix.zeros(basis.shape[0], 1), Matrix.zeros(1, before.shape[1]), Matrix.identity(1)))
        if len(found) > 1 and found[-1].basis.raw == before.raw:
            found += found[-1:] * (view.data.horizon - len(found))
        before, noise = found[-1].basis, view[W]
    return found


def weights(view: View, objective: Objective) -> list[Matrix]:
    """The objective's weights V_k, in the basis of each stage's range."""
    return [stage.basis.T @ V @ stage.basis for stage, V in zip(view[stages], objective.V, strict=True)]
