"""The equilibrium of a static quadratic game, and the exact rates of the schemes that compute it."""

from flint import arb_mat, ctx, fmpq

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.lq_games import model
from lemmalab.theory.families.lq_games.claims import quadratic as claims
from lemmalab.theory.families.lq_games.claims import shared
from lemmalab.theory.families.lq_games.model import i
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import checked_by, number
from lemmalab.verify.families.lq_games import findings, tables
from lemmalab.verify.families.lq_games.findings import position
from lemmalab.verify.kernel import discs, scalars, series, square
from lemmalab.verify.kernel.lq.stage_game import Roles, static_step
from lemmalab.verify.kernel.matrix import Matrix, above, beside, diagonal
from lemmalab.verify.kernel.scalars import GaveUp, Scalar

forms, action, response = map(tables.record, ("costs", "joint action", "response map"))
G = Symbol("G", "G", "each player's own rows of its H", (model.m, model.m))
g = Symbol("g", "g", "each player's own entries of its h", (model.m,))
MOST_RANDOM, MOST_RELAXED = 40, 1000  # actions; actions times the weights of the memory
_MOST_ALWAYS_EXACT, _MOST_EXACT_BITS = 20, 20_000  # rows; and past them, the rows times the bits of an entry


def _own_rows(view: View, part: int) -> Matrix:
    return above(*(form[part].picked(block) for form, block in zip(view[forms], view.data.blocks, strict=True)))


def cost_at(view: View, place: int, u: Matrix) -> Scalar:
    """A player's cost of a joint action."""
    H, h = view[forms][place]
    return (u.T @ (H @ u * fmpq(1, 2) + h)).trace() + scalars.exact(view.data.player[place].c)


def _response(view: View) -> Matrix:
    view[action]
    own = diagonal(*(view[G].picked(block, block).inverse() for block in view.data.blocks))
    return Matrix.identity(own.shape[0]) - own @ view[G]


def _radius(M: Matrix) -> Scalar:
    """The spectral radius. Exact arithmetic can show a tie, but on long entries it waits until balls have failed."""
    if M.shape[0] > _MOST_ALWAYS_EXACT:
        whole, _ = M.raw.numer_denom()
        if M.shape[0] * max(entry.bit_length() for entry in whole.entries()) > _MOST_EXACT_BITS:
            with ctx.workprec(128):
                if discs.is_tight(found := square.sharp_radius(Matrix(arb_mat(M.raw)))):
                    return found
    return square.sharp_radius(M)


def _sequential(view: View) -> Scalar:
    view[action]
    ends = [block.stop for block in view.data.blocks for _ in block]
    lower = Matrix.of([row[:end] + [fmpq(0)] * (len(row) - end) for row, end in zip(view[G].rows, ends, strict=True)])
    return _radius(lower.inverse() @ (view[G] - lower))


def _relaxed(view: View) -> Scalar:
    M, alpha, weights = view[response], scalars.exact(view.data.relaxation), view.data.weights
    m, size = M.shape[0], M.shape[0] * len(weights)
    if size > MOST_RELAXED:
        raise GaveUp(f"the actions times the weights of the memory are past the limit of {MOST_RELAXED}")
    one = Matrix.identity(size)
    top = beside(*(M * (alpha * scalars.exact(weight)) for weight in weights)) + one[:m, :] * (1 - alpha)
    return _radius(above(top, one[: size - m, :]) if size > m else top)


def _random(view: View) -> Scalar:
    """The mean-square rate of random updates, from the spectral radius of the map X -> mean_i M_i X M_i'.

    The map preserves the semidefinite cone, so it attains its spectral radius on symmetric matrices.
    """
    M, blocks = view[response].rows, view.data.blocks
    if len(M) > MOST_RANDOM:
        raise GaveUp(f"the random scheme's rate is only computed for up to {MOST_RANDOM} actions")
    pairs = [(a, b) for a in range(len(M)) for b in range(a + 1)]
    place = {key: k for k, (a, b) in enumerate(pairs) for key in ((a, b), (b, a))}
    table = [[fmpq(0)] * len(pairs) for _ in pairs]
    for block in blocks:
        rows = [list(enumerate(M[a])) if a in block else [(a, fmpq(1))] for a in range(len(M))]
        for line, (a, b) in zip(table, pairs, strict=True):
            for c, left in rows[a]:
                for d, right in rows[b]:
                    line[place[c, d]] += left * right
    return square.sharp_radius(Matrix.of(table) * fmpq(1, len(blocks)))


def absolute_response(view: View) -> Matrix:
    """The entrywise absolute value of the best-response matrix M."""
    return Matrix.of([[abs(entry) for entry in row] for row in view[response].rows])


QUANTITIES = (
    number(model.m, lambda view: view.data.blocks[-1].stop),
    number(model.own_size, lambda view: view.data.player[position(view)].size, i),
    Quantity(model.players, lambda view: view.data.names),
    Quantity(forms, lambda view: [(tables.matrix(each.H), tables.matrix(each.h)) for each in view.data.player]),
    Quantity(G, lambda view: _own_rows(view, 0)),
    Quantity(g, lambda view: _own_rows(view, 1)),
    Quantity(action, lambda view: -static_step(view[forms], Roles(view.data.names, view.data.blocks))),
    Quantity(shared.solvable, lambda view: findings.existence(view, action, "the one Nash equilibrium")),
    Quantity(model.u_i, lambda view: view[action].picked(view.data.blocks[position(view)])),
    Quantity(model.cost_i, lambda view: cost_at(view, position(view), view[action])),
    Quantity(response, _response),
    Quantity(claims.rates["synchronous"], lambda view: _radius(view[response])),
    Quantity(claims.rates["sequential"], _sequential),
    Quantity(claims.rates["relaxed"], _relaxed),
    Quantity(claims.rates["random"], _random),
    Quantity(claims.modulus, lambda view: _radius(absolute_response(view))),
    checked_by(claims.contracts, lambda view: series.is_stable(absolute_response(view)), "it is at least 1"),
)
