"""Gene symbols, Entrez ids and Ensembl ids: telling them apart, and turning one into another."""

from collections.abc import Iterable

import polars as pl

from snpcore.base.errors import InputError
from snpcore.biology.downloads import locate
from snpcore.biology.text_files import is_path
from snpcore.io.tables import Source, read_list, read_table

SYMBOL = (
    "symbol", "gene_symbol", "hgnc_symbol", "approved_symbol", "external_gene_name", "gene_name", "name2",
    "gene",
)  # fmt: skip
ENSEMBL = ("ensgene", "ensembl", "ensembl_gene_id", "gene_stable_id", "ensembl_id", "gene_id")
ENTREZ = (
    "entrez", "entrez_id", "entrezgene_id", "entrez_gene_id", "ncbi_gene_id",
    "NCBI gene (formerly Entrezgene) ID",
)  # fmt: skip
BIOTYPE = ("biotype", "gene_biotype", "gene_type", "type_of_gene", "locus_group")
GENE = (*SYMBOL, "genes", "seed_gene", *ENTREZ, *ENSEMBL)
_ALIASES = ("aliases", "synonyms", "alias_symbol", "alias_symbols", "prev_symbol", "previous_symbols")


def unversioned(ids: pl.Expr) -> pl.Expr:
    """Ensembl ids without their version; other ids as they are."""
    return ids.str.replace(r"(?i)^(ENS[A-Z]*\d{11})[._].*", "${1}")


def keys(genes: pl.Series) -> pl.Series:
    """The form in which genes are compared: upper case, and without a version."""
    return (
        genes.to_frame("key")
        .select(unversioned(pl.col("key").cast(pl.String).str.to_uppercase()))
        .to_series()
    )


def kind_of(genes: pl.Series) -> str:
    """What most of `genes` are, in words."""
    kinds = {
        "Entrez ids": r"^\d+$",
        "Ensembl ids": r"(?i)^ENS[A-Z]*\d{11}",
        "variant ids": r"(?i)^rs\d{2,}$|^\w+:\d{3,}",
    }
    return next(
        (kind for kind, form in kinds.items() if genes.str.contains(form).sum() > len(genes) / 2), "symbols"
    )


def read_gene_list(source: Source) -> list[str]:
    """The distinct genes of a list, or of a table's gene column. A cell may hold several between commas."""
    cells = pl.Series(read_list(source, GENE, name="the genes"), dtype=pl.String)
    return cells.str.extract_all(r"[^\s,;]+").explode().drop_nulls().unique(maintain_order=True).to_list()


class GeneIds:
    """Turns any id of a gene into its symbol, in any letter case. An id that it does not know stays as it is.

    `table` pairs the ids, as NCBI's gene_info, HGNC's table or a BioMart export do. `more` is a frame of
    `symbol gene_id entrez` from a gene file, whose symbols give way to the table's. An alias counts only
    if it is no gene's symbol and belongs to one gene.
    """

    def __init__(self, table: Source = None, more: pl.DataFrame | None = None) -> None:
        self._symbols = pl.DataFrame(schema={"key": pl.String, "symbol": pl.String})
        self._aliases = self._symbols.clear()
        self.coding: pl.Series | None = None
        if table is not None:
            self._read(locate(table, 1)[0] if is_path(table) else table)
        if more is not None:
            if table is not None:
                named = [self._known(more[column]) for column in ("gene_id", "entrez", "symbol")]
                self._add(more, ["gene_id", "entrez", "symbol"], pl.coalesce(*named, "symbol", "gene_id"))
            else:
                self._add(more, ["symbol", "gene_id", "entrez"], pl.coalesce("symbol", "gene_id"))

    def _read(self, source: Source) -> None:
        table = read_table(source, [*GENE, *BIOTYPE, *_ALIASES, "dbXrefs"], only_known=True, name="the ids")
        symbol = table.require(*SYMBOL)
        ids = [name for name in (table.find(*ENTREZ), table.find("gene_id"), table.find(*ENSEMBL)) if name]
        rows = table.frame.select(pl.all().replace("-", None))
        if links := table.find("dbXrefs"):
            rows = rows.with_columns(pl.col(links).str.extract_all(r"ENS[A-Z]*G\d{11}").list.join("|"))
            ids.append(links)
        aliases = [name for name in map(table.find, _ALIASES) if name]
        if not ids and not aliases:
            raise InputError(
                f"{table.name}: a table of ids needs an entrez or ensembl column beside {symbol}"
            )
        self._add(rows, [symbol], pl.col(symbol))
        self._add(_split(rows, symbol, ids), ["id"], pl.col("symbol"))
        if aliases:
            pairs = _split(rows, symbol, aliases)
            self._aliases = pairs.select(keys(pairs["id"]), "symbol").unique().unique("key", keep="none")
        if biotype := table.find(*BIOTYPE):
            self.coding = keys(rows.filter(pl.col(biotype).str.contains(r"(?i)^protein.?coding"))[symbol])

    def _add(self, rows: pl.DataFrame, columns: list[str], symbol: pl.Expr) -> None:
        pairs = [rows.select(keys(rows[column]), symbol=symbol).drop_nulls() for column in columns]
        self._symbols = pl.concat([self._symbols, *pairs]).unique("key", keep="first", maintain_order=True)

    def _known(self, genes: pl.Series, table: pl.DataFrame | None = None) -> pl.Series:
        pairs = self._symbols if table is None else table
        return keys(genes).to_frame().join(pairs, on="key", how="left", maintain_order="left")["symbol"]

    def symbols(self, genes: Iterable[str]) -> pl.Series:
        """The symbol of each gene."""
        given = pl.Series("gene", genes if isinstance(genes, pl.Series) else list(genes), dtype=pl.String)
        if self._symbols.is_empty():
            return given
        return self._known(given).fill_null(self._known(given, self._aliases)).fill_null(given).alias("gene")

    def keys(self, genes: Iterable[str]) -> pl.Series:
        """A key for each gene, which is the same for all of its ids."""
        return keys(self.symbols(genes))


def _split(rows: pl.DataFrame, symbol: str, columns: list[str]) -> pl.DataFrame:
    """`symbol id` for each id in `columns`, whose cells may hold several."""
    joined = pl.concat_str(pl.lit(""), *columns, separator="|", ignore_nulls=True)
    return (
        rows.select(symbol=pl.col(symbol), id=joined.str.extract_all(r"[^\s|,;]+")).explode("id").drop_nulls()
    )
