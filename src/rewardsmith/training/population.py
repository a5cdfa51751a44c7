"""Runs with different rewards as one compiled program.

Playing and learning are one `vmap` over all runs. Between them, each kind of reward pays the runs whose index names it.
A `lax.switch` inside the `vmap` would compute every reward for every run.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from rewardsmith.core.transition import Transition, Tree
from rewardsmith.rewards.interface import Payment, RewardFunction
from rewardsmith.training.fused import FusedTrainer, repeated
from rewardsmith.training.trainer import Log, Run, State

PADDING = -1


class Layout(NamedTuple):
    """A tree's structure with the shapes of its arrays. Reward functions with one layout are of one kind."""

    structure: Any
    leaves: tuple[jax.ShapeDtypeStruct, ...]

    @classmethod
    def of(cls, tree: Tree) -> "Layout":
        """The layout of `tree`, which holds arrays or their shapes."""
        leaves, structure = jax.tree.flatten(tree)
        return cls(structure, tuple(jax.ShapeDtypeStruct(np.shape(leaf), jnp.result_type(leaf)) for leaf in leaves))

    def shapes(self, *leading: int) -> Tree:
        """The tree of shapes, with more axes in front."""
        leaves = [jax.ShapeDtypeStruct((*leading, *leaf.shape), leaf.dtype) for leaf in self.leaves]
        return self.structure.unflatten(leaves)

    def zeros(self) -> Tree:
        """A tree of zeros."""
        return self.structure.unflatten([np.zeros(leaf.shape, leaf.dtype) for leaf in self.leaves])


class Kind(NamedTuple):
    """What a program must know of a kind of reward before it is compiled."""

    function: Layout
    memory: Layout  # of `State.rewards`
    components: tuple[str, ...]
    origins: tuple[str, ...]  # of its faults


class Members(NamedTuple):
    """What does not change as runs train. Every array has a row for each run."""

    index: Tree  # which of `functions` pays it
    functions: tuple[Tree, ...]  # for each kind; zeros in the rows of other kinds
    seed: Tree
    total_updates: Tree
    bonus_weight: Tree


class Paid(RewardFunction):
    """A payment that is already made, with the task's reward counted in."""

    payment: Tree = None

    def step(self, state: Tree, transition: Transition) -> tuple[Tree, Payment]:
        return state, self.payment

    def pay(self, states: Tree, transitions: Transition) -> tuple[Tree, Payment]:
        return self.step(states, transitions)

    def total(self, task_reward: Tree, value: Tree, scale: float = 1.0) -> Tree:
        return value


@jax.jit
def _pay(function: RewardFunction, memory: Tree, transitions: Transition) -> tuple[Tree, Payment]:
    memory, payment = function.pay(memory, transitions)
    return memory, payment._replace(value=function.total(transitions.task_reward, payment.value))


@functools.lru_cache(maxsize=8)
def _transitions(trainer: FusedTrainer, state: Layout) -> Transition:
    return jax.eval_shape(trainer.roll, state.shapes())[1].transition


@functools.lru_cache(maxsize=256)
def kind_of(trainer: FusedTrainer, state: Layout, function: Layout) -> Kind:
    """It traces the reward, and so raises the `RewardError` of one that cannot be compiled."""
    transitions = _transitions(trainer, state)
    memory = Layout.of(jax.eval_shape(RewardFunction.first_states, function.shapes(), transitions))
    payment = _pay.eval_shape(function.shapes(), memory.shapes(), transitions)[1]
    return Kind(function, memory, tuple(payment.components), tuple(payment.faults))


@functools.lru_cache(maxsize=16)
def _evaluator(trainer: FusedTrainer, policy: Layout, width: int, episodes: int) -> Any:
    """No reward takes part in an evaluation, so one generation's serves the next."""
    evaluate = jax.jit(jax.vmap(functools.partial(trainer.episodes, episodes=episodes)))
    return evaluate.lower((policy.shapes(width), jax.ShapeDtypeStruct((width,), np.int32))).compile()


def rows(tree: Tree) -> list[Tree]:
    """A tree on the host for each run of a stacked `tree`."""
    arrays, structure = jax.tree.flatten(jax.device_get(tree))
    return [jax.tree.unflatten(structure, row) for row in zip(*arrays, strict=True)]


def _bytes(compiled: Any) -> int:
    sizes = compiled.memory_analysis()
    held = sizes.argument_size_in_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes
    return held + sizes.temp_size_in_bytes + sizes.generated_code_size_in_bytes


class Population:
    """A program for up to `width` runs, with any mixture of `kinds`. Each kind pays so many runs at a time.

    In its stacked state, `rewards` has a part for each layout of memory, and a run uses only its own kind's.
    """

    def __init__(self, trainer: FusedTrainer, state: Layout, kinds: Mapping[Kind, int], width: int) -> None:
        self.trainer, self.width, self.kinds = trainer, width, list(kinds)
        self._at_once = [min(count, width) for count in kinds.values()]
        self._memories = list(dict.fromkeys(kind.memory for kind in kinds))
        self._policy = Layout.of(state.shapes().learner.policy)
        states = state.shapes(width)._replace(rewards=tuple(memory.shapes(width) for memory in self._memories))
        whole, real = (jax.ShapeDtypeStruct((width,), dtype) for dtype in (np.int32, np.float32))
        members = Members(whole, tuple(kind.function.shapes(width) for kind in kinds), whole, whole, real)
        # The states are not donated, so that they outlive a call that runs out of memory.
        self.advance: Any = jax.jit(self._updates).lower(states, members, np.int32(0)).compile()

    def bytes_needed(self, episodes: int) -> int:
        """The device memory for training, or for evaluating on `episodes` beside the states before and after."""
        sizes = self.advance.memory_analysis()
        evaluating = _bytes(_evaluator(self.trainer, self._policy, self.width, episodes))
        return max(_bytes(self.advance), evaluating + sizes.argument_size_in_bytes + sizes.output_size_in_bytes)

    def evaluate(self, states: State, members: Members, episodes: int) -> Tree:
        """Each run's `Evaluation`, stacked."""
        return _evaluator(self.trainer, self._policy, self.width, episodes)((states.learner.policy, members.seed))

    def stack(self, runs: Sequence[Run], kinds: Sequence[Kind], seeds: Sequence[int]) -> tuple[State, Members]:
        """The runs on the device. Spare rows are copies of the first, which nothing pays."""
        memories, functions = [one.zeros() for one in self._memories], [kind.function.zeros() for kind in self.kinds]
        table = []
        for run, kind, seed in zip(runs, kinds, seeds, strict=True):
            index, own_memories, own_functions = self.kinds.index(kind), memories.copy(), functions.copy()
            own_memories[self._memories.index(kind.memory)], own_functions[index] = run.state.rewards, run.function
            member = Members(index, tuple(own_functions), seed, run.total_updates, run.bonus_weight)
            table.append((run.state._replace(rewards=tuple(own_memories)), member))
        table += [(table[0][0], table[0][1]._replace(index=PADDING))] * (self.width - len(table))
        return jax.device_put(jax.tree.map(lambda *leaves: np.stack(leaves), *table))

    def own_state(self, row: State, kind: Kind) -> State:
        """A row of the states, as the run would have it alone."""
        return row._replace(rewards=row.rewards[self._memories.index(kind.memory)])

    @staticmethod
    def own_log(row: Log, kind: Kind) -> Log:
        """A row of the logs, as the run would have it alone. In the program, a reward's components have numbers."""
        named = {name: row.components[str(slot)] for slot, name in enumerate(kind.components)}
        named |= {name: total for name, total in row.components.items() if not name.isdigit()}
        return row._replace(components=dict(sorted(named.items())))

    def _updates(self, states: State, members: Members, updates: Tree) -> tuple[State, Log]:
        def update(states: State) -> tuple[State, Log]:
            states, rollouts = jax.vmap(self.trainer.roll)(states)
            memories, payments = self._pay(members, list(states.rewards), rollouts.transition)
            runs = Run(states._replace(rewards=memories), Paid(payments), members.total_updates, members.bonus_weight)
            return jax.vmap(self.trainer.learn)(runs, rollouts)

        return repeated(update, states, updates)

    def _pay(self, members: Members, memories: list[Tree], transitions: Transition) -> tuple[Tree, Payment]:
        nothing = jnp.zeros(transitions.task_reward.shape, jnp.float32)
        slots = [nothing] * max(len(kind.components) for kind in self.kinds)
        faults = {origin: nothing.astype(jnp.int32) for kind in self.kinds for origin in kind.origins}
        value = nothing
        for index, kind in enumerate(self.kinds):
            place, count = self._memories.index(kind.memory), len(kind.components)
            so_far = Payment(
                value, dict(zip(kind.components, slots, strict=False)), {name: faults[name] for name in kind.origins}
            )
            memories[place], paid = _pay_chosen(
                members.index == index,
                self._at_once[index],
                members.functions[index],
                transitions,
                (memories[place], so_far),
            )
            value, slots[:count] = paid.value, [paid.components[name] for name in kind.components]
            faults |= paid.faults
        return tuple(memories), Payment(value, {str(slot): paid for slot, paid in enumerate(slots)}, faults)


def _pay_chosen(chosen: Tree, at_once: int, functions: Tree, transitions: Transition, so_far: Tree) -> Tree:
    """The memories and payments `so_far`, with the `chosen` rows paid. No other row is written."""
    width = len(chosen)
    turns = jnp.flatnonzero(chosen, size=-(-width // at_once) * at_once, fill_value=width).reshape(-1, at_once)

    def pay(turn: Tree, so_far: Tree) -> Tree:
        taken = jax.tree.map(lambda leaf: leaf.at[turns[turn]].get(mode="clip"), (functions, so_far[0], transitions))
        paid = jax.vmap(_pay)(*taken)
        return jax.tree.map(lambda old, new: old.at[turns[turn]].set(new, mode="drop"), so_far, paid)

    return jax.lax.fori_loop(0, -(-chosen.sum() // at_once), pay, so_far)
