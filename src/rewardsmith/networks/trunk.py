"""Layers that the actor and the critic share."""

import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.core.errors import RewardsmithError
from rewardsmith.core.transition import Tree
from rewardsmith.networks.layers import ACTIVATIONS, MLP, orthogonal

LAYOUT = ("NHWC", "HWIO", "NHWC")


class Convolution(NamedTuple):
    """One layer. Padded, it keeps the image's size but for the stride."""

    channels: int
    kernel: int = 3
    stride: int = 1
    padded: bool = True

    def side(self, before: int) -> int:
        """The length of an image's side after this layer."""
        return (before - (1 if self.padded else self.kernel)) // self.stride + 1


class Trunk(eqx.Module):
    """Convolutions and then dense layers, each with an activation. Either list may be empty."""

    kernels: list[Tree]
    biases: list[Tree]
    dense: MLP | None
    shape: tuple[int, ...] = eqx.field(static=True)  # of one input; [height, width, channels] for convolutions
    layers: tuple[Convolution, ...] = eqx.field(static=True)
    size: int = eqx.field(static=True)  # of one output
    activation: str = eqx.field(static=True)

    def __init__(
        self,
        shape: tuple[int, ...],
        layers: tuple[Convolution, ...],
        widths: tuple[int, ...],
        activation: str,
        *,
        rng: np.random.Generator,
    ) -> None:
        *sides, depth = shape
        self.kernels = []
        for layer in layers:
            matrix = orthogonal((layer.kernel**2 * depth, layer.channels), np.sqrt(2), rng)
            self.kernels.append(matrix.reshape(layer.kernel, layer.kernel, depth, layer.channels))
            sides, depth = [layer.side(side) for side in sides], layer.channels
            if min(sides) < 1:
                raise RewardsmithError(f"these `kernels` and `strides` leave nothing of an image of shape {shape}")
        self.biases = [np.zeros(layer.channels, np.float32) for layer in layers]
        sizes = (math.prod(sides) * depth, *widths)
        self.dense = MLP(sizes, activation, np.sqrt(2), rng=rng) if widths else None
        self.shape, self.layers, self.size, self.activation = shape, layers, sizes[-1], activation

    def __call__(self, features: Tree) -> Tree:
        activate = ACTIVATIONS[self.activation]
        images = features.reshape(-1, *self.shape)
        for layer, kernel, bias in zip(self.layers, self.kernels, self.biases, strict=True):
            images = activate(_convolve(images, kernel, layer) + bias)
        rows = images.reshape(*features.shape[:-1], -1)
        return rows if self.dense is None else activate(self.dense(rows))


def _convolve(images: Tree, kernel: Tree, layer: Convolution) -> Tree:
    if layer.padded:
        return jax.lax.conv_general_dilated(images, kernel, (layer.stride,) * 2, "SAME", dimension_numbers=LAYOUT)
    # On a CPU, XLA's gradient of a strided convolution is slow beside that of a product of patches and the kernel.
    for axis in (2, 1):
        span = (layer.side(images.shape[axis]) - 1) * layer.stride + 1
        shifts = [jax.lax.slice_in_dim(images, at, at + span, layer.stride, axis) for at in range(layer.kernel)]
        images = jnp.concatenate(shifts, -1)
    rows = images.reshape(-1, images.shape[-1]) @ kernel.reshape(-1, layer.channels)
    return rows.reshape(*images.shape[:-1], layer.channels)
