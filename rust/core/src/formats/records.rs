//! The index of a file whose variants are records of varying length, which are decoded where they lie.

use std::ops::Range;

use super::{Fault, MAX_RECORD_BYTES, bgen, pgen};
use crate::error::{Error, Result, require};
use crate::source::{Bytes, Layout};
use crate::store::Genotypes;

#[derive(Clone, Copy, Debug)]
pub enum Codec {
    /// With the flags of the file's header.
    Bgen(u32),
    Pgen {
        dosages: bool,
    },
}

/// One row of the store: an allele of a record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub start: u64,
    pub length: u32,
    /// In a BGEN the position, which shows a stale index. In a .pgen the record's number, from 1.
    pub label: u32,
    /// The allele that is counted, from 0, and how many the record has.
    pub allele: u16,
    pub alleles: u16,
    /// The record's type in a .pgen.
    pub kind: u8,
}

impl Record {
    pub fn extent(&self) -> Range<u64> {
        self.start..self.start + u64::from(self.length)
    }
}

pub(crate) struct Records {
    pub codec: Codec,
    pub table: Vec<Record>,
    /// For each row of a .pgen, the last up to it that stands alone.
    bases: Vec<u32>,
}

impl Records {
    pub fn has_dosages(&self) -> bool {
        !matches!(self.codec, Codec::Pgen { dosages: false })
    }

    /// The row from which this one differs, if it holds only the differences.
    #[inline]
    pub fn base(&self, row: usize) -> Option<usize> {
        let base = *self.bases.get(row)? as usize;
        (base != row).then_some(base)
    }

    /// The table for `rows` alone, which become its rows.
    pub fn only(&self, rows: &mut [u32]) -> Vec<Record> {
        let bases = rows.iter().filter_map(|&row| self.bases.get(row as usize));
        let mut needed: Vec<u32> = rows.iter().chain(bases).copied().collect();
        needed.sort_unstable();
        needed.dedup();
        for row in rows {
            *row = needed.partition_point(|other| other < row) as u32;
        }
        needed.iter().map(|&row| self.table[row as usize]).collect()
    }

    pub fn fault(&self, bytes: &Bytes, row: usize, cause: Fault) -> Error {
        let Record { start, label, .. } = self.table[row];
        let variant = match self.codec {
            Codec::Bgen(_) => "the variant at position",
            Codec::Pgen { .. } => "variant",
        };
        bytes.fault(format_args!(", {variant} {label} (byte {start}): {cause}"))
    }
}

impl Genotypes {
    /// Opens the rows in `table`, which are decoded each time that they are read.
    pub fn from_records(
        bytes: Bytes,
        codec: Codec,
        n_samples: usize,
        table: Vec<Record>,
    ) -> Result<Self> {
        let size = bytes.size()?;
        let mut bases = Vec::new();
        match codec {
            Codec::Bgen(flags) => drop(bgen::Format::new(flags).map_err(Error::Input)?),
            Codec::Pgen { .. } => {
                let mut base = 0;
                bases.extend(table.iter().zip(0..).map(|(record, row)| {
                    base = if pgen::is_relative(record) { base } else { row };
                    base
                }));
            }
        }
        require(
            (table.iter()).all(|record| record.allele < record.alleles && record.start < 1 << 62),
            "a record of the index is out of range",
        )?;
        let (n_variants, mut all) = (table.len(), table.iter());
        let odd = all.position(|record| {
            record.extent().end > size || record.length as usize > MAX_RECORD_BYTES
        });
        let records = Records {
            codec,
            table,
            bases,
        };
        if let Some(row) = odd {
            let cause = match records.table[row].extent().end > size {
                true => "the file is cut off in this variant; copy it again".into(),
                false => too_long(),
            };
            return Err(records.fault(&bytes, row, cause));
        }
        Self::single(bytes, Layout::Records(records), n_samples, n_variants)
    }
}

pub(super) fn too_long() -> Fault {
    let limit = MAX_RECORD_BYTES >> 20;
    format!("it is longer than the limit of {limit} MB")
}

pub(super) fn damaged(how: &str) -> Fault {
    format!("the record is damaged: {how}")
}

/// The unread part of a record.
#[derive(Clone, Copy)]
pub(crate) struct Unread<'a>(pub &'a [u8]);

impl<'a> Unread<'a> {
    #[inline(always)]
    pub fn take(&mut self, size: usize) -> std::result::Result<&'a [u8], Fault> {
        (self.0.split_off(..size)).ok_or_else(|| damaged("a field runs past its end"))
    }

    /// A little-endian number of this many bytes.
    #[inline(always)]
    pub fn number(&mut self, size: usize) -> std::result::Result<usize, Fault> {
        Ok(little_endian(self.take(size)?) as usize)
    }
}

#[inline(always)]
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Entry `index` of an array of numbers of `width` bits each, at most 32. Bits past its end are zero.
#[inline(always)]
pub(super) fn bits(packed: &[u8], index: usize, width: usize) -> u64 {
    let rest = packed.get(index * width / 8..).unwrap_or_default();
    let word = match rest.first_chunk() {
        Some(&word) => u64::from_le_bytes(word),
        None => little_endian(rest),
    };
    word >> (index * width % 8) & ((1 << width) - 1)
}
