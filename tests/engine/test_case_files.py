"""Case files as people write them, right and wrong."""

import tomllib
from fractions import Fraction

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from games import REFERENCE, SCALAR

from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.case_files import load_case, parse_case

PLANAR = (REFERENCE / "planar2.toml").read_text()
CHAIN = (REFERENCE / "chain3.toml").read_text()
A = "A = [[0.6, 0.2], [0, 0.5]]"
EXACT_A = ((Fraction(3, 5), Fraction(1, 5)), (0, Fraction(1, 2)))


def loaded(tmp_path, text):
    (path := tmp_path / "my case.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_case(path)


BAD = {
    "shape": (
        PLANAR.replace("B = [[0], [1]]", "B = [[0, 1]]"),
        ["'lead'", "key B", "1 by 2", "one row for each row of A"],
    ),
    "number for matrix": (PLANAR.replace("Q = [[1, 0], [0, 0.5]]", "Q = 1"), ["key Q", "1 by 1 matrix only"]),
    "flat list": (PLANAR.replace("B = [[0], [1]]", "B = [0, 1]"), ["key B", "row or a column"]),
    "ragged": (PLANAR.replace(A, "A = [[1, 2], [3]]"), ["key A", "row 2 has 1"]),
    "mixed": (PLANAR.replace(A, "A = [[1, 2], 3]"), ["key A", "expected a number"]),
    "empty": (PLANAR.replace(A, "A = []"), ["key A", "empty"]),
    "indefinite": (
        PLANAR.replace("Q = [[1, 0.2], [0.2, 1]]", "Q = [[1, 2], [2, 1]]"),
        ["'wing'", "key Q", "eigenvalue -1"],
    ),
    "singular input cost": (SCALAR.replace("CU = 1", "CU = 0"), ["key CU", "positive definite"]),
    "unsymmetric": (
        PLANAR.replace("[[1, 0.2], [0.2, 1]]", "[[1, 0.2], [0.3, 1]]"),
        ["key Q", "(1, 2) is 0.2", "equal"],
    ),
    "nan": (SCALAR.replace("A = 0.5", "A = nan"), ["key A", "not a finite number"]),
    "boolean": (SCALAR.replace("A = 0.5", "A = true"), ["key A", "true or false"]),
    "code": (SCALAR.replace("A = 0.5", "A = \"__import__('os')\""), ["key A", "not a number"]),
    "zero divisor": (SCALAR.replace("A = 0.5", 'A = "1/0"'), ["key A", "divides by zero"]),
    "decimal comma": (PLANAR.replace(A, 'A = "[0,6 0,2; 0 0,5]"'), ["key A", "with a point"]),
    "huge": (SCALAR.replace("A = 0.5", "A = 1e999999999"), ["key A", "1e400"]),
    "huger": (SCALAR.replace("A = 0.5", "A = 1e" + "9" * 30), ["exponent"]),
    "deep": (SCALAR.replace("A = 0.5", "A = " + "[" * 5000 + "]" * 5000), ["nested"]),
    "unknown key": (SCALAR.replace("CU =", "Cu ="), ["unknown key 'Cu'", "did you mean 'CU'"]),
    "unknown table": (SCALAR + "[learnin]\n", ["did you mean 'learning'"]),
    "missing key": (SCALAR.replace("W = 1", ""), ["key W", "missing"]),
    "single brackets": (SCALAR.replace("[[population]]", "[population]"), ["population", "double brackets"]),
    "one agent": (SCALAR + "N = 1", ["key N", "from 2"]),
    "probability": (SCALAR + "[learning]\ndelta = 5", ["learning, key delta", "between 0 and 1"]),
    "same name": (CHAIN.replace('name = "b"', 'name = "a"'), ["population 2", "already taken"]),
    "repeated coupling": (CHAIN + '[[coupling]]\nfrom = "a"\nto = "b"\nCZ = 1', ["coupling 5", "repeats coupling 1"]),
    "self coupling": (CHAIN + '[[coupling]]\nfrom = "a"\nto = "a"\nCZ = 1', ["coupling 5", "population's CZ"]),
    "unknown population": (PLANAR.replace('to = "wing"', 'to = "wng"'), ["key to", "did you mean 'wing'"]),
    "offset shape": (PLANAR.replace("beta = [1, 0]", "beta = 1"), ["coupling 1, key beta"]),
    "toml": (SCALAR.replace("A = 0.5", "A = .5"), ["not valid TOML", "line 4", "A = .5", "digit on each side"]),
    "key twice": (SCALAR.replace("A = 0.5", "A = 1\nA = 2"), ["stands once"]),
    "latex": ('claim = "\\sqrt{x} > 0"', ["not LaTeX"]),
    "curly quotes": ("claim = “x > 0”", ["straight quotes"]),
    "two lines": ('claim = "x\n> 0"', ["close the quotes"]),
    "inner quotes": ('claim = "norm(A, "fro") > 0"', ["single ones"]),
    "no comma": ('vars = ["x: real"\n"y: real"]', ["comma may be missing"]),
    "no quotes": ("claim = x > 0", ["go in quotes"]),
    "vars as text": ('model = "statement"\nvars = "x: real"\nclaim = "x == x"', ['["x: real"]']),
    "key below a table": (SCALAR + 'title = "mine"', ["title stands below the header of population"]),
    "key below expect": (SCALAR + "[expect]\nbudget = 5", ["budget stands below the header of expect"]),
    "no model": ("", ["model", "missing"]),
    "unknown model": (SCALAR.replace("lq-mean-field", "lq-meanfield"), ["did you mean 'lq-mean-field'"]),
    "newer format": ("format = 2\n" + SCALAR, ["format 2", "upgrade"]),
    "unknown claim": (SCALAR + '[expect]\nmfg.prop2 = "proved"', ["expect", "did you mean 'mfg.prop1'"]),
    "unknown verdict": (SCALAR + '[expect]\nmfg.prop1 = "certifed"', ["did you mean 'certified'"]),
    "too many": ('model = "lq-mean-field"\n' + "[[population]]\n" * 401, ["from 1 to 400"]),
    "missing file": (SCALAR.replace("A = 0.5", 'A = {file = "a.csv"}'), ["key A", "a.csv", "does not exist"]),
    "file elsewhere": (SCALAR.replace("A = 0.5", 'A = {file = "../a.csv"}'), ["outside the case's folder"]),
    "not utf-8": (SCALAR.encode("utf-16"), ["UTF-8"]),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_names_the_file_the_key_and_the_mend(cli, tmp_path, name):
    text, phrases = BAD[name]
    (path := tmp_path / "bad.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    ran = cli("solve", path, "--json")
    assert (ran.code, ran.json["error"]["kind"]) == (2, "invalid-input")
    for phrase in ["bad.toml", *phrases]:
        assert phrase in ran.json["error"]["message"]
        assert phrase in ran.err


@pytest.mark.parametrize(
    "line",
    [
        A,
        'A = "[0.6 0.2; 0 0.5]"',
        'A = "[3/5, 1/5; 0, .5;]"',
        'A = """[6e-1 0.2\n 0 1/2]"""',
        'A = [["3/5", 0.2], [0, "0.5"]]',
    ],
)
def test_matrices_are_exact_however_they_are_written(tmp_path, line):
    assert loaded(tmp_path, PLANAR.replace(A, line)).data.population[0].A == EXACT_A


def test_an_array_with_one_axis_is_told_how_to_become_a_matrix(tmp_path):
    np.save(tmp_path / "b.npy", np.array([0.0, 1.0]))
    with pytest.raises(InvalidInput, match=r"b\.npy: has one axis.*reshape\(-1, 1\) for a column"):
        loaded(tmp_path, PLANAR.replace("B = [[0], [1]]", 'B = {file = "b.npy"}'))


def test_a_file_saved_on_windows(tmp_path):
    windows = PLANAR.replace("lq-mean-field", "LQ-Mean-Field").replace("\n", "\r\n").encode("utf-8-sig")
    assert loaded(tmp_path, windows).document() == loaded(tmp_path, PLANAR).document()


@pytest.mark.parametrize(
    "text",
    [
        "0.6,0.2\n0,0.5\n",
        "\ufeff0.6, 0.2\r\n\r\n0, 0.5\r\n,\r\n",
        "Matrix A;\nx1;x2\n0,6;0,2\n0;0,5\n",
        '"0.6"\t"0.2"\t\n"0"\t"0.5"\t\n',
        "# saved by numpy\n6e-1  2e-1\n0 5e-1",
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert loaded(tmp_path, PLANAR.replace(A, 'A = {file = "a.csv"}')).data.population[0].A == EXACT_A


@pytest.mark.parametrize(
    ("text", "cause"), [("0.6,\n0,0.5", "line 1: a cell is empty"), ("0.6,x\n0,0.5", "'x' is not")]
)
def test_a_doubtful_csv_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InvalidInput, match=cause):
        loaded(tmp_path, PLANAR.replace(A, 'A = {file = "a.csv"}'))


@pytest.mark.parametrize("reference", ['"m.npy"', '"m.npz", name = "A"', '"m.mat", name = "A"', '"m.mat", name = "S"'])
def test_binary_floats_are_read_exactly(tmp_path, reference):
    array = np.array([[0.6, 0.2], [0, 0.5]])
    np.save(tmp_path / "m.npy", array)
    np.savez(tmp_path / "m.npz", A=array, other=array.T)
    scipy.io.savemat(tmp_path / "m.mat", {"A": array, "S": scipy.sparse.csc_array(array)})
    found = loaded(tmp_path, PLANAR.replace(A, f"A = {{file = {reference}}}")).data.population[0].A
    assert found == tuple(tuple(map(Fraction, row)) for row in array.tolist()) != EXACT_A


@pytest.mark.parametrize(
    "reference", ['"pickled.npy"', '"m.npz"', '"m.npz", name = "pickled"', '"complex.npy"', '"junk.mat"']
)
def test_unusable_arrays_are_refused(tmp_path, reference):
    pickled = np.array([{}], dtype=object)
    np.save(tmp_path / "pickled.npy", pickled)
    np.save(tmp_path / "complex.npy", np.eye(2) * 1j)
    np.savez(tmp_path / "m.npz", A=np.eye(2), pickled=pickled)
    (tmp_path / "junk.mat").write_text("junk")
    with pytest.raises(InvalidInput, match="key A"):
        loaded(tmp_path, PLANAR.replace(A, f"A = {{file = {reference}}}"))


def test_asymmetry_from_rounding_is_removed_and_the_scope_says_so(cli, tmp_path):
    np.save(tmp_path / "q.npy", np.array([[1, 0.2], [np.nextafter(0.2, 1), 1]]))
    case = loaded(tmp_path, PLANAR.replace("Q = [[1, 0.2], [0.2, 1]]", 'Q = {file = "q.npy"}'))
    assert case.data.population[1].Q[0][1] == case.data.population[1].Q[1][0]
    assert (
        "unsymmetric by rounding"
        in cli("check", tmp_path, "--claim", "mfg.prop1", "--json").json["results"][0]["scope"]
    )


def test_expectations_may_be_quoted_or_bare(tmp_path):
    case = loaded(tmp_path, SCALAR + '[expect]\nmfg.prop1 = "certified"\n"mfg.thm2" = "not-applicable"')
    assert case.expect == {"mfg.prop1": "certified", "mfg.thm2": "not-applicable"}


def test_a_document_reads_back_exactly():
    case = parse_case(tomllib.loads(PLANAR + "[learning]\nepsilon = 1e-20\nk1 = 1e3"), "floats")
    assert parse_case(case.document(), "again").data == case.data
