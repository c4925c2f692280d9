//! The genotype store as a Python class.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use snpcore_core::error::require;
use snpcore_core::formats::pgen;
use snpcore_core::formats::records::{Codec, Record};
use snpcore_core::portable::Contents;
use snpcore_core::source::Bytes;
use snpcore_core::store::Reading;
use snpcore_core::{Error, Genotypes, dosages};

use crate::arrays::{Matrix, Vector, matrix};
use crate::runtime::{compute, to_py_err};

/// A static method with its arguments, and then methods with one argument each.
type Part<'py> = (Bound<'py, PyTuple>, Vec<(&'static str, Bound<'py, PyAny>)>);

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

    /// `alleles` is the number that the .pvar lists at each site.
    #[staticmethod]
    fn open_pgen(
        py: Python<'_>,
        path: PathBuf,
        n_samples: usize,
        alleles: PyReadonlyArray1<u16>,
    ) -> PyResult<Self> {
        let (alleles, index) = (alleles.as_slice()?, path.with_added_extension("pgi"));
        let outside = || match index.exists() {
            true => Bytes::open(&index),
            false => Err(Error::Input(format!(
                "{}: its index {} must be beside it, and is missing",
                path.display(),
                index.display()
            ))),
        };
        compute(py, |_| {
            match pgen::open(Bytes::open(&path)?, outside, n_samples, alleles)? {
                Some(genotypes) => Ok(genotypes),
                None => Genotypes::open_bed(&path, n_samples, alleles.len()),
            }
        })
        .map(Self)
    }

    /// `table` has a row for each variant, with the fields of a `Record`. `flags` are a BGEN's, or say
    /// whether a .pgen has dosages.
    #[staticmethod]
    fn open_records(
        path: PathBuf,
        n_samples: usize,
        is_bgen: bool,
        flags: u32,
        table: PyReadonlyArray2<u64>,
    ) -> PyResult<Self> {
        let record = |&[start, length, label, allele, alleles, kind]: &[u64; 6]| Record {
            start,
            length: length.try_into().unwrap_or(u32::MAX),
            label: label as u32,
            allele: allele as u16,
            alleles: alleles as u16,
            kind: kind as u8,
        };
        let table = table.as_slice()?.as_chunks().0.iter().map(record).collect();
        let codec = match is_bgen {
            true => Codec::Bgen(flags),
            false => Codec::Pgen {
                dosages: flags != 0,
            },
        };
        let genotypes = Bytes::open(&path)
            .and_then(|bytes| Genotypes::from_records(bytes, codec, n_samples, table));
        genotypes.map(Self).map_err(to_py_err)
    }

    #[staticmethod]
    fn open_dosage_bytes(path: PathBuf, n_samples: usize) -> PyResult<Self> {
        let genotypes = Genotypes::open_dosage_bytes(&path, n_samples);
        genotypes.map(Self).map_err(to_py_err)
    }

    #[staticmethod]
    fn from_dosage_bytes(rows: PyReadonlyArray2<u8>) -> PyResult<Self> {
        let genotypes = Genotypes::from_dosage_bytes(rows.as_slice()?.to_vec(), rows.shape()[1]);
        genotypes.map(Self).map_err(to_py_err)
    }

    #[staticmethod]
    fn concat(parts: Vec<PyRef<'_, Self>>) -> PyResult<Self> {
        let parts: Vec<_> = parts.iter().map(|part| part.0.clone()).collect();
        Genotypes::concat(&parts).map(Self).map_err(to_py_err)
    }

    #[getter]
    fn has_dosages(&self) -> bool {
        self.0.has_dosages()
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

    fn order_samples(&self, order: PyReadonlyArray1<u32>) -> PyResult<Self> {
        let genotypes = self.0.order_samples(order.as_slice()?);
        genotypes.map(Self).map_err(to_py_err)
    }

    fn doubled(&self, samples: PyReadonlyArray1<bool>) -> PyResult<Self> {
        let genotypes = self.0.doubled(samples.as_slice()?);
        genotypes.map(Self).map_err(to_py_err)
    }

    fn hard_calls(&self, threshold: Option<f32>) -> Self {
        Self((self.0).read_as(threshold.map_or(Reading::Nearest, Reading::Within)))
    }

    /// For each file, the calls that open it and make its view.
    fn parts<'py>(&self, py: Python<'py>) -> PyResult<Option<(Vec<Part<'py>>, Vector<'py, u32>)>> {
        let Some((parts, owners)) = self.0.parts() else {
            return Ok(None);
        };
        let described = parts.into_iter().map(|part| {
            let (path, n) = (&part.path, part.n_samples);
            let opening = match part.contents {
                Contents::Bed { n_variants } => ("open_bed", path, n, n_variants).into_pyobject(py),
                Contents::DosageBytes => ("open_dosage_bytes", path, n).into_pyobject(py),
                Contents::Records(codec, table) => {
                    let (is_bgen, flags) = match codec {
                        Codec::Bgen(flags) => (true, flags),
                        Codec::Pgen { dosages } => (false, dosages.into()),
                    };
                    let fields = |row: &Record| {
                        let (allele, alleles) = (row.allele.into(), row.alleles.into());
                        let (length, label) = (row.length.into(), row.label.into());
                        [row.start, length, label, allele, alleles, row.kind.into()]
                    };
                    let table = matrix(py, table.iter().flat_map(fields).collect(), 6)?;
                    ("open_records", path, n, is_bgen, flags, table).into_pyobject(py)
                }
            };
            let mut steps = vec![("take_variants", part.rows.into_pyarray(py).into_any())];
            steps.extend(
                (part.samples).map(|order| ("order_samples", order.into_pyarray(py).into_any())),
            );
            steps.extend((part.doubled).map(|mask| ("doubled", mask.into_pyarray(py).into_any())));
            match part.reading {
                Reading::Dosages => {}
                Reading::Nearest => steps.push(("hard_calls", py.None().into_bound(py))),
                Reading::Within(limit) => steps.push(("hard_calls", limit.into_bound_py_any(py)?)),
            }
            Ok((opening?, steps))
        });
        let described = described.collect::<PyResult<_>>()?;
        Ok(Some((described, owners.into_pyarray(py))))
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

    fn dosage_bytes<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, u8>> {
        let bytes = compute(py, |stop| self.0.dosage_bytes(stop))?;
        matrix(py, bytes, self.0.n_samples())
    }

    fn copies<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, f32>> {
        let copies = compute(py, |stop| self.0.copies(stop))?;
        matrix(py, copies, self.0.n_samples())
    }

    fn dosage_sums<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py, u64>> {
        matrix(py, compute(py, |stop| dosages::sums(&self.0, stop))?, 4)
    }
}
