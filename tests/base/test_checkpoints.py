from dataclasses import dataclass

import numpy as np
from snpcore.base import checkpoints
from snpcore.base.checkpoints import Checkpoints


@dataclass(frozen=True)
class State:
    passes: int
    parts: object = None


def test_a_state_comes_back_as_it_was(tmp_path):
    random, effects = np.random.default_rng(3), np.float32([[1, 2], [3, 4]])
    parts = {
        "effects": effects,
        2: (State(1), [np.float32(0.5), float("inf"), "text", True]),
        "random": random,
    }
    Checkpoints(tmp_path, lambda: "key").keep("sampler", State(7, parts))
    state = Checkpoints(tmp_path, lambda: "key").load("sampler", State)
    assert state.passes == 7 and state.parts[2] == parts[2] and type(state.parts[2][1][0]) is np.float32
    np.testing.assert_array_equal(state.parts["effects"], effects, strict=True)
    assert state.parts["random"].random() == random.random()
    assert Checkpoints(tmp_path, lambda: "other").load("sampler", State) is None


def test_progress_is_kept_only_when_due(tmp_path, monkeypatch):
    Checkpoints(tmp_path).progress("sampler", State(1))
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr(checkpoints, "LEAST_INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "MOST_SHARE", 1e-9)
    kept = Checkpoints(tmp_path)
    for passes in (2, 3):
        kept.progress("sampler", State(passes))
    assert kept.load("sampler", State) == State(2) and kept.resumed == ["sampler"]
    kept.clear()
    assert not list(tmp_path.iterdir())
