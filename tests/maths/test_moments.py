import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.data.moments import Moments
from rl_suite.specs import ArraySpec, EnvSpec
from rl_suite.training.normalization import Normalization


@given(st.integers(0, 2**32 - 1), st.lists(st.integers(0, 30), max_size=4))
def test_merging_pieces_equals_measuring_the_whole(seed, cuts):
    rows = np.random.default_rng(seed).normal(1e6, 2, (30, 3))
    merged = Moments.empty(3)
    for piece in np.split(rows, sorted(cuts)):
        merged = merged.merged(Moments.of(piece))
    assert merged.total == 30
    assert merged.mean == pytest.approx(rows.mean(axis=0))
    assert merged.squares / 30 == pytest.approx(rows.var(axis=0))


def test_normalising_by_hand_ignores_nan_and_clips():
    parts = {"vector": ArraySpec((1,), "float32"), "image": ArraySpec((1, 2, 1), "uint8")}
    normalize = Normalization(EnvSpec(parts, {}), vectors=True, images=True)
    normalize.load(
        {
            "observations": Moments.of(np.array([[1], [np.nan], [5]]))._asdict(),
            "background0": Moments.of(np.array([[100, 0], [100, 64]]))._asdict(),
        }
    )
    seen = normalize({"vector": np.float32([[7], [1e9]]), "image": np.uint8([[[[100], [0]]]])})
    assert seen["vector"][:, 0] == pytest.approx([2, 10])
    assert seen["image"].ravel().tolist() == [0, -1]


def test_a_large_batch_is_taken_in_parts_with_the_same_result():
    rows = np.random.default_rng(0).normal(100, 2, (3001, 1000))
    found = Moments.of(rows)
    assert found.total == 3001 and found.squares == pytest.approx(3001 * rows.var(axis=0))
