"""`solve` and `derive`."""

from pathlib import Path

from lemmalab.verify.cli.reply import Reply
from lemmalab.verify.engine import errors
from lemmalab.verify.engine import solve as solver
from lemmalab.verify.engine.case import load_case, locate
from lemmalab.verify.engine.family import families
from lemmalab.verify.engine.output import write_whole
from lemmalab.verify.report import records, tables
from lemmalab.verify.report.text import short, wrapped


def solve(path: Path) -> Reply:
    """The case's quantities."""
    solution = solver.solve(load_case(locate(path)))
    return Reply(records.solution(solution), tables.solution_lines(solution))


def derive(subject: str | None, output: Path | None, *, fragment: bool) -> Reply:
    """All topics, one topic, or a case's topics followed by its numbers."""
    from lemmalab.theory.latex.document import document
    from lemmalab.theory.latex.numbers import Entry, Numbers

    if output and output.suffix.lower() == ".toml":
        raise errors.InvalidInput(f"{output}: looks like a case file, which would be overwritten; name a .tex file")
    topics = {name: build for family in families().values() for name, build in family.topics().items()}
    numbers = None
    if subject in topics:
        topics = {subject: topics[subject]}
    elif subject is not None:
        path = locate(Path(subject))
        if not path.exists() and not path.suffix:
            raise errors.InvalidInput(errors.unknown("topic", subject, topics))
        case = load_case(path)
        solution, topics = solver.solve(case), dict(case.family.topics())
        entries = tuple(
            Entry(
                value.symbol,
                () if value.member is None else (value.member,),
                tuple(tuple(short(entry, 7) for entry in row) for row in value.rows),
                None if value.radius is None else short(value.radius),
            )
            for value in solution.values
        )
        numbers = Numbers(case.title, entries)
    derivations = {name: build() for name, build in topics.items()}
    text = document(list(derivations.values()), numbers=numbers, fragment=fragment)
    checks = [step.check for derivation in derivations.values() for step in derivation.steps]
    record = {"topics": list(topics), "steps": {check: checks.count(check) for check in dict.fromkeys(checks)}}
    code = errors.CONTRADICTED if "rejected" in checks else 0
    if output is None:
        return Reply({**record, "latex": text}, verbatim=text, code=code)
    write_whole(output, text)
    tally = ", ".join(f"{checks.count(check)} {check}" for check in dict.fromkeys(checks))
    return Reply({**record, "output": str(output)}, [wrapped(f"Wrote {output}. Steps: {tally}.")], code=code)
