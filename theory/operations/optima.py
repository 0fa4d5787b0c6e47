"""Optima and quantifiers over a kind, or over a range with no end. `language.inner_script` writes them as Python."""

from collections.abc import Callable, Iterator

from lemmalab.theory.core import shapes
from lemmalab.theory.core.generators import bound_by, unpacked
from lemmalab.theory.core.records import Notation, Operation
from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Term
from lemmalab.theory.operations.generators import comparable, quantified, with_conditions
from lemmalab.theory.operations.logic import truth_record

_OPTIMUM = '''def optimum(objective, slacks, *likes, state={"depth": 0, "calls": 0}):
    """The least value and its point, among local solutions where no slack is negative. A symmetric like is -1."""
    from contextlib import suppress
    from scipy.optimize import minimize

    def values(z):
        parts = np.split(z, np.cumsum([np.size(like) for like in likes]))
        parts = [part.reshape(np.shape(like))[()] for part, like in zip(parts, likes)]
        return [np.round(x) if np.max(k) > 0 else (x + x.T) / 2 if np.min(k) < 0 else x for x, k in zip(parts, likes)]

    def margins(z):
        state["calls"] += 1
        return np.nan_to_num(np.hstack([0, *slacks(*values(z))]), nan=-1)

    size, rng, found = sum(map(np.size, likes)), np.random.default_rng(0), []
    starts = rng.normal(size=(60, size)) * 10 ** rng.uniform(-1, 2, (60, 1))
    # A problem that is inside another, or solved very often, stops at its first solution.
    last = state["calls"] + (0 if state["depth"] or state["calls"] > 20_000 else 2000)
    state["depth"] += 1
    for z in [np.zeros(size), *starts]:
        with np.errstate(all="ignore"), suppress(ValueError, LookupError, ArithmeticError):
            limits = {"type": "ineq", "fun": margins}
            unit = max(1, np.nan_to_num(abs(objective(*values(z + 0.1)) - objective(*values(z))), posinf=0))
            z = minimize(lambda z: objective(*values(z)) / unit, z, method="SLSQP", tol=1e-12, constraints=limits).x
            if margins(z).min() >= -1e-10 and np.isfinite(value := objective(*values(z))):
                found.append((value, values(z)[0]))
        agree = len(found) > 2 and np.allclose([value for value, _ in found], found[0][0])
        if agree or state["calls"] > last + (0 if found else 2000):
            break
    state["depth"] -= 1
    return min(found, key=lambda pair: pair[0], default=(np.nan, np.nan))'''


def _chosen(element: Shape, variable: Shape) -> Shape:
    """The second operand of an argmin is the zero of its variable's shape."""
    shapes.require(not element, "a scalar")
    return variable


def _is_symmetric(_: object, generator: Term, *others: Term) -> bool:
    return bound_by(unpacked(generator)[0])[0].symmetric


def _optimum(name: str, suffix: str, shape: Callable[..., Shape], operator: str) -> Operation:
    latex, spelling = with_conditions(operator), Notation(f"{name}({{0}})")
    return Operation(
        name + suffix, shape, latex, "", lazy=True, spelling=spelling, helper=_OPTIMUM, symmetric=_is_symmetric
    )


def _records(suffix: str) -> Iterator[Operation]:
    for name in ("min", "max"):
        yield _optimum(name, suffix, comparable, f"\\{name}")
        yield _optimum(f"arg{name}", suffix, _chosen, rf"\operatorname*{{arg\,{name}}}")
    for name, words in (("all", "for all"), ("any", "for some")):
        yield truth_record(name + suffix, quantified(words), spelling=Notation(f"{name}({{0}})"))


RECORDS = (
    *_records("_over_set"),
    *_records("_to_infinity"),
    # bound(formula, side): a value that is not above the formula's (-1), or not below it (1).
    Operation("bound", shapes.first, lambda show, formula, side: show(formula), "", lazy=True),
)
