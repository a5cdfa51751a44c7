"""Tasks from outside: a Gymnasium id, or a factory of a Gymnasium or PettingZoo environment."""

import importlib
import inspect
import os
import sys
import sysconfig
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from rewardsmith.core.errors import TaskError, unknown
from rewardsmith.core.files import digest, read_bytes
from rewardsmith.core.spaces import leaves, numeric_entries, stack, widest
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.rewards.signals import Quantity, Vocabulary
from rewardsmith.tasks.adapters import Adapter, adapt, blamed
from rewardsmith.tasks.task import Host, Measure, Task

PROBE_STEPS = 500
LONGEST_DOCSTRING = 8_000
RETURN = Measure(Quantity("the environment's own return", lambda at: at["task_reward"], of_state=False), "sum")


def build(spec: TaskSpec, other_names: list[str]) -> Task:
    """Make the environment once, to learn its spaces and its `info`. `other_names` are for "did you mean"."""
    factory = _factory(spec.env, other_names)
    make = partial(factory, **spec.kwargs)
    with blamed("to start"):
        adapter = adapt(make(), spec.attribute_keys)
    try:
        for actions in adapter.own_action_spaces:
            continuous = isinstance(actions, spaces.Box) and np.issubdtype(actions.dtype, np.floating)
            if not continuous and not isinstance(actions, spaces.Discrete):
                team = ". If each entry is an agent's, see examples/team_adapter.py" * isinstance(actions, spaces.Tuple)
                raise TaskError(f"the action space {actions} is not supported: use Discrete, or a Box of floats{team}")
        with blamed("on random actions"):
            info, masked = _probe(adapter, obey=spec.action_mask is not False)
    finally:
        adapter.env.close()
    inner = getattr(adapter.env, "unwrapped", adapter.env)
    docstring = type(inner).__doc__ or getattr(inspect.getmodule(type(inner)), "__doc__", None) or ""
    return Task(
        spec=spec,
        description=inspect.cleandoc(docstring)[:LONGEST_DOCSTRING],
        engine=Host(make, info, _source_digest(factory, type(inner))),
        observation_space=adapter.observation_space,
        action_space=adapter.action_space,
        agents=adapter.agents,
        episode_length=getattr(getattr(adapter.env, "spec", None), "max_episode_steps", None),
        # A class that a notebook defines again must not meet the old one's trainer, which holds its environments.
        vocabulary=Vocabulary(f"{id(type(inner))} {id(getattr(factory, 'func', factory))}"),
        measures={"score": RETURN},
        groups=adapter.groups,
        masked=masked
        or (bool(spec.action_mask) and any(isinstance(one, spaces.Discrete) for one in adapter.own_action_spaces)),
    )


def _factory(name: str, other_names: list[str]) -> Callable[..., Any]:
    module_name, _, attribute = name.rpartition(":")
    candidates = [*other_names]
    if module_name:
        if os.getcwd() not in sys.path:
            sys.path.insert(0, os.getcwd())
        importlib.invalidate_caches()
        with blamed(f"to import from {module_name!r}"):
            module = importlib.import_module(module_name)
        if callable(factory := getattr(module, attribute, None)):
            return factory
        candidates = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
    if not (spec := registered(attribute)):
        message = unknown("task", attribute, [*candidates, *gymnasium.registry])
        if "did you mean" not in message:
            message = f"unknown task {name!r}; give a built-in task, a Gymnasium id, module:factory or a task.toml"
        if ":" not in name:
            message += f"\nFor an id that a package registers, put its module first: MODULE:{name}"
        raise TaskError(message)
    # The spec goes to the workers whole, so they need not repeat whatever registered it.
    return partial(gymnasium.make, spec, disable_env_checker=True)


def registered(name: str) -> EnvSpec | None:
    """What Gymnasium has under this id. One without a version means the latest, as in Gymnasium."""
    versions = [spec for spec in gymnasium.registry.values() if name in (spec.id, spec.id.rpartition("-v")[0])]
    return max(versions, key=lambda spec: spec.version or 0, default=None)


def _source_digest(*definitions: Any) -> str:
    """A name for the content of the user's own files among those that hold `definitions`."""
    files = {getattr(inspect.getmodule(definition), "__file__", None) for definition in definitions}
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    own = [Path(file) for file in files if file and not any(map(Path(file).is_relative_to, libraries))]
    return "".join(sorted(digest(read_bytes(path)) for path in own if path.is_file()))


def _probe(adapter: Adapter, obey: bool) -> tuple[dict[str, np.ndarray], bool]:
    """A sample of each numeric `info` entry that keeps its shape under random actions, and whether they met a mask."""
    layout = leaves(adapter.observation_space)
    for index, space in reversed(list(enumerate(adapter.own_action_spaces))):
        space.seed(index)
    samples: dict[str, np.ndarray] = {}
    ragged, masked = set(), False
    outcomes = adapter.reset(0)
    for _ in range(PROBE_STEPS):
        present = [outcome for outcome in outcomes if outcome is not None]
        stack(layout, [outcome[0] for outcome in present])
        for _obs, _reward, _terminated, _truncated, info in present:
            for key, value in numeric_entries(info).items():
                known = samples.get(key, value)
                if known.shape != value.shape:
                    ragged.add(key)
                samples[key] = widest(known, value)
        if all(outcome[2] or outcome[3] for outcome in present):
            outcomes = adapter.reset(None)
        else:
            actions = []
            for agent, (space, outcome) in enumerate(zip(adapter.own_action_spaces, outcomes, strict=True)):
                mask = adapter.allowed(agent, outcome) if obey and outcome else None
                masked |= mask is not None
                action = space.sample() if mask is None else space.sample(mask.astype(np.int8))
                actions.append(adapter.joint_action(agent, action))
            outcomes = adapter.step(actions)
    if changing := sorted(ragged.intersection(adapter.attributes)):
        raise TaskError(f"the attribute {changing[0]} changes its shape; what a reward reads must keep one")
    return {key: value for key, value in samples.items() if key not in ragged}, masked
