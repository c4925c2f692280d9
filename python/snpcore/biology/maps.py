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
from snpcore.biology.effects import Effects, consequences, read_regulomedb, read_vep, regulatory_ranks
from snpcore.biology.gene_ids import GeneIds
from snpcore.biology.genes import Elements, Genes, read_elements, read_genes
from snpcore.biology.lines import is_path, several
from snpcore.biology.placement import Placement, require_shared_chromosome
from snpcore.biology.traits import Traits, lacks_rsids, read_traits
from snpcore.io.tables import Source


@dataclass
class Maps:
    """Each file is read when it is first needed, and once."""

    gene_file: Source = None
    id_file: Source = None
    element_file: Source = None
    trait_files: Any = None
    chain_file: Any = None
    vep_file: Any = None
    regulomedb_file: Any = None
    _warned: bool = False

    @cached_property
    def genes(self) -> Genes | None:
        return None if self.gene_file is None else read_genes(self.gene_file)

    @cached_property
    def ids(self) -> GeneIds:
        return GeneIds(self.id_file, self.genes.ids if self.genes else None)

    @cached_property
    def elements(self) -> Elements | None:
        return None if self.element_file is None else read_elements(self.element_file)

    @cached_property
    def traits(self) -> list[Traits]:
        return [read_traits(source) for source in several(self.trait_files)]

    @cached_property
    def chain(self) -> Chain | None:
        return None if self.chain_file is None else read_chain(self.chain_file)

    def predictions(self, near: pl.DataFrame) -> list[tuple[Effects, Callable[[pl.DataFrame], pl.DataFrame]]]:
        """What VEP's and RegulomeDB's files say of the variants `near`, each with what summarises it."""
        kinds = (
            (self.vep_file, read_vep, consequences),
            (self.regulomedb_file, read_regulomedb, regulatory_ranks),
        )
        return [(read(path, near), summarise) for path, read, summarise in kinds if path is not None]

    def read_all(self) -> None:
        for name in ("genes", "ids", "elements", "traits", "chain"):
            getattr(self, name)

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
            require_shared_chromosome(variants, self.genes.table, self.genes.name)
        return placement


def paths_of(*options: Any) -> list[Any]:
    """The files among some options' values, so that no output replaces one."""
    given = [source for option in options for source in several(option) if is_path(source)]
    cached = [file for name in given if name in RESOURCES for file in cached_paths(name)]
    return [file for file in given + cached if os.path.isfile(os.path.expanduser(file))]
