"""The open human references: where they come from, and their cache."""

import gzip
import logging
import os
import re
import shutil
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from snpcore import _core
from snpcore.base import compute
from snpcore.base.errors import InputError
from snpcore.io import output
from snpcore.options import keywords
from snpcore.options.biology import Downloads
from snpcore.options.running import Threads

log = logging.getLogger("snpcore")

_TRIES = 4  # in a row that bring nothing new
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Resource:
    about: str
    use: str
    urls: tuple[str, ...]


_GENCODE = "https://ftp.ebi.ac.uk/pub/databases/gencode/Gencode_human/release_49"
_GO = "https://current.geneontology.org"
_STRING = "https://stringdb-downloads.org/download/protein.{0}.v12.0/9606.protein.{0}.v12.0.txt.gz"
_CHAIN = "https://hgdownload.soe.ucsc.edu/goldenPath/{0}/liftOver/{0}To{1}.over.chain.gz"
_CATALOG = "https://ftp.ebi.ac.uk/pub/databases/gwas/releases/latest"

RESOURCES = {
    "genes": Resource(
        "GENCODE 49 genes, GRCh38", "--genes", (f"{_GENCODE}/gencode.v49.basic.annotation.gtf.gz",)
    ),
    "genes-grch37": Resource(
        "GENCODE 49 genes, GRCh37",
        "--genes",
        (f"{_GENCODE}/GRCh37_mapping/gencode.v49lift37.basic.annotation.gtf.gz",),
    ),
    "gene-ids": Resource(
        "NCBI Gene: symbols, Entrez and Ensembl ids, aliases",
        "--ids",
        ("https://ftp.ncbi.nlm.nih.gov/gene/DATA/GENE_INFO/Mammalia/Homo_sapiens.gene_info.gz",),
    ),
    "go": Resource(
        "Gene Ontology and its human annotations",
        "--sets",
        (f"{_GO}/ontology/go-basic.obo", f"{_GO}/annotations/gaf/HUMAN-uniprot.gaf.gz"),
    ),
    "reactome": Resource(
        "Reactome pathways", "--sets", ("https://reactome.org/download/current/ReactomePathways.gmt.zip",)
    ),
    "gwas-catalog": Resource(
        "NHGRI-EBI GWAS Catalog associations",
        "--traits",
        (f"{_CATALOG}/gwas-catalog-associations_ontology-annotated-full.zip",),
    ),
    "string": Resource(
        "STRING 12 protein network", "--network", (_STRING.format("links"), _STRING.format("info"))
    ),
    "hg19-to-hg38": Resource("UCSC chain (non-commercial use)", "--chain", (_CHAIN.format("hg19", "Hg38"),)),
    "hg38-to-hg19": Resource("UCSC chain (non-commercial use)", "--chain", (_CHAIN.format("hg38", "Hg19"),)),
}


def cache_folder(cache: str | os.PathLike[str] | None = None) -> Path:
    """`cache`, or else $SNPCORE_CACHE, or else the system's place for caches."""
    if chosen := cache or os.environ.get("SNPCORE_CACHE"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("snpcore")


def cached_paths(name: str, cache: str | os.PathLike[str] | None = None) -> list[Path]:
    """Where the files of a resource are kept, whether or not they are there. An archive is kept unpacked."""
    if name not in RESOURCES:
        raise InputError(f"no resource is named {name!r}; there are {', '.join(RESOURCES)}")
    names = (
        url.rpartition("/")[2].replace(".gmt.zip", ".gmt").replace(".zip", ".tsv")
        for url in RESOURCES[name].urls
    )
    return [cache_folder(cache) / file for file in names]


def digest_of(file: Path) -> Path:
    """Where a cached GTF is also kept in a form that reads at once. The name has that form's version."""
    return file.with_name(f"{file.name}.v1.parquet")


@keywords
def resources(*names: str, options: Downloads, running: Threads) -> dict[str, list[Path]]:
    """The files of each named resource, downloaded unless they are in the cache. No name lists the cache.

    `all` names every resource.
    """
    cache, refresh = options.cache, options.refresh
    wanted = [name.lower() for name in names]
    paths = {name: cached_paths(name, cache) for name in (RESOURCES if wanted in ([], ["all"]) else wanted)}
    if not wanted:
        return {name: files for name, files in paths.items() if all(file.is_file() for file in files)}
    mirror = options.mirror or os.environ.get("SNPCORE_MIRROR")
    with compute.limits(running.threads):
        for name, files in paths.items():
            for url, file in zip(RESOURCES[name].urls, files, strict=True):
                if refresh or not file.is_file():
                    _fetch(f"{mirror.rstrip('/')}/{url.rpartition('/')[2]}" if mirror else url, file)
    return paths


def locate(source: str | os.PathLike[str], most: int = 2) -> list[str | os.PathLike[str]]:
    """The files that an option stands for: its own, or those of the cached resource of that name."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a file name is needed, not {type(source).__name__}")
    name = os.fspath(source).lower()
    if name not in RESOURCES or os.path.isfile(source):
        return [source]
    files = cached_paths(name)
    if len(files) > most:
        raise InputError(f"{source}: this resource is for {RESOURCES[name].use}")
    if not all(file.is_file() for file in files):
        raise InputError(
            f"{source}: no such file; for the resource of that name, run `snpcore resources {name}`"
        )
    return [*files]


def _fetch(url: str, file: Path) -> None:
    """Download beside `file`, check and unpack, and only then put it in place."""
    log.info("downloading %s", url)
    with output.files([file, digest_of(file)], by="resources") as (staged, _):
        raw = staged.with_name("download")
        try:
            _download(url, raw)
            _unpack(raw, staged, url)
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, ValueError) as cause:
            reason = " ".join(str(cause).split())[:200]
            raise InputError(f"{url}: the download failed ({reason}); try again, or give --mirror") from None
        raw.unlink(missing_ok=True)


def _download(url: str, raw: Path) -> None:
    """The whole file. A busy server is asked again, and a transfer that breaks is resumed where it can be.

    A body of unknown length may have been cut off unnoticed, so it must come twice at one length.
    """
    import requests
    import urllib3

    retry = urllib3.Retry(
        _TRIES, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504), retry_after_max=60
    )
    agent = {"User-Agent": f"snpcore/{_core.__version__}", "Accept-Encoding": "identity"}
    resume: dict[str, str] = {}
    size = longest = failures = 0
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        while failures < _TRIES:
            with session.get(url, headers=agent | resume, stream=True, timeout=60) as reply:
                reply.raise_for_status()
                goes_on = reply.headers.get("Content-Range", "").startswith(f"bytes {size}-")
                try:
                    with open(raw, "ab" if goes_on else "wb") as file:
                        file.writelines(iter(lambda: reply.raw.read1(1 << 20, decode_content=False), b""))
                    ended = goes_on or reply.status_code == 200
                except urllib3.exceptions.HTTPError:
                    ended = False
            size, measured = raw.stat().st_size, "Content-Length" in reply.headers or reply.raw.chunked
            if ended and (measured or (size == longest and _looks_whole(raw))):
                return _decode(raw, url, reply.headers.get("Content-Encoding", ""))
            failures, longest = 0 if size > longest else failures + 1, max(size, longest)
            version = reply.headers.get("ETag") or reply.headers.get("Last-Modified")
            resume = (
                {}
                if ended or (resume and not goes_on)
                else {"Range": f"bytes={size}-"} | ({"If-Range": version} if version else {})
            )
    raise ValueError("it breaks off each time")


def _looks_whole(raw: Path) -> bool:
    """Whether an ontology, which unlike an archive has no checksum, ends a line and defines every parent."""
    with open(raw, "rb") as file:
        text = file.read() if file.peek().startswith(b"format-version") else b"\n"
    parents, terms = (set(re.findall(rb"(?m)^%b: (\S+)" % tag, text)) for tag in (b"is_a", b"id"))
    return text.endswith(b"\n") and parents <= terms


def _decode(raw: Path, url: str, encoding: str) -> None:
    """Undoes a server's own compression. Many label a .gz file so without compressing it again."""
    if "gzip" in encoding:
        with gzip.open(raw) as packed, open(plain := raw.with_suffix(".plain"), "wb") as file:
            if added := not url.endswith(".gz") or packed.peek(2).startswith(_GZIP):
                shutil.copyfileobj(packed, file)
        plain.replace(raw) if added else plain.unlink()


def _unpack(raw: Path, staged: Path, url: str) -> None:
    """Read the download to its end, which checks an archive's own checksum."""
    if url.endswith(".zip"):
        with zipfile.ZipFile(raw) as archive, open(staged, "wb") as file:
            member = max(archive.infolist(), key=lambda entry: entry.file_size)
            shutil.copyfileobj(archive.open(member), file)
        return
    with gzip.open(raw) if url.endswith(".gz") else open(raw, "rb") as content:
        if content.read(1024).lstrip()[:1] in (b"<", b""):
            raise ValueError("the server sent a web page or nothing in place of the file")
        while content.read(1 << 24):
            pass
    raw.rename(staged)
    if url.endswith(".gtf.gz"):
        from snpcore.biology.gff import write_digest

        write_digest(staged, digest_of(staged))
