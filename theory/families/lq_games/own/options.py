"""Reading the keys that say what the players observe, and what sensing costs."""

from collections.abc import Mapping
from dataclasses import dataclass

from lemmalab.theory.core.shapes import describe, same
from lemmalab.theory.core.terms import Symbol, Term, Zero
from lemmalab.theory.core.traversal import symbols
from lemmalab.theory.families.lq_games.own.model import Model
from lemmalab.theory.families.lq_games.own.reading import Lines, Location, ModelReader, placed

BY_PLAYER = ("observation", "observation_noise")
OPTIONS = (*BY_PLAYER, "initial_covariance", "sensing_price")


@dataclass(frozen=True)
class Line:
    """An unfolded formula. Its `index` runs from 1 to `count`, if it ends in a loop over the players."""

    formula: Term
    index: Symbol | None
    count: Term | None


class _OptionReader(ModelReader):
    def line(self, model: Model, location: Location, text: str) -> Line:
        """The shapes of a player's keys are tested at the data, since each player may have a size of its own."""
        elaborator, key, state = self._elaborator, location[0], model.state.symbols[0]
        with self._reading(location):
            body, written, index, count = self._parsed(location, text)
            if index is not None and (key not in BY_PLAYER or location[1:]):
                body.fail(f"this {key} is one formula, with no for")
            formula, shape = elaborator.judged(written), {"initial_covariance": state.shape * 2, "sensing_price": ()}
            if key == "observation":
                self._polynomials.read(written, 1, "an observation must be affine in the state")
                if len(written.shape) > 1 or not set(symbols(formula)).isdisjoint(model.control.symbols):
                    body.fail("an observation is a number or a vector, and a formula in the state with no control")
            elif self._polynomials.varies(written):
                body.fail(f"{key} is a formula in vars alone, with no state or control")
            if key in shape and written != Zero() and not same(written.shape, shape[key]):
                body.fail(f"this is {describe(written.shape)}, but {key} must be {describe(shape[key])}")
        return Line(formula, index, count)


def read_options(keys: Mapping[str, Lines], *, continuous: bool, solution: str) -> dict[str, list[Line]]:
    """The lines of each of the `OPTIONS` among a model's keys. Raises `StatementError`."""
    reader = _OptionReader(keys, continuous, solution)
    model = reader.model()
    return {key: [reader.line(model, *each) for each in placed(key, keys[key])] for key in OPTIONS if key in keys}
