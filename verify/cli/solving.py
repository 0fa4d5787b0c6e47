"""`solve` and `derive`."""

import os
from decimal import Decimal
from pathlib import Path

from lemmalab.theory.core.derivation import Derivation, Prose
from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.language.lemma import lemma
from lemmalab.theory.latex.document import document
from lemmalab.theory.latex.numbers import Entry, Numbers
from lemmalab.verify import errors
from lemmalab.verify.cli.reply import Reply, kept_lines
from lemmalab.verify.engine import solve as solver
from lemmalab.verify.engine.family import families
from lemmalab.verify.files.case_files import load_case, locate, read_text
from lemmalab.verify.files.ownership import OutputFolder
from lemmalab.verify.report import records, tables
from lemmalab.verify.report.text import short, wrapped


def solve(path: Path) -> Reply:
    """The case's quantities."""
    solution = solver.solve(load_case(locate(path)))
    return Reply(records.solution(solution), tables.solution_lines(solution))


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


def derive(subject: str | None, output: Path | None, *, fragment: bool, check: bool) -> Reply:
    """All topics; one topic; or a case's own claims with their proofs, its family's topics and its numbers."""
    if output and output.suffix.lower() == ".toml":
        raise errors.InvalidInput(f"{output}: looks like a case file, which would be overwritten; name a .tex file")
    if output and not check:
        folder = OutputFolder(output.parent)
        folder.reserve(output.name)
    if check and output is None:
        raise errors.InvalidInput("--check compares with a file; name it with -o")
    topics = {name: build for family in families().values() for name, build in family.topics.items()}
    numbers, lemmas, proofs = None, [], []
    if subject in topics:
        topics = {subject: topics[subject]}
    elif subject is not None:
        path = locate(Path(subject))
        if not os.path.exists(path) and not path.suffix:
            raise errors.InvalidInput(unknown("topic", subject, topics))
        case = load_case(path)
        topics = dict(case.family.topics)
        numbers = Numbers(case.title, tuple(map(_entry, solver.solve(case).values))) if case.family.solvable else None
        lemmas = [lemma(each.heading, each.statement) for each in case.written]
        found = (each.proof() for each in case.written if each.proof)
        proofs = [
            Derivation("Proof", (Prose("This is @.", (proof.title,)), *proof.blocks))
            for each in found
            for proof in each or []
        ]
    derivations = [*proofs, *(build() for build in topics.values())]
    text = document(derivations, numbers=numbers, lemmas=lemmas, fragment=fragment)
    checks = [step.check for derivation in derivations for step in derivation.steps]
    record = {
        "topics": list(topics),
        "proofs": len(proofs),
        "steps": {check: checks.count(check) for check in dict.fromkeys(checks)},
    }
    code = errors.CONTRADICTED if "rejected" in checks else 0
    if output is None:
        return Reply({**record, "latex": text}, verbatim=text, code=code)
    if check:
        current = os.path.exists(output) and read_text(output) == text
        state = "is up to date." if current else "is missing or out of date; run this again without --check."
        return Reply(
            {**record, "up_to_date": current},
            [wrapped(f"{output} {state}")],
            code=code if current else errors.CONTRADICTED,
        )
    folder.write(output.name, text)
    tally = ", ".join(f"{checks.count(check)} {check}" for check in dict.fromkeys(checks))
    wrote = wrapped(f"Wrote {output}." + f" Steps: {tally}." * bool(checks))
    return Reply({**record, "output": str(output)}, [wrote, *kept_lines(folder.kept)], code=code)
