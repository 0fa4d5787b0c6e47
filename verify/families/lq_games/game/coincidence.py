"""Games in which the solution concepts give the same costs, recognised from the exact data."""

from collections.abc import Sequence

import numpy as np

from lemmalab.verify.kernel import discs, series
from lemmalab.verify.kernel.lq.stage_game import DynamicGame
from lemmalab.verify.kernel.matrix import Matrix, beside, diagonal


def have_one_objective(game: DynamicGame, terminal: Sequence[Matrix]) -> bool:
    """Whether all costs are multiples of one, and none is zero: the equality case of Cauchy and Schwarz."""
    first, *others = (diagonal(player.weights, QT) for player, QT in zip(game.players, terminal, strict=True))
    return all(0 < first.inner(each) ** 2 == first.inner(first) * each.inner(each) for each in others)


def decouples(game: DynamicGame, terminal: Sequence[Matrix], stationary_gains: Sequence[Matrix]) -> bool:
    """Whether the game decouples: each player has states and controls that the others neither affect nor pay for.

    With no horizon, each joint gain must also leave the others' states stable on their own. A player's own optimal gain
    then stabilises the whole system, so it is the best response.
    """
    first = game.players[0]
    n, m = first.B.shape
    linked, anchors = np.zeros((n + m, n + m), dtype=bool), [n + block[0] for block in game.roles.blocks]
    linked[:n] = _nonzero(beside(first.A, first.B))
    for player, QT, block, anchor in zip(game.players, terminal, game.roles.blocks, anchors, strict=True):
        linked[anchor] |= _nonzero(player.weights).any(axis=0)
        linked[anchor, :n] |= _nonzero(QT).any(axis=0)
        linked[anchor, [n + row for row in block]] = True
    parts = [part for part in discs.components(linked | linked.T) if set(anchors) & set(part)]
    elsewhere = [[state for state in range(n) if state not in part] for part in parts]
    return len(parts) == len(anchors) and all(
        series.is_stable(first.loop(K).picked(states, states))
        for K in stationary_gains
        for states in elsewhere
        if states
    )


def _nonzero(matrix: Matrix) -> np.ndarray:
    return np.array([[entry != 0 for entry in row] for row in matrix.rows])
