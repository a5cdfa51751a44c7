"""`wrap`: a reward inside the user's own trainer."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium

from rewardsmith.api.loading import load
from rewardsmith.core.errors import RewardsmithError, TaskError
from rewardsmith.core.spaces import signature
from rewardsmith.core.task_spec import TaskSpec
from rewardsmith.rewards.storage import Reward
from rewardsmith.tasks import registry
from rewardsmith.tasks.adapters import blamed, is_parallel
from rewardsmith.tasks.host import registered
from rewardsmith.tasks.task import Host
from rewardsmith.wrappers.batching import USE_BATCHED, refuse_if_batched
from rewardsmith.wrappers.single import RewardEnv
from rewardsmith.wrappers.terms import Terms, checked_settings
from rewardsmith.wrappers.vector import RewardVectorEnv


def wrap(
    env: Any,
    reward: Reward | str | Path,
    *,
    gamma: float | None = None,
    task: TaskSpec | str | Path | None = None,
    scale: float = 1.0,
    bootstraps: bool = True,
) -> Any:
    """`env`, paying `reward`. Its own reward goes in `info["task_reward"]`, and the parts in `"reward_components"`.

    Args:
        env: A Gymnasium Env or VectorEnv, a Stable-Baselines3 VecEnv, or a PettingZoo ParallelEnv.
        reward: A loaded reward, the path of one, or the name of a packaged one.
        gamma: The learner's discount. A potential needs it.
        task: Where signals and events come from, in place of the task that the reward names.
        scale: Multiplies the difference from the environment's own reward.
        bootstraps: False for a learner that treats truncation as an ending, as CleanRL's PPO does.
    """
    wrapper = _wrapper_for(env)
    return wrapper(env, terms_for(reward, task, gamma, scale, bootstraps))


def terms_for(reward: Any, task: Any, gamma: Any, scale: Any = 1.0, bootstraps: Any = True) -> Terms:
    """The terms that the arguments of `wrap` stand for."""
    if isinstance(reward, str | os.PathLike):
        reward = load(Path(reward) if isinstance(reward, os.PathLike) else reward)
    elif not hasattr(reward, "bind"):
        raise RewardsmithError(f"reward must be a path, a packaged name or what rs.load returns, not {reward!r:.80}")
    settings = checked_settings(reward, gamma, scale, bootstraps)
    if task is None:
        return Terms(reward, reward.task and _with_spaces(reward.task), *settings)
    if not isinstance(task, TaskSpec | str | os.PathLike):
        raise RewardsmithError(f"task must be a task's name or the path of a task.toml, not {task!r:.80}")
    built = registry.build(task if isinstance(task, TaskSpec) else registry.read_spec(os.fspath(task)))
    info = built.engine.info if isinstance(built.engine, Host) else {}
    return Terms(reward, built.spec, *settings, info)


def _wrapper_for(env: Any) -> Callable[[Any, Terms], Any]:
    # First, because envpool's environments are both.
    if isinstance(env, gymnasium.vector.VectorEnv):
        return RewardVectorEnv
    if isinstance(env, gymnasium.Env):
        refuse_if_batched(env)
        return RewardEnv
    # Whoever has a VecEnv has imported its module.
    if (module := sys.modules.get("stable_baselines3.common.vec_env")) and isinstance(env, module.VecEnv):
        from rewardsmith.wrappers.sb3 import RewardVecEnv

        return RewardVecEnv
    if is_parallel(env) and not isinstance(env, type):
        from rewardsmith.wrappers.parallel import RewardParallelEnv

        return RewardParallelEnv
    advice = ""
    if hasattr(env, "agent_iter"):
        advice = ". For PettingZoo, use `parallel_env` rather than `env`"
    elif isinstance(env, str):
        advice = f". Make it first: gymnasium.make({env!r:.80})"
    elif hasattr(env, "step"):
        advice = f". If it steps batches of JAX arrays or torch tensors, {USE_BATCHED}"
    raise TaskError(
        "wrap takes a Gymnasium Env or VectorEnv, a Stable-Baselines3 VecEnv or a PettingZoo ParallelEnv, "
        f"but got {type(env).__name__}{advice}"
    )


def _with_spaces(spec: TaskSpec) -> TaskSpec:
    """`spec` with its spaces, if it is just a registered id. A reward's `kwargs` might name a module to import."""
    if spec.spaces or spec.kwargs or registry.is_built_in(spec.env):
        return spec
    if not (latest := registered(spec.env)):
        return spec
    with blamed(f"to start ({latest.id}, the reward's task)"), gymnasium.make(latest, disable_env_checker=True) as env:
        found = signature(env.observation_space, env.action_space)
    return spec.model_copy(update={"spaces": found})
