//! Packed genotypes and the kernels that run over them. Nothing here knows of Python.

#[cfg(target_endian = "big")]
compile_error!("rows of a .bed are read as little-endian words");

pub mod counts;
pub mod dedup;
pub mod dosages;
pub mod error;
pub mod formats;
pub mod graph;
pub mod hardy_weinberg;
pub mod keypoints;
pub mod kinship;
pub mod ld;
mod planes;
pub mod portable;
pub mod posterior;
pub mod products;
pub mod ranking;
mod reader;
pub mod residual;
pub mod rows;
pub mod samples;
pub mod scan;
pub mod scores;
pub mod simd;
mod single;
pub mod source;
pub mod store;
pub mod tails;

pub use error::{Error, Result, Stop};
pub use store::Genotypes;
