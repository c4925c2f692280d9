"""Options of `annotate` and `enrich`, and the reference files that `run` shares with them."""

from dataclasses import dataclass
from typing import Any

from snpcore.base.errors import InputError
from snpcore.options import Options, option
from snpcore.options.running import Seed

LONGEST_KB = 1_000_000  # longer than any chromosome


@dataclass(frozen=True, kw_only=True)
class GeneNames(Options):
    ids: Any = option(None, "a table that pairs gene symbols with Entrez ids, Ensembl ids and aliases")


@dataclass(frozen=True, kw_only=True)
class Genome(GeneNames):
    TITLE = "genes and builds"

    build: str | None = option(None, "the variants' genome build, such as GRCh37 (default: found)", "B")
    chain: Any = option(None, "a chain file that lifts the variants to the other files' build")


@dataclass(frozen=True, kw_only=True)
class GeneFile(Genome):
    genes: Any = option(None, "genes: GTF, GFF3, BED, a PLINK gene list or an Ensembl table")


@dataclass(frozen=True, kw_only=True)
class Knowledge(Options):
    TITLE = "what is known of the variants"

    regulatory: Any = option(None, "regulatory elements, such as ENCODE's cCREs (BED)")
    traits: Any = option(None, "GWAS Catalog or DisGeNET files", many=True)
    trait_window_kb: float = option(
        0, "also take traits reported this near", "KB", kind=float, within=(0, 5000)
    )
    vep: Any = option(None, "VEP's output: default, --tab or --vcf")
    regulomedb: Any = option(None, "RegulomeDB's table of ranks")


@dataclass(frozen=True, kw_only=True)
class Ontologies(Options):
    TITLE = "gene sets"

    go: Any = option(None, "an ontology (OBO) to propagate by; GO terms also weight pathways", many=True)
    regulates: bool = option(False, "propagate over `regulates` too, as Bioconductor does", kind=bool)


@dataclass(frozen=True, kw_only=True)
class SetFiles(Ontologies):
    sets: Any = option(None, "gene sets: GMT, or annotations (GAF, a table) with their OBO file", many=True)


@dataclass(frozen=True, kw_only=True)
class Biology(SetFiles, Knowledge, GeneFile):
    """Every reference file of a study."""

    TITLE = "biology"

    def names_files(self, but: str = "") -> bool:
        """Whether any option names a file, `but` the one of that name."""
        others = (but, "build", "regulates", "trait_window_kb")
        return any(value is not None for name, value in vars(self).items() if name not in others)


@dataclass(frozen=True, kw_only=True)
class Tested(Options):
    tested: Any = option(None, "all the variants that were tested, which also place bare ids", "BIM")


@dataclass(frozen=True, kw_only=True)
class GeneLists(Options):
    TITLE = "background and disease genes"

    background: Any = option(None, "the genes that could have been listed, or their number", "F|N")
    disease_genes: Any = option(None, "a list, or a DisGeNET table, for Fisher's test")
    disease: str | None = option(None, "the diseases of that table whose names hold WORD", "WORD")


@dataclass(frozen=True, kw_only=True)
class SetTests(Seed):
    TITLE = "tests"

    null: str | None = option(
        None, "default: matched for loci, plain for genes", choices=("matched", "plain")
    )
    protein_coding: bool | None = option(None, "use protein-coding genes only (default: for loci)", kind=bool)
    keep_unannotated: bool = option(False, "count background genes that are in no set", kind=bool)
    window_kb: float = option(
        250, "farthest gene that a locus takes", "KB", kind=float, within=(0, LONGEST_KB)
    )
    min_size: int = option(10, "smallest set tested", "N", kind=int)
    max_size: int = option(500, "largest set tested", "N", kind=int)
    fdr: float = option(0.05, "a set is enriched if q is below this", "Q", kind=float, within=(0, 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.min_size <= self.max_size:
            raise InputError(f"--min-size is from 1 to --max-size ({self.max_size}), not {self.min_size}")


@dataclass(frozen=True, kw_only=True)
class Downloads(Options):
    cache: Any = option(None, "where to keep them (default: $SNPCORE_CACHE, or the system's cache)", "DIR")
    mirror: str | None = option(None, "a folder with the providers' files (default: $SNPCORE_MIRROR)", "URL")
    refresh: bool = option(False, "download again; a failure leaves the old file", kind=bool)
