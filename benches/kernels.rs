//! Each kernel on each instruction set of this CPU: `cargo bench`. Throughput is in calls compared.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use snpcore_core::products::Standardized;
use snpcore_core::simd::Backend;
use snpcore_core::{Genotypes, Stop, counts, dedup, kinship, ld};

const SAMPLES: usize = 2048;
const VARIANTS: usize = 8192;
const WINDOW: usize = 200;
const COLUMNS: usize = 64;

fn kernels(criterion: &mut Criterion) {
    let mut random = fastrand::Rng::with_seed(1);
    let bytes = (0..SAMPLES / 4 * VARIANTS).map(|_| random.u8(..)).collect();
    let genotypes = Genotypes::from_packed(bytes, SAMPLES).unwrap();
    let starts: Vec<_> = (0..VARIANTS)
        .map(|b| b.saturating_sub(WINDOW) as u32)
        .collect();
    let (ones, stop) = (vec![1.0f32; VARIANTS * COLUMNS], &Stop::default());
    let mut bench = |name: &str, factor: usize, kernel: &dyn Fn(&Genotypes) -> usize| {
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10);
        group.throughput(Throughput::Elements((SAMPLES * VARIANTS * factor) as u64));
        for backend in Backend::available() {
            let genotypes = genotypes.clone().with_backend(backend);
            group.bench_function(backend.name(), |b| b.iter(|| kernel(&genotypes)));
        }
        group.finish();
    };
    let (unit, a) = (&ones[..VARIANTS], &ones[..SAMPLES * COLUMNS]);
    bench("counts", 1, &|g| counts::by_variant(g, stop).unwrap().len());
    bench("dedup", 1, &|g| {
        dedup::first_in_bucket(&dedup::keys(g, stop).unwrap()).len()
    });
    bench("ld", WINDOW, &|g| {
        ld::edges(g, &starts, 0, 0.9, usize::MAX, stop)
            .unwrap()
            .len()
    });
    bench("kinship", SAMPLES / 2, &|g| {
        kinship::close_pairs(g, 0.4, None, usize::MAX, stop)
            .unwrap()
            .len()
    });
    bench("transposed_dot", COLUMNS, &|g| {
        let x = Standardized::new(g, unit, unit).unwrap();
        x.transposed_dot(a, COLUMNS, stop).unwrap().len()
    });
    bench("dot", COLUMNS, &|g| {
        let x = Standardized::new(g, unit, unit).unwrap();
        x.dot(&ones, COLUMNS, stop).unwrap().len()
    });
}

criterion_group!(benches, kernels);
criterion_main!(benches);
