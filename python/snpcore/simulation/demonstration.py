"""A simulated study, run end to end."""

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.data.products import Standardized
from snpcore.io import output
from snpcore.jobs.gwas.job import run
from snpcore.jobs.gwas.study import Study
from snpcore.simulation.cohorts import Simulation, simulate
from snpcore.simulation.references import simulate_biology

PLANTED = 15
# A locus stands for a planted variant if its lead has this r² with it.
RECOVERED_R2 = 0.2


def recovered(simulation: Simulation, loci: pl.DataFrame) -> int:
    """How many of the planted variants the `loci` stand for."""
    ids = simulation.cohort.variants["variant_id"]
    planted, leads = (
        Standardized.unit(
            simulation.cohort.genotypes.take(ids.is_in(frame["variant_id"].implode()).to_numpy())
        ).transposed()
        for frame in (simulation.truth, loci)
    )
    return int(np.any((planted @ leads.T / planted.shape[1]) ** 2 > RECOVERED_R2, axis=1).sum())


def demo(out: output.PathLike | None = None, *, seed: int = 1, threads: int | None = None) -> Study:
    """Simulate 2,000 people of three populations with planted loci, genes and a pathway, and study them.

    `study.provenance["note"]` says how many planted loci came back. With `out`, the results are saved there,
    and the planted variants as `truth.tsv`.
    """
    if out is not None:
        Study.KIND.check(out, names=[*Study.names(biology=True), "truth.tsv"], by="demo")
    with compute.limits(threads):
        simulation = simulate(
            2000, 30_000, causal=PLANTED, populations=3, fst=0.01, spacing_bp=20_000, seed=seed
        )
        references = simulate_biology(simulation.cohort.variants, simulation.truth["variant_id"], seed)
        study = run(simulation.cohort, genes=references.genes, sets=references.sets, seed=seed)
        found = recovered(simulation, study.loci)
        study.provenance["note"] = f"This study is simulated. {found} of {PLANTED} planted loci came back."
        if out is not None:
            with study.staged(out, by="demo") as new:
                output.write_table(simulation.truth, new / "truth.tsv")
    return study
