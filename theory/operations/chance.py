"""The laws of draws, expectations, and relations that hold almost surely. `theory.core.chance` gives their form."""

from collections.abc import Callable
from typing import NoReturn

from lemmalab.theory.core import shapes
from lemmalab.theory.core.chance import event_of, expectation, variance
from lemmalab.theory.core.propositions import Proposition
from lemmalab.theory.core.records import CASES, Notation, NotDifferentiable, Operation, Write
from lemmalab.theory.core.shapes import SCALAR
from lemmalab.theory.core.terms import Call, Number, Size, Term
from lemmalab.theory.core.traversal import is_call
from lemmalab.theory.latex import printer
from lemmalab.theory.latex.layout import Binding, Piece, enclosed, gap, joined, literal
from lemmalab.theory.latex.printer import FLAT, Printer
from lemmalab.theory.operations import rules
from lemmalab.theory.operations.logic import truth_record

_AVERAGE = '''def average(formula, surely=False, runs=10_000, known={}):
    """The mean of formula(outcome), or whether it always holds: on all outcomes if they are few, else on a sample."""
    from statistics import NormalDist
    held = [cell.cell_contents for cell in formula.__closure__ or ()]
    key = (formula.__code__, *(np.asarray(x).tobytes() for x in held if np.isscalar(x) or type(x) is np.ndarray))
    rng, strata = np.random.default_rng(0), {}

    class Continuous(Exception):
        pass

    class Outcome:
        def __init__(self, chosen, weight, run=None):
            self.chosen, self.weight, self.run, self.parts = chosen, weight, run, {}

        def once(self, name, compute):
            return self.parts[name] if name in self.parts else self.parts.setdefault(name, compute())

        def level(self, label):  # uniform on (0, 1), by Latin hypercube sampling
            if self.run is None:
                raise Continuous
            if label not in strata:
                strata[label] = (rng.permutation(runs) + rng.random(runs)) / runs
            level = strata[label][self.run]
            return abs(self.run % 4 // 2 - 1e-15**level) if surely and self.run % 2 else level  # near an end

        def choice(self, label, p):
            if self.run is not None:
                return 1 + int((np.cumsum(p)[:-1] <= self.level(label)).sum())
            if label not in self.chosen:
                first, *others = (k for k in range(len(p)) if p[k] > 0)
                pending.extend(Outcome({**self.chosen, label: k + 1}, self.weight * p[k]) for k in others)
                self.chosen[label], self.weight = first + 1, self.weight * p[first]
            return self.chosen[label]

        def normal(self, label, size):
            z = np.array([NormalDist().inv_cdf(self.level((label, i))) for i in range(size)])
            return z * 10.0 ** rng.choice([0, 0, -4, 2, 6], size) if surely and self.run > runs / 2 else z

        def sphere(self, label, size):
            return (z := self.normal(label, size)) / la.norm(z)

    if key not in known:
        pending, found = [Outcome({}, 1)], []
        try:
            while pending and len(found) < runs:
                found.append((formula(outcome := pending.pop()), outcome.weight))
        except Continuous:
            pending.append(outcome)
        if pending:
            print(f"(an average is sampled, from {runs} outcomes)")
            found = [(formula(Outcome({}, 1, run)), 1 / runs) for run in range(runs)]
        known[key] = all(x for x, _ in found) if surely else sum(x * weight for x, weight in found)
    return known[key]'''


def _law_varies(term: Term, *changes: Term) -> NoReturn:
    raise NotDifferentiable(
        "the law of a draw depends on the variable of this gradient; draw from a fixed law, and shift or scale the "
        "draw, or write the expectation as a sum"
    )


def _law(
    name: str, latex: Callable[..., Piece], numpy: str | Callable[[Term], str], shown: int, *, like: int | None = None
) -> Operation:
    """The first `shown` parameters are those that were typed. The draw has the shape of the one at `like`, if any."""

    def spelling(term: Term, write: Write) -> str:
        typed = [write(each, CASES) for each in term.operands[2 : 2 + shown]]
        return f"{name}({', '.join(typed or map(str, term.shape))})"

    return Operation(
        f"draw_{name}",
        lambda outcome, label, *parameters: SCALAR if like is None else parameters[like],
        lambda show, outcome, label, *parameters: latex(show, *parameters[: shown or 1]),
        "",
        lazy=True,
        spelling=Notation(whole=spelling),
        numpy=Notation(numpy),
        derivative=_law_varies,
    )


def _uniform_on(sign: str) -> Callable[..., Piece]:
    def form(show: Printer, zero: Term) -> Piece:
        space = rf"\mathbb{{R}}^{{{FLAT(Size(zero.shape[0])).solid}}}"
        return literal(rf"\operatorname{{Unif}}\{{v \in {space} : \lVert v \rVert {sign} 1\}}")

    return form


def _guard(name: str, domain: Callable[[Term], list[Proposition]]) -> Operation:
    """Its value is its operand, where that lies in the domain."""
    plain = Notation("({0})")
    return Operation(
        name,
        shapes.first,
        lambda show, value: show(value),
        "",
        lazy=True,
        spelling=plain,
        numpy=plain,
        domain=domain,
        derivative=lambda term, change: change,
    )


def _averaged(body: Term) -> tuple[str, Term]:
    """An expectation as it is written: the name of its operator, and what that is applied to."""
    if (event := event_of(body)) is not None:
        return "Pr", event
    value = body.operands[0].operands[0] if is_call(body, "power") and is_call(body.operands[0], "add") else body
    return ("Var", value) if not body.shape and variance(value).body == body else ("E", body)


def _print_expectation(show: Printer, outcome: Term, body: Term) -> Piece:
    name, operand = _averaged(body)
    sign, brackets = {"E": (r"\mathbb{E}", "[]"), "Pr": (r"\Pr", "()"), "Var": (r"\operatorname{Var}", "()")}[name]
    return joined([sign, enclosed(show(operand), *brackets)], Binding.ATOM)


def _spell_expectation(term: Term, write: Write) -> str:
    name, operand = _averaged(term.body)
    return f"{name}({write(operand, CASES)})"


def _normal_code(term: Term) -> str:
    return "({2} + {4} @ {0}.normal({1}, len({2})))" if term.shape else "({2} + {4} * {0}.normal({1}, 1)[0])"


RECORDS = (
    _law("normal", printer.function(r"\mathcal{N}"), _normal_code, 2, like=0),
    _law("sphere", _uniform_on("="), "{0}.sphere({1}, len({2}))", 0, like=0),
    _law("ball", _uniform_on(r"\le"), "{0}.sphere({1}, len({2}) + 2)[2:]", 0, like=0),
    _law("uniform", printer.named("Unif"), "({2} + {4} * {0}.level({1}))", 2),
    _law("bernoulli", printer.named("Bernoulli"), "({0}.choice({1}, {3}) - 1)", 1),
    _law("rademacher", lambda *_: literal(r"\operatorname{Unif}\{-1, 1\}"), "(2 * {0}.choice({1}, {2}) - 3)", 0),
    _law("categorical", printer.named("Categorical"), "{0}.choice({1}, {2})", 1),
    # The number of the draw's line, and its indices.
    Operation("label", shapes.scalars, printer.function(""), "", lazy=True, numpy=Notation("({all},)")),
    _guard("width", rules.nonnegative),
    _guard("probabilities", lambda p: [*rules.nonnegative(p), Proposition(Call("sum", p), "==", Number(1))]),
    Operation(
        "expectation",
        lambda outcome, body: body,
        _print_expectation,
        "",
        lazy=True,
        spelling=Notation(whole=_spell_expectation),
        numpy=Notation("average(lambda {0}: {1})", others=CASES),
        helper=_AVERAGE,
        derivative=lambda term, outcome, change: expectation(change),
        symmetric=lambda is_symmetric, outcome, body: is_symmetric(body),
    ),
    truth_record(
        "almost_surely",
        lambda show, outcome, body: joined([show(body), rf"{gap()}\ \text{{ almost surely}}"], Binding.SUM),
        spelling=Notation("{1}", CASES, others=CASES),
        numpy=Notation("average(lambda {0}: {1}, surely=True)", others=CASES),
    ),
)
