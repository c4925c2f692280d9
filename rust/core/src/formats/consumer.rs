//! Raw files of consumer DNA tests, merged by position into one cohort.
//!
//! The vendors' layouts differ in separators and quotes, and in whether the two alleles are one column or
//! two. Without those, every row is an id, a chromosome, a position and one or two letters.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::pileup::{Column, Pileup, Scratch, Tile, call};
use super::sites::bim_line;
use super::{Fault, Sink, digits, shown, without_bom};
use crate::{Error, Result, Stop};

/// Numbered from 1. D and I are a deletion and an insertion.
const ALLELES: &[u8] = b"ACGTDI";
const FIRST_INDEL: u8 = 5;
/// A variant that the file lists without a call. One that it does not list is 0.
const NO_CALL: u8 = 0x10;
/// Two probes at one place disagree.
const DISPUTED: u8 = 0x20;

const X: u8 = 23;
/// The pseudo-autosomal part of X, which some vendors file under X itself.
const XY: u8 = 25;

const INDEL_KEY: u64 = 1 << 62;
const UNPLACED_KEY: u64 = 1 << 63;

#[derive(Clone, Copy)]
struct Row<'a> {
    id: &'a [u8],
    chrom: u8,
    pos: u32,
    call: u8,
    /// The genotype is an indel's bases, which do not say where one allele ends.
    spelled_out: bool,
}

impl Row<'_> {
    /// The same for one variant in every file. Ids are not: each vendor has its own for some.
    fn key(&self) -> u64 {
        let chrom = if self.chrom == XY { X } else { self.chrom };
        let place = match chrom == 0 || self.pos == 0 {
            true => UNPLACED_KEY | xxh3_64(self.id) >> 2,
            false => u64::from(chrom) << 32 | u64::from(self.pos),
        };
        if self.call & 15 >= FIRST_INDEL {
            place | INDEL_KEY
        } else {
            place
        }
    }
}

fn chromosome(text: &[u8]) -> Option<u8> {
    match text.strip_prefix(b"chr").unwrap_or(text) {
        b"X" | b"x" => Some(X),
        b"Y" | b"y" => Some(24),
        b"XY" | b"PAR" => Some(XY),
        b"MT" | b"M" => Some(26),
        b"--" => Some(0),
        number => digits(number)
            .filter(|&number| number <= 26)
            .map(|number| number as u8),
    }
}

fn chromosome_name(chrom: u8) -> String {
    let named = chrom
        .checked_sub(X)
        .map(|at| ["X", "Y", "XY", "MT"][usize::from(at)]);
    named.map_or_else(|| chrom.to_string(), String::from)
}

/// An allele's number, or 0 for a no-call.
#[inline(always)]
fn allele(letter: u8) -> Option<u8> {
    match letter.to_ascii_uppercase() {
        b'-' | b'0' | b'N' | b'?' => Some(0),
        letter => ALLELES
            .iter()
            .position(|&known| known == letter)
            .map(|at| at as u8 + 1),
    }
}

/// The row on a line, or `None` for a remark or a header. `ended` says that a line end follows.
fn parse_line(line: &[u8], ended: bool) -> std::result::Result<Option<Row<'_>>, Fault> {
    let is_gap = |byte: &u8| matches!(byte, b'\t' | b',' | b'"' | b' ' | b';');
    let mut words = line.split(is_gap).filter(|word| !word.is_empty());
    let Some(id) = words.next().filter(|id| id[0] != b'#') else {
        return Ok(None);
    };
    let [chrom, pos, first, second, more] =
        std::array::from_fn(|_| words.next().unwrap_or_default());
    if chrom
        .get(..5)
        .is_some_and(|start| start.eq_ignore_ascii_case(b"chrom"))
    {
        return Ok(None);
    }
    let is_bases = |word: &[u8]| word.iter().all(|base| b"ACGT".contains(base));
    let spelled_out = ended
        && more.is_empty()
        && (first.len() + second.len() > 2)
        && is_bases(first)
        && is_bases(second);
    let letters = match (first, second, more) {
        (&[a, b], [], []) | (&[a], &[b], []) => Some((a, b)),
        (b"---", [], []) => Some((b'-', b'-')),
        (&[a], [], []) => Some((a, a)),
        _ if spelled_out => Some((b'-', b'-')),
        _ => None,
    };
    let row = || {
        let pos = if pos == b"--" {
            0
        } else {
            digits(pos)?.try_into().ok()?
        };
        let (a, b) = (allele(letters?.0)?, allele(letters?.1)?);
        let call = if a.min(b) == 0 { NO_CALL } else { call(a, b) };
        Some(Row {
            id,
            chrom: chromosome(chrom)?,
            pos,
            call,
            spelled_out,
        })
    };
    match row() {
        Some(row) if ended || row.chrom >= X || first.len() + second.len() > 1 => Ok(Some(row)),
        _ if !ended => Err("the file is cut off in this line".into()),
        _ => Err(format!(
            "{} is not an id, a chromosome, a position and a genotype",
            shown(line)
        )),
    }
}

fn parse(text: &[u8]) -> std::result::Result<Vec<Row<'_>>, Fault> {
    let text = without_bom(text);
    let line_end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    let (mut rows, mut start) = (Vec::new(), 0);
    for (index, end) in memchr::memchr_iter(line_end, text)
        .chain([text.len()])
        .enumerate()
    {
        let row = parse_line(text[start..end].trim_ascii(), end < text.len());
        rows.extend(row.map_err(|cause| format!("line {}: {cause}", index + 1))?);
        start = end + 1;
    }
    match rows.iter().any(|row| row.call != NO_CALL) {
        true => Ok(rows),
        false => Err("every line: it has no genotypes".into()),
    }
}

struct Site {
    key: u64,
    id: Box<[u8]>,
    chrom: u8,
    pos: u32,
}

pub struct Merger<S> {
    pileup: Pileup<S>,
    sites: Vec<Site>,
    site_of: HashMap<u64, usize>,
}

impl<S: Scratch> Merger<S> {
    pub fn new(pileup: Pileup<S>) -> Self {
        Self {
            pileup,
            sites: Vec::new(),
            site_of: HashMap::default(),
        }
    }

    /// Adds the person whose file holds `text`, and returns their highest autosome and their number of
    /// spelled-out indels, which are missing calls.
    /// A broken file is an input error, and changes nothing.
    pub fn add(&mut self, name: &str, text: &[u8]) -> Result<(u8, usize)> {
        let rows = parse(text).map_err(|cause| Error::Input(format!("{name}, {cause}")))?;
        let (mut calls, mut next) = (vec![0; self.sites.len()], 0);
        for row in &rows {
            let index = self.site(row, next);
            next = index + 1;
            calls.resize(self.sites.len(), 0);
            calls[index] = match (calls[index], row.call) {
                (0 | NO_CALL, new) => new,
                (old, new) if new == old || new == NO_CALL => old,
                _ => DISPUTED,
            };
        }
        self.pileup.add(&calls)?;
        let autosomes = rows.iter().map(|row| row.chrom).filter(|&chrom| chrom < X);
        let spelled_out = rows.iter().filter(|row| row.spelled_out).count();
        Ok((autosomes.max().unwrap_or(0), spelled_out))
    }

    /// The number of `row`'s site. Files of one chip have one order, so it is usually `guess`.
    fn site(&mut self, row: &Row, guess: usize) -> usize {
        let key = row.key();
        let index = match self.sites.get(guess) {
            Some(site) if site.key == key => guess,
            _ => *self.site_of.entry(key).or_insert(self.sites.len()),
        };
        if index == self.sites.len() {
            self.sites.push(Site {
                key,
                id: row.id.into(),
                chrom: row.chrom,
                pos: row.pos,
            });
        }
        let site = &mut self.sites[index];
        if row.id.starts_with(b"rs") && !site.id.starts_with(b"rs") {
            site.id = row.id.into();
        }
        if row.chrom == XY {
            site.chrom = XY;
        }
        index
    }

    /// Writes every variant of the people to `keep`, in the order first seen. A variant that is not on a
    /// person's chip is a missing call. Returns how many variants had calls with a third allele, which are
    /// missing too: on an array they come from an error or from the other strand.
    pub fn finish(
        &mut self,
        keep: &[bool],
        (mut bed, mut bim): (Sink, Sink),
        stop: &Stop,
    ) -> Result<u64> {
        let describe = |index: usize, column: &Column, tile: &mut Tile| {
            let (site, mut alleles) = (&self.sites[index], column.alleles());
            // A no-call does not show that its variant is an indel, so it made a site beside the true one.
            let twin =
                site.key & INDEL_KEY == 0 && self.site_of.contains_key(&(site.key | INDEL_KEY));
            if column.is_blank() || (alleles.is_empty() && twin) {
                return;
            }
            tile.odd += u64::from(alleles.len() > 2);
            alleles.truncate(2);
            let letter = |rank: usize| match alleles.get(rank) {
                Some(&number) => &ALLELES[usize::from(number) - 1..][..1],
                None => b"0",
            };
            column.pack(
                alleles.get(1).copied().unwrap_or(0),
                &alleles,
                &mut tile.bed,
            );
            let chrom = chromosome_name(site.chrom);
            bim_line(
                &mut tile.lines,
                chrom.as_bytes(),
                &site.id,
                site.pos.into(),
                [letter(1), letter(0)],
            );
        };
        let mut third_alleles = 0;
        let write = |tile: Tile| {
            third_alleles += tile.odd;
            bed.write(&tile.bed)?;
            bim.write(&tile.lines)
        };
        self.pileup.retain(keep);
        self.pileup.turn(self.sites.len(), describe, write, stop)?;
        Ok(third_alleles)
    }
}
