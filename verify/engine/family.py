"""What a family of models provides, and how families are found."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from importlib.resources import files
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.random import Generator
from pydantic import BaseModel

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.conclusions import Conclusion
from lemmalab.theory.core.derivation import Derivation
from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.core.terms import Symbol, Term
from lemmalab.verify.engine.curves import Experiment
from lemmalab.verify.engine.instance import Quantity as Quantity
from lemmalab.verify.engine.instance import View
from lemmalab.verify.errors import InvalidInput

T = TypeVar("T")


@dataclass(frozen=True)
class Reported:
    """A quantity that `solve` prints. If it is `essential`, `solve` fails without it; any other may be absent.

    If it is `listed`, its members are stages or positions, and JSON has a list. If it is `rough`, the width of its
    enclosure comes from a solver's accuracy, so a higher working precision would not narrow it.
    """

    name: str
    symbol: Symbol
    essential: bool = False
    setting: Mapping[Symbol, Term] | None = None
    variant: str = ""  # a word that sets it apart from another value of the same letter
    listed: bool = False
    rough: bool = False

    @property
    def shown(self) -> Symbol:
        """The symbol as it is printed."""
        symbol = self.symbol
        latex, meaning = rf"{symbol.latex}\,\text{{({self.variant})}}", f"{symbol.meaning} ({self.variant})"
        return Symbol(self.name, latex, meaning, symbol.shape, symbol.indices) if self.variant else symbol

    def views(self, view: View) -> list[View]:
        """The view in the quantity's setting, at each member of its index if it has one."""
        where = view.given(self.setting or {})
        return where.each(self.symbol.indices[0]) if self.symbol.indices else [where]


def reported(*symbols: Symbol, **options: Any) -> tuple[Reported, ...]:
    """Reports each symbol under its own name, with the same options."""
    return tuple(Reported(symbol.name, symbol, **options) for symbol in symbols)


def template(package: str, model: str) -> str:
    """The commented case file in a package's folder `templates`."""
    return files(package).joinpath("templates", f"{model}.toml").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Parameter:
    """A short name for `sweep --vary`: the keys that it sets, and the labelled conditions to tabulate by default."""

    keys: tuple[str, ...]
    claims: tuple[str, ...] = ()
    comparison: Conclusion | None = None


class Executor(Protocol):
    """Runs independent tasks, perhaps in other processes."""

    def each(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], advance: Callable[[], None]
    ) -> Iterable[T]:
        """The function's result on each task's arguments, in order. `advance` is called as each one ends."""


@dataclass(frozen=True)
class RunOptions:
    """How `lemmalab run` repeats a family's experiment. `advance` is called after each run."""

    runs: int
    rounds: int | None
    rollout: int | None
    seed: int
    advance: Callable[[], None]
    workers: Executor

    def repeated(self, function: Callable[..., T], *arguments: Any) -> list[T]:
        """Calls the function once for each run, with that run's own random generator as the last argument."""
        tasks = [(function, arguments, self.seed, run) for run in range(self.runs)]
        return list(self.workers.each(_seeded, tasks, self.advance))


def _seeded(function: Callable[..., T], arguments: tuple[Any, ...], seed: int, run: int) -> T:
    return function(*arguments, np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(run,))))


@dataclass(frozen=True)
class Instances:
    """A sampler of a model's cases, for `falsify`.

    `draw(rng, size)` returns the data of a random case, which grows as `size` goes from 0 to 1. `reduce(data)` lists
    the cases with one player or one dimension fewer, for shrinking a counterexample.
    """

    draw: Callable[[Generator, float], dict[str, Any]]
    reduce: Callable[[dict[str, Any]], Iterable[dict[str, Any]]]


@dataclass(frozen=True)
class Family:
    """A model with its claims. `solvable` is a yes-or-no quantity that says whether `solve` has an answer.

    A user's `[[claim]]` may mention the symbols in `data`, and all that is `reported`. `extent` is the first line of a
    verdict's scope. `candidates` maps the id of each claim about a user's own solution to a test of whether the data
    include such a solution; the claim is judged only if they do. If what is reported and derived depends on the case,
    `for_case` makes the record from its validated data. `out_of_scope` takes the data and a bundled claim's id, and
    says why the claim does not speak of such data, if so. If the equations are derived from the case,
    `equations_check` is the quantity that sets them against its solution. `derive` then prints them also for data that
    have none.

    If users write the model itself in formulas, `read_claim` reads their claims about it in place of
    `statements.read_claim`.
    """

    model: str
    title: str
    schema: type[BaseModel]
    template: str
    claims: tuple[Claim, ...] = ()
    quantities: tuple[Quantity, ...] = ()
    data: tuple[Symbol, ...] = ()
    reported: tuple[Reported, ...] = ()
    solvable: Symbol | None = None
    topics: Mapping[str, Callable[[], Derivation]] = field(default_factory=dict)
    opens_document: bool = False  # whether its topics come first among all
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    instances: Instances | None = None
    experiment: Callable[[View, RunOptions], Experiment] | None = None
    candidates: Mapping[str, Callable[[Any], bool]] = field(default_factory=dict)
    out_of_scope: Callable[[Any, str], str | None] = lambda data, claim: None
    read_claim: Callable[..., list[Any]] | None = None
    extent: str = "this instance"
    precisions: tuple[int, ...] = (128, 256, 512)
    for_case: Callable[[Any], Family] | None = None
    equations_check: Symbol | None = None

    @property
    def in_formulas(self) -> bool:
        """Whether users write the model in formulas. Their variables take values from the optional table `[data]`."""
        return self.read_claim is not None


class NoData(BaseModel):
    """The data of a case whose claims declare all that they speak of."""


NO_MODEL = Family(
    model="statement",
    title="A lemma of your own",
    schema=NoData,
    template=template(__package__, "statement"),
    extent="the admissible points that were tried",
    precisions=(128, 256, 512, 2048),
)


@cache
def _modules() -> Mapping[str, str]:
    """The module of each bundled model. A package's `MODELS` names them, so that only the one in use is loaded."""
    root = importlib.import_module("lemmalab.verify.families")
    names = [f"{root.__name__}.{module.name}" for module in pkgutil.iter_modules(root.__path__) if module.ispkg]
    return {model: f"{name}.{own}" for name in names for model, own in importlib.import_module(name).MODELS.items()}


def _bundled(model: str) -> Family:
    return next(each for each in importlib.import_module(_modules()[model]).FAMILIES if each.model == model)


@cache
def families() -> Mapping[str, Family]:
    """By model name: the bundled records, and each entry point of the group `lemmalab.families`."""
    plugins = (entry.load() for entry in entry_points(group="lemmalab.families"))
    found = [*map(_bundled, _modules()), NO_MODEL, *plugins]
    return {family.model: family for family in found}


def family_named(model: str) -> Family:
    """The family of a model, whatever the letter case."""
    name = model.strip().lower()
    if name == NO_MODEL.model:
        return NO_MODEL
    family = _bundled(name) if name in _modules() else families().get(name)
    if family is None:
        raise InvalidInput(unknown("model", model, families()))
    return family


def catalogue() -> dict[str, list[tuple[Family, Claim]]]:
    """All bundled claims, by id. Several models may have a claim of one id, each in its own terms."""
    entries: dict[str, list[tuple[Family, Claim]]] = {}
    for family in families().values():
        for claim in family.claims:
            entries.setdefault(claim.id, []).append((family, claim))
    return entries


def claims_named(identifier: str) -> list[tuple[Family, Claim]]:
    """The bundled claims with this id, each with its model. Raises `InvalidInput` if there is none."""
    if identifier not in catalogue():
        raise InvalidInput(unknown("claim", identifier, catalogue()))
    return catalogue()[identifier]
