"""Numbers and users' text as a page shows them."""

import math
import re
from collections.abc import Sequence
from numbers import Integral, Real

from markupsafe import Markup, escape

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NARROW, _WIDE = frozenset("fijlrt1I.,:;'|!()[] -/"), frozenset("mwMW%@")


def safe(value: object) -> Markup:
    """`value` as text for HTML or SVG. Only a `Markup` passes unescaped."""
    return value if isinstance(value, Markup) else escape(_NOT_IN_XML.sub("\ufffd", str(value)))


def number(value: object, digits: int = 3) -> str:
    """A value for reading: thousands marked, `digits` significant digits, and a dash for nothing."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if not isinstance(value, Real):
        return str(value)
    real = float(value)
    if not math.isfinite(real):
        return "–" if math.isnan(real) else "∞" if real > 0 else "−∞"
    if real == 0:
        return "0"
    if not 1e-3 <= abs(real) < 1e9:
        mantissa, exponent = f"{real:.1e}".split("e")
        return f"{mantissa}e{int(exponent)}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(real))), 0)
    return f"{real:,.{decimals}f}"


def count(n: int, one: str, many: str | None = None) -> str:
    """`n` with its noun: "1 locus", "1,200 loci"."""
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def listed(items: Sequence[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def width(text: str, size: float) -> float:
    """About how many pixels `text` takes in a Helvetica-like font."""
    return size * sum(
        0.31 if c in _NARROW else 0.88 if c in _WIDE else 0.7 if c < "a" else 0.56 for c in text
    )


def shorten(text: object, pixels: float, size: float) -> str:
    """`text`, cut with an ellipsis where it would pass `pixels`."""
    whole = str(text)
    kept = whole[: int(pixels / size / 0.31) + 1]
    while kept and width(kept, size) > pixels:
        kept = kept[:-1]
    return whole if kept == whole else kept[:-1].rstrip() + "…"
