//! Reading a view of the store row by row, as 64-bit words of 32 samples.

use std::hint::select_unpredictable;
use std::ops::Range;

use rayon::prelude::*;

use crate::error::{Error, Result, Stop};
use crate::simd::Isa;
use crate::store::{BED_MAGIC, Bytes, Genotypes, read_at};

/// The low bit of every code. As a word, it is 32 missing calls.
pub const LOW_BITS: u64 = 0x5555_5555_5555_5555;
/// One read of a file covers at most this much, so that it stays in the cache.
const READ_BYTES: usize = 1 << 17;
/// Reading through a gap of this size costs about as much as another system call.
const GAP_BYTES: usize = 1 << 13;
/// The genotypes of one parallel task.
const TASK_BYTES: usize = 1 << 19;

/// Both bits of each kept sample, word by word.
pub(crate) struct SampleMask {
    words: Vec<u64>,
    pub count: usize,
}

impl SampleMask {
    pub fn new(keep: &[bool]) -> Self {
        let word = |samples: &[bool]| {
            let bits = samples.iter().rev().map(|&kept| 3 * u64::from(kept));
            bits.fold(0, |word, bits| word << 2 | bits)
        };
        Self {
            words: keep.chunks(32).map(word).collect(),
            count: keep.iter().filter(|&&kept| kept).count(),
        }
    }

    pub fn keeps(&self, sample: usize) -> bool {
        self.words[sample / 32] >> (sample % 32 * 2) & 1 == 1
    }

    /// Moves the kept samples to the front of `row`.
    #[inline(always)]
    fn compact(&self, isa: Isa, row: &mut [u64]) {
        let (mut pending, mut bits, mut written) = (0u128, 0, 0);
        for (at, &mask) in self.words.iter().enumerate() {
            pending |= u128::from(extract(isa, row[at], mask)) << bits;
            bits += mask.count_ones();
            if bits >= 64 {
                row[written] = pending as u64;
                (pending, bits, written) = (pending >> 64, bits - 64, written + 1);
            }
        }
        row[written] = pending as u64;
    }
}

/// The codes of `word` under `mask`, packed together.
#[inline(always)]
fn extract(isa: Isa, word: u64, mask: u64) -> u64 {
    match isa {
        // SAFETY: both instruction sets are chosen only where BMI2 is present.
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 | Isa::Avx2 => unsafe { std::arch::x86_64::_pext_u64(word, mask) },
        _ => {
            let (mut packed, mut dropped) = (word & mask, !mask & LOW_BITS);
            while dropped != 0 {
                let below = (1 << dropped.ilog2()) - 1;
                packed = packed & below | packed >> 2 & !below;
                dropped &= below;
            }
            packed
        }
    }
}

/// A cursor over the rows of a view, fastest when they are asked for in order.
pub struct Rows<'a> {
    genotypes: &'a Genotypes,
    /// The source rows that `buffer` holds.
    held: Range<usize>,
    buffer: Vec<u8>,
    words: Vec<u64>,
}

impl<'a> Rows<'a> {
    pub fn new(genotypes: &'a Genotypes) -> Self {
        Self {
            genotypes,
            held: 0..0,
            buffer: Vec::new(),
            words: vec![0; genotypes.source_samples / 32 + 2],
        }
    }

    /// One row in [`Genotypes::row_words`] words. Samples past the last read as missing.
    pub fn get(&mut self, variant: usize) -> Result<&mut [u64]> {
        let genotypes = self.genotypes;
        let row_bytes = genotypes.source_samples.div_ceil(4);
        let row = genotypes.source_row(variant);
        let segments = &genotypes.segments;
        let segment = &segments[segments.partition_point(|segment| segment.rows.end <= row)];
        let start = (row - segment.rows.start) * row_bytes;
        let source = match &*segment.bytes {
            Bytes::Memory(bytes) => &bytes[start..],
            Bytes::File(path, file) => {
                if !self.held.contains(&row) {
                    let end = self.read_ahead(variant, row_bytes, segment.rows.end);
                    let length = (end - row) * row_bytes;
                    self.buffer.resize(length.max(self.buffer.len()), 0);
                    let offset = (BED_MAGIC.len() + start) as u64;
                    read_at(file, &mut self.buffer[..length], offset).map_err(Error::io(path))?;
                    self.held = row..end;
                }
                &self.buffer[(row - self.held.start) * row_bytes..]
            }
        };
        let words = &mut self.words[..];
        bytemuck::cast_slice_mut(words)[..row_bytes].copy_from_slice(&source[..row_bytes]);
        if let Some(mask) = &genotypes.mask {
            genotypes.backend().run(
                #[inline(always)]
                |isa| mask.compact(isa, words),
            );
        }
        let n = genotypes.n_samples();
        let real = (1 << (n % 32 * 2)) - 1;
        words[n / 32] = words[n / 32] & real | LOW_BITS & !real;
        words[n / 32 + 1] = LOW_BITS;
        Ok(&mut words[..genotypes.row_words()])
    }

    /// Where to end a read that starts at `variant`: after the rows that follow it closely.
    fn read_ahead(&self, variant: usize, row_bytes: usize, segment_end: usize) -> usize {
        let mut last = self.genotypes.source_row(variant);
        let limit = segment_end.min(last + READ_BYTES / row_bytes);
        for next in variant + 1..self.genotypes.n_variants().min(variant + READ_BYTES) {
            let row = self.genotypes.source_row(next);
            if row < last || row >= limit || (row - last) * row_bytes > GAP_BYTES + row_bytes {
                break;
            }
            last = row;
        }
        last + 1
    }
}

impl Genotypes {
    /// Words in a row: an even number, as two words make one word of each bit plane.
    pub fn row_words(&self) -> usize {
        self.n_samples().div_ceil(64) * 2
    }

    /// Variants in one parallel task. It depends on the shape alone, never on the threads.
    pub fn task_variants(&self) -> usize {
        (TASK_BYTES / (self.row_words() * 8)).max(1)
    }

    /// Fills `width` outputs for each variant from its row, in parallel.
    /// Mark `fill` `#[inline(always)]` to have it vectorised.
    pub fn map_rows<T: Copy + Default + Send>(
        &self,
        width: usize,
        stop: &Stop,
        fill: impl Fn(usize, &mut [u64], &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let mut output = vec![T::default(); self.n_variants() * width];
        let step = self.task_variants();
        let tasks = output.par_chunks_mut(step * width).enumerate();
        tasks.try_for_each(|(task, output)| {
            let first = task * step;
            let part = self.slice(first..first + output.len() / width);
            let mut rows = Rows::new(&part);
            self.backend().run(
                #[inline(always)]
                |_| {
                    for (offset, output) in output.chunks_exact_mut(width).enumerate() {
                        stop.check()?;
                        fill(first + offset, rows.get(offset)?, output);
                    }
                    Ok(())
                },
            )
        })?;
        Ok(output)
    }

    /// The rows as a .bed holds them, with zeros for padding.
    pub fn packed(&self, stop: &Stop) -> Result<Vec<u8>> {
        let n = self.n_samples();
        self.map_rows(n.div_ceil(4), stop, |_, row, bytes: &mut [u8]| {
            if let Some(last) = row.get_mut(n / 32) {
                *last &= (1 << (n % 32 * 2)) - 1;
            }
            bytes.copy_from_slice(&bytemuck::cast_slice(row)[..bytes.len()]);
        })
    }

    /// Variants × samples, with each code replaced by its entry in `values(variant)`.
    pub fn decoded<T: Copy + Default + Send>(
        &self,
        stop: &Stop,
        values: impl Fn(usize) -> [T; 4] + Sync,
    ) -> Result<Vec<T>> {
        self.map_rows(
            self.n_samples(),
            stop,
            #[inline(always)]
            |variant, row, output| decode(row, values(variant), output),
        )
    }
}

/// Writes the value of each code of `row`, for as many samples as `output` has.
#[inline(always)]
pub fn decode<T: Copy>(row: &[u64], values: [T; 4], output: &mut [T]) {
    decode_into(row, values, output, |_, value| value);
}

/// Replaces each entry of `output` by `merge` of it and the value of its code.
#[inline(always)]
pub fn decode_into<T: Copy>(
    row: &[u64],
    values: [T; 4],
    output: &mut [T],
    merge: impl Fn(T, T) -> T,
) {
    #[inline(always)]
    fn fill<T: Copy>(codes: u32, values: [T; 4], output: &mut [T], merge: impl Fn(T, T) -> T) {
        let [both, missing, one, none] = values;
        // Selects, not a table look-up, so that the loop vectorises.
        for (lane, entry) in output.iter_mut().enumerate() {
            let odd = codes & 1 << (2 * lane) != 0;
            let low = select_unpredictable(odd, missing, both);
            let high = select_unpredictable(odd, none, one);
            let value = select_unpredictable(codes & 2 << (2 * lane) != 0, high, low);
            *entry = merge(*entry, value);
        }
    }
    let codes: &[u32] = bytemuck::cast_slice(row);
    let (whole, rest) = output.as_chunks_mut::<16>();
    for (&codes, output) in codes.iter().zip(whole.iter_mut()) {
        fill(codes, values, output, &merge);
        // Keeps the compiler from vectorising across words, which needs gathers and scatters.
        std::hint::black_box(());
    }
    if !rest.is_empty() {
        fill(codes[whole.len()], values, rest, &merge);
    }
}
