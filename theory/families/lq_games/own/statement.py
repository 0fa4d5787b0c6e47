"""The opening of a derivation: the user's model, as it was understood."""

from dataclasses import replace

from lemmalab.theory.core.constants import constant
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.terms import Defined, Number, Symbol, Term, Zero
from lemmalab.theory.families.lq_games.own.matrices import with_named_matrices
from lemmalab.theory.families.lq_games.own.model import Player
from lemmalab.theory.families.lq_games.own.notation import cost_symbol, motion_symbol, whom
from lemmalab.theory.families.lq_games.own.writer import Writer
from lemmalab.theory.language import lemma

_WHO = {
    "optimal": "The control minimises",
    "mean-field": "Each agent minimises",
    "saddle": "The first control minimises, and the second maximises,",
}


def state_model(writer: Writer) -> list[Player]:
    """States the model, and returns the players with named matrices in place of single entries."""
    model, named, players = writer.model, dict[Term, Term](), []
    writer.heading("The model")
    if setting := lemma.body(model.setting, {}, where_defined=False):
        # TeX breaks no formula at a comma by itself, and a list of long names can be wider than the page.
        writer.say(setting.replace("@", r"\char64{}").replace(r", \mathop", r",\allowbreak \mathop"))
    for player in writer.each(model.players):
        formulas, index = player.formulas, whom(model, player)
        mark = f"({index.value})" if isinstance(index, Number) else ""
        keys = {
            "dynamics": (motion_symbol(writer, player), "the dynamics", mark if model.means else ""),
            "cost": (cost_symbol(writer, player), "the stage cost", mark),
        }
        if model.horizon is not None:
            last = writer.symbol("terminal_cost", r"\phi", "terminal cost", index=index)
            keys["terminal"] = (last, "the terminal cost", "T" + mark)
        for key, (left, reason, own) in keys.items():
            if left not in named:
                step = writer.define(left, getattr(player.written, key), reason)
                named[left] = with_named_matrices(writer, key, getattr(formulas, key), left, own, step)
            formulas = replace(formulas, **{key: named[left]})
        players.append(replace(player, formulas=formulas))
    _say_what_is_minimised(writer)
    return players


def _with_value(term: Term) -> Term | Proposition:
    """A letter that was given to a number, with that number. The long fraction that a float stands for is rounded."""
    if not isinstance(term, Defined) or not term.name.meaning:
        return term
    value = constant(term.body)
    if value is not None and value.denominator > 2**32 and 1e-4 < value < 1e15 and float(value) == value:
        return Symbol(f"the rounded {term.name.name}", rf"{term.name.latex} \approx {float(value)}", "")
    return Proposition(term.name, "==", term.body)


def _say_what_is_minimised(writer: Writer) -> None:
    model, parts = writer.model, list[Term | Proposition]()
    total = "average" if model.is_averaged else "integral" if model.continuous else "sum"
    text = f"{_WHO.get(model.solution, 'Each player minimises')} the {total} over time of the stage cost"
    if model.horizon is not None:
        text += " up to the horizon @, plus the terminal cost"
        parts.append(_with_value(model.horizon))
    if model.discount != Number(0 if model.continuous else 1):
        text += f", discounted {'at the rate' if model.continuous else 'by the factor'} @"
        parts.append(_with_value(model.discount))
    text += "."
    noises = dict.fromkeys(each.written.noise for each in model.players if not isinstance(each.written.noise, Zero))
    if noises:
        when = "per unit of time" if model.continuous else "at each stage"
        text += f" Independent noise of covariance {' or '.join('@' * len(noises))} {when} is added to the state,"
        text += " and costs are expected values."
        parts += noises
    if model.means:
        text += " A bar marks the mean over infinitely many agents, of whom none moves it."
    for loop in (loop for player in model.players for loop in player.loops if loop.variable):
        text += " An equation with the index @ holds for each value from @ to @."
        parts += [loop.variable or Zero(), *loop.parts]
    writer.say(text, *parts)
