//! PLINK's .ped text: a line for each person, with six columns and then two alleles for each variant.

use std::io::{BufRead, Read, Write};

use foldhash::HashMap;

use super::pileup::{Column, Pileup, Scratch, Tile, call};
use super::{Fault, MAX_RECORD_BYTES, Sink, stream, without_bom};
use crate::{Error, Result, Stop};

const PERSON_COLUMNS: usize = 6;
/// The alleles numbered from 1 at every site. Any others are numbered site by site, up to 15.
const COMMON: &[u8] = b"12ABCGT-";
const DASH: u8 = 8;
const UNCOMMON: u8 = 0xff;

static NUMBERS: [u8; 256] = {
    let mut numbers = [UNCOMMON; 256];
    let mut at = 0;
    while at < COMMON.len() {
        numbers[COMMON[at] as usize] = at as u8 + 1;
        at += 1;
    }
    numbers[b'0' as usize] = 0;
    numbers[b'.' as usize] = 0;
    numbers[b'N' as usize] = 0;
    numbers
};

/// What a .ped holds besides its calls, as tab-separated lines.
#[derive(Debug, Default)]
pub struct Ped {
    /// The first six columns of each person.
    pub fam: Vec<u8>,
    /// For each .bed row: its variant's row in the .map, from 0, then A1 and A2.
    pub alleles: Vec<u8>,
}

#[derive(Default)]
struct Alleles(HashMap<usize, Vec<Vec<u8>>>);

impl Alleles {
    fn number(&mut self, site: usize, allele: &[u8]) -> std::result::Result<u8, Fault> {
        if let [letter] = *allele
            && NUMBERS[usize::from(letter)] != UNCOMMON
        {
            return Ok(NUMBERS[usize::from(letter)]);
        }
        let seen = self.0.entry(site).or_default();
        let at = seen
            .iter()
            .position(|known| known == allele)
            .unwrap_or(seen.len());
        if COMMON.len() + at >= 15 {
            return Err(format!(
                "variant {} has too many different alleles",
                site + 1
            ));
        }
        if at == seen.len() {
            seen.push(allele.to_vec());
        }
        Ok((COMMON.len() + at + 1) as u8)
    }

    fn text(&self, site: usize, number: u8) -> &[u8] {
        match usize::from(number) {
            0 => b"0",
            at if at <= COMMON.len() => &COMMON[at - 1..at],
            at => &self.0[&site][at - 1 - COMMON.len()],
        }
    }

    /// A2 is the commonest allele, as in PLINK 1, and each other allele is A1 of a variant of its own.
    fn describe(&self, site: usize, column: &Column, tile: &mut Tile) {
        let mut alleles = column.alleles();
        // A dash is a deletion if anyone has it beside another allele, and otherwise an array's no-call.
        if alleles
            .iter()
            .all(|&other| other == DASH || column.count(DASH, other) == 0)
        {
            alleles.retain(|&allele| allele != DASH);
        }
        let a2 = self.text(site, alleles.first().copied().unwrap_or(0));
        for &a1 in alleles
            .get(1..)
            .filter(|rest| !rest.is_empty())
            .unwrap_or(&[0])
        {
            column.pack(a1, &alleles, &mut tile.bed);
            write!(tile.lines, "{site}\t").expect("a vector takes any write");
            tile.lines
                .extend([self.text(site, a1), b"\t", a2, b"\n"].concat());
        }
    }
}

/// Writes the .bed rows of `input`, whose .map has `n_sites` rows. `name` is for messages.
pub fn convert(
    name: &str,
    input: impl Read + Send,
    n_sites: usize,
    mut pileup: Pileup<impl Scratch>,
    mut bed: Sink,
    stop: &Stop,
) -> Result<Ped> {
    let at = |line: u64, cause| Error::Input(format!("{name}, line {line}: {cause}"));
    let mut input = stream::text(input).map_err(|cause| at(1, cause))?;
    let (mut ped, mut alleles) = (Ped::default(), Alleles::default());
    let (mut line, mut calls) = (Vec::new(), vec![0; n_sites]);
    for number in 1.. {
        stop.check()?;
        line.clear();
        let length = input
            .by_ref()
            .take(MAX_RECORD_BYTES as u64)
            .read_until(b'\n', &mut line);
        match length.map_err(|cause| at(number, stream::explain(cause)))? {
            0 if ped.fam.is_empty() => return Err(at(number, "the file has no people".into())),
            0 => break,
            MAX_RECORD_BYTES => {
                return Err(at(number, "it is longer than the limit of 256 MB".into()));
            }
            _ => {}
        }
        let text = without_bom(&line).trim_ascii();
        if !text.is_empty() && text[0] != b'#' {
            parse_line(text, &mut ped.fam, &mut alleles, &mut calls)
                .map_err(|cause| at(number, cause))?;
            pileup.add(&calls)?;
        }
    }
    let write = |tile: Tile| {
        ped.alleles.extend(tile.lines);
        bed.write(&tile.bed)
    };
    pileup.turn(
        n_sites,
        |site, column, tile| alleles.describe(site, column, tile),
        write,
        stop,
    )?;
    Ok(ped)
}

fn parse_line(
    line: &[u8],
    fam: &mut Vec<u8>,
    alleles: &mut Alleles,
    calls: &mut [u8],
) -> std::result::Result<(), Fault> {
    let words = |text| <[u8]>::split(text, u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let mut rest = line;
    for end in b"\t\t\t\t\t\n" {
        let length = rest
            .iter()
            .position(u8::is_ascii_whitespace)
            .unwrap_or(rest.len());
        fam.extend_from_slice(&rest[..length]);
        fam.push(*end);
        rest = rest[length..].trim_ascii_start();
    }
    if plain_calls(rest, calls) {
        return Ok(());
    }

    let found = words(rest).count();
    let compound = found == calls.len() && words(rest).all(|word| word.len() == 2);
    if !compound && found != 2 * calls.len() {
        let (found, needed) = (words(line).count(), PERSON_COLUMNS + 2 * calls.len());
        return Err(format!(
            "found {found} columns, but the {} variants in the .map need {needed}; \
             the file is cut off, or the two do not belong together",
            calls.len()
        ));
    }
    let mut each = words(rest).flat_map(|word| word.chunks(if compound { 1 } else { word.len() }));
    for (site, slot) in calls.iter_mut().enumerate() {
        let mut next = || alleles.number(site, each.next().unwrap_or(b"0"));
        *slot = call(next()?, next()?);
    }
    Ok(())
}

/// Fills `calls` if every allele is a common one, and one space or tab lies between each two.
fn plain_calls(text: &[u8], calls: &mut [u8]) -> bool {
    let (fours, &[a, gap, b]) = text.as_chunks() else {
        return false;
    };
    if fours.len() + 1 != calls.len() {
        return false;
    }
    let mut odd = false;
    let mut read = |[a, gap, b, end]: [u8; 4]| {
        let (a, b) = (NUMBERS[usize::from(a)], NUMBERS[usize::from(b)]);
        let spaced = |byte| (byte == b' ') | (byte == b'\t');
        odd |= (a | b == UNCOMMON) | !spaced(gap) | !spaced(end);
        call(a, b)
    };
    for (slot, &four) in calls.iter_mut().zip(fours) {
        *slot = read(four);
    }
    calls[fours.len()] = read([a, gap, b, b' ']);
    !odd
}
