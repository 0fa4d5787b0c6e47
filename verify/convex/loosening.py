"""A program whose constraints, and those of its dual, are loosened by their rounding errors.

If rounding made the program from one with a solution (x, y), then x and y are feasible for the loosened program and its
dual. So its value is within the errors, times the sizes of x and y, of the value before rounding. This finds what no
test of rank can: inequalities that force an equation.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from flint import arb, fmpq

from lemmalab.verify.convex.forms import CONSTANT, Affine, Place, Sizes, total
from lemmalab.verify.convex.system import Side, System, sizes, values
from lemmalab.verify.kernel.conic import Cone, Optimum, Proposal
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ONE, ZERO

_MOST_ROUNDS = 5
_HEADROOM, _SAME_SIZE, _NEGLIGIBLE = 2**8, 16, 2.0**-16  # ratios of sizes

Solver = Callable[[System], Optimum | None]  # None if the system is not settled


def _amounts(side: Side, at: Sizes, share: float) -> dict[Place, fmpq]:
    """By how much each form is loosened. A matrix gains on its diagonal what dominates the errors of all entries."""
    amounts = dict[Place, arb]()
    for (i, k), error in side.errors_at(at).items():
        size = side.cones[i].size
        for place in (
            {(i, j * (size + 1)) for j in divmod(k, size)} if side.cones[i].kind == "semidefinite" else [(i, k)]
        ):
            amounts[place] = amounts.get(place, 0) + error * share
    return {place: _short(amount) for place, amount in amounts.items()}


def _short(amount: arb) -> fmpq:
    """A rational of about 8 significant bits that is just above the amount."""
    mantissa, exponent = amount.mid().man_exp()
    spare = max(mantissa.bit_length() - 8, 0)
    return ((mantissa >> spare) + 1) * fmpq(2) ** int(exponent + spare)


def _loosened(system: System, x: Sizes, y: Sizes, share: float) -> System:
    """The system loosened by its errors at sizes x and y. Its own variables and constraints come first.

    An equation f = 0 becomes f - e + s = 0 with 0 <= s <= 2e. A free variable v costs e|v| more, as e v + 2e t with
    t >= 0 and t >= -v. The new variables s and t are one vector.
    """
    rooms, prices = _amounts(system.primal, x, share), _amounts(system.dual, y, share)
    last, bounds, constraints = len(system.variables), list[Affine](), []
    for i, (cone, forms) in enumerate(system.constraints):
        moved = list(forms)
        for k in (k for k in range(len(forms)) if (i, k) in rooms):
            if cone.kind == "zero":
                moved[k] += Affine(-rooms[i, k], {(last, len(bounds)): ONE})
                bounds.append(Affine(2 * rooms[i, k], {(last, len(bounds)): -ONE}))
            else:
                moved[k] += Affine(rooms[i, k])
        constraints.append((cone, moved))
    costs = [system.objective, Affine(ZERO, prices)]
    for place in (place for place in prices if system.variables[place[0]].kind == "free"):
        costs.append(Affine(ZERO, {(last, len(bounds)): 2 * prices[place]}))
        bounds.append(Affine(ZERO, {(last, len(bounds)): ONE, place: ONE}))
    added = [Cone("nonnegative", len(bounds))] if bounds else []
    constraints += [(cone, bounds) for cone in added]
    return System([*system.variables, *added], constraints, total(costs), products=system.products)


def _own(system: System, found: Optimum) -> Optimum:
    """The optimum without the variables and multipliers that loosening added."""

    def first(part: Sequence[Matrix] | None, count: int) -> Sequence[Matrix] | None:
        return None if part is None else part[:count]

    proof, n, m = found.proof, len(system.variables), len(system.constraints)
    own = Proposal(first(proof.point, n), first(proof.multipliers, m), first(proof.ray, n), first(proof.conflict, m))
    return replace(found, proof=own)


class _Estimate:
    """The sizes of one side's unknowns: at first a generous guess from the constants, then those of a solution."""

    def __init__(self, side: Side, other: Side) -> None:
        slopes = ((form, max(map(abs, form.coefficients.values()), default=ZERO)) for form in side.forms.values())
        scales = [abs(form.constant) / slope for form, slope in slopes if form.constant and slope] or [ZERO]
        self._least, self._largest = arb(min(scales)) * _NEGLIGIBLE, arb(max(scales)) * _HEADROOM
        self.sizes: Sizes = {**dict.fromkeys(other.forms, self._largest), CONSTANT: arb(1)}

    def updated(self, part: Sequence[Matrix] | None) -> bool:
        """Takes the sizes from a solution, and returns whether they are near the previous estimate."""
        if part is None:
            return True
        self.sizes, before = sizes(values(part)), self._largest + self._least
        self._largest = max((size for place, size in self.sizes.items() if place != CONSTANT), default=arb(0))
        after = self._largest + self._least
        return not (after > before * _SAME_SIZE or before > after * _SAME_SIZE)


def loosened_optimum(system: System, solve: Solver, share: float = 1) -> Optimum | None:
    """The optimum of the system loosened by this share of its errors, or None if no fixed point is reached."""
    x, y = _Estimate(system.primal, system.dual), _Estimate(system.dual, system.primal)
    for turn in range(_MOST_ROUNDS):
        found = solve(_loosened(system, x.sizes, y.sizes, share))
        if found is None:
            return None
        found = _own(system, found)
        expected = [x.updated(found.proof.point), y.updated(found.proof.multipliers)]
        if found.infeasible or (turn and all(expected)):
            return found
    return None
