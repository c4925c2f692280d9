"""Numbers and users' text as a page shows them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate, takewhile
from numbers import Integral, Real

from markupsafe import Markup, escape

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NARROW, _WIDE = frozenset("fijlrtI.,:;'|!()[] -/"), frozenset("mwMW%@←→…")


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


def p_value(log10p: float) -> str:
    """The p-value of a −log10 p, however small: "0.031", "2.5e-9", "4.0e-512"."""
    if not 3 < log10p < math.inf:
        return number(10.0**-log10p, 2)
    mantissa, carry = f"{10 ** (math.ceil(log10p) - log10p):.1e}".split("e")
    return f"{mantissa}e{int(carry) - math.ceil(log10p)}"


def count(n: int, one: str, many: str | None = None) -> str:
    """`n` with its noun: "1 locus", "1,200 loci"."""
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def listed(items: Sequence[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def width(text: str, size: float) -> float:
    """About how many pixels `text` takes in a Helvetica-like font."""
    return size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if character in _NARROW:
        return 0.31
    if character in _WIDE or unicodedata.east_asian_width(character) in "WF":
        return 0.9 if character.isascii() else 1.0
    return 0.7 if character < "a" else 0.56


def shorten(text: object, pixels: float, size: float) -> str:
    """`text`, cut with an ellipsis where it would pass `pixels`."""
    whole = str(text)
    if _fitting(whole, pixels, size) == whole:
        return whole
    return _fitting(whole, pixels - size, size).rstrip() + "…"


def wrap(text: str, pixels: float, size: float) -> list[str]:
    """`text` on one line of `pixels`, or else on two, which break at a space if one is near."""
    first = _fitting(text, pixels, size)
    if first == text:
        return [text]
    space = text.rfind(" ", len(first) // 2, len(first) + 1)
    cut = space if space > 0 else len(first)
    return [text[:cut], shorten(text[cut:].lstrip(), pixels, size)]


def _fitting(text: str, pixels: float, size: float) -> str:
    """The longest start of `text` within `pixels`."""
    ends = accumulate(size * _ems(character) for character in text)
    return text[: sum(1 for _ in takewhile(lambda end: end <= pixels, ends))]
