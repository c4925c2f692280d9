//! Bindings of the matrix products and of ranking them, in single or double precision.

use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use snpcore_core::products::{Real, Standardized};
use snpcore_core::ranking;

use crate::arrays::{Matrix, matrix};
use crate::runtime::{compute, to_py_err};
use crate::store::Store;

type Any<'py> = Bound<'py, PyAny>;

/// A product of the standardised genotypes X.
#[pyclass(
    frozen,
    eq,
    from_py_object,
    module = "snpcore._core",
    rename_all = "SCREAMING_SNAKE_CASE"
)]
#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    Transposed,
    Gram,
    Dot,
    TransposedDot,
    WeightedSquares,
}

fn typed<'py, T: Real + Element>(
    kind: Product,
    store: &Store,
    center: &Any<'py>,
    scale: &Any<'py>,
    factor: Option<&Any<'py>>,
) -> PyResult<Any<'py>> {
    let py = center.py();
    let (center, scale): (PyReadonlyArray1<T>, PyReadonlyArray1<T>) =
        (center.extract()?, scale.extract()?);
    let x =
        Standardized::new(&store.0, center.as_slice()?, scale.as_slice()?).map_err(to_py_err)?;
    let factor: Option<PyReadonlyArray2<T>> = factor.map(|f| f.extract()).transpose()?;
    let (factor, k) = match &factor {
        Some(factor) => (factor.as_slice()?, factor.shape()[1]),
        None => (&[][..], store.0.n_samples()),
    };
    let values = match kind {
        Product::Transposed => compute(py, |stop| x.transposed(stop)),
        Product::Gram => compute(py, |stop| x.gram(stop)),
        Product::Dot => compute(py, |stop| x.dot(factor, k, stop)),
        Product::TransposedDot => compute(py, |stop| x.transposed_dot(factor, k, stop)),
        Product::WeightedSquares => compute(py, |stop| x.squared().transposed_dot(factor, k, stop)),
    };
    Ok(matrix(py, values?, k)?.into_any())
}

/// One product of the standardised genotypes X, in the precision of `center`.
#[pyfunction]
#[pyo3(signature = (kind, store, center, scale, factor=None))]
pub fn product<'py>(
    kind: Product,
    store: &Store,
    center: &Any<'py>,
    scale: &Any<'py>,
    factor: Option<&Any<'py>>,
) -> PyResult<Any<'py>> {
    if center.extract::<PyReadonlyArray1<f32>>().is_ok() {
        typed::<f32>(kind, store, center, scale, factor)
    } else {
        typed::<f64>(kind, store, center, scale, factor)
    }
}

fn typed_largest<'py, T: Element + Copy + Into<f64>>(
    values: PyReadonlyArray2<'py, T>,
    most: usize,
    run: usize,
) -> PyResult<Matrix<'py, u32>> {
    let (py, columns, values) = (values.py(), values.shape()[1], values.as_slice()?);
    let rows = compute(py, |_| ranking::largest(values, columns, most, run))?;
    matrix(py, rows, most)
}

/// Columns × `most`: the rows of largest magnitude in each column of a C-ordered matrix.
#[pyfunction]
pub fn largest<'py>(values: &Any<'py>, most: usize, run: usize) -> PyResult<Matrix<'py, u32>> {
    match values.extract::<PyReadonlyArray2<f32>>() {
        Ok(single) => typed_largest(single, most, run),
        Err(_) => typed_largest::<f64>(values.extract()?, most, run),
    }
}
