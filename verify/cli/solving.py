"""`solve` and `derive`."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from lemmalab.verify import equations, errors
from lemmalab.verify.cli.reply import Reply, kept_lines
from lemmalab.verify.engine import solve as solver
from lemmalab.verify.engine.judge import FOR
from lemmalab.verify.files.case_files import load_case, locate
from lemmalab.verify.files.ownership import OutputFolder
from lemmalab.verify.files.text import read_text
from lemmalab.verify.report import records, tables
from lemmalab.verify.report.text import wrapped
from lemmalab.verify.runs.workers import Workers


def solve(path: Path) -> Reply:
    """The case's quantities."""
    solution = solver.solve(load_case(locate(path)))
    return Reply(records.solution(solution), tables.solution_lines(solution))


def derive(
    subject: str | None,
    output: Path | None,
    seed: int,
    budget: int | None,
    workers: Workers,
    *,
    fragment: bool,
    check: bool,
) -> Reply:
    """All topics; one topic; a case's own claims, its family's topics and its numbers; or a folder's own claims."""
    if output and output.suffix.lower() == ".toml":
        raise errors.InvalidInput(f"{output}: looks like a case file, which would be overwritten; name a .tex file")
    if output and output.suffix.lower() in (".pdf", ".html", ".docx"):
        raise errors.InvalidInput(f"{output}: derive writes LaTeX; name a .tex file, and run pdflatex on it twice")
    if output and not check:
        folder = OutputFolder(output.parent)
        folder.reserve(output.name)
    if check and output is None:
        raise errors.InvalidInput("--check compares with a file; name it with -o")
    derived = replace(equations.derive(subject, seed=seed, budget=budget), workers=workers)
    text, checks = derived.latex(fragment=fragment), Counter(equation.check for equation in derived)
    record = {"topics": list(derived.topics), "proofs": len(derived.proofs), "steps": dict(checks)}
    results = [result for each in derived.checked for result in each.results]
    record["claims"] = [{"case": x.case, "claim": x.claim, "verdict": x.verdict.word} for x in results]
    code = errors.CONTRADICTED if derived.rejected else 0
    failures = [derived.failure] if derived.failure else []
    if output is None:
        return Reply({**record, "latex": text}, verbatim=text, code=code, failures=failures)
    if check:
        current = os.path.exists(output) and read_text(output) == text
        state = "is up to date." if current else "is missing or out of date; run this again without --check."
        return Reply(
            {**record, "up_to_date": current},
            [wrapped(f"{output} {state}")],
            code=code if current else errors.CONTRADICTED,
            failures=failures,
        )
    folder.write(output.name, text)
    wrote = wrapped(f"Wrote {output}. Steps: {derived.tally}." if checks else f"Wrote {output}.")
    doubtful = [
        wrapped(f"{x.case}, {x.claim} is {x.verdict.word}, and is marked so.")
        for x in results
        if x.verdict.word not in FOR
    ]
    foreseen = [wrapped(derived.numbers.note)] if derived.numbers and derived.numbers.note and not failures else []
    lines = [wrote, *doubtful, *foreseen, *kept_lines(folder.kept)]
    return Reply({**record, "output": str(output)}, lines, code=code, failures=failures)
