"""The page of a run with several traits: it compares them, and shows the loci that they share."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations

import polars as pl

from snpcore import charts
from snpcore.charts import Page, count
from snpcore.charts.page import link
from snpcore.data.genome import AUTOSOMES
from snpcore.jobs.gwas import regions
from snpcore.jobs.gwas.findings import Findings
from snpcore.jobs.gwas.plots.association import own_tests
from snpcore.jobs.gwas.tables import ALLELES, LOG_P, add_table, effects
from snpcore.jobs.gwas.wording import checked_ancestry, kind_of

type Studies = Mapping[str, Findings]

MOST_PLOTTED = 60  # traits


def traits_page(studies: Studies, folders: Mapping[str, str], failures: Mapping[str, str]) -> Page:
    """The page that lies above the traits' folders.

    Args:
        studies: each trait's study, by the trait's name.
        folders: the name of each study's folder, beside this page.
        failures: why each other trait has no study.
    """
    page = Page(f"Genome-wide association study of {count(len(studies) + len(failures), 'trait')}")
    loci = shared_regions(studies)
    shared = loci.filter(pl.col("n_traits") > 1) if loci.height else loci
    _add_verdict(page, studies, failures, shared["region"].n_unique() if shared.height else 0)
    if studies:
        page.section("Traits", "Each name opens that trait's own report.")
        table = _traits(studies)
        add_table(
            page,
            table.drop("low", "high"),
            trait=lambda name: link(name, folders[name], "report.html"),
            h2="{:.2f}".format,
        )
        page.plots(_heritabilities(table))
    if failures:
        page.section("Not analysed")
        add_table(page, pl.DataFrame({"trait": list(failures), "why": list(failures.values())}))
    if loci.height:
        _add_shared(page, studies, loci, shared)
    return page


def _add_verdict(page: Page, studies: Studies, failures: Mapping[str, str], n_shared: int) -> None:
    found = [study.loci.height for study in studies.values()]
    traits = count(len(studies), "trait")
    page.verdict(
        f"Found {count(sum(found), 'locus', 'loci')} for {sum(map(bool, found)):,} of {traits}."
        if any(found)
        else f"Nothing found for {traits}.",
        f"Traits share {count(n_shared, 'region')} of the genome."
        if n_shared
        else "No two traits share a region." * any(found),
        f"{count(len(failures), 'trait')} could not be analysed." * bool(failures),
        "There are too few variants to allow for ancestry or kinship."
        * (not all(checked_ancestry(study.metrics) for study in studies.values())),
        tone="warn" if failures else "good" if any(found) else "plain",
    )


def _traits(studies: Studies) -> pl.DataFrame:
    rows = []
    for name, study in studies.items():
        metrics, kind = study.metrics, kind_of(study.metrics)
        low, high = metrics.get("h2_ci") or (None, None)
        held_out = metrics[kind.trait.measure]
        rows.append(
            {
                "trait": name,
                "kind": kind.trait.kind,
                "n": int((study.samples["fate"] == "kept").sum()),
                "cases": metrics.get("n_cases"),
                "h2": metrics.get("h2"),
                "interval": None if low is None else f"{low:.2f} to {high:.2f}",
                "low": low,
                "high": high,
                "n_loci": study.loci.height,
                "n_signals": metrics.get("n_signals"),
                "held-out": None if held_out is None else f"{kind.measure} {held_out:.3f}",
                "inflation": metrics["lambda_gc"],
            }
        )
    return pl.DataFrame(rows, infer_schema_length=None)


def _heritabilities(traits: pl.DataFrame) -> charts.Plot | None:
    known = traits.drop_nulls("h2").sort("h2", descending=True, maintain_order=True).head(MOST_PLOTTED)
    if known.is_empty():
        return None
    return charts.estimates(
        known["trait"].to_list(),
        *known.select("h2", "low", "high"),
        title="Heritability",
        caption="With 95% intervals. That of a binary trait is on the observed scale.",
        x_label="h²",
        zero=True,
        wide=True,
    )


def _loci(name: str, study: Findings) -> pl.DataFrame:
    loci, kind = own_tests(study, regions.spans(study.loci).filter(pl.col("pos") > 0)), kind_of(study.metrics)
    effect, interval = effects(loci, kind)
    return loci.select(
        *("variant_id", "chrom", "pos", "start", "end", ALLELES, "^genes$", effect, interval, LOG_P),
        trait=pl.lit(name),
        scale=pl.lit(kind.units),
    )


def shared_regions(studies: Studies) -> pl.DataFrame:
    """All traits' loci, each with the number of its `region`, and the `n_traits` that have a locus there.

    Loci lie in one region if their spans overlap or lie within `regions.FLANK` of one another.
    """
    parts = [_loci(name, study) for name, study in studies.items() if study.loci.height]
    if not parts:
        return pl.DataFrame()
    apart = pl.col("start") > pl.col("end").cum_max().shift().over("chrom") + regions.FLANK
    loci = pl.concat(parts, how="diagonal_relaxed").sort("chrom", "start", maintain_order=True)
    loci = loci.with_columns(region=apart.fill_null(True).cum_sum())
    return loci.with_columns(n_traits=pl.col("trait").n_unique().over("region"))


def _add_shared(page: Page, studies: Studies, loci: pl.DataFrame, shared: pl.DataFrame) -> None:
    page.section(
        "Shared loci",
        f"Loci of different traits that overlap, or lie within {regions.FLANK // 1000} kb. That does not "
        "show that they have one cause: coloc can test that, on the files that the locus command writes.",
    )
    ends = pl.concat([pl.col("pos").min(), pl.col("pos").max()])
    genome = (
        next(iter(studies.values()))
        .variants.filter(pl.col("pos") > 0)
        .group_by("chrom", f"^{AUTOSOMES}$")
        .agg(ends)
        .explode("pos")
    )
    marks = loci.select("chrom", "pos", row="trait", marked=pl.col("n_traits") > 1, tip="variant_id")
    caption = "Each dot is a locus, and orange ones are shared."
    names = [name for name, study in studies.items() if study.loci.height][:MOST_PLOTTED]
    page.plots(charts.genome_rows(genome, marks, names, title="Loci of each trait", caption=caption))
    shared = shared.sort(
        -pl.col("n_traits").cast(int), pl.col("log_p").min().over("region"), "region", "log_p"
    )
    place = pl.format(
        "{}:{}-{}", "chrom", pl.col("start").min().over("region"), pl.col("end").max().over("region")
    )
    table = shared.select(
        place.alias("region"),
        pl.col("n_traits").alias("traits"),
        *("trait", "variant_id", "alleles", "^genes$", "log_p", "effect", "interval", "scale"),
    )
    add_table(page, table, {"scale": "Effects are"}, empty="No two traits share a region.")
    together = shared.group_by("region", maintain_order=True).agg(pl.col("trait").unique().sort())["trait"]
    if pairs := Counter(pair for traits in together.to_list() for pair in combinations(traits, 2)):
        rows = [(*pair, n) for pair, n in pairs.most_common()]
        add_table(
            page.heading("Pairs of traits"), pl.DataFrame(rows, ["trait", "and", "regions"], orient="row")
        )
