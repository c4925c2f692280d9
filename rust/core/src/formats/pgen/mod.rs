//! PLINK 2's .pgen: the header, which lists every record's type and length.

mod tracks;

pub(crate) use tracks::{count_allele, dosages, main_track};

use super::Fault;
use super::records::{Codec, Record, bits, little_endian};
use crate::source::{BED_MAGIC, Bytes, Window};
use crate::{Genotypes, Result};

/// The header lists this many variants at a time.
const BLOCK: usize = 1 << 16;
/// The magic, the mode, the two counts and a byte that says how the rest is written.
const FIXED_BYTES: u64 = 12;

/// Bits of a record's type, above the three that say how its main track is packed.
const MORE_ALLELES: u8 = 0x08;
const PHASED: u8 = 0x10;
const DOSAGES: u8 = 0x60;

/// Whether a record holds only its differences from the last that does not.
pub(super) fn is_relative(record: &Record) -> bool {
    record.kind & 6 == 2
}

/// Opens a .pgen whose .pvar lists this many `alleles` at each site, as a row for each ALT allele.
/// `outside` opens the .pgi, for a file whose header is there. `None` for a .bed under another name.
pub fn open(
    bytes: Bytes,
    outside: impl FnOnce() -> Result<Bytes>,
    n_samples: usize,
    alleles: &[u16],
) -> Result<Option<Genotypes>> {
    let (size, mut window) = (bytes.size()?, Window::default());
    let mode = match *window.get(&bytes, 0..size.min(3), || 0..size.min(3))? {
        [a, b, mode] if [a, b] == BED_MAGIC[..2] => mode,
        _ => return Err(bytes.fault(": not a .pgen file: it does not start with bytes 6c 1b")),
    };
    let index = match mode {
        0 | 1 => return Ok(None),
        0x02..=0x04 | 0x10 | 0x11 => None,
        0x20 | 0x21 => Some(outside()?),
        _ => {
            return Err(bytes.fault(format_args!(
                ", header: its storage mode, {mode:#04x}, is unknown"
            )));
        }
    };
    let mut header = Header {
        bytes: index.as_ref().unwrap_or(&bytes),
        window: Window::default(),
        at: 0,
    };
    let fixed = header.take(FIXED_BYTES as usize)?;
    let (shape, control) = ([&fixed[7..11], &fixed[3..7]].map(little_endian), fixed[11]);
    if index.is_some() && fixed[..3] != [BED_MAGIC[0], BED_MAGIC[1], mode + 0x10] {
        return Err(header.fault("this is not the index of a .pgen".into()));
    }
    if shape != [n_samples as u64, alleles.len() as u64] {
        return Err(header.fault(format!(
            "it has {} samples and {} variants, but the .psam has {n_samples} and the .pvar {}; one is \
             cut off, or the three do not belong together",
            shape[0],
            shape[1],
            alleles.len()
        )));
    }
    let sites = match mode {
        0x02..=0x04 => fixed_width(mode, control, n_samples, alleles.len()),
        _ => header.records(control, alleles.len(), index.is_none())?,
    };
    // Only modes with extensions have anything after the last record.
    let end = sites.last().map_or(size, |last| last.extent().end);
    if end < size && !matches!(mode, 0x11 | 0x21) {
        return Err(header.fault(format!(
            "its variants end at byte {end}, but the file has {size}"
        )));
    }
    let mut table = Vec::with_capacity(sites.len());
    for ((site, &alleles), label) in sites.into_iter().zip(alleles).zip(1..) {
        let cause = match alleles {
            ..=2 if site.kind & MORE_ALLELES != 0 => "it has more ALT alleles than the .pvar lists",
            3.. if site.kind & DOSAGES != 0 => "PLINK defines no dosages for several ALT alleles",
            _ => {
                let row = |allele| Record {
                    label,
                    allele,
                    alleles,
                    ..site
                };
                table.extend((1..alleles).map(row));
                continue;
            }
        };
        return Err(bytes.fault(format_args!(", variant {label}: {cause}")));
    }
    let dosages = table.iter().any(|record| record.kind & DOSAGES != 0);
    Genotypes::from_records(bytes, Codec::Pgen { dosages }, n_samples, table).map(Some)
}

/// The bytes of the flags that mark REF alleles as provisional, where the header has them.
fn flag_bytes(control: u8, n_variants: usize) -> usize {
    usize::from(control >> 6 == 3) * n_variants.div_ceil(8)
}

fn fixed_width(mode: u8, control: u8, n_samples: usize, n_variants: usize) -> Vec<Record> {
    let extra = usize::from(mode - 2);
    let length = n_samples.div_ceil(4) + 2 * n_samples * extra;
    let first = FIXED_BYTES + flag_bytes(control, n_variants) as u64;
    let record = |variant| Record {
        start: first + variant * length as u64,
        length: length.try_into().unwrap_or(u32::MAX),
        kind: [0, 0x40, 0xc0][extra],
        ..Record::default()
    };
    (0..n_variants as u64).map(record).collect()
}

struct Header<'a> {
    bytes: &'a Bytes,
    window: Window,
    at: u64,
}

impl Header<'_> {
    fn fault(&self, cause: Fault) -> crate::Error {
        self.bytes.fault(format_args!(", header: {cause}"))
    }

    fn take(&mut self, size: usize) -> Result<&[u8]> {
        let span = self.at..self.at + size as u64;
        if span.end > self.bytes.size()? {
            return Err(self.fault("the file is cut off here; copy it again".into()));
        }
        self.at = span.end;
        self.window.get(self.bytes, span.clone(), || span)
    }

    /// The records of a file in which their lengths vary. `inside` says that they follow this header.
    fn records(&mut self, control: u8, n_variants: usize, inside: bool) -> Result<Vec<Record>> {
        if control & 8 != 0 {
            return Err(self.fault("its way of listing variants is unknown".into()));
        }
        let (kind_bits, length_bytes) = (4 << (control >> 2 & 1), usize::from(control & 3) + 1);
        let offsets = self.take(8 * n_variants.div_ceil(BLOCK))?.chunks(8);
        let offsets: Vec<u64> = offsets.map(little_endian).collect();
        let mut records: Vec<Record> = Vec::with_capacity(n_variants);
        for &offset in &offsets {
            let count = BLOCK.min(n_variants - records.len());
            let (kind_bytes, mut start) = ((count * kind_bits).div_ceil(8), offset);
            let unused = count * usize::from(control >> 4 & 3) + flag_bytes(control, count);
            let (first, before) = (records.len(), records.last().map(|last| last.extent().end));
            if offset >= 1 << 60 || before.is_some_and(|end| end != offset) {
                return Err(self.fault(format!("it is damaged at variant {}", first + 1)));
            }
            let listed = self.take(kind_bytes + count * length_bytes + unused)?;
            let (kinds, lengths) = listed.split_at(kind_bytes);
            records.extend((0..count).map(|at| {
                let length = bits(lengths, at, 8 * length_bytes);
                start += length;
                Record {
                    start: start - length,
                    length: length as u32,
                    kind: bits(kinds, at, kind_bits) as u8,
                    ..Record::default()
                }
            }));
            if is_relative(&records[first]) {
                return Err(self.fault(format!("it is damaged at variant {}", first + 1)));
            }
        }
        match inside && offsets.first().is_some_and(|&first| first < self.at) {
            true => Err(self.fault("it is damaged: the first variant lies inside it".into())),
            false => Ok(records),
        }
    }
}
