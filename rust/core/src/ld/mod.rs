//! Linkage disequilibrium between neighbouring variants.

mod band;
mod edges;
mod window;

pub use band::band;
pub use edges::{Edge, edges};
