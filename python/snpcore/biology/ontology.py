"""OBO ontologies, and giving each gene the ancestors of its terms."""

from dataclasses import dataclass

import polars as pl
import scipy

from snpcore.base.errors import InputError
from snpcore.biology.matrices import Sparse, incidence
from snpcore.biology.text_files import PathLike, read_lines

_UPWARD = ["is_a", "part_of"]
_REGULATES = ["regulates", "positively_regulates", "negatively_regulates"]


@dataclass(frozen=True)
class Ontology:
    """`terms` has `set_id name namespace` for the live terms.

    `rows` gives the `row` of `terms` that each `set_id` means: its own, an alternative id's, or an obsolete
    term's replacement, which is null if there is none. `edges` are `child parent relation`, by row.
    """

    name: str
    terms: pl.DataFrame
    rows: pl.DataFrame
    edges: pl.DataFrame

    def ancestors(self, regulates: bool) -> Sparse:
        """A matrix that is true at (term, itself or an ancestor), along is_a and part_of, and `regulates`."""
        edges = self.edges.filter(pl.col("relation").is_in(_UPWARD + _REGULATES * regulates))
        n = self.terms.height
        up = incidence(edges["child"], edges["parent"], (n, n))
        reached = scipy.sparse.eye_array(n, dtype=bool, format="csr") + up
        while (further := reached @ reached).nnz > reached.nnz:
            reached = further
        return reached


def is_obo(top: list[str]) -> bool:
    return top[0].startswith("format-version:") or any(line.strip() == "[Term]" for line in top)


def read_obo(path: PathLike) -> Ontology:
    """Read the terms of an OBO file, such as go-basic.obo, doid.obo or hp.obo."""
    line = pl.col("line").str.strip_chars()
    opens = line.str.starts_with("[")
    tags = (
        read_lines(path)
        .select(line, stanza=opens.cum_sum(), kind=pl.when(opens).then(line).forward_fill())
        .filter(kind="[Term]")
        .select("stanza", pl.col("line").str.splitn(":", 2).struct.rename_fields(["tag", "value"]))
        .unnest("line")
    )

    def tagged(tag: str, **forms: str) -> pl.DataFrame:
        values = {name: pl.col("value").str.extract(rf"^\s*{form}") for name, form in forms.items()}
        return tags.filter(tag=tag).select("stanza", **values)

    word, text = r"([^\s!{]+)", r"(.*?)(?:\s+!\s.*)?$"
    ids = tagged("id", set_id=word).drop_nulls().unique("set_id", keep="first", maintain_order=True)
    dead = ids.join(tagged("is_obsolete", flag=word).filter(flag="true"), on="stanza", how="semi")
    terms = ids.join(dead, on="stanza", how="anti", maintain_order="left").with_row_index("row")
    if terms.is_empty():
        raise InputError(f"{path}: no [Term] with an id is here")
    for tag in ("name", "namespace"):
        values = tagged(tag, **{tag: text}).unique("stanza", keep="first")
        terms = terms.join(values, on="stanza", how="left", maintain_order="left")
    by_stanza, by_id = terms.select("stanza", "row"), terms.select(to="set_id", row="row")
    successors = tagged("replaced_by", to=word).unique("stanza", keep="first").join(by_id, on="to")
    meanings = [
        terms,
        tagged("alt_id", set_id=word).join(by_stanza, on="stanza"),
        dead.join(successors, on="stanza", how="left"),
    ]
    links = pl.concat(
        [
            tagged("is_a", to=word).select("stanza", relation=pl.lit("is_a"), to="to"),
            tagged("relationship", relation=word, to=rf"\S+\s+{word}"),
        ]
    )
    return Ontology(
        str(path),
        terms.select("set_id", pl.col("name").str.replace_all(r"\\(.)", "${1}"), "namespace"),
        pl.concat([frame.select("set_id", "row") for frame in meanings]).unique("set_id", keep="first"),
        links.join(by_stanza.rename({"row": "child"}), on="stanza").join(
            by_id.rename({"row": "parent"}), on="to"
        ),
    )
