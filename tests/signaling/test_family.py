"""All eight models: wrong twins, templates, searches and certificates."""

import tomllib

import pytest
from instances import drawn

import lemmalab
from lemmalab.verify.engine import certificate
from lemmalab.verify.engine.check import Request, check_case
from lemmalab.verify.engine.judge import AGAINST, FOR, Judge
from lemmalab.verify.families.signaling.family import FAMILIES
from lemmalab.verify.files.case_files import BUNDLED, load_case, parse_case
from lemmalab.verify.files.certificate_files import recheck_certificate

CASES = sorted((BUNDLED / "signaling").glob("*.toml"))


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.model)
def test_theorems_are_decided_on_random_instances(family):
    for seed in range(6):
        results = check_case(drawn(family, seed), Request()).results
        assert not [each.claim for each in results if each.kind == "theorem" and each.verdict.word == "inconclusive"]


@pytest.mark.parametrize(
    ("family", "claim"),
    [(family, claim) for family in FAMILIES for claim in family.claims],
    ids=lambda each: getattr(each, "model", None) or each.id,
)
def test_wrong_twins_are_caught(family, claim):
    """On some case where the claim itself stands."""

    def cases():
        yield from (case for case in map(load_case, CASES) if case.family is family)
        yield from (drawn(family, seed) for seed in range(150))

    def caught(judge):
        return judge(claim).verdict.word in FOR and judge(claim.altered(claim.twins[0])).verdict.word in AGAINST

    assert any(caught(Judge(case)) for case in cases())


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.model)
def test_templates_run_as_they_are_and_with_their_candidates(cli, tmp_path, family):
    path = tmp_path / "mine.toml"
    assert [cli("new", family.model, "-o", path).code, cli("check", path).code, cli("solve", path).code] == [0, 0, 0]
    head, found, tail = family.template.partition("# [candidate]")
    assert bool(found) == bool(family.candidates)
    if found:
        path.write_text(head + "[candidate]" + tail.replace("\n# ", "\n"))
        ran = cli("check", path, "--json")
        assert (ran.code, ran.verdicts[next(iter(family.candidates))]) == (1, "refuted")


@pytest.mark.parametrize(
    "claim",
    [
        "sit.linear-noiseless-optimal",
        "sit.optimal-rule-is-nash",
        "sit.competition-helps-receiver",
        "stackelberg.definition-as-printed",
        "stackelberg.values-agree",
        "stackelberg.pessimistic-attained",
    ],
)
def test_falsify_finds_its_own_witness(cli, tmp_path, claim):
    assert cli("falsify", claim, "--out", tmp_path, "--json").verdicts == {claim: "refuted"}
    witness = tmp_path / f"{claim}.witness.toml"
    assert lemmalab.check(parse_case(tomllib.loads(witness.read_text()), "found"), claim)[0].verdict.word == "refuted"
    assert cli("recheck", tmp_path).code == 0


def test_an_altered_certificate_is_rejected():
    results = check_case(load_case(BUNDLED / "signaling" / "two-stage-needs-noise.toml"), Request(certify=True)).results
    for issued in (
        each.certificate for each in results if each.claim in ("sit.sdp-value", "sit.linear-noiseless-optimal")
    ):
        other_case = {**issued, "case": {**issued["case"], "A": [[0, 0], [0, 0]]}}
        candidates = issued["witness"][certificate.CANDIDATES]
        zeroed = {label: [["1"]] + [["0"]] * (len(rows) - 1) for label, rows in candidates.items()}
        other_witness = {**issued, "witness": {**issued["witness"], certificate.CANDIDATES: zeroed}}
        assert [recheck_certificate(each).accepted for each in (issued, other_case, other_witness)] == [
            True,
            False,
            False,
        ]
