"""The one reader of users' tables and lists."""

from snpcore.io.tables.cells import MISSING_WORDS, bare_key, name_key
from snpcore.io.tables.files import open_bytes, read_bytes, rereadable
from snpcore.io.tables.reader import Source, is_table, read_chunks, read_list, read_table
from snpcore.io.tables.table import Table, shown

__all__ = [
    "MISSING_WORDS",
    "Source",
    "Table",
    "bare_key",
    "is_table",
    "name_key",
    "open_bytes",
    "read_bytes",
    "read_chunks",
    "read_list",
    "read_table",
    "rereadable",
    "shown",
]
