"""Traits already linked to a variant or a gene, from the GWAS Catalog and DisGeNET."""

import logging
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology import builds
from snpcore.biology.downloads import locate
from snpcore.biology.gene_ids import GENE, GeneIds
from snpcore.biology.intervals import holding
from snpcore.biology.placement import Placement
from snpcore.biology.text_files import is_path
from snpcore.biology.variants import CHROM, POS
from snpcore.io.tables import Source, read_table

log = logging.getLogger("snpcore")

TRAIT = ("DISEASE/TRAIT", "diseaseName", "MAPPED_TRAIT", "trait", "disease", "phenotype")
_VARIANT = ("SNPS", "snpId", "SNP", "rsid", "SNP rs", "variant_id")
_DETAILS = {"p": ("P-VALUE", "p"), "score": ("score",), "pubmed": ("PUBMEDID", "pmid", "PubMed")}
COLUMNS = pl.Schema(
    {
        "row": pl.Int64,
        "trait": pl.String,
        "matched_by": pl.String,
        "reported": pl.String,
        "distance": pl.Int64,
        "p": pl.String,
        "score": pl.Float64,
        "pubmed": pl.String,
        "source": pl.String,
    }
)

# Sorts the reports of a variant: the smallest p first, however small, and the highest score first.
_P = r"^([\d.]+)(?:[eE]([-+]?\d+))?$"
STRENGTH = pl.coalesce(
    pl.col("p").str.extract(_P, 1).cast(pl.Float64, strict=False).log10()
    + pl.col("p").str.extract(_P, 2).cast(pl.Float64).fill_null(0),
    -pl.col("score"),
)


def lacks_rsids(variants: pl.DataFrame) -> bool:
    return variants.height > 0 and not variants["variant_id"].str.contains(r"(?i)^rs\d+$").any()


@dataclass(frozen=True)
class Traits:
    """`table` has `reported trait p score pubmed chrom pos`; `reported` is a variant, or a gene if `by_gene`.

    `p` stays text, since the Catalog has values such as 1E-540 that no float holds.
    """

    name: str
    table: pl.DataFrame
    by_gene: bool
    build: builds.Build

    def _placed(self) -> pl.DataFrame:
        return self.table.select("chrom", "pos", variant_id="reported")

    def build_of(self, variants: pl.DataFrame) -> builds.Build:
        """What the rsIDs that this file shares with `variants` say of their build."""
        elsewhere = builds.moved(variants, self._placed()) if self.build else None
        if elsewhere is None:
            return builds.Build()
        names = frozenset(builds.HUMAN) - self.build.names if elsewhere else self.build.names
        return builds.Build(names, f"by the places of their rsIDs in {self.name}")

    def of_genes(self, genes: pl.DataFrame, ids: GeneIds) -> pl.DataFrame:
        """The diseases of each (`row`, `gene`), with the columns of `COLUMNS`."""
        ours = genes.select("row", "gene", "distance", key=ids.keys(genes["gene"]))
        pairs = ours.join(self.table.with_columns(key=ids.keys(self.table["reported"])), on="key")
        if pairs.is_empty():
            log.info("%s: none of the genes at the loci is in it", self.name)
        return self._finished(pairs.with_columns(reported="gene", matched_by=pl.lit("gene")))

    def by_position(self, placement: Placement, needed: bool) -> bool:
        """Whether positions can be matched. If not, and they are `needed`, that is an error."""
        build = (
            placement.chain.target if placement.chain and placement.lifts_for(self.build) else placement.build
        )
        if build and self.build and build.fits(self.build):
            return True
        if needed and not self.table["pos"].count():
            raise InputError(
                f"{self.name}: it has no positions, so it can be matched only with rsIDs at the variant"
            )
        if needed:
            raise InputError(
                f"{self.name}: it is on {self.build}, and the variants are on {build}, so they cannot be "
                "matched by position; give --build or --chain"
            )
        return False

    def of_variants(self, variants: pl.DataFrame, placement: Placement, window: int) -> pl.DataFrame:
        """The traits of each variant's `row`: by rsID, and by position if the builds are known to agree."""
        ours = variants.select(row=pl.int_range(pl.len()), reported=pl.col("variant_id").str.to_lowercase())
        found = [ours.join(self.table, on="reported").with_columns(matched_by=pl.lit("id"), distance=0)]
        if self.by_position(placement, needed=window > 0):
            here = placement.on(self.build, variants)
            rows = self.table.drop_nulls(["chrom", "pos"])
            hits = holding(
                here, rows.select("chrom", start=(pl.col("pos") - window).clip(1), end=pl.col("pos") + window)
            )
            gap = (pl.col("pos") - here["pos"].gather(hits.variant)).abs()
            found.append(
                rows[hits.feature].with_columns(row=hits.variant, matched_by=pl.lit("position"), distance=gap)
            )
        elif self.table["pos"].count():
            log.warning(
                "%s: the variants are not known to be on its %s, so only rsIDs are matched",
                self.name,
                self.build,
            )
        pairs = pl.concat(map(self._finished, found))
        return pairs.unique(
            ["row", "trait", "reported", "p", "score", "pubmed"], keep="first", maintain_order=True
        )

    def _finished(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return pairs.with_columns(source=pl.lit(Path(self.name).name)).select(*COLUMNS).cast(COLUMNS)


def read_traits(source: Source) -> Traits:
    """Read the GWAS Catalog's associations, DisGeNET's variants or genes, or a table like one of them."""
    source = locate(source, 1)[0] if is_path(source) else source
    known = [*TRAIT, *_VARIANT, *GENE, *CHROM, *POS, *(name for names in _DETAILS.values() for name in names)]
    table = read_table(source, known, only_known=True, ragged=True, name="the traits")
    trait, variant = table.require(*TRAIT), table.find(*_VARIANT)
    found = {name: table.find(*aliases) for name, aliases in {**_DETAILS, "chrom": CHROM, "pos": POS}.items()}
    rows = table.frame.select(
        reported=pl.col(variant or table.require(*GENE)),
        trait=pl.col(trait),
        **{name: pl.col(column) if column else pl.lit(None, pl.String) for name, column in found.items()},
    ).with_columns(
        pl.col("score").cast(pl.Float64, strict=False),
        pl.col("pos").cast(pl.Int32, strict=False).cast(pl.Int64),
    )
    rows = rows.drop_nulls(["reported", "trait"]).unique(maintain_order=True)
    if variant is None:
        return Traits(table.name, rows, True, builds.Build())
    # A haplotype or an interaction names several variants, and a place for only some of them.
    listed = pl.col("reported").str.to_lowercase()
    one = ~listed.str.contains(r"[;,\s]")
    plural = rows.filter(~one).with_columns(listed.str.extract_all(r"rs\d+"), pos=pl.lit(None, pl.Int64))
    rows = pl.concat(
        [rows.filter(one).with_columns(listed), plural.explode("reported").drop_nulls("reported")]
    )
    build = builds.of_ids(rows.select("pos", variant_id="reported")) or builds.declared(source)
    if not build and table.find("CHR_POS"):
        build = builds.known("GRCh38", "as the GWAS Catalog is")
    return Traits(table.name, rows, False, build if rows["pos"].count() else builds.Build())
