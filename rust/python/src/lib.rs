//! Bindings: each one converts, releases the GIL, calls the core and converts back.

use pyo3::prelude::*;

mod formats;
mod runtime;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    runtime::register(module)?;
    let readers = PyModule::new(module.py(), "formats")?;
    formats::register(&readers)?;
    module.add_submodule(&readers)
}
