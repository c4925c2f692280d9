"""Plain writers of every genotype format and a plain reader of VCF, which share nothing with snpcore."""

import struct
import zlib
from dataclasses import dataclass

import numpy as np

FIXED = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT"


@dataclass
class Study:
    """`calls` are copies of ALT, samples × variants, -1 if missing. A site is (chrom, pos, id, ref, alt)."""

    calls: np.ndarray
    sites: list
    ids: list
    status: np.ndarray

    def part(self, columns):
        return Study(self.calls[:, columns], [self.sites[at] for at in columns], self.ids, self.status)


def study(n_samples=23, n_variants=44, seed=1, missing=0.05, chromosomes=22):
    """ALT is the rarer allele at every site, so that formats without a REF agree on A1."""
    random = np.random.default_rng(seed)
    calls = random.binomial(2, random.uniform(0.1, 0.3, n_variants), (n_samples, n_variants)).astype(np.int8)
    calls[random.random(calls.shape) < missing] = -1
    calls[0], calls[1:6] = 1, 0
    alleles = [("A", "G"), ("C", "T"), ("T", "G"), ("C", "A")]
    sites = [
        (str(1 + at * chromosomes // n_variants), 50_000 * (at + 1), f"rs{at + 1}", *alleles[at % 4])
        for at in range(n_variants)
    ]
    return Study(calls, sites, [f"s{at}" for at in range(n_samples)], np.arange(n_samples) % 2)


def vcf(ids, *records):
    """Text from records whose fields lie between spaces, without QUAL, FILTER and INFO."""
    lines = ["##fileformat=VCFv4.2", "\t".join([FIXED, *ids])]
    for record in records:
        fields = record.split(" ")
        lines.append("\t".join([*fields[:5], ".", ".", ".", *fields[5:]]))
    return "\n".join(lines) + "\n"


def vcf_of(cohort):
    text = {0: "0/0", 1: "0|1", 2: "1/1", -1: "./."}
    records = (
        " ".join([*map(str, site), "GT", *(text[call] for call in calls)])
        for site, calls in zip(cohort.sites, cohort.calls.T, strict=True)
    )
    return vcf(cohort.ids, *records)


def read_vcf(text):
    """The (chrom, pos, ref, alt) of each ALT, and its copies as samples × variants."""
    sites, rows = [], []
    for fields in (line.split("\t") for line in text.splitlines() if not line.startswith("#")):
        at = fields[8].split(":").index("GT")
        calls = [[*field.split(":"), *"." * at][at].replace("|", "/").split("/") for field in fields[9:]]
        for number, alt in enumerate(fields[4].split(","), 1):
            sites.append((fields[0], int(fields[1]), fields[3], alt))
            rows.append([-1 if "." in call else call.count(str(number)) * 2 // len(call) for call in calls])
    return sites, np.array(rows).T


def bgzip(data, block=60_000):
    """BGZF, with its empty last block."""
    out = b""
    for piece in [*(data[at : at + block] for at in range(0, len(data), block)), b""]:
        packed = zlib.compress(piece, wbits=-15)
        out += b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\6\0BC\2\0" + struct.pack("<H", len(packed) + 25)
        out += packed + struct.pack("<II", zlib.crc32(piece), len(piece))
    return out


def bcf_of(cohort, gt=None):
    """Uncompressed BCF. `gt` gives each record's two bytes a sample, in place of the cohort's calls."""
    chromosomes = list(dict.fromkeys(site[0] for site in cohort.sites))
    lines = ["##fileformat=VCFv4.2", *(f"##contig=<ID={name}>" for name in chromosomes)]
    lines += [
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="a, \\"b\\",IDX=7">',
        "\t".join([FIXED, *cohort.ids]),
    ]
    header = "\n".join(lines).encode() + b"\n\0"
    out = b"BCF\2\2" + struct.pack("<I", len(header)) + header
    codes = {0: b"\2\2", 1: b"\2\5", 2: b"\4\4", -1: b"\0\0"}
    for at, (chrom, pos, *texts) in enumerate(cohort.sites):
        sizes = (2 << 16, 1 << 24 | len(cohort.ids))
        shared = struct.pack("<iiifII", chromosomes.index(chrom), pos - 1, 1, 0, *sizes)
        shared += b"".join(bytes([len(text) << 4 | 7]) + text.encode() for text in texts) + b"\0"
        own = b"\x11\1\x21" + (gt[at] if gt else b"".join(codes[call] for call in cohort.calls[:, at]))
        out += struct.pack("<II", len(shared), len(own)) + shared + own
    return out


def _people(cohort):
    return [f"0 {name} 0 0 0 {status + 1}" for name, status in zip(cohort.ids, cohort.status, strict=True)]


def write_bed(cohort, prefix):
    rows = b""
    for calls in cohort.calls.T:
        codes = [{2: 0, -1: 1, 1: 2, 0: 3}[call] for call in calls]
        fours = (codes[at : at + 4] for at in range(0, len(codes), 4))
        rows += bytes(sum(code << 2 * at for at, code in enumerate(four)) for four in fours)
    bim = "".join(f"{chrom}\t{name}\t0\t{pos}\t{alt}\t{ref}\n" for chrom, pos, name, ref, alt in cohort.sites)
    beside(prefix, ".bed").write_bytes(b"\x6c\x1b\x01" + rows)
    beside(prefix, ".bim").write_text(bim)
    beside(prefix, ".fam").write_text("\n".join(_people(cohort)) + "\n")
    return prefix


def beside(prefix, ending):
    return prefix.with_name(prefix.name + ending)


def _letters(site, call, none):
    return none * 2 if call < 0 else site[4] * call + site[3] * (2 - call)


def write_ped(cohort, prefix, inside=" ", between=" "):
    lines = (
        between.join(
            [person, *(inside.join(_letters(*pair, "0")) for pair in zip(cohort.sites, calls, strict=True))]
        )
        for person, calls in zip(_people(cohort), cohort.calls, strict=True)
    )
    beside(prefix, ".ped").write_text("\n".join(lines) + "\n")
    beside(prefix, ".map").write_text("".join(f"{site[0]} {site[2]} 0 {site[1]}\n" for site in cohort.sites))
    return prefix


VENDORS = {
    "23andMe": (
        "# 23andMe\n# human assembly build 37\n# rsid\tchromosome\tposition\tgenotype\n",
        "{}\t{}\t{}\t{}{}",
        "-",
    ),
    "AncestryDNA": (
        "#AncestryDNA\nrsid\tchromosome\tposition\tallele1\tallele2\n",
        "{}\t{}\t{}\t{}\t{}\r",
        "0",
    ),
    "FamilyTreeDNA": ("RSID,CHROMOSOME,POSITION,RESULT\n", '"{}","{}","{}","{}{}"', "-"),
    "MyHeritage": ("# MyHeritage\nRSID,CHROMOSOME,POSITION,RESULT\n", '"{}"",""{}"",""{}"",""{}{}"', "-"),
}


def raw_file(cohort, person, vendor="23andMe", shift=0):
    header, row, none = VENDORS[vendor]
    pairs = zip(cohort.sites, cohort.calls[person], strict=True)
    rows = (
        row.format(site[2], site[0], site[1] + shift, *_letters(site, call, none)) for site, call in pairs
    )
    return header + "\n".join(rows) + "\n"


def write_raw_files(cohort, folder):
    folder.mkdir()
    for person, name in enumerate(cohort.ids):
        (folder / f"{name}.txt").write_text(raw_file(cohort, person, list(VENDORS)[person % 4]))
    return folder


def sites_of(cohort):
    """A snpcore cohort's variants, as `Study.sites`."""
    return cohort.variants.select("chrom", "pos", "variant_id", "a2", "a1").rows()


def assert_same(cohort, expected):
    assert cohort.samples["IID"].to_list() == expected.ids
    assert sites_of(cohort) == expected.sites
    np.testing.assert_array_equal(cohort.genotypes.dosages(), expected.calls)
