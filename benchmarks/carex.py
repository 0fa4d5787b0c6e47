"""The continuous-time Riccati benchmarks CAREX, through `lemmalab.solve`, against scipy and a 400-bit reference.

Run it with `python benchmarks/carex.py`. Examples 1.3 to 1.6 and 2.9 need tables that are not bundled.
To add them, name the folder `benchmark_data` of a copy of SLICOT. Example 4.4 is past the limit on size.
"""

import timing  # noqa: F401

import re
import runpy
import sys
import time
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import scipy.linalg

import lemmalab
from lemmalab.verify.errors import LemmalabError

carex = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "carex.py"))
eye = carex["eye"]


def reader(path: Path) -> Callable[[int, int], np.ndarray]:
    """A function that takes the file's next numbers as a matrix of the given shape."""
    numbers = map(Fraction, re.sub(r"(?<=\d)[dD]?(?=[-+]\d)", "e", path.read_text()).split())  # Fortran's exponents
    return lambda rows, columns: np.array([[next(numbers) for _ in range(columns)] for _ in range(rows)])


def tabulated(folder: Path, number: int, n: int, m: int) -> tuple:
    """Example 1.`number`. Its file has A and B, and then Q, nothing or an output matrix."""
    read = reader(folder / f"BB0110{number}.dat")
    A, B = read(n, n), read(n, m)
    return A, B, read(n, n) if number < 5 else eye(n) if number == 5 else (C := read(5, n)).T @ C, eye(m)


def flutter(folder: Path) -> tuple:
    """Example 2.9, the regulator of an airliner. Its file has the modes, the last columns of A, and six outputs."""
    read, A, B, C = reader(folder / "BB012091.dat"), eye(55) * 0, eye(55)[:, [47, 50]] * 800000, eye(55)[:6] * 0
    for at in (*range(0, 27, 2), *range(29, 44, 2)):
        A[at : at + 2, at : at + 2] = read(2, 2)
    A[:, 45:], C[:, :45], A[28, 28] = read(55, 10), read(6, 45), Fraction("-5.301")
    weights = np.diag([Fraction(each) for each in ("0", "3.76e-14", "1.2e-13", "0", "0", "2.45e-12")])
    return A, B, C.T @ weights @ C, np.diag([Fraction("364.7"), Fraction("14.59")])


def row(name: str, example: tuple) -> str:
    """Radius and errors are the largest of an entry, over the largest entry of X."""
    start = time.process_time()
    try:
        solved = lemmalab.solve(carex["case"](example))
    except LemmalabError as error:
        return f"{name:5} {len(example[0]):4} {type(error).__name__}: {error}"
    seconds, X = time.process_time() - start, carex["by_the_sign_function"](example)
    try:
        theirs = scipy.linalg.solve_continuous_are(*(np.array(each, dtype=float) for each in example))
    except (np.linalg.LinAlgError, ValueError):
        theirs = np.full(X.shape, np.nan)
    errors = (solved.radii["P"], np.abs(solved["P"] - X).max(), np.abs(theirs - X).max())
    return f"{name:5} {len(X):4} {seconds:8.2f}" + "".join(f"{each / np.abs(X).max():14.0e}" for each in errors)


def main() -> None:
    """Prints a row for each example."""
    examples = dict(carex["EXAMPLES"])
    for folder in map(Path, sys.argv[1:]):
        sizes = {3: (4, 2), 4: (8, 2), 5: (9, 3), 6: (30, 3)}
        examples |= {f"1.{k}": partial(tabulated, folder, k, *size) for k, size in sizes.items()}
        examples["2.9"] = partial(flutter, folder)
    row("", examples["1.1"]())  # loads the model and the solvers
    print("name     n  seconds        radius     our error   scipy's error")
    for name in sorted(examples):
        print(row(name, examples[name]()), flush=True)


if __name__ == "__main__":
    main()
