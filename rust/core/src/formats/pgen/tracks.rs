//! The tracks of a .pgen record, decoded to the codes of a .bed and to dosages.
//!
//! A record's categories are 0, 1 and 2 ALT alleles, and 3 for a missing call.

use std::hint::select_unpredictable;

use super::{DOSAGES, MORE_ALLELES, PHASED};
use crate::dosages::Dosage;
use crate::formats::Fault;
use crate::formats::records::{Record, Unread, bits, damaged, little_endian};
use crate::rows::{LOW_BITS, decode};

type Result<T> = std::result::Result<T, Fault>;

/// The .bed code of each category.
const CODES: [u8; 4] = [3, 2, 0, 1];
/// A dosage of one copy.
const ONE_COPY: f32 = 16_384.0;
/// A sparse list gives every 64th sample in full, and the steps to the others.
const GROUP: usize = 64;

#[inline(always)]
fn every(category: usize) -> u64 {
    LOW_BITS * u64::from(CODES[category])
}

#[inline(always)]
fn set(words: &mut [u64], sample: usize, category: usize) {
    let (byte, shift) = (
        &mut bytemuck::cast_slice_mut::<_, u8>(words)[sample / 4],
        sample % 4 * 2,
    );
    *byte = *byte & !(3 << shift) | CODES[category] << shift;
}

/// The low bit of each code that is of this category, among `n` samples.
#[inline(always)]
fn matching(words: &[u64], n: usize, category: usize) -> impl Iterator<Item = u64> {
    (0..n).step_by(32).zip(words).map(move |(first, word)| {
        let other = word ^ every(category);
        !(other | other >> 1) & LOW_BITS >> (2 * (first + 32).saturating_sub(n))
    })
}

/// The places of the set bits of `word`.
#[inline(always)]
fn places(word: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
    (rests.take_while(|&rest| rest != 0)).map(|rest| rest.trailing_zeros() as usize)
}

#[inline(always)]
fn varint(rest: &mut Unread) -> Result<usize> {
    let mut value = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = rest.take(1)?[0];
        value |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(damaged("a number in a list of samples is too long"))
}

/// Gives `visit` each sample of a sparse list, with its category if the list has `categories`.
#[inline(always)]
fn sparse(
    rest: &mut Unread,
    n: usize,
    categories: bool,
    mut visit: impl FnMut(usize, usize),
) -> Result<()> {
    let length = varint(rest)?;
    if length == 0 {
        return Ok(());
    }
    let (groups, width) = (length.div_ceil(GROUP), n.ilog2() as usize / 8 + 1);
    let firsts = rest.take(groups * width)?;
    rest.take(groups - 1)?;
    let packed = rest.take(usize::from(categories) * length.div_ceil(4))?;
    let mut steps = *rest;
    for (group, first) in firsts.chunks(width).enumerate() {
        let mut sample = little_endian(first) as usize;
        let count = GROUP.min(length - group * GROUP);
        let own = packed.get(group * GROUP / 4..).unwrap_or_default();
        let own = [0, 1, 2, 3].map(|at| bits(own, at, 32));
        let category = |at: usize| (own[at / 16 % 4] >> (at % 16 * 2)) as usize & 3;
        let past = || damaged("it lists a sample past the last");
        // Most groups of a long list have only steps of one byte, which need no branch each.
        if let Some(short) = steps.0.first_chunk::<{ GROUP - 1 }>()
            && count == GROUP
            && short.is_ascii()
        {
            if sample + short.iter().map(|&step| usize::from(step)).sum::<usize>() >= n {
                return Err(past());
            }
            visit(sample, category(0));
            for (at, &step) in short.iter().enumerate() {
                sample += usize::from(step);
                visit(sample, category(at + 1));
            }
            steps.take(GROUP - 1)?;
            continue;
        }
        for at in 0..count {
            sample += if at > 0 { varint(&mut steps)? } else { 0 };
            if sample >= n {
                return Err(past());
            }
            visit(sample, category(at));
        }
    }
    *rest = steps;
    Ok(())
}

/// Puts the codes of a record's `n` samples in `words`, which hold those of its base if it has one.
/// All ALT alleles count as one.
#[inline(always)]
pub fn main_track(rest: &mut Unread, kind: u8, n: usize, words: &mut [u64]) -> Result<()> {
    let words = &mut words[..n.div_ceil(32)];
    match kind & 7 {
        0 => {
            let packed = rest.take(n.div_ceil(4))?;
            for (codes, &four) in bytemuck::cast_slice_mut::<_, u8>(words)
                .iter_mut()
                .zip(packed)
            {
                *codes = !(four ^ (four >> 1 & 0x55));
            }
            return Ok(());
        }
        1 => {
            let two = rest.number(1)?;
            let (low, high) = (two / 4, two / 4 + two % 4);
            if high > 3 || high == low {
                return Err(damaged("its two commonest calls are unknown"));
            }
            let (higher, last) = rest.take(n.div_ceil(8))?.as_chunks::<2>();
            let (lows, change) = (every(low) as u32, (every(low) ^ every(high)) as u32);
            let codes = |sixteen: u16| {
                let mut spread = u32::from(sixteen);
                spread = (spread | spread << 8) & 0x00ff_00ff;
                spread = (spread | spread << 4) & 0x0f0f_0f0f;
                spread = (spread | spread << 2) & 0x3333_3333;
                spread = (spread | spread << 1) & 0x5555_5555;
                lows ^ (spread | spread << 1) & change
            };
            let halves: &mut [u32] = bytemuck::cast_slice_mut(words);
            for (half, &sixteen) in halves.iter_mut().zip(higher) {
                *half = codes(u16::from_le_bytes(sixteen));
            }
            if let [last] = *last {
                halves[higher.len()] = codes(last.into());
            }
        }
        2 | 3 => {}
        5 => return Err(damaged("its type is unknown")),
        common => words.fill(every(usize::from(common & 3))),
    }
    sparse(
        rest,
        n,
        true,
        #[inline(always)]
        |sample, category| set(words, sample, category),
    )?;
    if kind & 7 == 3 {
        for word in words {
            let homozygous = !(*word ^ *word >> 1) & LOW_BITS;
            *word ^= homozygous | homozygous << 1;
        }
    }
    Ok(())
}

/// Turns the main track in `words` into the copies of the record's own ALT allele.
pub fn count_allele(mut rest: Unread, record: &Record, n: usize, words: &mut [u64]) -> Result<()> {
    let (alts, allele) = (usize::from(record.alleles) - 1, u64::from(record.allele));
    // The bits for one of this many values: 0, 1, 2, 4, 8 or 16.
    let width = |values: usize| match values.next_power_of_two().ilog2() as usize {
        0 => 0,
        least => least.next_power_of_two(),
    };
    let mut changes = Vec::new();
    if record.kind & MORE_ALLELES != 0 {
        let forms = rest.number(1)?;
        let mixed = patched(&mut rest, forms & 15, matching(words, n, 1), n)?;
        let size = width(alts - 1);
        let others = rest.take((mixed.len() * size).div_ceil(8))?;
        let copies = |at| usize::from(bits(others, at, size) + 2 == allele);
        changes.extend(mixed.into_iter().zip((0..).map(copies)));

        let double = patched(&mut rest, forms >> 4, matching(words, n, 2), n)?;
        let size = if alts == 2 { 1 } else { 2 * width(alts) };
        let pairs = rest.take((double.len() * size).div_ceil(8))?;
        let pair = |at| match alts {
            2 => [bits(pairs, at, 1), 1],
            _ => [2 * at, 2 * at + 1].map(|at| bits(pairs, at, size / 2)),
        };
        let copies = |at| pair(at).iter().filter(|&&alt| alt + 1 == allele).count();
        changes.extend(double.into_iter().zip((0..).map(copies)));
    }
    if allele > 1 {
        for word in &mut *words {
            let missing = *word & !(*word >> 1) & LOW_BITS;
            *word = !(missing << 1);
        }
    }
    (changes.into_iter()).for_each(|(sample, copies)| set(words, sample, copies));
    Ok(())
}

/// The samples, among those of one category, whose calls have an ALT allele other than the first.
fn patched(
    rest: &mut Unread,
    form: usize,
    among: impl Iterator<Item = u64>,
    n: usize,
) -> Result<Vec<usize>> {
    let mut samples = Vec::new();
    match form {
        0 => {
            for (at, word) in among.enumerate() {
                samples.extend(places(word).map(|bit| 32 * at + bit / 2));
            }
            let (flags, mut at) = (rest.take(samples.len().div_ceil(8))?, 0..);
            samples.retain(|_| at.next().is_some_and(|at| bits(flags, at, 1) == 1));
        }
        1 => sparse(rest, n, false, |sample, _| samples.push(sample))?,
        15 => {}
        _ => return Err(damaged("its list of further alleles is of an unknown kind")),
    }
    Ok(samples)
}

/// Fills `row` with the record's dosages. A sample that has none takes its call in `words`.
#[inline(always)]
pub fn dosages<T: Dosage>(mut rest: Unread, kind: u8, words: &[u64], row: &mut [T]) -> Result<()> {
    let n = row.len();
    if kind & DOSAGES != 0x40 {
        decode(words, T::CODES, row);
    }
    if kind & DOSAGES == 0 {
        return Ok(());
    }
    let ones = |bytes: &[u8]| {
        bytes
            .iter()
            .map(|byte| byte.count_ones() as usize)
            .sum::<usize>()
    };
    if kind & PHASED != 0 {
        let mixed: usize = matching(words, n, 1)
            .map(|word| word.count_ones() as usize)
            .sum();
        let flags = rest.take((mixed + 1).div_ceil(8))?;
        if flags[0] & 1 == 1 {
            rest.take((ones(flags) - 1).div_ceil(8))?;
        }
    }
    #[inline(always)]
    fn dosage<T: Dosage>(stored: [u8; 2]) -> T {
        let stored = u16::from_le_bytes(stored);
        let copies = T::from_copies(f32::from(stored.min(1 << 15)) / ONE_COPY);
        select_unpredictable(stored == u16::MAX, T::MISSING, copies)
    }
    #[inline(always)]
    fn all<T: Dosage>(row: &mut [T], stored: &[u8]) {
        for (value, &stored) in row.iter_mut().zip(stored.as_chunks().0) {
            *value = dosage(stored);
        }
    }
    match kind & DOSAGES {
        0x20 => {
            let mut samples = Vec::new();
            sparse(&mut rest, n, false, |sample, _| samples.push(sample))?;
            let stored = rest.take(2 * samples.len())?.as_chunks().0;
            (samples.into_iter().zip(stored))
                .for_each(|(sample, &stored)| row[sample] = dosage(stored));
        }
        0x40 => all(row, rest.take(2 * n)?),
        _ => {
            // Converting many at a time lets it vectorise, and leaves only their placing.
            const RUN: usize = 1024;
            let (flags, mut values) = (rest.take(n.div_ceil(8))?, [T::MISSING; RUN]);
            for (row, flags) in row.chunks_mut(RUN).zip(flags.chunks(RUN / 8)) {
                all(&mut values, rest.0);
                let mut used = 0;
                for (at, row) in row.chunks_mut(64).enumerate() {
                    let flags = bits(flags, 2 * at, 32) | bits(flags, 2 * at + 1, 32) << 32;
                    let mut flags = flags & u64::MAX >> (64 - row.len());
                    while flags != 0 {
                        row[flags.trailing_zeros() as usize] = values[used % RUN];
                        (flags, used) = (flags & (flags - 1), used + 1);
                    }
                }
                rest.take(2 * used)?;
            }
        }
    }
    Ok(())
}
