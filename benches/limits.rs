//! The share of this machine's popcount, multiply-add or memory limit that each kernel reaches.
//!
//! A limit is the rate of the kernel's own inner operation on registers alone, or of summing an
//! array much larger than the caches, on all cores.

use std::hint::black_box;
use std::time::Instant;

use rayon::prelude::*;
use snpcore_core::lanes::{LANES, Real, count_shared};
use snpcore_core::simd::{Backend, Isa};
use workloads::Limit;

mod workloads;

const CHAINS: usize = 12;
const TURNS: usize = 1 << 20;

fn best_rate(work: usize, run: impl Fn() -> usize) -> f64 {
    let seconds = (0..25).map(|_| {
        let start = Instant::now();
        black_box(run());
        start.elapsed().as_secs_f64()
    });
    work as f64 / seconds.fold(f64::INFINITY, f64::min)
}

/// The rate of `step`, which does `width` operations, over independent chains on every core.
fn on_registers<T: Copy + Sync>(width: usize, start: T, step: impl Fn(Isa, &mut T) + Sync) -> f64 {
    best_rate(
        rayon::current_num_threads() * TURNS * CHAINS * width,
        || {
            let chains = |_: rayon::BroadcastContext| {
                Backend::best().run(
                    #[inline(always)]
                    |isa| {
                        let mut values = black_box([start; CHAINS]);
                        for _ in 0..TURNS {
                            for value in &mut values {
                                step(isa, value);
                            }
                        }
                        black_box(values);
                    },
                )
            };
            rayon::broadcast(chains).len()
        },
    )
}

fn limit(kind: Limit) -> f64 {
    let (bits, factors) = black_box(([0x0f0f; LANES], [0.5f32; 16]));
    match kind {
        Limit::Popcount => on_registers(
            LANES,
            bits,
            #[inline(always)]
            move |isa, total| count_shared(isa, total, *total, bits),
        ),
        Limit::MultiplyAdd => on_registers(
            16,
            factors,
            #[inline(always)]
            move |isa, sums| *sums = factors[0].multiply_add(isa, factors, *sums),
        ),
        Limit::Memory => {
            let words = vec![1u64; 1 << 25];
            let sum = |part: &[u64]| {
                Backend::best().run(
                    #[inline(always)]
                    |_| part.iter().sum::<u64>(),
                )
            };
            best_rate(8 * words.len(), || {
                words.par_chunks(1 << 16).map(sum).sum::<u64>() as usize
            })
        }
    }
}

fn main() {
    println!("| kernel | limit | limit, 10⁹ a second | reached | share |\n|---|---|---|---|---|");
    for workload in workloads::all() {
        let genotypes = workloads::random_genotypes(workload.variants);
        let reached = best_rate(workload.variants * workload.work, || {
            (workload.run)(&genotypes)
        }) / 1e9;
        let (name, kind, peak) = (workload.name, workload.limit, limit(workload.limit) / 1e9);
        println!(
            "| {name} | {kind:?} | {peak:.1} | {reached:.1} | {:.0}% |",
            100.0 * reached / peak
        );
    }
}
