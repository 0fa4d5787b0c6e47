"""Symbols that a derivation of a user's model shows, and that no equation in force holds."""

from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.theory.families.lq_games.own.model import Model, Player
from lemmalab.theory.families.lq_games.own.writer import Writer
from lemmalab.theory.latex.printer import FLAT


def whom(model: Model, player: Player) -> Term | None:
    """The index of the player's cost. The two players of a saddle point share one."""
    return None if model.solution == "saddle" else player.index


def cost_symbol(writer: Writer, player: Player) -> Term:
    """The stage cost."""
    return writer.symbol("stage_cost", r"\ell", "stage cost", index=whom(writer.model, player))


def changed(writer: Writer, symbol: Symbol, meaning: str, index: Term | None) -> Term:
    """The next value of a state or a costate, or its derivative in time."""
    head, bar, subscript = symbol.latex.partition("_")
    latex = rf"\dot{{{head}}}{bar}{subscript}" if writer.model.continuous else f"{{{symbol.latex}}}^{{+}}"
    meaning = f"derivative in time of {meaning}" if writer.model.continuous else f"next value of {meaning}"
    return writer.symbol(symbol.name + writer.names.suffix, latex, meaning, symbol.shape, index)


def motion_symbol(writer: Writer, player: Player) -> Term:
    """The left side of the dynamics."""
    state = writer.model.state
    return changed(writer, state.symbols[0], "the state, without the noise", player.index if state.is_family else None)


def at_horizon(model: Model, quantity: Term) -> Symbol:
    """The quantity at the last time."""
    assert model.horizon is not None
    return Symbol(f"{plain(quantity)}(T)", f"{FLAT(quantity).solid}({FLAT(model.horizon).solid})", "", quantity.shape)
