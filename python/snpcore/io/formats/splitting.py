"""Sites with several ALT alleles as one variant for each."""

from itertools import starmap

import polars as pl

from snpcore._core import formats
from snpcore.io.formats.vcf import report_split


def split_sites(name: object, sites: pl.DataFrame) -> pl.DataFrame:
    """A row for each of the alleles between commas in `a1`, with its number among them in `alt`, from 0.

    Bases that only a site's other alleles needed are trimmed, as in a VCF.
    """
    several = sites["a1"].str.contains(",", literal=True)
    if not several.any():
        return sites.with_columns(alt=pl.lit(0, pl.Int64))
    report_split(name, int(several.sum()))
    variants = (
        sites.with_columns(pl.col("a1").str.split(","), several=several)
        .with_columns(alt=pl.int_ranges(pl.col("a1").list.len()))
        .explode("a1", "alt")
    )
    long = variants.select(pl.col("several") & pl.all_horizontal(pl.col("a1", "a2").str.len_bytes() > 1))
    rows = long.to_series().arg_true()
    if len(rows):
        alleles = variants[rows].select("a2", "a1").iter_rows()
        shift, a2, a1 = zip(*starmap(formats.trimmed, alleles), strict=True)
        trimmed = {"pos": variants["pos"][rows] + pl.Series(shift), "a1": pl.Series(a1), "a2": pl.Series(a2)}
        variants = variants.with_columns(variants[name].scatter(rows, new) for name, new in trimmed.items())
    return variants.drop("several")
