//! Which of a VCF or BCF record's fields give its genotypes.
//!
//! A sample's dosage is its DS, or else the sum of its HDS, or else the mean of its GP, or else its GT.

use super::Fault;
use super::calls::{HALF, MISSING, NO_CALL, Rows, SINGLE, UNSCALED, copies};
use super::sites::{Site, is_unseen};

/// Imputation rounds each probability, so that a dosage may pass its bounds by this much.
const SLACK: f32 = 0.05;
/// Half calls on a sex chromosome are men's haploid calls if at least one call in this many is one.
const HALVES_AMONG: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Gt,
    Ds,
    Hds,
    Gp,
    Dp,
}

pub const KEYS: [&[u8]; 5] = [b"GT", b"DS", b"HDS", b"GP", b"DP"];

/// The samples' part of one record.
pub trait Fields {
    fn has(&self, key: Key) -> bool;

    /// Fills `codes` if every call is a plain diploid one of REF and the first ALT.
    fn plain_codes(&self, codes: &mut [u8]) -> bool;

    /// Fills `rows.pairs` from GT.
    fn read_pairs(&self, n_alts: usize, rows: &mut Rows) -> Result<(), Fault>;

    /// False only if no DP is 0.
    fn may_lack_reads(&self) -> bool;

    /// Gives `visit` each sample with its numbers under `key`, of which a missing one is NaN.
    fn read_numbers(
        &self,
        key: Key,
        visit: impl FnMut(usize, &[f32]) -> Result<(), Fault>,
    ) -> Result<(), Fault>;
}

#[inline(always)]
pub fn add_record(site: &Site, fields: &impl Fields, rows: &mut Rows) -> Result<(), Fault> {
    rows.begin(site)?;
    let (n_alts, has_calls) = (site.alts.len(), fields.has(Key::Gt));
    let has_dosages = [Key::Ds, Key::Hds, Key::Gp]
        .into_iter()
        .any(|key| fields.has(key));
    let doubts_calls = !has_dosages && fields.has(Key::Dp) && fields.may_lack_reads();
    let no_alt = site.alts.iter().all(|alt| is_unseen(alt));
    let calls_first = !has_dosages || rows.threshold.is_some() || no_alt;
    if has_calls
        && calls_first
        && n_alts == 1
        && !doubts_calls
        && !no_alt
        && fields.plain_codes(&mut rows.codes)
        && (!has_dosages || rows.codes.iter().any(|&code| code != MISSING))
    {
        rows.add_codes();
        return Ok(());
    }
    if has_calls {
        fields.read_pairs(n_alts, rows)?;
        settle_halves(site, rows);
        if site.is_on_x() && rows.mark_haploid() {
            rows.output.summary.add_haploid(&rows.haploid);
        }
    } else {
        rows.pairs.fill(NO_CALL);
    }
    let any_call = rows.pairs.iter().any(|&pair| pair != NO_CALL);
    if has_dosages && !(calls_first && any_call) {
        match read_dosages(fields, n_alts, rows) {
            Ok(()) => {
                let shown = rows.haploid.contains(&true);
                if shown && site.is_on_x() {
                    rows.output.summary.add_haploid(&rows.haploid);
                }
                rows.add_dosages(if shown { 0 } else { UNSCALED });
                return Ok(());
            }
            // Some programs use these names for other things.
            Err(_) if any_call => rows.tally().unreadable += 1,
            Err(cause) => return Err(cause),
        }
    }
    if !has_calls {
        rows.add_uncalled();
        return fields.read_numbers(Key::Gt, |_, _| Ok(()));
    }
    if doubts_calls {
        drop_unread(fields, rows);
    }
    if no_alt {
        let unseen = rows
            .pairs
            .iter_mut()
            .filter(|[a, b]| *a > 0 || (1..HALF).contains(b));
        unseen.for_each(|pair| *pair = NO_CALL);
    }
    rows.add_pairs();
    Ok(())
}

/// Makes half calls haploid where that is how the record writes its men.
#[inline(always)]
fn settle_halves(site: &Site, rows: &mut Rows) {
    let halves = rows.pairs.iter().filter(|pair| pair[1] == HALF).count();
    if halves == 0 {
        return;
    }
    let called = rows.pairs.iter().filter(|&&pair| pair != NO_CALL).count();
    if site.may_be_haploid() && halves * HALVES_AMONG >= called {
        let seconds = rows.pairs.iter_mut().map(|pair| &mut pair[1]);
        seconds
            .filter(|second| **second == HALF)
            .for_each(|second| *second = SINGLE);
        rows.tally().halves_haploid += halves as u64;
    } else {
        rows.tally().halves_lost += halves as u64;
    }
}

/// Some releases of GATK write a no-call as a reference call with a depth of 0.
#[inline(always)]
fn drop_unread(fields: &impl Fields, rows: &mut Rows) {
    // A depth that is no number says nothing of the call.
    let _ = fields.read_numbers(
        Key::Dp,
        #[inline(always)]
        |sample, depth| {
            if depth == [0.0] && matches!(rows.pairs[sample], [0, 0 | SINGLE]) {
                rows.pairs[sample] = NO_CALL;
                rows.tally().unread += 1;
            }
            Ok(())
        },
    );
}

/// Fills `rows.dosages`, on a scale of 0 to 2, and `rows.haploid`.
#[inline(always)]
fn read_dosages(fields: &impl Fields, n_alts: usize, rows: &mut Rows) -> Result<(), Fault> {
    rows.mark_haploid();
    let Rows {
        dosages,
        haploid,
        pairs,
        ..
    } = rows;
    let n = pairs.len();
    dosages.clear();
    dosages.resize(n_alts * n, f32::NAN);
    let is_missing = |values: &[f32]| values.iter().all(|value| value.is_nan());
    let lacks = |values: &[f32]| values.iter().fold(false, |any, value| any | value.is_nan());

    if fields.has(Key::Ds) {
        fields.read_numbers(
            Key::Ds,
            #[inline(always)]
            |sample, values| {
                if values.len() == n_alts {
                    (0..n_alts).for_each(|alt| dosages[alt * n + sample] = values[alt]);
                } else if !is_missing(values) {
                    return Err("has a DS that is not one dosage for each ALT".into());
                }
                Ok(())
            },
        )?;
    }
    for key in [Key::Hds, Key::Gp] {
        let shows_ploidy = pairs.contains(&NO_CALL);
        if !fields.has(key) || !(shows_ploidy || lacks(dosages)) {
            continue;
        }
        fields.read_numbers(key, |sample, values| {
            let wanted = dosages[sample].is_nan();
            if lacks(values) || values.is_empty() || !(wanted || pairs[sample] == NO_CALL) {
                return Ok(());
            }
            let slots = dosages[sample..].iter_mut().step_by(n).filter(|_| wanted);
            haploid[sample] = match key {
                Key::Hds => from_haplotypes(values, n_alts, slots)?,
                // Likelihoods on the Phred scale are a caller's, and its call stands.
                _ if is_phred(values) && fields.has(Key::Gt) => haploid[sample],
                _ => from_probabilities(values, n_alts, slots)?,
            };
            Ok(())
        })?;
    }
    if dosages.iter().fold(false, |any, dosage| {
        any | ((dosage - 1.0).abs() > 1.0 + SLACK)
    }) {
        let odd = dosages
            .iter()
            .filter(|&&dosage| (dosage - 1.0).abs() > 1.0 + SLACK);
        return Err(format!(
            "the dosage {} is not between 0 and 2",
            odd.take(1).sum::<f32>()
        ));
    }
    let single = || {
        dosages
            .iter()
            .zip(haploid.iter().cycle())
            .filter(|(_, haploid)| **haploid)
    };
    if haploid.contains(&true) && !single().any(|(&dosage, _)| dosage > 1.0 + SLACK) {
        for (dosage, &haploid) in dosages.iter_mut().zip(haploid.iter().cycle()) {
            *dosage = if haploid {
                (2.0 * *dosage).clamp(0.0, 2.0)
            } else {
                *dosage
            };
        }
    }
    if lacks(dosages) {
        for (dosages, alt) in dosages.chunks_mut(n).zip(1..) {
            for (dosage, &pair) in dosages
                .iter_mut()
                .zip(&*pairs)
                .filter(|(own, _)| own.is_nan())
            {
                *dosage = copies(pair, alt).map_or(f32::NAN, f32::from);
            }
        }
    }
    Ok(())
}

/// Fills each ALT's dosage from those of one or two haplotypes, and says whether there was one.
fn from_haplotypes<'a>(
    values: &[f32],
    n_alts: usize,
    slots: impl Iterator<Item = &'a mut f32>,
) -> Result<bool, Fault> {
    if values.len() != n_alts && values.len() != 2 * n_alts {
        return Err("has an HDS that is not one dosage for each haplotype and ALT".into());
    }
    for (alt, slot) in slots.enumerate() {
        *slot = values[alt..].iter().step_by(n_alts).sum();
    }
    Ok(values.len() == n_alts)
}

fn is_phred(values: &[f32]) -> bool {
    values.iter().any(|&value| value > 1.0 + SLACK)
}

/// Fills each ALT's dosage from the probabilities of the genotypes, and says whether those are haploid.
/// Probabilities that are all zero are a missing call.
fn from_probabilities<'a>(
    values: &[f32],
    n_alts: usize,
    slots: impl Iterator<Item = &'a mut f32>,
) -> Result<bool, Fault> {
    let (alleles, phred) = (n_alts + 1, is_phred(values));
    let haploid = values.len() == alleles;
    if !haploid && values.len() != alleles * (alleles + 1) / 2
        || values.iter().any(|&value| value < 0.0)
    {
        return Err("has a GP that is not one probability for each genotype".into());
    }
    let chance = |at: usize| {
        if phred {
            10f32.powf(-values[at] / 10.0)
        } else {
            values[at]
        }
    };
    let total: f32 = (0..values.len()).map(chance).sum();
    for (slot, alt) in slots.zip(1..) {
        let with =
            |other: usize| chance(alt.max(other) * (alt.max(other) + 1) / 2 + alt.min(other));
        *slot = match haploid {
            true => chance(alt),
            false => with(alt) + (0..alleles).map(with).sum::<f32>(),
        } / total;
    }
    Ok(haploid)
}
