"""What the columns of summary statistics mean, under the names that each program gives them."""

import os
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.base.stats import Z_95
from snpcore.biology.variants import chromosomes
from snpcore.io.tables import Source, Table, read_chunks, read_table

_COUNTED = ("effect", "eff", "tested", "test", "assessed", "coded", "counted")
_UNCOUNTED = ("other", "non_effect", "non_tested", "non_coded", "baseline")
_SAYS_EFFECT = [*(f"{word}_allele" for word in _COUNTED), *(f"allele_{word}" for word in _COUNTED), "EA"]
# Allele1 and Allele2 are the one pair that programs use in opposite ways. Its other columns tell which.
_SAIGE = "AF_Allele2 AC_Allele2 p.value.NA Is.SPA Is.SPA.converge imputationInfo MissingRate varT MarkerID"
_METAL = "MarkerName Freq1 Effect StdErr Zscore Direction"
_FREQUENCY_OF = {"ALT": "af_alt ALT_FREQ ALT_FREQS ALT_AF AAF", "Allele2": "AF_Allele2"}

# Within a row, the earliest name that a table has is taken.
NAMES = {
    "variant_id": "rsid rsids hm_rsid rs_id_dbSNP155_GRCh38p13 rs_id_dbSNP151_GRCh38p7 SNP MarkerName "
    "rs variant_id ID SNPID MarkerID marker variant",
    "chrom": "chrom chr chromosome SNPChr",
    "pos": "pos bp position base_pair_location SNPPos ps GENPOS",
    "a1": " ".join([*_SAYS_EFFECT, "A1 Allele1 ALT"]),
    "a2": " ".join([*(f"{word}_allele" for word in _UNCOUNTED), "NEA OA OMITTED A2 Allele0 AX"]),
    "frequency": "effect_allele_frequency EAF Freq_Tested_Allele freq frq frequency A1_FREQ "
    "Freq1 FREQ_EFFECT AF AF1",
    "beta": "beta b slope effect log_odds logOR",
    "ratio": "odds_ratio OR hazard_ratio",
    "se": "se standard_error slope_se LOG(OR)_SE StdErr sebeta",
    "z": "Zscore z Z_STAT T_STAT STAT",
    "lower": "ci_lower L95 LCI_Effect",
    "upper": "ci_upper U95 UCI_Effect",
    "p": "p p_value pval pval_nominal P_BOLT_LMM P_BOLT_LMM_INF P_LINREG p_wald p_lrt p_score",
    "log_p": "neg_log_10_p_value NEG_LOG10_P LOG10P mlogp nlog10p LP",
    "n": "n NrSamples OBS_CT NMISS sample_size TotalSampleSize N_total Weight",
    "test": "TEST",
}
ALIASES = {role: names.split() for role, names in NAMES.items()}
KNOWN = " ".join([*NAMES.values(), *_FREQUENCY_OF.values(), _SAIGE, _METAL, "REF Allele2"]).split()

_PARQUET_ROWS = 1 << 20
_PLACE_IN_ID = r"^(?P<chrom>[A-Za-z0-9]+)[:_](?P<pos>[0-9]+)(?:[:_](?P<ref>[ACGT]+)[:_](?P<alt>[ACGT]+))?"


def pieces(source: Source, known: Sequence[str], name: str) -> Iterator[Table]:
    """A table of summary statistics, in pieces that fit in memory as text."""
    if not (isinstance(source, str | os.PathLike) and os.fspath(source).endswith(".parquet")):
        yield from read_chunks(source, known, name=name)
        return
    try:
        for batch in pl.scan_parquet(os.fspath(source), glob=False).collect_batches(chunk_size=_PARQUET_ROWS):
            yield read_table(batch, known, only_known=True, name=os.fspath(source))
    except pl.exceptions.PolarsError as cause:
        raise InputError(
            f"{source}: this Parquet file cannot be read ({str(cause).splitlines()[0]})"
        ) from None


def find(table: Table, role: str) -> str | None:
    return table.find(*ALIASES[role])


def numbers(table: Table, role: str) -> Array | None:
    """The column that plays `role`, with NaN for a missing value, or None if there is none."""
    column = find(table, role)
    return None if column is None else table.numbers(column).to_numpy()


def effect_column(table: Table) -> str | None:
    """The column of the allele that effects count, by the custom of the program that wrote the table."""
    column, second = find(table, "a1"), table.find("Allele2")
    if second is None or column != table.find("Allele1"):
        return column
    if table.find(*_SAIGE.split()[:2]):
        return second
    if table.find(*_METAL.split()):
        return column
    if table.find(*_SAIGE.split()) or "p.value" in table.columns:
        return second
    if column is None or find(table, "frequency"):  # the check of frequencies stops a wrong reading
        return column
    raise InputError(
        f"{table.name}: METAL counts {column} and SAIGE counts {second}, and no other column tells which "
        "wrote this; rename the counted one effect_allele, or for a GWAS give --effect-allele"
    )


def _other_alleles(table: Table, effect: str) -> pl.Series | None:
    """A column that holds them, or else whichever of a pair of columns is not the effect allele."""
    if (column := find(table, "a2")) not in (None, effect):
        return table.frame[column]
    for names in (("REF", "ALT"), ("Allele1", "Allele2"), ("A1", "A2"), ("Allele1", "Allele0")):
        first, second = map(table.find, names)
        if first and second:
            return table.frame[second].zip_with(_same(table, effect, first), table.frame[first])
    return table.frame[column] if (column := table.find("REF")) not in (None, effect) else None


def _same(table: Table, one: str, other: str) -> pl.Series:
    return (table.frame[one].str.to_uppercase() == table.frame[other].str.to_uppercase()).fill_null(False)


def variants_of(table: Table, effect: str | None) -> pl.DataFrame:
    """`chrom pos variant_id a1 a2 frequency`, where `a1` is the column `effect`. What is not given is null.

    An id such as GTEx's `chr1_942934_G_C_b38` supplies a place and alleles that have no columns.
    """
    nothing = pl.repeat(None, len(table), dtype=pl.String, eager=True)
    ids = table.frame[column] if (column := find(table, "variant_id")) else None
    chrom = chromosomes(table, column) if (column := find(table, "chrom")) else None
    pos = table.integers(column) if (column := find(table, "pos")) else None
    if ids is None and (chrom is None or pos is None):
        fix = "add SNP or rsid, or chr and pos" if table.has_header else "add a header line"
        raise InputError(f"{table.name}: no column names or places the variants; {fix}")
    a1, a2 = (table.frame[effect], _other_alleles(table, effect)) if effect else (None, None)
    if chrom is None or pos is None or a1 is None:
        coded = table.frame[
            table.find("variant_id", "variant") or find(table, "variant_id") or table.columns[0]
        ]
        if not coded.str.contains_any([":", "_"]).any():  # spares rsIDs the slow pattern
            coded = nothing
        parts = coded.str.extract_groups(_PLACE_IN_ID).struct.unnest()
        if chrom is None or pos is None:
            chrom, pos = parts["chrom"], parts["pos"].cast(pl.Int64, strict=False)
        if a1 is None and table.find("slope"):  # only GTEx and tensorQTL promise that ALT is counted
            a1, a2 = parts["alt"], parts["ref"]
    if a1 is None or (len(table) and a1.null_count() == len(table)):
        raise InputError(f"{table.name}: no column gives the effect allele; name it effect_allele, EA or A1")
    frame = pl.DataFrame(
        {
            "chrom": chrom,
            "pos": pos,
            "variant_id": nothing if ids is None else ids,
            "a1": a1,
            "a2": nothing if a2 is None else a2,
            "frequency": _frequencies(table, effect),
        }
    )
    named = ~pl.col("variant_id").is_in([".", "NA", "#NA"])
    return frame.with_columns(pl.col("a1", "a2").str.to_uppercase(), pl.when(named).then("variant_id"))


def variant_names() -> pl.Expr:
    """Each variant's id, or its place and alleles if it has none."""
    return pl.coalesce("variant_id", pl.concat_str("chrom", "pos", "a2", "a1", separator=":"))


def _frequencies(table: Table, effect: str | None) -> pl.Series:
    """Of the effect allele, also where the column is of ALT or Allele2 and the effect allele is not."""
    for allele, names in {"": NAMES["frequency"], **_FREQUENCY_OF}.items():
        if column := table.find(*names.split()):
            values = table.numbers(column).replace(-9, None)
            table.check(~values.is_between(0, 1), column, "is not a frequency from 0 to 1")
            owner = table.find(allele) if allele else None
            return values.zip_with(_same(table, effect, owner), 1 - values) if effect and owner else values
    if (count := table.find("ac")) and (total := table.find("an")):
        # Early releases of the eQTL Catalogue count the minor allele, whichever that is.
        values = (table.numbers(count) / table.numbers(total)).fill_nan(None)
        if (values > 0.5).any() and not (values > 1).any():
            return values
    return pl.repeat(None, len(table), dtype=pl.Float64, eager=True)


def log_p_of(table: Table) -> Array | None:
    """The natural log of each p-value, also of one such as 1e-2134 that no float holds. NaN for a p of 0."""
    if (given := numbers(table, "log_p")) is not None:
        return -np.abs(given) * np.log(10)
    if (column := find(table, "p")) is None:
        return None
    p = table.numbers(column).replace(-9, None)
    table.check(~p.is_between(0, 1), column, "is not a p-value from 0 to 1")
    tiny = (p < 1e-300).arg_true()
    parts = table.frame[column].gather(tiny).str.replace(",", ".").str.extract_groups(r"^(.+)[eE](.+)$")
    mantissa, exponent = (part.cast(pl.Float64, strict=False).to_numpy() for part in parts.struct.unnest())
    with np.errstate(divide="ignore"):
        logs = np.log(p.to_numpy())
        logs[tiny] = np.log(mantissa) + exponent * np.log(10)
    return np.where(np.isinf(logs), np.nan, logs)


def only_z_scores(table: Table) -> bool:
    return not (find(table, "beta") or find(table, "ratio")) and bool(find(table, "z"))


def effects_of(table: Table) -> tuple[Array, Array]:
    """Each row's effect and standard error, NaN where it has none.

    An odds ratio gives its log. A missing standard error comes from z, from the 95% interval or from p.
    With `only_z_scores`, effects are per standard deviation of the genotype (Zhu 2016).
    """
    z = numbers(table, "z")
    if z is not None and only_z_scores(table):
        n = table.numbers(table.require(*ALIASES["n"])).to_numpy()
        with np.errstate(all="ignore"):
            se = 1 / np.sqrt(np.where(n > 0, n, np.nan) + z**2)
        return z * se, se
    column = find(table, "beta") or find(table, "ratio") or table.require("beta", "b", "odds_ratio", "z")
    beta, se = table.numbers(column).to_numpy(), numbers(table, "se")
    with np.errstate(all="ignore"):
        ratios = find(table, "beta") is None
        if ratios:
            table.check(pl.Series(beta < 0), column, "is negative, which no odds ratio is")
        scale = np.log if ratios else np.asarray
        beta = scale(beta)
        if se is None:
            lower, upper = numbers(table, "lower"), numbers(table, "upper")
            if z is not None:
                se = np.abs(beta / z)
            elif lower is not None and upper is not None:
                se = (scale(upper) - scale(lower)) / (2 * Z_95)
            elif (log_p := log_p_of(table)) is not None:
                from scipy.special import ndtri_exp

                se = np.abs(beta / ndtri_exp(log_p - np.log(2)))
            else:
                raise InputError(f"{table.name}: no column gives a standard error, z or p; add one named se")
    usable = np.isfinite(beta) & np.isfinite(se) & (se > 0)
    return np.where(usable, beta, np.nan), np.where(usable, se, np.nan)


def genotype_sd(frequency: Array) -> Array:
    """The standard deviation of allele counts in Hardy-Weinberg equilibrium; NaN for a fixed allele."""
    return np.sqrt(np.where((frequency > 0) & (frequency < 1), 2 * frequency * (1 - frequency), np.nan))
