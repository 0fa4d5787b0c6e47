"""Searching a family's instances for a counterexample to a bundled claim, and making it small."""

import contextlib
import copy
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.conclusions import Fact
from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.check import Request, Result, check_alone, check_claim
from lemmalab.verify.engine.exhibit import SUFFIX, Exhibit
from lemmalab.verify.engine.family import Family, Instances, Quantity, family_named
from lemmalab.verify.engine.instance import Options, View
from lemmalab.verify.engine.judge import FOR, Judge
from lemmalab.verify.engine.reduction import holds_tables
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import GaveUp
from lemmalab.verify.kernel.verdict import Word
from lemmalab.verify.runs.batch import MOST_PARTS
from lemmalab.verify.runs.workers import Workers

INSTANCES = 800  # by default fewer for a costly claim
FOUND = "counterexample"  # the name of a case that the search made
_IN_A_PART = 100
_WORK = 120_000  # as `Instance.work` counts it, in the search and again in the shrinking
Document = dict[str, Any]


@dataclass
class _Trier:
    family: Family
    claim: Claim
    request: Request
    work: int = 0

    def case(self, document: Mapping[str, Any]) -> Case:
        return parse_case({**document, "model": self.family.model}, FOUND)

    def word(self, document: Mapping[str, Any]) -> Word | None:
        """None if the data are not valid."""
        with contextlib.suppress(InvalidInput):
            judge = Judge(self.case(document), replace(self.request.options, simulate=False))
            word = judge(self.claim).verdict.word
            self.work += 20 + sum(instance.work for instance in judge.instances.values())
            return word
        return None


def _places(node: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each table's keys, and the tables of each array."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if holds_tables(node) else ():
        yield (*path, key), child
        yield from _places(child, (*path, key))


def _changed(document: Document, path: tuple[Any, ...], value: Any) -> Document:
    """With the place set to the value, or removed if that is None."""
    document = node = copy.deepcopy(document)
    for key in path[:-1]:
        node = node[key]
    if value is None:
        del node[path[-1]]
    else:
        node[path[-1]] = value
    return document


def _without(document: Document, key: str) -> Document:
    """With the key removed from all tables of an array at once, for one that all or none must have."""
    for path, _ in list(_places(document)):
        if len(path) == 3 and path[-1] == key:
            document = _changed(document, path, None)
    return document


def _height(rows: list[list[Any]]) -> int:
    return sum(abs(entry.numerator) + entry.denominator - 1 for row in rows for entry in map(Fraction, row))


def _plainer(rows: list[list[Any]]) -> Iterator[list[list[Any]]]:
    """The whole matrix first, then one entry at a time; a symmetric matrix stays so."""
    array = np.array([[Fraction(entry) for entry in row] for row in rows])
    one, symmetric = np.eye(len(rows), len(rows[0]), dtype=int), np.array_equal(array, array.T)
    options = [0 * one, one, array * one, *(np.vectorize(round)(array * scale) for scale in (Fraction(1, 2), 1, 2))]
    for (i, j), entry in np.ndenumerate(array):
        for value in dict.fromkeys((0, 1, -1, int(entry / 2), round(entry), entry - (1 if entry > 0 else -1))):
            options.append(array.copy())
            options[-1][i, j] = value
            if symmetric:
                options[-1][j, i] = value
    written = ([[str(entry) for entry in row] for row in option.tolist()] for option in options)
    return (option for option in written if _height(option) < _height(rows))


def _shrunk(document: Document, instances: Instances, trier: _Trier) -> Document:
    def first(options: Iterator[Document]) -> Document | None:
        return next((each for each in options if trier.work < limit and trier.word(each) == "refuted"), None)

    limit, before = trier.work + _WORK, None
    while document != before:
        before = document
        while smaller := first(iter(instances.reduce(document))):
            document = smaller
        for path, _ in reversed(list(_places(document))):
            document = first(iter([_changed(document, path, None)])) or document
        for key in dict.fromkeys(path[-1] for path, _ in _places(document) if len(path) == 3):
            document = first(iter([_without(document, key)])) or document
        for path, value in list(_places(document)):
            while isinstance(value, list) and value and isinstance(value[0], list) and isinstance(value[0][0], str):
                plainer = first(_changed(document, path, rows) for rows in _plainer(value))
                document, value = plainer or document, plainer and dict(_places(plainer))[path]
    return document


def _toml(document: Mapping[str, Any]) -> str:
    def value(data: Any) -> str:
        if isinstance(data, list):
            return f"[{', '.join(map(value, data))}]"
        if isinstance(data, dict):
            return f"{{{', '.join(f'{json.dumps(key)} = {value(each)}' for key, each in data.items())}}}"
        return data if isinstance(data, str) and data.removeprefix("-").isdigit() else json.dumps(data)

    headed = {key: data for key, data in document.items() if holds_tables(data)}
    lines = [f"{key} = {value(data)}" for key, data in document.items() if key not in headed]
    for key, tables in headed.items():
        for table in tables if isinstance(tables, list) else [tables]:
            lines += ["", f"[[{key}]]" if isinstance(tables, list) else f"[{key}]"]
            lines += [f"{name} = {value(data)}" for name, data in table.items()]
    return "\n".join(lines) + "\n"


def _found(document: Mapping[str, Any], trier: _Trier, report: Mapping[str, Any]) -> Result:
    case = trier.case(document)
    result = check_claim(case, trier.claim, Judge(case, trier.request.options), trier.request)
    files = {SUFFIX: json.dumps({"case": case.document()}) + "\n", ".witness.toml": _toml(case.document())}
    return replace(result, exhibit=Exhibit(files=files), search=report, instance=case.document())


@dataclass(frozen=True)
class _Part:
    """What one part of a search met. `last` is the instance that it ended on."""

    words: Counter[Word]
    word: Word | None
    last: Document
    suspected: Document | None


def _search(model: str, identifier: str, options: Options, count: int, work: float) -> _Part:
    """Instances of growing size, until so many were tried or so much work was done."""
    family = family_named(model)
    assert family.instances is not None
    claim = next(claim for claim in family.claims if claim.id == identifier)
    trier, words = _Trier(family, claim, Request(options=replace(options, part=0))), Counter[Word]()
    rng = np.random.default_rng(np.random.SeedSequence(options.seed, spawn_key=(options.part,)))
    word, document, suspected = None, {}, None
    while word not in ("refuted", "proved") and (spent := max(words.total() / count, trier.work / work)) < 1:
        document = trier.case(family.instances.draw(rng, spent)).document()
        word = trier.word(document)
        assert word is not None
        words[word] += 1
        suspected = suspected or (document if word == "suspect" else None)
    return _Part(words, word, document, suspected)


def falsify(family: Family, claim: Claim, request: Request, workers: Workers, advance: Callable[[], None]) -> Result:
    """Tries the saved witness, then independent parts in order. The budget counts instances."""
    if family.instances is None:
        raise InvalidInput(f"{claim.id}: the model {family.model} has no instances to search")
    options, trier = request.options, _Trier(family, claim, replace(request, claims=(claim.id,)))
    saved = (options.saved or {}).get("case")
    if isinstance(saved, dict) and saved.get("model") == family.model and trier.word(saved) == "refuted":
        return _found(saved, trier, {"replayed": True, "evaluations": 0, "points": 1, "admissible": 1})
    total = options.budget or INSTANCES
    count = min(-(-total // _IN_A_PART), MOST_PARTS)
    work = math.inf if options.budget else _WORK / count
    tasks = [
        (family.model, claim.id, replace(options, saved=None, part=i), total // count + (i < total % count), work)
        for i in range(count)
    ]
    words, suspected = Counter[Word](), None
    with contextlib.closing(workers.each(_search, tasks, advance)) as parts:
        for part in parts:
            words, suspected = words + part.words, suspected or part.suspected
            if part.word in ("refuted", "proved"):
                break
    word, document = part.word, part.last
    tried, held = words.total(), sum(words[each] for each in FOR)
    report = {
        "replayed": False,
        "evaluations": tried,
        "points": tried,
        "admissible": tried - words["not-applicable"],
        "verdicts": dict(words),
    }
    if word == "refuted":
        return _found(_shrunk(document, family.instances, trier), trier, report)
    if word == "proved":
        return replace(_found(document, trier, report), exhibit=None, instance=None, case=family.model)
    if suspected:
        return _found(suspected, trier, report)
    tally = ", ".join(f"{number} {each}" for each, number in words.items())

    def nothing_found(view: View) -> Finding:
        if not held:
            raise GaveUp(f"the claim was decided on none of {tried} instances ({tally})")
        return Finding(True, f"no counterexample in {tried} instances ({tally})")

    searched = Symbol("the search", "", "a search found no counterexample")
    summary = replace(claim, hypotheses=(), conclusion=Fact(searched), setting={})
    return replace(
        check_alone(
            family.model, summary, [Quantity(searched, nothing_found, floating=True)], "the instances that were tried"
        ),
        search=report,
    )
