"""The keys of an `lq-mean-field` case file."""

from fractions import Fraction
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from lemmalab.theory.core.spelling import unknown
from lemmalab.verify.files.fields import (
    AnyMatrix,
    Definite,
    FieldError,
    Name,
    Positive,
    Probability,
    Semidefinite,
    Table,
    Vector,
    check_names,
    check_shape,
    whole,
)

MOST_STATES = 400  # of all populations together
MOST_INPUTS = 400  # likewise

Batch = Annotated[int, whole(1, 10**12)]
Updates = Annotated[int, whole(1, 10**9)]
Rounds = Annotated[int, whole(1, 10**4)]


class Population(Table):
    """One `[[population]]`."""

    name: Name
    A: AnyMatrix
    B: AnyMatrix
    Q: Semidefinite
    CU: Definite
    W: Semidefinite
    CZ: Semidefinite | None = None
    N: Annotated[int, whole(2)] | None = None
    omega: Semidefinite | None = None
    K0: AnyMatrix | None = None

    @model_validator(mode="after")
    def _shapes(self) -> Self:
        m, p = len(self.A), len(self.B[0])
        check_shape(("A",), self.A, (m, m), "since it must be square")
        check_shape(("B",), self.B, (m, p), "with one row for each row of A")
        for key in ("Q", "W", "CZ", "omega"):
            check_shape((key,), getattr(self, key), (m, m), "like A")
        check_shape(("CU",), self.CU, (p, p), "with one row for each column of B")
        check_shape(("K0",), self.K0, (p, m), "like the transpose of B")
        return self


class Coupling(Table):
    """One `[[coupling]]`: `source` tracks the mean of `target`, plus beta."""

    source: Name = Field(alias="from")
    target: Name = Field(alias="to")
    CZ: Semidefinite
    beta: Vector | None = None


class Learning(Table):
    """`[learning]`: the accuracy that the guarantees are judged at, and the parameters of sampled runs."""

    epsilon: Positive = Fraction(1, 100)
    delta: Probability = Fraction(1, 20)
    r1: Positive = Fraction(1, 5)
    eta1: Positive = Fraction(1, 1000)
    k1: Batch = 1500
    R1: Updates = 1500
    S1: Rounds = 7
    r2: Positive = Fraction(1)
    eta2: Positive = Fraction(1, 1000)
    k2: Batch = 1500
    R2: Updates = 1500
    S2: Rounds = 6
    runs: Annotated[int, whole(1, 10**4)] | None = None
    F_tolerance: Positive = Fraction(8, 100)
    C_tolerance: Positive = Fraction(3, 100)


class MeanFieldCase(Table):
    """A whole case."""

    population: list[Population]
    coupling: list[Coupling] = Field(default_factory=list)
    learning: Learning = Learning()

    @model_validator(mode="before")
    @classmethod
    def _not_too_many(cls, data: dict[str, object]) -> dict[str, object]:
        tables = data.get("population")
        if isinstance(tables, list) and not 1 <= len(tables) <= MOST_STATES:
            raise FieldError(("population",), f"there are {len(tables)}, but there must be from 1 to {MOST_STATES}")
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        m, names = len(self.population[0].A), [population.name for population in self.population]
        check_names("population", self.population)
        for i, population in enumerate(self.population):
            check_shape(("population", i, "A"), population.A, (m, m), "since all populations share one state dimension")
        inputs = sum(len(population.CU) for population in self.population)
        if m * len(names) > MOST_STATES or inputs > MOST_INPUTS:
            sizes = f"{m * len(names)} states and {inputs} inputs in all"
            raise FieldError(("population",), f"there are {sizes}; the limits are {MOST_STATES} and {MOST_INPUTS}")
        seen: dict[tuple[str, str], int] = {}
        for i, coupling in enumerate(self.coupling):
            for key, name in (("from", coupling.source), ("to", coupling.target)):
                if name not in names:
                    raise FieldError(("coupling", i, key), unknown("population", name, names))
            if coupling.source == coupling.target:
                raise FieldError(("coupling", i, "to"), "is the same as from; put that weight in the population's CZ")
            first = seen.setdefault((coupling.source, coupling.target), i)
            if first != i:
                pair = f"from '{coupling.source}' to '{coupling.target}'"
                raise FieldError(("coupling", i), f"repeats coupling {first + 1}, {pair}; remove one or merge them")
            check_shape(("coupling", i, "CZ"), coupling.CZ, (m, m), "like A")
            check_shape(("coupling", i, "beta"), coupling.beta, (m, 1), "with one entry for each state")
        return self

    @cached_property
    def named(self) -> dict[str, Population]:
        """The populations by name, in file order."""
        return {population.name: population for population in self.population}

    @cached_property
    def links(self) -> dict[tuple[str, str], Coupling]:
        """The couplings, by who tracks whom."""
        return {(coupling.source, coupling.target): coupling for coupling in self.coupling}

    def block(self, name: str) -> slice:
        """Where a population's mean lies among the stacked means."""
        m, position = len(self.population[0].A), list(self.named).index(name)
        return slice(m * position, m * (position + 1))
