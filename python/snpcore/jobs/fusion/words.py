"""The bag of visual words: each person's photographs as the shares of 100 typical patches."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from snpcore.base import compute
from snpcore.base.errors import InputError

# The strongest points that each detector gives to an image.
POINTS = {"harris": 100, "hessian": 200}
DESCRIPTORS_PER_WORD = 100
KMEANS_ROUNDS = 10
PEOPLE_PER_BLOCK = 8


@dataclass(frozen=True, eq=False)
class Described:
    """The SIFT descriptors, points × 128, of one person's images."""

    descriptors: NDArray[np.uint8]


def points_of(detectors: str | Sequence[str]) -> dict[str, int]:
    """How many points each of the named detectors gives."""
    names = [detectors] if isinstance(detectors, str) else list(detectors)
    if not names or not set(names) <= set(POINTS):
        raise InputError(f"the detectors are {' and '.join(POINTS)}, not {', '.join(names) or 'none'}")
    return {name: count for name, count in POINTS.items() if name in names}


def describe_each(images: Sequence[Any], detectors: Sequence[str]) -> list[NDArray[np.uint8] | InputError]:
    """The descriptors of each image, or what is wrong with it. Images are shared among the threads."""
    from snpcore.jobs.fusion import photographs

    most = points_of(detectors)

    def describe(index: int) -> NDArray[np.uint8] | InputError:
        image = images[index]
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else f"image {index}"
        try:
            return photographs.describe(image, most, name)
        except InputError as error:
            return error

    with photographs.serial_opencv():
        return compute.thread_map(describe, range(len(images)), "describing images")


def unreadable(errors: Sequence[InputError], advice: str = "") -> InputError:
    """One error that names the images which could not be used."""
    more = f"; and {len(errors) - 5:,} more" if len(errors) > 5 else ""
    return InputError("; ".join(map(str, errors[:5])) + more + advice)


class VisualWords(TransformerMixin, BaseEstimator):
    """Photographs as histograms of visual words (Zhang et al. 2013). Needs the extra `snpcore[images]`.

    An item of `X` is one person: a path, an image array, a list of these (both eyes, whose words are
    pooled), or an item of `describe`. `fit` learns the words by k-means on the SIFT descriptors of a random
    half of its people. If `y` is given, each class supplies an equal share of them, as it would in a
    balanced training set. `transform` gives each word's share of a person's descriptors.

    Parameters
    ----------
    n_words
        The size of the codebook.
    detectors
        "harris" (Harris-Laplace, for corners), "hessian" (Hessian-Laplace, for blobs), or both.

    Attributes
    ----------
    codebook_
        Words × 128 whole numbers, like the descriptors. Distances are then exact, on any machine.
    """

    def __init__(
        self, n_words: int = 100, *, detectors: Sequence[str] = tuple(POINTS), random_state: Any = 1
    ) -> None:
        self.n_words = n_words
        self.detectors = detectors
        self.random_state = random_state

    def describe(self, X: Any) -> list[Described]:
        """Each person's descriptors. They depend on nobody else, so do this once, before cross-validation."""
        if isinstance(X, str | os.PathLike):
            raise InputError(f"X is a list with one item for each person, not the single path {X}")
        people = list(X.to_numpy().tolist() if hasattr(X, "columns") else X)
        owned = {
            index: list(item) if isinstance(item, list | tuple) or np.ndim(item) == 1 else [item]
            for index, item in enumerate(people)
            if not isinstance(item, Described)
        }
        if not owned:
            return people
        if empty := [index for index, images in owned.items() if not images]:
            raise InputError(f"item {empty[0]} of X holds no image")
        found = describe_each([image for images in owned.values() for image in images], self.detectors)
        if errors := [item for item in found if isinstance(item, InputError)]:
            raise unreadable(errors)
        parts = (item for item in found if not isinstance(item, InputError))
        for index, images in owned.items():
            people[index] = Described(np.vstack([next(parts) for _ in images]))
        return people

    def fit(self, X: Iterable[Any], y: Any = None) -> Self:
        """Learn the codebook from these people alone."""
        if self.n_words < 2:
            raise InputError(f"a codebook needs 2 words or more, not {self.n_words}")
        people, rng = self.describe(X), check_random_state(self.random_state)
        classes = np.zeros(len(people)) if y is None else np.asarray(y)
        groups = [np.flatnonzero(classes == label) for label in np.unique(classes)]
        quota = -(-DESCRIPTORS_PER_WORD * self.n_words // max(len(groups), 1))
        drawn = []
        for group in groups:
            half = rng.permutation(group)[: -(-len(group) // 2)]
            pool = np.vstack([people[index].descriptors for index in half])
            drawn.append(pool[rng.permutation(len(pool))[:quota]])
        if (found := sum(map(len, drawn))) < self.n_words:
            raise InputError(f"the training images gave {found} points, too few for {self.n_words} words")
        kmeans = KMeans(self.n_words, init="random", n_init=1, max_iter=KMEANS_ROUNDS, random_state=rng)
        with compute.serial_blas():
            centres = kmeans.fit(np.vstack(drawn).astype(np.float32)).cluster_centers_
        self.codebook_ = np.rint(centres).astype(np.uint8)
        return self

    def transform(self, X: Iterable[Any]) -> NDArray[np.float64]:
        """People × words; each row sums to 1."""
        check_is_fitted(self)
        people, words = self.describe(X), self.codebook_.astype(np.float32)
        half_norms = np.square(words).sum(axis=1) / 2
        counts = np.zeros((len(people), len(words)))
        for start in range(0, len(people), PEOPLE_PER_BLOCK):
            block = [person.descriptors for person in people[start : start + PEOPLE_PER_BLOCK]]
            closeness = np.vstack(block, dtype=np.float32) @ words.T
            closeness -= half_norms
            owner = np.repeat(np.arange(len(block)), [len(descriptors) for descriptors in block])
            cells = np.bincount(owner * len(words) + closeness.argmax(axis=1), None, len(block) * len(words))
            counts[start : start + len(block)] = cells.reshape(len(block), -1)
        return counts / counts.sum(axis=1, keepdims=True)

    def fit_transform(self, X: Iterable[Any], y: Any = None) -> NDArray[np.float64]:
        """`fit`, then `transform`, reading each image once."""
        people = self.describe(X)
        return self.fit(people, y).transform(people)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([f"word {index + 1}" for index in range(len(self.codebook_))], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags
