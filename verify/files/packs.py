"""Notation packs: text files with a definition on each line. A user's own lies beside the paper."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo, model_validator

from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.language.definitions import parse_definition
from lemmalab.theory.language.paper import PlacedLine
from lemmalab.theory.language.tokens import LanguageError
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.fields import Name, Table
from lemmalab.verify.files.text import read_text

SUFFIX = ".notation"
_MOST_LINES = 1000


def bundled_packs() -> Mapping[str, Path]:
    """The files of the bundled packs, by name."""
    return {file.stem: file for file in sorted((Path(__file__).parents[2] / "theory" / "notation").glob(f"*{SUFFIX}"))}


class Pack(Table):
    """A pack is named in a file, and stored with its definitions, so that a certificate needs no other file."""

    name: Name
    let: tuple[str, ...]

    @model_validator(mode="wrap")
    @classmethod
    def _named(cls, value: Any, validate: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str):
            return validate(value)
        path = _path(value, info.context)
        return validate({"name": path.stem, "let": _definitions(path)})

    def lines(self, position: int) -> list[PlacedLine]:
        """The definitions, as lines of `let` that stand at this position of the key `notation`."""
        return [PlacedLine("let", text, ("notation", position), required=False, pack=self.name) for text in self.let]


def _path(name: str, folder: Path | None) -> Path:
    if not name.lower().endswith(SUFFIX):
        if name not in bundled_packs():
            raise ValueError(f"{unknown('pack', name, bundled_packs())}; a file of your own must end in {SUFFIX}")
        return bundled_packs()[name]
    if folder is None:
        raise ValueError("a file cannot be referred to here; give its definitions under let")
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{name}: is outside the paper's folder; put it beside the paper or in a folder below")
    return folder / name


def _definitions(path: Path) -> list[str]:
    """Only their syntax is checked here, since their names and shapes depend on the paper."""
    try:
        lines = [line.partition("#")[0].strip() for line in read_text(path).splitlines()]
    except InvalidInput as error:
        raise ValueError(str(error)) from None
    if not 0 < sum(map(bool, lines)) <= _MOST_LINES:
        raise ValueError(f"{path}: must hold from 1 to {_MOST_LINES} definitions, one on a line")
    for number, line in enumerate(lines, start=1):
        try:
            if line:
                parse_definition(line, number, (), random=False)
        except LanguageError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    return list(filter(None, lines))
