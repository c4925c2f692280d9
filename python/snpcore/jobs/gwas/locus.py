"""`locus`: one region of a study, with its LD, and its tests given other variants."""

import re
from typing import Any

import numpy as np
import polars as pl

from snpcore.base import compute
from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.biology.gene_track import GeneTrack, gene_track
from snpcore.data.cohort import Cohort
from snpcore.io.output import PathLike
from snpcore.io.people import as_list
from snpcore.io.tables import shown
from snpcore.jobs.gwas import regions
from snpcore.jobs.gwas.findings import Findings
from snpcore.jobs.gwas.locus_conditioning import adjustments, condition
from snpcore.jobs.gwas.locus_genotypes import Matched, correlations, match_genotypes, read_around, run_input
from snpcore.jobs.gwas.locus_page import Locus
from snpcore.jobs.gwas.locus_place import COLUMNS, Parts, find_place, strongest
from snpcore.jobs.gwas.wording import Kind, kind_of
from snpcore.options import keywords
from snpcore.options.biology import Biology, GeneFile
from snpcore.options.locus import View

MOST_CONDITIONS = 100


@keywords
def locus(
    study: Findings | PathLike,
    where: str,
    genotypes: Any = None,
    *,
    view: View,
    files: GeneFile,
    out: PathLike | None = None,
    threads: int | None = None,
) -> Locus:
    """One region of a study: its tests, their LD in the study's people, and the trait by genotype.

    Without `condition` the tests are the study's own. With it, unrelated people are fitted again as
    `plink2 --glm --condition` does; among relatives, the study's z statistics are conditioned on the LD.
    LD is Pearson's r of dosages, with a missing call at its variant's mean.

    Args:
        study: a `Study`, or its folder.
        where: a variant id, "chrom:pos", "chrom:start-end" or a gene. A region holds at most 5,000 variants.
        genotypes: anything that `read` takes (default: the run's input). People are matched by id, and
            variants by position and alleles.
        out: writes `out`.html, `out`.tsv and `out`.ld.tsv.gz.
    """
    if out is not None:
        Locus.KIND.check(out)
    with compute.limits(threads):
        parts = Parts.of(study)
        genes = _gene_file(parts, files)
        place, given = (
            find_place(parts, str(where).strip(), view.window_kb, genes),
            _given(parts, view.condition),
        )
        names = given["variant_id"].to_list()
        variants = pl.concat([place.variants, given]).unique("variant_id", keep="first", maintain_order=True)
        cohort = _read(parts, genotypes, view.sample, variants)
        matched = match_genotypes(cohort, variants, parts.samples, [*filter(None, [place.asked]), *names])
        basis = adjustments(parts, matched.people) if names else np.empty((matched.people.height, 0))
        products, along = matched.covariance(basis)
        ld, inside = (
            correlations(products),
            matched.variants["variant_id"].is_in(place.variants["variant_id"].implode()),
        )
        rows, before, method = np.flatnonzero(inside), None, None
        table, lead = _with_lead(matched.variants[rows], rows, ld, place.asked)
        if names:
            tests = condition(parts, matched, matched.rows(names), basis, products - along @ along.T)
            if not len(kept := np.flatnonzero(inside.gather(tests.rows))):
                raise InputError(f"no variant here has a test given {shown(names)}; give a wider --window-kb")
            before, method = (table, lead), tests.method
            table, lead = _with_lead(tests.variants[kept], tests.rows[kept], ld, place.asked)
            ld, rows = correlations(tests.products), kept
        metrics = {
            "trait": parts.metrics["trait"],
            **dict(zip(("chrom", "start", "end"), (place.chrom, *place.span), strict=True)),
            "lead": lead,
            "condition": names,
            "method": method,
            "n": matched.people.height,
            "n_variants": table.height,
            "remarks": [*filter(None, [place.remark]), *matched.remarks],
        }
        found = Locus(
            table,
            ld[np.ix_(rows, rows)],
            _by_genotype(matched, lead, kind_of(parts.metrics)),
            metrics,
            before,
            _signals(parts.signals, place.variants),
            regions.genes_in(genes, place.chrom, place.span)
            if genes
            else regions.kept_genes(parts.biology, place.chrom, place.span),
            parts.metrics,
            (*matched.sources, files.genes, files.ids, files.chain),
        )
        if out is not None:
            found.save(out)
    return found


def _gene_file(study: Parts, files: GeneFile) -> GeneTrack | None:
    if files.genes is None:
        return None
    return gene_track(Biology(**vars(files)), study.variants.select("variant_id", "chrom", "pos").collect())


def _read(study: Parts, genotypes: Any, sample: Any, variants: pl.DataFrame) -> Cohort:
    """The genotypes that were given, or else the run's, with its .sample if one served all its files."""
    if genotypes is not None:
        return read_around(genotypes, variants, sample)
    listed = [entry["path"] for entry in study.provenance["inputs"] if entry["path"].endswith(".sample")]
    return read_around(
        run_input(study.provenance), variants, sample or (listed[0] if len(listed) == 1 else None)
    )


def _given(study: Parts, typed: Any) -> pl.DataFrame:
    """The variants to condition on, from ids between commas or spaces."""
    names = list(dict.fromkeys(re.findall(r"[^\s,]+", " ".join(as_list(typed)))))
    if len(names) > MOST_CONDITIONS:
        raise InputError(f"--condition takes at most {MOST_CONDITIONS} variants, not {len(names):,}")
    found = study.tested(pl.col("variant_id").is_in(names) if names else pl.lit(False))
    if lacking := [name for name in names if name not in found["variant_id"]]:
        known = study.named(lacking)
        if known.height:
            raise InputError(
                f"--condition: {known['variant_id'][0]} has no test (its fate is {known['fate'][0]})"
            )
        raise InputError(
            f"--condition: the study has no variant {shown(lacking)}; give ids as loci.tsv has them"
        )
    return found


def _with_lead(variants: pl.DataFrame, rows: Array, ld: Array, asked: str | None) -> tuple[pl.DataFrame, str]:
    """The table, and its lead, which is the variant `asked` if that is there. `rows` are theirs in `ld`."""
    ids = variants["variant_id"]
    lead = asked if asked is not None and asked in ids else strongest(variants)
    assert lead is not None
    r = pl.Series("r", ld[rows[ids.index_of(lead)], rows], pl.Float32)
    pip = pl.col("pip").fill_null(0) if variants["pip"].count() else pl.col("pip")
    return variants.with_columns(pip).insert_column(COLUMNS.index("pip") + 1, r), lead


def _by_genotype(matched: Matched, lead: str, kind: Kind) -> pl.DataFrame:
    (row,) = matched.rows([lead])
    effect, other = matched.variants.select("effect_allele", "other_allele").row(row)
    copies = pl.Series(np.rint(matched.copies([row])[:, 0]), nan_to_null=True).cast(pl.Int64)
    value = pl.col(kind.trait.column).cast(pl.Float64)
    people = matched.people.select(value, copies=copies).drop_nulls()
    groups = people.group_by("copies").agg(n=pl.len(), mean=value.mean(), sd=value.std()).sort("copies")
    low, high = kind.mean_interval(*groups.select("mean", "n", "sd").to_numpy().T)
    names = ["/".join([effect] * n + [other] * (2 - n)) for n in groups["copies"]]
    return groups.select(pl.Series("genotype", names), "copies", "n", "mean", low=low, high=high).fill_nan(
        None
    )


def _signals(signals: pl.DataFrame | None, variants: pl.DataFrame) -> pl.DataFrame | None:
    """The signals among `variants` or of their loci, which may be unplaced, with `log10p` and `pip`."""
    if signals is None:
        return None
    own = variants.select("variant_id", "log10p", "pip")
    here = pl.any_horizontal(pl.col("variant_id", "locus").is_in(own["variant_id"].implode()))
    return signals.filter(here).join(own, on="variant_id", how="left", maintain_order="left")
