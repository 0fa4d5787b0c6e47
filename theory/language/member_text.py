"""A witness's function, operator or set, from its JSON: as LaTeX, and as code for a script."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from typing import Any

from lemmalab.theory.core.shapes import Shape
from lemmalab.theory.core.terms import Term
from lemmalab.theory.language.members import BY_FORMULA, general_answer

_COLUMNS = ("points", "values", "gradients", "images")
_NEAR = ("steepness", "least_hessian_near", "most_hessian_near")  # these take a radius and a point
_SCALAR_OPERAND = (
    "prox",
    "strongly_convex",
    "smooth",
    "lipschitz",
    "strongly_monotone",
    "cocoercive",
    "lipschitz_hessian",
    *_NEAR,
)
_POINT_OPERAND = (
    "value",
    "subgradient",
    "derivative",
    "prox",
    "minimizes",
    "image",
    "proj",
    "contains",
    "hessian",
    *_NEAR,
)
_CLASSES = {
    "function": r"\text{{the interpolant with curvature in }} [{mu}, {L}]",
    "operator": r"\text{{an interpolant in the sector }} [{mu}, {L}]",
    "convex_set": r"\text{{the convex hull}}",
}
TABLE = '''def table(points, values=None, gradients=None, images=None, mu=0, L=np.inf):
    """The member through a table, which is asked only at its points. It prints the exact interpolation condition."""
    X, G = np.array(points, dtype=float), np.array(gradients or images or points, dtype=float)
    dX, dG, f = X[:, None] - X, G[:, None] - G - mu * (X[:, None] - X), np.array(values or [0], dtype=float)
    if values:
        slack = f[:, None] - f - np.sum(dX * (G + mu * dX / 2) + dG**2 / (2 * (L - mu)), axis=2)
    else:
        slack = np.sum(dG * ((L - mu) * dX - dG), axis=2) if images else np.zeros(1)
    print("interpolation condition is", slack.min() >= -1e-14)

    def row(x, rows=X):
        distances = la.norm(rows - x, axis=1)
        assert distances.min() < 1e-6, "the point is not in the table"
        return distances.argmin()

    def proj(x):
        y = X[la.norm(X - x, axis=1).argmin()]
        assert np.all((X - y) @ (x - y) <= 1e-14), "the projection is not in the table"
        return y

    def output(x):
        return G[row(x)]

    def sector(bound):
        return max(L, -mu) <= bound

    return SimpleNamespace(
        value=lambda x: f[row(x)], subgradient=output, derivative=output, image=output, proj=proj, smooth=sector,
        prox=lambda gamma, x: X[row(x, X + gamma * G)], contains=lambda x: row(x) >= 0,
        convex=lambda: mu >= 0, strongly_convex=lambda bound: mu >= bound, diameter=lambda: la.norm(dX, axis=2).max(),
        monotone=lambda: mu >= 0, strongly_monotone=lambda bound: mu >= bound,
        cocoercive=lambda beta: mu >= 0 and beta * L <= 1, differentiable=lambda: L < np.inf,
        lipschitz=sector if images else lambda bound: mu == 0 and la.norm(G, axis=1).max() <= bound,
        minimizes=lambda x: not output(x).any() and (mu >= 0 or np.all(f[row(x)] <= f - (G**2).sum(1) / (2 * L))),
        least_hessian=lambda: mu * np.eye(X.shape[1]), most_hessian=lambda: L * np.eye(X.shape[1]),
    )'''


def member_latex(data: Mapping[str, Any], value: Callable[[Any], str]) -> str:
    """The formula with its parameters, or the columns of the table. `value` prints a JSON value."""
    if "formula" in data:
        member = BY_FORMULA[data["formula"]]
        head, parts = rf"{member.LATEX} \text{{ with }}", [f"{x.name} = {value(data[x.name])}" for x in fields(member)]
    else:
        ends = {key: r"\infty" if data[key] == "inf" else value(data[key]) for key in ("mu", "L") if key in data}
        head = _CLASSES[data["table"]].format(**ends) + r" \text{ of the }"
        listed = {key: r",\allowbreak ".join(map(value, data[key])) for key in _COLUMNS if key in data}
        parts = [rf"\text{{{key} }} {entries}" for key, entries in listed.items()]
    return rf"\bigl({head} \allowbreak " + r",\allowbreak\ ".join(parts) + r"\bigr)"


def member_code(
    data: Mapping[str, Any],
    shape: Shape,
    asked: Collection[str],
    code: Callable[[Term], str],
    literal: Callable[[Any], str],
) -> str:
    """An object with a method for each operation that is `asked`. `literal` writes a JSON value."""
    if "table" in data:
        keys = (key for key in (*_COLUMNS, "mu", "L") if data.get(key, "inf") != "inf")
        return "table(" + "".join(f"\n    {key}={literal(data[key])}," for key in keys) + "\n)"
    member, methods = BY_FORMULA[data["formula"]].general(shape), []
    for name in sorted(name for name in asked if hasattr(member, name)):
        shapes = [own for own, names in (((), _SCALAR_OPERAND), (shape, _POINT_OPERAND)) if name in names]
        operands, formula = general_answer(member, name, *shapes)
        methods.append(f"\n    {name}=lambda {', '.join(map(code, operands))}".rstrip() + f": {code(formula)},")
    parameters = vars(member)
    values = (f"\n    np.array({literal(data[name])}, dtype=float)," for name in parameters)
    names = ", ".join(map(code, parameters.values()))
    return f"(lambda {names}: SimpleNamespace({''.join(methods)}\n))({''.join(values)}\n)"
