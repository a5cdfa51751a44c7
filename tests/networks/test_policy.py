import jax
import numpy as np
import pytest
from gymnasium import spaces

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.networks.features import flat_size, flatten, image_shape
from rewardsmith.networks.policy import Agent
from rewardsmith.networks.trunk import LAYOUT, Convolution, Trunk

IMAGE = spaces.Box(0, 2, (5, 5, 3), np.uint8)


def test_one_hot_follows_each_channels_bounds_and_drops_constant_ones():
    space = spaces.Box(np.array([[-1, 0, 4]] * 2), np.array([[1, 1, 4]] * 2), dtype=np.int32)
    obs = np.array([[[-1, 1, 4], [1, 0, 4]]])
    assert flatten(space, obs, one_hot=True).tolist() == [[1, 0, 0, 0, 1, 0, 0, 1, 1, 0]]
    assert flatten(space, obs).tolist() == [[-1, 1, 4, 1, 0, 4]]
    assert (flat_size(space, one_hot=True), flat_size(space)) == (10, 6)


def test_one_hot_leaves_floats_and_takes_scalars():
    space = spaces.Dict(count=spaces.Box(0, 2, (), np.int32), place=spaces.Box(0, 1, (1,)))
    assert flatten(space, {"count": np.array(1), "place": np.array([0.5])}, one_hot=True).tolist() == [0, 1, 0, 0.5]
    assert flat_size(space, one_hot=True) == 4


def test_spaces_that_do_not_fit_are_refused():
    with pytest.raises(RewardsmithError, match="at most 256 values"):
        flat_size(spaces.Box(0, 10**6, (2,), np.int32), one_hot=True)
    with pytest.raises(RewardsmithError, match="height, width, channels"):
        image_shape(spaces.Box(0, 1, (4,)))


@pytest.mark.parametrize(("convolutions", "shared"), [((4, 4), (8,)), ((4,), ()), ((), (8,))])
def test_both_heads_train_the_trunk(convolutions, shared):
    agent, rng = Agent(IMAGE, spaces.Discrete(7), one_hot=True), np.random.default_rng(0)
    policy = agent.init((), "relu", False, rng=rng, convolutions=tuple(map(Convolution, convolutions)), shared=shared)
    features = agent.features(policy, rng.integers(3, size=(2, 3, *IMAGE.shape)))
    assert [part.shape for part in jax.eval_shape(policy.weights.__call__, features)] == [(2, 3, 7), (2, 3)]
    slopes = jax.jit(jax.jacrev(lambda weights: [part.sum() for part in weights(features)]))(policy.weights)
    assert all(np.any(leaf) for head in slopes for leaf in jax.tree.leaves(head.trunk))


@pytest.mark.parametrize(("padded", "size"), [(True, 6 * 5 * 2), (False, 4 * 4 * 2)])
def test_strides_and_padding_set_the_size(padded, size):
    trunk = Trunk((11, 10, 3), (Convolution(2, 4, 2, padded),), (), "relu", rng=np.random.default_rng(0))
    assert jax.eval_shape(trunk.__call__, np.zeros((5, 330), np.float32)).shape == (5, size) == (5, trunk.size)
    with pytest.raises(RewardsmithError, match="leave nothing"):
        Trunk((3, 3, 3), (Convolution(2, 4, 2, False),), (), "relu", rng=np.random.default_rng(0))


def test_a_picture_is_scaled_and_never_one_hot():
    space = spaces.Box(0, 255, (32, 32, 3), np.uint8)
    assert flatten(space, space.high, one_hot=True) == pytest.approx(np.ones(32 * 32 * 3))


def test_an_unpadded_layer_is_a_convolution():
    rng = np.random.default_rng(0)
    trunk, images = (
        Trunk((11, 10, 3), (Convolution(2, 4, 3, False),), (), "tanh", rng=rng),
        rng.random((2, 11, 10, 3), np.float32),
    )
    expected = jax.lax.conv_general_dilated(images, trunk.kernels[0], (3, 3), "VALID", dimension_numbers=LAYOUT)
    assert np.allclose(jax.jit(trunk.__call__)(images.reshape(2, -1)), np.tanh(expected).reshape(2, -1), atol=1e-5)
