"""`list`, `explain` and `new`."""

from pathlib import Path

from rich.text import Text

from lemmalab.verify.cli.reply import Reply
from lemmalab.verify.engine.family import catalogue, claims_named, families, family_named
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.case_files import BUNDLED, find_cases
from lemmalab.verify.files.output import write_whole
from lemmalab.verify.files.packs import bundled_packs
from lemmalab.verify.files.text import read_text
from lemmalab.verify.report import records, tables
from lemmalab.verify.report.text import wrapped


def list_claims() -> Reply:
    """The claims, and the names of the models, topics, notation packs and bundled cases."""
    names = {
        "models": list(families()),
        "topics": list({topic: None for family in families().values() for topic in family.topics}),
        "packs": list(bundled_packs()),
        "cases": list(find_cases([BUNDLED])),
    }
    titles = ("Models, for `new`", "Topics, for `derive`", "Notation packs, for `explain`", "Bundled cases")
    lines = [*tables.catalogue_lines(entry[0][1] for entry in catalogue().values()), Text()]
    lines += [
        wrapped(f"{title}: {', '.join(each)}", hang=2) for title, each in zip(titles, names.values(), strict=True)
    ]
    return Reply({"claims": [records.claim(entry) for entry in catalogue().values()], **names}, lines)


def explain(identifier: str) -> Reply:
    """Shows one claim of the catalogue, or a notation pack."""
    if pack := bundled_packs().get(identifier):
        return Reply({"pack": identifier, "text": read_text(pack)}, verbatim=read_text(pack))
    if identifier.lower() in families() or identifier.lower().endswith(".toml"):
        raise InvalidInput(
            "explain takes a claim's id or a pack; `new MODEL` shows a model's keys, and `check FILE` its claims"
        )
    entry = claims_named(identifier)
    return Reply({"claim": records.claim(entry)}, tables.entry_lines(entry))


def new(model: str, output: Path | None) -> Reply:
    """A family's template. It never replaces a file."""
    family = family_named(model)
    record = {"model": family.model, "text": family.template}
    if output is None:
        return Reply(record, verbatim=family.template)
    if output.exists():
        raise InvalidInput(f"{output}: already exists; choose another name")
    write_whole(output, family.template)
    return Reply({**record, "output": str(output)}, [wrapped(f"Wrote {output}. Next: lemmalab check {output}")])
