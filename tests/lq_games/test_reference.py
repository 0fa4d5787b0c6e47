"""The reference cases, whose values were computed elsewhere at 50 digits."""

import json
from pathlib import Path

import numpy as np
import pytest

CASES = sorted((Path(__file__).parent / "reference").glob("*.toml"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_solve_gives_the_reference_values(path, cli):
    expected, ran = json.loads(path.with_suffix(".expected.json").read_text()), cli("solve", path, "--json")
    assert ran.code == 0, ran.out
    for name, value in expected["quantities"].items():
        found = ran.json["quantities"][name]
        for got, wanted in [(found[key], value[key]) for key in value] if isinstance(value, dict) else [(found, value)]:
            assert np.shape(got) == np.shape(wanted), name
            np.testing.assert_allclose(got, wanted, rtol=expected["rtol"], atol=expected["atol"], err_msg=name)
