"""A cohort: genotypes with their variants, samples and covariates."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from snpcore.base.arrays import Array
from snpcore.base.errors import InputError
from snpcore.base.stamps import stamped
from snpcore.data.genotypes import Genotypes
from snpcore.data.traits import KINDS, Binary, Trait

_NONE = pl.Series(dtype=pl.Null)


@dataclass(frozen=True, eq=False)
class Selection:
    """The variants from which a cohort's own were chosen, and the `rows` that those have among them."""

    genotypes: Genotypes
    variants: pl.DataFrame
    rows: Array


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """People and their genotypes, in the order of the input.

    Attributes:
        genotypes: copies of allele `a1`, as hard calls or dosages.
        variants: `chrom pos variant_id a1 a2`. A position of 0 or less means unplaced.
        samples: `FID IID sex status`. Sex is 1 for male and 2 for female, status 1 for a case and 0 for
            a control, and either may be null. A quantitative trait is in a further column, `value`.
        covariates: one row a sample and one column a covariate, of numbers or text.
        sources: the files that the cohort was read from.
        status_problem: why the input gave no trait, for the steps that need one.
        trait_name: the name of the trait in `samples`, with its units if its header had them.
        rint: whether that trait was replaced by its normal scores.
        traits: where several were asked for, each of them; the first is the one in `samples`.
        trait_problems: why each of the others that were asked for could not be read.
        selection: what `chr`, `region` or `extract` chose from; see `background`.
    """

    genotypes: Genotypes
    variants: pl.DataFrame
    samples: pl.DataFrame
    covariates: pl.DataFrame | None = None
    sources: tuple[Path, ...] = ()
    status_problem: str | None = None
    trait_name: str = "trait"
    rint: bool = False
    traits: tuple[Trait, ...] = ()
    trait_problems: dict[str, str] = field(default_factory=dict)
    selection: Selection | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "sources", tuple(map(stamped, self.sources)))
        if self.genotypes.shape != (self.samples.height, self.variants.height):
            described = f"{self.samples.height} samples and {self.variants.height} variants"
            raise InputError(f"{self.genotypes!r} does not fit {described}")
        if self.covariates is not None and self.covariates.height != self.samples.height:
            raise InputError("the covariates need one row for each sample")

    def __repr__(self) -> str:
        people = self._trait().describe().replace(" and", ",")
        return f"Cohort({self.samples.height:,} samples: {people}; {self.variants.height:,} variants)"

    def _trait(self) -> Trait:
        held = (
            kind for kind in KINDS.values() if self.samples.get_column(kind.column, default=_NONE).count()
        )
        kind = next(held, Binary)
        return replace(kind.of(self.samples[kind.column], self.trait_name), rint=self.rint)

    @property
    def trait(self) -> Trait:
        """The trait in `samples`. It is an error if there is none, or if everyone has the same value."""
        trait = self._trait()
        if len(np.unique(trait.values[trait.known])) < 2:
            raise InputError(
                self.status_problem
                or "the cohort needs both cases and controls, or a measured trait; give them with --pheno"
            )
        return trait

    def with_trait(self, trait: Trait) -> Self:
        """The cohort with this trait alone."""
        samples = self.samples.drop("phenotype", *(kind.column for kind in KINDS.values()), strict=False)
        samples = samples.with_columns(status=pl.lit(None, pl.Int8)).with_columns(trait.series())
        named = replace(self, trait_name=trait.name, rint=trait.rint, traits=(), trait_problems={})
        return replace(named, samples=samples, status_problem=None)

    def with_status(self) -> Array:
        """A mask of the cases and controls. It is an error if either kind is absent."""
        status = self.samples["status"]
        if status.drop_nulls().n_unique() < 2:
            raise InputError(
                self.status_problem or "the cohort needs both cases and controls; give them with --pheno"
            )
        return status.is_not_null().to_numpy()

    def named_variants(self) -> pl.DataFrame:
        """The variants as results name them: `variant_id chrom pos effect_allele other_allele`."""
        return self.variants.select("variant_id", "chrom", "pos", effect_allele="a1", other_allele="a2")

    @property
    def background(self) -> Self | None:
        """The same people with the variants that a selection left out too, or None if there was none.

        A selection limits what a run tests, while all of these serve its QC, kinship and ancestry.
        """
        if self.selection is None:
            return None
        return replace(
            self, genotypes=self.selection.genotypes, variants=self.selection.variants, selection=None
        )

    def select(self, rows: Array) -> Self:
        """The cohort with only the variants at `rows`, and the rest within reach as its `background`."""
        whole = self.selection or Selection(self.genotypes, self.variants, np.arange(self.variants.height))
        return replace(self.take(rows), selection=replace(whole, rows=whole.rows[rows]))

    def take(self, variants: ArrayLike | None = None, samples: ArrayLike | None = None) -> Self:
        """The cohort with only `variants` (a mask, or indices in any order) and `samples` (a mask)."""
        genotypes = self.genotypes.take(variants, samples)
        frame, people, covariates, traits = self.variants, self.samples, self.covariates, self.traits
        selection = self.selection if variants is None else None
        if variants is not None:
            index = np.asarray(variants)
            frame = frame.filter(index) if index.dtype == bool else frame[index.astype(np.uint32)]
        if samples is not None:
            mask = np.asarray(samples)
            people = people.filter(mask)
            covariates = None if covariates is None else covariates.filter(mask)
            traits = tuple(trait.take(mask) for trait in traits)
            selection = selection and replace(selection, genotypes=selection.genotypes.take(samples=mask))
        return replace(
            self,
            genotypes=genotypes,
            variants=frame,
            samples=people,
            covariates=covariates,
            traits=traits,
            selection=selection,
        )
