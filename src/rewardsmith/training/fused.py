"""Training on a JAX simulator, with environment, reward and learner in one compiled loop."""

import functools
from collections.abc import Callable, Sequence
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from PIL.Image import Image

from rewardsmith.core.transition import Transition, Tree, View
from rewardsmith.networks.policy import Policy
from rewardsmith.rewards.interface import RewardFunction
from rewardsmith.tasks.task import Simulator, Task
from rewardsmith.training.evaluation import Evaluation, Tally
from rewardsmith.training.experience import Estimates, Rollout
from rewardsmith.training.settings import Settings
from rewardsmith.training.trainer import EVALUATION, PLAY, TRAINING, Log, Run, State, Trainer, held


def _key(seed: Tree, purpose: int) -> Tree:
    return jax.random.fold_in(jax.random.PRNGKey(seed), purpose)


def _origin_key(seed: int, index: int) -> Tree:
    """The key from which `play` with `seed` resets its environment `index`."""
    return jax.random.split(jax.random.split(_key(seed, PLAY))[1], index + 1)[index]


def _join(tree: Tree) -> Tree:
    """[envs, agents, ...] as [streams, ...]."""
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), tree)


def repeated(update: Callable[[State], tuple[State, Log]], state: State, updates: Tree) -> tuple[State, Log]:
    """The state after some `updates`, and their logs as one."""
    once = jax.jit(update)

    def body(_: Tree, carry: tuple[State, Log]) -> tuple[State, Log]:
        state, log = once(carry[0])
        return state, carry[1].merge(log)

    empty = jax.tree.map(jnp.zeros_like, once.eval_shape(state)[1])
    return jax.lax.fori_loop(0, updates, body, (state, empty))


class FusedTrainer(Trainer):
    """Python is entered only between two points of the curve."""

    def __init__(self, task: Task, settings: Settings) -> None:
        super().__init__(task, settings)
        self.simulator = cast(Simulator, task.engine)
        self._start = jax.jit(self._first_state)
        self._advance = jax.jit(self._updates)
        self._roll, self._learn = jax.jit(self.roll), jax.jit(self.learn)
        self._evaluate = jax.jit(self.episodes, static_argnums=1)
        self._play = jax.jit(self._from_reset, static_argnums=(1, 2, 3, 5))
        self._repeat = jax.jit(self._with_actions)
        self._reset_one, self._step_one = jax.jit(self.simulator.reset), jax.jit(self.simulator.step)

    def start(self, policy: Policy, function: RewardFunction, seed: int) -> State:
        return jax.device_get(self._start(policy, function, seed))

    def advance(self, runs: Sequence[Run], updates: int, resumed: bool) -> list[tuple[State, Log]]:
        advance = self._advance_apart if self.task.compiles_slowly else self._advance
        return [jax.device_get(advance(run, updates)) for run in runs]

    def _advance_apart(self, run: Run, updates: int) -> tuple[State, Log]:
        logs = []
        for _ in range(updates):
            # The rollout is not shown the reward's state or the bonus's, so all arms share its compiled code.
            rolled, rollout = self._roll(run.state._replace(rewards=(), bonus=()))
            state, log = self._learn(run._replace(state=run.state._replace(key=rolled.key, envs=rolled.envs)), rollout)
            run = run._replace(state=state)
            logs.append(log)
        return run.state, functools.reduce(Log.merge, jax.device_get(logs))

    def evaluate(
        self, policies: Sequence[Policy], seeds: Sequence[int], episodes: int, point: int = 0
    ) -> list[Evaluation]:
        return [jax.device_get(self._evaluate(pair, episodes)) for pair in zip(policies, seeds, strict=True)]

    def wander(self, steps: int, info_keys: frozenset[str] | None) -> Rollout:
        return jax.device_get(self._play(self.new_policy(0), self.settings.envs, steps, True)[0])

    def play(self, policy: Policy, envs: int, steps: int, seed: int, info_keys: frozenset[str] | None) -> Rollout:
        return jax.device_get(self._play(policy, envs, steps, False, _key(seed, PLAY))[0])

    def film(self, policy: Policy, frames: int) -> list[Image]:
        states = jax.device_get(self._play(policy, 1, frames, False, None, True)[1])
        arrays, structure = jax.tree.flatten(states)
        return [
            self.simulator.draw(jax.tree.unflatten(structure, [leaf[frame, 0] for leaf in arrays]))
            for frame in range(frames)
        ]

    def reenact(self, origin: tuple[int, int], actions: Tree, every: int) -> tuple[list[Image], Tree]:
        state, pictures = self._reset_one(_origin_key(*origin)), []
        for time, action in enumerate(actions):
            if time % every == 0:
                pictures.append(self.simulator.draw(jax.device_get(state)))
            state = self._step_one(state, action)[0]
        return [*pictures, self.simulator.draw(jax.device_get(state))], jax.device_get(self.simulator.view(state).obs)

    def repeat(self, origins: Sequence[tuple[int, int]], actions: Tree) -> Transition:
        """[time, stream]: episodes of `play` again, from their `origins` and `actions` [time, stream]."""
        return jax.device_get(self._repeat(np.stack([_origin_key(*origin) for origin in origins]), actions))

    def _with_actions(self, keys: Tree, actions: Tree) -> Transition:
        def step(carry: Tree, action: Tree) -> Tree:
            envs, transition = self._act(carry[0], carry[1], action)
            return (envs, transition.after), transition

        envs = jax.vmap(self.simulator.reset)(keys)
        return jax.lax.scan(step, (envs, self._view(envs)), actions)[1]

    def _reset(self, key: Tree, envs: int) -> Tree:
        return jax.vmap(self.simulator.reset)(jax.random.split(key, envs))

    def _view(self, envs: Tree) -> View:
        return _join(jax.vmap(self.simulator.view)(envs))

    def _step(self, policy: Policy, envs: Tree, before: View, noise: Tree | None) -> tuple[Tree, Rollout]:
        agent = self.agent
        outputs, values = agent.respond(policy, agent.features(policy, before.obs))
        choice = agent.head.choose(outputs, policy.weights.log_std, noise)
        envs, transition = self._act(envs, before, agent.head.action(choice))
        return envs, Rollout(transition, choice, jnp.ones_like(transition.terminated), Estimates(outputs, values, None))

    def _act(self, envs: Tree, before: View, action: Tree) -> tuple[Tree, Transition]:
        agents = self.task.agents
        by_env = action.reshape(-1, agents, *action.shape[1:])
        envs, reward, terminated, truncated = jax.vmap(self.simulator.step)(envs, by_env)
        flags = jnp.repeat(terminated, agents), jnp.repeat(truncated, agents)
        return envs, Transition(before, action, self._view(envs), reward.ravel(), *flags)

    def _collect(
        self, policy: Policy, envs: Tree, key: Tree, steps: int, hold: bool = False
    ) -> tuple[Tree, tuple[Rollout, Tree]]:
        """The last states, then the rollout and the state before each step."""
        count = len(jax.tree.leaves(envs)[0])
        reset_key, noise_key = jax.random.split(key)
        # Resetting inside every step would cost more than stepping, so new episodes come from a pool.
        size = self.settings.reset_pool or max(count, steps)
        firsts = self._reset(reset_key, size)
        pool = firsts, jax.vmap(self.simulator.view)(firsts)

        def step(carry: Tree, inputs: Tree) -> tuple[Tree, Tree]:
            (envs, views), (time, noise) = carry, inputs
            following, row = self._step(policy, envs, _join(views), noise)
            transition = row.transition
            views = jax.tree.map(lambda new, old: new.reshape(old.shape), transition.after, views)
            ended = (transition.terminated | transition.truncated)[:: self.task.agents]
            drawn = (jnp.arange(count) + time) % size
            carry = jax.tree.map(lambda new, old: jax.vmap(jnp.where)(ended, new[drawn], old), pool, (following, views))
            return carry, (row, envs)

        noise = self.agent.head.noise(noise_key, (steps, count * self.task.agents))
        first = envs, jax.vmap(self.simulator.view)(envs)
        (envs, _), history = jax.lax.scan(step, first, (jnp.arange(steps), held(noise) if hold else noise))
        return envs, history

    def _first_state(self, policy: Policy, function: RewardFunction, seed: Tree) -> State:
        key, reset_key = jax.random.split(_key(seed, TRAINING))
        envs = self._reset(reset_key, self.settings.envs)
        return self._state(policy, function, key, self._view(envs), envs)

    def _from_reset(
        self, policy: Policy, envs: int, steps: int, hold: bool, key: Tree = None, with_states: bool = False
    ) -> tuple[Rollout, Tree]:
        key, reset_key = jax.random.split(_key(0, EVALUATION) if key is None else key)
        rollout, states = self._collect(policy, self._reset(reset_key, envs), key, steps, hold)[1]
        return rollout._replace(estimates=None), states if with_states else None

    def roll(self, state: State) -> tuple[State, Rollout]:
        """The rollout of one update, for the caller to compile."""
        key, rollout_key = jax.random.split(state.key)
        envs, (rollout, _) = self._collect(state.learner.policy, state.envs, rollout_key, self.settings.rollout_steps)
        estimates = self._with_next_values(state.learner.policy, rollout) if self.settings.algo == "ppo" else None
        return state._replace(key=key, envs=envs), rollout._replace(estimates=estimates)

    def _with_next_values(self, policy: Policy, rollout: Rollout) -> Estimates:
        """A step's next value is the next step's value. Only the last step and truncated ones need the critic."""
        transition, estimates = rollout.transition, cast(Estimates, rollout.estimates)
        streams = jnp.arange(self.streams)

        def fill(carry: Tree) -> Tree:
            missing, values = carry
            # A stream that lacks nothing more does its last step again.
            at = jnp.where(missing.any(0), missing.argmax(0), len(missing) - 1), streams
            obs = jax.tree.map(lambda leaf: leaf[at], transition.after.obs)
            _, found = self.agent.respond(policy, self.agent.features(policy, obs))
            return missing.at[at].set(False), values.at[at].set(found)

        first = transition.truncated.at[-1].set(True), jnp.roll(estimates.values, -1, 0)
        return estimates._replace(next_values=jax.lax.while_loop(lambda carry: carry[0].any(), fill, first)[1])

    def _updates(self, run: Run, updates: Tree) -> tuple[State, Log]:
        def update(state: State) -> tuple[State, Log]:
            state, rollout = self.roll(state)
            return self.learn(run._replace(state=state), rollout)

        return repeated(update, run.state, updates)

    def episodes(self, policy_and_seed: tuple[Policy, Tree], episodes: int) -> Evaluation:
        """One evaluation, for the caller to compile."""
        policy, seed = policy_and_seed
        key, reset_key = jax.random.split(_key(seed, EVALUATION))
        envs = self._reset(reset_key, episodes)

        def step(carry: Tree) -> Tree:
            time, envs, view, tally = carry
            noise = self.agent.head.noise(jax.random.fold_in(key, time), (episodes * self.task.agents,))
            envs, (transition, *_) = self._step(policy, envs, view, None if self.settings.greedy else noise)
            return time + 1, envs, transition.after, tally.add(self.task, transition, jnp.bool_(True))

        def running(carry: Tree) -> Tree:
            return (carry[0] < self.episode_limit) & ~carry[3].ended.all()

        view = self._view(envs)
        empty = Tally.start(self.task, jax.eval_shape(self._step, policy, envs, view, None)[1].transition)
        return jax.lax.while_loop(running, step, (0, envs, view, empty))[3].result(self.task)
