//! Exact tests of Hardy-Weinberg equilibrium: given the allele counts, the chance of a table of
//! genotypes no likelier than the one seen.

use rayon::prelude::*;

use crate::error::{Result, Stop, require};

const TIE: f64 = 1.0 + 1e-8;
const NEGLIGIBLE: f64 = 1e-13;

/// Chances relative to that of the table seen.
#[derive(Default)]
struct Tally {
    tail: f64,
    likelier: f64,
}

impl Tally {
    fn add(&mut self, chance: f64) {
        if chance <= TIE {
            self.tail += chance;
        } else {
            self.likelier += chance;
        }
    }

    /// Adds a table of diploid genotypes with this chance, and the others of the same allele counts.
    fn add_tables(&mut self, [none, one, both]: [u32; 3], start: f64) {
        self.add(start);
        for step in [2.0, -2.0] {
            let [mut a, mut het, mut b] = [none, one, both].map(f64::from);
            let mut chance = start;
            while chance > NEGLIGIBLE && chance.is_finite() {
                chance *= if step > 0.0 {
                    4.0 * a * b / ((het + 1.0) * (het + 2.0))
                } else {
                    het * (het - 1.0) / (4.0 * (a + 1.0) * (b + 1.0))
                };
                (het, a, b) = (het + step, a - step / 2.0, b - step / 2.0);
                self.add(chance);
            }
        }
    }

    fn p(&self) -> f64 {
        self.tail / (self.tail + self.likelier)
    }
}

/// The test of Wigginton, Cutler and Abecasis (2005), for samples with 0, 1 and 2 copies.
pub fn autosomal(counts: [u32; 3]) -> f64 {
    let mut tally = Tally::default();
    tally.add_tables(counts, 1.0);
    tally.p()
}

/// The test of Graffelman and Weir (2016) for X, which also varies the males who carry the allele.
fn sex_linked(females: [u32; 3], [without, with]: [u32; 2], log_factorial: &[f64]) -> f64 {
    let log_chance = |females: [u32; 3], carriers: u32| {
        let cells = females
            .into_iter()
            .chain([carriers, without + with - carriers]);
        let arrangements: f64 = cells.map(|cell| log_factorial[cell as usize]).sum();
        f64::from(females[1]) * std::f64::consts::LN_2 - arrangements
    };
    let seen = log_chance(females, with);
    let (n, copies) = (
        females.iter().sum::<u32>(),
        females[1] + 2 * females[2] + with,
    );
    let mut tally = Tally::default();
    for carriers in copies.saturating_sub(2 * n)..=copies.min(without + with) {
        // Start at the likeliest number of heterozygotes, from which the chances only fall.
        let (a, b) = (copies - carriers, 2 * n + carriers - copies);
        let expected = (u64::from(a) * u64::from(b) / u64::from(2 * n).max(1)) as u32;
        let het = expected + (expected + a) % 2;
        let table = [(b - het) / 2, het, (a - het) / 2];
        tally.add_tables(table, (log_chance(table, carriers) - seen).exp());
        if tally.likelier.is_infinite() {
            break;
        }
    }
    tally.p()
}

/// The chance of one table of genotypes given its allele counts, which its p is never below.
fn chance([none, one, both]: [u32; 3], log_factorial: &[f64]) -> f64 {
    let logs = |cells: &[u32]| -> f64 { cells.iter().map(|&k| log_factorial[k as usize]).sum() };
    let n = none + one + both;
    let ways = logs(&[n, 2 * none + one, 2 * both + one]) - logs(&[none, one, both, 2 * n]);
    (f64::from(one) * std::f64::consts::LN_2 + ways).exp()
}

/// The p of each variant from its counts of 0, 1 and 2 copies and missing. A p over `enough` may be
/// given as any number between the two. With `haploid`, the counts of the males, the variants are
/// on X; a male's heterozygous call is then left out.
pub fn test_all(
    diploid: &[[u32; 4]],
    haploid: Option<&[[u32; 4]]>,
    enough: f64,
    stop: &Stop,
) -> Result<Vec<f64>> {
    let called = |&[none, one, both, _]: &[u32; 4]| [none, one, both];
    let tables = diploid.iter().chain(haploid.unwrap_or_default());
    let most = tables.map(|counts| counts.iter().sum::<u32>()).max();
    let logs = (0..=2 * most.unwrap_or(0)).scan(0.0, |sum, k| {
        *sum += f64::from(k.max(1)).ln();
        Some(*sum)
    });
    let log_factorial: Vec<f64> = logs.collect();
    let Some(haploid) = haploid else {
        let test = |table| match chance(table, &log_factorial) {
            least if least > 1.01 * enough => least,
            _ => autosomal(table),
        };
        return Ok(diploid.par_iter().map(called).map(test).collect());
    };
    require(
        haploid.len() == diploid.len(),
        "each variant needs both sets of counts",
    )?;
    let test = |(females, males): (&[u32; 4], &[u32; 4])| {
        stop.check()?;
        Ok(sex_linked(
            called(females),
            [males[0], males[2]],
            &log_factorial,
        ))
    };
    diploid.par_iter().zip(haploid).map(test).collect()
}
