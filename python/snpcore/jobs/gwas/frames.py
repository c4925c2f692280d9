"""The tables of a study, with rows for every input variant and sample."""

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.stats import Z_95, log_two_sided_p
from snpcore.data.genome import unsort
from snpcore.jobs.gwas.method import Outcome
from snpcore.jobs.gwas.preparation import Prepared
from snpcore.jobs.gwas.questions import Question
from snpcore.quality.fates import SampleFate, VariantFate, fate_column

_NAMES = ("variant_id", "chrom", "pos", "effect_allele", "other_allele")


def variant_table(prepared: Prepared, outcome: Outcome) -> pl.DataFrame:
    """In the order of the input. A variant that failed QC, or was barred, has no test."""
    tested, rows, (tag, first) = outcome.tested, prepared.tested.rows, prepared.tags
    own, fate, tests = np.arange(len(rows)), tested.fate.copy(), tested.tests
    pruned = (tag != own) & (fate == VariantFate.kept)
    fate[pruned] = np.where(first != own, VariantFate.duplicate, VariantFate.proxy)[pruned]
    tag_row = pl.Series(unsort(np.where(pruned, rows[tag], -1).astype(np.int32), rows)).replace(-1, None)
    log_p = log_two_sided_p(tests.z)
    numbers = {
        "frequency": tested.frequency,
        "beta": (tests.effect * outcome.scale).astype(np.float32),
        "se": (tests.se * outcome.scale).astype(np.float32),
        "p": np.maximum(np.exp(log_p), np.finfo(float).tiny),
        "n": tested.called,
        "log10p": np.abs(log_p / np.log(10)).astype(np.float32),
        **outcome.columns,
        **{name: getattr(outcome.checks, name) for name in ("info", "call_rate", "hwe_p")},
    }
    variants = prepared.cohort.variants
    return prepared.cohort.named_variants().with_columns(
        fate_column(unsort(fate, rows), VariantFate),
        variants["variant_id"].gather(tag_row).alias("tag_id"),
        *(pl.Series(name, unsort(values, rows), nan_to_null=True) for name, values in numbers.items()),
        *variants.select(pl.col("^autosomes$")),
    )


def _named(lists: pl.Series, rows: Array, ids: pl.Series) -> pl.Series:
    """Lists of variants in genome order as their ids with commas, or null for none."""
    names = [",".join(ids.gather(rows[own])) if own else None for own in lists.to_list()]
    return pl.Series(lists.name, names, pl.String)


def locus_table(prepared: Prepared, outcome: Outcome, variants: pl.DataFrame) -> pl.DataFrame:
    rows, loci = prepared.tested.rows, outcome.loci
    lead, first = variants[rows[loci["variant"].to_numpy()]], ["weight", "stability", "p", "q"]
    reach = Z_95 * pl.col("se")
    return pl.DataFrame(
        [
            *lead.select(_NAMES),
            *loci.select(first),
            _named(loci["proxies"], rows, variants["variant_id"]),
            *lead.select("beta", "se"),
            *loci.drop("variant", "proxies", *first),
            *lead.select("frequency", beta_low=pl.col("beta") - reach, beta_high=pl.col("beta") + reach),
        ]
    )


def signal_table(prepared: Prepared, signals: pl.DataFrame, variants: pl.DataFrame) -> pl.DataFrame:
    rows, ids = prepared.tested.rows, variants["variant_id"]
    lead = variants[rows[signals["variant"].to_numpy()]]
    return pl.DataFrame(
        [
            *lead.select(_NAMES[:3]),
            ids.gather(rows[signals["locus"].to_numpy()]).alias("locus"),
            signals["probability"],
            _named(signals["credible_set"], rows, ids),
            *lead.select("beta", "se", "p", *_NAMES[3:], "frequency"),
        ]
    )


def sample_table(prepared: Prepared, question: Question, held_out: dict[str, Array]) -> pl.DataFrame:
    """Every component that was used, and the first two whether they were or not."""
    people, ancestry = question.people, prepared.ancestry
    shown = np.hstack([ancestry.components, ancestry.picture[:, ancestry.components.shape[1] :]])[people]
    columns = {
        "fold": question.plan.fold,
        **held_out,
        "family": np.unique(prepared.families[people], return_inverse=True)[1] + 1,
        **{f"PC{number}": values for number, values in enumerate(shown.T, 1)},
    }
    studied = question.sample_fate == SampleFate.kept
    place = pl.Series(np.where(studied, np.cumsum(studied) - 1, -1)).replace(-1, None)
    return pl.DataFrame(
        [
            *prepared.cohort.samples.select("FID", "IID"),
            question.given.series(),
            fate_column(question.sample_fate, SampleFate),
            *pl.DataFrame(columns, nan_to_null=True).select(pl.all().gather(place)),
            *prepared.people.numbers(),
        ]
    )


def design_table(prepared: Prepared, question: Question) -> pl.DataFrame | None:
    """The covariates of the study's people as the fit had them, if there are any."""
    if not (terms := question.encoder.terms):
        return None
    ids = prepared.cohort.samples.select("FID", "IID").filter(question.sample_fate == SampleFate.kept)
    design = question.setting.fixed[question.people, 1:]
    return ids.hstack([pl.Series(str(term), design[:, at]) for at, term in enumerate(terms)])
