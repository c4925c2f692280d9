//! The 2-bit genotype store: rows in PLINK's .bed coding, in memory or left on disk, and views of them.
//!
//! A row is one variant. Its codes are 0 for two copies of A1, 1 for missing, 2 for one copy and 3
//! for none, with the first sample in the lowest bits.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::error::{Error, Result, Stop, require};
use crate::rows::SampleMask;
use crate::simd::Backend;

pub const BED_MAGIC: [u8; 3] = [0x6c, 0x1b, 0x01];

pub(crate) enum Bytes {
    Memory(Vec<u8>),
    /// Read by position and never mapped: memory stays flat, and a file cut short is an error.
    File(PathBuf, File),
}

/// A run of rows of the source.
#[derive(Clone)]
pub(crate) struct Segment {
    pub bytes: Arc<Bytes>,
    pub rows: Range<usize>,
}

/// Genotypes of samples × variants. Cloning and taking subsets copy no genotype.
#[derive(Clone)]
pub struct Genotypes {
    pub(crate) segments: Arc<[Segment]>,
    pub(crate) source_samples: usize,
    pub(crate) mask: Option<Arc<SampleMask>>,
    /// Source rows in the order of this view; without it, every row in order.
    index: Option<Arc<[u32]>>,
    /// The part of `index`, or of the source, that this view covers.
    span: Range<usize>,
    backend: Backend,
}

impl Genotypes {
    fn whole(segments: Vec<Segment>, n_samples: usize) -> Result<Self> {
        let n_variants = segments.last().map_or(0, |segment| segment.rows.end);
        require(n_samples > 0, "the genotypes have no samples")?;
        require(
            n_variants.max(n_samples) < 1 << 31,
            "more than 2,147,483,647 samples or variants",
        )?;
        Ok(Self {
            segments: segments.into(),
            source_samples: n_samples,
            mask: None,
            index: None,
            span: 0..n_variants,
            backend: Backend::best(),
        })
    }

    fn single(bytes: Bytes, n_samples: usize, n_variants: usize) -> Result<Self> {
        let (bytes, rows) = (Arc::new(bytes), 0..n_variants);
        Self::whole(vec![Segment { bytes, rows }], n_samples)
    }

    /// Opens a variant-major .bed, which must have exactly this shape.
    pub fn open_bed(path: &Path, n_samples: usize, n_variants: usize) -> Result<Self> {
        let fault = |cause: String| Err(Error::Input(format!("{}: {cause}", path.display())));
        let file = File::open(path).map_err(Error::io(path))?;
        let size = file.metadata().map_err(Error::io(path))?.len();
        let mut magic = [0; 3];
        if size >= 3 {
            read_at(&file, &mut magic, 0).map_err(Error::io(path))?;
        }
        if magic[..2] != BED_MAGIC[..2] {
            return fault("not a PLINK .bed file: it does not start with bytes 6c 1b".into());
        }
        if magic != BED_MAGIC {
            return fault("a sample-major .bed; rewrite it with plink --make-bed".into());
        }
        let expected = 3 + n_samples.div_ceil(4) as u128 * n_variants as u128;
        if u128::from(size) != expected {
            return fault(format!(
                "has {size} bytes, but {n_samples} samples in the .fam and {n_variants} variants in \
                 the .bim need {expected}; the file is cut off, or the three do not belong together"
            ));
        }
        Self::single(Bytes::File(path.to_owned(), file), n_samples, n_variants)
    }

    /// Takes .bed rows of `ceil(n_samples / 4)` bytes each, without the three leading bytes.
    pub fn from_packed(bytes: Vec<u8>, n_samples: usize) -> Result<Self> {
        let row_bytes = n_samples.div_ceil(4).max(1);
        let n_variants = bytes.len() / row_bytes;
        require(
            bytes.len() == n_variants * row_bytes,
            "the packed genotypes are not a whole number of rows",
        )?;
        Self::single(Bytes::Memory(bytes), n_samples, n_variants)
    }

    /// Packs `copies(sample, variant)` of A1. Anything but 0, 1 and 2 is a missing call.
    pub fn from_dosages(
        n_samples: usize,
        n_variants: usize,
        copies: impl Fn(usize, usize) -> i8 + Sync,
    ) -> Result<Self> {
        // Several variants at a time, so that either memory order of the input reads whole cache lines.
        const TILE: usize = 64;
        let row_bytes = n_samples.div_ceil(4).max(1);
        let mut bytes = vec![0; row_bytes * n_variants];
        let tiles = bytes.par_chunks_mut(row_bytes * TILE).enumerate();
        tiles.for_each(|(tile, rows)| {
            for byte in 0..row_bytes {
                for (offset, row) in rows.chunks_mut(row_bytes).enumerate() {
                    row[byte] = pack(std::array::from_fn(|at| match byte * 4 + at {
                        sample if sample < n_samples => copies(sample, tile * TILE + offset),
                        _ => 2,
                    }));
                }
            }
        });
        Self::from_packed(bytes, n_samples)
    }

    /// [`Self::from_dosages`] where the copies of each variant lie together in `copies`.
    pub fn from_dosage_rows(copies: &[i8], n_samples: usize) -> Result<Self> {
        require(n_samples > 0, "the genotypes have no samples")?;
        let (row_bytes, backend) = (n_samples.div_ceil(4), Backend::best());
        let mut bytes = vec![0; copies.len() / n_samples * row_bytes];
        let rows = bytes.par_chunks_mut(row_bytes);
        rows.zip(copies.par_chunks(n_samples))
            .for_each(|(row, copies)| {
                let (whole, rest) = copies.as_chunks::<4>();
                backend.run(
                    #[inline(always)]
                    |_| {
                        row.iter_mut()
                            .zip(whole)
                            .for_each(|(byte, four)| *byte = pack(*four))
                    },
                );
                if let Some(last) = row.get_mut(whole.len()) {
                    *last = pack(std::array::from_fn(|at| rest.get(at).copied().unwrap_or(2)));
                }
            });
        Self::from_packed(bytes, n_samples)
    }

    /// The variants of all `parts`, one after another. Only parts that are subsets are copied.
    pub fn concat(parts: &[Self], stop: &Stop) -> Result<Self> {
        let n_samples = parts.first().map_or(0, Self::n_samples);
        let mut segments: Vec<Segment> = Vec::new();
        for part in parts {
            require(
                part.n_samples() == n_samples,
                "the parts have different numbers of samples",
            )?;
            let is_whole = part.mask.is_none()
                && part.index.is_none()
                && part.segments.last().map(|last| 0..last.rows.end) == Some(part.span.clone());
            let part = if is_whole {
                part.clone()
            } else {
                part.in_memory(stop)?
            };
            let start = segments.last().map_or(0, |last| last.rows.end);
            segments.extend(part.segments.iter().map(|segment| Segment {
                bytes: segment.bytes.clone(),
                rows: start + segment.rows.start..start + segment.rows.end,
            }));
        }
        Self::whole(segments, n_samples)
    }

    /// A compact copy of this view.
    pub fn in_memory(&self, stop: &Stop) -> Result<Self> {
        Ok(Self::from_packed(self.packed(stop)?, self.n_samples())?.with_backend(self.backend))
    }

    pub fn n_samples(&self) -> usize {
        self.mask
            .as_ref()
            .map_or(self.source_samples, |mask| mask.count)
    }

    pub fn n_variants(&self) -> usize {
        self.span.len()
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The same genotypes, with every kernel run on `backend`.
    pub fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The row of the source that holds a variant of this view.
    #[inline]
    pub fn source_row(&self, variant: usize) -> usize {
        let at = self.span.start + variant;
        self.index.as_ref().map_or(at, |index| index[at] as usize)
    }

    /// Which samples of the source this view keeps.
    pub fn source_mask(&self) -> Vec<bool> {
        let kept = |sample| self.mask.as_ref().is_none_or(|mask| mask.keeps(sample));
        (0..self.source_samples).map(kept).collect()
    }

    /// The files of the source with their numbers of variants, unless some of it is in memory.
    pub fn source_files(&self) -> Option<Vec<(PathBuf, usize)>> {
        let file = |segment: &Segment| match &*segment.bytes {
            Bytes::File(path, _) => Some((path.clone(), segment.rows.len())),
            Bytes::Memory(_) => None,
        };
        self.segments.iter().map(file).collect()
    }

    /// A run of this view's variants. Panics if it reaches past the last.
    pub fn slice(&self, variants: Range<usize>) -> Self {
        assert!(variants.start <= variants.end && variants.end <= self.n_variants());
        let span = self.span.start + variants.start..self.span.start + variants.end;
        Self {
            span,
            ..self.clone()
        }
    }

    /// These variants, in this order.
    pub fn take_variants(&self, variants: &[u32]) -> Result<Self> {
        require(
            variants.iter().all(|&v| (v as usize) < self.n_variants()),
            "a variant index is out of range",
        )?;
        let rows = variants.iter().map(|&v| self.source_row(v as usize) as u32);
        Ok(Self {
            index: Some(rows.collect()),
            span: 0..variants.len(),
            ..self.clone()
        })
    }

    /// The samples for which `keep` is true.
    pub fn take_samples(&self, keep: &[bool]) -> Result<Self> {
        require(
            keep.len() == self.n_samples(),
            "the mask needs one entry for each sample",
        )?;
        require(keep.contains(&true), "no samples are left")?;
        let mut kept = self.source_mask();
        let in_view = kept.iter_mut().filter(|kept| **kept);
        in_view.zip(keep).for_each(|(kept, &keep)| *kept = keep);
        let mask = kept.contains(&false).then(|| SampleMask::new(&kept).into());
        Ok(Self {
            mask,
            ..self.clone()
        })
    }
}

/// The codes of four samples. Two copies give zero, which is also the padding.
#[inline(always)]
fn pack(copies: [i8; 4]) -> u8 {
    let code = |count: i8| {
        let count = (count as u8).min(3);
        u8::from(count < 2) << 1 | u8::from(count == 0 || count == 3)
    };
    let codes = u32::from_le_bytes(copies.map(code));
    (codes | codes >> 6 | codes >> 12 | codes >> 18) as u8
}

#[cfg(unix)]
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
pub(crate) fn read_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        let read = std::os::windows::fs::FileExt::seek_read(file, buffer, offset)?;
        if read == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        buffer = &mut buffer[read..];
        offset += read as u64;
    }
    Ok(())
}
