"""A study's tests in the GWAS Catalog's summary statistics format, GWAS-SSF 1.0."""

import hashlib
import json
import logging
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from snpcore import _core
from snpcore.base.errors import InputError
from snpcore.data.genome import HUMAN_AUTOSOMES, GenomeMap
from snpcore.io import output

log = logging.getLogger("snpcore")

_CODES = {str(number): number for number in range(1, HUMAN_AUTOSOMES + 1)}
_CODES |= {"X": 23, "XY": 23, "PAR1": 23, "PAR2": 23, "Y": 24, "MT": 25}
# A human study has a few variants on contigs, or with alleles such as I and D. More means another species or
# another way to name alleles, and leaving those out would lose the study.
_MOST_MISFITS = 0.05
# Seven digits of p are written, from a 32-bit float down to this.
_SMALLEST_P = 1e-37
_ROWS = 100_000  # written at a time


def write_sumstats(tests: pl.DataFrame, path: Path) -> int:
    """Writes tested rows of a study's `variants`, along the genome. Gives the number written."""
    genome = GenomeMap(tests)
    names = pl.Series(genome.names).gather(genome.chromosome)
    codes = pl.Series([_CODES.get(name) for name in genome.names], dtype=pl.UInt8).gather(genome.chromosome)
    tests = tests.with_columns(_bases(tests[name]) for name in ("effect_allele", "other_allele"))
    fits = codes.is_not_null() & tests["effect_allele_bases"] & tests["other_allele_bases"]
    kept = pl.Series(genome.placed)
    if int((kept & ~fits).sum()) > _MOST_MISFITS * genome.placed.sum():
        log.warning(
            "The GWAS Catalog takes only human chromosomes and alleles of A, C, G and T; these are written "
            "as the study has them."
        )
        codes = names if codes.filter(kept).has_nulls() else codes
    else:
        kept &= fits
    if not kept.any():
        raise InputError("the study has no tested variant with a position that may be shared")
    if not kept.all():
        log.info(
            f"{(~kept).sum():,} variants are left out, as the format cannot hold their place or alleles."
        )
    rank = pl.Series(genome.chromosome) if codes.dtype == pl.String else codes
    tests = tests.with_columns(chrom=codes, place=rank.cast(pl.Int64) * 2**40 + pl.col("pos"))
    tests = tests if kept.all() else tests.filter(kept)
    tests = tests if tests["place"].is_sorted() else tests.sort("place", maintain_order=True)
    tests = _with_rsids(tests)
    columns = _columns(tests)
    parts = (part.select(**columns | {"p_value": _p_value(part)}) for part in tests.iter_slices(_ROWS))
    # Rows that fit the format hold only letters and digits, so none needs guarding against a spreadsheet.
    output.write_table(parts, path, null="#NA", plink=fits.filter(kept).all())
    return tests.height


def _bases(alleles: pl.Series) -> pl.Series:
    spellings = alleles.unique()
    odd = spellings.filter(~spellings.str.contains("^[ACGTacgt]+$").fill_null(False))
    return (~alleles.is_in(odd.implode())).fill_null(False).alias(f"{alleles.name}_bases")


def _with_rsids(tests: pl.DataFrame) -> pl.DataFrame:
    """Adds `rsid`, which is also that of a repeated id that `read` made unique."""
    names = tests["variant_id"]
    if names.str.contains("@", literal=True).any():
        names = names.str.replace("@.*", "")
    return tests.with_columns(rsid=pl.when(names.str.contains("^rs[0-9]+$")).then(names))


def _columns(tests: pl.DataFrame) -> dict[str, pl.Expr]:
    by_place = pl.concat_str("chrom", "pos", "other_allele", "effect_allele", separator="_")
    columns = {
        "chromosome": pl.col("chrom"),
        "base_pair_location": pl.col("pos"),
        "effect_allele": pl.col("effect_allele"),
        "other_allele": pl.col("other_allele"),
        "beta": pl.col("beta").cast(pl.Float32),
        "standard_error": pl.col("se").cast(pl.Float32),
        "effect_allele_frequency": pl.col("frequency").cast(pl.Float32),
        "p_value": pl.col("p"),
        "variant_id": pl.when(pl.col("variant_id").str.contains("^[A-Za-z0-9_]+$") & pl.col("rsid").is_null())
        .then("variant_id")
        .otherwise(by_place),
    }
    if tests["rsid"].count():
        columns["rsid"] = pl.col("rsid")
    if "info" in tests and (tests["info"] < 1).any():
        columns["info"] = pl.col("info").cast(pl.Float32).clip(0, 1)
    return columns | {"n": pl.col("n")}


def _p_value(tests: pl.DataFrame) -> pl.Expr:
    """p, which is text such as 3.2e-1250 where no float holds it."""
    p = pl.col("p")
    if not (tests["p"] < _SMALLEST_P).any():
        return p.cast(pl.Float32)
    log10p = pl.col("log10p").cast(pl.Float64) if "log10p" in tests else -p.log10()
    mantissa = (10 ** (log10p.ceil() - log10p)).round(4)
    tiny = pl.format("{}e-{}", mantissa, log10p.ceil().cast(pl.Int64))
    return pl.when(p < _SMALLEST_P).then(tiny).otherwise(p.cast(pl.Float32).cast(pl.String))


def metadata(path: Path, metrics: dict[str, Any], build: str, least_frequency: float) -> str:
    """The YAML that goes beside the file at `path`. Its values are written as JSON, which is YAML too."""
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    people = {"sample_size": metrics["n"], "case_control_study": "n_cases" in metrics}
    people |= {
        f"{group}_count": metrics[key] for group in ("case", "control") if (key := f"n_{group}s") in metrics
    }
    components = [f"PC{number + 1}" for number in range(metrics.get("n_components") or 0)]
    fields = {
        "trait_description": [metrics["trait"] + " (normal scores)" * bool(metrics.get("rint"))],
        "genome_assembly": build,
        "coordinate_system": "1-based",
        "samples": [people],
        "data_file_name": path.name,
        "file_type": "GWAS-SSF v1.0",
        "data_file_md5sum": checksum,
        "analysis_software": f"snpcore {_core.__version__}",
        "adjusted_covariates": [*metrics.get("covariates", []), *components],
        "minor_allele_freq_lower_limit": least_frequency,
        "is_harmonised": False,
        "is_sorted": True,
    }
    lines = [f"{key}: {_yaml(value)}" for key, value in fields.items()]
    return "\n".join([f"date_metadata_last_modified: {date.today()}", *lines, ""])


def _yaml(value: Any) -> str:
    """YAML 1.1 reads 1e-05 as text, and needs no quotes around a plain name."""
    if isinstance(value, float):
        return f"{value:.8f}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
