"""Loads genotypes of any kind, and joins the files of one cohort."""

from dataclasses import replace
from typing import Any

from snpcore.cohort import Cohort
from snpcore.inputs.plink import read_bed
from snpcore.inputs.sources import find_filesets


def load(source: Any, threshold: float, pheno_name: str | None, variants: Any, samples: Any) -> Cohort:
    if isinstance(source, Cohort):
        return source
    (fileset,) = find_filesets(source)
    return replace(read_bed(*fileset.paths), sources=fileset.paths)
