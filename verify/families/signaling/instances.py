"""Random games with small whole entries, for `falsify`, and the ways to make a game smaller."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from lemmalab.verify.engine.family import Instances
from lemmalab.verify.engine.reduction import one_fewer, without

Document = dict[str, Any]


def _size(progress: float, most: int) -> int:
    return min(most, 2 + int(progress**2 * (most - 1)))


def _whole(rng: Generator, *shape: int, reach: int = 2) -> Any:
    return rng.integers(-reach, reach + 1, shape).tolist()


def _covariance(rng: Generator, size: int) -> Any:
    """A random covariance matrix. A third of them may be singular."""
    root = rng.integers(-1, 2, (size, size - 1))
    return (root @ root.T + np.eye(size, dtype=int) * (1 if rng.random() > 1 / 3 else 0)).tolist()


def _player(rng: Generator, states: int, actions: int, keys: tuple[str, str] = ("Q", "R")) -> Document:
    return {keys[0]: _whole(rng, actions, states), keys[1]: np.diag(rng.choice([1, 1, 2], actions)).tolist()}


def _signaling(rng: Generator, progress: float) -> tuple[Document, int, int]:
    states = _size(progress, 3)
    actions = int(rng.choice([1, 1, states]))
    return {"Sigma": _covariance(rng, states), **_player(rng, states, actions, ("QS", "RS"))}, states, actions


def _source(rng: Generator, states: int, horizon: int) -> Document:
    return {"horizon": horizon, "A": _whole(rng, states, states, reach=1), "W": _covariance(rng, states)}


def _persuasion(rng: Generator, progress: float) -> Document:
    game, states, actions = _signaling(rng, progress)
    horizon, kind = int(rng.choice([1, 1, 2, 2, 3])), rng.random()
    game |= _source(rng, states, horizon) if horizon > 1 else {}
    game["candidate"] = {"L": _whole(rng, 1, states)}
    if kind < 0.25:
        return game | {"receiver_type": [{"name": name, **_player(rng, states, actions)} for name in "ab"]}
    if kind < 0.35 and actions > 1:
        rows = np.eye(actions, dtype=int) * 3 + rng.integers(-1, 2, (actions, actions))
        own = [{"name": "abc"[j], "Q": _whole(rng, 1, states), "R": [row]} for j, row in enumerate(rows.tolist())]
        return game | {"receiver": own}
    return game | _player(rng, states, actions, ("QR", "RR"))


def _sensor(rng: Generator, progress: float) -> Document:
    states = int(rng.integers(1, _size(progress, 3) + 1))
    weights = {key: _covariance(rng, states) for key in ("Sigma", "QS", "QR")}
    inputs = {"B": _whole(rng, states, 1), "RS": int(rng.integers(0, 6)), "RR": 1}
    source = _source(rng, states, int(rng.integers(1, 4)))
    return source | weights | inputs | {"candidate": {"L": _whole(rng, 1, states)}}


def _online(rng: Generator, progress: float) -> Document:
    game, states, actions = _signaling(rng, progress)
    return game | {
        "rounds": int(rng.choice([1, 10, 100, 500])),
        "sequence": rng.choice(["a", "b"], rng.integers(1, 40)).tolist(),
        "receiver_type": [{"name": name, **_player(rng, states, actions)} for name in "ab"],
    }


def _senders(rng: Generator, progress: float) -> Document:
    """A random game. Often all senders send the same signal, which is the likeliest to be an equilibrium."""
    states, names = _size(progress, 3), "abc"[: rng.integers(1, 4)]
    shared = _whole(rng, 1, states) if rng.random() < 0.7 else None
    senders = [{"name": name, **_player(rng, states, 1), "L": shared or _whole(rng, 1, states)} for name in names]
    game = {"Sigma": _covariance(rng, states), **_player(rng, states, 1, ("QR", "RR")), "sender": senders}
    if rng.random() < 0.3:
        senders[-1]["N"] = int(rng.integers(0, 3))
        game |= _source(rng, states, int(rng.integers(2, 4)))
    return game


def _talk(rng: Generator, progress: float) -> Document:
    return {"bias": f"{rng.choice([-3, -1, 1, 2])}/{rng.integers(1, 10 + int(10_000 * progress**2))}"}


def _law(rng: Generator, size: int) -> list[str]:
    return [f"{count}/6" for count in rng.multinomial(6, [1 / size] * size)]


def _bimatrix(rng: Generator, progress: float) -> Document:
    shape = rng.integers(1, _size(progress, 5) + 1, 2)
    return {
        "leader": _whole(rng, *shape, reach=4),
        "follower": _whole(rng, *shape),
        "candidate": {"mixture": _law(rng, shape[0])},
    }


def _finite(rng: Generator, progress: float) -> Document:
    states, actions = rng.integers(2, _size(progress, 4) + 1, 2)
    costs = {"sender": _whole(rng, states, actions, reach=4), "receiver": _whole(rng, states, actions)}
    return {"prior": _law(rng, states), **costs, "candidate": {"signal": [_law(rng, 2) for _ in range(states)]}}


def _quadratic(rng: Generator, progress: float) -> Document:
    """A random game in which the origin is feasible. Half have box constraints."""
    sizes = rng.integers(1, _size(progress, 2) + (progress > 0.5), rng.integers(2, _size(progress, 3) + 2))
    total, boxed, players = int(sizes.sum()), rng.random() < 0.5, []
    for i, own in enumerate(np.split(np.eye(total, dtype=int), np.cumsum(sizes)[:-1])):
        half = rng.integers(-1, 2, (total, total))
        if not i and rng.random() < 0.5:
            H = half @ half.T + np.eye(total, dtype=int)
        else:
            H = half + half.T + (2 * total + 1) * own.T @ own
        box = {"C": np.vstack([own, -own]).tolist(), "d": rng.integers(0, 3, 2 * len(own)).tolist()} if boxed else {}
        players.append({"name": "abcde"[i], "size": len(own), "H": H.tolist(), "h": _whole(rng, total, reach=9), **box})
    reaction = {one["name"]: [0] * one["size"] for one in players[1:]}
    return {"player": players, "candidate": {"action": [0] * int(sizes[0]), "reaction": reaction}}


def _smaller_signaling(game: Document) -> Iterator[Document]:
    """One stage, one player or one state fewer."""
    if int(game.get("horizon", 1)) > 1:
        yield game | {"horizon": int(game["horizon"]) - 1}
    for key in ("receiver_type", "sender"):
        yield from one_fewer(game, key)
    square = ("Sigma", "A", "W", *(("QS", "QR") if "B" in game else ()))
    for state in range(len(game["Sigma"])) if len(game["Sigma"]) > 1 else ():
        yield without(game, state, (*square, "B"), (*square, "QS", "QR", "Q", "L"))


def _smaller_finite(game: Document) -> Iterator[Document]:
    """One row or one column fewer. A law that no longer adds up to 1 is refused later."""
    costs = tuple(game.keys() & {"leader", "follower", "sender", "receiver"})
    for row in range(len(game[costs[0]])):
        yield without(game, row, (*costs, "prior", "mixture", "signal"), ())
    for column in range(len(game[costs[0]][0])):
        yield without(game, column, (), costs)


def _smaller_quadratic(game: Document) -> Iterator[Document]:
    """One entry of one player's action fewer, and the player too if it has no other."""
    position = 0
    for i, one in enumerate(game["player"]):
        for _ in range(one.get("size", 1)):
            players = without(game, position, ("H", "h"), ("H", "C"))["player"]
            players[i : i + 1] = [players[i] | {"size": one["size"] - 1}] if one.get("size", 1) > 1 else []
            position += 1
            yield {"model": game["model"], "player": players}


INSTANCES = {
    "gaussian-signaling": Instances(_persuasion, _smaller_signaling),
    "lqg-signaling": Instances(_sensor, _smaller_signaling),
    "online-signaling": Instances(_online, _smaller_signaling),
    "multi-sender-signaling": Instances(_senders, _smaller_signaling),
    "cheap-talk": Instances(_talk, lambda game: iter(())),
    "bimatrix-stackelberg": Instances(_bimatrix, _smaller_finite),
    "finite-persuasion": Instances(_finite, _smaller_finite),
    "quadratic-stackelberg": Instances(_quadratic, _smaller_quadratic),
}
