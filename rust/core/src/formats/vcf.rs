//! VCF text. Of the header only the `#CHROM` line is read, so odd meta lines do no harm.

use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::calls::{MISSING, NO_CALL, POLYPLOID, Pair, Rows, UNUSUAL, pair};
use super::fields::{Fields, KEYS, Key, add_record};
use super::pipeline::Records;
use super::sites::Site;
use super::stream::cut_off;
use super::{Fault, digits, shown};
use crate::simd::Backend;

const FIXED_COLUMNS: usize = 9;

pub struct Vcf {
    pub samples: Vec<String>,
    /// The `#CHROM` line, and its number.
    pub header: Vec<u8>,
    pub header_line: u64,
    pub backend: Backend,
}

/// The sample names on a `#CHROM` line.
pub fn sample_names(line: &[u8]) -> Result<Vec<String>, Fault> {
    let mut columns = line.trim_ascii().split(|&byte| byte == b'\t');
    match columns.nth(FIXED_COLUMNS - 1) {
        Some(name) if name.eq_ignore_ascii_case(b"FORMAT") => {}
        None if !line.contains(&b'\t') => {
            return Err("the columns must be separated by tabs".into());
        }
        None => return Err("the file lists sites, but has no samples".into()),
        Some(name) => return Err(format!("the ninth column is {}, not FORMAT", shown(name))),
    }
    let names: Vec<String> = columns
        .map(|name| String::from_utf8_lossy(name.trim_ascii()).into())
        .collect();
    match names.iter().position(String::is_empty) {
        _ if names.is_empty() => Err("the file lists sites, but has no samples".into()),
        Some(index) => Err(format!("sample {} has no name", index + 1)),
        None => Ok(names),
    }
}

impl Records for Vcf {
    fn place(&self, done: u64) -> String {
        format!("line {}", self.header_line + done + 1)
    }

    fn whole(&self, bytes: &[u8], seen: usize) -> usize {
        memrchr(b'\n', &bytes[seen..]).map_or(0, |at| seen + at + 1)
    }

    fn parse(&self, mut bytes: &[u8], rows: &mut Rows) -> Result<(), Fault> {
        self.backend.run(
            #[inline(always)]
            |_| {
                while !bytes.is_empty() {
                    let end = memchr(b'\n', bytes);
                    let line = bytes[..end.unwrap_or(bytes.len())].trim_ascii_end();
                    if end.is_none() {
                        self.check_last_line(line)?;
                    }
                    self.parse_line(line, rows)?;
                    rows.tally().records += 1;
                    bytes = end.map_or(&[], |end| &bytes[end + 1..]);
                }
                Ok(())
            },
        )
    }
}

impl Vcf {
    /// A line with no line end may have been cut, even inside its last call: `0/1` would read as `0`.
    fn check_last_line(&self, line: &[u8]) -> Result<(), Fault> {
        let marks = |field: &[u8]| field.iter().filter(|byte| b"/|:".contains(byte)).count();
        let short = memchr_iter(b'\t', line).count() + 1 < FIXED_COLUMNS + self.samples.len();
        let mut calls = line.rsplit(|&byte| byte == b'\t').take(self.samples.len());
        let last = calls.next().unwrap_or_default();
        let partial = matches!(last.last(), Some(b'/' | b'|' | b':'))
            || (marks(last) == 0 && self.samples.len() > 1 && calls.all(|call| marks(call) > 0));
        match !line.is_empty() && line[0] != b'#' && (short || partial) {
            true => Err(cut_off("in this line")),
            false => Ok(()),
        }
    }

    #[inline(always)]
    fn parse_line(&self, line: &[u8], rows: &mut Rows) -> Result<(), Fault> {
        if line.first().is_none_or(|&first| first == b'#') {
            // Files that were joined with `cat` repeat the header.
            return match line.starts_with(b"#CHROM") && line != self.header {
                true => Err("a second #CHROM line names other samples".into()),
                false => Ok(()),
            };
        }
        let (mut fixed, mut start) = ([&line[..0]; FIXED_COLUMNS], 0);
        for (index, field) in fixed.iter_mut().enumerate() {
            let Some(length) = memchr(b'\t', &line[start..]) else {
                let expected = FIXED_COLUMNS + self.samples.len();
                return Err(format!(
                    "found {} tab-separated columns, not {expected}",
                    index + 1
                ));
            };
            *field = &line[start..][..length];
            start += length + 1;
        }
        let [chrom, pos, id, reference, alt, _, _, _, format] = fixed;
        let calls = &line[start..];
        let alts = alt
            .split(|&byte| byte == b',')
            .take(usize::from(u16::MAX))
            .collect();
        let pos = position(pos)
            .ok_or_else(|| format!("the position {} is not a whole number", shown(pos)))?;
        let site = Site {
            chrom,
            pos,
            id,
            reference,
            alts,
        };
        let mut places = [None; KEYS.len()];
        for (place, name) in format.split(|&byte| byte == b':').enumerate() {
            if let Some(key) = KEYS.iter().position(|&key| key == name) {
                places[key].get_or_insert(place);
            }
        }
        let line = Line {
            vcf: self,
            calls,
            only_calls: format == b"GT",
            places,
        };
        add_record(&site, &line, rows)
    }

    /// Gives `visit` each sample's field, and checks that there is one for each.
    #[inline(always)]
    fn each_sample(
        &self,
        calls: &[u8],
        mut visit: impl FnMut(usize, &[u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let miscount = || {
            let (found, named) = (memchr_iter(b'\t', calls).count() + 1, self.samples.len());
            format!("found {found} genotypes, but the header names {named} samples")
        };
        let mut tabs = Tabs::new(calls);
        let mut start = 0;
        for (sample, name) in self.samples.iter().enumerate() {
            if start > calls.len() {
                return Err(miscount());
            }
            let end = tabs.next();
            visit(sample, &calls[start..end])
                .map_err(|cause| format!("sample {} {cause}", shown(name.as_bytes())))?;
            start = end + 1;
        }
        if start <= calls.len() {
            Err(miscount())
        } else {
            Ok(())
        }
    }
}

/// The samples' fields on one line, and the place in them of each of [`KEYS`].
struct Line<'a> {
    vcf: &'a Vcf,
    calls: &'a [u8],
    only_calls: bool,
    places: [Option<usize>; KEYS.len()],
}

impl Fields for Line<'_> {
    #[inline(always)]
    fn has(&self, key: Key) -> bool {
        self.places[key as usize].is_some()
    }

    #[inline(always)]
    fn plain_codes(&self, codes: &mut [u8]) -> bool {
        self.only_calls && plain_codes(self.calls, codes)
    }

    #[inline(always)]
    fn read_pairs(&self, n_alts: usize, rows: &mut Rows) -> Result<(), Fault> {
        let place = self.places[Key::Gt as usize].unwrap_or(0);
        self.vcf.each_sample(
            self.calls,
            #[inline(always)]
            |sample, field| {
                rows.pairs[sample] = genotype(subfield(field, place), n_alts)?;
                Ok(())
            },
        )
    }

    fn may_lack_reads(&self) -> bool {
        let found = |text: &[u8]| memmem::find(self.calls, text).is_some();
        let first = self.places[Key::Dp as usize] == Some(0);
        first || self.calls.ends_with(b":0") || found(b":0:") || found(b":0\t")
    }

    #[inline(always)]
    fn read_numbers(
        &self,
        key: Key,
        mut visit: impl FnMut(usize, &[f32]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (place, mut values) = (self.places[key as usize].unwrap_or(usize::MAX), Vec::new());
        self.vcf.each_sample(
            self.calls,
            #[inline(always)]
            |sample, field| {
                let text = subfield(field, place);
                if let Some((value, [] | [b':', ..])) = short_decimal(text) {
                    return visit(sample, &[value]);
                }
                values.clear();
                for part in up_to_colon(text).split(|&byte| byte == b',') {
                    let fault = || format!("has {}, which is not a number", shown(part));
                    values.push(decimal(part).ok_or_else(fault)?);
                }
                visit(sample, &values)
            },
        )
    }
}

/// The places of tabs, found 64 bytes at a time: fields are too short for a search each.
struct Tabs<'a> {
    text: &'a [u8],
    /// A bit for each tab not yet given, among the 64 bytes before `searched`.
    bits: u64,
    searched: usize,
}

impl<'a> Tabs<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            bits: 0,
            searched: 0,
        }
    }

    /// The next tab, or the end of the text.
    #[inline(always)]
    fn next(&mut self) -> usize {
        let mask = |bytes: &[u8]| {
            let places = bytes.iter().enumerate();
            places.fold(0, |bits, (at, &byte)| bits | u64::from(byte == b'\t') << at)
        };
        while self.bits == 0 {
            let Some(rest) = self.text.get(self.searched..) else {
                return self.text.len();
            };
            self.bits = match rest.first_chunk::<64>() {
                Some(bytes) => mask(bytes),
                None => mask(rest),
            };
            self.searched += 64;
        }
        let at = self.searched - 64 + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        at
    }
}

/// R writes 100000 as `1e+05`, and PLINK marks an unplaced variant with 0 or -9.
fn position(text: &[u8]) -> Option<i64> {
    let value = match digits(text) {
        Some(value) => value as f64,
        None => str::from_utf8(text).ok()?.trim().parse().ok()?,
    };
    (value.fract() == 0.0 && value.abs() < 1e12).then_some(value as i64)
}

/// Fills `codes` if every call is like `0/1`, `1|1` or `./.`, which takes four bytes with its tab.
#[inline(always)]
fn plain_codes(calls: &[u8], codes: &mut [u8]) -> bool {
    #[inline(always)]
    fn plain_code(word: u32) -> u8 {
        let joined = matches!(word & 0xff00_ff00, 0x0900_2f00 | 0x0900_7c00);
        let alleles = word & 0x00ff_00ff;
        let copies = (word & 1) + (word >> 16 & 1);
        let code = if alleles & 0x00fe_00fe == 0x0030_0030 {
            3 - copies - (copies >> 1)
        } else if alleles == 0x002e_002e {
            MISSING.into()
        } else {
            UNUSUAL.into()
        };
        (if joined { code } else { UNUSUAL.into() }) as u8
    }

    let (words, &[a, joint, b]) = calls.as_chunks::<4>() else {
        return false;
    };
    if words.len() + 1 != codes.len() {
        return false;
    }
    for (slot, &word) in codes.iter_mut().zip(words) {
        *slot = plain_code(u32::from_le_bytes(word));
    }
    codes[words.len()] = plain_code(u32::from_le_bytes([a, joint, b, b'\t']));
    codes.iter().fold(0, |all, code| all | code) & UNUSUAL == 0
}

/// A sample's field from its subfield number `index` on. Trailing subfields may be left out, and are missing.
#[inline(always)]
fn subfield(mut field: &[u8], index: usize) -> &[u8] {
    for _ in 0..index {
        match field.iter().position(|&byte| byte == b':') {
            Some(at) => field = &field[at + 1..],
            None => return b".",
        }
    }
    field
}

#[inline(always)]
fn up_to_colon(text: &[u8]) -> &[u8] {
    &text[..text
        .iter()
        .position(|&byte| byte == b':')
        .unwrap_or(text.len())]
}

/// The call at the start of `text`.
#[inline(always)]
fn genotype(text: &[u8], n_alts: usize) -> Result<Pair, Fault> {
    if let [a, b'/' | b'|', b] | [a, b'/' | b'|', b, b':', ..] = *text {
        let alleles = [a, b].map(|digit| u16::from(digit.wrapping_sub(b'0')));
        if usize::from(alleles[0].max(alleles[1])) <= n_alts.min(9) {
            return Ok(alleles);
        }
        if a == b'.' && b == b'.' {
            return Ok(NO_CALL);
        }
    }
    any_genotype(up_to_colon(text), n_alts)
}

fn any_genotype(text: &[u8], n_alts: usize) -> Result<Pair, Fault> {
    // Since VCF 4.4 the first allele may have a phase mark too.
    let bare = text
        .strip_prefix(b"/")
        .or(text.strip_prefix(b"|"))
        .unwrap_or(text);
    let (mut alleles, mut count, mut called) = ([None; 2], 0, false);
    for part in bare.split(|&byte| byte == b'/' || byte == b'|') {
        let allele = digits(part);
        if allele.is_none() && part != b"." {
            return Err(format!("has {}, which is not a genotype", shown(text)));
        }
        called |= allele.is_some();
        alleles[count.min(1)..].fill(allele);
        count += 1;
    }
    if count > 2 && called {
        return Err(POLYPLOID.into());
    }
    pair(alleles[0], (count > 1).then_some(alleles[1]), n_alts)
}

/// A number such as 0.125 or 2 at the start of `text`, and what follows it.
#[inline(always)]
fn short_decimal(text: &[u8]) -> Option<(f32, &[u8])> {
    let [unit @ b'0'..=b'9', rest @ ..] = text else {
        return None;
    };
    let (mut value, mut scale, mut rest) = (i32::from(unit - b'0'), 1, rest);
    if let [b'.', fraction @ ..] = rest {
        rest = fraction;
        // Up to seven digits are exact, so the one division rounds as the general parser does.
        while let [digit @ b'0'..=b'9', more @ ..] = rest
            && scale < 1_000_000
        {
            (value, scale, rest) = (10 * value + i32::from(digit - b'0'), 10 * scale, more);
        }
    }
    Some((value as f32 / scale as f32, rest))
}

/// Any number, or NaN for a missing one.
#[inline(always)]
fn decimal(text: &[u8]) -> Option<f32> {
    match (short_decimal(text), text) {
        (Some((value, [])), _) => Some(value),
        (_, b"." | b"") => Some(f32::NAN),
        _ => str::from_utf8(text).ok()?.parse().ok(),
    }
}
