//! BCF 2, the binary form of VCF. Of the header, only the samples and the two dictionaries are read.

use foldhash::{HashMap, HashMapExt};

use super::calls::{MISSING, NO_CALL, POLYPLOID, Rows, UNUSUAL, code, pair};
use super::fields::{Fields, KEYS, Key, add_record};
use super::pipeline::Records;
use super::records::{Unread, damaged};
use super::sites::Site;
use super::stream::cut_off;
use super::vcf::sample_names;
use super::{Fault, digits, shown};
use crate::simd::Backend;

pub const MAGIC: &[u8] = b"BCF\x02";
/// The magic, the minor version and the length of the header's text.
pub const PREFIX_BYTES: usize = 9;

const INT8: u8 = 1;
const INT16: u8 = 2;
const INT32: u8 = 3;
const FLOAT: u8 = 5;
const CHAR: u8 = 7;
/// The NaN that follows the last of a sample's floats.
const FLOAT_PADDING: u32 = 0x7f80_0002;

pub struct Bcf {
    pub samples: Vec<String>,
    contigs: HashMap<i64, Vec<u8>>,
    /// The number of each of [`KEYS`].
    keys: [Option<i64>; KEYS.len()],
    backend: Backend,
}

/// The value of `key` in the inside of a header line such as `ID=GT,Description="a, b",IDX=3`.
fn attribute<'a>(inside: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    let (mut quoted, mut escaped) = (false, false);
    let mut attributes = inside.split(|&byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        byte == b',' && !quoted
    });
    attributes.find_map(|text| text.trim_ascii().strip_prefix(key)?.strip_prefix(b"="))
}

impl Bcf {
    pub fn new(header: &[u8], backend: Backend) -> Result<Self, Fault> {
        // Records refer to names by number: the IDX of their line, or else their order.
        let mut contigs = HashMap::new();
        let mut keys: HashMap<&[u8], i64> = [(&b"PASS"[..], 0)].into_iter().collect();
        for line in header.split(|&byte| byte == b'\n' || byte == 0) {
            if line.starts_with(b"#CHROM") {
                return Ok(Self {
                    samples: sample_names(line)?,
                    contigs,
                    keys: KEYS.map(|key| keys.get(key).copied()),
                    backend,
                });
            }
            let Some(at) = memchr::memmem::find(line, b"=<") else {
                continue;
            };
            let inside = line[at + 2..].trim_ascii_end();
            let inside = inside.strip_suffix(b">").unwrap_or(inside);
            let Some(id) = attribute(inside, b"ID") else {
                continue;
            };
            let index = attribute(inside, b"IDX")
                .and_then(digits)
                .map(|index| index as i64);
            match &line[..at] {
                b"##contig" => {
                    contigs.insert(index.unwrap_or(contigs.len() as i64), id.to_vec());
                }
                b"##FILTER" | b"##INFO" | b"##FORMAT" => {
                    let next = keys.len() as i64;
                    keys.entry(id).or_insert(index.unwrap_or(next));
                }
                _ => {}
            }
        }
        Err("it has no #CHROM line".into())
    }

    #[inline(always)]
    fn parse_record(
        &self,
        mut shared: Unread,
        mut own: Unread,
        rows: &mut Rows,
    ) -> Result<(), Fault> {
        let [contig, pos, _, _, sizes, counts] = shared.words()?;
        let (n_alleles, n_samples, n_fields) =
            (sizes >> 16, counts as usize & 0xff_ffff, counts >> 24);
        if n_samples != self.samples.len() || own.0.len() < n_samples {
            let (found, named) = (n_samples.min(own.0.len()), self.samples.len());
            return Err(format!(
                "found {found} genotypes, but the header names {named} samples"
            ));
        }
        let chrom = self.contigs.get(&contig.into());
        let chrom = chrom
            .ok_or_else(|| format!("its chromosome, number {contig}, is not in the header"))?;
        let (id, reference) = (shared.text()?, shared.text()?);
        let mut alts = (1..n_alleles)
            .map(|_| shared.text())
            .collect::<Result<Vec<_>, _>>()?;
        if alts.is_empty() {
            alts.push(b".");
        }
        let site = Site {
            chrom,
            pos: i64::from(pos as i32) + 1,
            id,
            reference,
            alts,
        };
        let mut record = Record {
            samples: &self.samples,
            fields: [None; KEYS.len()],
        };
        for _ in 0..n_fields {
            let (key, values) = (Some(own.integer()?), own.values(n_samples)?);
            if let Some(at) = self.keys.iter().position(|&known| known == key) {
                record.fields[at] = Some(values).filter(|values| values.count > 0);
            }
        }
        add_record(&site, &record, rows)
    }
}

/// The samples' values under each of [`KEYS`].
struct Record<'a> {
    samples: &'a [String],
    fields: [Option<Values<'a>>; KEYS.len()],
}

impl Fields for Record<'_> {
    #[inline(always)]
    fn has(&self, key: Key) -> bool {
        self.fields[key as usize].is_some()
    }

    #[inline(always)]
    fn plain_codes(&self, codes: &mut [u8]) -> bool {
        match self.fields[Key::Gt as usize] {
            Some(gt) if (gt.kind, gt.count) == (INT8, 2) => plain_codes(gt.bytes, codes),
            _ => false,
        }
    }

    #[inline(always)]
    fn read_pairs(&self, n_alts: usize, rows: &mut Rows) -> Result<(), Fault> {
        match self.fields[Key::Gt as usize] {
            Some(gt) if gt.kind == INT8 => self.pairs_of::<1>(gt, n_alts, rows),
            Some(gt) if gt.kind == INT16 => self.pairs_of::<2>(gt, n_alts, rows),
            Some(gt) if gt.kind == INT32 => self.pairs_of::<4>(gt, n_alts, rows),
            _ => Err(damaged("its GT field is not whole numbers")),
        }
    }

    fn may_lack_reads(&self) -> bool {
        self.fields[Key::Dp as usize].is_some_and(|dp| match dp.kind {
            INT16 => dp.bytes.as_chunks().0.contains(&[0, 0]),
            _ => dp.bytes.contains(&0),
        })
    }

    #[inline(always)]
    fn read_numbers(
        &self,
        key: Key,
        mut visit: impl FnMut(usize, &[f32]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Some(field) = self.fields[key as usize] else {
            return Ok(());
        };
        let size = field.bytes.len() / self.samples.len();
        let (width, mut values) = (size / field.count, Vec::new());
        for (sample, own) in field.bytes.chunks_exact(size).enumerate() {
            values.clear();
            match field.kind {
                FLOAT => {
                    let words = own
                        .as_chunks()
                        .0
                        .iter()
                        .map(|&word| u32::from_le_bytes(word));
                    values.extend(
                        words
                            .take_while(|&word| word != FLOAT_PADDING)
                            .map(f32::from_bits),
                    );
                }
                CHAR => return Err("its dosages are text, and not numbers".into()),
                _ => {
                    let missing = -1i64 << (8 * width - 1);
                    let whole = own
                        .chunks(width)
                        .map(signed)
                        .take_while(|&value| value != missing + 1);
                    values.extend(whole.map(|value| {
                        if value == missing {
                            f32::NAN
                        } else {
                            value as f32
                        }
                    }));
                }
            }
            visit(sample, &values).map_err(|cause| self.fault(sample, cause))?;
        }
        Ok(())
    }
}

impl Record<'_> {
    fn fault(&self, sample: usize, cause: Fault) -> Fault {
        format!("sample {} {cause}", shown(self.samples[sample].as_bytes()))
    }

    #[inline(always)]
    fn pairs_of<const WIDTH: usize>(
        &self,
        gt: Values,
        n_alts: usize,
        rows: &mut Rows,
    ) -> Result<(), Fault> {
        // The lowest value means missing. The next pads a short call, and is no allele at all.
        let padding = (-1i64 << (8 * WIDTH - 1)) + 1;
        let calls = gt.bytes.as_chunks::<WIDTH>().0.chunks_exact(gt.count);
        for (sample, (call, slot)) in calls.zip(&mut rows.pairs).enumerate() {
            let values = call
                .iter()
                .map(|value| signed(value))
                .take_while(|&value| value != padding);
            let mut alleles = values.map(|value| (value >= 2).then(|| (value >> 1) as u64 - 1));
            let first = alleles.next().flatten();
            let second = alleles.next();
            let called = match alleles.next() {
                None => pair(first, second, n_alts),
                Some(third) if first.or(second.flatten()).or(third).is_none() => Ok(NO_CALL),
                Some(_) => Err(POLYPLOID.into()),
            };
            *slot = called.map_err(|cause| self.fault(sample, cause))?;
        }
        Ok(())
    }
}

/// Fills `codes` if every call is diploid, and missing or of REF and the first ALT.
#[inline(always)]
fn plain_codes(calls: &[u8], codes: &mut [u8]) -> bool {
    for (slot, &call) in codes.iter_mut().zip(calls.as_chunks::<2>().0) {
        // Each is 0 for missing, 1 for REF and 2 for ALT, once the phase bit is gone.
        let both = u16::from_le_bytes(call) >> 1 & 0x7f7f;
        let (a, b) = (both as u8, (both >> 8) as u8);
        let called = if a.max(b) == 0 {
            MISSING
        } else {
            code((a + b).wrapping_sub(2))
        };
        *slot = if a.max(b) > 2 || (a == 0) != (b == 0) {
            UNUSUAL
        } else {
            called
        };
    }
    codes.iter().fold(0, |all, code| all | code) & UNUSUAL == 0
}

/// The shared part and the samples' part of the record that starts `bytes`, if it is whole.
fn record(bytes: &[u8]) -> Option<(Unread<'_>, Unread<'_>)> {
    let (sizes, rest) = bytes.split_first_chunk::<8>()?;
    let sizes = u64::from_le_bytes(*sizes);
    let (shared, rest) = rest.split_at_checked(sizes as u32 as usize)?;
    Some((Unread(shared), Unread(rest.get(..(sizes >> 32) as usize)?)))
}

impl Records for Bcf {
    fn place(&self, done: u64) -> String {
        format!("record {}", done + 1)
    }

    fn whole(&self, bytes: &[u8], _seen: usize) -> usize {
        let mut end = 0;
        while let Some((shared, own)) = record(&bytes[end..]) {
            end += 8 + shared.0.len() + own.0.len();
        }
        end
    }

    fn parse(&self, mut bytes: &[u8], rows: &mut Rows) -> Result<(), Fault> {
        self.backend.run(
            #[inline(always)]
            |_| {
                while !bytes.is_empty() {
                    let (shared, own) = record(bytes).ok_or_else(|| cut_off("in this record"))?;
                    bytes = &bytes[8 + shared.0.len() + own.0.len()..];
                    self.parse_record(shared, own, rows)?;
                    rows.tally().records += 1;
                }
                Ok(())
            },
        )
    }
}

/// A little-endian signed integer of 1, 2 or 4 bytes.
#[inline(always)]
fn signed(bytes: &[u8]) -> i64 {
    let value = bytes
        .iter()
        .rev()
        .fold(0i64, |value, &byte| value << 8 | i64::from(byte));
    let unused = 64 - 8 * bytes.len();
    value << unused >> unused
}

/// `count` values of one kind, for the site or for each sample.
#[derive(Clone, Copy)]
struct Values<'a> {
    kind: u8,
    count: usize,
    bytes: &'a [u8],
}

impl<'a> Unread<'a> {
    fn words<const N: usize>(&mut self) -> Result<[u32; N], Fault> {
        let words = self.take(4 * N)?.as_chunks().0;
        Ok(std::array::from_fn(|at| u32::from_le_bytes(words[at])))
    }

    fn integer(&mut self) -> Result<i64, Fault> {
        match self.take(1)?[0].wrapping_sub(0x10) {
            kind @ INT8..=INT32 => Ok(signed(self.take(1 << (kind - 1))?)),
            _ => Err(damaged("a whole number was expected")),
        }
    }

    fn values(&mut self, repeats: usize) -> Result<Values<'a>, Fault> {
        let descriptor = self.take(1)?[0];
        let (kind, count) = match descriptor >> 4 {
            15 => (
                descriptor & 15,
                usize::try_from(self.integer()?).unwrap_or(usize::MAX),
            ),
            count => (descriptor & 15, count.into()),
        };
        let width = match kind {
            0 => {
                return Ok(Values {
                    kind,
                    count: 0,
                    bytes: &[],
                });
            }
            INT8 | CHAR => 1,
            INT16 => 2,
            INT32 | FLOAT => 4,
            _ => return Err(damaged("a field has an unknown type")),
        };
        let bytes = self.take(count.saturating_mul(width).saturating_mul(repeats))?;
        Ok(Values { kind, count, bytes })
    }

    fn text(&mut self) -> Result<&'a [u8], Fault> {
        match self.values(1)? {
            Values {
                kind: CHAR | 0,
                bytes,
                ..
            } => Ok(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)),
            _ => Err(damaged("text was expected")),
        }
    }
}
