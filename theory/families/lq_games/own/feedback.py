"""The equations of feedback solutions, by dynamic programming; and the cost of any affine loop."""

from dataclasses import replace
from functools import reduce
from operator import mul

from lemmalab.theory.core import functions as fn
from lemmalab.theory.core.derivation import Step
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.scope import free_symbols, substitute
from lemmalab.theory.core.terms import Identity, Number, Symbol, Term, Zero
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.families.lq_games.own.affine import Ansatz, moved, only, zeros
from lemmalab.theory.families.lq_games.own.model import Player, Values, with_values
from lemmalab.theory.families.lq_games.own.notation import at_horizon, cost_symbol, motion_symbol, whom
from lemmalab.theory.families.lq_games.own.writer import HALF, applied, multiple, probe, total


def _definite(G: Term) -> Proposition:
    return Proposition(Number(0), "<", fn.lambda_min(G) if G.shape else G)


class Feedback:
    """A `regulator` is an agent's own problem in a mean field, of which only P and K are wanted."""

    def __init__(self, ansatz: Ansatz, *, regulator: bool = False) -> None:
        self.ansatz, self.writer, self._regulator = ansatz, ansatz.writer, regulator
        self.model, self.names = ansatz.writer.model, ansatz.writer.names
        self._later = self.names.suffix if self.model.horizon is not None else ""
        self._has_constant = not (regulator or self.model.is_averaged)
        # For each player: its gradient, G, and its gain's step.
        self._rows: dict[Term | None, tuple[Term, Term, Step]] = {}

    def _hamiltonian(self, player: Player, cost: Term, motion: Term, x: Term) -> Term:
        """The stage cost, plus the expected value of the next state or the rate at which the value changes."""
        ansatz, index, W = self.ansatz, player.index, player.formulas.noise
        P = self.names("P" + ("" if self.model.continuous else self._later), index)
        noise = Zero() if isinstance(W, Zero) or self._regulator else fn.trace(P @ W) if W.shape else P * W
        if self.model.continuous:
            slope = total(applied(P, x), ansatz.offset("p", index))
            return total(cost, multiple(2, applied(slope, motion)), noise)
        following = ansatz.value(index, motion, self._later, constant=self._has_constant)
        return total(cost, multiple(self.model.discount, total(following, noise)))

    def _left_side(self, player: Player, x: Term) -> Term:
        """What the Hamiltonian equals, in Bellman's equation."""
        model, index = self.model, player.index
        value = self.ansatz.value(index, x, constant=self._has_constant)
        average = self.names("average_cost", index) if model.is_averaged and not self._regulator else Zero()
        if not model.continuous:
            return total(value, average)
        change = self.ansatz.value(index, x, self._later, constant=self._has_constant) if self._later else Zero()
        return total(multiple(model.discount, value), multiple(-1, change), average)

    def _own_hamiltonian(self, player: Player) -> Term:
        return self._hamiltonian(player, player.formulas.cost, player.formulas.dynamics, self.model.state(player.index))

    def _under_policy(self, term: Term, state: Values) -> Term:
        return with_values(term, {self.model.state: state, self.model.control: self.ansatz.policy("K", state)})

    def introduce(self, player: Player, *, as_cost: bool = False) -> Step:
        """States Bellman's equation for the player; or `as_cost`, the same equation for the cost of a given loop."""
        writer, x, index = self.writer, self.model.state(player.index), whom(self.model, player)
        cost, motion, left = cost_symbol(writer, player), motion_symbol(writer, player), self._left_side(player, x)
        name = "the Hamilton-Jacobi-Bellman equation" if self.model.continuous else "Bellman's equation"
        if self._regulator:
            return writer.define(left, self._own_hamiltonian(player), f"{name}, at the best control", "==")
        if as_cost:
            return writer.define(left, self._hamiltonian(player, cost, motion, x), "the cost along the path", "==")
        H = writer.symbol("H", r"\mathcal{H}", "Hamiltonian", index=index)
        writer.define(H, self._hamiltonian(player, cost, motion, x), "the Hamiltonian")
        return writer.define(left, H, f"{name}, under the policies", "==")

    def _direction(self, player: Player, change: Term) -> Values:
        """How all controls move when this player changes its own. Only a leader moves the others'."""
        own = only(player.index, change, self.model.control)
        if not self._leads(player):
            return own

        def at(index: Term | None) -> Term:
            is_own = index == Number(1) and not self.model.control.is_family
            return change if is_own else applied(self.names("reaction", index), change)

        return at

    def _leads(self, player: Player) -> bool:
        return self.model.solution == "feedback-stackelberg" and player.index == Number(1)

    def first_order(self, player: Player, bellman: Step) -> None:
        """The player's control makes its Hamiltonian stationary at every state."""
        writer, model, names = self.writer, self.model, self.names
        u = model.control(player.index)
        v, w = probe(u, 2), probe(u, 3)
        if self._leads(player) and model.control.is_family:
            own = Proposition(names("reaction", player.index), "==", Identity(*u.shape) if u.shape else Number(1))
            writer.define(writer.in_force("reaction", own).left, own.right, "the leader's own control")
        changed = moved(self._own_hamiltonian(player), model.control, self._direction(player, v))
        gradient = writer.coefficient(changed, v, scale=HALF)
        G = writer.coefficient(
            moved(changed, model.control, self._direction(player, w)), v, w, scale=HALF, factored=False
        )
        maximises = model.solution == "saddle" and player.index == Number(2)
        curved = _definite(writer.coefficient(-G, factored=False) if maximises else G)
        writer.in_force("K", curved)
        along = ", as the followers react" if self._leads(player) else ""
        reason = f"half the gradient in the own control{along}"
        stationary = writer.shown(Proposition(Zero(*u.shape), "==", gradient), reason, bellman, given=[curved])
        if model.solution == "feedback-stackelberg" and not self._leads(player):
            lead = probe(model.control.symbols[0], 2)
            change = moved(gradient, model.control, self._direction(model.players[0], lead))
            statement = writer.solved_for(names.symbols("reaction", as_matrices=False), change, lead, sign=1)
            writer.shown(writer.in_force("reaction", statement), "its change with the leader's control", stationary)

        def equate(role: str, state: Values, *probes: Symbol) -> Proposition:
            unknowns = names.symbols(role, as_matrices=False)
            return writer.solved_for(
                unknowns, self._under_policy(gradient, state), *probes, sign=1 if maximises else -1
            )

        if self._regulator:
            x = probe(model.state.symbols[0])
            gain = writer.shown(
                writer.in_force("K", equate("K", lambda _: x, x)), "under the policy", stationary, gives="K"
            )
        else:
            gain = self.ansatz.match(("K", "k"), equate, "under the policies", stationary)[0]
        self._rows[player.index] = (gradient, G, gain)

    def values(self, player: Player, *using: Step) -> None:
        """Bellman's equation holds at every state, once the motion is that of the closed loop."""
        writer, names, index = self.writer, self.names, player.index

        def sides(x: Term) -> tuple[Term, Term]:
            cost = self._under_policy(player.formulas.cost, lambda _: x)
            motion = self.ansatz.affine("F", "f", lambda _: x)(index)
            return self._left_side(player, x), self._hamiltonian(player, cost, motion, x)

        v, w = (probe(self.model.state.symbols[0], number) for number in (1, 2))
        constant = "average_cost" if self.model.is_averaged else "c"
        found = {"P": (writer.compared(*sides(v + w), v, w, scale=HALF, factored=False), "quadratic")}
        if self.ansatz.offsets:
            found["p"] = (writer.compared(*sides(v), v, scale=HALF), "linear")
        found[constant] = (writer.compared(*sides(Zero(*v.shape))), "constant")
        for role, (statement, degree) in found.items():
            writer.shown(writer.in_force(role, statement), f"{degree} terms", *using, gives=role)
        if (x0 := player.formulas.initial) is not None:
            statement = Proposition(
                names("cost", index), "==", self.ansatz.value(index, x0, constant=self._has_constant)
            )
            writer.in_force("cost", statement)
            if self._has_constant:
                writer.define(statement.left, statement.right, "the cost from the initial state")

    def last_values(self, player: Player) -> None:
        """At the horizon the value is the terminal cost."""
        writer, model = self.writer, self.model
        v, w = (probe(model.state.symbols[0], number) for number in (1, 2))

        def at(x: Term) -> Term:
            return with_values(player.formulas.terminal, {model.state: lambda _: x})

        found = {"P": writer.coefficient(at(v + w), v, w, scale=HALF, factored=False)}
        if self.ansatz.offsets:
            found["p"] = writer.coefficient(at(v), v, scale=HALF)
        if not self._regulator:
            found["c"] = writer.coefficient(at(Zero(*v.shape)))
        for role, formula in found.items():
            left = at_horizon(model, self.names(role, player.index))
            writer.shown(Proposition(left, "==", formula), "from the terminal cost")

    def explicit_gain(self, player: Player) -> tuple[Term, Term, Step] | None:
        """G, H and the step K = inv(G) H, if no other player's gain stands in the equation of this one's."""
        writer, model, (gradient, G, row) = self.writer, self.model, self._rows[player.index]
        x, K = probe(model.state.symbols[0]), self.names("K", player.index)
        at = with_values(gradient, {model.state: lambda _: x, model.control: zeros(model.control)})
        H = writer.coefficient(at, x)
        own = applied(H, x) - applied(G, applied(K, x))
        is_alone = model.algebra.part(self._under_policy(gradient, lambda _: x) - own, [x]) == {}
        if (
            not is_alone
            or isinstance(G, Zero)
            or not free_symbols(G).isdisjoint(self.names.symbols("reaction", as_matrices=False))
        ):
            return None
        is_short = len(model.algebra.of(H)) < 2 or isinstance(G, Number)
        solved = writer.coefficient(_divided(G, applied(H, x)), x) if is_short else _divided(G, H)
        statement = writer.in_force("K", Proposition(K, "==", solved), eliminated=True)
        return (
            G,
            H,
            row if row.statement == statement else writer.shown(statement, "solve for the gain", row, gives="K"),
        )

    def riccati(self, players: list[Player], bellman: Step) -> None:
        """With one cost, the gains are eliminated by completing the square, if each can be solved for by itself."""
        writer, model, first = self.writer, self.model, players[0]
        gains = [found for each in players if (found := self.explicit_gain(each))]
        if len(gains) < len(players):
            return
        v, w = (probe(model.state.symbols[0], number) for number in (1, 2))
        x, hamiltonian = v + w, self._own_hamiltonian(first)
        free = with_values(hamiltonian, {model.state: lambda _: x, model.control: zeros(model.control)})
        # At u = -K x with G K = H, the terms 2 u'H x + u'G u come to -x'H'K x.
        rest = self._under_policy(hamiltonian, lambda _: x) - free
        squares, meanings = list[Term](), dict[Symbol, Term]()
        for player, (G, H, _) in zip(players, gains, strict=True):
            Kx = applied(self.names("K", player.index), x)
            rest = rest + 2 * applied(Kx, applied(H, x)) - applied(Kx, applied(G, Kx))
            if len(model.algebra.of(H)) > 1:
                letter = Symbol(f"#sum of {len(squares)}", "H", "", H.shape)  # keeps the sum from being multiplied out
                meanings[letter], H = H, letter
            squares.append(-applied(applied(H, x), _divided(G, applied(H, x))))
        writer.confirm(rest, Zero(), (v, w))
        statement = writer.compared(self._left_side(first, x), total(free, *squares), v, w, scale=HALF, factored=False)
        statement = replace(statement, right=substitute(statement.right, meanings))
        writer.in_force("P", statement, eliminated=not self._regulator)
        writer.shown(
            statement, "the Riccati equation, by completing the square", bellman, *(x[2] for x in gains), gives="P"
        )


def _divided(G: Term, term: Term) -> Term:
    """inv(G) times the formula. A scalar factor of G is taken out of the inverse."""
    if is_call(G, "negate"):
        return -_divided(G.operands[0], term)
    if is_call(G, "times") and G.shape:
        *scalars, matrix = G.operands
        return _divided(matrix, term) / reduce(mul, scalars)
    if isinstance(G, Identity) or Number(1) == G:
        return term
    return fn.inverse(G) @ term if G.shape else term / G
