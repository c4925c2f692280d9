"""From a photograph to SIFT descriptors, as in Zhang et al. 2013."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from snpcore import _core
from snpcore.base.errors import InputError
from snpcore.io.tables import read_bytes
from snpcore.jobs.fusion.opencv import cv2

Pixels = NDArray[Any]  # of uint8

HEIGHT = 256
FIELD_SHARE = 0.95
WIDEST = 8 * HEIGHT
# The dark surround is what lies below this share of the retina's brightness.
SURROUND = 0.12
JPEG_MAGIC, LARGE_JPEG_BYTES = b"\xff\xd8", 200_000
# SIFT's pyramid usually starts at 1.6. From 1.1, a point is described at its own blur on half the pixels.
SIFT_FIRST_SCALE, SIFT_LEVELS, SIFT_LENGTH = 1.1, 3, 128


class Points(NamedTuple):
    """Keypoints in pixels, x to the right and y down. `scale` is a Gaussian's width; `angle`, degrees."""

    x: NDArray[np.float32]
    y: NDArray[np.float32]
    scale: NDArray[np.float32]
    response: NDArray[np.float32]
    angle: NDArray[np.float32]


@contextmanager
def serial_opencv() -> Iterator[None]:
    """Hold OpenCV to one thread, as whole images are shared among ours."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def _decoded(path: str | os.PathLike[str]) -> NDArray[Any]:
    try:
        data = read_bytes(path)
        encoded = np.frombuffer(data, np.uint8)
        # A camera's JPEG takes longer to decode whole than to describe, and a third of that at quarter size.
        if data.startswith(JPEG_MAGIC) and len(data) > LARGE_JPEG_BYTES:
            pixels = cv2.imdecode(encoded, cv2.IMREAD_REDUCED_COLOR_4)
            if pixels is not None and len(pixels) >= HEIGHT:
                return pixels
        pixels = cv2.imdecode(encoded, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except PermissionError:
        raise InputError(f"{path}: no permission to read it") from None
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError(f"{path}: not a JPEG, PNG, TIFF or BMP image, or cut off")
    return pixels


def green_channel(image: Any, name: str = "an image") -> Pixels:
    """The green channel of a file or an array (grey, RGB or BGR), 256 pixels high, in 8 bits."""
    pixels = _decoded(image) if isinstance(image, str | os.PathLike) else np.asarray(image)
    if pixels.ndim == 3 and pixels.size:
        pixels = pixels[:, :, 1 if pixels.shape[2] >= 3 else 0]
    if pixels.ndim != 2 or not pixels.size or pixels.dtype.kind not in "biuf":
        raise InputError(f"{name}: an image is a path, or an array of height × width (× colours)")
    height, width = pixels.shape
    size = (round(width * HEIGHT / height), HEIGHT)
    if not HEIGHT // 8 <= size[0] <= WIDEST:
        raise InputError(f"{name}: at {width} × {height} pixels it is a strip, not a photograph")
    if pixels.dtype != np.uint8:
        # Cameras put 12, 14 or 16 bits in a 16-bit file, so the brightest pixel sets the range.
        pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0)
        pixels = np.rint(pixels * (255 / (pixels.max() or 1))).astype(np.uint8)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if height > HEIGHT else cv2.INTER_LINEAR)


def inner_field(green: Pixels) -> NDArray[np.bool_]:
    """The pixels within 0.95 of the field's radius from its centre.

    The field is the largest bright region, and its circle the smallest that holds it. Where the camera
    has cut the circle straight, the same margin is kept from the cut.
    """
    brightness = np.percentile(green[::4, ::4], 90)
    outlines, _ = cv2.findContours(
        (green > SURROUND * brightness).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    if not outlines:
        return np.zeros(green.shape, bool)
    hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
    (x, y), radius = cv2.minEnclosingCircle(hull)
    field = cv2.fillConvexPoly(np.zeros_like(green), hull, 1)
    inner = cv2.circle(np.zeros_like(green), (round(x), round(y)), int(FIELD_SHARE * radius), 1, cv2.FILLED)
    return (inner > 0) & (cv2.distanceTransform(field, cv2.DIST_L2, 5) > (1 - FIELD_SHARE) * radius)


def detect(
    image: NDArray[Any], harris: int = 0, hessian: int = 0, inside: NDArray[np.bool_] | None = None
) -> Points:
    """The strongest Harris-Laplace corners and then Hessian-Laplace blobs of a grey image in [0, 1].

    Up to `harris` and `hessian` of them are taken, from where the mask `inside` holds.
    """
    mask = np.ones(image.shape, bool) if inside is None else np.ascontiguousarray(inside)
    return Points(*_core.detect_keypoints(np.ascontiguousarray(image, np.float32), mask, harris, hessian).T)


def keypoints(green: Pixels, most: Mapping[str, int]) -> Points:
    """The `most` strongest points of each detector in the inner field."""
    return detect(green / np.float32(255), **most, inside=inner_field(green))


def sift(green: Pixels, points: Points) -> Pixels:
    """Points × 128 descriptors."""
    if not len(points.x):
        return np.empty((0, SIFT_LENGTH), np.uint8)
    # OpenCV describes a point on the level of its own pyramid that is packed in the point's `octave`.
    step = np.round(SIFT_LEVELS * np.log2(points.scale / SIFT_FIRST_SCALE)).clip(0).astype(int)
    packed = (step // SIFT_LEVELS) | (step % SIFT_LEVELS) << 8
    columns = (points.x, points.y, 2 * points.scale, points.angle, points.response, packed)
    described = list(map(cv2.KeyPoint, *(column.tolist() for column in columns), strict=False))
    describer = cv2.SIFT.create(nOctaveLayers=SIFT_LEVELS, sigma=SIFT_FIRST_SCALE)
    return describer.compute(green, described)[1].astype(np.uint8)


def describe(image: Any, most: Mapping[str, int], name: str = "an image") -> Pixels:
    """The descriptors of a file or an array. An image that is unreadable or blank is an `InputError`."""
    green = green_channel(image, name)
    descriptors = sift(green, keypoints(green, most))
    if not len(descriptors):
        raise InputError(f"{name}: blank, with no corner or blob in its green channel")
    return descriptors
