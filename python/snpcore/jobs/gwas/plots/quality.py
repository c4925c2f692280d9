"""Plots of a study's quality control."""

from itertools import accumulate, pairwise

import polars as pl

from snpcore import charts
from snpcore.base.errors import InputError
from snpcore.charts import COLOURS, GREY, Plot, Series, count
from snpcore.jobs.gwas.findings import Findings
from snpcore.jobs.gwas.wording import kind_of

MOST_PEOPLE = 6000
# What is left after each fate is dropped, in the order of the steps.
_VARIANT_STEPS = {
    "missing": "Called in enough samples",
    "info": "Well imputed",
    "hardy_weinberg": "In Hardy-Weinberg balance",
    "frequency": "Common enough",
    "sex_unknown": "Testable without sex",
    "missing_by_status": "Not barred",
    "duplicate": "Without duplicates",
    "proxy": "Without LD proxies",
}
_SAMPLE_STEPS = {
    "no_status": "With the trait recorded",
    "missing": "Called at enough variants",
    "sex_mismatch": "Sex as recorded",
    "heterozygosity": "Usual heterozygosity",
    "duplicate": "Without duplicates",
    "status_conflict": "Without conflicting duplicates",
    "relative": "Without close relatives",
}


def _steps(fates: pl.Series, steps: dict[str, str]) -> dict[str, str]:
    """The steps that dropped anything, in order."""
    seen = set(fates.unique()) - {"kept"}
    known = {fate: name for fate, name in steps.items() if fate in seen}
    others = {fate: f"Without {fate}".replace("_", " ") for fate in sorted(seen - steps.keys())}
    return known | others or {"": "Passing every check"}


def _left(fates: pl.Series, steps: dict[str, str]) -> list[int]:
    """How many were read, and how many each step left."""
    tally = dict(fates.value_counts().iter_rows())
    return list(accumulate((-tally.get(fate, 0) for fate in steps), initial=len(fates)))


def _funnel(fates: pl.Series, known: dict[str, str], title: str) -> Plot:
    steps = _steps(fates, known)
    left = _left(fates, steps)
    lost = ["", *(f" (−{before - after:,})" * (before > after) for before, after in pairwise(left))]
    return charts.bars(
        ["Read", *steps.values()],
        left,
        notes=[f"{n:,}{loss}" for n, loss in zip(left, lost, strict=True)],
        colours=[GREY] * len(steps) + [COLOURS[0]],
        title=title,
    )


def variant_funnel(study: Findings) -> Plot:
    """How many variants are left after each step of QC and pruning that dropped any."""
    return _funnel(study.variants["fate"], _VARIANT_STEPS, "Variants")


def sample_funnel(study: Findings) -> Plot:
    """How many people are left after each step of QC that dropped any."""
    return _funnel(study.samples["fate"], _SAMPLE_STEPS, "Samples")


def sample_flow(study: Findings) -> pl.DataFrame:
    """The people left after each step of QC, a column for all and one for each group, such as the cases."""
    people, groups = study.samples, kind_of(study.metrics).groups
    steps = _steps(people["fate"], _SAMPLE_STEPS)
    parts = {"All": people} | {name: people.filter(rule) for name, rule in groups.items()}
    counts = {name: _left(part["fate"], steps) for name, part in parts.items()}
    return pl.DataFrame({"People": ["Read", *steps.values()], **counts})


def has_components(study: Findings) -> bool:
    return "PC2" in study.samples and study.samples["PC2"].count() > 0


def some_of(people: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """As many people as a plot has room for, and the words that say so if that is not all."""
    shown = people.sample(min(people.height, MOST_PEOPLE), seed=0)
    return shown, f" A random {shown.height:,} people are shown." * (shown.height < people.height)


def ancestry(study: Findings) -> Plot:
    """People on the first two principal components, with cases and controls apart."""
    if not has_components(study):
        raise InputError("this study has too few variants for two components of ancestry")
    shown, remark = some_of(study.samples.drop_nulls(["PC1", "PC2"]))
    groups = {name: shown.filter(rule) for name, rule in kind_of(study.metrics).groups.items()}
    used = study.metrics["n_components"]
    caption = (
        f"{count(used, 'component')} of ancestry {'stands' if used == 1 else 'stand'} out from noise."
        if used
        else "No component of ancestry stands out from noise."
    )
    return charts.scatter(
        *(Series(group["PC1"], group["PC2"], name * (len(groups) > 1)) for name, group in groups.items()),
        title="Ancestry",
        caption=caption + remark,
        x_label="Principal component 1",
        y_label="Principal component 2",
    )
