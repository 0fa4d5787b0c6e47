"""Searching a family's instances for a counterexample to a bundled claim, and shrinking it."""

import contextlib
import copy
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from lemmalab.theory.core.claim import Claim
from lemmalab.theory.core.conclusions import Fact
from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.engine.case import Case
from lemmalab.verify.engine.check import Request, Result, check_alone, check_claim
from lemmalab.verify.engine.family import Family, Instances, Quantity, family_named
from lemmalab.verify.engine.instance import Options, View
from lemmalab.verify.engine.judge import FOR, Judge
from lemmalab.verify.engine.reduction import holds_tables
from lemmalab.verify.engine.rendering import SUFFIX, Rendering
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.kernel.evidence import Finding
from lemmalab.verify.kernel.scalars import GaveUp
from lemmalab.verify.kernel.verdict import Word
from lemmalab.verify.runs.batch import MOST_PARTS
from lemmalab.verify.runs.workers import Workers

INSTANCES = 800  # by default fewer for a costly claim
FOUND = "counterexample"  # the name of a case that the search made
_INSTANCES_PER_PART = 100
_WORK = 120_000  # as `Instance.work` counts it, in the search and again in the shrinking
Document = dict[str, Any]


@dataclass
class _Tester:
    """Judges one claim on trial instances, and adds up the work that this takes."""

    family: Family
    claim: Claim
    request: Request
    work: int = 0

    def case(self, document: Mapping[str, Any]) -> Case:
        return parse_case({**document, "model": self.family.model}, FOUND)

    def word(self, document: Mapping[str, Any]) -> Word | None:
        """The claim's verdict on the instance, or None if its data are not valid."""
        with contextlib.suppress(InvalidInput):
            judge = Judge(self.case(document), replace(self.request.options, simulate=False))
            word = judge(self.claim).verdict.word
            self.work += 20 + sum(instance.work for instance in judge.instances.values())
            return word
        return None


def _places(node: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The path and the value of every key, through all nested tables and arrays of tables."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if holds_tables(node) else ():
        yield (*path, key), child
        yield from _places(child, (*path, key))


def _changed(document: Document, path: tuple[Any, ...], value: Any) -> Document:
    """A copy of the document with the value at the path replaced, or removed if the value is None."""
    document = node = copy.deepcopy(document)
    for key in path[:-1]:
        node = node[key]
    if value is None:
        del node[path[-1]]
    else:
        node[path[-1]] = value
    return document


def _without(document: Document, key: str) -> Document:
    """Removes the key from all tables of an array at once, since some keys must be in all of them or in none."""
    for path, _ in list(_places(document)):
        if len(path) == 3 and path[-1] == key:
            document = _changed(document, path, None)
    return document


def _height(rows: list[list[Any]]) -> int:
    """The size of a rational matrix, which shrinking lowers: the sum of |p| + q - 1 over its entries p/q."""
    return sum(abs(entry.numerator) + entry.denominator - 1 for row in rows for entry in map(Fraction, row))


def _simpler(rows: list[list[Any]]) -> Iterator[list[list[Any]]]:
    """Matrices of lower height to try: changes of the whole first, then of single entries. Symmetry is kept."""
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


def _shrunk(document: Document, instances: Instances, tester: _Tester) -> Document:
    """Greedily drops players, dimensions and keys, and simplifies entries, as long as the claim stays refuted."""

    def first(options: Iterable[Document]) -> Document | None:
        return next((each for each in options if tester.work < limit and tester.word(each) == "refuted"), None)

    limit, before = tester.work + _WORK, None
    while document != before:
        before = document
        while smaller := first(instances.reduce(document)):
            document = smaller
        for path, _ in reversed(list(_places(document))):
            document = first([_changed(document, path, None)]) or document
        for key in dict.fromkeys(path[-1] for path, _ in _places(document) if len(path) == 3):
            document = first([_without(document, key)]) or document
        for path, value in list(_places(document)):
            while isinstance(value, list) and value and isinstance(value[0], list) and isinstance(value[0][0], str):
                simpler = first(_changed(document, path, rows) for rows in _simpler(value))
                document, value = simpler or document, simpler and dict(_places(simpler))[path]
    return document


def _toml(document: Document) -> str:
    """The document as a case file. Integers lose their quotes, except in a name."""
    import tomlkit

    def unquoted(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: each if key == "name" else unquoted(each) for key, each in data.items()}
        if isinstance(data, list):
            return list(map(unquoted, data))
        return int(data) if isinstance(data, str) and data.removeprefix("-").isdecimal() else data

    return tomlkit.dumps(unquoted(document))


def _found(document: Mapping[str, Any], tester: _Tester, report: Mapping[str, Any]) -> Result:
    case = tester.case(document)
    result = check_claim(case, tester.claim, Judge(case, tester.request.options), tester.request)
    files = {SUFFIX: json.dumps({"case": case.document()}) + "\n", ".witness.toml": _toml(case.document())}
    return replace(result, rendering=Rendering(files=files), search=report, instance=case.document())


@dataclass(frozen=True)
class _Part:
    """The outcome of one part of a search: its counts of verdicts, and the last instance with its verdict."""

    words: Counter[Word]
    word: Word | None
    last: Document
    suspected: Document | None


def _search(model: str, identifier: str, options: Options, count: int, work: float) -> _Part:
    """Draws instances of growing size, until one decides the claim or `count` or `work` is used up."""
    family = family_named(model)
    assert family.instances is not None
    claim = next(claim for claim in family.claims if claim.id == identifier)
    tester, words = _Tester(family, claim, Request(options=replace(options, part=0))), Counter[Word]()
    rng = np.random.default_rng(np.random.SeedSequence(options.seed, spawn_key=(options.part,)))
    word, document, suspected = None, {}, None
    while word not in ("refuted", "proved") and (spent := max(words.total() / count, tester.work / work)) < 1:
        document = tester.case(family.instances.draw(rng, spent)).document()
        word = tester.word(document)
        assert word is not None
        words[word] += 1
        suspected = suspected or (document if word == "suspect" else None)
    return _Part(words, word, document, suspected)


def falsify(family: Family, claim: Claim, request: Request, workers: Workers, advance: Callable[[], None]) -> Result:
    """Tries the saved witness, then independent parts in order. The budget counts instances."""
    if family.instances is None:
        raise InvalidInput(f"{claim.id}: the model {family.model} has no instances to search")
    options, tester = request.options, _Tester(family, claim, replace(request, claims=(claim.id,)))
    saved = (options.saved or {}).get("case")
    if isinstance(saved, dict) and saved.get("model") == family.model and tester.word(saved) == "refuted":
        return _found(saved, tester, {"replayed": True, "evaluations": 0, "points": 1, "admissible": 1})
    total = options.budget or INSTANCES
    count = min(-(-total // _INSTANCES_PER_PART), MOST_PARTS)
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
        return _found(_shrunk(document, family.instances, tester), tester, report)
    if word == "proved":
        return replace(_found(document, tester, report), rendering=None, instance=None, case=family.model)
    if suspected:
        return _found(suspected, tester, report)
    tally = ", ".join(f"{number} {each}" for each, number in words.items())

    def nothing_found(view: View) -> Finding:
        if not held:
            raise GaveUp(f"the claim was decided on none of {tried} instances ({tally})")
        return Finding(True, f"no counterexample in {tried} instances ({tally})")

    searched = Symbol("the search", "", "a search found no counterexample")
    summary = replace(claim, hypotheses=(), conclusion=Fact(searched), setting={})
    quantities = [Quantity(searched, nothing_found, floating=True)]
    return replace(check_alone(family.model, summary, quantities, "the instances that were tried"), search=report)
