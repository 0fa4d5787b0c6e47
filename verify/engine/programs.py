"""The certified step for linear and semidefinite programs, as a family's quantities take it."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

from flint import fmpq

from lemmalab.verify.engine.instance import View
from lemmalab.verify.kernel import conic, scalars
from lemmalab.verify.kernel.conic import Optimum, Program, Proposal
from lemmalab.verify.kernel.entries import column
from lemmalab.verify.kernel.matrix import Matrix
from lemmalab.verify.kernel.scalars import ZERO, GaveUp, Scalar, Undecided
from lemmalab.verify.numerics.programs.enclosing import Goal, enclosed
from lemmalab.verify.numerics.programs.frames import Frames

_WORK = 300  # of a semidefinite program, as `Instance.work` counts it; a linear one is a tenth
_EXACT = Goal(scalars.exact(Fraction(1, 10**9)))


def _layout(program: Program) -> dict[str, list[conic.Cone]]:
    primal, dual = list(program.variables), program.multiplier_cones
    return {"point": primal, "multipliers": dual, "ray": primal, "conflict": dual}


def _packed(program: Program, proposal: Proposal) -> Matrix:
    """One column: for each part, 0 if it is absent, or else 1 and its coordinates."""
    entries: list[Scalar] = []
    for name, cones in _layout(program).items():
        part = getattr(proposal, name)
        entries += [ZERO] if part is None else [fmpq(1), *conic.coordinates(cones, part)]
    return column(entries)


def _unpacked(program: Program, packed: Matrix) -> Proposal:
    entries, parts = packed.raw.entries(), dict[str, Any]()
    for name, cones in _layout(program).items():
        count = sum(len(cone.places) for cone in cones) if entries[:1] != [0] else 0
        if len(entries) <= count:
            raise Undecided("a stored solution does not fit its program")
        if entries[0] != 0:
            parts[name] = conic.assembled(cones, entries[1 : count + 1])
        entries = entries[count + 1 :]
    return Proposal(**parts)


def optimum(
    view: View,
    step: str,
    program: Program,
    goal: Goal = _EXACT,
    frames: Callable[[], Frames] | None = None,
    guesses: Iterable[Proposal] = (),
) -> Optimum:
    """What can be proved of the program. A certificate keeps the solution under `step`, and needs no solver.

    Raises `GaveUp` with the cause if nothing at all is proved. An enclosure may be wider than the goal.
    """

    def propose() -> Matrix:
        found, obstacle = enclosed(program, goal, frames, guesses)
        view.instance.work += _WORK if any(cone.kind == "semidefinite" for cone in program.variables) else _WORK // 10
        if found.lower is None and found.upper is None and not found.infeasible:
            raise GaveUp(f"the solver failed: {obstacle}")
        return _packed(program, found.proof)

    return view.checked(step, propose, lambda packed: conic.verified(program, _unpacked(program, packed)))
