//! BGEN 1.1 to 1.3: the header, and the list of variants. [`Decoder`] turns a variant into dosages.

mod probabilities;

use std::io::Write;

pub(crate) use probabilities::Decoder;

use super::records::{Unread, damaged, too_long};
use super::sites::text_field;
use super::{Fault, MAX_RECORD_BYTES};
use crate::source::{Bytes, Window};
use crate::{Result, Stop};

/// A header's number of samples sizes buffers, so it has a limit: the same as in BCF.
const MAX_SAMPLES: usize = 1 << 24;
/// Nearly every variant's ids and alleles lie within this many bytes of its start.
const SITE_BYTES: u64 = 256;
/// Variants shorter than this are read many at a time, and longer ones are skipped over.
const SHORT_VARIANT: u64 = 1 << 13;

#[derive(Clone, Copy, PartialEq)]
enum Compression {
    None,
    Zlib,
    Zstd,
}

/// What the flags of the header say.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    compression: Compression,
    /// Layout 1, of BGEN 1.1: two alleles, and three probabilities of 16 bits.
    old: bool,
}

impl Format {
    pub fn new(flags: u32) -> std::result::Result<Self, Fault> {
        let compression = match flags & 3 {
            0 => Compression::None,
            1 => Compression::Zlib,
            2 => Compression::Zstd,
            _ => return Err("its kind of compression is unknown".into()),
        };
        match flags >> 2 & 15 {
            0 => Err("this is BGEN 1.0; rewrite it as 1.2 with qctool".into()),
            layout @ (1 | 2) => Ok(Self {
                compression,
                old: layout == 1,
            }),
            layout => Err(format!("its layout, {layout}, is newer than BGEN 1.3")),
        }
    }
}

pub struct Header {
    pub flags: u32,
    pub n_samples: usize,
    pub n_variants: usize,
    /// Where the first variant starts.
    pub start: u64,
    /// The samples' ids, if the file holds them.
    pub ids: Option<Vec<String>>,
    format: Format,
}

impl Header {
    pub fn read(bytes: &Bytes) -> Result<Self> {
        let fault = |cause: Fault| bytes.fault(format_args!(", header: {cause}"));
        let (size, mut window) = (bytes.size()?, Window::default());
        let mut fixed = Unread(window.get(bytes, 0..size.min(20), || 0..size.min(20))?);
        let [offset, length, n_variants, n_samples] =
            [4; 4].map(|size| fixed.number(size).unwrap_or(0));
        let start = offset as u64 + 4;
        if !matches!(fixed.0, b"bgen" | [0, 0, 0, 0]) || !(20..=offset).contains(&length) {
            return Err(fault("this is not a BGEN file, or it is cut off".into()));
        }
        if start > size {
            return Err(fault("the file is cut off here; copy it again".into()));
        }
        if offset - length > MAX_RECORD_BYTES {
            return Err(fault(too_long()));
        }
        let rest = length as u64..start;
        let mut rest = Unread(window.get(bytes, rest.clone(), || rest)?);
        let mut parse = || {
            let flags = rest.number(4)? as u32;
            let format = Format::new(flags)?;
            if !(1..=MAX_SAMPLES).contains(&n_samples) {
                return Err(format!(
                    "it has {n_samples} samples, and may have 1 to {MAX_SAMPLES}"
                ));
            }
            let ids = (flags >> 31 == 1).then(|| sample_ids(rest, n_samples));
            Ok(Self {
                flags,
                n_samples,
                n_variants,
                start,
                ids: ids.transpose()?,
                format,
            })
        };
        parse().map_err(fault)
    }

    /// A line for each variant, or for those at `starts`: its start, length, chromosome, position and id,
    /// and its alleles between commas. No probability is decoded.
    pub fn sites(&self, bytes: &Bytes, starts: Option<&[u64]>, stop: &Stop) -> Result<Vec<u8>> {
        let (size, mut window, mut lines) = (bytes.size()?, Window::default(), Vec::new());
        let (mut next, mut length) = (self.start, 0);
        for number in 0..starts.map_or(self.n_variants, <[u64]>::len) {
            stop.check()?;
            let start = starts.map_or(next, |starts| starts[number].min(size));
            let fault = |cause: Fault| match starts {
                Some(_) => bytes.fault(format_args!(", byte {start}: {cause}")),
                None => bytes.fault(format_args!(
                    ", variant {} of {} (byte {start}): {cause}",
                    number + 1,
                    self.n_variants
                )),
            };
            let cut_off = || fault("the file is cut off or damaged here; copy it again".into());
            let ahead = if length < SHORT_VARIANT { 1 << 17 } else { 0 };
            let mut guess = SITE_BYTES;
            length = loop {
                let end = size.min(start + guess);
                let text = window.get(bytes, start..end, || start..size.min(end + ahead))?;
                let mut rest = Unread(text);
                match Site::parse(&mut rest, self.format, self.n_samples) {
                    Ok(site) => {
                        let length = (text.len() - rest.0.len() + site.stored) as u64;
                        if start + length > size {
                            return Err(cut_off());
                        }
                        site.check(self.format, self.n_samples).map_err(fault)?;
                        site.write(start, length, &mut lines);
                        break length;
                    }
                    Err(_) if end == size || guess >= MAX_RECORD_BYTES as u64 / 4 => {
                        return Err(cut_off());
                    }
                    Err(_) => guess *= 8,
                }
            };
            next = start + length;
        }
        if starts.is_none() && next != size {
            return Err(bytes.fault(format_args!(
                ", byte {next}: more follows the {} variants that its header counts; join BGEN files with \
                 cat-bgen, or give them one by one",
                self.n_variants
            )));
        }
        Ok(lines)
    }
}

fn sample_ids(mut block: Unread, n_samples: usize) -> std::result::Result<Vec<String>, Fault> {
    block.take(4)?;
    if block.number(4)? != n_samples {
        return Err("its two counts of samples differ".into());
    }
    let id = |_| {
        let length = block.number(2)?;
        Ok(String::from_utf8_lossy(block.take(length)?).into())
    };
    (0..n_samples).map(id).collect()
}

/// What stands before a variant's probabilities.
struct Site<'a> {
    id: &'a [u8],
    chrom: &'a [u8],
    pos: u32,
    alleles: Vec<&'a [u8]>,
    /// The bytes of probabilities that follow, and their size once unpacked.
    stored: usize,
    unpacked: usize,
}

impl<'a> Site<'a> {
    fn parse(
        rest: &mut Unread<'a>,
        format: Format,
        n_samples: usize,
    ) -> std::result::Result<Self, Fault> {
        let text =
            |rest: &mut Unread<'a>, size| rest.number(size).and_then(|length| rest.take(length));
        let n_samples = if format.old {
            rest.number(4)?
        } else {
            n_samples
        };
        let (other_id, rsid, chrom) = (text(rest, 2)?, text(rest, 2)?, text(rest, 2)?);
        let pos = rest.number(4)? as u32;
        let n_alleles = if format.old { 2 } else { rest.number(2)? };
        let alleles = (0..n_alleles).map(|_| text(rest, 4));
        let alleles = alleles.collect::<std::result::Result<_, _>>()?;
        let (stored, unpacked) = match (format.old, format.compression) {
            (true, Compression::None) => (6 * n_samples, 6 * n_samples),
            (true, _) => (rest.number(4)?, 6 * n_samples),
            (false, Compression::None) => rest.number(4).map(|size| (size, size))?,
            (false, _) => (rest.number(4)?.saturating_sub(4), rest.number(4)?),
        };
        let unnamed = matches!(rsid, b"" | b"." | b"NA" | b"---");
        Ok(Self {
            id: if unnamed && other_id != b"---" {
                other_id
            } else {
                rsid
            },
            chrom,
            pos,
            alleles,
            stored,
            unpacked,
        })
    }

    /// Refuses sizes that cannot be right, before anything is allocated by them.
    fn check(&self, format: Format, n_samples: usize) -> std::result::Result<(), Fault> {
        // The most that each can make of a byte.
        let ratio = match format.compression {
            Compression::None => 1,
            Compression::Zlib => 1032,
            Compression::Zstd => 1 << 15,
        };
        let fits = match format.old {
            true => self.unpacked == 6 * n_samples,
            false => self.unpacked >= 10 + n_samples,
        };
        if self.alleles.is_empty() || !fits || self.unpacked > self.stored.saturating_mul(ratio) {
            return Err(damaged("its size does not fit its samples and alleles"));
        }
        match self.unpacked.max(self.stored) > MAX_RECORD_BYTES {
            true => Err(too_long()),
            false => Ok(()),
        }
    }

    fn write(&self, start: u64, length: u64, lines: &mut Vec<u8>) {
        const WRITES: &str = "a vector takes any write";
        write!(lines, "{start}\t{length}\t").expect(WRITES);
        text_field(lines, self.chrom, b'\t');
        write!(lines, "{}\t", self.pos).expect(WRITES);
        text_field(lines, self.id, b'\t');
        for allele in &self.alleles {
            let at = lines.len();
            text_field(lines, allele, b',');
            let commas = lines[at..][..allele.len()]
                .iter_mut()
                .filter(|byte| **byte == b',');
            commas.for_each(|byte| *byte = b';');
        }
        lines.pop();
        lines.push(b'\n');
    }
}
