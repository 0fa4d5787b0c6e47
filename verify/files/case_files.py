"""Case files: reading, validating and finding them."""

import copyreg
import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from lemmalab.theory.core.spelling import unknown
from lemmalab.theory.language.statement import StatementError
from lemmalab.verify.engine.case import Case, Unsolved
from lemmalab.verify.engine.family import Family, family_named
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files import numbers
from lemmalab.verify.files.fields import FieldError, NotWhole
from lemmalab.verify.files.folders import files_below, identity
from lemmalab.verify.files.own_claims import claim_keys, with_own_claims
from lemmalab.verify.files.references import Reading, ambiguities, validate_unambiguously
from lemmalab.verify.files.text import read_text
from lemmalab.verify.kernel.verdict import Word

FORMAT = 1
BUNDLED = Path(__file__).parents[2] / "cases"
_COMMON_KEYS = ("model", "format", "title", "expect")
_MOST_FAULTS_SHOWN = 3
_EXAMPLE_LINES = {"vars": "x: real", "let": "y = 2 * x", "random": "w ~ normal(0, 1)", "exists": "C: positive"}
# By a pattern in the TOML parser's message, or in the faulty line once each closed string is cut down to "".
_TOML_ADVICE = {
    "Cannot overwrite": "a key stands once; give each of several claims a [[claim]] table with an id",
    "Unescaped|Invalid hex": "formulas are not LaTeX, so write sqrt(x) or alpha; in a path, write / for a backslash",
    "[“”‘’]": 'use straight quotes, "like this"',
    r"Illegal character '\\n'": 'close the quotes, or put text of several lines between """ and """',
    r"[0-9] *[/;] *-?[0-9]": 'a fraction or a MATLAB matrix goes in quotes, as "1/3" or "[1 0; 0 1]"',
    r"(?<![\w.])\.[0-9]|[0-9]\.(?![\w.])": "a decimal point needs a digit on each side, as in 0.5 or 1.0",
    r'""\w+""': "inside double quotes, use single ones, as in norm(A, 'fro')",
    r'Unclosed array.*\n""|"" +""': "a comma may be missing before it",
    r"Invalid value.*\n[^=]*= *[^\W\d]": "text and formulas go in quotes, and a matrix is a list of rows",
}


class WholeNumberNeeded(InvalidInput):
    """A case gives a fraction to a key that takes whole numbers."""


def load_case(path: Path, name: str | None = None) -> Case:
    """The case in a TOML file."""
    text = read_text(path)
    try:
        document = tomllib.loads(text, parse_float=numbers.decimal)
    except ValueError as error:
        raise InvalidInput(f"{path}: is not valid TOML: {error}{_quoted_line(text, error)}") from None
    except RecursionError:
        raise InvalidInput(f"{path}: its brackets are nested too deeply") from None
    try:
        return parse_case(document, name or path.stem, path.parent)
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}{_misplaced_key(document, str(error))}") from None


def _misplaced_key(document: Mapping[str, Any], message: str) -> str:
    """Advice if the unknown key of a table is one of the file's own, which was written below that table's header."""
    if not (found := re.search(r"unknown (?:key|name|claim) '(\w+)'", message)):
        return ""
    for header, value in document.items():
        tables = value if isinstance(value, list) else [value]
        is_inside = any(isinstance(table, dict) and found[1] in table for table in tables)
        if is_inside and message.startswith(header) and found[1] in _top_keys(family_of(document.get("model"))):
            return (
                f"\n  {found[1]} stands below the header of {header}, so it is a key of that table; move it to the top"
            )
    return ""


def _top_keys(family: Family) -> list[str]:
    return list(dict.fromkeys([*_COMMON_KEYS, *_own_keys(family), *claim_keys(family)]))


def _own_keys(family: Family) -> list[str]:
    return [info.alias or key for key, info in family.schema.model_fields.items()]


def _quoted_line(text: str, error: ValueError) -> str:
    """Quotes the faulty line. Before Python 3.14, tomllib gives its number only in the message."""
    _, found, rest = str(error).rpartition("(at line ")
    line = text.split("\n")[int(rest.split(",")[0]) - 1].strip()[:80] if found else ""
    bare = re.sub("\"[^\"]*\"|'[^']*'", '""', line).partition("#")[0]
    advice = next((f" ({text})" for sign, text in _TOML_ADVICE.items() if re.search(sign, f"{error}\n{bare}")), "")
    return f"; correct this line: {line}{advice}" if found else ""


def family_of(model: Any) -> Family:
    """The family that the value of the key `model` names."""
    if not isinstance(model, str):
        raise InvalidInput(
            'model: is missing; put model = "statement" on the first line, or another that `lemmalab list` names'
        )
    try:
        return family_named(model)
    except InvalidInput as error:
        raise InvalidInput(f"model: {error}") from None


def parse_case(document: Mapping[str, Any], name: str, folder: Path | None = None) -> Case:
    """The case that a document holds. Matrix files are looked for in `folder`, and refused without one."""
    version = document.get("format", FORMAT)
    if type(version) is not int or version != FORMAT:
        raise InvalidInput(f"format: this lemmalab reads format {FORMAT}, not format {version}; upgrade lemmalab")
    family = family_of(document.get("model"))
    own, known = _own_keys(family), _top_keys(family)
    for key in document:
        if key not in known:
            raise InvalidInput(unknown("key", key, known))
    title = document.get("title", name)
    if not isinstance(title, str):
        raise InvalidInput("title: must be text in quotes")
    body, first = {key: document[key] for key in own if key in document}, Reading(folder)
    try:
        data, reading = validate_unambiguously(lambda each: family.schema.model_validate(body, context=each), first)
        notes, rounded = tuple(dict.fromkeys(reading.notes)), reading.rounded or numbers.is_rounded(body)
        family = family.for_case(data) if family.for_case else family
        case = with_own_claims(Case(name, title, family, data, {}, notes, rounded=rounded), document, folder)
    except ValidationError as error:
        causes = (fault.get("ctx", {}).get("error") for fault in error.errors())
        failure = WholeNumberNeeded if any(isinstance(cause, NotWhole) for cause in causes) else InvalidInput
        raise failure("\n  ".join([_faults(error, document), *ambiguities(first)])) from None
    except StatementError as error:
        raise InvalidInput(f"{_place(error.location, document)}: {error}") from None
    expect = _expectations(document.get("expect", {}), case)
    unsolved = expect.pop("solution") if expect.get("solution") in get_args(Unsolved) else None
    return replace(case, expect=expect, unsolved=unsolved)


def _pickled(case: Case) -> tuple[Any, ...]:
    """A case holds functions, so another process gets its document and parses that again."""
    expect = {**case.expect, **({"solution": case.unsolved} if case.unsolved else {})}
    document = json.dumps({**case.document(), "title": case.title, "expect": expect})
    return _unpickled, (document, case.name, case.notes, case.rounded)


@lru_cache(maxsize=1)  # a worker gets a paper once for each of its claims
def _unpickled(document: str, name: str, notes: tuple[str, ...], rounded: bool) -> Case:
    return replace(parse_case(json.loads(document), name), notes=notes, rounded=rounded)


copyreg.pickle(Case, _pickled)


def _faults(error: ValidationError, body: Mapping[str, Any]) -> str:
    """The first few validation errors, each with its location in the document."""
    messages = {
        "missing": "is missing; add it",
        "list_type": "must be an array of tables; write its header in double brackets, [[like this]]",
        "model_type": "must be a table of keys",
        "string_type": "must be text in quotes",
    }
    lines = []
    for fault in error.errors()[:_MOST_FAULTS_SHOWN]:
        cause = fault.get("ctx", {}).get("error")
        location = (*fault["loc"], *(cause.location if isinstance(cause, FieldError) else ()))
        example = _EXAMPLE_LINES.get(str(location[-1]) if location else "", "x > 0")
        messages["tuple_type"] = f'must be a list of lines in quotes, such as ["{example}"]'
        message = str(cause) if cause else messages.get(fault["type"], fault["msg"].lower())
        lines.append(f"{_place(location, body)}: {message}" if location else message)
    if more := error.error_count() - len(lines):
        lines.append(f"and {more} more")
    return "\n  ".join(lines)


def _place(location: Sequence[str | int], node: Any) -> str:
    """A location in the document in words, such as `population 2 ('b'), key Q`."""
    words: list[str] = []
    for step in location:
        node = node[step] if isinstance(step, int) else node.get(step) if isinstance(node, dict) else None
        if isinstance(step, int):
            name = node.get("name", node.get("id")) if isinstance(node, dict) else None
            words[-1] += f" {step + 1}" + (f" ('{name[:40]}')" if isinstance(name, str) else "")
        else:
            words.append(f"key {step}" if words else step)
    return ", ".join(words)


def _expectations(table: Any, case: Case) -> dict[str, Any]:
    """A verdict for each claim, and perhaps a word for the key `solution`, unless a claim has that id."""
    words = dict.fromkeys((claim.id for claim in case.claims), get_args(Word))
    if case.family.solvable:
        words.setdefault("solution", get_args(Unsolved))
    if not isinstance(table, dict):
        raise InvalidInput('expect: must be a table, [expect], of lines such as claim-id = "certified"')
    expect: dict[str, Any] = {}
    for claim, word in _flattened(table):
        if claim not in words:
            raise InvalidInput(f"expect: {unknown('claim', claim, words)}")
        if claim in expect:
            raise InvalidInput(f"expect: {claim} is given twice; keep one")
        if word not in words[claim]:
            raise InvalidInput(f"expect, key {claim}: {unknown('verdict', word, words[claim])}")
        expect[claim] = word
    return expect


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The table's entries under dotted keys. TOML reads a bare id such as mfg.prop1 as nested tables."""
    for key, value in table.items():
        if isinstance(value, dict) and value and prefix.count(".") < 8:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def locate(path: Path) -> Path:
    """The path itself; or, if it is a bare name and no case is there, the bundled case of that name."""
    bare = path.name == str(path) and not (case_files_in(path) if os.path.isdir(path) else os.path.exists(path))
    return next((file for file in case_files_in(BUNDLED) if bare and file.stem == path.name), path)


def find_cases(paths: Sequence[Path]) -> dict[str, Path]:
    """The files named, and the case files below the folders named, each once, by distinct names."""
    files: dict[Path, Path] = {}
    for path in map(locate, paths):
        for file in case_files_in(path) if os.path.isdir(path) else [path]:
            files.setdefault(identity(file), file)
    stems = [file.stem for file in files.values()]
    return {file.stem if stems.count(file.stem) == 1 else file.as_posix(): file for file in files.values()}


def case_files_in(folder: Path) -> list[Path]:
    """All TOML files below a folder, but for hidden ones and `pyproject.toml`."""
    return [file for file in files_below(folder, ".toml", hidden=False) if file.name != "pyproject.toml"]
