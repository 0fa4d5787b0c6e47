"""`recheck` accepts what `check` wrote, and nothing that has been made false."""

import copy
import json
import shutil
import subprocess
import sys
from fractions import Fraction
from functools import cache
from pathlib import Path

import pytest
from games import case

from lemmalab.verify.engine import certificate
from lemmalab.verify.engine.family import claims_named, families
from lemmalab.verify.engine.judge import Judge
from lemmalab.verify.files.case_files import load_case, parse_case
from lemmalab.verify.files.certificate_files import recheck_certificate

STORED = Path(__file__).parent / "schema-1"
ISSUED = [
    ("chain3", "mfg.prop1"),
    ("chain3", "mfg.thm2"),
    ("chain3", "mfg.lemma1-norm-step"),
    ("planar2", "mfg.lemma2"),
    ("no-equilibrium", "mfg.prop1"),
]


@cache
def _issued(name, identifier):
    claim = claims_named(identifier)[0][1]
    return json.dumps(certificate.issue(case(name), claim, Judge(case(name))(claim)))


def issued(name, identifier):
    return json.loads(_issued(name, identifier))


def leaves(node, path=()):
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(child, (*path, key))
    else:
        yield path, node


def changed(document, path, value):
    document = node = copy.deepcopy(document)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    return document


@pytest.mark.parametrize(("name", "claim"), ISSUED)
def test_any_change_to_the_witness_or_the_verdict_is_rejected(name, claim):
    document = issued(name, claim)
    assert recheck_certificate(document).accepted
    for word in {"proved", "certified", "refuted", "supported"} - {document["verdict"]}:
        assert not recheck_certificate({**document, "verdict": word}).accepted
    for path, value in leaves(document["witness"], ("witness",)):
        wrong = value + "x" if value[0].isalpha() else str(Fraction(value) + 7)
        assert not recheck_certificate(changed(document, path, wrong)).accepted, path
    assert not recheck_certificate({**document, "witness": {}}).accepted


@pytest.mark.parametrize(
    ("name", "claim", "path", "value"),
    [
        ("no-equilibrium", "mfg.prop1", ("case", "coupling", 0, "CZ", 0, 0), "1/2"),
        ("no-equilibrium", "mfg.prop1", ("case", "population", 0, "B", 0, 0), "0"),
        ("no-equilibrium", "mfg.prop1", ("claim",), "mfg.prop1-repaired"),
        ("chain3", "mfg.prop1", ("case", "population", 0, "Q"), "0"),
        ("chain3", "mfg.prop1", ("case", "population", 0, "Q"), {"file": "q.csv"}),
        ("chain3", "mfg.prop1", ("claim",), "mfg.zso-practical"),
        ("chain3", "mfg.thm2", ("case", "population", 2, "N"), 5),
        ("chain3", "mfg.thm2", ("observed",), "1e-9"),
        ("chain3", "mfg.thm2", ("bound",), None),
        ("chain3", "mfg.thm2", ("bits",), 10**9),
        ("chain3", "mfg.thm2", ("witness", "solver candidates"), []),
        ("chain3", "mfg.lemma1-norm-step", ("witness", "K_tried"), [["1"]]),
        ("chain3", "mfg.lemma1-norm-step", ("witness", "K_tried"), "1"),
        ("planar2", "mfg.lemma2", ("claim",), "mfg.lemma2-repaired"),
        ("planar2", "mfg.lemma2", ("case", "learning"), {"epsilon": "10"}),
    ],
)
def test_an_altered_certificate_exits_1(cli, tmp_path, name, claim, path, value):
    (file := tmp_path / "x.cert.json").write_text(json.dumps(changed(issued(name, claim), path, value)))
    ran = cli("recheck", file, "--json")
    assert (ran.code, ran.json["results"][0]["accepted"]) == (1, False)


@pytest.mark.parametrize(("stated", "code"), [("0.003", 0), ("0.002", 1), ("0.05", 1)])
def test_an_upper_bound_may_be_stated_more_loosely_while_it_decides_alike(cli, tmp_path, stated, code):
    """The observed side is at most 0.00249, against a bound of 0.0392."""
    document = changed(issued("chain3", "mfg.lemma2-repaired"), ("observed",), stated)
    (file := tmp_path / "x.cert.json").write_text(json.dumps(document))
    assert cli("recheck", file).code == code


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "not valid JSON"), ("[]", "not a certificate"), ('{"schema": 3}', "schema 3")]
)
def test_an_unreadable_certificate_exits_2_and_stops_no_other(cli, tmp_path, text, cause):
    (tmp_path / "a.cert.json").write_text(text)
    (tmp_path / "b.cert.json").write_text(_issued("chain3", "mfg.prop1"))
    ran = cli("recheck", tmp_path, "--json")
    assert (ran.code, [result["accepted"] for result in ran.json["results"]]) == (2, [True])
    assert cause in ran.err


def test_stored_certificates_recheck_with_no_solver():
    """The files in schema-1 were written by version 0.1.0. They must always be accepted."""
    script = (
        "import sys; from lemmalab.verify.cli.main import execute; code = execute(['recheck', sys.argv[1]]);"
        "print(code, [name for name in ('scipy', 'cvxpy', 'numba') if name in sys.modules])"
    )
    lines = subprocess.run([sys.executable, "-c", script, STORED], capture_output=True, text=True).stdout.splitlines()
    count = len(list(STORED.glob("*.cert.json")))
    assert lines[-2:] == [f"{count} of {count} certificates accepted.", "0 []"]


def test_stored_case_files_of_every_model_open_with_the_data_that_were_certified():
    models = set()
    for path in STORED.glob("*.cert.json"):
        stored = json.loads(path.read_text(encoding="utf-8"))
        opened = load_case(STORED / f"{stored['name']}.toml")
        assert opened.document() == parse_case(stored["case"], stored["name"]).document(), path.name
        models.add(opened.family.model)
    assert models == set(families()) - {"dynamic-game"}  # which came after schema 1


def test_a_stored_witness_is_replayed(cli, tmp_path):
    shutil.copy(STORED / "gain-error.witness.json", tmp_path)
    (result,) = cli("falsify", STORED / "gain-error.toml", "--out", tmp_path, "--json").json["results"]
    assert (result["verdict"], result["search"]["replayed"]) == ("refuted", True)
