"""The same case in other words: with its players in another order, or in other units."""

from fractions import Fraction

import numpy as np

_UNITS = np.array([Fraction(1000), Fraction(1, 8), Fraction(7), Fraction(1)])  # of the states
_COIN = Fraction(250)  # of costs and rewards


def _mapped(node, change, key=None):
    """`change(key, array)` is applied to the numbers at each key, in all tables."""
    if isinstance(node, dict):
        return {name: _mapped(value, change, name) for name, value in node.items()}
    if isinstance(node, list) and all(isinstance(each, dict) for each in node):
        return [_mapped(each, change) for each in node]
    try:
        array = np.frompyfunc(Fraction, 1, 1)(np.array(node, dtype=object))
    except (TypeError, ValueError):
        return node
    changed = change(key, array)
    return node if changed is None else np.array(np.frompyfunc(str, 1, 1)(changed)).tolist()


def _scaled(document, states="", coin=""):
    """`states` lists key:rows:columns, the powers of the units on each axis; `coin` lists key:power."""
    axes = {key: (int(rows), int(columns)) for key, rows, columns in (each.split(":") for each in states.split())}
    coins = {key: int(power) for key, power in (each.split(":") for each in coin.split())}

    def change(key, array):
        if key not in axes and key not in coins:
            return None
        rows, columns = axes.get(key, (0, 0))
        array = array * _UNITS[: array.shape[-2], None] ** rows if rows else array
        array = array * _UNITS[: array.shape[-1]] ** columns if columns else array
        return array * _COIN ** coins.get(key, 0)

    return _mapped(document, change)


_PLANT = "A:-1:1 B:-1:0 D:-1:0 Q:1:1 QT:1:1 N:1:0 K:0:1 x0:-1:0 Gamma:-1:1 eta:-1:0 target:-1:0"
_SOURCE = "Sigma:-1:-1 W:-1:-1 A:-1:1 L:0:1 QS:0:1 QR:0:1 Q:0:1"
_REWARDS = "reward:1 reward_poly:1 reward_table:1 eta_kl:-1 eta_euclidean:-1 coupling:1 temperature:1"
UNITS = {
    "lqr": (_PLANT, "Q:1 R:1 N:1"),
    "lq-game": (_PLANT, "Q:1 QT:1 R:1"),
    "lq-zero-sum": (_PLANT, "Q:2 R:2 gamma:1"),
    "quadratic-game": ("H:1:1 h:1:0", "H:1 h:1"),
    **dict.fromkeys(("risk-mfg", "stackelberg-mfg"), (_PLANT, "Q:1 R:1 theta:-1")),
    **dict.fromkeys(("markov-game", "congestion-game", "networked-mdp", "tabular-mfg"), ("", _REWARDS)),
    "lq-mean-field": ("A:-1:1 B:-1:0 Q:1:1 CZ:1:1 W:-1:-1 beta:-1:0", "Q:1 CZ:1 CU:1"),
    **dict.fromkeys(("gaussian-signaling", "online-signaling", "multi-sender-signaling"), (_SOURCE, "QS:1 RS:1")),
    "lqg-signaling": ("Sigma:-1:-1 W:-1:-1 A:-1:1 B:-1:0 L:0:1 QS:1:1 QR:1:1", "QS:1 RS:1"),
    "bimatrix-stackelberg": ("", "leader:1 follower:-1"),
    "finite-persuasion": ("", "sender:1 receiver:-1"),
    "quadratic-stackelberg": ("", "H:1 h:1 C:-1 d:-1"),
}


def in_other_units(document):
    return _scaled(document, *UNITS[document["model"]])


def _reversed(document, key):
    return {**document, key: document[key][::-1]} if key in document else document


def _flipped(document, **axes):
    return _mapped(document, lambda key, array: np.flip(array, axes[key]) if key in axes else None)


def _joint_actions(document):
    key = "player" if "player" in document else "agent"
    counts = [int(each["actions"]) for each in document[key]]
    order = np.arange(np.prod(counts)).reshape(counts).T.ravel()

    def change(name, array):
        if name == "features":
            return array.reshape(-1, len(order), array.shape[1])[:, order].reshape(array.shape)
        return np.flip(array, (-2, -1)) if name == "C" else array[:, order] if name in ("P", "reward") else None

    return _mapped(_reversed(document, key), change)


def _followers(document):
    leader, *others = document["player"]
    sizes = [int(each.get("size", 1)) for each in document["player"]]
    first, *rest = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    order = np.concatenate([first, *rest[::-1]])
    moves = {"H": lambda H: H[order][:, order], "h": lambda h: h[order], "C": lambda C: C[:, order]}
    players = {"player": [leader, *others[::-1]]}
    return document | _mapped(players, lambda key, array: moves[key](array) if key in moves else None)


RELABELLED = {
    "lq-game": lambda case: _reversed(case, "player"),
    "quadratic-game": lambda case: _flipped(_reversed(case, "player"), H=(0, 1), h=0),
    "markov-game": _joint_actions,
    "networked-mdp": _joint_actions,
    "congestion-game": lambda case: _reversed(case, "population"),
    "lq-mean-field": lambda case: _reversed(_reversed(case, "population"), "coupling"),
    "gaussian-signaling": lambda case: _reversed(_reversed(case, "receiver_type"), "receiver"),
    "multi-sender-signaling": lambda case: _reversed(case, "sender"),
    "bimatrix-stackelberg": lambda case: _flipped(case, leader=(0, 1), follower=(0, 1), mixture=0),
    "finite-persuasion": lambda case: _flipped(case, sender=(0, 1), receiver=(0, 1), prior=0, signal=0),
    "quadratic-stackelberg": _followers,
}
