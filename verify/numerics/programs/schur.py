"""The Newton system of an interior-point method in doubles, for large blocks with sparse data."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from lemmalab.verify.kernel.scalars import GaveUp

_BATCHED = 4  # rows of a block, up to which all blocks of a size are weighted at once
_MOST_ENTRIES = 3 * 10**7  # of one array
_DENSE_SYSTEM, _DENSE_TABLE = 1000, 10**5  # rows, and entries


def _check(entries: float) -> None:
    if entries > _MOST_ENTRIES:
        raise GaveUp(f"a step of the interior-point method needs over {_MOST_ENTRIES:.0e} numbers")


class _Part:
    """The sum over some blocks of G' (Z kron S^-1) G, on the unknowns that occur in them."""

    def __init__(self, G: Any, size: int) -> None:
        self.columns = np.unique(G.indices)
        self._G, self._size, width = G[:, self.columns], size, len(self.columns)
        if size <= _BATCHED:
            self.entries = min(width**2, (np.diff(G.indptr[:: size**2]).astype(float) ** 2).sum())
            self._G = self._G.toarray() if G.shape[0] * width <= max(_DENSE_TABLE, 10 * G.nnz) else self._G
            self._transposed = self._G.T
            return
        self.entries, used = width**2, np.flatnonzero(np.diff(G.indptr))
        # The Kronecker product on the used entries alone, or else Z G_j S^-1 for each unknown.
        self._used = used if len(used) * (10 * len(used) + G.nnz) < width * size**2 * (size / 5 + 5) else None
        _check(width * size**2 if self._used is None else len(used) ** 2)
        self._transposed = (self._G if self._used is None else self._G[used]).T.tocsr()
        if self._used is None:
            self._G = self._transposed.toarray()
            # Each G_j is symmetric, so an inner product with it needs one triangle.
            i, j = np.tril_indices(size)
            self._lower, self._upper = i * size + j, j * size + i
            half = self._G[:, self._lower] * np.where(i == j, 0.5, 1)
            self._transposed = half if 30 * G.nnz > self._G.size else scipy.sparse.csr_array(half)

    def __call__(self, Z: Any, inverse: Any) -> Any:
        n = self._size
        if n <= _BATCHED:
            weights = (Z[:, :, None, :, None] * inverse[:, None, :, None, :]).reshape(-1, n * n, n * n)
            if isinstance(self._G, np.ndarray):
                return self._transposed @ (weights @ self._G.reshape(len(Z), n * n, -1)).reshape(self._G.shape)
            blocks = scipy.sparse.bsr_array((weights, np.arange(len(Z)), np.arange(len(Z) + 1)))
            return self._transposed @ (blocks.tocsr() @ self._G)
        if self._used is None:
            weighted = (Z[0] @ (self._G.reshape(-1, n) @ inverse[0]).reshape(-1, n, n)).reshape(self._G.shape)
            return self._transposed @ (weighted.take(self._lower, 1) + weighted.take(self._upper, 1)).T
        i, j = np.divmod(self._used, n)
        return self._transposed @ (self._transposed @ (Z[0][i][:, i] * inverse[0][j][:, j])).T


class Newton:
    """[[M, E'], [E, 0]], where M is the Schur complement and E has the equations. `tables` has G for each size."""

    def __init__(self, tables: Sequence[tuple[int, Any]], E: Any) -> None:
        self._parts = list[tuple[int, slice, _Part]]()
        for k, (size, G) in enumerate(tables):
            count = G.shape[0] // size**2
            for own in [slice(0, count)] if size <= _BATCHED else (slice(i, i + 1) for i in range(count)):
                if (rows := G[own.start * size**2 : own.stop * size**2]).nnz:
                    self._parts.append((k, own, _Part(rows, size)))
        entries, self._unknowns, size = sum(part.entries for *_, part in self._parts), E.shape[1], sum(E.shape)
        _check(min(entries, size**2))
        self._dense = size <= _DENSE_SYSTEM or size**2 <= min(8 * (entries + 2 * E.nnz), _MOST_ENTRIES)
        self._border = scipy.sparse.block_array([[None, E.T], [E, None]], format="coo")

    def _matrix(self, multipliers: Sequence[Any], inverses: Sequence[Any]) -> Any:
        blocks = ((part.columns, part(multipliers[k][own], inverses[k][own])) for k, own, part in self._parts)
        if self._dense:
            K = self._border.toarray()
            for columns, block in blocks:
                whole = len(columns) == self._unknowns
                K[(slice(len(columns)),) * 2 if whole else np.ix_(columns, columns)] += (
                    block if isinstance(block, np.ndarray) else block.toarray()
                )
            return K
        parts = [(self._border.data, self._border.row, self._border.col)]
        for columns, block in blocks:
            own = scipy.sparse.coo_array(block)
            parts.append((own.data, columns[own.row], columns[own.col]))
        values, i, j = map(np.concatenate, zip(*parts, strict=True))
        return scipy.sparse.csc_array((values, (i, j)), shape=self._border.shape)

    def solver(self, multipliers: Sequence[Any], inverses: Sequence[Any]) -> Callable[[Any], Any]:
        """Factors the system. A slight shift keeps it regular even if unknowns or equations are dependent."""
        K = self._matrix(multipliers, inverses)
        diagonal = K.diagonal()
        shift = np.where(diagonal > 0, 1e-15 * diagonal, 1e-12)
        shift[self._unknowns :] = -1e-18
        if not np.isfinite(diagonal).all():
            raise np.linalg.LinAlgError
        if not self._dense:
            try:
                return scipy.sparse.linalg.splu(
                    K + scipy.sparse.diags_array(shift, format="csc"), "MMD_AT_PLUS_A", 1e-6
                ).solve
            except RuntimeError:
                raise np.linalg.LinAlgError from None
        K[np.diag_indices_from(K)] += shift
        factors, pivots, _ = scipy.linalg.lapack.dgetrf(K.T, overwrite_a=True)
        return lambda side: scipy.linalg.lapack.dgetrs(factors, pivots, side)[0]
