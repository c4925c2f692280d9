//! The rows of largest magnitude in each column of a tall matrix.

use rayon::prelude::*;

use crate::error::{Result, require};

/// A magnitude and its row.
type Entry = (f64, u32);

/// Larger first, and on a tie the earlier row. The order is total, so threads never change a result.
fn better(a: &Entry, b: &Entry) -> std::cmp::Ordering {
    b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
}

/// For each column, a list that holds the best `most` of these rows, which are numbered from `first`.
fn shortlists<T: Copy + Into<f64>>(
    values: &[T],
    (columns, most, run): (usize, usize, usize),
    first: usize,
) -> Vec<Vec<Entry>> {
    let mut lists = vec![Vec::with_capacity(2 * most); columns];
    let (mut to_beat, mut peaks) = (vec![-1.0; columns], vec![0.0f64; columns]);
    for (number, rows) in values.chunks(run * columns).enumerate() {
        peaks.fill(0.0);
        for row in rows.chunks_exact(columns) {
            for (peak, &value) in peaks.iter_mut().zip(row) {
                let magnitude = value.into().abs();
                *peak = if magnitude > *peak { magnitude } else { *peak };
            }
        }
        for (column, (&peak, to_beat)) in peaks.iter().zip(&mut to_beat).enumerate() {
            if peak > *to_beat {
                let mut own = rows[column..].iter().step_by(columns);
                let within = own.position(|&value| value.into().abs() == peak);
                let list = &mut lists[column];
                list.push((peak, (first + number * run + within.unwrap_or(0)) as u32));
                if list.len() == 2 * most {
                    *to_beat = list.select_nth_unstable_by(most - 1, better).1.0;
                    list.truncate(most);
                }
            }
        }
    }
    lists
}

/// For each column of the row-major `values`, its `most` rows of largest magnitude, best first.
/// Only the best of each `run` neighbouring rows competes.
pub fn largest<T: Copy + Into<f64> + Sync>(
    values: &[T],
    columns: usize,
    most: usize,
    run: usize,
) -> Result<Vec<u32>> {
    let runs = values.len().div_ceil((columns * run).max(1));
    require(
        columns * run > 0 && values.len().is_multiple_of(columns) && (1..=runs).contains(&most),
        "there are fewer rows than were asked for",
    )?;
    let step = runs.div_ceil(rayon::current_num_threads()) * run;
    let parts = values.par_chunks(step * columns).enumerate();
    let parts: Vec<_> = parts
        .map(|(part, values)| shortlists(values, (columns, most, run), part * step))
        .collect();
    let best = (0..columns).into_par_iter().flat_map_iter(|column| {
        let mut entries: Vec<Entry> = parts
            .iter()
            .flat_map(|part| &part[column])
            .copied()
            .collect();
        entries.select_nth_unstable_by(most - 1, better);
        entries.truncate(most);
        entries.sort_unstable_by(better);
        entries.into_iter().map(|entry| entry.1)
    });
    Ok(best.collect())
}
