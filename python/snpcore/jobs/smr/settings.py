"""The thresholds of an analysis, under the SMR program's names."""

from dataclasses import dataclass

from snpcore.base.errors import InputError

MATCHES = ("auto", "id", "position")


@dataclass(frozen=True)
class Settings:
    """See `smr` for what each means."""

    cis_wind: float
    peqtl_smr: float
    peqtl_heidi: float
    ld_lower_limit: float
    ld_upper_limit: float
    heidi_min_m: int
    heidi_max_m: int
    heidi_mtd: int
    heidi_off: bool
    maf: float
    diff_freq: float
    diff_freq_prop: float
    match: str
    smr_arithmetic: bool

    def __post_init__(self) -> None:
        share = "from 0 to 1"
        rules = {
            "cis_wind": (0 <= self.cis_wind <= 1e6, "a distance in kb, from 0 to 1,000,000"),
            "peqtl_smr": (0 < self.peqtl_smr <= 1, "a p-value above 0"),
            "peqtl_heidi": (0 < self.peqtl_heidi <= 1, "a p-value above 0"),
            "ld_upper_limit": (0 < self.ld_upper_limit <= 1, "an r² above 0 and at most 1"),
            "ld_lower_limit": (
                0 <= self.ld_lower_limit < self.ld_upper_limit,
                "from 0 to under --ld-upper-limit",
            ),
            "heidi_min_m": (self.heidi_min_m >= 2, "at least 2"),
            "heidi_max_m": (self.heidi_max_m >= self.heidi_min_m, "at least --heidi-min-m"),
            "heidi_mtd": (self.heidi_mtd in (0, 1), "0 or 1"),
            "maf": (0 <= self.maf < 0.5, "from 0 to under 0.5"),
            "diff_freq": (0 <= self.diff_freq <= 1, share),
            "diff_freq_prop": (0 <= self.diff_freq_prop <= 1, share),
            "match": (self.match in MATCHES, "auto, id or position"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                raise InputError(f"--{name.replace('_', '-')} must be {rule}, not {getattr(self, name)}")
