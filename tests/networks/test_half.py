import jax
import numpy as np
import pytest
from gymnasium import spaces

from rewardsmith.networks.half import HalfAgent, plain_nans, product
from rewardsmith.networks.policy import Agent

SPACE = spaces.Dict(
    {
        "grid": spaces.Box(0, np.tile(np.array([3, 0, 2], np.uint8), (2, 2, 1)), dtype=np.uint8),
        "place": spaces.Box(-5, 5, (3,)),
        "tools": spaces.MultiDiscrete([2, 3], start=[-1, 4]),
    },
    seed=0,
)
OBS = jax.tree.map(lambda *rows: np.reshape(rows, (5, 8, *rows[0].shape)), *(SPACE.sample() for _ in range(40)))
COUNTED = np.arange(40).reshape(5, 8) % 3 > 0
FULL, HALF = (kind(SPACE, spaces.Discrete(4), one_hot=True) for kind in (Agent, HalfAgent))


def new_policy(activation="tanh", shared=()):
    return FULL.init((16,), activation, True, rng=np.random.default_rng(0), shared=shared)


def test_the_moments_are_those_of_full_precision():
    full, half = (jax.jit(agent.observe)(new_policy().obs_moments, OBS, COUNTED) for agent in (FULL, HALF))
    assert half.count == COUNTED.sum()
    np.testing.assert_allclose(half[:2], full[:2], atol=1e-5)


# Rounding can switch a relu that is near 0, which changes that sample's whole gradient.
@pytest.mark.parametrize(("activation", "shared", "error"), [("tanh", (), 0.02), ("relu", (12,), 0.1)])
def test_responses_and_gradients_are_close_to_full_precision(activation, shared, error):
    policy = new_policy(activation, shared)
    policy = policy._replace(obs_moments=FULL.observe(policy.obs_moments, OBS, COUNTED))

    def results(agent):
        def loss(weights):
            outputs, values = agent.respond(policy._replace(weights=weights), agent.features(policy, OBS))
            return (outputs * np.arange(4)).sum() + ((values - 3) ** 2).sum(), (outputs, values)

        return jax.tree.leaves(jax.jit(jax.grad(loss, has_aux=True))(policy.weights))

    for full, half in zip(results(FULL), results(HALF), strict=True):
        assert (half.shape, half.dtype) == (full.shape, np.float32)
        assert np.linalg.norm(half - full) <= error * np.linalg.norm(full)


def test_a_weight_that_is_nan_shows():
    of_cpu, of_gpu = (np.full((2, 2), bits, np.uint32).view(np.float32) for bits in (0xFFC00000, 0x7FFFFFFF))
    for weight in (of_cpu, jax.jit(plain_nans)(of_gpu)):
        assert np.isnan(product(weight, np.ones((2, 3), np.float32))).all()
