import numpy as np
import pytest
from scipy.special import ndtr
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from snpcore import InputError
from snpcore.base import compute

from tests.jobs.fusion.oracles import blob, detect_at_full_size, retina, texture, word_shares

cv2 = pytest.importorskip("cv2")

from snpcore.jobs.fusion import photographs  # noqa: E402
from snpcore.jobs.fusion.mkl import GroupLassoMKL  # noqa: E402
from snpcore.jobs.fusion.photographs import Points, detect  # noqa: E402
from snpcore.jobs.fusion.words import POINTS, VisualWords  # noqa: E402


def found(image, detector, most=10_000):
    return detect(image, **{detector: most})


@pytest.mark.parametrize("width", [2.0, 2.7, 3.1, 4.0, 6.4, 9.0, 14.0])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_blob_is_found_at_its_centre_and_width(width, sign):
    points = found((sign < 0) + sign * blob(120.3, 97.6, width), "hessian")
    assert np.hypot(points.x[0] - 120.3, points.y[0] - 97.6) < 0.05 * width
    assert points.scale[0] == pytest.approx(width, rel=0.05)
    assert points.response[0] == pytest.approx(1 / 16, rel=0.15)
    assert np.sum(points.response > 0.005) == 1


def test_blobs_of_several_sizes_are_each_found():
    drawn = [(50, 60, 3.0), (180, 50, 5.0), (70, 180, 8.0), (190, 190, 12.0)]
    points = found(sum(blob(*shape) for shape in drawn), "hessian", 4)
    rows = np.column_stack(points[:3])[np.argsort(points.scale)]
    assert rows[:, :2] == pytest.approx(np.array(drawn)[:, :2], abs=0.5)
    assert rows[:, 2] == pytest.approx(np.array(drawn)[:, 2], rel=0.08)


@pytest.mark.parametrize("degrees", [0, 10, 30, 45])
@pytest.mark.parametrize("side", [60, 95, 140])
def test_the_corners_of_a_square_are_found_and_its_edges_are_not(side, degrees):
    turn = np.exp(1j * np.radians(degrees))
    rows, columns = np.mgrid[:256, :256]
    along = (columns - 125.5 + 1j * (rows - 130.5)) / turn
    image = ndtr((side / 2 - np.abs(along.real)) / 0.5) * ndtr((side / 2 - np.abs(along.imag)) / 0.5)
    points = found(image.astype(np.float32), "harris")
    points = Points(
        *np.array(points)[:, (points.response > 0.01 * points.response[0]) & (points.scale < side / 5)]
    )
    tips = 125.5 + 130.5j + turn * side / 2 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
    distance = np.abs((points.x + 1j * points.y)[:, None] - tips)
    # Smoothing rounds a corner off, so its point lies inside the tip, by about 1.7 times the scale.
    assert np.all(distance.min(axis=1) < 2.2 * points.scale)
    assert np.all(distance.min(axis=0) < 4)


@pytest.mark.parametrize("width", [2.5, 4, 7, 11])
def test_harris_gives_a_spot_its_place_and_scale(width):
    points = found(blob(110, 140, width), "harris")
    assert np.hypot(points.x[0] - 110, points.y[0] - 140) < 0.2 * width
    assert points.scale[0] == pytest.approx(width, rel=0.1)


@pytest.mark.parametrize("detector", ["harris", "hessian"])
def test_an_edge_and_a_flat_image_have_no_points(detector):
    edge = np.tile(ndtr((np.arange(256) - 100) / 2), (256, 1)).astype(np.float32)
    assert not len(found(edge, detector).x)
    assert not len(found(np.full((256, 256), 0.5, np.float32), detector).x)


def recovered(wanted, points, reach=0.6, ratio=1.25):
    """The share of rows (x, y, scale) that have a point at the same place and scale."""
    x, y, scale = wanted.T[:3, :, None]
    near = np.hypot(points.x - x, points.y - y) < reach * scale
    return np.mean(np.any(near & (np.abs(np.log(points.scale / scale)) < np.log(ratio)), axis=1))


@pytest.mark.parametrize("detector", ["harris", "hessian"])
def test_points_agree_with_the_definition(detector):
    image = texture(0, 192)
    expected = detect_at_full_size(image.astype(float), detector, 1.6 * 2 ** (np.arange(-2, 11) / 4))
    expected = expected[np.all(np.abs(expected[:, :2] - 96) < 80, axis=1)][:40]
    assert recovered(expected, found(image, detector)) >= 0.85


@pytest.mark.parametrize("detector", ["harris", "hessian"])
def test_scales_follow_the_size_of_the_image(detector):
    small = texture(1, 160)
    large = cv2.resize(small, None, fx=1.7, fy=1.7, interpolation=cv2.INTER_CUBIC)
    points = found(small, detector, 40)
    enlarged = np.column_stack([points.x + 0.5, points.y + 0.5, points.scale]) * 1.7 - [0.5, 0.5, 0]
    assert recovered(enlarged, found(large, detector)) >= 0.8


@pytest.mark.parametrize("degrees", [0, 33, 90, 184, 301])
def test_the_angle_is_that_of_the_gradient(degrees):
    rows, columns = np.mgrid[:256, :256] - 128
    ramp = 0.5 + (columns * np.cos(np.radians(degrees)) + rows * np.sin(np.radians(degrees))) / 400
    angle = detect(ramp + 0.02 * blob(128, 128, 5), hessian=1).angle[0]
    assert abs((angle - degrees + 180) % 360 - 180) <= 5


def test_descriptors_survive_a_turn_and_a_zoom():
    image = (255 * texture(2)).astype(np.uint8)
    turn = cv2.getRotationMatrix2D((128, 128), 50, 1.4)
    turned = cv2.warpAffine(image, turn, (256, 256))
    first, second = (photographs.keypoints(picture, POINTS) for picture in (image, turned))
    before, after = photographs.sift(image, first).astype(int), photographs.sift(turned, second)
    x, y = turn @ [first.x, first.y, np.ones(len(first.x))]
    nearest = np.array([np.argmin(np.square(after - row).sum(axis=1)) for row in before])
    seen = np.hypot(x - 128, y - 128) < 80
    assert np.mean(np.hypot(second.x[nearest] - x, second.y[nearest] - y)[seen] < 3) > 0.7


@pytest.mark.parametrize(("centre", "radius"), [((192, 128), 120), ((170, 120), 100), ((192, 128), 160)])
def test_points_keep_within_the_field(centre, radius):
    rows, columns = np.mgrid[:256, :384]
    disc = np.hypot(columns - centre[0], rows - centre[1]) <= radius
    green = (255 * texture(3, 384)[:256] * disc).astype(np.uint8)
    green[2:8, 2:30] = 255  # a label burnt into the corner
    points = photographs.keypoints(green, {"harris": 1000, "hessian": 1000})
    assert 0.92 < np.hypot(points.x - centre[0], points.y - centre[1]).max() / radius < 0.96


def test_only_the_green_channel_counts_at_height_256():
    image = retina(0, True)
    other = image.copy()
    other[:, :, [0, 2]] = np.random.default_rng(0).integers(0, 255, (256, 256, 2))
    assert np.array_equal(photographs.describe(image, POINTS), photographs.describe(other, POINTS))
    assert photographs.green_channel(np.zeros((1000, 1500, 3), np.uint8)).shape == (256, 384)


@pytest.mark.parametrize("form", ["large.jpg", "deep.png", "deep.tif", "alpha.png", "grey.bmp", "é 眼.png"])
def test_every_file_format_gives_the_same_picture(tmp_path, form):
    image = retina(0, True)
    saved = {
        "large": cv2.resize(image, None, fx=8, fy=8, interpolation=cv2.INTER_NEAREST),
        "deep": image.astype(np.uint16) * 16,
        "alpha": cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        "grey": image[:, :, 1],
    }.get(form[:-4], image)
    (tmp_path / form).write_bytes(cv2.imencode(form[-4:], saved)[1].tobytes())
    assert (
        np.corrcoef(photographs.green_channel(tmp_path / form).ravel(), image[:, :, 1].ravel())[0, 1] > 0.999
    )


def test_unusable_images_are_named(tmp_path):
    whole = cv2.imencode(".jpg", retina(0, True))[1].tobytes()
    files = {
        "cut.jpg": whole[: len(whole) // 2],
        "empty.png": b"",
        "black.png": cv2.imencode(".png", np.zeros((300, 300), np.uint8))[1].tobytes(),
        "strip.png": cv2.imencode(".png", np.zeros((2, 9000), np.uint8))[1].tobytes(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(
        InputError, match=r"cut.jpg.*empty.png.*black.png: blank.*strip.png.*gone.jpg: no such"
    ):
        VisualWords().fit([tmp_path / name for name in [*files, "gone.jpg"]])


@pytest.fixture(scope="module")
def drawn():
    y = np.arange(24) % 2
    return VisualWords().describe([retina(seed, label) for seed, label in enumerate(y)]), y


def test_histograms_count_the_nearest_words(drawn):
    people, y = drawn
    words = VisualWords().fit(people, y)
    assert words.codebook_.shape == (100, 128)
    expected = [word_shares(person.descriptors, words.codebook_) for person in people[:10]]
    assert np.array_equal(words.transform(people[:10]), expected)


def test_both_eyes_are_pooled(drawn):
    words = VisualWords(20).fit(drawn[0])
    pooled = np.vstack([person.descriptors for person in drawn[0][:2]])
    both = words.transform([[retina(0, 0), retina(1, 1)]])
    assert both[0] == pytest.approx(word_shares(pooled, words.codebook_))


def test_the_thread_count_changes_nothing():
    images, results = [retina(seed, seed % 2) for seed in range(6)], []
    for threads in (1, 3):
        with compute.limits(threads):
            results.append(VisualWords(30).fit_transform(images))
    assert np.array_equal(*results)


def test_works_in_a_pipeline(drawn):
    pipeline = make_pipeline(VisualWords(30), GroupLassoMKL())
    assert cross_val_score(pipeline, *drawn, cv=2, scoring="roc_auc").min() == 1
