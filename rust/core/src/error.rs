//! The one error type of the core, and the flag that stops long work.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// Bad input. The text is one line for the user, with the file, the place and the cause.
    Input(String),
    Io(PathBuf, io::Error),
    Stopped,
}

impl Error {
    /// For `map_err`: ties an I/O failure to its file.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        |cause| Self::Io(path.to_owned(), cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(message) => f.write_str(message),
            Self::Io(path, cause) => write!(f, "{}: {cause}", path.display()),
            Self::Stopped => f.write_str("stopped"),
        }
    }
}

impl std::error::Error for Error {}

/// `Ok` if `holds`, otherwise an input error with `message`.
pub fn require(holds: bool, message: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Input(message.to_owned()))
    }
}

/// Raised from another thread, such as on Ctrl-C. Kernels check it between pieces of work.
#[derive(Debug, Default)]
pub struct Stop(AtomicBool);

impl Stop {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            Err(Error::Stopped)
        } else {
            Ok(())
        }
    }
}
