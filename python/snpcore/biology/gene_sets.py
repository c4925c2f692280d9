"""Collections of gene sets, from GMT files and from annotations to an ontology."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import scipy
from numpy.typing import ArrayLike, NDArray

from snpcore.base.errors import InputError
from snpcore.biology.downloads import locate
from snpcore.biology.gene_ids import GENE, GeneIds
from snpcore.biology.matrices import Sparse, incidence, numbered
from snpcore.biology.ontology import Ontology, is_obo, read_obo
from snpcore.biology.text_files import (
    UNNAMED,
    PathLike,
    fields,
    first_lines,
    is_path,
    read_lines,
    refuse,
    several,
)
from snpcore.io.tables import Source, name_key, read_table, shown

log = logging.getLogger("snpcore")

_SET_ID = (
    "set_id", "go_id", "GO term accession", "hpo_id", "doid", "diseaseId", "external_id", "gs_name",
    "term_id", "pathway_id", "term", "set", "pathway", "go",
)  # fmt: skip
_SET_NAME = (
    "name", "GO term name", "go_term", "hpo_name", "diseaseName", "term_name", "pathway_name", "pathway",
    "gs_description",
)  # fmt: skip
_MEMBERS = (*GENE, "hgnc_symbol_ids", "entrez_gene_ids", "ensembl_ids")
_TERM = r"^[A-Za-z]+:\d+$"
_GO_NAMESPACES = {"biological_process": "GO-BP", "molecular_function": "GO-MF", "cellular_component": "GO-CC"}


@dataclass(frozen=True)
class GeneSets:
    """One collection, whose tests are adjusted together.

    `sets` has `set_id name`, and `members` is true at (set, gene) for the distinct `genes`. An ontology's
    collection keeps its annotations before propagation as `direct`; until then it `needs_ontology`.
    """

    name: str
    sets: pl.DataFrame
    genes: pl.Series
    members: Sparse
    direct: Sparse | None = None
    needs_ontology: bool = False

    @property
    def is_ontology(self) -> bool:
        return (
            self.sets["set_id"].str.contains(r"^(?:GO|DOID|HP|MONDO|MP):|^GO(?:BP|MF|CC)_").sum()
            > self.sets.height / 2
        )

    def as_dict(self) -> dict[str, set[str]]:
        """Each set's id, with its genes."""
        genes, ends = self.genes.gather(self.members.indices).to_list(), self.members.indptr.tolist()
        return {
            set_id: set(genes[ends[row] : ends[row + 1]]) for row, set_id in enumerate(self.sets["set_id"])
        }

    def keyed(self, ids: GeneIds) -> GeneSets:
        """The collection with its genes as `ids` keys them, so that two ids of one gene become one."""
        distinct, column = numbered(ids.keys(self.genes))
        if len(distinct) == len(self.genes):
            return replace(self, genes=distinct)
        merge = incidence(np.arange(len(column)), column, (len(column), len(distinct)))
        direct = None if self.direct is None else self.direct @ merge
        return replace(self, genes=distinct, members=self.members @ merge, direct=direct)


def _collection(name: str, sets: pl.DataFrame, row: ArrayLike, genes: pl.Series) -> GeneSets:
    distinct, column = numbered(genes)
    return GeneSets(name, sets, distinct, incidence(row, column, (sets.height, len(distinct))))


def _from_pairs(name: str, pairs: pl.DataFrame) -> GeneSets:
    """A collection from rows of `set_id name gene`."""
    pairs = pairs.drop_nulls(["set_id", "gene"])
    sets = pairs.select("set_id", pl.col("name").cast(pl.String)).unique(
        "set_id", keep="first", maintain_order=True
    )
    collection = _collection(name, sets, numbered(pairs["set_id"])[1], pairs["gene"])
    return replace(collection, needs_ontology=collection.is_ontology)


def from_mapping(name: str, sets: Mapping[str, Iterable[str]]) -> GeneSets:
    listed = [[genes] if isinstance(genes, str) else list(map(str, genes)) for genes in sets.values()]
    frame = pl.DataFrame(
        {"set_id": list(map(str, sets)), "gene": listed}, {"set_id": pl.String, "gene": pl.List(pl.String)}
    )
    return replace(_from_pairs(name, frame.with_columns(name=None).explode("gene")), needs_ontology=False)


def _read_gmt(path: PathLike) -> GeneSets:
    lines = read_lines(path).filter(~pl.col("line").str.starts_with("#"))
    parts = pl.col("line").str.splitn("\t", 3).struct.rename_fields(["first", "second", "genes"])
    rows = lines.select("number", parts).unnest("line").drop_nulls("genes")
    if rows.is_empty():
        raise InputError(f"{path}: a GMT line is a name, a description and genes, with tabs between them")
    first, second = (
        pl.col(name).str.strip_chars(' "').replace(["", "NA", "na"], None) for name in ("first", "second")
    )
    # Reactome writes the name before the id, and WikiPathways packs both into the first field.
    packed = r"^(.+?)%[^%]*%([^%]+)"
    id_second = second.str.contains(r"^(?:R-[A-Z]{3}-|GO:|DOID:|WP|hsa)\d+$").fill_null(False)
    described = ~second.str.contains(r"^https?://")
    sets = rows.select(
        set_id=pl.coalesce(
            pl.when(id_second).then(second), first.str.extract(packed, 2), first, second, "number"
        ),
        name=pl.coalesce(
            pl.when(id_second).then(first), first.str.extract(packed, 1), pl.when(described).then(second)
        ),
    )
    members = rows.select(
        row=pl.int_range(pl.len(), dtype=pl.Int32), gene=pl.col("genes").str.split("\t")
    ).explode("gene")
    whole = _collection(_label(path), sets, members["row"], members["gene"])
    # Tidying the distinct genes costs far less than tidying every mention. Enrichr writes `GENE,1.0`.
    tidy = whole.genes.str.replace(r",[\d.]+$", "").str.strip_chars(' "')
    kept = np.flatnonzero(tidy != "")
    return replace(
        whole,
        genes=tidy.gather(kept),
        members=whole.members[:, kept] if len(kept) < len(tidy) else whole.members,
    )


def _read_gaf(path: PathLike) -> GeneSets:
    lines = read_lines(path).filter(~pl.col("line").str.starts_with("!"))
    rows = fields(lines, source=0, gene=2, qualifier=3, set_id=4, aspect=8, kind=11)
    refuse(path, rows, pl.col("aspect").is_null(), "a GAF line has 15 to 17 tab-separated fields")
    # Complexes, RNA sequences and protein isoforms are annotated too, under names that no gene list has.
    no_gene = pl.col("source").str.contains(r"(?i)^(?:RNAcentral|ComplexPortal|IntAct|PR)$")
    no_gene |= pl.col("kind").str.contains("(?i)complex|GO:0032991").fill_null(False)
    rows = rows.filter(~no_gene, ~pl.col("qualifier").str.contains(r"\bNOT\b"), pl.col("gene") != "")
    return _from_pairs(_label(path), rows.with_columns(name=None))


def _read_annotations(source: Source) -> GeneSets:
    """A table with a gene and a set on each row. Without a header, the set is the column like `DOID:123`."""
    table = read_table(source, [*_SET_ID, *_SET_NAME, *_MEMBERS, "qualifier"], name=UNNAMED)
    if table.has_header:
        set_id, gene, name = table.require(*_SET_ID), table.require(*_MEMBERS), table.find(*_SET_NAME)
    else:
        columns = table.columns
        at = next(
            (at for at, c in enumerate(columns) if table.frame[c].head(50).str.contains(_TERM).any()), None
        )
        if at is None or len(columns) < 2:
            raise InputError(
                f"{table.name}: these are not gene sets; give GMT, GAF, or a table headed set_id and gene"
            )
        set_id, gene, name = (
            columns[at],
            columns[at - 1 if at else 1],
            columns[at + 1] if 0 < at < len(columns) - 1 else None,
        )
    if qualifier := table.find("qualifier"):
        table = table.filter(~pl.col(qualifier).str.contains(r"^NOT\b").fill_null(False))
    named = pl.col(name) if name else pl.lit(None)
    pairs = table.frame.select(set_id=table.text(set_id), name=named, gene=table.text(gene))
    if pairs["gene"].str.contains(",", literal=True).any():
        pairs = pairs.with_columns(pl.col("gene").str.extract_all(r"[^\s,]+")).explode("gene")
    return _from_pairs(_label(table.name), pairs)


def _label(path: PathLike) -> str:
    return re.sub(r"(?i)(\.(gmt|gaf|tsv|csv|txt|xlsx))?(\.gz)?$", "", Path(path).name)


def _read(source: Source) -> GeneSets | Ontology:
    if isinstance(source, GeneSets):
        return source
    if isinstance(source, Mapping):
        return from_mapping(UNNAMED, source)
    if not is_path(source):
        return _read_annotations(source)
    top = first_lines(source)
    if is_obo(top):
        return read_obo(source)
    rows = [line.rstrip().split("\t") for line in top[:-1][:200] or top if not line.startswith(("#", "!"))]
    if top[0].startswith("!gaf") or (rows and len(rows[0]) >= 15 and re.match(_TERM, rows[0][4])):
        return _read_gaf(source)
    heads = [{name_key(cell) for cell in re.split(r"[\t,;]", line)} for line in top[:30]]
    headed = any(head & set(map(name_key, _SET_ID)) and head & set(map(name_key, _MEMBERS)) for head in heads)
    terms_inside = len(set(map(len, rows))) == 1 and any(re.match(_TERM, cell) for cell in rows[0][2:])
    like_gmt = max(map(len, rows), default=0) > 2 and not headed and not terms_inside
    return _read_gmt(source) if ".gmt" in Path(source).name.lower() or like_gmt else _read_annotations(source)


def _covers(ontology: Ontology, collection: GeneSets) -> bool:
    return bool(collection.sets["set_id"].is_in(ontology.rows["set_id"].implode()).any())


def propagate(collection: GeneSets, ontology: Ontology, regulates: bool) -> list[GeneSets]:
    """Each set with the genes of all its descendants. GO becomes its three ontologies.

    A term that the ontology lacks stays as it is, and an obsolete one with no replacement is dropped.
    """
    listed = collection.sets.with_row_index("given").join(
        ontology.rows.with_columns(listed=True), on="set_id", how="left", maintain_order="left"
    )
    live, foreign = listed.drop_nulls("row"), listed.filter(pl.col("listed").is_null())
    direct = (
        incidence(live["row"], live["given"], (ontology.terms.height, listed.height)) @ collection.members
    )
    spread = (ontology.ancestors(regulates).T @ direct).tocsr()
    own = live["row"].to_numpy()
    if len(own) > 100 and spread[own].nnz == direct[own].nnz and _nested(ontology, own):
        spread = direct  # propagated already, and perhaps cut by size, which would leave its parents partial
    others = collection.members[foreign["given"].to_numpy()]
    terms = pl.concat(
        [ontology.terms, foreign.select("set_id", "name", namespace=None)], how="vertical_relaxed"
    )
    members, direct = (scipy.sparse.vstack([matrix, others], format="csr") for matrix in (spread, direct))
    labels = terms["namespace"].replace_strict(_GO_NAMESPACES, default=None)
    if labels.is_null().all():
        labels = labels.fill_null(collection.name)
    elif foreign.height:
        log.warning(
            "%s: %d terms, such as %s, are not in %s and are left out",
            collection.name,
            foreign.height,
            shown(foreign["set_id"], 1),
            ontology.name,
        )
    parts = []
    for label in labels.drop_nulls().unique().sort():
        rows = np.flatnonzero((labels == label).fill_null(False).to_numpy() & (np.diff(members.indptr) > 0))
        used = np.flatnonzero(members[rows].sum(axis=0))
        if len(rows):
            matrices = (matrix[rows][:, used] for matrix in (members, direct))
            parts.append(
                GeneSets(label, terms[rows].drop("namespace"), collection.genes.gather(used), *matrices)
            )
    return parts


def _nested(ontology: Ontology, rows: NDArray[np.int64]) -> bool:
    """Whether many of these terms are parents of others among them."""
    among = pl.col("child", "parent").is_in(pl.Series(rows).implode())
    return ontology.edges.filter(pl.all_horizontal(among)).height > len(rows) / 4


def read_gene_sets(sets: Source, go: Source = None, *, regulates: bool = False) -> list[GeneSets]:
    """The collections in `sets`: GMT, GAF, tables of annotations, dicts, or `snpcore resources` names.

    An OBO file among `sets` or `go` propagates the annotations to its terms along is_a and part_of, and
    with `regulates` along those relations too, as Bioconductor does.
    """
    return read_all(sets, go, regulates)[0]


def read_all(sets: Source, go: Source, regulates: bool) -> tuple[list[GeneSets], list[GeneSets]]:
    """The collections to test, and those that `go` adds only to say what genes do."""
    sets, go = (go, None) if sets is None else (sets, go)
    tested, aside = (
        [
            _read(file)
            for source in several(option)
            for file in (locate(source) if is_path(source) else [source])
        ]
        for option in (sets, go)
    )
    ontologies = [item for item in tested + aside if isinstance(item, Ontology)]
    chosen, spare = ([item for item in items if isinstance(item, GeneSets)] for items in (tested, aside))
    for ontology in (item for item in tested if isinstance(item, Ontology)):
        if not any(_covers(ontology, collection) for collection in chosen):
            if not (annotations := [collection for collection in spare if _covers(ontology, collection)]):
                raise InputError(
                    f"{ontology.name}: an ontology names no genes; give its annotations (GAF, GMT or a "
                    "table) too"
                )
            chosen += annotations
            spare = [collection for collection in spare if not _covers(ontology, collection)]

    def finished(collection: GeneSets) -> list[GeneSets]:
        if not collection.members.nnz:
            raise InputError(f"{collection.name}: no gene sets are here")
        ontology = next((ontology for ontology in ontologies if _covers(ontology, collection)), None)
        return [collection] if ontology is None else propagate(collection, ontology, regulates)

    chosen, spare = ([part for item in items for part in finished(item)] for items in (chosen, spare))
    if bare := [collection.name for collection in chosen if collection.needs_ontology]:
        raise InputError(
            f"{bare[0]}: these annotations need their ontology, so that each term gets the genes of "
            "those below it; give its OBO file with --go"
        )
    return _named_apart(chosen), spare


def _named_apart(collections: list[GeneSets]) -> list[GeneSets]:
    names = [collection.name for collection in collections]
    repeats = [names[:at].count(name) for at, name in enumerate(names)]
    return [
        replace(c, name=f"{c.name} ({n + 1})") if n else c for c, n in zip(collections, repeats, strict=True)
    ]
