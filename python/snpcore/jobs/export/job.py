"""`export`: summary statistics, a score and the report, with nothing about any one person."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from snpcore.base import compute
from snpcore.biology.variants import build_of
from snpcore.data.traits import KINDS
from snpcore.io import output
from snpcore.jobs.export.sumstats import metadata, write_sumstats
from snpcore.jobs.gwas.regions import TESTED
from snpcore.jobs.gwas.report import study_report
from snpcore.jobs.gwas.study import Study
from snpcore.options import keywords
from snpcore.options.scoring import Sharing
from snpcore.prediction.catalog import write_scoring_file
from snpcore.prediction.model import Model

log = logging.getLogger("snpcore")

FILES = ("sumstats.tsv.gz", "sumstats.tsv.gz-meta.yaml", "score.txt.gz", "report.html")
# The effect of a rarer allele is little more than its carriers' traits. So many copies take five people.
LEAST_COPIES = 10
# The false discovery rate of a score's variants, where the method set none.
DEFAULT_FDR = 0.05
_TEST_COLUMNS = ("frequency", "beta", "se", "p", "log10p", "pip")


@dataclass(frozen=True, repr=False)
class Export:
    """The `files` that were written, and a `summary` of them in plain words."""

    files: list[Path]
    summary: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.summary)


@keywords
def export(
    study: Study | output.PathLike, out: output.PathLike, *, sharing: Sharing, threads: int | None = None
) -> Export:
    """Writes into the folder `out` what may be shared of a study, or of its results folder.

    That is `sumstats.tsv.gz` with its `-meta.yaml` (GWAS-SSF), `score.txt.gz` (PGS Catalog) and
    `report.html`. The score is the panel. Variants with under ten copies of an allele are in none of them.
    """
    output.check_folder(out, FILES, by="export")
    with compute.limits(threads):
        study = study if isinstance(study, Study) else Study.load(study)
        build = _build(study, sharing)
        study, rare = _without_rare(study)
        score = _score(study, sharing.full_weights).filter(~pl.col("variant_id").is_in(rare.implode()))
        usable = pl.all_horizontal(pl.col("beta", "se", "p", "frequency").is_finite())
        wanted = ["variant_id", "chrom", "pos", "effect_allele", "other_allele", "n", "info", *_TEST_COLUMNS]
        tests = study.variants.lazy().filter(TESTED, usable)
        tested = tests.select(pl.selectors.by_name(wanted, require_all=False)).collect()
        least = tested.select((0.5 - (pl.col("frequency") - 0.5).abs()).min()).item()
        with output.folder(out, inputs=study.input_paths, by="export") as new:
            sumstats, about, scoring, page = (new / name for name in FILES)
            written = write_sumstats(tested, sumstats)
            about.write_text(metadata(sumstats, study.metrics, build, least), encoding="utf-8")
            write_scoring_file(
                score if score.height else _idle(tested), scoring, study.metrics["trait"], build
            )
            page.write_text(study_report(study, shared=True), encoding="utf-8")
    withheld = f" {len(rare):,} with under {LEAST_COPIES} copies of an allele are withheld." * bool(len(rare))
    summary = [
        f"Exported the tests of {written:,} variants, and a score of {score.height:,}, to {out}.{withheld}",
        *[_exposure(study)] * sharing.full_weights,
    ]
    return Export([Path(out).expanduser() / name for name in FILES], summary)


def _build(study: Study, sharing: Sharing) -> str:
    """The genome build's name, or NR for "not reported"."""
    stated = sharing.build or study.provenance.get("options", {}).get("build")
    names = build_of(study.variants.select("variant_id", "chrom", "pos"), stated).names
    if len(names) == 1:
        return next(iter(names))
    log.warning("The variants do not show their genome build, and both catalogues need it: give --build.")
    return "NR"


def _without_rare(study: Study) -> tuple[Study, pl.Series]:
    """The study without any result of a very rare variant, and the ids of those."""
    # The margin is for the rounding of a frequency.
    is_rare = 2 * pl.col("n") * (0.5 - (pl.col("frequency") - 0.5).abs()) < LEAST_COPIES - 0.1
    rare = study.variants.select(pl.col("variant_id").filter(is_rare)).to_series()
    if rare.is_empty():
        return study, rare
    results = pl.col([name for name in _TEST_COLUMNS if name in study.variants])
    common = ~pl.col("variant_id").is_in(rare.implode())
    loci = study.loci.filter(common)
    signals = study.signals
    if signals is not None:
        signals = signals.filter(common, pl.col("locus").is_in(loci["variant_id"].implode()))
    variants = study.variants.with_columns(pl.when(~is_rare).then(results))
    return replace(study, variants=variants, loci=loci, signals=signals), rare


def _score(study: Study, full: bool) -> pl.DataFrame:
    """The score's variants, as a `Model` has them. Without a panel, they are the loci with their effects."""
    model: Model | None = study.model if full else study.panel
    if model is not None:
        return model.variants.with_columns(pl.col("weight") * model.slope)
    loci = study.loci.filter(
        pl.col("q") <= study.metrics.get("fdr", DEFAULT_FDR), pl.col("beta").is_not_null()
    )
    loci = loci.select("variant_id", "chrom", "pos", a1="effect_allele", a2="other_allele", weight="beta")
    return loci.join(study.variants.select("variant_id", "frequency"), on="variant_id", maintain_order="left")


def _idle(tested: pl.DataFrame) -> pl.DataFrame:
    """A score of 0 for everyone. It has one variant, as the Catalog's reader refuses a file of none."""
    first = tested[:1].rename({"effect_allele": "a1", "other_allele": "a2"})
    return first.with_columns(weight=0.0)


def _exposure(study: Study) -> str:
    """How much the whole model tells of its participants."""
    kind = KINDS[study.metrics["kind"]]
    own, others = (study.metrics.get(kind.measure + end) for end in ("_training", ""))
    inside = "was not recorded" if own is None else f"is {own:.3f}"
    outside = "was not measured" if others is None else f"is {others:.3f}"
    gap = "" if own is None or others is None else f", {own - others:.3f} less"
    return (
        f"The score is the whole model. Its {kind.measure_name} in its own participants {inside}; in "
        f"held-out people it {outside}{gap}. With a participant's genotypes, it can reveal their trait: "
        "share it only as you would share genotypes."
    )
