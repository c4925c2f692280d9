"""Putting variants on the build of each reference file, or refusing to join them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology import builds
from snpcore.biology.chains import Chain, check_source
from snpcore.biology.intervals import closest
from snpcore.io.tables import shown

log = logging.getLogger("snpcore")

ADVICE = "give files on one build, or a chain file from the variants' build (--chain)"


@dataclass(frozen=True)
class Placement:
    """The variants' `build`, and the `chain` that can take them to another."""

    build: builds.Build
    chain: Chain | None = None

    def lifts_for(self, build: builds.Build) -> bool:
        """Whether a file on `build` meets the lifted positions. One that is on the variants' own does not."""
        if self.chain is None:
            return False
        own = self.chain.source or self.build
        return not (
            build and own and build.fits(own) and not (self.chain.target and build.fits(self.chain.target))
        )

    def on(self, build: builds.Build, variants: pl.DataFrame) -> pl.DataFrame:
        """`variants`, where a file on `build` has them."""
        return self.chain.lift(variants) if self.chain and self.lifts_for(build) else variants

    def check(self, files: Sequence[tuple[str, builds.Build]]) -> None:
        """Refuse named files unless each can be on the variants' build, or on the chain's target."""
        if self.chain is not None:
            check_source(self.chain, self.build)
        lifted = [file for file in files if self.lifts_for(file[1])]
        builds.require_one([("the variants", self.build), *(f for f in files if f not in lifted)], ADVICE)
        if self.chain is not None:
            builds.require_one(
                [("the lifted variants", self.chain.target), *lifted], "give another chain or file"
            )

    def warn_unknown(self, files: Sequence[tuple[str, builds.Build]]) -> None:
        if told := next((file for file in files if file[1]), None):
            log.warning(
                "the variants' build is unknown, and is taken to be %s, as in %s; --build states it",
                told[1],
                told[0],
            )


def require_shared_chromosome(variants: pl.DataFrame, features: pl.DataFrame, name: str) -> None:
    """Refuse a file that has nothing on any chromosome of the variants."""
    ours = variants.select(pl.col("chrom").filter(pl.col("pos") > 0).unique(maintain_order=True))
    ours = ours.drop_nulls().with_columns(pos=1)
    theirs = features.select(pl.col("chrom").unique(maintain_order=True)).with_columns(start=1, end=1)
    alike = ours["chrom"].cast(pl.String).is_in(theirs["chrom"].implode()).any()
    if ours.height and not alike and not len(closest(ours, theirs).variant):
        raise InputError(
            f"{name}: its chromosomes ({shown(theirs['chrom'], 3)}) include none of the variants' "
            f"({shown(ours['chrom'], 3)}); give a file for the same genome, with the same names"
        )
