"""Writes claims.md from the catalogue. Run it with `python docs/catalogue.py`."""

import re
from collections.abc import Iterator
from pathlib import Path

from lemmalab.verify.engine.family import families

OPENING = """# The claims

Written by `python docs/catalogue.py`. `lemmalab explain ID` adds the source, the hypotheses and how a claim is read.

A *theorem* holds on every instance that meets its hypotheses. A claim that is *false in general* has a
[witness against it](findings.md), and may still hold on yours. A *property* is one that an instance may have or lack.
"""


def _cell(text: str) -> str:
    return re.sub(r"([\\|*_<\[\]$])", r"\\\1", text)


def _sections() -> Iterator[str]:
    for family in (family for family in families().values() if family.claims):
        yield f"## {family.model}\n\n{family.title}.\n\n| claim | kind | statement |\n|---|---|---|"
        for claim in family.claims:
            standing = f", {claim.standing}" * (claim.standing != "ours")
            yield f"| `{claim.id}` | {claim.kind}{standing} | {_cell(claim.statement)} |"
        yield ""


def page() -> str:
    """The whole text."""
    return "\n".join([OPENING, *_sections()])


if __name__ == "__main__":
    Path(__file__).with_name("claims.md").write_text(page(), encoding="utf-8")
