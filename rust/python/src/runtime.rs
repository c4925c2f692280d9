//! Where work leaves Python: the thread pool, Ctrl-C, and the one place that errors cross.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use snpcore_core::simd::Backend;
use snpcore_core::{Error, Result, Stop};

pyo3::import_exception!(snpcore.base.errors, InputError);

const SIGNAL_POLL: Duration = Duration::from_millis(50);

struct Workers {
    /// 0 means one for each core.
    threads: usize,
    /// With the id of the process that started it: a forked child has none of the threads.
    pool: Option<(u32, Arc<ThreadPool>)>,
}

static WORKERS: Mutex<Workers> = Mutex::new(Workers {
    threads: 0,
    pool: None,
});

fn pool() -> PyResult<Arc<ThreadPool>> {
    let mut workers = WORKERS.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if let Some((owner, pool)) = &workers.pool
        && *owner == process
    {
        return Ok(pool.clone());
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(workers.threads)
        .build()
        .map(Arc::new)
        .map_err(|cause| PyOSError::new_err(cause.to_string()))?;
    std::mem::forget(workers.pool.replace((process, pool.clone())));
    Ok(pool)
}

pub fn to_py_err(error: Error) -> PyErr {
    match error {
        Error::Input(message) => InputError::new_err(message),
        Error::Io(path, cause) => PyOSError::new_err((
            cause.raw_os_error(),
            cause.to_string(),
            path.into_os_string(),
        )),
        Error::Stopped => PyKeyboardInterrupt::new_err(()),
    }
}

/// Runs `work` on the pool without the GIL, while this thread watches for Ctrl-C.
pub fn compute<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Stop) -> Result<T> + Send,
) -> PyResult<T> {
    backend()?;
    let pool = pool()?;
    py.detach(|| {
        let stop = &Stop::default();
        let (sender, receiver) = channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(stop))));
            loop {
                match receiver.recv_timeout(SIGNAL_POLL) {
                    Ok(result) => return result.map_err(to_py_err),
                    Err(RecvTimeoutError::Disconnected) => return Err(to_py_err(Error::Stopped)),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals()).inspect_err(|_| stop.raise())?;
                    }
                }
            }
        })
    })
}

#[pyfunction]
fn set_threads(threads: usize) {
    let mut workers = WORKERS.lock().unwrap_or_else(PoisonError::into_inner);
    if workers.threads != threads {
        workers.threads = threads;
        workers
            .pool
            .take_if(|(owner, _)| *owner == std::process::id());
    }
}

#[pyfunction]
fn backend() -> PyResult<&'static str> {
    Backend::chosen().map(Backend::name).map_err(to_py_err)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(set_threads, module)?)?;
    module.add_function(wrap_pyfunction!(backend, module)?)
}
