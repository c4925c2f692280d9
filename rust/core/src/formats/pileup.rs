//! Turns calls that come person by person into .bed rows, through a scratch file.
//!
//! A call is one byte, with an allele's number, from 1 to 15, in each half. It is missing if a half is 0.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::calls::{MISSING, code, pack};
use crate::{Error, Result, Stop};

/// The most calls held at once.
const BLOCK_CALLS: usize = 1 << 25;
/// The sites that are turned together, so that each cache line of a person's calls is read once.
const TILE: usize = 64;

pub trait Scratch: Read + Write + Seek + Send + Sync {}
impl<T: Read + Write + Seek + Send + Sync> Scratch for T {}

#[inline(always)]
pub fn call(a: u8, b: u8) -> u8 {
    a.max(b) << 4 | a.min(b)
}

/// Everyone's calls at one site.
pub struct Column<'a> {
    calls: &'a [u8],
    /// How many people have each call.
    counts: [u32; 256],
}

impl<'a> Column<'a> {
    fn new(calls: &'a [u8]) -> Self {
        // Neighbours often have the same call, and one counter would wait on itself.
        let mut counts = [[0u32; 256]; 2];
        let (twos, rest) = calls.as_chunks();
        for &[first, second] in twos {
            counts[0][usize::from(first)] += 1;
            counts[1][usize::from(second)] += 1;
        }
        rest.iter()
            .for_each(|&last| counts[0][usize::from(last)] += 1);
        Self {
            calls,
            counts: std::array::from_fn(|call| counts[0][call] + counts[1][call]),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.counts[0] as usize == self.calls.len()
    }

    /// The people with exactly these two alleles.
    pub fn count(&self, a: u8, b: u8) -> u32 {
        self.counts[usize::from(call(a, b))]
    }

    /// The alleles that occur, the commonest first. Of equals, the higher number comes first.
    pub fn alleles(&self) -> Vec<u8> {
        let copies = |a: u8| {
            (1..16)
                .map(|b| u64::from(self.count(a, b)) << u8::from(a == b))
                .sum::<u64>()
        };
        let mut found: Vec<_> = (1..16)
            .map(|a| (copies(a), a))
            .filter(|found| found.0 > 0)
            .collect();
        found.sort_unstable();
        found.into_iter().rev().map(|found| found.1).collect()
    }

    /// Appends the row that counts `a1`. A call with an allele outside `allowed` is missing.
    pub fn pack(&self, a1: u8, allowed: &[u8], bed: &mut Vec<u8>) {
        let mut codes = [MISSING; 256];
        for &a in allowed {
            for &b in allowed {
                codes[usize::from(call(a, b))] = code(u8::from(a == a1) + u8::from(b == a1));
            }
        }
        let row: Vec<u8> = self
            .calls
            .iter()
            .map(|&call| codes[usize::from(call)])
            .collect();
        pack(&row, bed);
    }
}

/// What the sites of one tile come to: .bed rows, the lines that describe them, and a count of oddities.
#[derive(Default)]
pub struct Tile {
    pub bed: Vec<u8>,
    pub lines: Vec<u8>,
    pub odd: u64,
}

pub struct Pileup<S> {
    scratch: S,
    path: PathBuf,
    /// Where each person's calls start, and how many there are. Later sites are blank.
    people: Vec<(u64, usize)>,
    size: u64,
}

impl<S: Scratch> Pileup<S> {
    /// `scratch` is an empty file, and `path` its name in errors.
    pub fn new(scratch: S, path: &Path) -> Self {
        Self {
            scratch,
            path: path.to_owned(),
            people: Vec::new(),
            size: 0,
        }
    }

    pub fn add(&mut self, calls: &[u8]) -> Result<()> {
        self.scratch
            .write_all(calls)
            .map_err(Error::io(&self.path))?;
        self.people.push((self.size, calls.len()));
        self.size += calls.len() as u64;
        Ok(())
    }

    /// Forgets the people for whom `keep` is false.
    pub fn retain(&mut self, keep: &[bool]) {
        let mut keep = keep.iter();
        self.people.retain(|_| keep.next() == Some(&true));
    }

    /// Gives `describe` each site, on any thread, and `write` the results in order.
    pub fn turn(
        &mut self,
        n_sites: usize,
        describe: impl Fn(usize, &Column, &mut Tile) + Sync,
        mut write: impl FnMut(Tile) -> Result<()>,
        stop: &Stop,
    ) -> Result<()> {
        let n_people = self.people.len().max(1);
        let step = (BLOCK_CALLS / n_people).max(1).next_multiple_of(TILE);
        let mut block = Vec::new();
        for first in (0..n_sites).step_by(step) {
            stop.check()?;
            let width = step.min(n_sites - first);
            self.read_block(first, width, &mut block)
                .map_err(Error::io(&self.path))?;
            let starts = (0..width).into_par_iter().step_by(TILE);
            let tiles = starts.map_init(Vec::new, |turned, start| {
                let sites = TILE.min(width - start);
                turned.resize(sites * n_people, 0);
                for (person, calls) in block.chunks(width).enumerate() {
                    for (site, &call) in calls[start..][..sites].iter().enumerate() {
                        turned[site * n_people + person] = call;
                    }
                }
                let mut tile = Tile::default();
                for (site, calls) in turned.chunks(n_people).enumerate() {
                    describe(first + start + site, &Column::new(calls), &mut tile);
                }
                tile
            });
            tiles
                .collect::<Vec<_>>()
                .into_iter()
                .try_for_each(&mut write)?;
        }
        Ok(())
    }

    fn read_block(&mut self, first: usize, width: usize, block: &mut Vec<u8>) -> io::Result<()> {
        block.clear();
        block.resize(width * self.people.len(), 0);
        for (&(start, length), calls) in self.people.iter().zip(block.chunks_mut(width)) {
            self.scratch.seek(SeekFrom::Start(start + first as u64))?;
            self.scratch
                .read_exact(&mut calls[..width.min(length.saturating_sub(first))])?;
        }
        Ok(())
    }
}
