//! Bindings of the whole-genome sampler, the refit of a region, and the tails of a binary trait.

use numpy::{
    PyReadonlyArray1 as In, PyReadonlyArray2 as In2, PyReadwriteArray2 as InOut,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use snpcore_core::error::require;
use snpcore_core::posterior::{COMPONENTS, Chain, Design, Mixture, Pass, Region};
use snpcore_core::tails::Null;

use crate::arrays::{Matrix, matrix};
use crate::runtime::{compute, to_py_err};
use crate::store::Store;

/// Packed genotypes with each variant's mean and scale, or Xᵀ itself.
#[derive(FromPyObject)]
enum AnyDesign<'py> {
    Packed(Bound<'py, Store>, In<'py, f32>, In<'py, f32>),
    Dense(In2<'py, f32>),
}

/// What a pass changes, with a row for each chain.
#[derive(FromPyObject)]
struct State<'py> {
    effects: InOut<'py, f32>,
    components: InOut<'py, u8>,
    residuals: InOut<'py, f32>,
}

/// What a pass only reads, with a row for each chain.
#[derive(FromPyObject)]
struct Given<'py> {
    weights: In2<'py, f32>,
    norms: In2<'py, f32>,
    inclusion: In2<'py, f32>,
    band: In2<'py, f32>,
    spread: In<'py, f32>,
    sweeps: usize,
}

/// A chain's prior odds and variances, its noise and its seed.
type Settings = ([f32; COMPONENTS], [f32; COMPONENTS], f32, u64);

#[pyfunction]
fn gibbs_pass<'py>(
    design: AnyDesign<'py>,
    given: Given<'py>,
    mut state: State<'py>,
    settings: Vec<Settings>,
    offset: usize,
    mut means: InOut<'py, f32>,
) -> PyResult<Matrix<'py, f32>> {
    let py = means.py();
    let (p, n) = (given.spread.len(), given.weights.shape()[1]);
    let rows = [
        state.effects.shape(),
        state.components.shape(),
        given.norms.shape(),
        given.inclusion.shape(),
    ];
    require(
        p > 0
            && n > 0
            && rows == [[settings.len(), p]; 4]
            && means.shape() == [settings.len(), 2 * p]
            && [state.residuals.shape(), given.weights.shape()] == [[settings.len(), n]; 2],
        "each chain needs a row of every array",
    )
    .map_err(to_py_err)?;
    let design = match &design {
        AnyDesign::Packed(store, means, scales) => {
            Design::Packed(&store.get().0, means.as_slice()?, scales.as_slice()?)
        }
        AnyDesign::Dense(x) => Design::Dense(x.as_slice()?),
    };
    let (band, spread) = (given.band.as_slice()?, given.spread.as_slice()?);
    let pass = Pass {
        design,
        band,
        spread,
        offset,
        sweeps: given.sweeps,
    };
    let (weights, norms, inclusion) = (
        given.weights.as_slice()?,
        given.norms.as_slice()?,
        given.inclusion.as_slice()?,
    );
    let changed = (state.effects.as_slice_mut()?.chunks_mut(p))
        .zip(state.components.as_slice_mut()?.chunks_mut(p))
        .zip(state.residuals.as_slice_mut()?.chunks_mut(n))
        .zip(means.as_slice_mut()?.chunks_mut(2 * p));
    let mut chains = Vec::new();
    for (c, (((effects, components), residual), means)) in changed.enumerate() {
        let (odds, variances, noise, seed) = settings[c];
        chains.push(Chain {
            effects,
            components,
            means,
            residual,
            weights: &weights[c * n..][..n],
            norms: &norms[c * p..][..p],
            inclusion: &inclusion[c * p..][..p],
            mixture: Mixture { odds, variances },
            noise,
            seed,
        });
    }
    let expected = compute(py, |stop| pass.run(&mut chains, stop))?;
    matrix(py, expected.into_flattened(), COMPONENTS)
}

#[pyfunction]
fn sample_region<'py>(
    z: In<'py, f32>,
    correlations: In2<'py, f32>,
    spread: In<'py, f32>,
    mixture: ([f32; COMPONENTS], [f32; COMPONENTS]),
    draws: usize,
    seed: u64,
) -> PyResult<Matrix<'py, f32>> {
    let region = Region {
        z: z.as_slice()?,
        correlations: correlations.as_slice()?,
        spread: spread.as_slice()?,
    };
    let (odds, variances) = mixture;
    let mixture = Mixture { odds, variances };
    let effects = compute(z.py(), |stop| region.sample(&mixture, draws, seed, stop))?;
    matrix(z.py(), effects, z.len())
}

#[pyfunction]
fn refine_binary<'py>(
    mut rows: InOut<'py, f32>,
    slopes: In2<'py, f32>,
    tests: In2<'py, f32>,
    risk: In<'py, f32>,
    residual: In<'py, f32>,
    covariates: In2<'py, f32>,
) -> PyResult<Matrix<'py, f64>> {
    let null = Null {
        risk: risk.as_slice()?,
        residual: residual.as_slice()?,
        covariates: covariates.as_slice()?,
    };
    let (rows, slopes, tests) = (
        rows.as_slice_mut()?,
        slopes.as_slice()?,
        tests.as_slice()?.as_chunks().0,
    );
    let refined = compute(risk.py(), |stop| null.refine(rows, slopes, tests, stop))?;
    matrix(risk.py(), refined.into_flattened(), 3)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("COMPONENTS", COMPONENTS)?;
    module.add_function(wrap_pyfunction!(gibbs_pass, module)?)?;
    module.add_function(wrap_pyfunction!(sample_region, module)?)?;
    module.add_function(wrap_pyfunction!(refine_binary, module)?)
}
