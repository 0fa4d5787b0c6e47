"""A certificate keys its solver candidates by declared ids, and those of schema 1 are migrated to them."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from games import case
from instances import drawn

from lemmalab.theory.core.terms import Symbol
from lemmalab.verify.engine import certificate
from lemmalab.verify.engine.family import families
from lemmalab.verify.engine.instance import Instance, Quantity
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.files import schema_1
from lemmalab.verify.files.case_files import parse_case
from lemmalab.verify.files.certificate_files import recheck_certificate
from lemmalab.verify.kernel.matrix import Matrix

STORED = [json.loads(path.read_bytes()) for path in sorted((Path(__file__).parent / "schema-1").glob("*.cert.json"))]


def test_ids_are_plain_and_distinct_and_cover_schema_1():
    declared = set()
    for family in families().values():
        in_force = {quantity.symbol.name: quantity.id for quantity in family.quantities}
        ids = Counter(filter(None, in_force.values()))
        assert all(count == 1 and re.fullmatch("[a-z-]+", name) for name, count in ids.items()), family.model
        declared |= ids.keys()
    assert set(schema_1.QUANTITIES.values()) <= declared


def test_a_migrated_certificate_remembers_its_schema_and_the_original_is_untouched():
    for document in STORED:
        before = json.dumps(document)
        migrated = schema_1.migrated(document)
        assert (migrated["schema"], migrated[certificate.ORIGINAL_SCHEMA], json.dumps(document)) == (2, 1, before)
        old, new = (each["witness"].get(certificate.CANDIDATES, {}) for each in (document, migrated))
        assert list(old.values()) == list(new.values())
        assert not old.keys() & new.keys()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("solution: Riccati solution, by policy iteration", "solution/riccati/policy-iteration"),
        ("listed_saving 12: best response of player 3", "listed-saving/12/best-response/3"),
        ("open-loop-nash solution: convexity of player 2", "open-loop-nash/convexity/2"),
        ("""saving["l'un: [1]"]: best response of player 1""", """saving/best-response/1["l'un: [1]"]"""),
        ("P['é \"x\"']: Riccati solution", 'value/riccati["é \\"x\\""]'),
        ("noiseless_cost: narrow level, D[1, 0], -1", "noiseless-cost/narrow/d/1/0/max"),
        ("Gauss-Newton run: peak 4", "gauss-newton-run/peak/4"),
        ("cce_welfare: most", "cce-welfare/max"),
        ("P[oops]: Riccati solution", "P[oops]: Riccati solution"),
        ("solution: something else", "solution: something else"),
    ],
)
def test_labels_that_no_stored_certificate_has(old, new):
    assert schema_1.migrated_label(old) == new


def test_labels_of_schema_1_are_not_read_in_schema_2():
    document = next(each for each in STORED if each["claim"] == "lq.stabilizing-solution")
    assert [recheck_certificate({**document, "schema": schema}).accepted for schema in (1, 2)] == [True, False]
    opened = parse_case(document["case"], document["name"])
    claim = opened.claim(document["claim"])
    issued = certificate.issue(opened, claim, Judge(opened)(claim))
    assert (issued["schema"], list(issued["witness"][certificate.CANDIDATES])) == (2, ["solution/riccati"])


@pytest.mark.usefixtures("bits")
def test_a_run_from_another_first_gain_is_migrated_with_that_gain_as_its_start():
    """Version 0.1.0 drew the first gain from `--seed`."""
    data = drawn(families()["lq-zero-sum"], 2).document()
    found = Instance(drawn(families()["lq-zero-sum"], 2)).view
    gain = str(found[found.instance.quantities["K"].symbol].rational_midpoint().rows[0][0] * 101 / 100)
    started = parse_case({**data, "gradient": {**data.get("gradient", {}), "K0": gain}}, "started")
    claim = started.claim("lq.implicit-regularization")
    issued = certificate.issue(started, claim, Judge(started)(claim))
    candidates = {"stabilizing root: root": issued["witness"][certificate.CANDIDATES]["root/riccati"]}
    witness = {certificate.CANDIDATES: candidates | {"first gain: gain": [[gain]]}}
    assert recheck_certificate({**issued, "schema": 1, "case": data, "witness": witness}).accepted


def labels(name, **declared):
    one, symbol = Matrix.identity(1), Symbol(name, "", "")
    quantity = Quantity(symbol, lambda view: view.checked("step", lambda: one, Matrix.trace), **declared)
    own = case("chain3")
    instance = Instance(replace(own, family=replace(own.family, quantities=(quantity,))))
    instance.view[symbol]
    return list(instance.candidates)


def test_renaming_a_quantity_keeps_its_candidates_and_one_with_no_id_has_none():
    assert labels("before", id="kept") == labels("after", id="kept") == ["kept/step"]
    with pytest.raises(TypeError, match="must declare an id"):
        labels("unnamed")
