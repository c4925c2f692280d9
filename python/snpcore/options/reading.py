"""The options of `read`. A public function takes them all as `reading: Reading`, and hands that to `read`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snpcore.options import Options, option

# PLINK 2 makes its hard calls by the same.
CONVERT_THRESHOLD = 0.1


@dataclass(frozen=True, kw_only=True)
class Selections(Options):
    """Which genotypes are read, and how."""

    TITLE = "choosing samples and variants"

    keep: Any = option(None, "only these samples (IID, or FID and IID)")
    remove: Any = option(None, "not these samples")
    extract: Any = option(None, "only the variants with these ids")
    exclude: Any = option(None, "not the variants with these ids")
    chr: Any = option(None, "only these chromosomes, such as 1-22,X", "C", many=True)
    region: str | None = option(None, "only this stretch, such as 6:29000000-34000000", "R")
    autosomes: int | None = option(
        None, "the species' number of autosomes (default: as the data show)", "N", kind=int, within=(1, 1000)
    )
    hard_call_threshold: float | None = option(
        None,
        "make hard calls, of which one farther than this from its dosage is missing (default: use dosages; "
        f"for convert, {CONVERT_THRESHOLD})",
        "D",
        kind=float,
        within=(0, 0.5),
    )
    sample: Any = option(None, "the .sample of BGEN files (default: the one beside them, or their own ids)")
    bgen_ref: str | None = option(
        None, "which allele of a BGEN is the reference (default: first)", choices=("first", "last")
    )
    variants: Any = option(None, "for an array, the ids of its columns or a table of them", flag="")
    samples: Any = option(None, "for an array, the ids of its rows or a table of them", flag="")


@dataclass(frozen=True, kw_only=True)
class Traits(Options):
    TITLE = "traits"

    pheno: Any = option(None, "a table of ids and traits (default: the .fam, .ped, .psam or .sample)")
    pheno_name: Any = option(None, "the trait's column; several as A,B or as a range such as Y1-Y8", "C")
    trait_kind: str | None = option(
        None, "the kind of trait (default: as its values show)", choices=("binary", "quantitative")
    )
    rint: bool = option(False, "replace a quantitative trait by its normal scores", kind=bool)
    case: Any = option(None, "the values that mean a case ('*': all the others)", "VALUE", many=True)
    control: Any = option(None, "the values that mean a control ('*': all the others)", "VALUE", many=True)


@dataclass(frozen=True, kw_only=True)
class Covariates(Options):
    TITLE = "covariates"

    covar: Any = option(None, "a table of ids and covariates, numbers or text")
    covar_name: Any = option(
        None, "the columns to use, such as age,sex,PC1-PC10 (default: all)", "C", many=True
    )
    covar_groups: Any = option(None, "the columns whose numbers stand for groups", "C", many=True)


@dataclass(frozen=True, kw_only=True)
class Reading(Covariates, Traits, Selections):
    """Every option of `read`. A command adds the flags of those of the three groups that it has use for."""

    @property
    def paths(self) -> list[Path]:
        """The files that the options name."""
        tables = (self.pheno, self.covar, self.keep, self.remove, self.extract, self.exclude)
        named = (*tables, self.sample, self.variants, self.samples)
        return [Path(table).expanduser() for table in named if isinstance(table, str | os.PathLike)]
