"""`list`, `explain` and `new`."""

from pathlib import Path

from rich.text import Text

from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.rules.table import rules
from lemmalab.verify.cli.reply import Reply
from lemmalab.verify.engine.family import catalogue, families, family_named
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
    """Shows one claim of the catalogue, a notation pack, a rule of the table, or the titles of all rules."""
    if identifier == "rules":
        lines = [wrapped(f"{name}: {rule.title} ({rule.source})", hang=4) for name, rule in rules().items()]
        return Reply({"rules": list(map(records.rule, rules()))}, lines)
    if rule := rules().get(identifier):
        keys = {key: rule.entry[key] for key in ("source", "vars", "let", "assume", "claim") if key in rule.entry}
        texts = (f"{key}: {value if isinstance(value, str) else '; '.join(value)}" for key, value in keys.items())
        lines = [wrapped(f"{rule.name}: {rule.title}", style="bold"), *(wrapped(text, 2, hang=4) for text in texts)]
        return Reply({"rule": records.rule(rule.name) | keys}, lines)
    if pack := bundled_packs().get(identifier):
        return Reply({"pack": identifier, "text": read_text(pack)}, verbatim=read_text(pack))
    if identifier.lower() in families() or identifier.lower().endswith(".toml"):
        raise InvalidInput(
            "explain takes a claim's id, a pack or a rule; `new MODEL` shows a model's keys, `check FILE` its claims"
        )
    if not (entry := catalogue().get(identifier)):
        lists = "`lemmalab list` names the claims and packs, and `lemmalab explain rules` the rules"
        known = [*catalogue(), *bundled_packs(), *rules()]
        raise InvalidInput(unknown("claim, pack or rule", identifier, known, lists))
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
