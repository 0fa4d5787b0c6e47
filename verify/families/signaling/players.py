"""A player with the cost E|Q x - R u|^2, and the sender's cost under the receiver's best response."""

from collections.abc import Iterable
from dataclasses import dataclass

from lemmalab.theory.families.signaling import stage
from lemmalab.verify.engine.instance import View
from lemmalab.verify.files.fields import check_shape
from lemmalab.verify.files.numbers import Rows
from lemmalab.verify.kernel import subspaces
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar, Undefined

Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Player:
    """A player with the cost E|Q x - R u|^2."""

    Q: Matrix
    R: Matrix

    @staticmethod
    def of(Q: Rows, R: Rows) -> "Player":
        """From a case's data."""
        return Player(Matrix.rational(Q), Matrix.rational(R))

    def cost(self, gain: Matrix, prior: Matrix, error: Matrix) -> Scalar:
        """From the definition: u is the gain times an estimate, whose error is uncorrelated with it."""
        miss = self.Q - self.R @ gain
        return (miss.T @ miss).inner(prior - error) + (self.Q.T @ self.Q).inner(error)


def check_player(places: tuple[Place, Place], Q: Rows, R: Rows, states: int, actions: int) -> None:
    """Raises a `FieldError` unless Q x - R u makes sense."""
    check_shape(places[0], Q, (len(Q), states), "with one column for each state of Sigma")
    if len(R) != len(Q):
        check_shape(places[1], R, (len(Q), actions), f"with one row for each row of {places[0][-1]}")
    check_shape(
        places[1], R, (len(Q), actions), "with one column for each of the receiver's actions, as in the sender's cost"
    )


def unique_responses(receivers: Iterable[tuple[str, Matrix]]) -> Finding:
    """Whether each of these matrices R, named by where it stands, has independent columns."""
    for name, R in receivers:
        if (rank := subspaces.rank(R)) < R.shape[1]:
            reason = (
                f"the receiver has several best replies: {name} is rank-deficient, with rank {rank} and {R.shape[1]} "
                "columns, so some action costs it nothing; drop that action, or add a row that weighs it"
            )
            return Finding(False, reason, {"rank": rank, "columns": R.shape[1]})
    return Finding(True, "the receiver's reaction is unique")


def gain_and_weight(view: View, sender: Player, response: Player | Matrix) -> tuple[Matrix, Matrix]:
    """The receiver's gain K and the sender's weight V on the estimate's covariance, for a receiver or a given gain."""
    if isinstance(response, Player) and subspaces.rank(response.R) < response.R.shape[1]:
        raise Undefined("the receiver has several best replies")
    receiver = {stage.QR: response.Q, stage.RR: response.R} if isinstance(response, Player) else {stage.K: response}
    there = view.given({stage.QS: sender.Q, stage.RS: sender.R, **receiver})
    return there[stage.K], there[stage.V]
