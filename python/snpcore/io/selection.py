"""--keep, --remove, --extract, --exclude and --chr, as PLINK has them."""

import logging
import os
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from snpcore.base.errors import InputError
from snpcore.data.cohort import Cohort
from snpcore.data.genome import autosomes_of, plain_names
from snpcore.io.formats.joining import require_everyone
from snpcore.io.formats.naming import VARIANT_NAMES
from snpcore.io.formats.regions import Region
from snpcore.io.people import as_list, read_people
from snpcore.io.tables import Source, is_table, open_bytes, read_list, read_table, rereadable, shown
from snpcore.options.reading import Selections

log = logging.getLogger("snpcore")

_HUMAN_NUMBERS = {"X": "23", "Y": "24", "XY": "25", "MT": "26"}

Mask = NDArray[np.bool_]


def select(cohort: Cohort, chosen: Selections) -> Cohort:
    """The cohort without what the selections leave out, in its own order. Leaving nothing is an error.

    What `chr`, `region` and `extract` leave out stays in its `background`. What `exclude` names does not.
    """
    samples, variants = {}, {}
    for option, source in (("--keep", chosen.keep), ("--remove", chosen.remove)):
        if source is not None:
            samples[option] = _listed_samples(cohort.samples, rereadable(source), option) ^ (
                option == "--remove"
            )
    if chosen.chr is not None:
        variants["--chr"] = _on_chromosomes(
            cohort.variants["chrom"], as_list(chosen.chr), autosomes_of(cohort.variants)
        )
    if chosen.region is not None:
        variants["--region"] = Region.parse(chosen.region).holds(cohort.variants)
    for option, source in (("--extract", chosen.extract), ("--exclude", chosen.exclude)):
        if source is not None:
            variants[option] = _listed_variants(cohort.variants, rereadable(source), option) ^ (
                option == "--exclude"
            )
    cohort = require_everyone(cohort.take(samples=_left(samples, "samples")))
    if (left := _left(variants, "variants")) is None:
        return cohort
    if (allowed := variants.get("--exclude")) is not None:
        cohort, left = _without_variants(cohort, ~allowed), left[allowed]
    return cohort if left.all() else cohort.select(np.flatnonzero(left))


def _without_variants(cohort: Cohort, excluded: Mask) -> Cohort:
    """The cohort without these variants, which leave the background of an earlier selection too."""
    if (background := cohort.background) is None or cohort.selection is None:
        return cohort.take(~excluded)
    left = np.ones(background.variants.height, bool)
    left[cohort.selection.rows[excluded]] = False
    return background.take(left).select((np.cumsum(left) - 1)[cohort.selection.rows[~excluded]])


def _left(masks: dict[str, Mask], what: str) -> Mask | None:
    if not masks:
        return None
    left, options = np.logical_and.reduce(list(masks.values())), " and ".join(masks)
    if not left.any():
        raise InputError(f"no {what} are left after {options}")
    log.info(f"{left.sum():,} of {len(left):,} {what} are left after {options}")
    return left


def _is_blank(source: Source) -> bool:
    """An empty list is what a filter that found nothing writes."""
    if isinstance(source, str | os.PathLike):
        with open_bytes(source) as file:
            return not file.read(1024).strip() and not file.read(1)
    return hasattr(source, "__len__") and not len(source)


def _report(option: str, name: str, unmatched: pl.Series, listed: int) -> None:
    if len(unmatched):
        count = f"{len(unmatched):,} of its {listed:,} ids"
        log.warning(f"{option} {name}: {count} are not in the cohort ({shown(unmatched, 3)})")


def _listed_samples(samples: pl.DataFrame, source: Source, option: str) -> Mask:
    if not is_table(source):
        items = list(source)
        pairs = bool(items) and isinstance(items[0], tuple | list)
        source = (
            pl.DataFrame(items, ["FID", "IID"], orient="row")
            if pairs
            else pl.DataFrame({"IID": as_list(items)})
        )
    if _is_blank(source):
        return np.zeros(samples.height, bool)
    people = read_people(source, samples, name="list", ids_only=True)
    if len(people.table) == 1 and not people.table.has_header:
        row = people.table.frame.row(0)
        # One line is a person's FID and IID, or ids typed side by side.
        if not samples.filter(FID=row[0], IID=row[min(1, len(row) - 1)]).height and len(row) > 1:
            typed = [cell for cell in row if cell is not None]
            if samples["IID"].is_in(typed).sum() > 1:
                return _listed_samples(samples, typed, option)
    if not len(people.table) and option == "--remove":
        return np.zeros(samples.height, bool)
    own, other = people.keys(samples)
    found = other.is_in(own.implode())
    if not found.any() and option == "--keep":
        raise people.no_overlap(samples)
    _report(option, people.table.name, people.ids()["IID"].filter(~found), len(found))
    return own.is_in(other.implode()).to_numpy()


def _listed_variants(variants: pl.DataFrame, source: Source, option: str) -> Mask:
    if _is_blank(source):
        return np.zeros(variants.height, bool)
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "list"
    if name.lower().endswith((".bim", ".map")):
        listed = read_table(source, header=False).frame.to_series(1)
    else:
        listed = pl.Series(read_list(source, VARIANT_NAMES), dtype=pl.String)
    ids = variants["variant_id"]
    # A repeated id was given its place, as in rs7@1:500:A:G, and the bare id still means every copy.
    bare = ids.str.replace(r"@.*", "") if ids.str.contains("@", literal=True).any() else ids
    mask = ids.is_in(listed.implode()) | bare.is_in(listed.implode())
    if not mask.any() and option == "--extract":
        raise InputError(
            f"{name}: none of its ids ({shown(listed, 3)}) is among the variants ({shown(ids, 3)})"
        )
    found = pl.concat([ids.filter(mask), bare.filter(mask)])
    _report(option, name, listed.filter(~listed.is_in(found.implode())), len(listed))
    return mask.to_numpy()


def _on_chromosomes(chrom: pl.Series, asked: list[str], autosomes: int | None) -> Mask:
    """Variants on the chromosomes `asked`: names, or ranges such as 1-22, between commas or spaces."""
    plain = plain_names(chrom.unique(maintain_order=True).to_list(), autosomes)
    words = re.findall(r"[^\s,]+", re.sub(r"\s*-\s*", "-", " ".join(asked)))

    def number(name: str) -> int | None:
        digits = _HUMAN_NUMBERS.get(name, name)
        return int(digits) if digits.isdecimal() else None

    def spelled(word: str) -> str:
        short = re.sub(r"^CHR(?=.)", "", word.upper())
        return "MT" if short == "M" else short

    chosen = set()
    for word in words:
        found = [name for name in plain if spelled(word) in (plain[name], spelled(name))]
        ends = [number(spelled(end)) for end in word.split("-")]
        # X is 23 only where the cohort has no chromosome 23 of its own.
        if (
            not found
            and len(ends) <= 2
            and None not in ends
            and (len(ends) == 2 or spelled(word).isdecimal())
        ):
            span = range(ends[0] or 0, (ends[-1] or 0) + 1)
            human = not set(plain.values()) & set(_HUMAN_NUMBERS.values())
            found = [
                name
                for name, short in plain.items()
                if (human or short.isdecimal()) and (place := number(short)) is not None and place in span
            ]
        if not found:
            log.warning(f"--chr: no variant is on {word}")
        chosen.update(found)
    if not chosen:
        raise InputError(f"--chr {' '.join(words)} leaves no variant; the chromosomes are {shown(plain, 30)}")
    return chrom.is_in(list(chosen)).to_numpy()
