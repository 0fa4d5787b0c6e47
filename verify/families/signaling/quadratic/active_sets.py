"""The followers' reaction as a piecewise affine map, with one critical region for each active set of constraints.

The leader's global optimum is the best of its optima on these regions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product

from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.families.signaling.claims import quadratic as m
from lemmalab.verify.engine.family import Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.engine.quantities import by_formula, checked_by, number, require
from lemmalab.verify.families.signaling.quadratic import polyhedra
from lemmalab.verify.families.signaling.quadratic.polyhedra import Minimum, Polyhedron, Quadratic, Unbounded
from lemmalab.verify.kernel import order, rationals, scalars, subspaces
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.matrix import Matrix, above, beside
from lemmalab.verify.kernel.scalars import GaveUp, Undefined

players = Symbol("all players", "", "the players by name, the leader first")
critical_regions = Symbol("pieces", "", "the pieces of the reaction that are not empty")
optimum = Symbol("optimum", "", "the leader's least cost and all actions there, or why there is none")


@dataclass(frozen=True)
class Player:
    """The cost and the constraints are on all actions z, of which the player chooses those at `span`."""

    cost: Quadratic
    region: Polyhedron
    span: range

    @property
    def normals(self) -> Matrix:
        """The constraints' rows, on the player's own action."""
        return self.region.C.picked(columns=self.span)

    def active_sets(self, chosen: tuple[int, ...] = ()) -> Iterator[tuple[int, ...]]:
        """Each set of constraints whose normals are independent."""
        yield chosen
        if len(chosen) == len(self.span):
            return
        for row in range(chosen[-1] + 1 if chosen else 0, self.region.C.shape[0]):
            if subspaces.rank(self.normals.picked([*chosen, row])) > len(chosen):
                yield from self.active_sets((*chosen, row))


@dataclass(frozen=True)
class CriticalRegion:
    """While the leader's action u lies in `region`, the joint action is slope u + start."""

    slope: Matrix
    start: Matrix
    region: Polyhedron


def _players(view: View) -> dict[str, Player]:
    total = len(view.data.player[0].H)
    return {
        one.name: Player(
            Quadratic(Matrix.rational(one.H), Matrix.rational(one.h), scalars.exact(one.c)),
            Polyhedron(*map(Matrix.rational, (one.C, one.d)))
            if one.C
            else Polyhedron(Matrix.zeros(0, total), Matrix.zeros(0)),
            view.data.spans[one.name],
        )
        for one in view.data.player
    }


def sides(view: View) -> tuple[Player, list[Player]]:
    """The leader and the followers."""
    leader, *followers = view[players].values()
    return leader, followers


def conditions(everyone: Sequence[Player]) -> tuple[Matrix, Matrix]:
    """Each player's gradient in its own action, stacked, as a matrix on z and a constant."""
    slopes = above(*(one.cost.M.picked(one.span) for one in everyone))
    return slopes, above(*(one.cost.g.picked(one.span) for one in everyone))


def joint(everyone: Sequence[Player]) -> Polyhedron:
    """The polyhedron on which all these players' constraints hold."""
    return Polyhedron(above(*(one.region.C for one in everyone)), above(*(one.region.d for one in everyone)))


def _part(view: View, *, leading: bool) -> Matrix:
    leader, followers = sides(view)
    columns = leader.span if leading else range(leader.span.stop, followers[-1].span.stop)
    return conditions(followers)[0].picked(columns=columns)


def _reacts(view: View) -> Finding:
    G = view[m.G]
    if joint(sides(view)[1]).C.shape[0]:
        if not order.is_definite(G + G.T):
            raise GaveUp(
                "with constraints, the followers' reaction is computed only if their game is strictly monotone, and "
                "G + G' is not positive definite"
            )
    elif (rank := subspaces.rank(G)) < G.shape[0]:
        reason = "the followers have no Nash reaction, or several: their first-order conditions are singular"
        return Finding(False, reason, {"rank": rank, "columns": G.shape[0]})
    return Finding(True)


def reaction(view: View, action: Matrix) -> Matrix:
    """The joint action when the leader takes this one, solved directly and independently of the critical regions."""
    require(view, m.reacts)
    count = view[m.G].shape[0]
    region = joint(sides(view)[1]).along(
        above(Matrix.zeros(action.shape[0], count), Matrix.identity(count)), above(action, Matrix.zeros(count))
    )
    responses = polyhedra.equilibrium(view[m.G], view[m.E] @ action + view[m.g], region)
    if responses is None:
        raise Undefined("the leader's action leaves a follower no action that meets its constraints")
    return above(action, responses)


def _critical_regions(view: View) -> list[CriticalRegion]:
    """The nonempty regions. With independent active constraints, the reaction and its multipliers are affine there."""
    require(view, m.reacts)
    leader, followers = sides(view)
    size, inverse = len(leader.span), view[m.G].inverse()
    theirs, everyone = joint(followers), joint([leader, *followers])
    # A matrix with one column more than the leader has actions is an affine function of them.
    free = above(beside(Matrix.identity(size), Matrix.zeros(size)), -(inverse @ beside(view[m.E], view[m.g])))
    pushes = above(
        Matrix.zeros(size, theirs.C.shape[0]), inverse @ theirs.C.picked(columns=range(size, free.shape[0])).T
    )
    excess, coupling = theirs.C @ free - beside(Matrix.zeros(theirs.C.shape[0], size), theirs.d), theirs.C @ pushes
    firsts = [sum(one.region.C.shape[0] for one in followers[:i]) for i in range(len(followers))]
    choices = [
        [[first + row for row in rows] for rows in one.active_sets()]
        for first, one in zip(firsts, followers, strict=True)
    ]
    found = []
    for choice in product(*choices):
        rows = list(chain(*choice))
        multipliers = Matrix(coupling.picked(rows, rows).raw.solve(excess.picked(rows).raw))
        actions = free - pushes.picked(columns=rows) @ multipliers
        slope, start = actions.picked(columns=range(size)), actions.picked(columns=[size])
        region = everyone.along(slope, start) & Polyhedron(
            -multipliers.picked(columns=range(size)), multipliers.picked(columns=[size])
        )
        binding = [i for i, row in enumerate(region.C.rows) if any(row) or region.d.raw[i, 0] < 0]
        region = Polyhedron(region.C.picked(binding), region.d.picked(binding))
        view.instance.work += 1
        if region.point() is not None:
            found.append(CriticalRegion(slope, start, region))
    return found


def _optimum(view: View) -> Minimum | Finding:
    pieces = view[critical_regions]
    costs = [sides(view)[0].cost.along(piece.slope, piece.start) for piece in pieces]
    convex = list(map(polyhedra.is_strictly_convex, costs))
    faces = sum(piece.region.faces for piece, strictly in zip(pieces, convex, strict=True) if not strictly)
    if faces > polyhedra.MOST_FACES:
        raise GaveUp(
            f"the pieces that are not strictly convex have {faces:.3g} faces, and the limit is {polyhedra.MOST_FACES}"
        )
    bounds = [polyhedra.lower_bound(costs[k], own.region) if convex[k] else None for k, own in enumerate(pieces)]
    found, doubt = dict[int, Minimum](), None
    for k in sorted(range(len(pieces)), key=lambda k: (0, 0) if bounds[k] is None else (1, bounds[k])):
        piece, cost, bound = pieces[k], costs[k], bounds[k]
        if bound is not None and any(bound > each.value for each in found.values()):
            continue
        try:
            own = polyhedra.least(cost, piece.region)
        except Unbounded as ray:
            start, direction = (rationals.to_json(each, (m.leading,)) for each in (ray.start, ray.direction))
            where = f"from [{', '.join(start)}] along [{', '.join(direction)}]"
            reason = f"the leader's cost is unbounded below: it falls {where}"
            return Finding(False, reason, {"start": start, "direction": direction})
        except GaveUp as error:
            doubt = error
        else:
            assert own is not None
            found[k] = Minimum(own.value, piece.slope @ own.point + piece.start, own.unique)
    if doubt:
        raise doubt
    if not found:
        return Finding(False, "no action of the leader lets every player meet its constraints", {"feasible": False})
    best = min((found[k] for k in sorted(found)), key=lambda each: each.value)
    ties = [each for each in found.values() if each.value == best.value]
    return Minimum(best.value, best.point, all(each.unique and each.point.raw == best.point.raw for each in ties))


def best(view: View) -> Minimum:
    """The leader's optimum."""
    if isinstance(view[optimum], Finding):
        raise Undefined(view[optimum].reason)
    return view[optimum]


def _solvable(view: View) -> Finding:
    if not view[m.reacts].holds:
        return view[m.reacts]
    if isinstance(view[optimum], Finding):
        return view[optimum]
    count = len(view[critical_regions])
    how = f"over {count} pieces of the reaction" if count > 1 else "along an affine reaction"
    return Finding(True, f"the leader has {'one best action' if best(view).unique else 'several best actions'}, {how}")


def own(view: View) -> Player:
    """The current player."""
    return view[players][view.member(m.player)]


QUANTITIES = (
    *by_formula(m.FORMULAS),
    Quantity(players, _players),
    Quantity(m.players, lambda view: tuple(view[players])),
    Quantity(m.followers, lambda view: tuple(view[players])[1:]),
    number(m.size, lambda view: len(own(view).span), m.player),
    number(m.leading, lambda view: view.data.player[0].size),
    number(m.following, lambda view: view[m.G].shape[0]),
    number(m.total, lambda view: len(view.data.player[0].H)),
    Quantity(m.H, lambda view: own(view).cost.M),
    Quantity(m.h, lambda view: own(view).cost.g),
    Quantity(m.c, lambda view: own(view).cost.c),
    Quantity(m.G, lambda view: _part(view, leading=False)),
    Quantity(m.E, lambda view: _part(view, leading=True)),
    Quantity(m.g, lambda view: conditions(sides(view)[1])[1]),
    checked_by(m.unconstrained, lambda view: not any(one.C for one in view.data.player), "a player has C and d"),
    Quantity(m.reacts, _reacts),
    Quantity(critical_regions, _critical_regions, cites=("the reaction is affine on the pieces of its active sets",)),
    Quantity(optimum, _optimum),
    Quantity(m.solvable, _solvable),
    Quantity(m.least, lambda view: best(view).value),
)
