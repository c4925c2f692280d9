"""The report of `smr`: Manhattan, locus and effect plots, and the network of the significant genes."""

from typing import Any

import numpy as np
import polars as pl

from snpcore import charts as reporting
from snpcore.charts import GREY, Page, Plot, Series, count, number
from snpcore.jobs.smr.findings import Findings, Interactions
from snpcore.jobs.smr.heidi import log_p_of_z
from snpcore.jobs.smr.sumstats import variant_names

MOST_LOCI = 5
MOST_NETWORK_GENES = 100

_LABEL = pl.coalesce("Gene", "probeID")
_TABLE = [
    "Gene", "probeID", "ProbeChr", "Probe_bp", "topSNP", "b_SMR", "se_SMR", "p_SMR", "q_SMR", "p_HEIDI",
    "nsnp_HEIDI",
]  # fmt: skip


def page(traits: list[Findings], network: Interactions) -> Page:
    made = Page("SMR and HEIDI", f"eQTL study: {traits[0].tests.qtl.name}")
    if len(traits) > 1:
        made.table(pl.DataFrame({"Trait": [t.name for t in traits], "Result": [t.summary() for t in traits]}))
    for trait in traits:
        counted = f"; its effect allele is column {trait.effect_column}" if trait.effect_column else ""
        _add_trait(made.section(trait.name, f"GWAS: {trait.source}{counted}"), trait, network)
    return made.section("Methods").copyable(_methods(traits[0]))


def _add_trait(made: Page, trait: Findings, network: Interactions) -> None:
    totals, settings = trait.totals(), trait.tests.settings
    made.verdict(*_verdict(trait), tone="good" if totals["significant_and_pass_heidi"] else "plain")
    made.cards(
        {
            "Probes tested": (
                totals["tested"],
                f"of {totals['given']:,}, with an eQTL at p ≤ {settings.peqtl_smr:g}",
            ),
            "Significant": (totals["significant"], f"p_SMR < {number(trait.threshold)}"),
            "Also pass HEIDI": (
                None if settings.heidi_off else totals["significant_and_pass_heidi"],
                "p_HEIDI ≥ 0.05",
            ),
            "Variants used": trait.tests.gwas.counts["used"],
        }
    )
    if totals["tested"]:
        ranked = trait.table.with_row_index().sort("neg_log10_p_SMR", descending=True, maintain_order=True)
        made.plots(manhattan_plot(trait)).table(ranked.select(_TABLE), most_rows=500)
        significant = ranked.filter("significant")
        leading = significant.sort(
            pl.col("passes_HEIDI").fill_null(False), descending=True, maintain_order=True
        )
        for index in leading["index"].head(MOST_LOCI).to_list() or [ranked["index"][0]]:
            row = trait.rows.row(index, named=True)
            made.heading(
                _name(row) + ("" if significant.height else " (the strongest, though not significant)")
            )
            made.plots(*locus_plots(trait, row), effect_plot(trait, row))
        if significant.height:
            _add_network(made.heading("Interactions of the significant genes"), significant, network)
    made.heading("Variants").facts(trait.tests.gwas.counts)


def _verdict(trait: Findings) -> list[str]:
    totals = trait.totals()
    if not totals["tested"]:
        return ["No probe could be tested.", "None has a strong enough eQTL among the shared variants."]
    if not totals["significant"]:
        return [f"Of {count(totals['tested'], 'probe')}, none is significantly associated with the trait."]
    lines = [
        f"Expression is associated with the trait at {totals['significant']:,} of "
        f"{count(totals['tested'], 'probe')}."
    ]
    if trait.tests.settings.heidi_off:
        return [*lines, "HEIDI was not run, so any of these may be two different variants in LD."]
    passing, untested = totals["significant_and_pass_heidi"], totals["significant_without_heidi"]
    return [
        *lines,
        f"For {passing:,} of them HEIDI finds no sign of separate causal variants, and for "
        f"{totals['significant'] - passing - untested:,} it does."
        + f" {untested:,} had too few variants to tell."
        * bool(untested),
        "A shared variant may act on the trait through the gene, or on each separately: SMR cannot tell.",
    ]


def _name(row: dict[str, Any]) -> str:
    return row["probeID"] if row["Gene"] in (None, row["probeID"]) else f"{row['Gene']} ({row['probeID']})"


def manhattan_plot(trait: Findings) -> Plot:
    probes = trait.table.select(
        "significant",
        chrom="ProbeChr",
        pos="Probe_bp",
        neg_log10_p="neg_log10_p_SMR",
        label=pl.when(pl.col("passes_HEIDI").fill_null(trait.tests.settings.heidi_off)).then(_LABEL),
        tip=_LABEL,
    )
    named = "" if trait.tests.settings.heidi_off else ", and those that pass HEIDI are named"
    return reporting.manhattan(
        probes,
        probes.filter("significant"),
        h_lines=[(trait.threshold, "Bonferroni")],
        title="SMR test of each probe",
        y_label="−log₁₀ p_SMR",
        caption=f"Significant probes stand out{named}.",
    )


def locus_plots(trait: Findings, row: dict[str, Any]) -> list[Plot]:
    tests = trait.tests
    (locus,) = tests.cis([row["probe"]])
    places = tests.qtl.variants[locus.variant].select("chrom", "pos", label=variant_names())
    panels = [
        (f"GWAS around {_name(row)}", tests.gwas_log_p(locus.variant), ""),
        (
            f"eQTLs of {_name(row)}",
            log_p_of_z(locus.beta / locus.se),
            f"The top eQTL is marked in both plots. The probe lies at {row['Probe_bp'] / 1e6:.3f} Mb.",
        ),
    ]
    plots = []
    for title, log_p, caption in panels:
        variants = places.with_columns(neg_log10_p=-log_p / np.log(10))
        plots.append(
            reporting.manhattan(variants, variants.slice(locus.top, 1), title=title, caption=caption)
        )
    return plots


def effect_plot(trait: Findings, row: dict[str, Any]) -> Plot:
    tests = trait.tests
    (locus,) = tests.cis([row["probe"]])
    used, _ = next(tests.heidi_variants([locus]), (locus.take(np.array([locus.top]), 0), None))
    # Each variant is shown for the allele that raises expression.
    sign, scale = np.sign(used.beta), tests.gwas.eqtl_scale[used.variant]
    x, sx = sign * used.beta * scale, used.se * scale
    y, sy = sign * tests.gwas.beta[used.variant], tests.gwas.se[used.variant]
    names = tests.qtl.variants[used.variant].select(variant_names()).to_series().to_list()

    def points(part: slice, name: str, **style: Any) -> Series:
        errors = {"x_error": ((x - sx)[part], (x + sx)[part]), "y_error": ((y - sy)[part], (y + sy)[part])}
        return Series(x[part], y[part], name, tips=names[part], **errors, **style)  # type: ignore[arg-type]

    reach = np.array([0, (x + sx).max()])
    heidi = "HEIDI has no result" if row["p_HEIDI"] is None else f"p_HEIDI = {number(np.exp(row['p_HEIDI']))}"
    return reporting.scatter(
        Series(reach, reach * y[0] / x[0], "b_SMR", line=True, points=False, dashed=True, colour=GREY),
        *[points(slice(1, None), "HEIDI variants", colour=reporting.COLOURS[0])] * (len(x) > 1),
        points(slice(1), "top eQTL", colour=reporting.COLOURS[1]),
        title=f"Effects at {_name(row)}",
        x_label="Effect on expression",
        y_label="Effect on the trait",
        caption="With one shared causal variant, the points lie along the line. "
        f"Bars are one standard error; {heidi}.",
    )


def _add_network(made: Page, significant: pl.DataFrame, network: Interactions) -> None:
    if network is None:
        made.text("Give a network (--network) to see how these genes interact.")
        return
    names = significant.select(_LABEL).to_series().to_list()
    found = significant.with_columns(node=pl.Series(network.find(names), dtype=pl.Int64)).drop_nulls("node")
    groups = {True: "passes HEIDI", False: "fails HEIDI", None: "no HEIDI result"}
    genes = (
        found.group_by("node", maintain_order=True)
        .agg(pl.col("neg_log10_p_SMR").max(), pl.col("passes_HEIDI").max())
        .head(MOST_NETWORK_GENES)
    )
    if genes.is_empty():
        made.text("None of them is in the network. If it names genes otherwise, give a table of ids (--ids).")
        return
    nodes = genes["node"].to_numpy()
    edges = network.edges_among(nodes)
    made.plots(
        reporting.network(
            network.genes.gather(nodes).to_list(),
            edges,
            sizes=genes["neg_log10_p_SMR"].to_numpy(),
            groups=[groups[passes] for passes in genes["passes_HEIDI"]],
            title="Network of the significant genes",
            caption=f"{count(genes.height, 'gene')} and {count(len(edges), 'interaction')}; "
            "size shows −log₁₀ p_SMR. "
            f"{count(significant.height - found.height, 'significant probe')} had no gene in the network.",
        )
    )


def _methods(trait: Findings) -> str:
    settings, panel = trait.tests.settings, trait.tests.panel
    text = (
        "We tested each probe by summary-data Mendelian randomisation (SMR; Zhu et al. 2016) in snpcore, "
        f"with its strongest eQTL within {settings.cis_wind:g} kb (p ≤ {settings.peqtl_smr:g}) as the "
        "instrument, and corrected for the number of tested probes by Bonferroni's method. Variants whose "
        f"allele frequency differed by more than {settings.diff_freq:g} between data sets were left out."
    )
    if panel is None:
        return text
    variants = (
        f"{settings.heidi_min_m} to {settings.heidi_max_m} eQTLs (p < {settings.peqtl_heidi:g}) with "
        f"r² between {settings.ld_lower_limit:g} and {settings.ld_upper_limit:g}"
        if settings.heidi_mtd
        else f"all eQTLs (p < {settings.peqtl_heidi:g}) with r² up to {settings.ld_upper_limit:g}"
    )
    return (
        f"{text} The HEIDI test used {variants} with the instrument, in a panel of "
        f"{panel.genotypes.n_samples:,} people; p < 0.05 was taken to show separate causal variants."
    )
