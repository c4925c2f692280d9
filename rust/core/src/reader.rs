//! Reading and decoding the rows of a source, for all of its samples.

use std::ops::Range;

use crate::dosages::Dosage;
use crate::error::Result;
use crate::formats::records::{Codec, Records, Unread};
use crate::formats::{bgen, pgen};
use crate::rows::decode;
use crate::source::{Layout, Window};
use crate::store::{Genotypes, Segment};

/// One read of a file covers at most this much, so that it stays in the cache.
const READ_BYTES: usize = 1 << 17;
/// Reading through a gap of this size costs about as much as another system call.
const GAP_BYTES: usize = 1 << 13;

/// A variant of a view, with where it lies.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub genotypes: &'a Genotypes,
    pub variant: usize,
    pub segment: &'a Segment,
    /// The row of the segment's source.
    row: usize,
}

impl<'a> Place<'a> {
    #[inline]
    fn bytes<'b>(self, window: &'b mut Window) -> Result<&'b [u8]>
    where
        'a: 'b,
    {
        let source = &self.segment.source;
        window.get(&source.bytes, source.extent(self.row), || self.read_ahead())
    }

    /// Whether the row is hard calls from its source to the view.
    pub fn is_calls(self) -> bool {
        !self.segment.source.has_dosages() && self.segment.doubled.is_none()
    }

    /// What one read should cover: this row, and those of the view that follow it closely.
    fn read_ahead(self) -> Range<u64> {
        let Self {
            genotypes, segment, ..
        } = self;
        let mut span = segment.source.extent(self.row);
        for next in self.variant + 1..genotypes.n_variants().min(self.variant + READ_BYTES) {
            let Some(row) = segment.source_row(genotypes.row(next)) else {
                break;
            };
            let next = segment.source.extent(row);
            let near = (span.start..=span.end + GAP_BYTES as u64).contains(&next.start);
            if !near || next.end > span.start + READ_BYTES as u64 {
                break;
            }
            span.end = span.end.max(next.end);
        }
        span
    }
}

#[derive(Default)]
pub struct Reader {
    segment: usize,
    window: Window,
    bgen: bgen::Decoder,
    /// The codes of a .pgen record that others refer to, and where it starts.
    base: Vec<u64>,
    base_start: Option<u64>,
}

impl Reader {
    #[inline]
    pub fn place<'a>(&mut self, genotypes: &'a Genotypes, variant: usize) -> Place<'a> {
        let (at, row) = genotypes.locate(variant);
        if at != self.segment {
            (self.segment, self.base_start) = (at, None);
            self.window.clear();
        }
        Place {
            genotypes,
            variant,
            segment: &genotypes.segments[at],
            row,
        }
    }

    /// The codes of a row of hard calls.
    pub fn codes(&mut self, place: Place, words: &mut [u64]) -> Result<()> {
        if let Layout::Records(records) = &place.segment.source.layout {
            return self.pgen(place, records, words).map(drop);
        }
        let bytes = place.bytes(&mut self.window)?;
        bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    /// The dosages of any row. `words` is room for its codes.
    pub fn values<T: Dosage>(
        &mut self,
        place: Place,
        words: &mut [u64],
        row: &mut [T],
    ) -> Result<()> {
        let (source, backend) = (&place.segment.source, place.genotypes.backend());
        match &source.layout {
            Layout::Calls(_) => {
                self.codes(place, words)?;
                decode(words, T::CODES, row);
            }
            Layout::Dosages => {
                let bytes = place.bytes(&mut self.window)?;
                backend.run(
                    #[inline(always)]
                    |_| {
                        for (value, &byte) in row.iter_mut().zip(bytes) {
                            *value = T::from_byte(byte);
                        }
                    },
                );
            }
            Layout::Records(records) => {
                let record = &records.table[place.row];
                let decoded = if let Codec::Bgen(flags) = records.codec {
                    let bytes = place.bytes(&mut self.window)?;
                    self.bgen.dosages(flags, (record, bytes), backend, row)
                } else {
                    let rest = self.pgen(place, records, words)?;
                    backend.run(
                        #[inline(always)]
                        |_| pgen::dosages(rest, record.kind, words, row),
                    )
                };
                decoded.map_err(|cause| records.fault(&source.bytes, place.row, cause))?;
            }
        }
        Ok(())
    }

    /// Decodes the calls of a .pgen record, and returns what follows its main track.
    fn pgen<'a>(
        &'a mut self,
        place: Place<'a>,
        records: &Records,
        words: &mut [u64],
    ) -> Result<Unread<'a>> {
        let (source, record) = (&place.segment.source, &records.table[place.row]);
        let (n, used) = (source.n_samples, source.n_samples.div_ceil(32));
        let main_track = |mut rest: Unread<'_>, row: usize, words: &mut [u64]| {
            let decoded = place.genotypes.backend().run(
                #[inline(always)]
                |_| pgen::main_track(&mut rest, records.table[row].kind, n, words),
            );
            decoded.map_err(|cause| records.fault(&source.bytes, row, cause))?;
            Ok(rest.0.len())
        };
        if let Some(row) = records.base(place.row) {
            let base = source.extent(row);
            if self.base_start != Some(base.start) {
                let around = || match place.read_ahead() {
                    ahead if ahead.start <= base.end + GAP_BYTES as u64 => {
                        base.start..ahead.end.max(base.end)
                    }
                    _ => base.clone(),
                };
                let bytes = self.window.get(&source.bytes, base.clone(), around)?;
                self.base_start = None;
                self.base.resize(used, 0);
                main_track(Unread(bytes), row, &mut self.base)?;
                self.base_start = Some(base.start);
            }
            words[..used].copy_from_slice(&self.base);
        }
        let bytes = place.bytes(&mut self.window)?;
        let rest = Unread(&bytes[bytes.len() - main_track(Unread(bytes), place.row, words)?..]);
        if records.base(place.row + 1) == Some(place.row) {
            words[..used].clone_into(&mut self.base);
            self.base_start = Some(record.start);
        }
        if record.alleles > 2 {
            pgen::count_allele(rest, record, n, &mut words[..used])
                .map_err(|cause| records.fault(&source.bytes, place.row, cause))?;
        }
        Ok(rest)
    }
}
