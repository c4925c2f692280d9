//! A record's place and alleles, and the lines of a .bim that they become.

use std::io::Write;

/// A record apart from its calls.
pub(super) struct Site<'a> {
    pub chrom: &'a [u8],
    pub pos: i64,
    pub id: &'a [u8],
    pub reference: &'a [u8],
    /// Never empty: a site with no ALT has ".".
    pub alts: Vec<&'a [u8]>,
}

impl Site<'_> {
    fn is_on(&self, names: &[&str]) -> bool {
        let (start, rest) = self.chrom.split_at_checked(3).unwrap_or_default();
        let name = if start.eq_ignore_ascii_case(b"chr") {
            rest
        } else {
            self.chrom
        };
        names
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
    }

    pub fn is_on_x(&self) -> bool {
        self.is_on(&["X", "23"])
    }

    /// Whether some people have one copy of this chromosome.
    pub fn may_be_haploid(&self) -> bool {
        self.is_on(&["X", "Y", "M", "MT", "Z", "W", "23", "24", "26"])
    }
}

/// Whether an ALT stands for any allele that was not seen, as in a gVCF.
pub(super) fn is_unseen(alt: &[u8]) -> bool {
    matches!(alt, b"<NON_REF>" | b"<*>" | b"<X>")
}

/// One ALT of a site that has several, without the bases that only the others needed: AT>ATT is A>AT.
/// Gives how far the position moves, and the REF and ALT.
pub fn trimmed<'a>(mut reference: &'a [u8], mut alt: &'a [u8]) -> (i64, &'a [u8], &'a [u8]) {
    let mut shift = 0;
    if alt.iter().all(|base| b"ACGTNacgtn".contains(base)) {
        while let ([ours @ .., a], [theirs @ .., b]) = (reference, alt)
            && a == b
            && ours.len().min(theirs.len()) > 0
        {
            (reference, alt) = (ours, theirs);
        }
        while let ([a, ours @ ..], [b, theirs @ ..]) = (reference, alt)
            && a == b
            && ours.len().min(theirs.len()) > 0
        {
            (reference, alt, shift) = (ours, theirs, shift + 1);
        }
    }
    (shift, reference, alt)
}

/// Appends a field and what ends it. PLINK splits its files at any white space, so it may hold none.
pub(super) fn text_field(line: &mut Vec<u8>, text: &[u8], end: u8) {
    let text = if text.is_empty() { b"." } else { text };
    line.extend(
        text.iter()
            .map(|&byte| if byte <= b' ' { b'_' } else { byte }),
    );
    line.push(end);
}

pub(super) fn bim_line(bim: &mut Vec<u8>, chrom: &[u8], id: &[u8], pos: i64, alleles: [&[u8]; 2]) {
    text_field(bim, chrom, b'\t');
    text_field(bim, id, b'\t');
    write!(bim, "0\t{pos}\t").expect("a vector takes any write");
    text_field(bim, alleles[0], b'\t');
    text_field(bim, alleles[1], b'\n');
}
