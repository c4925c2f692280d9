//! Bindings of the genotype file readers. They append to files that Python has started.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use snpcore_core::formats::consumer::Merger;
use snpcore_core::formats::pileup::Pileup;
use snpcore_core::formats::variant_calls::{self, Settings};
use snpcore_core::formats::{Sink, bgen, names, ped, sites};
use snpcore_core::source::Bytes;
use snpcore_core::{Error, Result};

use crate::runtime::{compute, to_py_err};

fn append(path: &Path) -> Result<File> {
    let file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(path);
    file.map_err(Error::io(path))
}

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(Error::io(path))
}

/// Runs `work` with sinks at the ends of a .bed and a .bim.
fn with_sinks<T>(
    bed: &Path,
    bim: &Path,
    work: impl FnOnce((Sink, Sink)) -> Result<T>,
) -> Result<T> {
    work((
        Sink {
            path: bed,
            writer: &mut append(bed)?,
        },
        Sink {
            path: bim,
            writer: &mut append(bim)?,
        },
    ))
}

/// The samples, the counts, a byte of flags for each variant, and who is haploid on X.
type Converted = (Vec<String>, HashMap<&'static str, u64>, Vec<u8>, Vec<bool>);

/// `files` are the .bed, the .bim and the file of dosages.
#[pyfunction]
fn convert_vcf(
    py: Python<'_>,
    path: PathBuf,
    files: [PathBuf; 3],
    hard_call_threshold: Option<f32>,
) -> PyResult<Converted> {
    let settings = Settings {
        hard_call_threshold,
        ..Settings::default()
    };
    let (samples, summary) = compute(py, |stop| {
        let mut writers = [append(&files[0])?, append(&files[1])?, append(&files[2])?];
        let mut paths = files.iter();
        let sinks = writers.each_mut().map(|writer| Sink {
            path: paths.next().expect("a path for each file"),
            writer,
        });
        variant_calls::convert(&path.to_string_lossy(), open(&path)?, sinks, settings, stop)
    })?;
    let tally = summary.tally;
    let counts = [
        ("multiallelic", tally.multiallelic),
        ("uncalled", tally.uncalled),
        ("dosages", tally.dosages),
        ("dosages_lost", tally.dosages_lost),
        ("unreadable", tally.unreadable),
        ("halves_haploid", tally.halves_haploid),
        ("halves_lost", tally.halves_lost),
        ("unread", tally.unread),
    ];
    Ok((samples, counts.into(), summary.flags, summary.haploid))
}

#[pyfunction]
fn trimmed(reference: &str, alt: &str) -> (i64, String, String) {
    let (shift, reference, alt) = sites::trimmed(reference.as_bytes(), alt.as_bytes());
    let text = |bases| String::from_utf8_lossy(bases).into();
    (shift, text(reference), text(alt))
}

/// A BGEN file, of which the header has been read.
#[pyclass(frozen)]
struct Bgen(Bytes, bgen::Header);

#[pymethods]
impl Bgen {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        let bytes = Bytes::open(&path).map_err(to_py_err)?;
        let header = bgen::Header::read(&bytes).map_err(to_py_err)?;
        Ok(Self(bytes, header))
    }

    #[getter]
    fn flags(&self) -> u32 {
        self.1.flags
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.1.n_samples, self.1.n_variants)
    }

    #[getter]
    fn ids(&self) -> Option<&Vec<String>> {
        self.1.ids.as_ref()
    }

    fn sites(&self, py: Python<'_>, starts: Option<Vec<u64>>) -> PyResult<Vec<u8>> {
        compute(py, |stop| self.1.sites(&self.0, starts.as_deref(), stop))
    }
}

#[pyfunction]
fn convert_ped(
    py: Python<'_>,
    path: PathBuf,
    n_variants: usize,
    scratch: PathBuf,
    bed: PathBuf,
) -> PyResult<(Vec<u8>, Vec<u8>)> {
    compute(py, |stop| {
        let pileup = Pileup::new(append(&scratch)?, &scratch);
        let sink = Sink {
            path: &bed,
            writer: &mut append(&bed)?,
        };
        let ped = ped::convert(
            &path.to_string_lossy(),
            open(&path)?,
            n_variants,
            pileup,
            sink,
            stop,
        )?;
        Ok((ped.fam, ped.alleles))
    })
}

#[pyfunction]
fn make_ids_unique(py: Python<'_>, bim: PathBuf, out: PathBuf) -> PyResult<(u64, u64)> {
    compute(py, |_| {
        let mut lines = BufReader::with_capacity(1 << 16, open(&bim)?);
        let mut writer = BufWriter::with_capacity(1 << 16, append(&out)?);
        names::make_unique(&mut lines, &mut writer).map_err(Error::io(&out))
    })
}

#[pyfunction]
fn hard_calls<'py>(
    py: Python<'py>,
    dosages: PyReadonlyArray1<'py, f32>,
    threshold: f32,
) -> PyResult<Bound<'py, PyArray1<i8>>> {
    let dosages = dosages.as_slice()?;
    let call = |&dosage| variant_calls::hard_call(dosage, threshold).map_or(-1, u8::cast_signed);
    Ok(PyArray1::from_vec(
        py,
        py.detach(|| dosages.iter().map(call).collect()),
    ))
}

#[pyclass]
struct ConsumerMerger(Merger<File>);

#[pymethods]
impl ConsumerMerger {
    #[new]
    fn new(scratch: PathBuf) -> PyResult<Self> {
        let file = append(&scratch).map_err(to_py_err)?;
        Ok(Self(Merger::new(Pileup::new(file, &scratch))))
    }

    fn add(&mut self, py: Python<'_>, name: &str, text: &[u8]) -> PyResult<(u8, usize)> {
        compute(py, |_| self.0.add(name, text))
    }

    fn finish(
        &mut self,
        py: Python<'_>,
        keep: Vec<bool>,
        bed: PathBuf,
        bim: PathBuf,
    ) -> PyResult<u64> {
        compute(py, |stop| {
            with_sinks(&bed, &bim, |sinks| self.0.finish(&keep, sinks, stop))
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(convert_vcf, module)?)?;
    module.add_function(wrap_pyfunction!(convert_ped, module)?)?;
    module.add_function(wrap_pyfunction!(make_ids_unique, module)?)?;
    module.add_function(wrap_pyfunction!(hard_calls, module)?)?;
    module.add_function(wrap_pyfunction!(trimmed, module)?)?;
    module.add("IN_DOSAGES", variant_calls::IN_DOSAGES)?;
    module.add("UNSCALED", variant_calls::UNSCALED)?;
    module.add_class::<Bgen>()?;
    module.add_class::<ConsumerMerger>()
}
