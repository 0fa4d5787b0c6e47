"""Between a program's rationals and a solver's floats."""

from typing import Any

import numpy as np
import scipy.sparse

from lemmalab.verify.kernel.scalars import GaveUp
from lemmalab.verify.kernel.sparse import Sparse, rounded


def floats(values: Any) -> Any:
    """The values in double precision, if they are within its range."""
    array = rounded(values)
    if not np.isfinite(array).all():
        raise GaveUp("the data are beyond the range of floating point")
    return array


def in_floats(A: Sparse) -> Any:
    """The matrix for scipy."""
    return scipy.sparse.csr_array((floats(A.floats), (A.rows, A.columns)), shape=A.shape)
