"""`snpcore resources`, against a server of the test's own on the loopback interface."""

import gzip
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import snpcore
from snpcore.base.errors import InputError
from snpcore.biology.downloads import RESOURCES

from tests.biology.oracles import variants_at
from tests.biology.test_annotate import gtf
from tests.biology.test_gene_sets import OBO, gaf

GENES = [f"G{index}" for index in range(40)]


def zipped(name, text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, start = self.server, int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.asked.append(self.path)
        server.agent = self.headers["User-Agent"]
        content, fault = server.files.get(self.path.lstrip("/")), server.faults and server.faults.pop(0)
        status = 404 if content is None else 502 if fault == "busy" else 200
        body, headers = content if status == 200 else b"", {}
        if start and server.resumes:
            status, body, headers["Content-Range"] = (
                206,
                body[start:],
                f"bytes {start}-{len(body) - 1}/{len(body)}",
            )
        if fault in ("packed", "labelled"):
            body, headers["Content-Encoding"] = gzip.compress(body) if fault == "packed" else body, "gzip"
        if fault not in ("no length", "cut, no length"):
            headers["Content-Length"] = len(body) + server.withheld
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 3] if fault in ("cut", "cut, no length") else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    mirror = HTTPServer(("127.0.0.1", 0), Handler)
    mirror.asked, mirror.withheld, mirror.faults, mirror.resumes = [], 0, [], False
    gmt = "".join(f"Path {n}\tR-HSA-{n}\t" + "\t".join(GENES[10 * n : 10 * n + 10]) + "\n" for n in range(4))
    annotations = gaf(*((gene, "in", "GO:2" if n < 12 else "GO:3") for n, gene in enumerate(GENES)))
    mirror.files = {
        "ReactomePathways.gmt.zip": zipped("ReactomePathways.gmt", gmt),
        "go-basic.obo": OBO.encode(),
        "HUMAN-uniprot.gaf.gz": gzip.compress(annotations.encode()),
        "gencode.v49.basic.annotation.gtf.gz": gzip.compress(("##description: GRCh38\n" + gtf()).encode()),
    }
    monkeypatch.setenv("SNPCORE_MIRROR", f"http://127.0.0.1:{mirror.server_port}")
    monkeypatch.setenv("SNPCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
    yield mirror
    mirror.shutdown()
    mirror.server_close()


def test_resources_are_fetched_once_and_used_by_name(server, cli):
    with pytest.raises(InputError, match="run `snpcore resources go`"):
        snpcore.enrich(GENES[:6], "go")
    for _ in range(2):
        assert cli("resources", "genes", "go", "reactome")[0] == 0
    assert len(server.asked) == 4
    assert [line.split()[0] for line in cli("resources")[1].splitlines() if " cached " in line] == [
        "genes",
        "go",
        "reactome",
    ]
    assert set(snpcore.enrich(GENES[:6], ["go", "reactome"]).significant["set_id"]) == {
        "GO:1",
        "GO:2",
        "R-HSA-0",
    }
    result = snpcore.annotate(variants_at(10_100, 31_600), "genes")
    assert result.loci.select("genes", "region").rows() == [("ALPHA", "5' UTR"), ("BETA", "coding")]
    assert str(result.build) == "GRCh38"


def test_every_resource_downloads(server):
    for url in (url for resource in RESOURCES.values() for url in resource.urls):
        assert url.startswith("https://")
        content = zipped("a.tsv", "text") if url.endswith(".zip") else gzip.compress(gtf().encode())
        server.files.setdefault(url.rpartition("/")[2], content)
    found = snpcore.resources("all")
    assert list(found) == list(RESOURCES) == list(snpcore.resources())
    assert found["gwas-catalog"][0].read_text() == "text"


@pytest.mark.parametrize("fault", ["absent", "cut off", "damaged", "web page"])
@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("go", "HUMAN-uniprot.gaf.gz"),
        ("reactome", "ReactomePathways.gmt.zip"),
        ("genes", "gencode.v49.basic.annotation.gtf.gz"),
    ],
)
def test_a_failed_refresh_leaves_the_cache_as_it_was(server, tmp_path, fault, name, file):
    snpcore.resources(name)
    before = {path: path.read_bytes() for path in (tmp_path / "cache").iterdir()}
    whole = server.files[file]
    server.files[file] = {"absent": None, "cut off": whole, "damaged": whole[:-20], "web page": b"<html>"}[
        fault
    ]
    server.withheld = 9 * (fault == "cut off")
    with pytest.raises(InputError, match="the download failed"):
        snpcore.resources(name, refresh=True)
    assert {path: path.read_bytes() for path in (tmp_path / "cache").iterdir()} == before


@pytest.mark.parametrize(
    ("faults", "resumes"),
    [
        (["busy"], False),
        (["cut"], False),
        (["cut"] * 7, True),
        (["cut, no length"], False),
        (["cut, no length", *["no length"] * 4], False),
        ([None, "cut, no length"], False),
        (["packed", "packed"], False),
        ([None, "labelled"], False),
    ],
)
def test_a_faulty_mirror_still_gives_the_whole_files(server, faults, resumes):
    server.faults, server.resumes = faults, resumes
    for path in snpcore.resources("go")["go"]:
        assert path.read_bytes() == server.files[path.name]
    assert server.agent == f"snpcore/{snpcore.__version__}"


def test_a_body_of_no_length_that_is_always_cut_is_never_cached(server):
    server.faults = ["cut, no length"] * 20
    with pytest.raises(InputError, match="breaks off each time"):
        snpcore.resources("go")
    assert not snpcore.resources()


def test_an_unknown_name_fetches_nothing(server, cli):
    status, _, error = cli("resources", "go", "kegg")
    assert (status, server.asked) == (1, [])
    assert "no resource is named 'kegg'" in error
