"""The results of `smr`, and their files."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from snpcore.base.errors import InputError
from snpcore.charts import Page, Plot
from snpcore.io.tables import shown
from snpcore.jobs.smr import report
from snpcore.jobs.smr.findings import P_VALUES, Findings, Interactions
from snpcore.results import Content, Format, Kind, Result

_ENDINGS = (".smr", ".snp_failed_freq_ck.list")


@dataclass(frozen=True, eq=False, repr=False)
class SmrResults(Result):
    """What `smr` found, for one GWAS or several. `save` takes the start of the files' names."""

    KIND = Kind(
        command="smr",
        format=Format("snpcore-smr"),
        record=".summary.json",
        page=".report.html",
        files=_ENDINGS,
        by_prefix=True,
    )

    traits: dict[str, Findings]
    network: Interactions
    sources: tuple[Path, ...]

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row for each tested probe and GWAS: the SMR program's columns, and then these.

        `neg_log10_p_SMR` ranks probes whose p is too small for a float. `q_SMR` is Benjamini-Hochberg's and
        `significant` Bonferroni's at 0.05, both within a `trait`. `passes_HEIDI` is p_HEIDI ≥ 0.05.
        """
        return pl.concat(trait.table for trait in self.traits.values())

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        """For each trait, how many of the eQTL study's variants were dropped, and why."""
        return {name: trait.tests.gwas.counts for name, trait in self.traits.items()}

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {trait.summary()}" for name, trait in self.traits.items())

    def page(self) -> Page:
        return report.page(list(self.traits.values()), self.network)

    def manhattan_plot(self, trait: str | None = None) -> Plot:
        return report.manhattan_plot(self._trait(trait))

    def locus_plots(self, probe: str, trait: str | None = None) -> list[Plot]:
        """The GWAS and the eQTL signal around a probe, which is named by its id or its gene."""
        return report.locus_plots(*self._row(probe, trait))

    def effect_plot(self, probe: str, trait: str | None = None) -> Plot:
        """GWAS against eQTL effects, for the variants that HEIDI used at a probe."""
        return report.effect_plot(*self._row(probe, trait))

    @property
    def files(self) -> dict[str, Content]:
        tables: list[Content] = []
        for trait in self.traits.values():
            failed = trait.tests.gwas.failed
            tables += [trait.rows.drop("probe"), failed if failed.height else None]
        return dict(zip(table_names(list(self.traits)), tables, strict=True))

    def _as_written(self, table: pl.DataFrame) -> pl.DataFrame:
        return _as_text(table)

    @property
    def metrics(self) -> dict[str, Any]:
        """The options, and for each trait its threshold and its counts of probes and variants."""
        tests = self._trait(next(iter(self.traits))).tests
        traits = {
            name: {
                "gwas": t.source,
                "effect_allele": t.effect_column,
                "threshold": t.threshold,
                "probes": t.totals(),
                "variants": self.counts[name],
            }
            for name, t in self.traits.items()
        }
        return {"eqtl": tests.qtl.name, "options": asdict(tests.settings), "traits": traits}

    def _trait(self, name: str | None) -> Findings:
        if name is None and len(self.traits) == 1:
            return next(iter(self.traits.values()))
        if name not in self.traits:
            raise InputError(f"name the trait, as one of {shown(self.traits, 12)}")
        return self.traits[name]

    def _row(self, probe: str, name: str | None) -> tuple[Findings, dict[str, Any]]:
        trait = self._trait(name)
        rows = trait.rows.filter((pl.col("probeID") == probe) | (pl.col("Gene") == probe)).sort("p_SMR")
        if rows.is_empty():
            raise InputError(f"no tested probe or gene is named {shown([probe])}")
        return trait, rows.row(0, named=True)


def table_names(traits: Sequence[str]) -> list[str]:
    """For each trait, the endings of its results and of the variants that failed on frequency."""
    stems = [""] if len(traits) == 1 else [f".{trait}" for trait in traits]
    return [stem + ending for stem in stems for ending in _ENDINGS]


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Numbers as the SMR program prints them. P-values are given as logs, so that none becomes 0."""

    def written(column: pl.Series) -> pl.Series:
        write = _p_text if column.name in P_VALUES else "{:g}".format
        return pl.Series(column.name, [v if v is None else write(v) for v in column.to_list()], pl.String)

    return frame.with_columns(written(column) for column in frame if column.dtype.is_float())


def _p_text(log_p: float) -> str:
    if log_p > -700 or not math.isfinite(log_p):
        return f"{math.exp(log_p):.6e}"
    exponent, rest = divmod(log_p / math.log(10), 1)
    return f"{min(10**rest, 9.999999):.6f}e{exponent:.0f}"
