"""Options of `smr`, under the names and defaults of the SMR program."""

from dataclasses import dataclass
from typing import Any

from snpcore.base.errors import InputError
from snpcore.options import Options, option
from snpcore.options.biology import LONGEST_KB, GeneNames


def _share(default: float, meaning: str, metavar: str) -> Any:
    return option(default, meaning, metavar, kind=float, within=(0, 1))


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    TITLE = "the tests"

    cis_wind: float = option(
        2000, "how far from its probe a variant may lie", "KB", kind=float, within=(0, LONGEST_KB)
    )
    peqtl_smr: float = _share(5e-8, "test a probe if its top eQTL has at most this p", "P")
    peqtl_heidi: float = _share(1.5654e-3, "HEIDI considers the eQTLs under this p", "P")
    ld_lower_limit: float = _share(0.05, "HEIDI's variants pass this r2 with the top eQTL", "R2")
    ld_upper_limit: float = _share(0.9, "and stay under this, also with each other", "R2")
    heidi_min_m: int = option(3, "the fewest variants in HEIDI, with the top one", "N", kind=int)
    heidi_max_m: int = option(20, "the most variants in HEIDI", "N", kind=int)
    heidi_mtd: int = option(
        1, "0 is the original HEIDI: no lower limit or pruning", "0|1", kind=int, within=(0, 1)
    )
    heidi_off: bool = option(False, "the SMR test alone, which needs no LD panel", kind=bool)
    maf: float = option(0, "keep variants above this minor allele frequency", kind=float, within=(0, 0.5))
    diff_freq: float = _share(0.2, "drop a variant whose frequency differs by more between data sets", "F")
    diff_freq_prop: float = _share(0.05, "stop if a larger share of variants is dropped so", "F")
    match: str = option(
        "auto",
        "id: as the SMR program; position: on either strand; auto: by id, and by position where that fails",
        choices=("auto", "id", "position"),
    )
    smr_arithmetic: bool = option(False, "keep the SMR program's approximations in HEIDI's p", kind=bool)

    def __post_init__(self) -> None:
        super().__post_init__()
        rules = {
            "peqtl_smr": (self.peqtl_smr > 0, "above 0"),
            "peqtl_heidi": (self.peqtl_heidi > 0, "above 0"),
            "ld_lower_limit": (self.ld_lower_limit < self.ld_upper_limit, "under --ld-upper-limit"),
            "heidi_min_m": (self.heidi_min_m >= 2, "at least 2"),
            "heidi_max_m": (self.heidi_max_m >= self.heidi_min_m, "at least --heidi-min-m"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                raise InputError(f"--{name.replace('_', '-')} must be {rule}, not {getattr(self, name)}")


@dataclass(frozen=True, kw_only=True)
class Subsets(Options):
    TITLE = "subsets"

    keep: Any = option(None, "only these samples of the panel")
    remove: Any = option(None, "not these samples of the panel")
    extract_snp: Any = option(None, "only these variants of the eQTL study")
    exclude_snp: Any = option(None, "not these variants")
    extract_probe: Any = option(None, "only these probes or genes")
    exclude_probe: Any = option(None, "not these probes or genes")


@dataclass(frozen=True, kw_only=True)
class Inputs(GeneNames):
    network: Any = option(None, "a gene network, as `prioritize` takes it, to draw the significant genes in")
    effect_allele: str | None = option(
        None, "the GWAS's column of effect alleles (default: by its name)", "C"
    )
