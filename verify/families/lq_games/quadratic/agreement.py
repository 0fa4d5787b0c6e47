"""Two agents who announce their estimates in turn, exactly. An estimate is a column of coefficients on (x, y1, y2)."""

from flint import fmpq

from lemmalab.theory.families.lq_games.claims import quadratic as claims
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.families.lq_games import tables
from lemmalab.verify.families.lq_games.quadratic.solution import G, g
from lemmalab.verify.kernel import subspaces
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import GaveUp

setting, distances = tables.record("covariance and split"), tables.record("distances from the pooled estimate")
_MOST_BITS = 2**18


def _setting(view: View) -> tuple[Matrix, int]:
    """By default x = g'e, y1 = G e and y2 = G'D e with D = diag(1, 2, ...), plus unit noise, on up to 3 actions."""
    if (given := view.data.agreement) is not None:
        return tables.matrix(given.covariance), given.first
    size = min(view[G].shape[0], 3)
    corner = view[G][:size, :size]
    scale = Matrix.rational([[a + 1 if a == b else 0 for b in range(size)] for a in range(size)])
    loadings = above(view[g][:size, :].T, corner, corner.T @ scale)
    return loadings @ loadings.T + Matrix.identity(2 * size + 1), size


def _estimate(covariance: Matrix, known: Matrix) -> Matrix:
    """The projection of x on the span of the columns."""
    weights = subspaces.solution(known.T @ covariance @ known, known.T @ covariance[:, :1])
    assert weights is not None
    return known @ weights


def _distances(view: View) -> list[fmpq]:
    """The greater of the agents' mean squared distances from the pooled estimate, after 0, 1, ... announcements."""
    covariance, first = view[setting]
    one = Matrix.identity(covariance.shape[0])
    known, pooled, found = [one[:, 1 : first + 1], one[:, first + 1 :]], _estimate(covariance, one[:, 1:]), []
    for turn in range(2 * one.shape[0] + 2):
        estimates = [_estimate(covariance, each) for each in known]
        found.append(max(((each - pooled).T @ covariance @ (each - pooled)).trace() for each in estimates))
        if found[-1] == 0:
            break
        if found[-1].height_bits() > _MOST_BITS:
            raise GaveUp("the exact estimates have grown too long; give the covariance with fewer digits")
        listener = 1 - turn % 2
        known[listener] = subspaces.range_basis(beside(known[listener], estimates[turn % 2]))[0]
    return found


QUANTITIES = (
    Quantity(setting, _setting),
    Quantity(distances, _distances),
    Quantity(claims.announcements, lambda view: fmpq(sum(each > 0 for each in view[distances]))),
    Quantity(claims.signals, lambda view: fmpq(view[setting][0].shape[0] - 1)),
)
