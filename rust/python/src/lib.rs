//! Bindings: each one converts, releases the GIL, calls the core and converts back.

use pyo3::prelude::*;

mod arrays;
mod formats;
mod kernels;
mod keypoints;
mod posterior;
mod products;
mod runtime;
mod scores;
mod store;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<store::Store>()?;
    module.add_class::<products::Product>()?;
    module.add_function(wrap_pyfunction!(scores::sample_scores, module)?)?;
    module.add_function(wrap_pyfunction!(products::product, module)?)?;
    module.add_function(wrap_pyfunction!(products::largest, module)?)?;
    module.add_function(wrap_pyfunction!(keypoints::detect_keypoints, module)?)?;
    kernels::register(module)?;
    posterior::register(module)?;
    runtime::register(module)?;
    let readers = PyModule::new(module.py(), "formats")?;
    formats::register(&readers)?;
    module.add_submodule(&readers)
}
