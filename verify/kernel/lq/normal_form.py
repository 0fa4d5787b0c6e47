"""The data of a linear-quadratic problem, and its solution. Everyone minimises, and no factor 1/2 is implied.

Data are exact where the user's formulas are rational, and balls otherwise. A vector is a matrix of one column.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import Scalar


@dataclass(frozen=True)
class Timing:
    """`discount` is the factor δ in discrete time, and the rate ρ in continuous time.

    `horizon` is the number of stages, which is a whole number, or the length of the interval. None means infinite.
    """

    continuous: bool
    discount: Scalar
    horizon: Scalar | None = None

    @property
    def averaged(self) -> bool:
        """Whether there is neither a horizon nor a discount, so that costs are averages over time."""
        return self.horizon is None and bool(self.discount == (0 if self.continuous else 1))


@dataclass(frozen=True)
class Cost:
    """The stage cost x'Q x + 2 x'N u + u'R u + 2 q'x + 2 r'u + s, with Q and R symmetric."""

    Q: Matrix
    N: Matrix
    R: Matrix
    q: Matrix
    r: Matrix
    s: Scalar


@dataclass(frozen=True)
class Terminal:
    """The terminal cost x'Q x + 2 q'x + s, with Q symmetric. It is zero if there is no horizon."""

    Q: Matrix
    q: Matrix
    s: Scalar


@dataclass(frozen=True)
class Game:
    """The next state, or dx/dt, is A x + B u + d, plus noise of covariance W.

    u stacks the players' controls, whose sizes are `sizes`. Each player has a cost and a terminal cost. Optimal
    control has one player, and a saddle point has two, of whom the second pays minus what the first does.
    """

    timing: Timing
    A: Matrix
    B: Matrix
    d: Matrix
    W: Matrix
    sizes: tuple[int, ...]
    costs: tuple[Cost, ...]
    terminals: tuple[Terminal, ...]
    initial: Matrix | None = None


@dataclass(frozen=True)
class Population:
    """An agent has the state x and the control u. Z and U stack the mean states and controls of all populations.

    Its next state, or dx/dt, is A x + B u + AZ Z + BU U + d, plus noise of covariance W. `cost` is in the state
    (x, Z) and the control (u, U), and `terminal` in (x, Z).
    """

    A: Matrix
    B: Matrix
    AZ: Matrix
    BU: Matrix
    d: Matrix
    W: Matrix
    cost: Cost
    terminal: Terminal
    initial: Matrix | None = None


@dataclass(frozen=True)
class MeanFieldGame:
    """Populations of infinitely many agents, of whom none moves a mean."""

    timing: Timing
    populations: tuple[Population, ...]


@dataclass(frozen=True)
class Value:
    """A player's cost from x is x'P x + 2 p'x + c. Fields that the kind of solution does not have are None.

    In open loop its costate is Pi x + pi. In a mean field the cost is x'P x + 2 x'(PZ Z + p) + terms without x, and
    there is no c. With an average cost, P and p give the relative value, and there is a c only if d, q, r, s and W
    are all zero.
    """

    P: Matrix
    p: Matrix
    c: Scalar | None = None
    Pi: Matrix | None = None
    pi: Matrix | None = None
    PZ: Matrix | None = None


@dataclass(frozen=True)
class Policy:
    """u = -K x - k, also for a maximiser. In a mean field, u = -K x - KZ Z - k."""

    K: Matrix
    k: Matrix
    KZ: Matrix | None = None


@dataclass(frozen=True)
class Stage:
    """The solution at one time, by player or population. The closed loop of x, or of Z, is F x + f.

    With a horizon, `changes` has the values at t + 1 in discrete time, and their derivatives in t in continuous time.
    """

    policies: tuple[Policy, ...]
    values: tuple[Value, ...]
    F: Matrix
    f: Matrix
    changes: tuple[Value, ...] | None = None


class Stages(Sequence[Stage]):
    """Each stage is put together when it is read, as most readers want only the first."""

    def __init__(self, stage: Callable[[int], Stage], length: int) -> None:
        self.stage, self.times = stage, range(length)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, where: Any) -> Any:
        return list(map(self.stage, self.times[where])) if isinstance(where, slice) else self.stage(self.times[where])


@dataclass(frozen=True)
class Solution:
    """`stages` has t = 0, ..., T - 1 if there is a discrete horizon, and otherwise the one stage t = 0.

    `summary` says in a sentence what was certified. `costs` are those from the initial state, if there is one and
    they are finite. There are `average_costs` if the timing is averaged, a `steady_state` if there is no horizon and
    F is stable without the discount, and the flag `unique` in open loop.
    """

    stages: Sequence[Stage]
    summary: str
    costs: tuple[Scalar, ...] | None = None
    average_costs: tuple[Scalar, ...] | None = None
    steady_state: Matrix | None = None
    unique: bool | None = None


def blocks(sizes: Sequence[int]) -> list[range]:
    """The positions of each part in a stacked vector."""
    return [range(start, end) for start, end in pairwise(accumulate(sizes, initial=0))]
