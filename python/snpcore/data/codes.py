"""Values that stand for something else: missing codes, slips far from the rest, and words for sex."""

import re

import numpy as np

from snpcore.base.arrays import Array

SEX_WORDS = {
    **dict.fromkeys(("m", "male", "males", "man", "men", "boy", "xy", "männlich"), "male"),
    **dict.fromkeys(("f", "female", "females", "woman", "women", "w", "girl", "xx", "weiblich"), "female"),
}
SEX_NAME = re.compile(
    r"(?i)(reported|genetic|biological|recorded|inferred)?[\W_]*(sex|gender)(\W.*|_at_birth)?"
)

_NINES = [10**digits - 1 for digits in range(1, 10)]
# Seldom anything but a code: one is enough, if it stands apart.
USUAL_CODES = (*(-n for n in _NINES), *_NINES[2:], -99.9, -999.9, -9999.9, 999.9, 9999.9)
# Surveys' codes for "refused" and "does not know", which are also common values: these must pile up too.
_SURVEY_CODES = (
    -1,
    -2,
    -3,
    -7,
    -8,
    -77,
    -88,
    -777,
    -888,
    99,
    99.9,
    777,
    888,
    997,
    998,
    7777,
    8888,
    9997,
    9998,
)
# The outermost values, which show how quickly a column thins out.
_TAIL = 20
# A tail leaves a gap of this many of its own scales once in a thousand columns.
_RARE_GAP = 7
# Slips beyond a code, such as 5500 beside 999, that do not make it a value.
_MOST_BEYOND = 3
# However thin the tail, a far value lies this many times as far from the median as the others.
_LEAST_RATIO = 3


def missing_codes(values: Array) -> list[float]:
    """The usual missing codes among finite `values` that lie apart from the column's other values."""
    distinct, counts = np.unique(values, return_counts=True)
    suspect = np.isin(distinct, [*USUAL_CODES, *_SURVEY_CODES])
    if set(distinct[~suspect][:5]) <= {0, 1, 2, 9}:  # 9 is a code only beside those of a status or of sex
        suspect |= distinct == 9
    rest, codes = distinct[~suspect], []
    middle = np.median(rest) if len(rest) else 0
    for code, count in sorted(
        zip(distinct[suspect], counts[suspect], strict=True), key=lambda c: abs(c[0] - middle)
    ):
        if _is_code(code, count, rest):
            codes.append(float(code))
        else:
            rest = np.sort(np.append(rest, code))
    return sorted(codes)


def _is_code(code: float, count: int, rest: Array) -> bool:
    usual = code in USUAL_CODES
    if usual and code < 0 and (rest >= 0).all():
        return True
    gap = np.abs(rest - code).min(initial=np.inf)
    if code == -9 and gap >= 1 and (rest % 1).any():  # PLINK's code, and here the one whole number near
        return True
    if len(rest) < 2:
        return False
    outward = np.sort(np.sign(code - np.median(rest)) * (rest - code))
    inner = outward[outward < 0][-_TAIL // 2 - 1 :]
    if len(inner) < 2 or (outward > 0).sum() > _MOST_BEYOND:
        return False
    scale, half_sd = np.mean(inner[1:] - inner[0]), np.ptp(np.quantile(rest, [0.4, 0.6]))
    return bool(gap > max(scale, half_sd) and (usual or count * gap > _RARE_GAP * scale))


def far_values(values: Array, most: int) -> Array:
    """A mask of up to `most` of the finite `values`, which a gap parts from all the others.

    The gap must be too wide even for a power law fitted to the tail inside it (Hill's estimator, on distances
    from the median), so a skewed column keeps its largest values.
    """
    distance = np.abs(values - np.median(values))
    logs = np.log(np.sort(distance[distance > 0])[::-1][: most + _TAIL + 1])
    places = np.arange(1, min(most, len(logs) - _TAIL // 2) + 1)
    gaps = logs[places - 1] - logs[places]
    for count in places[gaps > np.log(_LEAST_RATIO)][::-1]:
        tail = logs[count : count + _TAIL + 1]
        if gaps[count - 1] > _RARE_GAP * np.mean(tail[:-1] - tail[-1]):
            return distance > np.exp((logs[count - 1] + logs[count]) / 2)
    return np.zeros(len(values), bool)
