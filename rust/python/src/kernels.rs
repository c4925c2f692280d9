//! Bindings of the counting, dedup, LD, kinship and regression kernels.

use numpy::{IntoPyArray, PyReadonlyArray1 as In, PyReadonlyArray2 as In2};
use pyo3::prelude::*;
use snpcore_core::{counts, dedup, graph, kinship, ld, scan};

use crate::arrays::{Matrix, Vector, matrix};
use crate::runtime::compute;
use crate::store::Store;

type Pairs<'py, T> = (Vector<'py, u32>, Vector<'py, u32>, T);

fn column<'py, S, T: numpy::Element>(
    py: Python<'py>,
    rows: &[S],
    field: impl Fn(&S) -> T,
) -> Vector<'py, T> {
    rows.iter().map(field).collect::<Vec<_>>().into_pyarray(py)
}

#[pyfunction]
fn variant_counts<'py>(py: Python<'py>, store: &Store) -> PyResult<Matrix<'py, u32>> {
    matrix(
        py,
        compute(py, |stop| counts::by_variant(&store.0, stop))?,
        4,
    )
}

#[pyfunction]
fn missing_sums<'py>(
    py: Python<'py>,
    store: &Store,
    columns: In2<f32>,
) -> PyResult<Matrix<'py, f32>> {
    let (k, columns) = (columns.as_array().ncols(), columns.as_slice()?);
    let sums = compute(py, |stop| counts::missing_sums(&store.0, columns, k, stop))?;
    matrix(py, sums, k)
}

#[pyfunction]
fn sample_counts<'py>(py: Python<'py>, store: &Store) -> PyResult<Matrix<'py, u32>> {
    matrix(
        py,
        compute(py, |stop| counts::by_sample(&store.0, stop))?,
        2,
    )
}

#[pyfunction]
#[pyo3(signature = (diploid, haploid=None, enough=1.0))]
fn hardy_weinberg<'py>(
    py: Python<'py>,
    diploid: In2<u32>,
    haploid: Option<In2<u32>>,
    enough: f64,
) -> PyResult<Vector<'py, f64>> {
    let diploid = diploid.as_slice()?.as_chunks::<4>().0;
    let haploid = haploid
        .as_ref()
        .map(|counts| counts.as_slice())
        .transpose()?;
    let haploid = haploid.map(|counts| counts.as_chunks::<4>().0);
    let p = compute(py, |stop| {
        snpcore_core::hardy_weinberg::test_all(diploid, haploid, enough, stop)
    })?;
    Ok(p.into_pyarray(py))
}

#[pyfunction]
fn bucket_keys<'py>(py: Python<'py>, store: &Store) -> PyResult<Vector<'py, u64>> {
    Ok(compute(py, |stop| dedup::keys(&store.0, stop))?.into_pyarray(py))
}

#[pyfunction]
fn first_in_bucket<'py>(py: Python<'py>, keys: In<u64>) -> PyResult<Vector<'py, u32>> {
    let keys = keys.as_slice()?;
    Ok(compute(py, |_| Ok(dedup::first_in_bucket(keys)))?.into_pyarray(py))
}

#[pyfunction]
fn identical<'py>(py: Python<'py>, left: &Store, right: &Store) -> PyResult<Vector<'py, bool>> {
    Ok(compute(py, |stop| dedup::identical(&left.0, &right.0, stop))?.into_pyarray(py))
}

#[pyfunction]
fn components<'py>(
    py: Python<'py>,
    n: usize,
    a: In<u32>,
    b: In<u32>,
) -> PyResult<Vector<'py, u32>> {
    let (a, b) = (a.as_slice()?, b.as_slice()?);
    Ok(compute(py, |_| graph::components(n, a, b))?.into_pyarray(py))
}

#[pyfunction]
fn ld_edges<'py>(
    py: Python<'py>,
    store: &Store,
    window_start: In<u32>,
    first: usize,
    min_r2: f64,
    max_edges: usize,
) -> PyResult<Pairs<'py, Vector<'py, f64>>> {
    let window_start = window_start.as_slice()?;
    let edges = compute(py, |stop| {
        ld::edges(&store.0, window_start, first, min_r2, max_edges, stop)
    })?;
    Ok((
        column(py, &edges, |e| e.a),
        column(py, &edges, |e| e.b),
        column(py, &edges, |e| e.r2),
    ))
}

#[pyfunction]
fn ld_band<'py>(py: Python<'py>, store: &Store, width: usize) -> PyResult<Matrix<'py, f32>> {
    let band = compute(py, |stop| ld::band(&store.0, width, stop))?;
    matrix(py, band, width)
}

#[pyfunction]
#[pyo3(signature = (store, min_kinship, inbred_distance, max_pairs, most_opposite=None))]
fn close_pairs<'py>(
    py: Python<'py>,
    store: &Store,
    min_kinship: f64,
    inbred_distance: Option<f64>,
    max_pairs: usize,
    most_opposite: Option<u32>,
) -> PyResult<Pairs<'py, Matrix<'py, u32>>> {
    let pairs = compute(py, |stop| {
        kinship::close_pairs(
            &store.0,
            min_kinship,
            inbred_distance,
            max_pairs,
            most_opposite,
            stop,
        )
    })?;
    let shared = matrix(py, pairs.iter().flat_map(|pair| pair.2).collect(), 4)?;
    Ok((
        column(py, &pairs, |pair| pair.0),
        column(py, &pairs, |pair| pair.1),
        shared,
    ))
}

#[pyfunction]
fn listed_pairs<'py>(
    py: Python<'py>,
    store: &Store,
    a: In<u32>,
    b: In<u32>,
) -> PyResult<Matrix<'py, u32>> {
    let (a, b) = (a.as_slice()?, b.as_slice()?);
    let shared = compute(py, |stop| kinship::listed_pairs(&store.0, a, b, stop))?;
    matrix(py, shared.into_flattened(), 4)
}

#[pyfunction]
fn king<'py>(
    py: Python<'py>,
    shared: In2<u32>,
    inbred_distance: Option<f64>,
) -> PyResult<Vector<'py, f64>> {
    let pairs = shared.as_slice()?.as_chunks::<4>().0;
    Ok(column(py, pairs, |&pair| {
        kinship::king(pair, inbred_distance)
    }))
}

#[pyfunction]
fn linear_scan<'py>(
    py: Python<'py>,
    store: &Store,
    design: In2<f64>,
    moments: In2<f64>,
) -> PyResult<Matrix<'py, f64>> {
    let (design, moments) = (design.as_slice()?, moments.as_slice()?.as_chunks().0);
    let estimates = compute(py, |stop| scan::linear(&store.0, design, moments, stop))?;
    matrix(py, estimates, 3)
}

#[pyfunction]
fn logistic_scan<'py>(
    py: Python<'py>,
    store: &Store,
    y: In<f64>,
    covariates: In2<f64>,
    null_predictor: In<f64>,
) -> PyResult<Matrix<'py, f64>> {
    let (y, covariates, null) = (
        y.as_slice()?,
        covariates.as_slice()?,
        null_predictor.as_slice()?,
    );
    matrix(
        py,
        compute(py, |stop| {
            scan::logistic(&store.0, y, covariates, null, stop)
        })?,
        2,
    )
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    [
        wrap_pyfunction!(variant_counts, module),
        wrap_pyfunction!(sample_counts, module),
        wrap_pyfunction!(missing_sums, module),
        wrap_pyfunction!(hardy_weinberg, module),
        wrap_pyfunction!(bucket_keys, module),
        wrap_pyfunction!(first_in_bucket, module),
        wrap_pyfunction!(identical, module),
        wrap_pyfunction!(components, module),
        wrap_pyfunction!(ld_edges, module),
        wrap_pyfunction!(ld_band, module),
        wrap_pyfunction!(close_pairs, module),
        wrap_pyfunction!(listed_pairs, module),
        wrap_pyfunction!(king, module),
        wrap_pyfunction!(linear_scan, module),
        wrap_pyfunction!(logistic_scan, module),
    ]
    .into_iter()
    .try_for_each(|function| module.add_function(function?))
}
