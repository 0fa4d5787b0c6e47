"""The equations of open-loop and mean-field equilibria, by the minimum principle.

Each agent differentiates with the others' paths fixed. Only then, in a mean field, is it set to its mean.
"""

from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Call, Symbol, Term, Zero
from lemmalab.theory.families.lq_games.own.affine import Ansatz, moved, only
from lemmalab.theory.families.lq_games.own.model import Player, Unknown, Values, with_values
from lemmalab.theory.families.lq_games.own.notation import at_horizon, changed, cost_symbol, motion_symbol
from lemmalab.theory.families.lq_games.own.writer import HALF, applied, multiple, probe, total


class Costates:
    """`roles` are those of the control's gain, and of the costate's gain and offset."""

    def __init__(self, ansatz: Ansatz) -> None:
        self.ansatz, self.writer, self.model = ansatz, ansatz.writer, ansatz.writer.model
        self.roles = ("mean_gain", "mean_costate", "p") if self.model.means else ("K", "Pi", "pi")
        self.symbol = self.writer.symbol("costate", r"\lambda", "costate", self.model.state.symbols[0].shape)

    def on_the_path(self, term: Term, state: Values) -> Term:
        """The formula at this state, or mean state, and at the controls that go with it."""
        model, controls = self.model, self.ansatz.policy(self.roles[0], state)
        values = dict(zip((model.state, model.control, *model.means), (state, controls) * 2, strict=False))
        return with_values(term, values)

    def _costate(self, index: Term | None, state: Values, suffix: str = "") -> Term:
        return self.ansatz.affine(self.roles[1] + suffix, self.roles[2] + suffix, state)(index)

    def _change(self, index: Term | None, state: Values) -> Term:
        """The next costate, or its derivative in time, along the closed loop."""
        suffix = "" if self.model.horizon is None else self.writer.names.suffix
        motion = self.ansatz.affine("F", "f", state)
        if not self.model.continuous:
            return self._costate(index, motion, suffix)
        along = self.ansatz.linear(self.roles[1], index, motion)
        return total(self._costate(index, state, suffix), along) if suffix else along

    def _half_gradient(self, term: Term, unknown: Unknown, index: Term | None) -> Term:
        v = probe(unknown(index), 2)
        return self.writer.coefficient(moved(term, unknown, only(index, v, unknown)), v, scale=HALF)

    def conditions(self, player: Player) -> None:
        """The control makes the Hamiltonian stationary, and the costate follows its gradient in the state."""
        writer, model, index, formulas = self.writer, self.model, player.index, player.formulas
        assert isinstance(self.symbol, Symbol)
        now = self.symbol if index is None else Call("member", self.symbol, index)
        change = changed(writer, self.symbol, "the costate", index)

        def hamiltonian(cost: Term, motion: Term) -> Term:
            if model.continuous:
                return total(cost, multiple(2, applied(now, motion)))
            return total(cost, multiple(2, multiple(model.discount, applied(change, motion))))

        def put_in(term: Term, state: Values) -> Term:
            values = {now: self._costate(index, state), change: self._change(index, state)}
            return self.on_the_path(term, state).xreplace(values)

        H = writer.symbol("H", r"\mathcal{H}", "Hamiltonian", index=index)
        defined = writer.define(
            H, hamiltonian(cost_symbol(writer, player), motion_symbol(writer, player)), "the Hamiltonian"
        )
        whole = hamiltonian(formulas.cost, formulas.dynamics)
        in_control, in_state = (self._half_gradient(whole, each, index) for each in (model.control, model.state))
        left = total(multiple(model.discount, now), -change) if model.continuous else now
        stationary = writer.shown(
            Proposition(Zero(*in_control.shape), "==", in_control), "half the gradient in the own control", defined
        )
        adjoint = writer.shown(Proposition(left, "==", in_state), "half the gradient in the own state", defined)

        def controls(role: str, state: Values, *probes: Symbol) -> Proposition:
            return writer.solved_for(writer.names.symbols(role, as_matrices=False), put_in(in_control, state), *probes)

        def costates(role: str, state: Values, *probes: Symbol) -> Proposition:
            # The part of the derivative that comes from the motion goes to the right side.
            along = self.ansatz.linear(self.roles[1], index, self.ansatz.affine("F", "f", state))
            shift = along if model.continuous else Zero(*now.shape)
            return writer.compared(total(put_in(left, state), shift), total(put_in(in_state, state), shift), *probes)

        self.ansatz.match((self.roles[0], "k"), controls, "along the path", stationary)
        self.ansatz.match(self.roles[1:], costates, "along the path", adjoint)
        if model.horizon is not None:
            self._last_costates(player)

    def _last_costates(self, player: Player) -> None:
        writer, model, index = self.writer, self.model, player.index
        gradient = self._half_gradient(player.formulas.terminal, model.state, index)

        def equate(role: str, state: Values, *probes: Symbol) -> Proposition:
            left = at_horizon(model, writer.names(role, index, model.indices[0] if probes else None))
            return Proposition(left, "==", writer.coefficient(self.on_the_path(gradient, state), *probes))

        self.ansatz.match(self.roles[1:], equate, "of half the terminal cost's gradient", at_end=True)
