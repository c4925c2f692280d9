//! The rows that a VCF or BCF record becomes: one for each ALT allele, which is A1.

use std::mem;

use super::sites::{Site, bim_line, is_unseen, trimmed};
use super::{Fault, MAX_RECORD_BYTES};
use crate::dosages::Dosage;

/// The .bed code of a missing call.
pub const MISSING: u8 = 1;
/// Set in a code by a fast path that met something it does not handle.
pub const UNUSUAL: u8 = 0x80;

/// The two alleles of a call, by number. The second may be [`SINGLE`] or [`HALF`].
pub type Pair = [u16; 2];
pub const NO_CALL: Pair = [u16::MAX; 2];
/// The call is haploid.
pub const SINGLE: u16 = u16::MAX - 1;
/// The call is diploid, and its other allele is missing.
pub const HALF: u16 = u16::MAX - 2;

/// Flags of a variant: its row is among the dosages and not in the .bed.
pub const IN_DOSAGES: u8 = 1;
/// Its values came from dosages that showed nobody as haploid.
pub const UNSCALED: u8 = 2;

/// The .bed code of 0, 1 or 2 copies of A1.
#[inline(always)]
pub fn code(copies: u8) -> u8 {
    3u8.wrapping_sub(copies).wrapping_sub(copies >> 1)
}

/// Appends the .bed row of `codes`, one byte a sample.
#[inline(always)]
pub fn pack(codes: &[u8], bed: &mut Vec<u8>) {
    // The product moves each of four codes into the top byte.
    let byte = |four: [u8; 4]| (u32::from_le_bytes(four).wrapping_mul(0x0104_1040) >> 24) as u8;
    let (fours, rest) = codes.as_chunks();
    let start = bed.len();
    bed.resize(start + fours.len(), 0);
    for (slot, &four) in bed[start..].iter_mut().zip(fours) {
        *slot = byte(four);
    }
    if !rest.is_empty() {
        bed.push(byte(std::array::from_fn(|i| {
            rest.get(i).copied().unwrap_or(0)
        })));
    }
}

/// The call of an allele dosage: the nearest of 0, 1 and 2 copies, if it is within `threshold`.
#[inline(always)]
pub fn hard_call(dosage: f32, threshold: f32) -> Option<u8> {
    let copies = ((dosage + 0.5) as u8).min(2);
    // The allowance is the step of a .pgen dosage, so that 0.9 passes at 0.1 in every format.
    ((dosage - f32::from(copies)).abs() <= threshold + 1.0 / 16384.0).then_some(copies)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Lines of a VCF, or records of a BCF.
    pub records: u64,
    pub variants: u64,
    /// Records with more than one ALT allele.
    pub multiallelic: u64,
    /// Variants whose records have neither calls nor dosages.
    pub uncalled: u64,
    /// Dosages that were turned into calls, and how many of them were too uncertain.
    pub dosages: u64,
    pub dosages_lost: u64,
    /// Records whose dosages could not be read, and whose calls were taken.
    pub unreadable: u64,
    /// Half calls that were read as haploid, and as missing.
    pub halves_haploid: u64,
    pub halves_lost: u64,
    /// Reference calls without a read, which are missing.
    pub unread: u64,
}

/// What is known of the rows of a file, or of a piece of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub tally: Tally,
    /// The flags of each variant.
    pub flags: Vec<u8>,
    /// The samples that a record on X shows as haploid. It is empty if there are none.
    pub haploid: Vec<bool>,
}

impl Summary {
    pub fn add(&mut self, other: &Self) {
        let (ours, theirs) = (&mut self.tally, &other.tally);
        ours.records += theirs.records;
        ours.variants += theirs.variants;
        ours.multiallelic += theirs.multiallelic;
        ours.uncalled += theirs.uncalled;
        ours.dosages += theirs.dosages;
        ours.dosages_lost += theirs.dosages_lost;
        ours.unreadable += theirs.unreadable;
        ours.halves_haploid += theirs.halves_haploid;
        ours.halves_lost += theirs.halves_lost;
        ours.unread += theirs.unread;
        self.flags.extend(&other.flags);
        self.add_haploid(&other.haploid);
    }

    pub fn add_haploid(&mut self, samples: &[bool]) {
        self.haploid
            .resize(self.haploid.len().max(samples.len()), false);
        (self.haploid.iter_mut().zip(samples)).for_each(|(known, shown)| *known |= shown);
    }
}

/// The rows of one piece of a file.
#[derive(Clone, Default)]
pub struct Output {
    pub bed: Vec<u8>,
    pub bim: Vec<u8>,
    pub dosages: Vec<u8>,
    pub summary: Summary,
}

/// An [`Output`], and the room in which a parser decodes a record.
#[derive(Clone)]
pub struct Rows {
    /// One for each sample.
    pub codes: Vec<u8>,
    pub pairs: Vec<Pair>,
    pub haploid: Vec<bool>,
    /// For each ALT allele in turn, one for each sample. NaN is missing.
    pub dosages: Vec<f32>,
    /// With it, dosages become hard calls.
    pub threshold: Option<f32>,
    pub output: Output,
    /// The numbers of the record's ALT alleles that become variants.
    alts: Vec<u16>,
}

impl Rows {
    pub fn new(n_samples: usize, threshold: Option<f32>) -> Self {
        Self {
            codes: vec![0; n_samples],
            pairs: vec![NO_CALL; n_samples],
            haploid: vec![false; n_samples],
            dosages: Vec::new(),
            threshold,
            output: Output::default(),
            alts: Vec::new(),
        }
    }

    pub fn tally(&mut self) -> &mut Tally {
        &mut self.output.summary.tally
    }

    /// Sets `haploid` from `pairs`, and says whether any is.
    #[inline(always)]
    pub fn mark_haploid(&mut self) -> bool {
        for (haploid, pair) in self.haploid.iter_mut().zip(&self.pairs) {
            *haploid = pair[1] == SINGLE;
        }
        self.haploid.contains(&true)
    }

    /// The rows since the last call.
    pub fn take(&mut self) -> Output {
        let fresh = Output {
            bed: Vec::with_capacity(self.output.bed.len() + self.codes.len()),
            ..Output::default()
        };
        mem::replace(&mut self.output, fresh)
    }

    /// Adds the .bim lines of `site`. One of the `add_` methods must then add its rows.
    pub fn begin(&mut self, site: &Site) -> Result<(), Fault> {
        let Output {
            bed, bim, dosages, ..
        } = &mut self.output;
        let each = self.codes.len() + site.chrom.len() + site.id.len() + site.reference.len() + 32;
        let size = site.alts.len().saturating_mul(each) + bed.len() + bim.len() + dosages.len();
        if size > MAX_RECORD_BYTES / 4 || site.alts.len() >= usize::from(HALF) {
            return Err(format!(
                "its {} ALT alleles are too many to split",
                site.alts.len()
            ));
        }
        self.alts.clear();
        for (alt, number) in site.alts.iter().zip(1..).filter(|(alt, _)| !is_unseen(alt)) {
            let (shift, reference, alt) = match site.alts.len() {
                1 => (0, site.reference, *alt),
                _ => trimmed(site.reference, alt),
            };
            bim_line(bim, site.chrom, site.id, site.pos + shift, [alt, reference]);
            self.alts.push(number);
        }
        if self.alts.is_empty() {
            bim_line(bim, site.chrom, site.id, site.pos, [b".", site.reference]);
            self.alts.push(1);
        }
        let count = self.alts.len() as u64;
        self.tally().variants += count;
        self.tally().multiallelic += u64::from(count > 1);
        Ok(())
    }

    /// Adds the row in `codes`.
    #[inline(always)]
    pub fn add_codes(&mut self) {
        pack(&self.codes, &mut self.output.bed);
        self.output.summary.flags.push(0);
    }

    /// Adds a row for each ALT of the calls in `pairs`. Any other allele counts as not this one.
    #[inline(always)]
    pub fn add_pairs(&mut self) {
        for at in 0..self.alts.len() {
            let alt = self.alts[at];
            for (slot, &pair) in self.codes.iter_mut().zip(&self.pairs) {
                *slot = copies(pair, alt).map_or(MISSING, code);
            }
            self.add_codes();
        }
    }

    /// Adds a row for each ALT of `dosages`, with these flags. Whole numbers go to the .bed.
    #[inline(always)]
    pub fn add_dosages(&mut self, flags: u8) {
        let (n, output) = (self.codes.len(), &mut self.output);
        for &alt in &self.alts {
            let dosages = &self.dosages[usize::from(alt - 1) * n..][..n];
            let fraction = |&dosage: &f32| !dosage.is_nan() & (dosage != dosage.trunc());
            let soft = dosages
                .iter()
                .fold(false, |any, dosage| any | fraction(dosage));
            if soft && self.threshold.is_none() {
                let byte = |dosage: &f32| u8::from_copies(dosage.clamp(0.0, 2.0));
                output.dosages.extend(dosages.iter().map(byte));
                output.summary.flags.push(flags | IN_DOSAGES);
                continue;
            }
            let tally = &mut output.summary.tally;
            for (slot, &dosage) in self.codes.iter_mut().zip(dosages) {
                *slot = hard_call(dosage, self.threshold.unwrap_or(0.0)).map_or(MISSING, code);
                tally.dosages += u64::from(!dosage.is_nan());
                tally.dosages_lost += u64::from(!dosage.is_nan() && *slot == MISSING);
            }
            pack(&self.codes, &mut output.bed);
            output.summary.flags.push(flags);
        }
    }

    /// Adds rows of missing calls, for a record with neither calls nor dosages.
    pub fn add_uncalled(&mut self) {
        self.pairs.fill(NO_CALL);
        self.add_pairs();
        self.tally().uncalled += self.alts.len() as u64;
    }
}

/// The copies of `alt` in a call. A haploid one counts twice, and half a call is no call.
#[inline(always)]
pub fn copies([a, b]: Pair, alt: u16) -> Option<u8> {
    let b = if b == SINGLE { a } else { b };
    (b < HALF).then_some(u8::from(a == alt) + u8::from(b == alt))
}

/// A call from its one or two alleles, where `None` is a missing one.
#[inline(always)]
pub fn pair(first: Option<u64>, second: Option<Option<u64>>, n_alts: usize) -> Result<Pair, Fault> {
    if let Some(allele) = first
        .max(second.flatten())
        .filter(|&allele| allele > n_alts as u64)
    {
        return Err(format!(
            "has allele {allele}, but the record has {n_alts} ALT"
        ));
    }
    Ok(match (first, second) {
        (Some(a), Some(Some(b))) => [a as u16, b as u16],
        (Some(a), None) => [a as u16, SINGLE],
        (Some(a), Some(None)) | (None, Some(Some(a))) => [a as u16, HALF],
        (None, _) => NO_CALL,
    })
}

pub const POLYPLOID: &str = "has more than two alleles; only haploid and diploid calls can be read";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_sample_takes_the_lowest_bits() {
        let mut bed = Vec::new();
        pack(&[code(2), MISSING, code(1), code(0), code(1)], &mut bed);
        assert_eq!(bed, [0b11_10_01_00, 0b10]);
    }

    #[test]
    fn a_dosage_at_the_threshold_is_called() {
        let calls = [0.1, 0.11, 0.9, 1.1, 1.5, 1.9, f32::NAN].map(|d| hard_call(d, 0.1));
        assert_eq!(
            calls,
            [Some(0), None, Some(1), Some(1), None, Some(2), None]
        );
    }
}
