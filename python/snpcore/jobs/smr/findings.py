"""What SMR and HEIDI found for one GWAS."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from snpcore import biology
from snpcore.base.stats import benjamini_hochberg
from snpcore.charts import count
from snpcore.jobs.smr.probes import ProbeTests

type Interactions = biology.Network | None  # looked up late, so that SciPy loads only for a network

ALPHA = 0.05
P_VALUES = ["p_GWAS", "p_eQTL", "p_SMR", "p_HEIDI"]


@dataclass(frozen=True, eq=False)
class Findings:
    """The results for one GWAS. `rows` is what `ProbeTests.run` gave for `n_probes` probes."""

    name: str
    source: str
    effect_column: str | None
    tests: ProbeTests
    rows: pl.DataFrame
    n_probes: int

    @property
    def threshold(self) -> float:
        """Bonferroni's limit for p_SMR."""
        return ALPHA / max(self.rows.height, 1)

    @cached_property
    def table(self) -> pl.DataFrame:
        log_p = self.rows["p_SMR"].fill_null(0).to_numpy()
        return self.rows.drop("probe").with_columns(
            pl.col(P_VALUES).exp(),
            neg_log10_p_SMR=-log_p / np.log(10),
            q_SMR=benjamini_hochberg(np.exp(log_p)),
            significant=log_p < np.log(self.threshold),
            passes_HEIDI=pl.col("p_HEIDI") >= np.log(ALPHA),
            trait=pl.lit(self.name),
        )

    def totals(self) -> dict[str, int]:
        significant = self.table.filter("significant")
        return {
            "given": self.n_probes,
            "tested": self.rows.height,
            "significant": significant.height,
            "significant_and_pass_heidi": int(significant["passes_HEIDI"].sum()),
            "significant_without_heidi": significant["passes_HEIDI"].null_count(),
        }

    def summary(self) -> str:
        totals = self.totals()
        text = f"{count(totals['tested'], 'probe')} tested, {totals['significant']:,} significant"
        text += f" (p_SMR < {self.threshold:.2g})" * bool(totals["tested"])
        if totals["significant"] and self.tests.panel:
            text += f", {totals['significant_and_pass_heidi']:,} of them with p_HEIDI ≥ {ALPHA}"
        return text
