//! The binding of polygenic scores.

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use snpcore_core::scores;

use crate::arrays::{Matrix, matrix};
use crate::runtime::compute;
use crate::store::Store;

/// Samples × 2: each score and called weight, from variants × 5 `terms`.
#[pyfunction]
pub fn sample_scores<'py>(
    store: &Store,
    terms: PyReadonlyArray2<'py, f64>,
) -> PyResult<Matrix<'py, f64>> {
    let (py, (terms, _)) = (terms.py(), terms.as_slice()?.as_chunks());
    let sums = compute(py, |stop| scores::by_sample(&store.0, terms, stop))?;
    matrix(py, sums, 2)
}
