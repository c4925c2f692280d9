"""Sparse matrices of what belongs to what. SciPy's parts load on first use, which spares other commands."""

import numpy as np
import polars as pl
import scipy
from numpy.typing import ArrayLike, NDArray

type Sparse = scipy.sparse.csr_array


def numbered(values: pl.Series) -> tuple[pl.Series, NDArray[np.int64]]:
    """The distinct values in their order, and the place of each value among them."""
    distinct = values.unique(maintain_order=True)
    return distinct, values.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)


def incidence(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> Sparse:
    """A matrix that is true at each (row, column)."""
    at = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    return scipy.sparse.csr_array((np.ones(len(at[0]), bool), at), shape=shape)
