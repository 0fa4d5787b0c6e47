"""What every model must do: reach its reference values and its bundled verdicts, and start from its template."""

import json
from pathlib import Path

import numpy as np
import pytest
from instances import sound_results

from lemmalab.verify.engine.family import families
from lemmalab.verify.files.case_files import BUNDLED, case_files_in, load_case

ANSWERS = sorted(Path(__file__).parents[1].glob("*/reference/*.expected.json"))


@pytest.mark.parametrize("path", ANSWERS, ids=lambda path: path.name.split(".")[0])
def test_reference_values(cli, path):
    """They were computed independently, at 50 digits or exactly."""
    expected = json.loads(path.read_text())
    ran = cli("solve", path.with_name(path.name.replace(".expected.json", ".toml")), "--json")
    if "refused" in expected:
        assert (ran.code, ran.json["error"]["kind"], ran.json["error"]["equilibria"]) == (1, "no-solution", "none")
    for name, value in expected.get("quantities", {}).items():
        found = ran.json["quantities"][name]
        for ours, theirs in (
            [(found[key], value[key]) for key in value] if isinstance(value, dict) else [(found, value)]
        ):
            assert np.shape(ours) == np.shape(theirs), name
            np.testing.assert_allclose(ours, theirs, expected["rtol"], expected["atol"], err_msg=name)


@pytest.mark.parametrize("path", case_files_in(BUNDLED), ids=lambda path: path.stem)
def test_bundled_cases(path, request):
    case = load_case(path)
    if "proved" not in case.expect.values():
        request.getfixturevalue("brief_provers")
    results = sound_results(case)
    assert {each.claim: each.verdict.word for each in results if each.claim in case.expect} == case.expect
    assert not [each.claim for each in results if each.miss]
    for row in (row for each in results for row in each.verdict.comparisons if row.simulated is not None):
        if row.observed_is in ("lower bound", "upper bound") and row.observed is not None:
            assert row.simulated >= row.observed if row.observed_is == "lower bound" else row.simulated <= row.observed


@pytest.mark.usefixtures("brief_provers")
@pytest.mark.parametrize("model", families())
def test_a_new_case_is_checked_solved_and_derived(cli, tmp_path, model):
    family, path = families()[model], tmp_path / "case.toml"
    assert cli("new", model, "-o", path).code == 0
    commands = [("check",), ("derive", "-o", tmp_path / "case.tex", "--budget", 500)]
    commands += [("solve",)] * bool(family.reported) + [("run", "--runs", 1)] * bool(family.experiment)
    assert [(name, cli(name, path, *rest).code) for name, *rest in commands] == [(each[0], 0) for each in commands]
