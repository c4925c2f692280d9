"""Testing the sets of a collection, and a list of disease genes, against a query."""

import logging
import re
from pathlib import Path

import numpy as np
import polars as pl
import scipy

from snpcore.base.errors import InputError
from snpcore.base.stats import benjamini_hochberg
from snpcore.biology.gene_ids import GENE, GeneIds, kind_of, read_gene_list
from snpcore.biology.gene_sets import GeneSets, read_all
from snpcore.biology.known_traits import TRAIT
from snpcore.biology.matrices import Sparse, incidence
from snpcore.biology.null_models import hypergeometric_tail
from snpcore.biology.queries import Query
from snpcore.biology.text_files import is_path
from snpcore.io.tables import Source, read_table, shown
from snpcore.options.biology import GeneLists, SetFiles, SetTests

log = logging.getLogger("snpcore")

MAX_BACKGROUND = 10_000_000

Background = pl.Series | int | None


class Collections:
    """The sets to test, the background and the disease genes, with all genes keyed by `ids`."""

    def __init__(self, files: SetFiles, lists: GeneLists, ids: GeneIds) -> None:
        tested, aside = read_all(files.sets, files.go, files.regulates)
        disease_genes, disease = lists.disease_genes, lists.disease
        if not tested and disease_genes is None:
            raise InputError("nothing to test: give gene sets (--sets)")
        self.tested, self.aside = ([collection.keyed(ids) for collection in part] for part in (tested, aside))
        self.background = _background(lists.background, ids)
        self.disease_name, self.disease_genes = "", None
        if disease_genes is not None:
            self.disease_name = disease or (
                Path(disease_genes).name if is_path(disease_genes) else "disease genes"
            )
            self.disease_genes = ids.keys(_disease_genes(disease_genes, disease)).unique()
        elif disease is not None:
            raise InputError("--disease chooses rows of --disease-genes, which is not given")

    def check_ids(self, ours: pl.Series, strict: bool) -> None:
        """Refuse genes of another kind of id than `ours` or, if `strict`, with none among them."""
        named = {collection.name: collection.genes for collection in self.tested}
        named |= {"--background": self.background} if isinstance(self.background, pl.Series) else {}
        named |= {} if self.disease_genes is None else {self.disease_name: self.disease_genes}
        for name, theirs in named.items():
            shared = ours.is_in(theirs.implode()).sum()
            if shared < len(ours) / 10 and kind_of(ours) != kind_of(theirs):
                raise InputError(
                    f"{name}: its genes are {kind_of(theirs)} ({shown(theirs, 2)}), and those tested are "
                    f"{kind_of(ours)} ({shown(ours, 2)}); give a table that pairs them (--ids)"
                )
            if strict and not shared:
                raise InputError(
                    f"{name}: none of its genes ({shown(theirs, 3)}) is in the gene file ({shown(ours, 3)})"
                )

    def check_eligible(self, eligible: pl.Series, settings: SetTests) -> None:
        """Refuse now the sets that could not be tested on loci with these genes."""
        self.check_ids(eligible, strict=True)
        for sets in self.tested:
            _sizes(sets, eligible, settings)

    def check(self, query: Query) -> None:
        self.check_ids(query.keys, strict=query.of_loci)
        if query.of_loci or not self.tested:
            return
        known = pl.concat([collection.genes for collection in self.tested])
        if len(absent := query.names.filter(~query.keys.is_in(known.implode()))):
            log.warning("%d of %d genes are in no set: %s", len(absent), len(query.keys), shown(absent))


def _background(source: Source, ids: GeneIds) -> Background:
    if isinstance(source, str) and source.replace(",", "").isdecimal() and not Path(source).is_file():
        source = int(source.replace(",", ""))
    if isinstance(source, int | float | np.integer):
        if not (1 <= source <= MAX_BACKGROUND and source == int(source)):
            raise InputError(
                f"--background is a file, or a number of genes up to {MAX_BACKGROUND:,}, not {source}"
            )
        return int(source)
    return None if source is None else ids.keys(read_gene_list(source)).unique()


def _disease_genes(source: Source, disease: str | None) -> list[str]:
    if is_path(source) or hasattr(source, "columns"):
        table = read_table(source, [*GENE, *TRAIT], ragged=True, name="the disease genes")
        column = table.require(*TRAIT) if disease is not None else table.find(*TRAIT)
        if disease is not None and column:
            rows = table.frame.filter(
                pl.col(column).str.to_lowercase().str.contains(disease.lower(), literal=True)
            )
            if rows.is_empty():
                raise InputError(f"{table.name}: no disease has {disease!r} in its name")
            log.info("the disease genes are those of %s", shown(rows[column].unique(maintain_order=True)))
            return read_gene_list(rows)
        if column and (n := table.frame[column].n_unique()) > 1:
            raise InputError(f"{table.name}: it lists {n:,} diseases; choose with --disease WORD")
    return read_gene_list(source)


def _columns(genes: pl.Series, wanted: pl.Series) -> Sparse:
    """A matrix that turns columns of `genes` into columns of `wanted`."""
    pairs = (
        genes.to_frame("key")
        .with_row_index("old")
        .join(wanted.to_frame("key").with_row_index("new"), on="key")
    )
    return incidence(pairs["old"], pairs["new"], (len(genes), len(wanted)))


def _among(genes: pl.Series, allowed: pl.Series) -> pl.Series:
    return genes.filter(genes.is_in(allowed.implode()))


def _urn(
    query: Query, genes: pl.Series, background: Background, annotated: bool
) -> tuple[pl.Series, np.ndarray, int]:
    """The sets' genes that can be drawn, the query's genes that were drawn, and how many genes there are."""
    chosen = query.keys.gather(query.chosen)
    if isinstance(background, int):
        if (needed := pl.concat([genes, chosen]).n_unique()) > background:
            log.warning(
                "--background %d is under the %d genes that the sets and the list hold", background, needed
            )
        return genes, query.chosen, background
    universe = genes if annotated or background is None else background
    if background is not None:
        universe = _among(universe, background)
    if query.restricted and query.eligible is not None:
        universe = _among(universe, query.eligible)
    return _among(genes, universe), query.chosen[chosen.is_in(universe.implode()).to_numpy()], len(universe)


def _names(query: Query, drawn: np.ndarray, hits: Sparse) -> pl.Series:
    """The names of the `drawn` genes in each row of `hits`, in alphabetical order between commas."""
    rows = np.repeat(np.arange(hits.shape[0]), np.diff(hits.indptr))
    pairs = pl.DataFrame({"row": rows, "genes": query.names.gather(drawn[hits.indices])}).sort("row", "genes")
    return pairs.group_by("row", maintain_order=True).agg(pl.col("genes").str.join(","))["genes"]


def _sizes(sets: GeneSets, drawable: pl.Series, settings: SetTests) -> tuple[np.ndarray, np.ndarray]:
    """Each set's count of drawable genes, and the sets at which that is within the limits."""
    size = sets.members @ sets.genes.is_in(drawable.implode()).to_numpy().astype(np.int64)
    sized = np.flatnonzero((size >= settings.min_size) & (size <= settings.max_size))
    if not len(sized):
        raise InputError(
            f"{sets.name}: no set has {settings.min_size} to {settings.max_size} genes in the background "
            f"(they have {size.min()} to {size.max()}); `snpcore enrich` takes --min-size and --max-size"
        )
    return size, sized


def collection_test(
    query: Query, sets: GeneSets, background: Background, settings: SetTests
) -> tuple[pl.DataFrame, dict[str, object]]:
    """The sets of the right size that the query hits, with p and q, and the counts behind them."""
    drawable, drawn, total = _urn(query, sets.genes, background, not settings.keep_unannotated)
    size, sized = _sizes(sets, drawable, settings)
    members = sets.members[sized] @ _columns(sets.genes, query.keys)
    hits = members[:, drawn]
    hit = np.flatnonzero(np.diff(hits.indptr))
    rows, hits = sized[hit], hits[hit]
    if query.null is not None:
        overlap, expected, p = query.null.test(members[hit])
        n, tests = len(query.null.counted), len(sized)
    else:
        n, tests, overlap = len(drawn), len(rows), np.diff(hits.indptr)
        if (size[rows] + n - overlap > total).any():
            raise InputError(
                f"--background {total} is too small for {n} genes and a set of {size[rows].max()}"
            )
        if len(rows) and (size[rows] == total).all():
            raise InputError(f"{sets.name}: its one set is the whole background; give --background")
        expected, p = n * size[rows] / max(total, 1), hypergeometric_tail(overlap, size[rows], n, total)
    table = sets.sets[rows].with_columns(
        name=pl.coalesce("name", "set_id"),
        overlap=overlap,
        size=size[rows],
        p=p,
        q=benjamini_hochberg(p, tests),
        genes=_names(query, drawn, hits),
        expected=expected,
        fold=overlap / expected,
        collection=pl.lit(sets.name),
    )
    counts = {"sets": len(sized), "tests": tests, "background": total, "query": n}
    return table, {"collection": sets.name, **counts}


def disease_test(query: Query, collections: Collections) -> pl.DataFrame | None:
    """Fisher's one-sided test of the overlap with the disease genes. For loci, `p` is the matched null's."""
    genes, background = collections.disease_genes, collections.background
    if genes is None:
        return None
    if background is None:
        background = query.eligible
    if background is None:
        raise InputError(
            "Fisher's test needs the number of genes that there are: give --background or --genes"
        )
    drawable, drawn, total = _urn(query, genes, background, annotated=False)
    member = query.keys.is_in(drawable.implode()).to_numpy()
    shared, size, n = drawn[member[drawn]], len(drawable), len(drawn)
    k, neither = len(shared), total - size - n + len(shared)
    if neither < 0:
        raise InputError(f"--background {total} is too small for {n} genes and {size} disease genes")
    fisher = p = float(hypergeometric_tail([k], [size], n, total)[0])
    if query.null is not None:
        p = float(query.null.test(scipy.sparse.csr_array(member[None]))[2][0])
    apart = (size - k) * (n - k)
    return pl.DataFrame(
        {
            "name": collections.disease_name,
            "overlap": k,
            "size": size,
            "query": n,
            "background": total,
            "odds_ratio": k * neither / apart if apart else float("inf" if k * neither else "nan"),
            "p_fisher": fisher,
            "p": p,
            "genes": ",".join(sorted(query.names.gather(shared))),
        }
    )


def gene_terms(query: Query, collections: Collections) -> dict[str, set[str]]:
    """Each chosen gene's GO-BP terms: its direct annotations, or else its sets in a GO-BP file."""
    every = [*collections.tested, *collections.aside]
    named_bp = (
        c for c in every if c.is_ontology and {"bp", "biological"} & set(re.split(r"[\W_]+", c.name.lower()))
    )
    source = next(iter([c for c in every if c.name == "GO-BP"] + list(named_bp) + collections.aside), None)
    if source is None:
        return {}
    terms = source.members if source.direct is None else source.direct
    by_gene = (terms @ _columns(source.genes, query.keys.gather(query.chosen))).T.tocsr()
    listed = np.split(source.sets["set_id"].to_numpy()[by_gene.indices], by_gene.indptr[1:-1])
    return {name: set(own) for name, own in zip(query.names.gather(query.chosen), listed, strict=False)}
