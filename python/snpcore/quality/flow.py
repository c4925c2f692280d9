"""What QC removed at each step, and by what rules: for the log, and for a methods section."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from snpcore.base.arrays import Array
from snpcore.data.genome import GenomeMap
from snpcore.data.karyotype import UNKNOWN
from snpcore.options.quality import Thresholds
from snpcore.quality.equilibrium import LEAST_P
from snpcore.quality.fates import SampleFate, VariantFate, describe
from snpcore.quality.heterozygosity import DEFAULT_SD
from snpcore.quality.people import DEFAULT_MIND
from snpcore.quality.sex import known_enough
from snpcore.quality.variants import Context

_VARIANT_STEPS = ("missing", "info", "hardy_weinberg", "frequency", "sex_unknown", "missing_by_status")
_NAMED_CHROMOSOMES = 8


def _people_rules(limits: Thresholds) -> list[str]:
    kinship = "a duplicate among the others"
    if limits.king_cutoff is not None:
        kinship = f"a KING kinship over {limits.king_cutoff:g} with another"
    elif limits.drop_relatives:
        kinship = "a relative of second degree or closer"
    mind = f"over {100 * (DEFAULT_MIND if limits.mind is None else limits.mind):g}% missing calls"
    outlier = f"a heterozygosity over {limits.het_sd or DEFAULT_SD:g} SD from the mean"
    rules = {
        mind + " among the variants of their chip" * (limits.mind is None): limits.mind != 1,
        "genotypes that contradict their recorded sex": limits.sex_check,
        outlier + " that ancestry did not explain" * (limits.het_sd is None): limits.het_sd != 0,
        kinship: limits.king_cutoff != 0.5,
    }
    return [rule for rule, applied in rules.items() if applied]


def _variant_rules(context: Context, imputed: bool, has_trait: bool) -> list[str]:
    limits, usual = context.limits, context.equilibrium
    departure = f"Hardy-Weinberg p < {limits.hwe or LEAST_P:g}"
    if limits.hwe is None:
        departure += "" if usual.deficit else " for an excess of heterozygotes"
        departure += (
            f" that {'neither ancestry nor the trait explained' if has_trait else 'ancestry did not explain'}"
        )
    rules = {
        f"over {100 * (limits.geno or 0):g}% missing calls": limits.geno != 1,
        f"an imputation quality under {limits.min_info:g}": imputed and limits.min_info,
        departure: limits.hwe != 0 and (usual.deficit or usual.excess),
        f"a minor allele frequency under {limits.maf:g}": limits.maf,
    }
    return [rule for rule, applied in rules.items() if applied]


def _lost_chromosomes(genome: GenomeMap, fate: Array) -> list[str]:
    sizes = np.bincount(genome.chromosome, minlength=len(genome.names))
    failed = (fate != VariantFate.kept) & (fate != VariantFate.sex_unknown)
    removed = np.bincount(genome.chromosome[failed], minlength=len(sizes))
    lost = np.flatnonzero(removed > sizes / 2)
    if not len(lost):
        return []
    reason = VariantFate(int(np.bincount(fate[failed & (removed > sizes / 2)[genome.chromosome]]).argmax()))
    named = [f"{genome.names[c]} ({removed[c]:,} of {sizes[c]:,})" for c in lost[:_NAMED_CHROMOSOMES]]
    named += [f"and {len(lost) - len(named):,} more"] * (len(lost) > len(named))
    return [
        f"QC removed most of the variants on chromosome{'s' * (len(lost) > 1)} {', '.join(named)}, "
        f"mainly as '{reason.name}'."
    ]


def _notes(context: Context, genome: GenomeMap, fate: Array) -> list[str]:
    usual, notes = context.equilibrium, _lost_chromosomes(genome, fate)
    if on_other := np.sum(context.chip > 0):
        notes.append(
            f"{on_other:,} people lack the same variants as others do, as on another chip, "
            "and were judged on the variants that they have."
        )
    if not usual.deficit or not usual.excess:
        excused = "a deficit" if usual.excess else "an excess" if usual.deficit else "a deficit or an excess"
        notes.append(
            "The cohort as a whole is out of Hardy-Weinberg equilibrium, "
            f"so no variant was removed for {excused} of heterozygotes."
        )
    if np.any(fate == VariantFate.sex_unknown) or (genome.on("Y").any() and not known_enough(context.sex)):
        notes.append(
            f"The sex of {np.sum(context.sex == UNKNOWN):,} people is neither recorded nor shown by their "
            "genotypes. X and Y could stand for it, so they are kept out of the loci and the model; "
            "give a sex column in the phenotype table to use them."
        )
    if uneven := np.sum(fate == VariantFate.missing_by_status):
        notes.append(
            f"Missing calls depend on the trait at {uneven:,} of the variants, "
            "which are barred from the loci and the model."
        )
    return notes


@dataclass(frozen=True)
class Flow:
    """The counts of one study's QC. `metrics` is for `metrics.json`, and `lines` for people to read."""

    metrics: dict[str, Any]
    lines: list[str]

    @classmethod
    def of(
        cls,
        context: Context,
        sample_fate: Array,
        groups: dict[str, Array] | None,
        genome: GenomeMap,
        variant_fate: Array,
        *,
        imputed: bool,
        n_barred: int = 0,
    ) -> Self:
        """From the final fates, before dedup and pruning, and the `groups` of the trait if there is one.

        `n_barred` is how many of the variants that passed their checks the trait's screens took.
        """
        counted = groups or {"people": np.ones(len(sample_fate), bool)}
        tallies = {
            name: np.bincount(sample_fate[mask], minlength=len(SampleFate)) for name, mask in counted.items()
        }
        people = {"read": {name: int(tally.sum()) for name, tally in tallies.items()}}
        for fate in (*list(SampleFate)[1:], SampleFate.kept):
            step = {name: int(tally[fate]) for name, tally in tallies.items()}
            if fate == SampleFate.kept or any(step.values()):
                people[fate.name] = step
        tally = np.bincount(variant_fate, minlength=len(VariantFate))
        removed = {name: count for name in _VARIANT_STEPS if (count := int(tally[VariantFate[name]]))}
        notes = _notes(context, genome, variant_fate)
        rules = _people_rules(context.limits), _variant_rules(context, imputed, groups is not None)
        metrics = {
            "people": people,
            "no_trait": len(sample_fate) - sum(people["read"].values()),
            "variants": {"read": len(variant_fate), **removed, "kept": int(tally[0])},
            "n_barred": int(n_barred),
            "rules": dict(zip(("people", "variants"), rules, strict=True)),
            "notes": notes,
        }
        lines = [describe(sample_fate, SampleFate, "samples") + "."]
        if len(counted) > 1:
            lines += [f"  {describe(sample_fate[mask], SampleFate, name)}." for name, mask in counted.items()]
        return cls(metrics, [*lines, describe(variant_fate, VariantFate, "variants") + ".", *notes])
