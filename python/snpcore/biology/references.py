"""The reference files of a study, read and checked before its long work."""

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.maps import Maps, paths_of
from snpcore.biology.queries import Settings, eligible_genes
from snpcore.biology.set_tests import Collections
from snpcore.biology.variants import build_of
from snpcore.options.biology import Biology


class References:
    """The files of `options`, read at once so that a fault in one shows early. `paths` lists them."""

    def __init__(self, options: Biology) -> None:
        if options.genes is None:
            raise InputError("the biology of loci needs a gene file (--genes)")
        o = options
        self.paths = paths_of(*vars(options).values())
        self.build, self.settings = o.build, Settings(regulates=o.regulates)
        self.maps = Maps(o.genes, o.ids, o.regulatory, o.traits, o.chain, o.vep, o.regulomedb)
        self.maps.read_all()
        self.collections = None
        if o.sets is not None or o.go is not None:
            self.collections = Collections(o.sets, o.go, o.regulates, None, None, None, self.maps.ids)
            self.collections.check_eligible(
                eligible_genes(self.maps, self.settings)[0]["key"].unique(), self.settings
            )

    def check(self, variants: pl.DataFrame) -> None:
        """Refuse a cohort's variants (`variant_id chrom pos`) if they are on another build than the files."""
        predictions = [(file.name, file.build) for file, _ in self.maps.predictions(variants.clear())]
        self.maps.placement(variants, build_of(variants, self.build), *predictions)


def read_references(options: Biology) -> References | None:
    """The references that `options` name, or None if they name no file. A build alone names none."""
    files = (
        value
        for name, value in vars(options).items()
        if name not in ("build", "regulates", "trait_window_kb")
    )
    return References(options) if any(file is not None for file in files) else None
