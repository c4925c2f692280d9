"""A study's biology as JSON, so that a results folder loads with its annotation and enrichment."""

from dataclasses import fields, is_dataclass
from typing import Any

import polars as pl

from snpcore.biology.annotation import Annotation
from snpcore.biology.builds import Build
from snpcore.biology.enrichment import Enrichment
from snpcore.biology.gene_track import GeneTrack
from snpcore.options.biology import SetTests
from snpcore.results import Format

_CLASSES = {kind.__name__: kind for kind in (Annotation, Enrichment, SetTests, Build, GeneTrack)}
_DTYPES = {
    str(kind): kind for kind in (pl.String, pl.Int64, pl.Int32, pl.UInt32, pl.Float64, pl.Boolean, pl.Null)
}


def _with_gene_track(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept no genes to draw, and had `regulates`, which no test reads, among the settings."""
    if enrichment := content["enrichment"]:
        settings = enrichment["as"][1]["settings"]["as"]
        settings[0] = "SetTests"
        del settings[1]["regulates"]
    return content | {"genes": None}


FORMAT = Format("snpcore-biology", (_with_gene_track,))


def to_plain(value: Any) -> Any:
    """A result as lists, text and numbers. All else becomes `[kind, content]` under `as`."""
    if isinstance(value, pl.DataFrame):
        return {"as": ["frame", [[column.name, str(column.dtype), column.to_list()] for column in value]]}
    if is_dataclass(value):
        return {
            "as": [
                type(value).__name__,
                {part.name: to_plain(getattr(value, part.name)) for part in fields(value)},
            ]
        }
    if isinstance(value, dict):
        return {"as": ["sets", {key: sorted(items) for key, items in value.items()}]}
    return {"as": ["names", sorted(value)]} if isinstance(value, frozenset) else value


def from_plain(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    kind, content = value["as"]
    if kind == "frame":
        return pl.DataFrame([pl.Series(name, cells, _DTYPES[dtype]) for name, dtype, cells in content])
    if kind == "sets":
        return {key: set(items) for key, items in content.items()}
    if kind == "names":
        return frozenset(content)
    return _CLASSES[kind](**{name: from_plain(part) for name, part in content.items()})
