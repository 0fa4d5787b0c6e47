"""The models with fixed keys, written out as a user would write a `dynamic-game`, to derive their equations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lemmalab.theory.core.derivation import Derivation, Prose

_SIZES, _EACH = "n, m: integer in [1, inf)", "for i in 1..N"
_STATE = {"state": "x: vector(n)", "let": (), "assume": ()}


@dataclass(frozen=True)
class Written:
    """The `keys` of a `dynamic-game`, and a `remark` in LaTeX on how its letters meet those of the case."""

    solution: str
    continuous: bool
    keys: Mapping[str, str | Sequence[str]]
    remark: str = ""

    def timed(self, *, discounted: bool, terminal: tuple[str, str] | None) -> "Written":
        """With a discount; and with a horizon, if there is a declaration and a formula for the terminal cost."""
        keys, lines = dict(self.keys), list(self.keys["vars"])
        if discounted:
            lines.append("rho: positive" if self.continuous else "delta: real in (0, 1]")
            keys |= {"discount_rate": "rho"} if self.continuous else {"discount": "delta"}
        if terminal:
            lines += ["T: positive" if self.continuous else "T: integer in [1, inf)", terminal[0]]
            keys |= {"horizon": "T", "terminal": terminal[1]}
        return replace(self, keys={**keys, "vars": tuple(lines)})

    def derivation(self) -> Derivation:
        """The equations whose root `solve` encloses."""
        from lemmalab.theory.families.lq_games.own import equations, reading  # only `derive` needs them

        found = equations.derive(
            reading.read_model(self.keys, continuous=self.continuous, solution=self.solution)
        ).derivation
        return replace(found, blocks=(*found.blocks, Prose(self.remark))) if self.remark else found


def regulator(*, continuous: bool, discounted: bool, horizon: bool, crossed: bool) -> Written:
    """`lqr`."""
    lines = (
        _SIZES,
        "A: matrix(n, n)",
        f"{'B, N' if crossed else 'B'}: matrix(n, m)",
        "Q: symmetric(n)",
        "R: symmetric(m)",
    )
    cost = f"x @ Q @ x{' + 2 * (x @ N @ u)' if crossed else ''} + u @ R @ u"
    keys = {**_STATE, "vars": lines, "control": "u: vector(m)", "dynamics": "A @ x + B @ u", "cost": cost}
    terminal = ("Q_T: symmetric(n)", "x @ Q_T @ x") if horizon else None
    return Written("optimal", continuous, keys).timed(discounted=discounted, terminal=terminal)


def zero_sum(*, continuous: bool) -> Written:
    """`lq-zero-sum`."""
    matrices = ("A: matrix(n, n)", "B: matrix(n, m)", "D: matrix(n, q)", "Q: psd(n)", "R: pd(m)", "gamma: positive")
    keys = {
        **_STATE,
        "vars": ("n, m, q: integer in [1, inf)", *matrices),
        "control": ("u: vector(m)", "w: vector(q)"),
        "dynamics": "A @ x + B @ u + D @ w",
        "cost": "x @ Q @ x + u @ R @ u - gamma^2 * (w @ w)",
    }
    return Written("saddle", continuous, keys, "The gains that are reported are $K = K_1$ and $L = -K_2$.")


def game(solution: str, *, continuous: bool, discounted: bool, horizon: bool, joint: bool) -> Written:
    """`lq-game`. With `joint` weights, a player may weigh any control against the state or against any other."""
    lines = [
        "n, m, N: integer in [1, inf)",
        "A: matrix(n, n)",
        f"B[i]: matrix(n, m) {_EACH}",
        f"Q[i]: symmetric(n) {_EACH}",
    ]
    remark = "The players' controls may differ in size."
    if joint:
        lines += [
            f"S[i, j]: matrix(n, m) {_EACH} for j in 1..N",
            f"R[i, j, l]: matrix(m, m) {_EACH} for j in 1..N for l in 1..N",
        ]
        controls = "sum(2 * (x @ S[i, j] @ u[j]) + sum(u[j] @ R[i, j, l] @ u[l] for l in 1..N) for j in 1..N)"
        remark += " $S_{i,j}$ and $R_{i,j,l}$ are the blocks of player $i$'s keys N and R."
    else:
        lines, controls = [*lines, f"R[i]: symmetric(m) {_EACH}"], "u[i] @ R[i] @ u[i]"
    keys = {
        **_STATE,
        "vars": tuple(lines),
        "control": f"u[i]: vector(m) {_EACH}",
        "dynamics": "A @ x + sum(B[j] @ u[j] for j in 1..N)",
        "cost": f"x @ Q[i] @ x + {controls} {_EACH}",
    }
    terminal = (f"M[i]: symmetric(n) {_EACH}", f"x @ M[i] @ x {_EACH}") if horizon else None
    remark += " $M_i$ is the key QT." if horizon else ""
    return Written(solution, continuous, keys, remark).timed(discounted=discounted, terminal=terminal)
