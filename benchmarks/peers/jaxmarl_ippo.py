"""JaxMARL's own IPPO script for MPE, unedited, on our simulator and reward."""

import runpy
import sys
from unittest import mock

import jax
import jax.numpy as jnp
import jaxmarl
from jaxmarl.environments import spaces

from peers import installing
from peers.plans import Outcome, Plan, Snapshot, compile_over_seeds, dense_layers
from peers.pooled import Pooled

jax.tree_map = jax.tree.map  # the name that it had when the script was written
# Only the script's `main` uses these, to read its settings and to upload its plots.
sys.modules.update({name: mock.MagicMock() for name in ("hydra", "omegaconf", "wandb")})
make_train = runpy.run_path(str(installing.folder("jaxmarl") / installing.IPPO))["make_train"]


class MultiAgent(Pooled):
    """The part of JaxMARL's interface that the script uses."""

    def __init__(self, plan: Plan, key) -> None:
        super().__init__(plan, key)
        self.num_agents, self.agents = self.task.agents, [f"agent_{index}" for index in range(self.task.agents)]

    def action_space(self, agent):
        return spaces.Discrete(int(self.task.action_space.n))

    def observation_space(self, agent):
        return spaces.Box(-jnp.inf, jnp.inf, self.task.observation_space.shape)

    def reset(self, key):
        state = self.first(key)
        return self._by_agent(self.observe(state)), state

    def step(self, key, state, actions):
        actions = jnp.concatenate([actions[agent] for agent in self.agents])
        state, rewards, ended, scores = self.advance(key, state, actions)
        dones = dict.fromkeys([*self.agents, "__all__"], ended)
        # The script averages each entry over a rollout, so the ratio of these two is its episodes' mean score.
        info = {"score": scores * ended, "ended": jnp.full(self.num_agents, ended, float)}
        return self._by_agent(self.observe(state)), state, self._by_agent(rewards), dones, info

    def _by_agent(self, values):
        return dict(zip(self.agents, values, strict=True))


def prepare(plan: Plan):
    settings = plan.setup.settings
    if settings.normalize_obs or settings.normalize_reward:
        sys.exit("JaxMARL's IPPO normalises neither observations nor rewards")
    config = {
        "ENV_NAME": plan.task,
        "ENV_KWARGS": {},
        "TOTAL_TIMESTEPS": plan.updates * settings.batch * plan.setup.task.agents,  # it counts each agent's steps
        "NUM_ENVS": settings.envs,
        "NUM_STEPS": settings.rollout_steps,
        "UPDATE_EPOCHS": settings.epochs,
        "NUM_MINIBATCHES": settings.minibatches,
        "LR": settings.learning_rate,
        "ANNEAL_LR": settings.anneal,
        "GAMMA": settings.gamma,
        "GAE_LAMBDA": settings.gae_lambda,
        "CLIP_EPS": settings.clip,
        "ENT_COEF": settings.entropy,
        "VF_COEF": 2 * settings.value_weight,  # it halves the squared error
        "MAX_GRAD_NORM": settings.max_grad_norm,
        "ACTIVATION": settings.activation,
    }

    def train(key):
        with mock.patch.object(jaxmarl, "make", return_value=MultiAgent(plan, key)):
            result = make_train(config)(key)
        layers, metrics = dense_layers(result["runner_state"][0].params["params"]), result["metrics"]
        curve = metrics["score"] / metrics["ended"]
        return Snapshot(layers[:3], layers[3:]), curve[plan.every - 1 :: plan.every]

    run = compile_over_seeds(train, plan)
    return lambda: [Outcome([last], curve.tolist()) for last, curve in run()]
