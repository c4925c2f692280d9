//! Each kernel on each instruction set of this CPU: `cargo bench`.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use snpcore_core::simd::Backend;

mod workloads;

fn kernels(criterion: &mut Criterion) {
    for workload in workloads::all() {
        let genotypes = workloads::random_genotypes(workload.variants);
        let mut group =
            criterion.benchmark_group(format!("{} ({:?})", workload.name, workload.limit));
        group.sample_size(10);
        group.throughput(Throughput::Elements(
            (workload.variants * workload.work) as u64,
        ));
        for backend in Backend::available() {
            let genotypes = genotypes.clone().with_backend(backend);
            group.bench_function(backend.name(), |b| b.iter(|| (workload.run)(&genotypes)));
        }
        group.finish();
    }
}

criterion_group!(benches, kernels);
criterion_main!(benches);
