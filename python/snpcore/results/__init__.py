"""One contract for every command's results: tables, measures, provenance and a page."""

from snpcore.results.contract import Content, Kind, Result, Saved, folder_names, write_file
from snpcore.results.provenance import Provenance, provenance_facts, shown_inputs
from snpcore.results.stored import Format, read_json, results_folder, write_json

__all__ = [
    "Content",
    "Format",
    "Kind",
    "Provenance",
    "Result",
    "Saved",
    "folder_names",
    "provenance_facts",
    "read_json",
    "results_folder",
    "shown_inputs",
    "write_file",
    "write_json",
]
