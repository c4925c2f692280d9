//! The genotype store: rows of calls or of dosages, in memory or left on disk, and views of them.
//!
//! A row is one variant. Its codes are PLINK's: 0 for two copies of A1, 1 for missing, 2 for one copy
//! and 3 for none, with the first sample in the lowest bits.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::error::{Result, Stop, require};
use crate::samples::{ABSENT, Samples};
use crate::simd::Backend;
pub use crate::source::BED_MAGIC;
use crate::source::{Bytes, Layout, Source, Window};

/// What a view makes of its source's dosages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Dosages,
    /// The nearest whole number of copies.
    Nearest,
    /// The whole number within this distance, or else a missing call.
    Within(f32),
}

/// A run of rows of one source.
#[derive(Clone)]
pub(crate) struct Segment {
    pub source: Arc<Source>,
    /// Its place among the rows of all segments.
    rows: Range<usize>,
    /// The source's row at which it starts.
    first: usize,
    pub samples: Option<Arc<Samples>>,
    /// The samples of the view whose dosages count twice.
    pub doubled: Option<Arc<[bool]>>,
    pub reading: Reading,
}

impl Segment {
    #[inline]
    pub fn source_row(&self, row: usize) -> Option<usize> {
        (self.rows.contains(&row)).then(|| row - self.rows.start + self.first)
    }
}

/// Genotypes of samples × variants. Cloning, joining and taking subsets copy no genotype.
#[derive(Clone)]
pub struct Genotypes {
    pub(crate) segments: Arc<[Segment]>,
    n_samples: usize,
    /// Rows of the segments in the order of this view; without it, every row in order.
    index: Option<Arc<[u32]>>,
    /// The part of `index`, or of the segments' rows, that this view covers.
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
            n_samples,
            index: None,
            span: 0..n_variants,
            backend: Backend::best(),
        })
    }

    pub(crate) fn single(
        bytes: Bytes,
        layout: Layout,
        n_samples: usize,
        n_variants: usize,
    ) -> Result<Self> {
        let source = Source {
            bytes,
            layout,
            n_samples,
            n_variants,
        };
        let segment = Segment {
            source: source.into(),
            rows: 0..n_variants,
            first: 0,
            samples: None,
            doubled: None,
            reading: Reading::Dosages,
        };
        Self::whole(vec![segment], n_samples)
    }

    /// Opens a variant-major .bed, which must have exactly this shape.
    pub fn open_bed(path: &Path, n_samples: usize, n_variants: usize) -> Result<Self> {
        let bytes = Bytes::open(path)?;
        let (size, mut window) = (bytes.size()?, Window::default());
        let magic = window.get(&bytes, 0..size.min(3), || 0..size.min(3))?;
        if size < 3 || magic[..2] != BED_MAGIC[..2] {
            return Err(bytes.fault(": not a PLINK .bed file: it does not start with bytes 6c 1b"));
        }
        if magic != BED_MAGIC {
            return Err(bytes.fault(": a sample-major .bed; rewrite it with plink --make-bed"));
        }
        let expected = 3 + n_samples.div_ceil(4) as u128 * n_variants as u128;
        if u128::from(size) != expected {
            return Err(bytes.fault(format_args!(
                ": has {size} bytes, but {n_samples} samples in the .fam and {n_variants} variants in \
                 the .bim need {expected}; the file is cut off, or the three do not belong together"
            )));
        }
        Self::single(bytes, Layout::Calls(3), n_samples, n_variants)
    }

    /// Opens a file of nothing but rows as [`Self::dosage_bytes`] gives them.
    pub fn open_dosage_bytes(path: &Path, n_samples: usize) -> Result<Self> {
        Self::of_rows(Bytes::open(path)?, Layout::Dosages, n_samples, n_samples)
    }

    /// Takes rows as [`Self::dosage_bytes`] gives them.
    pub fn from_dosage_bytes(bytes: Vec<u8>, n_samples: usize) -> Result<Self> {
        Self::of_rows(Bytes::Memory(bytes), Layout::Dosages, n_samples, n_samples)
    }

    /// Takes .bed rows of `ceil(n_samples / 4)` bytes each, without the three leading bytes.
    pub fn from_packed(bytes: Vec<u8>, n_samples: usize) -> Result<Self> {
        let row_bytes = n_samples.div_ceil(4);
        Self::of_rows(Bytes::Memory(bytes), Layout::Calls(0), n_samples, row_bytes)
    }

    fn of_rows(bytes: Bytes, layout: Layout, n_samples: usize, row_bytes: usize) -> Result<Self> {
        let (size, row_bytes) = (bytes.size()?, row_bytes.max(1) as u64);
        require(
            size.is_multiple_of(row_bytes),
            "the packed genotypes are not a whole number of rows",
        )?;
        Self::single(bytes, layout, n_samples, (size / row_bytes) as usize)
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

    /// The variants of all `parts`, one after another.
    pub fn concat(parts: &[Self]) -> Result<Self> {
        let n_samples = parts.first().map_or(0, Self::n_samples);
        let indexed = parts.iter().any(|part| part.index.is_some());
        let (mut segments, mut index, mut start) = (Vec::new(), Vec::new(), 0);
        for part in parts {
            require(
                part.n_samples == n_samples,
                "the parts have different numbers of samples",
            )?;
            let rows = || (0..part.n_variants()).map(|variant| part.row(variant));
            let used = match part.index {
                Some(_) => rows().min().unwrap_or(0)..rows().max().map_or(0, |last| last + 1),
                None => part.span.clone(),
            };
            let moved = |row: usize| row - used.start + start;
            for segment in &*part.segments {
                let kept = used.start.max(segment.rows.start)..used.end.min(segment.rows.end);
                if !kept.is_empty() {
                    segments.push(Segment {
                        first: segment.first + kept.start - segment.rows.start,
                        rows: moved(kept.start)..moved(kept.end),
                        ..segment.clone()
                    });
                }
            }
            if indexed {
                index.extend(rows().map(|row| moved(row) as u32));
            }
            start += used.len();
        }
        let whole = Self::whole(segments, n_samples)?;
        Ok(if indexed { whole.indexed(index) } else { whole })
    }

    fn indexed(&self, rows: Vec<u32>) -> Self {
        Self {
            span: 0..rows.len(),
            index: Some(rows.into()),
            ..self.clone()
        }
    }

    /// A compact copy of this view: a byte a dosage, or two bits a call.
    pub fn in_memory(&self, stop: &Stop) -> Result<Self> {
        let copy = if self.has_dosages() {
            Self::from_dosage_bytes(self.dosage_bytes(stop)?, self.n_samples)
        } else {
            Self::from_packed(self.packed(stop)?, self.n_samples)
        };
        Ok(copy?.with_backend(self.backend))
    }

    pub fn n_samples(&self) -> usize {
        self.n_samples
    }

    pub fn n_variants(&self) -> usize {
        self.span.len()
    }

    /// Whether any part may hold more than hard calls. A subset answers as the whole does.
    pub fn has_dosages(&self) -> bool {
        let has = |part: &Segment| part.reading == Reading::Dosages && part.source.has_dosages();
        self.segments.iter().any(has)
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The same genotypes, with every kernel run on `backend`.
    pub fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The row of the segments that holds a variant of this view.
    #[inline]
    pub(crate) fn row(&self, variant: usize) -> usize {
        let at = self.span.start + variant;
        self.index.as_ref().map_or(at, |index| index[at] as usize)
    }

    /// The segment that holds a variant of this view, and the row of its source.
    #[inline]
    pub(crate) fn locate(&self, variant: usize) -> (usize, usize) {
        let row = self.row(variant);
        let at = (self.segments).partition_point(|segment| segment.rows.end <= row);
        let segment = &self.segments[at];
        (at, row - segment.rows.start + segment.first)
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
        let rows = variants.iter().map(|&v| self.row(v as usize) as u32);
        Ok(self.indexed(rows.collect()))
    }

    /// The samples for which `keep` is true.
    pub fn take_samples(&self, keep: &[bool]) -> Result<Self> {
        require(
            keep.len() == self.n_samples,
            "the mask needs one entry for each sample",
        )?;
        let kept = (0..keep.len() as u32).filter(|&sample| keep[sample as usize]);
        self.order_samples(&kept.collect::<Vec<_>>())
    }

    /// These samples, in this order. One that is [`ABSENT`] has only missing calls.
    pub fn order_samples(&self, order: &[u32]) -> Result<Self> {
        require(!order.is_empty(), "no samples are left")?;
        require(
            (order.iter()).all(|&sample| sample == ABSENT || (sample as usize) < self.n_samples),
            "a sample index is out of range",
        )?;
        fn picked<T: Copy>(values: &[T], order: &[u32], absent: T) -> Vec<T> {
            let value = |&sample: &u32| *values.get(sample as usize).unwrap_or(&absent);
            order.iter().map(value).collect()
        }
        // Files of one cohort mostly share their choice of samples, and then share the new one.
        let mut last = None;
        let view = self.with_segments(|segment| {
            let old = segment.samples.as_ref().map(Arc::as_ptr);
            last.take_if(|(before, _)| *before != old);
            let (_, samples) = last.get_or_insert_with(|| {
                let own = |samples: &Arc<Samples>| picked(&samples.order, order, ABSENT);
                let order = segment.samples.as_ref().map_or_else(|| order.to_vec(), own);
                let samples = Samples::new(order, segment.source.n_samples);
                (old, samples.map(Arc::new))
            });
            segment.samples = samples.clone();
            if let Some(doubled) = &mut segment.doubled {
                *doubled = picked(doubled, order, false).into();
            }
        });
        Ok(Self {
            n_samples: order.len(),
            ..view
        })
    }

    /// A view with hard calls in place of dosages, unless `reading` keeps them.
    pub fn read_as(&self, reading: Reading) -> Self {
        self.with_segments(|segment| {
            if segment.reading == Reading::Dosages {
                segment.reading = reading;
            }
        })
    }

    /// A view in which the dosages of `samples` count twice, for haploid ones that run from 0 to 1.
    pub fn doubled(&self, samples: &[bool]) -> Result<Self> {
        require(
            samples.len() == self.n_samples,
            "the mask needs one entry for each sample",
        )?;
        let samples: Arc<[bool]> = samples.into();
        Ok(self.with_segments(|segment| segment.doubled = Some(samples.clone())))
    }

    fn with_segments(&self, change: impl FnMut(&mut Segment)) -> Self {
        let mut segments = self.segments.to_vec();
        segments.iter_mut().for_each(change);
        Self {
            segments: segments.into(),
            ..self.clone()
        }
    }
}

/// The codes of four samples. Two copies give zero, which is also the padding.
#[inline(always)]
pub(crate) fn pack(copies: [i8; 4]) -> u8 {
    let code = |count: i8| {
        let count = (count as u8).min(3);
        u8::from(count < 2) << 1 | u8::from(count == 0 || count == 3)
    };
    let codes = u32::from_le_bytes(copies.map(code));
    (codes | codes >> 6 | codes >> 12 | codes >> 18) as u8
}
