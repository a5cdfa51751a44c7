"""Training on an environment that is stepped from Python. Rewards are paid afterwards, for a whole rollout at once."""

import functools
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import jax
import numpy as np
from PIL import Image

from rewardsmith.core.transition import Tree
from rewardsmith.networks.policy import Policy
from rewardsmith.rewards.interface import RewardFunction
from rewardsmith.tasks.task import Task
from rewardsmith.training.acting import Act, Actor, TeamActor, row
from rewardsmith.training.evaluation import Evaluation, Tally, tally
from rewardsmith.training.experience import Rollout
from rewardsmith.training.host_envs import Envs, HostEnvs, make_envs
from rewardsmith.training.settings import Settings
from rewardsmith.training.trainer import EVALUATION, PLAY, TRAINING, Log, Run, State, Trainer, held

TALLY_STEPS = 64
WIDEST_EVALUATION = 16
FRAME_SIZE = (320, 320)


class Seeds(NamedTuple):
    """The randomness of one stretch of play."""

    rng: np.random.Generator

    def take(self, count: int) -> list[int]:
        """Seeds for `count` environments."""
        return self.rng.integers(2**31, size=count).tolist()

    def key(self) -> np.ndarray:
        """A JAX key."""
        return self.rng.integers(2**32, size=2, dtype=np.uint32)


def _seeds(*entropy: int) -> Seeds:
    return Seeds(np.random.default_rng(entropy))


def _stack(steps: Sequence[Tree]) -> Tree:
    return jax.tree.map(lambda *leaves: np.array(leaves), *steps)


def _picture(envs: HostEnvs) -> Image.Image:
    picture = Image.fromarray(np.asarray(envs.adapters[0].env.render()))
    picture.thumbnail(FRAME_SIZE)
    return picture


class HostTrainer(Trainer):
    """Runs go one after another. An environment can't be saved, so each checkpoint starts new episodes."""

    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__(task, settings)
        self._envs = functools.cache(lambda purpose, count: make_envs(task, count))
        self._acting = (TeamActor if task.groups else Actor)(self.agent, self.new_policy(0))
        self._actor = self._acting.bind
        # A replay buffer is updated in place, rather than copied.
        self._learn = jax.jit(
            lambda state, run, rollout: self.learn(run._replace(state=state), rollout), donate_argnums=0
        )
        self._first_state = jax.jit(self._state)
        self._tally = jax.jit(functools.partial(tally, task))
        self._result = jax.jit(lambda total: total.result(task))

    def start(self, policy: Policy, function: RewardFunction, seed: int) -> State:
        envs = self._reset(TRAINING, self.settings.envs, _seeds(seed, TRAINING), function.info_keys)
        return self._first_state(policy, function, _seeds(seed, TRAINING).key(), envs.view, ())

    def advance(self, runs: Sequence[Run], updates: int, resumed: bool) -> list[tuple[State, Log]]:
        (run,) = runs
        seeds = _seeds(*np.asarray(run.state.key).tolist())
        envs = self._envs(TRAINING, self.settings.envs)
        if resumed:
            self._reset(TRAINING, self.settings.envs, seeds, run.function.info_keys)
        logs = []
        for _ in range(updates):
            act = self._actor(run.state.learner.policy)
            rollout = self._collect(envs, act, self.settings.rollout_steps, seeds, restart=True)
            state, log = self._learn(run.state, run._replace(state=None), rollout)
            run = run._replace(state=state)
            logs.append(log)
        return [(run.state, functools.reduce(Log.merge, jax.device_get(logs)))]

    def evaluate(
        self, policies: Sequence[Policy], seeds: Sequence[int], episodes: int, point: int = 0
    ) -> list[Evaluation]:
        (policy,), (seed,) = policies, seeds
        act, randomness = self._actor(policy, self.settings.greedy), _seeds(seed, EVALUATION, point)
        width = max(count for count in range(1, WIDEST_EVALUATION + 1) if episodes % count == 0)
        waves = [self._episodes(act, width, randomness) for _ in range(episodes // width)]
        return [jax.device_get(self._result(jax.tree.map(lambda *parts: np.concatenate(parts), *waves)))]

    def wander(self, steps: int, info_keys: frozenset[str] | None) -> Rollout:
        seeds = _seeds(0, EVALUATION)
        envs = self._reset(EVALUATION, self.settings.envs, seeds, info_keys)
        return self._collect(envs, self._actor(self.new_policy(0)), steps, seeds, restart=True, hold=True)

    def play(self, policy: Policy, envs: int, steps: int, seed: int, info_keys: frozenset[str] | None) -> Rollout:
        seeds, act = _seeds(seed, PLAY), self._actor(policy)
        playing = self._reset(EVALUATION, envs, seeds, info_keys)
        parts: list[Rollout] = []
        while len(parts) * TALLY_STEPS < steps and playing.present.any():
            parts.append(self._collect(playing, act, min(TALLY_STEPS, steps), seeds, restart=False))
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:steps], *parts)

    def film(self, policy: Policy, frames: int) -> list[Image.Image]:
        envs, seeds, act = HostEnvs(self.task, 1, render_mode="rgb_array"), _seeds(0), self._actor(policy)
        envs.reset(seeds.take(1), None)
        pictures = []
        skip = -(-(self.task.episode_length or frames) // frames)
        for _ in range(frames):
            pictures.append(_picture(envs))
            self._collect(envs, act, skip, seeds, restart=True)
        envs.close()
        return pictures

    def reenact(self, origin: tuple[int, int], actions: Tree, every: int) -> tuple[list[Image.Image], Tree]:
        seed, index = origin
        with closing(HostEnvs(self.task, 1, render_mode="rgb_array")) as envs:
            envs.reset(_seeds(seed, PLAY).take(index + 1)[index:], None)
            pictures = []
            for time, action in enumerate(actions):
                if time % every == 0:
                    pictures.append(_picture(envs))
                envs.step(action, restart=False)
            return [*pictures, _picture(envs)], envs.view.obs

    def _reset(self, purpose: int, count: int, seeds: Seeds, info_keys: frozenset[str] | None) -> Envs:
        envs = self._envs(purpose, count)
        envs.reset(seeds.take(count), info_keys)
        return envs

    def _collect(
        self,
        envs: Envs,
        act: Act,
        steps: int,
        seeds: Seeds,
        restart: bool,
        hold: bool = False,
    ) -> Rollout:
        shape = (len(envs.present), *(self.task.action_space.shape or ()))
        rows = []
        draws = self._acting.noise(seeds.key(), steps, shape[0])
        draws = jax.tree.map(held, draws) if hold else draws
        for time in range(steps):
            if restart or envs.present.any():
                choice, action = act(envs.view.obs, envs.mask, row(draws, time))
                transition, active = envs.step(action.reshape(shape), restart)
                rows.append(Rollout(transition, choice, active))
            else:
                rows.append(rows[-1]._replace(active=envs.present))
        return _stack(rows)

    def _episodes(self, act: Act, count: int, seeds: Seeds) -> Tally:
        envs = self._reset(EVALUATION, count, seeds, self.task.info_keys)
        total, steps = None, min(TALLY_STEPS, self.episode_limit)
        for start in range(0, self.episode_limit, steps):
            rollout = self._collect(envs, act, steps, seeds, restart=False)
            rollout.active[self.episode_limit - start :] = False
            total = self._tally(total, rollout.transition, rollout.active)
            if not envs.present.any():
                break
        return jax.device_get(total)
