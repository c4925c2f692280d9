"""The reference files that place things on the genome or name genes."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from snpcore.biology import builds
from snpcore.biology.chains import Chain, read_chain
from snpcore.biology.downloads import RESOURCES, cached_paths
from snpcore.biology.gene_ids import GeneIds
from snpcore.biology.genes import Elements, Genes, read_elements, read_genes
from snpcore.biology.known_traits import Traits, lacks_rsids, read_traits
from snpcore.biology.placement import Placement, require_shared_chromosome
from snpcore.biology.predicted_effects import (
    Effects,
    consequences,
    read_regulomedb,
    read_vep,
    regulatory_ranks,
)
from snpcore.biology.text_files import is_path, several
from snpcore.options.biology import Biology

_SAMPLE = 10_000  # variants that stand for all in telling which chromosomes there are


@dataclass
class ReferenceFiles:
    """The files that `options` name. Each is read when it is first needed, and once."""

    options: Biology
    _warned: bool = False

    @cached_property
    def genes(self) -> Genes | None:
        return None if self.options.genes is None else read_genes(self.options.genes)

    @cached_property
    def ids(self) -> GeneIds:
        return GeneIds(self.options.ids, self.genes.ids if self.genes else None)

    @cached_property
    def elements(self) -> Elements | None:
        return None if self.options.regulatory is None else read_elements(self.options.regulatory)

    @cached_property
    def traits(self) -> list[Traits]:
        return [read_traits(source) for source in several(self.options.traits)]

    @cached_property
    def chain(self) -> Chain | None:
        return None if self.options.chain is None else read_chain(self.options.chain)

    def predictions(self, near: pl.DataFrame) -> list[tuple[Effects, Callable[[pl.DataFrame], pl.DataFrame]]]:
        """What VEP's and RegulomeDB's files say of the variants `near`, each with what summarises it."""
        kinds = (
            (self.options.vep, read_vep, consequences),
            (self.options.regulomedb, read_regulomedb, regulatory_ranks),
        )
        return [(read(path, near), summarise) for path, read, summarise in kinds if path is not None]

    def placement(
        self, variants: pl.DataFrame, build: builds.Build, *more: tuple[str, builds.Build]
    ) -> Placement:
        """How `variants` meet these files and `more`. Files on other builds or other genomes are refused."""
        for traits in self.traits:
            build = build or traits.build_of(variants)
        placement = Placement(build, self.chain)
        files = [(file.name, file.build) for file in (self.genes, self.elements) if file] + list(more)
        placement.check(files)
        if not build and not self.chain and not self._warned:
            placement.warn_unknown(files)
            self._warned = True
        for traits in (file for file in self.traits if not file.by_gene):
            traits.by_position(placement, needed=lacks_rsids(variants))
        if self.genes:
            sample = variants.gather_every(variants.height // _SAMPLE + 1)
            require_shared_chromosome(
                placement.on(self.genes.build, sample), self.genes.table, self.genes.name
            )
        return placement


def paths_of(*options: Any) -> list[Any]:
    """The files among some options' values, so that no output replaces one."""
    given = [source for option in options for source in several(option) if is_path(source)]
    cached = [file for name in given if name in RESOURCES for file in cached_paths(name)]
    return [file for file in given + cached if os.path.isfile(os.path.expanduser(file))]
