"""Harris-Laplace and Hessian-Laplace points (Mikolajczyk and Schmid 2004), on one scale space.

With L the image smoothed at scale s, a point is a 3 × 3 maximum of its detector's response. It is kept if
the Laplacian s² |Lxx + Lyy| there peaks at a nearby scale, which becomes the point's own. The responses are

    harris   det M − 0.04 trace(M)², M being the products of the gradients at scale s/√2, averaged at scale s
    hessian  s⁴ (Lxx Lyy − Lxy²), which is 1/16 at the centre of a Gaussian blob of height 1 and width s

Scales grow by 2^(1/4). The image is halved whenever the scale doubles, so that all coarser octaves
together cost a third of the first.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from snpcore.fusion.opencv import cv2

Image = NDArray[Any]  # of float32

FIRST_SCALE = 1.6
LEVELS = 4
OCTAVES = 4
CAMERA_BLUR = 0.5
HARRIS_ALPHA = 0.04
# A retina has little contrast, so this floor and those of the responses only keep out rounding noise.
MIN_LAPLACIAN = 0.002
ANGLE_BINS = 36

_CROSS = np.array([[1, 0, -1], [0, 0, 0], [-1, 0, 1]], np.float32) / 4
_SECOND = np.array([[1, -2, 1]], np.float32)
# Where gradients are sampled around a point, in units of its scale.
_PATCH_X = np.tile(np.linspace(-4, 4, 11, dtype=np.float32), (11, 1))
_PATCH_WEIGHT = np.exp(-(_PATCH_X**2 + _PATCH_X.T**2) / (2 * 1.5**2))[1:-1, 1:-1]


class Points(NamedTuple):
    """Keypoints in pixels of the image, x to the right and y down. `scale` is the Gaussian's width."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    scale: NDArray[np.float64]
    response: NDArray[np.float64]

    def take(self, index: NDArray | slice) -> "Points":
        return Points(*(column[index] for column in self))


def _scale(level: Any) -> Any:
    return FIRST_SCALE * 2 ** (level / LEVELS)


def _blur(image: Image, width: float) -> Image:
    side = 2 * int(3 * width + 1) + 1
    return cv2.GaussianBlur(image, (side, side), width)


def _octaves(image: Image) -> Iterator[dict[int, Image]]:
    """For each octave, the smoothed images by level. Harris needs two levels below the first."""
    levels = {-2: _blur(image, np.sqrt(_scale(-2) ** 2 - CAMERA_BLUR**2))}
    for _ in range(OCTAVES):
        for level in range(max(levels) + 1, LEVELS + 1):
            levels[level] = _blur(levels[level - 1], np.sqrt(_scale(level) ** 2 - _scale(level - 1) ** 2))
        yield levels
        levels = {level: levels[level + LEVELS][::2, ::2].copy() for level in (-2, -1, 0)}


def _harris(levels: dict[int, Image], level: int) -> Image:
    finer, width = levels[level - 2], _scale(level)
    dx = cv2.Sobel(finer, -1, 1, 0, ksize=1, scale=_scale(level - 2) / 2)
    dy = cv2.Sobel(finer, -1, 0, 1, ksize=1, scale=_scale(level - 2) / 2)
    xx, xy, yy = _blur(dx * dx, width), _blur(dx * dy, width), _blur(dy * dy, width)
    return xx * yy - xy * xy - HARRIS_ALPHA * (xx + yy) ** 2


def _hessian(levels: dict[int, Image], level: int) -> Image:
    xx, yy, xy = (
        cv2.filter2D(levels[level], -1, kernel * _scale(level) ** 2)
        for kernel in (_SECOND, _SECOND.T, _CROSS)
    )
    return xx * yy - xy * xy


class _Detector(NamedTuple):
    """A response, the levels that it is taken at, and the levels around each where the Laplacian may peak."""

    response: Callable[[dict[int, Image], int], Image]
    floor: float
    levels: range
    search: range


# At a sharp corner's Harris maximum the Laplacian peaks two levels finer, so a search of the two neighbouring
# levels would lose most corners. Harris steps by a factor of 1.4, and searches that far down.
_DETECTORS = {
    "harris": _Detector(_harris, 1e-13, range(1, LEVELS, 2), range(-3, 2)),
    "hessian": _Detector(_hessian, 1e-6, range(LEVELS), range(-1, 2)),
}


def _maxima(response: Image, floor: float) -> NDArray[np.intp]:
    """Flat indices of the 3 × 3 maxima above `floor`, off the border."""
    peak = (response >= cv2.dilate(response, np.ones((3, 3), np.uint8))) & (response > floor)
    peak[[0, -1]] = peak[:, [0, -1]] = False
    return np.flatnonzero(peak)


def _vertex(before: NDArray, at: NDArray, after: NDArray) -> NDArray:
    """Where the parabola through three values peaks, in steps from the middle one, which is the greatest."""
    return (after - before) / np.maximum(2 * (2 * at - before - after), 1e-30)


class ScaleSpace:
    """A grey image with values in [0, 1], smoothed at every scale."""

    def __init__(self, image: Image) -> None:
        self._octaves = list(_octaves(image))
        self._laplacians = [
            {n: cv2.Laplacian(levels[n], -1, scale=_scale(n) ** 2).ravel() for n in levels}
            for levels in self._octaves
        ]

    def points(self, detector: str) -> Points:
        """The points of the "harris" or "hessian" detector, strongest first."""
        chosen = _DETECTORS[detector]
        found = [self._points_at(chosen, octave, n) for octave in range(OCTAVES) for n in chosen.levels]
        points = Points(*np.hstack(found))
        return points.take(np.argsort(-points.response, kind="stable"))

    def _points_at(self, detector: _Detector, octave: int, level: int) -> NDArray[np.float64]:
        response = detector.response(self._octaves[octave], level)
        at, flat, width = _maxima(response, detector.floor), response.ravel(), response.shape[1]
        dx, dy = (_vertex(flat[at - step], flat[at], flat[at + step]) for step in (1, width))
        # Half a pixel moves the Laplacian's peak by two levels, so it is read between the pixels.
        pixels = np.array([at, at + np.where(dx > 0, 1, -1), at + np.where(dy > 0, width, -width)])
        shares = np.array([1 - np.abs(dx) - np.abs(dy), np.abs(dx), np.abs(dy)])
        sampled = np.array([self._laplacians[octave][level + n][pixels] for n in detector.search])
        laplacian = np.abs((sampled * shares).sum(axis=1))
        peak = laplacian.argmax(axis=0)
        keep = np.flatnonzero(
            (peak > 0) & (peak < len(laplacian) - 1) & (laplacian.max(axis=0) > MIN_LAPLACIAN)
        )
        at, peak = at[keep], peak[keep]
        peak = peak + _vertex(*(laplacian[peak + step, keep] for step in (-1, 0, 1)))
        place = np.array(
            [at % width + dx[keep], at // width + dy[keep], _scale(level + detector.search[0] + peak)]
        )
        return np.vstack([place * 2**octave, flat[at]])

    def angles(self, points: Points) -> NDArray[np.float64]:
        """The direction in which brightness mostly grows around each point, in degrees from x towards y.

        It is the peak of a histogram of gradient directions, each weighted by the gradient's size and by
        a Gaussian 1.5 times as wide as the point (Lowe 2004).
        """
        count = len(points.x)
        patches = np.empty((count, *_PATCH_X.shape), np.float32)
        steps = np.round(LEVELS * np.log2(points.scale / FIRST_SCALE)).clip(0, OCTAVES * LEVELS - 1)
        for step in np.unique(steps):
            octave, level = divmod(int(step), LEVELS)
            x, y, scale = (column[steps == step, None].astype("f4") / 2**octave for column in points[:3])
            grid = (x + scale * _PATCH_X.ravel(), y + scale * _PATCH_X.T.ravel())
            sampled = cv2.remap(
                self._octaves[octave][level], *grid, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
            patches[steps == step] = sampled.reshape(-1, *_PATCH_X.shape)
        dx, dy = patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2], patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]
        bins = np.rint(np.arctan2(dy, dx) * (ANGLE_BINS / 2 / np.pi)).astype(int) % ANGLE_BINS
        bins += ANGLE_BINS * np.arange(count)[:, None, None]
        votes = np.sqrt(dx * dx + dy * dy) * _PATCH_WEIGHT
        histogram = np.bincount(bins.ravel(), votes.ravel(), count * ANGLE_BINS).reshape(count, ANGLE_BINS)
        for _ in range(3):
            histogram = 2 * histogram + np.roll(histogram, 1, axis=1) + np.roll(histogram, -1, axis=1)
        peak = histogram.argmax(axis=1)
        around = (histogram[np.arange(count), (peak + step) % ANGLE_BINS] for step in (-1, 0, 1))
        return (peak + _vertex(*around)) * (360 / ANGLE_BINS) % 360
