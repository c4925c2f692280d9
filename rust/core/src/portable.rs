//! A view as paths and numbers, from which another process opens the same genotypes.

use std::path::PathBuf;

use crate::formats::records::{Codec, Record};
use crate::source::{Bytes, Layout};
use crate::store::{Genotypes, Reading};

/// One file of a view.
pub struct Part {
    pub path: PathBuf,
    pub n_samples: usize,
    pub contents: Contents,
    /// The rows of `contents` that the view uses.
    pub rows: Vec<u32>,
    pub samples: Option<Vec<u32>>,
    pub doubled: Option<Vec<bool>>,
    pub reading: Reading,
}

pub enum Contents {
    Bed { n_variants: usize },
    DosageBytes,
    Records(Codec, Vec<Record>),
}

impl Genotypes {
    /// The parts, and the number of the part of each variant. `None` if some of it is in memory.
    pub fn parts(&self) -> Option<(Vec<Part>, Vec<u32>)> {
        let mut rows = vec![Vec::new(); self.segments.len()];
        let owners = (0..self.n_variants()).map(|variant| {
            let (segment, row) = self.locate(variant);
            rows[segment].push(row as u32);
            segment as u32
        });
        let owners = owners.collect();
        let used = self.segments.iter().zip(rows);
        let parts = used.filter(|(_, rows)| !rows.is_empty());
        let parts = parts.map(|(segment, mut rows)| {
            let source = &segment.source;
            let Bytes::File(path, _) = &source.bytes else {
                return None;
            };
            let n_variants = source.n_variants;
            let contents = match &source.layout {
                Layout::Calls(_) => Contents::Bed { n_variants },
                Layout::Dosages => Contents::DosageBytes,
                Layout::Records(records) => {
                    Contents::Records(records.codec, records.only(&mut rows))
                }
            };
            Some(Part {
                path: path.clone(),
                n_samples: source.n_samples,
                contents,
                rows,
                samples: (segment.samples.as_ref()).map(|samples| samples.order.clone()),
                doubled: segment.doubled.as_deref().map(<[bool]>::to_vec),
                reading: segment.reading,
            })
        });
        Some((parts.collect::<Option<_>>()?, owners))
    }
}
