"""The biology of a study in one step: what `snpcore run --genes --sets` does."""

import json
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.annotation import Annotation, annotate_loci
from snpcore.biology.enrichment import Enrichment, enrich_query
from snpcore.biology.findings import PathwayNetwork
from snpcore.biology.gene_track import GeneTrack, track_of
from snpcore.biology.names import STORED
from snpcore.biology.queries import TooFewTestedError, eligible_genes, locus_query
from snpcore.biology.reference_files import ReferenceFiles, paths_of
from snpcore.biology.set_tests import Collections
from snpcore.biology.stored import FORMAT, from_plain, to_plain
from snpcore.biology.variants import build_of, read_loci
from snpcore.options.biology import Biology, GeneLists, SetTests
from snpcore.results import write_file

log = logging.getLogger("snpcore")

DRAWN_LOCI, DRAWN_BP = 20, 1_000_000  # a study keeps the genes this near to so many loci, for their plots
_PARTS = ("annotation", "enrichment", "genes")


class References:
    """The files of `options`, read at once so that a fault shows before the long work. `paths` lists them."""

    def __init__(self, options: Biology) -> None:
        if options.genes is None:
            raise InputError("the biology of loci needs a gene file (--genes)")
        self.paths, self.files = paths_of(*vars(options).values()), ReferenceFiles(options)
        for name in ("ids", "elements", "traits", "chain"):
            getattr(self.files, name)
        self.collections = None
        if options.sets is not None or options.go is not None:
            self.collections = Collections(options, GeneLists(), self.files.ids)
            self.collections.check_eligible(
                eligible_genes(self.files, SetTests())["key"].unique(), SetTests()
            )

    def check(self, variants: pl.DataFrame) -> None:
        """Refuse a cohort's variants (`variant_id chrom pos`) if they are on another build than the files."""
        predictions = [(file.name, file.build) for file, _ in self.files.predictions(variants.clear())]
        self.files.placement(variants, build_of(variants, self.files.options.build), *predictions)


def read_references(options: Biology) -> References | None:
    """The references that `options` name, or None if they name no file."""
    return References(options) if options.names_files() else None


@dataclass(frozen=True)
class Interpretation:
    """`loci` is the study's table with a `genes` column. `enrichment` is None unless sets were given.

    `genes` are those around the leading loci, or None for a study that was saved without them.
    """

    loci: pl.DataFrame
    annotation: Annotation
    enrichment: Enrichment | None
    genes: GeneTrack | None

    @property
    def network(self) -> PathwayNetwork | None:
        return self.enrichment.network if self.enrichment else None

    @property
    def files(self) -> dict[str, pl.DataFrame | str]:
        """The tables and texts to write, by file name."""
        return self.annotation.files | (self.enrichment.files if self.enrichment else {})

    def write(self, folder: Path) -> None:
        """Write `files`, and what `load` reads, into a folder that `output.folder` gave."""
        parts = {name: to_plain(getattr(self, name)) for name in _PARTS}
        for name, content in {**self.files, STORED: json.dumps(FORMAT.header | parts)}.items():
            write_file(content, folder / name, null="")

    @classmethod
    def load(cls, folder: Path, loci: pl.DataFrame) -> Self | None:
        """What `write` put in a results folder, or None if the study had no genes."""
        path = folder / STORED
        if not path.is_file():
            return None
        content = FORMAT.read(path)
        try:
            return cls(loci, *(from_plain(content[name]) for name in _PARTS))
        except KeyError, TypeError, ValueError, pl.exceptions.PolarsError:
            raise InputError(f"{path}: it is damaged; remove it, or run the study again") from None


def interpret(
    loci: pl.DataFrame,
    tested: pl.DataFrame,
    references: References,
    *,
    signals: pl.DataFrame | None = None,
    seed: int = 1,
) -> Interpretation:
    """Annotate a study's `loci` (strongest first) and test gene sets against its `tested` variants.

    The frames are those of loci.tsv, variants.tsv.gz and signals.tsv.
    """
    files, settings = references.files, SetTests(seed=seed)
    found = replace(read_loci(loci, tested, files.options.build, signals), ranked=True)
    annotation, enrichment = annotate_loci(found, files), None
    if references.collections is not None:
        try:
            enrichment = enrich_query(locus_query(found, files, settings), references.collections, settings)
        except TooFewTestedError:  # known only now, and no reason to lose the study
            log.warning("gene sets were not tested: too few variants are left to compare the loci with")
    start, end = (pl.coalesce(pl.col(f"^{side}$"), "pos") for side in ("start", "end"))
    regions = loci.head(DRAWN_LOCI).select("chrom", start=start - DRAWN_BP, end=end + DRAWN_BP).drop_nulls()
    genes = replace(track_of(files, found.everything).near(regions), name=annotation.gene_file or "the genes")
    return Interpretation(loci.with_columns(genes=annotation.loci["genes"]), annotation, enrichment, genes)
