//! From the calls of a VCF or BCF record to .bed rows: one for each ALT allele, which is A1.

use std::io::Write;
use std::mem;

use super::{Fault, MAX_RECORD_BYTES};

/// The .bed code of a missing call.
pub const MISSING: u8 = 1;
/// Set in a code by a fast path that met something it does not handle.
pub const UNUSUAL: u8 = 0x80;

/// The two alleles of a call, by number. A haploid call has the same one twice.
pub type Pair = [u16; 2];
pub const NO_CALL: Pair = [u16::MAX; 2];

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
    /// Variants whose records have neither GT nor DS.
    pub uncalled: u64,
    /// Dosages that were turned into calls, and how many of them were too uncertain.
    pub dosages: u64,
    pub dosages_lost: u64,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.records += other.records;
        self.variants += other.variants;
        self.multiallelic += other.multiallelic;
        self.uncalled += other.uncalled;
        self.dosages += other.dosages;
        self.dosages_lost += other.dosages_lost;
    }
}

/// A record apart from its calls.
pub struct Site<'a> {
    pub chrom: &'a [u8],
    pub pos: i64,
    pub id: &'a [u8],
    pub reference: &'a [u8],
    /// Never empty: a site with no ALT has ".".
    pub alts: Vec<&'a [u8]>,
}

/// Appends a line of a .bim. PLINK splits it at any white space, so the fields may hold none.
pub fn bim_line(bim: &mut Vec<u8>, chrom: &[u8], id: &[u8], pos: i64, alleles: [&[u8]; 2]) {
    let field = |bim: &mut Vec<u8>, text: &[u8], end: u8| {
        let text = if text.is_empty() { b"." } else { text };
        bim.extend(
            text.iter()
                .map(|&byte| if byte <= b' ' { b'_' } else { byte }),
        );
        bim.push(end);
    };
    field(bim, chrom, b'\t');
    field(bim, id, b'\t');
    write!(bim, "0\t{pos}\t").expect("a vector takes any write");
    field(bim, alleles[0], b'\t');
    field(bim, alleles[1], b'\n');
}

/// The rows of one piece of a file, and the room in which a parser decodes a record.
#[derive(Clone)]
pub struct Rows {
    /// One for each sample.
    pub codes: Vec<u8>,
    /// One for each sample.
    pub pairs: Vec<Pair>,
    /// For each ALT allele in turn, one for each sample. NaN is missing.
    pub dosages: Vec<f32>,
    pub tally: Tally,
    threshold: f32,
    bed: Vec<u8>,
    bim: Vec<u8>,
}

impl Rows {
    pub fn new(n_samples: usize, threshold: f32) -> Self {
        Self {
            codes: vec![0; n_samples],
            pairs: vec![NO_CALL; n_samples],
            dosages: Vec::new(),
            tally: Tally::default(),
            threshold,
            bed: Vec::new(),
            bim: Vec::new(),
        }
    }

    /// The .bed rows, .bim lines and counts since the last call.
    pub fn take(&mut self) -> (Vec<u8>, Vec<u8>, Tally) {
        let room = Vec::with_capacity(self.bed.len() + self.codes.len());
        let bed = mem::replace(&mut self.bed, room);
        (bed, mem::take(&mut self.bim), mem::take(&mut self.tally))
    }

    /// Adds the .bim lines of `site`. One of the `add_` methods must then add its rows.
    pub fn begin(&mut self, site: &Site) -> Result<(), Fault> {
        let each = self.codes.len() + site.chrom.len() + site.id.len() + site.reference.len() + 32;
        let size = site.alts.len().saturating_mul(each) + self.bed.len() + self.bim.len();
        if size > MAX_RECORD_BYTES / 4 || site.alts.len() >= usize::from(u16::MAX) {
            return Err(format!(
                "its {} ALT alleles are too many to split",
                site.alts.len()
            ));
        }
        for alt in &site.alts {
            bim_line(
                &mut self.bim,
                site.chrom,
                site.id,
                site.pos,
                [alt, site.reference],
            );
        }
        self.tally.variants += site.alts.len() as u64;
        self.tally.multiallelic += u64::from(site.alts.len() > 1);
        Ok(())
    }

    /// Adds the row in `codes`.
    #[inline(always)]
    pub fn add_codes(&mut self) {
        pack(&self.codes, &mut self.bed);
    }

    /// Adds a row for each ALT of the calls in `pairs`. Any other allele counts as not this one.
    #[inline(always)]
    pub fn add_pairs(&mut self, n_alts: usize) {
        for alt in 1..=n_alts as u16 {
            for (slot, &[a, b]) in self.codes.iter_mut().zip(&self.pairs) {
                let called = code(u8::from(a == alt) + u8::from(b == alt));
                *slot = if a == u16::MAX { MISSING } else { called };
            }
            self.add_codes();
        }
    }

    pub fn any_pair_called(&self) -> bool {
        self.pairs.iter().any(|&pair| pair != NO_CALL)
    }

    pub fn clear_dosages(&mut self, n_alts: usize) {
        self.dosages.clear();
        self.dosages.resize(n_alts * self.codes.len(), f32::NAN);
    }

    /// Adds a row for each ALT of `dosages`.
    #[inline(always)]
    pub fn add_dosages(&mut self) -> Result<(), Fault> {
        // Imputation rounds each genotype's probability, so their sum may pass 2 by a little.
        if let Some(dosage) = self.dosages.iter().find(|&&d| (d - 1.0).abs() > 1.05) {
            return Err(format!("the dosage {dosage} is not between 0 and 2"));
        }
        for dosages in self.dosages.chunks(self.codes.len()) {
            for (slot, &dosage) in self.codes.iter_mut().zip(dosages) {
                *slot = hard_call(dosage, self.threshold).map_or(MISSING, code);
                self.tally.dosages += u64::from(!dosage.is_nan());
                self.tally.dosages_lost += u64::from(!dosage.is_nan() && *slot == MISSING);
            }
            pack(&self.codes, &mut self.bed);
        }
        Ok(())
    }

    /// Adds rows of missing calls, for a record with neither GT nor DS.
    pub fn add_uncalled(&mut self, n_alts: usize) {
        self.pairs.fill(NO_CALL);
        self.add_pairs(n_alts);
        self.tally.uncalled += n_alts as u64;
    }
}

/// A call from its alleles, where `None` is a missing one. Half a call is no call.
#[inline(always)]
pub fn pair(alleles: [Option<u64>; 2], n_alts: usize) -> Result<Pair, Fault> {
    let [Some(a), Some(b)] = alleles else {
        return Ok(NO_CALL);
    };
    if a.max(b) > n_alts as u64 {
        return Err(format!(
            "has allele {}, but the record has {n_alts} ALT",
            a.max(b)
        ));
    }
    Ok([a as u16, b as u16])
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
