//! Packed genotypes and the kernels that run over them. Nothing here knows of Python.

pub mod error;
pub mod formats;
pub mod simd;

pub use error::{Error, Result, Stop};
