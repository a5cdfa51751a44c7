"""A caller's batches as 32-bit JAX arrays, and back. Torch tensors stay on their device."""

import sys
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.core.errors import TaskError, install_hint
from rewardsmith.core.spaces import narrow, numeric
from rewardsmith.core.transition import Entry, Tree

FINAL_KEYS = ("final_obs", "final_observation", "final_info")
"""What simulators add to `info` when they reset. It is no part of any one moment."""

NUMPY_DEVICES = ("cpu",)
"""Tensors here cross as NumPy arrays, which costs a fraction of what DLPack does. Others cross by DLPack."""


class Bridge:
    """Converts arrays to JAX from the library, and on the device, of the observations `obs`."""

    def __init__(self, obs: Any) -> None:
        while isinstance(obs, Mapping | tuple):
            parts = obs.values() if isinstance(obs, Mapping) else obs
            obs = next((part for part in parts if hasattr(part, "ndim") or isinstance(part, Mapping | tuple)), None)
        if not getattr(obs, "ndim", 0):
            raise TaskError("obs must be an array with a row for each environment, or a dict or tuple of such arrays")
        self.size = obs.shape[0]
        self._torch: Any = sys.modules.get("torch")  # whoever has a tensor has imported it
        self._device = obs.device if self._is_torch(obs) else None
        self._by_numpy = self._device is not None and self._device.type in NUMPY_DEVICES

    def rows(self, value: Any, name: str) -> Tree:
        """Arrays with a row for each environment. A dict's other parts, such as text, are left out."""
        if isinstance(value, Mapping):
            kept = {key: part for key, part in value.items() if _holds_numbers(part)}
            return {key: self.rows(part, f"{name}[{key!r}]") for key, part in kept.items()}
        if isinstance(value, tuple):
            return tuple(self.rows(part, name) for part in value)
        array = self._array(value)
        if array is None or array.shape[:1] != (self.size,):
            found = f"{value!r:.60}" if array is None else f"of shape {array.shape}"
            raise TaskError(f"{name} must have a row of numbers for each of {self.size} environments, but is {found}")
        return array

    def column(self, value: Any, name: str, dtype: Any) -> Tree:
        """One number for each environment. A single number stands for all."""
        array = self._array(value)
        if array is None or array.shape not in ((), (self.size,), (self.size, 1)):
            found = f"{value!r:.60}" if array is None else f"of shape {array.shape}"
            raise TaskError(f"{name} must be one number for each of {self.size} environments, but is {found}")
        return _broadcast(array.reshape(-1) if array.ndim == 2 else array, self.size).astype(dtype)

    def entries(self, info: Any, spelt: frozenset[str] | None) -> dict[str, Entry]:
        """The numeric entries of `info`, if a reward that spells out the keys `spelt` reads it."""
        if info is None or spelt is None:
            return {}
        if not isinstance(info, Mapping):
            raise TaskError(f"info must be one dict of arrays for the whole batch, not a {type(info).__name__}")
        entries = {}
        for key, value in info.items():
            if not isinstance(key, str) or key.lstrip("_") in FINAL_KEYS or (key[:1] == "_" and key[1:] in info):
                continue
            if (array := self._array(value)) is None:
                continue
            if array.shape[:1] in ((), (self.size,)):
                present = self.column(info.get(f"_{key}", True), f"info['_{key}']", bool)
                entries[key] = Entry(_broadcast(array, self.size), present)
            elif key in spelt:
                raise TaskError(f"info[{key!r}] has the shape {array.shape}, and needs {self.size} rows")
        return entries

    def placed(self, tree: Tree) -> Tree:
        """`tree`, such that calls on it run where the observations are. NumPy arrays would go to JAX's GPU."""
        return jax.device_put(tree, jax.devices("cpu")[0]) if self._by_numpy else tree

    def back(self, tree: Tree) -> Tree:
        """`tree` as torch tensors, if the observations were. They are copies, which the caller may change."""
        if self._device is None:
            return tree
        if self._by_numpy:
            return jax.tree.map(lambda leaf: self._torch.from_numpy(np.array(leaf)), tree)
        return jax.tree.map(lambda leaf: self._torch.from_dlpack(leaf).to(self._device, copy=True), tree)

    def _is_torch(self, value: Any) -> bool:
        return self._torch is not None and isinstance(value, self._torch.Tensor)

    def _array(self, value: Any) -> Tree | None:
        if isinstance(value, jax.Array):
            for kind, dtype in ((jnp.floating, "f"), (jnp.integer, "i"), (jnp.bool_, "?")):
                if jnp.issubdtype(value.dtype, kind):
                    return value.astype(narrow(dtype))
            return None
        return self._from_torch(value.detach()) if self._is_torch(value) else numeric(value)

    def _from_torch(self, tensor: Any) -> Tree:
        torch = self._torch
        if self._by_numpy:
            # NumPy has no bfloat16.
            return numeric((tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True))
        dtype = torch.bool if tensor.dtype == torch.bool else torch.int32
        # As in `numeric`, an integer that is too large for 32 bits is a float.
        if tensor.is_floating_point() or (tensor.element_size() == 8 and (tensor.int() != tensor).any()):
            dtype = torch.float32
        # JAX would share the memory, and simulators write their next step into the same tensors.
        copied = tensor.to(self._device or tensor.device, dtype, copy=True, memory_format=torch.contiguous_format)
        try:
            return jax.dlpack.from_dlpack(copied)
        except (RuntimeError, TypeError, ValueError) as error:
            raise TaskError(
                f"JAX cannot read a tensor on {copied.device} ({error}). "
                f"Pass tensors on the CPU, or add CUDA. {install_hint('cuda')}"
            ) from error


def _holds_numbers(part: Any) -> bool:
    if isinstance(part, Mapping | tuple):
        return any(map(_holds_numbers, part.values() if isinstance(part, Mapping) else part))
    return part.dtype.kind in "biuf" if isinstance(part, np.ndarray) else hasattr(part, "ndim")


def _broadcast(array: Tree, size: int) -> Tree:
    if array.ndim:
        return array
    return np.full(size, array) if isinstance(array, np.ndarray) else jnp.full(size, array, array.dtype)
