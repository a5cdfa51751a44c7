"""A task on Craftax-Classic. Craftax is imported only once the task is played."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from PIL import Image

from rewardsmith.core.transition import Entry, Tree, View
from rewardsmith.tasks.crafter.rules import GAME_ACTION, Rules

DRAWN_TILE = 16


@dataclass(frozen=True)
class World:
    """A state is Craftax's own."""

    rules: Rules

    def reset(self, key: Tree) -> Tree:
        """A new world."""
        from rewardsmith.tasks.crafter import engine

        return engine.generate(key)

    def step(self, state: Tree, actions: Tree) -> tuple[Tree, Tree, Tree, Tree]:
        """The state's own key draws the night's static, so the step takes another."""
        from rewardsmith.tasks.crafter import engine

        action = jnp.asarray(GAME_ACTION)[actions[0], *engine.front(state)]
        state, game_reward = engine.step(jax.random.fold_in(state.state_rng, 2**31), state, action)
        reward, terminated = self.rules.settle(state.achievements, game_reward, state.player_health <= 0)
        return state, reward[None], terminated, state.timestep >= self.rules.options.length

    def view(self, state: Tree) -> View:
        """With pixels, the symbolic observation goes in `info`."""
        from rewardsmith.tasks.crafter import engine, rendering

        obs, shown = engine.symbolic(state), {"achievements": state.achievements}
        if self.rules.pixels:
            obs, shown = rendering.render(state), shown | obs
        info = {key: Entry(value, jnp.bool_(True)) for key, value in shown.items()}
        return jax.tree.map(lambda leaf: leaf[None], View(obs, info, state.timestep, jnp.int32(0)))

    def draw(self, state: Tree) -> Image.Image:
        """What the player sees, at the textures' full size."""
        from rewardsmith.tasks.crafter import rendering

        return Image.fromarray(np.asarray(rendering.render(state, DRAWN_TILE)))
