"""Matrices as R, pandas, MATLAB, numpy and Excel write them, and the rounding in binary floats."""

import re
import struct
from fractions import Fraction

import numpy as np
import pytest
import scipy.io

import lemmalab
from lemmalab.verify.errors import InvalidInput
from lemmalab.verify.files.case_files import load_case

SQUARE = ((2, Fraction(9, 2)), (-1, 3))
COLUMN = ((Fraction(1, 4),), (Fraction(3, 4),))


@pytest.fixture
def read(tmp_path):
    """The matrix in a file, as both costs of a bimatrix game, whose shapes settle nothing."""

    def matrix(text, keys="", file="m.csv"):
        if text is not None:
            (tmp_path / file).write_bytes(text.encode())
        table = f'{{file = "{file}"{keys and ", "}{keys}}}'
        (tmp_path / "a.toml").write_text(f'model = "bimatrix-stackelberg"\nleader = {table}\nfollower = {table}')
        return load_case(tmp_path / "a.toml").data.leader

    return matrix


CLEAR = {
    "pandas": (",0,1\n0,2,4.5\n1,-1,3\n", SQUARE),
    "pandas, named columns": (",left,right\n0,2,4.5\n1,-1,3\n", SQUARE),
    "pandas, filtered rows": (",0,1\n3,2,4.5\n7,-1,3\n", SQUARE),
    "pandas, named index": ("state,0,1\n0,2,4.5\n1,-1,3\n", SQUARE),
    "pandas, named rows": (",2020,2021\nup,2,4.5\ndown,-1,3\n", SQUARE),
    "pandas, named rows and no header": ("up,2,4.5\ndown,-1,3\n", SQUARE),
    "pandas Series": (",0\n0,0.25\n1,0.75\n", COLUMN),
    "pandas, 1 by 1": (",0\n0,7\n", ((7,),)),
    "names everywhere": ("move,left,right\nup,2,4.5\ndown,-1,3\n", SQUARE),
    "write.csv": ('"","V1","V2"\n"1",2,4.5\n"2",-1,3\n', SQUARE),
    "write.csv, a vector": ('"","x"\n"1",0.25\n"2",0.75\n', COLUMN),
    "write.csv, a vector of integers": ('"","x"\n"1",1\n"2",0\n', ((1,), (0,))),
    "write.csv, numbers for names": ('"1","2"\n2,4.5\n-1,3\n', SQUARE),
    "write.csv2": ('"";"V1";"V2"\n"1";2;4,5\n"2";-1;3\n', SQUARE),
    "write.table": ('"V1" "V2"\n"1" 2 4.5\n"2" -1 3\n', SQUARE),
    "write.table, a vector": ('"x"\n"1" 0.25\n"2" 0.75\n', COLUMN),
    "write.table, no column names": ('"1" 2 4.5\n"2" -1 3\n', SQUARE),
    "savetxt": ("# 2 by 2\n2.000000e+00 4.500000e+00\n-1.000000e+00 3.000000e+00\n", SQUARE),
    "save -ascii": ("   2.0000000e+00   4.5000000e+00\n  -1.0000000e+00   3.0000000e+00\n", SQUARE),
    "MATLAB's rows": ("2, 4.5;\n-1, 3;\n", SQUARE),
    "Excel": ("\ufeffTable 1;;;\r\n;;;\r\n;;left;right\r\n;up;2;4,5\r\n;down;-1;3\r\n", SQUARE),
    "tabs and decimal commas": ("2\t4,5\n-1\t3\n", SQUARE),
    "a title between spaces": ("Stage 1 of 2\n2 4.5\n-1 3\n", SQUARE),
    "numbers that count from 1": ("1,2\n2,4\n", ((1, 2), (2, 4))),
}


@pytest.mark.parametrize("name", CLEAR)
def test_labels_are_not_data(read, name):
    assert read(CLEAR[name][0]) == CLEAR[name][1]


@pytest.mark.parametrize(
    ("text", "cause", "meanings"),
    [
        ("0,1\n2,4\n", "first row", {"header = true": ((2, 4),), "header = false": ((0, 1), (2, 4))}),
        ("0\n5\n", "first row", {"header = true": ((5,),), "header = false": ((0,), (5,))}),
        ("0,5\n1,6\n", "first column", {"row_labels = true": ((5,), (6,)), "row_labels = false": ((0, 5), (1, 6))}),
        ("id,a\n1,5\n2,6\n", "first column", {"row_labels = true": ((5,), (6,))}),
        ("1,250\t2\n", "thousands", {'decimal = "."': ((1250, 2),), 'decimal = ","': ((1.25, 2),)}),
        ("1.250;2\n", "thousands", {'decimal = ","': ((1250, 2),), 'decimal = "."': ((1.25, 2),)}),
        ("1,5;\n", "two marks", {'delimiter = ","': ((1, 5),), 'delimiter = ";"': ((1.5,),)}),
        ('"x"\n2,25\n2,75\n', "two marks", {'delimiter = ";"': ((2.25,), (2.75,))}),
        ("a,5\nTotal,5\n", "Total", {"row_labels = true": ((5,), (5,))}),
        ("NA,NA\n2,4\n", "missing value", {"header = true": ((2, 4),)}),
        ("NA 5\nNA 6\n", "missing value", {"row_labels = true": ((5,), (6,))}),
        ("Unnamed: 0,a\n4,5\n9,6\n", "row labels", {"row_labels = true": ((5,), (6,))}),
        (",Unnamed: 0,a\n0,0,5\n1,1,6\n", "row labels", {"row_labels = true": ((0, 5), (1, 6))}),
        (",7\n1,4\n", "empty", {"header = true": ((4,),)}),
    ],
)
def test_what_is_ambiguous_is_refused_with_a_key_that_works(read, text, cause, meanings):
    for key, matrix in meanings.items():
        with pytest.raises(InvalidInput, match=f"{cause}.*{re.escape(key)}"):
            read(text)
        assert read(text, key) == matrix


@pytest.mark.parametrize(
    "text", ["a,b,c\n5,,2\n3,,4\n", "2,4\nx,3\n", "x 4\n5 3\n", "5,2\n3\n", "a,b\n", "", "#N/A;#N/A\n1;2"]
)
def test_no_row_or_column_is_dropped_in_silence(read, text):
    with pytest.raises(InvalidInput, match=r"m\.csv"):
        read(text)


@pytest.mark.parametrize("keys", ['header = "yes"', 'delimiter = "ab"', "decimal = 1", "heading = true"])
def test_a_key_with_no_meaning_is_refused(read, keys):
    with pytest.raises(InvalidInput, match=keys.split()[0]):
        read("5,6", keys)


@pytest.mark.parametrize(
    ("A", "B", "noted"), [("0,1\n1,0\n", "0\n1\n", False), ("0,1\n0,1\n1,0\n", "0,0\n1,1\n", True)]
)
def test_the_shapes_of_the_model_settle_what_they_can(tmp_path, A, B, noted):
    (tmp_path / "A.csv").write_text(A)
    (tmp_path / "B.txt").write_text(B)
    text = 'model = "lqr"\nA = {file = "A.csv"}\nB = {file = "B.txt"}\nQ = [[1, 0], [0, 1]]\nR = 1'
    (tmp_path / "a.toml").write_text(text)
    case = load_case(tmp_path / "a.toml")
    assert (case.data.A, case.data.B) == (((0, 1), (1, 0)), ((0,), (1,)))
    assert ("A.csv fits the model only with header = true" in " ".join(case.notes)) == noted


@pytest.mark.parametrize(
    ("text", "keys"), [(CLEAR["pandas Series"][0], ""), ("0\n0.25\n0.75", ""), ("0,25\n0,75", ', decimal = ","')]
)
def test_a_law_from_a_file(tmp_path, text, keys):
    (tmp_path / "p.csv").write_text(text)
    case = 'model = "finite-persuasion"\nprior = {{file = "p.csv"{}}}\nsender = [[1], [2]]\nreceiver = [[1], [2]]'
    (path := tmp_path / "a.toml").write_text(case.format(keys))
    assert load_case(path).document()["prior"] == ["1/4", "3/4"]
    if keys:
        path.write_text(case.format(""))
        with pytest.raises(InvalidInput, match='decimal = ","'):
            load_case(path)


def element(kind, content):
    """One of a MAT-file, padded to 8 bytes."""
    return struct.pack("=II", kind, len(content)) + content + bytes(-len(content) % 8)


def test_a_workspace_with_an_object(read, tmp_path):
    scipy.io.savemat(tmp_path / "w.mat", {"A": np.array(SQUARE, dtype=float)})
    stored = (tmp_path / "w.mat").read_bytes()
    opaque = element(6, struct.pack("=II", 17, 0)) + b"".join(element(1, x) for x in (b"sys", b"MCOS", b"ss"))
    (tmp_path / "w.mat").write_bytes(stored[:128] + element(14, opaque + stored[128:]) + stored[128:])
    assert read(None, 'name = "A"', "w.mat") == read(None, "", "w.mat") == SQUARE
    with pytest.raises(InvalidInput, match="object"):
        read(None, 'name = "sys"', "w.mat")


def test_the_oldest_mat_format(read, tmp_path):
    scipy.io.savemat(tmp_path / "w.mat", {"B": np.eye(3), "A": np.array(SQUARE, dtype=float)}, format="4")
    assert read(None, 'name = "A"', "w.mat") == SQUARE


@pytest.mark.parametrize(
    ("text", "kind"),
    [("# Created by Octave 9.2.0\n# name: A\n# type: scalar\n2\n", "Octave's text"), ("   2.0000000e+00\n", "-ascii")],
)
def test_a_text_mat_file_is_named(read, text, kind):
    with pytest.raises(InvalidInput, match=kind):
        read(text, file="m.mat")


def test_long_doubles_are_exact(read, tmp_path):
    value, exact = np.nextafter(np.longdouble(1), 2), 1 + Fraction(1, 2 ** np.finfo(np.longdouble).nmant)
    np.save(tmp_path / "m.npy", np.array([[value]]))
    case = lemmalab.case("lqr", A=np.array([[value]]), B=value, Q=[[value]], R=1, discount=1 / np.longdouble(2))
    assert read(None, file="m.npy") == case.data.A == case.data.B == case.data.Q == ((exact,),)
    with pytest.raises(InvalidInput, match="not a finite"):
        lemmalab.case("lqr", A=np.longdouble("inf"), B=1, Q=1, R=1)


def with_prior(prior):
    return lemmalab.case("finite-persuasion", prior=prior, sender=[[1], [2]], receiver=[[1], [2]])


@pytest.mark.parametrize(
    "prior",
    [[1.0, -1e-17], np.array([1 + 2e-16, -2e-16]), np.float32([1, -1e-7]), np.longdouble([1, -1e-19]), [1, -1e-17]],
)
def test_a_probability_below_zero_by_rounding_is_zero(prior):
    case = with_prior(prior)
    assert case.document()["prior"] == ["1", "0"]
    assert all("below 0 by binary rounding" in " ".join(result.scope) for result in lemmalab.check(case))


@pytest.mark.parametrize("prior", [["1", "-1e-17"], [1.0, "-1e-17"], [1 + 1e-9, -1e-9]])
def test_a_probability_that_is_really_negative_is_refused(prior):
    with pytest.raises(InvalidInput, match="negative entry"):
        with_prior(prior)


def test_a_refusal_that_rounding_can_cause_says_so():
    for corner, says in ((1 - 2e-16, True), (0.5, False)):
        with pytest.raises(InvalidInput, match="semidefinite") as raised:
            lemmalab.case("gaussian-signaling", Sigma=[[1, 1], [1, corner]], QS=[[1, 1]], RS=1, QR=[[1, 0]], RR=1)
        assert ("rounding alone" in str(raised.value)) == says
