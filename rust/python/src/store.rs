//! The genotype store as a Python class.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use snpcore_core::Genotypes;
use snpcore_core::error::require;

use crate::arrays::{Matrix, Vector, matrix};
use crate::runtime::{compute, to_py_err};

#[pyclass(frozen, module = "snpcore._core")]
pub struct Store(pub Genotypes);

#[pymethods]
impl Store {
    #[staticmethod]
    fn open_bed(path: PathBuf, n_samples: usize, n_variants: usize) -> PyResult<Self> {
        let genotypes = Genotypes::open_bed(&path, n_samples, n_variants);
        genotypes.map(Self).map_err(to_py_err)
    }

    #[staticmethod]
    fn from_packed(rows: PyReadonlyArray2<u8>, n_samples: usize) -> PyResult<Self> {
        let genotypes = Genotypes::from_packed(rows.as_slice()?.to_vec(), n_samples);
        genotypes.map(Self).map_err(to_py_err)
    }

    #[staticmethod]
    fn from_dosages(py: Python<'_>, dosages: PyReadonlyArray2<i8>) -> PyResult<Self> {
        let dosages = dosages.as_array();
        let (n, p) = dosages.dim();
        compute(py, |_| match dosages.t().as_slice() {
            Some(rows) => Genotypes::from_dosage_rows(rows, n),
            None => Genotypes::from_dosages(n, p, |i, j| dosages[[i, j]]),
        })
        .map(Self)
    }

    #[staticmethod]
    fn concat(py: Python<'_>, parts: Vec<PyRef<'_, Self>>) -> PyResult<Self> {
        let parts: Vec<_> = parts.iter().map(|part| part.0.clone()).collect();
        compute(py, |stop| Genotypes::concat(&parts, stop)).map(Self)
    }

    #[getter]
    fn n_samples(&self) -> usize {
        self.0.n_samples()
    }

    #[getter]
    fn n_variants(&self) -> usize {
        self.0.n_variants()
    }

    fn slice(&self, start: usize, stop: usize) -> PyResult<Self> {
        let inside = start <= stop && stop <= self.0.n_variants();
        require(inside, "the slice is out of range").map_err(to_py_err)?;
        Ok(Self(self.0.slice(start..stop)))
    }

    fn take_variants(&self, variants: PyReadonlyArray1<u32>) -> PyResult<Self> {
        let genotypes = self.0.take_variants(variants.as_slice()?);
        genotypes.map(Self).map_err(to_py_err)
    }

    fn take_samples(&self, keep: PyReadonlyArray1<bool>) -> PyResult<Self> {
        let genotypes = self.0.take_samples(keep.as_slice()?);
        genotypes.map(Self).map_err(to_py_err)
    }

    fn source_files(&self) -> Option<Vec<(PathBuf, usize)>> {
        self.0.source_files()
    }

    fn source_rows<'py>(&self, py: Python<'py>) -> Vector<'py, u32> {
        let rows = (0..self.0.n_variants()).map(|variant| self.0.source_row(variant) as u32);
        rows.collect::<Vec<_>>().into_pyarray(py)
    }

    fn source_mask<'py>(&self, py: Python<'py>) -> Vector<'py, bool> {
        self.0.source_mask().into_pyarray(py)
    }

    fn in_memory(&self, py: Python<'_>) -> PyResult<Self> {
        compute(py, |stop| self.0.in_memory(stop)).map(Self)
    }

    fn packed<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, u8>> {
        let bytes = compute(py, |stop| self.0.packed(stop))?;
        matrix(py, bytes, self.0.n_samples().div_ceil(4))
    }

    fn dosages<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, i8>> {
        let copies = compute(py, |stop| self.0.decoded(stop, |_| [2, -1, 1, 0]))?;
        matrix(py, copies, self.0.n_samples())
    }
}
