//! The binding of the keypoint detectors.

use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use snpcore_core::keypoints::{self, Detector, Plane};
use snpcore_core::simd::Backend;

use crate::arrays::matrix;

/// Runs on the calling thread: an image takes milliseconds, and images are shared out in Python.
#[pyfunction]
pub fn detect_keypoints<'py>(
    py: Python<'py>,
    image: PyReadonlyArray2<f32>,
    inside: PyReadonlyArray2<bool>,
    harris: usize,
    hessian: usize,
) -> PyResult<Bound<'py, PyAny>> {
    if image.shape() != inside.shape() || !image.is_c_contiguous() || !inside.is_c_contiguous() {
        return Err(PyValueError::new_err(
            "the image and its mask must be row-major, of one shape",
        ));
    }
    let (pixels, width, inside) = (image.as_slice()?, image.shape()[1], inside.as_slice()?);
    let mut wanted = vec![(Detector::Harris, harris), (Detector::Hessian, hessian)];
    wanted.retain(|&(_, most)| most > 0);
    let points =
        py.detach(|| keypoints::detect(Backend::best(), Plane { pixels, width }, inside, &wanted));
    let rows = points
        .iter()
        .flat_map(|p| [p.x, p.y, p.scale, p.response, p.angle]);
    Ok(matrix(py, rows.collect(), 5)?.into_any())
}
