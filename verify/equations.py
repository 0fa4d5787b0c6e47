"""What `derive` gives, to the command and to Python: the equations of a topic or a case, and their LaTeX."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

from lemmalab.theory.core.derivation import Check, Derivation, Heading, Step
from lemmalab.theory.core.plain import plain
from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.core.terms import Symbol
from lemmalab.theory.language.lemma import as_markdown, as_text, markdown
from lemmalab.theory.latex.document import document
from lemmalab.theory.latex.numbers import Entry, Numbers
from lemmalab.theory.latex.printer import latex
from lemmalab.theory.latex.proofs import plain_lines, proof_spans
from lemmalab.theory.latex.steps import SIGNS
from lemmalab.verify.engine import solve as solver
from lemmalab.verify.engine.case import Case, Unsolved, Written
from lemmalab.verify.engine.check import Checked, Request
from lemmalab.verify.engine.family import families
from lemmalab.verify.engine.instance import Options
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.engine.solvability import solvability_failure
from lemmalab.verify.errors import InvalidInput, LemmalabError, NoSolution, Unresolved
from lemmalab.verify.files.case_files import find_cases, locate
from lemmalab.verify.kernel.scalars import NoValue
from lemmalab.verify.report import paper
from lemmalab.verify.report.text import short
from lemmalab.verify.runs.batch import Loaded, check_files, load_files
from lemmalab.verify.runs.workers import Workers

_UNCOMPARED = "The equations were not set against a solution"
_CHECKS = {
    "checked": "checked by machine",
    "definition": "definition or hypothesis",
    "rule": "on paper, not checked by machine",
    "cited": "cited or assumed",
    "rejected": "REJECTED",
}


@dataclass(frozen=True, repr=False)
class Equation:
    """One step of a derivation. It may be an inequality."""

    step: Step
    derivation: Derivation

    @property
    def name(self) -> str | None:
        """The name of the quantity that it gives, or of the symbol on its left if that side is one symbol."""
        left = self.step.statement.left
        return self.step.gives or (left.name if isinstance(left, Symbol) else None)

    @property
    def rule(self) -> str:
        """The reason for the step, in words."""
        return self.step.rule

    @property
    def check(self) -> Check:
        """How the step was checked."""
        return self.step.check

    @property
    def side_conditions(self) -> tuple[str, ...]:
        """What the check took for granted."""
        return self.step.side_conditions

    @property
    def rejected(self) -> bool:
        """Whether this step was rejected, or one that it rests on."""
        doubtful: set[int] = set()
        for step in self.derivation.steps:
            if step.check == "rejected" or not doubtful.isdisjoint(step.uses):
                doubtful.add(step.number)
        return self.step.number in doubtful

    @property
    def latex(self) -> str:
        """The equation alone, for math mode. A rejected one says so."""
        statement = self.step.statement
        text = f"{latex(statement.left)} {SIGNS[statement.sign]} {latex(statement.right)}"
        return rf"{text} \quad \textbf{{(rejected)}}" if self.rejected else text

    @property
    def _reason(self) -> str:
        uses = f", by {', '.join(f'({number})' for number in self.step.uses)}" if self.step.uses else ""
        check = "rests on a REJECTED step" if self.rejected and self.check != "rejected" else _CHECKS[self.check]
        given = f"; provided that {'; '.join(self.side_conditions)}" if self.side_conditions else ""
        return f"{self.rule}{uses}; {check}{given}"

    def __repr__(self) -> str:
        statement = self.step.statement
        sides = f"{plain(statement.left)} {statement.sign} {plain(statement.right)}"
        return f"({self.step.number}) {sides}  [{self._reason}]"

    def _repr_markdown_(self) -> str:
        return f"$${self.latex} \\tag{{{self.step.number}}}$$\n\n{as_text(self._reason)}"


@dataclass(frozen=True, repr=False)
class Equations(Sequence[Equation]):
    """The steps of the `proofs` of the own claims of some `cases`, and then those of `derivations`.

    `equations[i]` goes by position, and `equations[name]` is the equation that gives the symbol of that name.
    The claims are judged only when a step or their LaTeX is asked for, by the `workers` and with these `options`.
    `failure` says why the equations of a case with data were not set against a solution, unless the case expects that.
    """

    derivations: tuple[Derivation, ...]
    topics: tuple[str, ...] = ()
    cases: tuple[Loaded, ...] = ()
    numbers: Numbers | None = None
    options: Options = field(default_factory=Options)
    workers: Workers = field(default_factory=Workers)
    failure: LemmalabError | None = None

    @property
    def written(self) -> tuple[Written, ...]:
        """The claims that the user wrote."""
        return tuple(claim for each in self.cases for claim in each.case.stated)

    @cached_property
    def checked(self) -> tuple[Checked, ...]:
        """The verdicts of those claims and of their steps, for each case."""
        names = tuple(claim.claim.id for each in self.cases for claim in each.case.written)
        found = tuple(check_files(self.cases, Request(names, self.options), self.workers, lambda _: lambda: None))
        for failure in (failure for each in found for failure in each.failures):
            raise failure
        return found

    @cached_property
    def _proofs(self) -> dict[int, Derivation]:
        """By the position of the claim among all that the user wrote."""
        pairs = zip(self.cases, self.checked, strict=True)
        by_case = [(each.case.stated, paper.proofs(each.case, checked)) for each, checked in pairs]
        found = (own.get(claim.claim.id) for claims, own in by_case for claim in claims)
        return {position: proof for position, proof in enumerate(found) if proof}

    @property
    def proofs(self) -> tuple[Derivation, ...]:
        """Those of the user's claims that are proved."""
        return tuple(self._proofs.values())

    @cached_property
    def _equations(self) -> tuple[Equation, ...]:
        return tuple(Equation(step, each) for each in (*self.proofs, *self.derivations) for step in each.steps)

    def __len__(self) -> int:
        return len(self._equations)

    def __getitem__(self, key: int | slice | str) -> Any:
        if not isinstance(key, str):
            return self._equations[key]
        named = [place for place, each in enumerate(self) if each.name == key]
        if not named:
            raise KeyError(unknown("name", key, {each.name for each in self if each.name}))
        places = [place for place in named if self[place].step.statement.sign == ":="] or named
        places = [place for place in named if self[place].step.gives][-1:] or places
        if len(places) > 1:
            raise KeyError(f"several equations give {key}; choose one by its position, of {places}")
        return self[places[0]]

    @property
    def rejected(self) -> tuple[Equation, ...]:
        """The steps whose check failed."""
        return tuple(each for each in self if each.check == "rejected")

    @property
    def tally(self) -> str:
        """How many steps have each check, in words."""
        return ", ".join(f"{count} {check}" for check, count in Counter(each.check for each in self).items())

    def latex(self, *, fragment: bool = False) -> str:
        """What `lemmalab derive` writes: a whole document, or a fragment for a paper to input."""
        pairs = zip(self.cases, self.checked, strict=True)
        lemmas = [part for each, checked in pairs for part in paper.paragraphs(each.case, checked)]
        lemmas = [paper.ENVIRONMENT, *lemmas] if lemmas else []
        return document(self.derivations, numbers=self.numbers, lemmas=lemmas, fragment=fragment)

    def _warnings(self) -> Iterator[str]:
        if self.rejected:
            yield f"REJECTED: {len(self.rejected)} of these {len(self)} steps failed their check."
        if self.numbers and self.numbers.note:
            yield self.numbers.note
        unproved = (each for position, each in enumerate(self.written) if position not in self._proofs)
        yield from (f"No proof of {each.heading} is given here." for each in unproved)

    def __repr__(self) -> str:
        lines = list(self._warnings())
        for position, proof in self._proofs.items():
            lines += [f"Proof of {self.written[position].heading}", *plain_lines(proof)]
        for derivation in self.derivations:
            lines += [derivation.title, *(f"  {Equation(step, derivation)!r}" for step in derivation.steps)]
        return "\n".join(lines)

    def _repr_markdown_(self) -> str:
        parts = [f"**{as_text(warning)}**" for warning in self._warnings()]
        for position, each in enumerate(self.written):
            parts += [f"### {as_text(each.heading)}", markdown(each.statement)]
            parts += [as_markdown(proof_spans(self._proofs[position]))] if position in self._proofs else []
        for derivation in self.derivations:
            parts.append(f"### {as_text(derivation.title)}")
            for block in derivation.blocks:
                if isinstance(block, Heading):
                    parts.append(f"#### {as_text(block.text)}")
                elif isinstance(block, Step):
                    parts.append(Equation(block, derivation)._repr_markdown_())
        return "\n\n".join(parts)


def _entry(value: solver.Value) -> Entry:
    """Digits that differ between machines are left out, so that a generated file can be checked on any."""
    radius = value.radius
    if radius and not value.ends:
        largest = max(abs(entry) for row in value.rows for entry in row)
        radius = Decimal(10) ** (max(radius, largest / 10**9 if largest > radius else Decimal("1e-12")).adjusted() + 1)
    rows = tuple(
        tuple(short(entry if abs(entry) >= (radius or 0) / 10 else 0, 7) for entry in row) for row in value.rows
    )
    return Entry(
        value.symbol, () if value.member is None else (value.member,), rows, None if radius is None else short(radius)
    )


def _numbers(case: Case) -> tuple[Numbers, LemmalabError | None]:
    """The case's solution, or why there is none; and what makes `derive` fail, although it has the equations."""
    check = case.family.equations_check
    try:
        solution = solver.solve(case)
    except (NoSolution, Unresolved) as error:
        if check is None:
            raise
        state = "There is no solution" if isinstance(error, NoSolution) else "No numbers are given"
        note = f"{state}: {str(error).removeprefix(f'{case.name}: ')}. {_UNCOMPARED}."
        return Numbers(case.title, (), note), _unless_foreseen(case, error)
    numbers = Numbers(case.title, tuple(map(_entry, solution.values)))
    try:
        if check is not None:
            solution.confirm(check)
    except NoValue as error:
        return replace(numbers, note=f"{_UNCOMPARED}: {error}."), Unresolved(f"{case.name}: {_UNCOMPARED}: {error}")
    return numbers, None


def _unless_foreseen(case: Case, error: NoSolution | Unresolved) -> LemmalabError | None:
    """The failure that `check` reports. Only an expected verdict needs the case to be judged for that."""
    if case.expect:
        return solvability_failure(case, Judge(case), whole=True)
    kind: Unsolved = "none" if isinstance(error, NoSolution) else "undecided"
    advice = f'{_UNCOMPARED}. If that is meant, put solution = "{kind}" under [expect]'
    return None if kind == case.unsolved else type(error)(f"{error}. {advice}", error.details)


def _of_claims(cases: Sequence[Loaded]) -> Equations:
    return Equations((), (), tuple(each for each in cases if each.case.written))


def _of_case(loaded: Loaded) -> Equations:
    case, family = loaded.case, loaded.case.family
    numbers, failure = _numbers(case) if family.solvable else (None, None)
    derivations = tuple(build() for build in family.topics.values())
    return replace(
        _of_claims([loaded]), derivations=derivations, topics=tuple(family.topics), numbers=numbers, failure=failure
    )


def _of_path(path: Path) -> Equations:
    cases = []
    for each in load_files(find_cases([path]), Request()):
        if isinstance(each, Checked):
            raise each.failures[0]
        cases.append(each)
    if not os.path.isdir(path):
        return _of_case(cases[0])
    if not any(each.case.written for each in cases):
        raise InvalidInput(f"{path}: holds no claim of your own; name one case to get its model's derivations")
    return _of_claims(cases)


def derive(
    subject: str | os.PathLike[str] | Case | Derivation | None = None, *, seed: int = 0, budget: int | None = None
) -> Equations:
    """The equations of a topic, of all topics, or of a derivation of your own.

    A case gives the proofs of its own claims and the topics of its model, and adds its numbers to the LaTeX. A folder
    gives only the own claims of its cases. `seed` and `budget` are for judging those, which their proofs need.
    """
    options = Options.validated(seed, budget)
    if isinstance(subject, Derivation):
        return Equations((subject,))
    if isinstance(subject, Case):
        return replace(_of_case(Loaded(None, subject, {})), options=options)
    if not isinstance(subject, str | os.PathLike | None):
        raise InvalidInput(f"derive takes a topic, a case or a derivation, but was given a {type(subject).__name__}")
    ordered = sorted(families().values(), key=lambda family: not family.opens_document)
    topics = {name: build for family in ordered for name, build in family.topics.items()}
    if subject is None or subject in topics:
        names = tuple(topics) if subject is None else (str(subject),)
        return Equations(tuple(topics[name]() for name in names), names)
    path = locate(Path(subject))
    if not os.path.exists(path) and not path.suffix:
        raise InvalidInput(unknown("topic", str(subject), topics))
    return replace(_of_path(path), options=options)
