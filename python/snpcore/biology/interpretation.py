"""The biology of a study in one step: what `snpcore run --genes --sets` does."""

import json
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.biology.annotation import Annotation, annotate_loci
from snpcore.biology.enrichment import Enrichment, enrich_query
from snpcore.biology.maps import Maps, paths_of
from snpcore.biology.names import STORED
from snpcore.biology.pathways import PathwayNetwork
from snpcore.biology.queries import Settings, TooFewTestedError, eligible_genes, locus_query
from snpcore.biology.set_tests import Collections
from snpcore.biology.stored import from_plain, to_plain
from snpcore.biology.variants import build_of, read_loci
from snpcore.io.tables import Source
from snpcore.results import Format, write_file

log = logging.getLogger("snpcore")

FORMAT = Format("snpcore-biology")


class References:
    """The reference files of a study, read at once so that a fault in one shows before the long work.

    The keywords are those of `annotate` and `enrich`. `paths` lists the files.
    """

    def __init__(
        self,
        genes: Source = None,
        sets: Source = None,
        *,
        go: Source = None,
        ids: Source = None,
        regulatory: Source = None,
        traits: Source = None,
        vep: Any = None,
        regulomedb: Any = None,
        build: str | None = None,
        chain: Any = None,
        regulates: bool = False,
    ) -> None:
        if genes is None:
            raise InputError("the biology of loci needs a gene file (--genes)")
        self.paths = paths_of(genes, sets, go, ids, regulatory, traits, chain, vep, regulomedb)
        self.build, self.settings = build, Settings(regulates=regulates)
        self.maps = Maps(genes, ids, regulatory, traits, chain, vep, regulomedb)
        self.maps.read_all()
        self.collections = None
        if sets is not None or go is not None:
            self.collections = Collections(sets, go, regulates, None, None, None, self.maps.ids)
            self.collections.check_eligible(
                eligible_genes(self.maps, self.settings)[0]["key"].unique(), self.settings
            )

    def check(self, variants: pl.DataFrame) -> None:
        """Refuse a cohort's variants (`variant_id chrom pos`) if they are on another build than the files."""
        predictions = [(file.name, file.build) for file, _ in self.maps.predictions(variants.clear())]
        self.maps.placement(variants, build_of(variants, self.build), *predictions)


@dataclass(frozen=True)
class Interpretation:
    """`loci` is the study's table with a `genes` column. `enrichment` is None unless sets were given."""

    loci: pl.DataFrame
    annotation: Annotation
    enrichment: Enrichment | None

    @property
    def network(self) -> PathwayNetwork | None:
        return self.enrichment.network if self.enrichment else None

    @property
    def files(self) -> dict[str, pl.DataFrame | str]:
        """The tables and texts to write, by file name."""
        return self.annotation.files | (self.enrichment.files if self.enrichment else {})

    def write(self, folder: Path) -> None:
        """Write `files`, and what `load` reads, into a folder that `output.folder` gave."""
        parts = {"annotation": to_plain(self.annotation), "enrichment": to_plain(self.enrichment)}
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
            return cls(loci, from_plain(content["annotation"]), from_plain(content["enrichment"]))
        except KeyError, TypeError, ValueError, pl.exceptions.PolarsError:
            raise InputError(f"{path}: it is damaged; remove it, or run the study again") from None


def interpret(
    loci: pl.DataFrame,
    tested: pl.DataFrame,
    references: References | None = None,
    *,
    seed: int = 1,
    threads: int | None = None,
    **files: Any,
) -> Interpretation:
    """Annotate a study's `loci` (strongest first) and test gene sets against its `tested` variants.

    The frames are those of loci.tsv and variants.tsv.gz. `files` are the keywords of `References`.
    """
    with compute.limits(threads):
        references = references or References(**files)
        found = replace(read_loci(loci, tested, references.build), ranked=True)
        annotation, enrichment = annotate_loci(found, references.maps), None
        if references.collections is not None:
            settings = replace(references.settings, seed=seed)
            try:
                query = locus_query(found, references.maps, settings, has_background=False)
                enrichment = enrich_query(query, references.collections, settings)
            except TooFewTestedError:  # known only now, and no reason to lose the study
                log.warning("gene sets were not tested: too few variants are left to compare the loci with")
    return Interpretation(loci.with_columns(genes=annotation.loci["genes"]), annotation, enrichment)
