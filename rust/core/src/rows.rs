//! Reading a view of the store row by row: as 64-bit words of 32 calls, or as dosages.

use std::hint::select_unpredictable;

use rayon::prelude::*;

use crate::dosages::{Dosage, nearest_codes};
use crate::error::{Result, Stop};
use crate::formats::variant_calls::hard_call;
use crate::reader::{Place, Reader};
use crate::store::{Genotypes, Reading, pack};

/// The low bit of every code. As a word, it is 32 missing calls.
pub const LOW_BITS: u64 = 0x5555_5555_5555_5555;
/// The genotypes of one parallel task.
const TASK_BYTES: usize = 1 << 19;

/// A row of dosages, padded with missing ones to whole words of each bit plane.
#[derive(Default)]
struct Values<T> {
    /// The variant whose own dosages `view` holds.
    held: Option<usize>,
    view: Vec<T>,
    source: Vec<T>,
}

impl<T: Dosage> Values<T> {
    fn room(&mut self, genotypes: &Genotypes) -> &mut [T] {
        self.held = None;
        self.view.resize(genotypes.row_words() * 32, T::MISSING);
        &mut self.view[..genotypes.n_samples()]
    }

    fn read(&mut self, place: Place, reader: &mut Reader, words: &mut [u64]) -> Result<&[T]> {
        if self.held == Some(place.variant) {
            return Ok(&self.view);
        }
        let n = self.room(place.genotypes).len();
        let view = &mut self.view[..n];
        if let Some(samples) = &place.segment.samples {
            (self.source).resize(place.segment.source.n_samples, T::MISSING);
            reader.values(place, words, &mut self.source)?;
            samples.pick(&self.source, view);
        } else {
            reader.values(place, words, view)?;
        }
        if let Some(doubled) = &place.segment.doubled {
            for (value, &twice) in view.iter_mut().zip(&**doubled) {
                *value = select_unpredictable(twice, value.doubled(), *value);
            }
        }
        self.held = Some(place.variant);
        Ok(&self.view)
    }

    fn decode(&mut self, genotypes: &Genotypes, words: &[u64]) -> &[T] {
        let view = self.room(genotypes);
        genotypes.backend().run(
            #[inline(always)]
            |_| decode(words, T::CODES, view),
        );
        &self.view
    }
}

/// A cursor over the rows of a view, fastest when they are asked for in order.
pub struct Rows<'a> {
    genotypes: &'a Genotypes,
    reader: Reader,
    words: Vec<u64>,
    spare: Vec<u64>,
    bytes: Values<u8>,
    floats: Values<f32>,
}

impl<'a> Rows<'a> {
    pub fn new(genotypes: &'a Genotypes) -> Self {
        let sources = genotypes.segments.iter().map(|part| part.source.n_samples);
        Self {
            genotypes,
            reader: Reader::default(),
            words: vec![0; sources.fold(genotypes.n_samples(), usize::max) / 32 + 2],
            spare: Vec::new(),
            bytes: Values::default(),
            floats: Values::default(),
        }
    }

    fn place(&mut self, variant: usize) -> Place<'a> {
        self.reader.place(self.genotypes, variant)
    }

    /// One row of calls in [`Genotypes::row_words`] words. Samples past the last read as missing.
    /// A dosage gives the nearest whole number of copies.
    pub fn get(&mut self, variant: usize) -> Result<&mut [u64]> {
        let (place, genotypes) = (self.place(variant), self.genotypes);
        let (reader, words) = (&mut self.reader, &mut self.words);
        if place.is_calls() {
            reader.codes(place, words)?;
            if let Some(samples) = &place.segment.samples {
                genotypes.backend().run(
                    #[inline(always)]
                    |isa| samples.pick_codes(isa, words, &mut self.spare),
                );
            }
        } else if let Reading::Within(threshold) = place.segment.reading {
            let dosages = self.floats.read(place, reader, words)?.as_chunks::<4>().0;
            let call = |dosage| hard_call(dosage, threshold).map_or(-1, u8::cast_signed);
            for (codes, four) in bytemuck::cast_slice_mut(words).iter_mut().zip(dosages) {
                *codes = pack(four.map(call));
            }
        } else {
            let bytes = self.bytes.read(place, reader, words)?;
            genotypes.backend().run(
                #[inline(always)]
                |_| {
                    nearest_codes(
                        bytes,
                        &mut bytemuck::cast_slice_mut(words)[..bytes.len() / 4],
                    )
                },
            );
        }
        let n = genotypes.n_samples();
        let real = (1 << (n % 32 * 2)) - 1;
        words[n / 32] = words[n / 32] & real | LOW_BITS & !real;
        words[n / 32 + 1] = LOW_BITS;
        Ok(&mut words[..genotypes.row_words()])
    }

    /// One row of dosages of A1, a byte a sample: copies × 127, or 255 for a missing call. It is padded
    /// with 255 to a multiple of 64. A record is decoded once if [`Self::get`] asks for it too.
    pub fn dosages(&mut self, variant: usize) -> Result<&[u8]> {
        let place = self.place(variant);
        if place.is_calls() || place.segment.reading != Reading::Dosages {
            self.get(variant)?;
            return Ok(self.bytes.decode(self.genotypes, &self.words));
        }
        self.bytes.read(place, &mut self.reader, &mut self.words)
    }

    /// [`Self::dosages`] in copies, at the precision of the source, with NaN for a missing call.
    pub fn copies(&mut self, variant: usize) -> Result<&[f32]> {
        let place = self.place(variant);
        if place.is_calls() || place.segment.reading != Reading::Dosages {
            self.get(variant)?;
            return Ok(self.floats.decode(self.genotypes, &self.words));
        }
        self.floats.read(place, &mut self.reader, &mut self.words)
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

    /// Fills `width` outputs for each variant, in parallel. `fill` gets a cursor, the variant, and its
    /// number for that cursor. Mark it `#[inline(always)]` to have it vectorised.
    pub fn map_variants<T: Copy + Default + Send>(
        &self,
        width: usize,
        stop: &Stop,
        fill: impl Fn(&mut Rows, usize, usize, &mut [T]) -> Result<()> + Sync,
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
                        fill(&mut rows, first + offset, offset, output)?;
                    }
                    Ok(())
                },
            )
        })?;
        Ok(output)
    }

    /// Fills `width` outputs for each variant from its row of calls, in parallel.
    /// Mark `fill` `#[inline(always)]` to have it vectorised.
    pub fn map_rows<T: Copy + Default + Send>(
        &self,
        width: usize,
        stop: &Stop,
        fill: impl Fn(usize, &mut [u64], &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        self.map_variants(
            width,
            stop,
            #[inline(always)]
            |rows, variant, at, output| {
                fill(variant, rows.get(at)?, output);
                Ok(())
            },
        )
    }

    /// Variants × samples of [`Rows::dosages`].
    pub fn dosage_bytes(&self, stop: &Stop) -> Result<Vec<u8>> {
        self.map_variants(self.n_samples(), stop, |rows, _, at, output| {
            output.copy_from_slice(&rows.dosages(at)?[..output.len()]);
            Ok(())
        })
    }

    /// Variants × samples of [`Rows::copies`].
    pub fn copies(&self, stop: &Stop) -> Result<Vec<f32>> {
        self.map_variants(self.n_samples(), stop, |rows, _, at, output| {
            output.copy_from_slice(&rows.copies(at)?[..output.len()]);
            Ok(())
        })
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
    decode_into(
        row,
        values,
        output,
        #[inline(always)]
        |_, value| value,
    );
}

/// Replaces each entry of `output` by `merge` of it and the value of its code.
#[inline(always)]
pub fn decode_into<T: Copy>(
    row: &[u64],
    values: [T; 4],
    output: &mut [T],
    merge: impl Fn(T, T) -> T + Copy,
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
        fill(codes, values, output, merge);
        // Keeps the compiler from vectorising across words, which needs gathers and scatters.
        std::hint::black_box(());
    }
    if !rest.is_empty() {
        fill(codes[whole.len()], values, rest, merge);
    }
}
