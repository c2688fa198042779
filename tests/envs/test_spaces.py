import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from rl_suite.envs.spaces import ActionCodec, ObservationCodec
from rl_suite.specs import Continuous, Discrete

LEAVES = st.sampled_from(
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [0, -2]]),
        spaces.MultiBinary(3),
        spaces.Box(2, 5, (2, 2)),
        spaces.Box(0.1, 0.7, (3,)),
        spaces.Box(-np.inf, 0, (1,), np.float64),
        spaces.Box(-2, 2, (2,), np.int64),
    ]
)
SPACES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("abc"), inner, min_size=1).map(spaces.Dict)
    ),
    max_leaves=5,
)


@pytest.mark.parametrize("rescale", [True, False])
def test_real_bounds_are_reached_at_both_ends_and_never_passed(rescale):
    codec = ActionCodec(spaces.Box(2, 5, (1,)), rescale)
    (low,), (high,) = codec.spec["continuous"].low, codec.spec["continuous"].high
    assert (low, high) == ((-1, 1) if rescale else (2, 5))
    asked = np.float32([[low], [(low + high) / 2], [high], [-100], [100]])
    assert np.ravel(codec.decode({"continuous": asked})).tolist() == [2, 3.5, 5, 2, 5]


def test_the_largest_float_means_no_bound():
    largest = np.finfo(np.float32).max
    codec = ActionCodec(spaces.Box(-largest, largest, (1,)), rescale=True)
    assert codec.spec["continuous"] == Continuous((-np.inf,), (np.inf,))
    assert codec.decode({"continuous": np.float32([[0.5]])})[0] == [0.5]


def test_a_discrete_space_keeps_its_start():
    codec = ActionCodec(spaces.Discrete(3, start=-1), rescale=True)
    assert codec.decode({"discrete": np.int32([[0], [1], [2]])}) == [-1, 0, 1]


@given(SPACES, st.booleans(), st.integers(0, 1000))
def test_every_decoded_action_lies_in_its_space(space, rescale, seed):
    codec, rng = ActionCodec(space, rescale), np.random.default_rng(seed)
    action = {
        name: rng.integers(part.sizes, size=(4, len(part.sizes)))
        if isinstance(part, Discrete)
        else rng.normal(0, 3, (4, len(part.low))).astype(np.float32)
        for name, part in codec.spec.items()
    }
    decoded = codec.decode(action)
    assert len(decoded) == 4
    assert all(space.contains(one) for one in decoded)


@given(SPACES)
def test_the_vector_is_what_gymnasium_flattens(space):
    space.seed(0)
    observations = [space.sample() for _ in range(3)]
    expected = np.array([spaces.flatten(space, one) for one in observations], np.float32)
    assert (ObservationCodec(space).encode(observations)["vector"] == expected).all()


@pytest.mark.parametrize(
    ("shape", "marked", "result", "at"),
    [
        ((20, 30), (4, 5), (20, 30, 1), (4, 5, 0)),
        ((20, 30, 3), (4, 5, 2), (20, 30, 3), (4, 5, 2)),
        ((3, 20, 30), (2, 4, 5), (20, 30, 3), (4, 5, 2)),
        ((2, 20, 30, 3), (1, 4, 5, 2), (20, 30, 6), (4, 5, 5)),
    ],
)
def test_images_of_any_layout_come_out_channels_last(shape, marked, result, at):
    codec = ObservationCodec(spaces.Box(0, 255, shape, np.uint8))
    picture = np.zeros(shape, np.uint8)
    picture[marked] = 9
    (image,) = codec.encode([picture])["image"]
    assert (image.shape, image.dtype, image[at]) == (result, np.uint8, 9)
    assert codec.spec["image"].shape == result


def test_masks_may_be_flat_or_nested():
    space = spaces.Dict(a=spaces.Discrete(2), b=spaces.MultiDiscrete([1, 2]), c=spaces.Box(0, 1))
    codec = ActionCodec(space, rescale=True)
    assert codec.spec == {"discrete": Discrete((2, 1, 2)), "continuous": Continuous((-1,), (1,))}
    for mask in ([1, 1, 1, 0, 1], {"b": ([1], [0, 1])}, {"a": [1, 1], "b": [1, 0, 1], "c": None}):
        assert codec.encode_mask(mask).tolist() == [True, True, True, False, True]
    with pytest.raises(ValueError, match="has 2 flags"):
        codec.encode_mask([1, 0])
