//! From a BGEN variant's probabilities to dosages of one allele.
//!
//! A dosage is twice the expected share of a sample's chromosomes that carry the allele, so a haploid
//! carrier has two copies.

use std::hint::select_unpredictable;

use super::{Compression, Format, Site};
use crate::dosages::Dosage;
use crate::formats::Fault;
use crate::formats::records::{Record, Unread, bits, damaged};
use crate::simd::Backend;

/// In a sample's byte, the flag of a missing call and the bits of its ploidy.
const IS_MISSING: u8 = 0x80;
const PLOIDY: u8 = 0x3f;
/// The most genotypes that one sample may choose from: 1,400 alleles, if it is diploid.
const MAX_GENOTYPES: usize = 1 << 20;

#[derive(Default)]
pub struct Decoder {
    zlib: Option<libdeflater::Decompressor>,
    zstd: Option<zstd::bulk::Decompressor<'static>>,
    unpacked: Vec<u8>,
}

impl Decoder {
    /// Fills `row`, which has a place for each sample of the file, from the bytes of `record`.
    pub fn dosages<T: Dosage>(
        &mut self,
        flags: u32,
        (record, bytes): (&Record, &[u8]),
        backend: Backend,
        row: &mut [T],
    ) -> Result<(), Fault> {
        let (format, mut rest) = (Format::new(flags)?, Unread(bytes));
        let listed =
            |site: &Site| (site.pos, site.alleles.len()) == (record.label, record.alleles.into());
        let site = Site::parse(&mut rest, format, row.len()).ok();
        let site = site.filter(|site| listed(site) && site.stored == rest.0.len());
        let site =
            site.ok_or("the file has changed or is damaged, or its .bgi is another file's")?;
        site.check(format, row.len())?;
        let data = self.unpack(format.compression, rest.0, site.unpacked)?;
        backend.run(
            #[inline(always)]
            |_| match format.old {
                true => {
                    three_each(data, record.allele, row);
                    Ok(())
                }
                false => Block::parse(data, record, row.len())?.dosages(row),
            },
        )
    }

    fn unpack<'a>(
        &'a mut self,
        compression: Compression,
        stored: &'a [u8],
        size: usize,
    ) -> Result<&'a [u8], Fault> {
        if compression == Compression::None {
            return Ok(stored);
        }
        self.unpacked.resize(size.max(self.unpacked.len()), 0);
        let room = &mut self.unpacked[..size];
        let written = match compression {
            Compression::Zlib => {
                let zlib = self.zlib.get_or_insert_default();
                zlib.zlib_decompress(stored, room).ok()
            }
            _ => {
                let zstd = self.zstd.get_or_insert_default();
                zstd.decompress_to_buffer(stored, room).ok()
            }
        };
        match written == Some(size) {
            true => Ok(room),
            false => Err(damaged(
                "its probabilities do not unpack; copy the file again",
            )),
        }
    }
}

/// BGEN 1.1. The three probabilities may sum to less than one, and to zero for a missing call.
#[inline(always)]
fn three_each<T: Dosage>(data: &[u8], allele: u16, row: &mut [T]) {
    for (value, three) in row
        .iter_mut()
        .zip(data.as_chunks::<2>().0.as_chunks::<3>().0)
    {
        let [first, mixed, second] = three.map(|part| f32::from(u16::from_le_bytes(part)));
        let both = if allele == 0 { first } else { second };
        *value = T::from_copies((mixed + 2.0 * both) / (first + mixed + second));
    }
}

/// BGEN 1.2 and 1.3. Each set of probabilities leaves out its last, which is what the others lack of one.
struct Block<'a> {
    samples: &'a [u8],
    phased: bool,
    width: usize,
    probabilities: &'a [u8],
    allele: usize,
    alleles: usize,
}

impl<'a> Block<'a> {
    #[inline(always)]
    fn parse(data: &'a [u8], record: &Record, n_samples: usize) -> Result<Self, Fault> {
        let (mut rest, alleles) = (Unread(data), record.alleles.into());
        if (rest.number(4)?, rest.number(2)?) != (n_samples, alleles) {
            return Err(damaged(
                "its counts of samples and alleles are not the file's",
            ));
        }
        rest.take(2)?;
        let (samples, phased, width) = (rest.take(n_samples)?, rest.number(1)?, rest.number(1)?);
        if phased > 1 || !(1..=32).contains(&width) {
            return Err(damaged("its phasing or its number of bits is unknown"));
        }
        Ok(Self {
            samples,
            phased: phased == 1,
            width,
            probabilities: rest.0,
            allele: record.allele.into(),
            alleles,
        })
    }

    #[inline(always)]
    fn dosages<T: Dosage>(&self, row: &mut [T]) -> Result<(), Fault> {
        let other_ploidy = self.samples.iter().fold(0, |any, sample| any | sample ^ 2) & PLOIDY;
        let usual = self.alleles == 2
            && other_ploidy == 0
            && self.probabilities.len() * 4 >= row.len() * self.width;
        // The first allele's copies are p(11) × 2 + p(12), or the sum over two haplotypes.
        let (weight, first) = (if self.phased { 1 } else { 2 }, self.allele == 0);
        let places = row.iter_mut().zip(self.samples);
        match self.width {
            8 if usual => {
                for ((value, sample), &pair) in places.zip(self.probabilities.as_chunks().0) {
                    let pair = u16::from_le_bytes(pair);
                    let parts = ((pair & 255) * weight + (pair >> 8)).min(510);
                    let dosage = T::from_255ths(if first { parts } else { 510 - parts });
                    *value = select_unpredictable(sample & IS_MISSING == 0, dosage, T::MISSING);
                }
            }
            16 if usual => {
                for ((value, sample), &pair) in places.zip(self.probabilities.as_chunks().0) {
                    let pair = u32::from_le_bytes(pair);
                    let parts =
                        ((pair & 0xffff) * u32::from(weight) + (pair >> 16)).min(131_070) as i32;
                    let parts = if first { parts } else { 131_070 - parts };
                    let dosage = T::from_copies(parts as f32 / 65_535.0);
                    *value = select_unpredictable(sample & IS_MISSING == 0, dosage, T::MISSING);
                }
            }
            _ => self.any_dosages(row)?,
        }
        Ok(())
    }

    /// Any ploidy, alleles and number of bits.
    fn any_dosages<T: Dosage>(&self, row: &mut [T]) -> Result<(), Fault> {
        let one = (1i64 << self.width) - 1;
        let (mut at, available) = (0, self.probabilities.len() * 8 / self.width);
        let short = || damaged("it has too few probabilities");
        // By ploidy: the allele's copies in each outcome that a set of probabilities covers.
        let mut outcomes = vec![Vec::new(); usize::from(PLOIDY) + 1];
        for (value, sample) in row.iter_mut().zip(self.samples) {
            let ploidy = usize::from(sample & PLOIDY);
            let (sets, size) = if self.phased {
                (ploidy, 1)
            } else {
                (1, ploidy)
            };
            if outcomes[size].is_empty() {
                let most = MAX_GENOTYPES.min(available - at + 1).max(self.alleles);
                outcomes[size] = self.copies_by_genotype(size, most).ok_or_else(short)?;
            }
            let (&last, stored) = outcomes[size].split_last().ok_or_else(short)?;
            if at + sets * stored.len() > available {
                return Err(short());
            }
            let mut parts = sets as i64 * i64::from(last) * one;
            for _ in 0..sets {
                for &copies in stored {
                    let chance = bits(self.probabilities, at, self.width) as i64;
                    parts += chance * (i64::from(copies) - i64::from(last));
                    at += 1;
                }
            }
            let copies = 2.0 * parts as f64 / (one * ploidy as i64) as f64;
            *value = match sample & IS_MISSING {
                0 => T::from_copies(copies.clamp(0.0, 2.0) as f32),
                _ => T::MISSING,
            };
        }
        Ok(())
    }

    /// The allele's copies in each genotype, in BGEN's order: 11, 12, 22, 13, 23, 33 and so on.
    /// `None` if there are more than `most`.
    fn copies_by_genotype(&self, ploidy: usize, most: usize) -> Option<Vec<u8>> {
        let (mut genotype, mut copies) = (vec![0; ploidy], Vec::new());
        while copies.len() < most {
            copies.push(genotype.iter().filter(|&&held| held == self.allele).count() as u8);
            let ceiling = |at: usize| genotype.get(at + 1).copied().unwrap_or(self.alleles - 1);
            let Some(at) = (0..ploidy).find(|&at| genotype[at] < ceiling(at)) else {
                return Some(copies);
            };
            genotype[at] += 1;
            genotype[..at].fill(0);
        }
        None
    }
}
